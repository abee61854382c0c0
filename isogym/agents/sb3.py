"""An env as Stable-Baselines3 takes it."""

import time
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from isogym.envs import NumpyVectorEnv


class Sb3VecEnvWrapper(VecEnv):
    """An env as Stable-Baselines3's `VecEnv`, in NumPy. It gives the "policy" group.

    Stable-Baselines3 needs bounded actions: for SAC and TD3, pass `action_bound=1`.
    """

    def __init__(self, env: Any, action_bound: float = 100.0) -> None:
        self._numpy, self._env = NumpyVectorEnv(env, "same_step", action_bound=action_bound), env.unwrapped
        self._began = time.time()
        super().__init__(env.num_envs, self._numpy.single_observation_space, self._numpy.single_action_space)

    def reset(self) -> np.ndarray:
        """Resets every env, with the first seed that `seed` was given, and returns the observations."""
        observations, _ = self._numpy.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        """Keeps the `[N, actions]` array for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """Steps every env. The info of one that ended has its last observation, and its episode's return and length."""
        observations, rewards, terminated, truncated, info = self._numpy.step(self._actions)
        ended, infos = terminated | truncated, [dict[str, Any]() for _ in range(self.num_envs)]
        if ended.any():
            returns, lengths = self._env.episodes.last_return.numpy(), self._env.episodes.last_length.numpy()
            for index in np.flatnonzero(ended):
                infos[index] = {
                    "terminal_observation": info["final_obs"][index],
                    "TimeLimit.truncated": not (terminated[index] or self._env.cfg.is_finite_horizon),
                    "is_success": bool(info["final_info"]["is_success"][index]),
                    "episode": {"r": float(returns[index]), "l": int(lengths[index]), "t": time.time() - self._began},
                }
        return observations, rewards, ended, infos

    def close(self) -> None:
        """Closes the env."""
        self._numpy.close()

    # One object stands for all the envs.

    def _for_each(self, value: Any, indices: VecEnvIndices) -> list[Any]:
        return [value for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of the one batched env, repeated for each index."""
        return self._for_each(getattr(self._env, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Sets an attribute of the one batched env, and so for every index."""
        setattr(self._env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        """Calls a method of the one batched env once, and repeats its result for each index."""
        return self._for_each(getattr(self._env, method_name)(*arguments, **options), indices)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """True only for `Monitor`, since it reports episodes as one does."""
        return self._for_each(wrapper_class is Monitor, indices)
