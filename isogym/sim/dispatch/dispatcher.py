"""The one way in which the core, backends and tasks reach the device."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import torch
import warp as wp

from isogym.errors import LifecycleError
from isogym.math.device import RandomStream
from isogym.sim.arrays import ProxyArray
from isogym.sim.dispatch.blocks import Block, BlockCall, GuardedProgram, Listener
from isogym.sim.dispatch.cache import start_warp
from isogym.sim.dispatch.checks import WarpChecks
from isogym.sim.dispatch.compiler import core_count, load_kernels
from isogym.sim.dispatch.fusion import Call, FusedKernel, fuse
from isogym.sim.dispatch.process import Workers, require_device, turn
from isogym.sim.dispatch.programs import CpuProgram, CudaProgram, EngineCall, Stage

# Waking a thread costs about as much as this many envs of a large function, or of small ones.
_MIN_ENVS_A_THREAD = {True: 32, False: 2048}

Issued = Call | FusedKernel | EngineCall | BlockCall
Part = Callable[[], None]


class Program:
    """A recorded sequence: its graphs, and the Python between them."""

    def __init__(self, parts: list[Part], blocks: list[Block]) -> None:
        self.parts, self.blocks = parts, blocks
        self.run = parts[0] if len(parts) == 1 else functools.partial(_call_each, parts)


class Dispatcher:
    """Takes calls of per-env Warp functions, fuses them into kernels, and records sequences of them to replay."""

    rng: RandomStream
    """What fused torch code draws from."""

    def __init__(self, device: str, capture: bool, num_threads: int | None) -> None:
        require_device(device)
        with turn:
            start_warp()
        self.device = device
        self.num_envs = 1
        self.revision = 0
        """Counts the times that recorded programs were dropped. A graph recorded around them is then stale too."""
        self.is_capturable = True
        """False once it has met an engine call that no graph can hold."""
        self.capture_torch = capture
        """Whether torch blocks are captured once they pass their checks. Set it before the first one runs."""
        self.fuse_torch = device != "cpu"
        """Whether those that treat each env on its own become Warp kernels."""
        self.selection: tuple[torch.Tensor, ProxyArray] | None = None
        """The `env_ids` of the block that is running, and their mask."""
        self.listener: Listener | None = None
        self.checks = WarpChecks(device)
        self._capture = capture
        self._threads = num_threads or core_count()
        self._pool = Workers(max(self._threads - 1, 1))
        self._programs: dict[Hashable, Program] = {}
        self._recording: list[Issued] | None = None
        self._closed = self._eagerly = False

    def run(
        self,
        function: wp.Function,
        *arguments: Any,
        outputs: Sequence[ProxyArray | wp.array] = (),
        where: ProxyArray | None = None,
        standalone: bool = False,
        lanes: int = 0,
        across_envs: bool = False,
        block_size: int = 0,
        repeats: bool = False,
        gang: int = 1,
    ) -> None:
        """Call `function(env, *arguments)` for each env, or for those in the `[N]` mask `where`.

        The function may touch only its own env's data. Its result goes to row `env` of each of `outputs`. The other
        options shape the launch, and `fusion.Call` describes them.
        """
        inputs, results = tuple(map(_unwrap, arguments)), tuple(map(_unwrap, outputs))
        launch = standalone or lanes > 0, lanes, across_envs, block_size, repeats, gang
        call = Call(function, inputs, results, _unwrap(where), *launch)
        self.issue(self.checks.guarded(call))

    def run_engine(self, function: Callable[[], object], capturable: bool) -> None:
        """Call `function()` at this point of the sequence. Graphs go around one that is not `capturable`."""
        self.issue(EngineCall(function, capturable))

    def issue(self, call: Issued) -> None:
        """Add to the sequence that is being recorded or, if there is none, run now."""
        with turn:
            if self._recording is not None:
                self._recording.append(call)
            elif self.listener is not None:
                self.replay(self.issue, call)
            else:
                self._build([call], capture=False).run()

    def replay(self, issue: Callable[..., object], *arguments: Hashable) -> None:
        """Run what `issue(*arguments)` sends to `run`. `issue` itself is called once, so it must do nothing else."""
        with turn:
            if self._recording is not None:
                issue(*arguments)
            elif self.listener is not None:
                with self.listener.around_replay(issue, arguments) as should_run:
                    if should_run:
                        self.run_once(issue, *arguments)
            else:  # the look-up is spelled out, since a small task's step is short enough for a call to show
                (self._programs.get((issue, arguments, self._eagerly)) or self._program(issue, arguments)).run()

    def run_once(self, issue: Callable[..., object], *arguments: Hashable) -> None:
        """As `replay`, but nothing is kept for a next time."""
        with turn:
            self._build(self.record(issue, *arguments), capture=False).run()

    def _program(self, issue: Callable[..., object], arguments: tuple[Hashable, ...]) -> Program:
        key = (issue, arguments, self._eagerly)
        if (program := self._programs.get(key)) is None:
            with turn:
                program = self._programs[key] = self._build(self.record(issue, *arguments), self._capture)
        return program

    @contextlib.contextmanager
    def torch_eagerly(self) -> Iterator[None]:
        """Torch blocks are plain Python calls meanwhile, whatever their state."""
        before, self._eagerly = self._eagerly, True
        try:
            yield
        finally:
            self._eagerly = before

    def blocks(self, issue: Callable[..., object], *arguments: Hashable) -> list[Any]:
        """The torch blocks of a sequence, in order, each once."""
        return list(self._program(issue, arguments).blocks)

    def capture_obstacle(self, issue: Callable[..., object], *arguments: Hashable) -> str | None:
        """Why the torch blocks of a sequence keep it from being replayed as one graph now."""
        program = self._program(issue, arguments)
        if python := [block.name for block in program.blocks if not block.is_captured]:
            return f"these run in Python: {', '.join(python)}"
        if not all(part.holds() for part in program.parts if isinstance(part, GuardedProgram)):
            return "a Python value that captured torch code reads has changed"
        return None

    def kernels(self, issue: Callable[..., object], *arguments: Hashable) -> list[wp.Kernel]:
        """The kernels that `replay` would launch, in order, without compiling or running them."""
        return [each.kernel for each in _kernels(self._stages(self.record(issue, *arguments)))]

    def compile_together(self, *sequences: Callable[[], object]) -> None:
        """Side by side, where `replay` would compile one sequence after another."""
        with turn:
            stages = [stage for each in sequences for stage in self._stages(self.record(each))]
            load_kernels(_kernels(stages), self.device)

    def invalidate(self) -> None:
        """Drop the recorded programs, because what they would record has changed."""
        self._programs.clear()
        self.revision += 1

    def close(self) -> None:
        """Drop the programs and end the threads. Any later call is refused."""
        self._closed = True
        self.invalidate()
        self._pool.close()

    def record(self, issue: Callable[..., object], *arguments: Hashable) -> list[Issued]:
        """What `issue(*arguments)` sends, without running it."""
        calls: list[Issued] = []
        outer, self._recording = self._recording, calls
        try:
            issue(*arguments)
        finally:
            self._recording = outer
        return calls

    def _build(self, calls: list[Issued], capture: bool) -> Program:
        if self._closed:
            raise LifecycleError("This simulation is closed.")
        stages = self._stages(calls)
        load_kernels(_kernels(stages), self.device)
        if any(isinstance(each, EngineCall) and not each.capturable for each in stages):
            self.is_capturable = False
        is_large = any(isinstance(call, Call) and call.standalone for call in calls)
        least = 1 if any(each.lanes for each in _kernels(stages)) else _MIN_ENVS_A_THREAD[is_large]
        blocks = list(dict.fromkeys(each.block for each in stages if isinstance(each, BlockCall)))
        parts = self._parts(stages, capture, least, not self._eagerly)
        return Program([*parts, self.checks.raise_faults] if self.checks.is_in_use else parts, blocks)

    def _parts(self, stages: list[Stage | BlockCall], capture: bool, least: int, joins_blocks: bool) -> list[Part]:
        def needs_python(stage: Stage | BlockCall) -> bool:
            if isinstance(stage, BlockCall):
                return not (joins_blocks and stage.block.is_captured)
            return isinstance(stage, EngineCall) and not stage.capturable

        parts: list[Part] = []
        for in_python, group in itertools.groupby(stages, needs_python):
            run: list[Any] = list(group)
            blocks = [each.block for each in run if isinstance(each, BlockCall)]
            if in_python:
                calls = [self._python_call(each) for each in run]
                parts.append(self._on_device([EngineCall(functools.partial(_call_each, calls), False)], False, least))
            elif blocks:
                fallback = functools.partial(self._without_blocks, run, capture, least)
                parts.append(GuardedProgram(blocks[0].joint_guard(blocks), self._joined(run, capture, least), fallback))
            else:
                parts.append(self._on_device(run, capture, least))
        return parts

    def _python_call(self, stage: EngineCall | BlockCall) -> Callable[[], Any]:
        if isinstance(stage, EngineCall):
            return stage.function
        return functools.partial(stage.block.run, stage.where, stage.when, self._eagerly)

    def _without_blocks(self, run: list[Stage | BlockCall], capture: bool, least: int) -> Part:
        return Program(self._parts(run, capture, least, joins_blocks=False), []).run

    def _joined(self, run: list[Stage | BlockCall], capture: bool, least: int) -> Part:
        """Kernels and captured blocks as one graph. The CPU's threads instead meet around each stage of a block."""
        groups: list[list[Any]] = []
        for is_block, group in itertools.groupby(run, lambda each: isinstance(each, BlockCall)):
            same: list[Any] = list(group)
            if is_block:
                issued = [self.record(each.block.issue_captured, each.where) for each in same]
                groups += [[stage] for calls in issued for stage in self._stages(calls)]
            else:
                groups.append(same)
        stages = list(itertools.chain.from_iterable(groups))
        load_kernels(_kernels(stages), self.device)
        return Program(
            [self._on_device(each, capture, least) for each in (groups if self.device == "cpu" else [stages])], []
        ).run

    def _on_device(self, stages: list[Stage], capture: bool, least: int) -> Part:
        if self.device != "cpu":
            return CudaProgram(stages, self.num_envs, self.device, capture and bool(stages))
        worthwhile = self.num_envs // least if len(_kernels(stages)) == len(stages) else 1
        has_torch = any(isinstance(each, EngineCall) and each.uses_torch for each in stages)
        threads = max(min(self._threads, worthwhile), 1)
        return CpuProgram(stages, self.num_envs, threads, self._pool, capture and not has_torch)

    def _stages(self, calls: list[Issued]) -> list[Stage | BlockCall]:
        """A CPU gains too little by knowing the arrays' layouts to compile a kernel again for each robot."""
        stages: list[Any] = []
        for kind, group in itertools.groupby(calls, type):
            run: list[Any] = list(group)
            stages += fuse(run, None if self.device == "cpu" else self.num_envs) if kind is Call else run
        return stages


def _kernels(stages: Sequence[object]) -> list[FusedKernel]:
    return [stage for stage in stages if isinstance(stage, FusedKernel)]


def _call_each(parts: Sequence[Callable[[], object]]) -> None:
    for part in parts:
        part()


def _unwrap(value: Any) -> Any:
    return value.warp if isinstance(value, ProxyArray) else value
