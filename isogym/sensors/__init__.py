"""Sensors, written once for all backends. Declare one in a scene by its cfg, and read its `data`.

Each field of `data` is a `ProxyArray`, and the shapes given are those of its `.torch` view, with `N` envs. Warp terms
take the same arrays as the sensor's `state`. `_w` means the world's frame.
"""

from isogym.sensors.base import SensorBase, SensorBaseCfg
from isogym.sensors.camera import Camera, CameraState
from isogym.sensors.camera_cfg import (
    CameraCfg,
    CameraRandomizationCfg,
    LightRandomizationCfg,
    PinholeCameraCfg,
    TextureRandomizationCfg,
)
from isogym.sensors.contact import ContactSensor, ContactSensorCfg, ContactSensorData, ContactSensorState
from isogym.sensors.frame_transformer import (
    FrameTransformer,
    FrameTransformerCfg,
    FrameTransformerData,
    FrameTransformerState,
)
from isogym.sensors.imu import Imu, ImuCfg, ImuData, ImuState
from isogym.sensors.joint_wrench import (
    JointWrenchSensor,
    JointWrenchSensorCfg,
    JointWrenchSensorData,
    JointWrenchSensorState,
)
from isogym.sensors.mounted import OffsetCfg
from isogym.sensors.ray_caster import RayCaster, RayCasterCfg, RayCasterData, RayCasterState
from isogym.sensors.ray_patterns import GridPatternCfg, LidarPatternCfg, PatternBaseCfg

__all__ = [
    "Camera",
    "CameraCfg",
    "CameraRandomizationCfg",
    "CameraState",
    "ContactSensor",
    "ContactSensorCfg",
    "ContactSensorData",
    "ContactSensorState",
    "FrameTransformer",
    "FrameTransformerCfg",
    "FrameTransformerData",
    "FrameTransformerState",
    "GridPatternCfg",
    "Imu",
    "ImuCfg",
    "ImuData",
    "ImuState",
    "JointWrenchSensor",
    "JointWrenchSensorCfg",
    "JointWrenchSensorData",
    "JointWrenchSensorState",
    "LidarPatternCfg",
    "LightRandomizationCfg",
    "OffsetCfg",
    "PatternBaseCfg",
    "PinholeCameraCfg",
    "RayCaster",
    "RayCasterCfg",
    "RayCasterData",
    "RayCasterState",
    "SensorBase",
    "SensorBaseCfg",
    "TextureRandomizationCfg",
]
