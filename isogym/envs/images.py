"""A camera's last frames as an observation."""

from dataclasses import dataclass
from typing import Any

import warp as wp

from isogym.configs.checks import require_count
from isogym.errors import ConfigError
from isogym.rendering.renderer import pixel_lanes, unpack_color
from isogym.scene import InteractiveScene
from isogym.sensors import Camera
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, saved_fields


@dataclass(frozen=True)
class StackedImages:
    """In place of a `WarpTask`'s observation function: `[3 * frames, H, W]`, oldest first.

    Colours go from 0 to 1, less each image's mean of that channel. After a reset, the first frame stands for them all.
    """

    camera: str = "camera"
    frames: int = 2


@wp.struct
class Frames:
    rgba: wp.array3d[wp.uint32]
    ring: wp.array4d[wp.uint32]
    column_sums: wp.array2d[wp.vec3]
    means: wp.array2d[wp.vec3]
    age: wp.array[int]


@wp.func(inline=True)
def _set_age(env: int, age: wp.array[int], factor: int) -> None:
    age[env] = factor * (age[env] + 1)


@wp.func(inline=True)
def _keep_column(env: int, column: int, own: Frames) -> None:
    slot, total = own.age[env] % own.ring.shape[1], wp.vec3()
    for row in range(own.rgba.shape[1]):
        color = own.rgba[env, row, column]
        own.ring[env, slot, row, column] = color
        total += unpack_color(color)
    own.column_sums[env, column] = total


@wp.func(inline=True)
def _average(env: int, own: Frames) -> None:
    total = wp.vec3()
    for column in range(own.rgba.shape[2]):
        total += own.column_sums[env, column]
    own.means[env, own.age[env] % own.ring.shape[1]] = total / float(own.rgba.shape[1] * own.rgba.shape[2])


@wp.func(inline=True)
def _write_pixel(env: int, pixel: int, own: Frames, target: wp.array4d[float]) -> None:
    row, column, frames = pixel // own.rgba.shape[2], pixel % own.rgba.shape[2], own.ring.shape[1] + 0
    for frame in range(frames):
        slot = wp.max(own.age[env] - (frames - 1 - frame), 0) % frames
        color = (unpack_color(own.ring[env, slot, row, column]) - own.means[env, slot]) * (1.0 / 255.0)
        for channel in range(3):
            target[env, 3 * frame + channel, row, column] = color[channel]


@wp.func(inline=True)
def _write(env: int, lane: int, lanes: int, own: Frames, target: wp.array4d[float]) -> None:
    for pixel in range(lane, own.rgba.shape[1] * own.rgba.shape[2], lanes):
        _write_pixel(env, pixel, own, target)


class ImageStack:
    """A frame's place follows from the steps since the reset, so observing twice in a step advances nothing."""

    def __init__(self, cfg: StackedImages, scene: InteractiveScene) -> None:
        require_count(frames=cfg.frames)
        camera, sim = scene.sensors.get(cfg.camera), scene.sim
        if not isinstance(camera, Camera) or camera.view.rgba is None:
            raise ConfigError(f'StackedImages needs a camera called {cfg.camera!r}, with "rgb" among its data_types.')
        self._run, self._own, (_, height, width) = sim.dispatcher.run, Frames(), camera.view.rgba.shape
        self.shape = (3 * cfg.frames, height, width)
        self._own.rgba, self._own.age = camera.view.rgba, sim.zeros(dtype=wp.int32).warp
        self._own.ring = sim.zeros(cfg.frames, height, width, dtype=wp.uint32, contiguous=True).warp
        self._own.column_sums = sim.zeros(width, dtype=wp.vec3, contiguous=True).warp
        self._own.means = sim.zeros(cfg.frames, dtype=wp.vec3).warp

    def saved_arrays(self) -> Saved:
        return saved_fields(self._own, "ring", "means", "age")

    def issue_step(self) -> None:
        self._run(_set_age, self._own.age, 1)

    def issue_reset(self, envs: ProxyArray) -> None:
        self._run(_set_age, self._own.age, 0, where=envs)

    def issue(self, targets: list[Any], where: ProxyArray | None) -> None:
        _, height, width = self.shape
        self._run(_keep_column, self._own, where=where, lanes=width)
        self._run(_average, self._own, where=where)
        lanes = pixel_lanes(height * width)
        for target in targets:
            self._run(_write, lanes, self._own, target.warp.reshape((-1, *self.shape)), where=where, lanes=lanes)
