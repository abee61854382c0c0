"""The kinds of ground that a terrain is made of. Each is harder at a higher difficulty, from 0 to 1."""

from dataclasses import dataclass, field

import numpy as np

from isogym.configs import configclass
from isogym.configs.checks import require_non_negative, require_positive, require_range
from isogym.scene.flat_spots import FlatPatchSamplingCfg

Range = tuple[float, float]
Generated = tuple[np.ndarray, np.ndarray]
"""`[x, y, 4]` heights, as a `HeightField` has them, and the origin from the patch's middle."""

HOLE = -10.0
"""The height of the ground under a gap, m."""
START_RADIUS = 1.0
"""Where nothing says otherwise, an origin is as high as the highest ground within this of it, m."""


def graded(bounds: Range, difficulty: float) -> float:
    """The first bound at a difficulty of 0, and the second at 1."""
    return bounds[0] + difficulty * (bounds[1] - bounds[0])


@dataclass(frozen=True)
class Patch:
    """The grid of one patch, about its centre."""

    cells: tuple[int, int]
    cell_size: float
    subdivisions: int = 1
    """Cells along one step of the generator's `horizontal_scale`."""

    @property
    def size(self) -> tuple[float, float]:
        return round(self.cells[0] * self.cell_size, 9), round(self.cells[1] * self.cell_size, 9)

    def centres(self) -> tuple[np.ndarray, ...]:
        """The `[x, y]` coordinates of each cell's centre along X and along Y, m."""
        along = (np.round((np.arange(count) + (1 - count) / 2) * self.cell_size, 9) for count in self.cells)
        return tuple(np.meshgrid(*along, indexing="ij"))

    def inset(self, at_corners: bool) -> np.ndarray:
        """The distance to the patch's edge, m: of each cell's centre, or of each grid point."""
        x, y = (np.arange(count + 1) if at_corners else np.arange(count) + 0.5 for count in self.cells)
        return self.cell_size * np.minimum.outer(np.minimum(x, x[::-1]), np.minimum(y, y[::-1]))

    @property
    def half_width(self) -> float:
        return self.cell_size * min(self.cells) / 2


def level_cells(heights: np.ndarray) -> np.ndarray:
    """From a height for each cell to its four corners, which leaves vertical faces between cells."""
    return np.repeat(heights[..., None], 4, axis=-1)


def joined_cells(heights: np.ndarray) -> np.ndarray:
    """From a height for each grid point to each cell's four corners."""
    return np.stack([heights[:-1, :-1], heights[1:, :-1], heights[:-1, 1:], heights[1:, 1:]], axis=-1)


@configclass
class PatchCfg:
    """What every kind of ground has. A subclass gives `generate`."""

    proportion: float = 1.0
    """Its share of the terrain's columns, against the others'."""
    flat_patch_sampling: dict[str, FlatPatchSamplingCfg] | None = field(default=None, kw_only=True)
    """Level places to find on each patch, for `TerrainImporter.flat_patches`."""

    def check(self) -> None:
        require_non_negative(proportion=self.proportion)

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        """One patch's heights, `[x, y, 4]` as a `HeightField` has them, and its origin from its middle, `[3]`, m."""
        raise NotImplementedError


@configclass
class SubTerrainBaseCfg(PatchCfg):
    """A patch with a flat border and a platform. By itself it is flat, and a subclass overrides `corners`."""

    border_width: float = 0.25
    """The width of the flat margin, m."""
    platform_width: float = 2.0
    """The side of the flat square in the middle, where robots start, m."""

    def check(self) -> None:
        super().check()
        require_non_negative(border_width=self.border_width, platform_width=self.platform_width)

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        corners, inset = self.corners(patch, difficulty, rng), patch.inset(False)
        middle = inset >= min(patch.half_width - START_RADIUS, inset.max())
        return corners, np.array([0.0, 0.0, corners[middle].max()])

    def corners(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        """The heights of each cell's four corners, `[x, y, 4]` as a `HeightField` has them, m."""
        return np.zeros((*patch.cells, 4))

    def _climbed(self, patch: Patch, at_corners: bool) -> np.ndarray:
        """The distance from the border toward the platform."""
        longest = max(patch.half_width - self.platform_width / 2 - self.border_width, 0)
        return np.clip(patch.inset(at_corners) - self.border_width, 0, longest)


@configclass
class StairsTerrainCfg(SubTerrainBaseCfg):
    """A stepped pyramid, or a stepped pit."""

    border_width = 1.0
    platform_width = 3.0
    step_height_range: Range = (0.05, 0.23)
    """A step's rise, from the easiest patch to the hardest, m."""
    step_width: float = 0.3
    """A step's tread, m."""
    inverted: bool = False
    """Step down to the platform, and not up."""

    def check(self) -> None:
        super().check()
        require_range(step_height_range=self.step_height_range)
        require_positive(step_width=self.step_width)

    def corners(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        rise = np.interp(difficulty, (0, 1), self.step_height_range) * (-1 if self.inverted else 1)
        return level_cells(rise * np.ceil(np.round(self._climbed(patch, False) / self.step_width, 6)))


@configclass
class SlopeTerrainCfg(SubTerrainBaseCfg):
    """A pyramid with smooth sides, or a pit."""

    slope_range: Range = (0.0, 0.4)
    """Rise over run, from the easiest patch to the hardest."""
    inverted: bool = False
    """Slope down to the platform, and not up."""

    def check(self) -> None:
        super().check()
        require_range(slope_range=self.slope_range)

    def corners(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        slope = np.interp(difficulty, (0, 1), self.slope_range) * (-1 if self.inverted else 1)
        return joined_cells(slope * self._climbed(patch, True))


@configclass
class BoxesTerrainCfg(SubTerrainBaseCfg):
    """A grid of boxes at random heights, around a raised platform."""

    grid_width: float = 0.45
    """A box's side, m."""
    grid_height_range: Range = (0.05, 0.2)
    """The most that a box is raised or sunk, from the easiest patch to the hardest, m. It is the platform's height."""

    def check(self) -> None:
        super().check()
        require_range(grid_height_range=self.grid_height_range)
        require_positive(grid_width=self.grid_width)

    def corners(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        height, inset = np.interp(difficulty, (0, 1), self.grid_height_range), patch.inset(False)
        x, y = (((np.arange(count) + 0.5) * patch.cell_size // self.grid_width).astype(int) for count in patch.cells)
        heights = rng.uniform(-height, height, (x[-1] + 1, y[-1] + 1))[np.ix_(x, y)]
        heights[inset > patch.half_width - self.platform_width / 2] = height
        return level_cells(np.where(inset > self.border_width, heights, 0.0))


@configclass
class NoiseTerrainCfg(SubTerrainBaseCfg):
    """Rough ground, on which each grid point has its own random height, whatever the difficulty."""

    platform_width = 0.0
    noise_range: Range = (0.02, 0.1)
    """The least and the greatest height, m."""

    def check(self) -> None:
        super().check()
        require_range(noise_range=self.noise_range)

    def corners(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        inset = patch.inset(True)
        heights = rng.uniform(*self.noise_range, inset.shape)
        heights[inset > patch.half_width - self.platform_width / 2] = np.mean(self.noise_range)
        return joined_cells(np.where(inset > self.border_width, heights, 0.0))
