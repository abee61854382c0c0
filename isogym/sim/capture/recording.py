"""Recording the operations of a call as it runs, and noticing where it waits for the device."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import _disable_current_modes

from isogym.sim.capture.constants import constant_behind
from isogym.sim.capture.fusing.lowering import has_rule, name_of
from isogym.sim.capture.journal import Journal
from isogym.sim.capture.modes import HostReads, Operations
from isogym.sim.capture.operations import (
    INDEXED_WRITES,
    as_where,
    aten,
    is_called_by_warp,
    only_views,
    require_in_range,
    unrepeatable,
)
from isogym.sim.capture.step_counts import Comparison, StepCount
from isogym.sim.capture.trace import (
    OWN_MASK,
    Memory,
    Operation,
    Trace,
    View,
    WarpSequence,
    issue_all,
    leaves,
    mapped,
    split_at_blocks,
)
from isogym.sim.capture.watching import Abandoned, Watcher
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.blocks import BlockCall
from isogym.sim.dispatch.fusion import Call

_MOST_OPERATIONS, _MOST_CONSTANT_BYTES = 5000, 2**20


class Recorder:
    """Records the torch operations and Warp calls of one call of a user's function, as its `trace`.

    `obstacle` says why no replay can stand for the call. From then on, the call runs unobserved. A rehearsal ends there
    instead, and runs no Warp code.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        watcher: Watcher,
        env_ids: torch.Tensor | None,
        kept: Sequence[torch.Tensor] | None,
    ) -> None:
        """With `kept`, `put_back` undoes the writes to all other tensors."""
        self._dispatcher, self._watcher, self._is_rehearsal = dispatcher, watcher, watcher.is_rehearsal
        self._device = torch.device(dispatcher.device)
        self.trace, self.journal = Trace(), Journal(dispatcher.device)
        self.obstacle: str | None = None
        self._known: dict[int, tuple[int, StorageWeakRef]] = {}
        self._kept = None if kept is None else {each.untyped_storage().data_ptr() for each in kept}
        self._overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []
        self._varying: set[int] = set()
        """The memories whose values do not follow from Python's alone."""
        self.reads_step_count = False
        self.comparisons: list[Comparison] = []
        """Of the step count, in a rehearsal."""
        self._is_paused, self._env_ids = False, env_ids
        if env_ids is not None:
            self._add(env_ids, Memory("ids"))

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Within this block, all torch operations and the dispatcher's calls pass through the recorder."""
        outer, self._dispatcher.listener = self._dispatcher.listener, self
        try:
            # TorchScript's optimiser would hide operations in kernels of its own.
            with torch.jit.optimized_execution(False), HostReads(self.note_host_read), Operations(self.dispatch):
                yield
        finally:
            self._dispatcher.listener = outer

    def put_back(self) -> None:
        """While recording, so that the trace ends with the undoing."""
        while self._overwritten:
            tensor, saved = self._overwritten.pop()
            tensor.copy_(saved)

    def refuse(self, reason: str) -> None:
        """Notes a reason why the call cannot be replayed. The first one stays."""
        if not self._is_paused:
            self.obstacle = self.obstacle or self._watcher.obstacle or reason
            if self._is_rehearsal:
                raise Abandoned

    def read_step_count(self, counts: torch.Tensor) -> Any:
        """The first of `counts`, for the code to use as an int."""
        with self._unobserved():
            self.reads_step_count, count = True, int(counts[0])
        return StepCount(count, self.comparisons, self.refuse) if self._is_rehearsal else count

    @contextlib.contextmanager
    def around_replay(self, issue: Callable[..., object], arguments: tuple[Hashable, ...]) -> Iterator[bool]:
        """It runs the sequence itself. A torch block in it becomes a part of this trace."""
        with self._unobserved():
            runs, blocks = split_at_blocks(self._dispatcher.record(issue, *arguments))
        if selection := self._dispatcher.selection:
            arguments = tuple(OWN_MASK if each is selection[1] else each for each in arguments)
        for part, (calls, block) in enumerate(zip(runs, [*blocks, None], strict=True)):
            if calls:
                self._run_warp(WarpSequence(issue, arguments, part), calls)
            if block is not None:
                self._run_block(block)
        yield False

    @contextlib.contextmanager
    def _unobserved(self) -> Iterator[None]:
        self._dispatcher.listener, self._is_paused = None, True
        try:
            with self._watcher.paused(), _disable_current_modes():
                yield
        finally:
            self._dispatcher.listener, self._is_paused = self, False

    def _run_warp(self, sequence: WarpSequence, calls: list[Any]) -> None:
        if not all(isinstance(call, Call) or getattr(call, "capturable", False) for call in calls):
            self.refuse("it calls an engine that no graph can hold")
        self.trace.steps.append(sequence)
        if not self._is_rehearsal:
            with self._unobserved():
                self.journal.will_run([(call.arguments, call.outputs) for call in calls if isinstance(call, Call)])
                self._dispatcher.run_once(issue_all, self._dispatcher, calls)  # type: ignore[arg-type]

    def _run_block(self, call: BlockCall) -> None:
        function, selection = call.block.plain_function, self._dispatcher.selection  # type: ignore[attr-defined]
        if function is None or (call.where is not None and (selection is None or call.where is not selection[1])):
            self.refuse(f"it runs {call.block.name}, which cannot become a part of it")
            with self._unobserved():
                call.block.run(call.where, call.when, True)
        else:
            with self._watcher.paused():
                self._watcher.add_root(function)
            function(*[] if call.where is None else [self._env_ids])

    def dispatch(self, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Runs one torch operation, and adds it to the trace unless it only makes a view."""
        if obstacle := self.obstacle or self._watcher.obstacle:
            self.refuse(obstacle)  # the code may have caught the end of its rehearsal
            return function(*arguments, **options)
        if function is aten.lift_fresh.default:
            return self._adopt_constant(arguments[0])
        if only_views(function):
            return function(*arguments, **options)
        if function in INDEXED_WRITES and (masked := as_where(*arguments)):
            return self._record(
                *(
                    (aten.where.self, masked, {})
                    if function is aten.index_put.default
                    else (aten.where.self_out, masked, {"out": arguments[0]})
                )
            )
        if torch.Tag.data_dependent_output in function.tags:
            self.note_host_read(arguments, "it reads a tensor's value on the host")
        elif reason := unrepeatable(function, arguments, options):
            self.refuse(reason)
        else:
            return self._record(function, arguments, options)
        return function(*arguments, **options)

    def note_host_read(self, tensors: Any, reason: str) -> None:
        """Reading what follows from Python's values alone, as a tensor of limits does, is harmless."""
        for tensor in leaves(tensors):
            if isinstance(tensor, torch.Tensor) and tensor.device == self._device and constant_behind(tensor) is None:
                known = self._known.get(tensor.untyped_storage()._cdata)
                if known is None or known[0] in self._varying:
                    self.refuse(reason)

    def _record(self, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        given = dict(zip((each.name for each in function._schema.arguments), arguments, strict=False)) | options
        changed = [each.name for each in function._schema.arguments if each.alias_info and each.alias_info.is_write]
        targets = [each for name in changed for each in leaves(given.get(name)) if isinstance(each, torch.Tensor)]
        if self._is_rehearsal and self._env_ids is not None:
            if not has_rule(function):
                self.refuse(f"it calls {name_of(function)}")
            require_in_range(given)
        for target in targets:
            self._before_write(target)
        views = mapped((arguments, options, targets), torch.Tensor, self._view)
        views = mapped(views, float, lambda each: math.nan if math.isnan(each) else each)  # so that it equals itself
        result = function(*arguments, **options)
        tensors = [each for each in leaves(result) if isinstance(each, torch.Tensor)]
        is_random = torch.Tag.nondeterministic_seeded in function.tags
        varies = is_random or any(isinstance(each, View) and each.memory in self._varying for each in leaves(views))
        if any(tensor.device != self._device for tensor in tensors):
            if varies:
                self.refuse("it computes on the host")
            return result  # from constants, so the result is one too
        results = tuple(self._view(each, is_result=True) for each in tensors)
        self._varying.update(view.memory for view in (*results, *views[2]) if varies)
        if [view.shape for view in views[2]] != [each.shape for each in targets]:
            self.refuse(f"it resizes a tensor in {function.__name__}")
        drawn = tensors[0].clone() if is_random else None
        self.trace.steps.append(Operation(function, views[0], views[1], results, views[2], drawn))
        if len(self.trace.steps) > _MOST_OPERATIONS:
            self.refuse(f"it has more than {_MOST_OPERATIONS:,} operations")
        return result

    def _before_write(self, target: torch.Tensor) -> None:
        if target.device != self._device:
            return
        index = self._view(target).memory
        if (memory := self.trace.memories[index]).kind == "outer":
            self.journal.will_write(memory.address, memory.size, target.dtype)
            if self._kept is not None and memory.address not in self._kept:
                self._overwritten.append((target, self._record(aten.clone.default, (target,), {})))
        elif memory.kind != "made":
            self.refuse("it writes to its env_ids, or to a constant")

    def _adopt_constant(self, tensor: torch.Tensor) -> torch.Tensor:
        """`torch.tensor(values)`. The code gets a copy, as it may write to it."""
        if tensor.device != self._device or is_called_by_warp():  # `wp.to_torch` views memory in this way
            return tensor
        self._add(tensor, self._constant(tensor))
        if not tensor.untyped_storage().resizable():  # a NumPy array's memory, which the watcher guards
            return tensor
        return self._record(aten.clone.default, (tensor,), {})

    def _constant(self, tensor: torch.Tensor) -> Memory:
        storage = tensor.untyped_storage()
        if storage.nbytes() > _MOST_CONSTANT_BYTES:
            self.refuse(f"it copies {storage.nbytes():,} bytes from the host")
            return Memory("constant")
        contents = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage).cpu().numpy().tobytes()
        return Memory("constant", 0, len(contents), contents)

    def _add(self, tensor: torch.Tensor, memory: Memory) -> int:
        storage = tensor.untyped_storage()
        if memory.kind in ("outer", "ids"):
            self._varying.add(len(self.trace.memories))
        self.trace.memories.append(memory)
        # The weak reference keeps the key from being reused, and does not count as a holder.
        self._known[storage._cdata] = len(self.trace.memories) - 1, StorageWeakRef(storage)
        return len(self.trace.memories) - 1

    def _view(self, tensor: torch.Tensor, is_result: bool = False) -> View:
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout != torch.strided or tensor.is_conj():
            self.refuse(f"it uses a {type(tensor).__name__} that is not a plain, dense tensor")
            return View(0, 0, (), (), tensor.dtype)
        storage = tensor.untyped_storage()
        if storage._cdata in self._known:
            index = self._known[storage._cdata][0]
        elif is_result:
            index = self._add(tensor, Memory("made", size=storage.nbytes()))
        elif tensor.device != self._device:
            self.trace.memories.append(self._constant(tensor))  # as it is now: the host may change it later in the call
            index = len(self.trace.memories) - 1
        elif constant_behind(tensor) is not None:
            index = self._add(tensor, self._constant(tensor))
        else:
            owner = None if storage._cdata in self._watcher.reach.storages else storage
            index = self._add(tensor, Memory("outer", storage.data_ptr(), storage.nbytes(), owner=owner))
        return View(index, int(tensor.storage_offset()), tuple(tensor.shape), tensor.stride(), tensor.dtype)
