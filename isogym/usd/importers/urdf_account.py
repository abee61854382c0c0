"""Reads a URDF's values, and accounts for each: what the reader never asked for is harmless or else reported."""

import re
from collections.abc import Collection
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from isogym.errors import ConfigError
from isogym.usd.account import ONE_FINISH, Account

_HARMLESS = {
    ONE_FINISH: r"(link/collision/|gazebo/)material\b.*|gazebo/visual\b.*",
    "it is only seen": r"link/visual\b.*|material\b.*",
    "a label": r"robot/.*|.*/name|link/type|link/collision/verbose\b.*|gazebo/reference",
    "it is for the robot's controller": r"transmission\b.*|ros2_control\b.*|joint/calibration\b.*",
    "a sensor": r"(gazebo/)?sensor\b.*|gazebo/(provideFeedback|laserRetro)\b.*",
    "it is for planning": r"link/(collision_checking|self_collision_checking|self_filter)\b.*",
    "it only tells a converter which links to merge": (
        r"gazebo/(preserveFixedJoint|disableFixedJointLumping)\b.*|mujoco/compiler/(fusestatic|discardvisual)"
    ),
    "the meshes are found either way": r"mujoco/compiler/(strippath|assetdir|meshdir|texturedir)",
    "a joint of this type has no use for it": (
        r"joint/(axis/xyz|limit/(lower|upper|effort|velocity)|dynamics/(damping|friction)|mimic/.*)"
    ),
}
_REPORTED = {
    "the joint stops at its <limit>. See soft_joint_pos_limit_factor.": r"joint/safety_controller\b.*",
    "nothing bounds it but the effort.": r"joint/limit/(acceleration|deceleration|jerk)",
    "it is another simulator's. Give the spawner a physics_material.": (
        r"gazebo/(mu[12]?|kp|kd|fdir1|collision)\b.*|link/(contact|surface)\b.*"
    ),
    "it is Gazebo's. Give the spawner self_collision.": r"gazebo/self_?[cC]ollide\b.*",
    "no plugin is run.": r"gazebo/(plugin|controller:)\b.*",
    "it is Gazebo's, and is left out.": r"gazebo\b.*",
    "it is MuJoCo's, and is left out. Have MuJoCo save the robot as MJCF.": r"mujoco\b.*",
}
_UNKNOWN = "it is no part of URDF, and is left out."
_STRAY_POINT = re.compile(r"(\.\d+)\.$")
_DEEPEST = 5
_OPAQUE = re.compile(r"gazebo/[^/]+|transmission|ros2_control|sensor")
"""These are accounted for as a whole."""


def _spelled(element: Any, name: str) -> str:
    """With its prefix, in place of its namespace's address."""
    address, _, own = name.removeprefix("{").rpartition("}")
    return (
        next((f"{prefix}:{own}" for prefix, each in element.nsmap.items() if each == address), own) if address else name
    )


class Values:
    """Of one file's elements. An attribute that is empty counts as missing."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._read: set[tuple[Element, str]] = set()

    def text(self, element: Element | None, name: str, default: Any = ...) -> Any:
        """Without a default, it must be there."""
        if element is not None:
            self._read.add((element, name))
            if (text := element.get(name, "")).strip():
                return text
        if default is ...:
            raise ConfigError(
                f"the attribute {name!r}{'' if element is None else f' of its <{element.tag}>'} is missing."
            )
        return default

    def numbers(self, element: Element | None, name: str, counts: Collection[int], default: Any = ...) -> Any:
        """An array of one of these lengths, without a NaN."""
        if element is None or not element.get(name, "").strip():
            return self.text(element, name, default)
        text = self.text(element, name)
        try:
            values = np.array([float(_STRAY_POINT.sub(r"\1", each)) for each in text.replace(",", " ").split()])
        except ValueError:
            values = np.zeros(0)
        if len(values) > max(counts) > 1 and "," not in text:  # Bullet reads as many as it needs
            values = values[: max(counts)]
            self.report(f"{element.tag}/{name}", f"it has too many numbers, and the first {len(values)} count.", text)
        if len(values) not in counts or np.isnan(values).any():
            wanted = "a number" if max(counts) == 1 else f"{max(counts)} numbers"
            hint = " Write decimals with a point." * bool(re.search(r"\d,\d", text))
            raise ConfigError(f"the {name} of its <{element.tag}> must be {wanted}, got {text!r}.{hint}")
        return values

    def number(self, element: Element | None, name: str, default: Any = ...) -> Any:
        values = self.numbers(element, name, [1], default)
        return float(values[0]) if isinstance(values, np.ndarray) else values

    def report(self, name: str, reason: str, place: str) -> None:
        self._account.add(name, "reported", reason, place)

    def account_for(self, root: Element) -> None:
        """Once all is read."""
        waiting = [(root, "robot", "", False)]
        while waiting:
            element, path, place, is_repeat = waiting.pop()
            is_whole = bool(_OPAQUE.fullmatch(path)) or path.count("/") >= _DEEPEST
            if is_whole or ((element.text or "").strip() and not len(element) and not element.attrib):
                self._leave(path, place)
            for name in () if is_whole else element.attrib:
                self._settle(element, name, f"{path}/{_spelled(element, name)}", place, is_repeat)
            seen = set()
            for child in () if is_whole else element:
                own = (child.get("name") or child.get("reference") or "") if element is root else place
                is_again = child.tag in seen and element is not root and child.tag not in ("visual", "collision")
                seen.add(child.tag)
                waiting.append(
                    (child, f"{path}/{_spelled(child, child.tag)}".removeprefix("robot/"), own, is_repeat or is_again)
                )

    def _settle(self, element: Element, name: str, path: str, place: str, is_repeat: bool) -> None:
        if (element, name) in self._read and not path.startswith(("link/visual", "material", "mujoco")):
            self._account.add(path, "simulated")
        elif is_repeat and path.startswith(("joint/", "link/inertial", "link/collision/")):
            self.report(path, "its element is there twice, and only the first counts.", place)
        else:
            self._leave(path, place)

    def _leave(self, path: str, place: str) -> None:
        for reason, pattern in _HARMLESS.items():
            if re.fullmatch(pattern, path):
                return self._account.add(path, "harmless", reason)
        self.report(path, next((why for why, each in _REPORTED.items() if re.fullmatch(each, path)), _UNKNOWN), place)
