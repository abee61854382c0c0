"""PhysX's settings. Only the bounce threshold and scene queries mean the same to isogym's engines."""

from typing import Any

from isogym.isaaclab import versions
from isogym.isaaclab.physics.base import PhysicsCfg
from isogym.isaaclab.settings import SOLVER, inert_settings
from isogym.isaaclab.utils.configclass import configclass

_SHARED = {
    "enable_enhanced_determinism": False,
    "enable_external_forces_every_iteration": not versions.is_2x(),
    "gpu_max_rigid_contact_count": 2**23,
    "gpu_max_rigid_patch_count": 5 * 2**15,
    "gpu_found_lost_pairs_capacity": 2**21,
    "gpu_found_lost_aggregate_pairs_capacity": 2**25,
    "gpu_total_aggregate_pairs_capacity": 2**21,
    "gpu_collision_stack_size": 2**26,
}

_Tuning: Any = inert_settings(
    "PhysxTuning",
    SOLVER,
    PhysicsCfg,
    solver_type=1,
    solve_articulation_contact_last=False,
    min_position_iteration_count=1,
    max_position_iteration_count=255,
    min_velocity_iteration_count=0,
    max_velocity_iteration_count=255,
    enable_ccd=False,
    enable_stabilization=not versions.at_least("2.2"),
    friction_offset_threshold=0.04,
    friction_correlation_distance=0.025,
    gpu_heap_capacity=2**26,
    gpu_temp_buffer_capacity=2**24,
    gpu_max_num_partitions=8,
    gpu_max_soft_body_contacts=2**20,
    gpu_max_particle_contacts=2**20,
    **_SHARED,
)


@configclass
class PhysxCfg(_Tuning):
    bounce_threshold_velocity: float = 0.5
    """Slower impacts do not bounce, m/s."""
    enable_scene_query_support: bool = False
    """As `SimulationCfg.enable_scene_query_support`."""


OvPhysxCfg = inert_settings("OvPhysxCfg", SOLVER, PhysicsCfg, cooked_collider_cache_dir=None, **_SHARED)


@configclass
class PhysxAutoCfg(PhysicsCfg):
    """Holds the settings of both kinds of PhysX."""

    isaacsim_physx: Any = None
    ovphysx: Any = None
