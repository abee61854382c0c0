"""Two boxes, and any other two solids that can touch along a line or a face."""

import warp as wp

from isogym.backends.fused.detection.as_mujoco.features import (
    Feature,
    box_face,
    corner_of,
    edge_at,
    edge_count,
    face_at,
    feature_toward,
)
from isogym.backends.fused.detection.as_mujoco.polygons import ROOM, cut_to_face, spaced, wide_quadrilateral
from isogym.backends.fused.detection.encounters import Encounter, listed
from isogym.backends.fused.detection.hulls import Face, Hulls
from isogym.backends.fused.detection.meetings import Hit, Meetings, new_hit
from isogym.backends.fused.detection.rounds import nearest_shares
from isogym.backends.fused.detection.solids import support

_FACING = 0.996
"""Two faces lie on each other if the cosine between them is greater."""
_LYING = 0.0888
"""An edge lies on a face if the sine between them is less."""
_NEAR_A_FACE, _EDGES_MUST_GAIN = 0.99, 0.05
"""Between boxes, two edges whose axis has this cosine with a face's must be shallower than it by this share."""


@wp.func(inline=True)
def swapped(encounter: Encounter) -> Encounter:
    """The same encounter, with the host and the guest exchanged."""
    other = Encounter()
    other.host = encounter.guest
    other.guest = encounter.host
    other.pose = wp.transform_inverse(encounter.pose)
    other.limit = encounter.limit
    other.frame = encounter.frame * encounter.pose
    other.side = -encounter.side
    other.env = encounter.env
    other.slot = encounter.slot
    return other


@wp.func(inline=True)
def _cut_faces(hulls: Hulls, encounter: Encounter, ours: Face, theirs: Face, points: wp.array[wp.vec3]) -> int:
    count = wp.min(theirs.corner_count, ROOM)
    for index in range(count):
        corner = corner_of(hulls, encounter.guest, theirs, spaced(theirs, index))
        points[index] = wp.transform_point(encounter.pose, corner)
    return cut_to_face(hulls, encounter, ours, points, count)


@wp.func(inline=True)
def _over(face: Face, point: wp.vec3) -> Hit:
    gap = wp.dot(point, face.normal) - face.offset
    return new_hit(point - face.normal * (0.5 * gap), face.normal, gap)


@wp.func(inline=True)
def _face_on_face(
    meetings: Meetings, hulls: Hulls, encounter: Encounter, ours: Feature, theirs: Feature, points: wp.array[wp.vec3]
) -> int:
    """Up to four hits, along the normal of the guest's face. Returns -1 if no two faces lie on each other."""
    lower, upper, best = Face(), Face(), float(_FACING)
    for number in range(ours.first_face, ours.end_face):
        own = face_at(hulls, encounter.host, ours, number)
        against = -wp.quat_rotate_inv(encounter.pose.q, own.normal)
        for other in range(theirs.first_face, theirs.end_face):
            its = face_at(hulls, encounter.guest, theirs, other)
            if wp.dot(its.normal, against) > best:
                lower, upper, best = own, its, wp.dot(its.normal, against)
    if lower.corner_count == 0:
        return -1
    count, total = _cut_faces(hulls, encounter, lower, upper, points), int(0)
    chosen, normal = wide_quadrilateral(points, count), -wp.transform_vector(encounter.pose, upper.normal)
    for index in range(wp.min(count, 4)):
        point = points[chosen[index]]
        height = wp.dot(point, lower.normal) - lower.offset
        hit = new_hit(point - lower.normal * height + normal * (0.5 * height * best), normal, height * best)
        total = listed(meetings, encounter, total, hit, 1 + index)
    return total


@wp.func(inline=True)
def _edge_on_face(
    meetings: Meetings, hulls: Hulls, encounter: Encounter, ours: Feature, theirs: Feature, points: wp.array[wp.vec3]
) -> int:
    """Up to two hits, of the first edge of the guest that lies on a face of the host. Returns -1 if none does."""
    face, count = Face(), int(0)
    for number in range(ours.first_face, ours.end_face):
        own = face_at(hulls, encounter.host, ours, number)
        toward = -wp.quat_rotate_inv(encounter.pose.q, own.normal)
        for edge in range(wp.where(wp.dot(own.normal, ours.direction) > 0.0, edge_count(encounter.guest, theirs), 0)):
            start, end = edge_at(hulls, encounter.guest, theirs, edge, toward)
            if count == 0 and wp.abs(wp.dot(end - start, toward)) < _LYING * wp.length(end - start):
                points[0] = wp.transform_point(encounter.pose, start)
                points[1] = wp.transform_point(encounter.pose, end)
                face, count = own, 2
    if count == 0:
        return -1
    run, first, last, total = points[1] - points[0], int(0), int(0), int(0)
    count = cut_to_face(hulls, encounter, face, points, count)
    for index in range(count):
        first = wp.where(wp.dot(points[index] - points[first], run) < 0.0, index, first)
        last = wp.where(wp.dot(points[index] - points[last], run) > 0.0, index, last)
    for index in range(wp.min(count, 2)):  # an end that was cut is there twice, so it counts twice if it is alone
        total = listed(meetings, encounter, total, _over(face, points[wp.where(index == 0, first, last)]), 5 + index)
    return total


@wp.func(inline=True)
def spread(meetings: Meetings, hulls: Hulls, whole: Encounter, normal: wp.vec3, host_leads: bool) -> int:
    """The hits of the faces or the edge that lie near the deepest point, which has this normal. There may be none.

    `host_leads` if the host is MuJoCo's first geom.
    """
    points = wp.zeros(shape=wp.static(2 * ROOM), dtype=wp.vec3)
    of_host = feature_toward(hulls, whole.host, normal)
    of_guest = feature_toward(hulls, whole.guest, -wp.quat_rotate_inv(whole.pose.q, normal))
    encounter = wp.where(host_leads, whole, swapped(whole))
    ours, theirs = wp.where(host_leads, of_host, of_guest), wp.where(host_leads, of_guest, of_host)
    count, turns = _face_on_face(meetings, hulls, encounter, ours, theirs, points), int(0)
    while count < 0 and turns < 2:  # the first geom's edges, and then the second's
        encounter = swapped(encounter)
        is_hosts = host_leads == (turns == 1)
        ours, theirs = wp.where(is_hosts, of_host, of_guest), wp.where(is_hosts, of_guest, of_host)
        count = _edge_on_face(meetings, hulls, encounter, ours, theirs, points)
        turns += 1
    return wp.max(count, 0)


@wp.func(inline=True)
def _between_edges(hulls: Hulls, encounter: Encounter, normal: wp.vec3, axes: wp.vec2i, gap: float) -> Hit:
    """Of two boxes. The edges lie along one axis of each."""
    ours, theirs = support(hulls, encounter.host, normal), wp.vec3()
    theirs = support(hulls, encounter.guest, -wp.quat_rotate_inv(encounter.pose.q, normal))
    own_half, its_half = wp.vec3(), wp.vec3()
    own_half[axes[0]] = ours[axes[0]]
    its_half[axes[1]] = theirs[axes[1]]
    own_middle, its_middle = ours - own_half, wp.transform_point(encounter.pose, theirs - its_half)
    its_half = wp.transform_vector(encounter.pose, its_half)
    shares = nearest_shares(own_half, its_half, its_middle - own_middle)
    return new_hit(0.5 * (own_middle + own_half * shares[0] + its_middle + its_half * shares[1]), normal, gap)


@wp.func(inline=True)
def collide_boxes(meetings: Meetings, hulls: Hulls, whole: Encounter) -> int:
    """By the 15 separating axes. Two edges give one hit, and a face one for each corner of the other's that it cuts."""
    ours, theirs, offset = whole.host.extent, whole.guest.extent, wp.transform_get_translation(whole.pose)
    axes = wp.transpose(wp.quat_to_matrix(whole.pose.q))
    sizes = wp.matrix_from_rows(wp.abs(axes[0]), wp.abs(axes[1]), wp.abs(axes[2]))
    on_host, on_guest = wp.abs(offset) - ours - theirs * sizes, wp.abs(axes * offset) - theirs - sizes * ours
    is_guests, gap = wp.max(on_guest) > wp.max(on_host), wp.max(wp.max(on_host), wp.max(on_guest))
    axis = int(wp.argmax(wp.where(is_guests, on_guest, on_host)))
    edges, normal, least = wp.vec2i(), wp.vec3(), float(-wp.inf)
    for number in range(wp.where(gap < whole.limit, 9, 0)):
        across = wp.cross(box_face(whole.host, number // 3, 1.0).normal, axes[number % 3])
        if wp.length(across) > 1e-4:
            across = wp.normalize(across) * wp.sign(wp.dot(across, offset))
            apart = wp.dot(across, offset) - wp.dot(wp.abs(across), ours) - wp.dot(wp.abs(axes * across), theirs)
            if apart > least:
                edges, normal, least = wp.vec2i(number // 3, number % 3), across, apart
    if not wp.max(gap, least) < whole.limit:
        return 0
    is_near = wp.abs(wp.where(is_guests, wp.dot(axes[axis], normal), normal[axis])) > _NEAR_A_FACE
    if least > gap + wp.where(is_near, _EDGES_MUST_GAIN * wp.abs(gap) + 1e-6 * whole.host.reach, 0.0):
        return listed(meetings, whole, 0, _between_edges(hulls, whole, normal, edges, least), 0)
    encounter = wp.where(is_guests, swapped(whole), whole)
    lower = box_face(encounter.host, axis, wp.sign(encounter.pose.p[axis]))
    toward = -wp.quat_rotate_inv(encounter.pose.q, lower.normal)
    facing = int(wp.argmax(wp.abs(toward)))
    points, total = wp.zeros(shape=wp.static(2 * ROOM), dtype=wp.vec3), int(0)
    count = _cut_faces(hulls, encounter, lower, box_face(encounter.guest, facing, wp.sign(toward[facing])), points)
    for index in range(wp.min(count, meetings.hits.shape[2])):
        total = listed(meetings, encounter, total, _over(lower, points[index]), 1 + index)
    return total
