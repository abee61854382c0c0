"""One visible shape, as renderers and viewers take it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from isogym.usd.looks.normals import row_numbers, smooth_normals
from isogym.usd.looks.textures import Projection, Texture

STILL = -1
"""The `body` of a visual that never moves."""


class Surface(NamedTuple):
    """A mesh as a rasterizer takes it. A point is repeated wherever its normal or its texture coordinates jump."""

    points: np.ndarray
    """`[V, 3]`, m."""
    triangles: np.ndarray
    """`[T, 3]`, anticlockwise seen from outside."""
    normals: np.ndarray
    """`[V, 3]`."""
    uvs: np.ndarray | None
    """`[V, 2]`, if it has a texture."""


@dataclass
class Visual:
    """One visible shape with one material. A primitive has the `size` of a `Shape`, and a mesh none."""

    path: str
    kind: Literal["sphere", "capsule", "cylinder", "box", "mesh"]
    body: int
    """Counted over all the articulations in turn, or STILL."""
    pose: np.ndarray
    """`[4, 4]`, in the body's frame, or else the env's."""
    size: tuple[float, ...]
    color: tuple[float, ...]
    """As displayed, from 0 to 1. It multiplies the texture's."""
    points: Any = None
    triangles: Any = None
    is_two_sided: bool = False
    nodes: Any = None
    """For a deformable, the slice of the scene data's points that takes the place of its own."""
    turn: tuple[int, int] = (0, 1)
    """As a `Shape`'s."""
    opacity: float = 1.0
    """Above 0, and 1 for a solid surface."""
    texture: Texture | None = None
    """With one, it has either `uvs` or a `projection`."""
    uvs: np.ndarray | None = None
    """`[T, 3, 2]`: a mesh's texture coordinates at each corner of each triangle."""
    projection: Projection | None = None
    """Gives the texture coordinates of a point in its own frame, for a primitive or for a mesh with no `uvs`."""
    stated_normals: np.ndarray | None = None
    """The `normals` that its file gave."""
    is_site: bool = False
    """Whether it only marks a place, so that a ray caster's rays pass through it."""

    @cached_property
    def normals(self) -> np.ndarray:
        """`[T, 3, 3]`: the unit normal at each corner of each triangle of `as_mesh()`, in its own frame."""
        return smooth_normals(*self.as_mesh()) if self.stated_normals is None else self.stated_normals

    @property
    def plain_color(self) -> tuple[float, ...]:
        """The one colour that stands for it where textures are not drawn."""
        return tuple(np.multiply(self.color, self.texture.mean).tolist()) if self.texture else self.color

    def is_in(self, env: Any) -> Any:
        """Whether the env with this index has it. An array of indices gives an array."""
        return env % self.turn[1] == self.turn[0]

    def as_mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """Points in its own frame, and triangles."""
        return (self.points, self.triangles) if self.kind == "mesh" else tessellate(self.kind, self.size)

    def as_surface(self) -> Surface:
        """The same, with a normal and texture coordinates at each point."""
        points, triangles = self.as_mesh()
        corners = points[triangles]
        uvs = self.projection.uvs(corners) if self.projection else self.uvs
        rows = np.concatenate([corners, self.normals, *([] if uvs is None else [uvs])], axis=2)
        rows = rows.reshape(triangles.size, -1)
        kept, numbers = row_numbers(rows)
        return Surface(rows[kept, :3], numbers.reshape(-1, 3), rows[kept, 3:6], None if uvs is None else rows[kept, 6:])


def tessellate(kind: str, size: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The points and triangles of a primitive or a cone, around its centre."""
    from trimesh import creation  # slow to import

    if kind == "box":
        mesh = creation.box(2 * np.array(size))
    elif kind == "sphere":
        mesh = creation.icosphere(3, size[0])
    else:
        mesh = getattr(creation, kind)(radius=size[0], height=2 * size[1])
    return mesh.vertices - mesh.bounds.mean(0), np.array(mesh.faces)
