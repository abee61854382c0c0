"""One call of torch code under the recorder and the watcher."""

import contextlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from isogym.sim.capture.guards import Guard
from isogym.sim.capture.journal import Journal
from isogym.sim.capture.rebinding import copy_back, is_rebinding, take_back, undo_if_same_view
from isogym.sim.capture.recording import Recorder
from isogym.sim.capture.trace import Trace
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
    dispatcher: Dispatcher, function: Callable[..., object], env_ids: torch.Tensor | None, trial: Trial | None
) -> Observation:
    """Call `function`, with `env_ids` if there are any. It has its usual effects, but a rebinding becomes a copy."""
    watcher = Watcher(dispatcher.device)
    recorder = Recorder(dispatcher, watcher, env_ids, trial.outputs if trial else None)
    return _observe(watcher, recorder, function, env_ids, trial)


def rehearse(dispatcher: Dispatcher, function: Callable[..., object], env_ids: torch.Tensor) -> Observation:
    """The same, but all that it did is undone, also if it raises."""
    watcher = Watcher(dispatcher.device)
    recorder = Recorder(dispatcher, watcher, env_ids, None, runs_warp=False)
    try:
        return _observe(watcher, recorder, function, env_ids, None, undoes=True)
    finally:
        watcher.undo()
        recorder.journal.restore(recorder.journal.before)


def _observe(
    watcher: Watcher,
    recorder: Recorder,
    function: Callable[..., object],
    env_ids: torch.Tensor | None,
    trial: Trial | None,
    undoes: bool = False,
) -> Observation:
    with trial.undo() if trial else contextlib.nullcontext():
        with recorder.recording():
            with watcher.watching(function):
                function(*[] if env_ids is None else [env_ids])
            recorder.put_back()
        rebound, olds, changed = _sort_changes(watcher)
        if changed and undoes:
            watcher.undo()
            rebound.clear()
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
