"""Poses as 4x4 matrices that act on column vectors."""

import math

import numpy as np
from numpy.typing import ArrayLike


def pose_matrix(position: ArrayLike = (0, 0, 0), xyzw: ArrayLike = (0, 0, 0, 1)) -> np.ndarray:
    """The 4x4 pose with a position and a quaternion of any length. A zero quaternion is no rotation."""
    quat = np.array(xyzw, dtype=float)
    x, y, z, w = quat / length if (length := np.linalg.norm(quat)) >= 1e-10 or np.isnan(length) else (0, 0, 0, 1)
    pose = np.eye(4)
    pose[:3, :3] = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    pose[:3, 3] = position
    return pose


def pose_vector(pose: np.ndarray) -> np.ndarray:
    """A 4x4 pose as `[7]`: its position, then an xyzw quaternion whose largest part is positive."""
    turn = np.asarray(pose[:3, :3], dtype=float)
    trace, skew = turn.trace(), turn - turn.T
    # Each row of 4 q qᵀ is a multiple of q. The one with the largest diagonal loses least to rounding.
    products = np.empty((4, 4))
    products[:3, :3] = turn + turn.T + (1 - trace) * np.eye(3)
    products[3] = products[:, 3] = skew[2, 1], skew[0, 2], skew[1, 0], 1 + trace
    largest = max((2, 1, 0, 3), key=[*turn.diagonal(), trace].__getitem__)
    return np.array([*pose[:3, 3], *products[largest] / (2 * math.sqrt(products[largest, largest]))])


def axis_frame(axis: ArrayLike, position: ArrayLike = (0, 0, 0)) -> tuple[np.ndarray, int]:
    """A 4x4 frame at `position`, and which of its axes (0, 1 or 2) lies along `axis`. It turns only if it must."""
    along = np.divide(axis, np.linalg.norm(axis))
    nearest = int(np.argmax(along))
    return pose_matrix(position, (*np.cross(np.eye(3)[nearest], along), 1 + along[nearest])), nearest
