"""What a scene holds: robots, rigid and deformable objects, grippers, rotors, and the actuators that drive joints.

In shapes, `N` is the number of envs, `J` of joints and `B` of bodies. Units are SI, and quaternions are xyzw.
"""

from isogym.assets.actuator_models import (
    ActuatorBase,
    ArticulationActions,
    DCMotor,
    DelayedPDActuator,
    IdealPDActuator,
    ImplicitActuator,
    RemotizedPDActuator,
)
from isogym.assets.actuator_networks import ActuatorNetLSTM, ActuatorNetMLP
from isogym.assets.actuators import (
    ActuatorBaseCfg,
    ActuatorNetLSTMCfg,
    ActuatorNetMLPCfg,
    DCMotorCfg,
    DelayedPDActuatorCfg,
    IdealPDActuatorCfg,
    ImplicitActuatorCfg,
    RemotizedPDActuatorCfg,
)
from isogym.assets.articulation import Articulation, BaseArticulation
from isogym.assets.articulation_data import ArticulationData
from isogym.assets.cfg import ArticulationCfg, AssetBaseCfg
from isogym.assets.deformable_object import BaseDeformableObject, DeformableObject, DeformableObjectCfg, DeformableState
from isogym.assets.mechanisms import Mechanisms, MechanismState
from isogym.assets.rigid_object import RigidObject, RigidObjectCfg
from isogym.assets.rigid_object_collection import (
    RigidObjectCollection,
    RigidObjectCollectionCfg,
    RigidObjectCollectionData,
)
from isogym.assets.rotors import Rotors, RotorsCfg, RotorsState
from isogym.assets.state import ArticulationState, restore_default_state
from isogym.assets.surface_gripper import SurfaceGripper, SurfaceGripperCfg, SurfaceGripperState
from isogym.assets.wrenches import WrenchComposer

__all__ = [
    "ActuatorBase",
    "ActuatorBaseCfg",
    "ActuatorNetLSTM",
    "ActuatorNetLSTMCfg",
    "ActuatorNetMLP",
    "ActuatorNetMLPCfg",
    "Articulation",
    "ArticulationActions",
    "ArticulationCfg",
    "ArticulationData",
    "ArticulationState",
    "AssetBaseCfg",
    "BaseArticulation",
    "BaseDeformableObject",
    "DCMotor",
    "DCMotorCfg",
    "DeformableObject",
    "DeformableObjectCfg",
    "DeformableState",
    "DelayedPDActuator",
    "DelayedPDActuatorCfg",
    "IdealPDActuator",
    "IdealPDActuatorCfg",
    "ImplicitActuator",
    "ImplicitActuatorCfg",
    "MechanismState",
    "Mechanisms",
    "RemotizedPDActuator",
    "RemotizedPDActuatorCfg",
    "RigidObject",
    "RigidObjectCfg",
    "RigidObjectCollection",
    "RigidObjectCollectionCfg",
    "RigidObjectCollectionData",
    "Rotors",
    "RotorsCfg",
    "RotorsState",
    "SurfaceGripper",
    "SurfaceGripperCfg",
    "SurfaceGripperState",
    "WrenchComposer",
    "restore_default_state",
]
