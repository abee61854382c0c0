"""One piece of users' torch code in a step: checked at its first calls, then replayed or left to Python."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import torch

from isogym.sim.arrays import ProxyArray
from isogym.sim.capture.counts import is_same_but_for_count, trace_for_any_count
from isogym.sim.capture.fusing.code import NotFusable
from isogym.sim.capture.fusing.kernels import Kernels
from isogym.sim.capture.guards import Guard
from isogym.sim.capture.journal import State
from isogym.sim.capture.observing import Observation, Trial, observe, rehearse
from isogym.sim.capture.rebinding import copy_back, is_rebinding, take_back, undo_if_same_view
from isogym.sim.capture.replay import Replay
from isogym.sim.capture.trace import Trace
from isogym.sim.capture.watching import Place, read_or_none
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.blocks import BlockCall
from isogym.sim.faults import Faults

logger = logging.getLogger("isogym")

_CHECKS = 3
"""Calls in a row at which the replay must equal the eager run."""
_MOST_UPSETS, _FORGIVEN_AFTER = 5, 64
"""Caches fill, and curricula change a value now and then. Upsets are forgotten after so many replays in a row."""
_NEEDS_FUSION = "it takes env_ids, so only a fused kernel can stand for it"


class TorchBlock:
    """`function` stores its results in tensors that outlive it. `docs/capture.md` says what may be captured.

    `state` is "checking", "fused" (a Warp kernel), "captured" (its torch operations, replayed) or "eager", and `reason`
    says why it is no better. With `eager`, it is never captured, for that reason.
    """

    state: Literal["checking", "fused", "captured", "eager"]

    def __init__(
        self,
        dispatcher: Dispatcher,
        name: str,
        function: Callable[..., object],
        *,
        trial: Trial | None = None,
        eager: str | None = None,
    ) -> None:
        self._dispatcher, self.name, self._function, self._trial = dispatcher, name, function, trial
        self.state, self.reason = (
            ("eager", eager) if eager else ("checking", "it has not run often enough to be checked")
        )
        self._guard: Guard | None = None
        self._trace: tuple[Trace, int | None] | None = None
        """The one that `_stand_in` was made from, with the number of its ids."""
        self._stand_in: Kernels | Replay | None = None
        self._not_fused: str | None = None
        self._rebound: list[Place] = []
        self._faults: Faults | None = None
        self._passes = self._upsets = 0
        self._replays = [0]
        """A counter that it shares with the other blocks of its graph."""

    @property
    def is_captured(self) -> bool:
        return self.state in ("fused", "captured")

    def issue(self, where: ProxyArray | None = None, when: ProxyArray | None = None) -> None:
        """Send it to the dispatcher. With `where`, the function gets the ids of that mask's envs, if there are any.

        With `when`, only that mask's rows of its results are needed, so it may be skipped if there are none.
        """
        if self.state == "checking" and not self._dispatcher.capture_torch:
            self.state, self.reason = "eager", "capture_torch is off"
        self._dispatcher.issue(BlockCall(self, where, when))

    def issue_captured(self, where: ProxyArray | None) -> None:
        if isinstance(self._stand_in, Kernels):
            self._stand_in.issue(where)
        elif self._stand_in is not None:
            self._stand_in.issue()

    @staticmethod
    def joint_guard(blocks: Sequence["TorchBlock"]) -> Callable[[], bool]:
        guards, replays = [each._guard for each in blocks if each._guard], [0]
        if any(each.broken_at() for each in guards):
            return lambda: False  # the block will notice, and have the programs recorded again
        joined = Guard.joined(guards)
        for block in blocks:
            block._forgive(replays)

        def holds() -> bool:
            replays[0] += 1
            return joined.holds()

        return holds

    def run(self, where: ProxyArray | None, when: ProxyArray | None, eagerly: bool) -> None:
        try:
            if eagerly or self.state == "eager" or _is_being_recorded(self._dispatcher.device):
                self._run_eagerly(where, when)
            elif self._is_up_to_date() and self.is_captured:
                self._dispatcher.replay(self.issue_captured, where)
            elif self.state == "eager":
                self._run_eagerly(where, when)
            else:
                self._check(where)
        except Exception as error:
            error.add_note(f"This was raised in {self.name}.")
            raise

    def _run_eagerly(self, where: ProxyArray | None, when: ProxyArray | None) -> None:
        ids = None if where is None else where.torch.nonzero()[:, 0]
        if ids is not None and not len(ids):
            return
        if when is not None and not _is_being_recorded(self._dispatcher.device) and not when.torch.any():
            return
        olds = [read_or_none(place) for place in self._rebound]
        with self._selecting(ids, where), self._trial.undo() if self._trial else contextlib.nullcontext():
            self._function(*[] if ids is None else [ids])
        self._keep_addresses(olds)

    def _keep_addresses(self, olds: list[torch.Tensor]) -> None:
        """So that captured code which reads a tensor that this block rebinds goes on finding it."""
        is_moved = [
            is_rebinding(place, old) and not undo_if_same_view(place, old)
            for place, old in zip(self._rebound, olds, strict=True)
        ]
        olds[:] = itertools.compress(olds, is_moved)
        if olds and (news := take_back(list(itertools.compress(self._rebound, is_moved)), olds)) is not None:
            copy_back(olds, news)

    @contextlib.contextmanager
    def _selecting(self, ids: torch.Tensor | None, where: ProxyArray | None) -> Iterator[None]:
        outer = self._dispatcher.selection
        self._dispatcher.selection = None if ids is None or where is None else (ids, where)
        try:
            yield
        finally:
            self._dispatcher.selection = outer

    def _is_up_to_date(self) -> bool:
        if self._faults and self._faults.take():
            raise IndexError(f"{self.name} indexed a tensor out of range, in this step or a recent one.")
        if self._guard and (label := self._guard.broken_at()):
            self._upset(f"it reads `{label}`, which keeps changing")
        return self._guard is not None

    def _forgive(self, counter: list[int]) -> None:
        self._upsets = 0 if self._replays[0] >= _FORGIVEN_AFTER else self._upsets
        self._replays = counter

    def _upset(self, reason: str) -> None:
        self._forgive([0])
        self._upsets, self._passes, self._guard = self._upsets + 1, 0, None
        if self._upsets > _MOST_UPSETS:
            self._give_up(reason)
        else:
            self._become("checking", f"it is being checked again, as {reason.replace('keeps changing', 'has changed')}")

    def _give_up(self, reason: str) -> None:
        self._guard = self._trace = self._stand_in = None
        self._become("eager", reason)
        logger.info("%s runs in Python, because %s.", self.name, reason)

    def _become(self, state: Literal["checking", "fused", "captured", "eager"], reason: str) -> None:
        was_captured, self.state, self.reason = self.is_captured, state, reason
        if was_captured != self.is_captured:
            self._dispatcher.invalidate()

    def _check(self, where: ProxyArray | None) -> None:
        """Run the function, then its stand-in from the same state. If they agree, the stand-in's result stays.

        So the numbers are the stand-in's from the first call on, and do not change when the checks end.
        """
        ids = None if where is None else where.torch.nonzero()[:, 0]
        if ids is not None and not len(ids):
            return
        with self._selecting(ids, where):
            seen = observe(self._dispatcher, self._function, ids, self._trial)
        self._rebound = [] if self._trial else seen.rebound
        if seen.side_effect:  # a call that fills a cache may do what later ones will not
            return self._upset(seen.obstacle or seen.side_effect)
        if seen.obstacle:
            return self._give_up(seen.obstacle)
        eager, count = seen.journal.state(), None if ids is None else len(ids)
        if self._trace is not None and not _is_alike(*self._trace, seen.trace, count):
            self._trace = None
            if self._guard is not None:
                self._upset("it does something else at each call")
        while self.state == "checking":
            seen.journal.restore(seen.journal.before)
            if self._trace is None:
                self._prepare(seen.trace, where)
            if self._stand_in is None or self._agrees(seen, eager, ids, where):
                break
            self._reject()
        if self.state == "eager":
            return seen.journal.restore(eager)
        return self._pass(seen.guard)

    def _prepare(self, trace: Trace, where: ProxyArray | None) -> None:
        dispatcher, self._stand_in = self._dispatcher, None
        if not dispatcher.fuse_torch or dispatcher.num_envs == 1:
            self._not_fused = "there is only one env" if dispatcher.fuse_torch else "fuse_torch is off"
        if self._not_fused is None:
            try:
                self._trace = (trace, None) if where is None else self._trace_any_count(where)
                self._faults = self._faults or Faults(["index"], dispatcher.device)
                self._stand_in = Kernels(self._trace[0], dispatcher, self._faults, where, self._trace[1])
            except NotFusable as error:
                self._not_fused = str(error)
        if self._stand_in is None and where is not None:
            self._give_up(f"{_NEEDS_FUSION}, and {self._not_fused}")
        elif self._stand_in is None:
            self._trace, self._stand_in = (trace, None), Replay(trace, dispatcher)

    def _trace_any_count(self, where: ProxyArray) -> tuple[Trace, int]:
        """The function has just been seen to change nothing in Python, so further calls, once undone, leave no mark."""

        def for_first(count: int) -> Observation:
            ids = torch.arange(count, device=self._dispatcher.device)
            with self._selecting(ids, where):
                return rehearse(self._dispatcher, self._function, ids)

        return trace_for_any_count(for_first, self._dispatcher.num_envs)

    def _agrees(self, seen: Observation, eager: State, ids: torch.Tensor | None, where: ProxyArray | None) -> bool:
        stand_in, journal, dispatcher = self._stand_in, seen.journal, self._dispatcher
        if isinstance(stand_in, Replay):
            return _runs_without_waiting(dispatcher, stand_in) and journal.matches(eager)
        assert stand_in is not None
        stand_in.take_draws(seen.trace, ids)
        dispatcher.run_once(stand_in.issue, where, False)
        if not journal.matches(eager):
            return False
        if stand_in.has_draws:
            journal.restore(journal.before)
            dispatcher.run_once(stand_in.issue, where)
        return True

    def _reject(self) -> None:
        if isinstance(self._stand_in, Replay):
            self._give_up("its replay gives other numbers than its eager run, or waits for the device")
        else:
            self._not_fused, self._trace, self._passes = "a kernel gives other numbers than its eager run", None, 0

    def _pass(self, guard: Guard) -> None:
        if self._faults:
            flag = Place(self._faults.count, 0, "its fault flag")
            guard = Guard([*guard.places.items(), ((id(self._faults), 0), flag)], guard.private)
        self._guard, self._passes = guard, self._passes + 1
        if self._passes >= _CHECKS and isinstance(self._stand_in, Kernels):
            self._become("fused", "")
        elif self._passes >= _CHECKS:
            self._become("captured", f"it is not fused, as {self._not_fused}")


def _is_alike(first: Trace, first_count: int | None, second: Trace, second_count: int | None) -> bool:
    if first_count is None or second_count is None:
        return first == second
    return is_same_but_for_count(first, first_count, second, second_count)


def _is_being_recorded(device: str) -> bool:
    return device != "cpu" and torch.cuda.is_current_stream_capturing()


def _runs_without_waiting(dispatcher: Dispatcher, replay: Replay) -> bool:
    """Some of torch's kernels wait for the device out of a recorder's sight, and no graph can hold those."""
    if dispatcher.device == "cpu":
        dispatcher.run_once(replay.issue)
        return True
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("error")
    try:
        dispatcher.run_once(replay.issue)
    except RuntimeError:
        return False
    finally:
        torch.cuda.set_sync_debug_mode(before)
    return True
