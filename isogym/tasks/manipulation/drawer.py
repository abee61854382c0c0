"""Take a drawer by its handle, and pull it open."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.configs import clone
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, RewardTermCfg, SceneEntityCfg, TermCfg
from isogym.sensors import FrameTransformerState
from isogym.tasks.manipulation.cfg import ARM, ROBOT, arm_env_cfg, finger_action_cfg, frames_cfg, observe
from isogym.tasks.robots import CABINET_CFG, FRANKA_CFG

_TOOL, _LEFT_TIP, _RIGHT_TIP, _HANDLE = range(1, 5)
_OPEN_FINGER = 0.04


@wp.func(inline=True)
def drawer_state(env: int, cabinet: ArticulationState) -> wp.vec2:
    return wp.vec2(cabinet.joint_pos[env, 0], cabinet.joint_vel[env, 0])


@wp.func(inline=True)
def tool_to_handle(env: int, frames: FrameTransformerState) -> wp.vec3:
    return frames.pose[env, _HANDLE].p - frames.pose[env, _TOOL].p


@wp.func(inline=True)
def approach(env: int, frames: FrameTransformerState) -> float:
    square = wp.length_sq(tool_to_handle(env, frames))
    return wp.where(square <= 0.2 * 0.2, 2.0, 1.0) / ((1.0 + square) * (1.0 + square))


@wp.func(inline=True)
def alignment(env: int, frames: FrameTransformerState) -> float:
    """The hand points at the drawer, with its left finger on top."""
    axes = wp.quat_to_matrix(wp.quat_inverse(frames.pose[env, _HANDLE].q) * frames.pose[env, _TOOL].q)
    return 0.5 * (axes[0, 2] * wp.abs(axes[0, 2]) + axes[2, 1] * wp.abs(axes[2, 1]))


@wp.func(inline=True)
def _finger_gaps(env: int, frames: FrameTransformerState) -> wp.vec2:
    """How far the left one is above the handle, and the right one below it."""
    height = frames.pose[env, _HANDLE].p[2]
    return wp.vec2(frames.pose[env, _LEFT_TIP].p[2] - height, height - frames.pose[env, _RIGHT_TIP].p[2])


@wp.func(inline=True)
def straddles(env: int, frames: FrameTransformerState) -> float:
    return wp.where(wp.min(_finger_gaps(env, frames)) > 0.0, 1.0, 0.0)


@wp.func(inline=True)
def finger_nearness(env: int, frames: FrameTransformerState) -> float:
    gaps = _finger_gaps(env, frames)
    return straddles(env, frames) * (2.0 * _OPEN_FINGER - gaps[0] - gaps[1])


@wp.func(inline=True)
def closure(env: int, joint: int, robot: ArticulationState, frames: FrameTransformerState) -> float:
    return wp.where(wp.length(tool_to_handle(env, frames)) <= 0.03, _OPEN_FINGER - robot.joint_pos[env, joint], 0.0)


@wp.func(inline=True)
def opening(env: int, cabinet: ArticulationState, frames: FrameTransformerState) -> float:
    return (1.0 + straddles(env, frames)) * cabinet.joint_pos[env, 0]


@wp.func(inline=True)
def is_open(env: int, cabinet: ArticulationState, beyond: float) -> bool:
    return cabinet.joint_pos[env, 0] > beyond


@wp.func(inline=True)
def stages(env: int, cabinet: ArticulationState, frames: FrameTransformerState) -> float:
    far = float(is_open(env, cabinet, 0.2)) + float(is_open(env, cabinet, 0.3))
    return 0.5 * float(is_open(env, cabinet, 0.01)) + straddles(env, frames) * far


def env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = arm_env_cfg(FRANKA_CFG, dt=1 / 120, decimation=2, seconds=16.0)
    tips: Any = {f"{side}_tip": (f"{ROBOT}/panda_{side}finger", (0.0, 0.0, 0.046)) for side in ("left", "right")}
    frames = frames_cfg(**tips, handle=("{ENV_REGEX_NS}/cabinet/drawer", (-0.3, 0.0, 0.0)))
    cfg.scene.entities |= {"cabinet": clone(CABINET_CFG), "frames": frames}
    cfg.scene.entities["robot"].init_state.joint_pos["panda_joint2"] = -1.1
    cfg.scene.entities["robot"].soft_joint_pos_limit_factor = 0.9
    cfg.actions = {
        "arm": mdp.EMAJointPositionToLimitsActionCfg(joint_names=ARM, alpha=0.01),
        "fingers": finger_action_cfg(),
    }
    observe(cfg, drawer=drawer_state, tool_to_handle=tool_to_handle)
    arm, fingers = ({"asset_cfg": SceneEntityCfg("robot", each)} for each in (ARM, "panda_finger.*"))
    cfg.events = {
        "arm": EventTermCfg(
            mdp.reset_joints_by_offset,
            "reset",
            params=arm | {"position_range": (-0.1, 0.1), "velocity_range": (0.0, 0.0)},
        ),
        **{
            f"{name}_friction": EventTermCfg(
                mdp.randomize_rigid_body_material,
                "startup",
                params={"asset_cfg": SceneEntityCfg(name), "dynamic_friction_range": bounds},
            )
            for name, bounds in (("robot", (0.8, 1.25)), ("cabinet", (1.25, 1.5)))
        },
    }
    cfg.rewards = {
        "approach": RewardTermCfg(approach, 2.0),
        "alignment": RewardTermCfg(alignment, 0.5),
        "straddle": RewardTermCfg(straddles, 0.125),
        "finger_nearness": RewardTermCfg(finger_nearness, 5.0),
        "closure": RewardTermCfg(closure, 0.5, params=fingers),
        "opening": RewardTermCfg(opening, 7.5),
        "stages": RewardTermCfg(stages, 1.0),
        "action_rate": RewardTermCfg(mdp.action_rate_l2, -0.05),
        "joint_vel": RewardTermCfg(mdp.joint_vel_l2, -5.0, params=arm),
        "joint_limits": RewardTermCfg(mdp.joint_pos_limits, -10.0, params=arm),
    }
    cfg.success = TermCfg(is_open, params={"beyond": 0.3})
    return cfg
