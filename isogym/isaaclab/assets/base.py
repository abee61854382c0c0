"""What every asset has: a prim, and for those with a state, the core's asset."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from pxr import UsdGeom

from isogym import assets as core_assets
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, LifecycleError
from isogym.isaaclab import notices
from isogym.isaaclab.settings import review
from isogym.isaaclab.sim.context import current
from isogym.isaaclab.sim.properties import bodies_under
from isogym.isaaclab.sim.stage import in_first_env
from isogym.isaaclab.utils.string import resolve_matching_names
from isogym.sim import PhysicsEvent, ProxyArray
from isogym.sim.capture import constant

VIEW_ORDER = -5
"""After the core's assets and sensors, and before users' callbacks."""


class Entity:
    """A view over `core`, an asset or a sensor. Its `data` exists from the first `sim.reset()`."""

    core: Any
    has_debug_vis_implementation = False

    def _attach(self, cfg: Any) -> None:
        self.cfg, self._sim = cfg, current()
        self.device = self._device = self._sim.device
        self._built_data: Any = None
        self._sim.core.physics_manager.register_callback(self._on_model_init, PhysicsEvent.MODEL_INIT, VIEW_ORDER)

    def _on_model_init(self, _: object) -> None:
        self._built_data = self._make_data()

    def _make_data(self) -> Any:
        raise NotImplementedError

    @property
    def data(self) -> Any:
        if self._built_data is None:
            raise LifecycleError(f"This {type(self).__name__} has no data before the first sim.reset().")
        return self._built_data

    _data = data

    @property
    def is_initialized(self) -> bool:
        return self._built_data is not None

    @property
    def num_instances(self) -> int:
        return self._sim.core.num_envs

    @cached_property
    def _ALL_INDICES(self) -> torch.Tensor:
        return constant(range(self.num_instances), self.device)

    def set_debug_vis(self, debug_vis: bool) -> bool:
        if debug_vis:
            notices.accept(f"{type(self).__name__}.debug_vis", "it has no markers")
        return False

    def _find(
        self, keys: str | Sequence[str], names: Sequence[str], preserve_order: bool, as_proxy: bool = False
    ) -> tuple[Any, list[str]]:
        ids, found = resolve_matching_names(keys, names, preserve_order)
        return ProxyArray.from_torch(
            torch.tensor(ids, dtype=torch.int32, device=self.device)
        ) if as_proxy else ids, found


def spawn(cfg: Any) -> Any:
    """Check an asset's cfg, run its spawner, and return its prim."""
    cfg.validate()
    review(cfg)
    path, start = in_first_env(cfg.prim_path), cfg.init_state
    if cfg.spawn is not None:
        resolve_type(cfg.spawn.func)(path, cfg.spawn, translation=start.pos, orientation=start.rot)
    if not (prim := current().stage.GetPrimAtPath(path)):
        raise ConfigError(f"There is no prim at {cfg.prim_path}. Give the asset's cfg a `spawn`.")
    return prim


class Asset:
    """A prim whose state no task reads: the ground, a light or a prop. A prop with bodies is simulated all the same."""

    def __init__(self, cfg: Any) -> None:
        self.cfg, self.prim = cfg, spawn(cfg)
        sim, path = current().core, str(self.prim.GetPath())
        self.prim_paths = [path]
        is_taken = any(self.prim.GetPath().HasPrefix(each.prim_path) for each in sim.articulations)
        if cfg.spawn is not None and bodies_under(self.prim) and not is_taken:
            core_assets.Articulation(core_assets.ArticulationCfg(prim_path=path))

    def set_visibility(self, visible: bool, env_ids: Any = None) -> None:
        """On the stage, for every env."""
        image = UsdGeom.Imageable(self.prim)
        image.MakeVisible() if visible else image.MakeInvisible()
