"""Isaac Lab's `RslRlVecEnvWrapper`."""

import operator
from typing import Any

import gymnasium as gym
import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict
from torch import Tensor

from isogym.isaaclab import versions
from isogym.isaaclab.rl.env_types import check_env_type
from isogym.isaaclab.rl.rsl_rl.observations import ObservationPair, PolicyObservations


def _inner(path: str) -> Any:
    return property(operator.attrgetter(f"env.{path}"))


class RslRlVecEnvWrapper(VecEnv):
    """Resets the env. `time_outs` holds each truncated env, also one that terminated in the same step.

    Until Isaac Lab 2.2, observations are the "policy" group, with all groups in `extras["observations"]`. From 2.3 on
    they are a TensorDict. Under plain "2.x" they serve as either.
    """

    def __init__(self, env: Any, clip_actions: float | None = None) -> None:
        check_env_type(env)
        self.env, self.clip_actions, bare = env, clip_actions, env.unwrapped
        self.num_envs, self.device, self.max_episode_length = bare.num_envs, bare.device, bare.max_episode_length
        self.num_actions = gym.spaces.flatdim(bare.single_action_space)
        if clip_actions is not None:
            bare.single_action_space = gym.spaces.Box(-clip_actions, clip_actions, (self.num_actions,))
            bare.action_space = gym.vector.utils.batch_space(bare.single_action_space, self.num_envs)
        groups, _ = env.reset()
        sizes = {name: group[0].numel() for name, group in groups.items() if isinstance(group, Tensor)}
        self.num_obs, self.num_privileged_obs = sizes.get("policy", 0), sizes.get("critic", 0)
        self._gives_pairs = "policy" in sizes and not versions.at_least("2.3", plain=False)

    def __str__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    __repr__ = __str__

    @classmethod
    def class_name(cls) -> str:
        return cls.__name__

    unwrapped, cfg, render_mode = _inner("unwrapped"), _inner("unwrapped.cfg"), _inner("render_mode")
    action_space, observation_space = _inner("action_space"), _inner("observation_space")

    @property
    def episode_length_buf(self) -> Tensor:
        return self.unwrapped.episode_length_buf

    @episode_length_buf.setter
    def episode_length_buf(self, lengths: Tensor) -> None:
        self.unwrapped.episode_length_buf = lengths

    def seed(self, seed: int = -1) -> int:
        return self.unwrapped.seed(seed)

    def _packed(self, groups: dict[str, Any], extras: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        batch = TensorDict(groups, batch_size=[self.num_envs])
        if not self._gives_pairs:
            return batch, extras
        policy = groups["policy"] if versions.current().exact else PolicyObservations.of(batch)
        return policy, {**extras, "observations": groups}

    def get_observations(self) -> Any:
        """In 2.x they are computed anew, and in 3.0 they are those of the last step."""
        bare = self.unwrapped
        with bare.core_env.sim.dispatcher.torch_eagerly():
            pair = self._packed(bare._observe_anew() if versions.is_2x() else bare.obs_buf, {})
        if not self._gives_pairs:
            return pair[0]
        return pair if versions.current().exact else ObservationPair(pair)

    def reset(self) -> tuple[Any, dict[str, Any]]:
        return self._packed(*self.env.reset())

    def step(self, actions: Tensor) -> tuple[Any, Tensor, Tensor, dict[str, Any]]:
        if self.clip_actions is not None:
            actions = actions.clamp(-self.clip_actions, self.clip_actions)
        groups, rewards, terminated, truncated, extras = self.env.step(actions)
        if not self.cfg.is_finite_horizon:
            extras = {**extras, "time_outs": truncated}
        observations, extras = self._packed(groups, extras)
        return observations, rewards, (terminated | truncated).to(torch.long), extras

    def close(self) -> None:
        self.env.close()
