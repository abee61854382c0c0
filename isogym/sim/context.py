"""One simulation: its stage, its engine and its life cycle."""

import contextlib
import contextvars
import functools
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
import warp as wp
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from isogym.configs import resolve_presets, validate
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, LifecycleError
from isogym.math.device import RandomStream
from isogym.model import SceneModel
from isogym.sim.arrays import ArrayLike, ProxyArray, Saved, saved_fields, under, zeros
from isogym.sim.cfg import PhysicsCfg, SimulationCfg
from isogym.sim.cloner import PROTOTYPE_PATH, CloneContext, ClonePlan, name_in_env
from isogym.sim.device import resolve_device
from isogym.sim.dispatch import Dispatcher
from isogym.sim.events import PhysicsEvent
from isogym.sim.ground import GroundField, ground_field
from isogym.sim.launchers import launch_simulation
from isogym.sim.manager import PhysicsManager
from isogym.sim.memory import require_memory
from isogym.sim.resources import Resources, Role
from isogym.sim.scene_data import SceneDataProvider
from isogym.sim.selection import ByIndex, Ids, as_index, as_mask
from isogym.usd import parse_stage
from isogym.usd.spawners import new_stage

_building: contextvars.ContextVar[tuple[weakref.ref, ...]] = contextvars.ContextVar("building", default=())


class SimulationContext:
    """One simulation: its USD stage, its physics engine and its life cycle. An env makes its own, as `env.sim`.

    To use one directly, enter it, make a scene or assets, call `reset`, and then `step`. Scenes and assets join the
    context that was made or entered last.
    """

    env_origins: torch.Tensor
    """`[N, 3]`: where each env's frame lies in the world, m."""
    origins: ProxyArray
    """`env_origins` as a `ProxyArray`, for Warp functions."""
    gravity: ProxyArray
    """`[N, 3]`: each env's gravity, m/s²."""
    spawn_origins: ProxyArray
    """`[N, 3]`: where each env's default state lies in its frame, m. It is zero, except on a terrain."""
    rng: RandomStream
    """Each env's random numbers, for Warp functions."""

    def __init__(self, cfg: SimulationCfg | None = None) -> None:
        self.cfg: SimulationCfg = resolve_presets(cfg or SimulationCfg())
        validate(self.cfg)
        if not isinstance(self.cfg.physics, PhysicsCfg):
            raise ConfigError(
                f"SimulationCfg.physics must be a PhysicsCfg, such as FusedCfg(); got {self.cfg.physics!r}."
            )
        self.device = self.cfg.device = resolve_device(self.cfg.device)
        self.allocated_bytes = 0
        self.articulations: list[Any] = []
        self.deformables: list[Any] = []
        self.before_step: list[Callable[[], None]] = []
        """Each issues the core's work that goes ahead of a physics step."""
        self.after_step: list[Callable[[], None]] = []
        """The same for what follows it. They run in reverse, so that each can undo what it did before."""
        self.clone_contexts: dict[type, CloneContext] = {}
        """Each applies the clone plan to an engine when it is built, and owns nothing."""
        self._scene_data_provider = SceneDataProvider(self)
        self._resources, self._waiting_visualizers = Resources(), list(self.cfg.visualizer_cfgs)
        self._model: SceneModel | None = None
        self._playing = self._closed = self._model_is_bound = False
        with contextlib.ExitStack() as stack:
            physics = stack.enter_context(launch_simulation(self.cfg)).physics
            physics.require_available()
            self.stage = self._new_stage()
            self.dispatcher = Dispatcher(self.device, self.cfg.capture, self.cfg.num_threads)
            self.set_clone_plan(ClonePlan.grid(1, 0.0))
            self.physics_manager: PhysicsManager = resolve_type(physics.class_type)(physics)
            self.physics_manager.initialize(self)
            self._launchers = stack.pop_all()
        self.begin_building()

    def _new_stage(self) -> Usd.Stage:
        stage = new_stage()
        UsdGeom.Xform.Define(stage, PROTOTYPE_PATH)
        scene, gravity = UsdPhysics.Scene.Define(stage, self.cfg.physics_prim_path), Gf.Vec3f(*self.cfg.gravity)
        scene.CreateGravityDirectionAttr(gravity.GetNormalized())
        scene.CreateGravityMagnitudeAttr(gravity.GetLength())
        return stage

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

    def close_backend(self, resource: Any) -> None:
        """Close exactly this object. If that fails, it stays registered for a retry."""
        self._resources.close(resource)
        self.dispatcher.invalidate()

    def backends(self, role: Role) -> list[Any]:
        """The open resources that have this role."""
        return self._resources.with_role(role)

    @functools.cached_property
    def render_context(self) -> Any:
        """The `RenderContext`, which holds its renderers, visualizers and markers."""
        # This and the next lie in layers above this one, so they are reached by name.
        return resolve_type("isogym.rendering:RenderContext")(self)

    @functools.cached_property
    def mechanisms(self) -> Any:
        """The `Mechanisms`: the controls, activations, tendons and equalities of the scene's files."""
        return resolve_type("isogym.assets:Mechanisms")(self)

    def get_scene_data_provider(self) -> SceneDataProvider:
        """The source of every body's world pose, for renderers and visualizers."""
        return self._scene_data_provider

    def is_editable(self) -> bool:
        """Whether entities can still be added, which they can until the first `reset`."""
        return self._model is None and not self._closed

    def require_editable(self) -> None:
        """Raises `LifecycleError` unless entities can still be added."""
        if not self.is_editable():
            raise LifecycleError("The scene is fixed at the first sim.reset(). Add entities before it.")

    def set_clone_plan(self, plan: ClonePlan) -> None:
        """Sets the number of envs and their origins. A scene calls this before it adds its entities."""
        self.require_editable()
        self.clone_plan = plan
        self.num_envs = self.dispatcher.num_envs = plan.num_envs
        self.origins = self.zeros(dtype=wp.vec3)
        self.env_origins = self.origins.torch.copy_(torch.from_numpy(plan.origins))
        self.gravity = self.zeros(dtype=wp.vec3)
        self.set_gravity(self.cfg.gravity)
        self._selected = self.zeros(dtype=wp.bool)
        self.spawn_origins, self.rng = self.zeros(dtype=wp.vec3), RandomStream()
        self.rng.key, self.rng.draws = (self.zeros(dtype=wp.int64).warp for _ in range(2))
        self.dispatcher.rng = self.rng
        self._key_streams(0)

    def seed(self, seed: int) -> None:
        """Restart `rng`."""
        self._key_streams(int(np.random.SeedSequence(seed).generate_state(1, np.uint64).view(np.int64)[0]))
        wp.to_torch(self.rng.draws).zero_()

    def _key_streams(self, first: int) -> None:
        torch.arange(self.num_envs, out=wp.to_torch(self.rng.key)).add_(first)

    def saved_arrays(self) -> Saved:
        """All that the simulation itself keeps for each env: its assets, and the engine's memory."""
        arrays = {"gravity": self.gravity, "spawn_origin": self.spawn_origins}
        arrays |= under("random", saved_fields(self.rng, "key", "draws"))
        for asset in (*self.articulations, *self.deformables):
            arrays |= under(f"assets/{name_in_env(asset.prim_path)}", asset.saved_arrays())
        arrays |= under("mechanisms", self.mechanisms.saved_arrays())
        return arrays | under(f"solver/{self.physics_manager.cfg.name}", self.physics_manager.saved_arrays())

    @property
    def model(self) -> SceneModel:
        """The `SceneModel` that the first `reset` read from the stage."""
        if self._model is None:
            raise LifecycleError("The stage is parsed at the first sim.reset(). Call that first.")
        return self._model

    @functools.cached_property
    def ground(self) -> GroundField:
        """The ground's heights, for Warp functions. Without a ground, it lies far below."""
        return ground_field(self.model.ground, self.device)

    def zeros(self, *shape: int, dtype: Any = wp.float32, contiguous: bool = False) -> ProxyArray:
        """A new `[N, *shape]` array on this simulation's device."""
        return self.allocate((self.num_envs, *shape), dtype, contiguous)

    def allocate(self, shape: Sequence[int], dtype: Any, contiguous: bool = False) -> ProxyArray:
        """Zeros of any shape that grows with the number of envs."""
        size = math.prod(shape) * wp.types.type_size_in_bytes(dtype)
        require_memory(size, self.device)
        self.allocated_bytes += size
        return zeros(shape, dtype, self.device, contiguous=contiguous)

    def select_envs(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> ProxyArray:
        """These envs (by default, all) as a mask at a fixed address. The next call overwrites it."""
        if isinstance(env_mask, ProxyArray):
            return env_mask
        if (running := self.dispatcher.selection) and env_ids is running[0]:
            return running[1]
        selected = self._selected.torch
        if env_mask is not None:
            selected.copy_(as_mask(env_mask, self.num_envs, selected.device))
        else:
            index = as_index(env_ids, self.num_envs, selected.device)
            selected.zero_().index_fill_(0, index, True)
        return self._selected

    def set_gravity(self, gravity: ArrayLike, env_ids: Ids = None) -> None:
        """Sets the gravity of these envs, or of all: `[3]` or `[len(env_ids), 3]`, in m/s²."""
        ByIndex(env_ids).assign(gravity=(self.gravity.torch, gravity))
        if self._model_is_bound:
            self.forward()

    def get_physics_dt(self) -> float:
        """The length of one physics step, s."""
        return self.cfg.dt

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

    def is_closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    def is_stopped(self) -> bool:
        """Whether there is no engine: before the first `reset`, and after `stop` or `close`."""
        return not self.physics_manager.is_built

    def require_built(self) -> None:
        """Raises `LifecycleError` if there is no engine."""
        if self.is_stopped():
            raise LifecycleError(
                "This simulation is closed." if self._closed else "Call sim.reset() or sim.play() first."
            )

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
