"""Command terms on tensors, and their stages."""

import abc
from typing import Any

import torch
import warp as wp
from torch import Tensor

from isogym.envs.managers.cfg import ManagerTermBase
from isogym.envs.managers.context import TermContext
from isogym.envs.stages import Stage
from isogym.sim import ProxyArray


class TorchCommandTerm(ManagerTermBase, abc.ABC):
    """A command on tensors. Its cfg's `class_type` names it, and it is made as `class_type(cfg, env)`.

    The env runs the parts of `compute` and `reset` as separate stages, unless a subclass overrides those.
    """

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.metrics: dict[str, Tensor] = {}
        """`[N]` values that are logged and zeroed as each episode ends."""
        self.time_left = torch.zeros(self.num_envs, device=self.device)
        """Until each env's next draw, s."""
        self.command_counter = torch.zeros(self.num_envs, dtype=torch.long, device=self.device)
        """Draws in this episode."""

    @property
    @abc.abstractmethod
    def command(self) -> Tensor:
        """`[N, size]`."""

    @abc.abstractmethod
    def _resample_command(self, env_ids: Any) -> None:
        """Draw new goals for these envs."""

    @abc.abstractmethod
    def _update_command(self) -> None:
        """Follow the robots, once a step."""

    @abc.abstractmethod
    def _update_metrics(self) -> None:
        """Once a step, before any draw."""

    def compute(self, dt: float) -> None:
        """One step of `dt` seconds, for all envs."""
        self._update_metrics()
        self.time_left -= dt
        if len(due := (self.time_left <= 0).nonzero()[:, 0]):
            self._resample(due)
        self._update_command()

    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        """Begin new episodes. Returns the means of their metrics, for the log."""
        env_ids = torch.arange(self.num_envs, device=self.device) if env_ids is None else env_ids
        means = {name: values[env_ids].float().mean() for name, values in self.metrics.items()}
        self._clear(env_ids)
        self._resample(env_ids)
        return means

    def _clear(self, env_ids: Any) -> None:
        for values in self.metrics.values():
            values[env_ids] = 0
        self.command_counter[env_ids] = 0

    def _resample(self, env_ids: Any) -> None:
        shortest, longest = self.cfg.resampling_time_range
        self.time_left[env_ids] = shortest + (longest - shortest) * torch.rand_like(self.time_left[env_ids])
        self._resample_command(env_ids)
        self.command_counter[env_ids] += 1


class TorchCommandStages:
    """Each part is a block of its own, so one that cannot be captured leaves the others fast."""

    def __init__(self, context: TermContext, name: str, term: TorchCommandTerm) -> None:
        self._context, self._term, self.path, self._logged_as = context, term, f"commands.{name}", f"Metrics/{name}"
        self._dt, self._due = context.env.step_dt, context.sim.zeros(dtype=wp.bool)
        self._shared: ProxyArray | None = None
        context.torch_parts[self.path] = term
        context.python_readers.append(lambda: term.cfg)
        parts: dict[str, Any] = {
            "metrics": lambda: term._update_metrics(),
            "timer": self._count_down,
            "resample": lambda env_ids: term._resample(env_ids),
            "update": self._update,
            "compute": self._compute,
            "share": self.share,
            "log": self._log,
            "reset": self._reset,
        }
        self._blocks = {part: context.block(f"{self.path}.{part}", function) for part, function in parts.items()}

    def _inherits(self, method: str) -> bool:
        return getattr(type(self._term), method) is getattr(TorchCommandTerm, method)

    def shared_command(self) -> ProxyArray:
        """A copy at a fixed address, for Warp terms. It is renewed ahead of each group of them."""
        if self._shared is None:
            self._shared = self._context.sim.zeros(self._term.command[0].numel())
            self.share()
        return self._shared

    def stages(self) -> list[Stage]:
        blocks = self._blocks
        if not self._inherits("compute"):
            return [Stage.of(blocks["compute"], ("timers", "state"), ("commands", "timers", "log"))]
        return [
            Stage.of(blocks["metrics"], ("state", "commands"), ("log",)),
            Stage.of(blocks["timer"], ("timers",), ("timers",)),
            Stage.of(blocks["resample"], ("timers", "state"), ("commands", "timers"), where=self._due),
            Stage.of(blocks["update"], ("state",), ("commands",)),
        ]

    def share_stages(self) -> list[Stage]:
        """For what a script or another term has written to the command."""
        return [] if self._shared is None else [Stage.of(self._blocks["share"], ("commands",), ("commands",))]

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        """Resets draw with the timer's own block, which they so have checked long before a wait is over."""
        draw = self._blocks["resample" if self._inherits("reset") else "reset"]
        log = [Stage.of(self._blocks["log"], ("done",), ("log",), where=envs)] if self._inherits("reset") else []
        return [*log, Stage.of(draw, ("done", "state"), ("commands", "timers"), where=envs)]

    def _count_down(self) -> None:
        self._term.time_left -= self._dt
        self._due.torch.copy_(self._term.time_left <= 0)

    def _update(self) -> None:
        self._term._update_command()
        self.share()

    def _compute(self) -> None:
        self._term.compute(self._dt)
        self.share()

    def _log(self, env_ids: Tensor) -> None:
        for key, values in self._term.metrics.items():
            rows = values[env_ids].float()
            rows = rows.flatten(1).mean(1) if rows.ndim > 1 else rows
            self._context.episodes.tallies.add(f"{self._logged_as}/{key}", env_ids, rows)
        self._term._clear(env_ids)

    def _reset(self, env_ids: Tensor) -> None:
        for key, value in (self._term.reset(env_ids) or {}).items():
            self._context.episodes.tallies.add(f"{self._logged_as}/{key}", env_ids, value)

    def share(self) -> None:
        """Bring the Warp terms' copy up to date."""
        if self._shared is not None:
            self._shared.torch.copy_(self._term.command.reshape(self._shared.shape))
