"""Arrows, frames and points that show what a task computes. Videos and visualizers draw them, and cameras do not."""

from isogym.rendering.markers.instances import VisualizationMarkers
from isogym.rendering.markers.layers import Layer, Markers, ShownEnv
from isogym.rendering.markers.marks import KINDS, Marks
from isogym.rendering.markers.pen import MarkerPen, draw_arrow, draw_frame, draw_point, erase_marker

__all__ = [
    "KINDS",
    "Layer",
    "MarkerPen",
    "Markers",
    "Marks",
    "ShownEnv",
    "VisualizationMarkers",
    "draw_arrow",
    "draw_frame",
    "draw_point",
    "erase_marker",
]
