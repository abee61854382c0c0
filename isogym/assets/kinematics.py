"""What derives from an articulation's state, computed alike on every backend."""

from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.assets.frames import Frame
from isogym.assets.state import ArticulationState
from isogym.math.device import quat_from_rotation_vector, yaw_of
from isogym.model import ArticulationModel, pose_vector
from isogym.model.alternatives import each_alternative, has_own_links
from isogym.sim.arrays import table


@wp.struct
class RootMotion:
    root_link_pose_w: wp.array[wp.transform]
    root_lin_vel_b: wp.array[wp.vec3]
    root_ang_vel_b: wp.array[wp.vec3]
    projected_gravity_b: wp.array[wp.vec3]
    heading_w: wp.array[float]


@wp.func(inline=True)
def projected_gravity(env: int, robot: ArticulationState) -> wp.vec3:
    """Gravity's direction in the root's frame."""
    down = wp.vec3(0.0, 0.0, -1.0)  # kept in free fall, where gravity has no direction
    if wp.length_sq(robot.gravity[env]) > 0.0:
        down = wp.normalize(robot.gravity[env])
    return wp.quat_rotate_inv(robot.root_pose[env].q, down)


@wp.func(inline=True)
def update_root_motion(env: int, robot: ArticulationState, origins: wp.array[wp.vec3], out: RootMotion) -> None:
    pose, velocity = robot.root_pose[env], robot.root_velocity[env]
    out.root_link_pose_w[env] = wp.transform(pose.p + origins[env], pose.q)
    out.root_lin_vel_b[env] = wp.quat_rotate_inv(pose.q, wp.spatial_top(velocity))
    out.root_ang_vel_b[env] = wp.quat_rotate_inv(pose.q, wp.spatial_bottom(velocity))
    out.projected_gravity_b[env] = projected_gravity(env, robot)
    out.heading_w[env] = yaw_of(pose.q)


_KINDS = ("revolute", "prismatic", "ball")
REVOLUTE, PRISMATIC, BALL = range(3)


@wp.struct
class Tree:
    """A row for each body, and then one for each frame that lies elsewhere on its body in some envs.

    The poses, anchors and axes of each of a `MultiAssetCfg`'s assets follow each other.
    """

    parent: wp.array[int]
    first_joint: wp.array[int]
    end_joint: wp.array[int]
    """A body's joints run from its first up to this."""
    rest_pose: wp.array[wp.transform]
    joint_anchor: wp.array[wp.vec3]
    joint_axis: wp.array[wp.vec3]
    joint_kind: wp.array[int]


def tree_tables(model: ArticulationModel, device: str, frames: Sequence[Frame] = ()) -> Tree:
    """`frames` get the rows after the bodies'."""
    tree, joints = Tree(), model.joints
    tree.parent = table([*(body.parent for body in model.bodies), *(frame.body for frame in frames)], int, device)
    own = [np.flatnonzero([joint.body == row for joint in joints]) for row in range(len(tree.parent))]
    tree.first_joint = table([min(each, default=0) for each in own], int, device)
    tree.end_joint = table([max(each, default=-1) + 1 for each in own], int, device)
    models = each_alternative(model) if frames or has_own_links(model) else [model]
    poses = [
        [*(body.pose for body in each.bodies), *(frame.poses[number] for frame in frames)]
        for number, each in enumerate(models)
    ]
    tree.rest_pose = table([pose_vector(pose) for own in poses for pose in own], wp.transform, device)
    every = [joint for each in models for joint in each.joints]
    tree.joint_anchor = table([joint.frame[:3, 3] for joint in every], wp.vec3, device)
    tree.joint_axis = table([joint.frame[:3, joint.axis] for joint in every], wp.vec3, device)
    # A ball acts at the first of its three joints.
    kinds = [-1 if joint.kind == "ball" and joint.axis else _KINDS.index(joint.kind) for joint in joints]
    tree.joint_kind = table(kinds, int, device)
    return tree


@wp.func(inline=True)
def _first_row(env: int, rows: int, rows_an_asset: int) -> int:
    if rows == rows_an_asset:  # on CUDA this is known when the kernel is compiled
        return 0
    return env % (rows // rows_an_asset) * rows_an_asset


@wp.func(inline=True)
def rest_pose(env: int, tree: Tree, body: int) -> wp.transform:
    """A body's pose in its parent, with its joints at zero."""
    return tree.rest_pose[_first_row(env, tree.rest_pose.shape[0], tree.parent.shape[0]) + body]


@wp.func(inline=True)
def joint_anchor(env: int, tree: Tree, joint: int) -> wp.vec3:
    """A point on a joint's axis, in its body's frame."""
    return tree.joint_anchor[_first_row(env, tree.joint_anchor.shape[0], tree.joint_kind.shape[0]) + joint]


@wp.func(inline=True)
def joint_axis(env: int, tree: Tree, joint: int) -> wp.vec3:
    """A joint's unit axis, in its body's frame."""
    return tree.joint_axis[_first_row(env, tree.joint_anchor.shape[0], tree.joint_kind.shape[0]) + joint]


@wp.func(inline=True)
def _along_ball(env: int, values: wp.array2d[float], tree: Tree, joint: int) -> wp.vec3:
    total = wp.vec3()
    for offset in range(3):
        total += joint_axis(env, tree, joint + offset) * values[env, joint + offset]
    return total


@wp.func(inline=True)
def joint_pose(env: int, robot: ArticulationState, tree: Tree, joint: int) -> wp.transform:
    """The transform by which one joint moves its body from rest."""
    kind, anchor, turn = tree.joint_kind[joint], joint_anchor(env, tree, joint), wp.quat_identity()
    if kind == PRISMATIC:
        return wp.transform(joint_axis(env, tree, joint) * robot.joint_pos[env, joint], turn)
    if kind == REVOLUTE:
        turn = wp.quat_from_axis_angle(joint_axis(env, tree, joint), robot.joint_pos[env, joint])
    elif kind == BALL:
        turn = quat_from_rotation_vector(_along_ball(env, robot.joint_pos, tree, joint))
    return wp.transform(anchor - wp.quat_rotate(turn, anchor), turn)


@wp.func(inline=True)
def pose_in_parent(env: int, robot: ArticulationState, tree: Tree, body: int) -> wp.transform:
    """A body's present pose in its parent."""
    pose = rest_pose(env, tree, body)
    for joint in range(tree.first_joint[body], tree.end_joint[body]):
        pose = pose * joint_pose(env, robot, tree, joint)
    return pose


@wp.func(inline=True)
def pose_in_root(env: int, robot: ArticulationState, tree: Tree, body: int, offset: wp.transform) -> wp.transform:
    """The pose, in the root's frame, of the frame at `offset` on a body."""
    pose, link = wp.transform(offset.p, offset.q), int(body)
    while link > 0:
        pose = pose_in_parent(env, robot, tree, link) * pose
        link = tree.parent[link]
    return pose


@wp.func(inline=True)
def walk_links(env: int, robot: ArticulationState, tree: Tree, poses: wp.array2d[wp.transform], root: int) -> None:
    """Fills in the poses that follow the one in column `root`."""
    for body in range(1, robot.body_mass.shape[1]):
        poses[env, root + body] = poses[env, root + tree.parent[body]] * pose_in_parent(env, robot, tree, body)


@wp.func(inline=True)
def write_link_poses(
    env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, poses: wp.array2d[wp.transform]
) -> None:
    """Fills `poses` with each link's pose in the world."""
    poses[env, 0] = wp.transform(wp.vec3(), robot.root_pose[env].q)  # from the root, positions keep their precision
    walk_links(env, robot, tree, poses, 0)
    for body in range(robot.body_mass.shape[1]):
        poses[env, body] = wp.transform(poses[env, body].p + robot.root_pose[env].p + origins[env], poses[env, body].q)


@wp.struct
class Motion:
    """A frame within another, with the velocity of its origin and its spin in the other's axes."""

    pose: wp.transform
    velocity: wp.vec3
    spin: wp.vec3


@wp.func(inline=True)
def _motion(pose: wp.transform, velocity: wp.vec3, spin: wp.vec3) -> Motion:
    return Motion(pose, velocity, spin)  # type: ignore[call-arg]


@wp.func(inline=True)
def _within(outer: Motion, inner: Motion) -> Motion:
    """The motion of `inner`, which is given in `outer`, in the frame that `outer` is given in."""
    arm = wp.quat_rotate(outer.pose.q, inner.pose.p)
    velocity = outer.velocity + wp.cross(outer.spin, arm) + wp.quat_rotate(outer.pose.q, inner.velocity)
    return _motion(outer.pose * inner.pose, velocity, outer.spin + wp.quat_rotate(outer.pose.q, inner.spin))


@wp.func(inline=True)
def motion_in_parent(env: int, robot: ArticulationState, tree: Tree, body: int, only: int = -1) -> Motion:
    """A body's pose and velocity in its parent. With `only`, that joint alone moves, at a unit rate."""
    motion = _motion(rest_pose(env, tree, body), wp.vec3(), wp.vec3())
    for joint in range(tree.first_joint[body], tree.end_joint[body]):
        kind, pose, rate = tree.joint_kind[joint], joint_pose(env, robot, tree, joint), wp.vec3()
        for each in range(joint, joint + wp.where(kind == BALL, 3, 1)):
            rate += joint_axis(env, tree, each) * wp.where(
                only < 0, robot.joint_vel[env, each], wp.where(only == each, 1.0, 0.0)
            )
        if kind == BALL:
            rate = wp.quat_rotate(pose.q, rate)
        if kind == PRISMATIC:
            motion = _within(motion, _motion(pose, rate, wp.vec3()))
        elif kind >= 0:
            motion = _within(motion, _motion(pose, wp.cross(rate, pose.p - joint_anchor(env, tree, joint)), rate))
    return motion


@wp.func(inline=True)
def _root_motion(env: int, robot: ArticulationState, origin: wp.vec3) -> Motion:
    orientation, velocity = robot.root_pose[env].q, robot.root_velocity[env]
    spin, com = wp.spatial_bottom(velocity), wp.quat_rotate(orientation, robot.body_com_pos_b[env, 0])
    return _motion(wp.transform(origin, orientation), wp.spatial_top(velocity) - wp.cross(spin, com), spin)


@wp.func(inline=True)
def motion_in_root(
    env: int, robot: ArticulationState, tree: Tree, body: int, offset: wp.transform, only: int
) -> Motion:
    """The motion of the frame at `offset` on a body, relative to the root. With `only` at -1, every joint moves."""
    motion, link = _motion(offset, wp.vec3(), wp.vec3()), int(body)
    while link > 0:
        motion = _within(motion_in_parent(env, robot, tree, link, only), motion)
        link = tree.parent[link]
    return motion


@wp.func(inline=True)
def frame_motion(env: int, robot: ArticulationState, tree: Tree, body: int, offset: wp.transform) -> Motion:
    """The motion of the frame at `offset` on a body, in the env's frame. It costs only that body's chain of joints."""
    return _within(_root_motion(env, robot, robot.root_pose[env].p), motion_in_root(env, robot, tree, body, offset, -1))


@wp.func(inline=True)
def frame_motion_by(
    env: int, robot: ArticulationState, tree: Tree, body: int, offset: wp.transform, joint: int
) -> Motion:
    """The same for a unit rate of one joint: a column of the Jacobian."""
    root = _motion(robot.root_pose[env], wp.vec3(), wp.vec3())
    return _within(root, motion_in_root(env, robot, tree, body, offset, joint))


@wp.struct
class BodyMotion:
    body_link_pose_w: wp.array2d[wp.transform]
    body_vel_w: wp.array2d[wp.spatial_vector]


@wp.func(inline=True)
def update_body_motion(
    env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, out: BodyMotion
) -> None:
    # Until the end, velocities are those of link origins, and positions are from the root, which keeps their precision.
    for body in range(robot.body_mass.shape[1]):
        motion, parent = _root_motion(env, robot, wp.vec3()), tree.parent[body]
        if parent >= 0:
            moving = out.body_vel_w[env, parent]
            outer = _motion(out.body_link_pose_w[env, parent], wp.spatial_top(moving), wp.spatial_bottom(moving))
            motion = _within(outer, motion_in_parent(env, robot, tree, body))
        out.body_link_pose_w[env, body] = motion.pose
        out.body_vel_w[env, body] = wp.spatial_vector(motion.velocity, motion.spin)
    for body in range(robot.body_mass.shape[1]):
        pose = out.body_link_pose_w[env, body]
        moving = out.body_vel_w[env, body]
        spin, com = wp.spatial_bottom(moving), wp.quat_rotate(pose.q, robot.body_com_pos_b[env, body])
        out.body_link_pose_w[env, body] = wp.transform(pose.p + robot.root_pose[env].p + origins[env], pose.q)
        out.body_vel_w[env, body] = wp.spatial_vector(wp.spatial_top(moving) + wp.cross(spin, com), spin)
