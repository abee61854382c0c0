"""Moving one articulation's state and commands between the canonical buffers and the arrays that PhysX copies."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.drives import Motors, joint_effort
from isogym.assets.wrenches import external_wrench
from isogym.backends.physx.forces.fluid import Medium, fluid_wrench

_FAR_BEYOND = 1000.0
"""A velocity error that no step closes."""


@wp.struct
class PhysxArrays:
    """In PhysX's order and the world's frame. `row`, `dof` and `link` lead there from an env, a joint and a body."""

    row: wp.array[int]
    dof: wp.array[int]
    link: wp.array[int]
    origin: wp.array[wp.vec3]
    is_floating: bool
    root_pose: wp.array[wp.transform]
    root_velocity: wp.array[wp.spatial_vector]
    dof_position: wp.array2d[float]
    dof_velocity: wp.array2d[float]
    dof_actuation_force: wp.array2d[float]
    dof_velocity_target: wp.array2d[float]
    link_wrench: wp.array3d[wp.vec3]
    """A force, a torque, and the point at which the force acts."""
    has_gravity: wp.array[wp.bool]
    lift: wp.array[float]
    """Each body's gravity compensation."""
    line_forces: wp.array2d[float]
    """In the core's order, a floating root's six first. It is empty where no line acts on the robot."""
    link_incoming_joint_force: wp.array2d[wp.spatial_vector]
    to_joint_frame: wp.array[wp.quat]
    contact_bodies: wp.array[int]
    contact_row: wp.array2d[int]
    normal_forces: wp.array[wp.vec3]
    friction_forces: wp.array[wp.vec3]
    pair_forces: wp.array2d[wp.vec3]


@wp.func(inline=True)
def push_state(env: int, robot: ArticulationState, physx: PhysxArrays) -> None:
    row, pose = physx.row[env], robot.root_pose[env]
    physx.root_pose[row] = wp.transform(pose.p + physx.origin[env], pose.q)
    physx.root_velocity[row] = robot.root_velocity[env]
    for joint in range(physx.dof.shape[0]):
        physx.dof_position[row, physx.dof[joint]] = robot.joint_pos[env, joint]
        physx.dof_velocity[row, physx.dof[joint]] = robot.joint_vel[env, joint]


@wp.func(inline=True)
def push_mask(env: int, physx: PhysxArrays, changed: wp.array[wp.bool], rows: wp.array[wp.bool]) -> None:
    rows[physx.row[env]] = changed[env]


@wp.func(inline=True)
def push_efforts(env: int, robot: ArticulationState, physx: PhysxArrays, motors: Motors) -> None:
    """PhysX's own drive is a damper toward the present speed, which adds only the implicit part of the damping.

    Its gain cannot change at each step. So while the core's drive saturates, the damper is made to saturate too, and
    its constant force is taken off the effort. A joint with a spring goes without, as its effort has no bound, and so
    does a robot with lines. Its viscous friction is an effort too, which `ParameterWriter` makes implicit.
    """
    row, roots = physx.row[env], physx.line_forces.shape[1] - physx.dof.shape[0]
    for joint in range(physx.dof.shape[0]):
        effort = joint_effort(env, robot, motors, joint)
        target = robot.joint_vel[env, joint]
        damping, limit = robot.joint_damping[env, joint], robot.joint_effort_limits[env, joint]
        if physx.line_forces.shape[0] > 0:
            effort += physx.line_forces[env, roots + joint] - robot.joint_viscous_friction[env, joint] * target
        elif (
            motors.is_implicit[joint]
            and robot.implicit_damping[env, joint] != damping
            and motors.spring[joint][0] == 0.0
        ):
            side = wp.sign(robot.computed_effort[env, joint])
            effort -= side * limit
            target += side * (limit / damping + _FAR_BEYOND)
        physx.dof_actuation_force[row, physx.dof[joint]] = effort
        physx.dof_velocity_target[row, physx.dof[joint]] = target


@wp.func(inline=True)
def push_wrenches(
    env: int,
    robot: ArticulationState,
    physx: PhysxArrays,
    poses: wp.array2d[wp.transform],
    twists: wp.array2d[wp.spatial_vector],
    medium: Medium,
    scene_gravity: wp.vec3,
) -> None:
    """PhysX has one gravity for all envs, so forces make up the difference."""
    for body in range(physx.link.shape[0]):
        wrench = external_wrench(env, robot, body, poses[env, body].q)
        wrench += fluid_wrench(env, robot, medium, body, poses[env, body].q, twists[env, body])
        if body == 0 and physx.line_forces.shape[1] > physx.dof.shape[0]:
            for axis in range(6):
                wrench[axis] = wrench[axis] + physx.line_forces[env, axis]
        weight = wp.where(physx.has_gravity[body], robot.body_mass[env, body], 0.0) * (
            robot.gravity[env] * (1.0 - physx.lift[body]) - scene_gravity
        )
        row, link = physx.row[env], physx.link[body]
        physx.link_wrench[row, link, 0] = wp.spatial_top(wrench) + weight
        physx.link_wrench[row, link, 1] = wp.spatial_bottom(wrench)
        physx.link_wrench[row, link, 2] = wp.transform_point(poses[env, body], robot.body_com_pos_b[env, body])


@wp.func(inline=True)
def pull_state(env: int, robot: ArticulationState, physx: PhysxArrays, dt: float) -> None:
    row = physx.row[env]
    if physx.is_floating:
        pose = physx.root_pose[row]
        robot.root_pose[env] = wp.transform(pose.p - physx.origin[env], pose.q)
        robot.root_velocity[env] = physx.root_velocity[row]
    for joint in range(physx.dof.shape[0]):
        speed = physx.dof_velocity[row, physx.dof[joint]]
        robot.joint_acc[env, joint] = (speed - robot.joint_vel[env, joint]) / dt
        robot.joint_vel[env, joint] = speed
        robot.joint_pos[env, joint] = physx.dof_position[row, physx.dof[joint]]


@wp.func(inline=True)
def pull_reports(env: int, robot: ArticulationState, physx: PhysxArrays) -> None:
    for index in range(physx.contact_bodies.shape[0]):
        body, row = physx.contact_bodies[index], physx.contact_row[env, index]
        robot.contact_normal_force[env, body] = physx.normal_forces[row]
        robot.contact_force[env, body] = physx.normal_forces[row] + physx.friction_forces[row]
    for body in range(robot.joint_wrench.shape[1]):
        wrench, turn = physx.link_incoming_joint_force[physx.row[env], physx.link[body]], physx.to_joint_frame[body]
        robot.joint_wrench[env, body] = wp.spatial_vector(
            wp.quat_rotate(turn, wp.spatial_top(wrench)), wp.quat_rotate(turn, wp.spatial_bottom(wrench))
        )


@wp.func(inline=True)
def pull_pairs(env: int, physx: PhysxArrays, forces: wp.array3d[wp.vec3]) -> None:
    for index in range(physx.contact_bodies.shape[0]):
        for partner in range(forces.shape[2]):
            forces[env, physx.contact_bodies[index], partner] = physx.pair_forces[
                physx.contact_row[env, index], partner
            ]
