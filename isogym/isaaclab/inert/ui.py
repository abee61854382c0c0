"""`isaaclab.envs.ui` and `isaaclab.ui`. A task may define its window, which is never opened."""

from isogym.isaaclab import unsupported as _unsupported

_ADVICE = "There are no Kit windows. Watch an env with one of isogym's visualizers."

BaseEnvWindow = _unsupported.refused("BaseEnvWindow", _ADVICE)
EmptyWindow = _unsupported.refused("EmptyWindow", _ADVICE)
ManagerBasedRLEnvWindow = _unsupported.refused("ManagerBasedRLEnvWindow", _ADVICE)
ManagerLiveVisualizer = _unsupported.refused("ManagerLiveVisualizer", _ADVICE)
ViewportCameraController = _unsupported.refused("ViewportCameraController", _ADVICE)
