"""Spheres and line segments against a terrain, whose cells are solid columns."""

import warp as wp

from isogym.backends.fused.collision.contact_list import ContactList, Hit, add_to_face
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
"""That one sphere can touch at once, as in a corner."""
_DEEPEST_EDGE = 0.03
"""A segment that lies farther behind an edge has come there some other way, m."""


@wp.func(inline=True)
def sphere_hit(centre: wp.vec3, radius: float, normal: wp.vec3, distance: float) -> Hit:
    return Hit(centre - normal * (0.5 * (radius + distance)), normal, distance - radius)  # type: ignore[call-arg]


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
def _toward_half_cell(ground: GroundField, cell: wp.vec2i, is_first: bool, centre: wp.vec3) -> wp.vec3:
    """From a point outside the ground to the nearest of the column under one triangle."""
    heights, beside = ground.corners[cell[0], cell[1]], _into_cell(ground, cell, centre)
    if wp.min(heights) == wp.max(heights):
        return wp.vec3(beside[0], beside[1], wp.min(centre[2], heights[0])) - centre
    start, size = cell_start(ground, cell), ground.cell_size
    a = wp.vec3(start[0], start[1], heights[0]) - centre
    b = a + wp.where(is_first, wp.vec3(size, 0.0, heights[1] - heights[0]), wp.vec3(0.0, size, heights[2] - heights[0]))
    c = a + wp.vec3(size, size, heights[3] - heights[0])
    slope = facet_slope(ground, heights, is_first)
    normal = surface_normal(wp.vec3(slope[0], slope[1], 0.0))
    foot = normal * wp.dot(a, normal)
    along, across = foot[0] - a[0], foot[1] - a[1]
    if wp.min(along, across) < 0.0 or wp.max(along, across) > size or (along >= across) != is_first:
        foot = _shorter(_nearest_on_segment(a, b), _shorter(_nearest_on_segment(b, c), _nearest_on_segment(c, a)))
    if surface_in(ground, cell, beside[0], beside[1])[2] > centre[2]:
        return _shorter(foot, beside - centre)
    return foot


@wp.func(inline=True)
def _from_inside(
    env: int, contacts: ContactList, ground: GroundField, first: int, key: int, centre: wp.vec3, radius: float
) -> None:
    """The way out is up, or through a vertical face and then up."""
    own, way_out, least = cell_at(ground, centre[0], centre[1]), centre, float(FAR)
    surface = wp.vec3()
    for x in range(wp.max(own[0] - 1, 0), wp.min(own[0] + 2, ground.corners.shape[0])):
        for y in range(wp.max(own[1] - 1, 0), wp.min(own[1] + 2, ground.corners.shape[1])):
            beside = _into_cell(ground, wp.vec2i(x, y), centre)
            there = surface_in(ground, wp.vec2i(x, y), beside[0], beside[1])
            cost = wp.length_sq(beside - centre + wp.vec3(0.0, 0.0, wp.max(there[2] - centre[2], 0.0)))
            is_lower = there[2] < surface_in(ground, own, beside[0], beside[1])[2] - STEP
            if cost < least and (is_lower or (x == own[0] and y == own[1])):
                way_out = beside
                surface = there
                least = cost
    normal = surface_normal(surface)
    height = (centre[2] - surface[2]) * normal[2]
    if height < radius:
        add_to_face(env, contacts, first, key, sphere_hit(centre, radius, normal, height))
    if (way_out - centre)[0] != 0.0 or (way_out - centre)[1] != 0.0:
        wall = sphere_hit(centre, radius, wp.normalize(way_out - centre), -wp.length(way_out - centre))
        add_to_face(env, contacts, first, key + 1, wall)


@wp.func(inline=True)
def collide_sphere(
    env: int, contacts: ContactList, ground: GroundField, first: int, key: int, centre: wp.vec3, radius: float
) -> None:
    """It takes the keys from `key` to `key + FACES`. A radius of zero makes a point."""
    if centre[2] <= surface_in(ground, cell_at(ground, centre[0], centre[1]), centre[0], centre[1])[2] + 1e-6:
        _from_inside(env, contacts, ground, first, key, centre, radius)
        return
    low = cell_at(ground, centre[0] - radius, centre[1] - radius)
    high = cell_at(ground, centre[0] + radius, centre[1] + radius)
    found, face = wp.mat33(), int(0)
    while face < FACES:
        nearest = wp.vec3(radius, radius, 0.0)
        for x in range(low[0], high[0] + 1):
            for y in range(low[1], high[1] + 1):
                heights = ground.corners[x, y]
                halves = wp.where(wp.min(heights) == wp.max(heights), 1, 2)
                for half in range(wp.where(wp.max(heights) > centre[2] - radius, halves, 0)):
                    offset = _toward_half_cell(ground, wp.vec2i(x, y), half == 0, centre)
                    # What lies behind a face that it touches already is only a seam in that face.
                    for earlier in range(face):
                        if wp.dot(found[earlier] - offset, wp.normalize(found[earlier])) < STEP:
                            offset = nearest
                    nearest = _shorter(nearest, offset)
        if not 0.0 < wp.length(nearest) < radius:
            return
        hit = sphere_hit(centre, radius, -wp.normalize(nearest), wp.length(nearest))
        add_to_face(env, contacts, first, key + face, hit)
        found[face] = nearest
        face += 1


@wp.func(inline=True)
def _heights_beside(ground: GroundField, axis: int, line: int, point: wp.vec3) -> wp.vec2:
    """Before and after the grid line that begins the cells numbered `line`."""
    cell, on_line = cell_at(ground, point[0], point[1]), point
    on_line[axis] = ground.origin[axis] + float(line) * ground.cell_size
    cell[axis] = line - 1
    before = surface_in(ground, cell, on_line[0], on_line[1])[2]
    cell[axis] = line
    return wp.vec2(before, surface_in(ground, cell, on_line[0], on_line[1])[2])


@wp.func(inline=True)
def _against_edge(ground: GroundField, axis: int, line: int, a: wp.vec3, b: wp.vec3, radius: float) -> Hit:
    """This works in the vertical plane across the grid line, where the edge of a step is a point."""
    position = ground.origin[axis] + float(line) * ground.cell_size
    start, run = wp.vec2(a[axis], a[2]), wp.vec2(b[axis] - a[axis], b[2] - a[2])
    share, heights = wp.clamp((position - start[0]) * run[0] / wp.max(run[0] * run[0], 1e-9), 0.0, 1.0), wp.vec2()
    for _ in range(2):  # the edge's height depends on where along it the segment passes
        heights = _heights_beside(ground, axis, line, wp.lerp(a, b, wp.clamp(share, 0.0, 1.0)))
        share = wp.dot(wp.vec2(position, wp.max(heights)) - start, run) / wp.max(wp.length_sq(run), 1e-9)
    outward = wp.sign(heights[0] - heights[1])
    across = wp.normalize(wp.vec2(-run[1], run[0]))
    across *= wp.sign(across[0] * outward + across[1])
    distance = wp.dot(start - wp.vec2(position, wp.max(heights)), across)
    is_edge = wp.abs(heights[0] - heights[1]) > STEP and wp.min(across[0] * outward, across[1]) > -0.2
    is_passed = distance < -wp.min(_DEEPEST_EDGE, wp.abs(heights[0] - heights[1]))
    if is_passed or not (is_edge and 0.0 < share < 1.0 and wp.length_sq(run) > 1e-9):
        return Hit()
    normal = wp.vec3(0.0, 0.0, across[1])
    normal[axis] = across[0]
    return sphere_hit(wp.lerp(a, b, share), radius, normal, distance)


@wp.func(inline=True)
def collide_segment(
    env: int, contacts: ContactList, ground: GroundField, first: int, key: int, a: wp.vec3, b: wp.vec3, radius: float
) -> None:
    """Only what lies between its ends, against the edges of steps. It takes 16 keys."""
    low, high = wp.min(a, b) - wp.vec3(radius), wp.max(a, b) + wp.vec3(radius)
    first_cell, last_cell = cell_at(ground, low[0], low[1]), cell_at(ground, high[0], high[1])
    for axis in range(wp.where(ground.cell_size > 0.0, 2, 0)):  # a count that Warp does not unroll
        for line in range(first_cell[axis] + 1, last_cell[axis] + 1):
            hit = _against_edge(ground, axis, line, a, b, radius)
            if hit.gap < 0.0:
                add_to_face(env, contacts, first, key + 8 * axis + line % 8, hit)
