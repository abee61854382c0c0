"""The direct env: Gymnasium's vector contract over a task's hooks."""

import contextlib
import math
import secrets
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import gymnasium as gym
import numpy as np
import torch
import warp as wp
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from torch import Tensor

from isogym.configs import clone, to_dict, validate
from isogym.configs.checks import require_count
from isogym.envs.buffers import cloned
from isogym.envs.cfg import BaseEnvCfg, DirectRLEnvCfg, as_box, resolve_env_cfg
from isogym.envs.curriculum import load_attributes, save_attributes
from isogym.envs.episodes import Episodes
from isogym.envs.gymnasium_use import check_arguments, check_filming, check_wrappers, one_seed
from isogym.envs.hooks import HOOKS, HookStages, default_hook, is_default_hook
from isogym.envs.layout import ActionLayout, ObservationLayout
from isogym.envs.managers.binder import TermBinder
from isogym.envs.managers.calls import TermCalls
from isogym.envs.managers.events import EventManager, run_prestartup_events
from isogym.envs.managers.warp_hooks import WarpHooks
from isogym.envs.sizing import no_room
from isogym.envs.snapshots.recorder import DivergenceRecorder
from isogym.envs.snapshots.snapshots import Snapshots
from isogym.envs.snapshots.state import EnvState
from isogym.envs.stages import Stage
from isogym.envs.stepper import Stepper
from isogym.envs.warp_task import WarpTask
from isogym.envs.watching import EnvSubject
from isogym.errors import ConfigError, LifecycleError, unknown_name
from isogym.rendering import RendererCfg
from isogym.rendering.tracer.photographer import Photographer
from isogym.scene import InteractiveScene
from isogym.scene.interactive_scene import default_num_envs
from isogym.sim import PhysicsCfg, ProxyArray, SimulationContext, launch_simulation
from isogym.sim.arrays import ArrayLike, store
from isogym.sim.device import resolve_device
from isogym.sim.dispatch.process import require_device, turn
from isogym.sim.memory import is_out_of_memory
from isogym.sim.selection import Ids, as_mask

Observations = dict[str, Tensor]

_OPTIONS = tuple("cfg render_mode physics renderer presets num_envs device seed copy max_episode_steps".split())


def _episode_field(name: str) -> Any:
    """Assignment copies, because rebinding the attribute would detach it from the kernels."""

    def read(env: "DirectRLEnv") -> Tensor:
        return getattr(env.episodes, name).torch

    return property(read, lambda env, value: store(read(env), value, name))


# `gym.make` accepts only a `gym.Env`, so this is both.
class DirectRLEnv(VectorEnv, gym.Env):  # type: ignore[misc]
    """A batch of `N` envs, as a Gymnasium vector env that resets each one in the step that ends its episode.

    To write a task, give a `warp_task`, or override hooks such as `_get_rewards` in torch, or mix the two.

    Args:
        cfg: The task's settings. The env keeps a copy, as `env.cfg`.
        render_mode: "rgb_array" lets `render` return pictures.
        physics: A backend's name, or its cfg. By default, the task's.
        renderer: A renderer's name, or its cfg, for every camera.
        presets: Names of alternatives that the cfg declares.
        num_envs: `N`. By default, the cfg's, or else 4,096 on CUDA and 1,024 on the CPU.
        device: "cpu", "cuda" or "cuda:N". By default, CUDA where there is one.
        seed: Fixes every env's random draws. By default, the cfg's, or else a random one.
        copy: Whether `reset` and `step` return copies, in place of views that later steps overwrite.
        max_episode_steps: The time limit in env steps, in place of the cfg's `episode_length_s`.
        **registration: What Gymnasium passes on from the task's registration.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": ["rgb_array"]}
    """Gymnasium's description of the env. A live env adds `render_fps`."""
    cfg: BaseEnvCfg
    """The env's own copy of its settings, with presets and arguments applied. A subclass narrows this annotation."""
    warp_task = WarpTask()
    """The task's per-env Warp functions."""
    curriculum_attributes: ClassVar[tuple[str, ...]] = ()
    """The names of the task's own arrays and numbers that a checkpoint keeps, and `--resume` restores."""
    _hook_stages: ClassVar[type[HookStages]] = HookStages

    episode_length_buf = _episode_field("length")
    """`[N]` int32: the steps taken in each env's episode. Assigning to it copies the values in."""
    reset_terminated = _episode_field("terminated")
    """`[N]` bool: the envs whose episodes the task ended in this step."""
    reset_time_outs = _episode_field("truncated")
    """`[N]` bool: the envs that ran out of time in this step."""
    reset_buf = _episode_field("done")
    """`[N]` bool: the envs that reset in this step."""
    reward_buf = _episode_field("reward")
    """`[N]`: this step's rewards."""

    def __init__(
        self,
        cfg: BaseEnvCfg,
        render_mode: str | None = None,
        *,
        physics: str | PhysicsCfg | None = None,
        renderer: str | RendererCfg | None = None,
        presets: str | Sequence[str] = (),
        num_envs: int | None = None,
        device: str | torch.device | None = None,
        seed: int | None = None,
        copy: bool = False,
        max_episode_steps: int | None = None,
        **registration: Any,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise unknown_name("render_mode", render_mode, ["None", "rgb_array"])
        self.render_mode = render_mode
        self.__photographer: Photographer | None = None
        self.__calls: TermCalls | None = None
        self.cfg = resolve_env_cfg(
            cfg, physics=physics, renderer=renderer, presets=presets, num_envs=num_envs, device=device, seed=seed
        )
        if max_episode_steps not in (None, -1):  # to Gymnasium, -1 means "add no limit"
            require_count(max_episode_steps=max_episode_steps)
            validate(self.cfg.sim)
            require_count(decimation=self.cfg.decimation)
            self.cfg.episode_length_s = max_episode_steps * self.cfg.sim.dt * self.cfg.decimation
        validate(self.cfg)
        check_arguments(self, registration, _OPTIONS, self.cfg.scene.num_envs)
        self.__copies, self.__has_reset = copy, False
        before = dict(vars(self))
        try:
            self.__open()
            return
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback would hold on to the memory.
        asked, device = self.cfg.scene.num_envs, resolve_device(self.cfg.sim.device)
        self.__dict__ = before
        raise no_room(asked or default_num_envs(device), device, self.__bytes_of)

    def __open(self) -> None:
        with turn, contextlib.ExitStack() as stack:
            stack.enter_context(launch_simulation(self.cfg))
            self.sim = stack.enter_context(SimulationContext(self.cfg.sim))
            self.__build()
            self.sim.end_building()
            self.__teardown = stack.pop_all()

    def __bytes_of(self, num_envs: int) -> int:
        self.cfg.scene.num_envs, self.cfg.sim.visualizer_cfgs = num_envs, []
        self.__open()
        with self:
            return self.sim.allocated_bytes + self.sim.physics_manager.native_bytes()

    def __build(self) -> None:
        cfg = self.cfg
        self.device = cfg.sim.device = self.sim.device
        self.physics_dt: float = cfg.sim.dt
        self.step_dt: float = cfg.sim.dt * cfg.decimation
        self.max_episode_length: int = cfg.max_episode_length()
        self.max_episode_length_s: float = cfg.episode_length_s
        self.extras: dict[str, Any] = {"log": {}}
        """Passed on in `info`."""
        dispatcher = self.sim.dispatcher
        dispatcher.capture_torch &= cfg.capture_torch
        dispatcher.fuse_torch = dispatcher.fuse_torch if cfg.fuse_torch is None else cfg.fuse_torch
        self.binder = self._make_binder()
        if cfg.seed is not None and self._torch_hooks():
            torch.manual_seed(cfg.seed)
        self.scene = InteractiveScene(cfg.scene)
        self.num_envs = cfg.scene.num_envs = self.scene.num_envs
        self._setup_scene()
        self.metadata = self.metadata | {"render_fps": 1 / self.step_dt}
        if self.render_mode:
            self.__place_camera()
        run_prestartup_events(self.binder)
        self.sim.reset()

        action_box, groups = self._make_spaces()
        self.action_shape = (self.num_envs, *action_box.shape)
        self._set_spaces(action_box, gym.spaces.Dict([*groups.items()]))
        self.__hooks = self._make_hooks()
        self.__stepper = Stepper(self, self.__hooks, groups, self._hook_stages, self._make_stages)
        self.actions: Any = self.__stepper.actions
        """The last actions; zero in an env that has just reset."""
        self.__hooks.bind_terms()
        if cfg.compute_final_obs:
            self.extras["final_obs"] = self.__stepper.final_observations
        self.__seed(secrets.randbits(32) if cfg.seed is None else cfg.seed, self.sim.select_envs())
        self.__stepper.edits.accept()
        self.sim.render_context.subject = EnvSubject(self, self.episodes)
        self.__snapshots: Snapshots | None = None
        self.__recorder = (
            None if cfg.divergence_dir is None else DivergenceRecorder(cfg.divergence_dir, cfg.divergence_steps)
        )

    def __place_camera(self) -> None:
        """For `render`, as `cfg.viewer` says now."""
        validate(self.cfg.viewer)
        previous, self.__photographer = self.__photographer, Photographer(self.sim, clone(self.cfg.viewer))
        self.__viewer = to_dict(self.cfg.viewer)
        if previous:
            previous.close()

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, Any]]:
        """One env's actions, and its observation groups."""
        cfg = cast(DirectRLEnvCfg, self.cfg)
        groups = {"policy": as_box(cfg.observation_space, "observation_space")}
        if cfg.state_space:
            groups["critic"] = as_box(cfg.state_space, "state_space")
        return as_box(cfg.action_space, "action_space"), groups

    def _make_hooks(self) -> WarpHooks:
        return WarpHooks(self, self._make_warp_task(), math.prod(self.action_shape[1:]))

    @property
    def _hooks(self) -> WarpHooks:
        return self.__hooks

    def _make_binder(self) -> TermBinder:
        """Override this to give torch terms another `env`, or to take the terms from elsewhere than the cfg."""
        return TermBinder(self)

    def _make_stages(self, stages: list[Stage]) -> list[Stage]:
        """Override this to add, drop or move stages of the step. It is first called in the first `reset`."""
        return stages

    def _set_observation_groups(self, groups: dict[str, Any]) -> None:
        """One env's spaces, for a task that learns them only once it is built."""
        if self.__has_reset:
            raise LifecycleError("The observation groups are fixed at the first reset().")
        self.__stepper.allocate(groups)
        self._set_spaces(self.single_action_space, gym.spaces.Dict([*groups.items()]))
        if self.cfg.compute_final_obs:
            self.extras["final_obs"] = self.__stepper.final_observations

    def _set_spaces(self, actions: gym.Space, observations: gym.Space) -> None:
        self.single_action_space, self.single_observation_space = actions, observations
        self.action_space = batch_space(actions, self.num_envs)
        self.observation_space = batch_space(observations, self.num_envs)

    def _torch_hooks(self) -> list[str]:
        """The hooks that a task overrides."""
        return [name for name in HOOKS if not is_default_hook(getattr(self, name))]

    def __seed(self, seed: int, envs: ProxyArray) -> None:
        self._np_random, self._np_random_seed = np.random.default_rng(seed), int(seed)
        streams = [wp.to_torch(each) for each in (self.sim.rng.key, self.sim.rng.draws)]
        before = [each.clone() for each in streams]
        self.sim.seed(seed)
        for stream, kept in zip(streams, before, strict=True):  # the other envs go on as they would have
            torch.where(envs.torch, stream, kept, out=stream)
        if self.__hooks.python_names():
            torch.manual_seed(seed)
        self.__hooks.start_up(envs)

    @property
    def episodes(self) -> Episodes:
        """`episodes.collect()` gives the statistics of the episodes that ended since it was last called."""
        return self._hooks.episodes

    @property
    def event_manager(self) -> EventManager:
        """The terms of `cfg.events`. `event_manager.apply(mode, env_ids)` runs some of them now."""
        return self._hooks.events

    @property
    def common_step_counter(self) -> int:
        """Env steps so far. Torch code that reads it is not captured, and outside a step reading it waits."""
        return self._hooks.context.clock.read()

    @common_step_counter.setter
    def common_step_counter(self, value: int) -> None:
        self._hooks.context.clock.write(value)

    @property
    def stepper(self) -> Stepper:
        """Runs the step. It lists the `stages`, and has `capture_obstacle` and `sync` for a trainer's graphs."""
        return self.__stepper

    def call_term(self, function: Any, /, env_ids: Ids = None, **params: Any) -> Any:
        """Evaluate a Warp term now, for these envs or for all. Torch code that does so can still be captured.

        The result is a new tensor: `[n]` for one number, and else `[n, size]`, with the selected elements side by side.
        An event returns None.
        """
        self.__calls = self.__calls or TermCalls(self._hooks.context)
        return self.__calls(function, env_ids, params)

    def observe(self, advance: bool = False) -> Any:
        """The observations of the present state, as new tensors. Stateful torch terms move on only with `advance`."""
        self.__stepper.torch_hooks = self._torch_hooks()
        return cloned(self.__stepper.observe(advance))

    def curriculum_state(self) -> dict[str, Any]:
        """How far training has moved the task: the step counter and the `curriculum_attributes`, on the host."""
        return save_attributes(self, ("common_step_counter", *self.curriculum_attributes))

    def load_curriculum_state(self, state: Mapping[str, Any]) -> None:
        """Take up a `curriculum_state()`. Arrays from another number of envs are cut short or repeated."""
        load_attributes(self, ("common_step_counter", *self.curriculum_attributes), state)

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        """The parts of a group, in order, for an exported policy's metadata."""
        return [ObservationLayout(group, gym.spaces.flatdim(self.single_observation_space[group]))]  # type: ignore[index]

    def action_layout(self) -> list[ActionLayout]:
        """The parts of the action, in order, for an exported policy's metadata."""
        return [ActionLayout("action", math.prod(self.action_shape[1:]))]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin new episodes. Call it once before the first `step`, which from then on resets envs by itself.

        Args:
            seed: Restarts the random streams of the envs that are reset, and runs their start-up events again.
            options: `{"reset_mask": bools}` resets only the envs where the `[N]` mask is true.

        Returns:
            The observations of all envs, as `step` gives them, and an empty `info`.
        """
        require_device(self.device)
        check_wrappers(self)
        with turn:
            self.__reset(one_seed(seed, self.num_envs), options)
        return self._handed_out(self.__stepper.observations()), {}

    def __reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        for name in options or {}:
            if name != "reset_mask":
                raise unknown_name("reset option", name, ["reset_mask"])
        mask = torch.ones(self.num_envs, dtype=torch.bool, device=self.device)
        if options:
            if not self.__has_reset or self.sim.is_stopped():
                raise LifecycleError("Reset all envs before resetting some.")
            mask = as_mask(options["reset_mask"], self.num_envs, mask.device).clone()
        self.__stepper.torch_hooks = torch_hooks = self._torch_hooks()
        self.__check_hooks(torch_hooks)
        self.sim.play()
        self.__snapshots = self.__snapshots or Snapshots(self, self.__hooks, self.__stepper)
        if self.__recorder:
            self.__recorder.forget()
        if seed is not None:
            self.__seed(seed, self.sim.select_envs(env_mask=mask))
            if torch_hooks:
                torch.manual_seed(seed)
        self.__stepper.reset(mask)
        self.__has_reset = True

    def _handed_out(self, views: Any) -> Any:
        return cloned(views) if self.__copies else views

    def __check_hooks(self, torch_hooks: list[str]) -> None:
        for part in ("rewards", "observations"):
            if not self.__hooks.provides(part) and f"_get_{part}" not in torch_hooks:
                raise ConfigError(f"{type(self).__name__} needs _get_{part}, or a warp_task with `{part}`.")

    def step(self, actions: ArrayLike) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Advance every env by `step_dt` seconds, and reset those whose episodes end. It never waits for the GPU.

        Args:
            actions: `[N, A]`, as a torch, NumPy or Warp array of any float type. It is only read.

        Returns:
            `observations, reward, terminated, truncated, info`, as tensors on the env's device. The observations are
            a dict of `[N, ...]` by group, and the next three are `[N]`. An env whose episode has just ended gives that
            episode's reward and flags, with the next one's first observation. The last is in `info["final_obs"]`.

            Unless the env was made with `copy=True`, these are views. The second step after this one overwrites the
            observations, and the next step all the rest.
        """
        self.__require_running("step")
        stepper, episodes = self.__stepper, self.__hooks.episodes
        # A small task's step is bound by this Python, even on a GPU. So the usual case takes the shortest way.
        if type(actions) is Tensor and actions.shape == self.action_shape and not actions.requires_grad:
            stepper.actions.copy_(actions)
        else:
            store(stepper.actions, actions, "actions")
        if self.__recorder:
            self.__recorder.before_step(self.get_state(), stepper.actions)
        stepper.step()
        if self.__recorder:
            self.__recorder.after_step(episodes.diverged.torch)
        self.sim.render(self.step_dt)
        ends = episodes.outcomes
        done, own_log = ends.done, self.extras.get("log")
        info = {
            **self.extras,
            "episode": {
                "r": ends.last_return,
                "l": ends.last_length,
                "success": ends.success,
            },
            "_episode": done,
            "diverged": ends.diverged,
            "divergences": ends.divergences,
            # Trainers keep each step's log, so a task's own values are copied.
            "log": ChainMap(cloned(own_log), episodes.log) if own_log else episodes.log,  # type: ignore[arg-type]
        }
        if self.cfg.compute_final_obs:
            info["final_obs"], info["_final_obs"] = stepper.buffers.final.views(), done
        elif "final_obs" in info:  # it has been turned off since the env was made
            del info["final_obs"]
        return self._handed_out((stepper.observations(), ends.reward, ends.terminated, ends.truncated, info))

    def __require_running(self, method: str) -> None:
        require_device(self.device)
        if not (self.__has_reset and self.sim.is_playing()):
            is_closed = self.closed or self.sim.is_closed()
            state = "closed" if is_closed else "paused or stopped" if self.__has_reset else "new"
            raise LifecycleError(f"This env is {state}." + ("" if is_closed else f" Call reset() before {method}()."))

    def get_state(self, env_ids: Ids = None) -> EnvState:
        """A copy of all that the next steps depend on, with a row for every env, or for each of `env_ids`."""
        self.__require_running("get_state")
        state = self.__snapshots.take()  # type: ignore[union-attr]
        return state if env_ids is None else state[env_ids]

    def set_state(self, state: EnvState, env_ids: Ids = None) -> Any:
        """Put all envs, or those of `env_ids`, into a state from `get_state`. Returns the observations of all envs.

        The state may have one row for each env that is set, one row for them all, or a row for every env of the batch.
        What the envs share, such as the step counter, is set only without `env_ids`.
        """
        if not isinstance(state, EnvState):
            raise ConfigError(f"set_state takes what get_state() or EnvState.load() gives, got {type(state).__name__}.")
        if not self.__has_reset:
            self.reset()
        self.__require_running("set_state")
        with turn:
            self.__snapshots.restore(state, env_ids)  # type: ignore[union-attr]
        if self.__recorder:
            self.__recorder.forget()
        return self._handed_out(self.__stepper.observations())

    def render(self) -> Any:
        """A picture of the env that `cfg.viewer` names: a tuple of one `[height, width, 3]` uint8 NumPy array."""
        if self.__photographer is None:
            raise ConfigError('render() needs an env that was made with render_mode="rgb_array".')
        check_filming(self, self.num_envs)
        robots, name = self.scene.articulations | self.scene.rigid_objects, self.cfg.viewer.asset_name
        if name is not None and name not in robots:
            raise unknown_name("viewer.asset_name", name, robots)
        root = 0 if name is None else self.sim.model.body_paths().index(robots[name].model.bodies[0].path)
        with turn:
            if to_dict(self.cfg.viewer) != self.__viewer:
                self.__place_camera()
            return (self.__photographer.take(root),)

    def close_extras(self, **_: Any) -> None:
        """Release the engine, the renderers and the visualizers. Gymnasium's `close` calls this."""
        if self.__photographer:
            self.__photographer.close()
        self.sim.close()  # raises for as long as a resource fails to close
        self.__teardown.close()
        self.__stepper.edits.check()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # type: ignore[override]
        self.close()

    __str__ = VectorEnv.__repr__

    # The hooks. Each default runs the matching function of the `warp_task`.

    def _setup_scene(self) -> None:
        """Add entities that the scene's cfg does not declare."""

    def _make_warp_task(self) -> WarpTask:
        """Override this where the functions depend on the scene, as on its number of joints."""
        return self.warp_task

    @default_hook
    def _pre_physics_step(self, actions: Tensor) -> None:
        """Take this step's actions, `[N, A]`. It runs once, before the physics."""
        store(self.__stepper.actions, actions, "actions")
        self.__stepper.run("actions")

    @default_hook
    def _apply_action(self) -> None:
        """Write the joints' targets. It runs before each of the `decimation` physics steps."""
        self.__stepper.run("apply")

    @default_hook
    def _get_dones(self) -> tuple[Tensor, Tensor]:
        """Two `[N]` bool tensors: the envs that the task ends, and those that have run out of time."""
        self.__stepper.run("dones")
        return self.reset_terminated, self.reset_time_outs

    @default_hook
    def _get_rewards(self) -> Tensor:
        """`[N]`: this step's rewards. `reset_terminated` is already up to date."""
        self.__stepper.run("rewards")
        return self.reward_buf

    @default_hook
    def _get_success(self) -> Tensor:
        """Whether an episode that ends in this step succeeded."""
        self.__stepper.run("success")
        return self.episodes.success.torch

    @default_hook
    def _reset_idx(self, env_ids: Ids) -> None:
        """An override calls this, and then writes the new state."""
        envs = self.sim.select_envs(env_ids)
        if is_default_hook(self._reset_mask):
            self.sim.dispatcher.replay(self.__hooks.issue_reset, envs)
        else:
            self._reset_mask(envs.torch.clone())

    @default_hook
    def _reset_mask(self, env_mask: Tensor) -> None:
        """`_reset_idx` in a form that never waits for the device. It runs at every step."""
        done = self.episodes.done
        envs = done if env_mask is done.torch else self.sim.select_envs(env_mask=env_mask)
        self.sim.dispatcher.replay(self.__hooks.issue_reset, envs)

    @default_hook
    def _get_observations(self) -> Observations:
        """The groups "policy" and, if the cfg has a `state_space`, "critic"."""
        self.sim.dispatcher.replay(self.__hooks.issue_own_observations)
        return cloned(self.__hooks.own_observations.views())
