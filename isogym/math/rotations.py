"""Unit quaternions, xyzw."""

import torch
from torch import Tensor

from isogym.math.scalars import normalize


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def quat_conjugate(q: Tensor) -> Tensor:
    return torch.cat([-q[..., :3], q[..., 3:]], dim=-1)


def quat_inv(q: Tensor) -> Tensor:
    return quat_conjugate(q) / q.square().sum(-1, keepdim=True)


def quat_unique(q: Tensor) -> Tensor:
    """The one of q and -q whose w is not negative."""
    return torch.where(q[..., 3:] < 0, -q, q)


def quat_mul(q1: Tensor, q2: Tensor) -> Tensor:
    """The rotation `q2`, then `q1`."""
    v1, w1, v2, w2 = q1[..., :3], q1[..., 3:], q2[..., :3], q2[..., 3:]
    return torch.cat([w1 * v2 + w2 * v1 + _cross(v1, v2), w1 * w2 - (v1 * v2).sum(-1, keepdim=True)], dim=-1)


def quat_apply(quat: Tensor, vec: Tensor) -> Tensor:
    twice = 2 * _cross(quat[..., :3], vec)
    return vec + quat[..., 3:] * twice + _cross(quat[..., :3], twice)


def quat_apply_inverse(quat: Tensor, vec: Tensor) -> Tensor:
    return quat_apply(quat_conjugate(quat), vec)


def quat_from_angle_axis(angle: Tensor, axis: Tensor) -> Tensor:
    half = angle[..., None] / 2
    vector = normalize(axis) * half.sin()
    return torch.cat([vector, half.cos().expand_as(vector[..., :1])], dim=-1)


def axis_angle_from_quat(quat: Tensor) -> Tensor:
    """The rotation vector, at most π long."""
    quat = quat_unique(quat)
    half = torch.atan2(quat[..., :3].norm(dim=-1, keepdim=True), quat[..., 3:])
    return 2 * quat[..., :3] / torch.sinc(half / torch.pi)


def quat_error_magnitude(q1: Tensor, q2: Tensor) -> Tensor:
    """The angle between two orientations."""
    return axis_angle_from_quat(quat_mul(q1, quat_conjugate(q2))).norm(dim=-1)


def quat_from_euler_xyz(roll: Tensor, pitch: Tensor, yaw: Tensor) -> Tensor:
    """Turns about the fixed X, then Y, then Z axis."""
    x, y, z = map(quat_from_angle_axis, (roll, pitch, yaw), torch.eye(3, device=roll.device, dtype=roll.dtype))
    return quat_mul(z, quat_mul(y, x))


def matrix_from_quat(quat: Tensor) -> Tensor:
    return quat_apply(quat[..., None, :], torch.eye(3, device=quat.device, dtype=quat.dtype)).mT


def quat_from_matrix(matrix: Tensor) -> Tensor:
    # Each row of 4 q qᵀ is a multiple of q; the one with the largest diagonal entry is the best conditioned.
    trace = matrix.diagonal(dim1=-2, dim2=-1).sum(-1)[..., None, None]
    skew = matrix - matrix.mT
    xyz_w = torch.stack([skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0]], dim=-1)[..., None]
    xyz_xyz = matrix + matrix.mT + (1 - trace) * torch.eye(3, device=matrix.device, dtype=matrix.dtype)
    outer = torch.cat([torch.cat([xyz_xyz, xyz_w], -1), torch.cat([xyz_w.mT, 1 + trace], -1)], -2)
    best = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    return normalize(outer.take_along_dim(best, dim=-2).squeeze(-2))


def euler_xyz_from_quat(quat: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Roll, pitch and yaw, within ±π."""
    m = matrix_from_quat(quat)
    pitch = torch.atan2(-m[..., 2, 0], torch.hypot(m[..., 0, 0], m[..., 1, 0]))
    return torch.atan2(m[..., 2, 1], m[..., 2, 2]), pitch, torch.atan2(m[..., 1, 0], m[..., 0, 0])


def yaw_quat(quat: Tensor) -> Tensor:
    """The turn about Z alone."""
    yaw = euler_xyz_from_quat(quat)[2]
    return quat_from_euler_xyz(torch.zeros_like(yaw), torch.zeros_like(yaw), yaw)


def quat_apply_yaw(quat: Tensor, vec: Tensor) -> Tensor:
    return quat_apply(yaw_quat(quat), vec)
