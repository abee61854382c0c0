"""The actuators' classes, for projects to subclass: the core's, with the installed version's arguments and names."""

import inspect
import math
from typing import Any

import torch

from isogym.assets import actuator_models as core
from isogym.assets import actuator_networks as networks
from isogym.isaaclab import versions
from isogym.isaaclab.actuators.limits import limits_of
from isogym.isaaclab.asset_map import resolve_asset

_FRICTIONS = ["friction", *(["dynamic_friction", "viscous_friction"] if versions.at_least("2.2") else [])]


def argument_names(is_implicit: bool) -> list[str]:
    """Those that a class gets after `device`. Each gives the value for a field that its cfg leaves at None."""
    if versions.is_2x():
        return ["stiffness", "damping", "armature", *_FRICTIONS, "effort_limit", "velocity_limit"]
    effort = "joint_effort_limit" if is_implicit else "actuator_effort_limit"
    return ["stiffness", "damping", effort, "actuator_velocity_limit"]


def _synonym(name: str) -> Any:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


def _first(*values: Any) -> Any:
    return next(value for value in values if value is not None)


class ActuatorBase(core.ActuatorBase):
    """`compute` turns the targets of its joints into efforts, before each physics step. Tensors are `[N, joints]`."""

    effort_limit, velocity_limit = _synonym("actuator_effort_limit"), _synonym("actuator_velocity_limit")
    effort_limit_sim, velocity_limit_sim = _synonym("joint_effort_limit"), _synonym("joint_velocity_limit")
    dynamic_friction = _synonym("friction")

    def __init__(
        self, cfg: Any, joint_names: list[str], joint_ids: Any, num_envs: int, device: str, *values: Any, **given: Any
    ) -> None:
        given |= dict(zip(argument_names(self.is_implicit_model), values, strict=False))
        limits = limits_of(cfg, self.is_implicit_model)
        effort = _first(*map(given.get, ("actuator_effort_limit", "joint_effort_limit", "effort_limit")), math.inf)
        speed = _first(given.get("actuator_velocity_limit"), given.get("velocity_limit"), math.inf)
        resolved = {name: _first(value, effort if "effort" in name else speed) for name, value in limits.items()}
        for name in ("stiffness", "damping", "armature", "friction", "viscous_friction"):
            resolved[name] = _first(getattr(cfg, name), given.get(name), 0.0)
        super().__init__(cfg, joint_names, joint_ids, num_envs, device, **resolved)
        self._joint_vel = self._filled(0.0)
        clip = inspect.signature(self._clip_effort).parameters.values()
        self._clip_needs_speeds = sum(each.default is each.empty for each in clip) > 1

    def _parse_joint_parameter(self, cfg_value: Any, default_value: Any) -> torch.Tensor:
        return self._filled(default_value if cfg_value is None else cfg_value)

    def _pd_effort(self, action: Any, joint_pos: torch.Tensor, joint_vel: torch.Tensor) -> torch.Tensor:
        if self._clip_needs_speeds:
            self._joint_vel.copy_(joint_vel)
        return super()._pd_effort(action, joint_pos, joint_vel)

    def _exert(self, effort: torch.Tensor, action: Any) -> Any:
        speeds = [self._joint_vel] * self._clip_needs_speeds
        self.computed_effort.copy_(effort)
        self.applied_effort.copy_(self._clip_effort(effort, *speeds))
        action.joint_positions, action.joint_velocities, action.joint_efforts = None, None, self.applied_effort
        return action

    def _clip_effort(self, effort: torch.Tensor, joint_vel: torch.Tensor | None = None) -> torch.Tensor:
        """3.0 passes the joints' velocities too."""
        return super()._clip_effort(effort)


class ImplicitActuator(core.ImplicitActuator, ActuatorBase):
    """The engine's own drive."""


class IdealPDActuator(core.IdealPDActuator, ActuatorBase):
    """A PD whose effort holds through each physics step."""


class DCMotor(core.DCMotor, IdealPDActuator):
    """Its effort falls with its speed."""

    def _clip_effort(self, effort: torch.Tensor, joint_vel: torch.Tensor | None = None) -> torch.Tensor:
        if joint_vel is not None:
            self._joint_vel.copy_(joint_vel)
        return super()._clip_effort(effort)


class DelayedPDActuator(core.DelayedPDActuator, IdealPDActuator):
    """Its targets arrive some physics steps late."""


class RemotizedPDActuator(core.RemotizedPDActuator, DelayedPDActuator):
    """Its effort limit depends on its joint's position."""

    def _clip_effort(self, effort: torch.Tensor, joint_vel: torch.Tensor | None = None) -> torch.Tensor:
        return super()._clip_effort(effort)


class _FromFile:
    def __init__(self, cfg: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(cfg.replace(network_file=resolve_asset(cfg.network_file).path), *args, **kwargs)  # type: ignore[call-arg]


class ActuatorNetLSTM(_FromFile, networks.ActuatorNetLSTM, DCMotor):
    """A recurrent network, whose file goes through the asset map."""


class ActuatorNetMLP(_FromFile, networks.ActuatorNetMLP, DCMotor):
    """A network over recent errors and velocities, whose file goes through the asset map."""


def resolve_joint_parameter(
    cfg_value: Any, default_value: Any, joint_names: list[str], num_envs: int, device: str
) -> torch.Tensor:
    """`[N, joints]`, from a number or a dict by regex, or else from the default."""
    blank = core.ActuatorBase(None, joint_names, slice(None), num_envs, device)
    return blank._filled(default_value if cfg_value is None else cfg_value)


__all__ = [
    "ActuatorBase",
    "ActuatorNetLSTM",
    "ActuatorNetMLP",
    "DCMotor",
    "DelayedPDActuator",
    "IdealPDActuator",
    "ImplicitActuator",
    "RemotizedPDActuator",
    "resolve_joint_parameter",
]
