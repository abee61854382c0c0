"""Isaac Lab's env of several agents, and its views as one."""

from typing import Any

import gymnasium as gym
import torch
from gymnasium.vector.utils import batch_space
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab.envs.base import cloned
from isogym.isaaclab.envs.direct import DirectFacade, DirectRLEnv
from isogym.isaaclab.envs.spaces import sample_space, spec_to_gym_space


def _side_by_side(spaces: dict[str, gym.Space]) -> gym.Space:
    return gym.spaces.flatten_space(gym.spaces.Tuple(spaces.values()))


class DirectMARLEnv(DirectFacade):
    """Actions, observations, rewards and dones are dicts by agent.

    An env resets once all its agents have terminated, or all have timed out.
    """

    def __init__(self, cfg: Any, render_mode: str | None = None, **registration: Any) -> None:
        self.obs_dict: dict[str, Any] = {}
        old = {"num_actions": "action_spaces", "num_observations": "observation_spaces", "num_states": "state_space"}
        self._open_direct(cfg, render_mode, old)

    def _by_agent(self, field: str) -> dict[str, gym.Space]:
        specs = getattr(self.cfg, field)
        if lacking := [agent for agent in self.cfg.possible_agents if agent not in specs]:
            raise ConfigError(f"{field} has no space for {', '.join(lacking)}.")
        return {agent: spec_to_gym_space(specs[agent]) for agent in self.cfg.possible_agents}

    def _joint_action_space(self) -> gym.Space:
        return gym.spaces.Dict([*self._by_agent("action_spaces").items()])

    def _configure(self) -> None:
        self._configure_env_spaces()
        self.extras = {agent: {} for agent in self.possible_agents}
        self._action_noise_model, self._observation_noise_model = (
            {agent: self._noise_model(cfg) for agent, cfg in (cfgs or {}).items() if cfg is not None}
            for cfgs in (self.cfg.action_noise_model, self.cfg.observation_noise_model)
        )
        self.reward_dict, self.terminated_dict, self.time_out_dict = (
            {agent: torch.zeros(self.num_envs, dtype=dtype, device=self.device) for agent in self.possible_agents}
            for dtype in (torch.float32, torch.bool, torch.bool)
        )

    def _configure_env_spaces(self) -> None:
        state, self.agents = self.cfg.state_space, list(self.cfg.possible_agents)
        self.possible_agents = self.cfg.possible_agents
        self.observation_spaces, self.action_spaces = map(self._by_agent, ("observation_spaces", "action_spaces"))
        if self._joins_observations:
            self.state_space: Any = _side_by_side(self.observation_spaces)
        else:
            self.state_space = spec_to_gym_space(state) if state else None
        self.actions = sample_space(self._joint_action_space(), self.device, self.num_envs, fill_value=0)

    @property
    def _joins_observations(self) -> bool:
        return isinstance(self.cfg.state_space, int) and self.cfg.state_space < 0

    @property
    def num_agents(self) -> int:
        return len(self.agents)

    @property
    def max_num_agents(self) -> int:
        return len(self.possible_agents)

    def observation_space(self, agent: str) -> gym.Space:  # type: ignore[override]
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space:  # type: ignore[override]
        return self.action_spaces[agent]

    def joined(self, observations: dict[str, Tensor]) -> Tensor:
        """The agents' observations side by side."""
        return torch.cat([observations[agent].reshape(self.num_envs, -1) for agent in self.possible_agents], dim=1)

    def state(self) -> Any:
        """What a central critic sees now, if the cfg has a `state_space`."""
        if self.state_space is not None:
            self.state_buf = self.joined(self.obs_dict) if self._joins_observations else self._get_states()
        return None if self.state_space is None else self.state_buf

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Begin new episodes in all envs."""
        self.obs_dict = self._reset_all(seed)
        self.agents = [agent for agent in self.possible_agents if agent in self.obs_dict]
        return self.obs_dict, self.extras

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self.obs_dict, final = self._step_core(actions)
        for agent, observations in (final or {}).items():
            self.extras[agent]["final_obs"] = observations
        outcomes = (cloned(each) for each in (self.reward_dict, self.terminated_dict, self.time_out_dict))
        return self.obs_dict, *outcomes, self.extras  # type: ignore[return-value]

    def _take_actions(self, rows: Tensor) -> None:
        self._pre_physics_step(_with_noise(self._unpacked(rows), self._action_noise_model))

    def _give_dones(self) -> tuple[Tensor, Tensor]:
        terminated, timed_out = self._get_dones()
        return _kept(self.terminated_dict, terminated).all(0), _kept(self.time_out_dict, timed_out).all(0)

    def _give_rewards(self) -> Tensor:
        return _kept(self.reward_dict, self._get_rewards()).sum(0)

    def _compute_observations(self) -> Any:
        return _with_noise(self._get_observations(), self._observation_noise_model)

    def _reset_idx(self, env_ids: Any) -> None:
        super()._reset_idx(env_ids)
        for model in (*self._action_noise_model.values(), *self._observation_noise_model.values()):
            model.reset(env_ids)


def _with_noise(values: dict[str, Any], models: dict[str, Any]) -> dict[str, Any]:
    return {agent: models[agent](value) if agent in models else value for agent, value in values.items()}


def _kept(buffers: dict[str, Tensor], values: dict[str, Tensor]) -> Tensor:
    """Copy each agent's value to its buffer, and stack them."""
    if not isinstance(values, dict) or values.keys() != buffers.keys():
        raise ConfigError(f"Rewards and dones must be dicts with the keys {list(buffers)}.")
    return torch.stack([buffer.copy_(values[agent].reshape(-1)) for agent, buffer in buffers.items()])


class _SingleAgent(DirectRLEnv):
    def __init__(self, env: Any, state_as_observation: bool) -> None:
        self.env, self._state_as_observation = env.unwrapped, state_as_observation
        env = self.env
        if state_as_observation and env.state_space is None:
            raise ConfigError("state_as_observation needs a state_space.")
        self.cfg, self.core_env, self.sim, self.scene = env.cfg, env.core_env, env.sim, env.scene
        self.render_mode, self.metadata, self.extras = env.render_mode, env.metadata, env.extras
        self._is_closed, self.obs_buf, self.state_space = False, {}, None
        policy = env.state_space if state_as_observation else _side_by_side(env.observation_spaces)
        self.single_observation_space = gym.spaces.Dict(policy=policy)
        self.single_action_space = _side_by_side(env.action_spaces)
        self.observation_space = batch_space(policy, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def steps_in_python(self) -> str | None:
        if self._state_as_observation and not self.env._joins_observations:
            return f"{type(self.env).__name__}._get_states gives the observations"
        return self.env.steps_in_python

    def _observe(self, observations: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"policy": self.env.state() if self._state_as_observation else self.env.joined(observations)}

    def _observe_anew(self) -> dict[str, Any]:
        return self._observe(self.env._get_observations())

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, self.extras = self.env.reset(seed, options)
        self.obs_buf = self._observe(observations)
        return self.obs_buf, self.extras

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        spaces = self.env.action_spaces
        parts = action.split([gym.spaces.flatdim(space) for space in spaces.values()], dim=1)
        observations, rewards, *dones, self.extras = self.env.step(dict(zip(spaces, parts, strict=True)))
        self.obs_buf = self._observe(observations)
        if self.core_env.cfg.compute_final_obs and not self._state_as_observation:
            final = {agent: self.extras[agent]["final_obs"] for agent in spaces}
            self.extras = {**self.extras, "final_obs": self._observe(final)}
        terminated, timed_out = (torch.stack(list(each.values())).all(0) for each in dones)
        return self.obs_buf, torch.stack(list(rewards.values())).sum(0), terminated, timed_out, self.extras

    def close(self) -> None:
        self._is_closed = True
        self.env.close()


class _OneOfOne(DirectMARLEnv):
    _AGENT = "single-agent"

    def __init__(self, env: Any, state_as_observation: bool) -> None:
        self._single = single = _SingleAgent(env, state_as_observation)
        self.env, self._is_closed = single.env, False
        self.agents = self.possible_agents = [self._AGENT]
        self.observation_spaces = {self._AGENT: single.single_observation_space["policy"]}
        self.action_spaces = {self._AGENT: single.single_action_space}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def state(self) -> Any:
        return self.env.state()

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        groups, extras = self._single.reset(seed, options)
        return {self._AGENT: groups["policy"]}, extras

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        groups, *outcomes, extras = self._single.step(actions[self._AGENT])
        return *({self._AGENT: each} for each in (groups["policy"], *outcomes)), extras  # type: ignore[return-value]

    def render(self, recompute: bool = False) -> Any:
        return self.env.render(recompute)

    def close(self) -> None:
        self._is_closed = True
        self.env.close()


def multi_agent_to_single_agent(env: Any, state_as_observation: bool = False) -> DirectRLEnv:
    """One agent that has the actions and observations of all side by side, and the sum of their rewards."""
    return _SingleAgent(env, state_as_observation)


def multi_agent_with_one_agent(env: Any, state_as_observation: bool = False) -> DirectMARLEnv:
    """The same, with dicts whose one key is "single-agent"."""
    return _OneOfOne(env, state_as_observation)
