"""An env as skrl's trainers take it."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import gymnasium as gym
import torch
from skrl.envs.wrappers.torch import MultiAgentEnvWrapper, Wrapper
from torch import Tensor

from isogym.envs import DirectMARLEnv
from isogym.envs.numpy_env import unwrap

logger = logging.getLogger("isogym")

Agent = TypeVar("Agent")


class SkrlVecEnvWrapper:
    """Makes one of skrl's `Wrapper`s, or for several agents its `MultiAgentEnvWrapper`. Call `attach` before training.

    The "policy" group is skrl's observations, and the "critic" group its states.
    """

    _env: Any
    _unwrapped: Any

    def __new__(cls, env: Any, clip_actions: float | None = None) -> "SkrlVecEnvWrapper":
        inner = unwrap(env, multi_agent=True, needs_final_obs=True)
        return object.__new__(_SeveralAgents if isinstance(inner, DirectMARLEnv) else _OneAgent)

    def __init__(self, env: Any, clip_actions: float | None = None) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self.clip_actions = clip_actions
        self._current: tuple[Any, Any] | None = None
        self._final: tuple[Any, Any] = None, None
        self._needs_warning = True

    def attach(self, agent: Agent) -> Agent:
        """Make `agent` learn from each episode's last observation, and bootstrap a time-out from it.

        skrl's trainers hand an agent, as the next observation, the one that it will act on: after a reset, that of the
        next episode. Neither of skrl's own settings for time limits then gives the right target.
        """
        learner: Any = agent
        record = learner.record_transition

        def record_transition(**transition: Any) -> None:
            record(**transition | dict(zip(("next_observations", "next_states"), self._final, strict=True)))

        learner.record_transition = record_transition
        if hasattr(learner.cfg, "time_limit_bootstrap"):
            learner.cfg.time_limit_bootstrap = _each(learner.cfg.time_limit_bootstrap, lambda _: True)
        self._needs_warning = False
        return agent

    def _parts(self, observations: dict[str, Tensor], state: Tensor | None) -> tuple[Any, Any]:
        """skrl's observations and states."""
        raise NotImplementedError

    def reset(self) -> tuple[Any, dict[str, Any]]:
        """Only the first call resets, as skrl also calls this when the episode of a lone env ends."""
        if self._current is None:
            self._current = self._parts(self._env.reset()[0], self._own_state())
        return self._current[0], {}

    def _own_state(self) -> Tensor | None:
        return None

    def state(self) -> Any:
        """The present states, which a critic sees, or None if the task has none."""
        return self._current[1] if self._current else None

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Steps every env, and returns the results in the shapes that skrl expects."""
        if self._needs_warning:
            logger.warning(
                "No agent is attached. One that trains will bootstrap time-outs wrongly: call attach(agent)."
            )
            self._needs_warning = False
        if (bound := self.clip_actions) is not None:
            actions = _each(actions, lambda each: each.clamp(-bound, bound))
        observations, rewards, terminated, truncated, info = self._env.step(self._shaped(actions))
        self._current = self._parts(observations, self._own_state())
        self._final = self._parts(info["final_obs"], info.get("final_state"))
        ends = self._unwrapped.reset_buf if self._unwrapped.cfg.is_finite_horizon else self._unwrapped.reset_terminated
        time_outs = torch.gt(self._unwrapped.reset_buf, ends)
        # skrl adds its bootstrap to the rewards in place, and logs whatever "episode" holds.
        return (
            self._current[0],
            _each(rewards, lambda each: each[:, None].clone()),
            _each(terminated, lambda _: ends[:, None]),
            _each(truncated, lambda _: time_outs[:, None]),
            info | {"episode": self._unwrapped.extras.get("log", {})},
        )

    def _shaped(self, actions: Any) -> Any:
        raise NotImplementedError

    def render(self, *_: Any, **__: Any) -> None:
        """skrl's trainers call this at every step unless they are headless."""

    def close(self) -> None:
        """Closes the env."""
        self._env.close()


class _OneAgent(SkrlVecEnvWrapper, Wrapper):
    @property
    def observation_space(self) -> gym.Space:
        return self._env.single_observation_space["policy"]

    @property
    def state_space(self) -> gym.Space | None:
        return self._env.single_observation_space.get("critic")

    @property
    def action_space(self) -> gym.Space:
        return self._env.single_action_space

    def _parts(self, observations: dict[str, Tensor], state: Tensor | None) -> tuple[Any, Any]:
        critic = observations.get("critic")
        return observations["policy"].flatten(1), None if critic is None else critic.flatten(1)

    def _shaped(self, actions: Tensor) -> Tensor:
        return actions.unflatten(1, self._env.single_action_space.shape)


class _SeveralAgents(SkrlVecEnvWrapper, MultiAgentEnvWrapper):
    def _own_state(self) -> Tensor | None:
        return self._unwrapped.state()

    def _parts(self, observations: dict[str, Tensor], state: Tensor | None) -> tuple[Any, Any]:
        flat = {agent: each.flatten(1) for agent, each in observations.items()}
        return flat, dict.fromkeys(flat, None if state is None else state.flatten(1))

    def _shaped(self, actions: dict[str, Tensor]) -> dict[str, Tensor]:
        return {agent: each.unflatten(1, self._unwrapped.action_spaces[agent].shape) for agent, each in actions.items()}


def _each(values: Any, function: Callable[[Any], Any]) -> Any:
    """Applied to one value, or to each agent's."""
    return {agent: function(each) for agent, each in values.items()} if isinstance(values, dict) else function(values)
