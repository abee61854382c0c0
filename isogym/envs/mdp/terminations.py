"""Termination terms, and tests of success."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.envs.mdp.observations import base_pos_z, projected_gravity, root_height_w
from isogym.sensors import ContactSensorState
from isogym.sim.ground import GroundField, ground_height

__all__ = [
    "bad_orientation",
    "illegal_contact",
    "joint_effort_out_of_limit",
    "joint_pos_out_of_limit",
    "joint_pos_out_of_manual_limit",
    "joint_vel_out_of_limit",
    "joint_vel_out_of_manual_limit",
    "root_clearance_below_minimum",
    "root_height_below_minimum",
    "root_height_w_below_minimum",
    "time_out",
    "tracked_command",
]


@wp.func(inline=True)
def time_out(env: int, episode_length: wp.array[int], max_episode_length: int) -> bool:
    """Whether the episode has reached its length. Give its cfg `time_out=True`, so that it truncates."""
    return episode_length[env] >= max_episode_length


@wp.func(inline=True)
def illegal_contact(env: int, body: int, sensor: ContactSensorState, threshold: float = 1.0) -> bool:
    """Whether a body's normal force exceeded `threshold`, N, at any step in the sensor's history."""
    most = float(0.0)
    for age in range(sensor.net_normal_forces_w_history.shape[1]):
        most = wp.max(most, wp.length_sq(sensor.net_normal_forces_w_history[env, age, body]))
    return most > threshold * threshold


@wp.func(inline=True)
def root_height_below_minimum(env: int, robot: ArticulationState, minimum_height: float) -> bool:
    """Whether the root is less than `minimum_height` above the env's origin, m."""
    return base_pos_z(env, robot) < minimum_height


@wp.func(inline=True)
def root_clearance_below_minimum(
    env: int, robot: ArticulationState, ground: GroundField, minimum_height: float
) -> bool:
    """As `root_height_below_minimum`, but above the ground under the root, m."""
    position = robot.root_pose[env].p
    return position[2] - ground_height(ground, position[0], position[1]) < minimum_height


@wp.func(inline=True)
def bad_orientation(env: int, robot: ArticulationState, limit_angle: float) -> bool:
    """Whether the root's Z axis is tilted from upright by more than `limit_angle`, rad."""
    return -projected_gravity(env, robot)[2] < wp.cos(limit_angle)


@wp.func(inline=True)
def joint_pos_out_of_manual_limit(env: int, joint: int, robot: ArticulationState, bounds: wp.vec2) -> bool:
    """Whether a joint's position is outside `bounds`, (lower, upper) in m or rad."""
    return not bounds[0] <= robot.joint_pos[env, joint] <= bounds[1]


@wp.func(inline=True)
def tracked_command(
    env: int, command_errors: wp.array2d[float], terminated: wp.array[wp.bool], max_errors: wp.vec2
) -> bool:
    """For `success`: whether the episode did not terminate, and the command was followed.

    `max_errors` bounds the command term's first two errors, which are linear and then angular.
    """
    return not terminated[env] and command_errors[env, 0] < max_errors[0] and command_errors[env, 1] < max_errors[1]


@wp.func(inline=True)
def root_height_w_below_minimum(env: int, robot: ArticulationState, minimum_height: float) -> bool:
    """As `root_height_below_minimum`, but by the world's z, m."""
    return root_height_w(env, robot) < minimum_height


@wp.func(inline=True)
def joint_pos_out_of_limit(
    env: int, joint: int, robot: ArticulationState, soft_joint_pos_limits: wp.array2d[wp.vec2]
) -> bool:
    """Whether a joint is past its soft limits."""
    return joint_pos_out_of_manual_limit(env, joint, robot, soft_joint_pos_limits[env, joint])


@wp.func(inline=True)
def joint_vel_out_of_manual_limit(env: int, joint: int, robot: ArticulationState, max_velocity: float) -> bool:
    """Whether a joint is faster than `max_velocity`, m/s or rad/s."""
    return not wp.abs(robot.joint_vel[env, joint]) <= max_velocity


@wp.func(inline=True)
def joint_vel_out_of_limit(
    env: int, joint: int, robot: ArticulationState, soft_joint_vel_limits: wp.array2d[float]
) -> bool:
    """Whether a joint is faster than its actuator's limit."""
    return joint_vel_out_of_manual_limit(env, joint, robot, soft_joint_vel_limits[env, joint])


@wp.func(inline=True)
def joint_effort_out_of_limit(env: int, joint: int, robot: ArticulationState) -> bool:
    """Whether a drive gives less than it was asked for, by more than rounding."""
    applied = robot.applied_effort[env, joint]
    return wp.abs(robot.computed_effort[env, joint] - applied) > 1e-8 + 1e-5 * wp.abs(applied)
