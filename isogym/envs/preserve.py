"""Undoing what a call did to a task's own attributes.

`final_obs` takes a second call of a task's torch observations, which may push a frame onto a history.
"""

import contextlib
import copy
import functools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import torch

from isogym.envs.snapshots.attributes import Place, contents_of, places_in, writable_view


@contextlib.contextmanager
def preserved(owner: object, skip: Collection[str], others: Iterable[object] = ()) -> Iterator[None]:
    """Restore `owner`'s attributes afterwards, and the contents of the arrays, containers and objects among them.

    The same goes for the `others`. An attribute in `skip` is put back, but not what it holds.
    """
    owners = {id(each): each for each in (owner, *others)}
    seen, values = set(owners), {id(vars(each)): vars(each) for each in owners.values()}
    for attributes in map(vars, owners.values()):
        places = places_in(attributes, [name for name in attributes if name not in skip], "", seen)
        values |= {id(value): value for _, place in places for value in [place.get()]}
    undo = [step for value in values.values() if (step := _undoing(value))]
    try:
        yield
    finally:
        for step in undo:
            step()


def _undoing(value: object) -> Callable[[], None] | None:
    """What gives an array, a container or an object its present contents again."""
    if (view := writable_view(value)) is not None:
        return functools.partial(_copy_back, view, view.clone())
    contents = contents_of(value)
    return (
        functools.partial(_refill, contents, copy.copy(contents)) if isinstance(contents, list | deque | dict) else None
    )


@contextlib.contextmanager
def other_rows_preserved(mask: torch.Tensor, places: Callable[[], Mapping[str, Place]]) -> Iterator[None]:
    """Of the task's arrays with a row for each env, only the rows of `mask` keep what is written meanwhile."""

    def arrays() -> dict[str, torch.Tensor]:
        views = {name: writable_view(place.get()) for name, place in places().items()}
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


def _copy_back(view: torch.Tensor, saved: torch.Tensor) -> None:
    with torch.inference_mode(view.is_inference()):
        view.copy_(saved)
