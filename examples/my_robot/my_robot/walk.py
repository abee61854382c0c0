"""The robot, its task and its trainer settings."""

from pathlib import Path

import warp as wp

from isogym.assets import ArticulationCfg, ArticulationState, DCMotorCfg
from isogym.envs import mdp
from isogym.envs.managers import RewardTermCfg
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models
from isogym.tasks.velocity.cfg import VelocityEnvCfg, velocity_env_cfg
from isogym.usd import FileCfg

PUP = ArticulationCfg(
    spawn=FileCfg(Path(__file__).parent / "pup.urdf", fix_base=False),
    init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 0.3), joint_pos={".*_pitch": 0.7, ".*_knee": -1.4}),
    actuators={"legs": DCMotorCfg([".*"], stiffness=20.0, damping=0.5, armature=0.005)},
)


@wp.func
def power(env: int, joint: int, robot: ArticulationState) -> float:
    return wp.abs(robot.applied_effort[env, joint] * robot.joint_vel[env, joint])


def env_cfg() -> VelocityEnvCfg:
    cfg = velocity_env_cfg(PUP, base="base", feet=".*_foot", action_scale=0.25)
    cfg.rewards["height"] = RewardTermCfg(mdp.base_height_l2, -30.0, params={"target_height": 0.26})
    cfg.rewards["track_ang_vel_z"] = RewardTermCfg(mdp.track_ang_vel_z_exp, 1.5, params={"std": 1.0})
    cfg.rewards["power"] = RewardTermCfg(power, -1e-3)
    return cfg


def ppo_cfg() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.005)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=300, algorithm=algorithm, **mlp_models([128, 128, 128]))
