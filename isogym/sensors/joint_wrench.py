"""The force and torque that each body's joint carries."""

from dataclasses import dataclass

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.configs import configclass
from isogym.sensors.base import SampledSensorCfg, SensorBase
from isogym.sim import FactoryBase, ProxyArray


@configclass
class JointWrenchSensorCfg(SampledSensorCfg):
    """A force and torque sensor in the joint above each body that `prim_path` matches."""

    class_type = "isogym.sensors:JointWrenchSensor"


@wp.struct
class JointWrenchSensorState:
    """A joint wrench sensor's arrays, as Warp functions take them."""

    body_ids: wp.array[int]
    """For each of the sensor's bodies, its index in the robot."""
    wrench: wp.array2d[wp.spatial_vector]
    """`[env, body]`: the force and then the torque of `JointWrenchSensorData`."""


@dataclass(frozen=True)
class JointWrenchSensorData:
    """What each body's parent exerted on it in the last physics step, in the child-side joint frame.

    A floating root reads zero, and a fixed one reads its mount.
    """

    force: ProxyArray
    """`[N, B, 3]`, N."""
    torque: ProxyArray
    """`[N, B, 3]`, about that frame's origin, N m."""


@wp.func(inline=True)
def _read(env: int, robot: ArticulationState, sensor: JointWrenchSensorState) -> None:
    for index in range(sensor.body_ids.shape[0]):
        sensor.wrench[env, index] = robot.joint_wrench[env, sensor.body_ids[index]]


@wp.func(inline=True)
def _clear(env: int, sensor: JointWrenchSensorState) -> None:
    for index in range(sensor.body_ids.shape[0]):
        sensor.wrench[env, index] = wp.spatial_vector()


class JointWrenchSensor(FactoryBase, SensorBase):
    """Reads the load that some joints carry. Its `data` is a `JointWrenchSensorData`."""

    saved_fields = ("wrench",)

    def _allocate(self, body_ids: wp.array) -> JointWrenchSensorData:
        self.asset.wrench_bodies.update(self.body_ids)
        reported = self.asset.data.allocate("joint_wrench")
        # Evenly spaced bodies, as feet usually are, need no copy.
        spacings = set(np.diff(self.body_ids).tolist()) or {1}
        self._is_view = len(spacings) == 1 and self.clock is None
        if self._is_view:
            columns = slice(self.body_ids[0], self.body_ids[-1] + 1, spacings.pop())
            wrench = ProxyArray.from_torch(reported.torch[:, columns], wp.spatial_vector)
        else:
            wrench = self.sim.zeros(self.num_bodies, dtype=wp.spatial_vector, contiguous=self.sim.cfg.contiguous_data)
        self.state = JointWrenchSensorState()
        self.state.body_ids, self.state.wrench = body_ids, wrench.warp
        return JointWrenchSensorData(wrench.components(0, wp.vec3), wrench.components(3, wp.vec3))

    def issue_update(self, dt: float) -> None:
        if not self._is_view:
            self.sim.dispatcher.run(_read, self.asset.state, self.state, where=self._due)
        if self.clock is not None:
            self.clock.issue_mark_read()

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        self.sim.dispatcher.run(_clear, self.state, where=envs)
