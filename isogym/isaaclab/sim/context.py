"""Isaac Lab's one simulation of a process, over a core context."""

import enum
from typing import Any, ClassVar

import torch
from pxr import Usd

from isogym import sim as core_sim
from isogym.backends.newton import NewtonBuilderCfg
from isogym.errors import LifecycleError
from isogym.isaaclab import notices, unsupported, versions
from isogym.isaaclab.settings import NO_KIT
from isogym.isaaclab.sim.simulation_cfg import (
    SimulationCfg,
    core_builder_cfg,
    core_simulation_cfg,
    named_physics,
    names_newton,
    names_physx,
)


class _PhysicsView:
    """What tasks ask of `sim.physics_sim_view` and `sim.physics_manager`."""

    def __init__(self, core: core_sim.SimulationContext) -> None:
        self._core = core

    def get_gravity(self) -> tuple[float, ...]:
        """The first env's, m/s²."""
        return tuple(self._core.gravity.torch[0].tolist())

    def set_gravity(self, gravity: Any) -> None:
        """For every env, m/s²."""
        self._core.set_gravity([float(gravity[axis]) for axis in range(3)])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._core.physics_manager, name)


def _query(answer: bool) -> Any:
    """A method in 2.x, and a property in 3.0."""
    return (lambda self: answer) if versions.is_2x() else property(lambda self: answer)


class SimulationContext:
    """Assets, sensors and spawners join the one that was made last. `core` is isogym's own context."""

    class RenderMode(enum.IntEnum):
        NO_GUI_OR_RENDERING = -1
        NO_RENDERING = 0
        PARTIAL_RENDERING = 1
        FULL_RENDERING = 2

    _instance: ClassVar["SimulationContext | None"] = None
    render_mode = RenderMode.NO_GUI_OR_RENDERING
    backend = "torch"
    has_gui = _query(False)
    has_offscreen_render = _query(False)
    is_rendering = False
    get_clone_plan = set_clone_plan = unsupported.refused("Isaac Lab's clone plan", unsupported.ONE_ENV)

    def __init__(self, cfg: SimulationCfg | None = None, core: core_sim.SimulationContext | None = None) -> None:
        self.cfg = cfg or SimulationCfg()
        self.core = core or core_sim.SimulationContext(core_simulation_cfg(self.cfg))
        self.device = self.cfg.device = self.core.device
        self.names_physx, self.names_newton = names_physx(self.cfg), names_newton(self.cfg)
        self.step_dt: float = self.cfg.dt
        """Seconds between a task's readings of its sensors. An env sets it."""
        self.has_explicit_actuators = False
        self.scene: Any = None
        """The `InteractiveScene`, once there is one."""
        self.asset_options: dict[str, dict[str, Any]] = {}
        """By prim path, what a spawner found out for the core's cfg of that asset."""
        self.physics_sim_view = self.physics_manager = _PhysicsView(self.core)
        self._owns_core, self._steps = core is None, 0
        self._settings: dict[str, Any] = {}
        self._app_control_on_stop_handle = None
        SimulationContext._instance = self

    @classmethod
    def instance(cls) -> "SimulationContext | None":
        """The open simulation, if there is one."""
        sim = SimulationContext._instance
        return None if sim is None or sim.core.is_closed() else sim

    @classmethod
    def clear_instance(cls) -> None:
        if SimulationContext._instance is not None:
            SimulationContext._instance.close()

    def close(self) -> None:
        """Stop being the instance, and close the core context unless it was given."""
        if SimulationContext._instance is self:
            SimulationContext._instance = None
        if self._owns_core:
            self.core.close()

    @property
    def updates_once_a_step(self) -> bool:
        """Whether Newton would run the actuators, and with them all of an env's step, between two readings.

        Contacts are then sampled, and joints' accelerations taken, over `step_dt`.
        """
        return self.names_newton and self.cfg.use_newton_actuators and self.has_explicit_actuators

    @property
    def stage(self) -> Usd.Stage:
        """It holds only the first env."""
        return self.core.stage

    def get_initial_stage(self) -> Usd.Stage:
        return self.stage

    @property
    def current_time(self) -> float:
        """Seconds simulated through `step`."""
        return self._steps * self.cfg.dt

    def get_physics_step_count(self) -> int:
        return self._steps

    def get_physics_dt(self) -> float:
        return self.cfg.dt

    def get_rendering_dt(self) -> float:
        return self.cfg.dt * self.cfg.render_interval

    def reset(self, soft: bool = False) -> None:
        """Build the engine, and put every asset in its default state."""
        with torch.inference_mode(False):
            self.core.reset(soft)
        notices.report()

    def step(self, render: bool = True) -> None:
        """Advance by `cfg.dt`."""
        self.core.step(render)
        self._steps += 1

    def render(self, mode: Any = None) -> None:
        self.core.render()

    def forward(self) -> None:
        self.core.forward()

    def play(self) -> None:
        self.core.play()

    def pause(self) -> None:
        self.core.pause()

    def stop(self) -> None:
        self.core.stop()

    def is_playing(self) -> bool:
        return self.core.is_playing()

    def is_stopped(self) -> bool:
        return self.core.is_stopped()

    def is_running(self) -> bool:
        return not self.core.is_closed()

    def has_rtx_sensors(self) -> bool:
        """Cameras draw their own images, so nothing needs a `render`."""
        return False

    def is_fabric_enabled(self) -> bool:
        """Whether the state lives in buffers alone, so that the stage does not follow it."""
        return self.cfg.use_fabric

    def get_or_create_backend(self, cfg: Any) -> Any:
        """The shared resource that `cfg` names, such as Newton's builder for a `NewtonBuilderCfg`."""
        if isinstance(cfg, NewtonBuilderCfg):
            cfg = core_builder_cfg(cfg, named_physics(self.cfg), self.core.physics_manager.cfg)
        return self.core.get_or_create_backend(cfg)

    def has_active_visualizers(self) -> bool:
        return bool(self.core.backends("visualizer"))

    @property
    def visualizers(self) -> list[Any]:
        return self.core.backends("visualizer")

    def get_version(self) -> tuple[int, ...]:
        """Of the Isaac Sim that this release of Isaac Lab came with."""
        return (6, 2, 0) if not versions.is_2x() else (5, 1, 0) if versions.at_least("2.2") else (4, 5, 0)

    def set_camera_view(self, eye: Any, target: Any, camera_prim_path: str = "") -> None:
        notices.accept("SimulationContext.set_camera_view", NO_KIT)

    def set_render_mode(self, mode: Any) -> None:
        notices.accept("SimulationContext.set_render_mode", NO_KIT)

    def set_setting(self, name: str, value: Any) -> None:
        notices.accept(name, NO_KIT)
        self._settings[name] = value

    def get_setting(self, name: str) -> Any:
        return self._settings.get(name)

    def clear_all_callbacks(self) -> None:
        """Callbacks end with the simulation."""


def current() -> SimulationContext:
    """The simulation that new assets join."""
    if (sim := SimulationContext.instance()) is None:
        raise LifecycleError("There is no simulation yet. Make a SimulationContext, or an env, first.")
    return sim
