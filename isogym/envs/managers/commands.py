"""Command terms: goals that each env redraws from time to time."""

import abc
import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, ClassVar

import torch
import warp as wp

from isogym.configs import MISSING, configclass
from isogym.configs.base import resolve_type
from isogym.configs.checks import require_range
from isogym.envs.managers.actions import require_warp_constructor
from isogym.envs.managers.cfg import SceneEntityCfg, members
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.events import Timer
from isogym.envs.managers.terms import naming
from isogym.envs.managers.torch_commands import TorchCommandStages, TorchCommandTerm
from isogym.envs.stages import Stage, issue_each
from isogym.errors import ConfigError, unknown_name
from isogym.rendering import Marks, ShownEnv
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, under

NEVER = (1e9, 1e9)
"""As the time after which a command is drawn again, or an interval event comes."""


@configclass
class CommandTermCfg:
    """The settings that all command terms share."""

    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    asset_name: str = "robot"
    """The scene's entity that the command is for."""
    resampling_time_range: tuple[float, float] = MISSING
    """The least and the most seconds for which an env keeps a command."""
    debug_vis: bool = dataclasses.field(default=False, kw_only=True)
    """Whether videos and recordings show the markers that the term's `draw_markers` gives."""
    live_fields: ClassVar[tuple[str, ...]] = ("debug_vis",)

    def check(self) -> None:
        require_range(resampling_time_range=self.resampling_time_range)


class CommandTerm(abc.ABC):
    """A command in Warp. Each `issue_` method sends per-env Warp functions to `run`.

    A subclass states the `size` of its `command`, `[N, size]`, and the `error_names` of the columns of `errors`.
    """

    size: ClassVar[int]
    error_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, cfg: Any, hooks: TermContext, path: str) -> None:
        self.cfg, self.path, self.live = cfg, path, hooks.live
        self.sim, self.run = hooks.env.sim, hooks.env.sim.dispatcher.run
        self.asset = hooks.env.scene[SceneEntityCfg(cfg.asset_name).resolved(hooks.env.scene).name]
        self.command, self.errors = self.sim.zeros(self.size), self.sim.zeros(len(self.error_names))
        """`errors` is logged as each episode ends."""
        self.timer = Timer(hooks, f"{path}.resampling_time_range", lambda: cfg.resampling_time_range)

    def saved_arrays(self) -> Saved:
        """The per-env arrays that a snapshot keeps, by name. A subclass adds its own."""
        return {"command": self.command, "errors": self.errors, "time_left": self.timer.time_left}

    @abc.abstractmethod
    def issue_resample(self, envs: ProxyArray) -> None:
        """Draw new commands for the envs of this mask."""

    def issue_update(self, envs: ProxyArray | None) -> None:  # noqa: B027
        """Follow the robot: after each step, and after a reset."""

    def issue_measure(self, steps: ProxyArray) -> None:  # noqa: B027
        """Update `errors`, before the rewards. `steps` counts the episode's, this one included."""

    def draw_markers(self, shown: ShownEnv) -> Iterable[Marks]:
        """The marks that show one env's command, in world coordinates. A command in torch may have this too."""
        return ()


@wp.func(inline=True)
def _log(env: int, errors: wp.array2d[float], metrics: wp.array2d[float], first: int) -> None:
    for index in range(errors.shape[1]):
        metrics[env, first + index] = errors[env, index]


class CommandManager:
    """`env.command_manager`: the env's command terms, by name."""

    def __init__(self, hooks: TermContext) -> None:
        self._context, self._columns = hooks, dict[CommandTerm, list[int]]()
        self._in_torch: dict[Any, TorchCommandStages] = {}
        self.terms: dict[str, Any] = {}
        for name, cfg in members(hooks.binder.cfgs("commands"), CommandTermCfg, "commands").items():
            with naming(f"commands.{name}"):
                self._add(name, cfg)
            self._add_markers(name, self.terms[name])

    def _add_markers(self, name: str, term: Any) -> None:
        if getattr(type(term), "draw_markers", CommandTerm.draw_markers) is not CommandTerm.draw_markers:
            markers = self._context.sim.render_context.markers
            markers.add(f"Command {name}", term.draw_markers, lambda: term.cfg.debug_vis, starts_ticked=True)

    def _add(self, name: str, cfg: Any) -> None:
        context, kind, path = self._context, resolve_type(cfg.class_type), f"commands.{name}"
        if isinstance(kind, type) and issubclass(kind, TorchCommandTerm):
            term = self.terms[name] = context.binder.instantiate(kind, cfg)
            self._in_torch[term] = TorchCommandStages(context, name, term)
            return
        require_warp_constructor(kind, TorchCommandTerm, cfg, context, path)
        term = self.terms[name] = kind(cfg, context, path)
        self._columns[term] = [context.add_metric(f"Metrics/{name}/{error}") for error in term.error_names]

    @property
    def active_terms(self) -> list[str]:
        """The terms' names."""
        return list(self.terms)

    def get_term(self, name: str | None) -> Any:
        """The term of this name. None means the only one."""
        if name is None and len(self.terms) == 1:
            return next(iter(self.terms.values()))
        if name not in self.terms:
            raise unknown_name("command_name", name, self.terms)
        return self.terms[name]

    def get_command(self, name: str) -> torch.Tensor:
        """A term's present commands, `[N, size]`, as a live view."""
        command = self.get_term(name).command
        return command.torch if isinstance(command, ProxyArray) else command

    def array(self, name: str | None, field: str) -> ProxyArray:
        """A term's "command" or "errors", for Warp terms."""
        if (term := self.get_term(name)) not in self._in_torch:
            return getattr(term, field)
        if field != "command":
            raise ConfigError("A command in torch has no command_errors. Read its `metrics` in a torch term.")
        return self._in_torch[term].shared_command()

    def share(self, name: str | None) -> None:
        """Renew what `array` gave, if the term is in torch."""
        if (term := self.get_term(name)) in self._in_torch:
            self._in_torch[term].share()

    def share_stages(self) -> list[Stage]:
        """The same for all, as stages."""
        return [stage for each in self._in_torch.values() for stage in each.share_stages()]

    def saved_arrays(self) -> Saved:
        return {name: each for term in self._columns for name, each in under(term.path, term.saved_arrays()).items()}

    def measure_stages(self) -> list[Stage]:
        """Of the Warp terms, before the rewards."""
        return [
            Stage(f"{term.path}.metrics", functools.partial(self._issue_measure, term), ("state", "commands"), ("log",))
            for term, columns in self._columns.items()
            if columns
        ]

    def stages(self) -> list[Stage]:
        """The Warp terms' step."""
        uses = ("timers", "state"), ("commands", "timers")
        return [Stage(term.path, functools.partial(_issue_step, term), *uses) for term in self._columns]

    def torch_stages(self) -> list[Stage]:
        """The torch terms' step. It follows the resets, as their update cannot run for some envs alone."""
        return [stage for each in self._in_torch.values() for stage in each.stages()]

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        uses, stages = (("done", "state"), ("commands", "timers")), []
        for term in self.terms.values():
            if term in self._in_torch:
                stages += self._in_torch[term].reset_stages(envs)
            else:
                stages.append(Stage(f"{term.path}.reset", functools.partial(_issue_reset, term, envs), *uses))
        return stages

    def issue_measure(self) -> None:
        issue_each(self.measure_stages())

    def issue_step(self) -> None:
        issue_each(self.stages() + self.torch_stages())

    def issue_reset(self, envs: ProxyArray) -> None:
        issue_each(self.reset_stages(envs))

    def _issue_measure(self, term: CommandTerm) -> None:
        term.issue_measure(self._context.age)
        term.run(_log, term.errors, self._context.episodes.metrics, self._columns[term][0])


def _issue_step(term: CommandTerm) -> None:
    term.timer.issue_step()
    term.issue_resample(term.timer.is_due)
    term.issue_update(None)


def _issue_reset(term: CommandTerm, envs: ProxyArray) -> None:
    term.timer.issue_restart(envs)
    term.issue_resample(envs)
    term.issue_update(envs)
