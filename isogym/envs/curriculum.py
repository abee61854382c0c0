"""A task's own attributes as values that a checkpoint can hold."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

from isogym.errors import ConfigError
from isogym.sim.arrays import as_tensor


def save_attributes(owner: object, names: Iterable[str]) -> dict[str, Any]:
    values = {name: getattr(owner, name) for name in names}
    return {
        name: np.asarray(value).item() if isinstance(value, numbers.Number) else as_tensor(value).cpu().clone()
        for name, value in values.items()
    }


def load_attributes(owner: object, names: Iterable[str], state: Mapping[str, Any]) -> None:
    """An attribute that the state lacks keeps its value."""
    for name in state.keys() & set(names):
        saved, present = state[name], getattr(owner, name)
        if not isinstance(saved, torch.Tensor):
            setattr(owner, name, saved)
            continue
        target = torch.from_numpy(present) if isinstance(present, np.ndarray) else as_tensor(present)
        if (saved.ndim, saved.shape[1:]) != (target.ndim, target.shape[1:]):
            raise ConfigError(f"{name} was saved with shape {tuple(saved.shape)}, and now has {tuple(target.shape)}.")
        target.copy_(saved[torch.arange(len(target)) % len(saved)] if saved.ndim else saved)
