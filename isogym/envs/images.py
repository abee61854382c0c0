"""A camera's last frames as an observation."""

from dataclasses import dataclass

import warp as wp

from isogym.configs.checks import require_count
from isogym.errors import ConfigError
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
    """Its name in the scene."""
    frames: int = 2
    """How many of its last images to stack."""


_SUMMING_LANES, _GROUPS_A_LANE = 128, 4


@wp.struct
class Frames:
    """An image is a flat row of packed pixels."""

    rgba: wp.array2d[wp.uint32]
    ring: wp.array3d[wp.uint32]
    """`[env, slot, pixel]`."""
    lane_sums: wp.array2d[wp.vec3]
    means: wp.array2d[wp.vec3]
    age: wp.array[int]


@wp.func(inline=True)
def _set_age(env: int, age: wp.array[int], factor: int) -> None:
    age[env] = factor * (age[env] + 1)


# A step's time goes into moving these bytes, so the two loops are C++, which can move 16 of them in one instruction.
# `body` works on groups of four pixels or, in an image whose size is no multiple of four, on single ones.
_IN_GROUPS = """
auto body = [&](auto like) {
    constexpr int SIZE = sizeof(like) / 4;
    struct alignas(4 * SIZE) Pixels { unsigned int at[SIZE]; };
    struct alignas(4 * SIZE) Numbers { float at[SIZE]; };
    const int groups = own.rgba.shape[1] / SIZE, frames = own.ring.shape[1], age = wp::index(own.age, env);
    Pixels* ring = (Pixels*)own.ring.data + size_t(env) * frames * groups;
    BODY
};
if (own.rgba.shape[1] & 3) body(0); else body(wp::vec4());
"""
_KEEP = """
const Pixels* image = (const Pixels*)own.rgba.data + size_t(env) * groups;
Pixels* slot = ring + size_t(age % frames) * groups;
unsigned int sums[3] = {0, 0, 0};
for (int group = lane; group < groups; group += own.lane_sums.shape[1]) {
    const Pixels pixels = image[group];
    slot[group] = pixels;
    for (int i = 0; i < SIZE; ++i)
        for (int channel = 0; channel < 3; ++channel) sums[channel] += pixels.at[i] >> 8 * channel & 255;
}
wp::index(own.lane_sums, env, lane) = wp::vec3((float)sums[0], (float)sums[1], (float)sums[2]);
"""
_WRITE = """
for (int frame = 0; frame < frames; ++frame) {
    const int slot = wp::max(age - (frames - 1 - frame), 0) % frames;
    const wp::vec3 mean = wp::index(own.means, env, slot);
    const size_t plane = (size_t(env) * frames + frame) * 3 * groups;
    for (int group = lane; group < groups; group += lanes) {
        const Pixels pixels = ring[size_t(slot) * groups + group];
        for (int channel = 0; channel < 3; ++channel) {
            Numbers numbers;
            for (int i = 0; i < SIZE; ++i)
                numbers.at[i] = ((float)(pixels.at[i] >> 8 * channel & 255) - mean[channel]) * (1.0f / 255.0f);
            const size_t place = plane + size_t(channel) * groups + group;
            ((Numbers*)first.data)[place] = numbers;
            if (second.data != first.data) ((Numbers*)second.data)[place] = numbers;
        }
    }
}
"""


@wp.func_native(_IN_GROUPS.replace("BODY", _KEEP))
def _keep(env: int, lane: int, own: Frames) -> None:
    """Copy a lane's share of the image into the ring, and sum its colours."""


@wp.func(inline=True)
def _average(env: int, own: Frames) -> None:
    total = wp.vec3()
    for lane in range(own.lane_sums.shape[1]):
        total += own.lane_sums[env, lane]
    own.means[env, own.age[env] % own.ring.shape[1]] = total / float(own.rgba.shape[1])


@wp.func_native(_IN_GROUPS.replace("BODY", _WRITE))
def _write(env: int, lane: int, lanes: int, own: Frames, first: wp.array2d[float], second: wp.array2d[float]) -> None:
    """Write a lane's share of the observation to two contiguous arrays, which may be one."""


class ImageStack:
    """A frame's place follows from the steps since the reset, so observing twice in a step advances nothing."""

    def __init__(self, cfg: StackedImages, scene: InteractiveScene) -> None:
        require_count(frames=cfg.frames)
        camera, sim = scene.sensors.get(cfg.camera), scene.sim
        if not isinstance(camera, Camera) or camera.view.rgba is None:
            raise ConfigError(f'StackedImages needs a camera called {cfg.camera!r}, with "rgb" among its data_types.')
        self._run, self._own, (_, height, width) = sim.dispatcher.run, Frames(), camera.view.rgba.shape
        self.shape = (3 * cfg.frames, height, width)
        pixels, is_cpu = height * width, sim.device == "cpu"
        self._lanes = 1 if is_cpu else 32 * -(-pixels // (32 * 4 * _GROUPS_A_LANE))
        self._ring = sim.zeros(cfg.frames, height, width, dtype=wp.uint32, contiguous=True)
        self._own.rgba, self._own.age = camera.view.rgba.reshape((-1, pixels)), sim.zeros(dtype=wp.int32).warp
        self._own.ring = self._ring.warp.reshape((-1, cfg.frames, pixels))
        # On the CPU, one lane reads straight through, unless its sums could overflow.
        self._own.lane_sums = sim.zeros(1 if is_cpu and pixels < 2**24 else _SUMMING_LANES, dtype=wp.vec3).warp
        self._own.means = sim.zeros(cfg.frames, dtype=wp.vec3).warp

    def saved_arrays(self) -> Saved:
        return {"ring": self._ring} | saved_fields(self._own, "means", "age")

    def issue_step(self) -> None:
        self._run(_set_age, self._own.age, 1)

    def issue_reset(self, envs: ProxyArray) -> None:
        self._run(_set_age, self._own.age, 0, where=envs)

    def issue(self, targets: list[ProxyArray], where: ProxyArray | None) -> None:
        """Take in the camera's present images, and write the stack to each target, `[N, size]`."""
        self._run(_keep, self._own, where=where, lanes=self._own.lane_sums.shape[1])
        self._run(_average, self._own, where=where)
        for first in range(0, len(targets), 2):  # an observation and its final_obs share one pass
            pair = targets[first : first + 2]
            self._run(_write, self._lanes, self._own, pair[0], pair[-1], where=where, lanes=self._lanes)
