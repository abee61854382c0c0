"""A camera's settings."""

import math
from typing import Literal

import warp as wp

from isogym.configs import MISSING, PresetCfg, configclass
from isogym.configs.checks import require_non_negative, require_positive, require_range, require_vector
from isogym.errors import ConfigError, unknown_name
from isogym.rendering import RendererCfg, WarpRendererCfg
from isogym.rendering.cfg import require_image_size
from isogym.sensors import mounted
from isogym.sensors.base import SensorBaseCfg

Vec3 = tuple[float, float, float]

IMAGES = {
    "rgb": "rgba",
    "rgba": "rgba",
    "depth": "depth",
    "distance_to_image_plane": "depth",
    "distance_to_camera": "distance",
    "segmentation": "segmentation",
}
"""Each data type, with the image of a `View` that holds it."""
OPENGL_IN = {
    "opengl": wp.quat(0.0, 0.0, 0.0, 1.0),
    "ros": wp.quat(1.0, 0.0, 0.0, 0.0),
    "world": wp.quat(0.5, -0.5, -0.5, 0.5),
}
"""The axes of a camera that looks along -Z with Y up, in those of each convention."""


@configclass
class PinholeCameraCfg:
    """The focal length and the apertures share any one unit."""

    focal_length: float = 24.0
    horizontal_aperture: float = 20.955
    vertical_aperture: float | None = None
    """None gives square pixels."""
    clipping_range: tuple[float, float] = (0.01, 1000.0)
    """Along the optical axis, m."""
    focus_distance: float = math.inf
    """Accepted for ported tasks. Everything is sharp."""

    def check(self) -> None:
        require_positive(focal_length=self.focal_length, horizontal_aperture=self.horizontal_aperture)
        require_positive(vertical_aperture=1.0 if self.vertical_aperture is None else self.vertical_aperture)
        require_range(clipping_range=self.clipping_range)
        require_non_negative(clipping_range=self.clipping_range[0])

    def focal_lengths(self, width: int, height: int) -> tuple[float, float]:
        """In pixels."""
        across = width * self.focal_length / self.horizontal_aperture
        return across, height * self.focal_length / self.vertical_aperture if self.vertical_aperture else across


@configclass
class CameraRandomizationCfg:
    """Each env draws these at each reset."""

    position: Vec3 = (0.0, 0.0, 0.0)
    """The most that it moves forward or back, left or right, and up or down, m."""
    rotation: Vec3 = (0.0, 0.0, 0.0)
    """The most that it rolls, pitches and yaws, rad."""
    colors: dict[str, tuple[Vec3, Vec3]] = {}
    """The least and the greatest RGB, by a regex of prim paths. All that lies under a match gets one colour."""

    def check(self) -> None:
        require_vector(3, position=self.position, rotation=self.rotation)
        for path, bounds in self.colors.items():
            if not isinstance(bounds, tuple | list) or len(bounds) != 2:
                raise ConfigError(f"colors[{path!r}] must be a pair of RGB colours, got {bounds!r}.")
            require_vector(3, least=bounds[0], greatest=bounds[1])


@configclass
class CameraCfg(SensorBaseCfg):
    """`prim_path` is `{ENV_REGEX_NS}/name` for a fixed camera. On a link, it is the body's path, or a name under it."""

    @configclass
    class OffsetCfg(mounted.OffsetCfg):
        convention: Literal["ros", "opengl", "world"] = "ros"
        """With no rotation, it looks along Z with -Y up, along -Z with Y up, or along X with Z up."""

    class_type = "isogym.sensors:Camera"
    width: int = MISSING
    height: int = MISSING
    data_types: list[str] = ["rgb"]
    offset: OffsetCfg = OffsetCfg()
    spawn: PinholeCameraCfg = PinholeCameraCfg()
    update_period: float = 0.0
    """Seconds between images. With 0, every env step has a new one."""
    renderer_cfg: RendererCfg | PresetCfg = WarpRendererCfg()
    randomization: CameraRandomizationCfg = CameraRandomizationCfg()

    def check(self) -> None:
        require_image_size(width=self.width, height=self.height)
        require_non_negative(update_period=self.update_period)
        for name in [self.data_types] if isinstance(self.data_types, str) else self.data_types or ["nothing"]:
            if name not in IMAGES or isinstance(self.data_types, str):
                raise unknown_name("entry of the list data_types,", name, IMAGES)
