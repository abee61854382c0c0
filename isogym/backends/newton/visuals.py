"""The stage's visuals as Newton's shapes, for its camera."""

from typing import Any

import newton
import numpy as np
import warp as wp

from isogym.model import Ground, pose_vector
from isogym.usd.looks.textures import Look
from isogym.usd.terrain import terrain_mesh
from isogym.usd.visuals import Visual

_SIZE_NAMES = {"sphere": ["radius"], "box": ["hx", "hy", "hz"], "ellipsoid": ["rx", "ry", "rz"]}
LABEL = "visual"
_GROUND_REACH = 200.0


def add_primitive(builder: newton.ModelBuilder, body: int, kind: str, size: tuple[float, ...], **options: Any) -> int:
    sizes = dict(zip(_SIZE_NAMES.get(kind, ["radius", "half_height"]), size, strict=True))
    return getattr(builder, f"add_shape_{kind}")(body, **sizes, **options)


def add_ground(builder: newton.ModelBuilder, ground: Ground, **options: Any) -> None:
    if ground.terrain:
        points, triangles = terrain_mesh(ground.terrain)
        mesh = newton.Mesh(points, triangles.ravel(), compute_inertia=False)
        builder.add_shape_mesh(-1, mesh=mesh, label=ground.path, **options)
    else:
        builder.add_shape_plane((0.0, 0.0, 1.0, -ground.height), width=0.0, length=0.0, label=ground.path, **options)


def add_visuals(
    builder: newton.ModelBuilder,
    visuals: list[Visual],
    body_paths: list[str],
    textures: bool = False,
    smooth_normals: bool = False,
) -> None:
    """They touch nothing and weigh nothing. The builder's bodies have their paths as labels."""
    bodies = [*map(builder.body_label.index, body_paths), -1]
    cfg = newton.ModelBuilder.ShapeConfig(density=0.0, has_shape_collision=False, has_particle_collision=False)
    for visual in visuals:
        options = {"cfg": cfg, "xform": wp.transform(*pose_vector(visual.pose)), "label": LABEL}
        if visual.kind == "mesh" or (
            textures and visual.texture
        ):  # Newton lays a texture on a primitive in its own way
            mesh = _mesh(visual, textures, smooth_normals or visual.kind != "mesh")
            builder.add_shape_mesh(bodies[visual.body], mesh=mesh, **options)
        else:
            add_primitive(builder, bodies[visual.body], visual.kind, visual.size, **options)


def _mesh(visual: Visual, textures: bool, is_smooth: bool) -> newton.Mesh:
    points, triangles, details = visual.points, visual.triangles, dict[str, Any]()
    if is_smooth or (textures and visual.texture):
        points, triangles, normals, uvs = visual.as_surface()
        details |= {"normals": normals} if is_smooth else {}
        details |= {"uvs": uvs, "texture": visual.texture.pixels} if textures and visual.texture else {}
    triangles = np.vstack([triangles, *[triangles[:, ::-1]] * visual.is_two_sided])
    return newton.Mesh(points, triangles.ravel(), compute_inertia=False, **details)


def add_textured_ground(builder: newton.ModelBuilder, ground: Ground, look: Look, **options: Any) -> None:
    """A plane becomes a large square."""
    square = np.array(
        [[x, y, ground.height] for x in (-_GROUND_REACH, _GROUND_REACH) for y in (-_GROUND_REACH, _GROUND_REACH)]
    )
    points, triangles = terrain_mesh(ground.terrain) if ground.terrain else (square, np.array([[0, 2, 3], [0, 3, 1]]))
    uvs, pixels = look.projection.uvs(points[:, None])[:, 0], look.texture.pixels  # type: ignore[union-attr]
    mesh = newton.Mesh(points, triangles.ravel(), uvs=uvs, texture=pixels, compute_inertia=False)
    builder.add_shape_mesh(-1, mesh=mesh, label=ground.path, **options)
