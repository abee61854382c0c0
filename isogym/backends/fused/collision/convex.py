"""The contacts between two convex solids.

Two polytopes are tested on every separating axis, with edge pairs pruned on the Gauss map, and a face contact is the
clipped outline of one face on another (Gregorius, The Separating Axis Test between Convex Polyhedra, 2013).
"""

import warp as wp

from isogym.backends.fused.collision.contact_list import ContactList, Hit, add_contact, add_to_face, write_contact
from isogym.backends.fused.collision.solids import Solids
from isogym.backends.fused.collision.terrain import sphere_hit
from isogym.math.device import scaled, xyz

KEYS_A_PAIR = 1024
ALL_KEPT = 8
"""Contacts of a pair: as many as two boxes can have. A stack rocks if fewer of them take turns."""
_MARGIN = 1e-4
"""Features that coincide within this do not take turns from step to step, m."""


@wp.struct
class Meeting:
    """Two solids, in the frame of the `host`, whose outward normals the contacts take. Its scale is the unit."""

    host: int
    guest: int
    frame: wp.transform
    unit: float
    guest_pose: wp.transform
    guest_scale: float
    side: float
    """-1 if the host is the pair's first solid, into which normals must point."""
    first: int
    """Of the pair's contacts."""
    key: int


@wp.func(inline=True)
def _meet(env: int, solids: Solids, host: int, guest: int, side: float, first: int, key: int) -> Meeting:
    frame = solids.pose[env, host]
    unit = solids.scale[env, host]
    guest_pose = scaled(wp.transform_inverse(frame) * solids.pose[env, guest], 1.0 / unit)
    guest_scale = solids.scale[env, guest] / unit
    return Meeting(host, guest, frame, unit, guest_pose, guest_scale, side, first, key)  # type: ignore[call-arg]


@wp.func(inline=True)
def _from_guest(meeting: Meeting, point: wp.vec3) -> wp.vec3:
    return wp.transform_point(meeting.guest_pose, point * meeting.guest_scale)


@wp.func
def _add(env: int, contacts: ContactList, meeting: Meeting, feature: int, hit: Hit) -> None:
    if not hit.gap < 0.0:
        return
    placed = Hit()
    placed.point = wp.transform_point(meeting.frame, hit.point * meeting.unit)
    placed.normal = wp.transform_vector(meeting.frame, hit.normal) * meeting.side
    placed.gap = hit.gap * meeting.unit
    for index in range(meeting.first, contacts.count[env]):
        if wp.length_sq(contacts.point[env, index] - placed.point) < _MARGIN * _MARGIN:
            if placed.gap < contacts.gap[env, index]:
                write_contact(env, contacts, index, contacts.key[env, index], placed)
            return
    if contacts.count[env] - meeting.first < ALL_KEPT:
        add_contact(env, contacts, meeting.key + feature, placed)
    else:
        add_to_face(env, contacts, meeting.first, meeting.key + feature, placed)


@wp.func(inline=True)
def _above(plane: wp.vec4, point: wp.vec3) -> float:
    return wp.dot(xyz(plane), point) - plane[3]


@wp.func(inline=True)
def _beyond_outline(solids: Solids, face: int, point: wp.vec3) -> float:
    farthest = float(-wp.inf)
    for corner in range(solids.first_corner[face], solids.first_corner[face + 1]):
        farthest = wp.max(farthest, _above(solids.sides[corner], point))
    return farthest


@wp.func
def _nearest_points(a: wp.vec3, b: wp.vec3, c: wp.vec3, d: wp.vec3) -> wp.spatial_vector:
    """On two segments. They are scaled up first, as the library's tolerance suits metres."""
    shares = wp.closest_point_edge_edge(wp.vec3(), 100.0 * (b - a), 100.0 * (c - a), 100.0 * (d - a), 1e-8)
    return wp.spatial_vector(wp.lerp(a, b, shares[0]), wp.lerp(c, d, shares[1]))


@wp.func
def _ball_on_polytope(solids: Solids, host: int, centre: wp.vec3, radius: float) -> Hit:
    distance, nearest = float(-wp.inf), int(0)
    for face in range(solids.first_face[host], solids.first_face[host + 1]):
        if _above(solids.planes[face], centre) > distance:
            distance = _above(solids.planes[face], centre)
            nearest = face
    normal = xyz(solids.planes[nearest])
    if 0.0 < distance < radius and _beyond_outline(solids, nearest, centre) > 0.0:
        distance = float(wp.inf)
        for edge in range(solids.first_edge[host], solids.first_edge[host + 1], 4):
            along = solids.edges[edge + 1] - solids.edges[edge]
            apart = centre - solids.edges[edge]
            apart -= along * wp.clamp(wp.dot(apart, along) / wp.length_sq(along), 0.0, 1.0)
            if wp.length(apart) < distance:
                distance = wp.length(apart)
                normal = wp.normalize(apart)
    return sphere_hit(centre, radius, normal, distance)


@wp.func(inline=True)
def _round_guest(env: int, contacts: ContactList, solids: Solids, meeting: Meeting) -> None:
    """A capsule touches with the balls at its ends, and with those nearest to the host's edges or core."""
    host, size, core = meeting.host + 0, solids.size[meeting.guest] * meeting.guest_scale, solids.size[meeting.host]
    a = wp.transform_point(meeting.guest_pose, wp.vec3(0.0, 0.0, -size[1]))
    b = wp.transform_point(meeting.guest_pose, wp.vec3(0.0, 0.0, size[1]))
    tip = wp.vec3(0.0, 0.0, core[1])
    if core[0] > 0.0:
        # Capsules that lie along each other need the ends' contacts too.
        for feature in range(wp.where(size[1] * core[1] > 0.0, 5, 1)):
            points = _nearest_points(
                wp.where(feature == 1, b, a),
                wp.where(feature == 2, a, b),
                wp.where(feature == 3, tip, -tip),
                wp.where(feature == 4, -tip, tip),
            )
            apart = wp.spatial_top(points) - wp.spatial_bottom(points)
            normal = wp.where(wp.length_sq(apart) > 1e-14, wp.normalize(apart), wp.vec3(1.0, 0.0, 0.0))
            _add(
                env,
                contacts,
                meeting,
                feature,
                sphere_hit(wp.spatial_top(points), size[0], normal, wp.length(apart) - core[0]),
            )
        return
    _add(env, contacts, meeting, 0, _ball_on_polytope(solids, host, a, size[0]))
    if size[1] > 0.0:
        _add(env, contacts, meeting, 1, _ball_on_polytope(solids, host, b, size[0]))
        for edge in range(solids.first_edge[host], solids.first_edge[host + 1], 4):
            points = _nearest_points(a, b, solids.edges[edge], solids.edges[edge + 1])
            if wp.length(wp.spatial_top(points) - wp.spatial_bottom(points)) < size[0]:
                hit = _ball_on_polytope(solids, host, wp.spatial_top(points), size[0])
                _add(env, contacts, meeting, 3 + (edge - solids.first_edge[host]) // 4, hit)
        if contacts.count[env] == meeting.first:  # it may run right through a face
            middle = wp.spatial_top(_nearest_points(a, b, tip, tip))
            _add(env, contacts, meeting, 2, _ball_on_polytope(solids, host, middle, size[0]))


@wp.struct
class Axis:
    separation: float
    feature: int


@wp.func
def _best_face(solids: Solids, meeting: Meeting) -> Axis:
    best = Axis(-wp.inf, 0)  # type: ignore[call-arg]
    for face in range(solids.first_face[meeting.host], solids.first_face[meeting.host + 1]):
        normal, lowest = wp.quat_rotate_inv(meeting.guest_pose.q, xyz(solids.planes[face])), float(wp.inf)
        for point in range(solids.first_point[meeting.guest], solids.first_point[meeting.guest + 1]):
            lowest = wp.min(lowest, wp.dot(normal, solids.points[point]))
        lowest = lowest * meeting.guest_scale + _above(solids.planes[face], meeting.guest_pose.p)
        if lowest > best.separation:
            best.separation = lowest
            best.feature = face
        if lowest > 0.0:
            break
    return best


@wp.func(inline=True)
def _best_edges(solids: Solids, meeting: Meeting) -> Hit:
    best, pose = Hit(wp.vec3(), wp.vec3(), -wp.inf), meeting.guest_pose * wp.transform_identity()  # type: ignore[call-arg]
    for theirs in range(solids.first_edge[meeting.guest], solids.first_edge[meeting.guest + 1], 4):
        start, end = _from_guest(meeting, solids.edges[theirs]), _from_guest(meeting, solids.edges[theirs + 1])
        c, d = -wp.quat_rotate(pose.q, solids.edges[theirs + 2]), -wp.quat_rotate(pose.q, solids.edges[theirs + 3])
        their_arc = wp.cross(d, c)
        for ours in range(solids.first_edge[meeting.host], solids.first_edge[meeting.host + 1], 4):
            arc = wp.cross(solids.edges[ours + 3], solids.edges[ours + 2])
            c_side, b_side = wp.dot(c, arc), wp.dot(solids.edges[ours + 3], their_arc)
            a_side = wp.dot(solids.edges[ours + 2], their_arc)
            if c_side * wp.dot(d, arc) < 0.0 and a_side * b_side < 0.0 and c_side * b_side > 0.0:
                normal = wp.cross(wp.normalize(solids.edges[ours + 1] - solids.edges[ours]), wp.normalize(end - start))
                if wp.length_sq(normal) > 1e-5:
                    normal = wp.normalize(normal) * wp.sign(wp.dot(normal, solids.edges[ours]))
                    gap = wp.dot(normal, start - solids.edges[ours])
                    if gap > best.gap:
                        points = _nearest_points(solids.edges[ours], solids.edges[ours + 1], start, end)
                        best = Hit(0.5 * (wp.spatial_top(points) + wp.spatial_bottom(points)), normal, gap)  # type: ignore[call-arg]
    return best


@wp.func(inline=True)
def _face_contacts(env: int, contacts: ContactList, solids: Solids, meeting: Meeting, face: int) -> None:
    plane, pose = solids.planes[face], meeting.guest_pose * wp.transform_identity()
    normal, facing, least = xyz(plane), int(0), float(wp.inf)
    seen, deepest = wp.quat_rotate_inv(pose.q, normal), wp.vec3()
    margin = _MARGIN / meeting.unit
    for index in range(solids.first_point[meeting.guest], solids.first_point[meeting.guest + 1]):
        if wp.dot(solids.points[index] - deepest, seen) < 0.0:
            deepest = solids.points[index]
    for other in range(solids.first_face[meeting.guest], solids.first_face[meeting.guest + 1]):
        if wp.dot(xyz(solids.planes[other]), seen) < least and _above(solids.planes[other], deepest) > -0.1 * margin:
            least = wp.dot(xyz(solids.planes[other]), seen)
            facing = other
    first, count = solids.first_corner[facing] + 0, solids.first_corner[facing + 1] - solids.first_corner[facing]
    for corner in range(count):  # the guest's edges, cut to the host's outline
        start = _from_guest(meeting, solids.corners[first + corner])
        end = _from_guest(meeting, solids.corners[first + (corner + 1) % count])
        span = wp.vec2(0.0, 1.0)
        for side in range(solids.first_corner[face], solids.first_corner[face + 1]):
            before, after = _above(solids.sides[side], start) - margin, _above(solids.sides[side], end) - margin
            if before > 0.0:
                span[0] = wp.max(span[0], wp.where(after > 0.0, 2.0, before / (before - after)))
            elif after > 0.0:
                span[1] = wp.min(span[1], before / (before - after))
        for part in range(wp.where(span[0] > span[1], 0, wp.where(span[1] < 1.0, 2, 1))):
            point = wp.lerp(start, end, span[part])
            _add(env, contacts, meeting, 3 * corner + part, sphere_hit(point, 0.0, normal, _above(plane, point)))
    for corner in range(solids.first_corner[face], solids.first_corner[face + 1]):  # and the host's corners within
        own = wp.transform_point(wp.transform_inverse(pose), solids.corners[corner]) / meeting.guest_scale
        own_gap = -_above(solids.planes[facing], own) / least
        if _beyond_outline(solids, facing, own + seen * own_gap) * meeting.guest_scale < -margin:
            gap = own_gap * meeting.guest_scale
            hit = sphere_hit(solids.corners[corner] + normal * gap, 0.0, normal, gap)
            _add(env, contacts, meeting, 3 * (corner - solids.first_corner[face]) + 2, hit)


@wp.func(inline=True)
def _is_near(solids: Solids, meeting: Meeting) -> bool:
    """Whether the guest's bounding ball meets the host's box."""
    outside = wp.max(wp.abs(meeting.guest_pose.p) - solids.extent[meeting.host], wp.vec3())
    return wp.length(outside) < solids.size[meeting.guest][2] * meeting.guest_scale


@wp.func(inline=True)
def collide_solids(env: int, contacts: ContactList, solids: Solids, a: int, b: int, key: int) -> None:
    """Normals point into `a`."""
    first = contacts.count[env]
    on_a = _meet(env, solids, a, b, -1.0, first, key)
    on_b = _meet(env, solids, b, a, 1.0, first, key + KEYS_A_PAIR // 2)
    if not (_is_near(solids, on_a) and _is_near(solids, on_b)):
        return
    if solids.size[a][0] + solids.size[b][0] > 0.0:
        _round_guest(env, contacts, solids, wp.where(solids.size[b][0] > 0.0, on_a, on_b))
        return
    face_a = _best_face(solids, on_a)
    if not face_a.separation < 0.0:
        return
    face_b = _best_face(solids, on_b)
    if not face_b.separation < 0.0:
        return
    face_b.separation = face_b.separation * on_a.guest_scale  # in the unit of the rest
    edges, margin = _best_edges(solids, on_a), _MARGIN / on_a.unit
    if edges.gap <= 0.9 * wp.max(face_a.separation, face_b.separation) + margin and edges.gap < 0.0:
        is_b = face_b.separation > 0.9 * face_a.separation + margin
        _face_contacts(
            env, contacts, solids, wp.where(is_b, on_b, on_a), wp.where(is_b, face_b.feature, face_a.feature)
        )
    if contacts.count[env] == first and edges.gap > -wp.inf:
        _add(env, contacts, on_a, KEYS_A_PAIR // 2 - 1, edges)
