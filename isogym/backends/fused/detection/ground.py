"""Contacts with the ground, in one kernel. A shape touches with its points, and at steps with its edges."""

import functools
from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.assets import Articulation
from isogym.backends.fused.detection import rims
from isogym.backends.fused.detection.absences import hide_from_ground, turn_table
from isogym.backends.fused.detection.as_mujoco.planes import feet_toward
from isogym.backends.fused.detection.hulls import RUN, Hull, Hulls
from isogym.backends.fused.detection.meetings import (
    FARTHEST_AHEAD,
    FEATURES,
    Hit,
    Meetings,
    new_meetings,
    packed,
    sphere_hit,
)
from isogym.backends.fused.detection.solids import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    HULL,
    KINDS,
    ROUND,
    Solid,
    on_ellipsoid,
    outfits,
    resized,
    solid_tables,
)
from isogym.backends.fused.detection.terrain import FACES, STEP, Faces, against_edge, faces_near, with_face
from isogym.backends.fused.detection.walks import Walks, motion_at, next_frame, plan_walks, root_frame
from isogym.backends.fused.links import ROOT
from isogym.backends.fused.margins import Margins
from isogym.math.device import scaled, xyz
from isogym.sim import Simulation
from isogym.sim.arrays import table
from isogym.sim.ground import FAR, GroundField, cell_at, height_field

_MOST_ON_A_FACE = 4


@wp.struct
class _Survey:
    """The shapes, and what each can reach of the ground from over a cell."""

    solids: wp.array[Solid]
    margins: wp.array[float]
    lookahead: float
    ceiling: wp.array2d[float]
    """The highest ground within `covered` of each cell."""
    has_steps: wp.array2d[wp.bool]
    """Whether there is a vertical face that near."""
    covered: float


class GroundDetection:
    """Lists the hits between the ground and the robots' shapes in `meetings`, with a slot for each shape.

    A hit is listed when its gap is less than the margin plus the distance that the shape can move in `lookahead`
    seconds. A shape that cannot move has none. A shape keeps four hits on a face and twelve in all, among them its
    deepest, so nothing is ever added to `overflows`. On a plane, `as_mujoco` picks MuJoCo's points.
    """

    def __init__(
        self,
        sim: Simulation,
        robots: Sequence[Articulation],
        *,
        lookahead: float,
        overflows: wp.array,
        as_mujoco: bool = False,
    ) -> None:
        from scipy.ndimage import maximum_filter  # slow to import

        models, ground = [robot.model for robot in robots], sim.model.ground
        field, survey = height_field(ground), _Survey()
        is_plane = field.corners.size == 4
        kinds = KINDS if is_plane else KINDS | {"ellipsoid": HULL}  # a terrain is met by points and edges
        as_mujoco &= is_plane
        solids, shapes = outfits(models, kinds, as_mujoco), [shape for model in models for shape in model.shapes]
        margin = Margins(sim.model).between
        margins = [margin(shape, ground) for shape in shapes]
        mounts = {
            index: solid.mount
            for index, solid in enumerate(solids)
            if solid.mount.link != ROOT or not models[solid.mount.robot].fixed_base
        }
        survey.solids, self._hulls = solid_tables(solids, sim.device)
        survey.margins, survey.lookahead = table(margins, float, sim.device), lookahead
        reach = max(
            (np.linalg.norm(solids[each].points, axis=1).max() + solids[each].radius for each in mounts), default=0.0
        )
        scale = max(max(model.scales, default=1.0) for model in models)
        cells = int(min((reach * scale + max(0.0, *margins)) / field.cell_size + 1, max(field.corners.shape[:2])))
        survey.covered = cells * field.cell_size if cells < max(field.corners.shape[:2]) else FAR
        for name, dtype, own in (("ceiling", float, field.corners.max(-1)), ("has_steps", bool, _steps(field.corners))):
            setattr(survey, name, table(maximum_filter(own, 2 * cells + 1), dtype, sim.device).reshape(own.shape))

        is_round = all(solids[index].kind == ROUND for index in mounts)
        faces = 1 if is_plane else FACES
        self.meetings = new_meetings(sim, len(solids), faces * (2 if is_round and faces == 1 else _MOST_ON_A_FACE))
        wp.to_torch(self.meetings.count).fill_(len(solids))
        numbers = wp.to_torch(table([(index, -1) for index in range(len(solids))], int, sim.device))
        wp.to_torch(self.meetings.shapes)[:] = numbers.view(-1, 2)
        self._sim, self._survey, self._turns = sim, survey, turn_table(shapes, sim.device)
        self._plan = plan_walks(robots, mounts, 1, sim.device) if mounts else None
        self._collide = _collider(
            *(any(solids[each].kind == kind for each in mounts) for kind in (CYLINDER, ELLIPSOID)), as_mujoco
        )

    def issue(self) -> None:
        """Send the kernel that fills `meetings` from the robots' current state."""
        if self._plan is not None:
            sim, lanes = self._sim, len(self._plan.walks)
            arguments = self._plan, self._survey, self._hulls, sim.ground, self.meetings
            sim.dispatcher.run(self._collide, *arguments, lanes=lanes, across_envs=sim.device != "cpu")
            if self._turns is not None:
                sim.dispatcher.run(hide_from_ground, self._turns, self.meetings.hit_count)


def _steps(corners: np.ndarray) -> np.ndarray:
    """The cells that meet the next along X or Y in a vertical face."""
    along = np.abs(corners[:-1, :, [1, 3]] - corners[1:, :, [0, 2]]).max(-1)
    across = np.abs(corners[:, :-1, [2, 3]] - corners[:, 1:, [0, 1]]).max(-1)
    return np.maximum(np.pad(along, [(0, 1), (0, 0)]), np.pad(across, [(0, 0), (0, 1)])) > 0.5 * STEP


@wp.struct
class _Landing:
    """A shape near the ground. Heights are the world's, and X and Y are from the root."""

    solid: Solid
    hull: Hull
    pose: wp.transform
    limit: float
    """Hits with a smaller gap are listed, m."""
    bottom: float
    top: float
    """The ground under it lies between these heights."""
    root_height: float
    env: int
    slot: int


@wp.func(inline=True)
def _area(a: wp.vec3, b: wp.vec3, c: wp.vec3, d: wp.vec3) -> float:
    """A score for four points in any order. It grows with their area, and with their spread where they lie in a
    line.
    """
    products = wp.vec3(
        wp.length_sq(wp.cross(a - b, c - d)), wp.length_sq(wp.cross(a - c, b - d)), wp.length_sq(wp.cross(a - d, b - c))
    )
    centre = 0.25 * (a + b + c + d)
    spread = wp.length_sq(a - centre) + wp.length_sq(b - centre) + wp.length_sq(c - centre) + wp.length_sq(d - centre)
    return wp.sqrt(wp.max(products)) + 0.01 * spread


@wp.func(inline=True)
def _place_among(meetings: Meetings, env: int, slot: int, count: int, point: wp.vec3, hit: Hit) -> int:
    """Where a hit goes, or -1. Of those with much the same normal, the deepest and the farthest apart stay."""
    places, gaps, found = wp.vec4i(), wp.vec4(), int(0)
    a, b, c, d = wp.vec3(), wp.vec3(), wp.vec3(), wp.vec3()
    shallowest, widest = int(-1), float(hit.gap)
    for index in range(count):
        other = meetings.hits[env, slot, index]
        if other[6] > widest:
            shallowest = index
            widest = other[6]
        if found < _MOST_ON_A_FACE and wp.dot(wp.vec3(other[3], other[4], other[5]), hit.normal) > 0.9:
            places = wp.vec4i(places[1], places[2], places[3], index)
            gaps = wp.vec4(gaps[1], gaps[2], gaps[3], other[6])
            a = b
            b = c
            c = d
            d = wp.vec3(other[0], other[1], other[2])
            found += 1
    if found < _MOST_ON_A_FACE:
        return wp.where(count < meetings.hits.shape[2], count, shallowest)
    deepest = wp.where(hit.gap < wp.min(gaps), -1, int(wp.argmin(gaps)))
    dropped, best = int(-1), wp.where(deepest < 0, -1.0, _area(a, b, c, d))
    for corner in range(found):
        area = _area(point, b, c, d)
        if corner != deepest and area > best:
            dropped = places[0]
            best = area
        places = wp.vec4i(places[1], places[2], places[3], places[0])
        spare = a
        a = b
        b = c
        c = d
        d = spare
    return dropped


@wp.func(inline=True)
def _listed(meetings: Meetings, landing: _Landing, count: int, hit: Hit, feature: int) -> int:
    """Add a hit to the slot's first `count`, if it is near enough and worth its room. Returns the new count."""
    if not hit.gap < landing.limit:
        return count
    env, slot, place, name = landing.env + 0, landing.slot + 0, count + 0, feature % FEATURES
    point = hit.point - wp.vec3(0.0, 0.0, landing.root_height)
    if count >= _MOST_ON_A_FACE:
        place = _place_among(meetings, env, slot, count, point, hit)
    index = wp.where(landing.solid.kind == HULL and place >= 0, 0, count)
    while index < count:  # a large hull has more features than there are numbers
        is_taken = int(meetings.hits[env, slot, index][7]) == name
        name = wp.where(is_taken, (name + 1) % FEATURES, name)
        index = wp.where(is_taken, 0, index + 1)
    if place >= 0:
        meetings.hits[env, slot, place] = packed(point, hit.normal, hit.gap, name)
    return wp.max(count, place + 1)


@wp.func(inline=True)
def _is_clear(landing: _Landing, ball: wp.vec4) -> bool:
    """Whether a ball in the shape's frame is too high to touch."""
    centre = wp.transform_point(landing.pose, xyz(ball) * landing.solid.scale)
    return centre[2] - ball[3] * landing.solid.scale - landing.limit >= landing.top


@wp.func(inline=True)
def _corner(solid: Solid, number: int) -> wp.vec3:
    """Of a box. The first two are a capsule's ends."""
    signs = wp.vec3(float(number & 4) * 0.5, float(number & 2), float(number & 1) * 2.0) - wp.vec3(1.0)
    return wp.cw_mul(signs, solid.extent)


@wp.func(inline=True)
def _collide_points(
    meetings: Meetings, hulls: Hulls, ground: GroundField, landing: _Landing, has_steps: bool, is_cylinder: bool
) -> int:
    """Lists the hits of a shape's corners, ends or rims with the ground's faces, and returns their number."""
    solid, is_level = landing.solid, landing.bottom == landing.top
    total = wp.where(solid.kind == BOX, 8, wp.where(solid.extent[2] > 0.0, 2, 1))
    if solid.kind == HULL:
        total = landing.hull.vertex_count
    if is_cylinder:
        total = wp.where(is_level, rims.LEVEL_POINTS, wp.where(has_steps, rims.STEPPED_POINTS, rims.UNEVEN_POINTS))
    count, number, reach = int(0), int(0), solid.radius + landing.limit
    while number < total:
        own, row = _corner(solid, number), landing.hull.first_vertex + number
        if solid.kind == HULL:
            if number % RUN == 0:  # noqa: SIM102
                if _is_clear(landing, hulls.vertex_balls[row // RUN]):
                    number += RUN
                    continue
            own = hulls.vertices[row].point * solid.scale
        centre = wp.transform_point(landing.pose, own)
        if is_cylinder:
            centre = rims.point_on_rim(ground, solid, landing.pose, number)
        if centre[2] - reach < landing.top:
            faces = with_face(Faces(), wp.vec3(0.0, 0.0, 1.0), centre[2] - landing.top)
            if not is_level:
                faces = faces_near(ground, centre, reach)
            for index in range(faces.count):
                face = wp.where(index == 0, faces.first, wp.where(index == 1, faces.second, faces.third))
                is_for_wall = is_cylinder and number >= rims.UNEVEN_POINTS
                if not is_for_wall or wp.dot(xyz(face), rims.wall_direction(number)) < -0.99:
                    hit = sphere_hit(centre, solid.radius, xyz(face), face[3])
                    count = _listed(meetings, landing, count, hit, FACES * number + index)
        number += 1
    return count


@wp.func(inline=True)
def _collide_feet(meetings: Meetings, hulls: Hulls, landing: _Landing) -> int:
    """Lists a shape's hits with a plane at MuJoCo's points, and returns their number."""
    up, count = wp.vec3(0.0, 0.0, 1.0), int(0)
    feet = feet_toward(hulls, landing.solid, -wp.quat_rotate_inv(landing.pose.q, up))
    for index in range(feet.count):
        centre = wp.transform_point(landing.pose, feet.points[index])
        hit = sphere_hit(centre, landing.solid.radius, up, centre[2] - landing.top)
        count = _listed(meetings, landing, count, hit, feet.names[index])
    return count


@wp.func(inline=True)
def _collide_edges(
    meetings: Meetings, hulls: Hulls, ground: GroundField, landing: _Landing, first: int, is_cylinder: bool
) -> int:
    """Lists the hits of a shape's edges with the edges of steps, after the slot's `first`. Returns the new count."""
    solid = landing.solid
    total = wp.where(is_cylinder, rims.TANGENTS, wp.where(solid.kind == BOX, 12, wp.where(solid.arm > 0.0, 1, 0)))
    if solid.kind == HULL:
        total = landing.hull.edge_count
    count, number, reach = first + 0, int(0), solid.radius + landing.limit
    while number < total:
        bit = 1 << ((number // 4) & 3)  # a box's edge joins two corners that differ in this
        start = ((number & 3) & (bit - 1)) | (((number & 3) & -bit) << 1)
        a, b, row = _corner(solid, start), _corner(solid, start | bit), landing.hull.first_edge + number
        if solid.kind == HULL:
            if number % RUN == 0:  # noqa: SIM102
                if _is_clear(landing, hulls.edge_balls[row // RUN]):
                    number += RUN
                    continue
            a = hulls.edge_ends[2 * row] * solid.scale
            b = hulls.edge_ends[2 * row + 1] * solid.scale
        a = wp.transform_point(landing.pose, a)
        b = wp.transform_point(landing.pose, b)
        low, high = wp.min(a, b) - wp.vec3(reach), wp.max(a, b) + wp.vec3(reach)
        if is_cylinder:
            low = landing.pose.p - wp.vec3(solid.reach + reach)
            high = landing.pose.p + wp.vec3(solid.reach + reach)
        first_cell, last_cell = cell_at(ground, low[0], low[1]), cell_at(ground, high[0], high[1])
        for axis in range(wp.where(low[2] < landing.top, 2, 0)):
            lines = wp.where(axis == 0, wp.vec2i(first_cell[0], last_cell[0]), wp.vec2i(first_cell[1], last_cell[1]))
            for line in range(lines[0] + 1, lines[1] + 1):
                if is_cylinder:
                    ends = rims.tangent_at_edge(ground, solid, landing.pose, number, axis, line)
                    a = wp.spatial_top(ends)
                    b = wp.spatial_bottom(ends)
                hit = against_edge(ground, axis, line, a, b, solid.radius)
                count = _listed(meetings, landing, count, hit, FEATURES // 2 + 64 * number + 32 * axis + line % 32)
        number += 1
    return count


@wp.func(inline=True)
def _heights_under(ground: GroundField, solid: Solid, pose: wp.transform, limit: float) -> wp.vec3:
    """The least and greatest height of the cells under a shape, and then the least height that it reaches."""
    axes = wp.quat_to_matrix(pose.q)
    span = wp.matrix_from_rows(wp.abs(axes[0]), wp.abs(axes[1]), wp.abs(axes[2])) * solid.extent
    span = wp.min(span + wp.vec3(solid.radius), wp.vec3(solid.reach)) + wp.vec3(limit)
    low, high = pose.p - span, pose.p + span
    first_cell, last_cell = cell_at(ground, low[0], low[1]), cell_at(ground, high[0], high[1])
    bottom, top = float(FAR), float(-FAR)
    for x in range(first_cell[0], last_cell[0] + 1):
        for y in range(first_cell[1], last_cell[1] + 1):
            heights = ground.corners[x, y]
            bottom = wp.min(bottom, wp.min(heights))
            top = wp.max(top, wp.max(heights))
    return wp.vec3(bottom, top, low[2])


@functools.cache
def _collider(has_cylinders: bool, has_ellipsoids: bool, as_mujoco: bool) -> wp.Function:
    """The ground's kernel, with the code of only these cases."""
    kinds = "_and_cylinders" * has_cylinders + "_and_ellipsoids" * has_ellipsoids + "_as_mujoco" * as_mujoco

    @wp.func(inline=True, name=f"collide_with_ground{kinds}")
    def collide(
        env: int, lane: int, plan: Walks, survey: _Survey, hulls: Hulls, field: GroundField, meetings: Meetings
    ) -> None:
        """A lane is a walk."""
        walk = plan.walks[lane]
        robot = plan.robots[walk.robot]
        root, scale = wp.transform_get_translation(robot.root_pose[env]), robot.scale[env] + 0.0
        # The ground is moved under the root, so that precision does not fall with the distance walked.
        ground = field
        ground.origin = field.origin - wp.vec2(root[0], root[1])
        frame = root_frame(env, robot, survey.lookahead > 0.0)
        for row in range(walk.first_step, walk.end_step):
            step = plan.steps[row]
            frame = next_frame(env, robot, step, frame, survey.lookahead > 0.0)
            for number in range(step.first_visit, step.end_visit):
                visit = plan.visits[number]
                solid, limit = resized(survey.solids[visit.solid], scale), survey.margins[visit.solid] + 0.0
                pose, count = frame.pose * scaled(visit.pose, scale), int(0)
                if survey.lookahead > 0.0:
                    motion = motion_at(frame, pose.p, solid.arm)
                    limit += wp.min(survey.lookahead * (wp.length(xyz(motion)) + motion[3]), FARTHEST_AHEAD)
                pose = wp.transform(pose.p + wp.vec3(0.0, 0.0, root[2]), pose.q)
                if wp.static(has_ellipsoids):  # noqa: SIM102
                    if solid.kind == ELLIPSOID:  # on a plane, it is its lowest point
                        lowest = on_ellipsoid(solid.extent, wp.quat_rotate_inv(pose.q, wp.vec3(0.0, 0.0, -1.0)))
                        pose, solid = wp.transform(wp.transform_point(pose, lowest), pose.q), Solid()
                cell, is_covered = cell_at(ground, pose.p[0], pose.p[1]), solid.reach + limit <= survey.covered
                ceiling = wp.where(is_covered, survey.ceiling[cell[0], cell[1]], ground.highest)
                if pose.p[2] - solid.reach - limit < ceiling:
                    heights = _heights_under(ground, solid, pose, limit)
                    if heights[2] < heights[1]:
                        landing = _Landing(
                            solid, Hull(), pose, limit, heights[0], heights[1], root[2], env, visit.solid
                        )  # type: ignore[call-arg]
                        if solid.kind == HULL:
                            landing.hull = hulls.hulls[solid.hull]
                        has_steps = heights[0] < heights[1] and (survey.has_steps[cell[0], cell[1]] or not is_covered)
                        is_cylinder = wp.static(has_cylinders) and solid.kind == CYLINDER
                        if wp.static(as_mujoco):
                            count = _collide_feet(meetings, hulls, landing)
                        else:
                            count = _collide_points(meetings, hulls, ground, landing, has_steps, is_cylinder)
                            if has_steps:
                                count = _collide_edges(meetings, hulls, ground, landing, count, is_cylinder)
                meetings.hit_count[env, visit.solid] = count

    return collide
