"""Reward terms. A step's reward is `weight * value * step_dt`. Costs are positive, so give them negative weights."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import resolve_matching_names
from isogym.envs.mdp.observations import base_ang_vel, base_lin_vel, joint_pos_rel, projected_gravity, root_height_w
from isogym.envs.mdp.terminations import illegal_contact
from isogym.math.device import wrap_to_pi, yaw_quat
from isogym.sensors import ContactSensorState, RayCasterState
from isogym.sim.ground import GroundField, ground_height

__all__ = [
    "action_l2",
    "action_rate_l2",
    "ang_vel_xy_l2",
    "applied_torque_limits",
    "base_height_above_scan_l2",
    "base_height_l2",
    "body_lin_acc_l2",
    "contact_forces",
    "desired_contacts",
    "feet_air_time",
    "feet_air_time_positive_biped",
    "feet_slide",
    "flat_orientation_l2",
    "is_alive",
    "is_terminated",
    "is_terminated_term",
    "joint_acc_l2",
    "joint_deviation_l1",
    "joint_pos_limits",
    "joint_pos_target_l2",
    "joint_torques_l2",
    "joint_vel_l1",
    "joint_vel_l2",
    "joint_vel_limits",
    "lin_vel_z_l2",
    "root_height_w_l2",
    "terminated_penalty",
    "track_ang_vel_z_exp",
    "track_ang_vel_z_world_exp",
    "track_lin_vel_xy_exp",
    "track_lin_vel_xy_yaw_frame_exp",
    "undesired_contacts",
]

STANDING_SPEED = 0.1
"""A slower command earns nothing for stepping, m/s."""


@wp.func(inline=True)
def _square(x: float) -> float:
    return x * x


@wp.func(inline=True)
def _planar(vector: wp.vec3) -> wp.vec2:
    return wp.vec2(vector[0], vector[1])


@wp.func(inline=True)
def _commanded(env: int, command: wp.array2d[float]) -> wp.vec2:
    return wp.vec2(command[env, 0], command[env, 1])


@wp.func(inline=True)
def is_alive(env: int, terminated: wp.array[wp.bool]) -> float:
    """1, or 0 in the step in which the episode terminates. A time-out is no termination."""
    return wp.where(terminated[env], 0.0, 1.0)


@wp.func(inline=True)
def is_terminated(env: int, terminated: wp.array[wp.bool]) -> float:
    """1 in the step in which the episode terminates, and otherwise 0. A time-out is no termination."""
    return wp.where(terminated[env], 1.0, 0.0)


@wp.func(inline=True)
def track_lin_vel_xy_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    """exp(-error² / `std`²), for the error of the root's X and Y velocity in its own frame, m/s."""
    return wp.exp(-wp.length_sq(_commanded(env, command) - _planar(base_lin_vel(env, robot))) / (std * std))


@wp.func(inline=True)
def track_lin_vel_xy_yaw_frame_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    """As `track_lin_vel_xy_exp`, but in a level frame that has only the root's yaw."""
    velocity = wp.quat_rotate_inv(yaw_quat(robot.root_pose[env].q), wp.spatial_top(robot.root_velocity[env]))
    return wp.exp(-wp.length_sq(_commanded(env, command) - _planar(velocity)) / (std * std))


@wp.func(inline=True)
def track_ang_vel_z_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    """exp(-error² / `std`²), for the error of the root's angular velocity about its own Z, rad/s."""
    return wp.exp(-_square((command[env, 2] - base_ang_vel(env, robot)[2]) / std))


@wp.func(inline=True)
def track_ang_vel_z_world_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    """As `track_ang_vel_z_exp`, but about the world's Z."""
    return wp.exp(-_square((command[env, 2] - robot.root_velocity[env][5]) / std))


@wp.func(inline=True)
def lin_vel_z_l2(env: int, robot: ArticulationState) -> float:
    """The square of the root's velocity along its own Z, (m/s)²."""
    return _square(base_lin_vel(env, robot)[2])


@wp.func(inline=True)
def ang_vel_xy_l2(env: int, robot: ArticulationState) -> float:
    """The sum of the squares of the root's roll and pitch rates, in its own frame, (rad/s)²."""
    return wp.length_sq(_planar(base_ang_vel(env, robot)))


@wp.func(inline=True)
def flat_orientation_l2(env: int, robot: ArticulationState) -> float:
    """The squared sine of the angle between the root's Z axis and the vertical."""
    return wp.length_sq(_planar(projected_gravity(env, robot)))


@wp.func(inline=True)
def base_height_l2(env: int, robot: ArticulationState, ground: GroundField, target_height: float) -> float:
    """The squared error of the root's height above the ground under it, from `target_height`, m²."""
    position = robot.root_pose[env].p
    return _square(position[2] - ground_height(ground, position[0], position[1]) - target_height)


@wp.func(inline=True)
def joint_torques_l2(env: int, joint: int, robot: ArticulationState) -> float:
    """The square of the effort that a joint's drive applied, N² or (N m)²."""
    return _square(robot.applied_effort[env, joint])


@wp.func(inline=True)
def joint_vel_l2(env: int, joint: int, robot: ArticulationState) -> float:
    """The square of a joint's velocity, (m/s)² or (rad/s)²."""
    return _square(robot.joint_vel[env, joint])


@wp.func(inline=True)
def joint_acc_l2(env: int, joint: int, robot: ArticulationState) -> float:
    """The square of a joint's acceleration, (m/s²)² or (rad/s²)²."""
    return _square(robot.joint_acc[env, joint])


@wp.func(inline=True)
def joint_deviation_l1(env: int, joint: int, robot: ArticulationState) -> float:
    """A joint's distance from its default position, m or rad."""
    return wp.abs(joint_pos_rel(env, joint, robot))


@wp.func(inline=True)
def joint_pos_limits(
    env: int, joint: int, robot: ArticulationState, soft_joint_pos_limits: wp.array2d[wp.vec2]
) -> float:
    """How far a joint is past its soft limits, m or rad. It is 0 within them."""
    position, limits = robot.joint_pos[env, joint], soft_joint_pos_limits[env, joint]
    return wp.abs(position - wp.clamp(position, limits[0], limits[1]))


@wp.func(inline=True)
def action_l2(env: int, action: int, actions: wp.array2d[float]) -> float:
    """The square of one component of the raw action."""
    return _square(actions[env, action])


@wp.func(inline=True)
def action_rate_l2(env: int, action: int, actions: wp.array2d[float], previous_actions: wp.array2d[float]) -> float:
    """The square of the change in one component of the raw action since the previous env step."""
    return _square(actions[env, action] - previous_actions[env, action])


@wp.func(inline=True)
def undesired_contacts(env: int, body: int, sensor: ContactSensorState, threshold: float = 1.0) -> float:
    """1 if a body's normal force exceeded `threshold`, N, at any step in the sensor's history."""
    return wp.where(illegal_contact(env, body, sensor, threshold), 1.0, 0.0)


def needs_air_time(function: wp.Function) -> wp.Function:
    """Marks a term whose contact sensor must have `track_air_time`."""
    function.sensor_needs = "track_air_time"
    return function


@needs_air_time
@wp.func(inline=True)
def feet_air_time(
    env: int,
    body: int,
    sensor: ContactSensorState,
    command: wp.array2d[float],
    step_dt: float,
    physics_dt: float,
    threshold: float,
) -> float:
    """In the step in which a foot lands, the time that it was in the air minus `threshold`, s.

    It is 0 in other steps, and while the commanded planar speed is at most 0.1 m/s.
    """
    has_landed = 0.0 < sensor.current_contact_time[env, body] < step_dt + 0.5 * physics_dt
    is_moving = wp.length(_commanded(env, command)) > STANDING_SPEED
    return wp.where(has_landed and is_moving, sensor.last_air_time[env, body] - threshold, 0.0)


@needs_air_time
@wp.func(inline=True)
def feet_air_time_positive_biped(
    env: int, sensor: ContactSensorState, body_ids: wp.array[int], command: wp.array2d[float], threshold: float
) -> float:
    """While exactly one foot is down, the time since any foot last landed or lifted, up to `threshold`, s.

    It is 0 in other steps, and while the commanded planar speed is at most 0.1 m/s.
    """
    shortest, feet_down = float(threshold), int(0)
    for index in range(body_ids.shape[0]):
        down = sensor.current_contact_time[env, body_ids[index]]
        shortest = wp.min(shortest, down + sensor.current_air_time[env, body_ids[index]])
        feet_down += wp.where(down > 0.0, 1, 0)
    return wp.where(feet_down == 1 and wp.length(_commanded(env, command)) > STANDING_SPEED, shortest, 0.0)


@wp.func(inline=True)
def feet_slide(env: int, body: int, sensor: ContactSensorState, robot: ArticulationState, tree: Tree) -> float:
    """The horizontal speed of a body's centre of mass, m/s, if the sensor's history shows it touching something."""
    if not illegal_contact(env, body, sensor, sensor.force_threshold):
        return 0.0
    link = sensor.body_ids[body]
    centre = wp.transform(robot.body_com_pos_b[env, link], wp.quat_identity())
    return wp.length(_planar(frame_motion(env, robot, tree, link, centre).velocity))


@wp.func(inline=True)
def desired_contacts(env: int, sensor: ContactSensorState, body_ids: wp.array[int], threshold: float = 1.0) -> float:
    """1 if none of the bodies has felt more than `threshold` N in the sensor's history."""
    touching = int(0)
    for index in range(body_ids.shape[0]):
        touching += wp.where(illegal_contact(env, body_ids[index], sensor, threshold), 1, 0)
    return wp.where(touching == 0, 1.0, 0.0)


@wp.func(inline=True)
def contact_forces(env: int, body: int, sensor: ContactSensorState, threshold: float) -> float:
    """By how much the largest normal force in the sensor's history exceeds `threshold`, N."""
    most = float(0.0)
    for age in range(sensor.net_normal_forces_w_history.shape[1]):
        most = wp.max(most, wp.length(sensor.net_normal_forces_w_history[env, age, body]))
    return wp.max(most - threshold, 0.0)


@wp.func(inline=True)
def terminated_penalty(env: int, terminated: wp.array[wp.bool], step_dt: float) -> float:
    """As `is_terminated`, but the reward is the weight itself, whatever `step_dt` is."""
    return is_terminated(env, terminated) / step_dt


def is_terminated_term(env: Any, term_keys: str | Sequence[str] = ".*") -> torch.Tensor:
    """How many of the termination terms that match a regex hold. It is 0 in an env that has timed out."""
    manager = env.termination_manager
    _, names = resolve_matching_names(term_keys, manager.active_terms, kind="termination term")
    return sum(manager.get_term(name).float() for name in names) * ~manager.time_outs


@wp.func(inline=True)
def root_height_w_l2(env: int, robot: ArticulationState, target_height: float) -> float:
    """As `base_height_l2`, but by the world's z."""
    return _square(root_height_w(env, robot) - target_height)


@wp.func(inline=True)
def base_height_above_scan_l2(
    env: int, robot: ArticulationState, sensor: RayCasterState, target_height: float
) -> float:
    """As `base_height_l2`, but above the mean height of the sensor's hits. If every ray misses, above z = 0."""
    total, hits = float(0.0), float(0.0)
    for ray in range(sensor.ray_hits_w.shape[1]):
        height = sensor.ray_hits_w[env, ray][2]
        if wp.isfinite(height):
            total += height
            hits += 1.0
    return root_height_w_l2(env, robot, target_height + total / wp.max(hits, 1.0))


@wp.func(inline=True)
def body_lin_acc_l2(env: int, body: int, body_lin_acc_w: wp.array2d[wp.vec3]) -> float:
    """The length of the acceleration of a body's centre of mass, m/s². As in Isaac Lab, it is not squared."""
    return wp.length(body_lin_acc_w[env, body])


@wp.func(inline=True)
def joint_vel_l1(env: int, joint: int, robot: ArticulationState) -> float:
    """A joint's speed, m/s or rad/s."""
    return wp.abs(robot.joint_vel[env, joint])


@wp.func(inline=True)
def joint_pos_target_l2(env: int, joint: int, robot: ArticulationState, target: float) -> float:
    """The squared distance from `target` of a joint's angle, which is first wrapped to ±π."""
    return _square(wrap_to_pi(robot.joint_pos[env, joint]) - target)


@wp.func(inline=True)
def joint_vel_limits(
    env: int, joint: int, robot: ArticulationState, soft_joint_vel_limits: wp.array2d[float], soft_ratio: float
) -> float:
    """By how much a joint's speed exceeds `soft_ratio` times its actuator's limit, up to 1 m/s or rad/s."""
    return wp.clamp(joint_vel_l1(env, joint, robot) - soft_ratio * soft_joint_vel_limits[env, joint], 0.0, 1.0)


@wp.func(inline=True)
def applied_torque_limits(env: int, joint: int, robot: ArticulationState) -> float:
    """The effort that a drive's limits have cut off, N or N m."""
    return wp.abs(robot.computed_effort[env, joint] - robot.applied_effort[env, joint])
