"""What the stock actions share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers.terms import ActionTerm
from isogym.isaaclab.utils.string import resolve_matching_names_values
from isogym.sim.arrays import as_tensor
from isogym.sim.capture import constant

F = TypeVar("F", bound=Callable[..., None])


def holds_for_the_step(apply_actions: F) -> F:
    """Marks an `apply_actions` that only hands on the processed action, so that one call in a step is enough."""
    vars(apply_actions)["holds_for_the_step"] = True
    return apply_actions


class BufferedAction(ActionTerm):
    """Keeps the raw and the processed action, each in one tensor for good."""

    _joint_ids: Any
    _joint_names: list[str]
    _clip: Tensor

    @property
    def applies_at_each_physics_step(self) -> bool:  # type: ignore[override]
        own = {"apply_actions", "processed_actions"}
        classes = [kind for kind in type(self).__mro__ if not kind.__module__.startswith("isogym.")]
        is_replaced = any(own & vars(each).keys() for each in (self, *classes))
        return is_replaced or not getattr(self.apply_actions, "holds_for_the_step", False)

    def _allocate(self, raw: int, processed: int) -> None:
        self._raw_actions = torch.zeros(self.num_envs, raw, device=self.device)
        self._processed_actions = torch.zeros(self.num_envs, processed, device=self.device)

    @property
    def raw_actions(self) -> Tensor:
        return self._raw_actions

    @property
    def processed_actions(self) -> Tensor:
        return self._processed_actions

    def reset(self, env_ids: Any = None) -> None:
        self._raw_actions[slice(None) if env_ids is None else env_ids] = 0.0

    def _choose_joints(self, patterns: Any, preserve_order: bool = False, all_as_slice: bool = True) -> None:
        ids, self._joint_names = self._asset.find_joints(patterns, preserve_order=preserve_order)
        self._num_joints = len(ids)
        if all_as_slice and ids == list(range(self._asset.num_joints)) and not preserve_order:
            self._joint_ids = slice(None)
        else:
            self._joint_ids = ids if versions.is_2x() else torch.tensor(ids, device=self.device)

    def _of_joints(self, field: str) -> Tensor:
        """The chosen joints' columns of a field of the asset's data."""
        ids = self._joint_ids
        return as_tensor(getattr(self._asset.data, field))[:, constant(ids, self.device) if type(ids) is list else ids]

    def _per_joint(self, field: str, otherwise: Any, columns: int | None = None) -> Any:
        """A field of the cfg: a number as it is, and a dict by regex as a tensor with a row for each env."""
        value = getattr(self.cfg, field)
        if isinstance(value, int | float) and not isinstance(otherwise, Sequence):
            return float(value)
        if not isinstance(value, dict):
            raise ConfigError(f"{field} must be a dict by joint regex, or for a scale a number; got {value!r}.")
        row = [otherwise] * (columns or len(self._joint_names))
        indices, _, values = resolve_matching_names_values(value, self._joint_names)
        for index, each in zip(indices, values, strict=True):
            row[index] = each
        return torch.tensor([row], dtype=torch.float32, device=self.device).repeat_interleave(self.num_envs, dim=0)

    def _make_clip(self, columns: int | None = None) -> None:
        if self.cfg.clip is not None:
            self._clip = self._per_joint("clip", (-torch.inf, torch.inf), columns)

    def _clipped(self, values: Tensor) -> Tensor:
        return values if self.cfg.clip is None else values.clamp(self._clip[..., 0], self._clip[..., 1])


def only_body(asset: Any, pattern: str) -> tuple[int, str]:
    """The id and the name of the one body that matches."""
    ids, names = asset.find_bodies(pattern)
    if len(ids) != 1:
        raise ConfigError(f"body_name {pattern!r} must match one body, and matches {names}.")
    return ids[0], names[0]
