"""Prim paths, and queries of the stage. It holds one env, so a pattern for every env finds the first."""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom

from isogym.errors import UnsupportedError
from isogym.isaaclab import notices, versions
from isogym.isaaclab.sim.context import current
from isogym.isaaclab.utils.quaternions import from_core, to_core
from isogym.model import pose_vector
from isogym.sim.cloner import ENVS_PATH, PROTOTYPE_PATH
from isogym.usd.frames import world_pose

ENV_REGEX = f"{ENVS_PATH}/env_{'.*' if versions.is_2x() else '[^/]+'}"
_EVERY_ENV = re.compile(rf"\{{ENV_REGEX_NS\}}|{ENVS_PATH}/env_(\.[*+]|\[\^/\][*+]|\\d\+|\[0-9\]\+|\*|\{{\}})")

Predicate = Callable[[Usd.Prim], bool]


def in_first_env(path: str) -> str:
    """A path or pattern that stands for every env, as it is in the first."""
    return _EVERY_ENV.sub(PROTOTYPE_PATH, path)


def split_path_expr(path_expr: str) -> list[str]:
    """The parts of a pattern between its slashes, but for those inside brackets."""
    return re.findall(r"(?:\[[^\]]*\]|\([^)]*\)|[^/])+", path_expr)


def get_current_stage(fabric: bool = False) -> Usd.Stage:
    return current().stage


def use_stage(stage: Usd.Stage) -> contextlib.AbstractContextManager[None]:
    """A simulation has only its own stage."""
    return contextlib.nullcontext()


def get_prim_at_path(prim_path: str, fabric: bool = False) -> Usd.Prim:
    return get_current_stage().GetPrimAtPath(in_first_env(prim_path))


def is_prim_path_valid(prim_path: str, fabric: bool = False) -> bool:
    return bool(get_prim_at_path(prim_path))


def find_matching_prims(prim_path_regex: str, stage: Usd.Stage | None = None) -> list[Usd.Prim]:
    """Each part of the pattern matches one name."""
    if not in_first_env(prim_path_regex).startswith("/"):
        raise ValueError(f"The prim path {prim_path_regex!r} must start with '/'.")
    prims = [(stage or get_current_stage()).GetPseudoRoot()]
    for part in split_path_expr(in_first_env(prim_path_regex)):
        prims = [child for prim in prims for child in prim.GetAllChildren() if re.fullmatch(part, child.GetName())]
    return prims


def find_matching_prim_paths(prim_path_regex: str, stage: Usd.Stage | None = None) -> list[str]:
    return [str(prim.GetPath()) for prim in find_matching_prims(prim_path_regex, stage)]


def find_first_matching_prim(prim_path_regex: str, stage: Usd.Stage | None = None) -> Usd.Prim | None:
    return next(iter(find_matching_prims(prim_path_regex, stage)), None)


def get_all_matching_child_prims(
    prim_path: Any,
    predicate: Predicate = lambda _: True,
    depth: int | None = None,
    stage: Usd.Stage | None = None,
    traverse_instance_prims: bool = True,
) -> list[Usd.Prim]:
    """Among a prim and its descendants, breadth-first, down to `depth` levels below it."""
    root = (stage or get_current_stage()).GetPrimAtPath(in_first_env(str(prim_path)))
    if not root:
        raise ValueError(f"There is no prim at {prim_path}.")
    prims = sorted(Usd.PrimRange(root, Usd.TraverseInstanceProxies()), key=_level)
    return [prim for prim in prims if (depth is None or _level(prim) - _level(root) <= depth) and predicate(prim)]


def _level(prim: Usd.Prim) -> int:
    return prim.GetPath().pathElementCount


def get_first_matching_child_prim(
    prim_path: Any, predicate: Predicate, stage: Usd.Stage | None = None, traverse_instance_prims: bool = True
) -> Usd.Prim | None:
    return next(iter(get_all_matching_child_prims(prim_path, predicate, stage=stage)), None)


def resolve_prim_pose(prim: Usd.Prim, ref_prim: Usd.Prim | None = None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The position and quaternion that the stage gives a prim, in the env's frame or in `ref_prim`'s."""
    frame = np.eye(4) if ref_prim is None else world_pose(ref_prim)[0]
    pose = pose_vector(np.linalg.inv(frame) @ world_pose(prim)[0]).tolist()
    return tuple(pose[:3]), tuple(from_core(pose[3:]))


def resolve_prim_scale(prim: Usd.Prim) -> tuple[float, ...]:
    """With its ancestors' scales."""
    matrix = np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(Usd.TimeCode.Default()))
    return tuple(np.linalg.norm(matrix[:3, :3], axis=1).tolist())


def create_prim(
    prim_path: str,
    prim_type: str = "Xform",
    position: Any = None,
    translation: Any = None,
    orientation: Any = None,
    scale: Any = None,
    usd_path: str | None = None,
    semantic_label: str | None = None,
    semantic_type: str = "class",
    attributes: dict[str, Any] | None = None,
    stage: Usd.Stage | None = None,
) -> Usd.Prim:
    """A new prim. `position` is in the env's frame, and `translation` in its parent's."""
    if usd_path is not None:
        raise UnsupportedError("create_prim takes no usd_path here. Spawn a UsdFileCfg, which uses the asset map.")
    if semantic_label is not None:
        notices.accept("create_prim's semantic_label", "segmentation numbers the prims")
    stage, path = stage or get_current_stage(), in_first_env(prim_path)
    if stage.GetPrimAtPath(path):
        raise ValueError(f"There is already a prim at {path}.")
    prim = stage.DefinePrim(path, prim_type)
    for name, value in (attributes or {}).items():
        prim.GetAttribute(name).Set(value)
    if prim.IsA(UsdGeom.Xformable):
        transform = Gf.Transform()
        place = translation if position is None else position
        transform.SetTranslation(Gf.Vec3d(*map(float, (0, 0, 0) if place is None else place)))
        transform.SetScale(Gf.Vec3d(*map(float, (1, 1, 1) if scale is None else scale)))
        if orientation is not None:
            x, y, z, w = map(float, to_core(orientation))
            transform.SetRotation(Gf.Rotation(Gf.Quatd(w, x, y, z).GetNormalized()))
        matrix = transform.GetMatrix()
        if position is not None:
            matrix *= UsdGeom.Xformable(prim).ComputeParentToWorldTransform(Usd.TimeCode.Default()).GetInverse()
        UsdGeom.Xformable(prim).MakeMatrixXform().Set(matrix)
    return prim


def clone(func: Callable[..., Usd.Prim]) -> Callable[..., Usd.Prim]:
    """Decorates a spawner, so that it takes a pattern for every env and writes the first."""
    return functools.wraps(func)(lambda path, *args, **kwargs: func(in_first_env(str(path)), *args, **kwargs))


__all__ = [
    "clone",
    "create_prim",
    "find_first_matching_prim",
    "find_matching_prim_paths",
    "find_matching_prims",
    "get_all_matching_child_prims",
    "get_current_stage",
    "get_first_matching_child_prim",
    "get_prim_at_path",
    "is_prim_path_valid",
    "resolve_prim_pose",
    "resolve_prim_scale",
    "split_path_expr",
    "use_stage",
]
