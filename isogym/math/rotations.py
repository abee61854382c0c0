"""Unit quaternions, xyzw."""

import math

import torch
from torch import Tensor

from isogym.math.scalars import normalize


def _cross(a: Tensor, b: Tensor) -> Tensor:
    if a.dim() != b.dim():
        a, b = torch.broadcast_tensors(a, b)
    return torch.linalg.cross(a, b)


def rotate_by_parts(vector: Tensor, scalar: Tensor, vec: Tensor, sense: int) -> Tensor:
    """Turn `vec` by the quaternion with these parts, `[..., 3]` and `[..., 1]`, or by its inverse if `sense` is -1."""
    once = _cross(vector, vec)
    return torch.add(vec, torch.add(_cross(vector, once), scalar * once, alpha=sense), alpha=2)


def quat_conjugate(q: Tensor) -> Tensor:
    """The conjugate of quaternions `[..., 4]`. For a unit quaternion it is the opposite rotation."""
    return torch.cat([-q[..., :3], q[..., 3:]], dim=-1)


def quat_inv(q: Tensor, eps: float = 1e-9) -> Tensor:
    """The inverse of a quaternion of any length."""
    return quat_conjugate(q) / (q * q).sum(-1, keepdim=True).clamp(min=eps)


def quat_unique(q: Tensor) -> Tensor:
    """The one of q and -q whose w is not negative."""
    return torch.where(q[..., 3:] < 0, -q, q)


def quat_mul(q1: Tensor, q2: Tensor) -> Tensor:
    """The product of quaternions `[..., 4]`: the rotation `q2`, and then `q1`."""
    v1, w1, v2, w2 = q1[..., :3], q1[..., 3:], q2[..., :3], q2[..., 3:]
    return torch.cat([w1 * v2 + w2 * v1 + _cross(v1, v2), w1 * w2 - (v1 * v2).sum(-1, keepdim=True)], dim=-1)


def quat_apply(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotates vectors `[..., 3]` by unit quaternions `[..., 4]`: from a body's axes to the world's."""
    return rotate_by_parts(quat[..., :3], quat[..., 3:], vec, 1)


def quat_apply_inverse(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotates vectors `[..., 3]` by the inverse of unit quaternions `[..., 4]`: from the world's axes to a body's."""
    return rotate_by_parts(quat[..., :3], quat[..., 3:], vec, -1)


def quat_from_angle_axis(angle: Tensor, axis: Tensor) -> Tensor:
    """The quaternion that rotates by `angle`, `[...]` in radians, about `axis`, `[..., 3]` of any length."""
    half = angle[..., None] / 2
    vector = normalize(axis) * half.sin()
    return torch.cat([vector, half.cos().expand_as(vector[..., :1])], dim=-1)


def axis_angle_from_quat(quat: Tensor, eps: float = 1e-6) -> Tensor:
    """The rotation vector `[..., 3]`: the axis times the angle, at most π.

    `eps` guards the division at small angles.
    """
    quat = quat_unique(quat)
    half = torch.atan2(torch.linalg.vector_norm(quat[..., :3], dim=-1, keepdim=True), quat[..., 3:]).clamp(min=eps)
    return quat[..., :3] * (2 * half / half.sin())


def quat_box_minus(q1: Tensor, q2: Tensor) -> Tensor:
    """The rotation vector that turns `q2` into `q1`, in the frame that both are given in."""
    return axis_angle_from_quat(quat_mul(q1, quat_conjugate(q2)))


def quat_box_plus(q: Tensor, delta: Tensor, eps: float = 1e-6) -> Tensor:
    """The orientation `q`, rotated by the vector `delta`, `[..., 3]` in radians in the parent's axes.

    Its w is not negative.
    """
    return quat_unique(quat_mul(quat_from_rotation_vector(delta, eps), q))


def quat_from_rotation_vector(vector: Tensor, eps: float = 1e-6) -> Tensor:
    """The quaternion that rotates about `vector`, `[..., 3]`, by its length in radians."""
    half = torch.linalg.vector_norm(vector, dim=-1, keepdim=True).clamp(min=eps) / 2
    return torch.cat([vector * (half.sin() / (2 * half)), half.cos()], dim=-1)


def quat_error_magnitude(q1: Tensor, q2: Tensor) -> Tensor:
    """The angle between two orientations, `[...]`, from 0 to π, rad."""
    return torch.linalg.vector_norm(quat_box_minus(q1, q2), dim=-1)


def quat_slerp(q1: Tensor, q2: Tensor, tau: float) -> Tensor:
    """The orientation that is a share `tau` of the shorter way from `q1` to `q2`."""
    return quat_mul(quat_from_rotation_vector(tau * quat_box_minus(q2, q1)), q1)


def quat_from_euler_xyz(roll: Tensor, pitch: Tensor, yaw: Tensor) -> Tensor:
    """The quaternion that rotates about the fixed X, then Y, then Z axis, by angles `[...]` in radians."""
    halves = torch.stack(torch.broadcast_tensors(roll, pitch, yaw)) / 2
    cr, cp, cy = halves.cos().unbind(0)
    sr, sp, sy = halves.sin().unbind(0)
    x, y, z, w = sr * cp, cr * sp, -sr * sp, cr * cp  # before the yaw
    return torch.stack([cy * x - sy * y, cy * y + sy * x, cy * z + sy * w, cy * w - sy * z], dim=-1)


def _products(quat: Tensor, factor: Tensor) -> list[Tensor]:
    """xx, xy, xz, xw, yy, yz, yw, zz and zw, of `quat` times `factor`."""
    p = (quat[..., :3, None] * factor[..., None, :]).flatten(-2).unbind(-1)
    return [p[0], p[1], p[2], p[3], p[5], p[6], p[7], p[10], p[11]]


def matrix_from_quat(quat: Tensor) -> Tensor:
    """The rotation matrices `[..., 3, 3]` of quaternions of any length. Their columns are the rotated axes."""
    xx, xy, xz, xw, yy, yz, yw, zz, zw = _products(quat, quat * (2 / (quat * quat).sum(-1, keepdim=True)))
    entries = [1 - yy - zz, xy - zw, xz + yw, xy + zw, 1 - xx - zz, yz - xw, xz - yw, yz + xw, 1 - xx - yy]
    return torch.stack(entries, dim=-1).unflatten(-1, (3, 3))


def quat_from_matrix(matrix: Tensor) -> Tensor:
    """The quaternions of rotation matrices `[..., 3, 3]`. Each one's largest component is positive."""
    # Each row of 4 q qᵀ is a multiple of q; the one with the largest diagonal entry is the best conditioned.
    a, b, c, d, e, f, g, h, i = matrix.flatten(-2).unbind(-1)
    xy, xz, yz, xw, yw, zw = b + d, c + g, f + h, h - f, c - g, d - b
    xx, yy, zz, ww = 1 + a - e - i, 1 - a + e - i, 1 - a - e + i, 1 + a + e + i
    best, largest = torch.stack([xw, yw, zw, ww], dim=-1), ww
    for row, diagonal in zip([[xx, xy, xz, xw], [xy, yy, yz, yw], [xz, yz, zz, zw]], [xx, yy, zz]):  # noqa: B905
        best = torch.where((diagonal > largest)[..., None], torch.stack(row, dim=-1), best)
        largest = torch.maximum(largest, diagonal)
    return normalize(best)


def matrix_from_euler(euler_angles: Tensor, convention: str) -> Tensor:
    """Rotation matrices `[..., 3, 3]`, from angles `[..., 3]` in radians about the moving axes, such as "XYZ"."""
    axes = ["XYZ".find(letter) for letter in convention]
    if len(axes) != 3 or min(axes) < 0 or axes[1] == axes[0] or axes[1] == axes[2] or euler_angles.size(-1) != 3:
        raise ValueError("Give three angles, and three of X, Y and Z with no two neighbours alike.")
    turns: list[Tensor] = []
    for axis, half in zip(axes, (euler_angles / 2).unbind(-1)):  # noqa: B905
        parts = [half.sin() if index == axis else torch.zeros_like(half) for index in range(3)]
        turns.append(torch.stack([parts[0], parts[1], parts[2], half.cos()], dim=-1))
    return matrix_from_quat(quat_mul(turns[0], quat_mul(turns[1], turns[2])))


def euler_xyz_from_quat(quat: Tensor, wrap_to_2pi: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """Roll, pitch and yaw about the fixed X, Y and Z axes, each `[...]`: within ±π, or else from 0 to 2π."""
    xx, xy, xz, xw, yy, yz, yw, zz, zw = _products(quat, 2 * quat)
    forward_x, forward_y = 1 - yy - zz, xy + zw
    roll, yaw = torch.atan2(yz + xw, 1 - xx - yy), torch.atan2(forward_y, forward_x)
    pitch = torch.atan2(yw - xz, torch.hypot(forward_x, forward_y))
    if wrap_to_2pi:
        return roll % math.tau, pitch % math.tau, yaw % math.tau
    return roll, pitch, yaw


def yaw_quat(quat: Tensor) -> Tensor:
    """The rotation about Z that has the same yaw, with no roll or pitch."""
    x, y, z, w = quat.unbind(-1)
    half = torch.atan2(w * z + x * y, 0.5 - y * y - z * z) / 2
    zero = torch.zeros_like(half)
    return torch.stack([zero, zero, half.sin(), half.cos()], dim=-1)


def quat_apply_yaw(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotates vectors `[..., 3]` about Z, by the quaternions' yaw alone."""
    return quat_apply(yaw_quat(quat), vec)


def skew_symmetric_matrix(vec: Tensor) -> Tensor:
    """The matrices `[N, 3, 3]` for which `matrix @ x` is `cross(vec, x)`. `vec` is `[N, 3]` or `[3]`."""
    x, y, z = torch.atleast_2d(vec).unbind(-1)
    zero = torch.zeros_like(x)
    return torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], dim=-1).unflatten(-1, (3, 3))


def convert_quat(quat: Tensor, to: str = "xyzw") -> Tensor:
    """Reorders quaternions from wxyz to "xyzw", or from xyzw to "wxyz". Outside TorchScript, NumPy works too."""
    if to not in ["xyzw", "wxyz"] or quat.shape[-1] != 4:
        raise ValueError("Give quaternions of shape [..., 4], and 'xyzw' or 'wxyz' as the order to convert to.")
    split = 1 if to == "xyzw" else 3
    if not isinstance(quat, Tensor):
        return quat[..., [(split + index) % 4 for index in range(4)]]
    return torch.cat([quat[..., split:], quat[..., :split]], dim=-1)
