"""The stage's visuals as Newton's shapes, for its camera."""

from typing import Any

import newton
import numpy as np
import warp as wp

from isogym.model import Ground, pose_vector
from isogym.usd.terrain import terrain_mesh
from isogym.usd.visuals import Visual

_SIZE_NAMES = {"sphere": ["radius"], "box": ["hx", "hy", "hz"], "ellipsoid": ["rx", "ry", "rz"]}
LABEL = "visual"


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


def add_visuals(builder: newton.ModelBuilder, visuals: list[Visual], body_paths: list[str]) -> None:
    """They touch nothing and weigh nothing. The builder's bodies have their paths as labels."""
    bodies = [*map(builder.body_label.index, body_paths), -1]
    cfg = newton.ModelBuilder.ShapeConfig(density=0.0, has_shape_collision=False, has_particle_collision=False)
    for visual in visuals:
        options = {"cfg": cfg, "xform": wp.transform(*pose_vector(visual.pose)), "label": LABEL}
        if visual.kind == "mesh":
            triangles = np.vstack([visual.triangles, *[visual.triangles[:, ::-1]] * visual.is_two_sided])
            mesh = newton.Mesh(visual.points, triangles.ravel(), compute_inertia=False)
            builder.add_shape_mesh(bodies[visual.body], mesh=mesh, **options)
        else:
            add_primitive(builder, bodies[visual.body], visual.kind, visual.size, **options)
