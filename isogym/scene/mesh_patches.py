"""Ground that is given as triangles, and sampled from above: your own meshes, and scattered objects."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_non_negative, require_range
from isogym.errors import ConfigError
from isogym.scene.block_patches import PlatformPatchCfg
from isogym.scene.flat_spots import heights_at
from isogym.scene.mesh_sampling import sample_from_above
from isogym.scene.terrain_patches import HOLE, Generated, Patch, PatchCfg, Range
from isogym.usd.surfaces import file_triangles

_CLEARING = 0.1
"""Objects keep away from the platform by this share of its corners' coordinates."""


def _triangles(meshes: Sequence[Any]) -> np.ndarray:
    return np.concatenate(
        [np.zeros((0, 3, 3)), *(np.asarray(each.vertices)[np.asarray(each.faces)] for each in meshes)]
    )


@configclass
class MeshFunctionTerrainCfg(PatchCfg):
    """A patch that is sampled from the meshes of your own function. Where they leave a hole, it lies 10 m down."""

    function: Callable[[float, tuple[float, float], np.random.Generator], tuple[Sequence[Any], Any]] = MISSING
    """`function(difficulty, size, rng)` gives meshes with `vertices` and `faces`, and the origin. Both are in metres
    from the patch's least corner."""
    fill_overhangs: bool = False
    """Make the space under an overhang solid. Otherwise it is refused."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        meshes, origin = self.function(difficulty, patch.size, rng)
        corners = sample_from_above(_triangles(meshes), patch.cells, patch.cell_size, HOLE, self.fill_overhangs)
        return corners, np.subtract(origin, [patch.size[0] / 2, patch.size[1] / 2, 0.0])


@configclass
class MeshFileTerrainCfg(PatchCfg):
    """A patch that is sampled from a file, which is centred on it, whatever the difficulty."""

    mesh_path: str | Path = MISSING
    """A mesh or USD file."""
    fill_overhangs: bool = False
    """Make the space under an overhang solid. Otherwise it is refused."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        triangles, floor = file_triangles(self.mesh_path)
        if len(points := triangles.reshape(-1, 3)):
            triangles[..., :2] += (patch.size - points.min(0)[:2] - points.max(0)[:2]) / 2
        floor = HOLE if floor is None else floor
        corners = sample_from_above(triangles, patch.cells, patch.cell_size, floor, self.fill_overhangs)
        middle = float(heights_at(corners, np.divide(patch.cells, 2)))
        return corners, np.array([0.0, 0.0, corners.max() if middle == HOLE else middle])


@configclass
class MeshRepeatedObjectsTerrainCfg(PlatformPatchCfg):
    """Objects scattered on flat ground, each turned at random about a point of it. The space under them is solid."""

    @configclass
    class ObjectCfg:
        """The objects at one difficulty. A patch interpolates between two of these."""

        num_objects: int = MISSING
        """How many lie on a patch."""
        height: float = MISSING
        """An object's height before noise, m."""
        max_yx_angle: float = 0.0
        """The most that an object tilts."""
        degrees: bool = True
        """Whether `max_yx_angle` is in degrees, or else in radians."""

    object_params_start: Any = MISSING
    """The class's `ObjectCfg` at a difficulty of 0."""
    object_params_end: Any = MISSING
    """The class's `ObjectCfg` at a difficulty of 1."""
    abs_height_noise: Range = (0.0, 0.0)
    """The bounds of a draw that is added to each object's height, m."""
    rel_height_noise: Range = (1.0, 1.0)
    """The bounds of a factor on each object's height, which applies first."""
    platform_height: float = -1.0
    """The platform rises by half of this or, if it is negative, of the objects' height."""

    def check(self) -> None:
        super().check()
        require_range(abs_height_noise=self.abs_height_noise, rel_height_noise=self.rel_height_noise)
        require_non_negative(num_objects=min(self.object_params_start.num_objects, self.object_params_end.num_objects))

    def _graded(self, name: str, difficulty: float) -> Any:
        start, end = (np.array(getattr(each, name)) for each in (self.object_params_start, self.object_params_end))
        return start + difficulty * (end - start)

    def _object(self, height: float, value: Callable[[str], Any], rng: np.random.Generator) -> Any:
        """An upright mesh. `value` gives a parameter at the patch's difficulty."""
        raise NotImplementedError

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        from scipy.spatial.transform import Rotation  # slow to import

        value, size = functools.partial(self._graded, difficulty=difficulty), np.array(patch.size)
        low, high = (
            (size - self.platform_width) / 2 * (1 - _CLEARING),
            (size + self.platform_width) / 2 * (1 + _CLEARING),
        )
        if (low <= 0).all() and (high >= size).all():
            raise ConfigError(f"A platform_width of {self.platform_width} leaves no room for objects.")
        tilt = value("max_yx_angle") / (180 if self.object_params_start.degrees else np.pi)
        first, last = self.object_params_start.num_objects, self.object_params_end.num_objects
        meshes = []
        for _ in range(first + int(difficulty * (last - first))):
            while ((low <= (place := rng.uniform(0, size))) & (place <= high)).all():
                pass
            height = value("height") * rng.uniform(*self.rel_height_noise) + rng.uniform(*self.abs_height_noise)
            if height > 0:
                turn = Rotation.from_euler("zyx", Rotation.random(rng=rng).as_euler("zyx") * [1, tilt, tilt])
                meshes.append(mesh := self._object(height, value, rng))
                mesh.vertices = mesh.vertices @ turn.as_matrix().T + [*place, 0.0]
        corners = sample_from_above(_triangles(meshes), patch.cells, patch.cell_size, 0.0, fill_overhangs=True).clip(0)
        top = float(self.platform_height if self.platform_height >= 0 else value("height")) / 2
        on_platform = np.abs(patch.centres()).max(0) < self.platform_width / 2
        corners[on_platform] = corners[on_platform].clip(top)
        return corners, np.array([0.0, 0.0, top])


def _creation() -> Any:
    from trimesh import creation  # slow to import

    return creation


@configclass
class MeshRepeatedBoxesTerrainCfg(MeshRepeatedObjectsTerrainCfg):
    """Scattered boxes, sunk to half their height."""

    @configclass
    class ObjectCfg(MeshRepeatedObjectsTerrainCfg.ObjectCfg):
        """The boxes at one difficulty. `size` is their two level sides, m."""

        size: tuple[float, float] = MISSING

    def _object(self, height: float, value: Callable[[str], Any], rng: np.random.Generator) -> Any:
        return _creation().box([*value("size"), height])


@configclass
class MeshRepeatedCylindersTerrainCfg(MeshRepeatedObjectsTerrainCfg):
    """Scattered prisms of four or five sides, sunk to half their height."""

    @configclass
    class ObjectCfg(MeshRepeatedObjectsTerrainCfg.ObjectCfg):
        """The prisms at one difficulty. `radius` runs from the axis to an edge, m."""

        radius: float = MISSING

    def _object(self, height: float, value: Callable[[str], Any], rng: np.random.Generator) -> Any:
        return _creation().cylinder(value("radius"), height, sections=rng.integers(4, 6))


@configclass
class MeshRepeatedPyramidsTerrainCfg(MeshRepeatedObjectsTerrainCfg):
    """Scattered pyramids of four or five sides."""

    @configclass
    class ObjectCfg(MeshRepeatedObjectsTerrainCfg.ObjectCfg):
        """The pyramids at one difficulty. `radius` runs from the axis to a corner of the base, m."""

        radius: float = MISSING

    def _object(self, height: float, value: Callable[[str], Any], rng: np.random.Generator) -> Any:
        return _creation().cone(value("radius"), height, sections=rng.integers(4, 6))
