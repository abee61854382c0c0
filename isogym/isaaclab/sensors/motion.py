"""Sensors of frames and their motion, and of the joints' wrenches."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from isogym import sensors as core_sensors
from isogym.assets.articulation import match_bodies
from isogym.errors import ConfigError
from isogym.isaaclab.assets.fields import POSE, QUAT, live_copy, public, rotations, vectors
from isogym.isaaclab.sensors.base import MountedSensor, Sensor, core_offset, mount_at
from isogym.isaaclab.sim.stage import split_path_expr
from isogym.isaaclab.utils.quaternions import from_core
from isogym.math import quat_apply, quat_apply_inverse
from isogym.sim.capture import constant


class ImuData:
    """`[N]`. `_b` is the sensor's own frame. What the core's IMU lacks is computed at each read."""

    def __init__(self, imu: core_sensors.Imu, gravity_bias: Sequence[float] | None) -> None:
        self._imu, self._body, self._bias = imu, imu.asset.data, gravity_bias
        self.ang_vel_b = public(imu.data.ang_vel_b)

    def _in_sensor(self, in_world: torch.Tensor) -> torch.Tensor:
        return quat_apply_inverse(self._imu.data.quat_w.torch, in_world)

    def _arm(self) -> torch.Tensor:
        turn = self._body.body_quat_w.torch[:, self._imu.body]
        return quat_apply(turn, constant(self._imu.cfg.offset.pos, turn.device).expand(len(turn), 3))

    @cached_property
    def quat_w(self) -> Any:
        return rotations([self._imu.asset], self._imu.data.quat_w)

    @property
    def pos_w(self) -> Any:
        return vectors(self._body.body_pos_w.torch[:, self._imu.body] + self._arm())

    @property
    def pose_w(self) -> Any:
        position = self._body.body_pos_w.torch[:, self._imu.body] + self._arm()
        return vectors(torch.cat([position, from_core(self._imu.data.quat_w.torch)], -1))

    @property
    def lin_vel_b(self) -> Any:
        velocity, spin = self._body.body_link_vel_w.torch[:, self._imu.body].split(3, -1)
        return vectors(self._in_sensor(velocity + torch.linalg.cross(spin, self._arm())))

    @property
    def lin_acc_b(self) -> Any:
        """The acceleration, plus the cfg's `gravity_bias`. Where there is none, it is what an accelerometer reads."""
        felt = self._imu.data.lin_acc_b
        if self._bias is None:
            return public(felt)
        bias = constant([float(each) for each in self._bias], felt.torch.device)
        return vectors(felt.torch + self._in_sensor(self._body.gravity.torch + bias))

    @property
    def ang_acc_b(self) -> Any:
        return vectors(self._in_sensor(self._body.body_ang_acc_w.torch[:, self._imu.body]))

    @property
    def projected_gravity_b(self) -> Any:
        return vectors(self._in_sensor(torch.nn.functional.normalize(self._body.gravity.torch)))


class Imu(MountedSensor):
    """An accelerometer and a gyroscope."""

    def _make_core(self) -> Any:
        period = self._period(self._sim.step_dt)
        return core_sensors.Imu(core_sensors.ImuCfg(prim_path=self.cfg.prim_path, update_period=period))

    def _make_data(self) -> ImuData:
        return ImuData(self.core, self.cfg.gravity_bias)


class Pva(Imu):
    """Pose, velocity and acceleration. Gravity is no part of the acceleration."""

    def _make_data(self) -> ImuData:
        return ImuData(self.core, (0.0, 0.0, 0.0))


class FrameTransformerData:
    """The source's fields are `[N]`, and the targets' `[N, T]`."""

    def __init__(self, sensor: core_sensors.FrameTransformer) -> None:
        self._core, self._assets = sensor.data, list(sensor.sim.articulations)
        self.target_frame_names = sensor.data.target_frame_names

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if "_pose_" in name:
            position, turn = (getattr(self._core, name.replace("pose", part)).torch for part in ("pos", "quat"))
            value = vectors(live_copy(self._assets, (position, POSE[:3]), (turn, QUAT)))
        else:
            array = getattr(self._core, name)
            value = rotations(self._assets, array) if "_quat_" in name else public(array)
        setattr(self, name, value)
        return value


class FrameTransformer(Sensor):
    """The poses of some frames, in the world and in the source's frame."""

    def _make_core(self) -> Any:
        core_cfg = core_sensors.FrameTransformerCfg(
            prim_path=self.cfg.prim_path,
            target_frames=[
                core_sensors.FrameTransformerCfg.FrameCfg(each.prim_path) for each in self.cfg.target_frames
            ],
            update_period=self._period(self._sim.step_dt),
        )
        return core_sensors.FrameTransformer(core_cfg)

    def _locate(self, core_cfg: Any) -> None:
        core_cfg.prim_path, within = mount_at(self._sim.core, self.cfg.prim_path)
        core_cfg.source_frame_offset = core_sensors.OffsetCfg(**core_offset(self.cfg.source_frame_offset, within))
        for ours, theirs in zip(core_cfg.target_frames, self.cfg.target_frames, strict=True):
            ours.prim_path, within = mount_at(self._sim.core, theirs.prim_path)
            ours.offset = core_sensors.OffsetCfg(**core_offset(theirs.offset, within))
            is_body = np.array_equal(within, np.eye(4))
            ours.name = theirs.name if theirs.name or is_body else split_path_expr(theirs.prim_path)[-1]

    def _make_data(self) -> FrameTransformerData:
        self.body_names: list[str] = self.core.data.target_frame_names
        self.num_bodies = len(self.body_names)
        return FrameTransformerData(self.core)

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices and names of the target frames that match any regex."""
        return self._find(name_keys, self.body_names, preserve_order)


class JointWrenchSensorData:
    """`[N, B]`: what each body's parent exerts on it, in the child-side joint frame."""

    def __init__(self, sensor: core_sensors.JointWrenchSensor) -> None:
        self.force, self.torque = public(sensor.data.force), public(sensor.data.torque)


class JointWrenchSensor(Sensor):
    """The force and the torque that the joints carry. Where the cfg names Newton, the root has no entry."""

    def _make_core(self) -> Any:
        period = self._period(self._sim.step_dt)
        return core_sensors.JointWrenchSensor(
            core_sensors.JointWrenchSensorCfg(self.cfg.prim_path, update_period=period)
        )

    def _locate(self, core_cfg: Any) -> None:
        super()._locate(core_cfg)
        if self._sim.names_newton:
            found = match_bodies(self._sim.core, core_cfg.prim_path)
            paths = [f"{asset.prim_path}/{re.escape(asset.body_names[body])}" for asset, body in found if body]
            if not paths:
                raise ConfigError(f"On Newton, a root has no joint wrench, and {self.cfg.prim_path} is only that.")
            core_cfg.prim_path = "|".join(paths)

    def _make_data(self) -> JointWrenchSensorData:
        self.body_names: list[str] = self.core.body_names
        self.num_bodies = len(self.body_names)
        return JointWrenchSensorData(self.core)

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices in this sensor's data, and the names, of the bodies that match any regex."""
        return self._find(name_keys, self.body_names, preserve_order)
