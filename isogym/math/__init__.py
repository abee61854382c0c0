"""Quaternion, frame and sampling helpers on torch tensors. Quaternions are xyzw; leading dimensions broadcast.

`isogym.math.device` has the helpers for Warp functions.
"""

from isogym.math.frames import combine_frame_transforms, subtract_frame_transforms
from isogym.math.rotations import (
    axis_angle_from_quat,
    euler_xyz_from_quat,
    matrix_from_quat,
    quat_apply,
    quat_apply_inverse,
    quat_apply_yaw,
    quat_conjugate,
    quat_error_magnitude,
    quat_from_angle_axis,
    quat_from_euler_xyz,
    quat_from_matrix,
    quat_inv,
    quat_mul,
    quat_unique,
    yaw_quat,
)
from isogym.math.sampling import random_orientation, sample_gaussian, sample_log_uniform, sample_uniform
from isogym.math.scalars import normalize, saturate, scale_transform, unscale_transform, wrap_to_pi

__all__ = [
    "axis_angle_from_quat",
    "combine_frame_transforms",
    "euler_xyz_from_quat",
    "matrix_from_quat",
    "normalize",
    "quat_apply",
    "quat_apply_inverse",
    "quat_apply_yaw",
    "quat_conjugate",
    "quat_error_magnitude",
    "quat_from_angle_axis",
    "quat_from_euler_xyz",
    "quat_from_matrix",
    "quat_inv",
    "quat_mul",
    "quat_unique",
    "random_orientation",
    "sample_gaussian",
    "sample_log_uniform",
    "sample_uniform",
    "saturate",
    "scale_transform",
    "subtract_frame_transforms",
    "unscale_transform",
    "wrap_to_pi",
    "yaw_quat",
]
