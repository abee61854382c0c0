"""A USD mesh's faces, as triangles."""

import numpy as np
from pxr import UsdGeom

from isogym.errors import ConfigError


def read_mesh(mesh: UsdGeom.Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Its points `[V, 3]` in its own units, and triangles `[T, 3]`, anticlockwise. Each face becomes a fan."""
    points, indices, corners, _ = read_corners(mesh)
    return points, indices[corners]


def read_corners(mesh: UsdGeom.Mesh) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Its points, its `faceVertexIndices`, each triangle's three places in those, and the face that each came from."""
    points = np.array(mesh.GetPointsAttr().Get() or [], float).reshape(-1, 3)
    counts = np.array(mesh.GetFaceVertexCountsAttr().Get() or [], int)
    indices = np.array(mesh.GetFaceVertexIndicesAttr().Get() or [], int)
    if counts.sum() != len(indices) or (counts < 0).any() or ((indices < 0) | (indices >= len(points))).any():
        raise ConfigError(f"{mesh.GetPath()}: its faces do not fit its points.")
    faces = np.repeat(np.arange(len(counts)), counts)
    firsts = (np.cumsum(counts) - counts)[faces]
    lasts = np.flatnonzero(np.arange(len(indices)) - firsts >= 2)
    corners = np.stack([firsts[lasts], lasts - 1, lasts], axis=1)
    is_clockwise = mesh.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded
    return points, indices, corners[:, ::-1] if is_clockwise else corners, faces[lasts]
