"""The renderers and visualizers among a simulation's resources."""

from functools import cached_property
from typing import Any

import numpy as np

from isogym.configs import clone, validate
from isogym.errors import ConfigError, LifecycleError
from isogym.rendering.cfg import LightingCfg, RendererCfg, VisualizerCfg
from isogym.rendering.lights import Lights, is_one_sun, nominal_lighting
from isogym.rendering.markers import Markers
from isogym.rendering.materials import Colors, MaterialWriterCfg
from isogym.rendering.renderer import BaseRenderer, RendererFeature, warn_of_lacking
from isogym.rendering.textures import Textures
from isogym.rendering.visualizers.base import BaseVisualizer, Subject
from isogym.sim import PhysicsEvent, ProxyArray, SimulationContext
from isogym.usd.looks.lights import Lighting
from isogym.usd.looks.textures import Look
from isogym.usd.visuals import Visual, parse_ground_edges, parse_ground_look, parse_lighting, parse_visuals

_ORDER = -15
"""After the assets, and before the sensors."""


class RenderContext:
    """`sim.render_context`. It owns nothing: what it lists lives in the simulation's registry."""

    def __init__(self, sim: SimulationContext) -> None:
        self._sim, self.subject = sim, Subject()
        self.own_lights: Lights | None = None
        """`lights`, once something has asked for them. Until then, all envs have the nominal ones."""
        self.own_textures: Textures | None = None
        """Likewise `textures`."""
        self._is_started = False
        sim.physics_manager.register_callback(self._start, PhysicsEvent.PHYSICS_READY, _ORDER)
        sim.physics_manager.register_callback(self._stop, PhysicsEvent.STOP, _ORDER)

    @property
    def renderers(self) -> list[BaseRenderer]:
        """The open renderers, which draw cameras' images."""
        return self._sim.backends("renderer")

    @property
    def visualizers(self) -> list[BaseVisualizer]:
        """The open visualizers, which show the simulation to a person."""
        return self._sim.backends("visualizer")

    @property
    def colors(self) -> Colors:
        """Each env's colour of each visual, to read or write."""
        return self._sim.get_or_create_backend(MaterialWriterCfg())

    @cached_property
    def markers(self) -> Markers:
        """The arrows, frames and points that videos and visualizers draw."""
        return Markers(self._sim)

    @property
    def lighting_cfg(self) -> LightingCfg:
        """The one that all renderers share."""
        return next((each.cfg.lighting for each in self.renderers), LightingCfg())

    @property
    def lights(self) -> Lights:
        """Each env's lights, to read or write. They are made at the first use, which must lie outside a step."""
        if self.own_lights is None:
            self.own_lights = Lights(self._sim, self.lighting_cfg)
            self._update_looks()
        return self.own_lights

    @property
    def textures(self) -> Textures:
        """The banks of images, and which of them each env shows."""
        if self.own_textures is None:
            self.own_textures = Textures(self._sim, self._update_looks)
        return self.own_textures

    @cached_property
    def visuals(self) -> list[Visual]:
        """The shapes and meshes that one env draws, as read from the stage."""
        return parse_visuals(self._sim.stage, self._sim.model)

    @cached_property
    def ground_look(self) -> Look | None:
        """The ground's colour and texture, if the stage states them."""
        return parse_ground_look(self._sim.stage, self._sim.model)

    @cached_property
    def ground_edges(self) -> np.ndarray:
        """Where a camera's picture of the ground ends, as `parse_ground_edges` gives it."""
        return parse_ground_edges(self._sim.stage, self._sim.model)

    @cached_property
    def lighting(self) -> Lighting:
        """The lights and sky that the stage states. Renderers use them if their `LightingCfg` has `from_stage`."""
        return parse_lighting(self._sim.stage, self._sim.model)

    @property
    def paths(self) -> list[str]:
        """Of the visuals, and then of the ground if there is one. A segmentation shows each as its index plus one."""
        ground = self._sim.model.ground
        return [each.path for each in self.visuals] + ([ground.path] if ground else [])

    def get_renderer(self, cfg: RendererCfg) -> Any:
        """The one that equal cfgs share. A new one must come before the first `sim.reset()`."""
        if not isinstance(cfg, RendererCfg):
            raise ConfigError(f"Expected a RendererCfg, such as WarpRendererCfg(); got {cfg!r}.")
        validate(cfg)
        for other in self.renderers:
            if other.cfg == cfg:
                return other
            if other.cfg.lighting != cfg.lighting:
                raise ConfigError(f"All renderers share one lighting, and {cfg.lighting} is not {other.cfg.lighting}.")
        if not self._sim.is_editable():
            raise LifecycleError("Renderers start at the first sim.reset(). Register them before it.")
        return self._sim.get_or_create_backend(clone(cfg))

    def get_visualizer(self, cfg: VisualizerCfg) -> Any:
        """It may come at any time after the first `sim.reset()`."""
        return self._sim.get_or_create_backend(clone(cfg))

    def _start(self, _: None) -> None:
        for renderer in self.renderers:
            self._warn_of_what_it_lacks(renderer)
            renderer.start()
        self._is_started = True

    def _update_looks(self) -> None:
        if self._is_started:
            for renderer in self.renderers:
                self._warn_of_what_it_lacks(renderer)
                renderer.update_looks()
            self._sim.dispatcher.invalidate()

    def _warn_of_what_it_lacks(self, renderer: BaseRenderer) -> None:
        cfg = renderer.cfg
        asked: dict[RendererFeature, object] = {
            "textures": cfg.textures,
            "opacity": cfg.textures and any(each.opacity < 1 for each in self.visuals),
            "a floor's edges": len(self.ground_edges),
            "smooth_normals": cfg.smooth_normals,
            "point, spot or several lights": not is_one_sun(nominal_lighting(self._sim, cfg.lighting)),
            "the stage's lights": cfg.lighting.from_stage,
            "per-env lights": self.own_lights,
            "per-env textures": self.own_textures,
        }
        warn_of_lacking(renderer, asked)

    def _stop(self, _: None) -> None:
        self._is_started = False
        for renderer in self.renderers:
            renderer.stop()

    def issue_update(self, renderer: BaseRenderer, envs: ProxyArray) -> None:
        """Give a renderer the present poses and materials of these envs."""
        if renderer not in self.renderers:
            raise LifecycleError(f"The renderer {renderer.cfg.name!r} is closed.")
        self.colors  # noqa: B018  (registers the one writer that every scene has)
        renderer.issue_poses(self._sim.get_scene_data_provider().issue_update(envs), envs)
        for writer in self._sim.backends("material_writer"):
            writer.issue_write(renderer, envs)

    def update_visualizers(self, dt: float) -> None:
        """`dt` seconds have been simulated since the last call."""
        for visualizer in self.visualizers:
            visualizer.update(dt, self.subject)
