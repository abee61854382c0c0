"""One call of torch code under the recorder and the watcher."""

import contextlib
import dataclasses
import operator
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from isogym.sim.capture.guards import Guard
from isogym.sim.capture.journal import Journal
from isogym.sim.capture.rebinding import copy_back, is_rebinding, take_back, undo_if_same_view
from isogym.sim.capture.recording import Recorder
from isogym.sim.capture.trace import Operation, Trace, View, leaves, mapped
from isogym.sim.capture.watching import Place, Watcher
from isogym.sim.dispatch import Dispatcher


@dataclass(frozen=True)
class Trial:
    """Makes a block a dry run: of all that it writes, only `outputs` stay."""

    outputs: Sequence[torch.Tensor]
    undo: Callable[[], AbstractContextManager[Any]]
    """Entered around each Python call of the block, to put back its objects' state."""


@dataclass
class Observation:
    trace: Trace
    journal: Journal
    guard: Guard
    rebound: list[Place]
    """Where the call put a new tensor in place of one of the same shape."""
    obstacle: str | None
    """Why no replay could ever stand for the call."""
    side_effect: str | None
    """What it changed in Python. A cache does so only at first."""


def observe(
    dispatcher: Dispatcher,
    function: Callable[..., object],
    env_ids: torch.Tensor | None,
    trial: Trial | None,
    runs_warp: bool = True,
) -> Observation:
    """Call `function`, with `env_ids` if there are any. It has its usual effects, but a rebinding becomes a copy."""
    watcher = Watcher(dispatcher.device)
    recorder = Recorder(dispatcher, watcher, env_ids, trial and trial.outputs, runs_warp)
    with trial.undo() if trial else contextlib.nullcontext():
        with recorder.recording():
            with watcher.watching(function):
                function(*[] if env_ids is None else [env_ids])
            recorder.put_back()
        rebound, olds, changed = _sort_changes(watcher)
        places = {identity: place for identity, (place, _) in watcher.seen.items()}
        watcher.seen.clear()  # it would count as a holder of the old tensors
        if trial:
            for place, old in zip(rebound, olds, strict=True):
                place.holder[place.key] = old
        elif rebound and (news := take_back(rebound, olds)) is not None:
            with recorder.recording():
                copy_back(olds, news)
        elif rebound:
            changed.append(f"it rebinds `{rebound[0].label}` to or from a tensor that is also held elsewhere")
    guard = Guard(places.items(), [] if trial else rebound)
    side_effect = next(iter(changed), None)
    return Observation(
        recorder.trace, recorder.journal, guard, rebound, recorder.obstacle or watcher.obstacle, side_effect
    )


def _sort_changes(watcher: Watcher) -> tuple[list[Place], list[torch.Tensor], list[str]]:
    """The places that were rebound, their old tensors, and what else changed."""
    changes = [(place, old) for place, old in watcher.changes() if not undo_if_same_view(place, old)]
    rebindings = [(place, old) for place, old in changes if is_rebinding(place, old)]
    others = [f"it changes `{place.label}`" for place, old in changes if not is_rebinding(place, old)]
    return [place for place, _ in rebindings], [old for _, old in rebindings], others


def is_same_but_for_count(first: Trace, first_count: int, second: Trace, second_count: int) -> bool:
    """Whether two traces of code that takes `env_ids` differ only in the lengths that follow their number."""

    def is_same_length(one: Any, other: Any) -> bool:
        return one == other or (type(one) is type(other) is int and one * second_count == other * first_count)

    def is_same_view(one: View, other: View) -> bool:
        if first.memories[one.memory].kind == "outer" and one.offset != other.offset:
            return False
        is_alike = (one.memory, one.dtype, len(one.shape)) == (other.memory, other.dtype, len(other.shape))
        return is_alike and all(map(is_same_length, one.shape, other.shape))

    if 1 in (first_count, second_count):  # torch drops axes of length 1, and copies less often
        outlines = ([_outline(step) for step in each.steps if not _is_copy(step)] for each in (first, second))
        memories = ([memory for memory in each.memories if memory.kind != "made"] for each in (first, second))
        return operator.eq(*outlines) and operator.eq(*memories)
    if first.memories != second.memories or list(map(_outline, first.steps)) != list(map(_outline, second.steps)):
        return False
    views = [
        [each for step in trace.operations() for each in leaves(_parts(step)) if isinstance(each, View)]
        for trace in (first, second)
    ]
    return all(map(is_same_view, *views))


_LENGTHS = frozenset(("size", "repeats", "stride", "end"))
"""Arguments whose effect shows in the result's shape."""


def _parts(operation: Operation) -> tuple[Any, ...]:
    return operation.arguments, operation.options, operation.results


def _outline(step: Any) -> Any:
    if not isinstance(step, Operation):
        return step
    names = (each.name for each in step.function._schema.arguments)
    given = dict(zip(names, step.arguments, strict=False)) | step.options
    kept = {
        name: value
        for name, value in given.items()
        if name not in _LENGTHS or step.function.__name__.startswith("lerp")
    }
    return dataclasses.replace(step, arguments=(), options=mapped(kept, View, lambda _: View), results=(), written=())


def _is_copy(step: Any) -> bool:
    return isinstance(step, Operation) and step.function is torch.ops.aten.clone.default
