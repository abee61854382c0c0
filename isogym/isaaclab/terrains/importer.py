"""The ground of a scene, and each env's place on it."""

from typing import Any, NoReturn

import torch

from isogym import scene as core
from isogym.configs import validate
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.asset_map import resolve_asset
from isogym.isaaclab.settings import CLONING, LOOKS, inert, review
from isogym.isaaclab.sim.context import current
from isogym.isaaclab.sim.materials import PreviewSurfaceCfg, RigidBodyMaterialBaseCfg, RigidBodyMaterialCfg
from isogym.isaaclab.sim.properties import core_material
from isogym.isaaclab.sim.simulation_cfg import default_material
from isogym.isaaclab.terrains.generator import TerrainGenerator, core_generator_cfg
from isogym.isaaclab.terrains.grid import lay_out
from isogym.isaaclab.utils.configclass import MISSING, configclass

_KINDS = ("generator", "plane", "usd")


def _ground(cfg: Any) -> dict[str, Any]:
    if cfg.terrain_type not in _KINDS:
        raise unknown_name("terrain_type", cfg.terrain_type, _KINDS)
    if cfg.terrain_type == "plane":
        return {}
    if (cfg.usd_path if cfg.terrain_type == "usd" else cfg.terrain_generator) is None:
        raise ConfigError("terrain_type 'generator' needs a terrain_generator, and 'usd' a usd_path.")
    if cfg.terrain_type == "usd":
        return {"file": resolve_asset(cfg.usd_path).path or None}
    if resolve_type(cfg.terrain_generator.class_type) is not TerrainGenerator:
        raise UnsupportedError("A generator's class_type cannot be replaced. Give a sub-terrain its own `function`.")
    return {"terrain_generator": core_generator_cfg(cfg.terrain_generator)}


class TerrainImporter:
    """`terrain_origins` is `[level, type, 3]` for a generated terrain, and else None. `env_origins` is live."""

    has_debug_vis_implementation = False

    def __init__(self, cfg: Any) -> None:
        cfg.validate()
        review(cfg)
        self.cfg, sim = cfg, current()
        self.device, self.terrain_prim_paths = sim.device, [cfg.prim_path]
        core_cfg = core.TerrainImporterCfg(
            prim_path=cfg.prim_path,
            max_init_terrain_level=cfg.max_init_terrain_level,
            physics_material=core_material(cfg.physics_material or default_material(sim.cfg)),
            start_layout="random",
            use_terrain_origins=cfg.use_terrain_origins,
            **_ground(cfg),
        )
        validate(core_cfg)
        if sim.scene is None:
            lay_out(sim.core, cfg.num_envs, cfg.env_spacing or 0.0)
            self.core = core.TerrainImporter(core_cfg)
        else:
            self.core = sim.scene.core.add("terrain", core_cfg)
            sim.scene._terrain = self
        self.env_origins, self.flat_patches = self.core.env_origins, self.core.flat_patches
        self.terrain_origins: torch.Tensor | None = None
        if cfg.terrain_type == "generator" and cfg.use_terrain_origins:
            self.terrain_origins, self.max_terrain_level = self.core.terrain_origins, self.core.max_terrain_level
            self.terrain_levels, self.terrain_types = self.core.terrain_levels, self.core.terrain_types

    def update_env_origins(self, env_ids: Any, move_up: torch.Tensor, move_down: torch.Tensor) -> None:
        """Move these envs a level up or down. One that passes the top gets a random level."""
        if self.terrain_origins is not None:
            self.core.update_env_origins(env_ids, move_up, move_down)

    def set_debug_vis(self, debug_vis: bool) -> bool:
        return False

    def _refuse_more_ground(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError("A scene has one ground, made from its cfg. Give a sub-terrain its own `function`.")

    import_ground_plane = import_mesh = import_usd = configure_env_origins = _refuse_more_ground


@configclass
class TerrainImporterCfg:
    class_type: Any = TerrainImporter
    prim_path: str = MISSING
    num_envs: int = 1
    """With `env_spacing`, it serves only where there is no scene."""
    terrain_type: str = "generator"
    terrain_generator: Any = None
    usd_path: str | None = None
    env_spacing: float | None = None
    use_terrain_origins: bool = True
    physics_material: Any = RigidBodyMaterialCfg() if versions.is_2x() else RigidBodyMaterialBaseCfg()
    max_init_terrain_level: int | None = None
    collision_group: int = inert(-1, CLONING)
    visual_material: Any = inert(PreviewSurfaceCfg(diffuse_color=(0.0, 0.0, 0.0)), LOOKS)
    debug_vis: bool = inert(False, LOOKS)
