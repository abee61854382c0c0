"""The physics cfgs of Isaac Lab and its backend packages."""

from isogym.isaaclab import unsupported as _unsupported
from isogym.isaaclab.physics.base import PhysicsCfg
from isogym.isaaclab.physics.newton import *
from isogym.isaaclab.physics.physx import OvPhysxCfg, PhysxAutoCfg, PhysxCfg
from isogym.sim import PhysicsEvent, PhysicsManager

_NO_MANAGER = "Use `env.sim`, and the scene's assets and sensors."
NewtonManager = _unsupported.refused("NewtonManager", _NO_MANAGER)
NewtonMPMManager = _unsupported.refused("NewtonMPMManager", _NO_MANAGER)
PhysxManager = _unsupported.refused("PhysxManager", _NO_MANAGER)
OvPhysxManager = _unsupported.refused("OvPhysxManager", _NO_MANAGER)
