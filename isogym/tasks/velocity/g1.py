"""Unitree's G1, with 29 joints."""

from isogym.envs import mdp
from isogym.envs.managers import RewardTermCfg, SceneEntityCfg
from isogym.tasks.robots import G1_CFG
from isogym.tasks.velocity.cfg import (
    VelocityEnvCfg,
    add_rough_ground,
    add_self_collision,
    rough_terrain,
    velocity_env_cfg,
)

_FEET = ".*_ankle_roll_link"


def _on_joints(function: object, weight: float, joints: str) -> RewardTermCfg:
    return RewardTermCfg(function, weight, params={"asset_cfg": SceneEntityCfg("robot", joint_names=joints)})


def flat_env_cfg() -> VelocityEnvCfg:
    cfg = velocity_env_cfg(G1_CFG, base="(pelvis|torso_link)", feet=_FEET, action_scale=0.5)
    cfg.events["base_mass"].params["asset_cfg"].body_names = "torso_link"
    ranges = cfg.commands["base_velocity"].ranges
    ranges.lin_vel_x, ranges.lin_vel_y = (0.0, 1.0), (-0.5, 0.5)
    feet = {"sensor_cfg": SceneEntityCfg("contact_forces", body_names=_FEET)}
    cfg.rewards |= {
        "track_lin_vel_xy": RewardTermCfg(mdp.track_lin_vel_xy_yaw_frame_exp, 1.0, params={"std": 0.5}),
        "track_ang_vel_z": RewardTermCfg(mdp.track_ang_vel_z_world_exp, 1.0, params={"std": 0.5}),
        "lin_vel_z": RewardTermCfg(mdp.lin_vel_z_l2, -0.2),
        "flat_orientation": RewardTermCfg(mdp.flat_orientation_l2, -1.0),
        "joint_torques": _on_joints(mdp.joint_torques_l2, -2e-6, ".*_(hip|knee)_.*"),
        "joint_acc": _on_joints(mdp.joint_acc_l2, -1e-7, ".*_(hip|knee)_.*"),
        "feet_air_time": RewardTermCfg(mdp.feet_air_time_positive_biped, 0.75, params=feet | {"threshold": 0.4}),
        "feet_slide": RewardTermCfg(mdp.feet_slide, -0.1, params=feet),
        "termination": RewardTermCfg(mdp.is_terminated, -200.0),
        "ankle_limits": _on_joints(mdp.joint_pos_limits, -1.0, ".*_ankle_.*"),
        "hip_deviation": _on_joints(mdp.joint_deviation_l1, -0.1, ".*_hip_(yaw|roll)_joint"),
        "arm_deviation": _on_joints(mdp.joint_deviation_l1, -0.1, ".*_(shoulder|elbow|wrist)_.*"),
        "waist_deviation": _on_joints(mdp.joint_deviation_l1, -0.1, "waist_.*"),
    }
    cfg.success.params["max_errors"] = (0.5, 0.8)  # type: ignore[union-attr]
    return cfg


def rough_env_cfg() -> VelocityEnvCfg:
    cfg = flat_env_cfg()
    add_rough_ground(cfg, rough_terrain(), "torso_link")
    cfg.commands["base_velocity"].ranges.lin_vel_y = (0.0, 0.0)
    # Heavier and narrower than Isaac Lab's (1.0, 0.5), under which one steady pace earns three quarters of it.
    cfg.rewards["track_lin_vel_xy"] = RewardTermCfg(mdp.track_lin_vel_xy_yaw_frame_exp, 2.0, params={"std": 0.35})
    cfg.rewards["joint_torques"] = _on_joints(mdp.joint_torques_l2, -1.5e-7, ".*_(hip|knee|ankle)_.*")
    for name, weight in {
        "track_ang_vel_z": 2.0,
        "lin_vel_z": 0.0,
        "joint_acc": -1.25e-7,
        "waist_deviation": -1.0,  # at less, it stoops against the waist's limit
    }.items():
        cfg.rewards[name].weight = weight
    return cfg


def self_colliding_flat_env_cfg() -> VelocityEnvCfg:
    return add_self_collision(flat_env_cfg(), _FEET, fallen_height=0.2)


def self_colliding_rough_env_cfg() -> VelocityEnvCfg:
    return add_self_collision(rough_env_cfg(), _FEET, fallen_height=0.2)
