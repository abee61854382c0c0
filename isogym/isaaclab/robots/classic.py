"""Cartpoles, the ant and the humanoid."""

from typing import Any

from isogym.isaaclab import versions
from isogym.isaaclab.robots.parts import drive, robot
from isogym.isaaclab.utils.assets import ISAAC_NUCLEUS_DIR, ISAACLAB_NUCLEUS_DIR

__all__ = ["ANT_CFG", "CARTPOLE_CFG", "CART_DOUBLE_PENDULUM_CFG", "HUMANOID_CFG"]

_JOINTS = {"cart": "slider_to_cart", "pole": "cart_to_pole", "pendulum": "pole_to_pendulum"}


def _cart(file: str, *parts: str) -> Any:
    drives = {
        f"{part}_actuator": drive(
            _JOINTS[part], joint_effort_limit=400.0, stiffness=0.0, damping=10.0 * (part == "cart")
        )
        for part in parts
    }
    bodies = {"max_linear_velocity": 1000.0, "max_angular_velocity": 1000.0, "max_depenetration_velocity": 100.0}
    path = f"{ISAACLAB_NUCLEUS_DIR}/Robots/Classic/{file}"
    return robot(path, drives, {_JOINTS[part]: 0.0 for part in parts}, bodies=bodies, height=2.0)


def _runner(name: str, body: Any, joint_pos: dict[str, float], **values: Any) -> Any:
    path = f"{ISAAC_NUCLEUS_DIR}/Robots/IsaacSim/{name}/{name.lower()}_instanceable.usd"
    bodies = {"max_depenetration_velocity": 10.0, "enable_gyroscopic_forces": True}
    return robot(path, {"body": body}, joint_pos, bodies=bodies, prim_path="{ENV_REGEX_NS}/Robot", **values)


CARTPOLE_CFG = _cart("Cartpole/cartpole.usd", "cart", "pole")
CART_DOUBLE_PENDULUM_CFG = _cart("CartDoublePendulum/cart_double_pendulum.usd", "cart", "pole", "pendulum")

_ANT_JOINTS: dict[str, Any] = (
    {"damping": 0.0} if versions.is_2x() else {"damping": 0.1, "armature": 0.05, "joint_effort_limit": 15.0}
)
_ANT_KNEES = {"front_left_foot": 1, "front_right_foot": -1, "left_back_foot": -1, "right_back_foot": 1}
ANT_CFG = _runner(
    "Ant",
    drive(".*", stiffness=0.0, **_ANT_JOINTS),
    {".*_leg": 0.0} | {name: 0.785398 * sign for name, sign in _ANT_KNEES.items()},
    height=0.5,
)

_HUMANOID_GAINS = {
    ".*_waist.*": (20.0, 5.0),
    ".*_upper_arm.*": (10.0, 5.0),
    "pelvis": (10.0, 5.0),
    ".*_lower_arm": (2.0, 1.0),
    ".*_thigh:0": (10.0, 5.0),
    ".*_thigh:1": (20.0, 5.0),
    ".*_thigh:2": (10.0, 5.0),
    ".*_shin": (5.0, 0.1),
    ".*_foot.*": (2.0, 1.0),
}
HUMANOID_CFG = _runner(
    "Humanoid",
    drive(
        ".*",
        stiffness={joints: gains[0] for joints, gains in _HUMANOID_GAINS.items()},
        damping={joints: gains[1] for joints, gains in _HUMANOID_GAINS.items()},
        joint_velocity_limit={".*": 100.0},
        armature=None if versions.is_2x() else {".*": 0.01},
        joint_effort_limit=None if versions.is_2x() else 150.0,
    ),
    {".*": 0.0},
    height=1.34,
    self_collision=True,
)
