"""Meshes for viewers that shade by vertex normals."""

import numpy as np
import trimesh

from isogym.usd.visuals import Visual


def faceted(points: np.ndarray, triangles: np.ndarray) -> trimesh.Trimesh:
    """Each triangle has corners of its own, so every edge is sharp."""
    return trimesh.Trimesh(points[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3), process=False)


def visual_mesh(visual: Visual) -> trimesh.Trimesh:
    """In its body's frame."""
    points, triangles = visual.as_mesh()
    points = trimesh.transform_points(points, visual.pose)
    is_smooth = visual.kind in ("sphere", "capsule")
    return trimesh.Trimesh(points, triangles, process=False) if is_smooth else faceted(points, triangles)
