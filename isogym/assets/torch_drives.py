"""Builds an actuator's `class_type`, and runs it before each physics step."""

from collections.abc import Iterator
from typing import Any

import torch
import warp as wp
from torch import Tensor

from isogym.assets.actuator_models import ActuatorBase, ArticulationActions
from isogym.assets.actuators import ActuatorBaseCfg
from isogym.assets.articulation_data import ArticulationData
from isogym.configs.base import is_cfg, resolve_type
from isogym.errors import ConfigError
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import Saved, under
from isogym.sim.capture import TorchBlock, constant
from isogym.sim.capture.constants import constant_behind

_FIELDS = {
    "stiffness": "joint_stiffness",
    "damping": "joint_damping",
    "armature": "joint_armature",
    "friction": "joint_friction",
    "viscous_friction": "joint_viscous_friction",
    "joint_effort_limit": "joint_effort_limits",
    "joint_velocity_limit": "joint_vel_limits",
    "actuator_effort_limit": "actuator_effort_limits",
    "actuator_velocity_limit": "actuator_vel_limits",
}
"""The data field behind each argument of a class."""
_SHARED = ("stiffness", "damping", "actuator_effort_limit", "actuator_velocity_limit")
"""Events may write these in the robot's data or in the class's own tensors, so the two are kept equal."""
_INTERFACE = ("compute", "reset", "computed_effort")


class TorchDrive:
    def __init__(
        self, sim: SimulationContext, data: ArticulationData, name: str, cfg: ActuatorBaseCfg, joints: dict[int, str]
    ) -> None:
        """`joints` has the names of the actuator's joints, by their index."""
        self._data, self._num_envs, self._label = data, sim.num_envs, f"The class_type of the actuator {name!r}"
        self._columns = _as_columns(list(joints), sim.device)
        self._commands = wp.to_torch(data.rated_motors.commands)
        with torch.inference_mode(False):
            self.model = self._build(cfg, list(joints.values()), sim.device)
            self._is_implicit = bool(getattr(self.model, "is_implicit_model", False))
            wp.to_torch(data.motors.is_implicit)[self._columns] = self._is_implicit
            self._agreed = {
                key: self._read(_FIELDS[key]) for key in _SHARED if isinstance(vars(self.model).get(key), Tensor)
            }
            everyone = list(range(sim.num_envs))
            self._lists_of_envs = {
                path
                for path, each in _tensors(self.model, "model", set())
                if each.ndim == 1 and each.tolist() == everyone
            }
            self._compute()  # so that buffers which it makes at its first call are in every snapshot
        self._computing = TorchBlock(sim.dispatcher, f"actuators.{name}", self._compute)
        self._resetting = TorchBlock(sim.dispatcher, f"actuators.{name}.reset", self._reset)

    def _build(self, cfg: ActuatorBaseCfg, names: list[str], device: str) -> Any:
        values = {key: self._read(field) for key, field in _FIELDS.items()}
        try:
            model = resolve_type(cfg.class_type)(
                cfg, joint_names=names, joint_ids=self._columns, num_envs=self._num_envs, device=device, **values
            )
        except Exception as error:
            error.add_note(f"{self._label} raised this as it was built.")
            raise
        if missing := [each for each in _INTERFACE if not hasattr(model, each)]:
            raise ConfigError(f"{self._label} has no {missing[0]}. Subclass isogym.assets.ActuatorBase.")
        return model

    def _read(self, field: str) -> Tensor:
        return getattr(self._data, field).torch[:, self._columns].clone(memory_format=torch.contiguous_format)

    def _compute(self) -> None:
        for key, agreed in self._agreed.items():
            own, robots = getattr(self.model, key), getattr(self._data, _FIELDS[key]).torch
            agreed.copy_(torch.where(own != agreed, own, robots[:, self._columns]))
            own.copy_(agreed)
            robots[:, self._columns] = agreed
        targets = [self._read(f"joint_{each}_target") for each in ("pos", "vel", "effort")]
        wanted = ArticulationActions(*targets)
        wanted.joint_indices = self._columns
        action = self.model.compute(wanted, self._read("joint_pos"), self._read("joint_vel"))
        given = [getattr(action, f"joint_{each}", None) for each in ("positions", "velocities", "efforts")]
        if self._is_implicit and action is not None:
            commands = [old if new is None else new for old, new in zip(targets, given, strict=True)]
        else:
            commands = [self.model.computed_effort, given[2], given[2]]
        if any(getattr(each, "shape", None) != targets[0].shape for each in commands):
            raise ConfigError(
                f"{self._label} must return its control_action from compute, with joint_efforts, and a "
                f"computed_effort, of shape {tuple(targets[0].shape)}."
            )
        self._commands[:, self._columns] = torch.stack(commands, dim=-1).detach().float()

    def _reset(self, env_ids: Tensor) -> None:
        self.model.reset(env_ids)

    def issue_compute(self) -> None:
        self._computing.issue()

    def issue_reset(self, envs: ProxyArray) -> None:
        if getattr(type(self.model), "reset", None) is not ActuatorBase.reset:
            self._resetting.issue(where=envs)

    def saved_arrays(self) -> Saved:
        """The class's own `saved_arrays()` or else its tensors, however deep, that have a row for each env."""
        if hasattr(self.model, "saved_arrays"):
            own = self.model.saved_arrays()
        else:
            own = {path: each for path, each in _tensors(self.model, "model", set()) if self._is_state(each)}
            own = {path: each for path, each in own.items() if path not in self._lists_of_envs}
        return own | under("agreed", self._agreed)

    def _is_state(self, tensor: Tensor) -> bool:
        return tensor.shape[:1] == (self._num_envs,) and 0 not in tensor.stride() and constant_behind(tensor) is None


def _as_columns(ids: list[int], device: str) -> slice | Tensor:
    step = ids[1] - ids[0] if len(ids) > 1 else 1
    is_even = step > 0 and ids == list(range(ids[0], ids[-1] + 1, step))
    return slice(ids[0], ids[-1] + 1, step) if is_even else constant(ids, device)


def _tensors(value: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield path, value
    elif id(value) not in seen and not (is_cfg(value) or callable(value)):  # a network is callable, and has no state
        seen.add(id(value))
        inside = dict(enumerate(value)) if isinstance(value, list | tuple) else getattr(value, "__dict__", value)
        for key, each in inside.items() if isinstance(inside, dict) else ():
            yield from _tensors(each, f"{path}/{key}", seen)
