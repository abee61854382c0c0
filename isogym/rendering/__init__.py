"""Renderers and visualizers. They read poses from the `SceneDataProvider` alone, so each works with any physics."""

from isogym.rendering.cfg import (
    LightCfg,
    LightingCfg,
    NewtonWarpRendererCfg,
    RendererCfg,
    TextureBankCfg,
    ViewerCfg,
    VisualizerCfg,
    WarpRendererCfg,
    renderer_cfg,
)
from isogym.rendering.context import RenderContext
from isogym.rendering.markers import (
    MarkerPen,
    Markers,
    Marks,
    ShownEnv,
    VisualizationMarkers,
    draw_arrow,
    draw_frame,
    draw_point,
    erase_marker,
)
from isogym.rendering.materials import Colors, MaterialWriterCfg
from isogym.rendering.renderer import BaseRenderer, View
from isogym.rendering.visualizers.base import BaseVisualizer, Recorder, Subject

__all__ = [
    "BaseRenderer",
    "BaseVisualizer",
    "Colors",
    "LightCfg",
    "LightingCfg",
    "MarkerPen",
    "Markers",
    "Marks",
    "MaterialWriterCfg",
    "NewtonWarpRendererCfg",
    "Recorder",
    "RenderContext",
    "RendererCfg",
    "ShownEnv",
    "Subject",
    "TextureBankCfg",
    "View",
    "ViewerCfg",
    "VisualizationMarkers",
    "VisualizerCfg",
    "WarpRendererCfg",
    "draw_arrow",
    "draw_frame",
    "draw_point",
    "erase_marker",
    "renderer_cfg",
]
