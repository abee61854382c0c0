"""Soft bodies and cloth on the stage: their spawners, and their reading."""

import dataclasses
import itertools
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, Vt

from isogym.configs.base import MISSING, configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive, require_vector
from isogym.errors import ConfigError
from isogym.model import Deformable
from isogym.usd.attributes import authored
from isogym.usd.authoring import define_mesh
from isogym.usd.frames import world_pose
from isogym.usd.schemas import PreviewSurfaceCfg, set_attribute
from isogym.usd.spawners import SpawnerCfg

MAX_NODES = 2**16
_PREFIX = "isogym:deformable:"


@configclass
class DeformableBodyMaterialCfg:
    """Neo-Hookean. Cloth is a sheet of it, whose `thickness` gives its mass and its stiffness."""

    youngs_modulus: float = 1e5
    """Its stiffness, Pa."""
    poissons_ratio: float = 0.3
    """How much it bulges when squeezed, from 0 to under 0.5."""
    density: float = 500.0
    """kg/m³."""
    damping: float = 0.002
    """The viscosity over the shear modulus, s."""
    friction: float = 1.0
    """The coefficient of sliding friction."""
    thickness: float = 0.002
    """Nodes touch rigid shapes as balls of this diameter, m."""

    def check(self) -> None:
        require_positive(youngs_modulus=self.youngs_modulus, density=self.density, thickness=self.thickness)
        require_non_negative(damping=self.damping, friction=self.friction, poissons_ratio=self.poissons_ratio)
        if self.poissons_ratio >= 0.5:
            raise ConfigError(f"poissons_ratio must be under 0.5, got {self.poissons_ratio!r}.")


@configclass
class DeformableSpawnerCfg(SpawnerCfg):
    """A regular grid about its origin."""

    size: tuple[float, ...] = MISSING
    """Its whole length along each of its axes, m."""
    cells: tuple[int, ...] = MISSING
    """How many cells the grid has along each axis."""
    physics_material: DeformableBodyMaterialCfg = DeformableBodyMaterialCfg()
    """What it is made of."""
    visual_material: PreviewSurfaceCfg = PreviewSurfaceCfg((0.95, 0.45, 0.1))
    """Its colour or texture."""
    _dimensions = 3

    def check(self) -> None:
        require_vector(self._dimensions, size=self.size, cells=self.cells)
        require_positive(size=min(self.size))
        for count in self.cells:
            require_count(cells=count)
        if (nodes := np.prod(np.add(self.cells, 1.0))) > MAX_NODES:
            raise ConfigError(f"It has {nodes:,.0f} nodes; the limit is {MAX_NODES:,}.")

    def _grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Points, and simplices. Neighbouring cells are split as mirror images, so that no direction is stiffer."""
        counts, axes = np.add(self.cells, 1), np.eye(self._dimensions, dtype=int)
        points = (np.indices(counts).reshape(len(counts), -1).T / self.cells - 0.5) * self.size  # type: ignore[arg-type]
        cells = np.indices(self.cells).reshape(len(counts), -1).T[:, None, None]
        walks = np.array([np.cumsum([0 * axes[0], *order], 0) for order in itertools.permutations(axes)])
        corners = cells + np.where(cells % 2, 1 - walks, walks)
        simplices = np.ravel_multi_index(tuple(corners.T), counts).T.reshape(-1, len(counts) + 1)
        is_inverted = np.linalg.det(points[simplices[:, 1:]] - points[simplices[:, :1]]) < 0
        simplices[is_inverted, :2] = simplices[is_inverted, 1::-1]
        return np.pad(points, [(0, 0), (0, 3 - len(counts))]), simplices

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        prim, (points, simplices) = stage.DefinePrim(path), self._grid()
        define_mesh(prim, points, _surface(simplices) if self._dimensions == 3 else simplices)
        UsdGeom.Mesh(prim).CreateDoubleSidedAttr(True)
        if self._dimensions == 3:
            indices = Vt.IntArray.FromNumpy(simplices.astype(np.int32).ravel())
            prim.CreateAttribute(f"{_PREFIX}tetrahedra", Sdf.ValueTypeNames.IntArray).Set(indices)
        for name, value in vars(self.physics_material).items():
            set_attribute(prim, f"{_PREFIX}{name}", float(value))
        self.visual_material.apply(prim)
        return prim


@configclass
class MeshCuboidCfg(DeformableSpawnerCfg):
    """A soft block."""

    cells = (4, 4, 4)


@configclass
class MeshRectangleCfg(DeformableSpawnerCfg):
    """A piece of cloth, in the XY plane."""

    cells = (16, 16)
    _dimensions = 2


def _surface(tetrahedra: np.ndarray) -> np.ndarray:
    faces = tetrahedra[:, [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]].reshape(-1, 3)
    _, first, counts = np.unique(np.sort(faces), axis=0, return_index=True, return_counts=True)
    return faces[np.sort(first[counts == 1])]


def parse_deformable(prim: Usd.Prim) -> Deformable | None:
    material: Any = {
        each.name: authored(prim, f"{_PREFIX}{each.name}") for each in dataclasses.fields(DeformableBodyMaterialCfg)
    }
    if None in material.values():
        return None
    pose, scale = world_pose(prim)
    points = (np.array(authored(prim, "points"), float) * scale) @ pose[:3, :3].T + pose[:3, 3]
    triangles = np.reshape(authored(prim, "faceVertexIndices"), (-1, 3))
    tetrahedra = np.array(authored(prim, f"{_PREFIX}tetrahedra", default=[]), int).reshape(-1, 4)
    return Deformable(str(prim.GetPath()), points, triangles, tetrahedra, **material)
