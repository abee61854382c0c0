"""Convex hulls of meshes."""

import numpy as np

from isogym.errors import ConfigError

MAX_HULL_VERTICES = 64
"""The most that PhysX takes on a GPU. Qhull adds the farthest points first."""


def hull_vertices(points: np.ndarray, element: str) -> np.ndarray:
    from scipy.spatial import ConvexHull, QhullError  # slow to import, and most robots have no hull

    try:
        return points[ConvexHull(points, qhull_options=f"Qt TA{MAX_HULL_VERTICES - 4}").vertices]
    except (QhullError, ValueError):
        raise ConfigError(
            f"{element}: a collision mesh needs finite points that do not all lie in one plane."
        ) from None


def hull_faces(vertices: np.ndarray) -> np.ndarray:
    """Triangles that wind anticlockwise from outside."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(vertices)
    a, b, c = vertices[hull.simplices.T]
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    return np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)


def hull_solid(vertices: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Volume, centre, and inertia at unit density."""
    from trimesh.triangles import mass_properties

    solid = mass_properties(vertices[hull_faces(vertices)])
    return solid.volume, solid.center_mass, solid.inertia
