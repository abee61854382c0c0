"""The USD stage: spawners that write it, and the engine-neutral model parsed from it."""

from isogym.usd.model import ArticulationModel, Body, Compliance, Feature, Ground, Joint, SceneModel, Shape
from isogym.usd.parser import parse_stage
from isogym.usd.schemas import (
    ArticulationRootPropertiesCfg,
    CollisionPropertiesCfg,
    MassPropertiesCfg,
    RigidBodyMaterialCfg,
    RigidBodyPropertiesCfg,
)
from isogym.usd.spawners import (
    CapsuleCfg,
    CuboidCfg,
    CylinderCfg,
    DomeLightCfg,
    FileCfg,
    GroundPlaneCfg,
    SpawnerCfg,
    SphereCfg,
    UsdFileCfg,
)

__all__ = [
    "ArticulationModel",
    "ArticulationRootPropertiesCfg",
    "Body",
    "CapsuleCfg",
    "CollisionPropertiesCfg",
    "Compliance",
    "CuboidCfg",
    "CylinderCfg",
    "DomeLightCfg",
    "Feature",
    "FileCfg",
    "Ground",
    "GroundPlaneCfg",
    "Joint",
    "MassPropertiesCfg",
    "RigidBodyMaterialCfg",
    "RigidBodyPropertiesCfg",
    "SceneModel",
    "Shape",
    "SpawnerCfg",
    "SphereCfg",
    "UsdFileCfg",
    "parse_stage",
]
