"""The visuals on the device, and the nearest one along a ray."""

# mypy does not know that a Warp struct takes its fields as arguments.
# mypy: disable-error-code="call-arg"

import numpy as np
import warp as wp

from isogym.math.device import scaled, xyz
from isogym.rendering.tracer.bvh import walk
from isogym.rendering.tracer.soft import PATCH, Patches, bound_patches, hit_patch, make_patches, patch_normal
from isogym.rendering.tracer.solids import Solid, Solids, make_solids
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import records, struct_fields, table, uploaded
from isogym.sim.ground import GroundField
from isogym.sim.rays import MESH, hit_ground, hit_primitive
from isogym.usd.visuals import STILL, Visual

_SPECK = 1e-9
"""The scale of a solid in the envs that do not have it."""
LEAST_RADIUS = wp.constant(1e-7)
"""What is smaller is such a speck. A ray right through it goes on."""


@wp.struct
class Scenery:
    """A ball, as a vec4, is its centre and its radius. `bvh` describes the nodes and triangles."""

    solids: wp.array[Solid]
    nodes: wp.array[wp.vec4]
    triangles: wp.array[wp.vec4]
    visual_of_triangle: wp.array[int]
    patches: Patches
    first_soft_triangle: int
    has_ground: bool
    is_ground_level: bool
    ground: GroundField
    ground_edges: wp.array[wp.vec4]
    """As `parse_ground_edges` gives them."""
    ground_visual: int
    """It comes after the visuals."""
    origin: wp.array[wp.vec3]
    scale: wp.array2d[float]
    pose: wp.array2d[wp.transform]
    """`[env, solid]`, in the env's frame."""
    ball: wp.array2d[wp.vec4]
    """Around each solid, and last around them all."""


def make_scenery(sim: SimulationContext, visuals: list[Visual], points: ProxyArray) -> tuple[Scenery, Solids]:
    """With its tables on the host. `points` are the deformables' nodes, as the scene data has them."""
    scenery, solids, device = Scenery(), make_solids(visuals), sim.device
    scenery.patches, scenery.first_soft_triangle = make_patches(sim, visuals, points), solids.first_soft
    if solids.rows:
        scenery.solids = records(Solid, solids.rows, device)
    if len(solids.nodes):
        scenery.nodes = uploaded(solids.nodes.reshape(-1, 4), wp.vec4, device)
    if len(solids.triangles):
        scenery.triangles = uploaded(solids.triangles.reshape(-1, 4), wp.vec4, device)
        scenery.visual_of_triangle = uploaded(solids.sources[:, 0], int, device)
    ground = sim.model.ground
    scenery.has_ground, scenery.is_ground_level = ground is not None, not (ground and ground.terrain)
    scenery.ground, scenery.ground_visual, scenery.origin = sim.ground, len(visuals), sim.origins.warp
    for name, dtype in (("pose", wp.transform), ("ball", wp.vec4)):
        setattr(scenery, name, sim.zeros(len(solids.rows) + 1, dtype=dtype, contiguous=True).warp)
    of_bodies = [robot.data.scale.torch for robot in sim.articulations for _ in range(robot.num_bodies)]
    scale = sim.zeros(len(solids.rows), contiguous=True)
    for index, each in enumerate(solids.owners):
        scale.torch[:, index] = 1.0 if each.body == STILL else of_bodies[each.body]
        if each.turn[1] > 1:
            scale.torch[np.flatnonzero(~each.is_in(np.arange(sim.num_envs))), index] = _SPECK
    scenery.scale = scale.warp
    return scenery, solids


def outline_ground(scenery: Scenery, edges: np.ndarray, device: str) -> None:
    """Draw a level ground only within these edges, as `parse_ground_edges` gives them."""
    scenery.has_ground = scenery.has_ground and bool(edges[:, 3].all())
    if len(edges):
        scenery.ground_edges = table(edges, wp.vec4, device)


def with_endless_ground(scenery: Scenery) -> Scenery:
    """The same arrays, for a video. The ground carries a robot beyond the edges at which its file stops drawing it."""
    endless = Scenery()
    for name in struct_fields(Scenery).keys() - {"ground_edges"}:
        setattr(endless, name, getattr(scenery, name))
    return endless


@wp.func(inline=True)
def body_pose(env: int, scenery: Scenery, bodies: wp.array2d[wp.transform], body: int) -> wp.transform:
    """In the env's frame, from the scene data. What never moves has the env's own."""
    if body < 0:
        return wp.transform_identity()
    return wp.transform(bodies[env, body].p - scenery.origin[env], bodies[env, body].q)


@wp.func(inline=True)
def place_visuals(env: int, scenery: Scenery, bodies: wp.array2d[wp.transform]) -> None:
    """Move an env's solids and their bounds to where the scene data has their bodies."""
    count, lowest, highest = scenery.solids.shape[0], wp.vec3(wp.inf), wp.vec3(-wp.inf)
    for index in range(count):
        solid, scale = scenery.solids[index], scenery.scale[env, index]
        pose = body_pose(env, scenery, bodies, solid.body) * scaled(solid.offset, scale)
        centre, radius = wp.transform_point(pose, 0.5 * scale * (solid.lower + solid.upper)), solid.radius * scale
        scenery.pose[env, index] = pose
        scenery.ball[env, index] = wp.vec4(centre[0], centre[1], centre[2], radius)
        lowest = wp.min(lowest, centre - wp.vec3(radius))
        highest = wp.max(highest, centre + wp.vec3(radius))
    bound_patches(env, scenery.patches)
    middle, reach = 0.5 * (lowest + highest), float(0.0)
    for index in range(count):
        reach = wp.max(reach, wp.length(xyz(scenery.ball[env, index]) - middle) + scenery.ball[env, index][3])
    scenery.ball[env, count] = wp.vec4(middle[0], middle[1], middle[2], reach)


@wp.func(inline=True)
def _meets(ball: wp.vec4, start: wp.vec3, direction: wp.vec3, reach: float) -> bool:
    toward = xyz(ball) - start
    along = wp.clamp(wp.dot(toward, direction), 0.0, reach)
    return wp.length_sq(toward - direction * along) <= ball[3] * ball[3]


@wp.struct
class Hit:
    """The nearest surface that a ray has met so far."""

    visual: int
    """The ground comes after the visuals, and a miss is -1."""
    solid: int
    """-1 for the ground and for a deformable."""
    triangle: int
    """-1 for the ground and for a primitive."""
    distance: float
    normal: wp.vec3
    """Of the flat triangle or the primitive, in the env's frame. It faces the ray."""


@wp.func(inline=True)
def nothing_within(reach: float) -> Hit:
    """A miss, from which a search starts."""
    return Hit(-1, -1, -1, reach, wp.vec3())


@wp.func(inline=True)
def hit_solid(
    env: int, scenery: Scenery, index: int, start: wp.vec3, direction: wp.vec3, nearest: Hit, any_will_do: bool
) -> Hit:
    """The hit on one solid if that is nearer than `nearest`, and else `nearest`. The direction has unit length."""
    solid, pose, scale = scenery.solids[index], scenery.pose[env, index], scenery.scale[env, index]
    own_start, own_direction = wp.quat_rotate_inv(pose.q, start - pose.p), wp.quat_rotate_inv(pose.q, direction)
    if solid.kind != MESH:
        hit = hit_primitive(solid.kind, solid.size * scale, own_start, own_direction)
        if hit[3] < nearest.distance:
            return Hit(solid.visual, index, -1, hit[3], wp.quat_rotate(pose.q, xyz(hit)))
        return nearest
    # The walk starts just outside the mesh's ball, where small triangles lose less to rounding.
    shrink = 1.0 / scale
    own_start *= shrink
    skipped = wp.max(wp.dot(0.5 * (solid.lower + solid.upper) - own_start, own_direction) - 1.01 * solid.radius, 0.0)
    own_start += own_direction * skipped
    reach = nearest.distance * shrink - skipped
    found = walk(scenery.nodes, scenery.triangles, solid.root, own_start, own_direction, reach, any_will_do)
    triangle = int(found[1])
    if triangle < 0:
        return nearest
    normal = wp.cross(xyz(scenery.triangles[3 * triangle + 1]), xyz(scenery.triangles[3 * triangle + 2]))
    normal = wp.quat_rotate(pose.q, wp.normalize(normal) * -wp.sign(wp.dot(normal, own_direction)))
    return Hit(scenery.visual_of_triangle[triangle], index, triangle, (skipped + found[0]) * scale, normal)


@wp.func(inline=True)
def hit_the_rest(env: int, scenery: Scenery, start: wp.vec3, direction: wp.vec3, so_far: Hit) -> Hit:
    """As `hit_solid`, for the deformables and the ground."""
    nearest = so_far
    for patch in range(scenery.patches.visual.shape[0]):
        if _meets(scenery.patches.ball[env, patch], start, direction, nearest.distance):
            found = hit_patch(env, scenery.patches, patch, start, direction)
            if found[0] < nearest.distance:
                triangle = PATCH * patch + int(found[1])
                normal = patch_normal(env, scenery.patches, triangle, direction)
                visual = scenery.patches.visual[patch]
                nearest = Hit(visual, -1, scenery.first_soft_triangle + triangle, found[0], normal)
    if not scenery.has_ground:
        return nearest
    if scenery.is_ground_level:
        height = start[2] - scenery.ground.highest
        if 0.0 < height < -direction[2] * nearest.distance:
            distance = -height / direction[2]
            for index in range(scenery.ground_edges.shape[0]):
                edge, point = scenery.ground_edges[index], start + direction * distance
                if wp.abs(edge[0] * point[0] + edge[1] * point[1] + edge[2]) > edge[3]:
                    return nearest
            return Hit(scenery.ground_visual, -1, -1, distance, wp.vec3(0.0, 0.0, 1.0))
        return nearest
    hit = hit_ground(start, direction, scenery.ground, nearest.distance)
    if hit[3] < nearest.distance:
        return Hit(scenery.ground_visual, -1, -1, hit[3], xyz(hit))
    return nearest


@wp.func(inline=True)
def _search(env: int, scenery: Scenery, start: wp.vec3, direction: wp.vec3, reach: float, any_will_do: bool) -> Hit:
    count, nearest = scenery.solids.shape[0], nothing_within(reach)
    if _meets(scenery.ball[env, count], start, direction, reach):
        for index in range(count):
            ball = scenery.ball[env, index]
            if _meets(ball, start, direction, nearest.distance) and ball[3] > LEAST_RADIUS:
                if any_will_do and scenery.solids[index].is_translucent != 0:
                    continue
                nearest = hit_solid(env, scenery, index, start, direction, nearest, any_will_do)
                if any_will_do and nearest.visual >= 0:
                    return nearest
    return hit_the_rest(env, scenery, start, direction, nearest)


@wp.func(inline=True)
def trace(env: int, scenery: Scenery, start: wp.vec3, direction: wp.vec3, reach: float) -> Hit:
    """The nearest hit along a unit direction, among this env's visuals alone."""
    return _search(env, scenery, start, direction, reach, False)


@wp.func(inline=True)
def is_blocked(env: int, scenery: Scenery, start: wp.vec3, direction: wp.vec3, reach: float) -> bool:
    """Whether `trace` would hit anything that casts a shadow, which is quicker to find."""
    return _search(env, scenery, start, direction, reach, True).visual >= 0
