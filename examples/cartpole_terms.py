"""Cartpole, composed of terms. It has the observations and rewards of `Cartpole-Direct-v0`.

python -m isogym train --task examples.cartpole_terms:Cartpole-Terms-v0
"""

import math

import warp as wp

import isogym
from isogym.assets import ArticulationState
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import (
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TerminationTermCfg,
)
from isogym.math.device import wrap_to_pi
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG


@wp.func
def angle_l2(env: int, joint: int, robot: ArticulationState) -> float:
    angle = wrap_to_pi(robot.joint_pos[env, joint])
    return angle * angle


@wp.func
def speed_l1(env: int, joint: int, robot: ArticulationState) -> float:
    return wp.abs(robot.joint_vel[env, joint])


def cartpole_cfg() -> ManagerBasedRLEnvCfg:
    cart, pole = ({"asset_cfg": SceneEntityCfg("robot", joint)} for joint in ("slider_to_cart", "cart_to_pole"))
    cart_start = cart | {"position_range": (-1.0, 1.0), "velocity_range": (-0.5, 0.5)}
    pole_start = pole | dict.fromkeys(("position_range", "velocity_range"), (-math.pi / 4, math.pi / 4))
    observed = {"joint_pos": ObservationTermCfg(mdp.joint_pos), "joint_vel": ObservationTermCfg(mdp.joint_vel)}
    return ManagerBasedRLEnvCfg(
        sim=SimulationCfg(dt=1 / 120),
        decimation=2,
        episode_length_s=5.0,
        scene=InteractiveSceneCfg(entities={"robot": CARTPOLE_CFG.replace()}),
        actions={"push": mdp.JointEffortActionCfg(joint_names="slider_to_cart", scale=100.0)},
        observations={"policy": ObservationGroupCfg(terms=observed)},
        events={
            "cart": EventTermCfg(mdp.reset_joints_by_offset, "reset", params=cart_start),
            "pole": EventTermCfg(mdp.reset_joints_by_offset, "reset", params=pole_start),
        },
        rewards={
            "alive": RewardTermCfg(mdp.is_alive, 1.0),
            "terminated": RewardTermCfg(mdp.is_terminated, -2.0),
            "pole_pos": RewardTermCfg(angle_l2, -1.0, params=pole),
            "cart_vel": RewardTermCfg(speed_l1, -0.01, params=cart),
            "pole_vel": RewardTermCfg(speed_l1, -0.005, params=pole),
        },
        terminations={
            "off_the_rail": TerminationTermCfg(mdp.joint_pos_out_of_manual_limit, params=cart | {"bounds": (-3.0, 3.0)})
        },
    )


isogym.register_task("Cartpole-Terms-v0", cfg=cartpole_cfg, rsl_rl_cfg="isogym.tasks.cartpole.agents:cartpole_ppo")
