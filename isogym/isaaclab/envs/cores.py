"""The core envs that run under Isaac Lab's. Each calls back into its facade."""

from typing import Any

import gymnasium as gym
import warp as wp
from torch import Tensor

from isogym import envs
from isogym.envs.stages import Stage
from isogym.isaaclab.managers.binder import LabBinder
from isogym.isaaclab.managers.host import ManagerHost, draw_seed
from isogym.isaaclab.scene import core_scene_cfg
from isogym.isaaclab.sim.context import core_simulation_cfg
from isogym.rendering import ViewerCfg
from isogym.sim import ProxyArray


def _settings(cfg: Any) -> dict[str, Any]:
    """Of the core's cfg, for any kind of env."""
    viewer = ViewerCfg(tuple(cfg.viewer.resolution), cfg.viewer.env_index)
    if cfg.viewer.origin_type.startswith("asset"):
        viewer.asset_name, viewer.eye, viewer.lookat = cfg.viewer.asset_name, cfg.viewer.eye, cfg.viewer.lookat
    return {
        "sim": core_simulation_cfg(cfg.sim),
        "scene": core_scene_cfg(cfg.scene),
        "decimation": cfg.decimation,
        "episode_length_s": getattr(cfg, "episode_length_s", 1.0),
        "seed": draw_seed(),
        "viewer": viewer,
        "is_finite_horizon": getattr(cfg, "is_finite_horizon", False),
        "compute_final_obs": getattr(cfg, "compute_final_obs", False),
        "step_order": "reset_first",
        "has_time_limit": False,
        "capture_torch": cfg.capture_torch,
        "fuse_torch": cfg.fuse_torch,
    }


class _UnderFacade(envs.DirectRLEnv, ManagerHost):  # type: ignore[misc]
    """It `takes_managers` from when the simulation runs until the first reset."""

    binder: LabBinder
    _is_in_manual_step = False

    def __init__(self, facade: Any, cfg: Any) -> None:
        self.facade, facade.core_env = facade, self
        super().__init__(cfg, "rgb_array" if facade.render_mode == "rgb_array" else None)

    def _make_binder(self) -> LabBinder:
        return LabBinder(self, self.facade)

    def _setup_scene(self) -> None:
        self.facade._make_scene()
        self.cfg.updates_once_a_step = self.facade.sim.updates_once_a_step
        self.max_episode_length = getattr(self.facade, "max_episode_length", self.max_episode_length)

    def reset(self, **options: Any) -> Any:
        if self.takes_managers:
            cfg = self.facade.cfg
            self._hooks.context.keep_fixed("cfg.decimation and cfg.sim.dt", lambda: (cfg.decimation, cfg.sim.dt))
        self.takes_managers = False
        return super().reset(**options)

    def default_reset(self, env_ids: Any) -> None:
        """What Isaac Lab's `_reset_idx` does."""
        self.end_manual_step()
        envs.DirectRLEnv._reset_idx(self, env_ids)

    def begin_manual_step(self) -> None:
        """Python code is taking a step, part by part."""
        self.end_manual_step()
        self._hooks.sync(is_replay=True)
        self._is_in_manual_step = True

    def end_manual_step(self) -> None:
        """Its rewards are known, so count it in the statistics, unless that has been done."""
        if self._is_in_manual_step:
            self._is_in_manual_step = False
            ages = [] if hasattr(self.facade, "termination_manager") else ["dones"]
            for part in (*ages, "success", "advance", "close"):
                self.stepper.run(part)
            self.facade._note_step()


class DirectCore(_UnderFacade):
    """Its actions are one row of floats, and its observation groups are those of the first reset."""

    def __init__(self, facade: Any, action_size: int) -> None:
        self.known_observations: Any = None
        """While this is set, a reset only takes them: the facade has done the rest."""
        cfg = envs.DirectRLEnvCfg(**_settings(facade.cfg), action_space=action_size, observation_space=1)
        super().__init__(facade, cfg)
        self.takes_managers = True

    def steps_through(self, field: str) -> bool:
        return field == "events"

    def _torch_hooks(self) -> list[str]:
        resets = "_reset_mask" if self.facade._overrides("_reset_envs_from_buffer") else "_reset_idx"
        return ["_pre_physics_step", "_apply_action", "_get_dones", "_get_rewards", resets, "_get_observations"]

    def default_reset(self, env_ids: Any) -> None:
        self.sim.dispatcher.replay(self._hooks.issue_reset, self.sim.select_envs(env_ids))

    def take_reset(self, observations: dict[str, Any], spaces: dict[str, gym.Space] | None) -> None:
        """Take up a reset that the facade has made. The first one brings the groups' `spaces`."""
        if spaces is not None:
            self._set_observation_groups(spaces)
        self.known_observations = observations
        try:
            self.reset()
        finally:
            self.known_observations = None

    def _pre_physics_step(self, actions: Tensor) -> None:
        self.facade._take_actions(actions)

    def _apply_action(self) -> None:
        self.facade._apply_action()

    def _get_dones(self) -> tuple[Tensor, Tensor]:
        self.reset_terminated[:], self.reset_time_outs[:] = self.facade._give_dones()
        return self.reset_terminated, self.reset_time_outs

    def _get_rewards(self) -> Tensor:
        return self.facade._give_rewards()

    def _reset_idx(self, env_ids: Any) -> None:
        if self.known_observations is None:
            self.facade._reset_idx(env_ids)

    def _reset_mask(self, env_mask: Tensor) -> None:
        if self.known_observations is None:
            self.facade._reset_envs_from_buffer()

    def _get_observations(self) -> dict[str, Any]:
        return self.known_observations or self.facade._give_observations()


@wp.func(inline=True)
def _copy_actions(env: int, source: wp.array2d[float], target: wp.array2d[float]) -> None:
    for index in range(source.shape[1]):
        target[env, index] = source[env, index]


class TermCore(_UnderFacade, envs.ManagerBasedRLEnv):  # type: ignore[misc]
    """The facade's `load_managers` builds its managers."""

    def __init__(self, facade: Any) -> None:
        empty: dict[str, Any] = {"observations": {}, "actions": {}, "rewards": {}}
        super().__init__(facade, envs.ManagerBasedRLEnvCfg(**_settings(facade.cfg), **empty, reset_to_default=False))

    def steps_through(self, field: str) -> bool:
        return True

    def _load_managers(self) -> None:
        self.takes_managers = True
        self.sim.seed(draw_seed())  # for the start-up events
        self.facade.event_manager.serve_env()
        self.facade.load_managers()
        self._last_actions = self.sim.zeros(self.action_manager.total_action_dim)

    def _make_stages(self, stages: list[Stage]) -> list[Stage]:
        """`prev_action` moves on as the next step begins, so that between steps it is still the one before."""

        def copying(name: str, source: ProxyArray, target: ProxyArray) -> Stage:
            return Stage(
                name, lambda: self.sim.dispatcher.run(_copy_actions, source, target), ("actions",), ("history",)
            )

        context, last = self._hooks.context, self._last_actions
        others = [stage for stage in stages if stage.name != "remember actions"]
        recall = copying("recall actions", last, context.previous_actions)
        return [recall, *others, copying("remember actions", context.actions, last)]

    def reset(self, **options: Any) -> Any:
        result = super().reset(**options)
        self._last_actions.torch.copy_(self.actions)
        return result

    def _torch_hooks(self) -> list[str]:
        return ["_reset_idx"] if self.facade._resets_in_python() else []

    def _reset_idx(self, env_ids: Any) -> None:
        self.facade._reset_idx(env_ids)
