"""`renderer=warp`: one thread for every few pixels of each env."""

from typing import Any

import warp as wp

from isogym.rendering.renderer import BaseRenderer, View, pack_color, pixel_lanes, pixel_ray, store_hit
from isogym.rendering.tracer.scenery import Scenery, make_scenery, place_visuals, trace
from isogym.rendering.tracer.shading import Light, make_light, shade
from isogym.sim import ProxyArray


@wp.func(inline=True)
def _copy_colors(env: int, scenery: Scenery, colors: wp.array2d[wp.vec3]) -> None:
    for visual in range(colors.shape[1]):
        scenery.color[env, visual] = colors[env, visual]


@wp.func(inline=True)
def _draw_pixel(env: int, pixel: int, scenery: Scenery, light: Light, view: View) -> None:
    row, column = pixel // view.width, pixel % view.width
    pose = view.pose[env]
    near = view.clipping_range[0]
    ray = wp.quat_rotate(pose.q, pixel_ray(view, float(column) + 0.5, float(row) + 0.5))
    stretch = wp.length(ray)
    start, direction = pose.p + ray * near, ray / stretch
    hit = trace(env, scenery, start, direction, (view.clipping_range[1] - near) * stretch)
    depth = wp.where(hit.visual < 0, wp.inf, near + hit.distance / stretch)
    store_hit(env, row, column, view, depth, stretch, hit.visual)
    if view.rgba.shape[0] > 0:
        view.rgba[env, row, column] = pack_color(shade(env, scenery, light, start, direction, hit))


@wp.func(inline=True)
def _draw(env: int, lane: int, lanes: int, scenery: Scenery, light: Light, view: View) -> None:
    for pixel in range(lane, view.width * view.height, lanes):
        _draw_pixel(env, pixel, scenery, light, view)


class WarpRenderer(BaseRenderer):
    scenery: Any = None

    def start(self) -> None:
        if self.scenery is None:
            points = self.sim.get_scene_data_provider().backend.points
            self.scenery, self._meshes = make_scenery(self.sim, self.sim.render_context.visuals, points)
            self._light = make_light(self.cfg.lighting, self.cfg.shadows)

    def issue_poses(self, poses: ProxyArray, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(place_visuals, self.scenery, poses, where=envs)

    def issue_colors(self, colors: ProxyArray, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(_copy_colors, self.scenery, colors, where=envs)

    def issue_render(self, view: Any, envs: ProxyArray) -> None:
        lanes = pixel_lanes(view.width * view.height)
        self.sim.dispatcher.run(_draw, lanes, self.scenery, self._light, view, where=envs, lanes=lanes)
