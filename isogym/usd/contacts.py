"""A collider's contact properties as attributes, under the names of MuJoCo's USD schemas."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from isogym.configs.base import replace
from isogym.errors import ConfigError
from isogym.model import Compliance
from isogym.usd.attributes import authored, prims_under, unit_of

logger = logging.getLogger("isogym")

FRICTIONLESS = "isogym:frictionless"
"""A cfg's word, which overrules `mjc:condim` and leaves it to say which frictions there would be."""
HULL_TOLERANCE = "isogym:hullTolerance"
MAX_HULL = "mjc:maxhullvert"
POLYTOPE = ("isogym:hull:vertices", "isogym:hull:faceCounts", "isogym:hull:faceCorners")
"""A mesh's hull as MuJoCo has it: indices of its points, and then a `Polytope`'s `counts` and `corners`."""
MUJOCO_DEFAULTS: dict[str, Any] = {
    "condim": 3,
    "priority": 0,
    "margin": 0.0,
    "solref": (0.02, 1.0),
    "solimp": (0.9, 0.95, 0.001, 0.5, 2.0),
    "torsionalfriction": 0.005,
    "rollingfriction": 0.0001,
}
"""The last two are a material's, and the rest a collider's."""
_ALIASES = {
    "margin": ["newton:contactMargin"],
    "torsionalfriction": ["newton:torsionalFriction"],
    "rollingfriction": ["newton:rollingFriction"],
}
_IS_STATED = "isogym:statedCompliance"
_REST_OFFSET = "physxCollision:restOffset"
_LEAST_IMPEDANCE, _MOST_IMPEDANCE = 1e-4, 0.9999  # MuJoCo's own clamp
_LEAST_WIDTH = 1e-9


def _lengths(prim: Usd.Prim, name: str) -> Any:
    """The SI value of one of the file's units, for each of an attribute's numbers."""
    length = unit_of(prim, length=1)
    return {"solref": 1.0, "solimp": np.array([1, 1, length, 1, 1])}.get(name, length)


def write_contact(prim: Usd.Prim, **values: Any) -> None:
    """By their names in `MUJOCO_DEFAULTS`, in SI units. None leaves one as it is."""
    kinds = Sdf.ValueTypeNames
    for name, value in values.items():
        if value is None:
            continue
        if isinstance(default := MUJOCO_DEFAULTS[name], int):
            kind, value = kinds.Int, int(value)
        elif isinstance(default, tuple):
            kind, value = kinds.DoubleArray, (_padded(value, default) / _lengths(prim, name)).tolist()
        else:
            kind, value = kinds.Double, float(value / _lengths(prim, name))
        prim.CreateAttribute(f"mjc:{name}", kind, custom=False, variability=Sdf.VariabilityUniform).Set(value)


def write_compliance(collider: Usd.Prim, compliance: Compliance) -> None:
    """All of it, even where a number is MuJoCo's default, which in a file stands for the scene's."""
    write_contact(collider, solref=compliance.solref, solimp=compliance.solimp)
    collider.CreateAttribute(_IS_STATED, Sdf.ValueTypeNames.Bool).Set(True)


def forget_contacts(root: Usd.Prim) -> None:
    """Drop all that a file says of its contacts, but for sliding friction and restitution."""
    names = [*(f"mjc:{name}" for name in MUJOCO_DEFAULTS), *_ALIASES["margin"], _REST_OFFSET, FRICTIONLESS]
    for prim in prims_under(root):
        for name in names if prim.HasAPI("PhysicsCollisionAPI") else ():
            if authored(prim, name) is not None:
                prim.GetAttribute(name).Block()


def _padded(values: Sequence[float], default: Sequence[float]) -> np.ndarray:
    return np.array([*values, *default[len(values) :]], dtype=float)


def _stated(prim: Usd.Prim, name: str) -> Any:
    """In SI units, or None."""
    default = MUJOCO_DEFAULTS[name]
    if (value := authored(prim, f"mjc:{name}", *_ALIASES.get(name, ()))) is None:
        return None
    try:
        value = _padded(value, default).reshape(len(default)) if isinstance(default, tuple) else float(value)
        is_valid = np.isfinite(value).all() and (name != "condim" or value in (1, 3, 4, 6))
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise ConfigError(f"{prim.GetPath()}: {np.array(value).tolist()} is no valid {name}.")
    if isinstance(default, int):
        return int(value)
    if isinstance(default, tuple):
        is_left = np.allclose(value, default, rtol=1e-6, atol=0) and not authored(prim, _IS_STATED)
        return None if is_left else value * _lengths(prim, name)
    if value < 0:
        logger.warning("%s: a negative %s is not simulated, and counts as zero.", prim.GetPath(), name)
    return max(value, 0.0) * _lengths(prim, name)


def parse_frictions(collider: Usd.Prim, material: Usd.Prim | None, default: tuple[float, float]) -> dict[str, Any]:
    """A `Surface`'s fields for torsion and rolling. `default` serves a collider with no material and no `condim`."""
    dimension = _stated(collider, "condim")
    used, unused = list(default), [0.0, 0.0]
    if dimension is not None or material is not None:
        used, unused = [], []
        for name, least in (("torsionalfriction", 4), ("rollingfriction", 6)):
            stated, is_used = None if material is None else _stated(material, name), (dimension or 3) >= least
            used.append((MUJOCO_DEFAULTS[name] if stated is None else stated) if is_used else 0.0)
            unused.append(0.0 if is_used else stated or 0.0)
    return {
        "torsional_friction": used[0],
        "rolling_friction": used[1],
        "unused_friction": tuple(unused),
        "frictionless": authored(collider, FRICTIONLESS, default=dimension == 1),
        "priority": _stated(collider, "priority") or 0,
    }


def parse_softness(collider: Usd.Prim, own: Compliance | None, scenes: Compliance) -> dict[str, Any]:
    """A `Surface`'s margin, compliance and spring. What the collider does not state is `own`, or else the scene's."""
    margin, solref, solimp = (_stated(collider, name) for name in ("margin", "solref", "solimp"))
    if margin is None:  # PhysX writes -inf for none, and alone takes a negative one
        margin = max(authored(collider, _REST_OFFSET, default=0.0), 0.0) * unit_of(collider, length=1)
    compliance, spring = softened(collider, solref, solimp, own or scenes)
    return {"margin": margin, "compliance": compliance or own, "spring": spring}


def softened(prim: Usd.Prim, solref: Any, solimp: Any, base: Compliance) -> tuple[Compliance | None, Any]:
    """`base` with those of MuJoCo's numbers that are not None, if any; and the spring that a negative `solref` is."""
    changes, spring = {}, None
    if solref is not None and solref.min() > 0:
        changes["time_constant"], changes["damping_ratio"] = solref.tolist()
    elif solref is not None:
        if solref[0] < 0 and solref[1] <= 0:
            spring = tuple(np.abs(solref).tolist())
        else:  # MuJoCo also loads it, and takes its default
            logger.warning("%s: a solref of %s has no meaning, so the scene's serves.", prim.GetPath(), solref)
    if solimp is not None:
        shares = solimp[[0, 1, 3]].clip(_LEAST_IMPEDANCE, _MOST_IMPEDANCE).tolist()
        changes |= dict(zip(("impedance", "deep_impedance", "midpoint"), shares, strict=True))
        changes |= {"width": max(float(solimp[2]), _LEAST_WIDTH), "power": max(float(solimp[4]), 1.0)}
    return replace(base, **changes) if changes else None, spring
