"""A height field on the stage, and as triangles for the engines that want them."""

import numpy as np
from pxr import Gf, Sdf, Usd, UsdPhysics, Vt

from isogym.model import HeightField
from isogym.usd.attributes import authored

_CORNERS, _CELLS, _PLACE = (f"isogym:terrain:{each}" for each in ("corners", "cells", "originAndCellSize"))
_ROUNDING = 1e-6
_BLOCK = 8.0
"""Metres. On CUDA, PhysX throws a collider off a triangle that is a kilometre long."""
_RINGS = 7
_SQUARE_SIDES = (2, 4, 8)


def write_height_field(prim: Usd.Prim, field: HeightField) -> None:
    UsdPhysics.CollisionAPI.Apply(prim)
    kinds = Sdf.ValueTypeNames
    prim.CreateAttribute(_CORNERS, kinds.FloatArray).Set(Vt.FloatArray.FromNumpy(field.corners.ravel()))
    prim.CreateAttribute(_CELLS, kinds.Int2).Set(Gf.Vec2i(*field.corners.shape[:2]))
    prim.CreateAttribute(_PLACE, kinds.Double3).Set((*field.origin, field.cell_size))


def is_terrain(prim: Usd.Prim) -> bool:
    return bool(prim.HasAttribute(_CORNERS))


def read_height_field(prim: Usd.Prim) -> HeightField | None:
    if (corners := authored(prim, _CORNERS)) is None:
        return None
    x, y, cell_size = authored(prim, _PLACE)
    return HeightField(np.array(corners).reshape(*authored(prim, _CELLS), 4), (x, y), cell_size)


def terrain_mesh(field: HeightField, beyond: float = 1000.0, welded: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Points and triangles, facing up and out. Cells in one plane are merged, and so are even walls.

    Engines catch on the seams otherwise. The outermost cells go on for `beyond` metres. With `welded`, no corner
    of one top lies within the side of another, which PhysX would take for a sharp edge. Tops then stay within blocks,
    and grow only with their distance from the field.
    """
    corners, size = field.corners, field.cell_size
    edges = [start + size * np.arange(count + 1) for start, count in zip(field.origin, corners.shape[:2], strict=True)]
    if welded:
        rings = beyond * (2 ** np.arange(1, _RINGS + 1) - 1) / (2**_RINGS - 1)
        corners = np.pad(corners, [(_RINGS, _RINGS), (_RINGS, _RINGS), (0, 0)], mode="edge")
        xs, ys = edges = [np.concatenate([each[0] - rings[::-1], each, each[-1] + rings]) for each in edges]
        fans, rectangles = _fans(corners, xs, ys, _flat_rectangles(corners, _blocks(corners, edges)))
    else:
        xs, ys = edges
        for each in edges:
            each[[0, -1]] += (-beyond, beyond)
        fans, rectangles = np.zeros((0, 3, 3)), _flat_rectangles(corners, np.zeros(corners.shape[:2]))
    quads = [_tops(corners, xs, ys, rectangles), _walls(corners, *edges)]
    across = _walls(corners.transpose(1, 0, 2)[..., [0, 2, 1, 3]], *edges[::-1])
    quads.append(across[:, ::-1][..., [1, 0, 2]])
    halves = np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)
    triangles = np.concatenate([halves, fans]).astype(np.float32)
    a, b, c = triangles.transpose(1, 0, 2)
    points, indices = np.unique(triangles[np.cross(b - a, c - a).any(1)].reshape(-1, 3), axis=0, return_inverse=True)
    return points, indices.reshape(-1, 3).astype(np.int32)


def _runs(joins: np.ndarray) -> tuple[np.ndarray, ...]:
    """The row, first column and end of each run. `joins` says whether a cell goes on with the one before it."""
    rows, firsts = np.nonzero(np.pad(~joins, [(0, 0), (1, 0)], constant_values=True))
    ends = np.append(firsts[1:], 0)
    return rows, firsts, np.where(ends == 0, joins.shape[1] + 1, ends)


def _in_one_plane(cells: np.ndarray, following: np.ndarray, axis: int) -> np.ndarray:
    """Whether each cell is flat, and the one after it along this axis goes on in its plane."""
    rises = cells[..., 1:3] - cells[..., :1]
    plane = cells[..., :1] + rises @ np.array([[0, 1, 0, 1], [0, 0, 1, 1]], rises.dtype)
    return np.maximum(np.abs(cells - plane), np.abs(following - plane - rises[..., axis, None])).max(-1) < _ROUNDING


def _blocks(corners: np.ndarray, edges: list[np.ndarray]) -> np.ndarray:
    """A number for each cell. A slope is cut into squares too, because PhysX makes a ball hop on its slivers.

    On CUDA, a seam that rounding has made convex counts as an edge, unless the collider is on a triangle beside it.
    """
    rows, columns = (((each[:-1] + each[1:]) / 2 - each[_RINGS + 1]) // _BLOCK for each in edges)
    blocks = (rows[:, None] * (np.ptp(columns) + 1) + columns).astype(int)
    is_level = np.ptp(corners, axis=-1) == 0
    return blocks * (blocks.size + 1) + np.where(is_level, -1, _flat_squares(corners))


def _flat_squares(corners: np.ndarray) -> np.ndarray:
    """For each cell, the number of the first cell in the largest aligned square around it that lies in one plane."""
    x, y = np.indices(corners.shape[:2])
    largest = numbers = x * corners.shape[1] + y
    creases = [
        np.nonzero(~_in_one_plane(corners[:-1], corners[1:], axis=0)),
        np.nonzero(~_in_one_plane(corners[:, :-1], corners[:, 1:], axis=1)),
    ]
    for side in _SQUARE_SIDES:
        squares = numbers[x - x % side, y - y % side]
        creased = [squares[cells][(cells[axis] + 1) % side > 0] for axis, cells in enumerate(creases)]
        largest = np.where(np.isin(squares, np.concatenate(creased)), largest, squares)
    return largest


def _flat_rectangles(corners: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Rows of the first and last cell along X, then along Y. Only cells of one block join."""
    rows, firsts, ends = _runs(_in_one_plane(corners[:, :-1], corners[:, 1:], axis=1) & (np.diff(blocks) == 0))
    # Runs that are alike in consecutive rows join too.
    order = np.lexsort((rows, ends, firsts))
    rows, firsts, ends = rows[order], firsts[order], ends[order]
    alike = (np.diff(rows) == 1) & (np.diff(firsts) == 0) & (np.diff(ends) == 0)
    alike &= np.diff(blocks[rows, firsts]) == 0
    alike &= _in_one_plane(corners[rows, firsts][:-1], corners[rows, firsts][1:], axis=0)
    begins = np.flatnonzero(np.append(True, ~alike))
    return np.stack([rows[begins], rows[np.append(begins[1:], len(rows)) - 1], firsts[begins], ends[begins] - 1], 1)


def _fans(corners: np.ndarray, xs: np.ndarray, ys: np.ndarray, rectangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Triangles from each rectangle's middle to every corner on its outline, and the single cells that are left."""
    is_corner = np.zeros((len(xs), len(ys)), bool)
    is_corner[rectangles[:, [0, 0, 1, 1]] + [0, 0, 1, 1], rectangles[:, [2, 3, 2, 3]] + [0, 1, 0, 1]] = True
    is_cell = (rectangles[:, [0, 2]] == rectangles[:, [1, 3]]).all(1)
    owners, x, y = _outlines(rectangles[~is_cell])
    owners, x, y = (each[is_corner[x, y]] for each in (owners, x, y))
    last_x, last_y = rectangles[~is_cell][owners][:, [1, 3]].T
    heights = corners[np.minimum(x, last_x), np.minimum(y, last_y), (x > last_x) + 2 * (y > last_y)]
    points = np.stack([xs[x], ys[y], heights], axis=1)
    _, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
    middles = np.add.reduceat(points, firsts) / counts[:, None]
    following = np.arange(len(points)) + 1
    following[firsts + counts - 1] = firsts
    return np.stack([middles[owners], points, points[following]], axis=1), rectangles[is_cell]


def _outlines(rectangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rectangle, row and column of every grid point around each one, anticlockwise from its first corner."""
    sizes = rectangles[:, [1, 3]] - rectangles[:, [0, 2]] + 1
    lengths = 2 * sizes.sum(1)
    owners = np.repeat(np.arange(len(rectangles)), lengths)
    walked = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    along, across = sizes[owners].T
    x = walked.clip(0, along) - (walked - along - across).clip(0, along)
    y = (walked - along).clip(0, across) - (walked - 2 * along - across).clip(0, across)
    return owners, rectangles[owners, 0] + x, rectangles[owners, 2] + y


def _tops(corners: np.ndarray, xs: np.ndarray, ys: np.ndarray, rectangles: np.ndarray) -> np.ndarray:
    first_x, last_x, first_y, last_y = rectangles.T
    x0, x1, y0, y1 = xs[first_x], xs[last_x + 1], ys[first_y], ys[last_y + 1]
    z = (
        corners[first_x, first_y, 0],
        corners[last_x, first_y, 1],
        corners[first_x, last_y, 2],
        corners[last_x, last_y, 3],
    )
    return np.array([[x0, y0, z[0]], [x1, y0, z[1]], [x1, y1, z[3]], [x0, y1, z[2]]]).transpose(2, 0, 1)


def _walls(corners: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Between cells that follow each other along X."""
    sides = np.concatenate([corners[:-1][..., [1, 3]], corners[1:][..., [0, 2]]], axis=-1)
    is_even = (sides[..., 0] == sides[..., 1]) & (sides[..., 2] == sides[..., 3])
    rows, firsts, ends = _runs(is_even[:, 1:] & (sides[:, 1:] == sides[:, :-1]).all(-1))
    x, y0, y1, z = xs[rows + 1], ys[firsts], ys[ends], sides[rows, firsts].T
    quads = np.array([[x, y0, z[0]], [x, y0, z[2]], [x, y1, z[3]], [x, y1, z[1]]]).transpose(2, 0, 1)
    return quads[(z[0] != z[2]) | (z[1] != z[3])]
