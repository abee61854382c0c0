"""A `FileCfg`'s changes to the prims that its file gave."""

from collections.abc import Sequence

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from isogym.errors import UnsupportedError
from isogym.usd.attributes import authored, prims_under
from isogym.usd.frames import world_pose
from isogym.usd.schemas import STATED_MASS, set_attribute


def scale(root: Usd.Prim, factors: Sequence[float]) -> None:
    """Along the root's own axes, about its origin."""
    pose = Gf.Matrix4d().SetScale(Gf.Vec3d(*map(float, factors))) * UsdGeom.Xformable(root).GetLocalTransformation()
    UsdGeom.Xformable(root).MakeMatrixXform().Set(pose)
    for prim in prims_under(root):
        has_mesh = any(each.IsA(UsdGeom.Mesh) for each in prims_under(prim))
        if prim.HasAPI(UsdPhysics.RigidBodyAPI) or (prim.HasAPI(UsdPhysics.CollisionAPI) and not has_mesh):
            axes = world_pose(prim)[0][:3, :3]
            if not np.allclose(axes.T @ axes, np.eye(3), atol=1e-4):
                raise UnsupportedError(
                    f"The scale {tuple(factors)} would skew {prim.GetPath()}, which is turned against the file's axes. "
                    "Use one factor for all three."
                )


def cap_cylinders(root: Usd.Prim) -> None:
    """Each cylinder collider becomes the straight part of a capsule."""
    for prim in [each for each in prims_under(root) if each.IsA(UsdGeom.Cylinder)]:
        if prim.HasAPI(UsdPhysics.CollisionAPI):
            size = {name: prim.GetAttribute(name).Get() for name in ("radius", "height")}  # the defaults differ
            prim.SetTypeName("Capsule")
            for name, value in size.items():
                prim.GetAttribute(name).Set(value)


def fill_massless_links(root: Usd.Prim, density: float) -> None:
    """They take their mass from their colliders, if they have any."""
    for prim in prims_under(root):
        if authored(prim, STATED_MASS) and not authored(prim, "physics:mass"):
            set_attribute(prim, STATED_MASS, False)
            mass = UsdPhysics.MassAPI.Apply(prim)
            mass.CreateDensityAttr(density)
            mass.CreateCenterOfMassAttr(Gf.Vec3f(-np.inf))
            mass.CreateDiagonalInertiaAttr(Gf.Vec3f(0.0))
