"""A convex guest against one triangle of a mesh, which must not catch on the seams between triangles.

Alone, a triangle may push along any normal at its edges and corners. Within a mesh, a normal is true only if the
surface does not go on rising along it beyond that edge or corner. A false one gives way to the face's own.
"""

import warp as wp

from isogym.backends.fused.detection.encounters import Encounter, listed, tolerance
from isogym.backends.fused.detection.hulls import MOST_CORNERS
from isogym.backends.fused.detection.manifolds import list_manifold
from isogym.backends.fused.detection.meetings import FEATURES, Meetings, new_hit
from isogym.backends.fused.detection.meshes import Mesh, Scenery
from isogym.backends.fused.detection.separation import separate
from isogym.backends.fused.detection.solids import ELLIPSOID, TRIANGLE, Extras, Solid, support

_LEVEL = 2e-3
"""An edge that rises along a normal by less, in radians, lies across it."""
_ALIGNED = 1.0 - 0.5 * _LEVEL**2
_NEARLY = 1.0 - 0.5 * 0.02**2
"""A true normal whose cosine with the face's is greater becomes that, as slivers hide so small a rise."""


@wp.func(inline=True)
def deepest_point(extras: Extras, encounter: Encounter, normal: wp.vec3) -> wp.vec3:
    """The point of the guest's surface that lies farthest against a normal. Both are in the host's frame."""
    own = support(extras, encounter.guest, -wp.quat_rotate_inv(encounter.pose.q, normal))
    return wp.transform_point(encounter.pose, own) - normal * encounter.guest.radius


@wp.func(inline=True)
def _room_within(triangle: wp.mat33, normal: wp.vec3, point: wp.vec3) -> float:
    """How far inside a triangle's edges a point lies, seen along its normal."""
    room = float(wp.inf)
    for index in range(3):
        inward = wp.normalize(wp.cross(normal, triangle[(index + 1) % 3] - triangle[index]))
        room = wp.min(room, wp.dot(inward, point - triangle[index]))
    return room


@wp.func(inline=True)
def _is_true(scenery: Scenery, row: int, normal: wp.vec3) -> bool:
    """Whether the mesh does not rise along a normal beyond the edge or corner of this triangle that leads along it."""
    corners = scenery.triangles[row]
    points = wp.matrix_from_rows(scenery.points[corners[0]], scenery.points[corners[1]], scenery.points[corners[2]])
    top = int(wp.argmax(points * normal))
    for turn in range(1, 3):
        along = wp.normalize(points[(top + turn) % 3] - points[top])
        if wp.dot(along, normal) > -_LEVEL:  # it touches along this edge
            far = scenery.beyond[row][(top + 3 - turn) % 3]
            spoke = scenery.points[wp.max(far, 0)] - points[top]
            return far < 0 or wp.dot(wp.normalize(spoke - along * wp.dot(spoke, along)), normal) < _LEVEL
    for place in range(scenery.first_neighbour[corners[top]], scenery.first_neighbour[corners[top] + 1]):
        if wp.dot(wp.normalize(scenery.points[scenery.neighbours[place]] - points[top]), normal) > _LEVEL:
            return False
    return True


@wp.func(inline=True)
def collide_with_triangle(
    meetings: Meetings, scenery: Scenery, mesh: Mesh, row: int, whole: Encounter, middle: wp.vec3
) -> int:
    """Lists hits from the start of the slot, from the guest's origin and in the mesh's axes. Returns their number.

    `middle` is a point inside the guest and outside the mesh. It tells which side of a triangle the guest is on.
    """
    corners, origin, scale = scenery.triangles[row], wp.transform_get_translation(whole.pose), whole.host.scale + 0.0
    a = scenery.points[corners[0]] * scale - origin
    b = scenery.points[corners[1]] * scale - origin
    c = scenery.points[corners[2]] * scale - origin
    normal, extras = wp.normalize(wp.cross(b - a, c - a)), Extras()
    extras.hulls = scenery.hulls
    extras.triangle = wp.matrix_from_rows(a, b, c)
    if not wp.dot(middle - origin - a, normal) > 0.0:
        if mesh.is_closed != 0 or wp.length_sq(normal) < 0.5:
            return 0
        normal = -normal
        extras.triangle = wp.matrix_from_rows(a, c, b)
    host, encounter = Solid(), Encounter()
    host.kind = TRIANGLE
    host.reach = wp.max(wp.max(wp.length(a), wp.length(b)), wp.max(wp.length(c), whole.guest.reach))
    encounter.host = host
    encounter.guest = whole.guest
    encounter.pose = wp.transform(wp.vec3(), whole.pose.q)
    encounter.limit = whole.limit
    encounter.frame = wp.transform_identity()
    encounter.side = 1.0
    encounter.env = whole.env
    encounter.slot = whole.slot

    lowest, slack = deepest_point(extras, encounter, normal), tolerance(encounter)
    gap = wp.dot(lowest - a, normal)
    if not gap < encounter.limit:
        return 0
    is_smooth = encounter.guest.arm == 0.0 or encounter.guest.kind == ELLIPSOID
    on_face = new_hit(lowest - normal * (0.5 * gap), normal, gap)
    room, is_over = _room_within(extras.triangle, normal, wp.vec3()), bool(False)
    if room < -encounter.guest.reach - encounter.limit:
        return 0
    is_over = _room_within(extras.triangle, normal, lowest) > -0.1 * slack
    if is_smooth and is_over:
        return listed(meetings, encounter, 0, on_face, 0)
    deepest, is_exact, known_depth = new_hit(on_face.point, normal, gap), bool(is_over), float(wp.inf)
    if room < encounter.guest.reach:
        found = separate(extras, encounter)
        if not found.gap < encounter.limit:
            return 0
        facing = wp.dot(found.normal, normal)
        if facing > _ALIGNED and not is_smooth:
            deepest.gap = wp.min(found.gap, wp.max(gap, 2.0 * found.gap - slack))
        elif (facing > -_LEVEL or mesh.is_closed == 0) and _is_true(scenery, row, found.normal):
            deepest = found
            deepest.normal = wp.where(facing > _NEARLY and not is_smooth, normal, found.normal)
            is_exact = bool(True)
        elif is_smooth:
            return 0
        else:
            known_depth = 2.0 * wp.max(-found.gap, 0.0) + slack
    if is_smooth:
        deepest.point = deepest_point(extras, encounter, deepest.normal) - deepest.normal * (0.5 * deepest.gap)
        return listed(meetings, encounter, 0, deepest, 0)
    outlines = wp.zeros(shape=wp.static(2 * MOST_CORNERS), dtype=wp.vec3)
    points = wp.zeros(shape=wp.static(2 * MOST_CORNERS), dtype=wp.vec4)
    names = wp.zeros(shape=wp.static(2 * MOST_CORNERS), dtype=int)
    count, kept = list_manifold(meetings, extras, encounter, deepest, is_exact, outlines, points, names, False), int(0)
    for index in range(count):
        hit = meetings.hits[encounter.env, encounter.slot, index]
        is_kept = is_exact or int(hit[7]) != FEATURES - 1
        if is_kept and -hit[6] > known_depth:
            # A guest that lies on a step is far behind its riser, and yet near the surface.
            inside = origin + wp.vec3(hit[0], hit[1], hit[2]) + normal * (0.5 * hit[6])
            is_kept = not wp.mesh_query_point_no_sign(mesh.tree, inside / scale, -0.5 * hit[6] / scale).result
        if is_kept:
            meetings.hits[encounter.env, encounter.slot, kept] = hit
            kept += 1
    return kept
