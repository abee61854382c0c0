"""Events and curricula: the terms that change an env."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import warp as wp

from isogym.envs.managers.base import TermManager
from isogym.envs.managers.cfg import CurriculumTermCfg, EventTermCfg
from isogym.envs.managers.terms import TorchTerm
from isogym.math.device import RandomStream, uniform
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks


@wp.func(inline=True)
def _draw_wait(env: int, rng: RandomStream, bounds: wp.array[float], time_left: wp.array[float]) -> None:
    time_left[env] = uniform(env, rng, wp.vec2(bounds[0], bounds[1]))


@wp.func(inline=True)
def _count_down(env: int, time_left: wp.array[float], dt: float) -> bool:
    left = time_left[env] - dt
    time_left[env] = left
    return left < 0.5 * dt


class Timer:
    """Each env waits for a time that it draws, to the nearest step."""

    def __init__(self, hooks: "TermHooks", what: str, bounds: Callable[[], Any]) -> None:
        self._sim, self._dt, self._bounds = hooks.env.sim, hooks.env.step_dt, hooks.live.view(what, 2, bounds)
        self.time_left, self.is_due = self._sim.zeros(), self._sim.zeros(dtype=wp.bool)

    def issue_restart(self, envs: ProxyArray) -> None:
        self._sim.dispatcher.run(_draw_wait, self._sim.rng, self._bounds, self.time_left, where=envs)

    def issue_step(self) -> None:
        self._sim.dispatcher.run(_count_down, self.time_left, self._dt, outputs=[self.is_due])
        self.issue_restart(self.is_due)


class EventManager(TermManager):
    def __init__(self, hooks: "TermHooks") -> None:
        super().__init__(hooks, "events", EventTermCfg)
        self._timers = {
            term: Timer(hooks, f"{term.path}.interval_range_s", lambda cfg=term.cfg: cfg.interval_range_s)  # type: ignore[misc]
            for term in self._terms.values()
            if term.cfg.mode == "interval"
        }

    def saved_arrays(self) -> Saved:
        return {f"{term.path}/time_left": timer.time_left for term, timer in self._timers.items()}

    def _issue(self, term: Any, envs: ProxyArray) -> None:
        if isinstance(term, TorchTerm):
            self._hooks.env.scene.refresh(envs)
            term.issue_for_ids(envs)
        else:
            code = self._hooks.code()
            call, indent = term.evaluate(code)
            code.add(call, indent=indent)
            code.issue(where=envs)

    def issue(self, mode: str, envs: ProxyArray) -> None:
        for term in self._terms.values():
            if term.cfg.mode == mode:
                self._issue(term, envs)
        for timer in self._timers.values() if mode == "reset" else ():
            timer.issue_restart(envs)

    def issue_intervals(self) -> None:
        for term, timer in self._timers.items():
            timer.issue_step()
            self._issue(term, timer.is_due)
            self._hooks.env.scene.refresh(timer.is_due)


def schedule(function: Any) -> Any:
    """Marks a curriculum `function(env, step, **params)`, which runs on the host between steps and breaks no graph."""
    function.is_schedule = True
    return function


class CurriculumManager(TermManager):
    def __init__(self, hooks: "TermHooks") -> None:
        super().__init__(hooks, "curriculum", CurriculumTermCfg)
        self.schedules = [term for term in self._terms.values() if getattr(term, "is_schedule", False)]
        self._columns = {
            term: hooks.add_metric(f"Curriculum/{name}") if term.has_result else None
            for name, term in self._terms.items()
            if term not in self.schedules
        }

    def issue(self, envs: ProxyArray) -> None:
        for term, column in self._columns.items():
            if isinstance(term, TorchTerm):
                term.issue_for_ids(envs)
            code = self._hooks.code()
            call, indent = term.evaluate(code)
            logged = "" if column is None else f"{code.name(self._hooks.episodes.metrics)}[env, {column}] = "
            code.add(f"{logged}float({call})" if logged else call, indent=indent)
            code.issue(where=envs)
