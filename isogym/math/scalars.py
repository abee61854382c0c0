"""Ranges and lengths."""

import math

import torch
from torch import Tensor


def wrap_to_pi(angles: Tensor) -> Tensor:
    """The same angles, within ±π."""
    return angles - math.tau * torch.round(angles / math.tau)


def normalize(x: Tensor, eps: float = 1e-9) -> Tensor:
    """Scales vectors to length 1 along the last dimension. Zero stays zero."""
    return x / torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp(min=eps)


def saturate(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Clamps `x` to [lower, upper]."""
    return torch.clamp(x, lower, upper)


def copysign(mag: float, other: Tensor) -> Tensor:
    """The size of `mag`, with the sign of each entry of `other`."""
    return torch.copysign(torch.full_like(other, mag), other)


def scale_transform(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Maps `x` linearly from [lower, upper] onto [-1, 1]."""
    return (2 * x - lower - upper) / (upper - lower)


def unscale_transform(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Maps `x` linearly from [-1, 1] onto [lower, upper]."""
    return lower + (x + 1) * (upper - lower) / 2
