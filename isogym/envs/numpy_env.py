"""An env as Gymnasium's vector wrappers and NumPy training loops take it."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from torch import Tensor

from isogym.configs.checks import require_positive
from isogym.envs.direct import DirectRLEnv
from isogym.envs.gymnasium_use import one_seed
from isogym.envs.marl import DirectMARLEnv
from isogym.errors import ConfigError, unknown_name

_MODES = {"same_step": AutoresetMode.SAME_STEP, "next_step": AutoresetMode.NEXT_STEP}


def unwrap(env: Any, multi_agent: bool = False, needs_final_obs: bool = False) -> DirectRLEnv:
    """The isogym env under any vector wrappers, if an adapter can take it."""
    if not isinstance(env, VectorEnv) or not isinstance(inner := env.unwrapped, DirectRLEnv):
        raise ConfigError(
            f"Expected an isogym env, got {env}. Gymnasium's single-env wrappers, such as the one that "
            "max_episode_steps adds, do not apply: set cfg.episode_length_s."
        )
    if isinstance(inner, DirectMARLEnv) and not multi_agent:
        raise ConfigError(f"{type(inner).__name__} has several agents. Train it with skrl's MAPPO or IPPO.")
    if needs_final_obs and not inner.cfg.compute_final_obs:
        raise ConfigError("This adapter needs each episode's last observation. Set cfg.compute_final_obs=True.")
    return inner


class NumpyVectorEnv(VectorEnv):
    """Returns fresh NumPy arrays, and infos in the form of Gymnasium's own vector envs.

    Args:
        env: An isogym env with one agent.
        autoreset_mode: Gymnasium's observation wrappers need "next_step", in which the step after an episode's last
            ignores its action and only resets.
        group: The observation group to return. None returns the dict of all.
        action_bound: Clips actions to ± this, and gives the action space those bounds.
    """

    def __init__(
        self,
        env: Any,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        group: str | None = "policy",
        action_bound: float | None = None,
    ) -> None:
        unwrap(env, needs_final_obs=True)
        spellings = {key: mode for name, mode in _MODES.items() for key in (name, mode, mode.value)}
        if autoreset_mode not in spellings:
            raise unknown_name("autoreset mode", autoreset_mode, _MODES)
        groups, actions = env.single_observation_space, env.single_action_space
        if group is not None and group not in groups.spaces:
            raise unknown_name("observation group", group, groups)
        if action_bound is not None:
            require_positive(action_bound=action_bound)
            actions = gym.spaces.Box(actions.low.clip(min=-action_bound), actions.high.clip(max=action_bound))
        self.env, self._group, self._bound = env, group, action_bound
        self.num_envs, self.spec, self.render_mode = env.num_envs, env.spec, env.render_mode
        self.metadata = env.metadata | {"autoreset_mode": spellings[autoreset_mode]}
        self.single_action_space, self.single_observation_space = actions, groups[group] if group else groups
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, bool)

    def _observations(self, groups: dict[str, Tensor]) -> Any:
        return _copy(groups[self._group] if self._group else groups)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """As `DirectRLEnv.reset`, with the observations in NumPy."""
        seed = one_seed(seed, self.num_envs)
        groups, _ = self.env.reset(seed=seed, options=options)
        super().reset(seed=seed)
        self._ended[(options or {}).get("reset_mask", slice(None))] = False
        return self._observations(groups), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step with `[N, A]` actions. It copies the results to the host, and so waits for the GPU.

        As an episode ends, `info["is_success"]` says whether it succeeded. With "same_step", that is in
        `info["final_info"]`, beside `info["final_obs"]`.
        """
        if self._bound is not None:
            actions = np.clip(actions, -self._bound, self._bound)
        groups, *outcome, info = self.env.step(actions)
        reward, terminated, truncated = map(_copy, outcome)
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            return self._observations(groups), reward, terminated, truncated, self._final(info, terminated | truncated)
        # The final observations are those of every env before any reset.
        groups, resetting = info["final_obs"], self._ended
        if resetting.any():
            fresh, _ = self.env.reset(options={"reset_mask": resetting})
            groups = _with_rows(groups, fresh, resetting)
            reward[resetting], terminated[resetting], truncated[resetting] = 0.0, False, False
        self._ended = terminated | truncated
        return self._observations(groups), reward, terminated, truncated, _outcome(info, self._ended)

    def _final(self, info: dict[str, Any], ended: np.ndarray) -> dict[str, Any]:
        if not ended.any():
            return {}
        final = np.full(self.num_envs, None)
        for index, row in enumerate(iterate(self.observation_space, self._observations(info["final_obs"]))):
            final[index] = row if ended[index] else None
        return {"final_obs": final, "_final_obs": ended, "final_info": _outcome(info, ended), "_final_info": ended}

    def render(self) -> Any:
        """As `DirectRLEnv.render`."""
        return self.env.render()

    def close_extras(self, **_: Any) -> None:
        """Close the env underneath."""
        self.env.close()


def _outcome(info: dict[str, Any], ended: np.ndarray) -> dict[str, Any]:
    flags = (
        {"is_success": _copy(info["episode"]["success"]) & ended, "_is_success": ended.copy()} if ended.any() else {}
    )
    if flags and (diverged := _copy(info["diverged"]) & ended).any():
        flags |= {"diverged": diverged, "_diverged": diverged.copy()}
    return flags


def _with_rows(old: Any, new: Any, rows: np.ndarray) -> Any:
    if isinstance(old, dict):
        return {name: _with_rows(each, new[name], rows) for name, each in old.items()}
    result = old.clone()
    result[rows] = new[rows]
    return result


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _copy(each) for name, each in value.items()}
    return value.to("cpu", copy=True).numpy()
