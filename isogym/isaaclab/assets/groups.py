"""`robot.actuators`: each group by its name."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from isogym.assets import BaseArticulation
from isogym.configs.base import resolve_type
from isogym.errors import UnsupportedError
from isogym.isaaclab.assets.fields import linked_copy, public, tensor
from isogym.isaaclab.assets.writers import TargetCommand

_FIELDS = {
    **{name: f"joint_{name}" for name in ("stiffness", "damping", "armature", "friction", "viscous_friction")},
    **{name: name for name in ("computed_effort", "applied_effort")},
    "dynamic_friction": "joint_friction",
    **dict.fromkeys(["effort_limit_sim", "joint_effort_limit"], "joint_effort_limits"),
    **dict.fromkeys(["velocity_limit_sim", "joint_velocity_limit"], "joint_vel_limits"),
    **dict.fromkeys(["effort_limit", "actuator_effort_limit"], "actuator_effort_limits"),
    **dict.fromkeys(["velocity_limit", "actuator_velocity_limit"], "actuator_vel_limits"),
}


class _InTheStep:
    """An actuator that the core computes. Its `[N, joints]` tensors are live, and writing to them takes effect."""

    def __init__(self, cfg: Any, asset: BaseArticulation) -> None:
        ids, self._joint_names = asset.find_joints(cfg.joint_names_expr)
        self.cfg, self._num_envs, self._device = cfg, asset.num_instances, asset.device
        self._asset, self._ids, self._tensors = asset, ids, dict[str, torch.Tensor]()
        self._joint_indices = slice(None) if len(ids) == asset.num_joints else torch.tensor(ids, device=asset.device)

    def _tensor(self, field: str) -> torch.Tensor:
        if field not in self._tensors:
            whole, ids = getattr(self._asset.data, field).torch, self._ids
            if len(steps := set(np.diff(ids).tolist()) or {1}) == 1:
                self._tensors[field] = whole[:, ids[0] : ids[-1] + 1 : steps.pop()]
            else:
                self._tensors[field] = linked_copy(self._asset, (whole, ids))
        return self._tensors[field]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_saturation_effort":
            raise UnsupportedError("A stock motor's saturation_effort is fixed. Give its cfg a class_type of your own.")
        super().__setattr__(name, value)

    def reset(self, env_ids: Any = None) -> None:
        """The asset's own reset does it."""


def _live(field: str) -> property:
    return property(lambda self: self._tensor(field), lambda self, value: self._tensor(field).copy_(tensor(value)))


for _name, _field in _FIELDS.items():
    setattr(_InTheStep, _name, _live(_field))


@functools.cache
def _in_the_step(model: type) -> type:
    return type(model.__name__, (_InTheStep, model), {"__module__": model.__module__})


class ActuatorCollection(Mapping[str, Any]):
    """Each group is an instance of its cfg's `class_type`."""

    def __init__(self, asset: Any) -> None:
        core, built = asset.core, asset.core.actuator_models
        self._groups = {
            name: built[name] if name in built else _in_the_step(resolve_type(cfg.class_type))(cfg, core)
            for name, cfg in asset.cfg.actuators.items()
        }
        self.target_command = TargetCommand(asset)
        self.computed_effort, self.applied_effort = public(core.data.computed_effort), public(core.data.applied_effort)
        self.num_instances, self.num_joints, self.device = core.num_instances, core.num_joints, core.device
        self.has_implicit_actuators = any(group.is_implicit_model for group in self.values())

    def __getitem__(self, name: str) -> Any:
        return self._groups[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)
