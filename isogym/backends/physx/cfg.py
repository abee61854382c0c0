"""PhysX's scene settings, and the choice of what runs it."""

import ctypes
import dataclasses
import sys
from pathlib import Path
from typing import Any, Literal, get_args

import torch

from isogym.configs import configclass
from isogym.configs.base import by_keyword
from isogym.configs.checks import require_count, require_non_negative
from isogym.errors import UnavailableError
from isogym.model import MECHANISM_FEATURES, Feature
from isogym.sim import BackendCfg, PhysicsCfg, physics_cfg

_SOLVERS: dict[Any, str] = {"TGS": "TGS", "PGS": "PGS", 1: "TGS", 0: "PGS"}
_DEBIAN_PACKAGES = {
    "libGL.so.1": "libgl1",
    "libGLX.so.0": "libglx0",
    "libOpenGL.so.0": "libopengl0",
    "libX11.so.6": "libx11-6",
    "libXt.so.6": "libxt6",
    "libgomp.so.1": "libgomp1",
}
_NVIDIA_PCI_ID = "0x10de"
_MECHANISMS = {
    "ground filters",
    "ball limits",
    "closed loops",
    "joint couplings",
    "fixed tendons",
    "spatial tendons",
    "actuators",
    "site actuators",
    "fluid drag",
    "gravity compensation",
    "planes",
    "height fields",
    "concave scenery",
}


@configclass
class PhysxCfg(PhysicsCfg):
    """The scene's settings. By itself, it runs in Kit if something else in the run needs Kit, and else in ovphysx."""

    name = "physx"
    is_automatic = True
    features = (
        frozenset(get_args(Feature))
        - (MECHANISM_FEATURES - _MECHANISMS)
        - {
            "filtered friction and points",
            "rolling friction",
            "frictionless contacts",
            "contact priorities",
            "compliance by shape",
        }
    )
    class_type = "isogym.backends.physx.manager:OvPhysxManager"

    solver_type: Literal["TGS", "PGS", 1, 0] = "TGS"
    """Isaac Lab writes 1 for TGS and 0 for PGS. TGS divides a step among its iterations; PGS steps as MuJoCo does."""
    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    min_position_iteration_count: int = 1
    """An articulation takes 4 and an object 16, unless its schema cfg or this bound says otherwise."""
    max_position_iteration_count: int = 255
    """The most position iterations that any body may ask for."""
    min_velocity_iteration_count: int = 0
    """The fewest velocity iterations of any body."""
    max_velocity_iteration_count: int = 255
    """The most velocity iterations that any body may ask for."""
    bounce_threshold_velocity: float = 0.5
    """Slower impacts do not bounce, m/s."""
    friction_offset_threshold: float = 0.04
    """A contact point whose surfaces are farther apart than this has no friction, m."""
    friction_correlation_distance: float = 0.025
    """Contact points nearer to each other than this share one anchor for friction, m."""
    enable_ccd: bool = False
    """PhysX's swept collision detection, on the CPU only, for the bodies whose `rigid_props` ask for it too."""
    continuous_collision: bool = dataclasses.field(default=False, kw_only=True)
    """Stop a fast body at a thin one that a step would carry it through, with speculative contacts. On the CPU only."""
    enable_stabilization: bool = False
    """Run PhysX's extra pass that calms piles of bodies, at some cost to their momentum."""
    enable_enhanced_determinism: bool = False
    """Make a body's result independent of the bodies that it does not touch. `SimulationCfg.deterministic` does too."""
    enable_external_forces_every_iteration: bool = False
    """Under TGS, a soft body needs True. That makes a pendulum gain energy, and misreports moving joints' wrenches."""
    enable_scene_query_support: bool = False
    """Keep the structures for PhysX's own queries. `SimulationCfg.enable_scene_query_support` turns it on too."""

    gpu_max_rigid_contact_count: int | None = None
    """Room on the GPU for the contact points of all envs. None, here and below, sizes it from the scene."""
    gpu_max_rigid_patch_count: int | None = None
    """Room for contact patches."""
    gpu_found_lost_pairs_capacity: int | None = None
    """Room for the pairs of shapes that come near or part in one step."""
    gpu_found_lost_aggregate_pairs_capacity: int | None = None
    """The same for pairs of aggregates, such as articulations."""
    gpu_total_aggregate_pairs_capacity: int | None = None
    """Room for all the pairs of aggregates that are near each other."""
    gpu_collision_stack_size: int | None = None
    """Scratch memory for finding contacts, bytes."""
    gpu_heap_capacity: int | None = None
    """The first size of PhysX's heaps, bytes."""
    gpu_temp_buffer_capacity: int | None = None
    """Pinned scratch memory on the host, bytes."""
    gpu_max_soft_body_contacts: int | None = by_keyword(None)
    """Room for the contacts of all soft bodies, and as much again for those of cloth. None is 1,048,576."""

    @property
    def solver_name(self) -> str:
        """`solver_type` as PhysX spells it: "TGS" or "PGS"."""
        return _SOLVERS[self.solver_type]

    def settings(self) -> dict[str, Any]:
        """The fields that every PhysX runtime shares."""
        own = {field.name for field in dataclasses.fields(PhysxCfg)} - {"class_type", "launcher_type"}
        return {name: value for name, value in vars(self).items() if name in own}

    def check(self) -> None:
        sizes = {name: value for name, value in vars(self).items() if name.startswith("gpu_") and value is not None}
        require_count(num_substeps=self.num_substeps, **sizes)
        require_non_negative(**{name: value for name, value in vars(self).items() if isinstance(value, int | float)})

    def resolve(self, needs_kit: bool) -> PhysicsCfg:
        if not self.is_automatic:
            return self
        runtime = physics_cfg("isaacsim_physx" if needs_kit else "ovphysx")
        vars(runtime).update({name: value for name, value in self.settings().items() if name in vars(runtime)})
        return runtime


@configclass
class OvPhysxCfg(PhysxCfg):
    """PhysX without Kit. NVIDIA's licence limits it to machines with NVIDIA hardware."""

    name = "ovphysx"
    is_automatic = False
    requirements = {
        "ovphysx": "ovphysx==0.7.*",
        "physx_usd_schemas": "physx-usd-schemas",
        "newton_usd_schemas": "newton-usd-schemas==0.6.0",
    }

    def require_available(self) -> None:
        super().require_available()
        require_system_libraries(_DEBIAN_PACKAGES if sys.platform == "linux" else {})

    def licence_obstacle(self) -> str | None:
        vendors = (path.read_text().strip() for path in Path("/sys/bus/pci/devices").glob("*/vendor"))
        if torch.cuda.is_available() or Path("/dev/nvidiactl").exists() or _NVIDIA_PCI_ID in vendors:
            return None
        return "ovphysx is licensed for machines with NVIDIA hardware, and none was found here."


def require_system_libraries(packages: dict[str, str]) -> None:
    """ovphysx links against graphics libraries even when it draws nothing, and its own error names none of them."""
    missing = {}
    for library, package in packages.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing[library] = package
    if missing:
        raise UnavailableError(
            f"physics=ovphysx needs {', '.join(missing)}. On Debian or Ubuntu, install them with: "
            f"sudo apt-get install {' '.join(missing.values())}"
        )


@configclass
class PhysxAutoCfg(PhysxCfg):
    """`physics=physx`. It may hold separate settings for each runtime."""

    ovphysx: OvPhysxCfg | None = None
    """The settings to use without Kit. None takes this cfg's own."""
    isaacsim_physx: PhysicsCfg | None = None
    """The settings to use inside Kit. None takes this cfg's own."""

    def resolve(self, needs_kit: bool) -> PhysicsCfg:
        return (self.isaacsim_physx if needs_kit else self.ovphysx) or super().resolve(needs_kit)


@configclass
class IsaacSimPlaceholderCfg(PhysxCfg):
    """Stands for `isaacsim_physx` until a package registers a backend of that name."""

    name = "isaacsim_physx"
    is_automatic = False
    features = frozenset()

    def require_available(self) -> None:
        raise UnavailableError("physics=isaacsim_physx is not built yet. For PhysX without Kit, use physics=ovphysx.")


@configclass
class OvPhysxBackendCfg(BackendCfg):
    """Names a simulation's PhysX instance."""

    class_type = "isogym.backends.physx.runtime:OvPhysxBackend"
    device: str = "cpu"
    num_threads: int = 0
    """Workers, besides the calling thread. The first instance in a process sets it for all."""
