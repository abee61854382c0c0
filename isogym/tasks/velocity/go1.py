"""Unitree's Go1, with the settings of Isaac Lab's Go2."""

from isogym.envs import mdp
from isogym.envs.managers import EventTermCfg, RewardTermCfg, SceneEntityCfg
from isogym.tasks.robots import GO1_CFG
from isogym.tasks.velocity.cfg import (
    VelocityEnvCfg,
    add_rough_ground,
    add_self_collision,
    rough_terrain,
    velocity_env_cfg,
)


def flat_env_cfg() -> VelocityEnvCfg:
    cfg = velocity_env_cfg(GO1_CFG, base="trunk", feet=".*_foot", action_scale=0.25)
    shift = {"x": (-0.05, 0.05), "y": (-0.05, 0.05), "z": (-0.01, 0.01)}
    cfg.events["base_com"] = EventTermCfg(
        mdp.randomize_rigid_body_com,
        "startup",
        params={"asset_cfg": SceneEntityCfg("robot", body_names="trunk"), "com_range": shift},
    )
    cfg.events["reset_joints"] = EventTermCfg(
        mdp.reset_joints_by_scale, "reset", params={"position_range": (0.5, 1.5), "velocity_range": (0.0, 0.0)}
    )
    cfg.rewards["base_height"] = RewardTermCfg(mdp.base_height_l2, -30.0, params={"target_height": 0.33})
    return cfg


def rough_env_cfg() -> VelocityEnvCfg:
    cfg = flat_env_cfg()
    add_rough_ground(cfg, rough_terrain(stairs=(0.025, 0.12), boxes=(0.025, 0.1), noise=(0.01, 0.06)), "trunk")
    cfg.rewards["feet_air_time"].weight = 0.01
    cfg.rewards["flat_orientation"].weight = 0.0
    return cfg


def self_colliding_flat_env_cfg() -> VelocityEnvCfg:
    return add_self_collision(flat_env_cfg(), ".*_foot", fallen_height=0.1)


def self_colliding_rough_env_cfg() -> VelocityEnvCfg:
    return add_self_collision(rough_env_cfg(), ".*_foot", fallen_height=0.1)
