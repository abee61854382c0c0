"""`isaaclab.utils.math`: `isogym.math`, with wxyz quaternions in 2.x."""

from torch import Tensor

from isogym import math as _core
from isogym.isaaclab import versions
from isogym.math import *
from isogym.math import quat_apply as quat_rotate
from isogym.math import quat_apply_inverse as quat_rotate_inverse

__all__ = [*_core.__all__, "quat_rotate", "quat_rotate_inverse"]


def matrix_from_quat(quaternions: Tensor) -> Tensor:  # type: ignore[no-redef]
    """Rotation matrices, `[..., 3, 3]`."""
    return _core.matrix_from_quat(quaternions)


if versions.is_2x():
    from isogym.isaaclab.utils.wxyz import *  # type: ignore[assignment]
