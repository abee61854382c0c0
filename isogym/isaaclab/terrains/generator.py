"""The grid of patches."""

from typing import Any

import numpy as np
import torch

from isogym import scene as core
from isogym.configs import validate
from isogym.isaaclab.settings import LOOKS, inert
from isogym.isaaclab.terrains import patches
from isogym.isaaclab.utils.configclass import MISSING, configclass


def core_generator_cfg(cfg: Any) -> core.TerrainGeneratorCfg:
    """With no seed of its own, the ground follows the seed of NumPy's global generator."""
    return core.TerrainGeneratorCfg(
        sub_terrains={name: patches.core_patch(each, cfg) for name, each in cfg.sub_terrains.items()},
        size=tuple(cfg.size),
        num_rows=cfg.num_rows,
        num_cols=cfg.num_cols,
        horizontal_scale=cfg.horizontal_scale,
        difficulty_range=tuple(cfg.difficulty_range),
        seed=int(np.random.get_state()[1][0] if cfg.seed is None else cfg.seed),  # type: ignore[index]
        curriculum=cfg.curriculum,
        column_rule="start",
        border_height=max(-cfg.border_height, 0.0) if cfg.border_width else 0.0,
    )


class TerrainGenerator:
    """The origins and the flat patches of a terrain, without a simulation."""

    def __init__(self, cfg: Any, device: str = "cpu") -> None:
        self.cfg, self.device, core_cfg = cfg, device, core_generator_cfg(cfg)
        validate(core_cfg)
        built = core_cfg.build()
        self.terrain_origins = built.origins
        self.flat_patches = {
            name: torch.tensor(each, device=device).float() for name, each in built.flat_patches.items()
        }


@configclass
class TerrainGeneratorCfg:
    """Beyond the patches the ground goes on for ever, whatever the border's width."""

    class_type: Any = TerrainGenerator
    seed: int | None = None
    curriculum: bool = False
    size: tuple[float, float] = MISSING
    border_width: float = 0.0
    border_height: float = 1.0
    """A negative one makes a wall of that height."""
    num_rows: int = 1
    num_cols: int = 1
    horizontal_scale: float = 0.1
    vertical_scale: float = 0.005
    slope_threshold: float | None = 0.75
    sub_terrains: dict[str, Any] = MISSING
    difficulty_range: tuple[float, float] = (0.0, 1.0)
    color_scheme: str = inert("none", LOOKS)
    use_cache: bool = inert(False, "the ground is built anew each time")
    cache_dir: str | None = inert(None, "the ground is built anew each time")


def _rough() -> TerrainGeneratorCfg:
    kinds: Any = patches
    stairs = {"proportion": 0.2, "step_height_range": (0.05, 0.23), "step_width": 0.3}
    stairs |= {"platform_width": 3.0, "border_width": 1.0}
    slope = {"proportion": 0.1, "slope_range": (0.0, 0.4), "platform_width": 2.0, "border_width": 0.25}
    boxes = {"proportion": 0.2, "grid_width": 0.45, "grid_height_range": (0.05, 0.2), "platform_width": 2.0}
    noise = {"proportion": 0.2, "noise_range": (0.02, 0.1), "noise_step": 0.02, "border_width": 0.25}
    sub_terrains = {
        "pyramid_stairs": kinds.MeshPyramidStairsTerrainCfg(**stairs),
        "pyramid_stairs_inv": kinds.MeshInvertedPyramidStairsTerrainCfg(**stairs),
        "boxes": kinds.MeshRandomGridTerrainCfg(**boxes),
        "random_rough": kinds.HfRandomUniformTerrainCfg(**noise),
        "hf_pyramid_slope": kinds.HfPyramidSlopedTerrainCfg(**slope),
        "hf_pyramid_slope_inv": kinds.HfInvertedPyramidSlopedTerrainCfg(**slope),
    }
    return TerrainGeneratorCfg(size=(8.0, 8.0), border_width=20.0, num_rows=10, num_cols=20, sub_terrains=sub_terrains)


ROUGH_TERRAINS_CFG = _rough()
