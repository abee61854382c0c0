"""A camera's settings."""

import math
from typing import Literal, Self

import numpy as np
import warp as wp
from numpy.typing import ArrayLike

from isogym.configs import MISSING, PresetCfg, configclass
from isogym.configs.checks import require_non_negative, require_positive, require_range, require_vector
from isogym.errors import ConfigError, unknown_name
from isogym.rendering import RendererCfg, TextureBankCfg, WarpRendererCfg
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
    "normals": "normals",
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
    """A lens without distortion. The focal length, the apertures and their offsets share any one unit."""

    focal_length: float = 24.0
    """The distance from the pinhole to the sensor. A longer one gives a narrower view."""
    horizontal_aperture: float = 20.955
    """The sensor's width."""
    vertical_aperture: float | None = None
    """The sensor's height. None gives square pixels."""
    clipping_range: tuple[float, float] = (0.01, 1000.0)
    """The nearest and farthest that it sees, along the optical axis, m."""
    focus_distance: float = math.inf
    """Accepted for ported tasks. Everything is sharp."""
    horizontal_aperture_offset: float = 0.0
    """Shifts the view to the right, as in USD, so that the optical axis meets the image left of its middle."""
    vertical_aperture_offset: float = 0.0
    """Shifts the view up, so that the optical axis meets the image below its middle."""

    def check(self) -> None:
        require_positive(focal_length=self.focal_length, horizontal_aperture=self.horizontal_aperture)
        require_positive(vertical_aperture=1.0 if self.vertical_aperture is None else self.vertical_aperture)
        require_range(clipping_range=self.clipping_range)
        require_non_negative(clipping_range=self.clipping_range[0])
        require_vector(2, aperture_offsets=(self.horizontal_aperture_offset, self.vertical_aperture_offset))

    @classmethod
    def from_intrinsic_matrix(
        cls,
        intrinsic_matrix: ArrayLike,
        width: int,
        height: int,
        clipping_range: tuple[float, float] = (0.01, 1000.0),
        focal_length: float = 24.0,
    ) -> Self:
        """The lens that has this matrix in an image of this size.

        The matrix is `[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]` in pixels, or its nine numbers row by row. The first
        pixel's middle is at (0.5, 0.5), so add 0.5 to the `cx` and `cy` of an OpenCV calibration.
        """
        entries = np.ravel(intrinsic_matrix).tolist()
        require_vector(9, intrinsic_matrix=entries)
        fx, skew, cx, zero, fy, cy, *last_row = entries
        if [skew, zero, *last_row] != [0, 0, 0, 0, 1] or min(fx, fy) <= 0:
            raise ConfigError(
                f"intrinsic_matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, got {entries}."
            )
        return cls(
            focal_length,
            focal_length * width / fx,
            focal_length * height / fy,
            clipping_range,
            horizontal_aperture_offset=focal_length * (width / 2 - cx) / fx,
            vertical_aperture_offset=focal_length * (cy - height / 2) / fy,
        )

    def focal_lengths(self, width: int, height: int) -> tuple[float, float]:
        """`fx` and `fy`, in pixels."""
        across = width * self.focal_length / self.horizontal_aperture
        return across, height * self.focal_length / self.vertical_aperture if self.vertical_aperture else across

    def intrinsic_matrix(self, width: int, height: int) -> np.ndarray:
        """`[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]` in pixels, for an image of this size."""
        fx, fy = self.focal_lengths(width, height)
        cx = width / 2 - fx * self.horizontal_aperture_offset / self.focal_length
        cy = height / 2 + fy * self.vertical_aperture_offset / self.focal_length
        return np.array([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])


def _require_color_range(name: str, bounds: object) -> None:
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise ConfigError(f"{name} must be a pair of RGB colours, got {bounds!r}.")
    require_vector(3, least=bounds[0], greatest=bounds[1])


@configclass
class TextureRandomizationCfg:
    """Covers surfaces with images from a bank. Each is projected along the nearest axis of the surface's own frame."""

    prim_paths: list[str] = []
    """Regexes of prim paths. Each gets a draw of its own, which all that lies under its matches shares."""
    bank: TextureBankCfg = TextureBankCfg()
    """The images to draw from."""
    size: tuple[float, float] = (0.1, 1.0)
    """The range of the length that one repeat of the image covers, m."""
    rotation: tuple[float, float] = (0.0, math.tau)
    """The range of the image's turn on the surface, rad."""
    probability: float = 1.0
    """The chance that a draw gives an image. Otherwise the surfaces keep their own look."""

    def check(self) -> None:
        if not isinstance(self.prim_paths, list | tuple):
            raise ConfigError(f"prim_paths must be a list of regexes, got {self.prim_paths!r}.")
        require_range(size=self.size, rotation=self.rotation)
        require_positive(size=self.size[0])
        require_non_negative(probability=self.probability)
        if self.probability > 1:
            raise ConfigError(f"probability must be from 0 to 1, got {self.probability!r}.")


@configclass
class LightRandomizationCfg:
    """Varies the lights about their nominal values. Each light gets draws of its own."""

    direction: float = 0.0
    """The most that a light's direction turns, rad."""
    position: float = 0.0
    """The most that a point or spot light moves along each axis, m."""
    intensity: tuple[float, float] = (1.0, 1.0)
    """The range of a factor on each light's intensity."""
    ambient: tuple[float, float] = (1.0, 1.0)
    """The range of a factor on the ambient light."""
    tint: float = 0.0
    """Each of red, green and blue, of each light and of the ambient light, gets a factor within 1 ± this."""
    sky_color: tuple[Vec3, Vec3] | None = None
    """The least and the greatest RGB of the sky."""

    def check(self) -> None:
        require_vector(3, direction_position_and_tint=(self.direction, self.position, self.tint))
        require_range(intensity=self.intensity, ambient=self.ambient)
        require_non_negative(direction=self.direction, position=self.position, tint=self.tint)
        require_non_negative(intensity=self.intensity[0], ambient=self.ambient[0])
        if self.tint > 1:
            raise ConfigError(f"tint must be from 0 to 1, got {self.tint!r}.")
        if self.sky_color is not None:
            _require_color_range("sky_color", self.sky_color)


@configclass
class CameraRandomizationCfg:
    """What each env draws anew at each reset. All the env's cameras see the colours, textures and lights."""

    position: Vec3 = (0.0, 0.0, 0.0)
    """The most that the camera moves forward or back, left or right, and up or down, m."""
    rotation: Vec3 = (0.0, 0.0, 0.0)
    """The most that it rolls, pitches and yaws, rad."""
    colors: dict[str, tuple[Vec3, Vec3]] = {}
    """The least and the greatest RGB, by a regex of prim paths. All that lies under a match gets one colour, which
    tints any texture that it has."""
    focal_length: tuple[float, float] = (1.0, 1.0)
    """The range of one factor on both `fx` and `fy`."""
    principal_point: tuple[float, float] = (0.0, 0.0)
    """The most that `cx` and `cy` move, in pixels."""
    textures: TextureRandomizationCfg = TextureRandomizationCfg()
    """The surfaces that get a random image."""
    lights: LightRandomizationCfg = LightRandomizationCfg()
    """How the lights vary."""

    def check(self) -> None:
        require_vector(3, position=self.position, rotation=self.rotation)
        require_vector(2, principal_point=self.principal_point)
        require_range(focal_length=self.focal_length)
        require_positive(focal_length=self.focal_length[0])
        for path, bounds in self.colors.items():
            _require_color_range(f"colors[{path!r}]", bounds)


@configclass
class CameraCfg(SensorBaseCfg):
    """A pinhole camera in each env.

    `prim_path` is `{ENV_REGEX_NS}/name` for a fixed camera. On a link, it is the body's path, or a name under it.
    """

    @configclass
    class OffsetCfg(mounted.OffsetCfg):
        """A camera's pose, with the convention that says which way it looks."""

        convention: Literal["ros", "opengl", "world"] = "ros"
        """With no rotation, it looks along Z with -Y up, along -Z with Y up, or along X with Z up."""

    class_type = "isogym.sensors:Camera"
    width: int = MISSING
    """The image's width, in pixels."""
    height: int = MISSING
    """The image's height, in pixels."""
    data_types: list[str] = ["rgb"]
    """Any of "rgb", "rgba", "depth", "distance_to_image_plane", "distance_to_camera", "normals" and "segmentation"."""
    offset: OffsetCfg = OffsetCfg()
    """Its pose on its link, or else in the env's frame."""
    spawn: PinholeCameraCfg = PinholeCameraCfg()
    """Its lens."""
    update_period: float = 0.0
    """Seconds between images. With 0, every env step has a new one."""
    renderer_cfg: RendererCfg | PresetCfg = WarpRendererCfg()
    """The renderer that draws its images."""
    randomization: CameraRandomizationCfg = CameraRandomizationCfg()
    """What each env draws anew at each reset. By default, nothing."""

    def check(self) -> None:
        require_image_size(width=self.width, height=self.height)
        require_non_negative(update_period=self.update_period)
        for name in [self.data_types] if isinstance(self.data_types, str) else self.data_types or ["nothing"]:
            if name not in IMAGES or isinstance(self.data_types, str):
                raise unknown_name("entry of the list data_types,", name, IMAGES)
