"""Poses as 4x4 matrices that act on column vectors, to and from USD's row-vector types."""

from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom


def pose_matrix(position: Any = (0, 0, 0), xyzw: Any = (0, 0, 0, 1)) -> np.ndarray:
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


def axis_frame(axis: Any, position: Any = (0, 0, 0)) -> tuple[np.ndarray, int]:
    """A frame, and which of its axes lies along `axis`. It is turned only if it must be."""
    axis = np.divide(axis, np.linalg.norm(axis))
    nearest = int(np.argmax(axis))
    turn = Gf.Rotation(Gf.Vec3d(*np.eye(3)[nearest]), Gf.Vec3d(*axis))
    return pose_matrix(position, quat_xyzw(turn.GetQuat())), nearest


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
