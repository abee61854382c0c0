"""The narrow phase, which has the code of only those kinds of pairs that its scene has."""

import enum
import functools
from collections.abc import Sequence

import warp as wp

from isogym.backends.fused.detection.as_mujoco.convex import collide_boxes, spread
from isogym.backends.fused.detection.as_mujoco.ellipsoids import polished
from isogym.backends.fused.detection.as_mujoco.fields import Fields, collide_with_field, field_tables
from isogym.backends.fused.detection.as_mujoco.planes import feet_toward
from isogym.backends.fused.detection.encounters import Encounter, listed
from isogym.backends.fused.detection.hulls import Hulls
from isogym.backends.fused.detection.meetings import FEATURES, Meetings, no_hit, sphere_hit
from isogym.backends.fused.detection.meshes import Scenery
from isogym.backends.fused.detection.rounds import collide_cores, collide_with_primitive, deepest_ball
from isogym.backends.fused.detection.scenery import collide_with_mesh
from isogym.backends.fused.detection.separation import separate
from isogym.backends.fused.detection.solids import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    FIELD,
    HULL,
    MESH,
    PLANE,
    ROUND,
    Extras,
)
from isogym.model import Shape
from isogym.sim.arrays import uploaded

_PARALLEL = 1e-6
"""Only capsules that are parallel but for rounding touch twice."""


@wp.struct
class Tables:
    hulls: Hulls
    scenery: Scenery
    """A concave mesh meets the same hulls by our own faces."""
    fields: Fields
    turns: wp.array[wp.vec2i]
    """For each row of the pairs, its place among the rows of the same two shapes, and their number."""
    multiccd: bool


def mujoco_tables(
    hulls: Hulls, scenery: Scenery, shapes: Sequence[Shape], counts: Sequence[int], multiccd: bool, device: str
) -> Tables:
    """`counts` are the rows that each pair has."""
    tables, turns = Tables(), [(place, count) for count in counts for place in range(count)]
    tables.hulls, tables.scenery, tables.fields = hulls, scenery, field_tables(shapes, device)
    tables.turns, tables.multiccd = uploaded(turns, wp.vec2i, device), multiccd
    return tables


class Case(enum.IntEnum):
    ROUNDS = 0
    ROUND_ON_BOX = 1
    BOXES = 2
    CONVEX = 3
    ON_PLANE = 4
    ON_FIELD = 5
    ON_MESH = 6


@wp.func(inline=True)
def _case(host: int, guest: int) -> int:
    case = int(3)
    if host == PLANE or host == FIELD or host == MESH:  # noqa: SIM109
        case = 4 if host == PLANE else 5 if host == FIELD else 6
    elif host == ROUND:
        case = 0
    elif host == BOX and (guest == ROUND or guest == BOX):  # noqa: SIM109
        case = 1 if guest == ROUND else 2
    return case


def cases_of(kinds: Sequence[tuple[int, int]]) -> frozenset[Case]:
    """Of pairs with these kinds of host and guest."""
    return frozenset(Case(_case.func(*both)) for both in set(kinds))


@wp.func(inline=True)
def _collide_with_plane(meetings: Meetings, hulls: Hulls, encounter: Encounter) -> int:
    up, count = wp.vec3(0.0, 0.0, 1.0), int(0)
    if encounter.pose.p[2] - encounter.guest.reach < encounter.limit:
        feet = feet_toward(hulls, encounter.guest, -wp.quat_rotate_inv(encounter.pose.q, up))
        for index in range(feet.count):
            centre = wp.transform_point(encounter.pose, feet.points[index])
            hit = sphere_hit(centre, encounter.guest.radius, up, centre[2])
            count = listed(meetings, encounter, count, hit, feet.names[index] % FEATURES)
    return count


@wp.func(inline=True)
def _rank(kind: int) -> int:
    """MuJoCo's first geom is the one whose kind comes first, or else the earlier."""
    return wp.where(kind == ROUND, 0, wp.where(kind == CYLINDER, 1, wp.where(kind == HULL, 3, 2)))


@wp.func(inline=True)
def _collide_convex(meetings: Meetings, hulls: Hulls, encounter: Encounter, spreads: bool) -> int:
    host, guest, extras, hit = encounter.host, encounter.guest, Extras(), no_hit()
    extras.hulls = hulls
    if host.kind == CYLINDER and guest.kind == ROUND:
        hit, _ = deepest_ball(encounter, encounter.pose.p, wp.transform_vector(encounter.pose, guest.extent))
    else:
        hit = separate(extras, encounter)
    if not hit.gap < encounter.limit:
        return 0
    if host.kind == ELLIPSOID or guest.kind == ELLIPSOID:
        hit = polished(extras, encounter, hit)
    elif spreads and guest.arm > 0.0:
        host_leads = wp.where(host.kind == guest.kind, encounter.side < 0.0, _rank(host.kind) < _rank(guest.kind))
        count = spread(meetings, hulls, encounter, hit.normal, host_leads)
        if count > 0:
            return count
    return listed(meetings, encounter, 0, hit, 0)


@functools.cache
def narrow_phase(cases: frozenset[Case]) -> wp.Function:
    """It lists the hits of one row of the pairs, and returns their number."""
    name = "_".join(["touch_as_mujoco", *(each.name.lower() for each in sorted(cases))])

    @wp.func(inline=True, name=name)
    def touch(meetings: Meetings, tables: Tables, encounter: Encounter, row: int) -> int:
        case, hulls, hits = _case(encounter.host.kind, encounter.guest.kind), tables.hulls, int(0)
        if case == 0:
            hits = collide_cores(meetings, encounter, wp.vec2(encounter.host.radius, encounter.guest.radius), _PARALLEL)
        elif case == 1:
            if wp.static(Case.ROUND_ON_BOX in cases):
                hits = collide_with_primitive(meetings, encounter)
        elif case == 2:
            if wp.static(Case.BOXES in cases):
                hits = collide_boxes(meetings, hulls, encounter)
        elif case == 3:
            if wp.static(Case.CONVEX in cases):
                hits = _collide_convex(meetings, hulls, encounter, tables.multiccd)
        elif case == 4:
            if wp.static(Case.ON_PLANE in cases):
                hits = _collide_with_plane(meetings, hulls, encounter)
        elif case == 5:
            if wp.static(Case.ON_FIELD in cases):
                hits = collide_with_field(meetings, hulls, tables.fields, encounter, tables.turns[row])
        elif wp.static(Case.ON_MESH in cases):
            hits = collide_with_mesh(meetings, tables.scenery, encounter)
        return hits

    return touch
