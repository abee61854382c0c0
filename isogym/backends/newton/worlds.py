"""From one env's builder to a world for each env."""

import newton
import warp as wp

from isogym.model import SceneModel


def add_worlds(builder: newton.ModelBuilder, prototype: newton.ModelBuilder, scene: SceneModel, count: int) -> None:
    """The prototype's bodies have their paths as labels."""
    first = builder.shape_count
    builder.replicate(prototype, count)
    scaled = {model.bodies[0].path: model for model in scene.articulations.values() if model.scales}
    for own, body in enumerate(prototype.shape_body):
        if body >= 0 and (model := scaled.get(prototype.body_label[body])):
            for world in range(count):
                _scale_shape(builder, first + world * prototype.shape_count + own, model.scale_in(world))


def _scale_shape(builder: newton.ModelBuilder, shape: int, scale: float) -> None:
    pose = wp.transform(*builder.shape_transform[shape])
    builder.shape_transform[shape] = wp.transform(pose.p * scale, pose.q)
    builder.shape_scale[shape] = wp.vec3(*builder.shape_scale[shape]) * scale
    builder.shape_collision_radius[shape] *= scale
