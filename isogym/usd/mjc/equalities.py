"""Joints that close loops, and couplings of joints and tendons."""

import dataclasses
import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.model import (
    MUJOCO_COMPLIANCE,
    Connect,
    Equality,
    Joint,
    JointCoupling,
    Site,
    Tendon,
    TendonCoupling,
    Weld,
    pose_matrix,
)
from isogym.usd.attributes import authored, inherited, unit_of
from isogym.usd.frames import world_pose
from isogym.usd.joints import Connection, is_curved, is_soft_coupling, refuse
from isogym.usd.mjc.sites import Anchors
from isogym.usd.mjc.values import COUPLING, TENDON, compliance, number, target
from isogym.usd.schemas import IGNORED, axis_index, name_of

logger = logging.getLogger("isogym")

EQUALITY_ORDER = "isogym:equalityIndex"
"""Its place among its file's. The prims' order cannot tell, as a coupling may lie on its joint."""
_HINGE_REACH = 0.1
"""Metres between the two points at which a hinge that closes a loop is held."""


def _common(prim: Usd.Prim, switch: str) -> dict[str, Any]:
    return {
        "name": authored(prim, "isogym:equalityName", default=name_of(prim)),
        "path": str(prim.GetPath()),
        "compliance": compliance(prim) or MUJOCO_COMPLIANCE,
        "active": bool(authored(prim, switch, default=True)),
    }


def _has_drive_or_limit(prim: Usd.Prim) -> bool:
    names = (each.GetName() for each in prim.GetAuthoredAttributes())
    return any(name.startswith(("drive:", "limit:")) or name.endswith("Limit") for name in names)


def _ends(loop: Connection, anchors: Anchors) -> list[Site]:
    bodies = [loop.prim.GetStage().GetPrimAtPath(path) if path else None for path in loop.bodies]
    both = zip(bodies, loop.frames, strict=True)
    return [anchors.at(loop.prim, body, world_pose(body)[0] @ frame if body else frame) for body, frame in both]


def parse_rope(loop: Connection, anchors: Anchors) -> Iterator[Tendon]:
    """A distance joint is a straight tendon with limits. A negative distance is none."""
    prim = loop.prim
    is_on = authored(prim, "physics:jointEnabled", default=True) and "tendons" not in inherited(prim, IGNORED, [])
    if prim.IsA(UsdPhysics.DistanceJoint) and is_on:
        low, high = (number(prim, f"physics:{end}Distance", -1.0) * unit_of(prim, length=1) for end in ("min", "max"))
        if 0 <= high < low:
            raise ConfigError(f"{prim.GetPath()}: its minDistance is above its maxDistance.")
        limits = low if low > 0 else -math.inf, high if high >= 0 else math.inf
        yield Tendon(name_of(prim), str(prim.GetPath()), route=[*_ends(loop, anchors)], limits=limits)


def parse_loop(loop: Connection, anchors: Anchors) -> Iterator[Equality]:
    """A weld for a fixed joint, one `Connect` for a ball, and two for a hinge."""
    prim = loop.prim
    if "closed_loops" in inherited(prim, IGNORED, []) or prim.IsA(UsdPhysics.DistanceJoint):
        return
    sites = _ends(loop, anchors)
    if not authored(prim, "physics:excludeFromArticulation") or _has_drive_or_limit(prim):
        logger.warning(
            "%s closes a loop, so it is a constraint, with no position, limit or drive. "
            "physics:excludeFromArticulation chooses the joint that does.",
            prim.GetPath(),
        )
    common, (first, second) = _common(prim, "physics:jointEnabled"), sites
    if prim.IsA(UsdPhysics.FixedJoint):
        yield Weld(first=first, second=second, torque_scale=number(prim, "mjc:torqueScale", 1.0), **common)
    elif prim.IsA(UsdPhysics.SphericalJoint):
        yield Connect(first=first, second=second, **common)
    elif prim.IsA(UsdPhysics.RevoluteJoint):
        for index in range(2):
            along = pose_matrix(np.eye(3)[axis_index(prim, "physics:axis")] * _HINGE_REACH * index)
            first, second = (type(each)(each.body, each.pose @ along) for each in sites)
            yield dataclasses.replace(Connect(first=first, second=second, **common), name=f"{common['name']}:{index}")
    elif common["active"]:
        refuse(prim, "closed_loops")


def parse_coupling(prim: Usd.Prim, joints: dict[str, Joint]) -> JointCoupling | TendonCoupling | None:
    """From a prim of its own, or a follower's that gives no `Mimic`. `joints` has the hinges and sliders, by path."""
    if prim.GetTypeName() != COUPLING and not is_soft_coupling(prim):
        return None
    follower, leader = target(prim, "isogym:follower") or prim, target(prim, "newton:mimicJoint", "mjc:target")
    paths = str(follower.GetPath()), str(leader.GetPath()) if leader else None
    coefficients = [number(prim, f"mjc:coef{power}", float(power == 1)) for power in range(5)]
    common, ignored = _common(prim, "newton:mimicEnabled"), inherited(prim, IGNORED, [])
    if "couplings" in ignored:
        return None
    if all(each.GetTypeName() == TENDON for each in (follower, leader) if each):
        return TendonCoupling(follower=paths[0], leader=paths[1], coefficients=tuple(coefficients), **common)
    if not all(each in joints for each in paths if each):
        raise ConfigError(f"{prim.GetPath()}: it must couple hinges or sliders, or else tendons.")
    is_plain = leader and prim == follower and not is_curved(prim)
    if ("mimic_joints" if is_plain else "curved_couplings") in ignored:
        return None
    coefficients[1] = number(prim, "mjc:coef1", number(prim, "newton:mimicCoef1", 1.0))
    if authored(prim, "mjc:coef0") is None:
        unit = math.radians(1) if joints[paths[0]].kind == "revolute" else unit_of(prim, length=1)
        coefficients[0] = number(prim, "newton:mimicCoef0") * unit
    return JointCoupling(follower=paths[0], leader=paths[1], coefficients=tuple(coefficients), **common)
