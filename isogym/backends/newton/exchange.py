"""Moving one articulation's values between the canonical buffers and Newton's arrays."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.drives import Motors, joint_effort
from isogym.assets.wrenches import external_wrench
from isogym.backends.newton.builder import NO_LIMIT
from isogym.math.device import quat_from_rotation_vector, rotation_vector_from_quat
from isogym.model import LEAST_INERTIA, LEAST_MASS


@wp.struct
class NewtonArrays:
    """This robot's part of each of Newton's arrays, indexed by env first. Bodies go through `link`, joints `dof`."""

    link: wp.array[int]
    dof: wp.array[int]
    coordinate: wp.array[int]
    """Each joint's place in `joint_q`, where a ball has a quaternion."""
    reference: wp.array[float]
    """Newton counts a joint's position from here, so that MuJoCo weighs constraints in the pose that the file shows."""
    balls: wp.array[int]
    """The first joint of each."""
    joint_frame: wp.array[wp.transform]
    """Each body's, for each of a `MultiAssetCfg`'s assets in turn."""
    root_q: wp.array[wp.transform]
    """A floating root's pose, or a fixed one's mount."""
    root_qd: wp.array[wp.spatial_vector]
    joint_q: wp.array2d[float]
    joint_qd: wp.array2d[float]
    joint_f: wp.array2d[float]
    joint_armature: wp.array2d[float]
    added_armature: wp.array2d[float]
    inverse_inertia: wp.array2d[float]
    joint_damping: wp.array2d[float]
    joint_friction: wp.array2d[float]
    joint_limit_lower: wp.array2d[float]
    joint_limit_upper: wp.array2d[float]
    body_mass: wp.array2d[float]
    body_com: wp.array2d[wp.vec3]
    body_inertia: wp.array2d[wp.mat33]
    body_f: wp.array2d[wp.spatial_vector]
    body_parent_f: wp.array2d[wp.spatial_vector]
    contact_force: wp.array2d[wp.spatial_vector]
    """The whole force, then its normal part."""
    contact_torque: wp.array2d[wp.vec3]
    """By MuJoCo's bodies."""
    pair_force: wp.array3d[wp.vec3]
    pair_friction: wp.array3d[wp.vec3]
    pair_point: wp.array3d[wp.vec4]
    shape_material_mu: wp.array2d[float]
    shape_restitution: wp.array2d[float]
    """It is empty under a solver that has none."""
    gravity: wp.array[wp.vec3]
    solver_body: wp.array[int]
    kinematic_velocity: wp.array2d[wp.spatial_vector]
    """By MuJoCo's bodies. It is empty unless this robot is kinematic."""
    start_wxyz: wp.array2d[wp.quat]
    """By the solver's bodies, at the start of the last step, which is when the forces were computed."""


@wp.func(inline=True)
def _triple(env: int, values: wp.array2d[float], first: int) -> wp.vec3:
    return wp.vec3(values[env, first], values[env, first + 1], values[env, first + 2])


@wp.func(inline=True)
def _set_triple(env: int, values: wp.array2d[float], first: int, triple: wp.vec3) -> None:
    for axis in range(3):
        values[env, first + axis] = triple[axis]


@wp.func(inline=True)
def push_state(env: int, robot: ArticulationState, newton: NewtonArrays, motors: Motors) -> None:
    newton.root_q[env] = robot.root_pose[env]
    if newton.root_qd.shape[0] > 0:
        newton.root_qd[env] = robot.root_velocity[env]
    if newton.kinematic_velocity.shape[0] > 0:
        newton.kinematic_velocity[env, newton.solver_body[0]] = robot.root_velocity[env]
    for joint in range(robot.joint_pos.shape[1]):
        speed = robot.joint_vel[env, joint]
        newton.joint_q[env, newton.coordinate[joint]] = robot.joint_pos[env, joint] - newton.reference[joint]
        newton.joint_qd[env, newton.dof[joint]] = speed
        # Newton applies the drive's damping itself, implicitly, so it is taken back out of the effort.
        newton.joint_f[env, newton.dof[joint]] = (
            robot.applied_effort[env, joint] + robot.implicit_damping[env, joint] * speed
        )
    for ball in range(newton.balls.shape[0]):  # Newton has its spin and torque in the parent's axes
        first = newton.balls[ball]
        dof = newton.dof[first]
        turn = quat_from_rotation_vector(_triple(env, robot.joint_pos, first))
        for axis in range(3):  # MuJoCo has the other joints' springs, and none that differs by axis
            damping = robot.implicit_damping[env, first + axis] * robot.joint_vel[env, first + axis]
            newton.joint_f[env, dof + axis] = joint_effort(env, robot, motors, first + axis) + damping
        for part in range(4):
            newton.joint_q[env, newton.coordinate[first] + part] = turn[part]
        _set_triple(env, newton.joint_qd, dof, wp.quat_rotate(turn, _triple(env, newton.joint_qd, dof)))
        _set_triple(env, newton.joint_f, dof, wp.quat_rotate(turn, _triple(env, newton.joint_f, dof)))


@wp.func(inline=True)
def pull_inertias(env: int, newton: NewtonArrays, inverses: wp.array2d[float]) -> None:
    for joint in range(inverses.shape[1]):
        inverses[env, joint] = newton.inverse_inertia[env, newton.dof[joint]]


@wp.func(inline=True)
def push_added_armatures(env: int, newton: NewtonArrays, armatures: wp.array2d[float]) -> None:
    for joint in range(armatures.shape[1]):
        newton.added_armature[env, newton.dof[joint]] = armatures[env, joint]


@wp.func(inline=True)
def push_wrenches(env: int, robot: ArticulationState, newton: NewtonArrays, poses: wp.array2d[wp.transform]) -> None:
    for body in range(newton.link.shape[0]):
        newton.body_f[env, newton.link[body]] = external_wrench(env, robot, body, poses[env, body].q)


@wp.func(inline=True)
def push_inertias(env: int, robot: ArticulationState, newton: NewtonArrays) -> None:
    for body in range(newton.link.shape[0]):
        link, inertia = newton.link[body], wp.identity(3, float) * LEAST_INERTIA
        for entry in range(9):
            inertia[entry // 3, entry % 3] += robot.body_inertia[env, body, entry]
        newton.body_mass[env, link] = wp.max(robot.body_mass[env, body], LEAST_MASS)
        newton.body_com[env, link] = robot.body_com_pos_b[env, body]
        newton.body_inertia[env, link] = inertia
    for joint in range(robot.joint_pos.shape[1]):
        newton.joint_armature[env, newton.dof[joint]] = robot.joint_armature[env, joint]


@wp.func(inline=True)
def push_forces(env: int, robot: ArticulationState, newton: NewtonArrays) -> None:
    """The parameters that are cheap to change."""
    newton.gravity[env] = robot.gravity[env]
    for joint in range(robot.joint_pos.shape[1]):
        limits = robot.joint_pos_limits[env, joint] - wp.vec2(newton.reference[joint])
        newton.joint_damping[env, newton.dof[joint]] = (
            robot.implicit_damping[env, joint] + robot.joint_viscous_friction[env, joint]
        )
        newton.joint_friction[env, newton.dof[joint]] = robot.joint_friction[env, joint]
        newton.joint_limit_lower[env, newton.dof[joint]] = wp.max(limits[0], -NO_LIMIT)
        newton.joint_limit_upper[env, newton.dof[joint]] = wp.min(limits[1], NO_LIMIT)
    for shape in range(robot.shape_friction.shape[1]):
        newton.shape_material_mu[env, shape] = robot.shape_friction[env, shape]
    for shape in range(newton.shape_restitution.shape[1]):
        newton.shape_restitution[env, shape] = robot.shape_restitution[env, shape]


@wp.func(inline=True)
def pull_state(env: int, robot: ArticulationState, newton: NewtonArrays, dt: float) -> None:
    if newton.root_qd.shape[0] > 0:
        robot.root_pose[env] = newton.root_q[env]
        robot.root_velocity[env] = newton.root_qd[env]
    for ball in range(newton.balls.shape[0]):
        first = newton.balls[ball]
        dof = newton.dof[first]
        place = newton.coordinate[first]
        turn = wp.quat(_triple(env, newton.joint_q, place), newton.joint_q[env, place + 3])
        _set_triple(env, newton.joint_q, place, rotation_vector_from_quat(turn))
        _set_triple(env, newton.joint_qd, dof, wp.quat_rotate_inv(turn, _triple(env, newton.joint_qd, dof)))
    for joint in range(robot.joint_pos.shape[1]):
        speed = newton.joint_qd[env, newton.dof[joint]]
        robot.joint_acc[env, joint] = (speed - robot.joint_vel[env, joint]) / dt
        robot.joint_vel[env, joint] = speed
        robot.joint_pos[env, joint] = newton.joint_q[env, newton.coordinate[joint]] + newton.reference[joint]


@wp.func(inline=True)
def pull_contacts(env: int, robot: ArticulationState, newton: NewtonArrays) -> None:
    for body in range(newton.link.shape[0]):
        forces = newton.contact_force[env, newton.link[body]]
        robot.contact_force[env, body] = wp.spatial_top(forces)
        robot.contact_normal_force[env, body] = wp.spatial_bottom(forces)
    for body in range(robot.contact_torque.shape[1]):
        robot.contact_torque[env, body] = newton.contact_torque[env, newton.solver_body[newton.link[body]]]


@wp.func(inline=True)
def pull_pairs(env: int, newton: NewtonArrays, partners: wp.array[int], forces: wp.array3d[wp.vec3]) -> None:
    for body in range(forces.shape[1]):
        for partner in range(forces.shape[2]):
            forces[env, body, partner] = newton.pair_force[env, newton.link[body], partners[partner]]


@wp.func(inline=True)
def pull_pair_details(
    env: int,
    newton: NewtonArrays,
    partners: wp.array[int],
    frictions: wp.array3d[wp.vec3],
    points: wp.array3d[wp.vec4],
) -> None:
    for body in range(points.shape[1]):
        for partner in range(points.shape[2]):
            frictions[env, body, partner] = newton.pair_friction[env, newton.link[body], partners[partner]]
            points[env, body, partner] = newton.pair_point[env, newton.link[body], partners[partner]]


@wp.func(inline=True)
def pull_wrenches(env: int, robot: ArticulationState, newton: NewtonArrays, bodies: wp.array[int]) -> None:
    """Newton gives them in world axes, about the centre of mass."""
    for index in range(bodies.shape[0]):
        body = bodies[index]
        link = newton.link[body]
        frame = newton.joint_frame[(env * newton.link.shape[0] + body) % newton.joint_frame.shape[0]]
        wxyz, wrench = newton.start_wxyz[env, newton.solver_body[link]], newton.body_parent_f[env, link]
        orientation = wp.quat(wxyz[1], wxyz[2], wxyz[3], wxyz[0])
        force = wp.quat_rotate_inv(orientation, wp.spatial_top(wrench))
        torque = wp.quat_rotate_inv(orientation, wp.spatial_bottom(wrench))
        torque += wp.cross(robot.body_com_pos_b[env, body] - frame.p, force)
        robot.joint_wrench[env, body] = wp.spatial_vector(
            wp.quat_rotate_inv(frame.q, force), wp.quat_rotate_inv(frame.q, torque)
        )
