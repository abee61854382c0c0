"""Banks of images, and the one that each surface shows in each env."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import warp as wp

from isogym.configs import clone, validate
from isogym.errors import ConfigError
from isogym.rendering.cfg import TextureBankCfg
from isogym.rendering.patterns import generate
from isogym.sim import SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, as_tensor
from isogym.sim.selection import ByIndex, Ids
from isogym.usd.looks.images import ImageSource

logger = logging.getLogger("isogym")

OWN_LOOK = -1
"""In place of an image's number: the surface keeps its own colour and texture."""
MAX_BANK_TEXELS = 2**28
_PROCEDURAL = 256
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp")


def resized(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """`[H, W, 3]` bytes at another size. Each new texel is the mean of those that it covers."""
    planes = torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1)
    return torch.nn.functional.adaptive_avg_pool2d(planes, (height, width)).permute(1, 2, 0).round().byte().numpy()


def _files_of(name: str) -> list[Path]:
    path = Path(name).expanduser()
    if not path.is_dir():
        return [path]
    found = [each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES and not each.name.startswith(".")]
    if not found:
        raise ConfigError(f"The folder of textures {path} holds no file that ends in {', '.join(_SUFFIXES)}.")
    return sorted(found)


def bank_images(cfg: TextureBankCfg) -> list[np.ndarray]:
    """A bank's images, each `[resolution, resolution, 3]` bytes: those of its readable files, and then the rest."""
    validate(cfg)
    files, side = [each for name in cfg.files for each in _files_of(name)], cfg.resolution
    count = (0 if files else _PROCEDURAL) if cfg.procedural is None else cfg.procedural
    if (len(files) + count) * side**2 > MAX_BANK_TEXELS:
        raise ConfigError(
            f"A bank may have {MAX_BANK_TEXELS:,} texels, and this has {len(files) + count:,} images of {side} a side. "
            "Lower its resolution."
        )
    generated = [generate(cfg.patterns[index % len(cfg.patterns)], cfg.seed, index, side) for index in range(count)]
    decoded = (ImageSource(str(path.absolute())).try_decode() for path in files)  # which warns of a broken one
    images = [*(resized(each, side, side) for each in decoded if each is not None), *generated]
    if not images:
        logger.warning("No image of the bank %s could be read, so it randomises nothing.", cfg.files)
    return images


class Textures:
    """`sim.render_context.textures`: which image of a bank covers each visual, and last the ground, in each env."""

    def __init__(self, sim: SimulationContext, on_growth: Callable[[], None]) -> None:
        self._sim, self._on_growth, self._banks = sim, on_growth, list[tuple[TextureBankCfg, range]]()
        surfaces = len(sim.render_context.visuals) + 1
        self.images: list[np.ndarray] = []
        """Those of every bank that was added."""
        self.image = sim.zeros(surfaces, dtype=wp.int32, contiguous=True)
        """`[N, visuals + 1]`: an index of `images`, or -1 where a surface keeps its own look."""
        self.placement = sim.zeros(surfaces, dtype=wp.vec4, contiguous=True)
        """`[N, visuals + 1]` vec4: the cosine and sine of the image's turn over its size in metres, and its shift."""
        self.image.torch.fill_(OWN_LOOK)

    def add(self, bank: TextureBankCfg) -> range:
        """Load a bank, unless an equal one is there, and return its indices in `images`. Call it outside a step."""
        for known, indices in self._banks:
            if known == bank:
                return indices
        first = len(self.images)
        self.images += bank_images(bank)
        self._banks.append((clone(bank), range(first, len(self.images))))
        self._on_growth()
        return self._banks[-1][1]

    def set(
        self,
        prim_path: str,
        image: int | ArrayLike,
        size: float | ArrayLike = 1.0,
        rotation: float | ArrayLike = 0.0,
        env_ids: Ids = None,
    ) -> None:
        """Cover all that lies under a regex's matches. Each value is one number, or `[len(env_ids)]`.

        `image` is an index of `images`; any other number gives the surfaces their own look back. `size` is the length
        that one repeat covers, m, and `rotation` its turn, rad.
        """
        zero = self.placement.torch.new_zeros(1, 1)
        given = (
            zero + (each if isinstance(each, int | float) else as_tensor(each).to(zero).reshape(-1, 1))
            for each in (image, size, rotation)
        )
        images, sizes, turns = torch.broadcast_tensors(*given)
        placement = torch.stack([turns.cos() / sizes, turns.sin() / sizes, 0 * turns, 0 * turns], dim=-1)
        selection = ByIndex(env_ids, self._sim.render_context.colors.find(prim_path))
        images = selection.values(self.image.torch, images, "image").int()
        selection.assign(placement=(self.placement.torch, placement))
        selection.write(self.image.torch, images)

    def saved_arrays(self) -> Saved:
        """What a snapshot keeps."""
        return {"image": self.image, "placement": self.placement}
