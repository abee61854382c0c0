"""The shapes that markers are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from isogym.errors import ConfigError, unknown_name
from isogym.math import quat_apply, quat_mul
from isogym.model import Shape, pose_vector

KINDS = ("sphere", "box", "cylinder", "cone")
"""Each fills the cube from -1 to 1 before it is scaled. The last two lie along Z, and a cone points up it."""
RED, GREEN, BLUE, AMBER = (0.86, 0.16, 0.16), (0.15, 0.7, 0.25), (0.16, 0.4, 0.9), (1.0, 0.7, 0.1)
UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_HEAD_WIDTH, _HEAD_LENGTH = 2.5, 6.0
"""Of an arrow's head, in radii of its shaft."""


@dataclass(frozen=True)
class Marks:
    """Some shapes to draw, as arrays on the host. Make them with the class methods, and add them up with `+`.

    Those methods take one value or a row for each shape. Lengths are in metres, a pose is a position and an xyzw
    quaternion, and a colour is RGB or RGBA from 0 to 1. A shape with a number that is not finite is not drawn.
    """

    kinds: np.ndarray
    """`[K]` indices into `KINDS`."""
    poses: np.ndarray
    """`[K, 7]`."""
    sizes: np.ndarray
    """`[K, 3]` half extents."""
    colors: np.ndarray
    """`[K, 4]`."""

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.kinds[rows], self.poses[rows], self.sizes[rows], self.colors[rows])

    def __add__(self, other: "Marks") -> "Marks":
        return self.joined([self, other])

    @classmethod
    def joined(cls, parts: Iterable["Marks"]) -> "Marks":
        """All of these together."""
        fields = zip(*(vars(each).values() for each in (_NONE, *parts)), strict=True)
        return cls(*map(np.concatenate, fields))

    @classmethod
    def shapes(cls, kind: str, poses: ArrayLike, sizes: ArrayLike, color: ArrayLike = AMBER) -> "Marks":
        """Shapes of one of the `KINDS`, with these half extents."""
        if kind not in KINDS:
            raise unknown_name("kind of marker", kind, KINDS)
        poses, colors = _rows(poses, "poses", 7), _rows(color, "color", 3, 4)
        sizes, rgba = np.broadcast_to(np.asarray(sizes, np.float32), (len(poses), 3)), np.ones_like(poses[:, :4])
        rgba[:, : colors.shape[1]] = colors
        return cls(np.full(len(poses), KINDS.index(kind), np.int32), poses, sizes, rgba)

    @classmethod
    def points(cls, positions: ArrayLike, color: ArrayLike = AMBER, radius: float = 0.02) -> "Marks":
        """Small balls."""
        return cls.shapes("sphere", _poses(_rows(positions, "positions", 3), UPRIGHT), radius, color)

    @classmethod
    def lines(cls, starts: ArrayLike, ends: ArrayLike, color: ArrayLike = AMBER, radius: float = 0.005) -> "Marks":
        """Thin rods."""
        starts = _rows(starts, "starts", 3)
        return _along("cylinder", starts, _rows(ends, "ends", 3) - starts, radius, color)

    @classmethod
    def arrows(cls, starts: ArrayLike, vectors: ArrayLike, color: ArrayLike = AMBER, radius: float = 0.01) -> "Marks":
        """Each ends at its start plus its vector. `radius` is the shaft's, and a short arrow gets a thinner one."""
        starts, vectors = _rows(starts, "starts", 3), _rows(vectors, "vectors", 3)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            radii = np.minimum(radius, lengths / (2 * _HEAD_LENGTH))
            heads = vectors / lengths * _HEAD_LENGTH * radii
            shafts = _along("cylinder", starts, vectors - heads, radii, color)
            return shafts + _along("cone", starts + vectors - heads, heads, _HEAD_WIDTH * radii, color)

    @classmethod
    def frames(cls, poses: ArrayLike, length: float = 0.1) -> "Marks":
        """A red, a green and a blue arrow along the X, Y and Z axes of each pose."""
        return cls.arrows((0, 0, 0), length * np.eye(3), (RED, GREEN, BLUE), length / 25).placed(poses)

    @classmethod
    def capsule(cls, radius: float, half_length: float, color: ArrayLike = AMBER) -> "Marks":
        """One along Z, about the origin."""
        ends = np.outer([-1, 1], [0, 0, half_length])
        return cls.lines(ends[0], ends[1], color, radius) + cls.points(ends, color, radius)

    @classmethod
    def colliders(cls, shapes: Sequence[Shape], color: ArrayLike = AMBER) -> tuple["Marks", np.ndarray]:
        """A robot's colliders in their bodies' frames, and the body of each mark. A mesh becomes the box around it."""
        parts = [_collider(each, color).placed(pose_vector(each.pose)) for each in shapes]
        return cls.joined(parts), np.repeat([each.body for each in shapes], list(map(len, parts))).astype(int)

    def carried(self, poses: ArrayLike) -> "Marks":
        """Each shape, moved from the frame of its own row of `poses` to their common one."""
        poses = _rows(poses, "poses", 7)
        turns = quat_mul(*map(_tensor, np.broadcast_arrays(poses[:, 3:], self.poses[:, 3:]))).numpy()
        return replace(self, poses=_poses(poses[:, :3] + rotated(poses[:, 3:], self.poses[:, :3]), turns))

    def placed(self, poses: ArrayLike, scales: ArrayLike = (1, 1, 1)) -> "Marks":
        """A copy of all the shapes at each of these poses, stretched by `scales` along that pose's axes."""
        poses = _rows(poses, "poses", 7)
        scales = np.broadcast_to(_rows(scales, "scales", 3), (len(poses), 3)).repeat(len(self), 0)
        copies = self[np.tile(np.arange(len(self)), len(poses))]
        stretch = np.linalg.norm(rotated(copies.poses[:, None, 3:], np.eye(3)) * scales[:, None], axis=2)
        moved = _poses(copies.poses[:, :3] * scales, copies.poses[:, 3:])
        return replace(copies, poses=moved, sizes=copies.sizes * stretch).carried(poses.repeat(len(self), 0))

    def drawable(self) -> "Marks":
        """Those that are finite and have a size, with unit quaternions."""
        numbers, norms = np.hstack([self.poses, self.sizes, self.colors]), np.linalg.norm(self.poses[:, 3:], axis=1)
        rows = np.isfinite(numbers).all(1) & (self.sizes > 1e-7).all(1) & (norms > 1e-7)
        kept = self[rows]
        poses = _poses(kept.poses[:, :3], kept.poses[:, 3:] / norms[rows, None])
        return replace(kept, poses=poses, colors=kept.colors.clip(0, 1))


_NONE = Marks(np.zeros(0, np.int32), *(np.zeros((0, width), np.float32) for width in (7, 3, 4)))


def rotated(quaternions: ArrayLike, vectors: ArrayLike) -> np.ndarray:
    """`quat_apply` for arrays on the host."""
    return quat_apply(_tensor(quaternions), _tensor(vectors)).numpy()


def _tensor(values: ArrayLike) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32))


def _rows(values: ArrayLike, name: str, *widths: int) -> np.ndarray:
    rows = np.asarray(values.detach().cpu() if isinstance(values, torch.Tensor) else values, np.float32)
    if not rows.ndim or rows.shape[-1] not in widths:
        count = " or ".join(map(str, widths))
        raise ConfigError(f"A marker's {name} must have {count} numbers in each row, got the shape {rows.shape}.")
    return rows.reshape(-1, rows.shape[-1])


def _poses(positions: np.ndarray, quaternions: ArrayLike) -> np.ndarray:
    return np.hstack([positions, np.broadcast_to(quaternions, (len(positions), 4))], dtype=np.float32)


def _along(kind: str, starts: np.ndarray, vectors: np.ndarray, radius: float | np.ndarray, color: ArrayLike) -> Marks:
    starts, vectors = np.broadcast_arrays(starts, vectors)
    x, y, z = vectors.T
    # Half the angle from Z, about the level axis that is square to the vector.
    tilt, bearing = np.arctan2(np.hypot(x, y), z) / 2, np.arctan2(y, x)
    turns = np.stack([-np.sin(bearing) * np.sin(tilt), np.cos(bearing) * np.sin(tilt), 0 * tilt, np.cos(tilt)], 1)
    sizes = np.hstack(np.broadcast_arrays(radius, radius, np.linalg.norm(vectors, axis=1, keepdims=True) / 2))
    return Marks.shapes(kind, _poses(starts + vectors / 2, turns), sizes, color)


def _collider(shape: Shape, color: ArrayLike) -> Marks:
    middle = (0, 0, 0, *UPRIGHT)
    match shape.kind:
        case "sphere" | "ellipsoid":
            return Marks.shapes("sphere", middle, shape.size, color)
        case "capsule":
            return Marks.capsule(shape.size[0], shape.size[1], color)
        case "cylinder":
            return Marks.shapes("cylinder", middle, (shape.size[0], *shape.size), color)
    corners = shape.corners()
    return Marks.shapes("box", (*(corners.min(0) + corners.max(0)) / 2, *UPRIGHT), np.ptp(corners, axis=0) / 2, color)
