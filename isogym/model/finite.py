"""Refuses a model in which a file has put an infinity or a NaN where only a number can be simulated."""

import dataclasses
import math
from typing import Any

import numpy as np

from isogym.errors import ConfigError

_BOUNDS = ("limit", "limits", "range", "max_angle", "_velocity")
"""The ends of the names of the fields in which an infinity means no bound."""


def require_finite(part: Any, field: str = "", owner: str = "") -> None:
    """Of a part of a `SceneModel`, or a list of them, and all that it holds."""
    if isinstance(part, float):
        if math.isnan(part) or (math.isinf(part) and not field.endswith(_BOUNDS)):
            raise ConfigError(f"{owner}: its {field} must be finite, got {part}.")
    elif isinstance(part, np.ndarray):
        if not np.isfinite(part).all():
            raise ConfigError(f"{owner}: its {field} must be finite.")
    elif isinstance(part, list | tuple | dict):
        for each in part.values() if isinstance(part, dict) else part:
            require_finite(each, field, owner)
    elif dataclasses.is_dataclass(part):
        owner = getattr(part, "path", "") or owner or type(part).__name__
        for name, value in vars(part).items():
            require_finite(value, name, owner)
