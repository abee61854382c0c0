"""The kinds of actuator, and the values that they give their joints."""

import dataclasses
import math
from collections.abc import Iterator

from isogym.configs import MISSING, configclass, resolve_matching_names, resolve_matching_names_values
from isogym.configs.checks import require_non_negative
from isogym.errors import ConfigError
from isogym.usd import Joint

PerJoint = float | dict[str, float] | None
MAX_DELAY = 256


@configclass
class ActuatorBaseCfg:
    """`effort = stiffness (q* - q) + damping (v* - v) + effort*`, within the limits, at every physics step.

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
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(ActuatorBaseCfg)[1:]}

    def check(self) -> None:
        require_non_negative(**self.values())


@configclass
class ImplicitActuatorCfg(ActuatorBaseCfg):
    """The engine integrates the damping implicitly, so any gain is stable."""


@configclass
class IdealPDActuatorCfg(ActuatorBaseCfg):
    """The effort holds through each step, as a motor controller's does. It needs `damping * dt < inertia`."""


@configclass
class DCMotorCfg(IdealPDActuatorCfg):
    """Its effort falls in a line, from `saturation_effort` at rest to zero at `actuator_velocity_limit`."""

    saturation_effort: PerJoint = None
    """By default, the effort limit."""

    def check(self) -> None:
        super().check()
        require_non_negative(saturation_effort=self.saturation_effort)


@configclass
class DelayedPDActuatorCfg(IdealPDActuatorCfg):
    """Its targets arrive some physics steps late. Each env draws that number at each reset."""

    min_delay: int = 0
    max_delay: int = 0

    def check(self) -> None:
        super().check()
        if not all(isinstance(each, int) for each in (self.min_delay, self.max_delay)) or not (
            0 <= self.min_delay <= self.max_delay <= MAX_DELAY
        ):
            raise ConfigError(f"Delays are whole physics steps, with 0 <= min_delay <= max_delay <= {MAX_DELAY}.")


def actuator_groups(
    joints: list[Joint], actuators: dict[str, ActuatorBaseCfg]
) -> Iterator[tuple[str, ActuatorBaseCfg, list[int]]]:
    """Each actuator's name, cfg and joints."""
    owners: dict[int, str] = {}
    for group, cfg in actuators.items():
        ids, _ = resolve_matching_names(cfg.joint_names_expr, [joint.name for joint in joints], kind="joint")
        for index in ids:
            if owners.setdefault(index, group) != group:
                raise ConfigError(f"Actuators {owners[index]!r} and {group!r} both select {joints[index].name!r}.")
        yield group, cfg, ids


def by_joint(value: PerJoint, joints: list[Joint], ids: list[int], group: str) -> dict[int, float]:
    by_pattern = value if isinstance(value, dict) else {} if value is None else {".*": value}
    names = [joints[index].name for index in ids]
    members, _, numbers = resolve_matching_names_values(by_pattern, names, kind=f"joint of actuator {group!r}")
    return {ids[member]: number for member, number in zip(members, numbers, strict=True)}


def configure_joints(joints: list[Joint], actuators: dict[str, ActuatorBaseCfg]) -> list[Joint]:
    """Copies of the file's joints with the actuators' values in place."""
    joints = [dataclasses.replace(joint) for joint in joints]
    for group, cfg, ids in actuator_groups(joints, actuators):
        for name, value in cfg.values().items():
            field = name.removeprefix("joint_").removeprefix("actuator_")
            for index, number in by_joint(value, joints, ids, group).items():
                joint = joints[index]
                setattr(joint, field, min(number, getattr(joint, field)) if name.startswith("actuator_") else number)
    return joints


def saturation_efforts(joints: list[Joint], actuators: dict[str, ActuatorBaseCfg]) -> list[float | None]:
    """For each of the configured joints that has a DC motor."""
    efforts: list[float | None] = [None] * len(joints)
    for name, cfg, ids in actuator_groups(joints, actuators):
        if isinstance(cfg, DCMotorCfg):
            stated = by_joint(cfg.saturation_effort, joints, ids, name)
            for index in ids:
                efforts[index] = effort = stated.get(index, joints[index].effort_limit)
                if not 0 < effort * joints[index].velocity_limit < math.inf:
                    raise ConfigError(
                        f"The DC motor {name!r} needs a saturation_effort and an actuator_velocity_limit."
                    )
    return efforts
