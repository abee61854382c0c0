"""What other programs write in a USD file, restated in the forms that the parser reads."""

import itertools
import math

from pxr import Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.usd.account import Account
from isogym.usd.attributes import authored, prims_under, target_paths
from isogym.usd.mjc.values import number, target
from isogym.usd.physx_tendons import restate_tendons
from isogym.usd.schemas import colliders_under, name_of, set_attribute

NEWTON_ACTUATOR = "NewtonActuator"


def restate(root: Usd.Prim, account: Account) -> None:
    prims = list(prims_under(root))
    carried = {path for prim in prims for side in "01" for path in target_paths(prim, f"physics:body{side}")}
    for prim in prims:
        _hold_animation(prim, account)
        if prim.GetTypeName() == NEWTON_ACTUATOR:
            _write_drive(prim)
        if not authored(prim, "physics:rigidBodyEnabled", default=True):
            if prim.GetPath() in carried:
                account.add("physics:rigidBodyEnabled", "reported", "a body with a joint is simulated.", name_of(prim))
            else:
                set_attribute(prim, "physics:kinematicEnabled", True)
    restate_tendons(root, prims, account)
    _filter_groups(root, [each for each in prims if each.IsA(UsdPhysics.CollisionGroup)])


def _hold_animation(prim: Usd.Prim, account: Account) -> None:
    for attribute in prim.GetAuthoredAttributes():
        if samples := attribute.GetNumTimeSamples():
            if not any(each.HasDefaultValue() for each in attribute.GetPropertyStack()):
                attribute.Set(attribute.Get(Usd.TimeCode.EarliestTime()))
            if samples > 1 and attribute.GetName().startswith(("xformOp", "physics", "physx", "drive", "newton")):
                account.add(
                    "timeSamples", "reported", "nothing is animated: a value stays as it starts.", name_of(prim)
                )


def _write_drive(actuator: Usd.Prim) -> None:
    """Newton's gains are for a radian, and a drive's for a degree."""
    joint = target(actuator, "newton:targets")
    if joint is None or not (joint.IsA(UsdPhysics.RevoluteJoint) or joint.IsA(UsdPhysics.PrismaticJoint)):
        raise ConfigError(f"{actuator.GetPath()}: newton:targets must name a revolute or a prismatic joint.")
    instance, unit = ("angular", math.radians(1)) if joint.IsA(UsdPhysics.RevoluteJoint) else ("linear", 1.0)
    UsdPhysics.DriveAPI.Apply(joint, instance)
    limit = min(number(actuator, f"newton:{each}", math.inf) for each in ("maxEffort", "maxMotorEffort"))
    values = {"stiffness": number(actuator, "newton:kp") * unit, "damping": number(actuator, "newton:kd") * unit}
    for field, value in (values | {"maxForce": limit}).items():
        if value not in (0, math.inf):
            set_attribute(joint, f"drive:{instance}:physics:{field}", value)


def _filter_groups(root: Usd.Prim, groups: list[Usd.Prim]) -> None:
    """Collision groups become filters between their colliders."""
    if not groups:
        return
    table, colliders = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(root.GetStage()), colliders_under(root)
    queries = {
        each: UsdPhysics.CollisionGroup(each).GetCollidersCollectionAPI().ComputeMembershipQuery() for each in groups
    }
    members = {
        group: [each for each in colliders if query.IsPathIncluded(each.GetPath())] for group, query in queries.items()
    }
    loose = [each for each in colliders if not any(each in own for own in members.values())]
    apart = [
        (members[a], members[b])
        for a, b in itertools.combinations_with_replacement(groups, 2)
        if not table.IsCollisionEnabled(a.GetPath(), b.GetPath())
    ]
    apart += [(members[each], loose) for each in groups if authored(each, "physics:invertFilteredGroups")]
    for ours, theirs in apart:
        for collider in ours:
            relationship = UsdPhysics.FilteredPairsAPI.Apply(collider).CreateFilteredPairsRel()
            others = (each.GetPath() for each in theirs if each != collider)
            relationship.SetTargets(list(dict.fromkeys([*relationship.GetTargets(), *others])))
