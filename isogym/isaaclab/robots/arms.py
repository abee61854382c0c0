"""The Franka Panda, the UR10, and for 3.0 a KUKA iiwa with an Allegro hand."""

from typing import Any

from isogym.isaaclab import versions
from isogym.isaaclab.robots.parts import LEGGED_BODIES, drive, robot
from isogym.isaaclab.sim.schemas import UsdPhysicsDriveCfg
from isogym.isaaclab.utils.assets import ISAACLAB_NUCLEUS_DIR

__all__ = ["FRANKA_PANDA_CFG", "FRANKA_PANDA_HIGH_PD_CFG", "UR10_CFG"]

_BODIES = {"max_depenetration_velocity": 5.0}
_FINGERS = "(index|middle|ring|thumb)_joint_[0-3]"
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


def _kuka_with_a_hand() -> Any:
    def by_joint(arm: tuple[float, ...], fingers: float) -> dict[str, float]:
        return {f"iiwa7_joint_{n}": value for n, value in enumerate(arm, 1)} | {_FINGERS: fingers}

    motors = drive(
        "iiwa7_joint_[1-7]",
        _FINGERS,
        joint_effort_limit=by_joint((176.0, 176.0, 110.0, 110.0, 110.0, 40.0, 40.0), 0.7),
        actuator_velocity_limit=by_joint((1.7104, 1.7104, 1.7453, 2.2689, 2.4435, 3.1416, 3.1416), 9.52),
        stiffness=by_joint((200.0,) * 7, 3.0),
        damping=by_joint((42.2, 54.4, 45.6, 37.8, 25.3, 25.5, 23.5), 0.1),
        friction=by_joint((1.0,) * 7, 0.01),
        armature=by_joint((1.836, 4.447, 3.242, 1.817, 1.392, 1.402, 1.392), 0.136),
    )
    pose = {f"iiwa7_joint_{n}": angle for n, angle in enumerate((0.0, 0.0, 0.7854, 1.5708, -1.5708, -1.5708, 0.0), 1)}
    pose |= {f"(index|middle|ring)_joint_{n}": angle for n, angle in enumerate((0.0, 0.3, 0.3, 0.3))}
    pose |= {f"thumb_joint_{n}": angle for n, angle in enumerate((1.5, 0.60147215, 0.33795027, 0.60845138))}
    path, drives = f"{ISAACLAB_NUCLEUS_DIR}/Robots/KukaAllegro/kuka.usd", {"kuka_allegro_actuators": motors}
    bodies = LEGGED_BODIES | {"retain_accelerations": True, "max_depenetration_velocity": 1000.0}
    cfg = robot(path, drives, pose, bodies=bodies, self_collision=True, iterations=(32, 1))
    cfg.spawn.activate_contact_sensors, cfg.spawn.joint_drive_props = True, UsdPhysicsDriveCfg(drive_type="force")
    return cfg


if versions.is_2x():
    FRANKA_PANDA_CFG = _first_panda("panda_instanceable.usd", None)
else:
    FRANKA_PANDA_CFG = _panda_with_its_files_gains()
    FRANKA_PANDA_LEGACY_CFG = _first_panda("Legacy/panda_instanceable.usd", 0.001)
    FRANKA_PANDA_LEGACY_HIGH_PD_CFG = _stiff_and_weightless(FRANKA_PANDA_LEGACY_CFG)
    FRANKA_MINIMAL_CFG = FRANKA_PANDA_CFG.copy()
    FRANKA_MINIMAL_CFG.spawn.variants["Colliders"] = "gripper_only"
    KUKA_ALLEGRO_CFG = _kuka_with_a_hand()
    __all__ += ["FRANKA_MINIMAL_CFG", "FRANKA_PANDA_LEGACY_CFG", "FRANKA_PANDA_LEGACY_HIGH_PD_CFG", "KUKA_ALLEGRO_CFG"]
FRANKA_PANDA_HIGH_PD_CFG = _stiff_and_weightless(FRANKA_PANDA_CFG)

UR10_CFG = robot(
    f"{ISAACLAB_NUCLEUS_DIR}/Robots/UniversalRobots/UR10/ur10_instanceable.usd",
    {"arm": drive(".*", joint_effort_limit=87.0, stiffness=800.0, damping=40.0)},
    {"shoulder_pan_joint": 0.0, "shoulder_lift_joint": -1.712, "elbow_joint": 1.712}
    | {f"wrist_{number}_joint": 0.0 for number in (1, 2, 3)},
    bodies=_BODIES,
    self_collision=None,
)
