"""The functions of `isogym.math` that differ in 2.x, above all by its wxyz quaternions. See there for what each means.

They are written out, since TorchScript compiles a function from its source. Those that terms call at every step
repeat the core's formula, which spares them reordering each quaternion.
"""

import torch
from torch import Tensor

from isogym import math as xyzw
from isogym.isaaclab import versions
from isogym.math.rotations import rotate_by_parts
from isogym.math.sampling import Bound, Device, Size

_ANGLES_ARE_POSITIVE = not versions.at_least("2.1.1")


def _in(q: Tensor) -> Tensor:
    return torch.cat([q[..., 1:], q[..., :1]], dim=-1)


def _in_optional(q: Tensor | None) -> Tensor | None:
    return None if q is None else _in(q)


def _out(q: Tensor) -> Tensor:
    return torch.cat([q[..., 3:], q[..., :3]], dim=-1)


def _paired(quat: Tensor, vec: Tensor) -> Tensor:
    """2.x pairs quaternions with vectors in flat order, whatever their shapes: `[N, 4 * P]` goes with `[N, P, 3]`."""
    if quat.shape[:-1] == vec.shape[:-1] or 3 * quat.numel() != 4 * vec.numel():
        return quat
    return quat.reshape(list(vec.shape[:-1]) + [4])  # noqa: RUF005


def quat_rotate(q: Tensor, v: Tensor) -> Tensor:
    q = _paired(q, v)
    return rotate_by_parts(q[..., 1:], q[..., :1], v, 1)


def quat_rotate_inverse(q: Tensor, v: Tensor) -> Tensor:
    q = _paired(q, v)
    return rotate_by_parts(q[..., 1:], q[..., :1], v, -1)


def quat_apply(quat: Tensor, vec: Tensor) -> Tensor:
    return quat_rotate(quat, vec)


def quat_apply_inverse(quat: Tensor, vec: Tensor) -> Tensor:
    return quat_rotate_inverse(quat, vec)


def quat_apply_yaw(quat: Tensor, vec: Tensor) -> Tensor:
    return xyzw.quat_apply_yaw(_in(_paired(quat, vec)), vec)


def quat_conjugate(q: Tensor) -> Tensor:
    return torch.cat([q[..., :1], -q[..., 1:]], dim=-1)


def quat_inv(q: Tensor, eps: float = 1e-9) -> Tensor:
    return quat_conjugate(q) / (q * q).sum(-1, keepdim=True).clamp(min=eps)


def quat_unique(q: Tensor) -> Tensor:
    return torch.where(q[..., :1] < 0, -q, q)


def quat_mul(q1: Tensor, q2: Tensor) -> Tensor:
    return _out(xyzw.quat_mul(_in(q1), _in(q2)))


def yaw_quat(quat: Tensor) -> Tensor:
    return _out(xyzw.yaw_quat(_in(quat)))


def quat_box_minus(q1: Tensor, q2: Tensor) -> Tensor:
    return xyzw.quat_box_minus(_in(q1), _in(q2))


def quat_box_plus(q: Tensor, delta: Tensor, eps: float = 1e-6) -> Tensor:
    return _out(xyzw.quat_box_plus(_in(q), delta, eps))


def quat_error_magnitude(q1: Tensor, q2: Tensor) -> Tensor:
    return xyzw.quat_error_magnitude(_in(q1), _in(q2))


def quat_slerp(q1: Tensor, q2: Tensor, tau: float) -> Tensor:
    return _out(xyzw.quat_slerp(_in(q1), _in(q2), tau))


def quat_from_angle_axis(angle: Tensor, axis: Tensor) -> Tensor:
    return _out(xyzw.quat_from_angle_axis(angle, axis))


def quat_from_rotation_vector(vector: Tensor, eps: float = 1e-6) -> Tensor:
    return _out(xyzw.quat_from_rotation_vector(vector, eps))


def axis_angle_from_quat(quat: Tensor, eps: float = 1e-6) -> Tensor:
    return xyzw.axis_angle_from_quat(_in(quat), eps)


def quat_from_euler_xyz(roll: Tensor, pitch: Tensor, yaw: Tensor) -> Tensor:
    return _out(xyzw.quat_from_euler_xyz(roll, pitch, yaw))


def euler_xyz_from_quat(quat: Tensor, wrap_to_2pi: bool = _ANGLES_ARE_POSITIVE) -> tuple[Tensor, Tensor, Tensor]:
    return xyzw.euler_xyz_from_quat(_in(quat), wrap_to_2pi)


def quat_from_matrix(matrix: Tensor) -> Tensor:
    return _out(xyzw.quat_from_matrix(matrix))


def matrix_from_quat(quaternions: Tensor) -> Tensor:
    return xyzw.matrix_from_quat(_in(quaternions))


def combine_frame_transforms(
    t01: Tensor, q01: Tensor, t12: Tensor | None = None, q12: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return t01 if t12 is None else t01 + quat_apply(q01, t12), q01 if q12 is None else quat_mul(q01, q12)


def subtract_frame_transforms(
    t01: Tensor, q01: Tensor, t02: Tensor | None = None, q02: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    q10 = quat_inv(q01)
    return quat_apply(q10, -t01 if t02 is None else t02 - t01), q10 if q02 is None else quat_mul(q10, q02)


def compute_pose_error(
    t01: Tensor, q01: Tensor, t02: Tensor, q02: Tensor, rot_error_type: str = "axis_angle"
) -> tuple[Tensor, Tensor]:
    move, turn = xyzw.compute_pose_error(t01, _in(q01), t02, _in(q02), rot_error_type)
    return move, _out(turn) if rot_error_type == "quat" else turn


def apply_delta_pose(
    source_pos: Tensor, source_rot: Tensor, delta_pose: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    pos, rot = xyzw.apply_delta_pose(source_pos, _in(source_rot), delta_pose, eps)
    return pos, _out(rot)


def rigid_body_twist_transform(v0: Tensor, w0: Tensor, t01: Tensor, q01: Tensor) -> tuple[Tensor, Tensor]:
    return xyzw.rigid_body_twist_transform(v0, w0, t01, _in(q01))


def is_identity_pose(pos: Tensor, rot: Tensor) -> bool:
    return xyzw.is_identity_pose(pos, _in(rot))


def transform_points(points: Tensor, pos: Tensor | None = None, quat: Tensor | None = None) -> Tensor:
    return xyzw.transform_points(points, pos, _in_optional(quat))


def convert_camera_frame_orientation_convention(
    orientation: Tensor, origin: str = "opengl", target: str = "ros"
) -> Tensor:
    return _out(xyzw.convert_camera_frame_orientation_convention(_in(orientation), origin, target))


def project_points(points: Tensor, intrinsics: Tensor) -> Tensor:
    """2.x gives `[1, P, 3]` for points `[P, 3]`, and `[P, 3]` for `[1, P, 3]`."""
    if points.dim() == 2:
        return xyzw.project_points(points[None], intrinsics)
    return xyzw.project_points(points, intrinsics).squeeze(0)


def sample_gaussian(mean: Bound, std: Bound, size: Size, device: Device) -> Tensor:
    """For a tensor of means, 2.x draws one number for each, whatever the `size`."""
    if isinstance(mean, Tensor) and mean.dim() > 0:
        return xyzw.sample_gaussian(mean, std, list(mean.shape), device)
    return xyzw.sample_gaussian(mean, std, size, device)


def default_orientation(num: int, device: Device) -> Tensor:
    return _out(xyzw.default_orientation(num, device))


def random_yaw_orientation(num: int, device: Device) -> Tensor:
    return _out(xyzw.random_yaw_orientation(num, device))
