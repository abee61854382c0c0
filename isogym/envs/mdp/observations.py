"""Observation terms. The root is a robot's first link, and "the root's frame" is that link's."""

import warp as wp

from isogym.assets import ArticulationState, kinematics
from isogym.assets.kinematics import Tree, pose_in_root
from isogym.envs.managers.observations import measured_in
from isogym.math.device import scale_transform
from isogym.sensors import ImuState, JointWrenchSensorState, RayCasterState

__all__ = [
    "base_ang_vel",
    "base_lin_vel",
    "base_pos_z",
    "body_incoming_wrench",
    "body_pose_w",
    "body_projected_gravity_b",
    "current_time_s",
    "generated_commands",
    "height_scan",
    "imu_ang_vel",
    "imu_lin_acc",
    "imu_orientation",
    "imu_projected_gravity",
    "joint_effort",
    "joint_pos",
    "joint_pos_limit_normalized",
    "joint_pos_rel",
    "joint_vel",
    "joint_vel_rel",
    "last_action",
    "projected_gravity",
    "remaining_time_s",
    "root_ang_vel_w",
    "root_height_w",
    "root_lin_vel_w",
    "root_pos_w",
    "root_quat_w",
]


@measured_in("world")
@wp.func(inline=True)
def base_pos_z(env: int, robot: ArticulationState) -> float:
    """The root's height above the env's origin, m."""
    return robot.root_pose[env].p[2] - robot.spawn_origin[env][2]


@measured_in("base")
@wp.func(inline=True)
def base_lin_vel(env: int, robot: ArticulationState) -> wp.vec3:
    """The velocity of the root's centre of mass, in the root's frame, m/s."""
    return wp.quat_rotate_inv(robot.root_pose[env].q, wp.spatial_top(robot.root_velocity[env]))


@measured_in("base")
@wp.func(inline=True)
def base_ang_vel(env: int, robot: ArticulationState) -> wp.vec3:
    """The root's angular velocity, in its own frame, rad/s."""
    return wp.quat_rotate_inv(robot.root_pose[env].q, wp.spatial_bottom(robot.root_velocity[env]))


@measured_in("base")
@wp.func(inline=True)
def projected_gravity(env: int, robot: ArticulationState) -> wp.vec3:
    """The unit vector along gravity, in the root's frame. It is (0, 0, -1) for an upright robot."""
    return kinematics.projected_gravity(env, robot)


@measured_in("joint")
@wp.func(inline=True)
def joint_pos(env: int, joint: int, robot: ArticulationState) -> float:
    """A joint's position, m or rad."""
    return robot.joint_pos[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_pos_rel(env: int, joint: int, robot: ArticulationState) -> float:
    """A joint's position minus its default, m or rad."""
    return robot.joint_pos[env, joint] - robot.default_joint_pos[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_vel(env: int, joint: int, robot: ArticulationState) -> float:
    """A joint's velocity, m/s or rad/s."""
    return robot.joint_vel[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_vel_rel(env: int, joint: int, robot: ArticulationState) -> float:
    """A joint's velocity minus its default, m/s or rad/s."""
    return robot.joint_vel[env, joint] - robot.default_joint_vel[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_effort(env: int, joint: int, robot: ArticulationState) -> float:
    """The effort that a joint's drive applied in the last physics step, N or N m."""
    return robot.applied_effort[env, joint]


@wp.func(inline=True)
def last_action(env: int, action: int, actions: wp.array2d[float]) -> float:
    """One component of the policy's latest action, before any action term's clip, scale or offset."""
    return actions[env, action]


@measured_in("base")
@wp.func(inline=True)
def generated_commands(env: int, component: int, command: wp.array2d[float]) -> float:
    """One component of the present command."""
    return command[env, component]


@measured_in("yaw")
@wp.func(inline=True)
def height_scan(env: int, ray: int, sensor: RayCasterState, offset: float = 0.5) -> float:
    """The height of the sensor's body above one ray's hit, minus `offset`, m.

    It is -inf where the ray misses, so give the term a clip.
    """
    return sensor.pos_w[env][2] - sensor.ray_hits_w[env, ray][2] - offset


@measured_in("sensor")
@wp.func(inline=True)
def imu_ang_vel(env: int, sensor: ImuState) -> wp.vec3:
    """An IMU's angular velocity, in its own frame, rad/s."""
    return sensor.ang_vel_b[env]


@measured_in("sensor")
@wp.func(inline=True)
def imu_lin_acc(env: int, sensor: ImuState) -> wp.vec3:
    """An IMU's accelerometer reading, in its own frame, m/s². At rest it is g, upward."""
    return sensor.lin_acc_b[env]


@measured_in("world")
@wp.func(inline=True)
def imu_orientation(env: int, sensor: ImuState) -> wp.quat:
    """An IMU's orientation in the world, xyzw."""
    return sensor.quat_w[env]


@measured_in("sensor")
@wp.func(inline=True)
def imu_projected_gravity(env: int, sensor: ImuState, robot: ArticulationState) -> wp.vec3:
    """The unit vector along gravity, in an IMU's frame."""
    down = wp.quat_rotate(robot.root_pose[env].q, projected_gravity(env, robot))
    return wp.quat_rotate_inv(sensor.quat_w[env], down)


@measured_in("world")
@wp.func(inline=True)
def root_height_w(env: int, robot: ArticulationState) -> float:
    """The root's z in the world, m. Unlike `base_pos_z`, it includes the height of the env's patch of terrain."""
    return robot.root_pose[env].p[2]


@measured_in("world")
@wp.func(inline=True)
def root_pos_w(env: int, robot: ArticulationState) -> wp.vec3:
    """The root link's position from the env's origin, m."""
    return robot.root_pose[env].p - robot.spawn_origin[env]


@measured_in("world")
@wp.func(inline=True)
def root_quat_w(env: int, robot: ArticulationState, make_quat_unique: bool = False) -> wp.quat:
    """The root link's orientation, xyzw. With `make_quat_unique`, w is never negative."""
    orientation = robot.root_pose[env].q
    return orientation * wp.where(make_quat_unique and orientation[3] < 0.0, -1.0, 1.0)


@measured_in("world")
@wp.func(inline=True)
def root_lin_vel_w(env: int, robot: ArticulationState) -> wp.vec3:
    """The velocity of the root's centre of mass, in world axes, m/s."""
    return wp.spatial_top(robot.root_velocity[env])


@measured_in("world")
@wp.func(inline=True)
def root_ang_vel_w(env: int, robot: ArticulationState) -> wp.vec3:
    """The root's angular velocity, in world axes, rad/s."""
    return wp.spatial_bottom(robot.root_velocity[env])


@measured_in("world")
@wp.func(inline=True)
def body_pose_w(env: int, body: int, robot: ArticulationState, tree: Tree) -> wp.transform:
    """A link's position from the env's origin, m, then its xyzw orientation."""
    root = wp.transform(root_pos_w(env, robot), robot.root_pose[env].q)
    return root * pose_in_root(env, robot, tree, body, wp.transform_identity())


@measured_in("body")
@wp.func(inline=True)
def body_projected_gravity_b(env: int, body: int, robot: ArticulationState, tree: Tree) -> wp.vec3:
    """The unit vector along gravity, in a link's frame."""
    link = pose_in_root(env, robot, tree, body, wp.transform_identity())
    return wp.quat_rotate_inv(link.q, projected_gravity(env, robot))


@measured_in("sensor")
@wp.func(inline=True)
def body_incoming_wrench(env: int, body: int, sensor: JointWrenchSensorState) -> wp.spatial_vector:
    """The force, N, then the torque, N m, that a body's parent exerts on it, in its joint's frame."""
    return sensor.wrench[env, body]


@measured_in("joint")
@wp.func(inline=True)
def joint_pos_limit_normalized(
    env: int, joint: int, robot: ArticulationState, soft_joint_pos_limits: wp.array2d[wp.vec2]
) -> float:
    """A joint's position, from -1 at its lower soft limit to 1 at its upper. Without both limits it is 0."""
    limits = soft_joint_pos_limits[env, joint]
    return wp.where(limits[1] - limits[0] < wp.inf, scale_transform(robot.joint_pos[env, joint], limits), 0.0)


@wp.func(inline=True)
def current_time_s(env: int, episode_length: wp.array[int], step_dt: float) -> float:
    """Seconds since the episode began."""
    return float(episode_length[env]) * step_dt


@wp.func(inline=True)
def remaining_time_s(env: int, episode_length: wp.array[int], step_dt: float, max_episode_length_s: float) -> float:
    """Seconds until the episode's time limit."""
    return max_episode_length_s - current_time_s(env, episode_length, step_dt)
