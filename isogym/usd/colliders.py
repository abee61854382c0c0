"""Collider prims as shapes."""

import dataclasses
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.model import (
    COMBINE_MODES,
    MOST_FITTED_VERTICES,
    Compliance,
    Ground,
    Shape,
    fitted_hull,
    hull_vertices,
    pose_matrix,
)
from isogym.usd.attributes import authored, prims_under
from isogym.usd.contacts import HULL_TOLERANCE, MAX_HULL, parse_frictions, parse_softness
from isogym.usd.frames import world_pose
from isogym.usd.schemas import COMBINE_MODE_NAMES, RigidBodyMaterialCfg, axes_ending_along, axis_index
from isogym.usd.terrain import read_height_field


def is_enabled(collider: Usd.Prim) -> bool:
    return bool(authored(collider, "physics:collisionEnabled", default=True))


def bound_material(collider: Usd.Prim) -> Usd.Prim | None:
    material = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")[0].GetPrim()
    return material if material and material.HasAPI(UsdPhysics.MaterialAPI) else None


def _surface(collider: Usd.Prim, default: RigidBodyMaterialCfg, compliance: Compliance | None) -> dict[str, Any]:
    """The fields that a `Shape` and the `Ground` share."""
    material = bound_material(collider)
    return {
        **_material(material, default),
        **parse_frictions(collider, material, (default.torsional_friction, default.rolling_friction)),
        **parse_softness(collider, None if material else default.compliance, compliance or Compliance()),
    }


def _material(material: Usd.Prim | None, default: RigidBodyMaterialCfg) -> dict[str, Any]:
    if material is None:
        return {
            "friction": default.friction,
            "restitution": default.restitution,
            "combine_modes": default.combine_modes,
        }
    friction = authored(material, "physics:dynamicFriction", "physics:staticFriction", default=default.friction)
    both = zip(COMBINE_MODE_NAMES, default.combine_modes, strict=True)
    modes = tuple(authored(material, name, default=mode) for name, mode in both)
    for mode in modes:
        if mode is not None and mode not in COMBINE_MODES:
            raise unknown_name(f"combine mode of {material.GetPath()},", mode, COMBINE_MODES)
    restitution = authored(material, "physics:restitution", default=0.0)
    return {"friction": friction, "restitution": restitution, "combine_modes": modes}


def parse_shape(
    prim: Usd.Prim,
    body: int,
    body_pose: np.ndarray,
    material: RigidBodyMaterialCfg,
    compliance: Compliance | None = None,
) -> Shape:
    """`body_pose` is the body's pose in the world. The material and the compliance are the scene's."""
    surface = _surface(prim, material, compliance)
    if meshes := [each for each in prims_under(prim) if each.IsA(UsdGeom.Mesh)]:
        hull = _hull(prim, meshes, body, body_pose, surface)
        return _approximated(
            hull, authored(prim, "physics:approximation"), np.linalg.inv(body_pose) @ world_pose(prim)[0]
        )
    pose, scale = world_pose(prim)
    scale = np.abs(scale)
    kind: Any = prim.GetTypeName().lower().removesuffix("_1")
    size: tuple[float, ...]
    if kind == "cube":
        kind, size = "box", tuple(scale * prim.GetAttribute("size").Get() / 2)
    elif kind == "sphere":
        size = (_round_scale(prim, scale) * prim.GetAttribute("radius").Get(),)
    elif kind in ("capsule", "cylinder") and prim.HasAttribute("radius"):
        order = axes_ending_along(prim)
        pose[:3, :3], scale = pose[:3, order], scale[order]
        radius = _round_scale(prim, scale[:2]) * prim.GetAttribute("radius").Get()
        size = (radius, scale[2] * prim.GetAttribute("height").Get() / 2)
    else:
        raise UnsupportedError(
            f"{prim.GetPath()}: no backend has {prim.GetTypeName() or 'untyped'} colliders. "
            "Use Sphere, Capsule, Cylinder, Cube or Mesh."
        )
    if not np.isfinite(size).all() or size[0] <= 0 or min(size) < 0:
        raise ConfigError(f"{prim.GetPath()}: a collider's size must be positive.")
    local = np.linalg.inv(body_pose) @ pose
    return Shape(str(prim.GetPath()), kind, body, local, tuple(map(float, size)), **surface)


def _hull(prim: Usd.Prim, meshes: list[Usd.Prim], body: int, body_pose: np.ndarray, surface: dict[str, Any]) -> Shape:
    clouds = []
    for mesh in meshes:
        pose, scale = world_pose(mesh)
        local = np.linalg.inv(body_pose) @ pose
        points = np.array(mesh.GetAttribute("points").Get() or [], dtype=float).reshape(-1, 3)
        clouds.append((points * scale) @ local[:3, :3].T + local[:3, 3])
    stated = authored(prim, MAX_HULL, "newton:maxHullVertices", default=-1)
    points, path, tolerance = np.concatenate(clouds), str(prim.GetPath()), authored(prim, HULL_TOLERANCE)
    if stated > 3 and tolerance is None:
        vertices = hull_vertices(points, path, min(stated, MOST_FITTED_VERTICES))
    else:
        vertices = fitted_hull(points, path, tolerance)
    centre = vertices.mean(0)
    return Shape(
        str(prim.GetPath()),
        "hull",
        body,
        pose_matrix(centre),
        (),
        vertices=vertices - centre,
        **surface,
    )


def _approximated(hull: Shape, approximation: str | None, frame: np.ndarray) -> Shape:
    """The box or the sphere around it, where the file asks for one. `frame` is the prim's, in the body's."""
    if approximation not in ("boundingCube", "boundingSphere"):
        return hull
    axes = np.linalg.qr(frame[:3, :3])[0]
    axes *= np.linalg.det(axes)
    points = (hull.corners() + hull.pose[:3, 3]) @ axes
    centre, pose = (points.max(0) + points.min(0)) / 2, np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes, axes @ centre
    if approximation == "boundingCube":
        return dataclasses.replace(
            hull, kind="box", pose=pose, size=tuple((points.max(0) - centre).tolist()), vertices=None
        )
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    return dataclasses.replace(hull, kind="sphere", pose=pose, size=(radius,), vertices=None)


def _round_scale(prim: Usd.Prim, scale: np.ndarray) -> float:
    if not np.allclose(scale, scale[0], rtol=1e-4):
        raise UnsupportedError(f"{prim.GetPath()}: no backend has round colliders that are scaled unevenly.")
    return float(scale[0])


def parse_ground(prim: Usd.Prim, material: RigidBodyMaterialCfg, compliance: Compliance | None = None) -> Ground:
    pose, surface = world_pose(prim)[0], _surface(prim, material, compliance)
    if terrain := read_height_field(prim):
        return Ground(str(prim.GetPath()), 0.0, terrain=terrain, **surface)
    if prim.GetTypeName() != "Plane" or pose[2, axis_index(prim, "axis")] < 1 - 1e-6:
        raise UnsupportedError(
            f"{prim.GetPath()}: no backend has static colliders other than a horizontal ground plane "
            "or a generated terrain."
        )
    return Ground(str(prim.GetPath()), float(pose[2, 3]), **surface)
