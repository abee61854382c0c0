"""What 2.x's term modules import, which `from isaaclab.envs.mdp import *` then passes on to a project."""

from dataclasses import MISSING

import torch

from isogym.isaaclab import versions
from isogym.isaaclab.assets import Articulation, RigidObject
from isogym.isaaclab.managers import (
    ActionTerm,
    ActionTermCfg,
    CommandTerm,
    CommandTermCfg,
    EventTermCfg,
    ManagerTermBase,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
)
from isogym.isaaclab.sensors import ContactSensor, RayCaster
from isogym.isaaclab.terrains import TerrainImporter
from isogym.isaaclab.utils import configclass
from isogym.isaaclab.utils import math as math_utils

__all__ = [name for name in dir() if versions.is_2x() and name[0] != "_" and name != "versions"]
