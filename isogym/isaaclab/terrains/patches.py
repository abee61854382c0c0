"""The kinds of ground: the core's cfgs, with the fields that Isaac Lab adds to each."""

from typing import Any

import numpy as np

from isogym import scene as core
from isogym.configs import configclass as core_configclass
from isogym.configs.base import resolve_type
from isogym.errors import UnsupportedError
from isogym.isaaclab import versions
from isogym.isaaclab.asset_map import resolve_asset
from isogym.isaaclab.settings import inert
from isogym.isaaclab.terrains.functions import OF_KIND
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.scene.mesh_sampling import sample_from_above
from isogym.scene.terrain_patches import Generated, Patch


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
    """While it keeps its `function`, the core builds it."""
    members: dict[str, Any] = {
        "__module__": __name__,
        "__doc__": getattr(core, name).__doc__,
        "function": OF_KIND[name],
    }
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


@core_configclass
class _HeightFieldMeshCfg(core.MeshFunctionTerrainCfg):
    """Points that move to make walls leave slits at the rim and slight overhangs, neither of which is meant."""

    def generate(self, patch: Patch, difficulty: float, rng: np.random.Generator) -> Generated:
        meshes, origin = self.function(difficulty, patch.size, rng)
        triangles = np.concatenate([each.triangles for each in meshes])
        corners = sample_from_above(triangles, patch.cells, patch.cell_size, 0.0, fill_overhangs=True)
        return corners, np.subtract(origin, [patch.size[0] / 2, patch.size[1] / 2, 0.0])


def core_patch(cfg: Any, generator: Any) -> core.PatchCfg:
    """As Isaac Lab does, this writes the generator's size and scales into `cfg`."""
    cfg.size = generator.size
    if isinstance(cfg, HfTerrainBaseCfg):
        cfg.horizontal_scale, cfg.vertical_scale = generator.horizontal_scale, generator.vertical_scale
        cfg.slope_threshold = generator.slope_threshold
    function = resolve_type(cfg.function)
    stock = next((each.__name__ for each in type(cfg).__mro__ if each.__module__ == __name__), "")
    if function is not OF_KIND.get(stock):
        kind = _HeightFieldMeshCfg if isinstance(cfg, HfTerrainBaseCfg) else core.MeshFunctionTerrainCfg
        return kind(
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


__all__ = [name for name in dir() if name.endswith("Cfg") and name[0] != "_"]
