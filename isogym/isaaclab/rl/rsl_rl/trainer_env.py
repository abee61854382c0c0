"""A script's wrapped env, as the installed rsl_rl and the captured runner take it."""

import types
from typing import Any

import gymnasium as gym
from tensordict import TensorDict
from torch import Tensor

from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper as CoreWrapper
from isogym.isaaclab.app.devices import usable_device
from isogym.isaaclab.envs.base import EnvFacade
from isogym.isaaclab.rl.rsl_rl.observations import as_groups
from isogym.isaaclab.rl.rsl_rl.wrapper import RslRlVecEnvWrapper
from isogym.isaaclab.scene import InteractiveScene
from isogym.isaaclab.sim.context import SimulationContext

_PASSIVE_STEPS = (gym.Wrapper.step, gym.wrappers.OrderEnforcing.step, gym.wrappers.PassiveEnvChecker.step)


def is_on_the_layer(env: Any) -> bool:
    """One of the layer's envs in any wrappers, or a project's own `VecEnv` around the layer's scene."""
    parts = getattr(getattr(env, "unwrapped", env), "__dict__", {}).values()
    return any(isinstance(each, SimulationContext | InteractiveScene) for each in parts)


def _flat_groups(observations: Any, extras: Any = None) -> TensorDict:
    """Without the groups that are dicts by term, which rsl_rl can neither store nor read."""
    groups = as_groups(observations, extras)
    nested = [name for name, group in groups.items() if not isinstance(group, Tensor)]
    return groups.exclude(*nested) if nested else groups


class _OwnEnv:
    """What the captured runner sets on a core env, for an env that has none."""

    def __init__(self, env: Any) -> None:
        self._env, self.device, self.stepper = env, env.device, types.SimpleNamespace()

    @property
    def episode_length_buf(self) -> Tensor:
        return self._env.episode_length_buf

    @episode_length_buf.setter
    def episode_length_buf(self, lengths: Tensor) -> None:
        self._env.episode_length_buf = lengths


class TrainerEnv(CoreWrapper):
    """`outer` is the script's env, of any class and any version's layout. `unwrapped` is its core env, if any."""

    unwrapped: Any
    cfg: Any

    def __init__(self, outer: Any) -> None:
        self.outer, self.facade = outer, getattr(outer, "unwrapped", outer)
        self.env = self.unwrapped = getattr(self.facade, "core_env", None) or _OwnEnv(outer)
        self.num_envs, self.num_actions = outer.num_envs, outer.num_actions
        self.device = usable_device(self.unwrapped.device)
        self.cfg, self.max_episode_length = getattr(self.facade, "cfg", {}), int(outer.max_episode_length)
        self._steps, self._last_log = 0, dict[str, Any]()
        self.steps_between_logs: int | None = None
        """For the stock runner, which takes the log from `step`."""

    @property
    def clip_actions(self) -> float | None:  # type: ignore[override]
        return getattr(self.outer, "clip_actions", None)

    def get_observations(self) -> TensorDict:
        if getattr(self.outer.get_observations, "__func__", None) is RslRlVecEnvWrapper.get_observations:
            return _flat_groups(self.facade.obs_buf)
        return _flat_groups(self.outer.get_observations())

    def keep_observations(self, observations: TensorDict) -> None:
        if not self._python_step():
            self.facade.obs_buf = self.facade.obs_buf | observations.clone().to_dict()

    def reset(self) -> tuple[TensorDict, dict[str, Any]]:
        observations, extras = self.outer.reset()
        return _flat_groups(observations, extras), extras

    def step(self, actions: Tensor) -> tuple[TensorDict, Tensor, Tensor, dict[str, Any]]:
        observations, rewards, dones, extras = self.outer.step(actions)
        groups = _flat_groups(observations, extras)
        extras, self._steps = dict(extras), self._steps + 1
        self._last_log = log = extras.pop("episode" if "episode" in extras else "log", {})
        if self.steps_between_logs and (isinstance(log, dict) or self._steps % self.steps_between_logs == 0):
            extras["log"] = dict(log)  # a term-based env's waits for the device, and covers all steps since
        return groups, rewards, dones, extras

    def rollout_log(self) -> dict[str, Any]:
        return dict(self._last_log) if self._python_step() else self.facade.read_log()

    def capture_obstacle(self) -> str | None:
        return self._python_step() or super().capture_obstacle()

    def _python_step(self) -> str | None:
        """What between the trainer and the core env has to run at each step."""
        if not isinstance(self.facade, EnvFacade):
            return f"{type(self.facade).__name__} has a step of its own"
        layer, passive = self.outer, (RslRlVecEnvWrapper.step, *_PASSIVE_STEPS)
        while layer is not self.facade:
            if getattr(layer.step, "__func__", None) not in passive:
                return f"the wrapper {type(layer).__name__} runs in Python"
            layer = layer.env
        return self.facade.steps_in_python
