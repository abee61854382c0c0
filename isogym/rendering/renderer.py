"""The contract of a renderer."""

import abc
from typing import Any

import warp as wp

from isogym.rendering.cfg import RendererCfg
from isogym.sim import ProxyArray, SimulationContext


@wp.struct
class View:
    """One pinhole camera in each env, and its images, `[env, row, column]`. An image that nobody wants is empty."""

    width: int
    height: int
    focal_length: wp.vec2
    """In pixels."""
    clipping_range: wp.vec2
    """Along the optical axis."""
    pose: wp.array[wp.transform]
    """In the env's frame. It looks along -Z, with Y up."""
    rgba: wp.array3d[wp.uint32]
    depth: wp.array3d[float]
    distance: wp.array3d[float]
    segmentation: wp.array3d[int]


def pixel_lanes(pixels: int) -> int:
    """Threads for an image. One for each pixel would cost more to start, most of all in the envs that a mask skips."""
    return -(-pixels // 4)


@wp.func(inline=True)
def pixel_ray(view: View, column: float, row: float) -> wp.vec3:
    """In the camera's frame, to a depth of 1. A pixel's middle lies at 0.5."""
    right, up = column - 0.5 * float(view.width), 0.5 * float(view.height) - row
    return wp.vec3(right / view.focal_length[0], up / view.focal_length[1], -1.0)


@wp.func(inline=True)
def pack_color(color: wp.vec3) -> wp.uint32:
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
    """Each `issue_` method only sends calls to the dispatcher, for the envs of a mask, so that a step can record it."""

    def __init__(self, cfg: RendererCfg) -> None:
        self.cfg, self.sim = cfg, SimulationContext.current()
        self.views: list[Any] = []
        """Those of its cameras. They are all there before `start`."""

    @abc.abstractmethod
    def start(self) -> None:
        """Physics is ready. After a hard reset, this runs again."""

    def stop(self) -> None:  # noqa: B027
        """Let go of the physics engine's native objects."""

    @abc.abstractmethod
    def issue_poses(self, poses: ProxyArray, envs: ProxyArray) -> None:
        """`poses` is the scene data, `[N, bodies]`."""

    @abc.abstractmethod
    def issue_colors(self, colors: ProxyArray, envs: ProxyArray) -> None:
        """`colors` is `[N, visuals + 1]`, the ground's last."""

    @abc.abstractmethod
    def issue_render(self, view: Any, envs: ProxyArray) -> None: ...

    def close(self) -> None:
        """It leaves the resources that it borrowed open."""
        self.stop()
