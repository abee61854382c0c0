"""Images on surfaces, and how they are laid on a surface that has no texture coordinates."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from isogym.usd.limits import MAX_TEXTURE_SIDE

Color = tuple[float, ...]
"""Red, green and blue as displayed (sRGB), from 0 to 1."""
CUBE_AXES = np.array(
    [
        [(0, 1, 0), (0, 0, 1), (1, 0, 0)],
        [(0, -1, 0), (0, 0, 1), (-1, 0, 0)],
        [(-1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ]
)
"""For the sides +x, -x, +y, -y, +z and -z of a cube: the directions of u, of v and of the outward normal."""


@dataclass(eq=False)
class Texture:
    """An image, which is decoded when `pixels` is first read. Surfaces with the same image share one object.

    Texture coordinates `(u, v)` run from `(0, 0)` at its lower left corner to `(1, 1)`, and it repeats beyond.
    """

    name: str
    decode: Callable[[], np.ndarray]
    is_palette: bool = False
    """Whether each triangle has a cell of its own, so that a wider filter would mix in unrelated colours."""

    @cached_property
    def pixels(self) -> np.ndarray:
        """`[H, W, 3]` uint8 in sRGB, top row first. A missing or broken file warns, and gives one white pixel."""
        return self.decode()

    @cached_property
    def mean(self) -> Color:
        """Its average colour, which stands for it where textures are not drawn."""
        return tuple((self.pixels.mean((0, 1)) / 255).tolist())


@dataclass(eq=False)
class Projection:
    """Gives texture coordinates to any point `p` in a surface's own frame, by way of `q = matrix @ (*p, 1)`.

    For "planar", they are `q[:2]`. For "cube", `q`'s largest component picks one of the sides in `CUBE_AXES`, on which
    `(u, v) = repeat * (1 + (q·U, q·V) / q·N) / 2`. "strip" is a cube whose image holds its six sides from top to
    bottom, so that `v` becomes `(5 - side + v) / 6`. It does not repeat.
    """

    kind: Literal["planar", "cube", "strip"]
    matrix: np.ndarray
    """`[3, 4]`."""
    repeat: tuple[float, float] = (1.0, 1.0)

    def uvs(self, corners: np.ndarray) -> np.ndarray:
        """`[T, K, 2]` for points `[T, K, 3]`. Each group of `K` points takes the side of a cube that its mean is on."""
        q = corners @ self.matrix[:, :3].T + self.matrix[:, 3]
        if self.kind == "planar":
            return q[..., :2]
        sides = (q.mean(1) @ CUBE_AXES[:, 2].T).argmax(1)
        on_side = q @ CUBE_AXES[sides].transpose(0, 2, 1)
        uvs = (1 + on_side[..., :2] / on_side[..., 2:].clip(1e-12)).clip(0, 2) / 2
        if self.kind == "cube":
            return uvs * self.repeat
        uvs[..., 1] = (5 - sides[:, None] + uvs[..., 1]) / 6
        return uvs


@dataclass
class Look:
    """What a surface shows: its `color`, times its texture's where it has one."""

    color: Color
    opacity: float = 1.0
    texture: Texture | None = None
    projection: Projection | None = None
    """Lays the texture on a surface that has no texture coordinates."""


def corner_colors(name: str, colors: np.ndarray) -> tuple[Texture, np.ndarray]:
    """A texture, and coordinates `[T, 3, 2]` in it, that show colours `[T, 3, 3]` at the corners of triangles.

    Each triangle has a cell of 2 x 2 pixels, across which bilinear sampling blends its three colours. Past a million
    triangles, neighbours in the mesh's order share one.
    """
    stride = math.ceil(len(colors) / (MAX_TEXTURE_SIDE // 2) ** 2)
    kept, cells = colors[::stride], np.arange(len(colors)) // stride
    side = math.ceil(math.sqrt(len(kept)))

    def decode() -> np.ndarray:
        fourth = kept[:, 1] + kept[:, 2] - kept[:, 0]  # which makes the blend linear
        squares = np.resize(np.concatenate([kept, fourth[:, None]], axis=1), (side, side, 2, 2, 3))
        return (
            np.rint(255 * squares.clip(0, 1))
            .astype(np.uint8)
            .swapaxes(1, 2)
            .reshape(2 * side, 2 * side, 3)[::-1]
            .copy()
        )

    origins = 2 * np.stack([cells % side, cells // side], axis=1)[:, None] + 0.5
    return Texture(name, decode, is_palette=True), (origins + np.array([(0, 0), (1, 0), (0, 1)])) / (2 * side)


def wrapped(texture: Texture, shape: str, repeat: tuple[float, ...]) -> Texture:
    """The image of a "strip" that shows a texture wound around a unit "sphere" or "cylinder", as MuJoCo winds it."""

    def decode() -> np.ndarray:
        side, (height, width, _) = MAX_TEXTURE_SIDE // 6, texture.pixels.shape
        u, v = np.meshgrid(across := (2 * np.arange(side) + 1) / side - 1, across[::-1])
        x, y, z = np.einsum("kij,skc->csij", np.stack([u, v, np.ones_like(u)]), CUBE_AXES).reshape(3, -1, side)
        u, radius = np.arctan2(y, x) / math.tau % 1, np.hypot(x, y)
        if shape == "sphere":
            v = 0.5 + np.arctan2(z, radius) / math.pi
        else:
            is_cap, reach = np.abs(z) > radius, np.maximum(np.abs(z), radius)
            u, v = np.where(is_cap, (1 + x / reach) / 2, u), (1 + np.where(is_cap, -y, z) / reach) / 2
        rows, columns = ((1 - v) * repeat[1] * height).astype(int), (u * repeat[0] * width).astype(int)
        return texture.pixels[rows % height, columns % width]

    return Texture(texture.name, decode)
