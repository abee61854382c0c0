"""Tensors nested in dicts and tuples, to and from the core's float buffers."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.sim.arrays import as_tensor


def _parts(tree: Any) -> dict[Any, Any] | None:
    if isinstance(tree, Mapping):
        return dict(tree)
    return {str(index): each for index, each in enumerate(tree)} if isinstance(tree, tuple) else None


def _like(template: Any, parts: dict[Any, Any]) -> Any:
    return tuple(parts.values()) if isinstance(template, tuple) else parts


def outline(tree: Any) -> Any:
    """The same nesting, with tensors that have no rows: only their shapes and types are kept."""
    if (parts := _parts(tree)) is None:
        return as_tensor(tree)[:0].clone()
    return _like(tree, {name: outline(each) for name, each in parts.items()})


def as_dicts(tree: Any) -> Any:
    """With each tuple as a dict by position."""
    parts = _parts(tree)
    return tree if parts is None else {name: as_dicts(each) for name, each in parts.items()}


def float_space(template: Any) -> Any:
    """One env's space of `as_dicts(template)`."""
    if (parts := _parts(template)) is None:
        return gym.spaces.Box(-np.inf, np.inf, tuple(template.shape[1:]), np.float32)
    return gym.spaces.Dict([(name, float_space(each)) for name, each in parts.items()])


def restored(dicts: Any, template: Any) -> Any:
    """New tensors, in the template's nesting and types."""
    if (parts := _parts(template)) is None:
        return dicts.to(template.dtype, copy=True)
    return _like(template, {name: restored(dicts[name], each) for name, each in parts.items()})


def _leaves(tree: Any, template: Any) -> Iterator[Any]:
    if (expected := _parts(template)) is None:
        yield tree
        return
    if (parts := _parts(tree)) is None or parts.keys() != expected.keys():
        got = type(tree).__name__ if parts is None else list(parts)
        raise ConfigError(f"The actions must be a {type(template).__name__} of {list(expected)}, got {got}.")
    for name, each in expected.items():
        yield from _leaves(parts[name], each)


def row_size(template: Any) -> int:
    return sum(math.prod(each.shape[1:]) for each in _leaves(template, template))


def to_rows(tree: Any, template: Any) -> Tensor:
    """All its numbers side by side, `[N, row_size]`."""
    columns = [(tensor := as_tensor(each)).reshape(len(tensor), -1) for each in _leaves(tree, template)]
    return columns[0] if len(columns) == 1 else torch.cat([each.float() for each in columns], dim=1)


def from_rows(rows: Tensor, template: Any) -> Any:
    """The reverse of `to_rows`."""
    if (parts := _parts(template)) is None:
        return rows.reshape(len(rows), *template.shape[1:]).to(template.dtype)
    pieces = rows.split([row_size(each) for each in parts.values()], dim=1)
    return _like(template, {name: from_rows(piece, parts[name]) for name, piece in zip(parts, pieces, strict=True)})
