"""What runs a manager's terms: the core env under a facade, or a host for an env that calls its managers itself."""

import types
from collections.abc import Callable
from typing import Any

import torch
import warp as wp

from isogym.envs.managers.calls import TermCalls
from isogym.envs.managers.hooks import TermHooks
from isogym.envs.stages import issue_each
from isogym.errors import LifecycleError
from isogym.isaaclab.managers.binder import LabBinder
from isogym.sim import ProxyArray

_BUILT_AS = {"actions": "action_manager"}
"""Where the core's name of a manager is not that of its field."""


def draw_seed() -> int:
    """From torch's generator, so that seeding torch seeds the Warp terms too."""
    return int(torch.randint(2**62, ()))


class ManagerHost:
    """All that the layer's managers ask of the core."""

    binder: Any
    sim: Any
    _hooks: Any
    takes_managers = False

    def steps_through(self, field: str) -> bool:
        """Whether the env's own step runs that kind of manager, and keeps its log."""
        return False

    def build_manager(self, field: str, terms: dict[str, Any]) -> Any:
        """The step's manager of these terms, in place of any other."""
        if not self.takes_managers:
            raise LifecycleError(f"The manager of the {field} cannot be replaced once the env has been reset.")
        self.binder.terms[field], name = terms, _BUILT_AS.get(field, field)
        vars(self._hooks).pop(name, None)
        return getattr(self._hooks, name)

    def build_other_manager(self, field: str, terms: dict[str, Any], kind: Callable[[Any], Any]) -> Any:
        """One that the step does not run."""
        with self.binder.showing(field, terms):
            manager = kind(self._hooks.context)
        self.sync_terms()
        return manager

    def sync_terms(self) -> None:
        self._hooks.context.sync()

    def new_mask(self) -> ProxyArray:
        return self.sim.zeros(dtype=wp.bool)

    def begin_manual_step(self) -> None:
        """Python code is taking a step, part by part."""

    def end_manual_step(self) -> None:
        """Its rewards are known."""

    def run_part(self, part: str) -> None:
        """One part of a step, as `WarpHooks.stages_of` names it."""
        self.sim.dispatcher.replay(self._hooks.issue_part, part)

    def forget_histories(self, env_ids: Any) -> None:
        self._hooks.context.age.torch[slice(None) if env_ids is None else env_ids] = 0


def _manager(name: str) -> Any:
    return property(lambda host: getattr(host._hooks, name))


class OwnEnvHost(ManagerHost):
    """For a class of a project's own that has a `scene`, and for a direct env that makes managers of its own."""

    takes_managers = True
    action_manager, command_manager = _manager("action_manager"), _manager("commands")
    episodes = _manager("episodes")

    @classmethod
    def of(cls, env: Any) -> "OwnEnvHost":
        if "_manager_host" not in vars(env):
            env._manager_host = cls(env)
        return env._manager_host

    def __init__(self, env: Any) -> None:
        self._env, self.scene, self.sim = env, env.scene.core, env.scene.sim.core
        self.device, self.num_envs, self.physics_dt = self.sim.device, self.scene.num_envs, env.scene.physics_dt
        self.step_dt = getattr(env, "step_dt", self.physics_dt)
        self.cfg = types.SimpleNamespace(step_order="reset_first", has_time_limit=False, updates_once_a_step=False)
        self.binder = LabBinder(self, env)
        self._hooks = TermHooks(self)  # type: ignore[arg-type]
        self._calls, self._log = TermCalls(self._hooks.context), dict[str, float]()
        if not hasattr(env, "core_env"):
            self.sim.seed(draw_seed())

    @property
    def max_episode_length(self) -> int:
        return int(self._env.max_episode_length)

    @property
    def max_episode_length_s(self) -> float:
        return self._env.max_episode_length_s

    def build_manager(self, field: str, terms: dict[str, Any]) -> Any:
        manager = super().build_manager(field, terms)
        self.sim.dispatcher.invalidate()  # a part may have been recorded without it
        return manager

    def sync_terms(self) -> None:
        """Also takes up the env's own counters."""
        if (lengths := getattr(self._env, "episode_length_buf", None)) is not None:
            self.episodes.length.torch.copy_(lengths)
        if self._hooks.curriculum.schedules:
            self.count_steps(self._env.common_step_counter)
        self._hooks.sync()

    def count_steps(self, steps: int) -> None:
        self._hooks.context.clock.write(steps)

    def run_part(self, part: str) -> None:
        self.sync_terms()
        self.sim.dispatcher.replay(self._issue_part, part)

    def _issue_part(self, part: str) -> None:
        issue_each(self._hooks.commands.share_stages())
        self._hooks.issue_part(part)

    def call_term(self, function: Any, /, env_ids: Any = None, **params: Any) -> Any:
        self.sync_terms()
        return self._calls(function, env_ids, params)

    def logged(self, prefix: str) -> dict[str, float]:
        """What commands or curricula last gave for the log. This waits for the device."""
        self._log |= self.episodes.tallies.collect()
        return {key: value for key, value in self._log.items() if key.startswith(prefix)}


def host_of(env: Any, field: str = "events") -> Any:
    """What runs the terms of that field for an env, or for the one inside a Gymnasium wrapper."""
    env = getattr(env, "unwrapped", env)
    core = getattr(env, "core_env", None)
    return core if core is not None and core.steps_through(field) else OwnEnvHost.of(env)
