"""Two solids that may touch, seen from one of them."""

import warp as wp

from isogym.backends.fused.detection.meetings import Hit, Meetings, packed
from isogym.backends.fused.detection.solids import Solid


@wp.struct
class Encounter:
    """A pair to collide. Its hits are found in the host's frame, with normals that point from the host into the
    guest.
    """

    host: Solid
    guest: Solid
    pose: wp.transform
    """The guest's pose in the host's frame."""
    limit: float
    """Hits with a smaller gap are listed, m."""
    frame: wp.transform
    """The host's pose in world axes, from the origin that `Meetings` measures from."""
    side: float
    """1 if the guest is the slot's first shape, or else -1."""
    env: int
    slot: int


@wp.func(inline=True)
def listed(meetings: Meetings, encounter: Encounter, count: int, hit: Hit, feature: int) -> int:
    """Add a hit after the slot's first `count`, if it is near enough. Returns the new count."""
    if not hit.gap < encounter.limit:
        return count
    point = wp.transform_point(encounter.frame, hit.point)
    normal = wp.transform_vector(encounter.frame, hit.normal) * encounter.side
    meetings.hits[encounter.env, encounter.slot, count] = packed(point, normal, hit.gap, feature)
    return count + 1


@wp.func(inline=True)
def tolerance(encounter: Encounter) -> float:
    """The distance within which two features count as one, so that they do not take turns from step to step, m."""
    return wp.min(1e-4, 4e-3 * wp.min(encounter.host.reach, encounter.guest.reach))


@wp.func(inline=True)
def free_share(meetings: Meetings, encounter: Encounter, count: int, travel: wp.vec3) -> float:
    """How much of this travel, in world axes, the guest can make before it could touch at one of the slot's hits."""
    share = float(1.0)
    for index in range(count):
        hit = meetings.hits[encounter.env, encounter.slot, index]
        closing = -encounter.side * wp.dot(wp.vec3(hit[3], hit[4], hit[5]), travel)
        if hit[6] < 2.0 * tolerance(encounter):
            return 0.0
        if closing > 0.0:
            share = wp.min(share, (hit[6] - tolerance(encounter)) / closing)
    return share


@wp.func(inline=True)
def take_back(meetings: Meetings, encounter: Encounter, count: int, travel: wp.vec3) -> None:
    """Restate the slot's hits for the guest as it was before this travel."""
    for index in range(count):
        hit = meetings.hits[encounter.env, encounter.slot, index]
        point, normal = wp.vec3(hit[0], hit[1], hit[2]), wp.vec3(hit[3], hit[4], hit[5])
        gap = hit[6] - encounter.side * wp.dot(normal, travel)
        meetings.hits[encounter.env, encounter.slot, index] = packed(point - travel, normal, gap, int(hit[7]))


@wp.func(inline=True)
def perpendicular(direction: wp.vec3) -> wp.vec3:
    """A unit vector across a unit direction. It turns smoothly while that direction stays near an axis."""
    other = wp.where(wp.abs(direction[0]) < 0.8, wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0))
    return wp.normalize(wp.cross(direction, other))
