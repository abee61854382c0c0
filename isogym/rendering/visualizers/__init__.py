"""Views of one env for people: live in a browser, or recorded."""

import importlib.util
from typing import Any

from isogym.configs.base import resolve_type
from isogym.errors import UnavailableError
from isogym.rendering.cfg import VisualizerCfg

_TYPES = {"viser": "browser:ViserVisualizer", "rerun": "recording:RerunVisualizer", "usd": "stage:UsdVisualizer"}


def make_visualizer(cfg: VisualizerCfg) -> Any:
    kind = cfg.visualizer_type
    if kind != "usd" and importlib.util.find_spec(kind) is None:
        raise UnavailableError(f'The {kind} visualizer needs an extra. Install it with: pip install "isogym[{kind}]"')
    return resolve_type(f"{__name__}.{_TYPES[kind]}")(cfg)
