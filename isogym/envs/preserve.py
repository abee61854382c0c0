"""Undoing what a call did to a task's own attributes.

`final_obs` takes a second call of a torch task's `_get_observations`, which may push a frame onto a history.
"""

import contextlib
import copy
import functools
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor


@contextlib.contextmanager
def preserved(owner: object, skip: Collection[str]) -> Iterator[None]:
    """Restore `owner`'s attributes afterwards, and the contents of the arrays, containers and objects among them."""
    attributes = dict(vars(owner))
    undo: list[Callable[[], object]] = []
    seen = {id(owner)}
    for name, value in attributes.items():
        if name not in skip:
            _remember(value, undo, seen)
    try:
        yield
    finally:
        _refill(vars(owner), attributes)
        for step in undo:
            step()


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.update if isinstance(container, dict) else container.extend)(contents)


def _remember(value: Any, undo: list[Callable[[], object]], seen: set[int]) -> None:
    if id(value) in seen:
        return
    seen.add(id(value))
    inside: Any = ()
    if isinstance(value, torch.Tensor | wp.array | ProxyArray):
        with contextlib.suppress(RuntimeError):  # an array of structs has no tensor
            _remember_tensor(as_tensor(value), undo)
    elif isinstance(value, np.ndarray) and value.flags.writeable:
        undo.append(functools.partial(np.copyto, value, value.copy()))
    elif isinstance(value, list | deque | dict):
        contents = copy.copy(value)
        undo.append(lambda: _refill(value, contents))
        inside = value.values() if isinstance(value, dict) else value
    elif isinstance(value, tuple):
        inside = value
    elif _is_users_object(value):
        inside = [vars(value)]
    for item in inside:
        _remember(item, undo, seen)


def _remember_tensor(tensor: torch.Tensor, undo: list[Callable[[], object]]) -> None:
    # An expanded tensor holds each value once, and cannot be written as a whole.
    distinct = tensor[tuple(slice(0, 1) if stride == 0 else slice(None) for stride in tensor.stride())]
    saved = distinct.clone()

    def restore() -> None:
        with torch.inference_mode(distinct.is_inference()):
            distinct.copy_(saved)

    undo.append(restore)


def _is_users_object(value: object) -> bool:
    package = type(value).__module__.partition(".")[0]
    library = package in ("builtins", "isogym", "gymnasium", "logging", "pxr", "torch", "warp")
    return hasattr(value, "__dict__") and not library and not isinstance(value, type)
