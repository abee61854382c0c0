"""What a scene holds."""

from isogym.assets.actuators import DCMotorCfg, DelayedPDActuatorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg
from isogym.assets.articulation import Articulation, BaseArticulation
from isogym.assets.articulation_data import ArticulationData
from isogym.assets.cfg import ArticulationCfg, AssetBaseCfg
from isogym.assets.deformable_object import DeformableObject, DeformableObjectCfg, DeformableState
from isogym.assets.rigid_object import RigidObject, RigidObjectCfg
from isogym.assets.rigid_object_collection import RigidObjectCollection, RigidObjectCollectionCfg
from isogym.assets.state import ArticulationState, restore_default_state
from isogym.assets.surface_gripper import SurfaceGripper, SurfaceGripperCfg, SurfaceGripperState

__all__ = [
    "Articulation",
    "ArticulationCfg",
    "ArticulationData",
    "ArticulationState",
    "AssetBaseCfg",
    "BaseArticulation",
    "DCMotorCfg",
    "DeformableObject",
    "DeformableObjectCfg",
    "DeformableState",
    "DelayedPDActuatorCfg",
    "IdealPDActuatorCfg",
    "ImplicitActuatorCfg",
    "RigidObject",
    "RigidObjectCfg",
    "RigidObjectCollection",
    "RigidObjectCollectionCfg",
    "SurfaceGripper",
    "SurfaceGripperCfg",
    "SurfaceGripperState",
    "restore_default_state",
]
