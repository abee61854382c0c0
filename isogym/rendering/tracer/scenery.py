"""The visuals on the device, and the nearest one along a ray."""

import dataclasses
from typing import Any

import numpy as np
import warp as wp

from isogym.math.device import scaled, xyz
from isogym.model import pose_vector
from isogym.rendering.tracer.soft import Patches, bound_patches, hit_patch, make_patches
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import table
from isogym.sim.ground import GroundField
from isogym.sim.rays import RayShapes, hit_ground, hit_shape, miss, ray_shapes
from isogym.usd.visuals import STILL, Visual

_SPECK = 1e-9
"""The scale of a visual in the envs that do not have it."""
_LEAST_RADIUS = wp.constant(1e-7)
"""What is smaller is such a speck, or stands in for a deformable. A ray right through it goes on."""


@wp.struct
class Scenery:
    """A ball, as a vec4, is its centre and its radius."""

    shapes: RayShapes
    body: wp.array[int]
    offset: wp.array[wp.transform]
    own_ball: wp.array[wp.vec4]
    patches: Patches
    has_ground: bool
    ground: GroundField
    origin: wp.array[wp.vec3]
    scale: wp.array2d[float]
    pose: wp.array2d[wp.transform]
    """`[env, visual]`, in the env's frame."""
    ball: wp.array2d[wp.vec4]
    """Around each visual, and last around them all."""
    color: wp.array2d[wp.vec3]


def make_scenery(sim: SimulationContext, visuals: list[Visual], points: ProxyArray) -> tuple[Any, list[Any]]:
    """With the meshes, which must outlive it. `points` are the deformables' nodes, as the scene data has them."""
    scenery, device = Scenery(), sim.device
    scenery.patches = make_patches(sim, visuals, points)  # they stand for the deformables
    visuals = [dataclasses.replace(each, kind="sphere", size=(0.0,)) if each.nodes else each for each in visuals]
    scenery.shapes, meshes = ray_shapes(visuals, device)
    scenery.body = table([each.body for each in visuals], int, device)
    scenery.offset = table([pose_vector(each.pose) for each in visuals], wp.transform, device)
    scenery.own_ball = table([_ball_around(each) for each in visuals], wp.vec4, device)
    scenery.has_ground, scenery.ground = sim.model.ground is not None, sim.ground
    scenery.origin = sim.origins.warp
    for name, dtype in (("pose", wp.transform), ("ball", wp.vec4), ("color", wp.vec3)):
        setattr(scenery, name, sim.zeros(len(visuals) + 1, dtype=dtype, contiguous=True).warp)
    of_bodies = [robot.data.scale.torch for robot in sim.articulations for _ in range(robot.num_bodies)]
    scale = sim.zeros(len(visuals), contiguous=True)
    for index, each in enumerate(visuals):
        scale.torch[:, index] = 1.0 if each.body == STILL else of_bodies[each.body]
        if each.turn[1] > 1:
            scale.torch[np.flatnonzero(~each.is_in(np.arange(sim.num_envs))), index] = _SPECK
    scenery.scale = scale.warp
    return scenery, meshes


def _ball_around(visual: Visual) -> list[float]:
    if visual.kind != "mesh":
        return [0.0, 0.0, 0.0, sum(visual.size) if visual.kind == "capsule" else float(np.linalg.norm(visual.size))]
    centre = (visual.points.min(0) + visual.points.max(0)) / 2
    return [*centre, np.linalg.norm(visual.points - centre, axis=1).max()]


@wp.func(inline=True)
def place_visuals(env: int, scenery: Scenery, bodies: wp.array2d[wp.transform]) -> None:
    count, lowest, highest = scenery.body.shape[0], wp.vec3(wp.inf), wp.vec3(-wp.inf)
    for visual in range(count):
        ball = scenery.own_ball[visual] * scenery.scale[env, visual]
        pose = scaled(scenery.offset[visual], scenery.scale[env, visual])
        if scenery.body[visual] >= 0:
            body = bodies[env, scenery.body[visual]]
            pose = wp.transform(body.p - scenery.origin[env], body.q) * pose
        centre, radius = wp.transform_point(pose, xyz(ball)), ball[3]
        scenery.pose[env, visual] = pose
        scenery.ball[env, visual] = wp.vec4(centre[0], centre[1], centre[2], radius)
        lowest = wp.min(lowest, centre - wp.vec3(radius))
        highest = wp.max(highest, centre + wp.vec3(radius))
    bound_patches(env, scenery.patches)
    middle, reach = 0.5 * (lowest + highest), float(0.0)
    for visual in range(count):
        reach = wp.max(reach, wp.length(xyz(scenery.ball[env, visual]) - middle) + scenery.ball[env, visual][3])
    scenery.ball[env, count] = wp.vec4(middle[0], middle[1], middle[2], reach)


@wp.func(inline=True)
def _meets(ball: wp.vec4, start: wp.vec3, direction: wp.vec3, reach: float) -> bool:
    toward = xyz(ball) - start
    along = wp.clamp(wp.dot(toward, direction), 0.0, reach)
    return wp.length_sq(toward - direction * along) <= ball[3] * ball[3]


@wp.struct
class Hit:
    visual: int
    """The ground comes after the visuals, and a miss is -1."""
    distance: float
    normal: wp.vec3


@wp.func(inline=True)
def trace(env: int, scenery: Scenery, start: wp.vec3, direction: wp.vec3, reach: float) -> Hit:
    """Among this env's visuals alone."""
    count, nearest = scenery.body.shape[0], Hit()
    nearest.visual = -1
    nearest.distance = reach
    if _meets(scenery.ball[env, count], start, direction, reach):
        for visual in range(count):
            if _meets(scenery.ball[env, visual], start, direction, nearest.distance):
                pose = scenery.pose[env, visual]
                own_start = wp.quat_rotate_inv(pose.q, start - pose.p)
                own_direction, scale = wp.quat_rotate_inv(pose.q, direction), scenery.scale[env, visual]
                hit = hit_shape(scenery.shapes, visual, scale, own_start, own_direction, nearest.distance)
                if hit[3] < nearest.distance and scenery.ball[env, visual][3] > _LEAST_RADIUS:
                    nearest.visual = visual
                    nearest.distance = hit[3]
                    nearest.normal = wp.quat_rotate(pose.q, xyz(hit))
    for patch in range(scenery.patches.visual.shape[0]):
        if _meets(scenery.patches.ball[env, patch], start, direction, nearest.distance):
            hit = hit_patch(env, scenery.patches, patch, start, direction)
            if hit[3] < nearest.distance:
                nearest.visual = scenery.patches.visual[patch]
                nearest.distance = hit[3]
                nearest.normal = xyz(hit)
    hit = miss()
    if scenery.has_ground:
        hit = hit_ground(start, direction, scenery.ground, nearest.distance)
    if hit[3] < nearest.distance:
        nearest.visual = count
        nearest.distance = hit[3]
        nearest.normal = xyz(hit)
    return nearest
