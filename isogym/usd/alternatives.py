"""A spawner that gives the envs different files or shapes."""

import contextlib
from collections.abc import Iterator

from pxr import Sdf, Usd, UsdGeom

from isogym.configs.base import MISSING, configclass
from isogym.errors import ConfigError
from isogym.usd.mjc.values import relate, targets
from isogym.usd.spawners import BodySpawnerCfg, Vec3

_ALTERNATIVES = "isogym:alternatives"
_SHELF = Sdf.Path("/isogym_alternatives")


@configclass
class MultiAssetCfg(BodySpawnerCfg):
    """Env `i` gets `assets[i % len(assets)]`, with its links, colliders, looks, masses, and joints' limits and gains.

    They share a joint tree, whose names are the first's. This cfg's own properties apply to all.
    """

    assets: list[BodySpawnerCfg] = MISSING
    """The spawners that the envs take in turn."""

    def check(self) -> None:
        if not self.assets or any(
            not isinstance(each, BodySpawnerCfg) or isinstance(each, MultiAssetCfg) for each in self.assets
        ):
            raise ConfigError("assets must be a list of one or more spawners of a file or a shape.")

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        first = self.apply_properties(self.assets[0].define(stage, path))
        others = [
            self.apply_properties(cfg.spawn(stage, alternative_path(path, number)))
            for number, cfg in enumerate(self.assets[1:], start=1)
        ]
        set_alternatives(first, others)
        return first

    def _place(self, prim: Usd.Prim, position: Vec3, xyzw: tuple[float, ...]) -> None:
        with alternatives_of(prim) as others:
            for each in (prim, *others):
                super()._place(each, position, xyzw)


def alternative_path(entity: Sdf.Path, number: int) -> str:
    """Where to spawn one of an entity's further assets."""
    return str(_SHELF.AppendPath(entity.MakeRelativePath("/")).AppendChild(f"asset_{number}"))


def set_alternatives(entity: Usd.Prim, others: list[Usd.Prim]) -> None:
    """Make these what envs 1, 2 and so on have in its place. Each was spawned at its `alternative_path`."""
    around = UsdGeom.XformCache().GetParentToWorldTransform(entity)
    for other in others:
        UsdGeom.Xformable(other.GetParent()).MakeMatrixXform().Set(around)
        other.SetActive(False)  # so that nothing else takes it for a part of the scene
    relate(entity, _ALTERNATIVES, others)


def is_alternative(prim: Usd.Prim) -> bool:
    return prim.GetPath().HasPrefix(_SHELF)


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
