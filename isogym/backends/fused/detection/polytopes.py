"""The tables of `Hulls` for whole polytopes, whose faces are given. They lack the edges that a terrain needs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from isogym.backends.fused.detection.hulls import Face, Hull, Hulls, Vertex, seed_directions
from isogym.model import Polytope
from isogym.sim.arrays import records, table, uploaded


def polytope_tables(polytopes: Sequence[Polytope], device: str) -> Hulls:
    hulls, parts, rows = Hulls(), defaultdict[str, list[np.ndarray]](list), []
    for polytope in polytopes:
        firsts = defaultdict(int, {name: sum(map(len, each)) for name, each in parts.items()})
        rows.append((firsts["vertices"], len(polytope.points), 0, 0, firsts["seeds"]))
        for name, values in _rows(polytope, firsts).items():
            parts[name].append(values)
    joined = {name: np.concatenate(each) for name, each in parts.items()}
    hulls.hulls, hulls.seeds = records(Hull, rows, device), table(joined["seeds"], int, device)
    hulls.vertices, hulls.faces = uploaded(joined["vertices"], Vertex, device), uploaded(joined["faces"], Face, device)
    hulls.neighbours = table(joined["neighbours"], wp.vec4, device)
    hulls.corners = table(joined["corners"], wp.vec3, device)
    return hulls


def _rows(polytope: Polytope, firsts: dict[str, int]) -> dict[str, np.ndarray]:
    """`firsts` are the numbers of rows that each table has already."""
    from scipy.spatial import ConvexHull  # slow to import

    points, corners, hull = polytope.points, polytope.corners, ConvexHull(polytope.points)
    sides = np.stack([hull.simplices, np.roll(hull.simplices, 1, axis=1)], axis=-1).reshape(-1, 2)
    starts, ends = np.unique(np.concatenate([sides, sides[:, ::-1]]), axis=0).T
    by_vertex, numbers = np.argsort(corners, kind="stable"), np.arange(len(points) + 1)
    neighbours = firsts["neighbours"] + np.searchsorted(starts, numbers)
    around = firsts["faces"] + np.searchsorted(corners[by_vertex], numbers)
    vertices: Any = np.zeros(len(points), Vertex.numpy_dtype())  # type: ignore[attr-defined]
    vertices["first_neighbour"], vertices["end_neighbour"] = neighbours[:-1], neighbours[1:]
    vertices["point"], vertices["first_face"], vertices["end_face"] = points, around[:-1], around[1:]
    return {
        "vertices": vertices,
        "faces": np.repeat(_faces(polytope, firsts["corners"]), polytope.counts)[by_vertex],
        "neighbours": np.column_stack([points[ends], firsts["vertices"] + ends]),
        "corners": points[corners],
        "seeds": firsts["vertices"] + hull.vertices[(points[hull.vertices] @ seed_directions().T).argmax(0)],
    }


def _faces(polytope: Polytope, first_corner: int) -> np.ndarray:
    """One that is not quite flat has the normal of its vector area, and passes through its last corner."""
    counts, corners = polytope.counts, polytope.points[polytope.corners]
    ends = np.cumsum(counts)
    spokes = corners - np.repeat(corners[ends - counts], counts, axis=0)
    areas = np.add.reduceat(np.cross(spokes, np.roll(spokes, -1, axis=0)), ends - counts)
    faces: Any = np.zeros(len(counts), Face.numpy_dtype())  # type: ignore[attr-defined]
    faces["normal"] = normals = areas / (np.linalg.norm(areas, axis=1, keepdims=True) + 1e-30)
    faces["offset"] = (normals * corners[ends - 1]).sum(1)
    faces["first_corner"], faces["corner_count"] = first_corner + ends - counts, counts
    return faces
