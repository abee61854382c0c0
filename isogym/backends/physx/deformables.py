"""Soft bodies and cloth on the stage that PhysX loads. This needs no engine."""

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from isogym.backends.physx.schemas import set_attributes
from isogym.model import Deformable, SceneModel
from isogym.usd.authoring import define_mesh

_CONTACT_GAP = 0.005
"""How much farther than a node's radius PhysX looks for its contacts, m."""


def soft_path(env_path: str, index: int) -> str:
    """The path of the mesh of the scene's deformable with this index."""
    return f"{env_path}/soft_{index}"


def soft_material_path(env_path: str, index: int) -> str:
    """The path of its material, which lies in the env so that each env has its own stiffness."""
    return f"{env_path}/soft_material_{index}"


def add_deformables(stage: Usd.Stage, scene: SceneModel, env_path: str) -> None:
    """Each is one mesh, which is both simulated and collided, so PhysX's nodes are the model's."""
    for index, soft in enumerate(scene.deformables.values()):
        prim = (_add_volume if len(soft.tetrahedra) else _add_surface)(stage, soft_path(env_path, index), soft)
        _add_schemas(prim, "OmniPhysicsDeformableBodyAPI", "PhysxBaseDeformableBodyAPI", "PhysxCollisionAPI")
        UsdPhysics.CollisionAPI.Apply(prim)
        rest = prim.CreateAttribute("omniphysics:restShapePoints", Sdf.ValueTypeNames.Point3fArray, custom=False)
        rest.Set(UsdGeom.PointBased(prim).GetPointsAttr().Get())
        # By default PhysX damps a slow body to rest, and then lets it sleep.
        calming = ("linearDamping", "settlingThreshold", "settlingDamping", "sleepThreshold")
        set_attributes(prim, {f"physxDeformableBody:{name}": 0.0 for name in calming})
        radius = float(soft.thickness) / 2
        set_attributes(
            prim, {"physxCollision:restOffset": radius, "physxCollision:contactOffset": radius + _CONTACT_GAP}
        )
        material = _add_material(stage, soft_material_path(env_path, index), soft)
        UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose="physics")


def _add_schemas(prim: Usd.Prim, *names: str) -> None:
    for name in names:
        prim.AddAppliedSchema(name)


def _add_volume(stage: Usd.Stage, path: str, soft: Deformable) -> Usd.Prim:
    mesh, tetrahedra = UsdGeom.TetMesh.Define(stage, path), Vt.Vec4iArray.FromNumpy(soft.tetrahedra.astype(np.int32))
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(soft.points.astype(np.float32)))
    mesh.CreateTetVertexIndicesAttr(tetrahedra)
    mesh.CreateSurfaceFaceVertexIndicesAttr(Vt.Vec3iArray.FromNumpy(soft.triangles.astype(np.int32)))
    prim = mesh.GetPrim()
    _add_schemas(prim, "OmniPhysicsVolumeDeformableSimAPI")
    prim.CreateAttribute("omniphysics:restTetVtxIndices", Sdf.ValueTypeNames.Int4Array, custom=False).Set(tetrahedra)
    return prim


def _add_surface(stage: Usd.Stage, path: str, soft: Deformable) -> Usd.Prim:
    prim, triangles = stage.DefinePrim(path), Vt.Vec3iArray.FromNumpy(soft.triangles.astype(np.int32))
    define_mesh(prim, soft.points, soft.triangles)
    _add_schemas(prim, "OmniPhysicsSurfaceDeformableSimAPI", "PhysxSurfaceDeformableBodyAPI")
    prim.CreateAttribute("omniphysics:restTriVtxIndices", Sdf.ValueTypeNames.Int3Array, custom=False).Set(triangles)
    return prim


def _add_material(stage: Usd.Stage, path: str, soft: Deformable) -> UsdShade.Material:
    material = UsdShade.Material.Define(stage, path)
    prim = material.GetPrim()
    _add_schemas(prim, "OmniPhysicsBaseMaterialAPI", "OmniPhysicsDeformableMaterialAPI", "PhysxDeformableMaterialAPI")
    values = {
        "omniphysics:youngsModulus": soft.youngs_modulus,
        "omniphysics:poissonsRatio": soft.poissons_ratio,
        "omniphysics:density": soft.density,
        "omniphysics:dynamicFriction": soft.friction,
        "physxDeformableMaterial:elasticityDamping": soft.damping,
    }
    if not len(soft.tetrahedra):  # PhysX does not derive the bending. In Pa, it is a thin plate's over thickness³
        _add_schemas(prim, "OmniPhysicsSurfaceDeformableMaterialAPI", "PhysxSurfaceDeformableMaterialAPI")
        values["omniphysics:surfaceThickness"] = soft.thickness
        values["omniphysics:surfaceBendStiffness"] = soft.youngs_modulus / (12 * (1 - soft.poissons_ratio**2))
    set_attributes(prim, {name: float(value) for name, value in values.items()})
    return material
