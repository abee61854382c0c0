"""What the sensors that sit at one frame of one body share."""

from typing import Any

import warp as wp

from isogym.assets.frames import Frame, asset_of, match_frames
from isogym.configs import configclass
from isogym.configs.checks import require_vector
from isogym.errors import ConfigError
from isogym.sensors.base import SampledSensorCfg, SensorBase


@configclass
class OffsetCfg:
    """The pose of a frame within the body, site or link that carries it."""

    pos: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Its position, m."""
    rot: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    """Its orientation, xyzw."""

    def check(self) -> None:
        require_vector(3, pos=self.pos)
        require_vector(4, rot=self.rot)
        if not any(self.rot):
            raise ConfigError("rot is all zero; no rotation is (0, 0, 0, 1).")

    def transform(self) -> wp.transform:
        """The pose for Warp, with its quaternion normalised."""
        return wp.transform(wp.vec3(*self.pos), wp.normalize(wp.quat(*self.rot)))


@configclass
class MountedSensorCfg(SampledSensorCfg):
    """A sensor at one frame. `prim_path` names a body, site, merged link or prim under a link, or else a root."""

    offset: OffsetCfg = OffsetCfg()
    """The sensor's pose within that frame."""


class MountedSensor(SensorBase):
    mount: wp.transform
    """The pose of the frame that `prim_path` names, within that of `row`."""

    def _match_bodies(self) -> list[tuple[Any, int]]:
        return self._mount_on(match_frames(self.sim, self.cfg.prim_path))

    def _mount_on(self, frames: list[Frame]) -> list[tuple[Any, int]]:
        self._row, self.mount = frames[0].on_tree(self.sim) if frames else (-1, wp.transform_identity())
        if len(frames) > 1 and any(each.name != each.model.bodies[each.body].name for each in frames):
            names = ", ".join(each.name for each in frames)
            raise ConfigError(f"{self.cfg.prim_path!r} must name one frame, and matches {names}.")
        return [(asset_of(self.sim, each), each.body) for each in frames]

    @property
    def body(self) -> int:
        """The index of the body that carries it. An articulation's own path gives its root."""
        if self.num_bodies not in (1, self.asset.num_bodies):
            raise ConfigError(f"{self.cfg.prim_path!r} must name one body, and matches {', '.join(self.body_names)}.")
        return self.body_ids[0]

    @property
    def row(self) -> int:
        """Its row in the asset's `Tree`. That is `body`, unless its frame lies elsewhere on it in some envs."""
        return self._row if self._row >= self.asset.num_bodies else self.body
