"""Contacts between shapes, in three kernels: place the shapes, cull the pairs, and collide those that are left."""

import enum
import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import Articulation
from isogym.backends.fused.detection.absences import hide_from_pairs, turn_table
from isogym.backends.fused.detection.as_mujoco.collider import cases_of, mujoco_tables, narrow_phase
from isogym.backends.fused.detection.as_mujoco.fields import slots_between
from isogym.backends.fused.detection.culling import (
    Group,
    Pair,
    Scene,
    cull_pairs,
    gap_limit,
    guest_in_host,
    place_solids,
)
from isogym.backends.fused.detection.encounters import Encounter, free_share, listed, take_back, tolerance
from isogym.backends.fused.detection.facets import deepest_point
from isogym.backends.fused.detection.hulls import MOST_CORNERS, Hulls, hull_tables
from isogym.backends.fused.detection.manifolds import MOST_HITS, list_manifold
from isogym.backends.fused.detection.meetings import Meetings, new_meetings, no_hit
from isogym.backends.fused.detection.meshes import Scenery, scenery_tables
from isogym.backends.fused.detection.rounds import PARALLEL, collide_cores, collide_with_primitive
from isogym.backends.fused.detection.scenery import collide_with_mesh, collide_with_plane
from isogym.backends.fused.detection.separation import separate, separate_boxes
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
    Outfit,
    capsule_around,
    distinct_hulls,
    on_ellipsoid,
    outfits,
    resized,
    solid_tables,
)
from isogym.backends.fused.detection.walks import is_wide, plan_walks
from isogym.backends.fused.margins import Margins
from isogym.math.device import xyz
from isogym.model import ShapePairs
from isogym.sim import Simulation
from isogym.sim.arrays import records, table

# Where threads are many, these bound the work of the slowest one.
_VISITS_A_WALK = 4
_PAIRS_A_GROUP = 7
_CULLING_LANES = 96
_COLLIDING_LANES = 32
_ADVANCES = 5
"""With a lookahead, a pair is collided again as its guest comes nearer, so that one which only passes by goes free."""
_SCENERY = (PLANE, MESH, FIELD)
_EXTRAS = {ELLIPSOID, *_SCENERY}
"""The kinds whose code a kernel has only if its scene has them."""


class _Need(enum.IntEnum):
    """The code that a pair needs. A scene's kernel has that of its neediest pair, and all before it."""

    ROUNDS = 0
    ROUND_ON_PRIMITIVE = 1
    OVERLAPPING_BOXES = 2
    ANY_CONVEX = 3


class PairDetection:
    """Lists the hits between shapes of an island's robots in `meetings`.

    `pairs` counts robots by their place in `robots`. A hit is listed when its gap is less than the pair's margin plus
    the distance that the shapes can close in `lookahead` seconds. There are six slots for each shape and 16 more, or
    `max_contacts` if that is more. Each pair that finds no slot adds one to `overflows[0]`.
    `as_mujoco` picks MuJoCo's points, with `multiccd` as its flag. A height field's pair may take several slots.
    """

    def __init__(
        self,
        sim: Simulation,
        robots: Sequence[Articulation],
        pairs: ShapePairs,
        *,
        lookahead: float,
        max_contacts: int | None,
        overflows: wp.array,
        as_mujoco: bool = False,
        multiccd: bool = True,
    ) -> None:
        models, is_split = [robot.model for robot in robots], is_wide(sim.device)
        solids, shapes = outfits(models, as_mujoco=as_mujoco), [shape for model in models for shape in model.shapes]
        slots = _in_slot_order(pairs, robots)
        counts = [slots_between(shapes[a], shapes[b]) if as_mujoco else 1 for a, b in slots]
        slots = [both for both, count in zip(slots, counts, strict=True) for _ in range(count)]
        margin_of = Margins(sim.model).between
        margins = [margin_of(shapes[a], shapes[b]) for a, b in slots]
        rows = [_pair_row(solids, *both, margin) for both, margin in zip(slots, margins, strict=True)]
        need = max(_need(solids[host], solids[guest], margin + lookahead > 0) for host, guest, _, margin in rows)
        extras = frozenset(solids[each].kind for both in slots for each in both) & _EXTRAS
        always_near = sum(solids[row[0]].kind in _SCENERY for row in rows)
        capacity = min(len(slots), max(16 + 6 * len(solids), max_contacts or 0) + always_near)
        groups, members = _groups(solids, slots, margins, _PAIRS_A_GROUP if is_split else len(slots))
        used = {*itertools.chain(*slots), *(bound for group in groups for bound in group[:2])}

        scene = Scene()
        scene.solids, hulls = solid_tables(solids, sim.device)
        scene.pairs, scene.groups = records(Pair, rows, sim.device), records(Group, groups, sim.device)
        scene.members, scene.lookahead = table(members, int, sim.device), lookahead
        scene.roots = sim.zeros(len(robots), dtype=wp.vec4).warp
        scene.poses = sim.zeros(len(solids), dtype=wp.transform).warp
        for name in ("balls", "spines", "motions")[: 3 if lookahead else 2]:
            setattr(scene, name, sim.zeros(len(solids), dtype=wp.vec4).warp)
        scene.near_count, scene.near = sim.zeros(dtype=wp.int32).warp, sim.zeros(capacity, dtype=wp.int32).warp

        is_wide_slot = need >= _Need.OVERLAPPING_BOXES or bool(extras - {ELLIPSOID})
        self.meetings = new_meetings(sim, capacity, MOST_HITS if is_wide_slot else 2)
        self._tables: Any = hulls
        if as_mujoco:
            clouds = [each.points for each in distinct_hulls(solids).values() if MESH in extras]
            self._scenery, self._trees = scenery_tables(solids, hull_tables(clouds, sim.device), sim.device)
            self._tables = mujoco_tables(hulls, self._scenery, shapes, counts, multiccd, sim.device)
            touch = narrow_phase(cases_of([(solids[row[0]].kind, solids[row[1]].kind) for row in rows]))
        else:
            if extras:
                self._tables, self._trees = scenery_tables(solids, hulls, sim.device)
            touch = _with_extras(_narrow_phase(need), extras) if extras else _narrow_phase(need)
        self._sim, self._scene, self._overflows = sim, scene, overflows
        self._plan = plan_walks(robots, {each: solids[each].mount for each in sorted(used)}, _VISITS_A_WALK, sim.device)
        self._collide, self._turns = _collider(touch, as_mujoco), turn_table(shapes, sim.device)
        self._lanes = (min(len(groups), _CULLING_LANES), min(capacity, _COLLIDING_LANES)) if is_split else (1, 1)

    def issue(self) -> None:
        """Send the kernels that fill `meetings` from the robots' current state."""
        run = functools.partial(self._sim.dispatcher.run, across_envs=self._sim.device != "cpu")
        culling, colliding = self._lanes
        run(place_solids, self._plan, self._scene, lanes=len(self._plan.walks))
        if self._turns is not None:
            self._sim.dispatcher.run(hide_from_pairs, self._turns, self._scene.balls)
        run(cull_pairs, culling, self._scene, lanes=culling)
        run(self._collide, colliding, self._scene, self._tables, self.meetings, self._overflows, lanes=colliding)


def _in_slot_order(pairs: ShapePairs, robots: Sequence[Articulation]) -> list[tuple[int, int]]:
    """The pairs by their shapes' numbers in the island, sorted by their bodies, with the earlier body first."""
    firsts = [0, *itertools.accumulate(len(robot.model.shapes) for robot in robots)]
    bodies = [(index, shape.body) for index, robot in enumerate(robots) for shape in robot.model.shapes]
    numbered = [(firsts[a] + ours, firsts[b] + theirs) for (a, b), own in pairs.items() for ours, theirs in own]
    ordered = [(a, b) if bodies[a] <= bodies[b] else (b, a) for a, b in numbered]
    return sorted(ordered, key=lambda both: (bodies[both[0]], bodies[both[1]], both))


def _pair_row(solids: list[Outfit], first: int, second: int, margin: float) -> tuple[int, int, float, float]:
    """A `Pair`'s fields. The host is the scenery, or the one that is not round, or else the larger."""
    both = solids[first], solids[second]
    ranks = [(each.kind in _SCENERY, each.kind != ROUND, round(float(each.extent.sum()), 6)) for each in both]
    return (first, second, -1.0, margin) if ranks[0] >= ranks[1] else (second, first, 1.0, margin)


def _need(host: Outfit, guest: Outfit, lists_gaps: bool) -> _Need:
    if {host.kind, guest.kind} & _EXTRAS:
        return _Need.ROUNDS
    if guest.kind == ROUND and host.kind != HULL:
        return _Need.ROUNDS if host.kind == ROUND else _Need.ROUND_ON_PRIMITIVE
    return _Need.OVERLAPPING_BOXES if host.kind == guest.kind == BOX and not lists_gaps else _Need.ANY_CONVEX


def _groups(
    solids: list[Outfit], slots: list[tuple[int, int]], margins: list[float], most: int
) -> tuple[list[tuple[Any, ...]], list[int]]:
    """The rows of `Scene.groups`, largest first, and `Scene.members`. It appends their bounds to `solids`."""
    by_links, carried = defaultdict(list), defaultdict(set)

    def carrier(shape: int) -> tuple[int, int, int]:
        mount = solids[shape].mount
        return mount.robot, mount.alternative, mount.link

    for index, both in enumerate(slots):
        links = [carrier(each) for each in both]
        by_links[tuple(links)].append(index)
        for link, shape in zip(links, both, strict=True):
            carried[link].add(shape)

    @functools.cache
    def link_bound(link: tuple[int, int, int]) -> int:
        solids.append(capsule_around([solids[each] for each in sorted(carried[link])]))
        return len(solids) - 1

    def bound(shapes: set[int]) -> int:
        return min(shapes) if len(shapes) == 1 else link_bound(carrier(min(shapes)))

    parts = [part.tolist() for own in by_links.values() for part in np.array_split(own, -(-len(own) // most))]
    groups: list[tuple[Any, ...]] = []
    members: list[int] = []
    for part in sorted(parts, key=len, reverse=True):
        bounds = [bound({slots[index][side] for index in part}) for side in range(2)]
        groups.append((*bounds, len(members), len(members) + len(part), max(margins[index] for index in part)))
        members += part
    return groups, members


@wp.func(inline=True)
def _encounter(env: int, slot: int, scene: Scene, pair: Pair) -> Encounter:
    host, guest, encounter = scene.solids[pair.host], scene.solids[pair.guest], Encounter()
    ours, theirs, frame = scene.roots[env, host.robot], scene.roots[env, guest.robot], scene.poses[env, pair.host]
    shift = xyz(theirs) - xyz(ours)
    encounter.host = resized(host, ours[3])
    encounter.guest = resized(guest, theirs[3])
    encounter.pose = guest_in_host(env, scene, pair, shift)
    encounter.limit = gap_limit(env, scene, pair.host, pair.guest, pair.margin)
    encounter.frame = wp.transform(wp.where(pair.side > 0.0, frame.p - shift, frame.p), frame.q)
    encounter.side = pair.side
    encounter.env = env
    encounter.slot = slot
    return encounter


@wp.func(inline=True)
def _travel(env: int, scene: Scene, pair: Pair) -> wp.vec3:
    """How far the guest moves past the host within the lookahead, in world axes."""
    if scene.lookahead == 0.0:
        return wp.vec3()
    host, guest = scene.motions[env, pair.host], scene.motions[env, pair.guest]
    return (xyz(guest) - xyz(host)) * scene.lookahead


@wp.func(inline=True)
def _collide_boxes(meetings: Meetings, hulls: Hulls, encounter: Encounter) -> int:
    deepest = separate_boxes(encounter)
    if not deepest.gap < encounter.limit:
        return 0
    corners = wp.zeros(shape=8, dtype=wp.vec3)
    points = wp.zeros(shape=MOST_HITS, dtype=wp.vec4)
    names = wp.zeros(shape=MOST_HITS, dtype=int)
    return list_manifold(meetings, hulls, encounter, deepest, False, corners, points, names, True)


@wp.func(inline=True)
def _collide_convex(meetings: Meetings, hulls: Hulls, encounter: Encounter) -> int:
    deepest, is_exact = no_hit(), bool(True)
    if encounter.host.kind == BOX and encounter.guest.kind == BOX:
        deepest = separate_boxes(encounter)
        is_exact = deepest.gap > tolerance(encounter) and deepest.gap < encounter.limit
    if is_exact:
        deepest = separate(hulls, encounter)
    if not deepest.gap < encounter.limit:
        return 0
    if encounter.guest.arm == 0.0:
        return listed(meetings, encounter, 0, deepest, 0)
    if encounter.host.kind == CYLINDER and encounter.guest.kind == CYLINDER:
        axis = wp.transform_vector(encounter.pose, wp.vec3(0.0, 0.0, 1.0))
        if wp.max(wp.abs(deepest.normal[2]), wp.abs(wp.dot(deepest.normal, axis))) < 0.4 * PARALLEL:
            # Side on side, they touch as capsules do.
            return collide_cores(meetings, encounter, wp.vec2(encounter.host.extent[0], encounter.guest.extent[0]))
    corners = wp.zeros(shape=wp.static(2 * MOST_CORNERS), dtype=wp.vec3)
    points = wp.zeros(shape=wp.static(2 * MOST_CORNERS), dtype=wp.vec4)
    names = wp.zeros(shape=wp.static(2 * MOST_CORNERS), dtype=int)
    return list_manifold(meetings, hulls, encounter, deepest, is_exact, corners, points, names, False)


@wp.func(inline=True)
def _collide_ellipsoid(meetings: Meetings, hulls: Hulls, encounter: Encounter) -> int:
    """It touches anything convex at one point, which the normal gives more exactly than the search does."""
    extras = Extras()
    extras.hulls = hulls
    hit = separate(extras, encounter)
    hit.point = on_ellipsoid(encounter.host.extent, hit.normal) + hit.normal * (0.5 * hit.gap)
    if encounter.host.kind != ELLIPSOID:
        hit.point = deepest_point(extras, encounter, hit.normal) - hit.normal * (0.5 * hit.gap)
    return listed(meetings, encounter, 0, hit, 0)


@functools.cache
def _narrow_phase(need: _Need) -> wp.Function:
    has_primitives, has_polytopes = need >= _Need.ROUND_ON_PRIMITIVE, need >= _Need.OVERLAPPING_BOXES
    collide_polytopes = _collide_convex if need == _Need.ANY_CONVEX else _collide_boxes

    @wp.func(inline=True, name=f"touch_{need.name.lower()}")
    def touch(meetings: Meetings, hulls: Hulls, encounter: Encounter) -> int:
        hits = int(0)
        if encounter.host.kind == ROUND:
            hits = collide_cores(meetings, encounter, wp.vec2(encounter.host.radius, encounter.guest.radius))
        elif encounter.guest.kind == ROUND and encounter.host.kind != HULL:
            if wp.static(has_primitives):
                hits = collide_with_primitive(meetings, encounter)
        else:
            if wp.static(has_polytopes):
                hits = collide_polytopes(meetings, hulls, encounter)
        return hits

    return touch


@functools.cache
def _with_extras(usual: wp.Function, extras: frozenset[int]) -> wp.Function:
    has_ellipsoids, has_planes, has_meshes = (kind in extras for kind in (ELLIPSOID, PLANE, MESH))

    @wp.func(inline=True, name=f"{usual.key}_and_kinds_{'_'.join(map(str, sorted(extras)))}")
    def touch(meetings: Meetings, scenery: Scenery, encounter: Encounter) -> int:
        hits = int(0)
        if encounter.host.kind == MESH:
            if wp.static(has_meshes):
                hits = collide_with_mesh(meetings, scenery, encounter)
        elif encounter.host.kind == PLANE:
            if wp.static(has_planes):
                hits = collide_with_plane(meetings, scenery.hulls, encounter)
        elif encounter.host.kind == ELLIPSOID or encounter.guest.kind == ELLIPSOID:
            if wp.static(has_ellipsoids):
                hits = _collide_ellipsoid(meetings, scenery.hulls, encounter)
        else:
            hits = usual(meetings, scenery.hulls, encounter)
        return hits

    return touch


@functools.cache
def _collider(touch: wp.Function, takes_row: bool) -> wp.Function:
    """The kernel that collides the near pairs by `touch`.

    Culling lists them in any order, so each takes its rank for its slot, and a step repeats bit for bit. With a
    lookahead, the guest advances conservatively: as far along its travel as it can go without touching at any hit.
    """

    @wp.func(inline=True, name=touch.key.replace("touch", "collide"))
    def collide(
        env: int, lane: int, lanes: int, scene: Scene, tables: Any, meetings: Meetings, overflows: wp.array[int]
    ) -> None:
        """The lanes take the near pairs in turn. A pair's slot is its rank among them."""
        found, most_advances = scene.near_count[env], wp.where(scene.lookahead > 0.0, _ADVANCES, 1)
        count = wp.min(found, scene.near.shape[1])
        if lane == 0:
            meetings.count[env] = count
            if found > count:
                wp.atomic_add(overflows, 0, found - count)
        for place in range(lane, count, lanes):
            index, slot = scene.near[env, place], int(0)
            for other in range(count):
                slot += wp.where(scene.near[env, other] < index, 1, 0)
            pair = scene.pairs[index]
            encounter, hits, share = _encounter(env, slot, scene, pair), int(0), float(0.0)
            travel, start = _travel(env, scene, pair), encounter.pose
            for advance in range(most_advances):
                if wp.static(takes_row):
                    hits = touch(meetings, tables, encounter, index)
                else:
                    hits = touch(meetings, tables, encounter)
                if advance == most_advances - 1:
                    break
                further = share + free_share(meetings, encounter, hits, travel)
                if further == share or not further < 1.0:
                    break
                share = further
                encounter.pose = wp.transform(start.p + wp.quat_rotate_inv(encounter.frame.q, travel * share), start.q)
            if share > 0.0:
                take_back(meetings, encounter, hits, travel * share)
            meetings.shapes[env, slot] = wp.where(
                pair.side > 0.0, wp.vec2i(pair.guest, pair.host), wp.vec2i(pair.host, pair.guest)
            )
            meetings.hit_count[env, slot] = hits

    return collide
