"""PhysX 5, through NVIDIA's ovphysx. Importing this package loads only its settings."""

from isogym.backends.physx.cfg import OvPhysxCfg, PhysxAutoCfg, PhysxCfg
from isogym.backends.physx.schemas import (
    PhysxArticulationRootPropertiesCfg,
    PhysxCollisionPropertiesCfg,
    PhysxRigidBodyPropertiesCfg,
)

__all__ = [
    "OvPhysxCfg",
    "PhysxArticulationRootPropertiesCfg",
    "PhysxAutoCfg",
    "PhysxCfg",
    "PhysxCollisionPropertiesCfg",
    "PhysxRigidBodyPropertiesCfg",
]
