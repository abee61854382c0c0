"""The cfgs of spawners: files, shapes, the ground, lights and cameras."""

from collections.abc import Callable
from typing import Any

from isogym import sensors
from isogym.isaaclab import unsupported, versions
from isogym.isaaclab.settings import CLONING, IMPORTER, LOOKS, inert, inert_settings, refused
from isogym.isaaclab.sim import spawning
from isogym.isaaclab.sim.materials import SOFT, RigidBodyMaterialBaseCfg, RigidBodyMaterialCfg
from isogym.isaaclab.unsupported import TENDONS
from isogym.isaaclab.utils.configclass import MISSING, configclass

Vec3 = tuple[float, float, float]
_NAMING = "a spawner names its own prims"
_CONCAVE = "A mesh collides as its convex hull. Split a concave one into convex parts in its file."
_PINHOLE = "Cameras are ideal pinholes. Warp the image in an observation term."


@configclass
class SpawnerCfg:
    func: Callable[..., Any] = MISSING
    visible: bool = True
    semantic_tags: Any = inert(None, "segmentation numbers the prims")
    copy_from_source: bool = inert(True, CLONING)
    spawn_path: str | None = inert(None, CLONING)


@configclass
class RigidObjectSpawnerCfg(SpawnerCfg):
    """Each `*_props` is a cfg, a list of fragments, or a dict of those by a regex for the end of a prim's path."""

    mass_props: Any = None
    rigid_props: Any = None
    collision_props: Any = None
    mass_props_create_if_missing: bool = inert(False, "every body takes them")
    activate_contact_sensors: bool = inert(False, "a contact sensor turns its own reports on")
    deformable_props: Any = refused(None, SOFT)
    volume_deformable_props: Any = refused(None, SOFT)
    surface_deformable_props: Any = refused(None, SOFT)


DeformableObjectSpawnerCfg = RigidObjectSpawnerCfg


@configclass
class ShapeCfg(RigidObjectSpawnerCfg):
    visual_material: Any = None
    physics_material: Any = None
    visual_material_path: str = inert("material", _NAMING)
    physics_material_path: str = inert("material", _NAMING)
    edge_refinement: float = inert(4.0, "a rigid shape needs no mesh")


@configclass
class SphereCfg(ShapeCfg):
    func = spawning.spawn_sphere
    radius: float = MISSING


@configclass
class CuboidCfg(ShapeCfg):
    func = spawning.spawn_cuboid
    size: Vec3 = MISSING


@configclass
class _RoundCfg(ShapeCfg):
    radius: float = MISSING
    height: float = MISSING
    axis: str = "Z"


@configclass
class CylinderCfg(_RoundCfg):
    func = spawning.spawn_cylinder


@configclass
class CapsuleCfg(_RoundCfg):
    func = spawning.spawn_capsule


@configclass
class ConeCfg(_RoundCfg):
    func = spawning.spawn_cone


MeshCfg, MeshSphereCfg, MeshCuboidCfg = ShapeCfg, SphereCfg, CuboidCfg
MeshCylinderCfg, MeshCapsuleCfg, MeshConeCfg = CylinderCfg, CapsuleCfg, ConeCfg


@configclass
class FileCfg(ShapeCfg):
    """Its path goes through the asset map."""

    func = spawning.spawn_from_file
    scale: Vec3 | None = None
    articulation_props: Any = None
    fix_root_link: bool | None = None
    joint_drive_props: Any = None
    fixed_tendons_props: Any = refused(None, TENDONS)
    spatial_tendons_props: Any = refused(None, TENDONS)
    articulation_props_create_if_missing: bool = inert(False, "the asset's cfg says whether it is a robot")
    joint_drive_props_create_if_missing: bool = inert(False, "every joint has a drive")
    ensure_drives_exist: bool = inert(False, "every joint has a drive")
    visual_material_bindings: Any = inert({}, LOOKS)


@configclass
class UsdFileCfg(FileCfg):
    usd_path: str = MISSING
    variants: Any = None
    make_uninstanceable: bool = inert(False, CLONING)


_Converting: Any = inert_settings(
    "Converting",
    IMPORTER,
    usd_dir=None,
    usd_file_name=None,
    force_usd_conversion=False,
    make_instanceable=True,
    physics_variant="physics",
    merge_mesh=False,
    robot_type="Default",
    run_asset_transformer=True,
    run_multi_physics_conversion=True,
    debug_mode=False,
)


@configclass
class AssetConverterBaseCfg(_Converting):
    asset_path: str = MISSING
    link_density: float = 0.0
    self_collision: bool = False
    collision_from_visuals: bool = refused(False, "Give the links colliders in the file.")
    collision_type: str = refused("Convex Hull", _CONCAVE)


@configclass
class UrdfConverterCfg(AssetConverterBaseCfg):
    @configclass
    class JointDriveCfg:
        @configclass
        class PDGainsCfg:
            stiffness: Any = MISSING if versions.is_2x() else None
            damping: Any = None

        @configclass
        class NaturalFrequencyGainsCfg:
            natural_frequency: Any = refused(MISSING, "Use PDGainsCfg.")
            damping_ratio: Any = refused(0.005, "Use PDGainsCfg.")

        drive_type: Any = refused("force", "Drives apply forces. Scale the gains by the joints' inertias.")
        target_type: Any = "position"
        gains: Any = PDGainsCfg()

    fix_base: bool = MISSING
    merge_fixed_joints: bool = True
    convert_mimic_joints_to_normal_joints: bool = False
    joint_drive: JointDriveCfg | None = JointDriveCfg()
    replace_cylinders_with_capsules: bool = False
    ros_package_paths: list[dict[str, str]] = []
    root_link_name: str | None = refused(None, "The root is the link with no parent. Reorder the URDF.")
    collider_type: str = refused("convex_hull", _CONCAVE)


_GAINS = "Set the gains in the actuators."


@configclass
class MjcfConverterCfg(AssetConverterBaseCfg):
    fix_base: bool = MISSING if versions.is_2x() else False
    import_inertia_tensor: bool = refused(True, "Remove the inertial elements from the file.")
    import_sites: bool = inert(True, IMPORTER)
    import_physics_scene: bool = inert(False, IMPORTER)
    override_gain_type: Any = refused(None, _GAINS)
    override_bias_type: Any = refused(None, _GAINS)
    override_gain_prm: Any = refused(None, _GAINS)
    override_bias_prm: Any = refused(None, _GAINS)


@configclass
class UrdfFileCfg(FileCfg, UrdfConverterCfg):
    """isogym reads the URDF itself."""


@configclass
class MjcfFileCfg(FileCfg, MjcfConverterCfg):
    """isogym reads the MJCF itself."""


@configclass
class MultiAssetSpawnerCfg(RigidObjectSpawnerCfg):
    func = spawning.spawn_multi_asset
    assets_cfg: list[Any] = MISSING
    spawn_paths: Any = inert(None, CLONING)
    random_choice: bool = inert(True, "the envs take the assets in turn")


@configclass
class MultiUsdFileCfg(UsdFileCfg):
    func = spawning.spawn_multi_usd_file
    spawn_paths: Any = inert(None, CLONING)
    random_choice: bool = inert(True, "the envs take the assets in turn")


@configclass
class GroundPlaneCfg(SpawnerCfg):
    func = spawning.spawn_ground_plane
    usd_path: str = inert("", "the ground is an endless plane")
    color: Vec3 | None = (0.0, 0.0, 0.0) if versions.is_2x() else None
    """Black, which is 2.x's default, keeps the grey chequer, as None does."""
    size: tuple[float, float] = inert((100.0, 100.0), "the ground is an endless plane")
    physics_material: Any = RigidBodyMaterialCfg() if versions.is_2x() else RigidBodyMaterialBaseCfg()


@configclass
class LightCfg(SpawnerCfg):
    func = spawning.spawn_light
    prim_type: str = MISSING
    color: Vec3 = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    enable_color_temperature: bool = False
    color_temperature: float = 6500.0
    normalize: bool = False
    exposure: float = 0.0


@configclass
class DiskLightCfg(LightCfg):
    prim_type = "DiskLight"
    radius: float = 0.5


@configclass
class DistantLightCfg(LightCfg):
    prim_type = "DistantLight"
    angle: float = inert(0.53, "shadows are sharp")


@configclass
class DomeLightCfg(LightCfg):
    prim_type = "DomeLight"
    texture_file: str | None = inert(None, "a dome's light is even")
    texture_format: str = inert("automatic", "a dome's light is even")
    visible_in_primary_ray: bool = inert(True, "the sky has the renderer's colour")


@configclass
class CylinderLightCfg(LightCfg):
    prim_type = "CylinderLight"
    length: float = 1.0
    radius: float = 0.5
    treat_as_line: bool = inert(False, "a light shines from its centre")


@configclass
class SphereLightCfg(LightCfg):
    prim_type = "SphereLight"
    radius: float = 0.5
    treat_as_point: bool = inert(False, "a light shines from its centre")


@configclass
class SensorFrameCfg(SpawnerCfg):
    func = spawning.spawn_frame


@configclass
class PinholeCameraCfg(SensorFrameCfg):
    clipping_range: tuple[float, float] = (0.01, 1e6)
    focal_length: float = 24.0
    horizontal_aperture: float = 20.955
    vertical_aperture: float | None = None
    focus_distance: float = inert(400.0, "everything is sharp")
    f_stop: float = inert(0.0, "everything is sharp")
    lock_camera: bool = inert(True, "there is no viewport")
    projection_type: str = refused("pinhole", _PINHOLE)
    distortion: Any = refused(None, _PINHOLE)
    horizontal_aperture_offset: float = 0.0
    vertical_aperture_offset: float = 0.0

    @classmethod
    def from_intrinsic_matrix(
        cls, intrinsic_matrix: list[float], width: int, height: int, focal_length: float | None = None, **others: Any
    ) -> "PinholeCameraCfg":
        """From the nine numbers of the matrix, row by row."""
        lens = sensors.PinholeCameraCfg.from_intrinsic_matrix(
            intrinsic_matrix, width, height, focal_length=focal_length or 24.0
        )
        names = [f"{way}_aperture{part}" for way in ("horizontal", "vertical") for part in ("", "_offset")]
        return cls(focal_length=lens.focal_length, **{name: getattr(lens, name) for name in names}, **others)


FisheyeCameraCfg = unsupported.refused_cfg("FisheyeCameraCfg", _PINHOLE)
CableCfg = unsupported.refused_cfg("CableCfg", "Model a cable as a chain of capsules.")
MeshRectangleCfg = unsupported.refused_cfg("MeshRectangleCfg", SOFT)
MeshFileCfg = unsupported.refused_cfg("MeshFileCfg", "Name the mesh in a URDF, and spawn that.")
MeshConverterCfg = unsupported.refused_cfg("MeshConverterCfg", "Name the mesh in a URDF, and spawn that.")
UsdFileWithCompliantContactCfg = unsupported.refused_cfg("UsdFileWithCompliantContactCfg", "Use UsdFileCfg.")
MPMGridCfg = unsupported.refused_cfg("MPMGridCfg", "No backend simulates particles.")
MPMPointsCfg = unsupported.refused_cfg("MPMPointsCfg", "No backend simulates particles.")

__all__ = [name for name in dir() if name.endswith("Cfg") and name[0] != "_"]
