"""Actuators written in torch, to subclass and name as a cfg's `class_type`.

They keep all their state in tensors, so that their code can be captured. Tensors are `[N, j]`, over their own joints.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from isogym.assets.actuators import PerJoint
from isogym.configs import resolve_matching_names_values
from isogym.errors import ConfigError
from isogym.sim.capture import constant
from isogym.sim.selection import Ids


@dataclass
class ArticulationActions:
    """The targets of an actuator's joints, each `[N, j]`. `compute` may change them in place."""

    joint_positions: Any = None
    """Position targets, m or rad."""
    joint_velocities: Any = None
    """Velocity targets, m/s or rad/s."""
    joint_efforts: Any = None
    """Effort targets, N or N m."""
    joint_indices: Any = None
    """Those joints' columns in the robot's data."""


def rows_of(env_ids: Ids) -> Any:
    """An index for these envs, or for all."""
    return slice(None) if env_ids is None else env_ids


class ActuatorBase:
    """An actuator model in torch. Subclass it, override `compute`, and name the class as a cfg's `class_type`.

    Each gain and limit is an attribute of its argument's name: an `[N, j]` tensor over the actuator's own joints, with
    the cfg's values already in it. Keep all state in tensors, so that the code can be captured.
    """

    is_implicit_model: ClassVar[bool] = False
    """Whether `compute` returns targets for the engine's own drive. Otherwise it returns efforts."""

    def __init__(
        self,
        cfg: Any,
        joint_names: list[str],
        joint_ids: slice | Tensor,
        num_envs: int,
        device: str,
        *,
        stiffness: Tensor | float = 0.0,
        damping: Tensor | float = 0.0,
        armature: Tensor | float = 0.0,
        friction: Tensor | float = 0.0,
        viscous_friction: Tensor | float = 0.0,
        joint_effort_limit: Tensor | float = math.inf,
        joint_velocity_limit: Tensor | float = math.inf,
        actuator_effort_limit: Tensor | float = math.inf,
        actuator_velocity_limit: Tensor | float = math.inf,
    ) -> None:
        self.cfg, self._joint_names, self._joint_indices = cfg, joint_names, joint_ids
        self._num_envs, self._device, filled = num_envs, device, self._filled
        self.stiffness, self.damping, self.armature = filled(stiffness), filled(damping), filled(armature)
        self.friction, self.viscous_friction = filled(friction), filled(viscous_friction)
        self.joint_effort_limit, self.joint_velocity_limit = filled(joint_effort_limit), filled(joint_velocity_limit)
        self.actuator_effort_limit = filled(actuator_effort_limit)
        self.actuator_velocity_limit = filled(actuator_velocity_limit)
        self.computed_effort, self.applied_effort = filled(0.0), filled(0.0)

    @property
    def joint_names(self) -> list[str]:
        """The names of its joints, in the order of its tensors' columns."""
        return self._joint_names

    @property
    def joint_indices(self) -> slice | Tensor:
        """Its joints' columns in the robot's data."""
        return self._joint_indices

    @property
    def num_joints(self) -> int:
        """How many joints it drives: the `j` of its tensors."""
        return len(self._joint_names)

    def reset(self, env_ids: Ids = None) -> None:
        """Forget these envs' past."""

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        """Turns targets and the joints' state, each `[N, j]`, into a command. It runs before each physics step.

        It must set `computed_effort` and `applied_effort`, the efforts before and after the limits. It returns
        `control_action` with the efforts to apply or, in an implicit model, with the targets to follow.
        """
        raise NotImplementedError

    def _filled(self, value: Tensor | PerJoint, default: Tensor | float = 0.0) -> Tensor:
        """A new `[N, j]` tensor. `default` serves for None, and for the joints that a dict leaves out."""
        filled = torch.zeros(self._num_envs, self.num_joints, device=self._device) + default
        if isinstance(value, dict):
            columns, _, numbers = resolve_matching_names_values(value, self._joint_names, kind="joint")
            filled[:, columns] = filled.new_tensor(numbers)
        elif value is not None:
            filled[:] = value
        return filled

    def _pd_effort(self, action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        spring = self.stiffness * (action.joint_positions - joint_pos)
        return spring + self.damping * (action.joint_velocities - joint_vel) + action.joint_efforts

    def _clip_effort(self, effort: Tensor) -> Tensor:
        return effort.clamp(-self.actuator_effort_limit, self.actuator_effort_limit)

    def _exert(self, effort: Tensor, action: ArticulationActions) -> ArticulationActions:
        """Make this effort, within the limits, all that the joints get."""
        self.computed_effort.copy_(effort)
        self.applied_effort.copy_(self._clip_effort(effort))
        action.joint_positions, action.joint_velocities, action.joint_efforts = None, None, self.applied_effort
        return action


class ImplicitActuator(ActuatorBase):
    """Passes the targets on to the engine's own drive. Subclass it to change them on the way."""

    is_implicit_model = True

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        self.computed_effort.copy_(self._pd_effort(control_action, joint_pos, joint_vel))
        self.applied_effort.copy_(self.computed_effort.clamp(-self.joint_effort_limit, self.joint_effort_limit))
        return control_action


class IdealPDActuator(ActuatorBase):
    """The PD law of `ActuatorBaseCfg`, clamped to the motor's effort limit.

    Override `_clip_effort` for other limits.
    """

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        return self._exert(self._pd_effort(control_action, joint_pos, joint_vel), control_action)


class DCMotor(IdealPDActuator):
    """A PD whose available effort falls linearly, from its cfg's `saturation_effort` to zero at the velocity limit."""

    def __init__(self, cfg: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(cfg, *arguments, **options)
        self._saturation_effort = self._filled(cfg.saturation_effort, self.actuator_effort_limit)
        self._joint_vel, self._brakes = self._filled(0.0), getattr(cfg, "brakes_above_limit", True)
        power = self._saturation_effort * self.actuator_velocity_limit
        if not ((power > 0) & power.isfinite()).all():
            raise ConfigError(
                f"The DC motor of {self.joint_names} needs a saturation_effort and an actuator_velocity_limit."
            )

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        self._joint_vel.copy_(joint_vel)
        return super().compute(control_action, joint_pos, joint_vel)

    def _clip_effort(self, effort: Tensor) -> Tensor:
        lost = self._saturation_effort * self._joint_vel / self.actuator_velocity_limit
        least, most = -self._saturation_effort - lost, self._saturation_effort - lost
        if not self._brakes:
            least, most = least.clamp(max=0.0), most.clamp(min=0.0)
        return super()._clip_effort(effort.clamp(least, most))


class DelayedPDActuator(IdealPDActuator):
    """A PD whose targets arrive `min_delay` to `max_delay` physics steps late. Each env draws that at each reset."""

    def __init__(self, cfg: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(cfg, *arguments, **options)
        self.delay = torch.full((self._num_envs,), cfg.min_delay, device=self._device)
        self._has_past = torch.zeros(self._num_envs, dtype=torch.bool, device=self._device)
        self._past = torch.zeros(self._num_envs, cfg.max_delay + 1, 3, self.num_joints, device=self._device)

    def reset(self, env_ids: Ids = None) -> None:
        rows = rows_of(env_ids)
        self.delay[rows] = torch.randint_like(self.delay[rows], self.cfg.min_delay, self.cfg.max_delay + 1)
        self._has_past[rows] = False

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        action = control_action
        newest = torch.stack([action.joint_positions, action.joint_velocities, action.joint_efforts], dim=1)[:, None]
        # Until an episode's first targets are old enough, they serve.
        past = torch.where(self._has_past[:, None, None, None], torch.cat([newest, self._past[:, :-1]], dim=1), newest)
        self._past.copy_(past)
        self._has_past.fill_(True)
        late = past.gather(1, self.delay[:, None, None, None].expand_as(newest))[:, 0]
        action.joint_positions, action.joint_velocities, action.joint_efforts = late.unbind(1)
        return super().compute(action, joint_pos, joint_vel)


class RemotizedPDActuator(DelayedPDActuator):
    """A delayed PD whose only effort limit is interpolated, by position, in its cfg's `joint_parameter_lookup`.

    Beyond the table's ends, the nearest row holds.
    """

    def __init__(self, cfg: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(cfg, *arguments, **options)
        lookup = np.array(cfg.joint_parameter_lookup, dtype=float)
        if lookup.ndim != 2 or lookup.shape[1] != 3 or len(lookup) < 2 or (np.diff(lookup[:, 0]) < 0).any():
            raise ConfigError("joint_parameter_lookup needs two or more rows of three, in rising order of position.")
        columns = (constant(each.tolist(), self._device) for each in lookup.T)
        self.angle_samples, self.transmission_ratio_samples, self.max_torque_samples = columns
        self._first_limit = float(lookup[0, 2])
        stretches = (lookup[:-1, 0], np.diff(lookup[:, 0]).clip(1e-9), np.diff(lookup[:, 2]))
        self._starts, self._lengths, self._rises = (constant(each.tolist(), self._device) for each in stretches)
        self._joint_pos = self._filled(0.0)

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        self._joint_pos.copy_(joint_pos)
        return super().compute(control_action, joint_pos, joint_vel)

    def _clip_effort(self, effort: Tensor) -> Tensor:
        covered = ((self._joint_pos[..., None] - self._starts) / self._lengths).clamp(0.0, 1.0)
        limit = self._first_limit + (covered * self._rises).sum(-1)
        return effort.clamp(-limit, limit)
