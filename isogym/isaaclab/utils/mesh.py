"""`isaaclab.utils.mesh`: USD geometry as trimesh meshes, in the prim's own frame and without its scale."""

import math

import numpy as np
import trimesh
from pxr import Usd

from isogym.errors import unknown_name

__all__ = [
    "PRIMITIVE_MESH_TYPES",
    "convert_faces_to_triangles",
    "create_trimesh_from_geom_mesh",
    "create_trimesh_from_geom_shape",
]

PRIMITIVE_MESH_TYPES = ["Plane", "Cube", "Sphere", "Cylinder", "Capsule", "Cone"]


def convert_faces_to_triangles(faces: np.ndarray, point_counts: np.ndarray) -> np.ndarray:
    """Triangles `[T, 3]` that fan out from each polygon's first corner. `faces` is all the corners, in one row."""
    polygons = np.split(np.asarray(faces), np.cumsum(point_counts)[:-1])
    fans = [(corners[0], *corners[at : at + 2]) for corners in polygons for at in range(1, len(corners) - 1)]
    return np.array(fans, dtype=np.int32).reshape(-1, 3)


def create_trimesh_from_geom_mesh(mesh_prim: Usd.Prim) -> trimesh.Trimesh:
    """From a Mesh prim."""
    names = ("points", "faceVertexIndices", "faceVertexCounts")
    points, corners, counts = (np.array(mesh_prim.GetAttribute(name).Get()) for name in names)
    return trimesh.Trimesh(points, convert_faces_to_triangles(corners, counts))


def create_trimesh_from_geom_shape(prim: Usd.Prim) -> trimesh.Trimesh:
    """From a prim of one of `PRIMITIVE_MESH_TYPES`."""
    kind = prim.GetTypeName()
    size, radius, height, axis = (prim.GetAttribute(name).Get() for name in ("size", "radius", "height", "axis"))
    if kind not in PRIMITIVE_MESH_TYPES:
        raise unknown_name("shape", kind, PRIMITIVE_MESH_TYPES)
    if kind == "Plane":
        return trimesh.Trimesh(1e6 * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), [(0, 1, 2), (0, 2, 3)])
    if kind == "Cube":
        return trimesh.creation.box([size] * 3)
    if kind == "Sphere":
        return trimesh.creation.icosphere(2, radius)
    mesh = getattr(trimesh.creation, kind.lower())(radius=radius, height=height)
    mesh.apply_translation(-mesh.bounds.mean(axis=0))
    if axis != "Z":
        about = (0, 1, 0) if axis == "X" else (-1, 0, 0)
        mesh.apply_transform(trimesh.transformations.rotation_matrix(math.pi / 2, about))
    return mesh
