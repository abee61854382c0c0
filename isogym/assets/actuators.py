"""The kinds of actuator, and the values that they give their joints."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from isogym.configs import MISSING, configclass, resolve_matching_names, resolve_matching_names_values
from isogym.configs.checks import require_non_negative
from isogym.errors import ConfigError
from isogym.model import Joint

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
    """m/s or rad/s. `fused` holds it as a constraint. Elsewhere the effort fades out over the last tenth of it."""
    actuator_effort_limit: PerJoint = None
    """The motor's own limit. The smaller of it and the joint's holds."""
    actuator_velocity_limit: PerJoint = None
    separate_limits: bool = dataclasses.field(default=False, kw_only=True)
    """The motor's limits are for its own model alone, and leave the joint's as they are. An implicit drive ignores
    them, and only a DC motor uses the velocity limit."""
    velocity_limit_mode: Literal["fade", "cutoff", "ignore"] = dataclasses.field(default="fade", kw_only=True)
    """The joint's velocity limit holds at its value, a tenth above it, or not at all."""
    class_type: Any = dataclasses.field(default=None, kw_only=True)
    """A torch class such as an `ActuatorBase`, or its `"module:Class"`, that computes the effort instead."""
    preserve_order: bool = dataclasses.field(default=False, kw_only=True)
    """Give that class its joints in the order of `joint_names_expr`."""

    def values(self) -> dict[str, PerJoint]:
        numbers = (field.name for field in dataclasses.fields(ActuatorBaseCfg)[1:] if not field.kw_only)
        return {name: getattr(self, name) for name in numbers}

    def is_plain(self) -> bool:
        """Whether it is computed in Warp, from the joint's own limits."""
        return self.class_type is None and not self.separate_limits and self.velocity_limit_mode == "fade"

    def check(self) -> None:
        require_non_negative(**self.values())
        if not (self.class_type is None or isinstance(self.class_type, str) or callable(self.class_type)):
            raise ConfigError(f"class_type must be a class, or its 'module:Class'; got {self.class_type!r}.")


@configclass
class ImplicitActuatorCfg(ActuatorBaseCfg):
    """The engine integrates it implicitly, so any gains are stable."""

    stabilize: bool = dataclasses.field(default=False, kw_only=True)
    """Bound it as a solver with implicit drives does, also where it would be stable without. Within a step, a
    saturated effort then falls to zero at the speed that the drive asks for or at the velocity limit."""

    def is_plain(self) -> bool:
        return super().is_plain() and not self.stabilize


@configclass
class IdealPDActuatorCfg(ActuatorBaseCfg):
    """The effort holds through each step, as a motor controller's does. It needs `damping * dt < inertia`."""


@configclass
class DCMotorCfg(IdealPDActuatorCfg):
    """Its effort falls in a line, from `saturation_effort` at rest to zero at `actuator_velocity_limit`."""

    saturation_effort: PerJoint = None
    """By default, the effort limit."""
    brakes_above_limit: bool = dataclasses.field(default=True, kw_only=True)
    """The line goes on past that speed. With False, it stops at zero effort."""

    def is_plain(self) -> bool:
        return super().is_plain() and self.brakes_above_limit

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


@configclass
class RemotizedPDActuatorCfg(DelayedPDActuatorCfg):
    """A delayed PD that drives its joint through a linkage, so that its effort limit depends on the position."""

    class_type = "isogym.assets.actuator_models:RemotizedPDActuator"
    joint_parameter_lookup: Sequence[Sequence[float]] = MISSING
    """Rows of a position, the transmission ratio and the effort limit there, in rising order of position."""


@configclass
class ActuatorNetLSTMCfg(DCMotorCfg):
    """A recurrent network gives each joint's effort, within a DC motor's limits."""

    class_type = "isogym.assets.actuator_networks:ActuatorNetLSTM"
    network_file: str | Path = MISSING
    """TorchScript, which runs as code: load only files that you trust."""


@configclass
class ActuatorNetMLPCfg(DCMotorCfg):
    """A network gives each joint's effort from its recent errors and velocities, within a DC motor's limits."""

    class_type = "isogym.assets.actuator_networks:ActuatorNetMLP"
    network_file: str | Path = MISSING
    """TorchScript, which runs as code: load only files that you trust."""
    pos_scale: float = 1.0
    vel_scale: float = 1.0
    torque_scale: float = 1.0
    input_order: Literal["pos_vel", "vel_pos"] = "pos_vel"
    input_idx: Sequence[int] = (0,)
    """How many physics steps old each of its inputs is."""


def actuator_groups(
    joints: list[Joint], actuators: dict[str, ActuatorBaseCfg]
) -> Iterator[tuple[str, ActuatorBaseCfg, list[int]]]:
    """Each actuator's name, cfg and joints."""
    owners: dict[int, str] = {}
    for group, cfg in actuators.items():
        ids, _ = resolve_matching_names(
            cfg.joint_names_expr, [joint.name for joint in joints], cfg.preserve_order, "joint"
        )
        for index in ids:
            if owners.setdefault(index, group) != group:
                raise ConfigError(f"Actuators {owners[index]!r} and {group!r} both select {joints[index].name!r}.")
        yield group, cfg, ids


def by_joint(value: PerJoint, joints: list[Joint], ids: list[int], group: str) -> dict[int, float]:
    by_pattern = value if isinstance(value, dict) else {} if value is None else {".*": value}
    names = [joints[index].name for index in ids]
    members, _, numbers = resolve_matching_names_values(by_pattern, names, kind=f"joint of actuator {group!r}")
    return {ids[member]: number for member, number in zip(members, numbers, strict=True)}


def configure_joints(
    joints: list[Joint], actuators: dict[str, ActuatorBaseCfg], as_motors: bool = False
) -> list[Joint]:
    """Copies of the file's joints with the actuators' values in place. `as_motors` takes the separate limits too."""
    joints = [dataclasses.replace(joint) for joint in joints]
    for group, cfg, ids in actuator_groups(joints, actuators):
        for name, value in cfg.values().items():
            field = name.removeprefix("joint_").removeprefix("actuator_")
            is_motors = name.startswith("actuator_")
            for index, number in by_joint(value, joints, ids, group).items():
                if is_motors and not cfg.separate_limits:
                    setattr(joints[index], field, min(number, getattr(joints[index], field)))
                elif as_motors or not is_motors:
                    setattr(joints[index], field, number)
                if field == "friction":
                    joints[index].load_friction = 0.0
    return joints


def saturation_efforts(joints: list[Joint], actuators: dict[str, ActuatorBaseCfg]) -> list[float | None]:
    """For each of the configured joints that has a DC motor in Warp."""
    efforts: list[float | None] = [None] * len(joints)
    for name, cfg, ids in actuator_groups(joints, actuators):
        if isinstance(cfg, DCMotorCfg) and cfg.class_type is None:
            stated = by_joint(cfg.saturation_effort, joints, ids, name)
            for index in ids:
                efforts[index] = effort = stated.get(index, joints[index].effort_limit)
                if not 0 < effort * joints[index].velocity_limit < math.inf:
                    raise ConfigError(
                        f"The DC motor {name!r} needs a saturation_effort and an actuator_velocity_limit."
                    )
    return efforts
