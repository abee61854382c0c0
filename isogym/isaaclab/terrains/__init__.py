"""`isaaclab.terrains`."""

from isogym.isaaclab.terrains.generator import ROUGH_TERRAINS_CFG, TerrainGenerator, TerrainGeneratorCfg
from isogym.isaaclab.terrains.importer import TerrainImporter, TerrainImporterCfg
from isogym.isaaclab.terrains.patches import *
