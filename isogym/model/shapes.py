"""What collides: a body's shapes, and the ground."""

import itertools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from isogym.model.surfaces import Surface

ROUND = ("sphere", "capsule")


@dataclass
class Shape(Surface):
    """A collider. Capsules and cylinders lie along their own Z axis."""

    path: str
    kind: Literal["sphere", "capsule", "cylinder", "box", "hull"]
    body: int
    pose: np.ndarray
    """In the body's frame."""
    size: tuple[float, ...]
    """(radius,) for a sphere, (radius, half length) for a capsule or cylinder, half extents for a box."""
    friction: float
    restitution: float
    vertices: np.ndarray | None = None
    """Of a convex hull, in the shape's frame. Its `size` is empty."""

    @property
    def reach(self) -> float:
        """The radius of a sphere about its origin that holds it."""
        if self.vertices is not None:
            return float(np.linalg.norm(self.vertices, axis=1).max())
        return sum(self.size) if self.kind in ROUND else math.hypot(*self.size)

    def corners(self, cylinder_sides: int = 0) -> np.ndarray:
        """Points whose hull it is, but for a sphere's or capsule's radius. A cylinder's go round each rim in turn."""
        if self.vertices is not None:
            return self.vertices
        if self.kind == "box":
            return np.array(list(itertools.product(*[(-half, half) for half in self.size])))
        if self.kind == "sphere":
            return np.zeros((1, 3))
        ends = np.outer([-1, 1], [0, 0, self.size[1]])
        if self.kind == "capsule":
            return ends
        angles = np.linspace(0, 2 * np.pi, cylinder_sides, endpoint=False)
        return (ends[:, None] + self.size[0] * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)).reshape(-1, 3)


@dataclass
class HeightField:
    """Square cells, each with its own four corners, so that neighbours may meet in a vertical face.

    A cell is two triangles, split from its least corner to its greatest. The outermost cells are level, and go on.
    """

    corners: np.ndarray
    """`[x, y, 4]` heights, at the cell's (0, 0), (1, 0), (0, 1) and (1, 1)."""
    origin: tuple[float, float]
    """The least corner of the first cell."""
    cell_size: float


@dataclass
class Ground(Surface):
    """What all envs share: a horizontal plane, or else a terrain."""

    path: str
    height: float
    friction: float
    restitution: float
    terrain: HeightField | None = None

    def is_within(self, path: str) -> bool:
        return f"{self.path}/".startswith(f"{path}/")
