"""A fixed sequence of kernels, ready to launch on a device."""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import torch
import warp as wp

from isogym.sim.dispatch.compiler import BLOCK_DIM
from isogym.sim.dispatch.fusion import FusedKernel


def _bind(kernels: Sequence[FusedKernel], envs: range, device: str, **options: Any) -> list[wp.Launch]:
    return [
        wp.launch(each.kernel, len(envs), [envs.start, *each.arguments], device=device, record_cmd=True, **options)
        for each in kernels
    ]


def _launch_all(launches: Sequence[wp.Launch], stream: wp.Stream | None = None) -> None:
    for launch in launches:
        launch.launch(stream)


class CudaProgram:
    """Runs on torch's current stream, so that it is ordered with torch's work and joins torch's captures."""

    def __init__(self, kernels: Sequence[FusedKernel], num_envs: int, device: str, capture: bool) -> None:
        self._launches = _bind(kernels, range(num_envs), device, block_dim=BLOCK_DIM)
        self._device = torch.device(device)
        self._streams: dict[int, wp.Stream] = {}
        self._capture = capture
        self._graph: wp.Graph | None = None

    def __call__(self) -> None:
        current = torch.cuda.current_stream(self._device)
        stream = self._streams.get(current.cuda_stream)
        if stream is None:
            stream = self._streams[current.cuda_stream] = wp.stream_from_torch(current)
        if not self._capture or torch.cuda.is_current_stream_capturing():
            _launch_all(self._launches, stream)
            return
        if self._graph is None:
            side = wp.Stream(stream.device)  # the default stream cannot be captured
            with wp.ScopedCapture(stream=side, force_module_load=False) as capture:
                _launch_all(self._launches, side)
            self._graph = capture.graph
        wp.capture_launch(self._graph, stream)


class CpuProgram:
    """Gives each thread a range of envs, which it takes through all the kernels. Warp releases the GIL meanwhile."""

    def __init__(
        self, kernels: Sequence[FusedKernel], num_envs: int, threads: int, pool: Executor, capture: bool
    ) -> None:
        self._pool = pool
        self._parts: list[Callable[[], None]] = []
        for first, last in itertools.pairwise(num_envs * index // threads for index in range(threads + 1)):
            part = functools.partial(_launch_all, _bind(kernels, range(first, last), "cpu"))
            if capture:
                with wp.ScopedCapture("cpu", force_module_load=False) as recording:
                    part()
                part = functools.partial(wp.capture_launch, recording.graph)
            self._parts.append(part)

    def __call__(self) -> None:
        others = [self._pool.submit(part) for part in self._parts[1:]]
        try:
            self._parts[0]()
        finally:
            for other in others:
                other.result()
