"""Implicit PD drives."""

import dataclasses

import warp as wp

from isogym.assets.state import ArticulationState
from isogym.configs import MISSING, configclass, resolve_matching_names, resolve_matching_names_values
from isogym.configs.base import require_non_negative
from isogym.errors import ConfigError
from isogym.usd import Joint

PerJoint = float | dict[str, float] | None

_FADE = 0.1
"""The share of the velocity limit over which a drive's effort fades to zero."""


@configclass
class ImplicitActuatorCfg:
    """`effort = stiffness (q* - q) + damping (v* - v) + effort*`, within the limits.

    Each value is a number, a dict by joint regex, or None to keep the file's.
    """

    joint_names_expr: list[str] = MISSING
    stiffness: PerJoint = None
    damping: PerJoint = None
    armature: PerJoint = None
    friction: PerJoint = None
    """Dry friction, N or N m."""
    viscous_friction: PerJoint = None
    """Damping of the joint itself, which the effort limit does not bound."""
    joint_effort_limit: PerJoint = None
    joint_velocity_limit: PerJoint = None
    """Effort in the direction of motion fades out over the last tenth of this speed, and reverses beyond it."""
    actuator_effort_limit: PerJoint = None
    """The motor's own limit. The smaller of it and the joint's holds."""
    actuator_velocity_limit: PerJoint = None

    def values(self) -> dict[str, PerJoint]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(ImplicitActuatorCfg)[1:]}

    def check(self) -> None:
        require_non_negative(**self.values())


def configure_joints(joints: list[Joint], actuators: dict[str, ImplicitActuatorCfg]) -> list[Joint]:
    """Copies of the file's joints with the actuators' values in place."""
    joints = [dataclasses.replace(joint) for joint in joints]
    owners: dict[int, str] = {}
    for group, cfg in actuators.items():
        ids, names = resolve_matching_names(cfg.joint_names_expr, [joint.name for joint in joints], kind="joint")
        for index in ids:
            if owners.setdefault(index, group) != group:
                raise ConfigError(f"Actuators {owners[index]!r} and {group!r} both select {joints[index].name!r}.")
        for name, value in cfg.values().items():
            by_pattern = value if isinstance(value, dict) else {} if value is None else {".*": value}
            members, _, numbers = resolve_matching_names_values(by_pattern, names, kind=f"joint of actuator {group!r}")
            field = name.removeprefix("joint_").removeprefix("actuator_")
            for member, number in zip(members, numbers, strict=True):
                joint = joints[ids[member]]
                setattr(joint, field, min(number, getattr(joint, field)) if name.startswith("actuator_") else number)
    return joints


@wp.func(inline=True)
def drive_joint(env: int, robot: ArticulationState, joint: int) -> wp.vec3:
    """A drive's computed effort, applied effort and implicit damping."""
    speed = robot.joint_vel[env, joint]
    damping = robot.joint_damping[env, joint]
    limit = robot.joint_effort_limits[env, joint]
    top_speed = robot.joint_vel_limits[env, joint]
    computed = (
        robot.joint_stiffness[env, joint] * (robot.joint_pos_target[env, joint] - robot.joint_pos[env, joint])
        + damping * (robot.joint_vel_target[env, joint] - speed)
        + robot.joint_effort_target[env, joint]
    )
    applied = wp.clamp(computed, -limit, limit)
    share_of_top = wp.div_approx(speed * wp.sign(applied), wp.max(top_speed, 1e-9))
    applied *= wp.clamp((1.0 - share_of_top) * (1.0 / _FADE), -1.0, 1.0)
    return wp.vec3(computed, applied, wp.where(wp.abs(computed) < limit, damping, 0.0))


@wp.func(inline=True)
def store_drive(env: int, robot: ArticulationState, joint: int, drive: wp.vec3) -> None:
    robot.computed_effort[env, joint] = drive[0]
    robot.applied_effort[env, joint] = drive[1]
    robot.implicit_damping[env, joint] = drive[2]


@wp.func(inline=True)
def update_drives(env: int, robot: ArticulationState) -> None:
    for joint in range(robot.joint_pos.shape[1]):
        store_drive(env, robot, joint, drive_joint(env, robot, joint))
