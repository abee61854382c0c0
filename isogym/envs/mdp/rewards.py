"""Reward terms. Costs are positive, so give them negative weights."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, frame_motion
from isogym.envs.mdp.observations import base_ang_vel, base_lin_vel, joint_pos_rel, projected_gravity
from isogym.envs.mdp.terminations import illegal_contact
from isogym.math.device import yaw_quat
from isogym.sensors import ContactSensorState
from isogym.sim.ground import GroundField, ground_height

__all__ = [
    "action_l2",
    "action_rate_l2",
    "ang_vel_xy_l2",
    "base_height_l2",
    "feet_air_time",
    "feet_air_time_positive_biped",
    "feet_slide",
    "flat_orientation_l2",
    "is_alive",
    "is_terminated",
    "joint_acc_l2",
    "joint_deviation_l1",
    "joint_pos_limits",
    "joint_torques_l2",
    "joint_vel_l2",
    "lin_vel_z_l2",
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
    return wp.where(terminated[env], 0.0, 1.0)


@wp.func(inline=True)
def is_terminated(env: int, terminated: wp.array[wp.bool]) -> float:
    return wp.where(terminated[env], 1.0, 0.0)


@wp.func(inline=True)
def track_lin_vel_xy_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    return wp.exp(-wp.length_sq(_commanded(env, command) - _planar(base_lin_vel(env, robot))) / (std * std))


@wp.func(inline=True)
def track_lin_vel_xy_yaw_frame_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    velocity = wp.quat_rotate_inv(yaw_quat(robot.root_pose[env].q), wp.spatial_top(robot.root_velocity[env]))
    return wp.exp(-wp.length_sq(_commanded(env, command) - _planar(velocity)) / (std * std))


@wp.func(inline=True)
def track_ang_vel_z_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    return wp.exp(-_square((command[env, 2] - base_ang_vel(env, robot)[2]) / std))


@wp.func(inline=True)
def track_ang_vel_z_world_exp(env: int, robot: ArticulationState, command: wp.array2d[float], std: float) -> float:
    return wp.exp(-_square((command[env, 2] - robot.root_velocity[env][5]) / std))


@wp.func(inline=True)
def lin_vel_z_l2(env: int, robot: ArticulationState) -> float:
    return _square(base_lin_vel(env, robot)[2])


@wp.func(inline=True)
def ang_vel_xy_l2(env: int, robot: ArticulationState) -> float:
    return wp.length_sq(_planar(base_ang_vel(env, robot)))


@wp.func(inline=True)
def flat_orientation_l2(env: int, robot: ArticulationState) -> float:
    return wp.length_sq(_planar(projected_gravity(env, robot)))


@wp.func(inline=True)
def base_height_l2(env: int, robot: ArticulationState, ground: GroundField, target_height: float) -> float:
    """Above the ground under the root."""
    position = robot.root_pose[env].p
    return _square(position[2] - ground_height(ground, position[0], position[1]) - target_height)


@wp.func(inline=True)
def joint_torques_l2(env: int, joint: int, robot: ArticulationState) -> float:
    return _square(robot.applied_effort[env, joint])


@wp.func(inline=True)
def joint_vel_l2(env: int, joint: int, robot: ArticulationState) -> float:
    return _square(robot.joint_vel[env, joint])


@wp.func(inline=True)
def joint_acc_l2(env: int, joint: int, robot: ArticulationState) -> float:
    return _square(robot.joint_acc[env, joint])


@wp.func(inline=True)
def joint_deviation_l1(env: int, joint: int, robot: ArticulationState) -> float:
    return wp.abs(joint_pos_rel(env, joint, robot))


@wp.func(inline=True)
def joint_pos_limits(
    env: int, joint: int, robot: ArticulationState, soft_joint_pos_limits: wp.array2d[wp.vec2]
) -> float:
    """How far it is past its soft limits."""
    position, limits = robot.joint_pos[env, joint], soft_joint_pos_limits[env, joint]
    return wp.abs(position - wp.clamp(position, limits[0], limits[1]))


@wp.func(inline=True)
def action_l2(env: int, action: int, actions: wp.array2d[float]) -> float:
    return _square(actions[env, action])


@wp.func(inline=True)
def action_rate_l2(env: int, action: int, actions: wp.array2d[float], previous_actions: wp.array2d[float]) -> float:
    return _square(actions[env, action] - previous_actions[env, action])


@wp.func(inline=True)
def undesired_contacts(env: int, body: int, sensor: ContactSensorState, threshold: float = 1.0) -> float:
    return wp.where(illegal_contact(env, body, sensor, threshold), 1.0, 0.0)


def needs_air_time(function: wp.Function) -> wp.Function:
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
    """At each touchdown, the seconds of the flight less `threshold`."""
    has_landed = 0.0 < sensor.current_contact_time[env, body] < step_dt + 0.5 * physics_dt
    is_moving = wp.length(_commanded(env, command)) > STANDING_SPEED
    return wp.where(has_landed and is_moving, sensor.last_air_time[env, body] - threshold, 0.0)


@needs_air_time
@wp.func(inline=True)
def feet_air_time_positive_biped(
    env: int, sensor: ContactSensorState, body_ids: wp.array[int], command: wp.array2d[float], threshold: float
) -> float:
    """While one foot alone is down, the shortest time that a foot has been up or down, capped at `threshold`."""
    shortest, feet_down = float(threshold), int(0)
    for index in range(body_ids.shape[0]):
        down = sensor.current_contact_time[env, body_ids[index]]
        shortest = wp.min(shortest, down + sensor.current_air_time[env, body_ids[index]])
        feet_down += wp.where(down > 0.0, 1, 0)
    return wp.where(feet_down == 1 and wp.length(_commanded(env, command)) > STANDING_SPEED, shortest, 0.0)


@wp.func(inline=True)
def feet_slide(env: int, body: int, sensor: ContactSensorState, robot: ArticulationState, tree: Tree) -> float:
    """The horizontal speed of a body that touches something."""
    if not illegal_contact(env, body, sensor, sensor.force_threshold):
        return 0.0
    link = sensor.body_ids[body]
    centre = wp.transform(robot.body_com_pos_b[env, link], wp.quat_identity())
    return wp.length(_planar(frame_motion(env, robot, tree, link, centre).velocity))
