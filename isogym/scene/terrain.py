"""A generated terrain: a grid of patches, with a row for each level of difficulty."""

import numpy as np
import torch
import warp as wp
from pxr import UsdGeom

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_positive, require_vector
from isogym.errors import ConfigError
from isogym.scene.terrain_patches import Patch, SubTerrainBaseCfg
from isogym.sim import ClonePlan, SimulationContext
from isogym.sim.arrays import Saved, table
from isogym.usd import GroundPlaneCfg, HeightField, RigidBodyMaterialCfg
from isogym.usd.terrain import write_height_field

MAX_CELLS = 2**24
_START_RADIUS = 1.0
"""An origin is as high as the highest ground within this of it, m."""


@configclass
class TerrainGeneratorCfg:
    """Beyond the patches, the ground goes on flat, at a height of zero."""

    sub_terrains: dict[str, SubTerrainBaseCfg] = MISSING
    size: tuple[float, float] = (8.0, 8.0)
    """Of a patch, m."""
    num_rows: int = 10
    num_cols: int = 20
    horizontal_scale: float = 0.1
    """The side of a cell, m. Every vertical face lies between cells."""
    difficulty_range: tuple[float, float] = (0.0, 1.0)
    seed: int = 0
    """Apart from the env's, so that every run and every backend has the same ground."""

    def check(self) -> None:
        require_vector(2, size=self.size, difficulty_range=self.difficulty_range)
        require_positive(size=min(self.size), horizontal_scale=self.horizontal_scale)
        require_count(num_rows=self.num_rows, num_cols=self.num_cols)
        if not isinstance(self.seed, int) or self.seed < 0:
            raise ConfigError(f"seed must be an integer of zero or more, got {self.seed!r}.")
        if not sum(each.proportion for each in self.sub_terrains.values()) > 0:
            raise ConfigError("sub_terrains needs one with a positive proportion.")
        cells = self.num_rows * self.num_cols * np.prod(np.round(np.divide(self.size, self.horizontal_scale)))
        if not 0 < cells <= MAX_CELLS:
            raise ConfigError(
                f"The terrain has {cells:,.0f} cells, and can have 1 to {MAX_CELLS:,}. Change horizontal_scale."
            )

    def column_names(self) -> list[str]:
        """The sub-terrain of each column."""
        ends = np.cumsum([each.proportion for each in self.sub_terrains.values()])
        middles = (np.arange(self.num_cols) + 0.5) / self.num_cols * ends[-1]
        return [list(self.sub_terrains)[index] for index in np.searchsorted(ends, middles)]

    def generate(self) -> tuple[HeightField, np.ndarray]:
        """The ground, and each patch's origin as `[row, column, 3]`. Rows follow each other along X."""
        cell = self.horizontal_scale
        patch = Patch((round(self.size[0] / cell), round(self.size[1] / cell)), cell)
        corners = np.zeros((self.num_rows, patch.cells[0], self.num_cols, patch.cells[1], 4), np.float32)
        origins, counts = np.zeros((self.num_rows, self.num_cols, 3)), np.array([self.num_rows, self.num_cols])
        middle = patch.inset(False) >= min(patch.half_width - _START_RADIUS, patch.inset(False).max())
        for column, name in enumerate(self.column_names()):
            for row in range(self.num_rows):
                rng = np.random.default_rng([self.seed, row, column])
                difficulty = float(np.interp((row + rng.random()) / self.num_rows, (0, 1), self.difficulty_range))
                corners[row, :, column] = heights = self.sub_terrains[name].corners(patch, difficulty, rng)
                origins[row, column] = [
                    *(np.add((row, column), 0.5) - counts / 2) * patch.cells * cell,
                    heights[middle].max(),
                ]
        if not np.isfinite(corners).all():
            raise ConfigError("A sub-terrain gave heights that are not finite.")
        x, y = -(counts * patch.cells / 2 + 1) * cell
        field = np.pad(corners.reshape(*counts * patch.cells, 4), [(1, 1), (1, 1), (0, 0)])
        return HeightField(field, (float(x), float(y)), cell), origins


@configclass
class TerrainImporterCfg:
    prim_path: str = "/World/ground"
    terrain_generator: TerrainGeneratorCfg | None = None
    """None gives a plane."""
    max_init_terrain_level: int | None = None
    """Envs start spread evenly over the levels up to this. None takes all."""
    physics_material: RigidBodyMaterialCfg = GroundPlaneCfg().physics_material

    def check(self) -> None:
        if not (
            self.max_init_terrain_level is None
            or (isinstance(self.max_init_terrain_level, int) and self.max_init_terrain_level >= 0)
        ):
            raise ConfigError(f"max_init_terrain_level must be a row's number, got {self.max_init_terrain_level!r}.")


@wp.struct
class TerrainState:
    level: wp.array[int]
    column: wp.array[int]
    origins: wp.array2d[wp.vec3]
    """`[level, column]`."""
    patch_size: wp.vec2


class TerrainImporter:
    """All envs walk on one terrain, so each env's frame is the world's. Its patch is its `spawn_origin`."""

    def __init__(self, cfg: TerrainImporterCfg) -> None:
        self.cfg, self._sim = cfg, SimulationContext.current()
        sim, generator, self.state = self._sim, cfg.terrain_generator, TerrainState()
        prim, origins = GroundPlaneCfg(cfg.physics_material).spawn(sim.stage, cfg.prim_path), np.zeros((1, 1, 3))
        if generator:
            field, origins = generator.generate()
            write_height_field(UsdGeom.Xform.Define(sim.stage, prim.GetPath()).GetPrim(), field)
            self.state.patch_size = wp.vec2(*generator.size)
            sim.clone_plan = ClonePlan.grid(sim.num_envs, 0.0)
            sim.env_origins.zero_()
        self.env_origins = sim.spawn_origins.torch if generator else sim.env_origins
        self.state.origins = table(origins, wp.vec3, sim.device).reshape(origins.shape[:2])
        self.terrain_origins: torch.Tensor = wp.to_torch(self.state.origins)
        self.terrain_levels, self.terrain_types = (sim.zeros(dtype=wp.int32).torch for _ in range(2))
        self.state.level, self.state.column = wp.from_torch(self.terrain_levels), wp.from_torch(self.terrain_types)
        self.restart()

    def saved_arrays(self) -> Saved:
        return {"level": self.terrain_levels, "column": self.terrain_types}

    def restart(self) -> None:
        """Spread the envs evenly over the columns and the first levels."""
        rows, columns = self.terrain_origins.shape[:2]
        top, envs = self.cfg.max_init_terrain_level, torch.arange(self._sim.num_envs)
        self.terrain_types.copy_(envs % columns)
        self.set_levels((envs // columns + envs % columns) % (rows if top is None else min(top + 1, rows)))

    def set_levels(self, levels: torch.Tensor) -> None:
        """Each env starts there at its next reset."""
        self.terrain_levels.copy_(levels.clamp(0, len(self.terrain_origins) - 1))
        self._sim.spawn_origins.torch.copy_(self.terrain_origins[self.terrain_levels, self.terrain_types])
