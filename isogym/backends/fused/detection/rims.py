"""The points and tangents with which a round cylinder touches a terrain. They depend on its pose."""

import warp as wp

from isogym.backends.fused.detection.solids import Solid, leading_spoke, rim_point, third_of_a_turn, turned
from isogym.backends.fused.detection.terrain import heights_beside
from isogym.sim.ground import GroundField, cell_at, surface_in, surface_normal

LEVEL_POINTS = 6
"""Each rim has the point that it rolls on, and two more for its cap to stand on."""
UNEVEN_POINTS = 10
"""It may also meet another facet ahead or behind."""
STEPPED_POINTS = 18
"""And a wall along either axis, on either side."""
TANGENTS = 5
"""For the edge of a step: two of each rim, and a line along the side."""
_HALVINGS = 10


@wp.func(inline=True)
def _normal_under(ground: GroundField, point: wp.vec3) -> wp.vec3:
    return surface_normal(surface_in(ground, cell_at(ground, point[0], point[1]), point[0], point[1]))


@wp.func(inline=True)
def _tangent(pose: wp.transform, spoke: wp.vec2) -> wp.vec3:
    return wp.transform_vector(pose, wp.vec3(-spoke[1], spoke[0], 0.0))


@wp.func(inline=True)
def wall_direction(number: int) -> wp.vec3:
    """Toward the wall that one of the last points is for."""
    sign = wp.where((number // 2) % 2 == 0, 1.0, -1.0)
    return wp.where(number < UNEVEN_POINTS + 4, wp.vec3(sign, 0.0, 0.0), wp.vec3(0.0, sign, 0.0))


@wp.func(inline=True)
def point_on_rim(ground: GroundField, cylinder: Solid, pose: wp.transform, number: int) -> wp.vec3:
    """In the ground's frame. It is NaN where the cylinder has no need of this one."""
    end = wp.where(number % 2 == 0, 1.0, -1.0)
    toward = -_normal_under(ground, wp.transform_point(pose, rim_point(cylinder, wp.vec2(), end)))
    if number >= UNEVEN_POINTS:
        toward = wall_direction(number)
    spoke = leading_spoke(wp.quat_rotate_inv(pose.q, toward))
    if number < LEVEL_POINTS:
        spoke = third_of_a_turn(spoke, number // 2)
    elif number < UNEVEN_POINTS:
        # Within a radian to one side, the rim comes nearest to the ground where it stops falling toward it.
        way, angle, stride = wp.where(number < LEVEL_POINTS + 2, 1.0, -1.0), float(0.5), float(0.25)
        for _ in range(wp.min(number * _HALVINGS, _HALVINGS)):  # a count that Warp does not unroll
            trial = turned(spoke, wp.cos(angle), way * wp.sin(angle))
            normal = _normal_under(ground, wp.transform_point(pose, rim_point(cylinder, trial, end)))
            angle += wp.where(way * wp.dot(_tangent(pose, trial), normal) < -2e-3, stride, -stride)
            stride *= 0.5
        spoke = wp.where(0.01 < angle < 0.99, turned(spoke, wp.cos(angle), way * wp.sin(angle)), wp.vec2(wp.nan))
    return wp.transform_point(pose, rim_point(cylinder, spoke, end))


@wp.func(inline=True)
def _nearest_on_ellipse(minor: float, point: wp.vec2) -> wp.vec2:
    """The (cos t, sin t) for which (cos t, minor sin t) is nearest to a point with no negative coordinate.

    Each round replaces the ellipse by its circle of curvature at the last estimate.
    """
    if minor < 0.02:
        return wp.vec2(wp.min(point[0], 1.0), wp.sqrt(wp.max(1.0 - point[0] * point[0], 0.0)))
    spoke, focus = wp.vec2(0.7071, 0.7071), 1.0 - minor * minor
    for _ in range(4):
        cubes = wp.cw_mul(spoke, wp.cw_mul(spoke, spoke))
        centre = wp.vec2(cubes[0], -cubes[1] / minor) * focus
        radius = wp.length(wp.vec2(spoke[0], minor * spoke[1]) - centre)
        nearest = centre + wp.normalize(point - centre) * radius
        spoke = wp.normalize(wp.vec2(wp.clamp(nearest[0], 0.0, 1.0), wp.clamp(nearest[1] / minor, 0.0, 1.0)))
    return spoke


@wp.func(inline=True)
def tangent_at_edge(
    ground: GroundField, cylinder: Solid, pose: wp.transform, number: int, axis: int, line: int
) -> wp.spatial_vector:
    """The ends of a segment that touches the cylinder where it is nearest to the edge of a step on a grid line.

    Seen along the edge, a rim is an ellipse, and the edge is a point. The ends are NaN where there is no such segment.
    """
    end, radius = wp.where(number % 2 == 0, 1.0, -1.0), cylinder.extent[0]
    centre = wp.transform_point(pose, rim_point(cylinder, wp.vec2(), wp.where(number < 4, end, 0.0)))
    heights = heights_beside(ground, axis, line, centre)
    position = ground.origin[axis] + float(line) * ground.cell_size
    across = wp.where(axis == 0, wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0))
    to_edge = across * (position - wp.dot(centre, across)) + wp.vec3(0.0, 0.0, wp.max(heights) - centre[2])
    to_edge = wp.quat_rotate_inv(pose.q, to_edge)
    along = wp.quat_rotate_inv(pose.q, wp.vec3(across[1], across[0], 0.0))
    major = wp.vec2(-along[1], along[0])
    major = wp.where(wp.length_sq(major) > 1e-8, wp.normalize(major), wp.vec2(1.0, 0.0))
    wide = wp.vec3(major[0], major[1], 0.0)
    if number == 4:
        inward = wp.quat_rotate_inv(pose.q, across * wp.sign(heights[1] - heights[0]) - wp.vec3(0.0, 0.0, 1.0))
        major = wp.where(wp.abs(along[2]) < 0.9999, major * wp.sign(wp.dot(wide, inward)), wp.vec2(wp.nan))
        lower, upper = rim_point(cylinder, major, -1.0), rim_point(cylinder, major, 1.0)
        return wp.spatial_vector(wp.transform_point(pose, lower), wp.transform_point(pose, upper))
    narrow = wp.cross(along, wide) * wp.sign(along[2])
    point = wp.vec2(wp.dot(to_edge, wide), wp.dot(to_edge, narrow)) / radius
    nearest = _nearest_on_ellipse(wp.abs(along[2]), wp.abs(point))
    # A cap that lies on the edge crosses it twice.
    half = wp.sign(point[1]) * wp.where(number < 2, 1.0, wp.where(wp.abs(along[2]) < 0.2, -1.0, wp.nan))
    spoke = turned(major, nearest[0] * wp.sign(point[0]), nearest[1] * half)
    touching, run = wp.transform_point(pose, rim_point(cylinder, spoke, end)), _tangent(pose, spoke) * (0.25 * radius)
    return wp.spatial_vector(touching - run, touching + run)
