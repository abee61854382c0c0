"""Carry a cube to a goal in the air: between the fingers, on a suction cup, or a soft one."""

import warp as wp

from isogym.assets import ArticulationCfg, DeformableObjectCfg, RigidObjectCfg, SurfaceGripperCfg
from isogym.backends.newton import MJWarpSolverCfg, NewtonVbdCfg
from isogym.configs import clone
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, ObservationTermCfg, RewardTermCfg, SceneEntityCfg, TermCfg
from isogym.model import Compliance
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
from isogym.usd import (
    CuboidCfg,
    DeformableBodyMaterialCfg,
    MassPropertiesCfg,
    MeshCuboidCfg,
    PreviewSurfaceCfg,
    RigidBodyMaterialCfg,
)

SIDE, LIFTED = 0.05, 0.04
"""The cube's edge, and the height of its centre above which it counts as lifted, m."""
TOOL = 1
"""The tool point's place among the poses of `frames`. The arm's base is 0."""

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
def cube_position(env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState) -> wp.vec3:
    """In the arm's frame, as the goal is. `root_pose` is the cube's, here and below."""
    return wp.transform_point(wp.transform_inverse(frames.pose[env, 0]), root_pose[env].p)


@wp.func(inline=True)
def _goal_distance(
    env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState, command: wp.array2d[float]
) -> float:
    return wp.length(cube_position(env, root_pose, frames) - wp.vec3(command[env, 0], command[env, 1], command[env, 2]))


@wp.func(inline=True)
def tool_distance(env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState, above: float) -> float:
    """From a point `above` the cube's centre."""
    return wp.length(frames.pose[env, TOOL].p - root_pose[env].p - wp.vec3(0.0, 0.0, above))


@wp.func(inline=True)
def tool_nearness(
    env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState, std: float, above: float = 0.0
) -> float:
    """To a point `above` the cube's centre."""
    return 1.0 - wp.tanh(tool_distance(env, root_pose, frames, above) / std)


@wp.func(inline=True)
def is_lifted(env: int, root_pose: wp.array[wp.transform]) -> bool:
    return root_pose[env].p[2] > LIFTED


@wp.func(inline=True)
def goal_nearness(
    env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState, command: wp.array2d[float], std: float
) -> float:
    return wp.where(
        is_lifted(env, root_pose), 1.0 - wp.tanh(_goal_distance(env, root_pose, frames, command) / std), 0.0
    )


@wp.func(inline=True)
def is_at_goal(
    env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState, command: wp.array2d[float]
) -> bool:
    return is_lifted(env, root_pose) and _goal_distance(env, root_pose, frames, command) < 0.05


def _carrying_cfg(robot: ArticulationCfg) -> ManagerBasedRLEnvCfg:
    cfg = arm_env_cfg(robot, dt=0.01, decimation=2, seconds=5.0)
    cfg.scene.entities |= {"cube": clone(CUBE_CFG), "frames": frames_cfg()}
    ranges = mdp.UniformPoseCommandCfg.Ranges((0.4, 0.6), (-0.25, 0.25), (0.25, 0.5))
    cfg.commands = {"goal": mdp.UniformPoseCommandCfg("robot", (5.0, 5.0), "panda_hand", ranges)}
    on_cube = {"asset_cfg": SceneEntityCfg("cube")}
    start = on_cube | {"pose_range": {"x": (-0.1, 0.1), "y": (-0.25, 0.25)}, "velocity_range": {}}
    cfg.events = {"cube": EventTermCfg(mdp.reset_root_state_uniform, "reset", params=start)}
    cfg.rewards = {
        "reach": RewardTermCfg(tool_nearness, 1.0, params=on_cube | {"std": 0.1}),
        "lift": RewardTermCfg(is_lifted, 15.0, params=dict(on_cube)),
        "goal": RewardTermCfg(goal_nearness, 16.0, params=on_cube | {"std": 0.3}),
        "goal_fine": RewardTermCfg(goal_nearness, 5.0, params=on_cube | {"std": 0.05}),
        "action_rate": RewardTermCfg(mdp.action_rate_l2, -1e-4),
        "joint_vel": RewardTermCfg(mdp.joint_vel_l2, -1e-4),
    }
    cfg.curriculum, cfg.success = (
        raise_costs(10_000, action_rate=-0.1, joint_vel=-0.1),
        TermCfg(is_at_goal, params=dict(on_cube)),
    )
    cfg.observations["policy"].terms["cube"] = ObservationTermCfg(cube_position, params=dict(on_cube))
    return cfg


def cube_env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = _carrying_cfg(FRANKA_CFG)
    cfg.actions["fingers"] = finger_action_cfg()
    # A stiffer pad sinks in less than a turning hand drifts in a step. On Newton, the grip then rattles loose.
    cfg.sim.contact_compliance = Compliance(impedance=0.9)
    observe(cfg, goal=mdp.generated_commands)
    return cfg


def suction_env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = _carrying_cfg(FRANKA_SUCTION_CFG)
    cfg.scene.entities["gripper"] = SurfaceGripperCfg(f"{ROBOT}/panda_hand", TOOL_POINT)
    cfg.actions["suction"] = mdp.SurfaceGripperBinaryActionCfg()
    cfg.rewards["reach"].params["above"] = SIDE / 2
    observe(cfg, goal=mdp.generated_commands, gripper=mdp.gripper_state)
    return cfg


def soft_env_cfg() -> ManagerBasedRLEnvCfg:
    cfg = cube_env_cfg()
    cfg.sim.physics = NewtonVbdCfg(MJWarpSolverCfg(impratio=50.0))
    block = MeshCuboidCfg((SIDE, SIDE, SIDE), (5, 5, 5), DeformableBodyMaterialCfg(youngs_modulus=5e4))
    start = DeformableObjectCfg.InitialStateCfg((0.5, 0.0, SIDE / 2 + block.physics_material.thickness / 2))
    cfg.scene.entities["cube"] = DeformableObjectCfg(spawn=block, init_state=start)
    cfg.scene.entities["robot"].actuators["fingers"].stiffness = 200.0  # a firm grip would squash it flat
    cfg.scene.entities["robot"].actuators["fingers"].damping = 40.0
    params = {"asset_cfg": SceneEntityCfg("cube"), "position_range": cfg.events["cube"].params["pose_range"]}
    cfg.events["cube"] = EventTermCfg(mdp.reset_nodal_state_uniform, "reset", params=params)
    return cfg
