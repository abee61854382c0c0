"""Observation terms."""

import warp as wp

from isogym.assets import ArticulationState, kinematics
from isogym.envs.managers.observations import measured_in
from isogym.sensors import ImuState, RayCasterState

__all__ = [
    "base_ang_vel",
    "base_lin_vel",
    "base_pos_z",
    "generated_commands",
    "height_scan",
    "imu_ang_vel",
    "imu_lin_acc",
    "joint_effort",
    "joint_pos",
    "joint_pos_rel",
    "joint_vel",
    "joint_vel_rel",
    "last_action",
    "projected_gravity",
]


@measured_in("world")
@wp.func(inline=True)
def base_pos_z(env: int, robot: ArticulationState) -> float:
    """Above the env's origin."""
    return robot.root_pose[env].p[2] - robot.spawn_origin[env][2]


@measured_in("base")
@wp.func(inline=True)
def base_lin_vel(env: int, robot: ArticulationState) -> wp.vec3:
    """Of the root's centre of mass."""
    return wp.quat_rotate_inv(robot.root_pose[env].q, wp.spatial_top(robot.root_velocity[env]))


@measured_in("base")
@wp.func(inline=True)
def base_ang_vel(env: int, robot: ArticulationState) -> wp.vec3:
    return wp.quat_rotate_inv(robot.root_pose[env].q, wp.spatial_bottom(robot.root_velocity[env]))


@measured_in("base")
@wp.func(inline=True)
def projected_gravity(env: int, robot: ArticulationState) -> wp.vec3:
    """Gravity's direction."""
    return kinematics.projected_gravity(env, robot)


@measured_in("joint")
@wp.func(inline=True)
def joint_pos(env: int, joint: int, robot: ArticulationState) -> float:
    return robot.joint_pos[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_pos_rel(env: int, joint: int, robot: ArticulationState) -> float:
    """Less the default."""
    return robot.joint_pos[env, joint] - robot.default_joint_pos[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_vel(env: int, joint: int, robot: ArticulationState) -> float:
    return robot.joint_vel[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_vel_rel(env: int, joint: int, robot: ArticulationState) -> float:
    return robot.joint_vel[env, joint] - robot.default_joint_vel[env, joint]


@measured_in("joint")
@wp.func(inline=True)
def joint_effort(env: int, joint: int, robot: ArticulationState) -> float:
    return robot.applied_effort[env, joint]


@wp.func(inline=True)
def last_action(env: int, action: int, actions: wp.array2d[float]) -> float:
    return actions[env, action]


@measured_in("base")
@wp.func(inline=True)
def generated_commands(env: int, component: int, command: wp.array2d[float]) -> float:
    return command[env, component]


@measured_in("yaw")
@wp.func(inline=True)
def height_scan(env: int, ray: int, sensor: RayCasterState, offset: float = 0.5) -> float:
    """The sensor's body above each hit, less `offset`. It is -inf for a miss, so give the term a clip."""
    return sensor.pos_w[env][2] - sensor.ray_hits_w[env, ray][2] - offset


@measured_in("sensor")
@wp.func(inline=True)
def imu_ang_vel(env: int, sensor: ImuState) -> wp.vec3:
    return sensor.ang_vel_b[env]


@measured_in("sensor")
@wp.func(inline=True)
def imu_lin_acc(env: int, sensor: ImuState) -> wp.vec3:
    return sensor.lin_acc_b[env]
