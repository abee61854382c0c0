"""From a term's `params` to the types that its Warp function declares."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import warp as wp

from isogym.envs.managers.live import LiveValues
from isogym.errors import ConfigError, unknown_name

AxisRanges = wp.types.matrix((6, 2), float)
"""Given as a dict of (lower, upper) by "x", "y", "z", "roll", "pitch" and "yaw". A missing one is (0, 0)."""
_AXES = ("x", "y", "z", "roll", "pitch", "yaw")
CHOICES = {"operation": ("add", "scale", "abs"), "distribution": ("uniform", "log_uniform", "gaussian")}
"""Parameters that are given as words, and arrive as their indices."""


def _axis_ranges(ranges: Mapping[str, Any]) -> np.ndarray:
    for axis in ranges.keys() - set(_AXES):
        raise unknown_name("axis", axis, _AXES)
    return np.array([ranges.get(axis, (0, 0)) for axis in _AXES]).reshape(6, 2)


def _choice(name: str, word: Any) -> int:
    if word in range(len(CHOICES[name])):
        return word
    if word not in CHOICES[name]:
        raise unknown_name(name, word, CHOICES[name])
    return CHOICES[name].index(word)


def live_expression(live: LiveValues, what: str, name: str, declared: Any, get: Callable[[], Any]) -> str:
    """Warp code that reads a parameter's present value."""
    if declared in (wp.float32, float):
        return f"live[{live.add(what, 1, get)}]"
    if declared in (wp.bool, bool):
        return f"(live[{live.add(what, 1, get)}] != 0.0)"
    if declared in (wp.int32, int):
        as_number: Any = functools.partial(_choice, name) if name in CHOICES else np.asarray
        return f"int(live[{live.add(what, 1, get, as_number)}])"
    if getattr(declared, "_wp_scalar_type_", None) is not wp.float32 or wp.types.type_is_transformation(declared):
        raise ConfigError(f"{what}: a number in params must be declared a float, an int, a bool or a vector of floats.")
    size, shape = declared._length_, declared._shape_
    # None, for a range, means "leave it as it is". It arrives as an empty range.
    convert = (
        _axis_ranges
        if shape == (6, 2)
        else lambda value: (np.inf, -np.inf) if value is None else np.reshape(value, size)
    )
    first = live.add(what, size, get, convert)
    parts = ", ".join(f"live[{first + index}]" for index in range(size))
    if wp.types.type_is_quaternion(declared):
        return f"wp.quat({parts})"
    return f"wp.matrix({parts}, shape={shape})" if len(shape) == 2 else f"wp.vector({parts})"
