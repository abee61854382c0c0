"""Command terms: goals that each env redraws from time to time."""

import abc
import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar

import torch
import warp as wp

from isogym.configs import MISSING, configclass
from isogym.configs.base import resolve_type
from isogym.configs.checks import require_range
from isogym.envs.managers.cfg import SceneEntityCfg, members
from isogym.envs.managers.events import Timer
from isogym.envs.managers.terms import naming
from isogym.errors import unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, under

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks


@configclass
class CommandTermCfg:
    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    asset_name: str = "robot"
    resampling_time_range: tuple[float, float] = MISSING
    debug_vis: bool = dataclasses.field(default=False, kw_only=True)
    """Accepted for ported tasks."""

    def check(self) -> None:
        require_range(resampling_time_range=self.resampling_time_range)


class CommandTerm(abc.ABC):
    """Each `issue_` method sends per-env Warp functions to `run`."""

    size: ClassVar[int]
    error_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, cfg: Any, hooks: "TermHooks", path: str) -> None:
        self.cfg, self.path, self.live = cfg, path, hooks.live
        self.sim, self.run = hooks.env.sim, hooks.env.sim.dispatcher.run
        self.asset = hooks.env.scene[SceneEntityCfg(cfg.asset_name).resolved(hooks.env.scene).name]
        self.command, self.errors = self.sim.zeros(self.size), self.sim.zeros(len(self.error_names))
        """`errors` is logged as each episode ends."""
        self.timer = Timer(hooks, f"{path}.resampling_time_range", lambda: cfg.resampling_time_range)

    def saved_arrays(self) -> Saved:
        return {"command": self.command, "errors": self.errors, "time_left": self.timer.time_left}

    @abc.abstractmethod
    def issue_resample(self, envs: ProxyArray) -> None: ...

    def issue_update(self, envs: ProxyArray | None) -> None:  # noqa: B027
        """Follow the robot: after each step, and after a reset."""

    def issue_measure(self, steps: ProxyArray) -> None:  # noqa: B027
        """Update `errors`, before the rewards. `steps` counts the episode's, this one included."""


@wp.func(inline=True)
def _log(env: int, errors: wp.array2d[float], metrics: wp.array2d[float], first: int) -> None:
    for index in range(errors.shape[1]):
        metrics[env, first + index] = errors[env, index]


class CommandManager:
    def __init__(self, hooks: "TermHooks") -> None:
        self._hooks, self._columns = hooks, dict[CommandTerm, list[int]]()
        self.terms: dict[str, CommandTerm] = {}
        for name, cfg in members(hooks.env.cfg.commands, CommandTermCfg, "commands").items():
            with naming(f"commands.{name}"):
                self.terms[name] = term = resolve_type(cfg.class_type)(cfg, hooks, f"commands.{name}")
            self._columns[term] = [hooks.add_metric(f"Metrics/{name}/{error}") for error in term.error_names]

    @property
    def active_terms(self) -> list[str]:
        return list(self.terms)

    def get_term(self, name: str | None) -> CommandTerm:
        """None means the only one."""
        if name is None and len(self.terms) == 1:
            return next(iter(self.terms.values()))
        if name not in self.terms:
            raise unknown_name("command_name", name, self.terms)
        return self.terms[name]

    def get_command(self, name: str) -> torch.Tensor:
        return self.get_term(name).command.torch

    def saved_arrays(self) -> Saved:
        return {
            name: each for term in self.terms.values() for name, each in under(term.path, term.saved_arrays()).items()
        }

    def issue_measure(self) -> None:
        for term, columns in self._columns.items():
            if columns:
                term.issue_measure(self._hooks.age)
                term.run(_log, term.errors, self._hooks.episodes.metrics, columns[0])

    def issue_step(self) -> None:
        for term in self.terms.values():
            term.timer.issue_step()
            term.issue_resample(term.timer.is_due)
            term.issue_update(None)

    def issue_reset(self, envs: ProxyArray) -> None:
        for term in self.terms.values():
            term.timer.issue_restart(envs)
            term.issue_resample(envs)
            term.issue_update(envs)
