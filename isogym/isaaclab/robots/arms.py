"""The Franka Panda and the UR10."""

from typing import Any

from isogym.isaaclab import versions
from isogym.isaaclab.robots.parts import drive, robot
from isogym.isaaclab.utils.assets import ISAACLAB_NUCLEUS_DIR

__all__ = ["FRANKA_PANDA_CFG", "FRANKA_PANDA_HIGH_PD_CFG", "UR10_CFG"]

_BODIES = {"max_depenetration_velocity": 5.0}
_PANDA_POSE = {f"panda_joint{n}": angle for n, angle in enumerate((0.0, -0.569, 0.0, -2.81, 0.0, 3.037, 0.741), 1)}


def _panda(file: str, drives: dict[str, Any], self_collision: bool) -> Any:
    path, pose = f"{ISAACLAB_NUCLEUS_DIR}/Robots/FrankaEmika/{file}", _PANDA_POSE | {"panda_finger_joint.*": 0.04}
    return robot(path, drives, pose, bodies=_BODIES, self_collision=self_collision, iterations=(8, 0))


def _first_panda(file: str, armature: float | None) -> Any:
    gains: dict[str, Any] = {"stiffness": 80.0, "damping": 4.0, "armature": armature}
    drives = {
        "panda_shoulder": drive("panda_joint[1-4]", joint_effort_limit=87.0, **gains),
        "panda_forearm": drive("panda_joint[5-7]", joint_effort_limit=12.0, **gains),
        "panda_hand": drive("panda_finger_joint.*", joint_effort_limit=200.0, stiffness=2000.0, damping=100.0),
    }
    return _panda(file, drives, self_collision=True)


def _panda_with_its_files_gains() -> Any:
    def group(joints: str, gain: float | None, **limits: Any) -> Any:
        return drive(joints, stiffness=gain, damping=gain, viscous_friction=0.0, **limits)

    efforts = {"panda_joint[1-4]": 87.0, "panda_joint[5-7]": 12.0}
    speeds = {"panda_joint[1-4]": 20.0, "panda_joint[5-7]": 25.0}
    drives = {
        "panda_arm": group("panda_joint[1-7]", None, joint_effort_limit=efforts, joint_velocity_limit=speeds),
        "panda_hand": group("panda_finger_joint1", None, joint_effort_limit=200.0),
        "panda_finger2_passive": group("panda_finger_joint2", 0.0, joint_effort_limit=200.0),
    }
    cfg = _panda("franka_panda.usda", drives, self_collision=False)
    cfg.spawn.variants = {"Physics": "physx", "Colliders": "primitives"}
    return cfg


def _stiff_and_weightless(panda: Any) -> Any:
    cfg = panda.copy()
    cfg.spawn.rigid_props.disable_gravity = True
    for name in cfg.actuators.keys() & {"panda_arm", "panda_shoulder", "panda_forearm"}:
        cfg.actuators[name].stiffness, cfg.actuators[name].damping = 400.0, 80.0
    return cfg


if versions.is_2x():
    FRANKA_PANDA_CFG = _first_panda("panda_instanceable.usd", None)
else:
    FRANKA_PANDA_CFG = _panda_with_its_files_gains()
    FRANKA_PANDA_LEGACY_CFG = _first_panda("Legacy/panda_instanceable.usd", 0.001)
    FRANKA_PANDA_LEGACY_HIGH_PD_CFG = _stiff_and_weightless(FRANKA_PANDA_LEGACY_CFG)
    __all__ += ["FRANKA_PANDA_LEGACY_CFG", "FRANKA_PANDA_LEGACY_HIGH_PD_CFG"]
FRANKA_PANDA_HIGH_PD_CFG = _stiff_and_weightless(FRANKA_PANDA_CFG)

UR10_CFG = robot(
    f"{ISAACLAB_NUCLEUS_DIR}/Robots/UniversalRobots/UR10/ur10_instanceable.usd",
    {"arm": drive(".*", joint_effort_limit=87.0, stiffness=800.0, damping=40.0)},
    {"shoulder_pan_joint": 0.0, "shoulder_lift_joint": -1.712, "elbow_joint": 1.712}
    | {f"wrist_{number}_joint": 0.0 for number in (1, 2, 3)},
    bodies=_BODIES,
    self_collision=None,
)
