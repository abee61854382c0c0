"""Checks of numbers, for a cfg's `check()` and for arguments."""

import math
import numbers
from typing import Any

from isogym.errors import ConfigError


def require_count(**values: object) -> None:
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
            raise ConfigError(f"{name} must be a positive integer, got {value!r}.")


def require_positive(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
            raise ConfigError(f"{name} must be a positive, finite number, got {value!r}.")


def require_non_negative(**values: object) -> None:
    """None passes, as it means "keep the file's value". A dict is checked value by value."""
    for name, value in values.items():
        for item in value.values() if isinstance(value, dict) else [value]:
            if item is not None and not (isinstance(item, numbers.Real) and float(item) >= 0):
                raise ConfigError(f"{name} must be zero or more, got {item!r}.")


def require_vector(length: int, **values: Any) -> None:
    """None passes."""
    for name, value in values.items():
        if value is None:
            continue
        sized = hasattr(value, "__len__") and len(value) == length
        if not sized or not all(isinstance(x, numbers.Real) and math.isfinite(x) for x in value):
            raise ConfigError(f"{name} must be {length} finite numbers, got {value!r}.")


def require_range(**values: Any) -> None:
    require_vector(2, **values)
    for name, value in values.items():
        if value is None or value[0] > value[1]:
            raise ConfigError(f"{name} must be (lower, upper), got {value!r}.")
