"""Images on the device, each at every scale, and their mean colour over a pixel's footprint."""

from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.errors import ConfigError
from isogym.rendering.textures import resized
from isogym.sim.arrays import uploaded

_LEVELS = 14
"""Enough to halve 8,192 texels down to one."""
_MOST_TAPS = 4
"""Along a footprint that is longer than it is wide, as on a floor."""
_MAX_TEXELS = 2**31 - 1
_BITS = 18
_ONE = 1 << _BITS
"""A texture coordinate of 1, in fixed point. Times the longest side, it still fits an int."""


@wp.struct
class Atlas:
    """Mipmaps. Rows go from the bottom up, as texture coordinates do."""

    texels: wp.array[int]
    levels: wp.array2d[wp.vec3i]
    """`[image, level]`: the first texel, the width and the height. Levels past the last repeat it."""


def make_atlas(images: Sequence[np.ndarray], device: str) -> Atlas:
    """From images of `[H, W, 3]` bytes with the top row first."""
    atlas, blocks, levels, count = Atlas(), [], np.zeros((len(images), _LEVELS, 3), np.int32), 0
    if 2 * (total := sum(each.size // 3 for each in images)) > _MAX_TEXELS:
        raise ConfigError(f"The scene's textures have {total:,} texels; the limit is {_MAX_TEXELS // 2:,}.")
    for index, image in enumerate(images):
        pixels = image[::-1]
        for level in range(_LEVELS):
            height, width, _ = pixels.shape
            levels[index, level:] = count, width, height
            blocks.append(np.pad(pixels.reshape(-1, 3), ((0, 0), (0, 1))))
            count += height * width
            if height == width == 1:
                break
            pixels = resized(pixels, max(height // 2, 1), max(width // 2, 1))
    if blocks:
        atlas.texels = uploaded(np.ascontiguousarray(np.concatenate(blocks)).view(np.int32).ravel(), int, device)
        atlas.levels = uploaded(levels, wp.vec3i, device)
    return atlas


@wp.func_native("return texels.data[index];")
def _texel(texels: wp.array[int], index: int) -> int:  # type: ignore[empty-body]
    """Without Warp's arithmetic for strides and negative indices, which would cost as much as the filter."""


@wp.func(inline=True)
def _mix(first: int, second: int, share: int) -> int:
    """Of two packed texels, with `share` from 0 to 256. Red and blue go through one product."""
    apart = wp.uint32(first & 0xFF00FF) * wp.uint32(256 - share) + wp.uint32(second & 0xFF00FF) * wp.uint32(share)
    green = (first & 0xFF00) * (256 - share) + (second & 0xFF00) * share
    return int((apart + wp.uint32(0x800080)) >> wp.uint32(8)) & 0xFF00FF | (green + 0x8000) >> 8 & 0xFF00


@wp.func(inline=True)
def _bilinear(atlas: Atlas, level: wp.vec3i, uv: wp.vec2i) -> int:
    """A packed texel. `uv` is in fixed point, so a mask repeats the image, and no NaN can lead outside it."""
    width, height = level[1], level[2]
    x = (((uv[0] & (_ONE - 1)) * width) >> (_BITS - 8)) + 128
    y = (((uv[1] & (_ONE - 1)) * height) >> (_BITS - 8)) + 128
    column, row = x >> 8, y >> 8
    left, right = wp.where(column == 0, width, column) - 1, wp.where(column == width, 0, column)
    below = level[0] + width * (wp.where(row == 0, height, row) - 1)
    above = level[0] + width * wp.where(row == height, 0, row)
    lower = _mix(_texel(atlas.texels, below + left), _texel(atlas.texels, below + right), x & 255)
    upper = _mix(_texel(atlas.texels, above + left), _texel(atlas.texels, above + right), x & 255)
    return _mix(lower, upper, y & 255)


@wp.func(inline=True)
def _fixed_point(uv: wp.vec2) -> wp.vec2i:
    return wp.vec2i(int(uv[0] * float(_ONE)), int(uv[1] * float(_ONE)))


@wp.func(inline=True)
def filtered(atlas: Atlas, image: int, uv: wp.vec2, across: wp.vec2, down: wp.vec2) -> wp.vec3:
    """RGB from 0 to 1. `across` and `down` are the steps in `uv` to the next pixels.

    A few samples lie along the longer step, each as wide as the shorter one. A level serves alone for half of the
    way to the next, which is sharper and cheaper than blending the two throughout.
    """
    size = wp.vec2(float(atlas.levels[image, 0][1]), float(atlas.levels[image, 0][2]))
    spans = wp.vec2(wp.length(wp.cw_mul(across, size)), wp.length(wp.cw_mul(down, size)))
    longer, shorter = wp.where(spans[0] > spans[1], across, down), wp.max(wp.min(spans), 1.0)
    taps = wp.clamp(int(wp.max(spans) / shorter + 0.5), 1, _MOST_TAPS)
    share = 1.0 / float(taps)
    detail = wp.log2(wp.max(wp.max(spans) * share, shorter))
    level = wp.clamp(int(detail), 0, _LEVELS - 2)
    blend = wp.clamp(int((detail - float(level) - 0.5) * 512.0), 0, 256)
    first = uv + longer * (0.5 * share - 0.5)
    place = _fixed_point(first - wp.vec2(wp.floor(first[0]), wp.floor(first[1])))
    step, apart, green = _fixed_point(longer * share), int(0), int(0)
    for _ in range(taps):
        texel = _bilinear(atlas, atlas.levels[image, level], place)
        if blend > 0:
            texel = _mix(texel, _bilinear(atlas, atlas.levels[image, level + 1], place), blend)
        apart += texel & 0xFF00FF
        green += texel & 0xFF00
        place += step
    return wp.vec3(float(apart & 0xFFFF), float(green >> 8), float(apart >> 16)) * (share * (1.0 / 255.0))
