"""Rewards and terminations. Each reward is `exp(-mean squared error / std²)`."""

import warp as wp

from isogym.math.device import rotation_vector_from_quat
from isogym.tasks.tracking.command import MotionState, present_frame

__all__ = [
    "anchor_tilt_error",
    "clip_over",
    "height_error",
    "track_anchor_pos",
    "track_anchor_rot",
    "track_body_ang_vel",
    "track_body_lin_vel",
    "track_body_pos",
    "track_body_rot",
]


@wp.func
def _nearness(square: float, std: float) -> float:
    return wp.exp(-square / (std * std))


@wp.func(inline=True)
def _wanted_anchor(env: int, motion: MotionState) -> wp.transform:
    return motion.body_pose[present_frame(env, motion), motion.anchor]


@wp.func(inline=True)
def _mean_errors(env: int, motion: MotionState, body_ids: wp.array[int]) -> wp.vec3:
    total = wp.vec3()
    for index in range(body_ids.shape[0]):
        total += motion.body_errors[env, body_ids[index]]
    return total / float(body_ids.shape[0])


@wp.func(inline=True)
def track_anchor_pos(env: int, motion: MotionState, std: float) -> float:
    """In the world."""
    return _nearness(wp.length_sq(_wanted_anchor(env, motion).p - motion.anchor_pose[env].p), std)


@wp.func(inline=True)
def track_anchor_rot(env: int, motion: MotionState, std: float) -> float:
    """In the world."""
    between = _wanted_anchor(env, motion).q * wp.quat_inverse(motion.anchor_pose[env].q)
    return _nearness(wp.length_sq(rotation_vector_from_quat(between)), std)


@wp.func(inline=True)
def track_body_pos(env: int, motion: MotionState, body_ids: wp.array[int], std: float) -> float:
    """Relative to the anchor's heading and place on the floor."""
    total = float(0.0)
    for index in range(body_ids.shape[0]):
        total += wp.length_sq(motion.body_offset[env, body_ids[index]])
    return _nearness(total / float(body_ids.shape[0]), std)


@wp.func(inline=True)
def track_body_rot(env: int, motion: MotionState, body_ids: wp.array[int], std: float) -> float:
    """Relative to the anchor's heading."""
    return _nearness(_mean_errors(env, motion, body_ids)[0], std)


@wp.func(inline=True)
def track_body_lin_vel(env: int, motion: MotionState, body_ids: wp.array[int], std: float) -> float:
    """In the world."""
    return _nearness(_mean_errors(env, motion, body_ids)[1], std)


@wp.func(inline=True)
def track_body_ang_vel(env: int, motion: MotionState, body_ids: wp.array[int], std: float) -> float:
    """In the world."""
    return _nearness(_mean_errors(env, motion, body_ids)[2], std)


@wp.func(inline=True)
def height_error(env: int, body: int, motion: MotionState, threshold: float) -> bool:
    """Whether a link is higher or lower than its reference by more than `threshold`, m."""
    return wp.abs(motion.body_offset[env, body][2]) > threshold


@wp.func(inline=True)
def anchor_tilt_error(env: int, motion: MotionState, threshold: float) -> bool:
    """Whether the cosines of the anchor's tilt and of its reference's differ by more than `threshold`."""
    up = wp.vec3(0.0, 0.0, 1.0)
    own, wanted = wp.quat_rotate(motion.anchor_pose[env].q, up), wp.quat_rotate(_wanted_anchor(env, motion).q, up)
    return wp.abs(own[2] - wanted[2]) > threshold


@wp.func(inline=True)
def clip_over(env: int, motion: MotionState) -> bool:
    """A time-out: the clip has ended, or the passage that was being tried again."""
    return motion.frame[env] >= motion.episode_end[env]
