"""`isaaclab.cloner`. Every env has the same assets, and the engine clones them."""

from typing import Any

import numpy as np

from isogym.isaaclab import unsupported
from isogym.isaaclab.settings import CLONING, inert, refused
from isogym.isaaclab.terrains.grid import grid_origins
from isogym.isaaclab.utils.configclass import configclass

SAME_ENVS = "Every env has the same assets. Spawn them all, and park those that an env does not need."


@configclass
class CloneCfg:
    clone_strategy: Any = inert(None, CLONING)
    clone_combinations: list[Any] = refused([], SAME_ENVS)
    clone_template: str = refused("/World/envs/env_{}", "Envs lie at /World/envs/env_N.")
    replicate_physics: bool = inert(True, CLONING)


InclusionSet = unsupported.refused_cfg("InclusionSet", SAME_ENVS)


def grid_transforms(count: int, spacing: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the xyzw orientations of a grid of envs."""
    return grid_origins(count, spacing), np.tile(np.array([0, 0, 0, 1], np.float32), (count, 1))


def _namespace(name: str, functions: str) -> Any:
    members = {each: unsupported.refused(f"cloner.{name}.{each}", unsupported.ONE_ENV) for each in functions.split()}
    return type(name, (), members)


path = _namespace("path", "get_asset_prototype_paths get_asset_prototypes get_world_prototype_asset_templates match")
query = _namespace("query", "get_asset_prototype_unique_world_index")
