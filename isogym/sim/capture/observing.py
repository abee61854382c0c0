"""One call of torch code under the recorder and the watcher."""

import contextlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from isogym.sim.capture.guards import Guard
from isogym.sim.capture.journal import Journal, State
from isogym.sim.capture.places import Identity, is_same, read_or_none
from isogym.sim.capture.reaching import Reach
from isogym.sim.capture.rebinding import Rebound, copy_back, is_rebinding, renew, take_back, undo_if_same_view
from isogym.sim.capture.recording import Recorder
from isogym.sim.capture.trace import Trace
from isogym.sim.capture.watching import Abandoned, Watcher
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.programs import without_collection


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
    after: State
    """What the call left in the journal's memory."""
    guard: Guard
    rebound: Rebound
    obstacle: str | None
    """Why no replay could ever stand for the call."""
    side_effect: str | None
    """What it changed in Python. A cache does so only at first."""
    reads_step_count: bool
    thresholds: set[int]
    """The numbers that it may compare a length with."""


def observe(
    dispatcher: Dispatcher, function: Callable[..., object], env_ids: torch.Tensor | None, trial: Trial | None
) -> Observation:
    """Call `function`, with `env_ids` if there are any. It has its usual effects, but a rebinding becomes a copy."""
    watcher = Watcher(dispatcher.device, is_rehearsal=False)
    recorder = Recorder(dispatcher, watcher, env_ids, trial.outputs if trial else None)
    with trial.undo() if trial else contextlib.nullcontext():
        _call(watcher, recorder, function, env_ids)
        rebound, side_effect = _drop_rebindings(watcher.reach) if trial else _settle(watcher, recorder)
    return _observation(watcher, recorder, rebound, side_effect)


def rehearse(dispatcher: Dispatcher, function: Callable[..., object], env_ids: torch.Tensor | None) -> Observation:
    """The same for a call that nobody asked for, so all that it did is undone. It ends ahead of what could not be."""
    watcher = Watcher(dispatcher.device, is_rehearsal=True)
    recorder = Recorder(dispatcher, watcher, env_ids, None)
    rebound, side_effect = Rebound(), None
    try:
        _call(watcher, recorder, function, env_ids)
        rebound, side_effect = _settle(watcher, recorder)
    except (Exception, Abandoned) as error:  # TorchScript turns the second into the first
        recorder.obstacle = recorder.obstacle or watcher.obstacle or f"it raises {type(error).__name__}"
    finally:
        watcher.reach.undo()
        seen = _observation(watcher, recorder, rebound, side_effect)
        recorder.journal.restore(recorder.journal.before)
    return seen


def _call(watcher: Watcher, recorder: Recorder, function: Callable[..., object], env_ids: torch.Tensor | None) -> None:
    with without_collection(), recorder.recording():  # a finaliser that ran meanwhile would count as the code's own
        with watcher.watching(function):
            function(*[] if env_ids is None else [env_ids])
        recorder.put_back()


def _observation(watcher: Watcher, recorder: Recorder, rebound: Rebound, side_effect: str | None) -> Observation:
    watcher.reach.first.clear()  # it would count as a holder of the tensors, until the next garbage collection
    guard = Guard(watcher.reach.places.items(), rebound.dicts + rebound.tensors, recorder.comparisons)
    journal, obstacle = recorder.journal, recorder.obstacle or watcher.obstacle
    return Observation(
        recorder.trace,
        journal,
        journal.state(),
        guard,
        rebound,
        obstacle,
        side_effect,
        recorder.reads_step_count,
        watcher.thresholds,
    )


def _settle(watcher: Watcher, recorder: Recorder) -> tuple[Rebound, str | None]:
    """Turn the call's rebindings into copies. Also returns what else it changed."""
    reach = watcher.reach
    dicts = [place for identity, place in reach.places.items() if renew(place, reach.first, identity)]
    identities, other = _sort_changes(reach)
    rebound = Rebound([reach.places[each] for each in identities], dicts)
    if not identities or (other and watcher.is_rehearsal):
        return rebound, other
    olds = [reach.first.pop(each) for each in identities]
    if (news := take_back(rebound.tensors, olds)) is None:
        reach.first.update(zip(identities, olds, strict=True))
        label = rebound.tensors[0].label
        return rebound, other or f"it rebinds `{label}` to or from a tensor that is also held elsewhere"
    with recorder.recording():
        copy_back(olds, news)
    return rebound, other


def _drop_rebindings(reach: Reach) -> tuple[Rebound, str | None]:
    """For a dry run."""
    for place, old in reach.changes():
        if place.holder is not None and isinstance(old, dict) and type(read_or_none(place)) is dict:
            place.holder[place.key] = old
    identities, other = _sort_changes(reach)
    for identity in identities:
        place = reach.places[identity]
        place.holder[place.key] = reach.first[identity]
    return Rebound(), other


def _sort_changes(reach: Reach) -> tuple[list[Identity], str | None]:
    """The places that were rebound, and what else changed."""
    rebound, others = [], [label for *_, label in reach.additions()]
    for identity, old in reach.first.items():
        place = reach.places[identity]
        if is_same(old, read_or_none(place)) or undo_if_same_view(place, old):
            continue
        if is_rebinding(place, old):
            rebound.append(identity)
        else:
            others.append(place.label)
    return rebound, f"it changes `{others[0]}`" if others else None
