"""The arrays and numbers that a user's own objects keep."""

import contextlib
import numbers
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor

_LIBRARIES = ("builtins", "isogym", "gymnasium", "logging", "pxr", "torch", "warp")
CFG_NAMES = ("cfg", "_cfg", "_noise_model_cfg")
"""Attributes that hold an object's settings, and not its state."""


def is_users_object(value: object) -> bool:
    """Or one of a library's whose class says that it `holds_task_state`."""
    kind = type(value)
    library = kind.__module__.partition(".")[0] in _LIBRARIES and not getattr(kind, "holds_task_state", False)
    return hasattr(value, "__dict__") and not library and not isinstance(value, type)


def writable_view(value: object) -> torch.Tensor | None:
    """Of an array of any kind. An expanded tensor holds each value once, and cannot be written as a whole."""
    if isinstance(value, torch.Tensor | wp.array | ProxyArray | np.ndarray):
        with contextlib.suppress(RuntimeError, TypeError, ValueError):  # structs and strings have no tensor
            if not isinstance(value, np.ndarray) or value.flags.writeable:
                tensor = torch.from_numpy(value) if isinstance(value, np.ndarray) else as_tensor(value)
                return tensor[tuple(slice(0, 1) if stride == 0 else slice(None) for stride in tensor.stride())]
    return None


@dataclass(frozen=True)
class Place:
    holder: Any
    key: Any

    def get(self) -> Any:
        return self.holder[self.key]

    def set(self, value: Any) -> None:
        if not isinstance(self.holder, tuple):
            self.holder[self.key] = value


def places_in(holder: Any, keys: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Place]]:
    """Of the arrays and numbers under some keys of a container, however deep they lie."""
    for key in keys:
        value, name = holder[key], f"{path}/{key}"
        if isinstance(value, torch.Tensor | wp.array | ProxyArray | np.ndarray | numbers.Real):
            yield name, Place(holder, key)
        elif id(value) not in seen and key not in CFG_NAMES:
            seen.add(id(value))
            inside = vars(value) if is_users_object(value) else value
            if isinstance(inside, dict | list | deque | tuple):
                yield from places_in(
                    inside, list(inside) if isinstance(inside, dict) else range(len(inside)), name, seen
                )


def task_places(envs: Sequence[object], objects: Mapping[str, object], skip: Collection[str]) -> dict[str, Place]:
    """Of all that a task keeps: on its envs, but for the attributes in `skip`, and on these objects."""
    places, seen = dict[str, Place](), set(map(id, envs))
    for attributes in map(vars, envs):
        own = [name for name in attributes if name not in skip and not name.startswith("_Direct")]
        places |= dict(places_in(attributes, own, "task", seen))
    return places | dict(places_in(objects, objects, "task", seen))
