"""What the sensors that sit at one frame of one body share."""

import warp as wp

from isogym.configs import configclass
from isogym.configs.checks import require_vector
from isogym.errors import ConfigError
from isogym.sensors.base import SampledSensorCfg, SensorBase


@configclass
class OffsetCfg:
    """A frame in a body's."""

    pos: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rot: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    """xyzw."""

    def check(self) -> None:
        require_vector(3, pos=self.pos)
        require_vector(4, rot=self.rot)
        if not any(self.rot):
            raise ConfigError("rot is all zero; no rotation is (0, 0, 0, 1).")

    def transform(self) -> wp.transform:
        return wp.transform(wp.vec3(*self.pos), wp.normalize(wp.quat(*self.rot)))


@configclass
class MountedSensorCfg(SampledSensorCfg):
    """`prim_path` names one body, or an articulation for its root."""

    offset: OffsetCfg = OffsetCfg()


class MountedSensor(SensorBase):
    @property
    def body(self) -> int:
        if self.num_bodies not in (1, self.asset.num_bodies):
            raise ConfigError(f"{self.cfg.prim_path!r} must name one body, and matches {', '.join(self.body_names)}.")
        return self.body_ids[0]
