"""Writing links, joints, shapes and materials as UsdPhysics prims."""

from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from isogym.model import height_field_mesh, hull_faces
from isogym.usd.frames import gf_pose, place
from isogym.usd.limits import MAX_TRIANGLES

ROUNDING = 1e-12
"""A principal inertia that is negative by less is zero."""
FIELD_GRID, FIELD_SIZE = "isogym:heightField:grid", "isogym:heightField:size"
"""On a mesh whose first points are a height field's rows."""


def write_mass(link: Usd.Prim, mass: float, com: np.ndarray, inertia: np.ndarray) -> None:
    moments, axes = inertia.diagonal(), np.eye(4)
    if (inertia != np.diag(moments)).any():
        moments, principal = np.linalg.eigh(inertia)
        axes[:3, :3] = principal * np.linalg.det(principal)
    UsdPhysics.RigidBodyAPI.Apply(link)
    properties = UsdPhysics.MassAPI.Apply(link)
    properties.CreateMassAttr(float(mass))
    properties.CreateCenterOfMassAttr(Gf.Vec3f(*map(float, com)))
    properties.CreateDiagonalInertiaAttr(Gf.Vec3f(*map(float, np.where(moments > -ROUNDING, moments.clip(0), moments))))
    properties.CreatePrincipalAxesAttr(gf_pose(axes)[1])


def connect(joint: Usd.Prim, parent: Usd.Prim | None, child: Usd.Prim, pose: np.ndarray, frame: np.ndarray) -> None:
    """`pose` is the child's in its parent, and `frame` the joint's in the child. With no parent, it joins the world."""
    for side, (link, local) in enumerate([(parent, pose @ frame), (child, frame)]):
        if link is not None:
            joint.GetRelationship(f"physics:body{side}").SetTargets([link.GetPath()])
        for part, value in zip(("Pos", "Rot"), gf_pose(local), strict=True):
            if (attribute := joint.GetAttribute(f"physics:local{part}{side}")).Get() != value:
                attribute.Set(value)


def define_primitive(prim: Usd.Prim, kind: str, size: Any, pose: np.ndarray) -> None:
    """`kind` and `size` are those of a `Shape`."""
    prim.SetTypeName({"box": "Cube", "ellipsoid": "Sphere"}.get(kind, kind.title()))
    place(prim, pose)
    if kind in ("box", "ellipsoid"):
        if kind == "box":
            prim.GetAttribute("size").Set(2.0)
        UsdGeom.Xformable(prim).AddScaleOp().Set(Gf.Vec3f(*map(float, size)))
    elif kind != "plane":
        prim.GetAttribute("radius").Set(float(size[0]))
        if kind != "sphere":
            prim.GetAttribute("height").Set(2 * float(size[1]))


def define_material(prim: Usd.Prim, friction: float, restitution: float | None = None) -> UsdShade.Material:
    prim.SetTypeName("Material")
    physics = UsdPhysics.MaterialAPI.Apply(prim)
    physics.CreateStaticFrictionAttr(friction)
    physics.CreateDynamicFrictionAttr(friction)
    physics.CreateRestitutionAttr(restitution)
    return UsdShade.Material(prim)


def define_mesh(prim: Usd.Prim, points: np.ndarray, triangles: np.ndarray, is_hull: bool = False) -> None:
    prim.SetTypeName("Mesh")
    mesh = UsdGeom.Mesh(prim)
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points.astype(np.float32)))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.astype(np.int32).ravel()))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3, np.int32)))
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    if is_hull:
        UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)


def define_height_field(prim: Usd.Prim, size: Any, heights: np.ndarray) -> None:
    """`size` and `heights` are those of a `Shape`. Other programs see a static mesh."""
    # One past the limit is refused where it would collide. Until then, as a robot leaves it out, a sketch will do.
    rows, columns = (np.linspace(0, each - 1, min(each, 256), dtype=int) for each in heights.shape)
    drawn = heights if 2 * heights.size <= MAX_TRIANGLES else heights[np.ix_(rows, columns)]
    define_mesh(prim, *height_field_mesh(size, drawn))
    prim.CreateAttribute(FIELD_GRID, Sdf.ValueTypeNames.Int2).Set(Gf.Vec2i(*heights.shape))
    prim.CreateAttribute(FIELD_SIZE, Sdf.ValueTypeNames.Double4).Set(Gf.Vec4d(*map(float, size)))


def define_shape(prim: Usd.Prim, kind: str, size: Any, pose: np.ndarray, points: Any, triangles: Any) -> None:
    """Of any kind. A height field's `points` are its heights, and a mesh with no triangles is its points' hull."""
    if kind == "heightfield":
        define_height_field(prim, size, np.asarray(points, float))
    elif kind == "mesh":
        define_mesh(prim, points, triangles if triangles is not None and len(triangles) else hull_faces(points))
    else:
        return define_primitive(prim, kind, size, pose)
    place(prim, pose)
