"""Spheres and line segments against a terrain, whose cells are solid columns."""

import warp as wp

from isogym.backends.fused.detection.meetings import Hit, no_hit, sphere_hit
from isogym.sim.ground import (
    FAR,
    GroundField,
    cell_at,
    cell_bounds,
    cell_start,
    facet_slope,
    surface_in,
    surface_normal,
)

STEP = 1e-4
"""Cells that differ by less meet with no face between them, m."""
FACES = 3
"""The most faces that one sphere can touch at once, as in a corner."""
_DEEPEST_EDGE = 0.03
"""A segment that lies farther behind an edge has come there some other way, m."""


@wp.struct
class Faces:
    """Those near a point: up to `FACES`, each a normal and the point's height above it."""

    count: int
    first: wp.vec4
    second: wp.vec4
    third: wp.vec4


@wp.func(inline=True)
def with_face(faces: Faces, normal: wp.vec3, height: float) -> Faces:
    new, more = wp.vec4(normal[0], normal[1], normal[2], height), Faces()
    more.count = faces.count + 1
    more.first = wp.where(faces.count == 0, new, faces.first)
    more.second = wp.where(faces.count == 1, new, faces.second)
    more.third = new
    return more


@wp.func(inline=True)
def _is_behind(face: wp.vec4, offset: wp.vec3) -> bool:
    return face[3] + wp.dot(wp.vec3(face[0], face[1], face[2]), offset) < STEP


@wp.func(inline=True)
def _into_cell(ground: GroundField, cell: wp.vec2i, point: wp.vec3) -> wp.vec3:
    along, across = cell_bounds(ground, cell, 0), cell_bounds(ground, cell, 1)
    return wp.vec3(wp.clamp(point[0], along[0], along[1]), wp.clamp(point[1], across[0], across[1]), point[2])


@wp.func(inline=True)
def _nearest_on_segment(a: wp.vec3, b: wp.vec3) -> wp.vec3:
    """To the origin."""
    return a + (b - a) * wp.clamp(wp.dot(a, a - b) / wp.max(wp.length_sq(b - a), 1e-12), 0.0, 1.0)


@wp.func(inline=True)
def _shorter(a: wp.vec3, b: wp.vec3) -> wp.vec3:
    return wp.where(wp.length_sq(a) <= wp.length_sq(b), a, b)


@wp.func(inline=True)
def _toward_half_cell(
    ground: GroundField, cell: wp.vec2i, heights: wp.vec4, is_first: bool, centre: wp.vec3, reach: float
) -> wp.vec3:
    """The offset from a point outside the ground to the nearest point of the column under one triangle.

    It is exact only where that lies within `reach`.
    """
    beside = _into_cell(ground, cell, centre)
    if wp.min(heights) == wp.max(heights):
        return wp.vec3(beside[0], beside[1], wp.min(centre[2], heights[0])) - centre
    start, size = cell_start(ground, cell), ground.cell_size
    a = wp.vec3(start[0], start[1], heights[0]) - centre
    slope = facet_slope(ground, heights, is_first)
    normal = surface_normal(wp.vec3(slope[0], slope[1], 0.0))
    foot = normal * wp.dot(a, normal)
    if wp.dot(a, normal) < -reach:
        return foot
    along, across = foot[0] - a[0], foot[1] - a[1]
    if wp.min(along, across) < 0.0 or wp.max(along, across) > size or (along >= across) != is_first:
        rise = wp.where(is_first, heights[1], heights[2]) - heights[0]
        b = a + wp.where(is_first, wp.vec3(size, 0.0, rise), wp.vec3(0.0, size, rise))
        c = a + wp.vec3(size, size, heights[3] - heights[0])
        foot = _shorter(_nearest_on_segment(a, b), _shorter(_nearest_on_segment(b, c), _nearest_on_segment(c, a)))
    if surface_in(ground, cell, beside[0], beside[1])[2] > centre[2]:
        return _shorter(foot, beside - centre)
    return foot


@wp.func(inline=True)
def _faces_from_inside(ground: GroundField, centre: wp.vec3, depth: float) -> Faces:
    """The faces that push out a point which lies `depth` under the ground: up, or through a wall and then up."""
    own, way_out, least = cell_at(ground, centre[0], centre[1]), wp.vec3(centre), float(FAR)
    surface, spread = wp.vec3(), wp.clamp(depth, 0.0, ground.cell_size)
    low = cell_at(ground, centre[0] - spread, centre[1] - spread)
    high = cell_at(ground, centre[0] + spread, centre[1] + spread)
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            beside = _into_cell(ground, wp.vec2i(x, y), centre)
            there = surface_in(ground, wp.vec2i(x, y), beside[0], beside[1])
            cost = wp.length_sq(beside - centre + wp.vec3(0.0, 0.0, wp.max(there[2] - centre[2], 0.0)))
            is_lower = there[2] < surface_in(ground, own, beside[0], beside[1])[2] - STEP
            if cost < least and (is_lower or (x == own[0] and y == own[1])):
                way_out = beside
                surface = there
                least = cost
    normal = surface_normal(surface)
    faces = with_face(Faces(), normal, (centre[2] - surface[2]) * normal[2])
    if wp.length_sq(way_out - centre) > 1e-14:
        return with_face(faces, wp.normalize(way_out - centre), -wp.length(way_out - centre))
    return faces


@wp.func(inline=True)
def faces_near(ground: GroundField, centre: wp.vec3, reach: float) -> Faces:
    """The faces, edges and corners of the ground that lie within `reach` of a point, or that it lies under."""
    depth = surface_in(ground, cell_at(ground, centre[0], centre[1]), centre[0], centre[1])[2] - centre[2]
    if depth >= -1e-6:
        return _faces_from_inside(ground, centre, depth)
    low = cell_at(ground, centre[0] - reach, centre[1] - reach)
    high = cell_at(ground, centre[0] + reach, centre[1] + reach)
    faces, left = Faces(), wp.where(reach > 0.0, 1, 0)
    while left > 0 and faces.count < FACES:
        nearest = wp.vec3(FAR)
        left = int(0)
        for x in range(low[0], high[0] + 1):
            for y in range(low[1], high[1] + 1):
                heights = ground.corners[x, y]
                halves = wp.where(wp.min(heights) == wp.max(heights), 1, 2)
                for half in range(wp.where(wp.max(heights) > centre[2] - reach, halves, 0)):
                    offset = _toward_half_cell(ground, wp.vec2i(x, y), heights, half == 0, centre, reach)
                    # What lies behind a face that it touches already is only a seam in that face.
                    is_seam = faces.count > 0 and _is_behind(faces.first, offset)
                    is_seam = is_seam or (faces.count > 1 and _is_behind(faces.second, offset))
                    if 0.0 < wp.length_sq(offset) < reach * reach and not is_seam:
                        nearest = _shorter(nearest, offset)
                        left += 1
        if left > 0:
            faces = with_face(faces, -wp.normalize(nearest), wp.length(nearest))
            left -= 1
    return faces


@wp.func(inline=True)
def heights_beside(ground: GroundField, axis: int, line: int, point: wp.vec3) -> wp.vec2:
    """Before and after the grid line that begins the cells numbered `line`."""
    cell, on_line = cell_at(ground, point[0], point[1]), point
    on_line[axis] = ground.origin[axis] + float(line) * ground.cell_size
    cell[axis] = line - 1
    before = surface_in(ground, cell, on_line[0], on_line[1])[2]
    cell[axis] = line
    return wp.vec2(before, surface_in(ground, cell, on_line[0], on_line[1])[2])


@wp.func(inline=True)
def against_edge(ground: GroundField, axis: int, line: int, a: wp.vec3, b: wp.vec3, radius: float) -> Hit:
    """A swollen segment, between its ends, against the edge of a step on a grid line.

    This works in the vertical plane across the line, where the edge is a point.
    """
    position = ground.origin[axis] + float(line) * ground.cell_size
    start, run = wp.vec2(a[axis], a[2]), wp.vec2(b[axis] - a[axis], b[2] - a[2])
    share, heights = wp.clamp((position - start[0]) * run[0] / wp.max(run[0] * run[0], 1e-9), 0.0, 1.0), wp.vec2()
    for _ in range(2):  # the edge's height depends on where along it the segment passes
        heights = heights_beside(ground, axis, line, wp.lerp(a, b, wp.clamp(share, 0.0, 1.0)))
        share = wp.dot(wp.vec2(position, wp.max(heights)) - start, run) / wp.max(wp.length_sq(run), 1e-9)
    outward = wp.sign(heights[0] - heights[1])
    across = wp.normalize(wp.vec2(-run[1], run[0]))
    across *= wp.sign(across[0] * outward + across[1])
    distance = wp.dot(start - wp.vec2(position, wp.max(heights)), across)
    is_edge = wp.abs(heights[0] - heights[1]) > STEP and wp.min(across[0] * outward, across[1]) > -0.2
    # An end that has sunk into the step's top leaves the way that it came.
    sunk = wp.min(share, 1.0 - share) * wp.length(run)
    is_passed = distance < -wp.min(wp.min(_DEEPEST_EDGE, sunk), wp.abs(heights[0] - heights[1]))
    if is_passed or not (is_edge and 0.0 < share < 1.0 and wp.length_sq(run) > 1e-9):
        return no_hit()
    normal = wp.vec3(0.0, 0.0, across[1])
    normal[axis] = across[0]
    return sphere_hit(wp.lerp(a, b, share), radius, normal, distance)
