"""Bring the hand to a pose."""

import math

import warp as wp

from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import (
    EventTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from isogym.tasks.manipulation.cfg import ARM, arm_env_cfg, observe, raise_costs
from isogym.tasks.robots import FRANKA_CFG


@wp.func(inline=True)
def pose_error(env: int, command_errors: wp.array2d[float], part: int) -> float:
    """The distance is part 0, and the angle part 1."""
    return command_errors[env, part]


@wp.func(inline=True)
def has_arrived(env: int, command_errors: wp.array2d[float], distance: float = 0.05, angle: float = 0.2) -> bool:
    return command_errors[env, 0] < distance and command_errors[env, 1] < angle


def env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = arm_env_cfg(FRANKA_CFG, dt=1 / 120, decimation=4, seconds=12.0)
    ranges = mdp.UniformPoseCommandCfg.Ranges(
        (0.35, 0.65), (-0.2, 0.2), (0.15, 0.5), pitch=(math.pi, math.pi), yaw=(-3.14, 3.14)
    )
    cfg.commands = {"goal": mdp.UniformPoseCommandCfg("robot", (4.0, 4.0), "panda_hand", ranges)}
    cfg.observations["policy"].enable_corruption = True
    for term in cfg.observations["policy"].terms.values():
        term.noise = UniformNoiseCfg(-0.01, 0.01)
    observe(cfg, goal=mdp.generated_commands)
    start = {"asset_cfg": SceneEntityCfg("robot", ARM), "position_range": (-0.1, 0.1), "velocity_range": (0.0, 0.0)}
    cfg.events = {"arm": EventTermCfg(mdp.reset_joints_by_offset, "reset", params=start)}
    cfg.rewards = {
        "distance": RewardTermCfg(pose_error, -0.2, params={"part": 0}),
        "angle": RewardTermCfg(pose_error, -0.1, params={"part": 1}),
        "success": RewardTermCfg(has_arrived, 10.0),
        "action": RewardTermCfg(mdp.action_l2, -0.005),
        "action_rate": RewardTermCfg(mdp.action_rate_l2, -1e-4),
        "joint_vel": RewardTermCfg(mdp.joint_vel_l2, -1e-4),
    }
    cfg.terminations, cfg.success = {"success": TerminationTermCfg(has_arrived)}, TermCfg(has_arrived)
    cfg.curriculum = raise_costs(4500, action_rate=-0.005, joint_vel=-0.001)
    return cfg
