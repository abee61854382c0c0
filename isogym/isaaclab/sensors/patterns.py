"""Where a ray caster's rays start and point. Each function gives starts and directions, `[R, 3]`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.utils.configclass import MISSING, configclass

Rays = tuple[torch.Tensor, torch.Tensor]


def grid_pattern(cfg: Any, device: str) -> Rays:
    """Parallel rays from a rectangle. With the ordering "xy", X varies fastest."""
    if cfg.ordering not in ("xy", "yx") or not cfg.resolution > 0:
        raise ConfigError("A grid pattern needs the ordering 'xy' or 'yx', and a positive resolution.")
    x, y = (torch.arange(-side / 2, side / 2 + 1e-9, cfg.resolution, device=device) for side in cfg.size)
    points = torch.cartesian_prod(y, x).flip(1) if cfg.ordering == "xy" else torch.cartesian_prod(x, y)
    starts = torch.nn.functional.pad(points, (0, 1))
    return starts, starts.new_tensor(cfg.direction).repeat(len(starts), 1)


def _fan(up: torch.Tensor, around: torch.Tensor, device: str) -> Rays:
    up, around = up.deg2rad(), around.deg2rad()
    directions = torch.stack([up.cos() * around.cos(), up.cos() * around.sin(), up.sin()], -1).to(device)
    return torch.zeros_like(directions), directions


def lidar_pattern(cfg: Any, device: str) -> Rays:
    """A fan for each channel, in degrees. A full turn leaves out its last ray."""
    first, last = cfg.horizontal_fov_range
    count = math.ceil((last - first) / cfg.horizontal_res) + versions.at_least("2.3.2")
    bearings = torch.linspace(first, last, count)[: count - (abs(abs(last - first) - 360) < 1e-6)]
    low, high = cfg.vertical_fov_range
    up, around = torch.cartesian_prod(torch.linspace(low, high, cfg.channels), bearings).T
    return _fan(up, around, device)


def bpearl_pattern(cfg: Any, device: str) -> Rays:
    """The hemisphere of a RoboSense Bpearl."""
    bearings = torch.arange(-cfg.horizontal_fov / 2, cfg.horizontal_fov / 2, cfg.horizontal_res)
    around, up = torch.cartesian_prod(bearings, bearings.new_tensor(list(cfg.vertical_ray_angles))).T
    return _fan(up, around + 180, device)


def pinhole_camera_pattern(cfg: Any, intrinsic_matrices: torch.Tensor, device: str) -> Rays:
    """`[N, H * W, 3]`, through the pixels' centres, for a camera that looks along X with Z up."""
    pixels = torch.cartesian_prod(torch.arange(cfg.height), torch.arange(cfg.width)).flip(1).to(device) + 0.5
    right, down, ahead = (intrinsic_matrices.inverse() @ torch.nn.functional.pad(pixels, (0, 1), value=1).T).unbind(1)
    directions = torch.nn.functional.normalize(torch.stack([ahead, -right, -down], -1), dim=-1)
    return torch.zeros_like(directions), directions


@configclass
class PatternBaseCfg:
    func: Callable[..., Rays] = MISSING


@configclass
class GridPatternCfg(PatternBaseCfg):
    func = grid_pattern
    resolution: float = MISSING
    size: tuple[float, float] = MISSING
    direction: tuple[float, float, float] = (0.0, 0.0, -1.0)
    ordering: str = "xy"


@configclass
class LidarPatternCfg(PatternBaseCfg):
    func = lidar_pattern
    channels: int = MISSING
    vertical_fov_range: tuple[float, float] = MISSING
    horizontal_fov_range: tuple[float, float] = MISSING
    horizontal_res: float = MISSING


@configclass
class BpearlPatternCfg(PatternBaseCfg):
    func = bpearl_pattern
    horizontal_fov: float = 360.0
    horizontal_res: float = 10.0
    vertical_ray_angles: Sequence[float] = [89.5 - 2.8125 * ray for ray in range(32)]


@configclass
class PinholeCameraPatternCfg(PatternBaseCfg):
    func = pinhole_camera_pattern
    focal_length: float = 24.0
    horizontal_aperture: float = 20.955
    vertical_aperture: float | None = None
    horizontal_aperture_offset: float = 0.0
    vertical_aperture_offset: float = 0.0
    width: int = MISSING
    height: int = MISSING

    @classmethod
    def from_intrinsic_matrix(
        cls, intrinsic_matrix: list[float], width: int, height: int, focal_length: float = 24.0
    ) -> "PinholeCameraPatternCfg":
        """From the nine numbers of the matrix, row by row."""
        across, _, x, _, down, y = intrinsic_matrix[:6]
        return cls(
            focal_length=focal_length,
            horizontal_aperture=width * focal_length / across,
            vertical_aperture=height * focal_length / down,
            horizontal_aperture_offset=(x - width / 2) / across,
            vertical_aperture_offset=(y - height / 2) / down,
            width=width,
            height=height,
        )

    def intrinsic_matrix(self) -> torch.Tensor:
        """`[3, 3]`, in pixels."""
        across = self.width * self.focal_length / self.horizontal_aperture
        down = self.height * self.focal_length / self.vertical_aperture if self.vertical_aperture else across
        x = self.horizontal_aperture_offset * across + self.width / 2
        y = self.vertical_aperture_offset * down + self.height / 2
        return torch.tensor([[across, 0.0, x], [0.0, down, y], [0.0, 0.0, 1.0]])


__all__ = [name for name in dir() if name.endswith(("Cfg", "_pattern"))]
