"""The exact normal between an ellipsoid and another solid.

A search goes by the gap, which changes with the square of the normal's error, so in float32 it stops near 1e-3 radians.
Newton's method goes by the offset between the two farthest points, which is along the normal once that is right.
"""

import warp as wp

from isogym.backends.fused.detection.as_mujoco.features import feature_toward
from isogym.backends.fused.detection.encounters import Encounter
from isogym.backends.fused.detection.hulls import Hulls
from isogym.backends.fused.detection.meetings import Hit, new_hit
from isogym.backends.fused.detection.solids import BOX, CYLINDER, ELLIPSOID, HULL, Extras, Solid, on_ellipsoid, support

_ROUNDS = 5


@wp.struct
class _Patch:
    """The core's farthest point along a direction is `middle + t half`, for some t in [-1, 1]."""

    middle: wp.vec3
    half: wp.vec3
    radii: wp.mat33
    """How `middle` moves as the direction turns."""


@wp.func(inline=True)
def _patch(hulls: Hulls, solid: Solid, direction: wp.vec3) -> _Patch:
    patch = _Patch()
    if solid.kind == ELLIPSOID:
        patch.middle = on_ellipsoid(solid.extent, direction)
        squares = wp.diag(wp.cw_mul(solid.extent, solid.extent)) - wp.outer(patch.middle, patch.middle)
        patch.radii = squares / wp.dot(patch.middle, direction)
    elif solid.kind == BOX or solid.kind == HULL:
        feature = feature_toward(hulls, solid, direction)
        patch.middle = 0.5 * (feature.tip + feature.partner)
        patch.half = 0.5 * (feature.tip - feature.partner)
    else:
        patch.half = wp.vec3(0.0, 0.0, solid.extent[2])
        if solid.kind == CYLINDER:
            spoke = wp.vec3(direction[0], direction[1], 0.0)
            around = wp.normalize(wp.vec3(-spoke[1], spoke[0], 0.0))
            patch.middle = wp.normalize(spoke) * solid.extent[0]
            patch.radii = wp.outer(around, around) * (solid.extent[0] / wp.max(wp.length(spoke), 1e-3))
    return patch


@wp.func(inline=True)
def polished(extras: Extras, encounter: Encounter, found: Hit) -> Hit:
    """A hit that involves an ellipsoid, with its normal refined. It stays as found if that would not raise the gap.

    The offset between the two farthest points must lie along the normal n. Turning n by δ moves that offset by the sum
    of the two surfaces' radii of curvature times δ, so each round solves for the δ that cancels its part across n.
    """
    host, guest, turn = encounter.host, encounter.guest, wp.quat_to_matrix(encounter.pose.q)
    normal, rounds, size = found.normal * 1.0, int(0), wp.min(host.reach, guest.reach)
    while rounds < _ROUNDS:
        ours, theirs = _patch(extras.hulls, host, normal), _patch(extras.hulls, guest, -normal * turn)
        apart, half = encounter.pose.p + turn * theirs.middle - ours.middle, ours.half + turn * theirs.half
        across = wp.identity(3, float) - wp.outer(normal, normal)
        radii = ours.radii + turn * theirs.radii * wp.transpose(turn) + across * wp.max(found.gap + guest.radius, 0.0)
        yielding = wp.inverse(radii / size + wp.outer(normal, normal)) * across / size
        normal += yielding * apart
        share = -wp.dot(normal, half) / wp.max(wp.dot(half, yielding * half), 1e-20)
        normal = wp.normalize(normal + yielding * half * wp.clamp(share, -1.0, 1.0))
        rounds += 1
    farthest = encounter.pose.p + turn * support(extras, guest, -normal * turn) - support(extras, host, normal)
    gap = wp.dot(farthest, normal) - guest.radius
    if not gap > found.gap - 2e-7 * (host.reach + guest.reach):
        normal = found.normal
        gap = found.gap
    if host.kind == ELLIPSOID:
        return new_hit(on_ellipsoid(host.extent, normal) + normal * (0.5 * gap), normal, gap)
    lowest = encounter.pose.p + turn * on_ellipsoid(guest.extent, -normal * turn)
    return new_hit(lowest - normal * (0.5 * gap), normal, gap)
