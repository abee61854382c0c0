"""The ground on the device, and queries of its height. A plane is a terrain of one cell."""

import numpy as np
import warp as wp

from isogym.model import Ground, HeightField
from isogym.sim.arrays import table

FAR = 1e9


@wp.struct
class GroundField:
    """A `HeightField`."""

    corners: wp.array2d[wp.vec4]
    origin: wp.vec2
    cell_size: float
    cells_a_metre: float
    highest: float


def height_field(ground: Ground | None) -> HeightField:
    if ground and ground.terrain:
        return ground.terrain
    return HeightField(np.full((1, 1, 4), ground.height if ground else -FAR), (0.0, 0.0), 1.0)


def ground_field(ground: Ground | None, device: str) -> GroundField:
    source, field = height_field(ground), GroundField()
    field.corners = table(source.corners, wp.vec4, device).reshape(source.corners.shape[:2])
    field.origin, field.highest = wp.vec2(*source.origin), float(source.corners.max())
    field.cell_size, field.cells_a_metre = source.cell_size, 1 / source.cell_size
    return field


@wp.func(inline=True)
def cell_at(ground: GroundField, x: float, y: float) -> wp.vec2i:
    """Beyond the field, the nearest."""
    along = wp.clamp((x - ground.origin[0]) * ground.cells_a_metre, 0.0, float(ground.corners.shape[0] - 1))
    across = wp.clamp((y - ground.origin[1]) * ground.cells_a_metre, 0.0, float(ground.corners.shape[1] - 1))
    return wp.vec2i(wp.max(int(along), 0), wp.max(int(across), 0))  # a NaN stays inside too


@wp.func(inline=True)
def cell_start(ground: GroundField, cell: wp.vec2i) -> wp.vec2:
    return ground.origin + wp.vec2(cell) * ground.cell_size


@wp.func(inline=True)
def cell_bounds(ground: GroundField, cell: wp.vec2i, axis: int) -> wp.vec2:
    start = ground.origin[axis] + float(cell[axis]) * ground.cell_size
    is_last = cell[axis] == ground.corners.shape[axis] - 1
    return wp.vec2(wp.where(cell[axis] == 0, -FAR, start), wp.where(is_last, FAR, start + ground.cell_size))


@wp.func(inline=True)
def facet_slope(ground: GroundField, heights: wp.vec4, is_first: bool) -> wp.vec2:
    """The first triangle of a cell is the one with its (1, 0) corner. Both have its (0, 0) corner."""
    first = wp.vec2(heights[1] - heights[0], heights[3] - heights[1])
    return wp.where(is_first, first, wp.vec2(heights[3] - heights[2], heights[2] - heights[0])) * ground.cells_a_metre


@wp.func(inline=True)
def surface_in(ground: GroundField, cell: wp.vec2i, x: float, y: float) -> wp.vec3:
    """The slopes along X and Y, then the height."""
    heights, within = ground.corners[cell[0], cell[1]], wp.vec2(x, y) - cell_start(ground, cell)
    slope = facet_slope(ground, heights, within[0] >= within[1])
    return wp.vec3(slope[0], slope[1], heights[0] + wp.dot(slope, within))


@wp.func(inline=True)
def surface_normal(surface: wp.vec3) -> wp.vec3:
    return wp.normalize(wp.vec3(-surface[0], -surface[1], 1.0))


@wp.func(inline=True)
def ground_height(ground: GroundField, x: float, y: float) -> float:
    return surface_in(ground, cell_at(ground, x, y), x, y)[2]


@wp.func(inline=True)
def _entry_into_facet(ground: GroundField, cell: wp.vec2i, start: wp.vec3, direction: wp.vec3, span: wp.vec2) -> float:
    """Where a ray that stays over one triangle through `span` first lies below it, or else FAR."""
    middle = start + direction * (0.5 * (span[0] + span[1]))
    slope = surface_in(ground, cell, middle[0], middle[1])
    first = start + direction * span[0]
    within = wp.vec2(first[0], first[1]) - cell_start(ground, cell)
    above = first[2] - ground.corners[cell[0], cell[1]][0] - slope[0] * within[0] - slope[1] * within[1]
    descent = slope[0] * direction[0] + slope[1] * direction[1] - direction[2]
    if above <= 0.0:
        return span[0]
    return wp.where(above <= descent * (span[1] - span[0]), span[0] + above / descent, FAR)


@wp.func(inline=True)
def cast_ray(ground: GroundField, start: wp.vec3, direction: wp.vec3, reach: float) -> float:
    """The distance along a unit direction to the ground, or inf past `reach`. It is zero from below the ground."""
    cell, travelled = cell_at(ground, start[0], start[1]), float(0.0)
    for _ in range(ground.corners.shape[0] + ground.corners.shape[1]):
        exits = wp.vec2(FAR)
        for axis in range(2):
            if wp.abs(direction[axis]) > 1e-9:
                bounds = cell_bounds(ground, cell, axis)
                exits[axis] = (wp.where(direction[axis] > 0.0, bounds[1], bounds[0]) - start[axis]) / direction[axis]
        end = wp.clamp(wp.min(exits), travelled, reach)
        within, split = wp.vec2(start[0], start[1]) - cell_start(ground, cell), end
        if wp.abs(direction[0] - direction[1]) > 1e-9:
            split = wp.clamp((within[1] - within[0]) / (direction[0] - direction[1]), travelled, end)
        distance = float(FAR)
        if split > travelled:
            distance = _entry_into_facet(ground, cell, start, direction, wp.vec2(travelled, split))
        if distance == FAR and end > split:
            distance = _entry_into_facet(ground, cell, start, direction, wp.vec2(split, end))
        if distance < FAR:
            return distance
        if not end < reach or (direction[2] >= 0.0 and start[2] + direction[2] * end > ground.highest):
            break
        crossed = int(wp.argmin(exits))
        cell[crossed] += wp.where(direction[crossed] > 0.0, 1, -1)
        travelled = end
    return wp.inf
