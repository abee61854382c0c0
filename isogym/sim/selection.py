"""Writing to chosen rows and columns of an array, by index or by mask."""

import abc
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from isogym.errors import ConfigError
from isogym.sim.arrays import ArrayLike, as_tensor
from isogym.sim.capture import constant

Ids = Sequence[int] | slice | ArrayLike | None
"""None selects everything."""


def as_index(ids: Ids, size: int, device: torch.device) -> Tensor:
    if ids is None or isinstance(ids, slice):
        return torch.arange(size, device=device)[ids or slice(None)]
    if isinstance(ids, list | tuple | range) and ids and all(type(each) is int for each in ids):
        _require_within(min(ids), max(ids), size)
        return constant(ids, device)
    index = as_tensor(ids).reshape(-1)
    if index.numel() and (index.dtype == torch.bool or index.is_floating_point()):
        raise ConfigError(f"Ids must be integers, got {index.dtype}. For a mask, use the _mask form.")
    # Ids on a GPU go unchecked, as reading them would wait for it, and so do those of code that is being traced.
    if index.is_cpu and index.numel() and not is_in_torch_dispatch_mode():
        _require_within(int(index.min()), int(index.max()), size)
    return index.to(device, torch.long)


def _require_within(least: int, most: int, size: int) -> None:
    if not -size <= least <= most < size:
        raise ConfigError(f"Ids must lie between 0 and {size - 1}, got {least} to {most}.")


def as_mask(mask: ArrayLike, size: int, device: torch.device) -> Tensor:
    tensor = as_tensor(mask)
    if tensor.shape != (size,) or tensor.dtype != torch.bool:
        raise ConfigError(f"A mask must be bool with shape ({size},), got {tensor.dtype} {tuple(tensor.shape)}.")
    return tensor.to(device)


def fit(value: ArrayLike, shape: Sequence[int], device: torch.device, what: str) -> Tensor:
    """The value as float32, broadcast to `shape`."""
    if isinstance(value, int | float):
        return torch.full((), float(value), device=device).expand(tuple(shape))
    tensor = as_tensor(value).to(device, torch.float32)
    try:
        return tensor.expand(tuple(shape))
    except RuntimeError:
        raise ConfigError(f"{what} must have shape {tuple(shape)}, got {tuple(tensor.shape)}.") from None


class Selection(abc.ABC):
    """Some envs of an `[N, ...]` array, and some columns of an `[N, M, ...]` one."""

    def __init__(self, envs: ArrayLike, columns: ArrayLike = None) -> None:
        self.envs, self.columns = envs, columns

    @abc.abstractmethod
    def values(self, target: Tensor, value: ArrayLike, what: str) -> Tensor:
        """`value`, checked and in the shape that `write` takes."""

    @abc.abstractmethod
    def rows(self, source: Tensor) -> Tensor:
        """The rows of an `[N, ...]` tensor that line up with `values`."""

    @abc.abstractmethod
    def write(self, target: Tensor, values: Tensor) -> None: ...

    def assign(self, **targets_and_values: tuple[Tensor, ArrayLike]) -> None:
        """Write each value to its target; or, if one has the wrong shape, none."""
        checked = [(target, self.values(target, value, what)) for what, (target, value) in targets_and_values.items()]
        for target, values in checked:
            self.write(target, values)


class ByIndex(Selection):
    """Takes values for the selected rows and columns only."""

    def _indices(self, target: Tensor) -> tuple[Tensor, ...]:
        if self.columns is None:
            return () if self.envs is None else (as_index(self.envs, len(target), target.device),)
        envs = as_index(self.envs, len(target), target.device)
        return envs[:, None], as_index(self.columns, target.shape[1], target.device)

    def values(self, target: Tensor, value: ArrayLike, what: str) -> Tensor:
        counts = [len(index) for index in self._indices(target)]
        return fit(value, (*counts, *target.shape[len(counts) :]), target.device, what)

    def rows(self, source: Tensor) -> Tensor:
        return source[as_index(self.envs, len(source), source.device)]

    def write(self, target: Tensor, values: Tensor) -> None:
        target[self._indices(target) or ...] = values.clone()  # the values may be a view of the target


class ByMask(Selection):
    """Takes full-size values, and never waits for the device."""

    def values(self, target: Tensor, value: ArrayLike, what: str) -> Tensor:
        return fit(value, target.shape, target.device, what)

    def rows(self, source: Tensor) -> Tensor:
        return source

    def write(self, target: Tensor, values: Tensor) -> None:
        for axis, mask in enumerate((self.envs, self.columns)):
            if mask is not None:
                chosen = as_mask(mask, target.shape[axis], target.device)
                values = torch.where(chosen.reshape(-1, *[1] * (target.ndim - axis - 1)), values, target)
        target.copy_(values)
