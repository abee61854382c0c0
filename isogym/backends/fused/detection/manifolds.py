"""From one normal to all the points at which two solids touch.

Each solid turns a face, a cap or a line toward the other. Seen along the normal these outlines overlap, and each corner
of the overlap is a hit. Coordinates here are two across the normal and then the height along it.
"""

from typing import Any

import warp as wp

from isogym.backends.fused.detection.encounters import Encounter, listed, perpendicular, tolerance
from isogym.backends.fused.detection.hulls import MOST_CORNERS, Hulls, facing_face
from isogym.backends.fused.detection.meetings import FEATURES, Hit, Meetings, new_hit
from isogym.backends.fused.detection.rounds import span_in_ball
from isogym.backends.fused.detection.solids import (
    BOX,
    CYLINDER,
    HULL,
    TRIANGLE,
    Extras,
    Solid,
    leading_spoke,
    rim_point,
    third_of_a_turn,
)
from isogym.math.device import xyz

MOST_HITS = 8
"""Of a pair: as many as two boxes can have. A stack rocks if fewer of them take turns."""
_FEATURES_A_FACE = 4 * MOST_CORNERS
_ALIGNED = 1.0 - 1e-6
"""A normal whose cosine with a face's is greater is taken to be that."""
_EDGE_ON = 0.3
"""A triangle whose normal has a lesser cosine with a direction turns an edge toward it."""


@wp.struct
class _Side:
    """What a solid turns toward a direction, in its own frame."""

    normal: wp.vec3
    """Zero for a line."""
    offset: float
    name: int
    """A box's face, a cylinder's cap, or the first corner of a hull's face."""
    count: int


@wp.struct
class _Outline:
    """A side, seen along the normal. Its corners are rows of an array."""

    first: int
    count: int
    centre: wp.vec3
    """A point of its plane: a cap's centre."""
    slope: wp.vec2
    radius: float
    """Of a cap, whose corners are only the points that it stands on. Otherwise zero."""
    winding: float
    """1 if its corners go anticlockwise, or else -1."""


@wp.func(inline=True)
def _convex_side(hulls: Hulls, solid: Solid, direction: wp.vec3, only_boxes: bool) -> _Side:
    side = _Side()
    side.count = 2
    if only_boxes or solid.kind == BOX:
        axis = int(wp.argmax(wp.abs(direction)))
        mask = wp.vec3(float(axis == 0), float(axis == 1), float(axis == 2))
        sign = wp.sign(wp.dot(direction, mask))
        side.normal = mask * sign
        side.offset = wp.dot(solid.extent, mask)
        side.name = 2 * axis + wp.where(sign > 0.0, 1, 0)
        side.count = 4
    elif solid.kind == HULL:
        face = facing_face(hulls, solid.hull, direction)
        side.normal = face.normal
        side.offset = face.offset * solid.scale
        side.name = face.first_corner
        side.count = face.corner_count
    elif solid.kind == CYLINDER and wp.abs(direction[2]) > 0.7071:
        side.normal = wp.vec3(0.0, 0.0, wp.sign(direction[2]))
        side.offset = solid.extent[2]
        side.name = wp.where(direction[2] > 0.0, 2, 1)
        side.count = 3
    return side


@wp.func(inline=True)
def _convex_corner(
    hulls: Hulls, solid: Solid, side: _Side, direction: wp.vec3, index: int, only_boxes: bool
) -> wp.vec3:
    """They go anticlockwise, seen from outside."""
    if only_boxes or solid.kind == BOX:
        normal = side.normal
        along, across = wp.vec3(normal[2], normal[0], normal[1]), wp.abs(wp.vec3(normal[1], normal[2], normal[0]))
        signs = along * wp.where(index == 0 or index == 3, 1.0, -1.0) + across * wp.where(index < 2, 1.0, -1.0)
        return wp.cw_mul(normal + signs, solid.extent)
    if solid.kind == HULL:
        return hulls.corners[side.name + index] * solid.scale
    end = wp.where(index == 0, -1.0, 1.0)
    if solid.kind != CYLINDER:
        return solid.extent * end + direction * solid.radius
    if side.count == 2:
        return rim_point(solid, leading_spoke(direction), end)
    return rim_point(solid, third_of_a_turn(leading_spoke(direction), index), side.normal[2])


@wp.func(inline=True)
def _side_toward(hulls: Hulls, solid: Solid, direction: wp.vec3, only_boxes: bool) -> _Side:
    return _convex_side(hulls, solid, direction, only_boxes)


@wp.func(inline=True)  # type: ignore[no-redef]
def _side_toward(extras: Extras, solid: Solid, direction: wp.vec3, only_boxes: bool) -> _Side:
    if solid.kind != TRIANGLE:
        return _convex_side(extras.hulls, solid, direction, only_boxes)
    side, corners = _Side(), wp.mat33(extras.triangle)
    normal = wp.normalize(wp.cross(corners[1] - corners[0], corners[2] - corners[0]))
    side.count = 2
    side.name = 1 + int(wp.argmin(corners * direction))
    if wp.dot(normal, direction) > _EDGE_ON:
        side.normal = normal
        side.offset = wp.dot(normal, corners[0])
        side.name = 0
        side.count = 3
    return side


@wp.func(inline=True)
def _corner(hulls: Hulls, solid: Solid, side: _Side, direction: wp.vec3, index: int, only_boxes: bool) -> wp.vec3:
    return _convex_corner(hulls, solid, side, direction, index, only_boxes)


@wp.func(inline=True)  # type: ignore[no-redef]
def _corner(extras: Extras, solid: Solid, side: _Side, direction: wp.vec3, index: int, only_boxes: bool) -> wp.vec3:
    if solid.kind == TRIANGLE:
        return extras.triangle[(side.name + index) % 3]
    return _convex_corner(extras.hulls, solid, side, direction, index, only_boxes)


@wp.func(inline=True)
def _outline(
    hulls: Any,
    solid: Solid,
    side: _Side,
    axes: wp.mat33,
    origin: wp.vec3,
    winding: float,
    corners: wp.array[wp.vec3],
    first: int,
    only_boxes: bool,
) -> _Outline:
    """`axes` and `origin` take a point from the solid's frame. Its corners are written from row `first` on."""
    for index in range(side.count):
        corners[first + index] = origin + axes * _corner(hulls, solid, side, axes[2] * winding, index, only_boxes)
    outline, normal = _Outline(), axes * side.normal
    outline.first = first
    outline.count = side.count
    outline.centre = origin + normal * side.offset
    outline.slope = wp.vec2(normal[0], normal[1]) * (-winding / wp.max(wp.abs(normal[2]), 1e-3))
    outline.radius = wp.where(not only_boxes and solid.kind == CYLINDER and side.count == 3, solid.extent[0], 0.0)
    outline.winding = winding
    return outline


@wp.func(inline=True)
def _on_plane(outline: _Outline, point: wp.vec3) -> wp.vec3:
    """The point of its plane that lies over or under another."""
    rise = wp.dot(outline.slope, wp.vec2(point[0] - outline.centre[0], point[1] - outline.centre[1]))
    return wp.vec3(point[0], point[1], outline.centre[2] + rise)


@wp.func(inline=True)
def _direction(start: wp.vec3, end: wp.vec3) -> wp.vec2:
    return wp.normalize(wp.vec2(end[0] - start[0], end[1] - start[1]))


@wp.func(inline=True)
def _behind(span: wp.vec2, start: wp.vec3, end: wp.vec3, outward: wp.vec2, offset: float) -> wp.vec2:
    """What is left of a span of a segment where `outward` · x < `offset`."""
    before = start[0] * outward[0] + start[1] * outward[1] - offset
    after = end[0] * outward[0] + end[1] * outward[1] - offset
    if before > 0.0:
        return wp.vec2(wp.where(after > 0.0, 2.0, wp.max(span[0], before / (before - after))), span[1])
    return wp.vec2(span[0], wp.where(after > 0.0, wp.min(span[1], before / (before - after)), span[1]))


@wp.func(inline=True)
def _span_within(outline: _Outline, corners: wp.array[wp.vec3], start: wp.vec3, end: wp.vec3, slack: float) -> wp.vec2:
    """The shares of a segment between which it lies within an outline that has grown by `slack`."""
    if outline.radius > 0.0:
        entry = _on_plane(outline, start)
        within = span_in_ball(entry - outline.centre, _on_plane(outline, end) - entry, outline.radius + slack)
        return wp.vec2(wp.max(within[0], 0.0), wp.min(within[1], 1.0))
    span, last = wp.vec2(0.0, 1.0), corners[outline.first + outline.count - 1] * 1.0
    arriving = _direction(corners[outline.first + outline.count - 2], last)
    for index in range(outline.count):
        corner = corners[outline.first + index]
        leaving = _direction(last, corner)
        span = _behind(span, start - last, end - last, wp.vec2(leaving[1], -leaving[0]) * outline.winding, slack)
        if wp.dot(arriving, leaving) < -0.7:  # a sharp corner would grow far more than its sides
            span = _behind(span, start - last, end - last, 0.5 * (arriving - leaving), slack)
        if span[0] > span[1]:
            break
        arriving = leaving
        last = corner
    return span


@wp.struct
class _Found:
    """The hits so far, which are rows of two arrays: the point midway and the gap, and the feature."""

    count: int
    least_gap: float
    """No true gap is less."""
    limit: float
    slack: float


@wp.func(inline=True)
def _with_point(
    found: _Found, points: wp.array[wp.vec4], names: wp.array[int], point: wp.vec3, other: _Outline, name: int
) -> int:
    """Add a point of one outline that lies within the other. Returns the new count."""
    height = _on_plane(other, point)[2]
    gap = wp.max((point[2] - height) * other.winding, found.least_gap)
    if not gap < found.limit or found.count == points.shape[0]:
        return found.count
    least_square = 9.0 * found.slack * found.slack
    for index in range(found.count):
        if wp.length_sq(wp.vec2(points[index][0] - point[0], points[index][1] - point[1])) < least_square:
            return found.count
    points[found.count] = wp.vec4(point[0], point[1], point[2] - 0.5 * gap * other.winding, gap)
    names[found.count] = name
    return found.count + 1


@wp.func(inline=True)
def _common_chord(a: _Outline, b: _Outline, corners: wp.array[wp.vec3], end: float) -> wp.vec3:
    """Where the rims of two caps cross: one end of the chord of `a` along their radical line. It is NaN if they do
    not.
    """
    apart = wp.vec2(b.centre[0] - a.centre[0], b.centre[1] - a.centre[1])
    distance = wp.length(apart)
    along = 0.5 * (distance + (a.radius * a.radius - b.radius * b.radius) / distance)
    spoke = wp.vec3(apart[0], apart[1], 0.0) / distance
    middle = a.centre + spoke * along
    outside = middle + wp.vec3(-spoke[1], spoke[0], 0.0) * (end * a.radius)
    span = _span_within(a, corners, middle, outside, 0.0)
    return wp.where(span[0] <= span[1], _on_plane(a, wp.lerp(middle, outside, span[1])), wp.vec3(wp.nan))


@wp.func(inline=True)
def _overlap(
    cut: _Outline,
    other: _Outline,
    corners: wp.array[wp.vec3],
    start: _Found,
    points: wp.array[wp.vec4],
    names: wp.array[int],
) -> int:
    """Finds the corners of two outlines' overlap, and returns their number.

    They are the edges of `cut`, clipped to the other outline, and then the other's corners that lie within `cut`.
    """
    found = _Found(0, start.least_gap, start.limit, start.slack)  # type: ignore[call-arg]
    is_cap = cut.radius > 0.0
    crossings = wp.where(is_cap and wp.length(cut.centre - _on_plane(cut, other.centre)) > start.slack, 2, 0)
    edges = wp.where(cut.count == 2, 1, cut.count + crossings)
    for index in range(edges + wp.where(cut.count > 2, other.count, 0)):
        is_edge = index < edges
        a = corners[wp.where(is_edge, cut.first + index % cut.count, other.first + index - edges)] * 1.0
        if is_cap and is_edge and index >= cut.count:
            a = _common_chord(cut, other, corners, wp.where(index == cut.count, 1.0, -1.0))
        b = wp.where(is_edge and not is_cap, corners[cut.first + (index + 1) % cut.count], a)
        region = wp.where(is_edge, other, cut)
        span = _span_within(region, corners, a, b, wp.where(is_edge, start.slack, -start.slack))
        # An edge's end is the next one's start, unless it is cut short.
        ends = wp.where(span[0] <= span[1], wp.where(span[1] < 1.0 or cut.count == 2, 2, 1), 0)
        for part in range(ends):
            point = wp.lerp(a, b, wp.where(part == 0, span[0], span[1]))
            name = wp.where(is_edge, 2 * index + part, 2 * MOST_CORNERS + index - edges)
            found.count = _with_point(found, points, names, point, region, name)
    return found.count


@wp.func(inline=True)
def _spread_first(points: wp.array[wp.vec4], names: wp.array[int], count: int) -> None:
    """Bring `MOST_HITS` to the front: the deepest, then each time the farthest from those. Earlier ones win ties."""
    for place in range(wp.min(count, MOST_HITS)):
        best, best_score = int(place), float(-wp.inf)
        for index in range(place, count):
            score = wp.where(place == 0, -points[index][3] - 1e-6 * float(names[index]), wp.inf)
            for earlier in range(place):
                apart = wp.length_sq(xyz(points[index]) - xyz(points[earlier]))
                score = wp.min(score, apart * (1.0 - 1e-3 * float(names[index])))
            if score > best_score:
                best = index
                best_score = score
        point, name = points[best] * 1.0, names[best] + 0
        points[best] = points[place]
        names[best] = names[place]
        points[place] = point
        names[place] = name


@wp.func(inline=True)
def _list_manifold(
    meetings: Meetings,
    hulls: Any,
    encounter: Encounter,
    deepest: Hit,
    is_exact: bool,
    corners: wp.array[wp.vec3],
    points: wp.array[wp.vec4],
    names: wp.array[int],
    only_boxes: bool,
) -> int:
    """List the hits along the normal of `deepest`, and return their number.

    `deepest` is one of them if there is no other, or if it `is_exact` and none is as deep. The three arrays are
    scratch, each with a row for every corner of both outlines.
    """
    turn, origin = wp.quat_to_matrix(encounter.pose.q), wp.transform_get_translation(encounter.pose)
    normal, slack = deepest.normal * 1.0, tolerance(encounter)
    ours = _side_toward(hulls, encounter.host, normal, only_boxes)
    theirs = _side_toward(hulls, encounter.guest, -normal * turn, only_boxes)
    if wp.dot(ours.normal, normal) > _ALIGNED:
        normal = ours.normal
    elif wp.dot(turn * theirs.normal, normal) < -_ALIGNED:
        normal = -(turn * theirs.normal)
    across = perpendicular(normal)
    axes = wp.matrix_from_rows(across, wp.cross(normal, across), normal)
    host = _outline(hulls, encounter.host, ours, axes, -(axes * origin), 1.0, corners, 0, only_boxes)
    guest = _outline(hulls, encounter.guest, theirs, axes * turn, wp.vec3(), -1.0, corners, ours.count, only_boxes)
    found, count = _Found(0, deepest.gap - 0.2 * slack, encounter.limit, slack), int(0)  # type: ignore[call-arg]
    if host.count > 2 or guest.count > 2:
        cuts_host = host.count == 2 or (guest.radius > 0.0 and host.radius == 0.0)
        cut, other = wp.where(cuts_host, host, guest), wp.where(cuts_host, guest, host)
        count = _overlap(cut, other, corners, found, points, names)
    if not only_boxes and count > MOST_HITS:
        _spread_first(points, names, count)
    faces = (11 * ours.name + theirs.name) % (FEATURES // _FEATURES_A_FACE - 1)
    total, least = int(0), float(wp.inf)
    for index in range(wp.min(count, MOST_HITS)):
        hit = new_hit(origin + xyz(points[index]) * axes, normal, points[index][3])
        total = listed(meetings, encounter, total, hit, faces * _FEATURES_A_FACE + names[index])
        least = wp.min(least, hit.gap)
    if total == 0 or (is_exact and least > deepest.gap + 0.5 * slack):
        total = listed(meetings, encounter, wp.min(total, MOST_HITS - 1), deepest, FEATURES - 1)
    return total


@wp.func(inline=True)
def list_manifold(
    meetings: Meetings,
    hulls: Hulls,
    encounter: Encounter,
    deepest: Hit,
    is_exact: bool,
    corners: wp.array[wp.vec3],
    points: wp.array[wp.vec4],
    names: wp.array[int],
    only_boxes: bool,
) -> int:
    """See above. Called directly, a generic function would keep the size of its first caller's arrays."""
    return _list_manifold(meetings, hulls, encounter, deepest, is_exact, corners, points, names, only_boxes)


@wp.func(inline=True)  # type: ignore[no-redef]
def list_manifold(  # noqa: F811
    meetings: Meetings,
    hulls: Extras,
    encounter: Encounter,
    deepest: Hit,
    is_exact: bool,
    corners: wp.array[wp.vec3],
    points: wp.array[wp.vec4],
    names: wp.array[int],
    only_boxes: bool,
) -> int:
    return _list_manifold(meetings, hulls, encounter, deepest, is_exact, corners, points, names, only_boxes)
