"""One piece of users' torch code in a step: checked at its first calls, then replayed or left to Python."""

import contextlib
import logging
from collections.abc import Callable, Sequence
from typing import Literal

import torch

from isogym.sim.arrays import ProxyArray
from isogym.sim.capture.checking import Checker, NoStandIn, selecting
from isogym.sim.capture.guards import Guard
from isogym.sim.capture.observing import Observation, Trial, observe
from isogym.sim.capture.rebinding import Rebound
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.blocks import BlockCall

logger = logging.getLogger("isogym")

_CHECKS = 3
"""Calls in a row at which the replay must equal the eager run."""
_MOST_UPSETS, _FORGIVEN_AFTER = 7, 64
"""Caches fill, and curricula change a value now and then. Upsets are forgotten after so many replays in a row."""
_MOST_UNUSUAL_CALLS = 8
"""After more in a row, a comparison of the step count has turned for good."""
_FIRST_RETRY = 1024
"""A value may settle, as a ramp does. So upset code is checked again after so many calls, and then twice as many."""


class TorchBlock:
    """`function` stores its results in tensors that outlive it. `docs/capture.md` says what may be captured.

    `state` is "checking", "fused" (a Warp kernel), "captured" (its torch operations, replayed) or "eager", and `reason`
    says why it is no better. With `eager`, it is never captured, for that reason. `step_counts()` gives those that the
    function might read if it were called now.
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
        step_counts: Callable[[], range] | None = None,
    ) -> None:
        self._step_counts, self._unusual_calls = None if trial else step_counts, 0
        self._dispatcher, self.name, self._function, self._trial = dispatcher, name, function, trial
        self.state, self.reason = (
            ("eager", eager) if eager else ("checking", "it has not run often enough to be checked")
        )
        self.plain_function = None if eager or trial else function
        """What another block that runs this one may trace in its place."""
        self._checker, self._rebound = Checker(dispatcher, function), Rebound()
        self._guard: Guard | None = None
        self._passes = self._upsets = self._calls_until_retry = 0
        self._patience, self._may_rehearse = _FIRST_RETRY, True
        self._replays = [0]
        """A counter that it shares with the other blocks of its graph."""

    @property
    def is_captured(self) -> bool:
        """Whether it now runs without Python, either fused or replayed."""
        return self.state in ("fused", "captured")

    def is_usual_at(self, step_counts: Callable[[], range] | None) -> bool:
        """Whether its comparisons of the step count come out as they did in its checks. None is for any count."""
        if not (self._guard and self._guard.comparisons):
            return True
        counts = step_counts() if step_counts else ()
        return bool(counts) and all(each.holds(count) for each in self._guard.comparisons for count in counts)

    def _is_usual_now(self) -> bool:
        # Whoever records a graph around a step has asked about all the steps that it is to serve for.
        is_usual = _is_being_recorded(self._dispatcher.device) or self.is_usual_at(self._step_counts)
        self._unusual_calls *= not is_usual
        return is_usual

    def issue(self, where: ProxyArray | None = None, when: ProxyArray | None = None) -> None:
        """Send it to the dispatcher. With `where`, the function gets the ids of that mask's envs, if there are any.

        With `when`, only that mask's rows of its results are needed, so it may be skipped if there are none.
        """
        if self.state == "checking" and not self._dispatcher.capture_torch:
            self.state, self.reason = "eager", "capture_torch is off"
        self._dispatcher.issue(BlockCall(self, where, when))

    def issue_captured(self, where: ProxyArray | None) -> None:
        """Sends its captured form to the dispatcher, in place of the Python function."""
        self._checker.issue(where)

    @staticmethod
    def joint_guard(blocks: Sequence["TorchBlock"]) -> Callable[[], bool]:
        """One test of whether the Python values that these blocks read are still those of their captures."""
        guards, replays = [each._guard for each in blocks if each._guard], [0]
        if any(each.broken_at() for each in guards):
            return lambda: False  # the block will notice, and have the programs recorded again
        joined = Guard.joined(guards)
        counting = [each for each in blocks if each._guard and each._guard.comparisons]
        for block in blocks:
            block._forgive(replays)

        def holds() -> bool:
            replays[0] += 1
            return joined.holds() and all(each._is_usual_now() for each in counting)

        return holds

    def run(self, where: ProxyArray | None, when: ProxyArray | None, eagerly: bool) -> None:
        """Runs it once, in the way that its `state` allows. With `eagerly`, it runs as Python whatever the state."""
        try:
            if eagerly or _is_being_recorded(self._dispatcher.device):
                return self._run_eagerly(where, when)
            self._catch_up()
            if self.is_captured and not self._unusual_calls:
                self._dispatcher.replay(self.issue_captured, where)
            elif self.state != "checking":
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
        undoing = self._trial.undo() if self._trial else contextlib.nullcontext()
        with self._rebound.keeping_addresses(), selecting(self._dispatcher, ids, where), undoing:
            self._function(*[] if ids is None else [ids])

    def _catch_up(self) -> None:
        """With what has happened since its last call."""
        if self._checker.take_fault():
            raise IndexError(f"{self.name} indexed a tensor out of range, in this step or a recent one.")
        if self._guard and (label := self._guard.broken_at()):
            self._upset(f"it reads `{label}`, which keeps changing")
        elif self.is_captured and not self._is_usual_now():
            self._unusual_calls += 1
            if self._unusual_calls > _MOST_UNUSUAL_CALLS:
                self._upset("it reads the step count, which keeps changing")
        elif self._calls_until_retry:
            self._calls_until_retry -= 1
            if not self._calls_until_retry:
                self._replays, self._may_rehearse = [0], True
                self._become("checking", "it is being checked again, in case what it reads has settled")

    def _forgive(self, counter: list[int]) -> None:
        self._upsets = 0 if self._replays[0] >= _FORGIVEN_AFTER else self._upsets
        self._replays = counter

    def _upset(self, reason: str) -> None:
        self._forgive([0])
        self._upsets, self._passes, self._guard = self._upsets + 1, 0, None
        self._unusual_calls = 0
        self._checker.start_over()
        if self._upsets > _MOST_UPSETS:
            self._give_up(reason)
            self._calls_until_retry, self._patience = self._patience, 2 * self._patience
        else:
            self._become("checking", f"it is being checked again, as {reason.replace('keeps changing', 'has changed')}")

    def _give_up(self, reason: str) -> None:
        self._guard = None
        self._checker.forget()
        self._become("eager", reason)
        if self._patience == _FIRST_RETRY:
            logger.info("%s runs in Python, because %s.", self.name, reason)

    def _become(self, state: Literal["checking", "fused", "captured", "eager"], reason: str) -> None:
        was_captured, self.state, self.reason = self.is_captured, state, reason
        if was_captured != self.is_captured:
            self._dispatcher.invalidate()

    def _check(self, where: ProxyArray | None) -> None:
        ids = None if where is None else where.torch.nonzero()[:, 0]
        if where is not None and ids is not None and not len(ids):
            return self._check_in_rehearsal(where)
        with selecting(self._dispatcher, ids, where):
            seen = observe(self._dispatcher, self._function, ids, self._trial)
        self._rebound, self._may_rehearse = seen.rebound, True
        if seen.side_effect:  # a call that fills a cache may do what later ones will not
            return self._upset(seen.obstacle or seen.side_effect)
        if seen.reads_step_count and self._step_counts is None:
            return self._give_up("it reads the step count")
        if seen.obstacle:  # with the step count, it may lie in a branch that is seldom taken
            return self._upset(seen.obstacle) if seen.reads_step_count else self._give_up(seen.obstacle)
        return self._compare(seen, ids, where, is_real=True)

    def _check_in_rehearsal(self, where: ProxyArray) -> None:
        """No env is chosen, and none may be for minutes. Until the checks end, each step would wait for the device."""
        if not (self._may_rehearse and self._checker.may_fuse):
            return
        ids = torch.arange(self._passes % 2, self._dispatcher.num_envs, 2, device=self._dispatcher.device)
        seen = self._checker.rehearse(ids, where)
        if cause := seen.obstacle or seen.side_effect:
            self._may_rehearse, self.reason = False, f"it waits for a call with some envs, as in a rehearsal {cause}"
        else:
            self._rebound = seen.rebound
            self._compare(seen, ids, where, is_real=False)

    def _compare(self, seen: Observation, ids: torch.Tensor | None, where: ProxyArray | None, is_real: bool) -> None:
        if self._guard is not None and not self._checker.covers(seen.trace, ids):
            self._upset("it does something else at each call")
        if self.state == "eager":
            return
        not_fused = self._checker.not_fused
        try:
            self._guard = self._checker.compare(seen, ids, where, is_real)
        except NoStandIn as error:
            return self._upset(str(error)) if seen.reads_step_count else self._give_up(str(error))
        self._passes = self._passes + 1 if not_fused == self._checker.not_fused else 1
        if self._passes >= _CHECKS and self._checker.not_fused:
            self._become("captured", f"it is not fused, as {self._checker.not_fused}")
        elif self._passes >= _CHECKS:
            self._become("fused", "")


def _is_being_recorded(device: str) -> bool:
    return device != "cpu" and torch.cuda.is_current_stream_capturing()
