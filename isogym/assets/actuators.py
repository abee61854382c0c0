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
    """The drive of a group of joints. At every physics step, within the limits,

        effort = stiffness * (position target - position) + damping * (velocity target - velocity) + effort target

    Each gain and limit is a number, a dict by joint regex, or None to keep the file's. Of two units, the first is a
    slider's and the second a hinge's.
    """

    joint_names_expr: list[str] = MISSING
    """Regexes for the group's joints. A joint can be in one group only."""
    stiffness: PerJoint = None
    """The position gain, N/m or N m/rad."""
    damping: PerJoint = None
    """The velocity gain, N s/m or N m s/rad."""
    armature: PerJoint = None
    """Inertia added to the joint, such as a geared rotor's, kg or kg m²."""
    friction: PerJoint = None
    """Dry friction, N or N m."""
    viscous_friction: PerJoint = None
    """Damping of the joint itself, which the effort limit does not bound, N s/m or N m s/rad."""
    joint_effort_limit: PerJoint = None
    """The most effort that the drive can apply, N or N m."""
    joint_velocity_limit: PerJoint = None
    """The joint's top speed, m/s or rad/s. `fused` holds it as a constraint. On other backends the effort fades out
    over the last tenth of it.
    """
    actuator_effort_limit: PerJoint = None
    """The motor's own effort limit, N or N m. The smaller of it and the joint's holds."""
    actuator_velocity_limit: PerJoint = None
    """The motor's own top speed, m/s or rad/s. The smaller of it and the joint's holds."""
    separate_limits: bool = dataclasses.field(default=False, kw_only=True)
    """Keep the motor's limits for its own model, and leave the joint's as they are. An implicit drive then ignores
    them, and only a DC motor uses the velocity limit.
    """
    velocity_limit_mode: Literal["fade", "cutoff", "ignore"] = dataclasses.field(default="fade", kw_only=True)
    """Where the joint's velocity limit holds: at its value ("fade"), a tenth above it ("cutoff"), or nowhere."""
    class_type: Any = dataclasses.field(default=None, kw_only=True)
    """A torch class such as an `ActuatorBase`, or its `"module:Class"`, that computes the effort instead."""
    preserve_order: bool = dataclasses.field(default=False, kw_only=True)
    """Give that class its joints in the order of `joint_names_expr`."""

    def values(self) -> dict[str, PerJoint]:
        """The gains and limits above, by field name."""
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
    """A PD drive that the engine integrates implicitly, so that any gains are stable."""

    stabilize: bool = dataclasses.field(default=False, kw_only=True)
    """Bound the drive as a solver with implicit drives does, even where it would be stable without. Within a step, a
    saturated effort then falls to zero at the speed that the drive asks for, or at the velocity limit.
    """

    def is_plain(self) -> bool:
        return super().is_plain() and not self.stabilize


@configclass
class IdealPDActuatorCfg(ActuatorBaseCfg):
    """A PD drive whose effort is constant through each physics step, as a motor controller's is.

    It is stable only while `damping * dt` is less than the joint's inertia.
    """


@configclass
class DCMotorCfg(IdealPDActuatorCfg):
    """A PD drive whose available effort falls linearly with speed, to zero at `actuator_velocity_limit`."""

    saturation_effort: PerJoint = None
    """The available effort at rest, N or N m. None takes the effort limit."""
    brakes_above_limit: bool = dataclasses.field(default=True, kw_only=True)
    """Whether the line goes on past the velocity limit, so that the motor brakes there. Otherwise it ends at zero."""

    def is_plain(self) -> bool:
        return super().is_plain() and self.brakes_above_limit

    def check(self) -> None:
        super().check()
        require_non_negative(saturation_effort=self.saturation_effort)


@configclass
class DelayedPDActuatorCfg(IdealPDActuatorCfg):
    """A PD drive whose targets arrive late. Each env draws its delay at each reset."""

    min_delay: int = 0
    """The shortest delay, in physics steps."""
    max_delay: int = 0
    """The longest delay, in physics steps, up to 256."""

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
    """The network, as TorchScript. That runs as code, so load only files that you trust."""


@configclass
class ActuatorNetMLPCfg(DCMotorCfg):
    """A network gives each joint's effort from its recent errors and velocities, within a DC motor's limits."""

    class_type = "isogym.assets.actuator_networks:ActuatorNetMLP"
    network_file: str | Path = MISSING
    """The network, as TorchScript. That runs as code, so load only files that you trust."""
    pos_scale: float = 1.0
    """A factor on the position errors that the network takes."""
    vel_scale: float = 1.0
    """A factor on the velocities that it takes."""
    torque_scale: float = 1.0
    """A factor that turns its output into N or N m."""
    input_order: Literal["pos_vel", "vel_pos"] = "pos_vel"
    """Whether its input has all the position errors first, or all the velocities."""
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
    """A cfg's number or dict as a number by joint index. A joint that it leaves out is missing."""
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
    """Each configured joint's effort at rest, if it has a DC motor in Warp, and otherwise None."""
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
