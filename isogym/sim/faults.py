"""What went wrong on the device, brought to Python without waiting for it."""

from collections.abc import Sequence

import torch
import warp as wp


class Faults:
    """Kernels add to `counts`. On CUDA, those reach the host behind the step that made them, so a later step raises."""

    def __init__(self, names: Sequence[str], device: str) -> None:
        self._names = names
        self.counts = wp.from_torch(torch.zeros(len(names), dtype=torch.int32, device=device))
        self._host = self.counts if device == "cpu" else wp.zeros(len(names), int, "cpu", pinned=True)
        self._arrived, self._taken = self._host.numpy(), [0] * len(names)

    def send(self) -> None:
        if self._host is not self.counts:
            wp.copy(self._host, self.counts)

    def take(self) -> dict[str, int]:
        """Those that have arrived since the last call."""
        before, self._taken = self._taken, self._arrived.tolist()
        return {name: new - old for name, old, new in zip(self._names, before, self._taken, strict=True) if new != old}
