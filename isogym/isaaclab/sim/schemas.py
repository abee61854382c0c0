"""The physics properties that a spawner writes over a file's. 3.0 has them in fragments, and 2.x in whole cfgs."""

from typing import Any

from isogym.isaaclab import unsupported
from isogym.isaaclab.settings import SOLVER, inert, inert_settings, refused
from isogym.isaaclab.sim.materials import SOFT
from isogym.isaaclab.unsupported import TENDONS
from isogym.isaaclab.utils.configclass import configclass

_PATCH = "Give the material a torsional_friction: the radius times the sliding friction."
_HULLS = "a mesh collides as its convex hull"
_ITERATIONS = dict.fromkeys(
    ["solver_position_iteration_count", "solver_velocity_iteration_count", "sleep_threshold", "stabilization_threshold"]
)


@configclass
class SchemaFragment:
    """Some properties of a prim. A field left at None keeps the file's value."""


def _family(name: str, *bases: type) -> Any:
    return configclass(
        type(name, bases or (SchemaFragment,), {"__module__": __name__, "__doc__": SchemaFragment.__doc__})
    )


RigidBodyFragment: Any = _family("RigidBodyFragment")
CollisionFragment: Any = _family("CollisionFragment")
MeshCollisionFragment: Any = _family("MeshCollisionFragment")
ArticulationRootFragment: Any = _family("ArticulationRootFragment")
JointDriveFragment: Any = _family("JointDriveFragment")
MassFragment: Any = _family("MassFragment")


@configclass
class MassCfg(MassFragment):
    mass: float | None = None
    density: float | None = None


@configclass
class UsdPhysicsRigidBodyCfg(RigidBodyFragment):
    rigid_body_enabled: bool | None = None
    kinematic_enabled: bool | None = None


@configclass
class RigidBodyBaseCfg(UsdPhysicsRigidBodyCfg):
    disable_gravity: bool | None = None


_BodyTuning: Any = inert_settings(
    "BodyTuning", SOLVER, RigidBodyFragment, max_depenetration_velocity=None, retain_accelerations=None, **_ITERATIONS
)


@configclass
class PhysxRigidBodyCfg(_BodyTuning):
    """Where the cfg names Newton, only `disable_gravity` acts."""

    linear_damping: float | None = None
    angular_damping: float | None = None
    max_linear_velocity: float | None = None
    """m/s."""
    max_angular_velocity: float | None = None
    """Degrees a second."""
    max_contact_impulse: float | None = None
    enable_gyroscopic_forces: bool | None = None
    disable_gravity: bool | None = None


@configclass
class MujocoRigidBodyCfg(RigidBodyFragment):
    gravcomp: float | None = None
    """0 or 1."""


@configclass
class UsdPhysicsCollisionCfg(CollisionFragment):
    collision_enabled: bool | None = None


@configclass
class _Offsets(CollisionFragment):
    contact_offset: float | None = inert(None, SOLVER)
    rest_offset: float | None = None


@configclass
class CollisionBaseCfg(_Offsets, UsdPhysicsCollisionCfg):
    mesh_collision_property: Any = None


@configclass
class PhysxCollisionCfg(_Offsets):
    torsional_patch_radius: float | None = refused(None, _PATCH, 0.0)
    min_torsional_patch_radius: float | None = refused(None, _PATCH, 0.0)


@configclass
class MujocoCollisionCfg(CollisionFragment):
    """Where the cfg names PhysX, none of these acts."""

    condim: int | None = None
    group: int | None = inert(None, SOLVER)
    priority: int | None = None
    solimp: Any = None
    solmix: float | None = inert(None, SOLVER)
    solref: Any = None


@configclass
class NewtonCollisionCfg(CollisionFragment):
    contact_margin: float | None = None
    contact_gap: float | None = inert(None, SOLVER)


@configclass
class ArticulationRootBaseCfg(ArticulationRootFragment):
    articulation_enabled: bool | None = inert(None, "the asset's cfg says whether it is a robot")
    fix_root_link: bool | None = None


_RootTuning: Any = inert_settings("RootTuning", SOLVER, ArticulationRootFragment, **_ITERATIONS)


@configclass
class PhysxArticulationCfg(_RootTuning):
    articulation_enabled: bool | None = inert(None, "the asset's cfg says whether it is a robot")
    enabled_self_collisions: bool | None = None


@configclass
class NewtonArticulationCfg(ArticulationRootFragment):
    self_collision_enabled: bool | None = None


@configclass
class UsdPhysicsDriveCfg(JointDriveFragment):
    drive_type: str | None = refused(None, "Drives apply forces. Scale the gains by the joints' inertias.", "force")
    max_force: float | None = None
    max_effort: float | None = None
    stiffness: float | None = None
    damping: float | None = None


@configclass
class PhysxJointCfg(JointDriveFragment):
    max_joint_velocity: float | None = None
    max_velocity: float | None = None


@configclass
class JointDriveBaseCfg(PhysxJointCfg, UsdPhysicsDriveCfg):
    ensure_drives_exist: bool = inert(False, "every joint has a drive")


@configclass
class MujocoJointCfg(JointDriveFragment):
    actuatorgravcomp: bool | None = refused(None, "Leave it out: gravcomp then acts outside the drives' limits.", False)


MassPropertiesCfg = _family("MassPropertiesCfg", MassCfg)
PhysxRigidBodyPropertiesCfg = _family("PhysxRigidBodyPropertiesCfg", PhysxRigidBodyCfg, RigidBodyBaseCfg)
RigidBodyPropertiesCfg = _family("RigidBodyPropertiesCfg", PhysxRigidBodyPropertiesCfg)
NewtonRigidBodyPropertiesCfg = _family("NewtonRigidBodyPropertiesCfg", RigidBodyBaseCfg)
MujocoRigidBodyPropertiesCfg = _family("MujocoRigidBodyPropertiesCfg", MujocoRigidBodyCfg, RigidBodyBaseCfg)
PhysxCollisionPropertiesCfg = _family("PhysxCollisionPropertiesCfg", PhysxCollisionCfg, CollisionBaseCfg)
CollisionPropertiesCfg = _family("CollisionPropertiesCfg", PhysxCollisionPropertiesCfg)
NewtonCollisionPropertiesCfg: Any = _family("NewtonCollisionPropertiesCfg", NewtonCollisionCfg, CollisionBaseCfg)
PhysxArticulationRootPropertiesCfg = _family(
    "PhysxArticulationRootPropertiesCfg", PhysxArticulationCfg, ArticulationRootBaseCfg
)
ArticulationRootPropertiesCfg = _family("ArticulationRootPropertiesCfg", PhysxArticulationRootPropertiesCfg)
NewtonArticulationRootPropertiesCfg = _family(
    "NewtonArticulationRootPropertiesCfg", NewtonArticulationCfg, ArticulationRootBaseCfg
)
PhysxJointDrivePropertiesCfg = _family("PhysxJointDrivePropertiesCfg", JointDriveBaseCfg)
JointDrivePropertiesCfg = _family("JointDrivePropertiesCfg", PhysxJointDrivePropertiesCfg)
NewtonJointDrivePropertiesCfg = _family("NewtonJointDrivePropertiesCfg", JointDriveBaseCfg)
MujocoJointDrivePropertiesCfg = _family("MujocoJointDrivePropertiesCfg", MujocoJointCfg, JointDriveBaseCfg)

_CONCAVE = "A mesh collides as its convex hull. Split a concave one into convex parts in its file."


@configclass
class UsdPhysicsMeshCollisionCfg(MeshCollisionFragment):
    mesh_approximation_name: str = refused("none", _CONCAVE, "convexHull", "boundingCube", "boundingSphere")


@configclass
class NewtonMeshCollisionPropertiesCfg(UsdPhysicsMeshCollisionCfg, NewtonCollisionPropertiesCfg):
    max_hull_vertices: int | None = inert(None, SOLVER)


@configclass
class BoundingCubePropertiesCfg(MeshCollisionFragment):
    mesh_approximation_name: str = "boundingCube"


@configclass
class BoundingSpherePropertiesCfg(MeshCollisionFragment):
    mesh_approximation_name: str = "boundingSphere"


MeshCollisionBaseCfg = _family("MeshCollisionBaseCfg", UsdPhysicsMeshCollisionCfg)
MeshCollisionPropertiesCfg = _family("MeshCollisionPropertiesCfg", MeshCollisionBaseCfg)
globals().update(
    {
        name: unsupported.inert_cfg(name, _HULLS, MeshCollisionFragment)
        for name in """ConvexHullPropertiesCfg NewtonMeshCollisionCfg PhysxConvexHullCfg
        PhysxConvexHullPropertiesCfg""".split()
    }
)
for _advice, _names in {
    _CONCAVE: """ConvexDecompositionPropertiesCfg NewtonSDFCollisionCfg NewtonSDFCollisionPropertiesCfg
    PhysxConvexDecompositionCfg PhysxConvexDecompositionPropertiesCfg PhysxSDFMeshCfg PhysxSDFMeshPropertiesCfg
    PhysxTriangleMeshCfg PhysxTriangleMeshPropertiesCfg PhysxTriangleMeshSimplificationCfg SDFMeshPropertiesCfg
    PhysxTriangleMeshSimplificationPropertiesCfg TriangleMeshPropertiesCfg TriangleMeshSimplificationPropertiesCfg""",
    TENDONS: """FixedTendonPropertiesCfg MujocoFixedTendonCfg PhysxFixedTendonPropertiesCfg PhysxTendonAxisCfg
    PhysxSpatialTendonPropertiesCfg PhysxTendonAttachmentRootCfg PhysxTendonAxisRootCfg SpatialTendonPropertiesCfg""",
    SOFT: """DeformableBodyPropertiesCfg NewtonDeformableBodyPropertiesCfg OmniPhysicsDeformableBodyCfg
    PhysxDeformableBodyCfg PhysxDeformableBodyPropertiesCfg PhysxSurfaceDeformableBodyCfg""",
}.items():
    for _name in _names.split():
        globals()[_name] = unsupported.refused_cfg(_name, _advice)

__all__ = [name for name in dir() if name.endswith(("Cfg", "Fragment")) and name[0] != "_"]
