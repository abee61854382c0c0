"""Pinhole cameras. `intrinsics` is `[3, 3]` or `[N, 3, 3]`; a depth image is `[H, W]` or `[N, H, W]`, with or
without a last dimension of 1."""

import torch
from torch import Tensor

from isogym.math.rotations import matrix_from_quat, quat_from_matrix
from isogym.math.scalars import normalize


def _images(depth: Tensor) -> Tensor:
    return depth[..., 0] if depth.dim() > 2 and depth.size(-1) == 1 else depth


def _rays(images: Tensor, intrinsics: Tensor) -> Tensor:
    """`[..., H, W, 3]`: each pixel's point at a z of 1."""
    k = intrinsics[..., None, None, :, :]
    rows = torch.arange(images.size(-2), device=images.device)[:, None]
    columns = torch.arange(images.size(-1), device=images.device)
    y = (rows - k[..., 1, 2]) / k[..., 1, 1]
    x = (columns - k[..., 0, 2] - k[..., 0, 1] * y) / k[..., 0, 0]
    return torch.stack([x, y.expand_as(x), torch.ones_like(x)], dim=-1)


def orthogonalize_perspective_depth(depth: Tensor, intrinsics: Tensor) -> Tensor:
    """From distances to the camera's centre, to distances along its axis."""
    images = _images(depth)
    return (images / torch.linalg.vector_norm(_rays(images, intrinsics), dim=-1)).reshape(depth.shape)


def unproject_depth(depth: Tensor, intrinsics: Tensor, is_ortho: bool = True) -> Tensor:
    """Points `[W * H, 3]` or `[N, W * H, 3]`, column by column, with x right, y down and z forward.

    `is_ortho` says that depth is measured along the camera's axis, not from its centre.
    """
    images = _images(depth if is_ortho else orthogonalize_perspective_depth(depth, intrinsics))
    points = (_rays(images, intrinsics) * images[..., None]).transpose(-2, -3).flatten(-3, -2)
    return points.squeeze(0) if points.dim() > images.dim() else points


def project_points(points: Tensor, intrinsics: Tensor) -> Tensor:
    """From points `[P, 3]` or `[N, P, 3]` in the camera's frame, to their pixel column, row and depth."""
    scaled = points @ intrinsics.transpose(-1, -2)
    pixels = torch.cat([scaled[..., :2] / scaled[..., 2:], points[..., 2:].expand_as(scaled[..., 2:])], dim=-1)
    return pixels.squeeze(0) if pixels.dim() > points.dim() else pixels


def convert_camera_frame_orientation_convention(
    orientation: Tensor, origin: str = "opengl", target: str = "ros"
) -> Tensor:
    """The same view in other axes. Forward and up are -Z and Y in "opengl", Z and -Y in "ros", X and Z in "world"."""
    known = ["opengl", "ros", "world"]
    if origin not in known or target not in known:
        raise ValueError("A camera convention is 'opengl', 'ros' or 'world'.")
    if origin == target:
        return orientation.clone()
    x, y, z = matrix_from_quat(orientation).unbind(-1)
    right, up, forward = (x, y, -z) if origin == "opengl" else (x, -y, z) if origin == "ros" else (-y, z, x)
    axes = {"opengl": [right, up, -forward], "ros": [right, -up, forward], "world": [forward, -right, up]}
    return quat_from_matrix(torch.stack(axes[target], dim=-1))


def create_rotation_matrix_from_view(eyes: Tensor, targets: Tensor, up_axis: str = "Z", device: str = "cpu") -> Tensor:
    """The "opengl" axes `[N, 3, 3]` of upright cameras at `eyes` that look at `targets`, on the inputs' device.

    One that looks along `up_axis`, "Y" or "Z", has X up instead. One that stands at its target is NaN.
    """
    if up_axis not in ["Y", "Z"]:
        raise ValueError("up_axis must be 'Y' or 'Z'.")
    back = (eyes - targets) / torch.linalg.vector_norm(eyes - targets, dim=-1, keepdim=True)
    x, y, z = back.unbind(-1)
    zero = torch.zeros_like(x)
    right = torch.stack([-y, x, zero] if up_axis == "Z" else [z, zero, -x], dim=-1)
    is_vertical = torch.linalg.vector_norm(right, dim=-1, keepdim=True) < 1e-7
    right = normalize(torch.where(is_vertical, torch.stack([zero, -z, y], dim=-1), right))
    return torch.stack([right, torch.linalg.cross(back, right), back], dim=-1)
