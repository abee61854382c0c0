"""Poses as homogeneous matrices, `[..., 4, 4]`."""

import math

import torch
from torch import Tensor

from isogym.math.rotations import matrix_from_quat, quat_box_minus, quat_from_matrix, quat_from_rotation_vector


def make_pose(pos: Tensor, rot: Tensor) -> Tensor:
    """Homogeneous matrices `[..., 4, 4]`, from positions `[..., 3]` and rotation matrices `[..., 3, 3]`."""
    last_row = torch.cat([torch.zeros_like(pos), torch.ones_like(pos[..., :1])], dim=-1)
    return torch.cat([torch.cat([rot, pos[..., None]], dim=-1), last_row[..., None, :]], dim=-2)


def unmake_pose(pose: Tensor) -> tuple[Tensor, Tensor]:
    """The position `[..., 3]` and the rotation matrix `[..., 3, 3]` of poses `[..., 4, 4]`, as views."""
    return pose[..., :3, 3], pose[..., :3, :3]


def pose_inv(pose: Tensor) -> Tensor:
    """The inverse of poses `[..., 4, 4]`: the parent's frame, seen from the child's."""
    back = pose[..., :3, :3].transpose(-1, -2)
    return make_pose(-(back @ pose[..., :3, 3:])[..., 0], back)


def pose_in_A_to_pose_in_B(pose_in_A: Tensor, pose_A_in_B: Tensor) -> Tensor:
    """A pose `[..., 4, 4]` in frame B, from the pose in frame A and that of A in B."""
    return pose_A_in_B @ pose_in_A


def transform_poses_from_frame_A_to_frame_B(src_poses: Tensor, frame_A: Tensor, frame_B: Tensor) -> Tensor:
    """The poses `[T, 4, 4]` that lie in `frame_A` as `src_poses` lie in `frame_B`."""
    return frame_A[None] @ pose_inv(frame_B) @ src_poses


def interpolate_rotations(R1: Tensor, R2: Tensor, num_steps: int, axis_angle: bool = True) -> Tensor:
    """`num_steps + 1` matrices, evenly from `R1` to `R2`. With `axis_angle`, a turn under 0.05 rad is made at once."""
    turn = quat_box_minus(quat_from_matrix(R2), quat_from_matrix(R1))
    shares = torch.linspace(0, 1, num_steps + 1, dtype=R1.dtype, device=R1.device)
    steps = matrix_from_quat(quat_from_rotation_vector(shares[:, None] * turn)) @ R1
    return torch.where(torch.linalg.vector_norm(turn) < 0.05, R2, steps) if axis_angle else steps


def interpolate_poses(
    pose_1: Tensor, pose_2: Tensor, num_steps: int | None = None, step_size: float | None = None, perturb: bool = False
) -> tuple[Tensor, int]:
    """The two poses with `num_steps` others between, or one for each `step_size` metres; and that number.

    `perturb` shifts the inner positions but the last along the line, by up to half a step.
    """
    start, end = pose_1[:3, 3], pose_2[:3, 3]
    if num_steps is not None and step_size is None:
        between = num_steps
    elif step_size is not None and num_steps is None:
        between = int(math.ceil(float(torch.linalg.vector_norm(end - start)) / step_size))
    else:
        raise ValueError("Give either num_steps or step_size.")
    shares = torch.linspace(0, 1, between + 2, dtype=start.dtype, device=start.device)
    if perturb:
        shares[1:-2] += (torch.rand_like(shares[1:-2]) - 0.5) / (between + 1)
    rotations = interpolate_rotations(pose_1[:3, :3], pose_2[:3, :3], between + 1, between > 0)
    return make_pose(start + shares[:, None] * (end - start), rotations), between
