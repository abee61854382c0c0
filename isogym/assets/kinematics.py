"""What derives from an articulation's state, computed alike on every backend."""

import numpy as np
import warp as wp

from isogym.assets.state import ArticulationState
from isogym.sim.arrays import table
from isogym.usd import ArticulationModel
from isogym.usd.frames import pose_vector


@wp.struct
class RootMotion:
    root_link_pose_w: wp.array[wp.transform]
    root_lin_vel_b: wp.array[wp.vec3]
    root_ang_vel_b: wp.array[wp.vec3]
    projected_gravity_b: wp.array[wp.vec3]
    heading_w: wp.array[float]


@wp.func(inline=True)
def update_root_motion(env: int, robot: ArticulationState, origins: wp.array[wp.vec3], out: RootMotion) -> None:
    pose, velocity = robot.root_pose[env], robot.root_velocity[env]
    out.root_link_pose_w[env] = wp.transform(pose.p + origins[env], pose.q)
    out.root_lin_vel_b[env] = wp.quat_rotate_inv(pose.q, wp.spatial_top(velocity))
    out.root_ang_vel_b[env] = wp.quat_rotate_inv(pose.q, wp.spatial_bottom(velocity))
    down = wp.vec3(0.0, 0.0, -1.0)  # kept in free fall, where gravity has no direction
    if wp.length_sq(robot.gravity[env]) > 0.0:
        down = wp.normalize(robot.gravity[env])
    out.projected_gravity_b[env] = wp.quat_rotate_inv(pose.q, down)
    forward = wp.quat_rotate(pose.q, wp.vec3(1.0, 0.0, 0.0))
    out.heading_w[env] = wp.atan2(forward[1], forward[0])


@wp.struct
class Tree:
    parent: wp.array[int]
    first_joint: wp.array[int]
    """One entry a body, and one more for the end."""
    rest_pose: wp.array[wp.transform]
    joint_anchor: wp.array[wp.vec3]
    joint_axis: wp.array[wp.vec3]
    is_revolute: wp.array[wp.bool]


def tree_tables(model: ArticulationModel, device: str) -> Tree:
    tree, joints = Tree(), model.joints
    tree.parent = table([body.parent for body in model.bodies], int, device)
    tree.first_joint = table(np.searchsorted([each.body for each in joints], range(len(model.bodies) + 1)), int, device)
    tree.rest_pose = table([pose_vector(body.pose) for body in model.bodies], wp.transform, device)
    tree.joint_anchor = table([joint.frame[:3, 3] for joint in joints], wp.vec3, device)
    tree.joint_axis = table([joint.frame[:3, joint.axis] for joint in joints], wp.vec3, device)
    tree.is_revolute = table([joint.kind == "revolute" for joint in joints], bool, device)
    return tree


@wp.struct
class BodyMotion:
    body_link_pose_w: wp.array2d[wp.transform]
    body_vel_w: wp.array2d[wp.spatial_vector]


@wp.func(inline=True)
def update_body_motion(
    env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, out: BodyMotion
) -> None:
    # Positions stay relative to the root until the end, so that precision does not fall with distance.
    root = robot.root_pose[env]
    out.body_link_pose_w[env, 0] = wp.transform(wp.vec3(), root.q)
    out.body_vel_w[env, 0] = robot.root_velocity[env]
    for body in range(1, tree.parent.shape[0]):
        parent = tree.parent[body]
        parent_pose = out.body_link_pose_w[env, parent]
        spin = wp.spatial_bottom(out.body_vel_w[env, parent])
        parent_com = wp.transform_point(parent_pose, robot.body_com_pos_b[env, parent])
        velocity_at_root = wp.spatial_top(out.body_vel_w[env, parent]) - wp.cross(spin, parent_com)
        pose = parent_pose * tree.rest_pose[body]
        for joint in range(tree.first_joint[body], tree.first_joint[body + 1]):
            axis, anchor = tree.joint_axis[joint], tree.joint_anchor[joint]
            motion = wp.transform_vector(pose, axis) * robot.joint_vel[env, joint]
            if tree.is_revolute[joint]:
                spin += motion
                velocity_at_root += wp.cross(wp.transform_point(pose, anchor), motion)
                turn = wp.quat_from_axis_angle(axis, robot.joint_pos[env, joint])
                pose = pose * wp.transform(anchor - wp.quat_rotate(turn, anchor), turn)
            else:
                velocity_at_root += motion
                pose = pose * wp.transform(axis * robot.joint_pos[env, joint], wp.quat_identity())
        com = wp.transform_point(pose, robot.body_com_pos_b[env, body])
        out.body_link_pose_w[env, body] = pose
        out.body_vel_w[env, body] = wp.spatial_vector(velocity_at_root + wp.cross(spin, com), spin)
    for body in range(tree.parent.shape[0]):
        relative = out.body_link_pose_w[env, body]
        out.body_link_pose_w[env, body] = wp.transform(relative.p + root.p + origins[env], relative.q)
