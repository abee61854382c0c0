"""Cassie, Unitree's H1, and its first G1, which has a `torso_joint` and numbered fingers."""

from typing import Any

from isogym.isaaclab.robots.parts import LEGGED_BODIES, drive, from_file, robot
from isogym.isaaclab.utils.assets import ISAACLAB_NUCLEUS_DIR

__all__ = ["CASSIE_CFG", "G1_CFG", "G1_MINIMAL_CFG", "H1_CFG", "H1_MINIMAL_CFG"]

_FOLDER = f"{ISAACLAB_NUCLEUS_DIR}/Robots/Unitree"


def _group(stiffness: dict[str, float], damping: float, effort: float, **values: Any) -> Any:
    dampings = dict.fromkeys(stiffness, damping)
    return drive(*stiffness, stiffness=stiffness, damping=dampings, joint_effort_limit=effort, **values)


def _legs(suffix: str, **values: Any) -> Any:
    stiffness = {".*_hip_yaw": 150.0, ".*_hip_roll": 150.0, ".*_hip_pitch": 200.0, ".*_knee": 200.0, "torso": 200.0}
    return _group({joints + suffix: gain for joints, gain in stiffness.items()}, 5.0, 300, **values)


_SHOULDERS = [".*_shoulder_pitch", ".*_shoulder_roll", ".*_shoulder_yaw"]
H1_CFG = robot(
    f"{_FOLDER}/H1/h1.usd",
    {
        "legs": _legs(""),
        "feet": _group({".*_ankle": 20.0}, 4.0, 100),
        "arms": _group(dict.fromkeys([*_SHOULDERS, ".*_elbow"], 40.0), 10.0, 300),
    },
    dict.fromkeys([".*_hip_yaw", ".*_hip_roll", "torso", *_SHOULDERS], 0.0)
    | {".*_hip_pitch": -0.28, ".*_knee": 0.79, ".*_ankle": -0.52, ".*_shoulder_pitch": 0.28, ".*_elbow": 0.52},
    bodies=LEGGED_BODIES,
    height=1.05,
    iterations=(4, 4),
    soft_limits=0.9,
)
H1_MINIMAL_CFG = from_file(H1_CFG, f"{_FOLDER}/H1/h1_minimal.usd")

_ARM = [f"{joints}_joint" for joints in (*_SHOULDERS, ".*_elbow_pitch", ".*_elbow_roll")]
_FINGERS = [f".*_{number}_joint" for number in ("five", "three", "six", "four", "zero", "one", "two")]
_MIRRORED = {"shoulder_roll": 0.16, "one": 1.0, "two": 0.52}
G1_CFG = robot(
    f"{_FOLDER}/G1/g1.usd",
    {
        "legs": _legs("_joint", armature=dict.fromkeys([".*_hip_.*", ".*_knee_joint", "torso_joint"], 0.01)),
        "feet": drive(
            ".*_ankle_pitch_joint",
            ".*_ankle_roll_joint",
            joint_effort_limit=20,
            stiffness=20.0,
            damping=2.0,
            armature=0.01,
        ),
        "arms": drive(
            *_ARM,
            *_FINGERS,
            joint_effort_limit=300,
            stiffness=40.0,
            damping=10.0,
            armature={".*_shoulder_.*": 0.01, ".*_elbow_.*": 0.01} | dict.fromkeys(_FINGERS, 0.001),
        ),
    },
    {".*_hip_pitch_joint": -0.2, ".*_knee_joint": 0.42, ".*_ankle_pitch_joint": -0.23, ".*_elbow_pitch_joint": 0.87}
    | {"left_shoulder_pitch_joint": 0.35, "right_shoulder_pitch_joint": 0.35}
    | {f"left_{joint}_joint": angle for joint, angle in _MIRRORED.items()}
    | {f"right_{joint}_joint": -angle for joint, angle in _MIRRORED.items()},
    bodies=LEGGED_BODIES,
    height=0.74,
    iterations=(8, 4),
    soft_limits=0.9,
)
G1_MINIMAL_CFG = from_file(G1_CFG, f"{_FOLDER}/G1/g1_minimal.usd")

_CASSIE_STIFFNESS = {"hip_abduction.*": 100.0, "hip_rotation.*": 100.0} | dict.fromkeys(
    ["hip_flexion.*", "thigh_joint.*", "ankle_joint.*"], 200.0
)
_CASSIE_LEG = {"hip_rotation": 0.0, "hip_flexion": 1.0, "thigh_joint": -1.8, "ankle_joint": 1.57, "toe_joint": -1.57}
CASSIE_CFG = robot(
    f"{ISAACLAB_NUCLEUS_DIR}/Robots/Agility/Cassie/cassie.usd",
    {
        "legs": drive(
            *_CASSIE_STIFFNESS,
            joint_effort_limit=200.0,
            stiffness=_CASSIE_STIFFNESS,
            damping={joints: 3 * gain / 100 for joints, gain in _CASSIE_STIFFNESS.items()},
        ),
        "toes": _group({"toe_joint.*": 20.0}, 1.0, 20.0),
    },
    {"hip_abduction_left": 0.1, "hip_abduction_right": -0.1}
    | {f"{joint}_{side}": angle for side in ("left", "right") for joint, angle in _CASSIE_LEG.items()},
    bodies=LEGGED_BODIES,
    height=0.9,
    self_collision=True,
    soft_limits=0.9,
)
