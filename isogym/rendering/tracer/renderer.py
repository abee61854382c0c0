"""`renderer=warp`: one ray for each pixel of each env."""

from typing import get_args

import warp as wp

from isogym.configs import configclass
from isogym.rendering.lights import Lights, is_one_sun, nominal_lighting
from isogym.rendering.renderer import BaseRenderer, RendererFeature, View
from isogym.rendering.tracer.culling import issue_culling, make_candidates
from isogym.rendering.tracer.pixels import draw_plain, drawing_in_full, make_tiling
from isogym.rendering.tracer.scenery import Scenery, make_scenery, outline_ground, place_visuals
from isogym.rendering.tracer.shading import Lamps, make_lamps, make_sun, place_lamps
from isogym.rendering.tracer.surfaces import make_surfaces
from isogym.rendering.tracer.tuning import TUNING
from isogym.sim import BackendCfg, ProxyArray, SimulationContext

_FEW_COLORS = 16
"""One thread copies so many quicker than another kernel starts."""


@configclass
class _GeometryCfg(BackendCfg):
    class_type = f"{__name__}:Geometry"


class Geometry:
    """The scene's solids, which all Warp renderers share. Each moves them just before it draws."""

    def __init__(self, cfg: BackendCfg) -> None:
        sim = SimulationContext.current()
        points = sim.get_scene_data_provider().backend.points
        self.scenery, self.solids = make_scenery(sim, sim.render_context.visuals, points)
        outline_ground(self.scenery, sim.render_context.ground_edges, sim.device)

    def close(self) -> None:
        """It holds nothing native."""


@wp.func(inline=True)
def _copy_color(env: int, visual: int, source: wp.array2d[wp.vec3], target: wp.array2d[wp.vec3]) -> None:
    target[env, visual] = source[env, visual]


@wp.func(inline=True)
def _copy_colors(env: int, source: wp.array2d[wp.vec3], target: wp.array2d[wp.vec3]) -> None:
    for visual in range(source.shape[1]):
        _copy_color(env, visual, source, target)


class WarpRenderer(BaseRenderer):
    """A scene with plain colours and one sun is drawn by a kernel that holds no code for anything else."""

    features = frozenset(get_args(RendererFeature))
    scenery: "Scenery | None" = None
    lamps: "Lamps | None" = None
    """None in the plain setting."""

    def start(self) -> None:
        if self.scenery is None:
            sim, geometry = self.sim, self.sim.get_or_create_backend(_GeometryCfg())
            self.scenery, self._solids = geometry.scenery, geometry.solids
            self._colors = sim.zeros(len(sim.render_context.visuals) + 1, dtype=wp.vec3, contiguous=True)
            self._candidates = {id(view): make_candidates(sim, geometry.scenery, view) for view in self.views}
            self.update_looks()

    def update_looks(self) -> None:
        sim, cfg, lights = self.sim, self.cfg, self.sim.render_context.own_lights
        lighting = nominal_lighting(sim, cfg.lighting)
        self.surfaces, self._sun = make_surfaces(sim, cfg, self._solids, self._colors), make_sun(lighting)
        details = self.surfaces.materials, self.surfaces.normals, self.surfaces.opacities, lighting.headlight, lights
        if any(each is not None for each in details) or cfg.shadows or not is_one_sun(lighting):
            self.lamps = make_lamps(sim, lights or Lights(sim, cfg.lighting), cfg.shadows)

    def issue_poses(self, poses: ProxyArray, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(place_visuals, self.scenery, poses, where=envs)
        if self.lamps is not None:
            self.sim.dispatcher.run(place_lamps, self.scenery, self.lamps, poses, where=envs)

    def issue_colors(self, colors: ProxyArray, envs: ProxyArray) -> None:
        if colors.shape[1] <= _FEW_COLORS:
            self.sim.dispatcher.run(_copy_colors, colors, self._colors, where=envs)
        else:
            self.sim.dispatcher.run(_copy_color, colors, self._colors, where=envs, lanes=colors.shape[1])

    def issue_render(self, view: View, envs: ProxyArray) -> None:
        sim, candidates, has_meshes = self.sim, self._candidates[id(view)], self._solids.first_soft > 0
        pixels = TUNING.pixels_among_meshes if has_meshes else TUNING.pixels_among_primitives
        tiling, lanes = make_tiling(view, TUNING.tile_width, view.height if sim.device == "cpu" else pixels)
        block = TUNING.block_among_meshes if has_meshes or self.lamps is not None else 0
        blends = self.surfaces.opacities is not None and view.rgba is not None
        draw, light = (draw_plain, self._sun) if self.lamps is None else (drawing_in_full(blends), self.lamps)
        issue_culling(sim, self.scenery, view, candidates, envs)  # type: ignore[arg-type]
        arguments = (tiling, self.scenery, candidates, view, self.surfaces, light)
        sim.dispatcher.run(draw, *arguments, where=envs, lanes=lanes, block_size=block)
