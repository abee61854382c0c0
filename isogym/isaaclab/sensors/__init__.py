"""`isaaclab.sensors`, and the same module of each backend package."""

from isogym.isaaclab import unsupported as _unsupported
from isogym.isaaclab.sensors import cfg as _cfg
from isogym.isaaclab.sensors import patterns
from isogym.isaaclab.sensors.base import Sensor as SensorBase
from isogym.isaaclab.sensors.cameras import Camera, CameraData, TiledCamera, save_images_to_file
from isogym.isaaclab.sensors.cfg import *
from isogym.isaaclab.sensors.contact import ContactSensor, ContactSensorData
from isogym.isaaclab.sensors.motion import (
    FrameTransformer,
    FrameTransformerData,
    Imu,
    ImuData,
    JointWrenchSensor,
    JointWrenchSensorData,
    Pva,
)
from isogym.isaaclab.sensors.patterns import *
from isogym.isaaclab.sensors.rays import RayCaster, RayCasterCamera, RayCasterData

BaseContactSensor, BaseFrameTransformer, BaseImu, PvaData = ContactSensor, FrameTransformer, Imu, ImuData
MultiMeshRayCaster = _unsupported.refused("MultiMeshRayCaster", _cfg.MESHES)
MultiMeshRayCasterCamera = _unsupported.refused("MultiMeshRayCasterCamera", _cfg.MESHES)

UNSUPPORTED = dict.fromkeys(
    ["create_pointcloud_from_depth", "create_pointcloud_from_rgbd", "transform_points"],
    "Use unproject_depth and transform_points from isaaclab.utils.math.",
)

__all__ = [name for name in dir() if name[0].isupper() and name != "UNSUPPORTED"] + ["patterns", "save_images_to_file"]
