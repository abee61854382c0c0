"""`isaaclab.utils.images`: camera images as a network's input.

Images are `[num_envs, ...]` with their channels at `channel_dim`. `output_channel_dim` moves the channels there.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab.utils.array import Ids
from isogym.isaaclab.utils.buffers import CircularBuffer

__all__ = [
    "CameraFrameStack",
    "is_depth_like",
    "is_normals_like",
    "is_rgb_like",
    "normalize_camera_image",
    "normalize_depth",
    "normalize_normals",
    "normalize_rgb",
    "normalize_segmentation",
]


def is_rgb_like(data_type: str) -> bool:
    return data_type.startswith(("rgb", "albedo", "simple_shading"))


def is_depth_like(data_type: str) -> bool:
    return "depth" in data_type or "distance_to" in data_type


def is_normals_like(data_type: str) -> bool:
    return data_type.startswith("normals")


def _arranged(images: Tensor, channel_dim: int, output_channel_dim: int | None) -> Tensor:
    return images if output_channel_dim is None else images.movedim(channel_dim, output_channel_dim).contiguous()


def normalize_rgb(
    images: Tensor,
    channel_dim: int = -1,
    output_channel_dim: int | None = None,
    mean: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """From 0-255 to 0-1, less `mean`, which is by default that of each image's own channel."""
    scaled = images / 255.0
    pixels = [dim for dim in range(1, images.ndim) if dim != channel_dim % images.ndim]
    centred = scaled - (scaled.mean(pixels, keepdim=True) if mean is None else mean)
    result = _arranged(centred, channel_dim, output_channel_dim)
    return result if out is None else out.copy_(result)


def normalize_depth(
    images: Tensor,
    channel_dim: int = -1,
    output_channel_dim: int | None = None,
    invalid_value: float = 0.0,
    max_depth: float | None = None,
    tanh_scale: float | None = None,
) -> Tensor:
    """With misses as `invalid_value`; then as a share of `max_depth`, or as tanh(depth / `tanh_scale`) - 0.5."""
    if max_depth is not None and tanh_scale is not None:
        raise ConfigError("Give max_depth or tanh_scale, not both.")
    depth = torch.where(images.isfinite(), images, invalid_value)
    if max_depth is not None:
        depth = (depth / max_depth).clamp(max=1)
    elif tanh_scale is not None:
        depth = (depth / tanh_scale).tanh() - 0.5
    return _arranged(depth, channel_dim, output_channel_dim)


def normalize_normals(images: Tensor, channel_dim: int = -1, output_channel_dim: int | None = None) -> Tensor:
    """From ±1 to 0-1."""
    return _arranged((images + 1) / 2, channel_dim, output_channel_dim)


def normalize_segmentation(images: Tensor, channel_dim: int = -1, output_channel_dim: int | None = None) -> Tensor:
    """Colours as `normalize_rgb` gives them, and ids as floats."""
    if images.dtype == torch.uint8:
        return normalize_rgb(images, channel_dim, output_channel_dim)
    return _arranged(images.to(torch.float32, copy=True), channel_dim, output_channel_dim)


def normalize_camera_image(
    images: Tensor,
    data_type: str,
    out: Tensor | None = None,
    channel_dim: int = -1,
    output_channel_dim: int | None = None,
) -> Tensor:
    """By the function for its data type. Other types keep their values."""
    if is_rgb_like(data_type):
        return normalize_rgb(images, channel_dim, output_channel_dim, out=out)
    if data_type == "semantic_segmentation":
        return normalize_segmentation(images, channel_dim, output_channel_dim)
    if is_depth_like(data_type):
        return normalize_depth(images, channel_dim, output_channel_dim)
    return (normalize_normals if is_normals_like(data_type) else _arranged)(images, channel_dim, output_channel_dim)


class CameraFrameStack:
    """Joins each env's last `frame_stack` images along their channels, oldest first."""

    def __init__(self, num_envs: int, device: str, frame_stack: int = 1, channel_first: bool = False) -> None:
        self._channel_dim = 1 if channel_first else -1
        self._history = CircularBuffer(frame_stack, num_envs, device, self._channel_dim)

    def reset(self, env_ids: Ids = None) -> None:
        self._history.reset(env_ids)

    def __call__(self, images: Tensor, normalize: Callable[..., Tensor] | None = None) -> Tensor:
        """Add images `[num_envs, height, width, channels]`, and return the stack."""
        dim, is_bytes = self._channel_dim, images.dtype == torch.uint8
        if normalize is not None and not is_bytes:
            self._history.append(normalize(images, channel_dim=-1, output_channel_dim=dim))
            return self._history.stacked
        self._history.append(images.movedim(-1, dim))  # bytes are kept as they are, in a quarter of the memory
        stack = self._history.stacked
        return stack if normalize is None else normalize(stack, channel_dim=dim, output_channel_dim=None)
