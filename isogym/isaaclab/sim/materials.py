"""Materials: how surfaces rub and bounce, and how they look."""

from typing import Any

from isogym.isaaclab import unsupported, versions
from isogym.isaaclab.settings import LOOKS, SOLVER, inert, inert_settings, refused
from isogym.isaaclab.utils.configclass import MISSING, configclass

SOFT = "For cloth and soft bodies, write the scene with isogym.assets.DeformableObjectCfg, on newton_vbd."
_RIGID = "A contact's softness is relative to its masses. Give the collider a MujocoCollisionCfg(solref=...)."
_MODE = "average" if versions.is_2x() else None
_ZERO = 0.0 if versions.is_2x() else None


@configclass
class PhysicsMaterialCfg:
    func: Any = inert(None, "a spawner binds its own material")


@configclass
class RigidBodyMaterialFragment(PhysicsMaterialCfg):
    """One part of a material. A spawner takes a list of them."""


@configclass
class UsdPhysicsRigidBodyMaterialCfg(RigidBodyMaterialFragment):
    static_friction: float | None = None
    dynamic_friction: float | None = None
    """A shape has one coefficient: this, where it is given."""
    restitution: float | None = None
    density: float | None = None


@configclass
class RigidBodyMaterialBaseCfg(PhysicsMaterialCfg):
    static_friction: float = 0.5
    dynamic_friction: float = 0.5
    """A shape has one coefficient, which is this."""
    restitution: float = 0.0
    density: float | None = None


@configclass
class PhysxMaterialCfg(RigidBodyMaterialFragment):
    friction_combine_mode: str | None = _MODE
    """ "average", "min", "multiply" or "max". Of two shapes' modes, the later in that list holds."""
    restitution_combine_mode: str | None = _MODE
    compliant_contact_stiffness: float | None = refused(_ZERO, _RIGID, 0.0, None)
    compliant_contact_damping: float | None = refused(_ZERO, _RIGID, 0.0, None)
    compliant_contact_acceleration_spring: bool | None = inert(None, SOLVER)
    damping_combine_mode: str | None = inert(None, SOLVER)
    improve_patch_friction: bool = inert(True, SOLVER)


@configclass
class PhysxRigidBodyMaterialCfg(PhysxMaterialCfg, RigidBodyMaterialBaseCfg):
    """Friction and restitution, with how two shapes' values combine."""


@configclass
class RigidBodyMaterialCfg(PhysxRigidBodyMaterialCfg):
    """Friction and restitution, with how two shapes' values combine."""


@configclass
class NewtonMaterialCfg(RigidBodyMaterialFragment):
    torsional_friction: float | None = None
    """Metres. It acts unless a collider's `condim` leaves it out."""
    rolling_friction: float | None = None
    contact_stiffness: float | None = inert(None, SOLVER)
    contact_damping: float | None = inert(None, SOLVER)
    contact_friction_gain: float | None = inert(None, SOLVER)
    contact_adhesion: float | None = refused(None, "Contacts only push. See isogym.assets.SurfaceGripperCfg.", 0.0)


@configclass
class NewtonMaterialPropertiesCfg(NewtonMaterialCfg, RigidBodyMaterialBaseCfg):
    """Friction and restitution, with Newton's settings."""


VisualMaterialCfg: Any = inert_settings("VisualMaterialCfg", LOOKS, func=None)


@configclass
class PreviewSurfaceCfg(VisualMaterialCfg):
    diffuse_color: tuple[float, float, float] = (0.18, 0.18, 0.18)
    emissive_color: tuple[float, float, float] = inert((0.0, 0.0, 0.0), LOOKS)
    roughness: float = inert(0.5, LOOKS)
    metallic: float = inert(0.0, LOOKS)
    opacity: float = 1.0


MdlFileCfg: Any = inert_settings(
    "MdlFileCfg",
    LOOKS,
    VisualMaterialCfg,
    mdl_path=MISSING,
    project_uvw=None,
    albedo_brightness=None,
    texture_scale=None,
)


@configclass
class PbrMdlCfg(MdlFileCfg):
    mdl_path: str = inert("OmniPBR.mdl", LOOKS)
    diffuse_color_constant: tuple[float, float, float] = (0.18, 0.18, 0.18)
    reflection_roughness_constant: float | None = inert(None, LOOKS)


GlassMdlCfg = inert_settings(
    "GlassMdlCfg",
    LOOKS,
    VisualMaterialCfg,
    mdl_path="OmniGlass.mdl",
    glass_color=(1.0, 1.0, 1.0),
    frosting_roughness=0.0,
    thin_walled=False,
    glass_ior=1.491,
)

CableMaterialCfg = unsupported.refused_cfg("CableMaterialCfg", "Model a cable as a chain of capsules.")
DeformableBodyMaterialCfg = unsupported.refused_cfg("DeformableBodyMaterialCfg", SOFT)
SurfaceDeformableBodyMaterialCfg = unsupported.refused_cfg("SurfaceDeformableBodyMaterialCfg", SOFT)
NewtonDeformableBodyMaterialCfg = unsupported.refused_cfg("NewtonDeformableBodyMaterialCfg", SOFT)
NewtonSurfaceDeformableBodyMaterialCfg = unsupported.refused_cfg("NewtonSurfaceDeformableBodyMaterialCfg", SOFT)
PhysxDeformableBodyMaterialCfg = unsupported.refused_cfg("PhysxDeformableBodyMaterialCfg", SOFT)
PhysxSurfaceDeformableBodyMaterialCfg = unsupported.refused_cfg("PhysxSurfaceDeformableBodyMaterialCfg", SOFT)
MPMParticleMaterialCfg = unsupported.refused_cfg("MPMParticleMaterialCfg", "No backend simulates particles.")

__all__ = [name for name in dir() if name.endswith(("Cfg", "Fragment"))]
