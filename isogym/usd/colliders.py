"""Collider prims as shapes."""

import dataclasses
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.model import COMBINE_MODES, ROUND, Compliance, Ground, Shape, fitted_hull
from isogym.usd.attributes import authored, prims_under
from isogym.usd.authoring import FIELD_GRID
from isogym.usd.contacts import HULL_TOLERANCE, parse_frictions, parse_softness
from isogym.usd.frames import world_pose
from isogym.usd.mesh_colliders import height_field, mesh_shapes
from isogym.usd.schemas import COMBINE_MODE_NAMES, RigidBodyMaterialCfg, axes_ending_along, axis_index
from isogym.usd.terrain import is_terrain, read_height_field

_SIDES = 64
"""Of the hull that stands for a cone, or for a round collider that is scaled unevenly."""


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


def parse_shapes(
    prim: Usd.Prim,
    body: int,
    body_pose: np.ndarray,
    material: RigidBodyMaterialCfg,
    compliance: Compliance | None = None,
) -> list[Shape]:
    """One, with the prim's path, or several with paths under it.

    `body_pose` is the body's pose in the world. The material and the compliance are the scene's.
    """
    blank = Shape(str(prim.GetPath()), "hull", body, np.eye(4), (), **_surface(prim, material, compliance))
    from_world, inside = np.linalg.inv(body_pose), list(prims_under(prim))
    if prim.HasAttribute(FIELD_GRID):
        shapes = [height_field(prim, blank, from_world)]
    elif meshes := [each for each in inside if each.IsA(UsdGeom.Mesh)]:
        shapes = mesh_shapes(prim, meshes, blank, from_world)
    elif prim.IsA(UsdGeom.Gprim):
        shapes = [_primitive(prim, blank, from_world)]
    else:  # a group that stands for what it holds, or for a mesh that was never there
        parts = [each for each in inside if each.IsA(UsdGeom.Gprim) and not each.HasAPI(UsdPhysics.CollisionAPI)]
        shapes = [_primitive(each, blank, from_world) for each in parts]
    if len(shapes) == 1:
        return shapes
    return [dataclasses.replace(each, path=f"{blank.path}/part_{index}") for index, each in enumerate(shapes)]


def _primitive(prim: Usd.Prim, blank: Shape, from_world: np.ndarray) -> Shape:
    pose, scale = world_pose(prim)
    kind: Any = prim.GetTypeName().lower().removesuffix("_1")
    if kind in ("capsule", "cylinder", "cone", "plane"):
        order = axes_ending_along(prim)
        pose[:3, :3], scale = pose[:3, order], scale[order]
    shape = dataclasses.replace(blank, pose=from_world @ pose)
    if kind == "plane":
        return dataclasses.replace(shape, kind="plane")
    if kind == "cube":
        kind, size = "box", np.abs(scale) * prim.GetAttribute("size").Get() / 2
    elif kind in ("sphere", "capsule", "cylinder", "cone"):
        names = ("radius",) * 2 if prim.HasAttribute("radius") else ("radiusBottom", "radiusTop")
        radii = np.array([prim.GetAttribute(name).Get() for name in names]) * [1, kind != "cone"]
        half = 0.0 if kind == "sphere" else prim.GetAttribute("height").Get() / 2
        size = np.abs(scale) * [radii.max(), radii.max(), radii.max() if kind == "sphere" else half]
    else:
        raise UnsupportedError(
            f"{prim.GetPath()}: no backend has {prim.GetTypeName()} colliders. "
            "Use Sphere, Capsule, Cylinder, Cone, Cube, Plane or Mesh."
        )
    if not np.isfinite(size).all() or size[:2].min() <= 0 or size[2] < 0 or not scale.all():
        raise ConfigError(f"{prim.GetPath()}: a collider's size must be positive.")
    if kind == "box":
        return dataclasses.replace(shape, kind=kind, size=tuple(size.tolist()))
    if radii[0] == radii[1] and np.allclose(np.abs(scale[: 3 if kind == "sphere" else 2]), abs(scale[0]), rtol=1e-4):
        return dataclasses.replace(shape, kind=kind, size=tuple(size[[0] if kind == "sphere" else [0, 2]].tolist()))
    vertices = fitted_hull(_turned(kind, radii, half) * scale, blank.path, authored(prim, HULL_TOLERANCE))
    if kind == "sphere":
        return dataclasses.replace(shape, kind="ellipsoid", size=tuple(size.tolist()), vertices=vertices)
    return dataclasses.replace(shape, vertices=vertices)


def _turned(kind: str, radii: np.ndarray, half: float) -> np.ndarray:
    """Points on a solid of revolution about Z, with these radii at its lower and upper ends."""
    turns = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
    tilts = np.linspace(-np.pi / 2, np.pi / 2, _SIDES // 2 + 1) if kind in ROUND else np.zeros(1)
    turns, tilts = np.meshgrid(turns, tilts)
    unit = np.stack([np.cos(turns) * np.cos(tilts), np.sin(turns) * np.cos(tilts), np.sin(tilts)], -1).reshape(-1, 3)
    return np.concatenate([unit * radii[0] - [0, 0, half], unit * radii[1] + [0, 0, half]])


def is_ground(prim: Usd.Prim) -> bool:
    """Whether a static collider can be the scene's `Ground`: a terrain, or a plane that faces straight up."""
    if prim.GetTypeName() == "Plane":
        return bool(world_pose(prim)[0][2, axis_index(prim, "axis")] >= 1 - 1e-6)
    return is_terrain(prim)


def parse_ground(prim: Usd.Prim, material: RigidBodyMaterialCfg, compliance: Compliance | None = None) -> Ground:
    pose, surface = world_pose(prim)[0], _surface(prim, material, compliance)
    if terrain := read_height_field(prim):
        return Ground(str(prim.GetPath()), 0.0, terrain=terrain, **surface)
    if not is_ground(prim):
        raise UnsupportedError(
            f"{prim.GetPath()}: no backend has static colliders other than a horizontal ground plane "
            "or a generated terrain."
        )
    return Ground(str(prim.GetPath()), float(pose[2, 3]), **surface)
