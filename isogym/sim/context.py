"""A simulation's life cycle: building its engine, stepping it and closing it."""

import contextlib
import contextvars
import weakref
from collections.abc import Iterator
from typing import Any, Self

import torch

from isogym.configs.base import resolve_type
from isogym.errors import LifecycleError
from isogym.sim.arrays import Saved, saved_fields, under
from isogym.sim.cfg import SimulationCfg
from isogym.sim.cloner import ClonePlan
from isogym.sim.dispatch import Dispatcher
from isogym.sim.events import PhysicsEvent
from isogym.sim.launchers import launch_simulation
from isogym.sim.manager import PhysicsManager
from isogym.sim.scene_data import SceneDataProvider
from isogym.sim.simulation import Simulation
from isogym.sim.stage_sync import write_points, write_poses
from isogym.usd import parse_stage

_building: contextvars.ContextVar[tuple[weakref.ref, ...]] = contextvars.ContextVar("building", default=())
_STAGE_ORDER = -1
"""The stage is written after the assets have taken an event, and before users' callbacks read it."""


class SimulationContext(Simulation):
    """One simulation: its USD stage, its physics engine and its life cycle. An env makes its own, as `env.sim`.

    To use one directly, enter it, make a scene or assets, call `reset`, and then `step`. Scenes and assets join the
    context that was made or entered last.
    """

    def __init__(self, cfg: SimulationCfg | None = None) -> None:
        super().__init__(cfg)
        self._scene_data_provider = SceneDataProvider(self)
        self._waiting_visualizers, self._playing = list(self.cfg.visualizer_cfgs), False
        with contextlib.ExitStack() as stack:
            physics = stack.enter_context(launch_simulation(self.cfg)).physics
            physics.require_available()
            self.stage = self._new_stage()
            self.dispatcher = Dispatcher(self.device, self.cfg.capture, self.cfg.num_threads)
            self.set_clone_plan(ClonePlan.grid(1, 0.0))
            self.physics_manager: PhysicsManager = resolve_type(physics.class_type)(physics)
            self.physics_manager.initialize(self)
            self._launchers = stack.pop_all()
        if not self.cfg.use_fabric:
            name = "SimulationCfg(use_fabric=False)"
            for event in (PhysicsEvent.PHYSICS_READY, PhysicsEvent.POST_PHYSICS_STEP):
                self.physics_manager.register_callback(self._write_stage, event, _STAGE_ORDER, name)
        self.begin_building()

    def _write_stage(self, _: object) -> None:
        write_poses(self.stage, self.model, self._scene_data_provider.poses_in(0))
        write_points(self.stage, self.model, self._scene_data_provider.points_in(0))

    @staticmethod
    def current() -> "SimulationContext":
        """The context being built in this thread."""
        for reference in reversed(_building.get()):
            if (sim := reference()) is not None:
                return sim
        raise LifecycleError("No simulation is being built. Make scenes and assets inside `with SimulationContext():`.")

    def begin_building(self) -> None:
        """Become the context that new scenes and assets join."""
        self.end_building()
        _building.set((*_building.get(), weakref.ref(self)))

    def end_building(self) -> None:
        """Stop being the context that new scenes and assets join."""
        _building.set(tuple(reference for reference in _building.get() if reference() not in (self, None)))

    @contextlib.contextmanager
    def _as_current(self) -> Iterator[None]:
        token = _building.set((*_building.get(), weakref.ref(self)))
        try:
            yield
        finally:
            _building.reset(token)

    def get_or_create_backend(self, cfg: Any) -> Any:
        """The resource `cfg.class_type(cfg)`, shared between equal cfgs of one type. The cfg becomes read-only."""
        if self._closed:
            raise LifecycleError("This simulation is closed.")
        with self._as_current():
            return self._resources.get_or_create(cfg)

    def get_scene_data_provider(self) -> SceneDataProvider:
        """The source of every body's world pose, for renderers and visualizers."""
        return self._scene_data_provider

    def saved_arrays(self) -> Saved:
        """All that the simulation itself keeps for each env: its assets, and the engine's memory."""
        arrays = {"gravity": self.gravity, "spawn_origin": self.spawn_origins}
        arrays |= under("random", saved_fields(self.rng, "key", "draws"))
        for name, asset in self.assets_by_name().items():
            arrays |= under(f"assets/{name}", asset.saved_arrays())
        arrays |= under("mechanisms", self.mechanisms.saved_arrays())
        return arrays | under(f"solver/{self.physics_manager.cfg.name}", self.physics_manager.saved_arrays())

    def reset(self, soft: bool = False) -> None:
        """Build the engine, put every asset in its default state, and play. A soft reset keeps engine and state."""
        if self._closed:
            raise LifecycleError("This simulation is closed.")
        if not self._model_is_bound:
            self._bind_model()
        self._playing = False
        self.physics_manager.reset(soft)
        self._playing = True
        while self._waiting_visualizers:
            self.render_context.get_visualizer(self._waiting_visualizers.pop(0))

    def _bind_model(self) -> None:
        cfg, paths = self.cfg, [articulation.prim_path for articulation in self.articulations]
        self._model = parse_stage(self.stage, paths, cfg.physics_material, cfg.contact_compliance, cfg.limit_compliance)
        with self._as_current():
            self.physics_manager.dispatch_event(PhysicsEvent.MODEL_INIT, self._model)
        self.end_building()
        self._model_is_bound = True

    def play(self) -> None:
        """Resume after `pause`, or rebuild after `stop`."""
        self.reset(soft=True)

    def pause(self) -> None:
        """Until `play`, `step` does nothing."""
        self._playing = False

    def stop(self) -> None:
        """Release the engine. The next `play` or `reset` rebuilds it."""
        self._playing = False
        self.physics_manager.stop()

    def is_playing(self) -> bool:
        """Whether `step` advances time: after `reset` or `play`, and until `pause` or `stop`."""
        return self._playing

    def is_stopped(self) -> bool:
        """Whether there is no engine: before the first `reset`, and after `stop` or `close`."""
        return not self.physics_manager.is_built

    def forward(self) -> None:
        """Refresh what derives from the state, without advancing time."""
        self.physics_manager.forward()

    def step(self, render: bool = False) -> None:
        """Advance by `cfg.dt`. With `render`, the visualizers show the result."""
        self.require_built()
        if self._playing:
            manager = self.physics_manager
            manager.dispatch_event(PhysicsEvent.PRE_PHYSICS_STEP, self.cfg.dt)
            self.dispatcher.replay(self.issue_step)
            manager.raise_faults()
            manager.dispatch_event(PhysicsEvent.POST_PHYSICS_STEP, self.cfg.dt)
            if render:
                self.render()

    def render(self, dt: float | None = None) -> None:
        """Update the visualizers. `dt`, by default one step's, is the time simulated since the last call."""
        if self.backends("visualizer") and (self.device == "cpu" or not torch.cuda.is_current_stream_capturing()):
            self.render_context.update_visualizers(self.cfg.dt if dt is None else dt)

    def issue_step(self) -> None:
        """Sends one physics step to the dispatcher, with the core's work before and after it. It runs no callbacks."""
        for issue in self.before_step:
            issue()
        self.physics_manager.step()
        for issue in reversed(self.after_step):
            issue()

    def close(self) -> None:
        """Releases the physics, then the resources, then the stage. A second call retries any that failed to close."""
        self._playing, self._closed = False, True
        self.end_building()
        with contextlib.ExitStack() as teardown:  # each runs, whatever those before it raise
            steps = (self.physics_manager.close, self._resources.close_all, self.dispatcher.close, self._close_stage)
            for step in reversed((*steps, self._launchers.close)):
                teardown.callback(step)

    def _close_stage(self) -> None:
        self.stage.GetRootLayer().Clear()

    def __enter__(self) -> Self:
        self.begin_building()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
