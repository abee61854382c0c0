"""Convex hulls of meshes."""

import functools
import logging

import numpy as np

from isogym.errors import ConfigError

logger = logging.getLogger("isogym")

MAX_HULL_VERTICES = 64
"""The most vertices that PhysX takes in a hull on a GPU. By default, a hull that has no more keeps them all."""
MOST_FITTED_VERTICES = 1024
"""The most vertices that `fitted_hull` gives."""
_TOLERANCE, _SHARE_OF_SIZE = 1e-3, 0.005
_CANDIDATE_FACES = 6
_CHUNK = 2048
_WORKING_SIZE = 1e3
"""Distances are measured at this size, as trimesh has absolute tolerances."""


def hull_vertices(points: np.ndarray, element: str, most: int | None = MAX_HULL_VERTICES) -> np.ndarray:
    """Up to `most` of the vertices of the points' hull, far ones first. `element` names the mesh in an error."""
    from scipy.spatial import ConvexHull, QhullError  # slow to import, and most robots have no hull

    try:
        return points[ConvexHull(points, qhull_options="Qt" if most is None else f"Qt TA{most - 4}").vertices]
    except (QhullError, ValueError):
        raise ConfigError(
            f"{element}: a collision mesh needs finite points that do not all lie in one plane."
        ) from None


def fitted_hull(points: np.ndarray, element: str, tolerance: float | None = None) -> np.ndarray:
    """Enough of the points that no other lies further than `tolerance` from their hull, in metres.

    None takes 1 mm, or 0.5% of the longest side of the points' box if that is less. A hull that would need more than
    `MOST_FITTED_VERTICES` stops there, with a warning.
    """
    try:
        vertices, missed = _fitted(points.astype(float).tobytes(), tolerance)
    except ConfigError as error:
        raise ConfigError(f"{element}{error}") from None
    if missed:
        logger.warning(
            "%s: with the limit of %d vertices, its hull is up to %.2g m inside its mesh, and not %.2g.",
            *(element, MOST_FITTED_VERTICES, *missed),
        )
    return vertices.copy()


@functools.lru_cache(maxsize=4)  # a file may have hundreds of copies of one shape in a row
def _fitted(cloud: bytes, tolerance: float | None) -> tuple[np.ndarray, tuple[float, ...]]:
    """The vertices, and if they fall short, the distance that is left and the tolerance."""
    points = np.frombuffer(cloud).reshape(-1, 3)
    rest = hull_vertices(points, "", None)
    chosen = hull_vertices(points, "", MAX_HULL_VERTICES if tolerance is None else 4)
    if len(chosen) >= len(rest):
        return chosen, ()
    size = np.ptp(rest, axis=0).max()
    tolerance = min(_TOLERANCE, _SHARE_OF_SIZE * size) if tolerance is None else tolerance
    scale = _WORKING_SIZE / size
    while len(rest):
        faces, distances = _distances_outside(chosen * scale, rest * scale)
        distances /= scale
        order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances > tolerance)]
        if not len(order):
            break
        if not (room := MOST_FITTED_VERTICES - len(chosen)):
            return chosen, (distances.max(), tolerance)
        # Each face gains the point furthest beyond it, the worst faces first. The hull only grows, so a point that is
        # near enough stays so.
        rest, distances = rest[order], distances[order]
        furthest = np.sort(np.unique(faces[order], return_index=True)[1])
        furthest = furthest[distances[furthest] > distances[0] / 2][:room]
        chosen, rest = np.concatenate([chosen, rest[furthest]]), np.delete(rest, furthest, axis=0)
    return chosen, ()


def _distances_outside(vertices: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the face whose plane it is furthest beyond, and no less than its distance from the hull."""
    from scipy.spatial import ConvexHull
    from trimesh.triangles import closest_point

    hull, faces, distances = ConvexHull(vertices), [], []
    count = min(_CANDIDATE_FACES, len(hull.simplices))
    for part in np.array_split(points, len(points) // _CHUNK + 1):
        heights = part @ hull.equations[:, :3].T + hull.equations[:, 3]
        # A plane's distance is too little beyond a sharp edge, so the likeliest triangles are measured themselves.
        likeliest, repeated = np.argpartition(-heights, count - 1)[:, :count].ravel(), part.repeat(count, axis=0)
        gaps = np.linalg.norm(closest_point(vertices[hull.simplices[likeliest]], repeated) - repeated, axis=1)
        faces.append(heights.argmax(1))
        distances.append(np.where(heights.max(1) > 1e-9 * _WORKING_SIZE, gaps.reshape(-1, count).min(1), 0.0))
    return np.concatenate(faces), np.concatenate(distances)


def hull_faces(vertices: np.ndarray) -> np.ndarray:
    """The convex hull's triangles, `[T, 3]` indices into `vertices`, anticlockwise from outside."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(vertices)
    a, b, c = vertices[hull.simplices.T]
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    return np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)


def hull_solid(vertices: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The volume, the centre and the inertia at unit density of the convex hull of `[V, 3]` points."""
    from trimesh.triangles import mass_properties

    solid = mass_properties(vertices[hull_faces(vertices)])
    return solid.volume, solid.center_mass, solid.inertia
