"""Sensors, written once for all backends."""

from isogym.sensors.base import SensorBase, SensorBaseCfg
from isogym.sensors.contact import ContactSensor, ContactSensorCfg, ContactSensorState
from isogym.sensors.joint_wrench import JointWrenchSensor, JointWrenchSensorCfg, JointWrenchSensorState

__all__ = [
    "ContactSensor",
    "ContactSensorCfg",
    "ContactSensorState",
    "JointWrenchSensor",
    "JointWrenchSensorCfg",
    "JointWrenchSensorState",
    "SensorBase",
    "SensorBaseCfg",
]
