"""What a policy sees of its clip. Differences from it come ready made, since they are small beside the values."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.mirror import Mirror
from isogym.envs import mdp
from isogym.envs.managers.observations import measured_in
from isogym.math.device import rotation_vector_from_quat
from isogym.tasks.tracking.command import MotionState, frame_after, present_frame

__all__ = [
    "body_offset",
    "body_pos_error",
    "joint_pos_error",
    "joint_vel_error",
    "reference_body_pos",
    "reference_joint_change",
    "reference_joint_pos",
    "reference_joint_vel",
    "reference_root_axes",
    "reference_root_velocity",
    "root_ang_vel_error",
    "root_lin_vel_error",
    "root_pos_error",
    "root_rot_error",
]

Axes = wp.types.vector(6, float)
_ANGLE, _VECTOR, _SPIN = (1,), (1, -1, 1), (-1, 1, -1)


def _observed(frame: str, *signs: float, of_each: bool = False) -> Any:
    """Marks a term with its frame, and with the signs of its mirror image, or of each joint's or link's."""

    def mark(function: Any) -> Any:
        setattr(function, "mirror_of_each" if of_each else "mirror", Mirror.of_signs(*signs))
        return measured_in(frame)(function)

    return mark


@wp.func
def _heading(orientation: wp.quat) -> wp.quat:
    """Its twist about the vertical. Unlike the yaw of its X axis, this stays smooth while the robot lies flat."""
    return wp.normalize(wp.quat(0.0, 0.0, orientation[2], orientation[3]))


@_observed("joint", *_ANGLE, of_each=True)
@wp.func(inline=True)
def reference_joint_pos(env: int, joint: int, motion: MotionState) -> float:
    return motion.joint_pos[present_frame(env, motion), joint]


@_observed("joint", *_ANGLE, of_each=True)
@wp.func(inline=True)
def reference_joint_vel(env: int, joint: int, motion: MotionState) -> float:
    return motion.joint_vel[present_frame(env, motion), joint]


@_observed("joint", *_ANGLE, of_each=True)
@wp.func(inline=True)
def reference_joint_change(env: int, joint: int, motion: MotionState, ahead: float) -> float:
    """Over the next `ahead` seconds."""
    return motion.joint_pos[frame_after(env, motion, ahead), joint] - reference_joint_pos(env, joint, motion)


@_observed("reference", *_VECTOR, of_each=True)
@wp.func(inline=True)
def reference_body_pos(env: int, body: int, motion: MotionState, ahead: float) -> wp.vec3:
    """In `ahead` seconds, from the floor under the reference's root, in the axes of its present heading."""
    root = motion.body_pose[present_frame(env, motion), 0]
    later = motion.body_pose[frame_after(env, motion, ahead), body]
    return wp.quat_rotate_inv(_heading(root.q), later.p - wp.vec3(root.p[0], root.p[1], 0.0))


@_observed("reference", *_VECTOR, *_VECTOR)
@wp.func(inline=True)
def reference_root_axes(env: int, motion: MotionState, ahead: float) -> Axes:  # type: ignore[valid-type]
    """Its X and Z axes in `ahead` seconds, in the axes of its present heading."""
    later = motion.body_pose[frame_after(env, motion, ahead), 0].q
    turn = wp.quat_inverse(_heading(motion.body_pose[present_frame(env, motion), 0].q)) * later
    x, z = wp.quat_rotate(turn, wp.vec3(1.0, 0.0, 0.0)), wp.quat_rotate(turn, wp.vec3(0.0, 0.0, 1.0))
    return Axes(x[0], x[1], x[2], z[0], z[1], z[2])


@_observed("base", *_VECTOR, *_SPIN)
@wp.func(inline=True)
def reference_root_velocity(env: int, motion: MotionState) -> wp.spatial_vector:
    """Of its origin, then its spin, in its own axes."""
    own, velocity = (
        motion.body_pose[present_frame(env, motion), 0].q,
        motion.body_velocity[present_frame(env, motion), 0],
    )
    linear, spin = wp.spatial_top(velocity), wp.spatial_bottom(velocity)
    return wp.spatial_vector(wp.quat_rotate_inv(own, linear), wp.quat_rotate_inv(own, spin))


@_observed("joint", *_ANGLE, of_each=True)
@wp.func(inline=True)
def joint_pos_error(env: int, joint: int, robot: ArticulationState, motion: MotionState) -> float:
    """The encoder's reading, less the reference."""
    return robot.joint_pos[env, joint] + motion.encoder_bias[env, joint] - reference_joint_pos(env, joint, motion)


@_observed("joint", *_ANGLE, of_each=True)
@wp.func(inline=True)
def joint_vel_error(env: int, joint: int, robot: ArticulationState, motion: MotionState) -> float:
    return robot.joint_vel[env, joint] - reference_joint_vel(env, joint, motion)


@_observed("base", *_VECTOR)
@wp.func(inline=True)
def root_pos_error(env: int, robot: ArticulationState, motion: MotionState) -> wp.vec3:
    """From the reference's root to the robot's. It needs a state estimator."""
    offset = mdp.root_pos_w(env, robot) - motion.body_pose[present_frame(env, motion), 0].p
    return wp.quat_rotate_inv(robot.root_pose[env].q, offset)


@_observed("base", *_SPIN)
@wp.func(inline=True)
def root_rot_error(env: int, robot: ArticulationState, motion: MotionState) -> wp.vec3:
    """The rotation vector from the reference's root to the robot's."""
    return rotation_vector_from_quat(
        wp.quat_inverse(motion.body_pose[present_frame(env, motion), 0].q) * robot.root_pose[env].q
    )


@_observed("base", *_VECTOR)
@wp.func(inline=True)
def root_lin_vel_error(env: int, robot: ArticulationState, motion: MotionState) -> wp.vec3:
    """The velocity of the root's origin less the reference's, each in its own axes. It needs a state estimator."""
    own = mdp.base_lin_vel(env, robot) - wp.cross(mdp.base_ang_vel(env, robot), robot.body_com_pos_b[env, 0])
    return own - wp.spatial_top(reference_root_velocity(env, motion))


@_observed("base", *_SPIN)
@wp.func(inline=True)
def root_ang_vel_error(env: int, robot: ArticulationState, motion: MotionState) -> wp.vec3:
    """The root's spin less the reference's, each in its own axes."""
    return mdp.base_ang_vel(env, robot) - wp.spatial_bottom(reference_root_velocity(env, motion))


@_observed("yaw", *_VECTOR, of_each=True)
@wp.func(inline=True)
def body_pos_error(env: int, body: int, robot: ArticulationState, motion: MotionState) -> wp.vec3:
    """From a link's relative reference to the link, less the same for the root. The joints and the IMU give it."""
    error = motion.body_offset[env, 0] - motion.body_offset[env, body]
    return wp.quat_rotate_inv(_heading(robot.root_pose[env].q), error)


@_observed("yaw", *_VECTOR, of_each=True)
@wp.func(inline=True)
def body_offset(env: int, body: int, robot: ArticulationState, motion: MotionState) -> wp.vec3:
    """From a link to its relative reference, in the axes of the root's heading."""
    return wp.quat_rotate_inv(_heading(robot.root_pose[env].q), motion.body_offset[env, body])
