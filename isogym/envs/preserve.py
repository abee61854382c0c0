"""Undoing what a call did to a task's own attributes.

`final_obs` takes a second call of a torch task's `_get_observations`, which may push a frame onto a history.
"""

import contextlib
import copy
import functools
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch

from isogym.envs.snapshots.attributes import is_users_object, writable_view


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
    if (view := writable_view(value)) is not None:
        undo.append(functools.partial(_copy_back, view, view.clone()))
    elif isinstance(value, list | deque | dict):
        contents = copy.copy(value)
        undo.append(lambda: _refill(value, contents))
        inside = value.values() if isinstance(value, dict) else value
    elif isinstance(value, tuple):
        inside = value
    elif is_users_object(value):
        inside = [vars(value)]
    for item in inside:
        _remember(item, undo, seen)


def _copy_back(view: torch.Tensor, saved: torch.Tensor) -> None:
    with torch.inference_mode(view.is_inference()):
        view.copy_(saved)
