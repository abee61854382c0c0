"""`MjcKeyframe` prims. Their parent's relationships say what each number belongs to."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.model import Keyframe, pose_matrix
from isogym.usd.attributes import target_paths
from isogym.usd.frames import world_pose
from isogym.usd.mjc.values import number, numbers
from isogym.usd.schemas import name_of

JOINTS, MOCAPS, ACTUATORS, ACTIVATED = (f"isogym:{each}" for each in ("joints", "mocaps", "actuators", "activated"))
"""A floating body stands for its free joint."""
SIZES = "isogym:positionCounts"
"""For each of `JOINTS`: 1, or 4 for a ball, or 7 for a floating body."""


def parse_keyframe(prim: Usd.Prim) -> Keyframe | None:
    """None for one that does not say whose numbers it has. What is no longer on the stage is left out."""
    scope, stage = prim.GetParent(), prim.GetStage()
    if not scope.HasAttribute(SIZES):
        return None
    key, (origin, scale) = Keyframe(name_of(prim), number(prim, "isogym:time")), world_pose(scope.GetParent())

    def rows(name: str, owners: str, sizes: list[int] | int) -> Iterator[tuple[Sdf.Path, np.ndarray]]:
        paths, values = target_paths(scope, owners), np.array(numbers(prim, name))
        counts = [sizes] * len(paths) if isinstance(sizes, int) else sizes
        if len(values) and (len(values) != sum(counts) or len(counts) != len(paths)):
            raise ConfigError(f"{prim.GetPath()}: {name} has {len(values)} numbers, and needs {sum(counts)}.")
        parts = np.split(values, list(itertools.accumulate(counts))) if len(values) else []
        for path, part in zip(paths, parts, strict=False):
            if (owner := stage.GetPrimAtPath(path)) and owner.IsActive():
                yield path, part

    def pose(values: np.ndarray) -> np.ndarray:
        return origin @ pose_matrix(values[:3] * scale, np.roll(values[3:], -1))

    sizes = [int(each) for each in numbers(scope, SIZES)]
    for path, values in rows("mjc:qpos", JOINTS, sizes):
        if len(values) == 7:
            key.root_poses[str(path)] = pose(values)
        else:
            key.joint_pos[str(path)] = tuple((_rotation_vector(values) if len(values) == 4 else values).tolist())
    for path, values in rows("mjc:qvel", JOINTS, [max(each - 1, 1) for each in sizes]):
        if len(values) == 6:
            axes = key.root_poses.get(str(path), world_pose(stage.GetPrimAtPath(path))[0])[:3, :3]
            key.root_velocities[str(path)] = tuple(np.r_[origin[:3, :3] @ values[:3], axes @ values[3:]].tolist())
        else:
            key.joint_vel[str(path)] = tuple(values.tolist())
    for (path, position), (_, turn) in zip(rows("mjc:mpos", MOCAPS, 3), rows("mjc:mquat", MOCAPS, 4), strict=False):
        if stage.GetPrimAtPath(path).HasAPI(UsdPhysics.RigidBodyAPI):
            key.root_poses[str(path)] = pose(np.r_[position, turn])
    key.controls = {str(path): float(value[0]) for path, value in rows("mjc:ctrl", ACTUATORS, 1)}
    key.activations = {str(path): float(value[0]) for path, value in rows("mjc:act", ACTIVATED, 1)}
    return key


def _rotation_vector(wxyz: np.ndarray) -> np.ndarray:
    sine, sign = np.linalg.norm(wxyz[1:]), math.copysign(1, wxyz[0])
    return wxyz[1:] * (2 * sign * math.atan2(sine, abs(wxyz[0])) / sine if sine else 0.0)
