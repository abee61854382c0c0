"""A convex guest against a plane, a height field or a concave mesh. It keeps the hits that hold it best."""

import warp as wp

from isogym.backends.fused.detection.encounters import Encounter, listed, tolerance
from isogym.backends.fused.detection.facets import collide_with_triangle, deepest_point
from isogym.backends.fused.detection.hulls import Hulls
from isogym.backends.fused.detection.manifolds import MOST_HITS
from isogym.backends.fused.detection.meetings import (
    FARTHEST_AHEAD,
    FEATURES,
    Meetings,
    new_hit,
    packed,
    sphere_hit,
    vec8,
)
from isogym.backends.fused.detection.meshes import Mesh, Scenery
from isogym.backends.fused.detection.solids import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    HULL,
    UNDER_A_SHEET,
    Extras,
    leading_spoke,
    on_ellipsoid,
    rim_point,
    third_of_a_turn,
)
from isogym.math.device import xyz

_DEEPEST = 0.25
"""A point that lies deeper in a closed mesh is out of its reach, m."""


@wp.func(inline=True)
def _point(hit: vec8) -> wp.vec3:
    return wp.vec3(hit[0], hit[1], hit[2])


@wp.func(inline=True)
def _normal(hit: vec8) -> wp.vec3:
    return wp.vec3(hit[3], hit[4], hit[5])


@wp.func(inline=True)
def _apart(kept: wp.array[vec8], a: int, b: int, reach: float) -> float:
    """Hits differ by their places, and by their normals."""
    return wp.length(_point(kept[a]) - _point(kept[b])) + 0.25 * reach * wp.length(_normal(kept[a]) - _normal(kept[b]))


@wp.func(inline=True)
def _thinned(kept: wp.array[vec8], count: int, encounter: Encounter) -> int:
    """Decides how many hits stay, once a new one has been put after the first `count`.

    Of the two that are most alike, the shallower or the inner goes, if they are the same or there is no room.
    """
    first, second, least, slack = int(0), int(0), float(wp.inf), tolerance(encounter)
    centre, lowest = wp.vec3(), float(wp.inf)
    for a in range(count + 1):
        centre += _point(kept[a]) / float(count + 1)
        lowest = wp.min(lowest, kept[a][6])
    for a in range(wp.where(count < MOST_HITS, count, 1), count + 1):
        for b in range(a):
            apart = _apart(kept, a, b, encounter.guest.reach)
            if apart < least:
                first, second, least = b, a, apart
    is_same = least < 5.0 * slack
    if count < MOST_HITS and not is_same:
        return count + 1
    dropped = wp.where(
        wp.length_sq(_point(kept[first]) - centre) < wp.length_sq(_point(kept[second]) - centre), first, second
    )
    gaps = wp.vec2(kept[first][6], kept[second][6])
    if is_same or (wp.min(gaps) == lowest and wp.max(gaps) > lowest + 0.1 * slack):
        dropped = wp.where(gaps[1] < gaps[0] - 0.01 * slack, first, second)
    kept[dropped] = kept[count]
    return count


@wp.func(inline=True)
def _lies_between_others(kept: wp.array[vec8], count: int, index: int, slack: float) -> bool:
    """Whether a hit lies on the line between two like it, as where a guest's edge crosses a seam.

    Such a hit would only make the contact stiffer as it passes.
    """
    own = kept[index]
    for a in range(count):
        for b in range(a):
            start, run = _point(kept[a]), _point(kept[b]) - _point(kept[a])
            share = wp.dot(_point(own) - start, run) / wp.max(wp.length_sq(run), 1e-18)
            alike = wp.min(wp.dot(_normal(own), _normal(kept[a])), wp.dot(_normal(own), _normal(kept[b])))
            if a != index and b != index and 0.0 < share < 1.0 and alike > 0.99999:  # noqa: SIM102
                if wp.length(start + run * share - _point(own)) < 2.0 * slack:  # noqa: SIM102
                    if own[6] > wp.lerp(kept[a][6], kept[b][6], share) - 0.1 * slack:
                        return True
    return False


@wp.func(inline=True)
def _list_kept(meetings: Meetings, encounter: Encounter, kept: wp.array[vec8], found: int) -> int:
    count, index = found + 0, int(0)
    while index < count:
        if _lies_between_others(kept, count, index, tolerance(encounter)):
            count -= 1
            kept[index] = kept[count]
        else:
            index += 1
    total = int(0)
    for place in range(count):
        hit, name, earlier = kept[place], int(kept[place][7]) % FEATURES, int(0)
        while earlier < total:  # a mesh has more features than there are numbers
            is_taken = int(meetings.hits[encounter.env, encounter.slot, earlier][7]) == name
            name = wp.where(is_taken, (name + 1) % FEATURES, name)
            earlier = wp.where(is_taken, 0, earlier + 1)
        total = listed(meetings, encounter, total, new_hit(encounter.pose.p + _point(hit), _normal(hit), hit[6]), name)
    return total


@wp.func(inline=True)
def _tip_count(hulls: Hulls, encounter: Encounter) -> int:
    """The number of points of its core with which a guest can touch a plane."""
    guest = encounter.guest
    if guest.kind == HULL:
        return hulls.hulls[guest.hull].vertex_count
    is_single = guest.kind == ELLIPSOID or guest.arm == 0.0
    return wp.where(guest.kind == BOX, 8, wp.where(guest.kind == CYLINDER, 6, wp.where(is_single, 1, 2)))


@wp.func(inline=True)
def _tip(hulls: Hulls, encounter: Encounter, normal: wp.vec3, number: int) -> wp.vec3:
    """One of those points, from the guest's origin, in the host's axes."""
    guest, down = encounter.guest, -wp.quat_rotate_inv(encounter.pose.q, normal)
    signs = wp.vec3(float(number & 4) * 0.5, float(number & 2), float(number & 1) * 2.0) - wp.vec3(1.0)
    own = wp.cw_mul(signs, guest.extent)
    if guest.kind == HULL:
        own = hulls.vertices[hulls.hulls[guest.hull].first_vertex + number].point * guest.scale
    elif guest.kind == CYLINDER:
        own = rim_point(guest, third_of_a_turn(leading_spoke(down), number // 2), signs[2])
    elif guest.kind == ELLIPSOID:
        own = on_ellipsoid(guest.extent, down)
    return wp.transform_vector(encounter.pose, own)


@wp.func(inline=True)
def collide_with_plane(meetings: Meetings, hulls: Hulls, encounter: Encounter) -> int:
    """Returns the number of hits."""
    up, height, count = wp.vec3(0.0, 0.0, 1.0), encounter.pose.p[2] + 0.0, int(0)
    if not height - encounter.guest.reach < encounter.limit:
        return 0
    kept = wp.zeros(shape=wp.static(MOST_HITS + 1), dtype=vec8)
    for number in range(_tip_count(hulls, encounter)):
        tip = _tip(hulls, encounter, up, number)
        hit = sphere_hit(tip, encounter.guest.radius, up, height + tip[2])
        if hit.gap < encounter.limit:
            kept[count] = packed(hit.point, hit.normal, hit.gap, number)
            count = _thinned(kept, count, encounter)
    return _list_kept(meetings, encounter, kept, count)


@wp.func(inline=True)
def _surface_near(scenery: Scenery, mesh: Mesh, encounter: Encounter, point: wp.vec3, reach: float) -> wp.vec4:
    """The outward normal where the mesh is nearest, and a point's signed distance, which is inf beyond `reach`."""
    scale = encounter.host.scale + 0.0
    query = wp.mesh_query_point_sign_normal(mesh.tree, point / scale, reach / scale)
    if not query.result:
        return wp.vec4(0.0, 0.0, 1.0, wp.inf)
    corners = scenery.triangles[mesh.first_triangle + query.face]
    a = scenery.points[corners[0]]
    normal = wp.normalize(wp.cross(scenery.points[corners[1]] - a, scenery.points[corners[2]] - a))
    away = point - wp.mesh_eval_position(mesh.tree, query.face, query.u, query.v) * scale
    distance, sign = wp.length(away), wp.sign(query.sign)
    if mesh.is_closed == 0:
        looks_up = wp.transform_vector(encounter.frame, normal)[2] > 0.5
        sign = wp.where(looks_up and wp.dot(away, normal) < -0.7 * distance and distance < UNDER_A_SHEET, -1.0, 1.0)
    if distance > tolerance(encounter) and wp.abs(wp.dot(away, normal)) < 0.9999 * distance:
        normal = away * (sign / distance)
    elif wp.dot(away, normal) * sign < 0.0 and mesh.is_closed == 0:
        normal = -normal
    return wp.vec4(normal[0], normal[1], normal[2], sign * distance)


@wp.func(inline=True)
def collide_with_mesh(meetings: Meetings, scenery: Scenery, encounter: Encounter) -> int:
    """Returns the number of hits. A guest whose middle has sunk in is pushed out by its points, each its own way."""
    mesh, guest, origin = (
        scenery.meshes[encounter.host.hull],
        encounter.guest,
        wp.transform_get_translation(encounter.pose),
    )
    extras, low, high, middle = Extras(), wp.vec3(), wp.vec3(), wp.vec3()
    extras.hulls = scenery.hulls
    for side in range(wp.where(wp.isfinite(origin), 6, 0)):
        normal = wp.vec3()
        normal[side // 2] = wp.where(side % 2 == 0, 1.0, -1.0)
        point = deepest_point(extras, encounter, normal) - origin
        low, high, middle = wp.min(low, point), wp.max(high, point), middle + point / 6.0
    middle = wp.where(guest.kind == HULL, origin + middle, origin)
    kept, count = wp.zeros(shape=wp.static(MOST_HITS + 1), dtype=vec8), int(0)
    deepest = wp.where(mesh.is_closed != 0, _DEEPEST, UNDER_A_SHEET)
    around = _surface_near(scenery, mesh, encounter, middle, deepest)
    if around[3] <= 0.0:
        hit = sphere_hit(middle - origin, guest.radius, xyz(around), around[3])
        for number in range(_tip_count(scenery.hulls, encounter)):
            tip = _tip(scenery.hulls, encounter, xyz(around), number)
            surface = _surface_near(scenery, mesh, encounter, origin + tip, deepest + guest.reach)
            own = sphere_hit(tip, guest.radius, xyz(surface), surface[3])
            if own.gap < encounter.limit and wp.dot(own.normal, hit.normal) > -0.1:
                kept[count] = packed(own.point, own.normal, own.gap, number)
                count = _thinned(kept, count, encounter)
        if count == 0:  # as a plank that lies across a ridge
            kept[0] = packed(hit.point, hit.normal, hit.gap - wp.min(guest.extent), FEATURES - 1)
            count = int(1)
        return _list_kept(meetings, encounter, kept, count)
    spare, scale, face = wp.vec3(wp.min(encounter.limit, FARTHEST_AHEAD)), encounter.host.scale + 0.0, int(0)
    query = wp.mesh_query_aabb(mesh.tree, (origin + low - spare) / scale, (origin + high + spare) / scale)
    while wp.mesh_query_aabb_next(query, face):
        for index in range(
            collide_with_triangle(meetings, scenery, mesh, mesh.first_triangle + face, encounter, middle)
        ):
            found = meetings.hits[encounter.env, encounter.slot, index]
            kept[count] = packed(_point(found), _normal(found), found[6], (int(found[7]) + 67 * face) % FEATURES)
            count = _thinned(kept, count, encounter)
    return _list_kept(meetings, encounter, kept, count)
