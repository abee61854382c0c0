"""A scene's entities by name, whole scenes from files, and terrains.

A terrain is a grid of patches, each with a difficulty from 0 to 1. Unless a field says otherwise, a patch's `_range`
gives its value at a difficulty of 0 and at 1.
"""

from isogym.scene.block_patches import (
    MeshBoxTerrainCfg,
    MeshFloatingRingTerrainCfg,
    MeshGapTerrainCfg,
    MeshInvertedPyramidStairsTerrainCfg,
    MeshPitTerrainCfg,
    MeshPlaneTerrainCfg,
    MeshPyramidStairsTerrainCfg,
    MeshRailsTerrainCfg,
    MeshRandomGridTerrainCfg,
    MeshStarTerrainCfg,
)
from isogym.scene.files import file_cfgs, file_options, load_scene
from isogym.scene.flat_spots import FlatPatchSamplingCfg
from isogym.scene.height_field_patches import (
    HfDiscreteObstaclesTerrainCfg,
    HfFunctionTerrainCfg,
    HfInvertedPyramidSlopedTerrainCfg,
    HfInvertedPyramidStairsTerrainCfg,
    HfPyramidSlopedTerrainCfg,
    HfPyramidStairsTerrainCfg,
    HfRandomUniformTerrainCfg,
    HfSteppingStonesTerrainCfg,
    HfTerrainBaseCfg,
    HfWaveTerrainCfg,
)
from isogym.scene.interactive_scene import InteractiveScene, InteractiveSceneCfg
from isogym.scene.mesh_patches import (
    MeshFileTerrainCfg,
    MeshFunctionTerrainCfg,
    MeshRepeatedBoxesTerrainCfg,
    MeshRepeatedCylindersTerrainCfg,
    MeshRepeatedPyramidsTerrainCfg,
)
from isogym.scene.terrain import TerrainImporter, TerrainImporterCfg, TerrainState
from isogym.scene.terrain_generator import TerrainGeneratorCfg
from isogym.scene.terrain_patches import (
    BoxesTerrainCfg,
    NoiseTerrainCfg,
    PatchCfg,
    SlopeTerrainCfg,
    StairsTerrainCfg,
    SubTerrainBaseCfg,
)

__all__ = [
    "BoxesTerrainCfg",
    "FlatPatchSamplingCfg",
    "HfDiscreteObstaclesTerrainCfg",
    "HfFunctionTerrainCfg",
    "HfInvertedPyramidSlopedTerrainCfg",
    "HfInvertedPyramidStairsTerrainCfg",
    "HfPyramidSlopedTerrainCfg",
    "HfPyramidStairsTerrainCfg",
    "HfRandomUniformTerrainCfg",
    "HfSteppingStonesTerrainCfg",
    "HfTerrainBaseCfg",
    "HfWaveTerrainCfg",
    "InteractiveScene",
    "InteractiveSceneCfg",
    "MeshBoxTerrainCfg",
    "MeshFileTerrainCfg",
    "MeshFloatingRingTerrainCfg",
    "MeshFunctionTerrainCfg",
    "MeshGapTerrainCfg",
    "MeshInvertedPyramidStairsTerrainCfg",
    "MeshPitTerrainCfg",
    "MeshPlaneTerrainCfg",
    "MeshPyramidStairsTerrainCfg",
    "MeshRailsTerrainCfg",
    "MeshRandomGridTerrainCfg",
    "MeshRepeatedBoxesTerrainCfg",
    "MeshRepeatedCylindersTerrainCfg",
    "MeshRepeatedPyramidsTerrainCfg",
    "MeshStarTerrainCfg",
    "NoiseTerrainCfg",
    "PatchCfg",
    "SlopeTerrainCfg",
    "StairsTerrainCfg",
    "SubTerrainBaseCfg",
    "TerrainGeneratorCfg",
    "TerrainImporter",
    "TerrainImporterCfg",
    "TerrainState",
    "file_cfgs",
    "file_options",
    "load_scene",
]
