"""A trace as the same torch operations again, with its constants already on the device."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from isogym.sim.capture.trace import Operation, Trace, View, WarpSequence, issue_all, leaves, mapped
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.programs import EngineCall


class Replay:
    """For code that takes no `env_ids`. It gives the same bits as the code, random numbers included."""

    def __init__(self, trace: Trace, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._storages = {
            index: memory.storage(dispatcher.device)
            for index, memory in enumerate(trace.memories)
            if memory.kind != "made"
        }
        self._fixed = {
            view: view.of(self._storages[view.memory])
            for operation in trace.operations()
            for view in operation.views()
            if view.memory in self._storages
        }
        self._runs: list[Any] = []
        for kind, group in itertools.groupby(trace.steps, type):
            steps = list(group)
            self._runs += steps if kind is WarpSequence else [steps]
        self._last_use = {view.memory: id(each) for each in trace.operations() for view in each.views()}
        self._made: dict[int, torch.UntypedStorage] = {}

    def issue(self) -> None:
        for run in self._runs:
            if isinstance(run, WarpSequence):
                issue_all(self._dispatcher, run.calls(self._dispatcher))
            else:
                self._dispatcher.issue(EngineCall(functools.partial(self._run, run), True, uses_torch=True))

    def _tensor(self, view: View) -> torch.Tensor:
        return self._fixed[view] if view in self._fixed else view.of(self._made[view.memory])

    @torch.inference_mode()  # its views may have been made in that mode, and then can be written in no other
    def _run(self, operations: Sequence[Operation]) -> None:
        for operation in operations:
            arguments, options = mapped((operation.arguments, operation.options), View, self._tensor)
            tensors = (each for each in leaves(operation.function(*arguments, **options)) if torch.is_tensor(each))
            for view, tensor in zip(operation.results, tensors, strict=True):
                if view.memory not in self._storages:
                    self._made[view.memory] = tensor.untyped_storage()
            for view in operation.views():
                if self._last_use[view.memory] == id(operation):
                    self._made.pop(view.memory, None)
