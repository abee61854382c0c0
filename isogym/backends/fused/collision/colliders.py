"""A robot's shapes as tables, and the pass that lists their contacts with the ground."""

import itertools

import numpy as np
import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, pose_in_parent
from isogym.backends.fused.collision.contact_list import ContactList, add_to_face, complete, restart
from isogym.backends.fused.collision.groups import contact_groups
from isogym.backends.fused.collision.terrain import FACES, collide_segment, collide_sphere, sphere_hit
from isogym.sim import SimulationContext
from isogym.sim.arrays import table
from isogym.sim.ground import FAR, GroundField, cell_at, height_field, surface_in, surface_normal
from isogym.usd import ArticulationModel, Shape
from isogym.usd.frames import pose_vector
from isogym.usd.hulls import hull_faces

_RIM_POINTS = 10
_CYLINDER_SIDES = 12
_KEYS_A_SHAPE = 8192


@wp.struct
class Colliders:
    """Each shape is some points and edges, swollen by a radius. A cylinder's points depend on its pose."""

    body: wp.array[int]
    group: wp.array[int]
    """-1 for a shape that cannot move."""
    pose: wp.array[wp.transform]
    size: wp.array[wp.vec4]
    """The swelling, the reach, a capsule's or cylinder's half length, and a cylinder's radius."""
    extent: wp.array[wp.vec3]
    """Half the sides of a box that holds the points."""
    first_point: wp.array[int]
    points: wp.array[wp.vec3]
    first_edge: wp.array[int]
    edge_ends: wp.array[wp.vec3]
    ceiling: wp.array2d[float]
    """The highest ground that a shape over each cell can reach."""
    ground_material: wp.vec2
    link_pose: wp.array2d[wp.transform]
    """From the root link's origin."""


def _skeleton(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Points, and pairs of points."""
    if shape.vertices is not None:
        faces = hull_faces(shape.vertices)
        edges = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
        return shape.vertices, shape.vertices[edges]
    if shape.kind == "box":
        edges = np.array([(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit])
        corners = np.array(list(itertools.product(*[(-half, half) for half in shape.size])))
        return corners, corners[edges]
    if shape.kind == "sphere":
        return np.zeros((1, 3)), np.zeros((0, 2, 3))
    ends = np.outer([-1, 1], [0, 0, shape.size[1]])
    if shape.kind == "capsule":
        return ends, ends[None]
    angles = np.linspace(0, 2 * np.pi, _CYLINDER_SIDES, endpoint=False)
    rims = ends[:, None] + shape.size[0] * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    around = np.stack([rims, np.roll(rims, 1, axis=1)], axis=2).reshape(-1, 2, 3)
    return np.zeros((_RIM_POINTS, 3)), np.concatenate([around, rims.transpose(1, 0, 2)])


def _size(shape: Shape) -> tuple[float, ...]:
    radius, half = (*shape.size, 0.0)[:2] if shape.kind in ("sphere", "capsule", "cylinder") else (0.0, 0.0)
    return (0.0, shape.reach, half, radius) if shape.kind == "cylinder" else (radius, shape.reach, half, 0.0)


def make_colliders(sim: SimulationContext, model: ArticulationModel) -> Colliders:
    colliders, shapes, ground, groups = Colliders(), model.shapes, sim.model.ground, contact_groups(model)[1]
    points, edges = zip(*map(_skeleton, shapes), strict=True)
    tables = {
        "body": ([shape.body for shape in shapes], int),
        "group": ([groups.get(index, -1) for index in range(len(shapes))], int),
        "pose": ([pose_vector(shape.pose) for shape in shapes], wp.transform),
        "size": ([_size(shape) for shape in shapes], wp.vec4),
        "extent": (
            [np.abs([*own, *lines.reshape(-1, 3)]).max(0) for own, lines in zip(points, edges, strict=True)],
            wp.vec3,
        ),
        "first_point": (np.cumsum([0, *map(len, points)]), int),
        "points": (np.concatenate(points), wp.vec3),
        "first_edge": (np.cumsum([0, *map(len, edges)]), int),
        "edge_ends": (np.concatenate(edges), wp.vec3),
    }
    for name, (values, dtype) in tables.items():
        setattr(colliders, name, table(values, dtype, sim.device))
    field = height_field(ground)
    margin, tops = int(max(shape.reach for shape in shapes) / field.cell_size) + 1, torch.tensor(field.corners.max(-1))
    for _ in "xy":
        tops = torch.nn.functional.max_pool1d(tops.T, 2 * margin + 1, stride=1, padding=margin)
    colliders.ceiling = table(tops.numpy(), float, sim.device).reshape(tuple(tops.shape))
    colliders.ground_material = wp.vec2(ground.friction, ground.restitution) if ground else wp.vec2()
    colliders.link_pose = sim.zeros(len(model.bodies), dtype=wp.transform).warp
    return colliders


@wp.func(inline=True)
def _material(env: int, robot: ArticulationState, shape: int) -> wp.vec2:
    return wp.vec2(robot.shape_friction[env, shape], robot.shape_restitution[env, shape])


@wp.func(inline=True)
def _rim_point(ground: GroundField, pose: wp.transform, size: wp.vec4, number: int) -> wp.vec3:
    """Each rim has the point that it rolls on, and its farthest points along ±X and ±Y."""
    axis = wp.transform_vector(pose, wp.vec3(0.0, 0.0, 1.0))
    centre = pose.p + axis * wp.where(number % 2 == 0, size[2], -size[2])
    toward = -surface_normal(surface_in(ground, cell_at(ground, centre[0], centre[1]), centre[0], centre[1]))
    if number >= 2:
        toward = wp.vec3()
        toward[(number - 2) // 4] = wp.where((number // 2) % 2 == 0, 1.0, -1.0)
    spoke = toward - axis * wp.dot(axis, toward)
    return centre + spoke * (size[3] / wp.max(wp.length(spoke), 1e-3))  # along the axis, it glides to the centre


@wp.func(inline=True)
def _with_ground(
    env: int, contacts: ContactList, colliders: Colliders, ground: GroundField, shape: int, pose: wp.transform
) -> None:
    first = contacts.count[env]
    size, axes = colliders.size[shape], wp.quat_to_matrix(pose.q)
    span = wp.vec3(size[0] + 0.04 * size[3])  # a rim bulges past its sides
    for axis in range(3):
        span += wp.abs(axes[:, axis]) * colliders.extent[shape][axis]
    low, high = pose.p - span, pose.p + span
    first_cell, last_cell = cell_at(ground, low[0], low[1]), cell_at(ground, high[0], high[1])
    bottom, top = float(FAR), float(-FAR)
    for x in range(first_cell[0], last_cell[0] + 1):
        for y in range(first_cell[1], last_cell[1] + 1):
            bottom = wp.min(bottom, wp.min(ground.corners[x, y]))
            top = wp.max(top, wp.max(ground.corners[x, y]))
    if not low[2] < top:
        return
    key = shape * _KEYS_A_SHAPE
    for point in range(colliders.first_point[shape], colliders.first_point[shape + 1]):
        centre = wp.transform_point(pose, colliders.points[point])
        if size[3] > 0.0:
            centre = _rim_point(ground, pose, size, point - colliders.first_point[shape])
        if centre[2] - size[0] < top:
            if bottom == top:
                add_to_face(
                    env, contacts, first, key, sphere_hit(centre, size[0], wp.vec3(0.0, 0.0, 1.0), centre[2] - top)
                )
            else:
                collide_sphere(env, contacts, ground, first, key, centre, size[0])
        key += FACES
    if bottom < top:
        for edge in range(colliders.first_edge[shape], colliders.first_edge[shape + 1]):
            a = wp.transform_point(pose, colliders.edge_ends[2 * edge])
            b = wp.transform_point(pose, colliders.edge_ends[2 * edge + 1])
            if wp.min(a[2], b[2]) - size[0] < top:
                collide_segment(env, contacts, ground, first, key, a, b, size[0])
            key += 16


@wp.func(inline=True)
def collide(
    env: int, robot: ArticulationState, tree: Tree, colliders: Colliders, field: GroundField, contacts: ContactList
) -> None:
    restart(env, contacts)
    root = robot.root_pose[env]
    colliders.link_pose[env, 0] = wp.transform(wp.vec3(), root.q)
    for body in range(1, tree.parent.shape[0]):
        colliders.link_pose[env, body] = colliders.link_pose[env, tree.parent[body]] * pose_in_parent(
            env, robot, tree, body
        )
    # The ground is moved under the root, so that precision does not fall with the distance walked.
    ground = field
    ground.origin = field.origin - wp.vec2(root.p[0], root.p[1])
    lift = wp.vec3(0.0, 0.0, root.p[2])
    for shape in range(colliders.body.shape[0]):
        body = colliders.body[shape]
        first = contacts.count[env]
        pose = colliders.link_pose[env, body] * colliders.pose[shape]
        if colliders.group[shape] >= 0:
            cell = cell_at(ground, pose.p[0], pose.p[1])
            if pose.p[2] + lift[2] - colliders.size[shape][1] < colliders.ceiling[cell[0], cell[1]]:
                _with_ground(env, contacts, colliders, ground, shape, wp.transform(pose.p + lift, pose.q))
                for index in range(first, contacts.count[env]):
                    contacts.point[env, index] = contacts.point[env, index] - lift
                material = wp.max(_material(env, robot, shape), colliders.ground_material)
                complete(env, contacts, first, wp.vec2i(body, tree.parent.shape[0]), material)
            contacts.group_end[env, colliders.group[shape]] = contacts.count[env]
