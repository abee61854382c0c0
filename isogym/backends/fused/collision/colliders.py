"""A robot's shapes as tables, and the passes that list their contacts with the ground, with a thread for each shape."""

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, pose_in_root
from isogym.assets.materials import combine_materials
from isogym.backends.fused.collision.contact_list import ContactList, Hit, add_to_face, complete, write_contact
from isogym.backends.fused.collision.groups import contact_groups
from isogym.backends.fused.collision.terrain import FACES, STEP, collide_segment, collide_sphere, sphere_hit
from isogym.math.device import scaled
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
    ends_group: wp.array[wp.bool]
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
    has_steps: wp.array2d[wp.bool]
    """Whether a shape over each cell can reach a vertical face."""


def _skeleton(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Points, and pairs of points."""
    corners = shape.corners(_CYLINDER_SIDES)
    match shape.kind:
        case "hull":
            sides = hull_faces(corners)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
            return corners, corners[np.unique(np.sort(sides), axis=0)]
        case "box":
            edges = [(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit]
            return corners, corners[edges]
        case "sphere":
            return corners, np.zeros((0, 2, 3))
        case "capsule":
            return corners, corners[None]
    rims = corners.reshape(2, -1, 3)
    around = np.stack([rims, np.roll(rims, 1, axis=1)], axis=2).reshape(-1, 2, 3)
    return np.zeros((_RIM_POINTS, 3)), np.concatenate([around, rims.transpose(1, 0, 2)])


def _size(shape: Shape) -> tuple[float, ...]:
    radius, half = (*shape.size, 0.0)[:2] if shape.kind in ("sphere", "capsule", "cylinder") else (0.0, 0.0)
    return (0.0, shape.reach, half, radius) if shape.kind == "cylinder" else (radius, shape.reach, half, 0.0)


def _steps(corners: np.ndarray) -> np.ndarray:
    """The cells that meet the next along X or Y in a vertical face."""
    along = np.abs(corners[:-1, :, [1, 3]] - corners[1:, :, [0, 2]]).max(-1)
    across = np.abs(corners[:, :-1, [2, 3]] - corners[:, 1:, [0, 1]]).max(-1)
    return np.maximum(np.pad(along, [(0, 1), (0, 0)]), np.pad(across, [(0, 0), (0, 1)])) > 0.5 * STEP


def make_colliders(sim: SimulationContext, model: ArticulationModel) -> Colliders:
    colliders, shapes, ground, grouped = Colliders(), model.shapes, sim.model.ground, contact_groups(model)
    groups = {shape: index for index, group in enumerate(grouped) for shape in group.shapes}
    points, edges = zip(*map(_skeleton, shapes), strict=True)
    tables = {
        "body": ([shape.body for shape in shapes], int),
        "group": ([groups.get(index, -1) for index in range(len(shapes))], int),
        "ends_group": (np.isin(range(len(shapes)), [group.shapes[-1] for group in grouped]), bool),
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
    from scipy.ndimage import maximum_filter  # slow to import

    field = height_field(ground)
    margin = int(max(shape.reach for shape in shapes) * max(model.scales, default=1.0) / field.cell_size) + 1
    for name, dtype, values in (("ceiling", float, field.corners.max(-1)), ("has_steps", bool, _steps(field.corners))):
        nearby = maximum_filter(values, 2 * margin + 1)
        setattr(colliders, name, table(nearby, dtype, sim.device).reshape(nearby.shape))
    colliders.ground_material = wp.vec2(ground.friction, ground.restitution) if ground else wp.vec2()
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
    env: int,
    contacts: ContactList,
    colliders: Colliders,
    ground: GroundField,
    shape: int,
    pose: wp.transform,
    scale: float,
) -> None:
    first = 0
    size, axes = colliders.size[shape] * scale, wp.quat_to_matrix(pose.q)
    span = wp.vec3(size[0] + 0.04 * size[3])  # a rim bulges past its sides
    for axis in range(3):
        span += wp.abs(axes[:, axis]) * (colliders.extent[shape][axis] * scale)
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
        centre = wp.transform_point(pose, colliders.points[point] * scale)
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
    own = cell_at(ground, pose.p[0], pose.p[1])
    if bottom < top and colliders.has_steps[own[0], own[1]]:
        for edge in range(colliders.first_edge[shape], colliders.first_edge[shape + 1]):
            a = wp.transform_point(pose, colliders.edge_ends[2 * edge] * scale)
            b = wp.transform_point(pose, colliders.edge_ends[2 * edge + 1] * scale)
            if wp.min(a[2], b[2]) - size[0] < top:
                collide_segment(env, contacts, ground, first, key, a, b, size[0])
            key += 16


@wp.func(inline=True)
def collide(
    env: int,
    shape: int,
    robot: ArticulationState,
    tree: Tree,
    colliders: Colliders,
    field: GroundField,
    found: ContactList,
) -> None:
    """`found` has a row for each shape of each env."""
    row = shape * robot.root_pose.shape[0] + env
    found.count[row] = 0
    if colliders.group[shape] < 0:
        return
    root = robot.root_pose[env]
    scale = robot.scale[env]
    # The ground is moved under the root, so that precision does not fall with the distance walked.
    ground = field
    ground.origin = field.origin - wp.vec2(root.p[0], root.p[1])
    pose = wp.transform(wp.vec3(0.0, 0.0, root.p[2]), root.q) * pose_in_root(
        env, robot, tree, colliders.body[shape], scaled(colliders.pose[shape], scale)
    )
    cell = cell_at(ground, pose.p[0], pose.p[1])
    if pose.p[2] - colliders.size[shape][1] * scale < colliders.ceiling[cell[0], cell[1]]:
        _with_ground(row, found, colliders, ground, shape, pose, scale)


@wp.func(inline=True)
def gather(
    env: int, shape: int, robot: ArticulationState, colliders: Colliders, found: ContactList, contacts: ContactList
) -> None:
    """Into the env's one list, in the order of the shapes. Call `restart` on it first."""
    envs, capacity = robot.root_pose.shape[0], contacts.key.shape[1]
    row = shape * envs + env
    count = found.count[row]
    if count == 0 and not colliders.ends_group[shape]:
        return
    first = int(0)
    for earlier in range(shape):
        first += found.count[earlier * envs + env]
    end = wp.min(first + count, capacity)
    if first + count > capacity and count > 0:
        wp.atomic_add(contacts.overflows, 0, wp.min(first + count - capacity, count))
    if colliders.ends_group[shape]:
        contacts.group_end[env, colliders.group[shape]] = end
        if colliders.group[shape] == contacts.group_end.shape[1] - 1:
            contacts.count[env] = end
    lift = wp.vec3(0.0, 0.0, robot.root_pose[env].p[2])
    for index in range(first, end):
        own = index - first
        hit = Hit(found.point[row, own] - lift, found.normal[row, own], found.gap[row, own])  # type: ignore[call-arg]
        write_contact(env, contacts, index, found.key[row, own], hit)
    bodies = wp.vec2i(colliders.body[shape], robot.body_mass.shape[1])
    complete(env, contacts, first, end, bodies, wp.max(_material(env, robot, shape), colliders.ground_material))


@wp.func(inline=True)
def gather_combining(
    env: int,
    shape: int,
    robot: ArticulationState,
    colliders: Colliders,
    found: ContactList,
    contacts: ContactList,
    modes: wp.array[wp.vec2i],
) -> None:
    """`gather`, with each shape's combine modes against the ground."""
    gather(env, shape, robot, colliders, found, contacts)
    envs = robot.root_pose.shape[0]
    count = found.count[shape * envs + env]
    if count > 0:
        first = int(0)
        for earlier in range(shape):
            first += found.count[earlier * envs + env]
        material = combine_materials(modes[shape], _material(env, robot, shape), colliders.ground_material)
        for index in range(first, wp.min(first + count, contacts.key.shape[1])):
            contacts.material[env, index] = material
