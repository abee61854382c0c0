"""`isaaclab.utils.interpolation`."""

import torch
from torch import Tensor

from isogym.errors import ConfigError

__all__ = ["LinearInterpolation"]


class LinearInterpolation:
    """The broken line through the points (x, y), with x ascending. It is level beyond both ends."""

    def __init__(self, x: Tensor, y: Tensor, device: str) -> None:
        self._x, self._y = x.flatten().to(device, copy=True), y.flatten().to(device, copy=True)
        if not 0 < len(self._x) == len(self._y) or bool((self._x.diff() < 0).any()):
            raise ConfigError("x and y need the same number of points, at least one, and x must ascend.")

    def compute(self, q: Tensor) -> Tensor:
        """The line's height at each entry of `q`."""
        after = torch.searchsorted(self._x, q.contiguous())
        left, right = (after - 1).clamp(min=0), after.clamp(max=len(self._x) - 1)
        share = torch.where(left == right, 0, (q - self._x[left]) / (self._x[right] - self._x[left]))
        return self._y[left] + share * (self._y[right] - self._y[left])
