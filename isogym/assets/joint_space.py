"""An articulation's mass matrix and gravity forces, by composite rigid bodies (Walker and Orin, 1982)."""

from typing import Any

import warp as wp

from isogym.assets.kinematics import Tree, motion_in_parent, walk_links
from isogym.assets.state import ArticulationState
from isogym.model import ArticulationModel
from isogym.sim import ProxyArray, Simulation
from isogym.sim.arrays import struct_fields, table


@wp.struct
class JointSpace:
    """Its D coordinates are `root_velocity`, unless the base is fixed, and then `joint_vel`.

    Vectors are in the world's axes. Each is about its own body's origin, or a wrist's inertia would drown in rounding.
    """

    weight_share: wp.array[float]
    """How much of each body's weight pulls on it."""
    root_armature: float
    poses: wp.array2d[wp.transform]
    """From the root's origin."""
    axes: wp.array2d[wp.spatial_vector]
    """How a unit of each coordinate moves its body."""
    mass: wp.array2d[float]
    """This and the next three are of a body with all that it carries."""
    moment: wp.array2d[wp.vec3]
    inertia: wp.array2d[wp.mat33]
    weight: wp.array2d[wp.spatial_vector]
    mass_matrix: wp.array3d[float]
    gravity_compensation_forces: wp.array2d[float]


def make_joint_space(sim: Simulation, model: ArticulationModel) -> tuple[Any, dict[str, ProxyArray]]:
    """A `JointSpace` for this robot, and its arrays by name."""
    space, bodies, size = JointSpace(), len(model.bodies), len(model.joints) + (0 if model.fixed_base else 6)
    shares = [body.has_gravity * (1.0 - body.gravity_compensation) for body in model.bodies]
    space.root_armature = model.root_armature
    space.weight_share = table(shares, float, sim.device)
    shapes = dict.fromkeys(("poses", "mass", "moment", "inertia", "weight"), (bodies,))
    kinds, arrays = struct_fields(JointSpace), {}
    for name, shape in [
        *shapes.items(),
        ("axes", (size,)),
        ("mass_matrix", (size, size)),
        ("gravity_compensation_forces", (size,)),
    ]:
        arrays[name] = sim.zeros(*shape, dtype=kinds[name].dtype, contiguous=sim.cfg.contiguous_data)
        setattr(space, name, arrays[name].warp)
    return space, arrays


@wp.func(inline=True)
def _pairing(a: wp.vec3, b: wp.vec3) -> wp.mat33:
    """(a·b) I - a bᵀ. For an arm `a` and `b = m a`, that is the inertia of a point mass m."""
    return wp.identity(3, float) * wp.dot(a, b) - wp.outer(a, b)


@wp.func(inline=True)
def _moved_back(wrench: wp.spatial_vector, arm: wp.vec3) -> wp.spatial_vector:
    """The same wrench about another point, from which `arm` leads to the present one."""
    force = wp.spatial_top(wrench)
    return wp.spatial_vector(force, wp.spatial_bottom(wrench) + wp.cross(arm, force))


@wp.func(inline=True)
def _coordinates(tree: Tree, roots: int, body: int) -> wp.vec2i:
    """The range of a body's own coordinates: its first, and one past its last."""
    return wp.where(
        body == 0, wp.vec2i(0, roots), wp.vec2i(roots + tree.first_joint[body], roots + tree.end_joint[body])
    )


@wp.func(inline=True)
def _place_axes(env: int, robot: ArticulationState, tree: Tree, space: JointSpace, roots: int) -> None:
    space.poses[env, 0] = wp.transform(wp.vec3(), robot.root_pose[env].q)
    walk_links(env, robot, tree, space.poses, 0)
    for axis in range(roots // 2):
        unit = wp.vec3()
        unit[axis] = 1.0
        com = wp.quat_rotate(robot.root_pose[env].q, robot.body_com_pos_b[env, 0])
        space.axes[env, axis] = wp.spatial_vector(unit, wp.vec3())
        space.axes[env, axis + 3] = wp.spatial_vector(wp.cross(com, unit), unit)
    for body in range(1, robot.body_mass.shape[1]):
        turn = space.poses[env, tree.parent[body]].q
        for joint in range(tree.first_joint[body], tree.end_joint[body]):
            motion = motion_in_parent(env, robot, tree, body, joint)
            space.axes[env, roots + joint] = wp.spatial_vector(
                wp.quat_rotate(turn, motion.velocity), wp.quat_rotate(turn, motion.spin)
            )


@wp.func(inline=True)
def _compose_bodies(env: int, robot: ArticulationState, tree: Tree, space: JointSpace) -> None:
    for body in range(robot.body_mass.shape[1]):
        turn, mass, own = wp.quat_to_matrix(space.poses[env, body].q), robot.body_mass[env, body], wp.mat33()
        for entry in range(9):
            own[entry // 3, entry % 3] = robot.body_inertia[env, body, entry]
        com, weight = turn * robot.body_com_pos_b[env, body], robot.gravity[env] * (mass * space.weight_share[body])
        space.mass[env, body] = mass
        space.moment[env, body] = com * mass
        space.inertia[env, body] = turn * own * wp.transpose(turn) + _pairing(com, com * mass)
        space.weight[env, body] = wp.spatial_vector(weight, wp.cross(com, weight))
    for body in range(robot.body_mass.shape[1] - 1, 0, -1):
        parent = tree.parent[body]
        arm = space.poses[env, body].p - space.poses[env, parent].p
        moment = space.moment[env, body] + arm * space.mass[env, body]
        inertia = space.inertia[env, body] + _pairing(arm, moment) + _pairing(space.moment[env, body], arm)
        space.mass[env, parent] = space.mass[env, parent] + space.mass[env, body]
        space.moment[env, parent] = space.moment[env, parent] + moment
        space.inertia[env, parent] = space.inertia[env, parent] + inertia
        space.weight[env, parent] = space.weight[env, parent] + _moved_back(space.weight[env, body], arm)


@wp.func(inline=True)
def update_joint_space(
    env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, space: JointSpace
) -> None:
    """Fills in the mass matrix and the gravity forces.

    With S a coordinate's axis and I the inertia of its body with all that it carries, M[i, j] = S[i]ᵀ I[j] S[j] for
    each i from j up to the root. The entries that pair two branches stay zero.
    """
    roots = space.axes.shape[1] - robot.joint_pos.shape[1]
    _place_axes(env, robot, tree, space, roots)
    _compose_bodies(env, robot, tree, space)
    for body in range(robot.body_mass.shape[1]):
        columns, moment = _coordinates(tree, roots, body), space.moment[env, body]
        for column in range(columns[0], columns[1]):
            axis = space.axes[env, column]
            velocity, spin = wp.spatial_top(axis), wp.spatial_bottom(axis)
            space.gravity_compensation_forces[env, column] = -wp.dot(axis, space.weight[env, body])
            momentum = wp.spatial_vector(
                velocity * space.mass[env, body] + wp.cross(spin, moment),
                space.inertia[env, body] * spin + wp.cross(moment, velocity),
            )
            link = int(body)
            while link >= 0:
                rows = _coordinates(tree, roots, link)
                about_link = _moved_back(momentum, space.poses[env, body].p - space.poses[env, link].p)
                for row in range(rows[0], rows[1]):
                    entry = wp.dot(space.axes[env, row], about_link)
                    if column < roots:
                        entry += space.root_armature * wp.dot(space.axes[env, row], axis)
                    elif row == column:
                        entry += robot.joint_armature[env, column - roots]
                    space.mass_matrix[env, row, column] = entry
                    space.mass_matrix[env, column, row] = entry
                link = tree.parent[link]
