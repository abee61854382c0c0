"""Spawners of a file with several robots and objects, of which each becomes an entity."""

import contextlib
import contextvars
import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from isogym.configs import validate
from isogym.configs.base import MISSING, configclass
from isogym.errors import ConfigError
from isogym.model import MUJOCO_COMPLIANCE, Compliance, SceneModel
from isogym.usd.account import Account
from isogym.usd.attributes import authored, is_as_mujoco
from isogym.usd.files import FileCfg
from isogym.usd.forest import Forest
from isogym.usd.mjc.values import relate
from isogym.usd.parser import FILE, TOP, naming_file, parse_stage
from isogym.usd.scenery import WHOLE_FILE, keep_everything
from isogym.usd.schemas import NAME, RigidBodyMaterialCfg, name_of, set_attribute
from isogym.usd.spawners import SpawnerCfg, new_stage

_reused: contextvars.ContextVar["WholeFile | None"] = contextvars.ContextVar("reused", default=None)


@configclass
class SceneFileCfg(FileCfg):
    """All of a file: its floor, its scenery and every tree of bodies. Each tree needs an entity with a `TreeCfg`."""

    conventions: Literal["isogym", "mujoco"] = dataclasses.field(default="mujoco", kw_only=True)

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        if (whole := _reused.get()) is None or whole.cfg != self:
            return super().define(stage, path)
        Sdf.CopySpec(whole.stage.GetRootLayer(), whole.root.GetPath(), stage.GetEditTarget().GetLayer(), path)
        Account.load(prim := stage.GetPrimAtPath(path)).warn(self.file().name)
        return prim

    def _choose_bodies(self, root: Usd.Prim, ignored: list[str], account: Account) -> None:
        set_attribute(root, WHOLE_FILE, True)
        keep_everything(root, ignored)
        if root.HasAPI(UsdPhysics.RigidBodyAPI) and not authored(root, NAME):  # it has lost its name to the entity's
            set_attribute(root, NAME, root.GetPrimStack()[-1].name)


@configclass
class TreeCfg(SpawnerCfg):
    """One tree of a `SceneFileCfg` that is spawned before it. The links' prims stay under the file's."""

    link: str = MISSING
    """The path of the tree's first link, relative to this entity's own prim, as in "../file/torso"."""

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        is_valid = bool(Sdf.Path.IsValidPathString(self.link))
        root = link = stage.GetPrimAtPath(Sdf.Path(self.link).MakeAbsolutePath(path)) if is_valid else None
        while root and not authored(root, WHOLE_FILE):
            root = root.GetParent()
        if not (root and link):
            raise ConfigError(f"{path}: {self.link!r} is no link of a SceneFileCfg that is spawned before it.")
        prim = UsdGeom.Xform.Define(stage, path).GetPrim()
        relate(prim, FILE, [root])
        relate(prim, TOP, [link])
        return prim


@dataclass(frozen=True)
class Tree:
    name: str
    """Its first link's, with a number if another tree has it too."""
    link: str
    """That link's path, relative to the file's root."""
    has_joints: bool

    def spawner(self, file: str) -> TreeCfg:
        """For an entity beside the file's prim, which has this name."""
        return TreeCfg(f"../{file}/{self.link}".removesuffix("/."))


def find_trees(root: Usd.Prim) -> list[Tree]:
    """Of a spawned `SceneFileCfg`, in the file's order."""
    trees: list[Tree] = []
    with naming_file(root):
        forest = Forest(root)
    for top in forest.tops():
        stem, taken = name_of(forest.bodies[top]), {each.name for each in trees}
        name = next(each for each in (stem, *(f"{stem}_{i}" for i in range(1, len(taken) + 1))) if each not in taken)
        trees.append(Tree(name, str(top.MakeRelativePath(root.GetPath())), bool(forest.joints(forest.members(top)))))
    return trees


@dataclass
class WholeFile:
    """A file on a stage of its own."""

    stage: Usd.Stage
    root: Usd.Prim
    trees: list[Tree]
    cfg: SceneFileCfg

    @classmethod
    def open(cls, cfg: SceneFileCfg) -> "WholeFile":
        validate(cfg)
        root = cfg.spawn(stage := new_stage(), "/World/file")
        return cls(stage, root, find_trees(root), cfg)

    @contextlib.contextmanager
    def reused(self) -> Iterator[None]:
        """Within the block, its cfg spawns a copy of these prims, and reads nothing."""
        token = _reused.set(self)
        try:
            yield
        finally:
            _reused.reset(token)

    @functools.cached_property
    def model(self) -> SceneModel:
        """What `parse` gave first."""
        return self.parse()

    def parse(self) -> SceneModel:
        """Its articulations are in the order of `trees`."""
        paths = [f"/World/tree_{index}" for index in range(len(self.trees))]
        for path, tree in zip(paths, self.trees, strict=True):
            if not self.stage.GetPrimAtPath(path):
                tree.spawner("file").spawn(self.stage, path)
        softness = MUJOCO_COMPLIANCE if is_as_mujoco(self.root) else Compliance()
        return parse_stage(self.stage, paths, RigidBodyMaterialCfg(), softness, softness)
