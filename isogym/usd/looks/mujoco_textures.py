"""MJCF's `<texture>`s, made by MuJoCo's own compiler when they are first drawn."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from isogym.usd.limits import MAX_TEXTURE_SIDE
from isogym.usd.looks.textures import CUBE_AXES

_SETTINGS = "type builtin mark markrgb rgb1 rgb2 random width height hflip vflip gridsize".split()
_GL_AXES = np.array(
    [
        [(0, 0, -1), (0, -1, 0)],
        [(0, 0, 1), (0, -1, 0)],
        [(1, 0, 0), (0, 0, 1)],
        [(1, 0, 0), (0, 0, -1)],
        [(1, 0, 0), (0, -1, 0)],
        [(-1, 0, 0), (0, -1, 0)],
    ]
)
"""For each side of an OpenGL cube map, the directions in which its columns and its rows count up."""


def recipe_of(texture: Any) -> str:
    """The settings of a texture in MuJoCo's `MjSpec`, but for its files, as JSON."""
    values = {name: getattr(texture, name) for name in _SETTINGS}
    plain = {name: np.asarray(getattr(each, "value", each)).tolist() for name, each in values.items()}
    return json.dumps(plain | {"gridlayout": "".join(texture.gridlayout).replace("\0", "")})


def mujoco_pixels(recipe: str, files: Sequence[str]) -> np.ndarray:
    """`[H, W, 3]` uint8. A cube or a skybox gives the image of a "strip" `Projection`."""
    import mujoco  # slow to import

    settings, spec = json.loads(recipe), mujoco.MjSpec()
    is_flat = settings["type"] == mujoco.mjtTexture.mjTEXTURE_2D.value
    most = MAX_TEXTURE_SIDE if is_flat else MAX_TEXTURE_SIDE // 6
    settings |= {name: min(settings[name], most) for name in ("width", "height")}
    spec.add_texture(name="texture", file=files[0], cubefiles=list(files[1:]), **settings)
    model = spec.compile()
    pixels = model.tex_data.reshape(model.tex_height[0], model.tex_width[0], 3)
    if is_flat:
        return _fitted(pixels, most)
    sides = np.split(pixels, 6) if len(pixels) > pixels.shape[1] else [pixels] * 6
    return np.concatenate([_turned(_fitted(each, most), side) for side, each in enumerate(sides)])


def _fitted(pixels: np.ndarray, most: int) -> np.ndarray:
    from PIL import Image

    (image := Image.fromarray(pixels)).thumbnail((most, most))
    return np.array(image)


def _turned(pixels: np.ndarray, side: int) -> np.ndarray:
    """From OpenGL's axes of a side to ours, in which columns count along u and rows against v."""
    turn = np.array([CUBE_AXES[side, 0], -CUBE_AXES[side, 1]]) @ _GL_AXES[side].T
    along_columns, along_rows = turn.sum(1)
    return (pixels if turn[0, 0] else pixels.transpose(1, 0, 2))[::along_rows, ::along_columns]
