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
from isogym.rendering.materials import Colors, MaterialWriterCfg
from isogym.rendering.renderer import BaseRenderer, View
from isogym.rendering.visualizers.base import BaseVisualizer, Subject

__all__ = [
    "BaseRenderer",
    "BaseVisualizer",
    "Colors",
    "LightCfg",
    "LightingCfg",
    "MaterialWriterCfg",
    "NewtonWarpRendererCfg",
    "RenderContext",
    "RendererCfg",
    "Subject",
    "TextureBankCfg",
    "View",
    "ViewerCfg",
    "VisualizerCfg",
    "WarpRendererCfg",
    "renderer_cfg",
]
