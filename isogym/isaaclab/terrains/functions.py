"""The stock kinds of ground as `function(difficulty, cfg)`, for a project's own functions to call.

Each gives meshes and an origin. A height field's `__wrapped__` gives its heights, and in 3.0 an origin.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh

from isogym import scene as core
from isogym.configs import validate
from isogym.isaaclab import versions
from isogym.isaaclab.terrains.meshes import height_field_to_mesh
from isogym.scene.terrain_patches import START_RADIUS, Patch

CELL = 0.05
"""A function does not know the generator's cells, so it lays its blocks out on these, m."""

OF_KIND: dict[str, Callable[..., Any]] = {}
"""By the name of the cfg's class."""


def _as(kind: str, cfg: Any) -> Any:
    """A cfg of the core's with the same values. A project's need not derive from the stock one."""
    cls = getattr(core, kind)
    patch = cls(**{each.name: getattr(cfg, each.name) for each in dataclasses.fields(cls) if hasattr(cfg, each.name)})
    validate(patch)
    return patch


def _generator() -> np.random.Generator:
    return np.random.default_rng(np.random.randint(2**31))


def _heights(kind: str) -> Callable[..., Any]:
    def heights(difficulty: float, cfg: Any) -> Any:
        pitch, patch = cfg.horizontal_scale, _as(kind, cfg)
        rows, columns = (round(side / pitch) for side in cfg.size)
        steps = np.rint(patch.heights((rows, columns), pitch, difficulty, _generator())).astype(np.int16)
        if versions.is_2x():
            return steps
        x, y, reach = rows // 2, columns // 2, max(int(START_RADIUS / pitch), 1)
        near = steps[max(x - reach, 0) : x + reach, max(y - reach, 0) : y + reach]
        start = steps[x, y] if hasattr(patch, "platform_width") else near.max()
        return steps, np.array([(rows - 1) * pitch / 2, (columns - 1) * pitch / 2, start * cfg.vertical_scale])

    return heights


def _meshes(kind: str | None) -> Callable[..., Any]:
    def meshes(difficulty: float, cfg: Any) -> tuple[list[trimesh.Trimesh], np.ndarray]:
        along, across = (round(side / CELL) for side in cfg.size)
        patch = cfg if kind is None else _as(kind, cfg)
        corners, origin = patch.generate(Patch((along, across), CELL), difficulty, _generator())
        places = np.indices((along, across))[..., None] + np.array([[0, 1, 0, 1], [0, 0, 1, 1]])[:, None, None]
        points = np.stack([*(places * CELL), corners], axis=-1).reshape(-1, 3)
        faces = np.arange(len(points)).reshape(-1, 4)[:, [0, 3, 2, 0, 1, 3]].reshape(-1, 3)
        return [trimesh.Trimesh(points, faces, process=False)], origin + np.append(np.divide(cfg.size, 2), 0)

    return meshes


def _publish(name: str, function: Callable[..., Any], *kinds: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__, globals()[name] = __name__, function
    OF_KIND.update(dict.fromkeys(kinds, function))


for _name, _kinds in {
    "random_uniform": "RandomUniform",
    "pyramid_sloped": "PyramidSloped InvertedPyramidSloped",
    "discrete_obstacles": "DiscreteObstacles",
    "wave": "Wave",
    "stepping_stones": "SteppingStones",
}.items():
    _classes = [f"Hf{each}TerrainCfg" for each in _kinds.split()]
    _publish(f"{_name}_terrain", height_field_to_mesh(_heights(_classes[0])), *_classes)
for _name in "inverted_pyramid_stairs random_grid rails pit box gap floating_ring star".split():
    _class = f"Mesh{_name.title().replace('_', '')}TerrainCfg"
    _publish(f"{_name}_terrain", _meshes(_class), _class)
_publish("flat_terrain", _meshes("MeshPlaneTerrainCfg"), "MeshPlaneTerrainCfg")
_publish("mesh_file_terrain", _meshes("MeshFileTerrainCfg"), "MeshFileTerrainCfg")
_REPEATED = [f"MeshRepeated{each}TerrainCfg" for each in ("Boxes", "Cylinders", "Pyramids")]
_publish("repeated_objects_terrain", _meshes(None), *_REPEATED)


def _stairs(difficulty: float, cfg: Any) -> Any:
    """Isaac Lab has two functions of this name. The cfg says which is meant."""
    if hasattr(cfg, "vertical_scale"):
        return height_field_to_mesh(_heights("HfPyramidStairsTerrainCfg"))(difficulty, cfg)
    return _meshes("MeshPyramidStairsTerrainCfg")(difficulty, cfg)


_stairs.__wrapped__ = _heights("HfPyramidStairsTerrainCfg")  # type: ignore[attr-defined]
_publish(
    "pyramid_stairs_terrain", _stairs, *(f"{each}PyramidStairsTerrainCfg" for each in ("Mesh", "Hf", "HfInverted"))
)

__all__ = [name for name in dir() if name.endswith("_terrain")]
