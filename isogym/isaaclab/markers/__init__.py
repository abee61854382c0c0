"""`isaaclab.markers`. Markers are accepted, and not drawn."""

from isogym.isaaclab.markers.config import *
from isogym.isaaclab.markers.markers import VisualizationMarkers, VisualizationMarkersCfg
