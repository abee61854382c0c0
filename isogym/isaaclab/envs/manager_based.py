"""Isaac Lab's envs that are composed of terms."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector.utils import batch_space
from torch import Tensor

from isogym.errors import UnsupportedError
from isogym.isaaclab import managers, versions
from isogym.isaaclab.envs.base import EnvFacade, cloned
from isogym.isaaclab.envs.cores import TermCore
from isogym.isaaclab.envs.log import EpisodeLog
from isogym.isaaclab.managers.base import StockManager

_IN_ORDER_OF_RESET = ("observation", "action", "reward", "curriculum", "command", "event", "termination")


class _ManagerSlot:
    """The manager that is assigned here is the one that the step runs."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, env: Any, manager: Any) -> None:
        if not isinstance(manager, StockManager):
            raise UnsupportedError(f"env.{self._name} must derive from Isaac Lab's manager of that name.")
        manager.serve_env()
        vars(env)[self._name] = manager


class ManagerBasedEnv(EnvFacade):
    """Actions, observations and events, with no rewards or episodes."""

    action_manager: Any = _ManagerSlot()
    observation_manager: Any = _ManagerSlot()

    def __init__(self, cfg: Any) -> None:
        self.obs_buf: dict[str, Any] = {}
        self._python_managers: list[str] = []
        self._open(cfg, self.render_mode, lambda: TermCore(self))

    def load_managers(self) -> None:
        """The simulation is running, and `event_manager` is there."""
        self.recorder_manager = managers.RecorderManager(self.cfg.recorders, self)
        self.action_manager = managers.ActionManager(self.cfg.actions, self)
        self.observation_manager = managers.ObservationManager(self.cfg.observations, self)
        if not isinstance(self, ManagerBasedRLEnv):
            self._start_up()

    def setup_manager_visualizers(self) -> None:
        """There are no live plots."""

    def _managers(self) -> list[Any]:
        return [vars(self)[name] for kind in _IN_ORDER_OF_RESET if (name := f"{kind}_manager") in vars(self)]

    def _overridden_methods(self) -> list[str]:
        return [f"{type(each).__name__}.{method}" for each in self._managers() for method in each.overridden]

    def _resets_in_python(self) -> bool:
        return self._overrides("_reset_idx") or bool(self._overridden_methods())

    @property
    def steps_in_python(self) -> str | None:
        methods = self._overridden_methods()
        return f"{', '.join(methods)} must be called" if methods else super().steps_in_python

    def reset(self, *arguments: Any, env_ids: Any = None, seed: int | None = None, options: Any = None) -> Any:
        """Begin new episodes in all envs, or in `env_ids`. By position, 2.x takes `seed` first and 3.0 `env_ids`."""
        self._require_open()
        given = dict(zip(("seed", "env_ids", "options") if versions.is_2x() else ("env_ids",), arguments, strict=False))
        seed, env_ids = given.get("seed", seed), given.get("env_ids", env_ids)
        if seed is not None:
            self.seed(seed)
        core, self._python_managers = self.core_env, self._overridden_methods()
        if env_ids is None or not self._has_reset:
            observations, _ = core.reset()
        else:
            observations, _ = core.reset(options={"reset_mask": core.sim.select_envs(env_ids).torch})
        self._has_reset = True
        self.obs_buf = self.observation_manager.compute(True) if self._python_managers else self._own(observations)
        return self.obs_buf, self.extras

    def _own(self, views: dict[str, Any]) -> dict[str, Any]:
        return self.observation_manager.completed(cloned(views))

    def reset_to(self, state: Any, env_ids: Any = None, seed: int | None = None, is_relative: bool = False) -> Any:
        """A reset, after which the scene takes a state that `scene.get_state` gave."""
        self.reset(env_ids=env_ids, seed=seed)
        self.scene.reset_to(state, env_ids, is_relative=is_relative)
        self.obs_buf = self.observation_manager.compute(update_history=True)
        return self.obs_buf, self.extras

    def _observe_anew(self) -> dict[str, Any]:
        return self.observation_manager.compute()

    def step(self, action: Tensor) -> Any:
        """Returns the observations and `extras`."""
        self._take_step(action)
        return self.obs_buf, self.extras

    def _take_step(self, action: Tensor) -> None:
        if not self._has_reset:
            self.reset()
        if self._python_managers:
            self._step_through_managers(action)
            return
        observations, *_, info = self.core_env.step(action)
        self.obs_buf = self._own(observations)
        if "final_obs" in info:
            self.extras["final_obs"] = self._own(info["final_obs"])

    def _step_through_managers(self, action: Tensor) -> None:
        """The core's order, for managers whose methods a subclass overrides."""
        self.action_manager.process_action(action.to(self.device))
        for index in range(self.cfg.decimation):
            if not (index and self.core_env.cfg.updates_once_a_step):
                self.action_manager.apply_action()
            self.scene.write_data_to_sim()
            self.sim.step(render=False)
            self.scene.update(self.physics_dt)
        self.core_env.stepper.run("count")
        self._judge_through_managers()
        if "interval" in self.event_manager.available_modes:
            self.event_manager.apply(mode="interval", dt=self.step_dt)
        self.obs_buf = self.observation_manager.compute(update_history=True)

    def _judge_through_managers(self) -> None:
        pass

    def _reset_idx(self, env_ids: Any) -> None:
        """An override calls this, and may then write a state."""
        if not self._python_managers:
            self.core_env.default_reset(env_ids)
            return
        if isinstance(self, ManagerBasedRLEnv):
            self.curriculum_manager.compute(env_ids=env_ids)
        self.scene.reset(env_ids)
        if "reset" in self.event_manager.available_modes:
            self.event_manager.apply(mode="reset", env_ids=env_ids, global_env_step_count=self.common_step_counter)
        for manager in self._managers():
            self.extras.setdefault("log", {}).update(manager.reset(env_ids))
        self.episode_length_buf[env_ids] = 0


class ManagerBasedRLEnv(ManagerBasedEnv):
    """A step judges the state and resets the envs that are done. Then come commands, events and observations."""

    command_manager: Any = _ManagerSlot()
    curriculum_manager: Any = _ManagerSlot()
    reward_manager: Any = _ManagerSlot()
    termination_manager: Any = _ManagerSlot()

    def __init__(self, cfg: Any, render_mode: str | None = None, **registration: Any) -> None:
        self.render_mode, self._episode_log = render_mode, EpisodeLog(self)
        super().__init__(cfg)
        self._keep_log()

    def load_managers(self) -> None:
        self.command_manager = managers.CommandManager(self.cfg.commands, self)
        super().load_managers()
        self.termination_manager = managers.TerminationManager(self.cfg.terminations, self)
        self.reward_manager = managers.RewardManager(self.cfg.rewards, self)
        self.curriculum_manager = managers.CurriculumManager(self.cfg.curriculum, self)
        self._configure_gym_env_spaces()
        self._start_up()

    def _configure_gym_env_spaces(self) -> None:
        observed, groups = self.observation_manager, list[Any]()
        for group, shape in observed.group_obs_dim.items():
            if observed.group_obs_concatenate[group]:
                groups.append((group, _box(shape)))
            else:
                terms = zip(observed.active_terms[group], shape, observed._group_obs_term_cfgs[group], strict=True)
                groups.append((group, gym.spaces.Dict([(name, _box(each, cfg.clip)) for name, each, cfg in terms])))
        self.single_observation_space = gym.spaces.Dict(groups)
        self.single_action_space = _box((self.action_manager.total_action_dim,))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _keep_log(self) -> None:
        """A task may have put a new dict in its place."""
        if (own := self.extras.get("log")) is not self._episode_log:
            self._episode_log.update(own or {})
            self.extras["log"] = self._episode_log

    def _note_step(self) -> None:
        self._keep_log()
        self._episode_log.is_stale = True

    def step(self, action: Tensor) -> Any:
        """Returns the observations, the rewards, which envs terminated, which timed out, and `extras`."""
        self._take_step(action)
        self._note_step()
        return self.obs_buf, self.reward_buf, self.reset_terminated, self.reset_time_outs, self.extras

    def _judge_through_managers(self) -> None:
        judge = self.termination_manager
        self.reset_buf, self.reset_terminated, self.reset_time_outs = judge.compute(), judge.terminated, judge.time_outs
        self.reward_buf = self.reward_manager.compute(dt=self.step_dt)
        if len(env_ids := torch.where(self.reset_buf)[0]):
            if getattr(self.cfg, "compute_final_obs", False):
                self.extras["final_obs"] = self.observation_manager.compute()
            self._reset_idx(env_ids)
        self.command_manager.compute(dt=self.step_dt)


def _box(shape: tuple[int, ...], bounds: Any = None) -> gym.spaces.Box:
    low, high = bounds or (-np.inf, np.inf)
    return gym.spaces.Box(low, high, shape, np.float32)
