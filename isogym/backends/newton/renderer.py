"""`renderer=newton_warp`: Newton's camera, on Newton's own model or on one that only shows.

The second serves under other physics, and for textures and smooth normals, which the physics does not load.
"""

import functools
import importlib.util
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from isogym.backends.newton.cfg import NewtonCfg
from isogym.errors import UnavailableError, UnsupportedError
from isogym.rendering import BaseRenderer, RendererCfg, View
from isogym.rendering.lights import nominal_lighting
from isogym.rendering.renderer import pack_color, pixel_ray, store_hit
from isogym.sim import ProxyArray
from isogym.sim.arrays import table
from isogym.sim.dispatch.compiler import progress_line
from isogym.sim.dispatch.programs import on_torch_stream

_LEFT_AS_IT_IS = -101
"""Newton's `WorldRenderFlag.DISABLE_PRESERVE`."""


@wp.func(inline=True)
def _copy_poses(
    env: int,
    poses: wp.array2d[wp.transform],
    origins: wp.array[wp.vec3],
    bodies: wp.array2d[int],
    body_q: wp.array[wp.transform],
) -> None:
    for body in range(poses.shape[1]):
        body_q[bodies[env, body]] = wp.transform(poses[env, body].p - origins[env], poses[env, body].q)


@wp.func(inline=True)
def _copy_colors(
    env: int, colors: wp.array2d[wp.vec3], factors: wp.array[wp.vec3], shapes: wp.array2d[int], shown: wp.array[wp.vec3]
) -> None:
    for visual in range(shapes.shape[1]):
        shown[shapes[env, visual]] = wp.cw_mul(colors[env, visual], factors[visual])


@wp.func(inline=True)
def _world(env: int, envs: wp.array[wp.bool]) -> int:
    return wp.where(envs[env], env, _LEFT_AS_IT_IS)


@wp.kernel(enable_backward=False)
def _fill_rays(view: View, rays: wp.array4d[wp.vec3]) -> None:
    row, column = wp.tid()
    ray = pixel_ray(view, float(column) + 0.5, float(row) + 0.5)
    rays[row, column, 0, 0] = ray * view.clipping_range[0]
    rays[row, column, 0, 1] = wp.normalize(ray)


@wp.func(inline=True)
def _translate(
    env: int,
    pixel: int,
    view: View,
    distances: wp.array3d[float],
    shapes: wp.array3d[wp.uint32],
    visual_of: wp.array[int],
    sky_color: wp.vec3,
) -> None:
    row, column = pixel // view.width, pixel % view.width
    stretch = wp.length(pixel_ray(view, float(column) + 0.5, float(row) + 0.5))
    depth = view.clipping_range[0] + distances[env, row, column] / stretch
    if shapes[env, row, column] < wp.uint32(visual_of.shape[0]) and depth < view.clipping_range[1]:
        store_hit(env, row, column, view, depth, stretch, visual_of[int(shapes[env, row, column])])
    else:
        store_hit(env, row, column, view, wp.inf, stretch, -1)
        if view.rgba.shape[0] > 0:
            view.rgba[env, row, column] = pack_color(sky_color)
        if view.normals.shape[0] > 0:
            view.normals[env, row, column] = wp.vec3()


@dataclass
class _Buffers:
    rays: wp.array
    worlds: wp.array
    distances: wp.array
    shapes: wp.array


class NewtonWarpRenderer(BaseRenderer):
    """All envs share one ground there, so it keeps one colour."""

    features = frozenset({"textures", "smooth_normals", "normals", "the stage's lights", "aperture offsets"})
    model: Any = None

    def __init__(self, cfg: RendererCfg) -> None:
        super().__init__(cfg)
        if importlib.util.find_spec("newton") is None:
            raise UnavailableError(f'renderer={cfg.name} needs Newton. Install it with: pip install "isogym[newton]"')

    def start(self) -> None:
        from newton.sensors import SensorCamera

        sim, cfg, lighting = self.sim, self.cfg, nominal_lighting(self.sim, self.cfg.lighting)
        if sim.deformables:
            raise UnsupportedError("renderer=newton_warp does not draw deformable objects. Use renderer=warp.")
        if any(each.alternatives for each in sim.model.articulations.values()):
            raise UnsupportedError("renderer=newton_warp cannot draw another asset in each env. Use renderer=warp.")
        with progress_line("Compiling Newton's camera, once"), on_torch_stream(sim.device):
            is_own = isinstance(sim.physics_manager.cfg, NewtonCfg) and not (cfg.textures or cfg.smooth_normals)
            self.model = sim.physics_manager.backend.model if is_own else self._render_only_model()
            self.state = self.model.state()
            self._map_onto_model()
            settings = SensorCamera.RenderConfig(enable_shadows=cfg.shadows, enable_textures=cfg.textures)
            self.sensor = SensorCamera(self.model, default_render_config=settings, load_textures=cfg.textures)
            if sun := next((each for each in lighting.lights if each.kind == "distant"), None):
                self.sensor.create_default_light(direction=wp.vec3(sun.direction), color=wp.vec3(sun.strength))
            self.sensor.set_ambient_light(wp.vec3(lighting.ambient), 0.4 * wp.vec3(lighting.ambient))
            self._sky_color = wp.vec3(lighting.sky_color)
            self._buffers = {id(view): self._allocate(view) for view in self.views}
            for view in self.views:  # compiles, before a step is captured
                self._draw(view)

    def _render_only_model(self) -> Any:
        import newton

        from isogym.backends.newton.visuals import add_ground, add_textured_ground, add_visuals
        from isogym.backends.newton.worlds import add_worlds

        one, every, paths = newton.ModelBuilder(), newton.ModelBuilder(), self.sim.model.body_paths()
        for path in paths:
            one.add_body(label=path, mass=1.0, inertia=wp.diag(wp.vec3(1.0)))
        add_visuals(one, self.sim.render_context.visuals, paths, self.cfg.textures, self.cfg.smooth_normals)
        add_worlds(every, one, self.sim.model, self.sim.num_envs)
        ground, look = self.sim.model.ground, self.sim.render_context.ground_look
        untouched = newton.ModelBuilder.ShapeConfig(has_shape_collision=False)
        if ground and self.cfg.textures and look and look.texture:
            add_textured_ground(every, ground, look, cfg=untouched)
        elif ground:
            add_ground(every, ground, cfg=untouched)
        return every.finalize(self.sim.device)

    def _map_onto_model(self) -> None:
        from isogym.backends.newton.visuals import LABEL

        sim, model, count = self.sim, self.model, len(self.sim.render_context.visuals)
        first = np.arange(sim.num_envs)[:, None] * (model.body_count // sim.num_envs)
        bodies = first + list(map(model.body_label.index, sim.model.body_paths()))
        shapes = np.flatnonzero(np.array(model.shape_label) == LABEL).reshape(sim.num_envs, count)
        visual_of = np.full(model.shape_count, count)
        visual_of[shapes] = np.arange(count)
        self._bodies, self._shapes = (table(each, int, sim.device).reshape(each.shape) for each in (bodies, shapes))
        self._visual_of, self._origins = table(visual_of, int, sim.device), wp.from_torch(sim.env_origins, wp.vec3)
        colors = sim.render_context.colors
        self._factors = table(
            np.ones((count + 1, 3)) if self.cfg.textures else colors.texture_means(), wp.vec3, sim.device
        )
        wp.to_torch(model.shape_color)[:] = colors.values.torch[0, -1] * wp.to_torch(self._factors)[-1]

    def _allocate(self, view: Any) -> _Buffers:
        image, rays = (self.sim.num_envs, view.height, view.width), wp.zeros((view.height, view.width, 1, 2), wp.vec3)
        wp.launch(_fill_rays, image[1:], [view, rays])
        worlds = wp.full(self.sim.num_envs, _LEFT_AS_IT_IS, int)
        return _Buffers(rays, worlds, wp.zeros(image, float), wp.zeros(image, wp.uint32))

    def rays_of(self, view: Any) -> wp.array:
        """A view's rays, as `sensor.update` takes them with `state`."""
        return self._buffers[id(view)].rays

    def _draw(self, view: Any) -> None:
        own = self._buffers[id(view)]
        self.model.bvh_refit_shapes(self.state)
        images = {"color_image": view.rgba, "depth_image": own.distances, "shape_index_image": own.shapes}
        self.sensor.update(
            self.state, view.pose, own.rays, world_indices=own.worlds, normal_image=view.normals, **images
        )

    def issue_poses(self, poses: ProxyArray, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(_copy_poses, poses, self._origins, self._bodies, self.state.body_q, where=envs)

    def issue_colors(self, colors: ProxyArray, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(_copy_colors, colors, self._factors, self._shapes, self.model.shape_color, where=envs)

    def issue_render(self, view: Any, envs: ProxyArray) -> None:
        dispatcher, own, sky = self.sim.dispatcher, self._buffers[id(view)], self._sky_color
        dispatcher.run(_world, envs, outputs=[own.worlds])
        dispatcher.run_engine(functools.partial(self._draw, view), capturable=True)
        arguments = (view, own.distances, own.shapes, self._visual_of, sky)
        dispatcher.run(_translate, *arguments, where=envs, lanes=view.width * view.height)

    def stop(self) -> None:
        self.model = self.state = self.sensor = None
