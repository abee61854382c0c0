"""Isaac Lab's ready-made markers. Projects copy them, and change their shapes' sizes and colours by name."""

from typing import Any

from isogym.isaaclab.markers.markers import VisualizationMarkersCfg
from isogym.isaaclab.unsupported import open_cfg

MarkerMaterialCfg = open_cfg("MarkerMaterialCfg", diffuse_color=(1.0, 0.0, 0.0))
MarkerShapeCfg = open_cfg(
    "MarkerShapeCfg", radius=0.02, size=(0.1, 0.1, 0.1), scale=(1.0, 1.0, 1.0), visual_material=MarkerMaterialCfg()
)


_RED, _GREEN, _BLUE = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def _shape(kind: str, color: tuple[float, ...] = _RED, **sizes: Any) -> Any:
    return MarkerShapeCfg(kind=kind, visual_material=MarkerMaterialCfg(diffuse_color=color), **sizes)


def _markers(**shapes: Any) -> VisualizationMarkersCfg:
    return VisualizationMarkersCfg(markers=shapes)


RAY_CASTER_MARKER_CFG = _markers(hit=_shape("sphere"))
CONTACT_SENSOR_MARKER_CFG = _markers(contact=_shape("sphere"), no_contact=_shape("sphere", _GREEN, visible=False))
DEFORMABLE_TARGET_MARKER_CFG = _markers(target=_shape("sphere"))
VISUO_TACTILE_SENSOR_MARKER_CFG = _markers(tacsl_pts=_shape("sphere"))
FRAME_MARKER_CFG = _markers(
    frame=_shape("frame", scale=(0.5, 0.5, 0.5)),
    connecting_line=_shape("cylinder", (1.0, 1.0, 0.0), radius=0.002, height=1.0),
)
RED_ARROW_X_MARKER_CFG = _markers(arrow=_shape("arrow", _RED, scale=(1.0, 0.1, 0.1)))
GREEN_ARROW_X_MARKER_CFG = _markers(arrow=_shape("arrow", _GREEN, scale=(1.0, 0.1, 0.1)))
BLUE_ARROW_X_MARKER_CFG = _markers(arrow=_shape("arrow", _BLUE, scale=(1.0, 0.1, 0.1)))
CUBOID_MARKER_CFG = _markers(cuboid=_shape("box"))
SPHERE_MARKER_CFG = _markers(sphere=_shape("sphere", radius=0.05))
POSITION_GOAL_MARKER_CFG = _markers(
    target_far=_shape("sphere", _RED, radius=0.01),
    target_near=_shape("sphere", _GREEN, radius=0.01),
    target_invisible=_shape("sphere", _BLUE, radius=0.01, visible=False),
)

__all__ = [name for name in dir() if name.endswith("_MARKER_CFG")]
