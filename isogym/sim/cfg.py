"""Simulation settings, and backends by name."""

import dataclasses
import importlib.util
import shlex
import sys
import warnings
from typing import Any, ClassVar

from isogym.configs import MISSING, PresetCfg, configclass
from isogym.configs.checks import require_count, require_positive, require_vector
from isogym.errors import UnavailableError
from isogym.model import Compliance, Feature, Options
from isogym.sim.plugins import Plugins
from isogym.usd import RigidBodyMaterialCfg

_BUILT_IN = {
    "fused": "isogym.backends.fused:FusedCfg",
    "newton_mjwarp": "isogym.backends.newton:NewtonCfg",
    "newton_vbd": "isogym.backends.newton:NewtonVbdCfg",
    "newton_steel": "isogym.backends.newton:NewtonSteelCfg",
    "ovphysx": "isogym.backends.physx:OvPhysxCfg",
    "physx": "isogym.backends.physx:PhysxAutoCfg",
}
_PLACEHOLDERS = {"isaacsim_physx": "isogym.backends.physx.cfg:IsaacSimPlaceholderCfg"}
ENTRY_POINT_GROUP = "isogym.physics"
_BACKENDS = Plugins("physics", ENTRY_POINT_GROUP, _BUILT_IN, _PLACEHOLDERS)


@configclass
class PhysicsCfg:
    """Selects a backend and holds its settings. The module of a subclass imports no engine."""

    name: ClassVar[str]
    """What `physics=` calls this backend."""
    features: ClassVar[frozenset[Feature]] = frozenset()
    """The optional physics that this backend simulates. A scene that needs any other feature is refused."""
    requirements: ClassVar[dict[str, str]] = {}
    """The modules that the engine needs, each with what pip calls it."""
    is_automatic: ClassVar[bool] = False
    """Whether `resolve` chooses another cfg."""
    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    """The `PhysicsManager`, or its `"module:Class"`, which is imported when a simulation is made."""
    launcher_type: str | type | None = dataclasses.field(default=None, kw_only=True)
    """A `Launcher` that must be running first."""

    def resolve(self, needs_kit: bool) -> "PhysicsCfg":
        """The cfg of the engine that will run: this one, unless it `is_automatic`."""
        return self

    def with_options(self, options: Options) -> "PhysicsCfg":
        """These settings, with a file's integrator, cone and `impratio` as far as the engine has them."""
        stated = {name: getattr(options, name) for name in ("integrator", "cone", "impratio")}
        if own := [f"{name}={value!r}" for name, value in stated.items() if value != getattr(Options(), name)]:
            warnings.warn(f"{self.name!r} keeps its own settings in place of a file's {', '.join(own)}.", stacklevel=2)
        return self

    def require_available(self) -> None:
        """Raise `UnavailableError`, with the command that fixes it, unless the engine can be loaded here."""
        if missing := [module for module in self.requirements if importlib.util.find_spec(module) is None]:
            command = shlex.join([sys.executable, "-m", "pip", "install", *dict.fromkeys(self.requirements.values())])
            raise UnavailableError(f"physics={self.name} needs {', '.join(missing)}. Install it with: {command}")

    def licence_obstacle(self) -> str | None:
        """Why the engine's licence keeps `isogym doctor` and the tests from running it on this machine."""
        return None


def physics_names() -> list[str]:
    """The backends that `physics=` accepts, those of other packages included."""
    return list(_BACKENDS.targets())


def physics_cfg(name: str) -> PhysicsCfg:
    """The default settings of the backend that `physics=` calls `name`."""
    return _BACKENDS.load(name)()


@configclass
class SimulationCfg:
    """The settings of a simulation that hold on every backend."""

    dt: float = 1 / 60
    """Seconds in one physics step."""
    device: str | None = None
    """"cpu", "cuda" or "cuda:N". None takes CUDA where there is one."""
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    """At the start, in every env, m/s². `sim.set_gravity` changes it later."""
    physics: PhysicsCfg | PresetCfg = dataclasses.field(default_factory=lambda: physics_cfg("fused"))
    """The backend with its settings, or presets among which `physics=` chooses."""
    physics_prim_path: str = "/physicsScene"
    """Where the stage has its `UsdPhysics.Scene`."""
    physics_material: RigidBodyMaterialCfg = RigidBodyMaterialCfg()
    """For colliders that bind no material."""
    contact_compliance: Compliance = Compliance()
    """How contacts yield, unless a material says otherwise. `newton_steel` and `ovphysx` have hard contacts."""
    limit_compliance: Compliance = Compliance()
    """The same for the joints' limits."""
    deterministic: bool = False
    """Ask the engine for repeatable bits. `fused` always gives them."""
    render_interval: int = 1
    """Accepted for ported tasks. Each camera has its own period."""
    visualizer_cfgs: list[Any] = []
    """`VisualizerCfg`s. An env updates them at each step, and a bare scene at `sim.render()`."""
    capture: bool = True
    """Replay kernels as graphs. The results are the same without."""
    num_threads: int | None = None
    """Threads that share the envs on the CPU. None uses every core."""
    contiguous_data: bool = dataclasses.field(default=False, kw_only=True)
    """Store assets' and sensors' arrays env by env on CUDA too, so that `.view()` works on them. Kernels are slower."""
    use_fabric: bool = dataclasses.field(default=True, kw_only=True)
    """Keep the state in buffers alone, so that `sim.stage` stays as it was spawned.

    False also writes the first env's link poses and deformables' nodes to the stage after each physics step. That
    waits for the device each time, so it is for tools that read USD, and not for training.
    """
    enable_scene_query_support: bool = dataclasses.field(default=False, kw_only=True)
    """Have PhysX keep the structures for its own `raycast`, `sweep` and `overlap`, which cost it time.

    No other engine needs asking, and neither do isogym's ray casters and cameras, which work on every backend.
    """

    def check(self) -> None:
        require_positive(dt=self.dt)
        require_vector(3, gravity=self.gravity)
        if self.num_threads is not None:
            require_count(num_threads=self.num_threads)
