"""Poses as 4x4 matrices that act on column vectors, to and from USD's row-vector types."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom


def pose_matrix(position: Sequence[float] = (0, 0, 0), xyzw: Sequence[float] = (0, 0, 0, 1)) -> np.ndarray:
    x, y, z, w = map(float, xyzw)
    pose = np.eye(4)
    pose[:3, :3] = np.array(Gf.Matrix3d(Gf.Quatd(w, x, y, z).GetNormalized())).T
    pose[:3, 3] = position
    return pose


def pose_vector(pose: np.ndarray) -> np.ndarray:
    """Position, then an xyzw quaternion."""
    return np.array([*pose[:3, 3], *quat_xyzw(Gf.Matrix4d(pose.T.copy()).ExtractRotationQuat())])


def quat_xyzw(quat: Any) -> tuple[float, ...]:
    return (*quat.GetImaginary(), quat.GetReal())


def world_pose(prim: Usd.Prim) -> tuple[np.ndarray, np.ndarray]:
    """A prim's rigid pose in the world, and the scale along each of its axes."""
    pose = np.array(UsdGeom.Imageable(prim).ComputeLocalToWorldTransform(Usd.TimeCode.Default())).T
    scale = np.linalg.norm(pose[:3, :3], axis=0)
    if np.linalg.det(pose[:3, :3]) < 0:
        scale[0] *= -1
    pose[:3, :3] /= np.where(scale == 0, 1, scale)
    return pose, scale
