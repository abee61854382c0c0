"""`isaacsim.core.utils.torch`. Its quaternions are wxyz in every version, and its functions are scriptable."""

import torch
from torch import Tensor

from isogym.isaaclab.utils import wxyz
from isogym.isaaclab.utils.seed import configure_seed as set_seed
from isogym.isaaclab.utils.wxyz import (
    quat_apply,
    quat_conjugate,
    quat_from_angle_axis,
    quat_from_euler_xyz,
    quat_mul,
    quat_rotate,
    quat_rotate_inverse,
)
from isogym.math import copysign, normalize, sample_uniform, saturate, scale_transform, unscale_transform

__all__ = [
    "compute_heading_and_up",
    "compute_rot",
    "copysign",
    "get_basis_vector",
    "get_euler_xyz",
    "normalize",
    "normalize_angle",
    "quat_apply",
    "quat_conjugate",
    "quat_diff_rad",
    "quat_from_angle_axis",
    "quat_from_euler_xyz",
    "quat_mul",
    "quat_rotate",
    "quat_rotate_inverse",
    "quat_unit",
    "quats_to_rot_matrices",
    "saturate",
    "scale",
    "scale_transform",
    "set_seed",
    "tensor_clamp",
    "tf_apply",
    "tf_combine",
    "tf_inverse",
    "tf_vector",
    "torch_rand_float",
    "unscale",
    "unscale_transform",
]

scale, unscale, tensor_clamp = unscale_transform, scale_transform, saturate
get_basis_vector, tf_vector, quat_unit = quat_rotate, quat_apply, normalize
quat_diff_rad, quats_to_rot_matrices = wxyz.quat_error_magnitude, wxyz.matrix_from_quat


def torch_rand_float(lower: float, upper: float, shape: tuple[int, int], device: str) -> Tensor:
    return sample_uniform(lower, upper, shape, device)


def normalize_angle(x: Tensor) -> Tensor:
    return torch.atan2(x.sin(), x.cos())


def get_euler_xyz(q: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Roll, pitch and yaw, from 0 to 2π."""
    return wxyz.euler_xyz_from_quat(q, True)


def tf_apply(q: Tensor, t: Tensor, v: Tensor) -> Tensor:
    return t + quat_apply(q, v)


def tf_inverse(q: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
    back = quat_conjugate(q)
    return back, quat_apply(back, -t)


def tf_combine(q1: Tensor, t1: Tensor, q2: Tensor, t2: Tensor) -> tuple[Tensor, Tensor]:
    return quat_mul(q1, q2), tf_apply(q1, t1, t2)


def compute_heading_and_up(
    torso_rotation: Tensor, inv_start_rot: Tensor, to_target: Tensor, vec0: Tensor, vec1: Tensor, up_idx: int
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """The turn since the start; how far its up points up, and its forward at the target; and those two vectors."""
    turn = quat_mul(torso_rotation, inv_start_rot)
    forward, up = quat_rotate(turn, vec0), quat_rotate(turn, vec1)
    return turn, up[:, up_idx], (forward * normalize(to_target)).sum(-1), up, forward


def compute_rot(
    torso_quat: Tensor, velocity: Tensor, ang_velocity: Tensor, targets: Tensor, torso_positions: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Both velocities in the torso's frame; roll, pitch and yaw; and the target's bearing less the yaw."""
    roll, pitch, yaw = get_euler_xyz(torso_quat)
    to_target = targets - torso_positions
    bearing = torch.atan2(to_target[:, 2], to_target[:, 0])  # Isaac Sim takes it in the xz plane
    linear, angular = quat_rotate_inverse(torso_quat, velocity), quat_rotate_inverse(torso_quat, ang_velocity)
    return linear, angular, roll, pitch, yaw, bearing - yaw
