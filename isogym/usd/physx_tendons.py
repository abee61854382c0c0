"""PhysX's fixed tendons, restated as `MjcTendon` prims."""

import math
from collections import defaultdict

import numpy as np
from pxr import Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.usd.account import Account
from isogym.usd.attributes import authored, unit_of
from isogym.usd.mjc.values import TENDON, number, numbers, relate, write, write_span
from isogym.usd.naming import child

_ROOT, _AXIS = "PhysxTendonAxisRootAPI", "PhysxTendonAxisAPI"


def restate_tendons(root: Usd.Prim, prims: list[Usd.Prim], account: Account) -> None:
    """A tendon is its root's joint, and the joints below it that have its name."""
    roots, axes = list[tuple[str, Usd.Prim]](), defaultdict[str, list[Usd.Prim]](list)
    for joint in (each for each in prims if each.IsA(UsdPhysics.Joint)):
        for schema, _, name in (each.partition(":") for each in joint.GetPrimTypeInfo().GetAppliedAPISchemas()):
            if schema == _ROOT:
                roots.append((name, joint))
            elif schema == _AXIS:
                axes[name].append(joint)
    for name, first in roots:
        if authored(first, f"physxTendon:{name}:tendonEnabled", default=True):
            others = [each for each in axes[name] if (name, each) not in roots]
            _write_tendon(root, name, _connected(first, others), account)


def _connected(first: Usd.Prim, others: list[Usd.Prim]) -> list[Usd.Prim]:
    """Two hands in one file may each have a tendon of this name."""
    joints = [first]
    for joint in joints:
        carried = joint.GetRelationship("physics:body1").GetTargets()
        below = (each for each in others if each.GetRelationship("physics:body0").GetTargets() == carried)
        joints += [each for each in below if each not in joints]
    return joints


def _write_tendon(root: Usd.Prim, name: str, joints: list[Usd.Prim], account: Account) -> None:
    prefix, first, metres = f"physxTendon:{name}", joints[0], unit_of(root, length=1)
    gearings, forces = np.array([_factors(each, prefix, metres) for each in joints]).T
    # Here a tendon pulls on its joints by the factors of its length, so only a common multiple of those is kept.
    strength = np.abs(forces).sum() / max(np.abs(gearings).sum(), 1e-12)
    if not np.allclose(forces, gearings * strength, rtol=1e-3):
        reason = "they are no common multiple of the gearings, by which the joints share the force instead."
        account.add("physxTendon:forceCoefficient", "reported", reason, name)
    prim, offset = child(root, name, TENDON, keeps_name=True), number(first, f"{prefix}:offset")
    write(prim, "mjc:type", "fixed")
    relate(prim, "mjc:path", joints)
    write(prim, "mjc:path:coef", gearings)
    for gain in ("stiffness", "damping"):
        write(prim, f"mjc:{gain}", number(first, f"{prefix}:{gain}") * strength * unit_of(root, mass=1), 0)
    # The pair (-1, -1) would mean the length at the start.
    rest = (number(first, f"{prefix}:restLength") - offset) * metres
    write(prim, "mjc:springlength", [rest, np.nextafter(rest, 0)])
    ends = number(first, f"{prefix}:lowerLimit", -math.inf), number(first, f"{prefix}:upperLimit", math.inf)
    is_limited = number(first, f"{prefix}:limitStiffness") > 0
    write_span(prim, "mjc:range", "mjc:limited", is_limited, [(each - offset) * metres for each in ends])


def _factors(joint: Usd.Prim, prefix: str, metres: float) -> tuple[float, float]:
    """The tendon's length for a unit of the joint's position, and the joint's effort for a unit of its force, in SI."""
    gearing, force = ((*numbers(joint, f"{prefix}:{each}"), 1.0)[0] for each in ("gearing", "forceCoefficient"))
    if joint.IsA(UsdPhysics.RevoluteJoint):
        return math.degrees(gearing) * metres, force * metres
    if not joint.IsA(UsdPhysics.PrismaticJoint):
        raise ConfigError(f"{joint.GetPath()}: only a revolute or a prismatic joint can have a {prefix}.")
    return gearing, force
