"""What a scene holds."""

from isogym.assets.actuators import DCMotorCfg, DelayedPDActuatorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg
from isogym.assets.articulation import Articulation, BaseArticulation
from isogym.assets.articulation_data import ArticulationData
from isogym.assets.cfg import ArticulationCfg, AssetBaseCfg
from isogym.assets.state import ArticulationState, restore_default_state

__all__ = [
    "Articulation",
    "ArticulationCfg",
    "ArticulationData",
    "ArticulationState",
    "AssetBaseCfg",
    "BaseArticulation",
    "DCMotorCfg",
    "DelayedPDActuatorCfg",
    "IdealPDActuatorCfg",
    "ImplicitActuatorCfg",
    "restore_default_state",
]
