"""The cfgs of Isaac Lab's visualizers."""

from isogym.isaaclab import unsupported as _unsupported

_WHY = "Isaac Lab's visualizers are not opened"

VisualizerCfg = _unsupported.inert_cfg(
    "VisualizerCfg", _WHY, eye=(4.0, -4.0, 3.0), lookat=(0.0, 0.0, 0.0), focal_length=12.0, visualizer_type=None
)
KitVisualizerCfg = _unsupported.inert_cfg("KitVisualizerCfg", _WHY, VisualizerCfg, visualizer_type="kit")
NewtonVisualizerCfg = _unsupported.inert_cfg("NewtonVisualizerCfg", _WHY, VisualizerCfg, visualizer_type="newton_gl")
NewtonGLVisualizerCfg = _unsupported.inert_cfg(
    "NewtonGLVisualizerCfg", _WHY, VisualizerCfg, visualizer_type="newton_gl"
)
NewtonRTXVisualizerCfg = _unsupported.inert_cfg(
    "NewtonRTXVisualizerCfg", _WHY, VisualizerCfg, visualizer_type="newton_rtx"
)
RerunVisualizerCfg = _unsupported.inert_cfg("RerunVisualizerCfg", _WHY, VisualizerCfg, visualizer_type="rerun")
ViserVisualizerCfg = _unsupported.inert_cfg("ViserVisualizerCfg", _WHY, VisualizerCfg, visualizer_type="viser")
