"""Events and curricula: the terms that change an env."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
import warp as wp

from isogym.envs.managers.base import TermManager
from isogym.envs.managers.binder import TermBinder
from isogym.envs.managers.cfg import CurriculumTermCfg, EventTermCfg, members
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.terms import TorchTerm, WarpTerm, function_of, naming
from isogym.envs.stages import Stage, issue_each
from isogym.errors import ConfigError, unknown_name
from isogym.math.device import RandomStream, uniform
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, as_tensor
from isogym.sim.selection import Ids


@wp.func(inline=True)
def _draw_wait(env: int, rng: RandomStream, bounds: wp.array[float], time_left: wp.array[float]) -> None:
    time_left[env] = uniform(env, rng, wp.vec2(bounds[0], bounds[1]))


@wp.func(inline=True)
def _count_down(env: int, time_left: wp.array[float], dt: float) -> bool:
    left = time_left[env] - dt
    time_left[env] = left
    return left < 0.5 * dt


@wp.func(inline=True)
def _run_out(env: int, time_left: wp.array[float], dt: float) -> bool:
    left = time_left[env] - dt
    time_left[env] = left
    return left < 1e-6


class Timer:
    """Each env waits for a time that it draws: to the nearest step or, where resets come first, until it has passed.

    With `is_shared`, all draw the same times.
    """

    def __init__(self, hooks: TermContext, what: str, bounds: Callable[[], Any], is_shared: bool = False) -> None:
        self._sim, self._dt, self._bounds = hooks.sim, hooks.env.step_dt, hooks.live.view(what, 2, bounds)
        self._tick = _run_out if hooks.env.cfg.step_order == "reset_first" else _count_down
        self.time_left, self.is_due = self._sim.zeros(), self._sim.zeros(dtype=wp.bool)
        self.is_shared, self.rng = is_shared, RandomStream() if is_shared else self._sim.rng
        if is_shared:
            self.rng.key, self.rng.draws = (self._sim.zeros(dtype=wp.int64).warp for _ in range(2))

    def issue_restart(self, envs: ProxyArray | None) -> None:
        self._sim.dispatcher.run(_draw_wait, self.rng, self._bounds, self.time_left, where=envs)

    def issue_step(self) -> None:
        self._sim.dispatcher.run(self._tick, self.time_left, self._dt, outputs=[self.is_due])
        self.issue_restart(self.is_due)


@wp.func(inline=True)
def _has_rested(env: int, envs: wp.array[wp.bool], steps: wp.array[int], ready_at: wp.array[int], rest: int) -> bool:
    is_due = envs[env] and steps[env] >= ready_at[env]
    if is_due:
        ready_at[env] = steps[env] + rest
    return is_due


def run_prestartup_events(binder: TermBinder) -> None:
    """Before the stage is parsed, so their entities have no ids yet."""
    for name, cfg in members(binder.cfgs("events"), EventTermCfg, "events").items():
        if cfg.mode == "prestartup":
            with naming(f"events.{name}"):
                if isinstance(function := function_of(cfg), wp.Function):
                    raise ConfigError('a "prestartup" event edits the stage, which a Warp function cannot.')
                function = binder.instantiate(function, cfg) if isinstance(function, type) else function
                function(binder.env, None, **cfg.params)


class EventManager(TermManager[EventTermCfg]):
    """Runs the event terms: at start-up, at each reset, or whenever their timers run out."""

    def __init__(self, hooks: TermContext) -> None:
        super().__init__(hooks, "events", EventTermCfg)
        self._blocks = {term: hooks.block(term.path, term) for term in self._torch_terms()}
        self._timers, self._rests = dict[Any, Timer](), dict[Any, tuple[ProxyArray, ProxyArray]]()
        for term in self.bound_terms.values():
            if term.cfg.mode == "interval":
                bounds = functools.partial(getattr, term.cfg, "interval_range_s")
                is_shared = getattr(term.cfg, "is_global_time", False)
                self._timers[term] = Timer(hooks, f"{term.path}.interval_range_s", bounds, is_shared)
            elif term.cfg.mode == "reset" and getattr(term.cfg, "min_step_count_between_reset", 0):
                self._rests[term] = hooks.sim.zeros(dtype=wp.int32), hooks.sim.zeros(dtype=wp.bool)
        self._restarted = [
            timer
            for term, timer in self._timers.items()
            if not timer.is_shared and getattr(term.cfg, "resample_interval_on_reset", True)
        ]
        self._chosen = hooks.sim.zeros(dtype=wp.bool)

    def _binds(self, cfg: EventTermCfg) -> bool:
        return cfg.mode != "prestartup"

    @property
    def available_modes(self) -> list[str]:
        """The modes that at least one event has."""
        return list(dict.fromkeys(cfg.mode for cfg in self._cfgs.values()))

    def saved_arrays(self) -> Saved:
        arrays: Saved = {f"{term.path}/ready_at": ready_at for term, (ready_at, _) in self._rests.items()}
        for term, timer in self._timers.items():
            arrays[f"{term.path}/time_left"] = timer.time_left
            if timer.is_shared:
                arrays |= {f"{term.path}/key": timer.rng.key, f"{term.path}/draws": timer.rng.draws}
        return arrays

    def seed(self, envs: ProxyArray) -> None:
        """Start the timers that no reset does."""
        sim = self._context.sim
        for number, timer in enumerate(self._timers.values()):
            if timer.is_shared:  # a key just below those of the envs
                wp.to_torch(timer.rng.key)[:] = wp.to_torch(sim.rng.key)[0] - 1 - number
                wp.to_torch(timer.rng.draws).zero_()
            if timer not in self._restarted:
                sim.dispatcher.replay(timer.issue_restart, None if timer.is_shared else envs)
        for ready_at, _ in self._rests.values():
            ready_at.torch.masked_fill_(envs.torch, 0)

    def start_timers(self) -> None:
        """All of them, for a manager that no env seeds and resets."""
        sim = self._context.sim
        self.seed(sim.select_envs())
        sim.dispatcher.run_once(self._issue_restarts, sim.select_envs())

    def _stage(self, term: Any, issue: Callable[[], None], reads: str) -> Stage:
        return Stage(term.path, issue, (reads, "state"), ("state",), self._blocks.get(term))

    def _issue(self, term: Any, envs: ProxyArray) -> None:
        context = self._context
        if term in self._rests:
            (ready_at, is_due), rest = self._rests[term], term.cfg.min_step_count_between_reset
            context.sim.dispatcher.run(
                _has_rested, envs, context.episodes.total_steps, ready_at, rest, outputs=[is_due]
            )
            envs = is_due
        if isinstance(term, TorchTerm):
            context.env.scene.refresh(envs)
            self._blocks[term].issue(where=envs)
        else:
            code = context.code()
            call, indent = term.evaluate(code)
            code.add(call, indent=indent)
            code.issue(where=envs)

    def stages(self, mode: str, envs: ProxyArray) -> list[Stage]:
        """The events of one mode, for these envs. A reset also restarts their timers."""
        terms = [term for term in self.bound_terms.values() if term.cfg.mode == mode]
        stages = [self._stage(term, functools.partial(self._issue, term, envs), "done") for term in terms]
        if mode == "reset" and self._restarted:
            stages.append(Stage("restart timers", lambda: self._issue_restarts(envs), ("done",), ("timers",)))
        return stages

    def _issue_restarts(self, envs: ProxyArray) -> None:
        for timer in self._restarted:
            timer.issue_restart(envs)

    def issue(self, mode: str, envs: ProxyArray) -> None:
        issue_each(self.stages(mode, envs))

    def interval_stages(self) -> list[Stage]:
        return [self._stage(term, functools.partial(self._issue_interval, term), "timers") for term in self._timers]

    def issue_intervals(self) -> None:
        issue_each(self.interval_stages())

    def _issue_interval(self, term: Any) -> None:
        timer = self._timers[term]
        timer.issue_step()
        self._issue(term, timer.is_due)
        self._context.env.scene.refresh(timer.is_due)

    def apply(self, mode: str, env_ids: Ids = None) -> None:
        """Run the events of one mode now, in these envs or in all."""
        if mode not in (modes := [each for each in self.available_modes if each != "prestartup"]):
            raise unknown_name("mode", mode, modes)
        sim = self._context.sim
        self._chosen.torch.copy_(sim.select_envs(env_ids).torch)
        with sim.dispatcher.torch_eagerly():
            sim.dispatcher.replay(self.issue, mode, self._chosen)
        sim.dispatcher.replay(self._context.env.scene.refresh, self._chosen)


def schedule(function: Any) -> Any:
    """Marks a curriculum `function(env, step, **params)`, which runs on the host between steps and breaks no graph."""
    function.is_schedule = True
    return function


def _by_name(name: str, result: Any) -> Iterator[tuple[str, Any]]:
    """The numbers to log of what a curriculum returned. An array stands for its mean."""
    if isinstance(result, Mapping):
        for key, each in result.items():
            yield from _by_name(f"{name}/{key}", each)
    elif isinstance(result, int | float):
        yield name, float(result)
    elif result is not None and not isinstance(result, str):
        yield name, as_tensor(result).float().mean()


class CurriculumManager(TermManager[CurriculumTermCfg]):
    """Runs the curriculum terms, and logs what each returns: a number, or a dict of them."""

    def __init__(self, hooks: TermContext) -> None:
        super().__init__(hooks, "curriculum", CurriculumTermCfg)
        self.schedules = [term for term in self._torch_terms() if term.is_schedule]
        self.can_edit_cfgs = bool(self._torch_terms())
        self._blocks, self._columns = {}, {}
        for name, term in self.bound_terms.items():
            if isinstance(term, TorchTerm) and not term.is_schedule:
                self._blocks[term] = hooks.block(term.path, functools.partial(self._call, f"Curriculum/{name}", term))
            elif isinstance(term, WarpTerm) and term.has_result and hooks.env.cfg.step_order != "reset_first":
                self._columns[term] = hooks.add_metric(f"Curriculum/{name}")

    def run_schedules(self, steps: int) -> None:
        """On the host, before a step."""
        latest = self._context.episodes.tallies.latest
        for term in self.schedules:
            if (result := term(steps)) is not None:
                latest.update(_by_name(f"Curriculum/{term.path.partition('.')[2]}", result))

    def _call(self, name: str, term: TorchTerm, env_ids: torch.Tensor) -> None:
        for key, value in _by_name(name, term(env_ids)):
            self._context.episodes.tallies.add(key, env_ids, value)

    def stages(self, envs: ProxyArray) -> list[Stage]:
        uses = ("done", "state"), ("state", "log")
        return [
            Stage.of(self._blocks[term], *uses, where=envs)
            if isinstance(term, TorchTerm)
            else Stage(term.path, functools.partial(self._issue, f"Curriculum/{name}", term, envs), *uses)
            for name, term in self.bound_terms.items()
            if term not in self.schedules
        ]

    def issue(self, envs: ProxyArray) -> None:
        issue_each(self.stages(envs))

    def _issue(self, name: str, term: WarpTerm, envs: ProxyArray) -> None:
        code, record = self._context.code(), self._context.episodes
        call, indent = term.evaluate(code)
        if term in self._columns:
            code.add(f"{code.name(record.metrics)}[env, {self._columns[term]}] = float({call})", indent=indent)
        elif term.has_result:  # the episode's statistics have been taken by now
            sums, counts = map(code.name, record.tallies.arrays(name))
            code.add(
                f"{sums}[env] = {sums}[env] + float({call})", f"{counts}[env] = {counts}[env] + 1.0", indent=indent
            )
        else:
            code.add(call, indent=indent)
        code.issue(where=envs)
