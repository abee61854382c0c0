"""Ground made of level blocks, with the parameters and shapes of Isaac Lab's `Mesh*` terrains.

A cell takes the height at its centre, so each vertical face lies within half a cell of its true place.
"""

import numpy as np

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_non_negative, require_positive
from isogym.errors import ConfigError, UnsupportedError
from isogym.scene.terrain_patches import HOLE, Generated, Patch, PatchCfg, Range, graded, level_cells

_OUTER = 0.6
"""A second rail, ledge or box lies this far from the platform toward the patch's edge."""


def _within(patch: Patch, sides: float | np.ndarray) -> np.ndarray:
    """The cells of a rectangle in the middle."""
    halves = np.round(np.broadcast_to(sides, 2) / 2, 9)
    return np.logical_and(*(np.abs(along) < half for along, half in zip(patch.centres(), halves, strict=True)))


def _blocks(heights: np.ndarray, start: float) -> Generated:
    return level_cells(heights.astype(float)), np.array([0.0, 0.0, start])


@configclass
class MeshPlaneTerrainCfg(PatchCfg):
    """Flat ground."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        return _blocks(np.zeros(patch.cells), 0.0)


@configclass
class PlatformPatchCfg(PatchCfg):
    platform_width: float = 1.0
    """The side of the level square in the middle, where robots start, m."""

    def check(self) -> None:
        super().check()
        require_non_negative(platform_width=self.platform_width)

    def _outer_sides(self, patch: Patch) -> np.ndarray:
        return self.platform_width + _OUTER * (np.array(patch.size) - self.platform_width)


@configclass
class MeshPyramidStairsTerrainCfg(PlatformPatchCfg):
    """Steps up to a platform."""

    border_width: float = 0.0
    """The width of the flat margin, m."""
    step_height_range: Range = MISSING
    """A step's rise, from the easiest patch to the hardest, m."""
    step_width: float = MISSING
    """A step's tread, m."""
    holes: bool = False
    """Leave only a flight as wide as the platform on each side."""
    _direction = 1

    def check(self) -> None:
        super().check()
        require_non_negative(border_width=self.border_width)
        require_positive(step_width=self.step_width)

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        rise = graded(self.step_height_range, difficulty) * self._direction
        top = max((min(patch.size) - 2 * self.border_width - self.platform_width) // (2 * self.step_width) + 2, 1)
        insets = (
            side / 2 - self.border_width - np.abs(along)
            for side, along in zip(patch.size, patch.centres(), strict=True)
        )
        steps = np.array([np.ceil(np.round(inset / self.step_width, 6)).clip(0, top) for inset in insets])
        if not self.holes:
            return _blocks(rise * steps.min(0), rise * top)
        heights = np.where(steps.min(0) == top, rise * top, HOLE)
        for own, across in zip(steps, patch.centres()[::-1], strict=True):
            on_flight = (np.abs(across) < self.platform_width / 2) & (own > 0) & (own < top)
            heights = np.maximum(heights, np.where(on_flight, rise * own, HOLE))
        return _blocks(heights, rise * top)


@configclass
class MeshInvertedPyramidStairsTerrainCfg(MeshPyramidStairsTerrainCfg):
    """Steps down to a platform."""

    _direction = -1


@configclass
class MeshRandomGridTerrainCfg(PlatformPatchCfg):
    """As many squares as fit, at random heights, around a raised platform."""

    grid_width: float = MISSING
    """A square's side, m."""
    grid_height_range: Range = MISSING
    """The most that a square is raised or sunk, from the easiest patch to the hardest, m.

    It is the platform's height.
    """
    holes: bool = False
    """Leave only a cross of squares, about as wide as the platform."""

    def check(self) -> None:
        super().check()
        require_positive(grid_width=self.grid_width)

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        height, counts = (
            graded(self.grid_height_range, difficulty),
            [int(side / self.grid_width) for side in patch.size],
        )
        if min(counts) < 1:
            raise ConfigError(f"A grid_width of {self.grid_width} does not fit in a patch of {patch.size} m.")
        squares = rng.uniform(-abs(height), abs(height), counts)
        if self.holes:
            reach = (self.platform_width + min(patch.size) - min(counts) * self.grid_width) / 2
            outer_sides = ((np.abs(np.arange(count) + (1 - count) / 2) + 0.5) * self.grid_width for count in counts)
            squares[np.logical_and.outer(*(each >= reach for each in outer_sides))] = HOLE
        x, y = (
            np.floor(along / self.grid_width + count / 2).astype(int).clip(-1, count) + 1
            for along, count in zip(patch.centres(), counts, strict=True)
        )
        return _blocks(np.where(_within(patch, self.platform_width), height, np.pad(squares, 1)[x, y]), height)


@configclass
class MeshRailsTerrainCfg(PlatformPatchCfg):
    """Two square rails around the platform."""

    rail_thickness_range: Range = MISSING
    """The thickness of the inner rail and of the outer one, whatever the difficulty, m."""
    rail_height_range: Range = MISSING
    """The rails' height, from the easiest patch to the hardest, m."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        insides = np.full(2, self.platform_width), self._outer_sides(patch)
        rails = zip(insides, self.rail_thickness_range, strict=True)
        on_rails = [_within(patch, sides + 2 * thickness) & ~_within(patch, sides) for sides, thickness in rails]
        if not all(each.any() for each in on_rails):
            raise ConfigError(f"A rail falls between cells of {patch.cell_size} m. Raise the generator's subdivisions.")
        return _blocks(np.any(on_rails, axis=0) * graded(self.rail_height_range, difficulty), 0.0)


@configclass
class MeshPitTerrainCfg(PlatformPatchCfg):
    """A pit to climb out of, whose floor is the platform."""

    pit_depth_range: Range = MISSING
    """Its depth, from the easiest patch to the hardest, m."""
    double_pit: bool = False
    """Sink it within a second, wider pit of the same depth."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        levels = 1.0 * _within(patch, self.platform_width) + self.double_pit * _within(patch, self._outer_sides(patch))
        depth = graded(self.pit_depth_range, difficulty)
        return _blocks(-depth * levels, -depth * (1 + self.double_pit))


@configclass
class MeshBoxTerrainCfg(PlatformPatchCfg):
    """A box to climb down from, whose top is the platform."""

    box_height_range: Range = MISSING
    """Its height, from the easiest patch to the hardest, m."""
    double_box: bool = False
    """Stand it on a second, wider box of the same height."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        levels = 1.0 * _within(patch, self.platform_width) + self.double_box * _within(patch, self._outer_sides(patch))
        height = graded(self.box_height_range, difficulty)
        return _blocks(height * levels, height * (1 + self.double_box))


@configclass
class MeshGapTerrainCfg(PlatformPatchCfg):
    """A trench around the platform, 10 m deep."""

    gap_width_range: Range = MISSING
    """Its width, from the easiest patch to the hardest, m."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        outline = _within(patch, self.platform_width + 2 * graded(self.gap_width_range, difficulty))
        return _blocks(np.where(outline & ~_within(patch, self.platform_width), HOLE, 0.0), 0.0)


@configclass
class MeshStarTerrainCfg(PlatformPatchCfg):
    """Bars that cross on a round platform and end in a rim, over lower ground."""

    num_bars: int = MISSING
    """How many bars cross the middle, at least 2."""
    bar_width_range: Range = MISSING
    """A bar's least and greatest width, m. The hardest patch has the least."""
    bar_height_range: Range = MISSING
    """How far below the bars the ground lies, from the easiest patch to the hardest, m."""

    def check(self) -> None:
        super().check()
        if not isinstance(self.num_bars, int) or self.num_bars < 2:
            raise ConfigError(f"num_bars must be a whole number of 2 or more, got {self.num_bars!r}.")

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        width, between = graded(self.bar_width_range[::-1], difficulty), np.pi / self.num_bars
        x, y = patch.centres()
        radius, past_bar = np.hypot(x, y), np.arctan2(y, x) % between
        on_bar = radius * np.sin(np.minimum(past_bar, between - past_bar)) < width / 2
        on_platform = radius * np.cos(past_bar - between / 2) < self.platform_width / 2 * np.cos(between / 2)
        is_high = on_bar | on_platform | ~_within(patch, np.array(patch.size) - 2 * width)
        return _blocks(np.where(is_high, 0.0, -graded(self.bar_height_range, difficulty)), 0.0)


@configclass
class MeshFloatingRingTerrainCfg(PlatformPatchCfg):
    """Isaac Lab's ring to crawl under. Generating it is refused, as a terrain has no overhangs.

    `ring_width_range`, `ring_height_range` and `ring_thickness` are there so that a ported cfg gets that message.
    """

    ring_width_range: Range = MISSING
    ring_height_range: Range = MISSING
    ring_thickness: float = MISSING

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        raise UnsupportedError(
            "MeshFloatingRingTerrainCfg overhangs the ground, and a terrain has one height at each point. "
            "Use MeshRailsTerrainCfg, or spawn the ring's sides as static CuboidCfgs."
        )
