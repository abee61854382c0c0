"""What a simulation holds: its stage, its model, its assets and its arrays."""

import abc
import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import warp as wp
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from isogym.configs import resolve_presets, validate
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, LifecycleError
from isogym.math.device import RandomStream
from isogym.model import SceneModel
from isogym.sim.arrays import ArrayLike, ProxyArray, zeros
from isogym.sim.cfg import PhysicsCfg, SimulationCfg
from isogym.sim.cloner import PROTOTYPE_PATH, CloneContext, ClonePlan, name_in_env
from isogym.sim.device import resolve_device
from isogym.sim.dispatch import Dispatcher
from isogym.sim.ground import GroundField, ground_field
from isogym.sim.memory import require_memory
from isogym.sim.resources import Resources, Role
from isogym.sim.selection import ByIndex, Ids, as_index, as_mask
from isogym.usd.spawners import new_stage

if TYPE_CHECKING:  # the only names that a layer takes from above it; it holds these parts, but makes none
    from isogym.assets import BaseArticulation, BaseDeformableObject, Mechanisms
    from isogym.rendering import RenderContext


class Simulation(abc.ABC):
    """A `SimulationContext` as its physics backend sees it, without the calls that drive the backend."""

    stage: Usd.Stage
    """It holds the prototype env, which the clone plan replicates."""
    dispatcher: Dispatcher
    """All work for the device goes through it."""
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

    def __init__(self, cfg: SimulationCfg | None) -> None:
        self.cfg: SimulationCfg = resolve_presets(cfg or SimulationCfg())
        validate(self.cfg)
        if not isinstance(self.cfg.physics, PhysicsCfg):
            raise ConfigError(
                f"SimulationCfg.physics must be a PhysicsCfg, such as FusedCfg(); got {self.cfg.physics!r}."
            )
        self.device = self.cfg.device = resolve_device(self.cfg.device)
        self.allocated_bytes = 0
        self.articulations: list[BaseArticulation] = []
        """Its robots and rigid objects, in the order in which they were made."""
        self.deformables: list[BaseDeformableObject] = []
        """Its soft bodies and cloth, likewise."""
        self.before_step: list[Callable[[], None]] = []
        """Each issues the core's work that goes ahead of a physics step."""
        self.after_step: list[Callable[[], None]] = []
        """The same for what follows it. They run in reverse, so that each can undo what it did before."""
        self.clone_contexts: dict[type, CloneContext] = {}
        """Each applies the clone plan to an engine when it is built, and owns nothing."""
        self._resources = Resources()
        self._model: SceneModel | None = None
        self._closed = self._model_is_bound = False

    @abc.abstractmethod
    def get_or_create_backend(self, cfg: Any) -> Any:
        """The resource that this cfg describes."""

    @abc.abstractmethod
    def is_stopped(self) -> bool:
        """Whether there is no engine."""

    @abc.abstractmethod
    def forward(self) -> None:
        """Refresh what derives from the state."""

    def _new_stage(self) -> Usd.Stage:
        stage = new_stage()
        UsdGeom.Xform.Define(stage, PROTOTYPE_PATH)
        scene, gravity = UsdPhysics.Scene.Define(stage, self.cfg.physics_prim_path), Gf.Vec3f(*self.cfg.gravity)
        scene.CreateGravityDirectionAttr(gravity.GetNormalized())
        scene.CreateGravityMagnitudeAttr(gravity.GetLength())
        return stage

    def close_backend(self, resource: Any) -> None:
        """Close exactly this object. If that fails, it stays registered for a retry."""
        self._resources.close(resource)
        self.dispatcher.invalidate()

    def backends(self, role: Role) -> list[Any]:
        """The open resources that have this role."""
        return self._resources.with_role(role)

    @functools.cached_property
    def render_context(self) -> "RenderContext":
        """It holds the renderers, visualizers and markers."""
        # This and the next lie in layers above this one, so they are reached by name.
        return resolve_type("isogym.rendering:RenderContext")(self)

    @functools.cached_property
    def mechanisms(self) -> "Mechanisms":
        """The controls, activations, tendons and equalities of the scene's files."""
        return resolve_type("isogym.assets:Mechanisms")(self)

    def assets_by_name(self) -> dict[str, "BaseArticulation | BaseDeformableObject"]:
        """The articulations and then the deformables, by their paths within an env."""
        return {name_in_env(each.prim_path): each for group in (self.articulations, self.deformables) for each in group}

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

    def is_closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    def require_built(self) -> None:
        """Raises `LifecycleError` if there is no engine."""
        if self.is_stopped():
            raise LifecycleError(
                "This simulation is closed." if self._closed else "Call sim.reset() or sim.play() first."
            )
