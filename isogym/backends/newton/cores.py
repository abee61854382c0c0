"""A ball inside each collider, for continuous collision.

Newton anticipates only the corner that will land first. Held there alone, a fast body would pivot about it, and still
pass through a thin one. Its core is stopped too, and touches nothing at other times.
"""

import itertools

import newton
import numpy as np
import warp as wp
from scipy.spatial import ConvexHull

from isogym.model import SceneModel, Shape

_SHARE = 0.7
"""Of the largest ball that fits. A compliant contact that is less deep than the rest does not reach it."""


def _core_of(shape: Shape) -> tuple[np.ndarray, float]:
    """Its centre in the shape's frame, and its radius."""
    if shape.vertices is None:
        return np.zeros(3), _SHARE * (shape.size[0] if shape.kind == "capsule" else min(shape.size))
    centre = shape.vertices.mean(0)
    return centre, _SHARE * float(-(ConvexHull(shape.vertices).equations @ [*centre, 1.0]).max())


def cored_shapes(scene: SceneModel) -> dict[int, Shape]:
    """Those that move and are no ball themselves, by their index among all colliders."""
    shapes = [(model, shape) for model in scene.articulations.values() for shape in model.shapes]
    return {
        index: shape
        for index, (model, shape) in enumerate(shapes)
        if shape.kind != "sphere" and shape.body not in model.still_bodies()
    }


def add_cores(builder: newton.ModelBuilder, scene: SceneModel) -> None:
    """To one env that has its colliders and no other shapes. A core touches the colliders that its own does."""
    firsts = [0, *itertools.accumulate(len(model.shapes) for model in scene.articulations.values())]
    can_touch = {
        frozenset((firsts[a] + first, firsts[b] + second))
        for (a, b), pairs in scene.touching_pairs().items()
        for first, second in pairs
    }
    surface = newton.ModelBuilder.ShapeConfig(density=0.0, gap=0.0, is_visible=False, has_particle_collision=False)
    surface.mu, surface.friction_mode = 1e-4, newton.ShapeFrictionMode.NONE
    for index, shape in cored_shapes(scene).items():
        centre, radius = _core_of(shape)
        place = wp.transform(wp.vec3(*(shape.pose @ [*centre, 1.0])[:3]), wp.quat_identity())
        body = builder.shape_body[index]
        core = builder.add_shape_sphere(body, xform=place, radius=radius, cfg=surface, label=f"{shape.path}/core")
        for other in range(core):
            if frozenset((index, other)) not in can_touch and builder.shape_body[other] != body:
                builder.add_shape_collision_filter_pair(other, core)
