"""Pictures of one env for people to look at: large and smooth, with textures, shadows and markers."""

# mypy does not know that a Warp struct takes its fields as arguments.
# mypy: disable-error-code="call-arg"

import math

import numpy as np
import torch
import warp as wp

from isogym.errors import ConfigError
from isogym.math.device import xyz
from isogym.model import pose_vector
from isogym.rendering.cfg import ViewerCfg, WarpRendererCfg
from isogym.rendering.following import Follower
from isogym.rendering.renderer import View, pack_color, pixel_ray
from isogym.rendering.tracer.layers import blend_layers
from isogym.rendering.tracer.marks import FrameMarks, frame_marks, nearest_mark
from isogym.rendering.tracer.scenery import Scenery, with_endless_ground
from isogym.rendering.tracer.shading import Lamps, Sun, shade_by_sun
from isogym.rendering.tracer.surfaces import Surfaces
from isogym.sim import SimulationContext
from isogym.sim.dispatch import Dispatcher

_EDGE, _EDGE_SAMPLES = 0.02, 8
_HAZE = 8.0
"""The ground has faded into the sky at this many times the robot's distance."""
_STRIDE = 8
"""Rows are dealt out in this many hands, so that each CPU thread gets its share of the horizon."""


@wp.struct
class Shot:
    """One frame."""

    env: int
    scenery: Scenery
    surfaces: Surfaces
    lamps: Lamps
    marks: FrameMarks
    view: View
    reach: float
    rows: wp.array[int]
    rough: wp.array2d[wp.vec3]


@wp.func(inline=True)
def _sample(shot: Shot, column: float, row: float) -> wp.vec3:
    env, pose, view = shot.env, shot.view.pose[0], shot.view
    ray = wp.quat_rotate(pose.q, pixel_ray(view, column, row))
    direction, sky = wp.normalize(ray), shot.lamps.sky_color[env] * 1.0
    across = wp.quat_rotate(pose.q, wp.vec3(1.0 / view.focal_length[0], 0.0, 0.0))
    down = wp.quat_rotate(pose.q, wp.vec3(0.0, -1.0 / view.focal_length[1], 0.0))
    rays, span = wp.matrix_from_rows(ray, across, down), wp.vec2(0.0, shot.reach)
    blend = blend_layers(env, shot.scenery, shot.surfaces, shot.lamps, pose.p, rays, span, True)
    color = xyz(blend)
    mark = nearest_mark(shot.marks, wp.vec2i(int(column), view.width + int(row)), pose.p, direction, blend[3])
    if mark.color[3] > 0.0:
        headlight = Sun(-direction, wp.vec3(0.5), wp.vec3(0.55), sky)  # a marker shows in the darkest scene
        color = wp.lerp(color, shade_by_sun(headlight, xyz(mark.color), mark.normal, direction, True), mark.color[3])
    return color


@wp.func(inline=True)
def _expose(index: int, column: int, shot: Shot, is_finish: bool) -> None:
    """The first pass gives each pixel one ray. The second gives more to one that differs from a neighbour."""
    row, samples, color = shot.rows[index], int(1), wp.vec3()
    if is_finish:
        color, contrast = shot.rough[row, column] * 1.0, float(0.0)
        for other_row in range(wp.max(row - 1, 0), wp.min(row + 2, shot.view.height)):
            for other_column in range(wp.max(column - 1, 0), wp.min(column + 2, shot.view.width)):
                contrast = wp.max(contrast, wp.max(wp.abs(shot.rough[other_row, other_column] - color)))
        samples = wp.where(contrast > _EDGE, _EDGE_SAMPLES, 0)
    for sample in range(samples):
        across, down = (float(sample) + 0.5) / float(samples), (float(3 * sample % samples) + 0.5) / float(samples)
        color += _sample(shot, float(column) + across, float(row) + down)
    if is_finish:
        shot.view.rgba[0, row, column] = pack_color(color / float(samples + 1))
    else:
        shot.rough[row, column] = color


class Photographer:
    """Make it before the first `sim.reset()`. It uses the Warp renderer, whichever one the cameras use."""

    def __init__(self, sim: SimulationContext, cfg: ViewerCfg) -> None:
        if cfg.env_index >= sim.num_envs:
            raise ConfigError(f"viewer.env_index is {cfg.env_index}, and there are {sim.num_envs} envs.")
        self._sim, self._cfg, context = sim, cfg, sim.render_context
        in_full = WarpRendererCfg(shadows=True, lighting=context.lighting_cfg, textures=True, smooth_normals=True)
        self._renderer, self._shot = context.get_renderer(in_full), Shot()
        self._rows: Dispatcher | None = None
        context.markers.is_watched = True

    def _prepare(self, root: int) -> Dispatcher:
        sim, cfg, (width, height) = self._sim, self._cfg, self._cfg.resolution
        self._follower = Follower(sim, root, cfg.env_index, cfg.field_of_view, cfg.eye, cfg.lookat)
        view, shot = View(), self._shot
        shot.scenery = with_endless_ground(self._renderer.scenery)
        view.width, view.height = width, height
        view.focal_length = wp.vec2(0.5 * height / math.tan(math.radians(cfg.field_of_view) / 2))
        view.pose = wp.zeros(1, wp.transform, sim.device)
        view.rgba = wp.zeros((1, height, width), wp.uint32, sim.device)
        shot.env, shot.view, shot.rough = cfg.env_index, view, wp.zeros((height, width), wp.vec3, sim.device)
        shot.rows = wp.array(np.argsort(np.arange(height) % _STRIDE, kind="stable"), int, device=sim.device)
        wp.synchronize_device(sim.device)
        rows = Dispatcher(sim.device, capture=False, num_threads=sim.cfg.num_threads)
        rows.num_envs = height
        return rows

    def take(self, root: int) -> np.ndarray:
        """`[height, width, 3]` bytes, following this row of an env's scene data."""
        sim, env, shot, renderer = self._sim, self._cfg.env_index, self._shot, self._renderer
        sim.require_built()
        self._rows = self._rows or self._prepare(root)
        eye, target = self._follower.aim(sim.get_scene_data_provider().poses_in(env))
        camera = _looking(eye, target)
        shot.marks = frame_marks(sim.render_context.markers.collect(env), shot.view, camera, sim.device)
        sim.dispatcher.replay(sim.render_context.issue_update, renderer, sim.select_envs([env]))
        shot.surfaces, shot.lamps = renderer.surfaces, renderer.lamps
        shot.reach = _HAZE * np.linalg.norm(target - eye)
        wp.to_torch(shot.view.pose).copy_(torch.from_numpy(pose_vector(camera)))
        for is_finish in (False, True):
            self._rows.run(_expose, shot, is_finish, lanes=shot.view.width)
        return wp.to_torch(shot.view.rgba)[0, ..., None].view(torch.uint8)[..., :3].cpu().numpy().copy()

    def close(self) -> None:
        """End its threads."""
        if self._rows is not None:
            self._rows.close()


def _looking(eye: np.ndarray, target: np.ndarray) -> np.ndarray:
    back = (eye - target) / np.linalg.norm(eye - target)
    right = np.cross([0, 0, 1], back) if np.hypot(*back[:2]) > 1e-6 else np.array([1.0, 0, 0])
    right, pose = right / np.linalg.norm(right), np.eye(4)
    pose[:3] = np.stack([right, np.cross(back, right), back, eye], axis=1)
    return pose
