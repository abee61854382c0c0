"""A spawner that gives the envs different files or shapes."""

import contextlib
from collections.abc import Iterator

from pxr import Sdf, Usd

from isogym.configs.base import MISSING, configclass
from isogym.errors import ConfigError
from isogym.usd.mjc.values import relate, targets
from isogym.usd.spawners import BodySpawnerCfg

_ALTERNATIVES = "isogym:alternatives"
_SHELF = Sdf.Path("/isogym_alternatives")


@configclass
class MultiAssetCfg(BodySpawnerCfg):
    """Env `i` gets `assets[i % len(assets)]`, with its colliders, looks, masses, and joints' limits and gains.

    They share a joint tree, whose names and start pose are the first's. This cfg's own properties apply to all.
    """

    assets: list[BodySpawnerCfg] = MISSING

    def check(self) -> None:
        if not self.assets or any(
            not isinstance(each, BodySpawnerCfg) or isinstance(each, MultiAssetCfg) for each in self.assets
        ):
            raise ConfigError("assets must be a list of one or more spawners of a file or a shape.")

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        first, others = self.apply_properties(self.assets[0].define(stage, path)), []
        for number, cfg in enumerate(self.assets[1:], start=1):
            place = _SHELF.AppendPath(path.MakeRelativePath("/")).AppendChild(f"asset_{number}")
            others.append(self.apply_properties(cfg.spawn(stage, str(place))))
            others[-1].SetActive(False)  # so that nothing else takes it for a part of the scene
        relate(first, _ALTERNATIVES, others)
        return first


def has_alternatives(entity: Usd.Prim) -> bool:
    return bool(entity and entity.HasRelationship(_ALTERNATIVES))


@contextlib.contextmanager
def alternatives_of(entity: Usd.Prim) -> Iterator[list[Usd.Prim]]:
    """The roots of all but the first, which can be read until the block ends."""
    roots = targets(entity, _ALTERNATIVES) if entity else []
    try:
        for root in roots:
            root.SetActive(True)
        yield roots
    finally:
        for root in roots:
            root.SetActive(False)
