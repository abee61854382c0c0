"""Ground that is given by a height at each grid point, with Isaac Lab's parameters and shapes.

As there, lengths are rounded down to whole steps of `horizontal_scale`, and heights to steps of `vertical_scale`.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_non_negative, require_positive, require_range
from isogym.errors import ConfigError
from isogym.scene.mesh_sampling import sample_from_above
from isogym.scene.terrain_patches import HOLE, START_RADIUS, Generated, Patch, PatchCfg, Range, graded, joined_cells

Shape = tuple[int, int]


def height_field_mesh(
    heights: np.ndarray, cell_size: float, slope_threshold: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Points and triangles over `[x, y]` heights in metres.

    Where a neighbour is higher by more than `slope_threshold` cells, a point moves under it, which makes a wall.
    """
    places = np.indices(heights.shape)
    if slope_threshold is not None:
        along, across, diagonal = (
            _pull(heights, *step, slope_threshold * cell_size) for step in ((1, 0), (0, 1), (1, 1))
        )
        places += np.where([along, across], [along, across], diagonal)
    first, along, across, last = joined_cells(np.arange(heights.size).reshape(heights.shape)).reshape(-1, 4).T
    triangles = np.stack([first, last, across, first, along, last], axis=1).reshape(-1, 3)
    return np.stack([*(places * cell_size), heights], axis=-1).reshape(-1, 3), triangles


def _pull(heights: np.ndarray, x: int, y: int, least_rise: float) -> np.ndarray:
    """1 toward a much higher point one step ahead, and -1 toward one behind."""
    rise = heights[x:, y:] - heights[: heights.shape[0] - x, : heights.shape[1] - y]
    ahead, behind = (sign * rise > least_rise + 1e-9 for sign in (1, -1))
    return np.pad(ahead, [(0, x), (0, y)]).astype(int) - np.pad(behind, [(x, 0), (y, 0)])


def _middle(shape: Shape, width: int) -> tuple[slice, ...]:
    return tuple(slice(max((count - width) // 2, 0), (count + width) // 2) for count in shape)


@configclass
class HfTerrainBaseCfg(PatchCfg):
    """A patch that is given by a height at each grid point. A subclass overrides `heights`."""

    border_width: float = 0.0
    """The width of the margin at a height of zero, m. The outermost points are at zero in any case."""
    vertical_scale: float = 0.005
    """The step to which heights are rounded, m."""
    slope_threshold: float | None = None
    """The rise over run above which a slope becomes a vertical face. None keeps every slope."""
    origin_at_highest: bool = False
    """Put the origin as high as the highest ground within a metre, even where there is a platform."""

    def check(self) -> None:
        super().check()
        require_non_negative(border_width=self.border_width, slope_threshold=self.slope_threshold)
        require_non_negative(platform_width=getattr(self, "platform_width", None))
        require_positive(vertical_scale=self.vertical_scale)

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        """The heights of the `shape` points inside the border, `cell_size` m apart, in steps of `vertical_scale`."""
        raise NotImplementedError

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        pitch = round(patch.cell_size * patch.subdivisions, 12)
        border = int(self.border_width / pitch) + 1
        rows, columns = (count // patch.subdivisions + 1 - 2 * border for count in patch.cells)
        if min(rows, columns) < 2:
            raise ConfigError(f"A border_width of {self.border_width} leaves nothing of a patch of {patch.size} m.")
        heights = np.pad(np.rint(self.heights((rows, columns), pitch, difficulty, rng)), border) * self.vertical_scale
        (x, y), reach = np.array(heights.shape) // 2, max(int(START_RADIUS / pitch), 1)
        start = heights[max(x - reach, 0) : x + reach, max(y - reach, 0) : y + reach].max()
        if hasattr(self, "platform_width") and not self.origin_at_highest:
            start = heights[x, y]
        corners = joined_cells(heights)
        has_walls = self.slope_threshold is not None and np.ptp(corners, axis=-1).max() > self.slope_threshold * pitch
        if has_walls or patch.subdivisions > 1:
            points, triangles = height_field_mesh(heights, pitch, self.slope_threshold)
            corners = sample_from_above(points[triangles], patch.cells, patch.cell_size, 0.0, fill_overhangs=True)
        return corners, np.array([0.0, 0.0, start])

    def _steps(self, height: float) -> int:
        return int(height / self.vertical_scale)


@configclass
class HfFunctionTerrainCfg(HfTerrainBaseCfg):
    """A patch whose heights come from your own function."""

    function: Callable[[float, Shape, np.random.Generator], np.ndarray] = MISSING
    """`function(difficulty, shape, rng)` gives the heights of a grid of that shape, m."""

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        heights = np.asarray(self.function(difficulty, shape, rng), dtype=float)
        if heights.shape != shape:
            raise ConfigError(f"A terrain's function must give heights of shape {shape}, got {heights.shape}.")
        return heights / self.vertical_scale


@configclass
class HfRandomUniformTerrainCfg(HfTerrainBaseCfg):
    """Random heights, whatever the difficulty, joined by a cubic spline."""

    noise_range: Range = MISSING
    """The least and the greatest height that is drawn, m."""
    noise_step: float = MISSING
    """The step between the heights that can be drawn, m."""
    downsampled_scale: float | None = None
    """The distance between the random points, m. None draws every grid point."""

    def check(self) -> None:
        super().check()
        require_range(noise_range=self.noise_range)
        if self._steps(self.noise_step) < 1:
            raise ConfigError(f"noise_step must be at least vertical_scale, {self.vertical_scale}.")

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        from scipy.interpolate import RectBivariateSpline  # slow to import

        spacing = self.downsampled_scale or cell_size
        coarse = [int(count * cell_size / spacing + 1e-9) for count in shape]
        if spacing < cell_size or min(coarse) < 4:
            raise ConfigError(f"downsampled_scale must lie between {cell_size} m and a quarter of the patch.")
        low, high, step = map(self._steps, (*self.noise_range, self.noise_step))
        drawn = rng.choice(np.arange(low, high + step, step), coarse)
        spline = RectBivariateSpline(*(np.linspace(0, 1, count) for count in coarse), drawn)
        return spline(*(np.linspace(0, 1, count) for count in shape))


@configclass
class HfPyramidSlopedTerrainCfg(HfTerrainBaseCfg):
    """A hill: the product of a ridge along each axis, cut level at the corners of its platform."""

    slope_range: Range = MISSING
    """Rise over run, from the easiest patch to the hardest."""
    platform_width: float = 1.0
    """The side of the level square in the middle, m."""
    inverted: bool = False
    """Make it a hollow."""

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        peak = self._steps(graded(self.slope_range, difficulty) * (shape[0] * cell_size) / 2)
        hill = peak * np.outer(*(1 - np.abs(np.arange(count) / (count // 2) - 1) for count in shape))
        corner = hill[tuple(max(count // 2 - int(self.platform_width / cell_size / 2), 0) for count in shape)]
        return hill.clip(min(corner, 0), max(corner, 0)) * (-1 if self.inverted else 1)


@configclass
class HfInvertedPyramidSlopedTerrainCfg(HfPyramidSlopedTerrainCfg):
    """A hollow: `HfPyramidSlopedTerrainCfg`, upside down."""

    inverted = True


@configclass
class HfPyramidStairsTerrainCfg(HfTerrainBaseCfg):
    """Steps up to a platform."""

    step_height_range: Range = MISSING
    """A step's rise, from the easiest patch to the hardest, m."""
    step_width: float = MISSING
    """A step's tread, m."""
    platform_width: float = 1.0
    """The side of the level square in the middle, m."""
    inverted: bool = False
    """Step down to the platform, and not up."""

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        if (tread := int(self.step_width / cell_size)) < 1:
            raise ConfigError(f"step_width must be at least horizontal_scale, {cell_size}.")
        most = max(-((int(self.platform_width / cell_size) - min(shape)) // (2 * tread)), 0)
        inset = np.minimum.outer(*(np.minimum(np.arange(count), np.arange(count)[::-1]) for count in shape))
        rise = self._steps(graded(self.step_height_range, difficulty))
        return np.minimum(inset // tread, most) * (-rise if self.inverted else rise)


@configclass
class HfInvertedPyramidStairsTerrainCfg(HfPyramidStairsTerrainCfg):
    """Steps down to a platform."""

    inverted = True


@configclass
class HfDiscreteObstaclesTerrainCfg(HfTerrainBaseCfg):
    """Scattered blocks, whose places and sides go in steps of four grid points."""

    obstacle_height_mode: Literal["choice", "fixed"] = "choice"
    """With "choice", a block is raised or sunk by all or half of the height.

    With "fixed", it is raised by all of it.
    """
    obstacle_width_range: Range = MISSING
    """The bounds between which a block's sides are drawn, whatever the difficulty, m."""
    obstacle_height_range: Range = MISSING
    """The blocks' height, from the easiest patch to the hardest, m."""
    num_obstacles: int = MISSING
    """The number of blocks on a patch. They may overlap."""
    platform_width: float = 1.0
    """The side of the square in the middle that is kept clear, m."""

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        least, most = (int(each / cell_size) for each in self.obstacle_width_range)
        widths = range(least, most, 4)
        if not widths:
            raise ConfigError(f"obstacle_width_range must span at least horizontal_scale, {cell_size}.")
        top, heights = self._steps(graded(self.obstacle_height_range, difficulty)), np.zeros(shape)
        tops = [top] if self.obstacle_height_mode == "fixed" else [-top, -top // 2, top // 2, top]
        for _ in range(self.num_obstacles):
            sides = rng.choice(widths, 2)
            starts = np.minimum([rng.choice(range(0, count, 4)) for count in shape], shape - sides).clip(0)
            heights[tuple(map(slice, starts, starts + sides))] = rng.choice(tops)
        heights[_middle(shape, int(self.platform_width / cell_size))] = 0
        return heights


@configclass
class HfWaveTerrainCfg(HfTerrainBaseCfg):
    """A sine along X plus a cosine along Y, each with half the amplitude."""

    amplitude_range: Range = MISSING
    """The height of a crest, from the easiest patch to the hardest, m."""
    num_waves: int = 1
    """How many wavelengths span the patch along Y."""

    def check(self) -> None:
        super().check()
        require_positive(num_waves=self.num_waves)

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        x, y = (np.arange(count) * 2 * np.pi * self.num_waves / shape[1] for count in shape)
        return self._steps(0.5 * graded(self.amplitude_range, difficulty)) * np.add.outer(np.sin(x), np.cos(y))


@configclass
class HfSteppingStonesTerrainCfg(HfTerrainBaseCfg):
    """Rows of square stones over a pit. With the difficulty they shrink, and move apart."""

    stone_height_max: float = MISSING
    """The most that a stone is raised or sunk, m."""
    stone_width_range: Range = MISSING
    """A stone's least and greatest side, m. The hardest patch has the least."""
    stone_distance_range: Range = MISSING
    """The gap between stones, from the easiest patch to the hardest, m."""
    holes_depth: float = HOLE
    """The height of the pit's floor, m. It is negative."""
    platform_width: float = 1.0
    """The side of the level square in the middle, m."""

    def heights(self, shape: Shape, cell_size: float, difficulty: float, rng: np.random.Generator) -> np.ndarray:
        width = int(graded(self.stone_width_range[::-1], difficulty) / cell_size)
        if width < 1:
            raise ConfigError(f"stone_width_range must be at least horizontal_scale, {cell_size}.")
        pitch = width + max(int(graded(self.stone_distance_range, difficulty) / cell_size), 0)
        highest, heights = self._steps(self.stone_height_max), np.full(shape, self._steps(self.holes_depth))
        rows = heights.T if shape[1] >= shape[0] else heights  # which run along the shorter side
        for row in range(0, rows.shape[0], pitch):
            for start in range(rng.integers(width) - pitch, rows.shape[1], pitch):
                rows[row : row + width, max(start, 0) : max(start + width, 0)] = rng.integers(-highest - 1, highest)
        heights[_middle(shape, int(self.platform_width / cell_size))] = 0
        return heights
