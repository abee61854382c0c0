"""The arrays and numbers that a user's own objects keep."""

import contextlib
import numbers
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor

_LIBRARIES = ("builtins", "isogym", "gymnasium", "logging", "pxr", "torch", "warp")
_ARRAYS = torch.Tensor | wp.array | ProxyArray | np.ndarray
CFG_NAMES = ("cfg", "_cfg", "_noise_model_cfg")
"""Attributes that hold an object's settings, and not its state."""


def is_users_object(value: object) -> bool:
    """Whether its attributes belong to the task's state: its class is a user's, or says that it `holds_task_state`."""
    kind = type(value)
    library = kind.__module__.partition(".")[0] in _LIBRARIES and not getattr(kind, "holds_task_state", False)
    return hasattr(value, "__dict__") and not library and not isinstance(value, type)


def writable_view(value: object) -> torch.Tensor | None:
    """A tensor that shares the memory of an array of any kind, or None. An expanded dimension is cut to length 1."""
    if isinstance(value, _ARRAYS):
        with contextlib.suppress(RuntimeError, TypeError, ValueError):  # structs and strings have no tensor
            if not isinstance(value, np.ndarray) or value.flags.writeable:
                tensor = torch.from_numpy(value) if isinstance(value, np.ndarray) else as_tensor(value)
                return tensor[tuple(slice(0, 1) if stride == 0 else slice(None) for stride in tensor.stride())]
    return None


@dataclass(frozen=True)
class Place:
    """One item of a dict or a sequence."""

    holder: Any
    key: Any

    def get(self) -> Any:
        return self.holder[self.key]

    def set(self, value: Any) -> None:
        if not isinstance(self.holder, tuple):
            self.holder[self.key] = value


def contents_of(value: object) -> dict[Any, Any] | Sequence[Any] | None:
    """The container itself, or the attributes of a user's object. None for anything else."""
    if isinstance(value, dict | list | deque | tuple):
        return value
    return vars(value) if is_users_object(value) else None


def places_in(holder: Any, keys: Iterable[Any], path: str, seen: set[int]) -> Iterator[tuple[str, Place]]:
    """Of all that lies under some keys of a container, however deep: arrays, numbers, and what holds more of them.

    An array or a number is listed under each of its names, and a container only under its first.
    """
    for key in keys:
        value, name = holder[key], f"{path}/{key}"
        if isinstance(value, _ARRAYS | numbers.Real):
            yield name, Place(holder, key)
        elif id(value) not in seen and key not in CFG_NAMES and (inside := contents_of(value)) is not None:
            seen.add(id(value))
            yield name, Place(holder, key)
            yield from places_in(inside, list(inside) if isinstance(inside, dict) else range(len(inside)), name, seen)


def task_places(envs: Sequence[object], objects: Mapping[str, object], skip: Collection[str]) -> dict[str, Place]:
    """The arrays and numbers that a task keeps: on its envs, but for the attributes in `skip`, and on these objects."""
    places, seen = dict[str, Place](), set(map(id, envs))
    for attributes in map(vars, envs):
        own = [name for name in attributes if name not in skip and not name.startswith("_Direct")]
        places |= dict(places_in(attributes, own, "task", seen))
    places |= dict(places_in(objects, objects, "task", seen))
    return {name: place for name, place in places.items() if isinstance(place.get(), _ARRAYS | numbers.Real)}
