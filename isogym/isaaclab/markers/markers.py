"""Isaac Lab's markers, over the core's."""

from pathlib import PurePosixPath
from typing import Any

import numpy as np

from isogym import rendering
from isogym.errors import ConfigError
from isogym.isaaclab import notices
from isogym.isaaclab.notices import say_once
from isogym.isaaclab.sim import spawner_cfg
from isogym.isaaclab.sim.context import SimulationContext
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.quaternions import to_core
from isogym.rendering.markers.marks import AMBER, UPRIGHT, Marks

_MIDDLE = (0.0, 0.0, 0.0, *UPRIGHT)
_FROM_Z = {"X": (0, 0, 0, 0.5, 0.5, 0.5, 0.5), "Y": (0, 0, 0, -0.5, -0.5, -0.5, 0.5), "Z": _MIDDLE}
_KINDS = {
    spawner_cfg.SphereCfg: "sphere",
    spawner_cfg.CuboidCfg: "box",
    spawner_cfg.CylinderCfg: "cylinder",
    spawner_cfg.CapsuleCfg: "capsule",
    spawner_cfg.ConeCfg: "cone",
}
_FILES = {"arrow_x": "arrow", "frame_prim": "frame"}


def _kind_of(cfg: Any) -> str | None:
    """A ready-made marker names its kind."""
    named = getattr(cfg, "kind", None) or _FILES.get(PurePosixPath(str(getattr(cfg, "usd_path", ""))).stem)
    return named or next((kind for each, kind in _KINDS.items() if isinstance(cfg, each)), None)


def _prototype(cfg: Any) -> Marks:
    material = getattr(cfg, "visual_material", None)
    color = (*getattr(material, "diffuse_color", AMBER), getattr(material, "opacity", 1.0))
    scale = getattr(cfg, "scale", None) or (1.0, 1.0, 1.0)
    match _kind_of(cfg) if getattr(cfg, "visible", True) else "nothing":
        case "nothing":
            return Marks.joined([])
        case "sphere":
            return Marks.points((0, 0, 0), color, cfg.radius)
        case "box":
            return Marks.shapes("box", _MIDDLE, np.divide(cfg.size, 2), color)
        case "capsule":
            return Marks.capsule(cfg.radius, cfg.height / 2, color).placed(_FROM_Z[cfg.axis])
        case "cylinder" | "cone" as kind:
            return Marks.shapes(
                kind, _FROM_Z[getattr(cfg, "axis", "Z")], (cfg.radius, cfg.radius, cfg.height / 2), color
            )
        case "arrow":
            return Marks.arrows((0, 0, 0), (1, 0, 0), color, radius=0.04).placed(_MIDDLE, scale)
        case "frame":
            return Marks.frames(_MIDDLE, 1.0).placed(_MIDDLE, scale)
    notices.accept("a marker's file", "a small frame is drawn in its place")
    return Marks.frames(_MIDDLE)


class VisualizationMarkers(rendering.VisualizationMarkers):
    """Drawn in videos and visualizers. Quaternions are in the installed version's order."""

    def __init__(self, cfg: "VisualizationMarkersCfg") -> None:
        self.cfg, self.prim_path, self.count = cfg, cfg.prim_path, len(cfg.markers)
        if (sim := SimulationContext.instance()) is None:
            notices.accept("VisualizationMarkers", "they were made before any simulation, so nothing draws them")
        name = str(cfg.prim_path).removeprefix("/World").removeprefix("/Visuals").lstrip("/")
        super().__init__(sim.core if sim else None, name, *map(_prototype, cfg.markers.values()))

    def visualize(
        self,
        translations: Any = None,
        orientations: Any = None,
        scales: Any = None,
        marker_indices: Any = None,
        environment_ids: Any = None,
    ) -> None:
        try:
            super().visualize(translations, orientations, scales, marker_indices, environment_ids)
        except ConfigError as error:
            say_once(f"{self.prim_path}: {error}")

    def _as_xyzw(self, orientations: np.ndarray) -> np.ndarray:
        return to_core(orientations)


@configclass
class VisualizationMarkersCfg:
    """`markers` has a spawner cfg for each kind of marker."""

    prim_path: str = MISSING
    markers: dict[str, Any] = MISSING
    class_type: type = VisualizationMarkers
