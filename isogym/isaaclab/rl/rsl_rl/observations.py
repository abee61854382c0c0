"""Observations as each rsl_rl has them: a tensor with the other groups beside it until 2.3, and then a TensorDict.

Plain "2.x" spans both, so there the old forms also answer to a group's name.
"""

from collections.abc import Mapping
from typing import Any, cast

import torch
from tensordict import TensorDict
from torch import Tensor


class PolicyObservations(Tensor):
    """The "policy" group. Any operation on it gives a plain tensor."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]
    groups: TensorDict

    @classmethod
    def of(cls, groups: TensorDict) -> "PolicyObservations":
        observations = groups["policy"].as_subclass(cls)
        observations.groups = groups
        return observations

    def __getitem__(self, key: Any) -> Any:
        return self.groups[key] if isinstance(key, str) else super().__getitem__(key)

    def __contains__(self, key: Any) -> bool:
        return key in self.groups if isinstance(key, str) else super().__contains__(key)

    def keys(self) -> Any:
        return self.groups.keys()

    def items(self) -> Any:
        return self.groups.items()


class ObservationPair(tuple[Tensor, dict[str, Any]]):
    """Unpacks into the "policy" group and the extras, and is otherwise the TensorDict of all groups."""

    @property
    def groups(self) -> TensorDict:
        return cast(PolicyObservations, self[0]).groups

    def __getitem__(self, key: Any) -> Any:
        return self.groups[key] if isinstance(key, str) else super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        return key in self.groups

    def __getattr__(self, name: str) -> Any:
        return getattr(self.groups, name)


def as_groups(observations: Any, extras: Mapping[str, Any] | None = None) -> TensorDict:
    """From any of these forms, also as a project's own wrapper gives them."""
    if isinstance(observations, tuple):
        observations, extras = observations
    if isinstance(observations, PolicyObservations):
        return observations.groups
    if isinstance(observations, Tensor):
        groups = {**(extras or {}).get("observations", {}), "policy": observations}
        return TensorDict(groups, batch_size=[len(observations)])
    return observations if isinstance(observations, TensorDict) else TensorDict(observations).auto_batch_size_(1)
