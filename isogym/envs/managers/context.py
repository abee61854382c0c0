"""What an env's managers and terms share."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import torch
import warp as wp

from isogym.configs.base import children, is_cfg
from isogym.envs.clock import StepClock
from isogym.envs.edits import Fixed, Reader
from isogym.envs.episodes import Episodes
from isogym.envs.managers.binder import BoundEnv, TermBinder
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.live import LiveValues
from isogym.envs.preserve import preserved
from isogym.envs.settings import DeviceSettings, own_numbers
from isogym.envs.snapshots.attributes import is_users_object
from isogym.envs.stages import Stage
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.capture import TorchBlock, Trial
from isogym.sim.dispatch.bounds import reached_from

M = TypeVar("M")


class TermContext:
    """The env's arrays, the terms' live numbers, and the means to make Warp code and torch blocks."""

    def __init__(self, env: BoundEnv, reward_terms: Sequence[str], action_size: int | Callable[[], int]) -> None:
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
        self._cfg = env.cfg
        self.python_readers: list[Reader] = []
        """Each gives a part of the cfg that a term in torch is handed, and so reads as it is now."""
        self.warp_functions: list[wp.Function] = []
        """The task's own, and those of its terms."""
        self.before_step: list[Callable[[], None]] = []
        """Called on the host."""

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
        for call in self.before_step:
            call()
        if self._live and (self.env.device == "cpu" or not torch.cuda.is_current_stream_capturing()):
            self._live.sync()

    def keep_fixed(self, what: str, *readers: Any) -> None:
        """The arguments are those of `Fixed`."""
        if self.binder.refuses_late_edits:
            self.before_step.append(Fixed(what, *readers).check)

    def cfg_readers(self, has_python_hooks: bool) -> list[Reader]:
        """Together they give every value in the cfg that a step follows.

        Python code may read any field that the task adds to its cfg. Warp code reads the numbers that it names.
        """
        cfg, readers = self._cfg, [*self.python_readers, *([self._live.read] if self._live else [])]
        if has_python_hooks or self.python_readers:
            core = [kind for kind in type(cfg).__mro__ if kind.__module__.startswith("isogym.envs.")]
            fields = {name for kind in core for name in kind.__dataclass_fields__}  # type: ignore[attr-defined]
            own = [name for name in vars(cfg) if name not in fields]
            readers.append(lambda: [_without_core_cfgs(getattr(cfg, name)) for name in own])
        takers = [each for each in self.warp_functions if "cfg" in each.input_types]
        named = set(
            re.findall(r"\.(\w+)", " ".join(called.adj.source for each in takers for called in reached_from(each)))
        )
        numbers = own_numbers(cfg).keys() & named
        return [*readers, lambda: [getattr(cfg, name) for name in numbers]]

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
            self.settings = self.settings or DeviceSettings(self._cfg, env.device)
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
        if name == "markers" and not hasattr(env, name) and name not in env.scene:
            return env.sim.render_context.markers.pen
        if name != "binder" and hasattr(env, name):
            return getattr(env, name)
        if name in env.scene:
            return env.scene[name]
        if self.has_managers and name in children(self.binder.cfgs("commands")) and "commands" not in self._building:
            return self.commands.get_term(name)
        attributes = [each for each in vars(env) if not each.startswith("_")]
        raise unknown_name("parameter of a Warp function", name, [*provided, *env.scene.keys(), *attributes])


def _without_core_cfgs(value: object) -> object:
    """A task's cfg may hold one of isogym's, such as a robot's, which is read only when the scene is built."""
    module = type(value).__module__
    return None if is_cfg(value) and module.startswith("isogym.") and not module.startswith("isogym.tasks.") else value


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
