"""What controllers read of an articulation's links: their own velocities, accelerations and Jacobians."""

import warp as wp

from isogym.assets.kinematics import (
    BALL,
    PRISMATIC,
    Tree,
    joint_anchor,
    joint_axis,
    joint_pose,
    motion_in_parent,
    pose_in_parent,
    pose_in_root,
    rest_pose,
)
from isogym.assets.state import ArticulationState


@wp.struct
class RootFrames:
    root_link_vel_w: wp.array[wp.spatial_vector]
    root_link_lin_vel_b: wp.array[wp.vec3]
    root_com_pose_w: wp.array[wp.transform]


@wp.struct
class BodyFrames:
    body_link_vel_w: wp.array2d[wp.spatial_vector]
    body_com_pose_w: wp.array2d[wp.transform]


@wp.func(inline=True)
def _at_origin(com_velocity: wp.spatial_vector, arm: wp.vec3) -> wp.spatial_vector:
    """`arm` leads from the link's origin to its centre of mass."""
    spin = wp.spatial_bottom(com_velocity)
    return wp.spatial_vector(wp.spatial_top(com_velocity) - wp.cross(spin, arm), spin)


@wp.func(inline=True)
def update_root_frames(env: int, robot: ArticulationState, origins: wp.array[wp.vec3], out: RootFrames) -> None:
    pose = robot.root_pose[env]
    arm = wp.quat_rotate(pose.q, robot.body_com_pos_b[env, 0])
    velocity = _at_origin(robot.root_velocity[env], arm)
    out.root_link_vel_w[env] = velocity
    out.root_link_lin_vel_b[env] = wp.quat_rotate_inv(pose.q, wp.spatial_top(velocity))
    out.root_com_pose_w[env] = wp.transform(pose.p + arm + origins[env], pose.q)


@wp.func(inline=True)
def update_body_frames(
    env: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    poses: wp.array2d[wp.transform],
    velocities: wp.array2d[wp.spatial_vector],
    out: BodyFrames,
) -> None:
    for body in range(poses.shape[1]):
        pose = poses[env, body]
        arm = wp.quat_rotate(pose.q, robot.body_com_pos_b[env, body])
        out.body_link_vel_w[env, body] = _at_origin(velocities[env, body], arm)
        out.body_com_pose_w[env, body] = wp.transform(pose.p + arm, pose.q)


@wp.struct
class BodyAccelerations:
    body_acc_w: wp.array2d[wp.spatial_vector]


@wp.func(inline=True)
def keep_root_velocity(env: int, robot: ArticulationState, root_acc: wp.array[wp.spatial_vector]) -> None:
    """For the length of a step, after which `difference_root_velocity` makes it the acceleration."""
    root_acc[env] = robot.root_velocity[env]


@wp.func(inline=True)
def difference_root_velocity(
    env: int, robot: ArticulationState, root_acc: wp.array[wp.spatial_vector], dt: float
) -> None:
    root_acc[env] = (robot.root_velocity[env] - root_acc[env]) / dt


@wp.func(inline=True)
def clear_root_acceleration(env: int, root_acc: wp.array[wp.spatial_vector]) -> None:
    root_acc[env] = wp.spatial_vector()


@wp.func(inline=True)
def _carried(spin: wp.vec3, spin_rate: wp.vec3, arm: wp.vec3) -> wp.vec3:
    """How much more a point of a rigid body accelerates than one from which `arm` leads to it."""
    return wp.cross(spin_rate, arm) + wp.cross(spin, wp.cross(spin, arm))


@wp.func(inline=True)
def update_body_accelerations(
    env: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    tree: Tree,
    poses: wp.array2d[wp.transform],
    velocities: wp.array2d[wp.spatial_vector],
    root_acc: wp.array[wp.spatial_vector],
    out: BodyAccelerations,
) -> None:
    out.body_acc_w[env, 0] = root_acc[env]
    for body in range(1, robot.body_mass.shape[1]):
        parent, rest = tree.parent[body], rest_pose(env, tree, body)
        spin = wp.spatial_bottom(velocities[env, parent])
        spin_rate = wp.spatial_bottom(out.body_acc_w[env, parent])
        to_origin = wp.quat_rotate(poses[env, parent].q, rest.p - robot.body_com_pos_b[env, parent])
        linear = wp.spatial_top(out.body_acc_w[env, parent]) + _carried(spin, spin_rate, to_origin)
        turn = poses[env, parent].q * rest.q
        for joint in range(tree.first_joint[body], tree.end_joint[body]):
            kind, moved = tree.joint_kind[joint], joint_pose(env, robot, tree, joint)
            turned, rate, gain = turn * moved.q, wp.vec3(), wp.vec3()
            for each in range(joint, joint + wp.where(kind == BALL, 3, 1)):
                axis = wp.quat_rotate(turned, joint_axis(env, tree, each))
                rate += axis * robot.joint_vel[env, each]
                gain += axis * robot.joint_acc[env, each]
            if kind == PRISMATIC:
                linear += _carried(spin, spin_rate, wp.quat_rotate(turn, moved.p)) + gain + 2.0 * wp.cross(spin, rate)
            elif kind >= 0:
                linear += _carried(spin, spin_rate, wp.quat_rotate(turn, joint_anchor(env, tree, joint)))
                spin_rate += gain + wp.cross(spin, rate)
                spin += rate
                linear -= _carried(spin, spin_rate, wp.quat_rotate(turned, joint_anchor(env, tree, joint)))
                turn = turned
        linear += _carried(spin, spin_rate, wp.quat_rotate(turn, robot.body_com_pos_b[env, body]))
        out.body_acc_w[env, body] = wp.spatial_vector(linear, spin_rate)


@wp.func(inline=True)
def _set_column(column: int, linear: wp.vec3, angular: wp.vec3, out: wp.array2d[float]) -> None:
    for axis in range(3):
        out[axis, column] = linear[axis]
        out[axis + 3, column] = angular[axis]


@wp.func(inline=True)
def update_jacobian(
    env: int,
    body: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    tree: Tree,
    at_com: bool,
    out: wp.array4d[float],
) -> None:
    offset = wp.where(at_com, robot.body_com_pos_b[env, body], wp.vec3())
    _write_jacobian(env, robot, tree, body, offset, out[env, body])


@wp.func(inline=True)
def update_frame_jacobian(
    env: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    tree: Tree,
    body: int,
    offset: wp.vec3,
    out: wp.array3d[float],
) -> None:
    _write_jacobian(env, robot, tree, body, offset, out[env])


@wp.func(inline=True)
def _write_jacobian(
    env: int, robot: ArticulationState, tree: Tree, body: int, offset: wp.vec3, out: wp.array2d[float]
) -> None:
    """Of a point of a body. The columns of the joints that do not move the body stay zero."""
    root_columns = out.shape[1] - robot.joint_pos.shape[1]
    root = wp.transform(wp.vec3(), robot.root_pose[env].q)
    pose = root * pose_in_root(env, robot, tree, body, wp.transform_identity())
    point = wp.transform_point(pose, offset)
    link = int(body)
    while link > 0:
        parent = pose * wp.transform_inverse(pose_in_parent(env, robot, tree, link))
        for joint in range(tree.first_joint[link], tree.end_joint[link]):
            motion = motion_in_parent(env, robot, tree, link, joint)
            spin = wp.quat_rotate(parent.q, motion.spin)
            velocity = wp.quat_rotate(parent.q, motion.velocity) + wp.cross(spin, point - pose.p)
            _set_column(root_columns + joint, velocity, spin, out)
        pose = parent
        link = tree.parent[link]
    if root_columns > 0:
        arm = point - wp.quat_rotate(root.q, robot.body_com_pos_b[env, 0])
        for axis in range(3):
            unit = wp.vec3()
            unit[axis] = 1.0
            _set_column(axis, unit, wp.vec3(), out)
            _set_column(axis + 3, wp.cross(unit, arm), unit, out)
