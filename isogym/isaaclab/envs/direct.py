"""Isaac Lab's direct envs, in which a task overrides hooks."""

from typing import Any

import gymnasium as gym
import torch
from gymnasium.vector.utils import batch_space
from torch import Tensor

from isogym.configs.base import resolve_type
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.envs import trees
from isogym.isaaclab.envs.base import EnvFacade, cloned
from isogym.isaaclab.envs.cores import DirectCore
from isogym.isaaclab.envs.spaces import sample_space, spec_to_gym_space
from isogym.isaaclab.managers.terms import DebugDrawing
from isogym.isaaclab.utils.configclass import MISSING


class DirectFacade(EnvFacade, DebugDrawing):
    """For one agent or several. The core calls the `_take_` and `_give_` methods, which call the task's hooks."""

    _observed: Any = None

    def _open_direct(self, cfg: Any, render_mode: str | None, old_names: dict[str, str]) -> None:
        for old, name in old_names.items():
            if getattr(cfg, old) is not None and isinstance(getattr(cfg, name), type(MISSING) | None):
                setattr(cfg, name, getattr(cfg, old))
        self._open(cfg, render_mode, self._make_core)

    def _make_core(self) -> None:
        self._acted = trees.outline(sample_space(self._joint_action_space(), "cpu", fill_value=0))
        core = DirectCore(self, max(trees.row_size(self._acted), 1))
        try:
            self._configure()
            self.event_manager.serve_env()
            self._start_up()
        except BaseException:
            core.close()
            raise

    def _joint_action_space(self) -> gym.Space:
        raise NotImplementedError

    def _configure(self) -> None:
        """Make the spaces and the noise models."""
        raise NotImplementedError

    def _noise_model(self, cfg: Any) -> Any:
        return resolve_type(cfg.class_type)(cfg, self.num_envs, self.device)

    def _reset_all(self, seed: int | None) -> Any:
        """The task's observations tell the core its groups, since Isaac Lab never checks them against the cfg."""
        self._require_open()
        if seed is not None:
            self.seed(seed)
        core = self.core_env
        core.sync_terms()
        with core.sim.dispatcher.torch_eagerly():
            self._reset_idx(torch.arange(self.num_envs, device=self.device))
            core.scene.render()
            observations = self._get_observations() if versions.is_2x() else self._compute_observations()
        if not isinstance(observations, dict):
            raise ConfigError(f"_get_observations must return a dict by group, got {type(observations).__name__}.")
        self._observed = self._observed or trees.outline(observations)
        spaces = None if self._has_reset else dict(trees.float_space(self._observed))
        core.take_reset(trees.as_dicts(observations), spaces)
        self._has_reset = True
        return trees.restored(core.stepper.observations(), self._observed)

    def _step_core(self, actions: Any) -> tuple[Any, Any]:
        """The observations, and those before any reset if the cfg asks for them."""
        if not self._has_reset:
            self.reset()
        rows = trees.to_rows(actions, self._acted)
        observations, *_, info = self.core_env.step(rows if rows.shape[1] else self.core_env.actions)
        final = trees.restored(info["final_obs"], self._observed) if "final_obs" in info else None
        return trees.restored(observations, self._observed), final

    def _unpacked(self, rows: Tensor) -> Any:
        return trees.from_rows(rows[:, : trees.row_size(self._acted)], self._acted)

    def _give_observations(self) -> dict[str, Any]:
        return trees.as_dicts(self._compute_observations())

    def _compute_observations(self) -> Any:
        raise NotImplementedError

    def _reset_envs_from_buffer(self) -> Tensor | None:
        """Reset the envs of `reset_buf`. An override can do it with masks."""
        if len(env_ids := torch.where(self.reset_buf)[0]):
            self._reset_idx(env_ids)
        return env_ids

    def _reset_idx(self, env_ids: Any) -> None:
        """Clears sensors and counters, and runs the reset events. An override calls it, and then writes the state."""
        self.core_env.default_reset(env_ids)

    def _lacks(self, hook: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} needs {hook}.")

    def _pre_physics_step(self, actions: Any) -> None:
        """Once an env step."""
        raise self._lacks("_pre_physics_step")

    def _apply_action(self) -> None:
        """Before each physics step."""
        raise self._lacks("_apply_action")

    def _get_dones(self) -> tuple[Any, Any]:
        """Terminated, and timed out."""
        raise self._lacks("_get_dones")

    def _get_rewards(self) -> Any:
        raise self._lacks("_get_rewards")

    def _get_observations(self) -> Any:
        raise self._lacks("_get_observations")

    def _get_states(self) -> Any:
        return None


class DirectRLEnv(DirectFacade):
    """One agent. Its observations are a dict with a "policy" group, and any others."""

    def __init__(self, cfg: Any, render_mode: str | None = None, **registration: Any) -> None:
        self.obs_buf: dict[str, Any] = {}
        old = {"num_actions": "action_space", "num_observations": "observation_space", "num_states": "state_space"}
        self._open_direct(cfg, render_mode, old)

    def _joint_action_space(self) -> gym.Space:
        return spec_to_gym_space(self.cfg.action_space)

    def _configure(self) -> None:
        self._configure_gym_env_spaces()
        if self.cfg.action_noise_model:
            self._action_noise_model = self._noise_model(self.cfg.action_noise_model)
        if self.cfg.observation_noise_model:
            self._observation_noise_model = self._noise_model(self.cfg.observation_noise_model)

    def _configure_gym_env_spaces(self) -> None:
        cfg, self.state_space = self.cfg, None
        self.single_action_space = spec_to_gym_space(cfg.action_space)
        self.single_observation_space = groups = gym.spaces.Dict(policy=spec_to_gym_space(cfg.observation_space))
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(groups["policy"], self.num_envs)
        if cfg.state_space:
            groups["critic"] = spec_to_gym_space(cfg.state_space)
            self.state_space = batch_space(groups["critic"], self.num_envs)
        self.actions = sample_space(self.single_action_space, self.device, self.num_envs, fill_value=0)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Begin new episodes in all envs."""
        self.obs_buf = self._reset_all(seed)
        return self.obs_buf, self.extras

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Returns the observations, the rewards, which envs terminated, which timed out, and `extras`."""
        self.obs_buf, final = self._step_core(action)
        if final is not None:
            self.extras["final_obs"] = final
        return self.obs_buf, self.reward_buf.clone(), self.reset_terminated, self.reset_time_outs, self.extras

    def _observe_anew(self) -> dict[str, Any]:
        return cloned(self._get_observations())

    def _take_actions(self, rows: Tensor) -> None:
        actions = self._unpacked(rows)
        self._pre_physics_step(self._action_noise_model(actions) if self.cfg.action_noise_model else actions)

    def _give_dones(self) -> tuple[Tensor, Tensor]:
        return self._get_dones()

    def _give_rewards(self) -> Tensor:
        rewards = self._get_rewards()
        return rewards[:, 0] if isinstance(rewards, Tensor) and rewards.shape[1:] == (1,) else rewards

    def _compute_observations(self) -> Any:
        groups = self._get_observations()
        if self.cfg.observation_noise_model:
            return {**groups, "policy": self._observation_noise_model(groups["policy"])}
        return groups

    def _reset_idx(self, env_ids: Any) -> None:
        super()._reset_idx(env_ids)
        if self.cfg.action_noise_model:
            self._action_noise_model.reset(env_ids)
        if self.cfg.observation_noise_model:
            self._observation_noise_model.reset(env_ids)
