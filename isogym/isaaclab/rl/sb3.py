"""`isaaclab_rl.sb3`."""

import functools
import math
import operator
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.rl.env_types import check_env_type

__all__ = ["Sb3VecEnvWrapper", "process_sb3_cfg"]

_SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf")


def process_sb3_cfg(cfg: dict[str, Any], num_envs: int | None = None) -> dict[str, Any]:
    """Turn a YAML file's settings into PPO's arguments, in place: "nn.ELU", "lin_0.001" and `n_minibatches`."""
    _load_layers(cfg)
    for name in _SCHEDULED:
        if isinstance(cfg.get(name), str):
            cfg[name] = functools.partial(operator.mul, float(cfg[name].rpartition("_")[2]))  # by the share left
    if "n_minibatches" in cfg:
        if num_envs is None:
            raise ConfigError("n_minibatches needs process_sb3_cfg's num_envs.")
        cfg["batch_size"] = cfg.get("n_steps", 2048) * num_envs // cfg.pop("n_minibatches")
    return cfg


def _load_layers(cfg: dict[str, Any]) -> None:
    for name, value in cfg.items():
        if isinstance(value, dict):
            _load_layers(value)
        elif isinstance(value, str) and value.startswith("nn."):
            cfg[name] = getattr(torch.nn, value.removeprefix("nn."))


def _on_host(values: Any) -> Any:
    """A copy, since the env reuses its buffers."""
    if isinstance(values, Mapping):
        return {name: _on_host(each) for name, each in values.items()}
    return values.detach().to("cpu", copy=True).numpy()


class Sb3VecEnvWrapper(VecEnv):
    """Gives the "policy" group. Unbounded actions get `action_bounds`: by default 1 in 3.0, and 100 in 2.x.

    Without `fast_variant`, an ended episode's info also holds the env's log.
    """

    def __init__(self, env: Any, fast_variant: bool = True, action_bounds: tuple[float, float] | None = None) -> None:
        check_env_type(env)
        low, high = action_bounds or ((-100.0, 100.0) if versions.is_2x() else (-1.0, 1.0))
        if not -math.inf < low < high < math.inf:
            raise ConfigError(f"action_bounds must be finite and in rising order, got {action_bounds}.")
        self.env, self.fast_variant, bare = env, fast_variant, env.unwrapped
        self.sim_device, actions = bare.device, bare.single_action_space
        if isinstance(actions, gym.spaces.Box) and not actions.is_bounded():
            actions = gym.spaces.Box(low, high, actions.shape)
        self._returns, self._lengths = np.zeros(bare.num_envs), np.zeros(bare.num_envs, int)
        super().__init__(bare.num_envs, bare.single_observation_space["policy"], actions)

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    def get_episode_rewards(self) -> list[float]:
        return self._returns.tolist()

    def get_episode_lengths(self) -> list[int]:
        return self._lengths.tolist()

    def seed(self, seed: int | None = None) -> list[int]:
        return [self.unwrapped.seed(-1 if seed is None else seed)] * self.num_envs

    def reset(self) -> Any:
        self._returns[:] = self._lengths[:] = 0
        return _on_host(self.env.reset()[0]["policy"])

    def step_async(self, actions: Any) -> None:
        self._actions = torch.as_tensor(actions, dtype=torch.float32, device=self.sim_device)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        groups, *outcome, extras = self.env.step(self._actions)
        observations, (rewards, terminated, truncated) = _on_host(groups["policy"]), map(_on_host, outcome)
        ended, infos = terminated | truncated, [dict[str, Any]() for _ in range(self.num_envs)]
        self._returns += rewards
        self._lengths += 1
        if ended.any():
            last = _on_host(extras["final_obs"]["policy"]) if "final_obs" in extras else observations
            log = {} if self.fast_variant else dict(extras.get("log", {}))
            for index in np.flatnonzero(ended):
                infos[index] = {
                    "episode": {"r": self._returns[index], "l": self._lengths[index], **log},
                    "TimeLimit.truncated": not terminated[index],
                    "terminal_observation": (
                        {name: each[index] for name, each in last.items()} if isinstance(last, dict) else last[index]
                    ),
                }
        self._returns[ended] = self._lengths[ended] = 0
        return observations, rewards, ended, infos

    def close(self) -> None:
        self.env.close()

    # One object stands for all the envs.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> Any:
        value, rows = getattr(self.unwrapped, attr_name), list(self._get_indices(indices))
        return _on_host(value[rows]) if isinstance(value, torch.Tensor) else [value] * len(rows)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> Any:
        return getattr(self.env, method_name)(*arguments, **options)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
