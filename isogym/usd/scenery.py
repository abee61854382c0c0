"""What becomes of all that a file has beside its robot."""

from collections.abc import Collection

from pxr import Sdf, Usd, UsdPhysics

from isogym.usd.account import Account
from isogym.usd.attributes import authored, prims_under, target_paths
from isogym.usd.colliders import is_enabled, is_ground
from isogym.usd.contacts import MUJOCO_DEFAULTS
from isogym.usd.forest import Forest
from isogym.usd.joints import owning_body
from isogym.usd.mesh_colliders import approximation_of
from isogym.usd.mjc.bodies import MOCAP, SCENERY
from isogym.usd.mjc.conventions import remove
from isogym.usd.mjc.pairs import COLLIDERS, are_masked
from isogym.usd.mjc.values import PAIR
from isogym.usd.schemas import APPROXIMATION, colliders_under, name_of, set_attribute

WHOLE_FILE = "isogym:wholeFile"
"""On the root of a file whose trees are entities of their own."""
_WHOLE = "load_scene simulates the whole file."


def _static_colliders(root: Usd.Prim) -> tuple[Usd.Prim | None, list[Usd.Prim]]:
    """Of those that have no body: the floor, and the others."""
    still = [each for each in colliders_under(root) if is_enabled(each) and not owning_body(each)]
    floor = next(filter(is_ground, still), None)
    return floor, [each for each in still if each != floor]


def _hold_still(colliders: list[Usd.Prim], body: Usd.Prim | None = None) -> None:
    """Each becomes a kinematic body, or all become this one. A mesh keeps its triangles as it did."""
    for prim in (each for each in colliders if approximation_of(each) == "none"):
        set_attribute(prim, APPROXIMATION, "none")
    for prim in colliders:
        if not owning_body(prim):
            UsdPhysics.RigidBodyAPI.Apply(body or prim).CreateKinematicEnabledAttr(True)


def make_scenery(root: Usd.Prim) -> bool:
    """Whether a prim holds only what stands still, and more than a ground. Its static colliders then get a body."""
    prims, (floor, others) = list(prims_under(root)), _static_colliders(root)
    if bodies := [each for each in prims if each.HasAPI(UsdPhysics.RigidBodyAPI)]:
        are_held = all(authored(each, "physics:kinematicEnabled") for each in bodies)
        return are_held and not any(each.IsA(UsdPhysics.Joint) or each.HasAttribute(WHOLE_FILE) for each in prims)
    if others:
        _hold_still([*others, *filter(None, [floor])], root)
    return bool(others)


def keep_everything(root: Usd.Prim, ignored: Collection[str]) -> None:
    """For a whole scene."""
    floor, others = _static_colliders(root)
    _hold_still(others)
    if floor and "floor" in ignored:
        remove(root, [floor])
    if "other_bodies" in ignored:
        forest = Forest(root)
        moving = sorted(filter(forest.freedom, forest.tops()), key=forest.freedom, reverse=True)
        remove(root, [forest.bodies[each] for top in moving[1:] for each in forest.members(top)])


def keep_robot(root: Usd.Prim, ignored: Collection[str], account: Account) -> None:
    """For one articulation. A file with a single tree that moves gives that alone, and any other all but its floor."""
    make_scenery(root)
    floor, others = _static_colliders(root)
    if floor:
        _report_floor(root, floor, account)
    if not (others or "other_bodies" in ignored or any(authored(each, SCENERY) for each in prims_under(root))):
        return
    forest = Forest(root)
    tops = sorted(forest.tops(), key=forest.freedom, reverse=True)
    scenery = [top for top in tops[1:] if authored(forest.bodies[top], SCENERY)]
    rest = [top for top in tops[1:] if top not in scenery]
    if "other_bodies" not in ignored and any(map(forest.freedom, rest)):
        if any(top not in forest.incoming for top in (tops[0], *rest)):
            _hold_still(others)
            others = []
        for top in (each for each in scenery if authored(forest.bodies[each], MOCAP)):
            account.add("body/mocap", "reported", f"it is welded to the base. {_WHOLE}", name_of(forest.bodies[top]))
        scenery = []
    for top in scenery:
        others += _dissolve(forest, top, account)
    for prim in others:
        account.add("static geometry", "reported", f"it is left out. {_WHOLE}", name_of(prim))
        prim.RemoveAPI(UsdPhysics.CollisionAPI)
    if "other_bodies" in ignored:
        remove(root, [forest.bodies[each] for top in rest for each in forest.members(top)])


def _dissolve(forest: Forest, top: Sdf.Path, account: Account) -> list[Usd.Prim]:
    """Its links become mere frames, so that their sites stay as anchors. Gives their colliders."""
    members = forest.members(top)
    if authored(forest.bodies[top], MOCAP):
        account.add("body/mocap", "reported", f"it stays where it is. {_WHOLE}", name_of(forest.bodies[top]))
    for path in members:
        forest.bodies[path].RemoveAPI(UsdPhysics.RigidBodyAPI)
        for connection in forest.incoming.get(path, ()):
            connection.prim.SetActive(False)
    return [each for path in members for each in forest.colliders[path]]


def _report_floor(root: Usd.Prim, floor: Usd.Prim, account: Account) -> None:
    stated = ", ".join(["friction", *(each for each in MUJOCO_DEFAULTS if authored(floor, f"mjc:{each}") is not None)])
    reason = f"the scene's ground takes its place, with its own {stated}. {_WHOLE}"
    account.add("floor", "reported", reason, name_of(floor))
    paired = set()
    for prim in prims_under(root):
        if prim.GetTypeName() == PAIR and floor.GetPath() in (paths := target_paths(prim, COLLIDERS)):
            account.add("contact/pair", "reported", f"it names the file's floor. {_WHOLE}", name_of(prim))
            paired.update(paths)
    for prim in colliders_under(root):
        if owning_body(prim) and prim.GetPath() not in paired and are_masked(prim, floor):
            reason = f"it and conaffinity keep a collider off the file's floor, but not off the ground. {_WHOLE}"
            account.add("geom/contype", "reported", reason, name_of(prim))
