"""Each env's contacts: written by `collide`, solved by the step, and then reported."""

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.backends.fused.collision.groups import joint_chains
from isogym.sim import SimulationContext
from isogym.sim.arrays import struct_fields, table
from isogym.usd import ArticulationModel

_MOST_ON_A_FACE = 4
_MOST_ON_A_SHAPE = 3 * _MOST_ON_A_FACE


@wp.struct
class ContactList:
    """Arrays are `[env, contact]`. All is in world axes. Against the ground, points are from the root link's origin."""

    count: wp.array[int]
    group_end: wp.array2d[int]
    key: wp.array2d[int]
    """The same from step to step, for as long as the same features touch."""
    body: wp.array2d[int]
    other_body: wp.array2d[int]
    point: wp.array2d[wp.vec3]
    normal: wp.array2d[wp.vec3]
    gap: wp.array2d[float]
    material: wp.array2d[wp.vec2]
    """Friction and restitution."""
    impulse: wp.array2d[wp.vec3]
    last_count: wp.array[int]
    last_key: wp.array2d[int]
    last_impulse: wp.array2d[wp.vec3]
    scratch: wp.array3d[float]
    moves: wp.array2d[float]
    """`[body, degree of freedom]`: 1 or 0. The ground is the last body."""
    overflows: wp.array[int]


def new_contact_list(
    sim: SimulationContext, models: list[ArticulationModel], groups: int, capacity: int, width: int, overflows: wp.array
) -> ContactList:
    """It numbers the bodies and the degrees of freedom of these robots in turn."""
    contacts, columns = ContactList(), {"group_end": [groups], "scratch": [capacity, width]}
    for name, kind in list(struct_fields(ContactList).items())[:-2]:
        setattr(contacts, name, sim.zeros(*columns.get(name, [capacity] * (kind.ndim - 1)), dtype=kind.dtype).warp)
    roots = [0 if model.fixed_base else 6 for model in models]
    firsts = np.cumsum([0, *(root + len(model.joints) for root, model in zip(roots, models, strict=True))])
    chains = [
        [*range(first, first + root), *(first + root + model.depth_first_joints().index(joint) for joint in chain)]
        for model, root, first in zip(models, roots, firsts, strict=False)
        for chain in joint_chains(model)
    ]
    moves = np.array([np.isin(range(firsts[-1]), chain) for chain in [*chains, []]])
    contacts.moves, contacts.overflows = table(moves, float, sim.device).reshape(moves.shape), overflows
    return contacts


def new_shape_lists(sim: SimulationContext, shapes: int, overflows: wp.array) -> ContactList:
    """With a row for each shape of each env, and only the fields that finding a contact writes."""
    found, kinds = ContactList(), struct_fields(ContactList)
    for name in ("count", "key", "point", "normal", "gap"):
        shape = (shapes * sim.num_envs, _MOST_ON_A_SHAPE)[: kinds[name].ndim]
        setattr(found, name, sim.allocate(shape, kinds[name].dtype).warp)
    found.overflows = overflows
    return found


@wp.struct
class Hit:
    point: wp.vec3
    """Midway between the two surfaces."""
    normal: wp.vec3
    gap: float


@wp.func(inline=True)
def write_contact(env: int, contacts: ContactList, index: int, key: int, hit: Hit) -> None:
    contacts.key[env, index] = key
    contacts.point[env, index] = hit.point
    contacts.normal[env, index] = hit.normal
    contacts.gap[env, index] = hit.gap


@wp.func(inline=True)
def add_contact(env: int, contacts: ContactList, key: int, hit: Hit) -> None:
    count = contacts.count[env]
    if count == contacts.key.shape[1]:
        wp.atomic_add(contacts.overflows, 0, 1)
        return
    write_contact(env, contacts, count, key, hit)
    contacts.count[env] = count + 1


@wp.func(inline=True)
def _replace_shallowest(env: int, contacts: ContactList, first: int, key: int, hit: Hit) -> None:
    shallowest = int(first)
    for index in range(first, contacts.count[env]):
        if contacts.gap[env, index] > contacts.gap[env, shallowest]:
            shallowest = index
    if hit.gap < contacts.gap[env, shallowest]:
        write_contact(env, contacts, shallowest, key, hit)


@wp.func(inline=True)
def add_to_face(env: int, contacts: ContactList, first: int, key: int, hit: Hit) -> None:
    """Of one shape's contacts (from `first` on) with much the same normal, the deepest and the farthest apart stay."""
    places, found = wp.vec4i(), int(0)
    for index in range(first, contacts.count[env]):
        if found < _MOST_ON_A_FACE and wp.dot(contacts.normal[env, index], hit.normal) > 0.9:
            places[found] = index
            found += 1
    if found < _MOST_ON_A_FACE:
        if contacts.count[env] - first < _MOST_ON_A_SHAPE:
            add_contact(env, contacts, key, hit)
        else:
            _replace_shallowest(env, contacts, first, key, hit)
        return
    corners, gaps = wp.matrix(shape=(4, 3), dtype=float), wp.vec4()
    for corner in range(_MOST_ON_A_FACE):
        corners[corner] = contacts.point[env, places[corner]]
        gaps[corner] = contacts.gap[env, places[corner]]
    deepest = wp.where(hit.gap < wp.min(gaps), -1, int(wp.argmin(gaps)))
    dropped = int(-1)
    best = wp.where(deepest < 0, -1.0, _area(corners[0], corners[1], corners[2], corners[3]))
    for corner in range(_MOST_ON_A_FACE):
        area = _area(hit.point, corners[(corner + 1) % 4], corners[(corner + 2) % 4], corners[(corner + 3) % 4])
        if corner != deepest and area > best:
            dropped = places[corner]
            best = area
    if dropped >= 0:
        write_contact(env, contacts, dropped, key, hit)


@wp.func(inline=True)
def _area(a: wp.vec3, b: wp.vec3, c: wp.vec3, d: wp.vec3) -> float:
    """It grows with the area of four points in any order, and with their spread where they lie in a line."""
    products = wp.vec3(
        wp.length(wp.cross(a - b, c - d)), wp.length(wp.cross(a - c, b - d)), wp.length(wp.cross(a - d, b - c))
    )
    centre = 0.25 * (a + b + c + d)
    spread = wp.length_sq(a - centre) + wp.length_sq(b - centre) + wp.length_sq(c - centre) + wp.length_sq(d - centre)
    return wp.max(products) + 0.01 * spread


@wp.func(inline=True)
def complete(env: int, contacts: ContactList, first: int, end: int, bodies: wp.vec2i, material: wp.vec2) -> None:
    """Fill in what a run of contacts share, and find their last impulses."""
    for index in range(first, end):
        key, impulse = contacts.key[env, index], wp.vec3()
        for last in range(contacts.last_count[env]):
            if contacts.last_key[env, last] == key:
                impulse = contacts.last_impulse[env, last]
                break
        contacts.impulse[env, index] = impulse
        contacts.body[env, index] = bodies[0]
        contacts.other_body[env, index] = bodies[1]
        contacts.material[env, index] = material


@wp.func(inline=True)
def restart(env: int, contacts: ContactList) -> None:
    for index in range(contacts.count[env]):
        contacts.last_key[env, index] = contacts.key[env, index]
        contacts.last_impulse[env, index] = contacts.impulse[env, index]
    contacts.last_count[env] = contacts.count[env]
    contacts.count[env] = 0


@wp.func(inline=True)
def forget_contacts(env: int, contacts: ContactList) -> None:
    contacts.count[env] = 0


@wp.func(inline=True)
def clear_forces(env: int, robot: ArticulationState, by_partner: wp.array3d[wp.vec3]) -> None:
    for body in range(robot.contact_force.shape[1]):
        robot.contact_force[env, body] = wp.vec3()
        robot.contact_normal_force[env, body] = wp.vec3()
        for partner in range(by_partner.shape[2]):
            by_partner[env, body, partner] = wp.vec3()


@wp.func(inline=True)
def add_forces(
    env: int,
    robot: ArticulationState,
    contacts: ContactList,
    first_body: int,
    partner_of: wp.array[int],
    by_partner: wp.array3d[wp.vec3],
    dt: float,
) -> None:
    """`partner_of` has the column in `by_partner` of each body that the list numbers, or -1."""
    for index in range(contacts.count[env]):
        bodies = wp.vec2i(contacts.body[env, index], contacts.other_body[env, index])
        for side in range(2):
            body, partner = bodies[side] - first_body, partner_of[bodies[1 - side]] + 0
            if 0 <= body < robot.contact_force.shape[1]:
                force = contacts.impulse[env, index] * (wp.where(side == 0, 1.0, -1.0) / dt)
                pressing = contacts.normal[env, index] * wp.dot(force, contacts.normal[env, index])
                robot.contact_force[env, body] = robot.contact_force[env, body] + force
                robot.contact_normal_force[env, body] = robot.contact_normal_force[env, body] + pressing
                if partner >= 0:
                    by_partner[env, body, partner] = by_partner[env, body, partner] + pressing


@wp.func(inline=True)
def clear_details(env: int, frictions: wp.array3d[wp.vec3], points: wp.array3d[wp.vec4]) -> None:
    for body in range(points.shape[1]):
        for partner in range(points.shape[2]):
            frictions[env, body, partner] = wp.vec3()
            points[env, body, partner] = wp.vec4()


@wp.func(inline=True)
def add_details(
    env: int,
    robot: ArticulationState,
    contacts: ContactList,
    first_body: int,
    partner_of: wp.array[int],
    frictions: wp.array3d[wp.vec3],
    points: wp.array3d[wp.vec4],
    dt: float,
    is_from_root: bool,
) -> None:
    """As `add_forces`, for each partner's friction and points."""
    origin = wp.vec3()
    if is_from_root:  # where the root was before the step
        pose, velocity = robot.root_pose[env], robot.root_velocity[env]
        com = wp.quat_rotate(pose.q, robot.body_com_pos_b[env, 0])
        origin = pose.p - (wp.spatial_top(velocity) - wp.cross(wp.spatial_bottom(velocity), com)) * dt
    for index in range(contacts.count[env]):
        bodies = wp.vec2i(contacts.body[env, index], contacts.other_body[env, index])
        force, normal = contacts.impulse[env, index] / dt, contacts.normal[env, index]
        pressing, point = wp.dot(force, normal), origin + contacts.point[env, index]
        for side in range(2):
            body, partner = bodies[side] - first_body, partner_of[bodies[1 - side]] + 0
            if 0 <= body < points.shape[1] and partner >= 0 and pressing > 0.0:
                friction = (force - normal * pressing) * wp.where(side == 0, 1.0, -1.0)
                frictions[env, body, partner] = frictions[env, body, partner] + friction
                points[env, body, partner] = points[env, body, partner] + wp.vec4(point[0], point[1], point[2], 1.0)
