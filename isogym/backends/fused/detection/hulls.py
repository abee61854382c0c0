"""Convex hulls as tables, and queries whose cost barely grows with the number of vertices."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from isogym.math.device import xyz
from isogym.sim.arrays import records, struct_fields, table

MOST_CORNERS = 16
"""Of a face's outline. One with more keeps those that span the most area."""
RUN = 16
"""Vertices and edges come in runs of neighbours, each with a ball that holds it."""
_FLATNESS = 1e-3
"""A face takes in the vertices that lie within this share of the hull's reach of its plane, so that it rests on all."""
_GRID = 4
"""Directions fall into this many cells along each side of a cube's face."""


@wp.struct
class Hull:
    """Where its rows are. Vertices and edges begin at multiples of `RUN`."""

    first_vertex: int
    vertex_count: int
    first_edge: int
    edge_count: int
    first_seed: int


@wp.struct
class Vertex:
    point: wp.vec3
    first_neighbour: int
    end_neighbour: int
    first_face: int
    end_face: int


@wp.struct
class Face:
    normal: wp.vec3
    offset: float
    first_corner: int
    corner_count: int


@wp.struct
class Hulls:
    """All of an island's, each in its solid's frame."""

    hulls: wp.array[Hull]
    vertices: wp.array[Vertex]
    faces: wp.array[Face]
    """Those around each vertex in turn."""
    neighbours: wp.array[wp.vec4]
    """A point, and its vertex's row."""
    corners: wp.array[wp.vec3]
    """Anticlockwise, seen from outside."""
    seeds: wp.array[int]
    """The farthest vertex along the middle of each cell of directions."""
    edge_ends: wp.array[wp.vec3]
    vertex_balls: wp.array[wp.vec4]
    edge_balls: wp.array[wp.vec4]


def hull_tables(clouds: Sequence[np.ndarray], device: str) -> Hulls:
    """From each hull's `[n, 3]` vertices."""
    kinds, hulls = struct_fields(Hulls), Hulls()
    rows: dict[str, list[Any]] = {name: [] for name in kinds}
    for points in clouds:
        _add_hull(rows, points)
    for name, values in rows.items():
        if values and name in ("hulls", "vertices", "faces"):
            setattr(hulls, name, records(kinds[name].dtype, values, device))
        elif values:
            setattr(hulls, name, table(values, int if name == "seeds" else kinds[name].dtype, device))
    return hulls


def _add_hull(rows: dict[str, list[Any]], cloud: np.ndarray) -> None:
    from scipy.spatial import ConvexHull  # slow to import

    points = _in_runs(cloud[ConvexHull(cloud).vertices])
    hull, first = ConvexHull(points), len(rows["vertices"])
    planes, face_of = np.unique(hull.equations, axis=0, return_inverse=True)
    faces, flatness = [], _FLATNESS * np.linalg.norm(points, axis=1).max()
    for plane in planes:
        outline = _outline(points[points @ plane[:3] + plane[3] > -flatness], plane[:3])
        faces.append((plane[:3], -plane[3], len(rows["corners"]), len(outline)))
        rows["corners"] += list(outline)
    around: list[list[int]] = [[] for _ in points]
    for triangle, corners in enumerate(hull.simplices):
        for corner in corners:
            around[corner].append(triangle)
    for index, triangles in enumerate(around):
        starts = len(rows["neighbours"]), len(rows["faces"])
        rows["neighbours"] += [(*points[each], first + each) for each in np.setdiff1d(hull.simplices[triangles], index)]
        rows["faces"] += [faces[each] for each in np.unique(face_of.ravel()[triangles])]
        rows["vertices"].append((points[index], starts[0], len(rows["neighbours"]), starts[1], len(rows["faces"])))
    rows["vertices"] += rows["vertices"][-1:] * (-len(points) % RUN)
    sides = np.stack([np.roll(hull.simplices, 1, axis=1), np.roll(hull.simplices, 2, axis=1)], axis=-1)
    is_bent = (hull.equations[hull.neighbors, :3] * hull.equations[:, None, :3]).sum(-1) < 1 - 1e-10
    edges = points[np.unique(np.sort(sides[is_bent]), axis=0)]
    rows["hulls"].append((first, len(points), len(rows["edge_ends"]) // 2, len(edges), len(rows["seeds"])))
    rows["edge_ends"] += [*edges.reshape(-1, 3), *np.zeros((2 * (-len(edges) % RUN), 3))]
    for name, items in (("vertex_balls", points), ("edge_balls", edges)):
        rows[name] += [_ball(items[start : start + RUN].reshape(-1, 3)) for start in range(0, len(items), RUN)]
    rows["seeds"] += [first + np.argmax(points @ direction) for direction in seed_directions()]


@functools.cache
def seed_directions() -> np.ndarray:
    """The middle of each cell of directions."""
    middles = (np.arange(_GRID) + 0.5) * 2 / _GRID - 1
    cells = itertools.product(range(3), (-1, 1), middles, middles)
    return np.array([np.roll(direction, int(axis)) for axis, *direction in cells])


def _in_runs(points: np.ndarray) -> np.ndarray:
    """The points, reordered so that each `RUN` of them lie close together, by halving along the longest side."""
    if len(points) <= RUN:
        return points
    ordered = points[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
    half = RUN * -(-len(points) // (2 * RUN))
    return np.concatenate([_in_runs(ordered[:half]), _in_runs(ordered[half:])])


def _ball(points: np.ndarray) -> tuple[float, ...]:
    centre = (points.min(0) + points.max(0)) / 2
    return (*centre, np.linalg.norm(points - centre, axis=1).max())


def _outline(points: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The convex polygon around points that lie near one plane, anticlockwise, with at most `MOST_CORNERS` corners."""
    from scipy.spatial import ConvexHull

    if len(points) == 3:
        return points if np.linalg.det([points[1] - points[0], points[2] - points[0], normal]) > 0 else points[::-1]
    along = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    flat = points @ np.stack([along, np.cross(normal, along)], axis=1)
    kept = ConvexHull(flat, qhull_options="QJ").vertices
    while len(kept) > 3:
        before, after = flat[kept] - flat[np.roll(kept, 1)], flat[np.roll(kept, -1)] - flat[kept]
        areas = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
        if len(kept) <= MOST_CORNERS and areas.min() > 1e-4 * areas.max():
            break
        kept = np.delete(kept, areas.argmin())
    return points[kept]


@wp.func(inline=True)
def farthest_vertex(hulls: Hulls, hull: int, direction: wp.vec3) -> Vertex:
    """A hull's vertex that lies farthest along a direction.

    It starts at the seed of the direction's cell, and climbs from neighbour to neighbour. On a convex hull, a vertex
    with no higher neighbour is the highest of all.
    """
    axis = int(wp.argmax(wp.abs(direction)))
    cell = 2 * axis + wp.where(direction[axis] > 0.0, 1, 0)
    for turn in range(1, 3):
        share = 0.5 + 0.5 * direction[(axis + turn) % 3] / wp.abs(direction[axis])
        cell = cell * _GRID + wp.clamp(int(share * float(_GRID)), 0, _GRID - 1)
    vertex = hulls.vertices[hulls.seeds[hulls.hulls[hull].first_seed + cell]]
    height, higher = wp.dot(vertex.point, direction), int(0)
    while higher >= 0:
        higher = int(-1)
        for row in range(vertex.first_neighbour, vertex.end_neighbour):
            neighbour = hulls.neighbours[row]
            if wp.dot(xyz(neighbour), direction) > height:
                height = wp.dot(xyz(neighbour), direction)
                higher = int(neighbour[3])
        if higher >= 0:
            vertex = hulls.vertices[higher]
    return vertex


@wp.func(inline=True)
def facing_face(hulls: Hulls, hull: int, direction: wp.vec3) -> Face:
    """Of the faces around the farthest vertex, the one whose normal is nearest to the direction."""
    vertex = farthest_vertex(hulls, hull, direction)
    best, alignment = int(vertex.first_face), float(-wp.inf)
    for row in range(vertex.first_face, vertex.end_face):
        own = wp.dot(hulls.faces[row].normal, direction)
        if own > alignment:
            alignment = own
            best = row
    return hulls.faces[best]
