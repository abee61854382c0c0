"""Views of one env for people: live in a browser, or recorded."""

import importlib.util

from isogym.errors import ConfigError, UnavailableError
from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.visualizers.base import BaseVisualizer
from isogym.sim.plugins import Plugins

_BUILT_IN = {"viser": "browser:ViserVisualizer", "rerun": "recording:RerunVisualizer", "usd": "stage:UsdVisualizer"}
VISUALIZERS = Plugins("viz", "isogym.visualizers", {name: f"{__name__}.{each}" for name, each in _BUILT_IN.items()})


def visualizer_class(name: str) -> type[BaseVisualizer]:
    """The class of a visualizer: ours, or one that a package lists under the entry point group `isogym.visualizers`."""
    if name in ("viser", "rerun") and importlib.util.find_spec(name) is None:
        raise UnavailableError(f'The {name} visualizer needs an extra. Install it with: pip install "isogym[{name}]"')
    kind = VISUALIZERS.load(name)
    if not (isinstance(kind, type) and issubclass(kind, BaseVisualizer)):
        raise ConfigError(f"viz={name}: its entry point must name a subclass of BaseVisualizer, and names {kind!r}.")
    return kind


def make_visualizer(cfg: VisualizerCfg) -> BaseVisualizer:
    """The one that `cfg.visualizer_type` names."""
    return visualizer_class(cfg.visualizer_type)(cfg)
