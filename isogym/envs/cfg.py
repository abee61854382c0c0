"""A task's settings, and how a launch's choices are folded into them."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, TypeVar

import gymnasium as gym
import numpy as np

from isogym.configs import MISSING, PresetCfg, apply_overrides, clone, configclass, replace, resolve_presets
from isogym.configs.base import by_keyword, walk
from isogym.configs.checks import require_count, require_positive
from isogym.configs.presets import preset_names
from isogym.errors import ConfigError, unknown_name
from isogym.rendering import RendererCfg, ViewerCfg, renderer_cfg
from isogym.scene import InteractiveSceneCfg
from isogym.sensors import CameraCfg
from isogym.sim import PhysicsCfg, SimulationCfg, physics_cfg, physics_names
from isogym.sim.launchers import needs_kit

SpaceLike = int | tuple[int, ...] | list[int] | gym.spaces.Box
"""A length or a shape stands for an unbounded float32 `Box`."""


@configclass
class BaseEnvCfg:
    """The settings that every kind of env has.

    An env reads most of them once, when it is made. The numbers that a task or its terms add may change later, and any
    other edit of `env.cfg` gives a `LateEditWarning`.
    """

    live_fields: ClassVar[tuple[str, ...]] = ("is_finite_horizon", "compute_final_obs", "viewer")
    """Fields that a running env follows whole, besides those numbers. Any cfg class may declare its own."""

    sim: SimulationCfg = SimulationCfg()
    """The physics step, the engine, the device and gravity."""
    scene: InteractiveSceneCfg = InteractiveSceneCfg()
    """The number of envs, and the robots, objects, sensors and ground in each."""
    decimation: int = MISSING
    """Physics steps in one env step."""
    episode_length_s: float = MISSING
    """The time limit of an episode, in simulated seconds."""
    seed: int | None = None
    """Fixes every env's random draws. None takes a random seed."""
    viewer: ViewerCfg = ViewerCfg()
    """The camera of `env.render()` and of videos."""
    is_finite_horizon: bool = False
    """Whether the time limit is part of the task, so that trainers do not bootstrap past it."""
    compute_final_obs: bool = True
    """Whether a step gives `info["final_obs"]`. False saves a second pass over observations that are in torch."""
    capture_hooks: bool = False
    """No longer needed: see `capture_torch`."""
    divergence_dir: str | None = None
    """Save the steps that led to each divergence here. Every step then takes a snapshot, and waits for the device."""
    divergence_steps: int = 16
    """How many steps before a divergence its file holds."""
    step_order: Literal["reset_last", "reset_first"] = by_keyword("reset_last")
    """Whether commands and interval events step before the resets, or after them as in Isaac Lab."""
    updates_once_a_step: bool = by_keyword(False)
    """Whether actions are applied only before the first physics step, and `joint_acc` is taken over all of them."""
    has_time_limit: bool = by_keyword(True)
    """If False, `episode_length_s` ends no episode by itself: only the task's own time-outs do."""
    capture_torch: bool = by_keyword(True)
    """Whether torch hooks and terms are captured once they pass their checks. If False, all run in Python."""
    fuse_torch: bool | None = by_keyword(None)
    """Whether those that treat each env on its own become Warp kernels. None means on CUDA only."""

    def check(self) -> None:
        require_count(decimation=self.decimation, divergence_steps=self.divergence_steps)
        require_positive(episode_length_s=self.episode_length_s)
        require_seed(self.seed)

    def play_mode(self) -> None:
        """Change this cfg for evaluation. `isogym play` calls it before the overrides."""

    def max_episode_length(self) -> int:
        """The time limit in env steps, rounded up."""
        return max(math.ceil(round(self.episode_length_s / (self.sim.dt * self.decimation), 6)), 1)


@configclass
class DirectRLEnvCfg(BaseEnvCfg):
    """The cfg of a `DirectRLEnv`. Subclass it, and add the task's own numbers as fields."""

    action_space: SpaceLike = MISSING
    """One env's action: a length, a shape or a `Box`."""
    observation_space: SpaceLike = MISSING
    """One env's observation in the "policy" group: a length, a shape or a `Box`."""
    state_space: SpaceLike | None = None
    """The "critic" group. None or 0 means that there is none."""
    events: Any = by_keyword(None)
    """`EventTermCfg`s by name, as a dict or a configclass. Reset events run ahead of the task's own reset."""
    action_noise_model: Any = by_keyword(None)
    """A `NoiseModelCfg` that acts on the actions, before the task sees them."""
    observation_noise_model: Any = by_keyword(None)
    """A `NoiseModelCfg` that acts on the "policy" group."""


def require_seed(seed: object) -> None:
    if seed is not None and not (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**64):
        raise ConfigError(f"seed must be None or an integer from 0 to 2**64 - 1, got {seed!r}.")


def as_box(space: Any, name: str) -> gym.spaces.Box:
    if isinstance(space, gym.spaces.Box):
        return space
    if isinstance(space, gym.Space | dict | set):
        raise ConfigError(f"{name} must be a length, a shape or a gymnasium Box, got {space!r}.")
    shape = tuple(space) if isinstance(space, tuple | list) else (space,)
    for length in shape:
        require_count(**{name: length})
    return gym.spaces.Box(-np.inf, np.inf, shape, np.float32)


Cfg = TypeVar("Cfg", bound=BaseEnvCfg)


def resolve_env_cfg(
    cfg: Cfg,
    *,
    physics: str | PhysicsCfg | None = None,
    renderer: str | RendererCfg | None = None,
    presets: str | Sequence[str] = (),
    num_envs: int | None = None,
    device: Any = None,
    seed: int | None = None,
    play: bool = False,
    overrides: Sequence[str] = (),
) -> Cfg:
    """A copy with no presets left. They are chosen first, then the arguments apply, and last the overrides."""
    if not isinstance(cfg, BaseEnvCfg):
        raise ConfigError(f"cfg must be a DirectRLEnvCfg or another env cfg, as load_task_cfg() gives; got {cfg!r}.")
    names = presets.split(",") if isinstance(presets, str) else list(presets)
    for name in names:
        if name not in (offered := preset_names(cfg)):
            raise unknown_name("preset", name, offered)
    cfg = clone(cfg)
    if physics is not None:
        declared, cfg.sim.physics = cfg.sim.physics, _choose_physics(cfg.sim.physics, physics, names)
        engine = cfg.sim.physics.resolve(needs_kit(resolve_presets(cfg, names))).name
        if isinstance(physics, str) and cfg.sim.physics.is_automatic and physics not in preset_names(declared):
            cfg.sim.physics = _choose_physics(declared, engine, names)
        names += [physics if isinstance(physics, str) else physics.name, engine]
    is_by_name = isinstance(renderer, str)
    if renderer is not None:
        renderer = renderer if isinstance(renderer, RendererCfg) else renderer_cfg(renderer)
        names.append(renderer.name)
    cfg = resolve_presets(cfg, names)
    if renderer is not None:
        _choose_renderer(cfg, renderer, is_by_name)
    if play:
        cfg.play_mode()
    if num_envs is not None:
        cfg.scene.num_envs = num_envs
    if device is not None:
        cfg.sim.device = str(device)
    if seed is not None:
        cfg.seed = seed
    apply_overrides(cfg, overrides)
    return cfg


def _choose_physics(declared: PhysicsCfg | PresetCfg, physics: str | PhysicsCfg, presets: list[str]) -> PhysicsCfg:
    """The task's own settings for a backend, those of `presets` first, or else that backend's defaults."""
    if isinstance(physics, PhysicsCfg):
        return physics
    listed = vars(declared) if isinstance(declared, PresetCfg) else {"default": declared}
    listed = resolve_presets(listed, [*presets, physics])
    preferred = [listed[name] for name in (*presets, *listed) if name in listed]
    choices = {each.name: each for each in reversed(preferred) if isinstance(each, PhysicsCfg)} | listed
    if isinstance(physics, str) and physics in choices:
        return choices[physics]
    if physics not in physics_names():
        raise unknown_name("physics", physics, sorted({*physics_names(), *choices} - {"default"}))
    return physics_cfg(physics)


def _choose_renderer(cfg: BaseEnvCfg, chosen: RendererCfg, is_by_name: bool) -> None:
    """For every camera. One that is chosen by name keeps the settings that all renderers share."""
    for camera in [node for _, node in walk(cfg) if isinstance(node, CameraCfg)]:
        own: Any = camera.renderer_cfg
        if not is_by_name:
            camera.renderer_cfg = clone(chosen)
        elif own.name != chosen.name:
            kept = ("lighting", "shadows", "textures", "smooth_normals")
            camera.renderer_cfg = replace(chosen, **{name: getattr(own, name) for name in kept})
