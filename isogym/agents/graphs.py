"""CUDA graphs of a trainer's own code."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from isogym.sim.dispatch.programs import record_with_torch


def own_stream(device: str) -> torch.cuda.Stream:
    """Graphs that were recorded on one stream share cuBLAS's scratch memory, so they must not replay side by side.

    torch deals out 32 streams of each priority in turn, and nothing else here asks for a high one.
    """
    return torch.cuda.Stream(device, priority=-1)


class Graph:
    """The first call runs in Python, to compile and allocate; the second records. Each replaces the last results."""

    def __init__(self, function: Callable[..., dict[str, Tensor]], stream: torch.cuda.Stream) -> None:
        self._function, self._stream = function, stream
        self._graph: torch.cuda.CUDAGraph | None = None
        self._has_run = False

    def __call__(self, *arguments: Any) -> dict[str, Tensor]:
        if not self._has_run:
            self._has_run = True
            return self._on_own_stream(self._function, *arguments)
        if self._graph is None:
            self._arguments = [each.clone() for each in arguments]
            self._graph = self._on_own_stream(record_with_torch, self._keep_results)
        else:
            for kept, new in zip(self._arguments, arguments, strict=True):
                kept.copy_(new)
        self._graph.replay()
        return self._results

    def _on_own_stream(self, function: Callable[..., Any], *arguments: Any) -> Any:
        outer = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(outer)
        with torch.cuda.stream(self._stream):
            result = function(*arguments)
        outer.wait_stream(self._stream)
        return result

    def _keep_results(self) -> None:
        self._results = self._function(*self._arguments)
