"""The sensors' cfgs. Quaternions are in the installed version's order."""

from typing import Any

from isogym.isaaclab import unsupported, versions
from isogym.isaaclab.inert.renderers import RendererCfg
from isogym.isaaclab.markers import config as markers
from isogym.isaaclab.sensors import cameras, contact, motion, rays
from isogym.isaaclab.settings import CLONING, LOOKS, SOLVER, inert, refused
from isogym.isaaclab.sim.spawner_cfg import SensorFrameCfg
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.quaternions import IDENTITY

Vec3 = tuple[float, float, float]
_BY_BODY = "Forces are by body: use prim_path and filter_prim_paths_expr."
_LABELS = "there are no semantic labels"
MESHES = "Use a RayCasterCfg or a RayCasterCameraCfg. Here their mesh_prim_paths may name many things, moving or not."


def _marker(cfg: Any, name: str) -> Any:
    return inert(cfg.replace(prim_path=f"/Visuals/{name}"), LOOKS)


@configclass
class OffsetCfg:
    pos: Vec3 = (0.0, 0.0, 0.0)
    rot: tuple[float, float, float, float] = IDENTITY


@configclass
class _CameraOffsetCfg(OffsetCfg):
    convention: str = "ros"


_OffsetCfg = OffsetCfg


@configclass
class SensorBaseCfg:
    class_type: Any = MISSING
    prim_path: str = MISSING
    update_period: float = 0.0
    history_length: int = inert(0, "only a contact sensor keeps a history")
    debug_vis: bool = False
    cloning_contexts: Any = inert((), CLONING)


@configclass
class ContactSensorCfg(SensorBaseCfg):
    class_type = contact.ContactSensor
    history_length: int = 0
    track_pose: bool = False
    track_air_time: bool = False
    force_threshold: float | None = 1.0 if versions.is_2x() else None
    """N. None is 1 where the cfg names PhysX, and 0 for Newton."""
    filter_prim_paths_expr: list[str] = []
    track_friction_forces: bool = False
    track_contact_points: bool = False
    max_contact_data_count_per_prim: int | None = inert(4 if versions.is_2x() else None, SOLVER)
    sensor_shape_prim_expr: list[str] = refused([], _BY_BODY, None)
    filter_shape_prim_expr: list[str] = refused([], _BY_BODY, None)
    visualizer_cfg: Any = _marker(markers.CONTACT_SENSOR_MARKER_CFG, "ContactSensor")
    normal_force_visualizer_cfg: Any = _marker(markers.BLUE_ARROW_X_MARKER_CFG, "ContactSensor")
    friction_force_visualizer_cfg: Any = _marker(markers.RED_ARROW_X_MARKER_CFG, "ContactSensor")
    force_visualization_scale: float = inert(0.01, LOOKS)


@configclass
class PvaCfg(SensorBaseCfg):
    @configclass
    class OffsetCfg(_OffsetCfg): ...

    class_type: Any = motion.Pva
    offset: OffsetCfg = OffsetCfg()
    visualizer_cfg: Any = _marker(markers.RED_ARROW_X_MARKER_CFG, "Command/velocity_goal")


@configclass
class ImuCfg(PvaCfg):
    class_type = motion.Imu
    gravity_bias: Vec3 | None = (0.0, 0.0, 9.81) if versions.is_2x() else None
    """Added to the acceleration, in the world's axes. None is the opposite of gravity."""


@configclass
class FrameTransformerCfg(SensorBaseCfg):
    @configclass
    class FrameCfg:
        prim_path: str = MISSING
        name: str | None = None
        offset: OffsetCfg = OffsetCfg()

    class_type = motion.FrameTransformer
    source_frame_offset: OffsetCfg = OffsetCfg()
    target_frames: list[FrameCfg] = MISSING
    visualizer_cfg: Any = _marker(markers.FRAME_MARKER_CFG, "FrameTransformer")


@configclass
class JointWrenchSensorCfg(SensorBaseCfg):
    class_type = motion.JointWrenchSensor
    convention: str = refused("incoming_joint_frame", "Rotate the wrench by the body's orientation.")


@configclass
class RayCasterCfg(SensorBaseCfg):
    @configclass
    class OffsetCfg(_OffsetCfg): ...

    class_type = rays.RayCaster
    mesh_prim_paths: list[str] = MISSING
    offset: OffsetCfg = OffsetCfg()
    attach_yaw_only: bool | None = None
    """The older way to say `ray_alignment`, over which it wins."""
    ray_alignment: str = "base"
    pattern_cfg: Any = MISSING
    max_distance: float = 1e6
    drift_range: tuple[float, float] = (0.0, 0.0)
    ray_cast_drift_range: dict[str, tuple[float, float]] = dict.fromkeys("xyz", (0.0, 0.0))
    spawn: Any = inert(SensorFrameCfg(), "a sensor needs no prim")
    global_world_only: bool = inert(False, "rays hit what mesh_prim_paths names")
    use_cuda_graph: bool = inert(True, SOLVER)
    visualizer_cfg: Any = _marker(markers.RAY_CASTER_MARKER_CFG, "RayCaster")


@configclass
class NewtonRaycastSensorCfg(RayCasterCfg):
    mesh_prim_paths = []


@configclass
class RayCasterCameraCfg(RayCasterCfg):
    @configclass
    class OffsetCfg(_CameraOffsetCfg): ...

    class_type = rays.RayCasterCamera
    offset: OffsetCfg = OffsetCfg()  # type: ignore[assignment]
    data_types: list[str] = ["distance_to_image_plane"]
    depth_clipping_behavior: str = "none"

    def __post_init__(self) -> None:
        self.ray_alignment, self.attach_yaw_only = "base", None


@configclass
class CameraCfg(SensorBaseCfg):
    @configclass
    class OffsetCfg(_CameraOffsetCfg): ...

    class_type = cameras.Camera
    offset: OffsetCfg = OffsetCfg()
    spawn: Any = MISSING
    depth_clipping_behavior: str = "none"
    data_types: list[str] = ["rgb"]
    width: int = MISSING
    height: int = MISSING
    colorize_instance_id_segmentation: bool = True
    update_latest_camera_pose: bool = inert(False, "the pose is always the image's")
    return_latest_camera_pose: bool = inert(False, "the pose is always the image's")
    semantic_filter: Any = inert("*:*", _LABELS)
    colorize_semantic_segmentation: bool = inert(True, _LABELS)
    colorize_instance_segmentation: bool = inert(True, _LABELS)
    semantic_segmentation_mapping: Any = inert({}, _LABELS)
    background_color: Any = inert(None, LOOKS)
    renderer_cfg: Any = inert(RendererCfg(), "isogym's ray tracer draws the images")
    isp_cfg: Any = refused(None, "Process the image in an observation term.")


@configclass
class TiledCameraCfg(CameraCfg):
    class_type = cameras.TiledCamera


MultiMeshRayCasterCfg = unsupported.refused_cfg("MultiMeshRayCasterCfg", MESHES)
MultiMeshRayCasterCameraCfg = unsupported.refused_cfg("MultiMeshRayCasterCameraCfg", MESHES)

__all__ = [
    name for name in dir() if name.endswith("Cfg") and name[0] != "_" and name not in ("RendererCfg", "SensorFrameCfg")
]
