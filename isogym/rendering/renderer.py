"""The contract of a renderer."""

import abc
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import warp as wp

from isogym.rendering.cfg import RendererCfg
from isogym.sim import ProxyArray, SimulationContext

RendererFeature = Literal[
    "textures",
    "opacity",
    "a floor's edges",
    "smooth_normals",
    "normals",
    "point, spot or several lights",
    "the stage's lights",
    "aperture offsets",
    "per-env intrinsics",
    "per-env lights",
    "per-env textures",
]
"""What a renderer may draw beyond plain colours, depths and segmentation, under one sun and with one centred lens."""


@wp.struct
class View:
    """One pinhole camera in each env, and its images, `[env, row, column]`. An image that nobody wants is empty."""

    width: int
    """An image's number of columns."""
    height: int
    """An image's number of rows."""
    focal_length: wp.vec2
    """The cfg's `fx` and `fy`, in pixels."""
    clipping_range: wp.vec2
    """Along the optical axis."""
    pose: wp.array[wp.transform]
    """In the env's frame. It looks along -Z, with Y up."""
    rgba: wp.array3d[wp.uint32]
    """The colour, as four bytes in one word."""
    depth: wp.array3d[float]
    """The distance along the optical axis, m. It is inf where nothing is hit."""
    distance: wp.array3d[float]
    """The distance along the pixel's ray, m. It is inf where nothing is hit."""
    segmentation: wp.array3d[int]
    """The number of the visual that is hit, counted from 1, or 0 for none."""
    normals: wp.array3d[wp.vec3]
    """The unit normal of the surface that is hit, in world axes, or zero."""
    principal_offset: wp.vec2
    """The cfg's `cx` and `cy`, less those of the image's middle."""
    intrinsics: wp.array[wp.mat33]
    """Each env's present matrix. It starts as the cfg's."""


def pixel_lanes(pixels: int) -> int:
    """Threads for an image. One for each pixel would cost more to start, most of all in the envs that a mask skips."""
    return -(-pixels // 4)


@wp.func(inline=True)
def pixel_ray(view: View, column: float, row: float) -> wp.vec3:
    """Through the cfg's lens, in the camera's frame, to a depth of 1. A pixel's middle lies at 0.5."""
    right = column - 0.5 * float(view.width) - view.principal_offset[0]
    up = 0.5 * float(view.height) + view.principal_offset[1] - row
    return wp.vec3(right / view.focal_length[0], up / view.focal_length[1], -1.0)


@wp.func(inline=True)
def pack_color(color: wp.vec3) -> wp.uint32:
    """From RGB between 0 and 1, to the bytes R, G, B and 255."""
    packed = wp.uint32(255) << wp.uint32(24)
    for channel in range(3):
        packed = packed | (wp.uint32(wp.clamp(color[channel], 0.0, 1.0) * 255.0 + 0.5) << wp.uint32(8 * channel))
    return packed


@wp.func(inline=True)
def unpack_color(packed: wp.uint32) -> wp.vec3:
    """From 0 to 255."""
    color = wp.vec3()
    for channel in range(3):
        color[channel] = float((packed >> wp.uint32(8 * channel)) & wp.uint32(255))
    return color


@wp.func(inline=True)
def store_hit(env: int, row: int, column: int, view: View, depth: float, stretch: float, visual: int) -> None:
    """`stretch` is the ray's length for a depth of 1. A miss has a depth of inf, and the visual -1."""
    if view.depth.shape[0] > 0:
        view.depth[env, row, column] = depth
    if view.distance.shape[0] > 0:
        view.distance[env, row, column] = depth * stretch
    if view.segmentation.shape[0] > 0:
        view.segmentation[env, row, column] = visual + 1


class BaseRenderer(abc.ABC):
    """Draws the images of the cameras whose `RendererCfg` names it.

    Each `issue_` method only sends calls to the dispatcher, for the envs of a mask, so that a step can record it.
    """

    features: ClassVar[frozenset[RendererFeature]] = frozenset()
    """A scene that asks for any other gets a warning that names it."""

    def __init__(self, cfg: RendererCfg) -> None:
        self.cfg, self.sim = cfg, SimulationContext.current()
        self.views: list[Any] = []
        """Those of its cameras. They are all there before `start`."""

    @abc.abstractmethod
    def start(self) -> None:
        """Physics is ready. After a hard reset, this runs again."""

    def update_looks(self) -> None:  # noqa: B027
        """Since `start`, the context has gained per-env lights or a bank of textures. Steps will be recorded again."""

    def stop(self) -> None:  # noqa: B027
        """Let go of the physics engine's native objects."""

    @abc.abstractmethod
    def issue_poses(self, poses: ProxyArray, envs: ProxyArray) -> None:
        """Take the bodies' world poses. `poses` is the scene data, `[N, bodies]`."""

    @abc.abstractmethod
    def issue_colors(self, colors: ProxyArray, envs: ProxyArray) -> None:
        """Take the visuals' colours. `colors` is `[N, visuals + 1]`, the ground's last."""

    @abc.abstractmethod
    def issue_render(self, view: Any, envs: ProxyArray) -> None:
        """Fill the images of one of `views`."""

    def close(self) -> None:
        """It leaves the resources that it borrowed open."""
        self.stop()


def warn_of_lacking(renderer: BaseRenderer, asked: Mapping[RendererFeature, object]) -> None:
    """Name each feature whose value is true, and that the renderer does not have."""
    if lacking := [name for name, is_asked in asked.items() if is_asked and name not in renderer.features]:
        message = f"renderer={renderer.cfg.name} draws without {', '.join(lacking)}. Use renderer=warp for them."
        warnings.warn(message, stacklevel=2)
