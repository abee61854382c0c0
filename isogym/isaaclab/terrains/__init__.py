"""`isaaclab.terrains`."""

from isogym.isaaclab.terrains.functions import *
from isogym.isaaclab.terrains.generator import ROUGH_TERRAINS_CFG, TerrainGenerator, TerrainGeneratorCfg
from isogym.isaaclab.terrains.importer import TerrainImporter, TerrainImporterCfg
from isogym.isaaclab.terrains.meshes import *
from isogym.isaaclab.terrains.patches import *

UNSUPPORTED = {
    "MeshRepeatedObjectsTerrainCfg": "Derive from MeshRepeatedBoxes, Cylinders or PyramidsTerrainCfg.",
    "find_flat_patches": "Give a sub-terrain `flat_patch_sampling`, and read the importer's `flat_patches`.",
    "create_prim_from_mesh": "Return the mesh from a sub-terrain's `function`.",
}
