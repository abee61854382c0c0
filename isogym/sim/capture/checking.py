"""Making what stands in for a block, and comparing it with the block's own runs."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator

import torch

from isogym.sim.arrays import ProxyArray
from isogym.sim.capture.counts import Traces, trace_for_any_count
from isogym.sim.capture.fusing.code import NotFusable
from isogym.sim.capture.fusing.fused import Fused
from isogym.sim.capture.guards import Guard
from isogym.sim.capture.observing import Observation, rehearse
from isogym.sim.capture.places import Place
from isogym.sim.capture.replay import Replay
from isogym.sim.capture.step_counts import OTHER_USE
from isogym.sim.capture.trace import Trace
from isogym.sim.dispatch import Dispatcher
from isogym.sim.faults import Faults


class NoStandIn(Exception):
    """Its text completes "it runs in Python, because ..."."""


@contextlib.contextmanager
def selecting(dispatcher: Dispatcher, ids: torch.Tensor | None, where: ProxyArray | None) -> Iterator[None]:
    outer, dispatcher.selection = dispatcher.selection, None if ids is None or where is None else (ids, where)
    try:
        yield
    finally:
        dispatcher.selection = outer


class Checker:
    def __init__(self, dispatcher: Dispatcher, function: Callable[..., object]) -> None:
        self._dispatcher, self._function = dispatcher, function
        self._traces: Traces | None = None
        self._stand_in: Fused | Replay | None = None
        self._faults: Faults | None = None
        self.not_fused: str | None = None
        """Why its stand-in is a replay."""

    @property
    def may_fuse(self) -> bool:
        return self._dispatcher.fuse_torch and self._dispatcher.num_envs > 1 and not self.not_fused

    def forget(self) -> None:
        self._traces = self._stand_in = None

    def start_over(self) -> None:
        """The code may now do something that can be fused."""
        self.forget()
        self.not_fused = None

    def take_fault(self) -> bool:
        return self._faults is not None and bool(self._faults.take())

    def covers(self, trace: Trace, ids: torch.Tensor | None) -> bool:
        """Whether the stand-in was made from a call like this one."""
        count = None if ids is None else len(ids)
        return self._traces is not None and self._traces.cover(trace, count, self._dispatcher.num_envs)

    def issue(self, where: ProxyArray | None) -> None:
        if isinstance(self._stand_in, Fused):
            self._issue_fused(self._stand_in, where)
        elif self._stand_in is not None:
            self._stand_in.issue()

    def _issue_fused(self, fused: Fused, where: ProxyArray | None, draws: bool = True, runs_warp: bool = True) -> None:
        if self._dispatcher.device == "cpu":  # else each thread would run ahead, through kernels that need all envs
            self._dispatcher.run_engine(_do_nothing, capturable=True)
        fused.issue(where, draws, runs_warp)

    def rehearse(self, ids: torch.Tensor, where: ProxyArray) -> Observation:
        with selecting(self._dispatcher, ids, where), _choosing(where, ids):
            return rehearse(self._dispatcher, self._function, ids)

    def compare(self, seen: Observation, ids: torch.Tensor | None, where: ProxyArray | None, is_real: bool) -> Guard:
        """Run the stand-in from the state that the call had, and return its guard. Raises `NoStandIn`.

        After a real call, its result stays. So the numbers are the same during the checks and after them.
        """
        journal = seen.journal
        try:
            journal.restore(journal.before)
            guards = (
                [seen.guard, self._step_count_guard(seen)] if seen.reads_step_count and where is None else [seen.guard]
            )
            if not self._fused_agrees(seen, ids, where, is_real):
                if where is not None:
                    raise NoStandIn(f"it takes env_ids, so only a fused kernel can stand for it, and {self.not_fused}")
                journal.restore(journal.before)
                self._require_replay_agrees(seen)
        except BaseException:
            journal.restore(seen.after if is_real else journal.before)
            raise
        assert self._traces is not None
        guards += self._traces.guards
        if self._faults:
            guards.append(Guard([((id(self._faults), 0), Place(self._faults.count, 0, "its fault flag"))]))
        return Guard.joined(guards)

    def _step_count_guard(self, seen: Observation) -> Guard:
        """A real call gets a plain int, so only a rehearsal shows what becomes of it."""
        rehearsed = rehearse(self._dispatcher, self._function, None)
        if rehearsed.obstacle or rehearsed.side_effect or rehearsed.trace != seen.trace:
            raise NoStandIn(OTHER_USE)
        return rehearsed.guard

    def _fused_agrees(
        self, seen: Observation, ids: torch.Tensor | None, where: ProxyArray | None, is_real: bool
    ) -> bool:
        if not self.may_fuse:
            cause = "there is only one env" if self._dispatcher.fuse_torch else "fuse_torch is off"
            self.not_fused = self.not_fused or cause
            return False
        try:
            fused = self._stand_in if isinstance(self._stand_in, Fused) else self._fuse(seen.trace, where)
            if not self.covers(seen.trace, ids):
                raise NotFusable("what it does depends on their number")
            self._require_fused_agrees(fused, seen, ids, where, is_real)
        except NotFusable as error:
            self.not_fused = str(error)
            self.forget()
        return not self.not_fused

    def _fuse(self, trace: Trace, where: ProxyArray | None) -> Fused:
        dispatcher, first = self._dispatcher, functools.partial(torch.arange, device=self._dispatcher.device)
        traces = Traces(trace)
        if where is not None:
            traces = trace_for_any_count(lambda count: self.rehearse(first(count), where), dispatcher.num_envs)
        self._faults = self._faults or Faults(["index"], dispatcher.device)
        fused = Fused(dispatcher, self._faults, where, traces.usual, traces.num_ids, traces.whole)
        if where is not None:  # a real call may have a single env, and never has all
            for ids in map(first, [dispatcher.num_envs - 1, dispatcher.num_envs][: 2 if traces.whole else 1]):
                self._require_fused_agrees(fused, self.rehearse(ids, where), ids, where, is_real=False)
        self._traces, self._stand_in = traces, fused
        return fused

    def _require_fused_agrees(
        self, fused: Fused, seen: Observation, ids: torch.Tensor | None, where: ProxyArray | None, is_real: bool
    ) -> None:
        if where is not None and fused.changes(where):
            raise NotFusable("it changes the mask that selects its envs")
        fused.take_draws(seen.trace, ids)
        with contextlib.nullcontext() if is_real else _choosing(where, ids):
            self._dispatcher.run_once(self._issue_fused, fused, where, False, is_real)
        agrees = seen.journal.matches(seen.after)
        if fused.has_draws or not (agrees and is_real):
            seen.journal.restore(seen.journal.before)
        if not agrees:
            raise NotFusable("a kernel gives other numbers than its eager run")
        if fused.has_draws and is_real:
            self._dispatcher.run_once(self._issue_fused, fused, where)

    def _require_replay_agrees(self, seen: Observation) -> None:
        if not isinstance(self._stand_in, Replay):
            self._traces, self._stand_in = Traces(seen.trace), Replay(seen.trace, self._dispatcher)
        if not (_runs_without_waiting(self._dispatcher, self._stand_in) and seen.journal.matches(seen.after)):
            raise NoStandIn("its replay gives other numbers than its eager run, or waits for the device")


@contextlib.contextmanager
def _choosing(where: ProxyArray | None, ids: torch.Tensor | None) -> Iterator[None]:
    """Meanwhile, the mask has just these envs."""
    assert where is not None and ids is not None
    before = where.torch.clone()
    where.torch.zero_().index_fill_(0, ids, True)
    try:
        yield
    finally:
        where.torch.copy_(before)


def _do_nothing() -> None:
    pass


def _runs_without_waiting(dispatcher: Dispatcher, replay: Replay) -> bool:
    """Some of torch's kernels wait for the device out of a recorder's sight, and no graph can hold those."""
    if dispatcher.device == "cpu":
        dispatcher.run_once(replay.issue)
        return True
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that it is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        dispatcher.run_once(replay.issue)
    except RuntimeError:
        return False
    finally:
        torch.cuda.set_sync_debug_mode(before)
    return True
