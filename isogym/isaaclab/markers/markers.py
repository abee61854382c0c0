"""Markers that take every call, and draw nothing."""

from typing import Any

from isogym.isaaclab import notices
from isogym.isaaclab.utils.configclass import MISSING, configclass


class VisualizationMarkers:
    """`visualize` does nothing, so a term that calls it can still be captured."""

    def __init__(self, cfg: "VisualizationMarkersCfg") -> None:
        notices.accept("VisualizationMarkers", "markers are not drawn")
        self.cfg, self.prim_path = cfg, cfg.prim_path
        self.num_prototypes = self.count = len(cfg.markers)
        self._is_visible = True

    def set_visibility(self, visible: bool) -> None:
        self._is_visible = visible

    def is_visible(self) -> bool:
        return self._is_visible

    def visualize(self, *poses: Any, **named_poses: Any) -> None:
        pass


@configclass
class VisualizationMarkersCfg:
    """`markers` has a spawner cfg for each kind of marker."""

    prim_path: str = MISSING
    markers: dict[str, Any] = MISSING
    class_type: type = VisualizationMarkers
