"""Between the installed version's order of a quaternion's components and isogym's xyzw."""

from typing import Any, TypeVar

import numpy as np
import torch

from isogym.isaaclab import versions
from isogym.math import convert_quat

Quaternions = TypeVar("Quaternions")

IDENTITY = (1.0, 0.0, 0.0, 0.0) if versions.is_2x() else (0.0, 0.0, 0.0, 1.0)


def to_core(quat: Quaternions) -> Quaternions:
    """To xyzw, from a tensor or array `[..., 4]`, or four numbers. In 3.0 it returns its argument."""
    return _reordered(quat, "xyzw") if versions.is_2x() else quat


def from_core(quat: Quaternions) -> Quaternions:
    """From xyzw to the version's order. In 3.0 it returns its argument."""
    return _reordered(quat, "wxyz") if versions.is_2x() else quat


def _reordered(quat: Any, to: str) -> Any:
    if isinstance(quat, torch.Tensor | np.ndarray):
        return convert_quat(quat, to)  # type: ignore[arg-type]
    a, b, c, d = quat
    return (b, c, d, a) if to == "xyzw" else (d, a, b, c)
