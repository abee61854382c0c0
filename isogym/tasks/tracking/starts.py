"""Where episodes begin: anywhere in the clips, or shortly before a frame at which the env has failed.

Each env remembers its own failures. A hard passage keeps earning more of them, so the batch gathers there with nothing
shared between envs.
"""

import warp as wp

from isogym.assets import ArticulationState
from isogym.envs.managers import AxisRanges
from isogym.envs.mdp import push_by_setting_velocity
from isogym.envs.mdp.events import draw_axes
from isogym.math.device import RandomStream, pose_from_xyz_rpy, uniform, uniform_index
from isogym.tasks.tracking.command import MotionState

__all__ = [
    "forget_failures",
    "randomize_encoder_bias",
    "remember_failure",
    "retry_failure",
    "start_anywhere",
    "take_reference_pose",
]


@wp.func(inline=True)
def start_anywhere(
    env: int,
    motion: MotionState,
    rng: RandomStream,
    max_episode_length: int,
    whole_episodes: bool,
    within: wp.vec2,
) -> None:
    """A reset event. It draws a clip by its length, and a frame `within` these shares of those that it may begin at.

    With `whole_episodes`, those are the frames that a whole episode follows, or else the clip's first.
    """
    clip = motion.clip_of[uniform_index(env, rng, motion.clip_of.shape[0])]
    first, last = motion.first_frames[clip], motion.first_frames[clip + 1] - 1
    latest = wp.max(last - wp.where(whole_episodes, max_episode_length, 1), first)
    motion.frame[env] = wp.clamp(first + int(uniform(env, rng, within) * float(latest + 1 - first)), first, latest)
    motion.clip_end[env] = last
    motion.episode_end[env] = last


@wp.func(inline=True)
def retry_failure(
    env: int, motion: MotionState, rng: RandomStream, share: float, before: wp.vec2, after: float
) -> None:
    """A reset event. This `share` of episodes runs from some seconds `before` a failure to some seconds `after` it."""
    failure = motion.failures[env, uniform_index(env, rng, motion.failures.shape[1])]
    lead, is_chosen = uniform(env, rng, before), uniform(env, rng, wp.vec2(0.0, 1.0)) < share
    if is_chosen and 0 <= failure < motion.clip_of.shape[0]:
        clip = motion.clip_of[failure]
        first, last = motion.first_frames[clip], motion.first_frames[clip + 1] - 1
        motion.frame[env] = wp.clamp(failure - int(lead * motion.fps), first, last - 1)
        motion.clip_end[env] = last
        motion.episode_end[env] = failure + int(wp.min(after * motion.fps, float(last - failure)))


@wp.func(inline=True)
def remember_failure(env: int, motion: MotionState, terminated: wp.array[wp.bool]) -> None:
    """A curriculum term, for `retry_failure`."""
    if terminated[env]:
        for slot in range(motion.failures.shape[1] - 1, 0, -1):
            motion.failures[env, slot] = motion.failures[env, slot - 1]
        motion.failures[env, 0] = motion.frame[env]


@wp.func(inline=True)
def forget_failures(env: int, motion: MotionState) -> None:
    """A start-up event, so that a seed gives the same episodes whatever went before."""
    for slot in range(motion.failures.shape[1]):
        motion.failures[env, slot] = -1


@wp.func(inline=True)
def take_reference_pose(
    env: int,
    robot: ArticulationState,
    soft_joint_pos_limits: wp.array2d[wp.vec2],
    motion: MotionState,
    rng: RandomStream,
    pose_range: AxisRanges,
    velocity_range: AxisRanges,
    joint_range: wp.vec2,
) -> None:
    """A reset event: the state of the frame that was chosen, plus a draw from each range, in the world's axes."""
    frame, offset = motion.frame[env], pose_from_xyz_rpy(draw_axes(env, rng, pose_range))
    pose, velocity = motion.body_pose[frame, 0], motion.body_velocity[frame, 0]
    orientation, spin = offset.q * pose.q, wp.spatial_bottom(velocity)
    to_centre = wp.quat_rotate(orientation, robot.body_com_pos_b[env, 0])
    robot.root_pose[env] = wp.transform(robot.spawn_origin[env] + pose.p + offset.p, orientation)
    robot.root_velocity[env] = wp.spatial_vector(wp.spatial_top(velocity) + wp.cross(spin, to_centre), spin)
    push_by_setting_velocity(env, robot, rng, velocity_range)
    for joint in range(robot.joint_pos.shape[1]):
        angle, speed = motion.joint_pos[frame, joint], motion.joint_vel[frame, joint]
        limits, fastest = soft_joint_pos_limits[env, joint], robot.joint_vel_limits[env, joint]
        robot.joint_pos[env, joint] = wp.clamp(angle + uniform(env, rng, joint_range), limits[0], limits[1])
        robot.joint_vel[env, joint] = wp.clamp(speed, -fastest, fastest)


@wp.func(inline=True)
def randomize_encoder_bias(env: int, joint: int, motion: MotionState, rng: RandomStream, bias_range: wp.vec2) -> None:
    """The policy and the motors' controllers both read each angle with this error, in radians."""
    motion.encoder_bias[env, joint] = uniform(env, rng, bias_range)
