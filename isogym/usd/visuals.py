"""What the stage looks like: its visible prims, as shapes that ride on the model's bodies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from pxr import Usd, UsdGeom, UsdLux, UsdShade

from isogym.errors import ConfigError
from isogym.model import ArticulationModel, SceneModel
from isogym.usd.alternatives import alternatives_of
from isogym.usd.attributes import authored, prims_under
from isogym.usd.frames import world_pose
from isogym.usd.joints import owning_body
from isogym.usd.looks.lights import Lighting, add_light
from isogym.usd.looks.normals import row_numbers, smooth_normals
from isogym.usd.looks.textures import Look, Projection, Texture
from isogym.usd.schemas import axes_ending_along

DEFAULT_COLOR = (0.72, 0.74, 0.78)
STILL = -1
"""The `body` of a visual that never moves."""
SOLID_TYPES = ("Sphere", "Capsule", "Cylinder", "Cone", "Cube", "Mesh")
_DRAWN = (UsdGeom.Tokens.default_, UsdGeom.Tokens.render)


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
    """In the body's frame, or else the env's."""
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

    @cached_property
    def normals(self) -> np.ndarray:
        """`[T, 3, 3]`: the unit normal at each corner of each triangle of `as_mesh()`, in its own frame."""
        return smooth_normals(*self.as_mesh()) if self.stated_normals is None else self.stated_normals

    @property
    def plain_color(self) -> tuple[float, ...]:
        """The one colour that stands for it where textures are not drawn."""
        return tuple(np.multiply(self.color, self.texture.mean).tolist()) if self.texture else self.color

    def is_in(self, env: Any) -> Any:
        """For an env's index, or an array of them."""
        return env % self.turn[1] == self.turn[0]

    def as_mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """Points in its own frame, and triangles."""
        return (self.points, self.triangles) if self.kind == "mesh" else _tessellate(self.kind, self.size)

    def as_surface(self) -> Surface:
        """The same, with a normal and texture coordinates at each point."""
        points, triangles = self.as_mesh()
        corners = points[triangles]
        uvs = self.projection.uvs(corners) if self.projection else self.uvs
        rows = np.concatenate([corners, self.normals, *([] if uvs is None else [uvs])], axis=2)
        rows = rows.reshape(triangles.size, -1)
        kept, numbers = row_numbers(rows)
        return Surface(rows[kept, :3], numbers.reshape(-1, 3), rows[kept, 3:6], None if uvs is None else rows[kept, 6:])


def parse_visuals(stage: Usd.Stage, model: SceneModel) -> list[Visual]:
    """Scenery outside the robots stands at the same place in every env."""
    bodies = [body for robot in model.articulations.values() for body in robot.bodies]
    places = {path: (index, pose) for index, body in enumerate(bodies) for path, pose in body.prim_poses.items()}
    visuals = []
    for prim in filter(_is_drawn, prims_under(stage.GetPseudoRoot())):
        if owner := owning_body(prim):
            body, pose = places[str(owner.GetPath())]
            visuals.append(parse_visual(prim, body, pose @ np.linalg.inv(world_pose(owner)[0])))
        elif not any(prim.GetPath().HasPrefix(path) for path in model.articulations):
            visuals.append(parse_visual(prim, STILL, np.eye(4)))
    first = 0
    for robot in model.articulations.values():
        if robot.alternatives:
            _add_alternatives(visuals, stage, robot, first)
        first += len(robot.bodies)
    first = 0
    for visual in (each for each in visuals if each.path in model.deformables):
        visual.points, visual.pose = model.deformables[visual.path].points, np.eye(4)
        visual.nodes = slice(first, first := first + len(visual.points))
    return [each for each in visuals if (len(each.triangles) if each.kind == "mesh" else each.size[0] > 0)]


def parse_ground_look(stage: Usd.Stage, model: SceneModel) -> Look | None:
    """How the ground looks, or None if the stage does not say. A texture has a planar projection in the env's frame."""
    prim = model.ground and stage.GetPrimAtPath(model.ground.path)
    return Look(color) if prim and (color := _color(prim)) != DEFAULT_COLOR else None


def parse_lighting(stage: Usd.Stage, model: SceneModel) -> Lighting:
    """The stage's lights and sky."""
    lighting = Lighting()
    for prim in prims_under(stage.GetPseudoRoot()):
        if prim.HasAPI(UsdLux.LightAPI):
            add_light(lighting, prim, STILL, np.eye(4))
    lighting.lights.sort(key=lambda each: -each.strength.sum())
    return lighting


def _add_alternatives(visuals: list[Visual], stage: Usd.Stage, robot: ArticulationModel, first_body: int) -> None:
    count, bodies = len(robot.alternatives) + 1, {body.path: first_body + n for n, body in enumerate(robot.bodies)}
    for visual in visuals:
        if visual.body in bodies.values():
            visual.turn = 0, count
    with alternatives_of(stage.GetPrimAtPath(robot.path)) as roots:
        for number, (root, other) in enumerate(zip(roots, robot.alternatives, strict=True), start=1):
            places = {path: (body.path, pose) for body in other.bodies for path, pose in body.prim_poses.items()}
            for prim in filter(_is_drawn, prims_under(root)):
                if owner := owning_body(prim):
                    link, pose = places[str(owner.GetPath())]
                    visuals.append(
                        visual := parse_visual(prim, bodies[link], pose @ np.linalg.inv(world_pose(owner)[0]))
                    )
                    visual.path = f"{link}/alternative_{number}{visual.path.removeprefix(other.path)}"
                    visual.turn = number, count


def _is_drawn(prim: Usd.Prim) -> bool:
    if prim.GetTypeName() not in SOLID_TYPES:
        return False
    imageable = UsdGeom.Imageable(prim)
    return imageable.ComputePurpose() in _DRAWN and imageable.ComputeVisibility() != UsdGeom.Tokens.invisible


def parse_visual(prim: Usd.Prim, body: int, from_world: np.ndarray) -> Visual:
    (pose, scale), kind = world_pose(prim), prim.GetTypeName().lower()
    result = Visual(str(prim.GetPath()), "mesh", body, from_world @ pose, (), _color(prim))
    if kind == "cube":
        result.kind, result.size = "box", tuple(np.abs(scale) * prim.GetAttribute("size").Get() / 2)
        return result
    if kind == "mesh":
        points, triangles = read_mesh(UsdGeom.Mesh(prim))
        result.is_two_sided = authored(prim, "doubleSided", default=False)
    else:
        size = [prim.GetAttribute("radius").Get()]
        if kind != "sphere":
            order = axes_ending_along(prim)
            result.pose[:3, :3], scale = result.pose[:3, order], scale[order]
            size.append(prim.GetAttribute("height").Get() / 2)
        is_round = np.ptp(np.abs(scale[: 2 if kind == "cylinder" else 3])) < 1e-4 * abs(scale[0])
        if is_round and kind != "cone":
            result.kind, result.size = kind, tuple(np.abs(scale[[0, 2]][: len(size)]) * size)
            return result
        points, triangles = _tessellate(kind, tuple(size))
    result.points, result.triangles = points * scale, triangles[:, :: 1 if scale.prod() > 0 else -1]
    return result


def read_mesh(mesh: UsdGeom.Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Each face becomes a fan."""
    points = np.array(mesh.GetPointsAttr().Get() or [], float).reshape(-1, 3)
    counts = np.array(mesh.GetFaceVertexCountsAttr().Get() or [], int)
    indices = np.array(mesh.GetFaceVertexIndicesAttr().Get() or [], int)
    if counts.sum() != len(indices) or (counts < 0).any() or ((indices < 0) | (indices >= len(points))).any():
        raise ConfigError(f"{mesh.GetPath()}: its faces do not fit its points.")
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    corners = np.flatnonzero(np.arange(len(indices)) - firsts >= 2)
    triangles = indices[np.stack([firsts[corners], corners - 1, corners], axis=1)]
    return points, triangles[:, ::-1] if mesh.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded else triangles


def _tessellate(kind: str, size: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    from trimesh import creation  # slow to import

    if kind == "box":
        mesh = creation.box(2 * np.array(size))
    elif kind == "sphere":
        mesh = creation.icosphere(3, size[0])
    else:
        mesh = getattr(creation, kind)(radius=size[0], height=2 * size[1])
    return mesh.vertices - mesh.bounds.mean(0), np.array(mesh.faces)


def _color(prim: Usd.Prim) -> tuple[float, ...]:
    if colors := UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("displayColor").Get():
        return tuple(np.mean(colors, axis=0, dtype=float))
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
    shader = material and material.ComputeSurfaceSource()[0]
    return tuple((shader and authored(shader.GetPrim(), "inputs:diffuseColor")) or DEFAULT_COLOR)
