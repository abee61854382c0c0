"""The USD stage: spawners that write it, and the engine-neutral model parsed from it."""

from isogym.model import (
    ArticulationModel,
    Body,
    Compliance,
    Feature,
    Ground,
    HeightField,
    Joint,
    Mimic,
    SceneModel,
    Shape,
)
from isogym.usd.alternatives import MultiAssetCfg
from isogym.usd.deformables import DeformableBodyMaterialCfg, MeshCuboidCfg, MeshRectangleCfg
from isogym.usd.files import FileCfg, UsdFileCfg
from isogym.usd.parser import parse_stage
from isogym.usd.schemas import (
    ArticulationRootPropertiesCfg,
    CollisionPropertiesCfg,
    JointDriveCfg,
    MassPropertiesCfg,
    PreviewSurfaceCfg,
    RigidBodyMaterialCfg,
    RigidBodyPropertiesCfg,
)
from isogym.usd.spawners import (
    CapsuleCfg,
    CuboidCfg,
    CylinderCfg,
    DomeLightCfg,
    GroundPlaneCfg,
    SpawnerCfg,
    SphereCfg,
)
from isogym.usd.whole_files import SceneFileCfg, TreeCfg

__all__ = [
    "ArticulationModel",
    "ArticulationRootPropertiesCfg",
    "Body",
    "CapsuleCfg",
    "CollisionPropertiesCfg",
    "Compliance",
    "CuboidCfg",
    "CylinderCfg",
    "DeformableBodyMaterialCfg",
    "DomeLightCfg",
    "Feature",
    "FileCfg",
    "Ground",
    "GroundPlaneCfg",
    "HeightField",
    "Joint",
    "JointDriveCfg",
    "MassPropertiesCfg",
    "MeshCuboidCfg",
    "MeshRectangleCfg",
    "Mimic",
    "MultiAssetCfg",
    "PreviewSurfaceCfg",
    "RigidBodyMaterialCfg",
    "RigidBodyPropertiesCfg",
    "SceneFileCfg",
    "SceneModel",
    "Shape",
    "SpawnerCfg",
    "SphereCfg",
    "TreeCfg",
    "UsdFileCfg",
    "parse_stage",
]
