"""Unitree's G1, with 29 joints, and with the drives that BeyondMimic gives it."""

import math

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.configs import replace
from isogym.tasks.robots import G1_CFG
from isogym.tasks.tracking.cfg import TrackingEnvCfg, tracking_env_cfg
from isogym.tasks.tracking.clips.reading import clip_files

__all__ = ["CLIP_JOINTS", "choose_recipe", "env_cfg"]

_MANY_CLIPS = 8

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw")
_LIMBS = {"left": _LEG, "right": _LEG, "waist": ("yaw", "roll", "pitch")}.items(), {"left": _ARM, "right": _ARM}.items()
CLIP_JOINTS = [f"{side}_{name}_joint" for limbs in _LIMBS for side, names in limbs for name in names]
"""In the order of a CSV's columns."""

_MOTORS = {
    "hips": (".*_hip_(pitch|yaw)_joint|waist_yaw_joint", 0.01018, 88.0),
    "knees": (".*_(hip_roll|knee)_joint", 0.0251, 139.0),
    "linkages": (".*_ankle_.*|waist_(roll|pitch)_joint", 0.00722, 50.0),
    "arms": (".*_(shoulder_.*|elbow|wrist_roll)_joint", 0.00361, 25.0),
    "wrists": (".*_wrist_(pitch|yaw)_joint", 0.00425, 5.0),
}
"""The joints of each, its rotor's inertia at the joint, kg m², and its most torque, N m."""
_FREQUENCY, _DAMPING_RATIO = 20 * math.pi, 2.0
"""Of a rotor on its own drive, rad/s."""
_TRACKED = ["pelvis", "torso_link", ".*_(hip_roll|knee|ankle_roll|shoulder_roll|elbow|wrist_yaw)_link"]


def _robot() -> ArticulationCfg:
    actuators = {
        name: ImplicitActuatorCfg(
            [joints],
            stiffness=inertia * _FREQUENCY**2,
            damping=2 * _DAMPING_RATIO * inertia * _FREQUENCY,
            armature=inertia,
            joint_effort_limit=torque,
        )
        for name, (joints, inertia, torque) in _MOTORS.items()
    }
    return replace(G1_CFG, actuators=actuators)


def env_cfg() -> TrackingEnvCfg:
    """An action of 1 asks for a quarter of a motor's torque."""
    scale = {joints: 0.25 * torque / (inertia * _FREQUENCY**2) for joints, inertia, torque in _MOTORS.values()}
    cfg = tracking_env_cfg(
        _robot(),
        root="pelvis",
        anchor="torso_link",
        feet=".*_ankle_roll_link",
        hands=".*_wrist_yaw_link",
        tracked=_TRACKED,
        action_scale=scale,
    )
    cfg.commands["motion"].clips.joint_names = list(CLIP_JOINTS)
    return cfg


def choose_recipe(cfg: TrackingEnvCfg, recipe: str) -> str:
    """`many` in place of `gpu` for eight files or more, since `gpu` ends before it has learned that many clips."""
    return "many" if recipe == "gpu" and len(clip_files(cfg.commands["motion"].clips)) >= _MANY_CLIPS else recipe
