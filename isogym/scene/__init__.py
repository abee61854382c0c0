"""The entities of a simulation, by name."""

from isogym.scene.interactive_scene import InteractiveScene, InteractiveSceneCfg
from isogym.scene.terrain import TerrainGeneratorCfg, TerrainImporter, TerrainImporterCfg, TerrainState
from isogym.scene.terrain_patches import (
    BoxesTerrainCfg,
    NoiseTerrainCfg,
    SlopeTerrainCfg,
    StairsTerrainCfg,
    SubTerrainBaseCfg,
)

__all__ = [
    "BoxesTerrainCfg",
    "InteractiveScene",
    "InteractiveSceneCfg",
    "NoiseTerrainCfg",
    "SlopeTerrainCfg",
    "StairsTerrainCfg",
    "SubTerrainBaseCfg",
    "TerrainGeneratorCfg",
    "TerrainImporter",
    "TerrainImporterCfg",
    "TerrainState",
]
