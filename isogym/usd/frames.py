"""The model's poses, to and from USD's row-vector types."""

from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom

from isogym.model import axis_frame, pose_matrix, pose_vector

__all__ = ["axis_frame", "gf_pose", "place", "pose_matrix", "pose_vector", "quat_xyzw", "world_pose"]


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


def gf_pose(pose: np.ndarray) -> tuple[Gf.Vec3f, Gf.Quatf]:
    x, y, z, *imaginary, real = pose_vector(pose).tolist()
    return Gf.Vec3f(x, y, z), Gf.Quatf(real, *imaginary)


def place(prim: Usd.Prim, pose: np.ndarray) -> None:
    """Give a new prim its pose in its parent. What is at its default is left out."""
    position, orientation = gf_pose(pose)
    if pose[:3, 3].any():
        UsdGeom.Xformable(prim).AddTranslateOp(UsdGeom.XformOp.PrecisionFloat).Set(position)
    if not np.allclose(pose[:3, :3], np.eye(3), rtol=0, atol=1e-9):
        UsdGeom.Xformable(prim).AddOrientOp().Set(orientation)
