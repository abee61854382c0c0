"""Scratch memory for work that runs in a CUDA graph's conditional branch, where nothing may be allocated."""

import contextlib
from collections import defaultdict

import torch
import warp as wp


class KeptScratch:
    """A Warp allocator that keeps what it hands out. After one run outside a graph, the same work needs no more."""

    def __init__(self, device: wp.Device) -> None:
        self._device = device
        self._blocks: list[torch.Tensor] = []
        self._free: dict[int, list[int]] = defaultdict(list)

    def scope(self) -> contextlib.AbstractContextManager:
        return wp.ScopedAllocator(self._device, self) if self._device.is_cuda else contextlib.nullcontext()

    def allocate(self, size_in_bytes: int) -> int:
        if self._free[size_in_bytes]:
            return self._free[size_in_bytes].pop()
        self._blocks.append(torch.empty(size_in_bytes, dtype=torch.uint8, device=str(self._device)))
        return self._blocks[-1].data_ptr()

    def deallocate(self, ptr: int, size_in_bytes: int) -> None:
        self._free[size_in_bytes].append(ptr)
