"""An env as rsl_rl's runners take it."""

from collections import ChainMap
from typing import Any

import gymnasium as gym
import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict
from torch import Tensor

from isogym.envs.numpy_env import unwrap


class RslRlVecEnvWrapper(VecEnv):
    """Resets the env, and hands its observations over without a copy."""

    def __init__(self, env: Any, clip_actions: float | None = None) -> None:
        self.env, self.unwrapped, self.clip_actions = env, unwrap(env), clip_actions
        self.num_envs, self.device, self.cfg = env.num_envs, self.unwrapped.device, self.unwrapped.cfg
        self.num_actions = gym.spaces.flatdim(env.single_action_space)
        self.max_episode_length = self.unwrapped.max_episode_length
        self._reported: object = None
        self.reset()

    @property
    def episode_length_buf(self) -> Tensor:
        """The steps that each env has taken in its episode, `[N]`."""
        return self.unwrapped.episode_length_buf

    @episode_length_buf.setter
    def episode_length_buf(self, lengths: Tensor) -> None:
        self.unwrapped.episode_length_buf = lengths

    def _batch(self, groups: dict[str, Tensor]) -> TensorDict:
        return TensorDict(groups, batch_size=[self.num_envs])

    def get_observations(self) -> TensorDict:
        """The latest observations, by group, each `[N, ...]`."""
        return self._batch(self._observations)

    def keep_observations(self, observations: TensorDict) -> None:
        """After steps that a graph took, of which this wrapper saw nothing."""
        self._observations = dict(observations.clone().items())

    def capture_obstacle(self) -> str | None:
        """Why no graph can hold a step of this env, or None if one can."""
        if self.env is not self.unwrapped:
            return f"the wrapper {type(self.env).__name__} runs in Python"
        return self.unwrapped.stepper.capture_obstacle()

    def rollout_log(self) -> dict[str, Any]:
        """The task's own values, and the statistics of the episodes that ended since the last call."""
        return {**self.unwrapped.extras.get("log", {}), **self.unwrapped.episodes.log}

    def reset(self) -> tuple[TensorDict, dict[str, Any]]:
        """Reset every env, and return the observations and `info`."""
        self._observations, info = self.env.reset()
        return self.get_observations(), info

    def step(self, actions: Tensor) -> tuple[TensorDict, Tensor, Tensor, dict[str, Any]]:
        """Takes actions `[N, num_actions]`. Returns the observations, rewards `[N]`, ends `[N]` and rsl_rl's extras."""
        if self.clip_actions is not None:
            actions = actions.clamp(-self.clip_actions, self.clip_actions)
        self._observations, reward, terminated, truncated, info = self.env.step(
            actions.reshape(-1, *self.env.single_action_space.shape or ())
        )
        extras: dict[str, Any] = {"log": self._log(info["log"])}
        if not self.cfg.is_finite_horizon:
            extras["time_outs"] = torch.gt(truncated, terminated)
        if "final_obs" in info:
            extras["final_obs"] = self._batch(info["final_obs"])
        return self.get_observations(), reward, info["_episode"], extras

    def _log(self, log: Any) -> Any:
        """The task's own values at each step, and the episode statistics once for each time that they are read."""
        *own, statistics = getattr(log, "maps", [log])
        unread = [] if statistics is self._reported else [statistics]
        self._reported = statistics
        return ChainMap({}, *own, *unread)  # rsl_rl writes into what it is given

    def close(self) -> None:
        """Close the env."""
        self.env.close()
