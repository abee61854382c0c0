"""The contract of a physics backend."""

import abc
import contextlib
import warnings
from typing import ClassVar, Generic, TypeVar

from isogym.errors import UnavailableError, UnsupportedError
from isogym.model import Feature
from isogym.sim.arrays import Saved
from isogym.sim.cfg import PhysicsCfg, physics_cfg, physics_names
from isogym.sim.events import EventSource, PhysicsEvent
from isogym.sim.scene_data import SceneDataBackend
from isogym.sim.simulation import Simulation

Native = TypeVar("Native")
"""The class of a backend's native resource."""


class PhysicsManager(EventSource, abc.ABC, Generic[Native]):
    """Advances the canonical buffers of one simulation's assets with one engine.

    A backend sets `package`, and writes `build` and `step`. One with a native resource keeps it in `_backend`, and may
    name its class: `PhysicsManager[MyResource]`.
    """

    package: ClassVar[str]
    """Where factories look for this backend's own versions of the core's classes."""
    applies_drag: ClassVar[bool] = False
    """Whether the engine applies each body's `drag`. Otherwise the core adds it to the external wrenches."""
    has_fixed_damping: ClassVar[bool] = False
    """Whether a joint's `implicit_damping` can only be its drive's damping or zero."""
    sim: Simulation
    """The simulation that it steps, from `initialize` on."""

    def __init__(self, cfg: PhysicsCfg) -> None:
        super().__init__()
        self.cfg = cfg
        self.is_built = False
        self._backend: Native | None = None
        self._scene_data: SceneDataBackend | None = None

    def initialize(self, sim: Simulation) -> None:
        """Attach to a context, before anything is spawned."""
        self.sim = sim

    def reset(self, soft: bool = False) -> None:
        """Build the engine from `sim.model`. A soft reset keeps an engine that is built, and its views."""
        if not (soft and self.is_built):
            self.stop()
            self._require_features()
            try:
                self.load_prototype()
                for context in self.sim.clone_contexts.values():
                    context.replicate(self.sim.clone_plan)
                self.build()
            except BaseException:
                self.release()
                raise
            self.is_built = True
            self.sim.dispatcher.invalidate()
            self.sim.mechanisms.reset()
            self.dispatch_event(PhysicsEvent.PHYSICS_READY)
        self.forward()

    def _require_features(self) -> None:
        """Warn of each optional feature that the backend lacks, and then refuse all the others in one error."""
        refusals = []
        for feature, advice in self.needed_features().items():
            if feature not in self.cfg.features and feature in self.sim.model.optional_features:
                warnings.warn(f"{self.unsupported(feature, advice)} It runs without.", stacklevel=3)
            elif feature not in self.cfg.features:
                refusals.append(self.unsupported(feature, advice))
        if refusals:
            error = UnsupportedError("\n".join(map(str, refusals)))
            error.features = tuple(feature for each in refusals for feature in each.features)
            raise error

    def needed_features(self) -> dict[Feature, str]:
        """The features that the scene and its sensors need, each with advice on how to do without it."""
        needed = self.sim.model.features()
        if any(articulation.contact_partners for articulation in self.sim.articulations):
            needed["filtered contacts"] = "Or leave out the contact sensor's filter_prim_paths_expr."
        if any(articulation.needs_pair_details for articulation in self.sim.articulations):
            advice = "Or leave out the contact sensor's track_friction_forces and track_contact_points."
            needed["filtered friction and points"] = advice
        return needed

    def unsupported(self, feature: Feature, advice: str) -> UnsupportedError:
        """The error for a feature that this backend lacks. It names the backends that have it, and ends in `advice`."""
        having = []
        for name in physics_names():
            with contextlib.suppress(UnavailableError):
                having += [name] if feature in (cfg := physics_cfg(name)).features and not cfg.is_automatic else []
        error = UnsupportedError(
            f"The scene needs {feature}, which {self.cfg.name!r} lacks and these have: {', '.join(having)}. {advice}"
        )
        error.features = () if feature in self.cfg.features else (feature,)
        return error

    def forward(self) -> None:
        """Bring all that derives from the state up to date, without advancing time."""
        for articulation in self.sim.articulations:
            articulation.data.refresh()

    def stop(self) -> None:
        """Send `STOP` and release the engine, if it is built."""
        if self.is_built:
            try:
                self.dispatch_event(PhysicsEvent.STOP)
            finally:
                self.is_built = False
                self.sim.dispatcher.invalidate()
                self.release()

    def close(self) -> None:
        """Stop, and drop every callback."""
        try:
            self.stop()
        finally:
            self.clear_callbacks()

    @property
    def backend(self) -> Native:
        """The engine's native resource, borrowed from the context. A hard reset replaces it."""
        self.sim.require_built()
        if self._backend is None:
            raise UnsupportedError(f"{self.cfg.name!r} has no native objects. Its state is each asset's `state`.")
        return self._backend

    def get_physics_sim_view(self) -> object:
        """The engine's own handle on the whole simulation."""
        return self.backend

    def get_scene_data_backend(self) -> SceneDataBackend:
        """The source of every body's world pose, for renderers and visualizers."""
        self.sim.require_built()
        self._scene_data = self._scene_data or SceneDataBackend(self.sim)
        return self._scene_data

    def load_prototype(self) -> None:
        """Give the engine one env, for `sim.clone_contexts` to replicate before `build`."""

    @abc.abstractmethod
    def build(self) -> None:
        """Create the engine for `sim.num_envs` copies of `sim.model`. The assets' buffers already exist."""

    @abc.abstractmethod
    def step(self) -> None:
        """Issue one physics step of `sim.cfg.dt` seconds to `sim.dispatcher`. This runs once, and is then replayed."""

    def native_bytes(self) -> int:
        """The bytes that the engine has allocated by itself. They go into the advice on how many envs would fit."""
        return 0

    def saved_arrays(self) -> Saved:
        """What the engine carries from step to step, such as a warm start. Without it, a restored env starts cold."""
        return {}

    def raise_faults(self) -> None:
        """Raise what the engine has reported so far, such as an overflow. This must not wait for the device."""

    def release(self) -> None:
        """Free what `build` created, or got as far as creating."""
        if self._backend is not None:
            self.sim.close_backend(self._backend)
            self._backend = None
