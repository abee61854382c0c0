"""Motors and servos on joints, as the joints' own drives."""

import math
from collections import defaultdict

import numpy as np
from pxr import Usd, UsdPhysics

from isogym.usd.account import Account
from isogym.usd.attributes import authored, unit_of
from isogym.usd.mjc.actuators import ENABLED, FURTHER_CONTROL, LAWS, driven_prim
from isogym.usd.mjc.values import EXACTLY, UNBOUNDED, forget, number, numbers, span
from isogym.usd.schemas import name_of, set_attribute

_FIELDS = ("stiffness", "damping", "maxForce")
_LOPSIDED = f"it is asymmetric, and the larger end holds both ways. {EXACTLY}"


def _instances(joint: Usd.Prim) -> tuple[str, ...]:
    """Of its drives."""
    if joint.IsA(UsdPhysics.SphericalJoint):
        return "rotX", "rotY", "rotZ"
    return ("angular",) * joint.IsA(UsdPhysics.RevoluteJoint) + ("linear",) * joint.IsA(UsdPhysics.PrismaticJoint)


def _gears(actuator: Usd.Prim) -> dict[str, float]:
    """By the instance of each drive that it acts on."""
    gears = zip(_instances(driven_prim(actuator)), numbers(actuator, "mjc:gear", (1.0, *[0.0] * 5)), strict=False)
    every = dict(gears)
    return every if len(every) == 1 else {instance: gear for instance, gear in every.items() if gear}


def is_plain(actuator: Usd.Prim) -> bool:
    """Whether a drive can stand for it."""
    gain, bias, dynamics = (authored(actuator, name, default=kinds[0]) for name, kinds in LAWS.items())
    offset, *slopes = numbers(actuator, "mjc:biasPrm", (0.0,) * 10)[:3]
    is_servo = bias == "affine" and not offset and max(slopes) <= 0
    is_direct = len(_gears(actuator)) == 1 and not authored(actuator, "mjc:jointInParent")
    return is_direct and (gain, dynamics) == ("fixed", "none") and (bias == "none" or is_servo)


def write_drives(actuators: list[Usd.Prim], joints: list[Usd.Prim], account: Account) -> None:
    """A motor gives its joint an effort limit, and a servo gains too. What a joint's own drive states holds."""
    sums = defaultdict[tuple[Usd.Prim, str], np.ndarray](lambda: np.zeros(3))
    for actuator in (each for each in actuators if not authored(each, FURTHER_CONTROL)):
        ((instance, gear),) = _gears(actuator).items()
        sums[driven_prim(actuator), instance] += _drive(actuator, gear, account)
    for joint in joints:
        low, high = span(joint, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited")
        if low != -high:
            account.add("joint/actuatorfrcrange", "reported", _LOPSIDED, name_of(joint))
        for instance in _instances(joint):
            stiffness, damping, limit = sums.get((joint, instance), (0.0, 0.0, math.inf))
            unit = unit_of(joint, length=1) if instance == "linear" else math.radians(1)
            values = stiffness * unit, damping * unit, min(limit, max(-low, high))
            for field, value in zip(_FIELDS, values, strict=True):
                name = f"drive:{instance}:physics:{field}"
                if 0 < value < math.inf and authored(joint, name) is None:
                    UsdPhysics.DriveAPI.Apply(joint, instance)
                    set_attribute(joint, name, float(value))


def _drive(actuator: Usd.Prim, gear: float, account: Account) -> tuple[float, float, float]:
    """Stiffness, damping and the effort limit."""
    forces, controls = (span(actuator, f"mjc:{each}Range", f"mjc:{each}Limited") for each in ("force", "ctrl"))
    limit, slopes, place = max(map(abs, forces)), (0.0, 0.0), name_of(actuator)
    if forces[0] != -forces[1]:
        account.add("actuator/forcerange", "reported", _LOPSIDED, place)
    if not authored(actuator, ENABLED, default=True):
        account.add("option/actuatorgroupdisable", "reported", f"the drives stay on. {EXACTLY}", place)
    if authored(actuator, "mjc:biasType") == "affine":
        _, *rest = numbers(actuator, "mjc:biasPrm", (0.0,) * 10)
        slopes = rest[0], rest[1]
        if controls != UNBOUNDED:
            account.add("position/ctrlrange", "reported", f"a drive's target is not clamped. {EXACTLY}", place)
    elif controls != UNBOUNDED:
        gain = numbers(actuator, "mjc:gainPrm")[0] if authored(actuator, "mjc:gainPrm") else 1.0
        limit = min(limit, abs(gain) * max(map(abs, controls)))
        if controls[0] != -controls[1]:
            account.add("motor/ctrlrange", "reported", _LOPSIDED, place)
    return -slopes[0] * gear**2, -slopes[1] * gear**2, abs(gear) * limit if gear else 0.0


def clear_drives(actuators: list[Usd.Prim], joints: list[Usd.Prim]) -> None:
    """A converted file states its motors and servos both ways, and they must act once."""
    bounded = [
        each for each in joints if number(each, "mjc:actuatorfrcrange:min") or number(each, "mjc:actuatorfrcrange:max")
    ]
    for joint in (*map(driven_prim, actuators), *bounded):
        forget(joint, *(f"drive:{instance}:physics:{field}" for instance in _instances(joint) for field in _FIELDS))
