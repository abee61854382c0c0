"""Reading and writing the values of MuJoCo's attributes, which are in SI units and radians."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from isogym.errors import ConfigError, unknown_name
from isogym.model import MUJOCO_COMPLIANCE, Compliance
from isogym.usd.attributes import authored, target_paths
from isogym.usd.contacts import MUJOCO_DEFAULTS, softened

EXACTLY = "FileCfg(conventions='mujoco') simulates it."
ACTUATOR, TENDON, KEYFRAME = "MjcActuator", "MjcTendon", "MjcKeyframe"
COUPLING, PAIR = "IsogymCoupling", "IsogymContactPair"
"""The types of prims. A coupling has a prim of its own where it cannot be stated on its follower's."""
UNBOUNDED = (-math.inf, math.inf)


def numbers(prim: Usd.Prim, name: str, default: Sequence[float] = ()) -> tuple[float, ...]:
    """Those that the file states, and then the rest of `default`."""
    value = authored(prim, name, default=())
    try:
        stated = np.array(value, dtype=float).ravel()
    except (TypeError, ValueError):
        stated = np.array([math.nan])
    if np.isnan(stated).any() or len(stated) > (len(default) or math.inf):
        raise ConfigError(f"{prim.GetPath()}: {value!r} is no valid {name}.")
    return (*stated.tolist(), *default[len(stated) :])


def number(prim: Usd.Prim, name: str, default: float = 0.0) -> float:
    return numbers(prim, name, (default,))[0]


def choice(prim: Usd.Prim, name: str, choices: Sequence[str]) -> Any:
    """The first is the default."""
    if (value := authored(prim, name, default=choices[0])) not in choices:
        raise unknown_name(f"{name} of {prim.GetPath()},", str(value), choices)
    return value


def span(prim: Usd.Prim, name: str, switch: str) -> tuple[float, float]:
    """A range with `:min` and `:max`, if its switch is on, or is left to the range itself."""
    low, high = number(prim, f"{name}:min"), number(prim, f"{name}:max")
    state = str(authored(prim, switch, default="auto")).lower()
    if state == "false" or (state != "true" and low == high == 0):
        return UNBOUNDED
    if low > high:
        raise ConfigError(f"{prim.GetPath()}: {name}:min is {low}, which is above {name}:max, {high}.")
    return low, high


def compliance(prim: Usd.Prim, suffix: str = "", base: Compliance = MUJOCO_COMPLIANCE) -> Compliance | None:
    """From `mjc:solref` and `mjc:solimp` with this suffix. What is at MuJoCo's default is `base`'s, and None if all."""
    stated = []
    for name in ("solref", "solimp"):
        values = np.array(numbers(prim, f"mjc:{name}{suffix}", MUJOCO_DEFAULTS[name]))
        stated.append(None if np.allclose(values, MUJOCO_DEFAULTS[name], rtol=1e-6, atol=0) else values)
    soft, spring = softened(prim, stated[0], stated[1], base)
    return (soft or base).with_spring(*spring) if spring else soft


def targets(prim: Usd.Prim, name: str) -> list[Usd.Prim]:
    found = [(path, prim.GetStage().GetPrimAtPath(path)) for path in target_paths(prim, name)]
    for path, each in found:
        if not each:
            raise ConfigError(f"{prim.GetPath()}: {name} names {path}, which does not exist.")
    return [each for _, each in found]


def target(prim: Usd.Prim, *names: str) -> Usd.Prim | None:
    """Of the first of these relationships that has one."""
    return next((each for name in names for each in targets(prim, name)), None)


def write(prim: Usd.Prim, name: str, value: Any, default: Any = None) -> None:
    """Unless it is the default."""
    if np.array_equal(value, default):
        return
    array, kinds = np.asarray(value), Sdf.ValueTypeNames
    kind = {"b": kinds.Bool, "i": kinds.Int, "U": kinds.Token}.get(array.dtype.kind, kinds.Double)
    kind = kind.arrayType if array.ndim else kind
    attribute = prim.CreateAttribute(name, kind, custom=name.startswith("isogym:"), variability=Sdf.VariabilityUniform)
    attribute.Set(array.ravel().tolist() if array.ndim else array.item())


def write_span(prim: Usd.Prim, name: str, switch: str, is_on: bool, values: Sequence[float]) -> None:
    if is_on:
        write(prim, switch, "true")
        write(prim, f"{name}:min", values[0])
        write(prim, f"{name}:max", values[1])


def write_softness(prim: Usd.Prim, suffix: str, solref: np.ndarray, solimp: np.ndarray) -> None:
    write(prim, f"mjc:solref{suffix}", solref, MUJOCO_DEFAULTS["solref"])
    write(prim, f"mjc:solimp{suffix}", solimp, MUJOCO_DEFAULTS["solimp"])


def relate(prim: Usd.Prim, name: str, others: Sequence[Usd.Prim]) -> None:
    if others:
        prim.CreateRelationship(name, custom=name.startswith("isogym:")).SetTargets([each.GetPath() for each in others])


def forget(prim: Usd.Prim, *names: str) -> None:
    """Make it as though the file had not stated these."""
    for name in names:
        if authored(prim, name) is not None:
            prim.GetAttribute(name).Block()
