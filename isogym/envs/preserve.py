"""Undoing what a call did to a task's own attributes.

`final_obs` takes a second call of a task's torch observations, which may push a frame onto a history.
"""

import contextlib
import copy
import functools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch

from isogym.envs.snapshots.attributes import CFG_NAMES, is_users_object, task_places, writable_view


@contextlib.contextmanager
def preserved(owner: object, skip: Collection[str], others: Iterable[object] = ()) -> Iterator[None]:
    """Restore `owner`'s attributes afterwards, and the contents of the arrays, containers and objects among them.

    The same goes for the `others`. An attribute in `skip` is put back, but not what it holds.
    """
    undo: list[Callable[[], object]] = []
    owners = {id(each): each for each in (owner, *others)}
    seen = set(owners)
    for each in owners.values():
        _remember_attributes(each, skip, undo, seen)
    try:
        yield
    finally:
        for step in undo:
            step()


@contextlib.contextmanager
def other_rows_preserved(
    mask: torch.Tensor, envs: Sequence[object], objects: Mapping[str, object], skip: Collection[str]
) -> Iterator[None]:
    """Of the task's arrays with a row for each env, only the rows of `mask` keep what is written meanwhile."""

    def arrays() -> dict[str, torch.Tensor]:
        views = {name: writable_view(place.get()) for name, place in task_places(envs, objects, skip).items()}
        return {name: view for name, view in views.items() if view is not None and view.shape[:1] == mask.shape}

    before = {name: view.clone() for name, view in arrays().items()}
    yield
    for name, view in arrays().items():
        if name in before and before[name].shape == view.shape and not torch.equal(before[name].to(view), view):
            rows = mask.to(view.device).reshape(-1, *[1] * (view.ndim - 1))
            _copy_back(view, torch.where(rows, view, before[name].to(view)))


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.update if isinstance(container, dict) else container.extend)(contents)


def _remember_attributes(owner: object, skip: Collection[str], undo: list[Any], seen: set[int]) -> None:
    attributes = dict(vars(owner))
    undo.append(functools.partial(_refill, vars(owner), attributes))
    for name, value in attributes.items():
        if name not in skip:
            _remember(value, undo, seen)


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
        _remember_attributes(value, CFG_NAMES, undo, seen)
    for item in inside:
        _remember(item, undo, seen)


def _copy_back(view: torch.Tensor, saved: torch.Tensor) -> None:
    with torch.inference_mode(view.is_inference()):
        view.copy_(saved)
