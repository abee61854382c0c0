"""The ground of a scene, and each env's place on it."""

from dataclasses import field
from pathlib import Path
from typing import Literal

import numpy as np
import torch
import warp as wp
from pxr import UsdGeom

from isogym.configs import configclass
from isogym.configs.checks import require_positive
from isogym.errors import ConfigError
from isogym.model import HeightField
from isogym.scene.mesh_sampling import sample_from_above
from isogym.scene.terrain_generator import MAX_CELLS, TerrainGeneratorCfg, bordered
from isogym.scene.terrain_patches import HOLE
from isogym.sim import ClonePlan, SimulationContext
from isogym.sim.arrays import Saved, table
from isogym.sim.selection import ByIndex, Ids
from isogym.usd import CollisionPropertiesCfg, GroundPlaneCfg, PreviewSurfaceCfg, RigidBodyMaterialCfg
from isogym.usd.surfaces import file_triangles
from isogym.usd.terrain import write_height_field

__all__ = ["MAX_CELLS", "TerrainGeneratorCfg", "TerrainImporter", "TerrainImporterCfg", "TerrainState"]


@configclass
class TerrainImporterCfg:
    """The ground that all envs share: a plane, a generated terrain, or a mesh file."""

    prim_path: str = "/World/ground"
    """Its path on the stage."""
    terrain_generator: TerrainGeneratorCfg | None = None
    """The patches to generate. With neither this nor a `file`, the ground is a plane."""
    max_init_terrain_level: int | None = None
    """The hardest row that an env starts on, counted from 0. None allows all."""
    physics_material: RigidBodyMaterialCfg = GroundPlaneCfg().physics_material
    """Its friction and restitution."""
    start_layout: Literal["even", "random"] = field(default="even", kw_only=True)
    """With "even", envs take columns and levels in turn. With "random", columns take runs of envs, at random levels."""
    use_terrain_origins: bool = field(default=True, kw_only=True)
    """False starts the envs on the scene's grid, as they always do on a `file`."""
    file: str | Path | None = field(default=None, kw_only=True)
    """A mesh or USD file, which is sampled from above."""
    file_cell_size: float = field(default=0.1, kw_only=True)
    """The side of the cells on which the file is sampled, m."""
    fill_overhangs: bool = field(default=False, kw_only=True)
    """Make the space under the file's overhangs solid. Otherwise they are refused."""
    collision_props: CollisionPropertiesCfg | None = field(default=None, kw_only=True)
    """Further settings of its contacts."""
    visual_material: PreviewSurfaceCfg | None = field(default=None, kw_only=True)
    """Its colour or texture. None leaves a grey chequer."""

    def check(self) -> None:
        require_positive(file_cell_size=self.file_cell_size)
        if self.file and self.terrain_generator:
            raise ConfigError("A terrain takes a terrain_generator or a file, and not both.")
        if not (
            self.max_init_terrain_level is None
            or (isinstance(self.max_init_terrain_level, int) and self.max_init_terrain_level >= 0)
        ):
            raise ConfigError(f"max_init_terrain_level must be a row's number, got {self.max_init_terrain_level!r}.")


@wp.struct
class TerrainState:
    """Each env's place on a terrain, as Warp functions take it."""

    level: wp.array[int]
    """`[env]`: the row of its patch. Higher rows are harder."""
    column: wp.array[int]
    """`[env]`: the column of its patch."""
    origins: wp.array2d[wp.vec3]
    """`[level, column]`: the point at which robots start on each patch, in the world, m."""
    patch_size: wp.vec2
    """A patch's sides along X and Y, m."""


class TerrainImporter:
    """A scene's ground, and each env's patch of it. `terrain_levels` and `terrain_types`, `[N]`, are its row and
    column.

    All envs walk on one terrain, so each env's frame is the world's, and its `spawn_origin` lies on its patch.
    """

    env_origins: torch.Tensor
    """`[N, 3]`: where each env starts, in the world, m."""
    terrain_origins: torch.Tensor
    """`[level, column, 3]`: each patch's origin, m.

    On the scene's grid there is one level, with a column for each env.
    """
    flat_patches: dict[str, torch.Tensor]
    """`[level, column, count, 3]`: level spots in the world, m, by their names in `flat_patch_sampling`."""

    def __init__(self, cfg: TerrainImporterCfg) -> None:
        self.cfg, self._sim = cfg, SimulationContext.current()
        sim, generator, self.state = self._sim, cfg.terrain_generator, TerrainState()
        self.env_origins, self.flat_patches, origins = sim.env_origins, {}, np.zeros((1, 1, 3))
        ground = _sampled_file(cfg, cfg.file) if cfg.file else None
        if generator:
            built, self.state.patch_size = generator.build(), wp.vec2(*generator.size)
            ground, origins = built.ground, built.origins
            self.flat_patches = {name: sim.env_origins.new_tensor(each) for name, each in built.flat_patches.items()}
        self._spawn(ground)
        if ground:
            if not (generator and cfg.use_terrain_origins):
                origins = sim.clone_plan.origins[None]
            sim.clone_plan, self.env_origins = ClonePlan.grid(sim.num_envs, 0.0), sim.spawn_origins.torch
            sim.env_origins.zero_()
        self.state.origins = table(origins, wp.vec3, sim.device).reshape(origins.shape[:2])
        self.terrain_origins, self.max_terrain_level = wp.to_torch(self.state.origins), len(origins)
        self.terrain_levels, self.terrain_types = (sim.zeros(dtype=wp.int32).torch for _ in range(2))
        self.state.level, self.state.column = wp.from_torch(self.terrain_levels), wp.from_torch(self.terrain_types)
        self.restart()

    def _spawn(self, ground: HeightField | None) -> None:
        """Level ground becomes a plane, on which contacts are much faster."""
        stage, height = self._sim.stage, float(ground.corners[0, 0, 0]) if ground else 0.0
        is_level = ground is None or not np.ptp(ground.corners)
        position = (0.0, 0.0, height) if is_level and height else None
        plane = GroundPlaneCfg(
            self.cfg.physics_material,
            collision_props=self.cfg.collision_props,
            visual_material=self.cfg.visual_material,
        )
        prim = plane.spawn(stage, self.cfg.prim_path, position)
        if ground and not is_level:
            write_height_field(UsdGeom.Xform.Define(stage, prim.GetPath()).GetPrim(), ground)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name."""
        return {"level": self.terrain_levels, "column": self.terrain_types}

    def restart(self) -> None:
        """Spread the envs over the columns and the first levels."""
        rows, columns = self.terrain_origins.shape[:2]
        top, envs = self.cfg.max_init_terrain_level, torch.arange(self._sim.num_envs)
        levels = rows if top is None else min(top + 1, rows)
        if self.cfg.start_layout == "random":
            self.terrain_types.copy_(envs * columns // len(envs))
            self.set_levels(torch.randint(levels, envs.shape))
        else:
            self.terrain_types.copy_(envs % columns)
            self.set_levels((envs // columns + envs % columns) % levels)

    def set_levels(self, levels: torch.Tensor) -> None:
        """Sets each env's row, `[N]`. It starts there at its next reset."""
        self.terrain_levels.copy_(levels.clamp(0, len(self.terrain_origins) - 1))
        self._sim.spawn_origins.torch.copy_(self.terrain_origins[self.terrain_levels, self.terrain_types])

    def update_env_origins(self, env_ids: Ids, move_up: torch.Tensor, move_down: torch.Tensor) -> None:
        """Move these envs a level up or down, for their next reset. One that passes the top gets a random level."""
        envs, top = ByIndex(env_ids), self.max_terrain_level
        levels = (envs.rows(self.terrain_levels).long() + move_up.long() - move_down.long()).clamp(min=0)
        drawn = (torch.rand(levels.shape, device=levels.device) * top).long().clamp(max=top - 1)
        levels = torch.where(levels < top, levels, drawn)
        envs.write(self.terrain_levels, levels.int())
        envs.write(self._sim.spawn_origins.torch, self.terrain_origins[levels, envs.rows(self.terrain_types).long()])


def _sampled_file(cfg: TerrainImporterCfg, file: str | Path) -> HeightField:
    """Around the file's surfaces and in their holes lies its plane or, if it has none, a floor 10 m below them."""
    (triangles, floor), cell = file_triangles(file), cfg.file_cell_size
    points = triangles.reshape(-1, 3) if len(triangles) else np.zeros((1, 3))
    first = np.floor(points.min(0)[:2] / cell + 1e-6)
    along, across = (int(each) for each in (np.ceil(points.max(0)[:2] / cell - 1e-6) - first).clip(1))
    if along * across > MAX_CELLS:
        raise ConfigError(f"{file} needs {along * across:,} cells, and can have {MAX_CELLS:,}. Raise file_cell_size.")
    lowest = points[:, 2].min() + HOLE if floor is None else floor
    corners = sample_from_above(triangles - [*first * cell, 0], (along, across), cell, lowest, cfg.fill_overhangs)
    return bordered(corners.clip(lowest).astype(np.float32), first, cell, lowest)
