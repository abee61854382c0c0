"""A `PhysxCfg` as `physxScene:*` attributes. This needs no engine."""

import warnings
from typing import Any

from pxr import Sdf, Usd

from isogym.backends.physx.cfg import PhysxCfg
from isogym.backends.physx.schemas import camel_case, set_attributes
from isogym.errors import UnsupportedError
from isogym.sim import SimulationCfg

_MOST = 2**32 - 1


def gpu_buffer_sizes(cfg: PhysxCfg, num_envs: int, shapes: int) -> dict[str, int]:
    """The cfg's sizes, or else room for each of an env's `shapes` to touch several things, and no less than PhysX's."""
    total = num_envs * max(shapes, 1)
    scaled = {
        "gpu_max_rigid_contact_count": max(2**19, 32 * total),
        "gpu_max_rigid_patch_count": max(81_920, 8 * total),
        "gpu_found_lost_pairs_capacity": max(2**18, 32 * total),
        "gpu_found_lost_aggregate_pairs_capacity": max(2**18, 512 * total),
        "gpu_total_aggregate_pairs_capacity": max(2**18, 32 * total),
        "gpu_collision_stack_size": max(2**26, 1024 * total),
        "gpu_heap_capacity": 2**26,
        "gpu_temp_buffer_capacity": 2**24,
        "gpu_max_soft_body_contacts": 2**20,
    }
    return {name: getattr(cfg, name) or min(size, _MOST) for name, size in scaled.items()}


def write_scene_settings(prim: Usd.Prim, cfg: PhysxCfg, sim: SimulationCfg, num_envs: int, shapes: int) -> None:
    on_gpu = sim.device != "cpu"
    if cfg.enable_ccd and on_gpu:
        warnings.warn("PhysX has continuous collision detection only on the CPU, so enable_ccd is off.", stacklevel=2)
    if cfg.continuous_collision and on_gpu:
        raise UnsupportedError(
            "PhysX has continuous_collision only on the CPU. Use fused or newton_mjwarp, or give the thin body a "
            "PhysxCollisionPropertiesCfg whose contact_offset is as long as the fast body's travel in one step."
        )
    settings: dict[str, Any] = {name: value for name, value in cfg.settings().items() if not name.startswith("gpu_")}
    del settings["continuous_collision"]  # each link has it
    settings |= {name: float(settings[name]) for name in ("friction_offset_threshold", "friction_correlation_distance")}
    settings |= gpu_buffer_sizes(cfg, num_envs, shapes) | {
        "solver_type": cfg.solver_name,
        "bounce_threshold": float(settings.pop("bounce_threshold_velocity")),
        "time_steps_per_second": max(round(settings.pop("num_substeps") / sim.dt), 1),
        "broadphase_type": "GPU" if on_gpu else "MBP",
        "enable_gpu_dynamics": on_gpu,
        "enable_ccd": cfg.enable_ccd and not on_gpu,
        "enable_enhanced_determinism": cfg.enable_enhanced_determinism or sim.deterministic,
        "enable_scene_query_support": cfg.enable_scene_query_support or sim.enable_scene_query_support,
        "disable_sleeping": True,  # a sleeping body reports no contact force
    }
    of_nodes = ("gpu_max_deformable_volume_contacts", "gpu_max_deformable_surface_contacts")
    settings |= dict.fromkeys(of_nodes, settings.pop("gpu_max_soft_body_contacts"))
    prim.AddAppliedSchema("PhysxSceneAPI")
    temporary = settings.pop("gpu_temp_buffer_capacity")
    set_attributes(prim, {"physxScene:gpuTempBufferCapacity": temporary}, Sdf.ValueTypeNames.UInt64)
    set_attributes(
        prim, {f"physxScene:{camel_case(name)}": each for name, each in settings.items()}, Sdf.ValueTypeNames.UInt
    )
