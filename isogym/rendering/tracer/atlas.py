"""Images on the device, each at every scale, and their mean colour over a pixel's footprint."""

from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.errors import ConfigError
from isogym.rendering.renderer import unpack_color
from isogym.rendering.textures import resized
from isogym.sim.arrays import uploaded

_LEVELS = 14
"""Enough to halve 8,192 texels down to one."""
_MOST_TAPS = 4.0
"""Along a footprint that is longer than it is wide, as on a floor."""
_MAX_TEXELS = 2**31 - 1


@wp.struct
class Atlas:
    """Mipmaps. Rows go from the bottom up, as texture coordinates do."""

    texels: wp.array[wp.uint32]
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
        atlas.texels = uploaded(np.ascontiguousarray(np.concatenate(blocks)).view(np.uint32).ravel(), wp.uint32, device)
        atlas.levels = uploaded(levels, wp.vec3i, device)
    return atlas


@wp.func(inline=True)
def _bilinear(atlas: Atlas, level: wp.vec3i, uv: wp.vec2) -> wp.vec3:
    """From 0 to 255. The clamps keep a NaN inside the image."""
    width, height = level[1], level[2]
    x, y = (uv[0] - wp.floor(uv[0])) * float(width) + 0.5, (uv[1] - wp.floor(uv[1])) * float(height) + 0.5
    column, row = wp.clamp(int(x), 0, width), wp.clamp(int(y), 0, height)
    left, right = wp.where(column == 0, width, column) - 1, wp.where(column == width, 0, column)
    below = level[0] + width * (wp.where(row == 0, height, row) - 1)
    above = level[0] + width * wp.where(row == height, 0, row)
    across = x - float(column)
    lower = wp.lerp(unpack_color(atlas.texels[below + left]), unpack_color(atlas.texels[below + right]), across)
    upper = wp.lerp(unpack_color(atlas.texels[above + left]), unpack_color(atlas.texels[above + right]), across)
    return wp.lerp(lower, upper, y - float(row))


@wp.func(inline=True)
def filtered(atlas: Atlas, image: int, uv: wp.vec2, across: wp.vec2, down: wp.vec2) -> wp.vec3:
    """RGB from 0 to 1. `across` and `down` are the steps in `uv` to the next pixels.

    A few trilinear samples lie along the longer step, each as wide as the shorter one.
    """
    size = wp.vec2(float(atlas.levels[image, 0][1]), float(atlas.levels[image, 0][2]))
    spans = wp.vec2(wp.length(wp.cw_mul(across, size)), wp.length(wp.cw_mul(down, size)))
    longer, shorter = wp.where(spans[0] > spans[1], across, down), wp.max(wp.min(spans), 1.0)
    taps = wp.clamp(wp.round(wp.max(spans) / shorter), 1.0, _MOST_TAPS)
    detail = wp.clamp(wp.log2(wp.max(wp.max(spans) / taps, shorter)), 0.0, float(_LEVELS - 2))
    level = wp.clamp(int(detail), 0, _LEVELS - 2)
    blend, total = detail - float(level), wp.vec3()
    for coarser in range(wp.where(blend > 0.0, 2, 1)):
        scale, weight = atlas.levels[image, level + coarser] * 1, wp.where(coarser == 0, 1.0 - blend, blend)
        for tap in range(wp.clamp(int(taps), 1, int(_MOST_TAPS))):
            total += _bilinear(atlas, scale, uv + longer * ((float(tap) + 0.5) / taps - 0.5)) * weight
    return total * (1.0 / (255.0 * taps))
