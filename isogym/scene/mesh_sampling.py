"""Triangles, seen from above, as the cells of a height field."""

from collections.abc import Iterator

import numpy as np

from isogym.errors import ConfigError, UnsupportedError

Point = tuple[float, float] | np.ndarray
"""Within a cell, from 0 to 1."""

_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
_CENTRE = (0.500013, 0.499971)
"""A little off, so that it meets no edge of a regular mesh."""
_INSET = 1e-3
_ROUNDING = 1e-5
_CLEARANCE = 0.1
"""Metres. A lower space under a surface does not count as an overhang."""
_BATCH = 2**21


def sample_from_above(
    triangles: np.ndarray, cells: tuple[int, int], cell_size: float, floor: float, fill_overhangs: bool
) -> np.ndarray:
    """`[x, y, 4]` heights of `[T, 3, 3]` triangles, on cells that begin at (0, 0). Where there is none, `floor`.

    Each corner of a cell takes the highest surface just inside it. One that lies past a vertical face takes the plane
    over the cell's centre, so the face moves by up to half a cell. A mesh of the cells' own triangles is kept exactly.
    """
    if not np.isfinite(triangles).all():
        raise ConfigError("A terrain's mesh has points that are not finite.")
    surface = _Surface(triangles / [cell_size, cell_size, 1.0], cells, floor)
    if not fill_overhangs and (area := surface.overhung_cells() * cell_size**2):
        raise UnsupportedError(
            f"A terrain's mesh overhangs {area:.2f} m² of ground, and a terrain has one height at each point. Pass "
            "fill_overhangs=True to make the space under it solid, or spawn that part as a static collider."
        )
    middle, bounds = surface.top_planes(_CENTRE)
    planes = np.array([surface.top_planes(each + (np.array(_CENTRE) - each) * _INSET)[0] for each in _CORNERS])
    own = np.moveaxis(planes[range(4), ..., range(4)], 0, -1)
    is_exact = np.abs([planes[1] - own, planes[2] - own, middle - own])[..., [0, 3]].max((0, -1)) < _ROUNDING
    both_level = np.moveaxis(np.maximum(np.ptp(planes, axis=-1), np.ptp(middle, axis=-1)) < _ROUNDING, 0, -1)
    is_past_wall = ~is_exact[..., None] & (both_level | (np.abs(own - middle) > cell_size))
    return np.where(is_past_wall, middle.clip(bounds[..., :1], bounds[..., 1:]), own)


class _Surface:
    """X and Y are counted in cells."""

    def __init__(self, triangles: np.ndarray, cells: tuple[int, int], floor: float) -> None:
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        is_seen = np.abs(normals[:, 2]) > 1e-9
        self._triangles, self._cells, self._floor = triangles[is_seen], cells, floor
        self._facing = np.sign(normals[is_seen, 2])
        self._slopes = -normals[is_seen, :2] / normals[is_seen, 2:]

    def _height(self, triangle: np.ndarray, points: np.ndarray) -> np.ndarray:
        start = self._triangles[triangle, 0]
        return start[:, 2] + ((points - start[:, :2]) * self._slopes[triangle]).sum(1)

    def _candidates(self, point: Point) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Triangles, each with a cell whose `point` lies within its bounds."""
        flat = self._triangles[..., :2] - point
        firsts = np.ceil(flat.min(1)).clip(0, self._cells).astype(int)
        spans = (np.floor(flat.max(1)) + 1).clip(0, self._cells).astype(int) - firsts
        ends = np.cumsum(spans.prod(1))
        for start in range(0, int(ends.max(initial=0)), _BATCH):
            numbers = np.arange(start, min(start + _BATCH, ends[-1]))
            triangle = np.searchsorted(ends, numbers, side="right")
            within = np.divmod(ends[triangle] - 1 - numbers, spans[triangle, 1])
            yield triangle, firsts[triangle] + np.stack(within, axis=1)

    def _hits(self, point: Point) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell's number, the triangle and the height of each one over a cell's `point`: by cell, then downward."""
        found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        for triangle, cell in self._candidates(point):
            x, y = np.moveaxis(self._triangles[triangle, :, :2] - (cell + point)[:, None], -1, 0)
            sides = (x * np.roll(y, -1, axis=1) - y * np.roll(x, -1, axis=1)) * self._facing[triangle, None]
            triangle, cell = (each[(sides > -1e-9).all(1)] for each in (triangle, cell))
            found.append((cell @ [self._cells[1], 1], triangle, self._height(triangle, cell + point)))
        numbers, triangles, heights = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((-heights, numbers))
        return numbers[order], triangles[order], heights[order]

    def top_planes(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """Of the highest triangle over each cell's `point`: its plane at the cell's corners, and its own two bounds."""
        numbers, triangles, _ = self._hits(point)
        numbers, tops = np.unique(numbers, return_index=True)
        triangle, cell = triangles[tops], np.stack(np.divmod(numbers, self._cells[1]), axis=1)
        corners, bounds = (np.full((*self._cells, count), self._floor) for count in (4, 2))
        corners[*cell.T] = np.stack([self._height(triangle, cell + corner) for corner in _CORNERS], axis=1)
        bounds[*cell.T] = np.sort(self._triangles[triangle, :, 2])[:, [0, 2]]
        return corners, bounds

    def overhung_cells(self) -> int:
        """Going down, a ray enters a solid at each face that looks up, and leaves one at each that looks down."""
        numbers, triangles, heights = self._hits(_CENTRE)
        facing = self._facing[triangles]
        entered = np.cumsum(facing)
        depth = entered - (entered - facing)[np.searchsorted(numbers, numbers)]
        is_gap = (np.diff(numbers) == 0) & (depth[:-1] <= 0) & (np.diff(heights) < -_CLEARANCE) & (facing[1:] > 0)
        overhung = np.isin(np.arange(np.prod(self._cells)), numbers[1:][is_gap]).reshape(self._cells)
        # Lone cells are the folds at the corners of a height field's walls.
        is_wide = (overhung[1:] & overhung[:-1])[:, 1:] & (overhung[1:] & overhung[:-1])[:, :-1]
        return int(overhung.sum()) if is_wide.any() else 0
