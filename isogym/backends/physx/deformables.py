"""Soft bodies and cloth on the stage that PhysX loads. This needs no engine."""

import warnings

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from isogym.backends.physx.cfg import PhysxCfg
from isogym.backends.physx.schemas import apply_schema, set_attributes
from isogym.errors import UnsupportedError
from isogym.model import Deformable, SceneModel
from isogym.usd.authoring import define_mesh

_CONTACT_GAP = 0.005
"""How much farther than a node's radius PhysX looks for its contacts, m."""
_POSE = "deformablePose:default:omniphysics"


def soft_path(env_path: str, index: int) -> str:
    """The path of the scene's deformable with this index."""
    return f"{env_path}/soft_{index}"


def soft_material_path(env_path: str, index: int) -> str:
    """The path of its material, which lies in the env so that each env has its own stiffness."""
    return f"{env_path}/soft_material_{index}"


def add_deformables(stage: Usd.Stage, scene: SceneModel, env_path: str) -> None:
    """Each is a body, with its material, and a mesh that collides. Cloth is one prim for both."""
    for index, soft in enumerate(scene.deformables.values()):
        add = _add_volume if len(soft.tetrahedra) else _add_surface
        body, mesh = add(stage, soft_path(env_path, index), soft)
        body.AddAppliedSchema("OmniPhysicsDeformableBodyAPI")
        # By default PhysX damps a slow body to rest, and then lets it sleep.
        calming = ("linearDamping", "settlingThreshold", "settlingDamping", "sleepThreshold")
        apply_schema(body, "PhysxBaseDeformableBodyAPI", "physxDeformableBody", **dict.fromkeys(calming, 0.0))
        UsdPhysics.CollisionAPI.Apply(mesh)
        radius = float(soft.thickness) / 2
        apply_schema(
            mesh, "PhysxCollisionAPI", "physxCollision", restOffset=radius, contactOffset=radius + _CONTACT_GAP
        )
        material = _add_material(stage, soft_material_path(env_path, index), soft)
        UsdShade.MaterialBindingAPI.Apply(body).Bind(material, materialPurpose="physics")


def warn_of_softness(scene: SceneModel, cfg: PhysxCfg) -> None:
    """TGS otherwise adds a whole step's gravity before its first iteration."""
    has_block = any(len(each.tetrahedra) for each in scene.deformables.values())
    if has_block and cfg.solver_name == "TGS" and not cfg.enable_external_forces_every_iteration:
        warnings.warn(
            "With these settings, a soft body on PhysX sags by a quarter too much, or more. Give the physics cfg "
            "enable_external_forces_every_iteration=True, or solver_type='PGS'.",
            stacklevel=2,
        )


def rest_points(soft: Deformable) -> np.ndarray:
    """`[nodes, 3]`: where PhysX is to build them. A block is turned along the axes, and reaches no lower."""
    if not len(soft.tetrahedra):
        return soft.points
    (edges, _), centre = _grid(soft), soft.points.mean(0)
    points = centre + (soft.points - centre) @ (edges.T / np.linalg.norm(edges, axis=1))
    points[:, 2] += max(soft.points[:, 2].min() - points[:, 2].min(), 0.0)
    return points


def _grid(block: Deformable) -> tuple[np.ndarray, np.ndarray]:
    """The three edges of a cell, as rows, and the number of cells along each."""
    first_cell = np.unique(block.tetrahedra[(block.tetrahedra == 0).any(1)])
    strides = first_cell[[4, 2, 1]]
    return block.points[strides] - block.points[0], np.array([len(block.points), *strides[:2]]) // strides - 1


def _resolution(block: Deformable) -> int:
    """Cells along the longest side. PhysX counts the others' so that a cell is nearly a cube."""
    edges, cells = _grid(block)
    size = np.linalg.norm(edges, axis=1) * cells
    resolution = int(cells[size.argmax()])
    built = np.maximum(np.floor(size / size.max() * resolution + 0.5), 1).astype(int)
    if (built != cells).any():
        raise UnsupportedError(
            f"PhysX builds the soft block {block.path} of cells that are nearly cubes. "
            f"Give it cells={tuple(built.tolist())}, not {tuple(cells.tolist())}, or use 'newton_vbd'."
        )
    return resolution


def _add_schemas(prim: Usd.Prim, *names: str) -> None:
    for name in names:
        prim.AddAppliedSchema(name)


def _add_volume(stage: Usd.Stage, path: str, soft: Deformable) -> tuple[Usd.Prim, Usd.Prim]:
    """PhysX fills the surface with a grid of its own.

    Given tetrahedra, it averages the corrections at a node that more than eight share, and a block is 5 times too soft.
    """
    body, surface = UsdGeom.Xform.Define(stage, path).GetPrim(), stage.DefinePrim(f"{path}/surface")
    used, triangles = np.unique(soft.triangles, return_inverse=True)
    define_mesh(surface, rest_points(soft)[used], triangles.reshape(-1, 3))
    _add_schemas(body, "PhysxAutoDeformableBodyAPI", "PhysxAutoDeformableHexahedralMeshAPI")
    body.CreateRelationship("physxDeformableBody:cookingSourceMesh", custom=False).AddTarget(surface.GetPath())
    set_attributes(body, {"physxDeformableBody:resolution": _resolution(soft)}, Sdf.ValueTypeNames.UInt)
    # With one prim for both of these, PhysX would leave the body out.
    grid, collider = (UsdGeom.TetMesh.Define(stage, f"{path}/{name}").GetPrim() for name in ("grid", "collider"))
    _add_schemas(grid, "OmniPhysicsVolumeDeformableSimAPI")
    for prim in (surface, grid, collider):
        _add_schemas(prim, "OmniPhysicsDeformablePoseAPI:default")
        prim.CreateAttribute(f"{_POSE}:purposes", Sdf.ValueTypeNames.TokenArray, custom=False).Set(["bindPose"])
    _copy_points(surface, f"{_POSE}:points")
    return body, collider


def _copy_points(mesh: Usd.Prim, name: str) -> None:
    mesh.CreateAttribute(name, Sdf.ValueTypeNames.Point3fArray, custom=False).Set(mesh.GetAttribute("points").Get())


def _add_surface(stage: Usd.Stage, path: str, soft: Deformable) -> tuple[Usd.Prim, Usd.Prim]:
    prim, triangles = stage.DefinePrim(path), Vt.Vec3iArray.FromNumpy(soft.triangles.astype(np.int32))
    define_mesh(prim, soft.points, soft.triangles)
    _add_schemas(prim, "OmniPhysicsSurfaceDeformableSimAPI", "PhysxSurfaceDeformableBodyAPI")
    prim.CreateAttribute("omniphysics:restTriVtxIndices", Sdf.ValueTypeNames.Int3Array, custom=False).Set(triangles)
    _copy_points(prim, "omniphysics:restShapePoints")
    return prim, prim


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
