"""The parts of `isaaclab_contrib` that Isaac Lab's own robots and tasks name, and that cannot run here."""

from isogym.isaaclab import unsupported as _unsupported

_RIGID = "Only rigid bodies are simulated."
_TOUCH = "There is no tactile sensor. Use a ContactSensorCfg."

CouplerAdmmCfg = _unsupported.refused_cfg("CouplerAdmmCfg", _RIGID)
CouplerEntryCfg = _unsupported.refused_cfg("CouplerEntryCfg", _RIGID)
CouplerProxyCfg = _unsupported.refused_cfg("CouplerProxyCfg", _RIGID)
CouplerProxyMappingCfg = _unsupported.refused_cfg("CouplerProxyMappingCfg", _RIGID)
GelSightRenderCfg = _unsupported.refused_cfg("GelSightRenderCfg", _TOUCH)
VisuoTactileSensorCfg = _unsupported.refused_cfg("VisuoTactileSensorCfg", _TOUCH)
