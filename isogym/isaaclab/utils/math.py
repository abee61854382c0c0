"""`isaaclab.utils.math`: `isogym.math`, with wxyz quaternions in 2.x."""

from torch import Tensor

from isogym import math as _core
from isogym.isaaclab import versions
from isogym.math import *

__all__ = [*_core.__all__, "quat_rotate", "quat_rotate_inverse"]


def quat_rotate(q: Tensor, v: Tensor) -> Tensor:
    """The older name of `quat_apply`."""
    return _core.quat_apply(q, v)


def quat_rotate_inverse(q: Tensor, v: Tensor) -> Tensor:
    """The older name of `quat_apply_inverse`."""
    return _core.quat_apply_inverse(q, v)


def matrix_from_quat(quaternions: Tensor) -> Tensor:  # type: ignore[no-redef]
    """Rotation matrices, `[..., 3, 3]`."""
    return _core.matrix_from_quat(quaternions)


if versions.is_2x():
    from isogym.isaaclab.utils.wxyz import *  # type: ignore[assignment]
