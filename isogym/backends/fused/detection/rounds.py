"""A sphere or capsule against another, a box or a cylinder. Each hit is that of one ball on its core."""

import warp as wp

from isogym.backends.fused.detection.encounters import Encounter, listed, tolerance
from isogym.backends.fused.detection.meetings import Hit, Meetings, sphere_hit
from isogym.backends.fused.detection.solids import CYLINDER, Solid
from isogym.math.device import xyz

PARALLEL = 0.05
"""The sine of the angle within which two cores may lie along each other."""
_TINY = 1e-24
_HALVINGS = 18


@wp.func(inline=True)
def nearest_shares(a: wp.vec3, b: wp.vec3, offset: wp.vec3) -> wp.vec2:
    """The s and t in [-1, 1] that bring `s a` and `offset + t b` nearest. Either segment may be a point.

    It takes s from the two endless lines, then the best t for that s, and then the best s for that t, each clamped.
    """
    across, both = wp.cross(a, b), wp.dot(a, b)
    s = wp.clamp(wp.dot(wp.cross(offset, b), across) / wp.max(wp.length_sq(across), _TINY), -1.0, 1.0)
    t = wp.clamp((both * s - wp.dot(b, offset)) / wp.max(wp.length_sq(b), _TINY), -1.0, 1.0)
    return wp.vec2(wp.clamp((both * t + wp.dot(a, offset)) / wp.max(wp.length_sq(a), _TINY), -1.0, 1.0), t)


@wp.func(inline=True)
def _between_balls(height: float, centre: wp.vec3, radii: wp.vec2, fallback: wp.vec3) -> Hit:
    """The hit between the guest's ball at `centre` and the host's at `height` on its axis."""
    apart = centre - wp.vec3(0.0, 0.0, height)
    distance = wp.length(apart)
    return sphere_hit(centre, radii[1], wp.where(distance > 1e-7, apart / distance, fallback), distance - radii[0])


@wp.func(inline=True)
def collide_cores(meetings: Meetings, encounter: Encounter, radii: wp.vec2, parallel: float = PARALLEL) -> int:
    """Two segments along Z, swollen by the host's and the guest's radius. Returns the number of hits, up to 2."""
    half, offset = encounter.host.extent[2], wp.transform_get_translation(encounter.pose)
    axis = wp.transform_vector(encounter.pose, wp.vec3(0.0, 0.0, 1.0))
    tip, sine = axis * encounter.guest.extent[2], wp.length(wp.vec2(axis[0], axis[1]))
    across = wp.where(sine > 1e-6, wp.vec3(-axis[1], axis[0], 0.0) / sine, wp.vec3(1.0, 0.0, 0.0))
    shares = nearest_shares(wp.vec3(0.0, 0.0, half), tip, offset)
    nearest = _between_balls(half * shares[0], offset + tip * shares[1], radii, across)
    low, high = wp.max(-half, offset[2] - wp.abs(tip[2])), wp.min(half, offset[2] + wp.abs(tip[2]))
    if sine < parallel and high - low > tolerance(encounter):
        # They rest on both ends of the stretch that they share, unless they cross between those.
        lower = _between_balls(low, offset + axis * ((low - offset[2]) / axis[2]), radii, across)
        upper = _between_balls(high, offset + axis * ((high - offset[2]) / axis[2]), radii, across)
        if wp.min(lower.gap, upper.gap) < wp.min(nearest.gap + 0.5 * tolerance(encounter), encounter.limit):
            return listed(meetings, encounter, listed(meetings, encounter, 0, lower, 1), upper, 2)
    return listed(meetings, encounter, 0, nearest, 0)


@wp.func(inline=True)
def _surface(solid: Solid, point: wp.vec3) -> wp.vec4:
    """The outward normal of a box or cylinder where it is nearest to a point, and then the signed distance."""
    beyond, spoke = wp.abs(point) - solid.extent, wp.vec2(wp.sign(point[0]), 0.0)
    if solid.kind == CYLINDER:  # a box in the half plane through its axis and the point
        aside = wp.length(wp.vec2(point[0], point[1]))
        beyond = wp.vec3(aside - solid.extent[0], -wp.inf, beyond[2])
        spoke = wp.where(aside > 1e-9, wp.vec2(point[0], point[1]) / aside, spoke)
    distance, way = wp.max(beyond), wp.max(beyond, wp.vec3())
    if distance > 1e-9:
        distance = wp.length(way)
        way /= distance
    elif beyond[2] == distance:
        way = wp.vec3(0.0, 0.0, 1.0)
    else:
        way = wp.where(beyond[0] == distance, wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0))
    sideways = spoke[1] * way[0] + wp.sign(point[1]) * way[1]
    return wp.vec4(spoke[0] * way[0], sideways, wp.sign(point[2]) * way[2], distance)


@wp.func(inline=True)
def _ball_on(encounter: Encounter, centre: wp.vec3) -> Hit:
    surface = _surface(encounter.host, centre)
    return sphere_hit(centre, encounter.guest.radius, xyz(surface), surface[3])


@wp.func(inline=True)
def span_in_ball(start: wp.vec3, run: wp.vec3, radius: float) -> wp.vec2:
    """The t between which |start + t run| < radius. The first is the greater if there are none."""
    square = wp.max(wp.length_sq(run), _TINY)
    middle = -wp.dot(start, run) / square
    spare = radius * radius - wp.length_sq(start + run * middle)
    half = wp.sqrt(wp.max(spare, 0.0) / square)
    return wp.where(spare > 0.0, wp.vec2(middle - half, middle + half), wp.vec2(wp.inf, -wp.inf))


@wp.func(inline=True)
def _narrowed(span: wp.vec2, start: wp.vec3, run: wp.vec3, radius: float) -> wp.vec2:
    """A span of a segment, cut to where that lies within a slab or a tube. If it does nowhere, the span stays."""
    within = span_in_ball(start, run, radius)
    both = wp.vec2(wp.max(span[0], within[0]), wp.min(span[1], within[1]))
    return wp.where(both[0] < both[1], both, span)


@wp.func(inline=True)
def _span_over_face(host: Solid, centre: wp.vec3, tip: wp.vec3, normal: wp.vec3) -> wp.vec2:
    """The t in [-1, 1] between which `centre + t tip` lies over the face that is nearest to a normal."""
    span, facing = wp.vec2(-1.0, 1.0), int(wp.argmax(wp.abs(normal)))
    for axis in range(3):
        mask = wp.vec3()
        mask[axis] = 1.0
        is_bound = axis != facing
        if host.kind == CYLINDER:
            is_cap = wp.abs(normal[2]) > 0.7071
            is_bound = axis == wp.where(is_cap, 0, 2)
            mask[1] = mask[0]
        if is_bound:
            span = _narrowed(span, wp.cw_mul(centre, mask), wp.cw_mul(tip, mask), host.extent[axis])
    return span


@wp.func(inline=True)
def deepest_ball(encounter: Encounter, centre: wp.vec3, tip: wp.vec3) -> tuple[Hit, float]:
    """The hit of a round guest's deepest ball `centre + t tip` on a box or cylinder, and its t.

    The signed distance is convex along the core, so halving on the sign of its slope finds it.
    """
    low, high = float(-1.0), float(1.0)
    before, after = _surface(encounter.host, centre - tip), _surface(encounter.host, centre + tip)
    if wp.dot(xyz(before), tip) >= 0.0:
        high = low
        after = before
    elif wp.dot(xyz(after), tip) <= 0.0:
        low = high
        before = after
    else:
        for _ in range(_HALVINGS):
            middle = 0.5 * (low + high)
            surface = _surface(encounter.host, centre + tip * middle)
            if wp.dot(xyz(surface), tip) < 0.0:
                low = middle
                before = surface
            else:
                high = middle
                after = surface
    normal, distance = xyz(after), after[3]
    if low < high:
        # Under an edge the slope jumps. The way out is the blend of both sides' normals that is square to the core.
        falling, rising = wp.dot(xyz(before), tip), wp.dot(xyz(after), tip)
        blend = wp.lerp(xyz(before), xyz(after), falling / (falling - rising))
        if wp.length_sq(blend) > 0.25:
            normal = wp.normalize(blend)
            distance = distance / wp.length(blend)
        elif wp.dot(xyz(before), centre) > wp.dot(normal, centre):
            normal = xyz(before)
    return sphere_hit(centre + tip * high, encounter.guest.radius, normal, distance), high


@wp.func(inline=True)
def collide_with_primitive(meetings: Meetings, encounter: Encounter) -> int:
    """A round guest on a box or cylinder. Returns the number of hits, up to 2.

    One is that of the deepest ball, and the other is at the far end of the stretch that lies over the same face.
    """
    centre = wp.transform_get_translation(encounter.pose)
    if encounter.guest.extent[2] == 0.0:
        return listed(meetings, encounter, 0, _ball_on(encounter, centre), 0)
    tip = wp.transform_vector(encounter.pose, encounter.guest.extent)
    deepest, high = deepest_ball(encounter, centre, tip)
    if not deepest.gap < encounter.limit:
        return 0
    span = _span_over_face(encounter.host, centre, tip, deepest.normal)
    first, second = _ball_on(encounter, centre + tip * span[0]), _ball_on(encounter, centre + tip * span[1])
    if wp.max(first.gap, second.gap) >= wp.min(deepest.gap + 0.1 * tolerance(encounter), encounter.limit):
        if high - span[0] < span[1] - high:
            first = deepest
        else:
            second = deepest
    if wp.length(second.point - first.point) < tolerance(encounter) or wp.dot(first.normal, second.normal) < 0.5:
        return listed(meetings, encounter, 0, deepest, wp.where(high > 0.0, 1, 0))
    return listed(meetings, encounter, listed(meetings, encounter, 0, first, 0), second, 1)
