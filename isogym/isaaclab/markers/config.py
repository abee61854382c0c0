"""Isaac Lab's ready-made markers. Projects copy them, and change their shapes' sizes and colours by name."""

from typing import Any

from isogym.isaaclab.markers.markers import VisualizationMarkersCfg
from isogym.isaaclab.unsupported import open_cfg

MarkerMaterialCfg = open_cfg("MarkerMaterialCfg", diffuse_color=(1.0, 0.0, 0.0))
MarkerShapeCfg = open_cfg(
    "MarkerShapeCfg", radius=0.02, size=(0.1, 0.1, 0.1), scale=(1.0, 1.0, 1.0), visual_material=MarkerMaterialCfg()
)


def _markers(*names: str, **shape: Any) -> VisualizationMarkersCfg:
    return VisualizationMarkersCfg(markers={name: MarkerShapeCfg(**shape) for name in names})


def _arrow(*color: float) -> VisualizationMarkersCfg:
    return _markers("arrow", scale=(1.0, 0.1, 0.1), visual_material=MarkerMaterialCfg(diffuse_color=color))


RAY_CASTER_MARKER_CFG = _markers("hit")
CONTACT_SENSOR_MARKER_CFG = _markers("contact", "no_contact")
DEFORMABLE_TARGET_MARKER_CFG = _markers("target")
VISUO_TACTILE_SENSOR_MARKER_CFG = _markers("tacsl_pts")
FRAME_MARKER_CFG = _markers("frame", "connecting_line", scale=(0.5, 0.5, 0.5))
RED_ARROW_X_MARKER_CFG = _arrow(1.0, 0.0, 0.0)
GREEN_ARROW_X_MARKER_CFG = _arrow(0.0, 1.0, 0.0)
BLUE_ARROW_X_MARKER_CFG = _arrow(0.0, 0.0, 1.0)
CUBOID_MARKER_CFG = _markers("cuboid")
SPHERE_MARKER_CFG = _markers("sphere", radius=0.05)
POSITION_GOAL_MARKER_CFG = _markers("target_far", "target_near", "target_invisible", radius=0.01)

__all__ = [name for name in dir() if name.endswith("_MARKER_CFG")]
