"""A fixed sequence of kernels and engine calls, ready to launch on a device."""

import contextlib
import functools
import gc
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp

from isogym.sim.dispatch.compiler import block_dim
from isogym.sim.dispatch.fusion import FusedKernel
from isogym.sim.dispatch.process import Workers


@dataclass(frozen=True)
class EngineCall:
    """Python that works on all envs at once."""

    function: Callable[[], object]
    capturable: bool
    """It only launches work on the device, the same each time."""
    uses_torch: bool = False
    """That work is torch's, so only a graph that torch records can hold it."""


Stage = FusedKernel | EngineCall


@contextlib.contextmanager
def on_torch_stream(device: str) -> Iterator[None]:
    """For an engine's own Warp calls outside a program, so that they too are ordered with torch's work."""
    stream = None if device == "cpu" else wp.stream_from_torch(torch.cuda.current_stream(device))
    with wp.ScopedDevice(device), wp.ScopedStream(stream):
        yield


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """Around a capture on CUDA. Freeing an old graph or array in the middle of one would invalidate it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def record_with_torch(function: Callable[[], object]) -> torch.cuda.CUDAGraph:
    """On the current stream. `torch.cuda.graph` would also wait for the whole device, and empty its allocator."""
    graph = torch.cuda.CUDAGraph()
    with torch.inference_mode(False):
        graph.capture_begin(capture_error_mode="thread_local")  # NCCL's watchdog polls from another thread
    with without_collection():
        try:
            function()
        finally:
            graph.capture_end()
    return graph


def _bind(stages: Sequence[Stage], envs: range, device: str) -> list[Any]:
    def bound(each: FusedKernel) -> Any:
        threads, arguments = each.threads(len(envs)), [envs.start, *each.arguments]
        return wp.launch(
            each.kernel, threads, arguments, device=device, record_cmd=True, block_dim=block_dim(each, device)
        )

    return [bound(each) if isinstance(each, FusedKernel) else each for each in stages]


def _launch_all(launches: Sequence[Any], stream: wp.Stream | None = None) -> None:
    for launch in launches:
        if isinstance(launch, EngineCall):
            with wp.ScopedStream(stream, sync_enter=False) if stream else wp.ScopedDevice("cpu"):
                launch.function()
        else:
            launch.launch(stream)


class CudaProgram:
    """Runs on torch's current stream, so that it is ordered with torch's work and joins torch's captures."""

    def __init__(self, stages: Sequence[Stage], num_envs: int, device: str, capture: bool) -> None:
        self._launches = _bind(stages, range(num_envs), device)
        kinds = {stage.uses_torch for stage in stages if isinstance(stage, EngineCall)}
        self._has_engine, self._has_torch = False in kinds, True in kinds
        self._device = torch.device(device)
        self._streams: dict[int, wp.Stream] = {}
        self._capture = capture
        self._graph: Any = None
        self._outer_graphs: list[wp.Graph] = []

    def __call__(self) -> None:
        handle = torch._C._cuda_getCurrentRawStream(self._device.index)  # the public call is much slower
        stream = self._streams.get(handle)
        if stream is None:
            stream = self._streams[handle] = wp.stream_from_torch(torch.cuda.current_stream(self._device))
        if torch.cuda.is_current_stream_capturing():
            self._join_outer_capture(stream)
        elif not self._capture:
            _launch_all(self._launches, stream)
        elif self._has_torch:
            if self._graph is None:
                with torch.inference_mode(False), torch.cuda.stream(torch.cuda.Stream(self._device)):
                    self._graph = record_with_torch(self)
            self._graph.replay()
        else:
            if self._graph is None:
                side = wp.Stream(stream.device)  # the default stream cannot be captured
                with without_collection(), wp.ScopedCapture(stream=side, force_module_load=False) as capture:
                    _launch_all(self._launches, side)
                self._graph = capture.graph
            wp.capture_launch(self._graph, stream)

    def _join_outer_capture(self, stream: wp.Stream) -> None:
        # An engine's loops and scratch arrays need Warp to know of the capture.
        joined = wp.ScopedCapture(stream=stream, external=True, force_module_load=False)
        with joined if self._has_engine else contextlib.nullcontext():
            _launch_all(self._launches, stream)
        if self._has_engine:
            self._outer_graphs.append(joined.graph)


class CpuProgram:
    """Gives each thread a range of envs, which it takes through all the kernels. Warp releases the GIL meanwhile."""

    def __init__(self, stages: Sequence[Stage], num_envs: int, threads: int, pool: Workers, capture: bool) -> None:
        self._pool = pool
        self._parts: list[Callable[[], None]] = []
        gang = math.lcm(*(each.gang for each in stages if isinstance(each, FusedKernel)))
        firsts = {num_envs * index // threads // gang * gang for index in range(threads)}
        for first, last in itertools.pairwise([*sorted(firsts), num_envs]):
            part = functools.partial(_launch_all, _bind(stages, range(first, last), "cpu"))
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
