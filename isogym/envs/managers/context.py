"""What an env's managers and terms share."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import torch
import warp as wp

from isogym.configs.base import children
from isogym.envs.clock import StepClock
from isogym.envs.episodes import Episodes
from isogym.envs.managers.binder import TermBinder
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.fixed import Fixed
from isogym.envs.managers.live import LiveValues
from isogym.envs.preserve import preserved
from isogym.envs.protocol import Env
from isogym.envs.settings import DeviceSettings
from isogym.envs.snapshots.attributes import is_users_object
from isogym.envs.stages import Stage
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.capture import TorchBlock, Trial

M = TypeVar("M")


class TermContext:
    """The env's arrays, the terms' live numbers, and the means to make Warp code and torch blocks."""

    def __init__(self, env: Env, reward_terms: Sequence[str], action_size: int | Callable[[], int]) -> None:
        self.env, self.sim, self._action_size = env, env.sim, action_size
        self.binder: TermBinder = env.binder
        self.envs: tuple[Any, ...] = (env,) if self.binder.env is env else (env, self.binder.env)
        """The objects on which a task may keep a state."""
        self.episodes = Episodes(env.sim, reward_terms, self.binder.long_lengths)
        self.clock = StepClock(self.episodes.total_steps, env.sim.dispatcher)
        self.torch_parts: dict[str, object] = {}
        """Every term, modifier and noise model that runs in torch, by path."""
        self.settings: DeviceSettings | None = None
        self._live: LiveValues | None = None
        self._building: set[str] = set()
        self._fixed: list[Fixed] = []

    @property
    def live(self) -> LiveValues:
        self._live = self._live or LiveValues(self.env.device)
        return self._live

    @cached_property
    def actions(self) -> ProxyArray:
        size = self._action_size() if callable(self._action_size) else self._action_size
        return self.sim.zeros(size, contiguous=True)

    @cached_property
    def previous_actions(self) -> ProxyArray:
        return self.sim.zeros(self.actions.shape[1])

    @cached_property
    def age(self) -> ProxyArray:
        """Steps since the reset. Trainers stagger the episode's own count, so histories cannot use it."""
        return self.sim.zeros(dtype=wp.int32)

    @property
    def has_managers(self) -> bool:
        return hasattr(type(self.env), "command_manager")

    @property
    def commands(self) -> Any:
        if not self.has_managers:
            raise ConfigError("Only a ManagerBasedRLEnv has commands.")
        return self.env.command_manager  # type: ignore[attr-defined]

    def build(self, field: str, manager: Callable[["TermContext"], M]) -> M:
        """Managers are built when they are first asked for, which a term may do as it is built."""
        if field in self._building:
            raise ConfigError(f"The manager of the {field} was asked for while its own terms were being built.")
        self._building.add(field)
        try:
            return manager(self)
        finally:
            self._building.remove(field)

    def sync(self) -> None:
        """Upload the numbers that have changed."""
        if self.settings:
            self.settings.sync()
        for each in self._fixed:
            each.check()
        if self._live and (self.env.device == "cpu" or not torch.cuda.is_current_stream_capturing()):
            self._live.sync()

    def keep_fixed(self, what: str, *readers: Any) -> None:
        """The arguments are those of `Fixed`."""
        if self.binder.refuses_late_edits:
            self._fixed.append(Fixed(what, *readers))

    def add_metric(self, name: str) -> int:
        """A new column of `episodes.metrics`. Add it before the first step."""
        self.episodes.name_columns(self.episodes.term_names, [*self.episodes.metric_names, name])
        return len(self.episodes.metric_names) - 1

    def code(self, lanes: int = 0) -> TermCode:
        return TermCode(self.sim, self.live.array, lanes)

    def block(
        self, name: str, function: Callable[..., object], *, is_early: bool = False, trial: Trial | None = None
    ) -> TorchBlock:
        """Torch code for a stage. `is_early` says that it runs before the step is counted."""
        function = function if is_early else self.clock.past_count(function)
        return TorchBlock(self.sim.dispatcher, name, function, trial=trial, step_counts=self.clock.nearby)

    def lookup(self, name: str) -> Any:
        """The value of a Warp function's parameter."""
        env = self.env
        if name == "cfg":
            self.settings = self.settings or DeviceSettings(env.cfg, env.device)
            return self.settings.shared
        if name == "actions" or (name == "previous_actions" and self.has_managers):
            return getattr(self, name)
        if name == "terrain" and self.has_managers:
            return next(iter(env.scene.terrains.values()), None)
        provided = {
            "rng": env.sim.rng,
            "terminated": self.episodes.terminated,
            "truncated": self.episodes.truncated,
            "episode_length": self.episodes.length,
        }
        if name in provided:
            return provided[name]
        if name == "ground" and not hasattr(env, name):
            return env.sim.ground
        if name == "mechanisms" and not hasattr(env, name) and name not in env.scene:
            return env.sim.mechanisms
        if name != "binder" and hasattr(env, name):
            return getattr(env, name)
        if name in env.scene:
            return env.scene[name]
        if self.has_managers and name in children(self.binder.cfgs("commands")) and "commands" not in self._building:
            return self.commands.get_term(name)
        attributes = [each for each in vars(env) if not each.startswith("_")]
        raise unknown_name("parameter of a Warp function", name, [*provided, *env.scene.keys(), *attributes])


class ObservingBlock:
    """Torch code that fills `outputs`, and may advance a state on the env or on one of its `owners`."""

    def __init__(
        self,
        context: TermContext,
        name: str,
        function: Callable[[], object],
        outputs: Iterable[torch.Tensor],
        owners: Iterable[object],
    ) -> None:
        env, others = context.env, [*context.envs, *filter(is_users_object, owners)]
        trial = Trial(list(outputs), lambda: preserved(env, context.binder.skipped(), others))
        self._real = context.block(name, function)
        self._dry = context.block(f"{name} for final_obs", function, trial=trial)

    def stage(self, envs: ProxyArray | None, is_dry: bool) -> Stage:
        """Only the rows of `envs` are needed."""
        block, written = (self._dry, "final_obs") if is_dry else (self._real, "observations")
        return Stage.of(block, ("state",), (written,), when=envs)
