"""Pictures of one env for people to look at: large, smooth, and with shadows."""

import math
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.errors import ConfigError
from isogym.model import pose_vector
from isogym.rendering.cfg import LightingCfg, ViewerCfg, WarpRendererCfg
from isogym.rendering.following import Follower
from isogym.rendering.renderer import View, pack_color, pixel_ray
from isogym.rendering.tracer.scenery import Scenery, trace
from isogym.rendering.tracer.shading import Light, make_light, shade
from isogym.sim import SimulationContext
from isogym.sim.dispatch import Dispatcher

_EDGE, _EDGE_SAMPLES = 0.02, 8
_HAZE = 8.0
"""The ground has faded into the sky at this many times the robot's distance."""
_STRIDE = 8
"""Rows are dealt out in this many hands, so that each CPU thread gets its share of the horizon."""


@wp.struct
class Shot:
    env: int
    scenery: Scenery
    light: Light
    view: View
    reach: wp.array[float]
    rows: wp.array[int]
    rough: wp.array2d[wp.vec3]


@wp.func(inline=True)
def _sample(shot: Shot, column: float, row: float) -> wp.vec3:
    pose = shot.view.pose[0]
    direction = wp.normalize(wp.quat_rotate(pose.q, pixel_ray(shot.view, column, row)))
    hit = trace(shot.env, shot.scenery, pose.p, direction, shot.reach[0])
    color = shade(shot.env, shot.scenery, shot.light, pose.p, direction, hit)
    return wp.lerp(color, shot.light.sky_color, wp.smoothstep(0.15, 1.0, hit.distance / shot.reach[0]))


@wp.func(inline=True)
def _sketch(index: int, column: int, shot: Shot) -> None:
    row = shot.rows[index]
    shot.rough[row, column] = _sample(shot, float(column) + 0.5, float(row) + 0.5)


@wp.func(inline=True)
def _finish(index: int, column: int, shot: Shot) -> None:
    """A pixel that differs from a neighbour gets more rays."""
    row = shot.rows[index]
    color, contrast = shot.rough[row, column] * 1.0, float(0.0)
    for other_row in range(wp.max(row - 1, 0), wp.min(row + 2, shot.view.height)):
        for other_column in range(wp.max(column - 1, 0), wp.min(column + 2, shot.view.width)):
            contrast = wp.max(contrast, wp.max(wp.abs(shot.rough[other_row, other_column] - color)))
    samples = wp.where(contrast > _EDGE, _EDGE_SAMPLES, 0)
    for sample in range(samples):
        across, down = (float(sample) + 0.5) / float(samples), (float(3 * sample % samples) + 0.5) / float(samples)
        color += _sample(shot, float(column) + across, float(row) + down)
    shot.view.rgba[0, row, column] = pack_color(color / float(samples + 1))


class Photographer:
    """Make it before the first `sim.reset()`. It uses the Warp renderer, whichever one the cameras use."""

    def __init__(self, sim: SimulationContext, cfg: ViewerCfg) -> None:
        if cfg.env_index >= sim.num_envs:
            raise ConfigError(f"viewer.env_index is {cfg.env_index}, and there are {sim.num_envs} envs.")
        self._sim, self._cfg, context = sim, cfg, sim.render_context
        lighting = next((each.cfg.lighting for each in context.renderers), LightingCfg())
        self._renderer = context.get_renderer(WarpRendererCfg(lighting=lighting))
        self._shot: Any = None

    def _prepare(self, root: int) -> None:
        sim, cfg, (width, height) = self._sim, self._cfg, self._cfg.resolution
        self._follower = Follower(sim, root, cfg.env_index, cfg.field_of_view, cfg.eye, cfg.lookat)
        self._rows = Dispatcher(sim.device, capture=False, num_threads=sim.cfg.num_threads)
        self._rows.num_envs = height
        view, shot = View(), Shot()
        view.width, view.height = width, height
        view.focal_length = wp.vec2(0.5 * height / math.tan(math.radians(cfg.field_of_view) / 2))
        view.pose = wp.zeros(1, wp.transform, sim.device)
        view.rgba = wp.zeros((1, height, width), wp.uint32, sim.device)
        shot.env, shot.view, shot.scenery = cfg.env_index, view, self._renderer.scenery
        shot.light = make_light(self._renderer.cfg.lighting, shadows=True)
        shot.reach, shot.rough = wp.zeros(1, float, sim.device), wp.zeros((height, width), wp.vec3, sim.device)
        shot.rows = wp.array(np.argsort(np.arange(height) % _STRIDE, kind="stable"), int, device=sim.device)
        wp.synchronize_device(sim.device)
        self._shot = shot

    def take(self, root: int) -> np.ndarray:
        """`[height, width, 3]` bytes, following this row of an env's scene data."""
        sim, env = self._sim, self._cfg.env_index
        sim.require_built()
        if self._shot is None:
            self._prepare(root)
        eye, target = self._follower.aim(sim.get_scene_data_provider().poses_in(env))
        sim.dispatcher.replay(sim.render_context.issue_update, self._renderer, sim.select_envs([env]))
        wp.to_torch(self._shot.view.pose).copy_(torch.from_numpy(pose_vector(_looking(eye, target))))
        wp.to_torch(self._shot.reach).fill_(_HAZE * np.linalg.norm(target - eye))
        for function in (_sketch, _finish):
            self._rows.replay(self._issue, function)
        return wp.to_torch(self._shot.view.rgba)[0, ..., None].view(torch.uint8)[..., :3].cpu().numpy().copy()

    def _issue(self, function: Any) -> None:
        self._rows.run(function, self._shot, lanes=self._shot.view.width)

    def close(self) -> None:
        if self._shot is not None:
            self._rows.close()


def _looking(eye: np.ndarray, target: np.ndarray) -> np.ndarray:
    back = (eye - target) / np.linalg.norm(eye - target)
    right = np.cross([0, 0, 1], back) if np.hypot(*back[:2]) > 1e-6 else np.array([1.0, 0, 0])
    right, pose = right / np.linalg.norm(right), np.eye(4)
    pose[:3] = np.stack([right, np.cross(back, right), back, eye], axis=1)
    return pose
