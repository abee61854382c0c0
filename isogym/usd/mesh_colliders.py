"""Mesh colliders as shapes: a hull, several hulls, a bounding solid, or the triangles themselves."""

from dataclasses import replace

import numpy as np
from pxr import Usd, UsdGeom

from isogym.errors import ConfigError
from isogym.model import (
    MOST_FITTED_VERTICES,
    Polytope,
    Shape,
    fitted_hull,
    height_field_mesh,
    hull_vertices,
    pose_matrix,
)
from isogym.model.decomposition import MAX_CONVEX_PARTS, convex_parts
from isogym.model.meshes import enclosed_volume, flat_axis, is_closed, is_convex, welded
from isogym.usd.attributes import authored
from isogym.usd.authoring import FIELD_GRID, FIELD_SIZE
from isogym.usd.contacts import HULL_TOLERANCE, MAX_HULL, POLYTOPE
from isogym.usd.faces import read_mesh
from isogym.usd.frames import world_pose
from isogym.usd.joints import owning_body
from isogym.usd.limits import MAX_TRIANGLES, require_at_most
from isogym.usd.schemas import APPROXIMATION, MAX_PARTS

FILE_MAX_PARTS = "physxConvexDecompositionCollision:maxConvexHulls"
_SHEET = 1e-3
"""The thickness of the hull of a flat mesh, as a share of its longest side."""


def approximation_of(prim: Usd.Prim) -> str:
    """What stands for a mesh collider. By its file's word, only a static one keeps its triangles."""
    if asked := authored(prim, APPROXIMATION):
        return asked
    stated = authored(prim, "physics:approximation", default="none")
    if stated in ("convexHull", "convexDecomposition", "boundingCube", "boundingSphere"):
        return stated
    if not owning_body(prim):
        return "none"
    return "convexDecomposition" if stated in ("sdf", "sphereFill") else "convexHull"


def mesh_shapes(prim: Usd.Prim, meshes: list[Usd.Prim], blank: Shape, from_world: np.ndarray) -> list[Shape]:
    """For a collider that is these meshes, or holds them. `blank` has its path, body and surface."""
    approximation = approximation_of(prim)
    points, triangles = joined(meshes, from_world, with_faces=approximation in ("none", "convexDecomposition"))
    if not len(points) or not np.isfinite(points).all():
        raise ConfigError(f"{blank.path}: a collision mesh needs points, and they must be finite.")
    if approximation in ("boundingCube", "boundingSphere"):
        return [_bounded(_thickened(points), blank, approximation, from_world @ world_pose(prim)[0])]
    if approximation == "convexHull" and meshes == [prim] and authored(prim, HULL_TOLERANCE) is None:
        hull = _hull(prim, points, blank)
        return [replace(hull, polytope=_stated_polytope(prim, points - hull.pose[:3, 3]))]
    if len(triangles):
        points, triangles = welded(points, triangles)
    if not len(triangles) or is_convex(points, triangles):
        return [_hull(prim, points, blank)]
    require_at_most(len(triangles), MAX_TRIANGLES, f"triangles in the concave collider {blank.path}")
    if is_closed(triangles) and enclosed_volume(points, triangles) < 0:
        triangles = triangles[:, ::-1]
    if approximation == "none":
        return [replace(blank, kind="mesh", vertices=points, triangles=triangles)]
    if flat_axis(points) is not None:
        return [_hull(prim, points, blank)]
    most = int(authored(prim, MAX_PARTS, FILE_MAX_PARTS, default=MAX_CONVEX_PARTS))
    return [_hull(prim, part, blank) for part in convex_parts(points, triangles, max(most, 1), blank.path)]


def joined(meshes: list[Usd.Prim], from_world: np.ndarray, with_faces: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The points and triangles of several as one. A hull needs no faces, so its mesh may have broken ones."""
    clouds, faces = list[np.ndarray](), [np.zeros((0, 3), int)]
    for mesh in meshes:
        pose, scale = world_pose(mesh)
        local = from_world @ pose
        if with_faces:
            points, triangles = read_mesh(UsdGeom.Mesh(mesh))
            faces.append(triangles[:, :: 1 if scale.prod() > 0 else -1] + sum(map(len, clouds)))
        else:
            points = np.array(mesh.GetAttribute("points").Get() or [], dtype=float).reshape(-1, 3)
        clouds.append((points * scale) @ local[:3, :3].T + local[:3, 3])
    return np.concatenate(clouds), np.concatenate(faces)


def _thickened(points: np.ndarray) -> np.ndarray:
    if (normal := flat_axis(points)) is None:
        return points
    lift = normal * (_SHEET / 2 * np.ptp(points, axis=0).max())
    return np.concatenate([points - lift, points + lift])


def _hull(prim: Usd.Prim, points: np.ndarray, blank: Shape) -> Shape:
    stated, tolerance = authored(prim, MAX_HULL, "newton:maxHullVertices", default=-1), authored(prim, HULL_TOLERANCE)
    if not len(points):
        raise ConfigError(f"{blank.path}: the faces of its mesh have no area.")
    if stated > 3 and tolerance is None:
        vertices = hull_vertices(_thickened(points), blank.path, min(stated, MOST_FITTED_VERTICES))
    else:
        vertices = fitted_hull(_thickened(points), blank.path, tolerance)
    centre = vertices.mean(0)
    return replace(blank, pose=pose_matrix(centre), vertices=vertices - centre)


def _stated_polytope(prim: Usd.Prim, points: np.ndarray) -> Polytope | None:
    """None if the mesh is mirrored, or has been edited since. The hull's faces are then found anew."""
    vertices, counts, corners = (np.array(authored(prim, name, default=()), int).ravel() for name in POLYTOPE)
    if not len(vertices) or vertices.min() < 0 or vertices.max() >= len(points) or flat_axis(points) is not None:
        return None
    polytope, is_mirrored = Polytope(points[vertices], counts, corners), world_pose(prim)[1].prod() < 0
    is_whole = authored(prim, MAX_HULL) or np.allclose(np.ptp(polytope.points, axis=0), np.ptp(points, axis=0))
    return polytope if polytope.is_valid() and is_whole and not is_mirrored else None


def _bounded(points: np.ndarray, blank: Shape, approximation: str, frame: np.ndarray) -> Shape:
    """The box or the sphere around them. `frame` is the prim's, in the body's."""
    axes = np.linalg.qr(frame[:3, :3])[0]
    axes *= np.linalg.det(axes)
    points = points @ axes
    centre, pose = (points.max(0) + points.min(0)) / 2, np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes, axes @ centre
    if approximation == "boundingCube":
        return replace(blank, kind="box", pose=pose, size=tuple((points.max(0) - centre).tolist()))
    return replace(blank, kind="sphere", pose=pose, size=(float(np.linalg.norm(points - centre, axis=1).max()),))


def height_field(prim: Usd.Prim, blank: Shape, from_world: np.ndarray) -> Shape:
    """Of a mesh that `define_height_field` wrote."""
    (pose, scale), grid, stated = world_pose(prim), tuple(authored(prim, FIELD_GRID)), authored(prim, FIELD_SIZE)
    require_at_most(2 * np.prod(grid), MAX_TRIANGLES, f"triangles in the height field {blank.path}")
    points = np.array(prim.GetAttribute("points").Get() or [], float).reshape(-1, 3)
    if min(grid) < 2 or len(points) < np.prod(grid) or stated is None or not min(stated) > 0 or scale.min() <= 0:
        raise ConfigError(f"{blank.path}: a height field needs two rows and two columns, and a positive size.")
    heights = points[: np.prod(grid), 2].reshape(grid) / stated[2]
    size = tuple((np.array(stated) * scale[[0, 1, 2, 2]]).tolist())
    vertices, triangles = height_field_mesh(size, heights)
    parts = {"vertices": vertices, "triangles": triangles, "heights": heights}
    return replace(blank, kind="heightfield", pose=from_world @ pose, size=size, **parts)
