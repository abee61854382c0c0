"""Poses as a position `t` and a quaternion `q`. `t01` is frame 1 seen from frame 0; None means no offset."""

import torch
from torch import Tensor

from isogym.math.rotations import quat_apply, quat_conjugate, quat_mul


def combine_frame_transforms(
    t01: Tensor, q01: Tensor, t12: Tensor | None = None, q12: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Frame 2 in frame 0."""
    return t01 if t12 is None else t01 + quat_apply(q01, t12), q01 if q12 is None else quat_mul(q01, q12)


def subtract_frame_transforms(
    t01: Tensor, q01: Tensor, t02: Tensor | None = None, q02: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Frame 2 in frame 1."""
    return combine_frame_transforms(torch.zeros_like(t01), quat_conjugate(q01), -t01 if t02 is None else t02 - t01, q02)
