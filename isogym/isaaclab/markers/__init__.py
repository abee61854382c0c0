"""`isaaclab.markers`: shapes that a task places, for videos and visualizers to draw."""

from isogym.isaaclab.markers.config import *
from isogym.isaaclab.markers.markers import VisualizationMarkers, VisualizationMarkersCfg
