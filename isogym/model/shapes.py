"""What collides: a body's shapes, and the ground."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isogym.model.polytopes import Polytope
from isogym.model.surfaces import Surface

ROUND = ("sphere", "capsule")
"""The kinds of shape that are a point or a segment with a radius around it."""
SCENERY = ("plane", "heightfield", "mesh")
"""The kinds of shape that only a still body may have."""


@dataclass
class Shape(Surface):
    """A collider, whose prim is at `path`."""

    path: str
    kind: Literal["sphere", "capsule", "cylinder", "box", "hull", "ellipsoid", "plane", "heightfield", "mesh"]
    """A capsule or cylinder lies along its own Z axis, and a plane is all that lies under its Z = 0. A "hull" is
    convex, and a "mesh" need not be.
    """
    body: int
    """The index of the body that carries it."""
    pose: np.ndarray
    """4x4, in the body's frame."""
    size: tuple[float, ...]
    """(radius,) for a sphere, (radius, half length) for a capsule or cylinder, half extents for a box or ellipsoid.

    A height field has MuJoCo's: half its sides, the height that a 1 stands for, and the depth of its base.
    """
    friction: float
    """The coefficient of sliding friction."""
    restitution: float
    """From 0, for no bounce, to 1."""
    vertices: np.ndarray | None = None
    """`[V, 3]`, in the shape's frame, m. An ellipsoid has those of a hull, for the engines that lack it."""
    triangles: np.ndarray | None = field(default=None, kw_only=True)
    """`[T, 3]`: the faces of a concave mesh or a height field, anticlockwise from outside."""
    polytope: Polytope | None = field(default=None, kw_only=True)
    """The faces of a hull whose file gives them. `vertices` may be only some of its points."""
    heights: np.ndarray | None = field(default=None, kw_only=True)
    """A height field's `[y, x]` grid, from 0 to 1."""
    turn: tuple[int, int] = field(default=(0, 1), kw_only=True)
    """(k, n): the shape exists only in the envs for which `env % n == k`."""

    def is_of(self, collider: str) -> bool:
        """Whether it is the collider at this path, or one of its parts."""
        return self.path == collider or self.path.startswith(f"{collider}/part_")

    @property
    def reach(self) -> float:
        """The radius of a sphere about its origin that holds it."""
        if self.kind in ("ellipsoid", "plane"):
            return max(self.size, default=math.inf)
        if self.vertices is not None:
            return float(np.linalg.norm(self.vertices, axis=1).max())
        return sum(self.size) if self.kind in ROUND else math.hypot(*self.size)

    def corners(self, cylinder_sides: int = 0) -> np.ndarray:
        """Points whose hull it is, but for a sphere's or capsule's radius. A cylinder's go round each rim in turn."""
        if self.vertices is not None:
            return self.vertices
        if self.kind == "box":
            return np.array(list(itertools.product(*[(-half, half) for half in self.size])))
        if self.kind in ("sphere", "plane"):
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
    """The X and Y of the least corner of the first cell, m."""
    cell_size: float
    """A cell's side, m."""


@dataclass
class Ground(Surface):
    """What all envs stand on, at the prim `path`. Its `friction` and `restitution` are as on a `Shape`."""

    path: str
    height: float
    """The plane's z, m."""
    friction: float
    restitution: float
    terrain: HeightField | None = None
    """The heights of uneven ground. With None, the ground is a horizontal plane."""

    def is_within(self, path: str) -> bool:
        """Whether it is the prim at this path, or lies under that."""
        return f"{self.path}/".startswith(f"{path}/")
