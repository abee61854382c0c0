"""Triangle meshes: a height field's, and what is known of any."""

from collections.abc import Sequence

import numpy as np

from isogym.model.hulls import hull_faces

_FLAT = 1e-6
"""Points that lie within this share of their size of a plane are in it."""
_FULL = 0.999
"""A solid that fills this share of its hull is convex."""


def height_field_mesh(size: Sequence[float], heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The closed solid of a `Shape`'s height field. Its first points are the grid's, row by row."""
    rows, columns = heights.shape
    x, y = np.meshgrid(np.linspace(-size[0], size[0], columns), np.linspace(-size[1], size[1], rows))
    top, grid = np.stack([x, y, heights * size[2]], axis=-1).reshape(-1, 3), np.arange(x.size).reshape(x.shape)
    cells = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1).reshape(-1, 4)
    rim = np.concatenate([grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[:0:-1, 0]])
    under = len(top) + np.arange(len(rim))
    walls = np.stack([rim, under, np.roll(under, -1), np.roll(rim, -1)], axis=1)
    base = np.stack([np.full(len(rim), under[-1] + 1), np.roll(under, -1), under], axis=1)
    bottom = np.vstack([top[rim], np.zeros(3)]) * [1, 1, 0] - [0, 0, size[3]]
    halves = np.concatenate([cells, walls])[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return np.concatenate([top, bottom]), np.concatenate([halves, base])


def welded(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With one point at each place that is used, and no triangle that has no area."""
    a, b, c = points[triangles.T]
    kept = triangles[np.cross(b - a, c - a).any(1)]
    used, numbers = np.unique(kept, return_inverse=True)
    places, merged = np.unique(points[used] + 0.0, axis=0, return_inverse=True)
    return places, merged.ravel()[numbers].reshape(-1, 3)


def is_closed(triangles: np.ndarray) -> bool:
    """Whether each edge of a welded mesh is walked as often one way as the other."""
    starts, ends = triangles.astype(np.int64).ravel(), np.roll(triangles, -1, axis=1).astype(np.int64).ravel()
    return bool(len(triangles)) and np.array_equal(np.sort(starts << 32 | ends), np.sort(ends << 32 | starts))


def enclosed_volume(points: np.ndarray, triangles: np.ndarray) -> float:
    """Of a closed mesh. It is negative if the mesh is inside out."""
    a, b, c = (points - points.mean(0))[triangles.T]
    return float((a * np.cross(b, c)).sum() / 6)


def flat_axis(points: np.ndarray) -> np.ndarray | None:
    """The normal of a plane that holds them all, if there is one."""
    spokes = points - points.mean(0)
    normal = np.linalg.eigh(spokes.T @ spokes)[1][:, 0]
    return normal if np.ptp(spokes @ normal) <= _FLAT * np.ptp(points, axis=0).max() else None


def is_convex(points: np.ndarray, triangles: np.ndarray) -> bool:
    """Whether a welded mesh is closed, and fills its hull."""
    if not is_closed(triangles) or flat_axis(points) is not None:
        return False
    share = abs(enclosed_volume(points, triangles)) / enclosed_volume(points, hull_faces(points))
    return _FULL < share < 1 / _FULL
