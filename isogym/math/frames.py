"""Poses as a position `t` and a quaternion `q`. `t01` is frame 1 seen from frame 0; None means no offset."""

import torch
from torch import Tensor

from isogym.math.rotations import (
    axis_angle_from_quat,
    matrix_from_quat,
    quat_apply,
    quat_apply_inverse,
    quat_from_rotation_vector,
    quat_inv,
    quat_mul,
)


def combine_frame_transforms(
    t01: Tensor, q01: Tensor, t12: Tensor | None = None, q12: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The pose of frame 2 in frame 0, from that of 1 in 0 and that of 2 in 1.

    `t` is a position, `[..., 3]`, and `q` a quaternion, `[..., 4]`. None is no offset.
    """
    return t01 if t12 is None else t01 + quat_apply(q01, t12), q01 if q12 is None else quat_mul(q01, q12)


def subtract_frame_transforms(
    t01: Tensor, q01: Tensor, t02: Tensor | None = None, q02: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The pose of frame 2 in frame 1, from those of 1 and of 2 in frame 0.

    `t` is a position, `[..., 3]`, and `q` a quaternion, `[..., 4]`. Without frame 2, it is frame 0 in frame 1.
    """
    q10 = quat_inv(q01)
    return quat_apply(q10, -t01 if t02 is None else t02 - t01), q10 if q02 is None else quat_mul(q10, q02)


def compute_pose_error(
    t01: Tensor, q01: Tensor, t02: Tensor, q02: Tensor, rot_error_type: str = "axis_angle"
) -> tuple[Tensor, Tensor]:
    """The translation and the rotation that take frame 1 to frame 2, in the axes of frame 0.

    The rotation is a vector, `[..., 3]` in radians, for "axis_angle", or a quaternion for "quat".
    """
    if rot_error_type not in ["quat", "axis_angle"]:
        raise ValueError("rot_error_type must be 'quat' or 'axis_angle'.")
    turn = quat_mul(q02, quat_inv(q01))
    return t02 - t01, turn if rot_error_type == "quat" else axis_angle_from_quat(turn)


def apply_delta_pose(
    source_pos: Tensor, source_rot: Tensor, delta_pose: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """The pose after `delta_pose`, `[..., 6]`: a move and a rotation vector, both in the parent's frame."""
    return source_pos + delta_pose[..., :3], quat_mul(quat_from_rotation_vector(delta_pose[..., 3:6], eps), source_rot)


def rigid_body_twist_transform(v0: Tensor, w0: Tensor, t01: Tensor, q01: Tensor) -> tuple[Tensor, Tensor]:
    """A body's linear and angular velocity at frame 1, in its axes, from those at frame 0."""
    return quat_apply_inverse(q01, v0 + torch.linalg.cross(w0, t01)), quat_apply_inverse(q01, w0)


def is_identity_pose(pos: Tensor, rot: Tensor) -> bool:
    """Whether every pose is no move and no turn. The answer is read on the host."""
    return bool(
        (pos.abs() <= 1e-8).all() & (rot[..., :3].abs() <= 1e-8).all() & ((rot[..., 3] - 1).abs() <= 1e-5).all()
    )


def transform_points(points: Tensor, pos: Tensor | None = None, quat: Tensor | None = None) -> Tensor:
    """Points `[P, 3]` or `[N, P, 3]`, turned by `quat`, `[4]` or `[N, 4]`, then moved by `pos`, `[3]` or `[N, 3]`."""
    moved = points.clone() if quat is None else points @ matrix_from_quat(quat).transpose(-1, -2)
    if pos is not None:
        moved = moved + pos.unsqueeze(-2)
    return moved.squeeze(0) if moved.dim() > points.dim() else moved
