"""Random tensors from torch's generator, which an env with torch hooks seeds."""

from collections.abc import Sequence

import torch
from torch import Tensor

from isogym.math.scalars import normalize

Bound = Tensor | float
Size = int | Sequence[int]
Device = str | torch.device


def _shape(size: Size) -> tuple[int, ...]:
    return (size,) if isinstance(size, int) else tuple(size)


def sample_uniform(lower: Bound, upper: Bound, size: Size, device: Device) -> Tensor:
    return lower + (upper - lower) * torch.rand(_shape(size), device=device)


def sample_log_uniform(lower: Bound, upper: Bound, size: Size, device: Device) -> Tensor:
    return lower * (upper / lower) ** torch.rand(_shape(size), device=device)


def sample_gaussian(mean: Bound, std: Bound, size: Size, device: Device) -> Tensor:
    return mean + std * torch.randn(_shape(size), device=device)


def random_orientation(num: int, device: Device) -> Tensor:
    """Quaternions spread evenly over all rotations."""
    return normalize(torch.randn(num, 4, device=device))
