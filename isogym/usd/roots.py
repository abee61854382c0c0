"""The one prim of a USD file that stands for all of it."""

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from isogym.usd.attributes import prims_under

_GATHERED = "isogym_file"


def is_physical(prim: Usd.Prim) -> bool:
    schemas = UsdPhysics.RigidBodyAPI, UsdPhysics.CollisionAPI, UsdPhysics.MaterialAPI
    return any(map(prim.HasAPI, schemas)) or prim.IsA(UsdPhysics.Joint) or prim.IsA(UsdPhysics.CollisionGroup)


def _points_outside(root: Usd.Prim) -> bool:
    """At anything physical. A reference to the prim would lose that."""
    paths = (
        path for prim in prims_under(root) for each in prim.GetAuthoredRelationships() for path in each.GetTargets()
    )
    outside = (
        root.GetStage().GetPrimAtPath(path.GetPrimPath()) for path in paths if not path.HasPrefix(root.GetPath())
    )
    return any(prim and is_physical(prim) for prim in outside)


def root_of(source: Usd.Stage) -> Usd.Prim | None:
    """Its default prim, or its only one with any physics. None if what it simulates lies under several."""
    roots = source.GetPseudoRoot().GetChildren()
    if len(roots) == 1:
        return source.GetDefaultPrim() or roots[0]
    physical = [root for root in roots if any(map(is_physical, prims_under(root)))]
    if (default := source.GetDefaultPrim()) and (not physical or any(map(is_physical, prims_under(default)))):
        physical = [default]
    return physical[0] if len(physical) == 1 and not _points_outside(physical[0]) else None


def gathered(source: Usd.Stage) -> tuple[Sdf.Layer, Sdf.Path]:
    """A flat copy with all its root prims under a new one, and that one's path."""
    copy = Usd.Stage.Open(layer := source.Flatten(addSourceFileComment=False))
    moving = [each.GetPath() for each in copy.GetPseudoRoot().GetChildren()]
    root, editor = UsdGeom.Xform.Define(copy, f"/{_GATHERED}").GetPath(), Usd.NamespaceEditor(copy)
    for path in moving:
        editor.MovePrimAtPath(path, root.AppendChild(path.name))
        editor.ApplyEdits()
    return layer, root
