"""`isaaclab.devices` and `isaaclab_teleop`. A task may list its teleoperation devices, but not open one."""

import enum

from isogym.isaaclab import unsupported as _unsupported

_WHY = "there is no teleoperation"
_ADVICE = "Read the device with a library of its own, such as pynput, and write the command to the env."

_DEVICES = """HaplyDevice ManusVive OpenXRDevice Se2Gamepad Se2Keyboard Se2SpaceMouse Se3Gamepad Se3Keyboard
Se3SpaceMouse"""
_OTHER_CFGS = """ControllerHapticFeedback Device G1LowerBodyStandingMotionControllerRetargeter
G1LowerBodyStandingRetargeter G1TriHandUpperBodyMotionControllerRetargeter G1TriHandUpperBodyRetargeter
GR1T2Retargeter GloveHapticFeedback GripperRetargeter IsaacTeleop Retargeter Se3AbsRetargeter Se3RelRetargeter
UnitreeG1Retargeter Xr XrCameraFeed XrCameraFeedLayout"""

XrAnchorRotationMode = enum.Enum("XrAnchorRotationMode", "FIXED FOLLOW_PRIM FOLLOW_PRIM_SMOOTHED CUSTOM")
TrackingTarget = enum.Enum("TrackingTarget", "HAND_LEFT HAND_RIGHT HEAD CONTROLLER_LEFT CONTROLLER_RIGHT", start=0)
DevicesCfg = _unsupported.open_cfg("DevicesCfg", devices={})

for _name in [*_DEVICES.split(), *_OTHER_CFGS.split()]:
    globals()[f"{_name}Cfg"] = _unsupported.inert_cfg(f"{_name}Cfg", _WHY)
for _name in [*_DEVICES.split(), "DeviceBase", "RetargeterBase", "create_teleop_device"]:
    globals()[_name] = _unsupported.refused(_name, _ADVICE)
    globals()[_name].TrackingTarget = TrackingTarget
