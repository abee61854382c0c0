"""A direct env in which several agents act. They share each env's episode."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from isogym.configs import MISSING, configclass
from isogym.configs.base import by_keyword
from isogym.envs.cfg import BaseEnvCfg, SpaceLike, as_box
from isogym.envs.direct import DirectRLEnv
from isogym.envs.hooks import HookStages, default_hook
from isogym.envs.snapshots.state import EnvState
from isogym.errors import ConfigError, LifecycleError
from isogym.sim.arrays import ArrayLike, store
from isogym.sim.selection import Ids

ByAgent = dict[str, Tensor]

STATE = "critic"
"""The observation group that holds a state of the task's own."""


@configclass
class DirectMARLEnvCfg(BaseEnvCfg):
    """The cfg of a task in which several agents act in each env."""

    possible_agents: list[str] = MISSING
    """The agents' names, in the order in which their actions are joined."""
    action_spaces: dict[str, SpaceLike] = MISSING
    """Each agent's action space, or its size, by name."""
    observation_spaces: dict[str, SpaceLike] = MISSING
    """Each agent's observation space, or its size, by name."""
    state_space: SpaceLike | None = -1
    """What a central critic sees. -1 joins the agents' observations; None or 0 means that there is none."""
    events: Any = by_keyword(None)
    """`EventTermCfg`s by name, as a dict or a configclass. Reset events run ahead of the task's own reset."""
    action_noise_model: Any = by_keyword(None)
    """Noise on the actions: a dict of `NoiseModelCfg`s by agent."""
    observation_noise_model: Any = by_keyword(None)
    """Noise on the observations, in the same form."""

    def check(self) -> None:
        super().check()
        agents = self.possible_agents
        if not agents or len(set(agents)) < len(agents) or STATE in agents:
            raise ConfigError(f"possible_agents must be distinct names other than {STATE!r}, got {agents!r}.")
        _require_agents(self.action_spaces, agents, "action_spaces")
        _require_agents(self.observation_spaces, agents, "observation_spaces")


def _require_agents(values: object, agents: list[str], what: str) -> None:
    if not isinstance(values, Mapping) or values.keys() != set(agents):
        got = list(values) if isinstance(values, Mapping) else type(values).__name__
        raise ConfigError(f"{what} must be a dict with the keys {agents}, got {got}.")


class MarlHookStages(HookStages):
    """Exchanges dicts by agent with torch hooks. A tensor in place of a dict is shared by all."""

    def __init__(self, env: Any, *arguments: Any) -> None:
        super().__init__(env, *arguments)
        episodes, agents = self._episodes, env.possible_agents
        self.agent_rewards = dict.fromkeys(agents, episodes.reward.torch)
        if "_get_rewards" in self.overridden:
            self.agent_rewards = {agent: env.sim.zeros().torch for agent in agents}
        elif set(episodes.term_names) == set(agents):
            self.agent_rewards = {agent: episodes.terms.torch[:, episodes.term_names.index(agent)] for agent in agents}

    def _action_parts(self, actions: Tensor) -> ByAgent:
        return self._env.split_actions(actions)

    def _take_actions(self) -> None:
        self._env._pre_physics_step(self._action_parts(self._actions.clone()))

    def _store_dones(self, terminated: Any, truncated: Any) -> None:
        if isinstance(terminated, Mapping):
            fell, timed_out = (self._stack(each, "Each result of _get_dones") for each in (terminated, truncated))
            over = (fell | timed_out).all(0)
            terminated, truncated = over & fell.any(0), over & timed_out.any(0)
        super()._store_dones(terminated, truncated)

    def _stack(self, values: Any, what: str) -> Tensor:
        _require_agents(values, self._env.possible_agents, what)
        return torch.stack(list(values.values()))

    def _store_rewards(self, rewards: Any) -> None:
        shared = not isinstance(rewards, Mapping)
        total = rewards if shared else self._stack(rewards, "The result of _get_rewards").sum(0)
        for agent, target in self.agent_rewards.items():
            store(target, rewards if shared else rewards[agent], f"The reward of {agent!r}")
            target.masked_fill_(self._episodes.diverged.torch, 0.0)
        super()._store_rewards(total)

    def _store_observations(self) -> None:
        groups = self._env._get_observations()
        if STATE in self._staged.tensors and STATE not in groups:
            groups = {**groups, STATE: self._env._get_states()}
        self._staged.store(groups)


class DirectMARLEnv(DirectRLEnv):
    """Actions, observations, rewards and dones are dicts by agent, in `step` and in torch hooks.

    An episode ends in a step in which every agent is done. Its return sums the agents', unless they share one reward.
    Warp functions get all the actions in one row, and give a dict of observation functions by agent. Their reward is
    shared, unless it is a struct whose fields are the agents.
    """

    cfg: DirectMARLEnvCfg
    _hook_stages = MarlHookStages

    def __init__(self, cfg: DirectMARLEnvCfg, *arguments: Any, **options: Any) -> None:
        super().__init__(cfg, *arguments, **options)
        self._set_spaces(*(gym.spaces.Dict([*each.items()]) for each in (self.action_spaces, self.observation_spaces)))
        self.actions = self.__actions = self.split_actions(self.stepper.actions)
        self.__groups: ByAgent | None = None

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, gym.spaces.Box]]:
        cfg = self.cfg
        self.possible_agents: list[str] = list(cfg.possible_agents)
        self.agents = self.possible_agents
        self.num_agents = self.max_num_agents = len(self.agents)
        self.action_spaces = {agent: as_box(cfg.action_spaces[agent], "action_spaces") for agent in self.agents}
        groups = {agent: as_box(cfg.observation_spaces[agent], "observation_spaces") for agent in self.agents}
        self.observation_spaces = dict(groups)
        self.state_space: gym.spaces.Box | None = None
        if cfg.state_space == -1:
            self.state_space = _joined(groups)
        elif cfg.state_space:
            self.state_space = groups[STATE] = as_box(cfg.state_space, "state_space")
        return _joined(self.action_spaces), groups

    def split_actions(self, actions: Tensor) -> ByAgent:
        """Views of `[N, all actions]`, by agent."""
        spaces = self.action_spaces
        parts = actions.split([gym.spaces.flatdim(space) for space in spaces.values()], dim=1)
        return {agent: part.unflatten(1, spaces[agent].shape) for agent, part in zip(spaces, parts, strict=True)}

    def state(self) -> Tensor | None:
        """What a central critic sees now."""
        if self.__groups is None:
            raise LifecycleError("This env is new. Call reset() before state().")
        return self.__state_of(self.__groups)

    def __state_of(self, groups: ByAgent) -> Tensor | None:
        if self.cfg.state_space == -1:
            return torch.cat([groups[agent].flatten(1) for agent in self.agents], dim=1)
        return groups.get(STATE)

    def __of_agents(self, groups: ByAgent) -> ByAgent:
        return {agent: groups[agent] for agent in self.agents}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.__groups, info = super().reset(seed=seed, options=options)
        return self.__of_agents(self.__groups), info

    def set_state(self, state: EnvState, env_ids: Ids = None) -> Any:
        self.__groups = groups = super().set_state(state, env_ids)
        return self.__of_agents(groups)

    def step(self, actions: Mapping[str, ArrayLike] | ArrayLike) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Also takes the agents' actions side by side, as one array. `info["final_state"]` goes with `final_obs`."""
        if isinstance(actions, Mapping):
            _require_agents(actions, self.agents, "actions")
            for agent, target in self.__actions.items():
                store(target, actions[agent], f"The actions of {agent!r}")
            actions = self.stepper.actions
        self.__groups, _, terminated, truncated, info = super().step(actions)
        if "final_obs" in info:
            final = info["final_obs"]
            info["final_obs"], info["final_state"] = self.__of_agents(final), self.__state_of(final)
        rewards = self._handed_out(self.stepper.task.agent_rewards.copy())  # type: ignore[attr-defined]
        dones = (dict.fromkeys(self.agents, each) for each in (terminated, truncated))
        return self.__of_agents(self.__groups), rewards, next(dones), next(dones), info

    @default_hook
    def _pre_physics_step(self, actions: Any) -> None:
        if isinstance(actions, Mapping):
            actions = torch.cat([actions[agent].flatten(1) for agent in self.agents], dim=1)
        super()._pre_physics_step(actions)

    def _get_states(self) -> Tensor:
        """Goes with a torch `_get_observations`, where `state_space` is a space of the task's own."""
        raise ConfigError(f"{type(self).__name__} needs _get_states, or state_space=-1.")


def _joined(spaces: Mapping[str, gym.spaces.Box]) -> gym.spaces.Box:
    low, high = (np.concatenate([getattr(each, end).ravel() for each in spaces.values()]) for end in ("low", "high"))
    return gym.spaces.Box(low, high)
