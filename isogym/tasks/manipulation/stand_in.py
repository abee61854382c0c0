"""The soft block's task with a rigid block, so that it runs on `fused`. Its policies are for the soft one."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, RewardTermCfg, SceneEntityCfg, UniformNoiseCfg
from isogym.sensors import ContactSensorCfg, FrameTransformerState
from isogym.tasks.manipulation.cfg import ROBOT
from isogym.tasks.manipulation.lift import SIDE, cube_env_cfg, is_lifted, soft_env_cfg, tool_distance, tool_nearness


@wp.func(inline=True)
def is_thrown(env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState, reach: float) -> bool:
    """Whether the block is in the air, and further than `reach` from the tool point."""
    return is_lifted(env, root_pose) and tool_distance(env, root_pose, frames, 0.0) > reach


@wp.func(inline=True)
def grip(
    env: int, joint: int, robot: ArticulationState, cube: ArticulationState, frames: FrameTransformerState, std: float
) -> float:
    """The tool's nearness to the block, for a finger that is told to close and stands about at the block's side."""
    is_at_side = 0.3 * SIDE < robot.joint_pos[env, joint] < 0.6 * SIDE
    is_squeezing = is_at_side and robot.joint_pos_target[env, joint] == 0.0
    return wp.where(is_squeezing, tool_nearness(env, cube.root_pose, frames, std), 0.0)


def env_cfg() -> ManagerBasedRLEnvCfg:
    """The robot, observations, actions, starts and success are the soft task's."""
    cfg, soft = cube_env_cfg(), soft_env_cfg().scene.entities
    block, on_block = cfg.scene.entities["cube"], {"asset_cfg": SceneEntityCfg("cube")}
    cfg.scene.entities |= {"robot": soft["robot"], "touch": ContactSensorCfg(f"{ROBOT}/panda_(hand|.*finger)")}
    block.init_state.pos = soft["cube"].init_state.pos
    block.spawn.mass_props.mass = soft["cube"].spawn.physics_material.density * SIDE**3

    # The fingers close further on a block that yields, and its centre shifts as it does.
    block.scales = (0.8, 0.88, 0.96, 1.04)
    cfg.observations["policy"].enable_corruption = True
    cfg.observations["policy"].terms["cube"].noise = UniformNoiseCfg(-0.003, 0.003)
    masses = on_block | {"mass_distribution_params": (0.8, 3.0)}
    cfg.events["mass"] = EventTermCfg(mdp.randomize_rigid_body_mass, "startup", params=masses)

    # With such slow fingers and so light a block, the task's own rewards teach it to bat the block into the air.
    fingers, touch = SceneEntityCfg("robot", "panda_finger.*"), SceneEntityCfg("touch")
    cfg.rewards |= {
        "pressing": RewardTermCfg(mdp.contact_forces, -0.02, params={"sensor_cfg": touch, "threshold": 8.0}),
        "thrown": RewardTermCfg(is_thrown, -20.0, params=on_block | {"reach": 0.04}),
        "grip": RewardTermCfg(grip, 2.0, params={"asset_cfg": fingers, "std": 0.04}),
    }
    return cfg
