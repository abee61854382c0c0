"""`isaaclab.assets`, and the same module of each backend package."""

from isogym.isaaclab import unsupported as _unsupported
from isogym.isaaclab.assets import cfg as _cfg
from isogym.isaaclab.assets.articulation import Articulation, AssetBase, RigidObject
from isogym.isaaclab.assets.base import Asset
from isogym.isaaclab.assets.cfg import *
from isogym.isaaclab.assets.collection import RigidObjectCollection, RigidObjectCollectionData
from isogym.isaaclab.assets.data import ArticulationData, RigidObjectData
from isogym.isaaclab.assets.groups import ActuatorCollection
from isogym.isaaclab.assets.wrenches import WrenchComposer

BaseArticulation, BaseArticulationData = Articulation, ArticulationData
BaseRigidObject, BaseRigidObjectData = RigidObject, RigidObjectData
BaseRigidObjectCollection = RigidObjectCollection

DeformableObject = _unsupported.refused("DeformableObject", _cfg.SOFT)
DeformableObjectData = _unsupported.refused("DeformableObjectData", _cfg.SOFT)
CableObject = _unsupported.refused("CableObject", _cfg.CABLE)
MPMObject = _unsupported.refused("MPMObject", _cfg.PARTICLES)
SurfaceGripper = _unsupported.refused("SurfaceGripper", _cfg.GRIPPER)
VisualMaterial = _unsupported.refused("VisualMaterial", "Use a camera's randomization in isogym.sensors.CameraCfg.")
