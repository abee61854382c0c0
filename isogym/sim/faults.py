"""What went wrong on the device, brought to Python without waiting for it."""

from collections.abc import Sequence

import torch
import warp as wp


class Faults:
    """Kernels add to `counts`. The host runs ahead of a GPU, so it may be a later step that raises."""

    def __init__(self, names: Sequence[str], device: str) -> None:
        self._names, self._taken = names, [0] * len(names)
        # A GPU can write to pinned memory, so a step without a fault copies nothing.
        self.host = torch.zeros(len(names), dtype=torch.int32, pin_memory=device != "cpu").numpy()
        self.counts = wp.array(ptr=self.host.ctypes.data, dtype=int, shape=len(names), device=device)

    def count(self, index: int) -> int:
        """Of one kind, since the start."""
        return self.host.item(index)

    def take(self) -> dict[str, int]:
        """Those that have arrived since the last call."""
        before, self._taken = self._taken, self.host.tolist()
        return {name: new - old for name, old, new in zip(self._names, before, self._taken, strict=True) if new != old}
