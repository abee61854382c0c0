"""The entities of a simulation, by name."""

from isogym.scene.interactive_scene import InteractiveScene, InteractiveSceneCfg

__all__ = ["InteractiveScene", "InteractiveSceneCfg"]
