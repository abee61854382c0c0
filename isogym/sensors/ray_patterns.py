"""Where a ray caster's rays start and point, in its frame."""

import numpy as np

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive, require_range, require_vector
from isogym.errors import ConfigError

MAX_RAYS = 2**17


def _require_few(count: float) -> None:
    if count > MAX_RAYS:
        raise ConfigError(f"The pattern has {count:,.0f} rays; the limit is {MAX_RAYS:,}.")


@configclass
class PatternBaseCfg:
    """A pattern of rays. For your own, subclass it and override `rays`."""

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """The rays' starts, m, and directions, each `[R, 3]` in the sensor's frame."""
        raise NotImplementedError


@configclass
class GridPatternCfg(PatternBaseCfg):
    """Parallel rays from a rectangle that is centred on the sensor. X varies fastest."""

    resolution: float = MISSING
    """The distance between neighbouring rays, m."""
    size: tuple[float, float] = MISSING
    """The rectangle's sides along X and Y, m."""
    direction: tuple[float, float, float] = (0.0, 0.0, -1.0)
    """The way that all the rays point, in the sensor's frame."""

    def check(self) -> None:
        require_vector(2, size=self.size)
        require_vector(3, direction=self.direction)
        require_non_negative(size=min(self.size))
        require_positive(resolution=self.resolution, direction=float(np.linalg.norm(self.direction)))
        _require_few(np.prod(np.divide(self.size, self.resolution) + 1))

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.arange(int(side / self.resolution + 1e-6) + 1) * self.resolution - side / 2 for side in self.size)
        starts = np.stack(np.meshgrid(x, y, 0.0), axis=-1).reshape(-1, 3)
        return starts, np.broadcast_to(self.direction, starts.shape)


@configclass
class LidarPatternCfg(PatternBaseCfg):
    """Rays from one point: a horizontal fan for each channel, the lowest first."""

    channels: int = MISSING
    """The number of fans, which are spread evenly over `vertical_fov_range`."""
    vertical_fov_range: tuple[float, float] = MISSING
    """The lowest and the highest fan's angle above the XY plane, in degrees."""
    horizontal_fov_range: tuple[float, float] = MISSING
    """A fan's first and last angle about Z from X, in degrees. A full circle has no ray twice."""
    horizontal_res: float = MISSING
    """The angle between a fan's rays, in degrees."""

    def check(self) -> None:
        require_count(channels=self.channels)
        require_range(vertical_fov_range=self.vertical_fov_range, horizontal_fov_range=self.horizontal_fov_range)
        require_positive(horizontal_res=self.horizontal_res)
        _require_few(self.channels * (np.ptp(self.horizontal_fov_range) / self.horizontal_res + 1))

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        turns = np.arange(int(np.ptp(self.horizontal_fov_range) / self.horizontal_res + 1e-6) + 1) * self.horizontal_res
        bearings = self.horizontal_fov_range[0] + turns[turns < 360 - 1e-6]
        around, up = np.radians(np.meshgrid(bearings, np.linspace(*self.vertical_fov_range, self.channels))).reshape(
            2, -1
        )
        directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=1)
        return np.zeros_like(directions), directions
