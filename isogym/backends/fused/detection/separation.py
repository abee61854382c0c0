"""The direction in which two convex solids are farthest apart, or overlap least.

The gap along a unit n is g(n) = min n·(b - a), over the points a of the host and b of the guest. Its greatest value is
their signed distance. Each function returns that n and g as a `Hit`, or no hit once g passes the encounter's limit.
"""

from typing import Any

import warp as wp

from isogym.backends.fused.detection.encounters import Encounter, perpendicular, tolerance
from isogym.backends.fused.detection.meetings import Hit, new_hit, no_hit
from isogym.backends.fused.detection.solids import support
from isogym.math.device import xyz

_MOST_POINTS = 48
_MOST_FACES = 2 * _MOST_POINTS
_MOST_EDGES = 32
_MOST_DESCENTS = 32


@wp.func(inline=True)
def separate_boxes(encounter: Encounter) -> Hit:
    """Tries the 15 separating axes of two boxes: three face normals of each, and the nine crossings of their edges.

    Along a unit n the gap is `|n·offset| - Σ |n·axis| half side`, summed over both boxes' axes. A face wins a near tie,
    so that a resting box's normal does not flicker. If the boxes are apart, the gap may be too low.
    """
    ours, theirs, offset = encounter.host.extent, encounter.guest.extent, wp.transform_get_translation(encounter.pose)
    axes = wp.transpose(wp.quat_to_matrix(encounter.pose.q))
    sizes = wp.matrix_from_rows(wp.abs(axes[0]), wp.abs(axes[1]), wp.abs(axes[2]))
    on_host = wp.abs(offset) - ours - theirs * sizes
    on_guest = wp.abs(axes * offset) - theirs - sizes * ours
    if not wp.max(wp.max(on_host), wp.max(on_guest)) < encounter.limit:
        return no_hit()
    normal, gap, slack = wp.vec3(), wp.max(on_host), 0.2 * tolerance(encounter)
    for axis in range(3):
        if on_host[axis] == gap:
            normal = wp.vec3()
            normal[axis] = 1.0
    for axis in range(3):
        if on_guest[axis] == wp.max(on_guest) and on_guest[axis] > gap + slack + 0.02 * wp.abs(gap):
            normal = axes[axis]
            gap = on_guest[axis]
    needed = wp.min(gap + slack + 0.05 * wp.abs(gap), encounter.limit)
    for axis in range(3):
        for other in range(3):
            edge = wp.vec3()
            edge[axis] = 1.0
            across = wp.cross(edge, axes[other])
            spans = wp.dot(wp.abs(across), ours) + wp.dot(wp.abs(axes * across), theirs)
            apart, length = wp.abs(wp.dot(across, offset)) - spans, wp.length(across)
            if length > 3e-3 and apart > needed * length:
                normal = across / length
                gap = apart / length
                needed = gap
    nearest = wp.max(wp.min(offset, ours), -ours)
    return new_hit(nearest, normal * wp.sign(wp.dot(normal, offset)), gap)


@wp.struct
class _Probe:
    """A point b - a of the cores' Minkowski difference, and its a."""

    apart: wp.vec3
    on_host: wp.vec3


@wp.func(inline=True)
def _probe(hulls: Any, encounter: Encounter, normal: wp.vec3) -> _Probe:
    """The point of the Minkowski difference that lies least far along `normal`, and so gives g(normal)."""
    probe = _Probe()
    probe.on_host = support(hulls, encounter.host, normal)
    on_guest = support(hulls, encounter.guest, -wp.quat_rotate_inv(encounter.pose.q, normal))
    probe.apart = wp.transform_point(encounter.pose, on_guest) - probe.on_host
    return probe


@wp.func(inline=True)
def _weights(a: wp.vec3, b: wp.vec3, c: wp.vec3) -> wp.vec3:
    """The barycentric coordinates of the origin's projection on a triangle's plane, or -1 if it has no area."""
    normal = wp.cross(b - a, c - a)
    area = wp.length_sq(normal)
    if not area > 1e-12 * wp.length_sq(b - a) * wp.length_sq(c - a):
        return wp.vec3(-1.0)
    of_b, of_c = wp.dot(wp.cross(c - a, a), normal) / area, wp.dot(wp.cross(a, b - a), normal) / area
    return wp.vec3(1.0 - of_b - of_c, of_b, of_c)


@wp.func(inline=True)
def _expand(hulls: Any, encounter: Encounter, precision: float) -> Hit:
    """The cores' least overlap, by the expanding polytope algorithm. It stops at any direction that parts them.

    The cores overlap where the origin lies within their Minkowski difference, and the least way out is to its nearest
    surface. A polytope of probes grows inside the difference, from both sides of a triangle, always through the face
    that the origin is least far inside. It has found the surface once a probe gets no farther than that face.
    """
    points = wp.zeros(shape=_MOST_POINTS, dtype=wp.vec3)
    on_host = wp.zeros(shape=_MOST_POINTS, dtype=wp.vec3)
    planes = wp.zeros(shape=_MOST_FACES, dtype=wp.vec4)  # the inward normal n, and the least n·x over the polytope
    faces = wp.zeros(shape=_MOST_FACES, dtype=int)  # three points, a byte each
    edges = wp.zeros(shape=_MOST_EDGES, dtype=int)
    normal = wp.normalize(encounter.pose.p + wp.vec3(3.0, 5.0, 7.0) * precision)
    best, face_count, nearest = new_hit(wp.vec3(), normal, -wp.inf), int(0), int(0)
    for count in range(_MOST_POINTS):
        probe = _probe(hulls, encounter, normal)
        gap = wp.dot(probe.apart, normal)
        if gap > best.gap:
            best = new_hit(probe.on_host, normal, gap)
        if not gap < 4.0 * precision:
            return new_hit(probe.on_host, normal, gap)
        points[count] = probe.apart
        on_host[count] = probe.on_host
        if count < 3:  # two opposite points, and then one on either side of their line
            normal = wp.where(count == 1, perpendicular(wp.normalize(points[1] - points[0])), -normal)
            continue
        edge_count, apex = int(0), count + 0
        if count == 3:
            apex = wp.where(wp.dot(points[2] + points[3] - 2.0 * points[0], normal) > 0.0, 2, 3)
            edges[0] = 1
            edges[1] = 1 << 8
            edge_count = int(2)
        elif planes[nearest][3] - gap < precision or count == _MOST_POINTS - 1:
            break
        face = int(0)
        while face < face_count:  # the faces that see the new point go, and leave a horizon
            plane = planes[face]
            if wp.dot(xyz(plane), probe.apart) - plane[3] > 0.1 * precision:
                face += 1
                continue
            corners = int(faces[face])
            face_count -= 1
            faces[face] = faces[face_count]
            planes[face] = planes[face_count]
            for _ in range(wp.min(count, 3)):  # a count that Warp does not unroll
                twin, place = ((corners & 255) << 8) | ((corners >> 8) & 255), int(0)
                while place < edge_count and edges[wp.min(place, _MOST_EDGES - 1)] != twin:
                    place += 1
                if place < edge_count:
                    edge_count -= 1
                    edges[place] = edges[edge_count]
                elif edge_count < _MOST_EDGES:
                    edges[edge_count] = corners & 65535
                    edge_count += 1
                corners = (corners >> 8) | ((corners & 255) << 16)
        for edge in range(wp.min(edge_count, _MOST_FACES - face_count)):
            start = points[edges[edge] & 255]
            inward = wp.normalize(wp.cross(points[edges[edge] >> 8] - start, points[apex] - start))
            if wp.length_sq(inward) > 0.5:
                planes[face_count] = wp.vec4(inward[0], inward[1], inward[2], wp.dot(inward, start))
                faces[face_count] = edges[edge] | (apex << 16)
                face_count += 1
        if face_count == 0:
            return best
        nearest = int(0)
        for other in range(1, face_count):
            if planes[other][3] > planes[nearest][3]:
                nearest = other
        normal = xyz(planes[nearest])
    i, j, k = faces[nearest] & 255, (faces[nearest] >> 8) & 255, faces[nearest] >> 16
    weights = _weights(points[i], points[j], points[k])
    if wp.max(weights) > 0.0:
        best.point = on_host[i] + (on_host[j] - on_host[i]) * weights[1] + (on_host[k] - on_host[i]) * weights[2]
    return best


@wp.func(inline=True)
def _nearest_on_edge(a: _Probe, b: _Probe) -> _Probe:
    run, nearest = b.apart - a.apart, _Probe()
    square = wp.max(wp.length_sq(run), 1e-24)
    share = wp.clamp(-wp.dot(a.apart, run) / square, 0.0, 1.0)
    nearest.apart = wp.where(share < 1.0, a.apart + run * share, b.apart)
    if 0.0 < share < 1.0:  # rounding along a long edge would turn a short vector
        nearest.apart = nearest.apart - run * (wp.dot(nearest.apart, run) / square)
    nearest.on_host = wp.lerp(a.on_host, b.on_host, share)
    return nearest


@wp.func(inline=True)
def _nearest_on_triangle(new: _Probe, a: _Probe, b: _Probe) -> _Probe:
    """A triangle's point that is nearest to the origin. The edge from `a` to `b` is known to be no nearer than the
    rest.
    """
    weights = _weights(new.apart, a.apart, b.apart)
    if wp.min(weights) >= 0.0:
        normal, nearest = wp.normalize(wp.cross(a.apart - new.apart, b.apart - new.apart)), _Probe()
        nearest.apart = normal * wp.dot(normal, new.apart)
        nearest.on_host = new.on_host + (a.on_host - new.on_host) * weights[1] + (b.on_host - new.on_host) * weights[2]
        return nearest
    first, second = _nearest_on_edge(new, a), _nearest_on_edge(new, b)
    return wp.where(wp.length_sq(first.apart) < wp.length_sq(second.apart), first, second)


@wp.func(inline=True)
def _descend(hulls: Any, encounter: Encounter, parting: Hit, precision: float) -> Hit:
    """The distance of cores that `parting` shows to be apart, by Gilbert, Johnson and Keerthi's descent.

    The nearest point of a triangle of probes bounds the distance from above, and each probe's gap bounds it from below.
    A round probes toward that point and keeps the best triangle, until the bounds meet.
    """
    a, b, c, nearest = _Probe(), _Probe(), _Probe(), _Probe()
    best, normal, distance = new_hit(parting.point, parting.normal, parting.gap), parting.normal * 1.0, float(wp.inf)
    for count in range(_MOST_DESCENTS):
        new = _probe(hulls, encounter, normal)
        gap = wp.dot(new.apart, normal)
        if gap > best.gap:
            best = new_hit(new.on_host, normal, gap)
        if not gap < encounter.limit + encounter.guest.radius or distance - gap < precision:
            break
        if count == 0:
            a = new
            b = new
            c = new
        before = distance
        kept = a
        also_kept = b
        for _ in range(wp.clamp(count, 1, 3)):
            candidate = _nearest_on_triangle(new, a, b)
            if wp.length(candidate.apart) < distance:
                distance = wp.length(candidate.apart)
                nearest = candidate
                kept = a
                also_kept = b
            spare = a
            a = b
            b = c
            c = spare
        if not 0.0 < distance < before:
            break
        a = new
        b = kept
        c = also_kept
        normal = nearest.apart / distance
    return new_hit(nearest.on_host, best.normal, best.gap)


@wp.func(inline=True)
def separate(hulls: Any, encounter: Encounter) -> Hit:
    """The deepest hit of any two solids, of which only the guest may be round. `hulls` are `Hulls` or `Extras`."""
    precision = 1e-5 * encounter.guest.reach + 4e-7 * encounter.host.reach
    cores = _expand(hulls, encounter, precision)
    if cores.gap >= 4.0 * precision and cores.gap < encounter.limit + encounter.guest.radius:
        cores = _descend(hulls, encounter, cores, precision)
    gap = cores.gap - encounter.guest.radius
    return new_hit(cores.point + cores.normal * (0.5 * gap), cores.normal, gap)
