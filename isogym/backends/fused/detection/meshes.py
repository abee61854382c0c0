"""Concave meshes as tables: a tree of boxes over each one's triangles, and what lies around each triangle."""

from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.backends.fused.detection.hulls import Hulls
from isogym.backends.fused.detection.solids import Outfit
from isogym.model.meshes import is_closed
from isogym.sim.arrays import records, table, uploaded


@wp.struct
class Mesh:
    tree: wp.uint64
    """The id of its `wp.Mesh`."""
    first_triangle: int
    is_closed: int


@wp.struct
class Scenery:
    """All of an island's meshes, each in its solid's frame, and its hulls."""

    hulls: Hulls
    meshes: wp.array[Mesh]
    points: wp.array[wp.vec3]
    triangles: wp.array[wp.vec3i]
    beyond: wp.array[wp.vec3i]
    """For the edge that faces each corner, the far corner of the triangle on its other side, or -1."""
    first_neighbour: wp.array[int]
    """Of each point, and then the end of the last one's."""
    neighbours: wp.array[int]


def scenery_tables(solids: Sequence[Outfit], hulls: Hulls, device: str) -> tuple[Scenery, list[wp.Mesh]]:
    """With the trees, which must outlive them."""
    scenery, surfaces = Scenery(), [each.surface for each in solids if each.surface is not None]
    scenery.hulls = hulls
    if not surfaces:
        return scenery, []
    trees = [wp.Mesh(table(points, wp.vec3, device), table(faces.ravel(), int, device)) for points, faces in surfaces]
    first_points, first_triangles = (np.cumsum([0, *map(len, each)]) for each in zip(*surfaces, strict=True))
    rows = zip(trees, first_triangles, surfaces, strict=False)
    scenery.meshes = records(Mesh, [(tree.id, first, is_closed(faces)) for tree, first, (_, faces) in rows], device)
    triangles = np.concatenate([faces + first for (_, faces), first in zip(surfaces, first_points, strict=False)])
    starts, ends = (np.roll(triangles, -turn, axis=1).astype(np.int64).ravel() for turn in (1, 2))
    links = np.unique(np.concatenate([starts << 32 | ends, ends << 32 | starts]))
    scenery.points = table(np.concatenate([points for points, _ in surfaces]), wp.vec3, device)
    scenery.triangles = uploaded(triangles.astype(np.int32), wp.vec3i, device)
    scenery.beyond = uploaded(_beyond(starts, ends, triangles.ravel()).reshape(-1, 3), wp.vec3i, device)
    scenery.first_neighbour = table(np.searchsorted(links >> 32, np.arange(first_points[-1] + 1)), int, device)
    scenery.neighbours = table(links & 0xFFFFFFFF, int, device)
    return scenery, trees


def _beyond(starts: np.ndarray, ends: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """For each edge of each triangle, the corner that faces it in another, whichever way that one winds."""
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    order, result = np.argsort(keys, kind="stable"), np.full(len(keys), -1, np.int32)
    twins = np.flatnonzero(np.diff(keys[order]) == 0)
    result[order[twins]], result[order[twins + 1]] = facing[order[twins + 1]], facing[order[twins]]
    return result
