"""The kinds of ground: the core's cfgs, with the fields that Isaac Lab adds to each."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh

from isogym import scene as core
from isogym.configs.base import resolve_type
from isogym.errors import UnsupportedError
from isogym.isaaclab import versions
from isogym.isaaclab.asset_map import resolve_asset
from isogym.isaaclab.settings import inert
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.scene.height_field_patches import height_field_mesh


@configclass
class FlatPatchSamplingCfg(core.FlatPatchSamplingCfg):
    """Level spots to find on each patch."""


@configclass
class SubTerrainBaseCfg:
    """`function(difficulty, cfg)` gives meshes and an origin. They are sampled from above, so nothing may overhang."""

    function: Any = MISSING
    proportion: float = 1.0
    size: tuple[float, float] = (10.0, 10.0)
    """The generator sets it."""
    flat_patch_sampling: dict[str, Any] | None = None
    convert_to_heightfield: bool = inert(False, "all ground is a height field")


@configclass
class HfTerrainBaseCfg(SubTerrainBaseCfg):
    """The generator sets the scales and the threshold."""

    border_width: float = 0.0
    horizontal_scale: float = 0.1
    vertical_scale: float = 0.005
    slope_threshold: float | None = None


def _stock(name: str, base: type) -> Any:
    """With no `function`, the core builds it."""
    members: dict[str, Any] = {"__module__": __name__, "__doc__": getattr(core, name).__doc__, "function": None}
    if "Repeated" in name:
        members |= {"object_type": None, "max_height_noise": None}
        members["ObjectCfg"] = configclass(
            type("ObjectCfg", (getattr(core, name).ObjectCfg,), {"__module__": __name__})
        )
    return configclass(type(name, (getattr(core, name), base), members))


for _kind in """RandomUniform PyramidSloped InvertedPyramidSloped PyramidStairs InvertedPyramidStairs DiscreteObstacles
Wave SteppingStones""".split():
    globals()[f"Hf{_kind}TerrainCfg"] = _stock(f"Hf{_kind}TerrainCfg", HfTerrainBaseCfg)
for _kind in """Plane PyramidStairs InvertedPyramidStairs RandomGrid Rails Pit Box Gap FloatingRing Star File
RepeatedBoxes RepeatedCylinders RepeatedPyramids""".split():
    globals()[f"Mesh{_kind}TerrainCfg"] = _stock(f"Mesh{_kind}TerrainCfg", SubTerrainBaseCfg)


def core_patch(cfg: Any, generator: Any) -> core.PatchCfg:
    """As Isaac Lab does, this writes the generator's size and scales into `cfg`."""
    cfg.size = generator.size
    if isinstance(cfg, HfTerrainBaseCfg):
        cfg.horizontal_scale, cfg.vertical_scale = generator.horizontal_scale, generator.vertical_scale
        cfg.slope_threshold = generator.slope_threshold
    if cfg.function is not None:
        function = resolve_type(cfg.function)
        return core.MeshFunctionTerrainCfg(
            proportion=cfg.proportion,
            flat_patch_sampling=cfg.flat_patch_sampling,
            function=lambda difficulty, size, rng: function(difficulty, cfg.copy()),
        )
    patch = cfg.copy()
    if isinstance(patch, core.HfTerrainBaseCfg):
        patch.origin_at_highest = versions.is_2x()
    if isinstance(patch, core.MeshFileTerrainCfg):
        patch.mesh_path = resolve_asset(patch.mesh_path).path
    if getattr(cfg, "object_type", None) is not None:
        raise UnsupportedError("For another object_type, use MeshRepeatedBoxes, Cylinders or PyramidsTerrainCfg.")
    if noise := getattr(cfg, "max_height_noise", None):
        patch.abs_height_noise = (-noise, noise)
    return patch


def convert_height_field_to_mesh(
    height_field: np.ndarray, horizontal_scale: float, vertical_scale: float, slope_threshold: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Points and triangles, from `[x, y]` heights in steps of `vertical_scale`."""
    return height_field_mesh(height_field * vertical_scale, horizontal_scale, slope_threshold)


def height_field_to_mesh(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function that gives the heights inside the border, and in 3.0 an origin, into one that gives a mesh."""

    @functools.wraps(function)
    def meshed(difficulty: float, cfg: Any) -> tuple[list[trimesh.Trimesh], np.ndarray]:
        pitch, size = cfg.horizontal_scale, cfg.size
        border = int(cfg.border_width / pitch) + 1
        inner = tuple((int(side / pitch) + 1 - 2 * border) * pitch for side in size)
        result = function(difficulty, cfg.replace(size=inner))
        heights = np.pad(np.asarray(result[0] if isinstance(result, tuple) else result).astype(np.int16), border)
        if isinstance(result, tuple):
            origin = np.add(result[1], [border * pitch, border * pitch, 0.0])
        else:
            middle = tuple(slice(max(int((side / 2 - 1) / pitch), 0), int((side / 2 + 1) / pitch)) for side in size)
            origin = np.array([size[0] / 2, size[1] / 2, heights[middle].max() * cfg.vertical_scale])
        mesh = convert_height_field_to_mesh(heights, pitch, cfg.vertical_scale, cfg.slope_threshold)
        return [trimesh.Trimesh(*mesh, process=False)], origin

    return meshed


__all__ = [name for name in dir() if name.endswith("Cfg")] + ["convert_height_field_to_mesh", "height_field_to_mesh"]
