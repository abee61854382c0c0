"""Simulation settings, and backends by name."""

import dataclasses
import pkgutil
from typing import ClassVar

from isogym.configs import MISSING, PresetCfg, configclass
from isogym.configs.base import require_count, require_positive, require_vector
from isogym.errors import unknown_name
from isogym.usd import Compliance, RigidBodyMaterialCfg

_BACKENDS = {"fused": "isogym.backends.fused:FusedCfg"}


@configclass
class PhysicsCfg:
    """Selects a backend and holds its settings. The module of a subclass imports no engine."""

    name: ClassVar[str]
    """What `physics=` calls this backend."""
    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    """The `PhysicsManager`, or its `"module:Class"`, which is imported when a simulation is made."""


def physics_names() -> list[str]:
    """The backends that `physics=` accepts."""
    return list(_BACKENDS)


def physics_cfg(name: str) -> PhysicsCfg:
    """A backend's default settings."""
    if name not in _BACKENDS:
        raise unknown_name("physics", name, physics_names())
    return pkgutil.resolve_name(_BACKENDS[name])()


@configclass
class SimulationCfg:
    dt: float = 1 / 60
    """Seconds in one physics step."""
    device: str | None = None
    """"cpu", "cuda" or "cuda:N". None takes CUDA where there is one."""
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    physics: PhysicsCfg | PresetCfg = dataclasses.field(default_factory=lambda: physics_cfg("fused"))
    physics_prim_path: str = "/physicsScene"
    physics_material: RigidBodyMaterialCfg = RigidBodyMaterialCfg()
    """For colliders that bind no material."""
    contact_compliance: Compliance = Compliance()
    limit_compliance: Compliance = Compliance()
    deterministic: bool = False
    """Ask the engine for repeatable bits. `fused` always gives them."""
    render_interval: int = 1
    """Accepted for ported tasks. Nothing renders."""
    capture: bool = True
    """Replay kernels as graphs. The results are the same without."""
    num_threads: int | None = None
    """Threads that share the envs on the CPU. None uses every core."""

    def check(self) -> None:
        require_positive(dt=self.dt)
        require_vector(3, gravity=self.gravity)
        if self.num_threads is not None:
            require_count(num_threads=self.num_threads)
