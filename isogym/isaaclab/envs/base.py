"""What Isaac Lab's envs share. Each is a facade over a core env, so a task's attributes never meet the core's."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium as gym
from torch import Tensor

from isogym.errors import LifecycleError, unknown_name
from isogym.isaaclab import notices
from isogym.isaaclab.managers import EventManager
from isogym.isaaclab.managers.host import draw_seed
from isogym.isaaclab.scene import InteractiveScene
from isogym.isaaclab.sim.context import SimulationContext
from isogym.isaaclab.utils.seed import configure_seed


def shared_field(read: Callable[[Any], Tensor], doc: str) -> Any:
    """A tensor of `env.core_env.episodes`. Assignment copies, because the kernels hold its address."""

    def write(env: Any, value: Any) -> None:
        if hasattr(env, "sim"):  # what is set ahead of `__init__` is replaced by it
            read(env.core_env.episodes)[:] = value

    return property(lambda env: read(env.core_env.episodes), write, doc=doc)


def cloned(value: Any) -> Any:
    """Of a tensor, or of those in a dict."""
    return {key: cloned(each) for key, each in value.items()} if isinstance(value, dict) else value.clone()


class EnvFacade(gym.Env):
    """`core_env` is the isogym env that it steps. `cfg` is the caller's own object, and not a copy."""

    is_vector_env: ClassVar[bool] = True
    metadata: dict[str, Any] = {
        "render_modes": [None, "human", "rgb_array"],
        "autoreset_mode": gym.vector.AutoresetMode.SAME_STEP,
    }
    core_env: Any
    render_enabled, has_rtx_sensors, viewport_camera_controller = True, False, None
    _physics_handles_decimation = False
    """For an overridden `step`: each `sim.step()` is one physics step."""
    _is_closed, _has_reset, _window, _substeps_ahead = True, False, None, 0

    episode_length_buf = shared_field(lambda episodes: episodes.long_length, "Steps taken in each env's episode.")
    reset_buf = shared_field(lambda episodes: episodes.done.torch, "The envs that reset in this step.")
    reset_terminated = shared_field(lambda episodes: episodes.terminated.torch, "Those that the task ended.")
    reset_time_outs = shared_field(lambda episodes: episodes.truncated.torch, "Those that ran out of time.")
    reward_buf = shared_field(lambda episodes: episodes.reward.torch, "This step's rewards.")

    def _open(self, cfg: Any, render_mode: str | None, make_core: Callable[[], object]) -> None:
        if render_mode not in self.metadata["render_modes"]:
            raise unknown_name("render_mode", render_mode, map(str, self.metadata["render_modes"]))
        cfg.validate()
        self.cfg, self.render_mode = cfg, render_mode
        self.extras: dict[str, Any] = {}
        if cfg.seed is not None:
            cfg.seed = self.seed(cfg.seed)
        try:
            make_core()
        except BaseException:
            self._shut()
            raise
        self._is_closed, self.metadata = False, self.metadata | {"render_fps": 1 / self.step_dt}
        cfg.note_inert_fields()
        notices.report()

    def _make_scene(self) -> None:
        """The core calls it before the simulation starts."""
        core, cfg = self.core_env, self.cfg
        cfg.sim.device = core.device
        self.sim = SimulationContext(cfg.sim, core=core.sim)
        self.sim.step_dt = self.step_dt
        self.scene = InteractiveScene(cfg.scene, core=core.scene)
        self._setup_scene()
        self.event_manager = EventManager(cfg.events, self)
        if "prestartup" in self.event_manager.available_modes:
            self.event_manager.apply("prestartup")

    def _setup_scene(self) -> None:
        """Add what the scene's cfg does not declare."""

    def _start_up(self) -> None:
        if "startup" in self.event_manager.available_modes:
            self.event_manager.apply("startup")

    def _overrides(self, method: str) -> bool:
        return not getattr(getattr(self, method), "__module__", "").startswith("isogym.")

    @property
    def steps_in_python(self) -> str | None:
        """Why a trainer has to call `step` each time, where it would replay a graph of it."""
        return f"{type(self).__name__} overrides step" if self._overrides("step") else None

    def read_log(self) -> dict[str, Any]:
        """`extras["log"]` as it is now, also after steps that a graph took. This waits for the device."""
        self._note_step()
        return dict(self.extras.get("episode", self.extras.get("log", {})))

    def _note_step(self) -> None:
        """Episodes may have ended."""

    @property
    def num_envs(self) -> int:
        return self.core_env.num_envs

    @property
    def device(self) -> str:
        return self.core_env.device

    @property
    def physics_dt(self) -> float:
        return self.cfg.sim.dt

    @property
    def step_dt(self) -> float:
        return self.cfg.decimation * self.physics_dt

    @property
    def max_episode_length_s(self) -> float:
        return self.cfg.episode_length_s

    @property
    def max_episode_length(self) -> int:
        return math.ceil(self.max_episode_length_s / self.step_dt)

    @property
    def common_step_counter(self) -> int:
        """Env steps so far. Torch code that reads it runs in Python."""
        return self.core_env.common_step_counter

    @common_step_counter.setter
    def common_step_counter(self, steps: int) -> None:
        if hasattr(self, "sim"):
            self.core_env.common_step_counter, self._substeps_ahead = steps, 0

    @property
    def _sim_step_counter(self) -> int:
        return self.common_step_counter * self.cfg.decimation + self._substeps_ahead

    @_sim_step_counter.setter
    def _sim_step_counter(self, substeps: int) -> None:
        self._substeps_ahead = substeps - self.common_step_counter * self.cfg.decimation

    def seed(self, seed: int = -1) -> int:
        """Seed Python, NumPy, torch and the Warp terms. With -1 it draws a seed, and returns it."""
        seed = configure_seed(seed)
        if not self._is_closed:
            self.core_env.sim.seed(draw_seed())
        return seed

    def _require_open(self) -> None:
        if self._is_closed:
            raise LifecycleError("This env is closed.")

    def render(self, recompute: bool = False) -> Any:
        """With `render_mode="rgb_array"`, a picture `[height, width, 3]` of the env that `cfg.viewer` names."""
        return self.core_env.render()[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.core_env.close()
            self._shut()

    def _shut(self) -> None:
        if hasattr(self, "sim"):
            self.sim.close()
