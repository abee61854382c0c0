"""One face cut to another, and the four corners that stand for a polygon."""

import warp as wp

from isogym.backends.fused.detection.as_mujoco.features import corner_of
from isogym.backends.fused.detection.encounters import Encounter
from isogym.backends.fused.detection.hulls import Face, Hulls

ROOM = 128
"""For a polygon's corners. One that has more loses some, evenly."""
_SLACK = 2e-7
"""A corner that is outside an edge by less than this share of the solid's reach is not cut off."""


@wp.func(inline=True)
def _area(points: wp.array[wp.vec3], count: int, b: int, c: int, d: int) -> float:
    return wp.length_sq(wp.cross(points[c % count] - points[0], points[d % count] - points[b % count]))


@wp.func(inline=True)
def wide_quadrilateral(points: wp.array[wp.vec3], count: int) -> wp.vec4i:
    """Four of a convex polygon's corners. The first stays, and the others move on for as long as the area grows."""
    b, c, d = int(1), int(2), int(3)
    area = _area(points, wp.max(count, 1), b, c, d)
    while count > 4 and _area(points, wp.max(count, 1), b, c, d + 1) > area:
        d += 1
        area = _area(points, count, b, c, d)
        while _area(points, count, b, c + 1, d) > area:
            c += 1
            area = _area(points, count, b, c, d)
        while _area(points, count, b + 1, c, d) > area:
            b += 1
            area = _area(points, count, b, c, d)
    return wp.vec4i(0, b % wp.max(count, 4), c % wp.max(count, 4), d % wp.max(count, 4))


@wp.func(inline=True)
def spaced(face: Face, index: int) -> int:
    """The corner of a face that takes this place in `ROOM`."""
    return wp.where(face.corner_count > ROOM, index * face.corner_count // ROOM, index)


@wp.func(inline=True)
def cut_to_face(hulls: Hulls, encounter: Encounter, face: Face, points: wp.array[wp.vec3], given: int) -> int:
    """Keep what lies over a face of the host, of the polygon in the first rows, and no higher than the limit.

    Returns the number of corners that are left. `points` has twice `ROOM` rows. This is Sutherland and Hodgman's
    method, in which each edge of the face moves the polygon's start on by one.
    """
    count, source, slack = int(given), int(0), _SLACK * encounter.host.reach
    start = corner_of(hulls, encounter.host, face, 0)
    for edge in range(face.corner_count):
        end = corner_of(hulls, encounter.host, face, (edge + 1) % face.corner_count)
        inward, target, kept = wp.normalize(wp.cross(end - start, face.normal)), ROOM - source, int(0)
        for index in range(count):
            here, there = points[source + index], points[source + (index + 1) % count]
            before, after = wp.dot(here - start, inward), wp.dot(there - start, inward)
            if (before > -slack) != (after > -slack) and kept < ROOM:
                points[target + kept] = wp.lerp(here, there, wp.clamp(before / (before - after), 0.0, 1.0))
                kept += 1
            if after > -slack and kept < ROOM:
                points[target + kept] = there
                kept += 1
        count, source, start = kept, target, end
    low = int(0)
    for index in range(count):
        if wp.dot(points[source + index], face.normal) - face.offset < encounter.limit:
            points[low] = points[source + index]
            low += 1
    return low
