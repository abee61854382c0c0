"""The one way in which the core, backends and Warp tasks reach the device."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import warp as wp

from isogym.errors import LifecycleError
from isogym.sim.arrays import ProxyArray
from isogym.sim.dispatch.cache import start_warp
from isogym.sim.dispatch.compiler import core_count, load_kernels
from isogym.sim.dispatch.fusion import Call, FusedKernel, fuse
from isogym.sim.dispatch.programs import CpuProgram, CudaProgram, EngineCall, Stage

# Waking a thread costs about as much as this many envs of a large function, or of small ones.
_MIN_ENVS_A_THREAD = {True: 32, False: 2048}


class Dispatcher:
    def __init__(self, device: str, capture: bool, num_threads: int | None) -> None:
        start_warp()
        self.device = device
        self.num_envs = 1
        self.revision = 0
        """Counts the times that recorded programs were dropped. A graph recorded around them is then stale too."""
        self.is_capturable = True
        """False once it has met an engine call that no graph can hold."""
        self._capture = capture
        self._threads = num_threads or core_count()
        self._pool = ThreadPoolExecutor(max(self._threads - 1, 1), "isogym")
        self._programs: dict[Hashable, Callable[[], None]] = {}
        self._recording: list[Call | EngineCall] | None = None
        self._closed = False

    def run(
        self,
        function: wp.Function,
        *arguments: Any,
        outputs: Sequence[ProxyArray | wp.array] = (),
        where: ProxyArray | None = None,
        standalone: bool = False,
        lanes: int = 0,
        across_envs: bool = False,
    ) -> None:
        """Call `function(env, *arguments)` for each env, or for those in `where`, and keep its result in `outputs`."""
        inputs, results = tuple(map(_unwrap, arguments)), tuple(map(_unwrap, outputs))
        self._issue(Call(function, inputs, results, _unwrap(where), standalone or lanes > 0, lanes, across_envs))

    def run_engine(self, function: Callable[[], object], capturable: bool) -> None:
        """Call `function()` at this point of the sequence. Graphs go around one that is not `capturable`."""
        self._issue(EngineCall(function, capturable))

    def _issue(self, call: Call | EngineCall) -> None:
        if self._recording is None:
            self._build([call], capture=False)()
        else:
            self._recording.append(call)

    def replay(self, issue: Callable[..., object], *arguments: Hashable) -> None:
        """Run what `issue(*arguments)` sends to `run`. `issue` itself is called once, so it must do nothing else."""
        if self._recording is not None:
            issue(*arguments)
            return
        program = self._programs.get((issue, arguments))
        if program is None:
            program = self._programs[issue, arguments] = self._build(self._record(issue, arguments), self._capture)
        program()

    def kernels(self, issue: Callable[..., object], *arguments: Hashable) -> list[wp.Kernel]:
        """The kernels that `replay` would launch, in order, without compiling or running them."""
        return [each.kernel for each in _kernels(_stages(self._record(issue, arguments)))]

    def invalidate(self) -> None:
        """Drop the recorded programs, because what they would record has changed."""
        self._programs.clear()
        self.revision += 1

    def close(self) -> None:
        self._closed = True
        self.invalidate()
        self._pool.shutdown()

    def _record(self, issue: Callable[..., object], arguments: tuple[Hashable, ...]) -> list[Call | EngineCall]:
        calls: list[Call | EngineCall] = []
        self._recording = calls
        try:
            issue(*arguments)
        finally:
            self._recording = None
        return calls

    def _build(self, calls: list[Call | EngineCall], capture: bool) -> Callable[[], None]:
        if self._closed:
            raise LifecycleError("This simulation is closed.")
        stages = _stages(calls)
        load_kernels(_kernels(stages), self.device)
        is_large = any(isinstance(call, Call) and call.standalone for call in calls)
        least = 1 if any(each.lanes for each in _kernels(stages)) else _MIN_ENVS_A_THREAD[is_large]
        parts: list[Callable[[], None]] = []
        for opaque, group in itertools.groupby(
            stages, lambda each: isinstance(each, EngineCall) and not each.capturable
        ):
            run = list(group)
            if opaque:
                self.is_capturable = False
            if self.device != "cpu":
                parts.append(CudaProgram(run, self.num_envs, self.device, capture and not opaque))
            else:
                worthwhile = self.num_envs // least if len(_kernels(run)) == len(run) else 1
                parts.append(
                    CpuProgram(
                        run, self.num_envs, max(min(self._threads, worthwhile), 1), self._pool, capture and not opaque
                    )
                )
        return parts[0] if len(parts) == 1 else functools.partial(_call_each, parts)


def _stages(calls: list[Call | EngineCall]) -> list[Stage]:
    stages: list[Any] = []
    for kind, group in itertools.groupby(calls, type):
        run: list[Any] = list(group)
        stages += fuse(run) if kind is Call else run
    return stages


def _kernels(stages: list[Stage]) -> list[FusedKernel]:
    return [stage for stage in stages if isinstance(stage, FusedKernel)]


def _call_each(parts: list[Callable[[], None]]) -> None:
    for part in parts:
        part()


def _unwrap(value: Any) -> Any:
    return value.warp if isinstance(value, ProxyArray) else value
