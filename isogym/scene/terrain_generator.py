"""A grid of patches of ground, with a row for each level of difficulty."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_positive, require_vector
from isogym.errors import ConfigError, IsogymError
from isogym.model import HeightField
from isogym.scene.terrain_patches import Patch, PatchCfg

MAX_CELLS = 2**24


@dataclass(frozen=True)
class GeneratedTerrain:
    """In the world's frame. Rows follow each other along X."""

    ground: HeightField
    origins: np.ndarray
    """`[row, column, 3]`."""
    flat_patches: dict[str, np.ndarray]
    """`[row, column, count, 3]`. A patch whose kind asks for none has its origin."""


@configclass
class TerrainGeneratorCfg:
    """A grid of patches, with a row for each level of difficulty and a kind of ground in each column.

    The grid is centred on the world's origin. Beyond it, the ground goes on flat.
    """

    sub_terrains: dict[str, PatchCfg] = MISSING
    """The kinds of ground by name. They share the columns by their `proportion`."""
    size: tuple[float, float] = (8.0, 8.0)
    """A patch's sides along X and Y, m."""
    num_rows: int = 10
    """The number of levels, which follow each other along X."""
    num_cols: int = 20
    """The number of patches at each level, along Y."""
    horizontal_scale: float = 0.1
    """The side of a cell, m. Every vertical face lies between cells."""
    difficulty_range: tuple[float, float] = (0.0, 1.0)
    """The difficulties that the rows share out, easiest first. A patch draws its own within its row's part."""
    seed: int = 0
    """The terrain's own seed. It is apart from the env's, so that every run and every backend has the same ground."""
    curriculum: bool = field(default=True, kw_only=True)
    """Whether rows rise in difficulty and each column has one kind. Otherwise each patch draws both."""
    column_rule: Literal["middle", "start"] = field(default="middle", kw_only=True)
    """A column has the kind whose share of the width holds its middle, or its start."""
    border_height: float = field(default=0.0, kw_only=True)
    """The height of the ground beyond the patches, m."""
    subdivisions: int = field(default=1, kw_only=True)
    """Cells along each step of `horizontal_scale`. More put vertical faces nearer to their true places."""

    def check(self) -> None:
        require_vector(2, size=self.size, difficulty_range=self.difficulty_range)
        require_positive(size=min(self.size), horizontal_scale=self.horizontal_scale)
        require_count(num_rows=self.num_rows, num_cols=self.num_cols, subdivisions=self.subdivisions)
        if not isinstance(self.seed, int) or self.seed < 0:
            raise ConfigError(f"seed must be an integer of zero or more, got {self.seed!r}.")
        if not sum(each.proportion for each in self.sub_terrains.values()) > 0:
            raise ConfigError("sub_terrains needs one with a positive proportion.")
        cells = self.num_rows * self.num_cols * np.prod(np.round(np.divide(self.size, self.horizontal_scale)))
        cells *= self.subdivisions**2
        if not 0 < cells <= MAX_CELLS:
            raise ConfigError(
                f"The terrain has {cells:,.0f} cells, and can have 1 to {MAX_CELLS:,}. Change horizontal_scale."
            )

    def column_names(self) -> list[str]:
        """The sub-terrain of each column, with `curriculum`."""
        ends, columns = np.cumsum([each.proportion for each in self.sub_terrains.values()]), np.arange(self.num_cols)
        places = (columns + 0.5) / self.num_cols if self.column_rule == "middle" else columns / self.num_cols + 1e-3
        kinds = np.searchsorted(ends, places.clip(max=1) * ends[-1])
        return [list(self.sub_terrains)[index] for index in kinds]

    def generate(self) -> tuple[HeightField, np.ndarray]:
        """The ground, and each patch's origin as `[row, column, 3]`."""
        terrain = self.build()
        return terrain.ground, terrain.origins

    def build(self) -> GeneratedTerrain:
        """Generates the ground, with the patches' origins and flat spots."""
        cell, counts = self.horizontal_scale / self.subdivisions, np.array([self.num_rows, self.num_cols])
        along, across = (round(side / self.horizontal_scale) * self.subdivisions for side in self.size)
        patch, names = Patch((along, across), cell, self.subdivisions), self.column_names()
        corners, origins = (
            np.zeros((self.num_rows, along, self.num_cols, across, 4), np.float32),
            np.zeros((*counts, 3)),
        )
        spots = {name: np.zeros((*counts, count, 3)) for name, count in self._flat_patch_counts().items()}
        for row, column in np.ndindex(*counts):
            rng = np.random.default_rng([self.seed, row, column])
            name, difficulty = self._draw(row, names[column], rng)
            kind = self.sub_terrains[name]
            try:
                heights, origin = kind.generate(patch, difficulty, rng)
                for key, sampling in (kind.flat_patch_sampling or {}).items():
                    spots[key][row, column] = sampling.sample(heights, cell, origin, rng) - origin
            except IsogymError as error:
                raise type(error)(f"Sub-terrain {name!r}: {error}") from None
            corners[row, :, column] = heights
            origins[row, column] = origin + np.append((np.add((row, column), 0.5) - counts / 2) * patch.cells * cell, 0)
        if not np.isfinite(corners).all():
            raise ConfigError("A sub-terrain gave heights that are not finite.")
        ground = bordered(
            corners.reshape(*counts * patch.cells, 4), -counts * patch.cells / 2, cell, self.border_height
        )
        return GeneratedTerrain(ground, origins, {name: each + origins[:, :, None] for name, each in spots.items()})

    def _draw(self, row: int, name: str, rng: np.random.Generator) -> tuple[str, float]:
        """A patch's kind and difficulty. `name` is its column's."""
        level = (row + rng.random()) / self.num_rows
        if not self.curriculum:
            shares = np.array([each.proportion for each in self.sub_terrains.values()])
            name, level = list(self.sub_terrains)[rng.choice(len(shares), p=shares / shares.sum())], rng.random()
        return name, float(np.interp(level, (0, 1), self.difficulty_range))

    def _flat_patch_counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for kind in self.sub_terrains.values():
            for name, sampling in (kind.flat_patch_sampling or {}).items():
                if counts.setdefault(name, sampling.num_patches) != sampling.num_patches:
                    raise ConfigError(f"The flat patches {name!r} need the same num_patches in every sub-terrain.")
        return counts


def bordered(corners: np.ndarray, first: np.ndarray, cell_size: float, height: float) -> HeightField:
    """Cells within a ring of level ones, which go on for ever. `first` is their least corner, counted in cells."""
    x, y = (first - 1) * cell_size
    return HeightField(
        np.pad(corners, [(1, 1), (1, 1), (0, 0)], constant_values=height), (float(x), float(y)), cell_size
    )
