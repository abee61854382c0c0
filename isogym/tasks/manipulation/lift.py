"""Carry a cube to a goal in the air: between the fingers, or on a suction cup."""

import warp as wp

from isogym.assets import ArticulationCfg, ArticulationState, RigidObjectCfg, SurfaceGripperCfg
from isogym.configs import clone
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, RewardTermCfg, SceneEntityCfg, TermCfg
from isogym.sensors import FrameTransformerState
from isogym.tasks.manipulation.cfg import (
    ROBOT,
    TOOL_POINT,
    arm_env_cfg,
    finger_action_cfg,
    frames_cfg,
    observe,
    raise_costs,
)
from isogym.tasks.robots import FRANKA_CFG, FRANKA_SUCTION_CFG
from isogym.usd import CuboidCfg, MassPropertiesCfg, PreviewSurfaceCfg, RigidBodyMaterialCfg

SIDE, LIFTED = 0.05, 0.04
_TOOL = 1

CUBE_CFG = RigidObjectCfg(
    spawn=CuboidCfg(
        (SIDE, SIDE, SIDE),
        mass_props=MassPropertiesCfg(mass=0.2),
        physics_material=RigidBodyMaterialCfg(static_friction=1.0),
        visual_material=PreviewSurfaceCfg((0.95, 0.45, 0.1)),
    ),
    init_state=RigidObjectCfg.InitialStateCfg(pos=(0.5, 0.0, SIDE / 2)),
)


@wp.func(inline=True)
def cube_position(env: int, robot: ArticulationState, cube: ArticulationState) -> wp.vec3:
    """In the root's frame, as the goal is."""
    return wp.transform_point(wp.transform_inverse(robot.root_pose[env]), cube.root_pose[env].p)


@wp.func(inline=True)
def _goal_distance(env: int, robot: ArticulationState, cube: ArticulationState, command: wp.array2d[float]) -> float:
    return wp.length(cube_position(env, robot, cube) - wp.vec3(command[env, 0], command[env, 1], command[env, 2]))


@wp.func(inline=True)
def tool_nearness(
    env: int, cube: ArticulationState, frames: FrameTransformerState, std: float, above: float = 0.0
) -> float:
    """To a point `above` the cube's centre."""
    return 1.0 - wp.tanh(wp.length(frames.pose[env, _TOOL].p - cube.root_pose[env].p - wp.vec3(0.0, 0.0, above)) / std)


@wp.func(inline=True)
def is_lifted(env: int, cube: ArticulationState) -> bool:
    return cube.root_pose[env].p[2] > LIFTED


@wp.func(inline=True)
def goal_nearness(
    env: int, robot: ArticulationState, cube: ArticulationState, command: wp.array2d[float], std: float
) -> float:
    return wp.where(is_lifted(env, cube), 1.0 - wp.tanh(_goal_distance(env, robot, cube, command) / std), 0.0)


@wp.func(inline=True)
def is_at_goal(env: int, robot: ArticulationState, cube: ArticulationState, command: wp.array2d[float]) -> bool:
    return is_lifted(env, cube) and _goal_distance(env, robot, cube, command) < 0.05


def _carrying_cfg(robot: ArticulationCfg) -> ManagerBasedRLEnvCfg:
    cfg = arm_env_cfg(robot, dt=0.01, decimation=2, seconds=5.0)
    cfg.scene.entities |= {"cube": clone(CUBE_CFG), "frames": frames_cfg()}
    ranges = mdp.UniformPoseCommandCfg.Ranges((0.4, 0.6), (-0.25, 0.25), (0.25, 0.5))
    cfg.commands = {"goal": mdp.UniformPoseCommandCfg("robot", (5.0, 5.0), "panda_hand", ranges)}
    on_cube = {"asset_cfg": SceneEntityCfg("cube")}
    start = on_cube | {"pose_range": {"x": (-0.1, 0.1), "y": (-0.25, 0.25)}, "velocity_range": {}}
    cfg.events = {"cube": EventTermCfg(mdp.reset_root_state_uniform, "reset", params=start)}
    cfg.rewards = {
        "reach": RewardTermCfg(tool_nearness, 1.0, params={"std": 0.1}),
        "lift": RewardTermCfg(is_lifted, 15.0),
        "goal": RewardTermCfg(goal_nearness, 16.0, params={"std": 0.3}),
        "goal_fine": RewardTermCfg(goal_nearness, 5.0, params={"std": 0.05}),
        "action_rate": RewardTermCfg(mdp.action_rate_l2, -1e-4),
        "joint_vel": RewardTermCfg(mdp.joint_vel_l2, -1e-4),
    }
    cfg.curriculum, cfg.success = raise_costs(10_000, action_rate=-0.1, joint_vel=-0.1), TermCfg(is_at_goal)
    return cfg


def cube_env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = _carrying_cfg(FRANKA_CFG)
    cfg.actions["fingers"] = finger_action_cfg()
    observe(cfg, cube=cube_position, goal=mdp.generated_commands)
    return cfg


def suction_env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = _carrying_cfg(FRANKA_SUCTION_CFG)
    cfg.scene.entities["gripper"] = SurfaceGripperCfg(f"{ROBOT}/panda_hand", TOOL_POINT)
    cfg.actions["suction"] = mdp.SurfaceGripperBinaryActionCfg()
    cfg.rewards["reach"].params["above"] = SIDE / 2
    observe(cfg, cube=cube_position, goal=mdp.generated_commands, gripper=mdp.gripper_state)
    return cfg
