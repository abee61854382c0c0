"""The flags that Isaac Lab's launchers add to a script's parser."""

import argparse
from collections.abc import Sequence
from typing import Any

from isogym.isaaclab import versions

_SWITCH: dict[str, Any] = {"action": "store_true"}
_FOR_KIT: dict[str, dict[str, Any]] = {
    "livestream": {"type": int, "default": -1, "choices": (0, 1, 2)},
    "xr": _SWITCH,
    "experience": {"default": ""},
    "kit_args": {"default": ""},
    "anim_recording_enabled": _SWITCH,
    "anim_recording_start_time": {"type": float, "default": 0},
    "anim_recording_stop_time": {"type": float, "default": 10},
}
_FOR_KIT_2X: dict[str, dict[str, Any]] = {"rendering_mode": {"choices": ("performance", "balanced", "quality")}}

VISUALIZERS = ("viser", "rerun")
_WINDOWS = ("kit", "newton", "newton_gl", "newton_rtx")


def add_launcher_args(parser: argparse.ArgumentParser) -> None:
    """Add this version's flags, such as `--device`."""
    group = parser.add_argument_group("launcher")
    group.add_argument("--device", default="cuda:0", help="cpu, cuda or cuda:N. With no GPU, cuda:0 is the CPU.")
    group.add_argument("--verbose", action="store_true", help="Log debugging messages.")
    group.add_argument("--info", action="store_true", help="Log informative messages.")
    if versions.is_2x():
        group.add_argument("--headless", action="store_true", help="No window ever opens, with or without this.")
        group.add_argument("--enable_cameras", action="store_true", help="Cameras work with or without this.")
    else:
        group.add_argument("--visualizer", "--viz", type=visualizer_names, help="viser, rerun, both, or none.")
        group.add_argument("--max_visible_envs", type=int, default=argparse.SUPPRESS, help="One env is shown.")
        group.add_argument("--deterministic", action="store_true", help="Ask torch for deterministic algorithms.")
    for name, options in (_FOR_KIT | (_FOR_KIT_2X if versions.is_2x() else {})).items():
        group.add_argument(f"--{name}", help="For Kit, so it has no effect.", **options)


def visualizer_names(value: str | Sequence[str]) -> list[str]:
    """From a list, or from names with commas between them. "none" gives an empty list."""
    names = [name.strip().lower() for name in (value.split(",") if isinstance(value, str) else value)]
    if names == ["none"]:
        return []
    if unknown := [name for name in names if name not in VISUALIZERS + _WINDOWS]:
        raise argparse.ArgumentTypeError(f"Unknown visualizer {unknown[0]!r}. Give viser, rerun, both, or none alone.")
    return list(dict.fromkeys(names))


def for_kit(arguments: dict[str, Any]) -> list[str]:
    """The flags that were given, and mean something only to Kit."""
    flags = _FOR_KIT | _FOR_KIT_2X
    given = [f"--{name}" for name, each in flags.items() if arguments.get(name) not in (each.get("default"), None, 0)]
    return given + [f"--viz {name}" for name in visualizer_names(arguments.get("visualizer") or []) if name in _WINDOWS]


def fuse_kit_args(argv: Sequence[str]) -> list[str]:
    """Join `--kit_args` to a value that argparse would take for another flag."""
    fused: list[str] = []
    for token in argv:
        if fused[-1:] == ["--kit_args"] and token.startswith("-") and " " not in token:
            fused[-1] += f"={token}"
        else:
            fused.append(token)
    return fused
