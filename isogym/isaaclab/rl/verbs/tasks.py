"""Finding the user's tasks, and loading their cfgs."""

import argparse
import importlib
import importlib.metadata
import pkgutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml
from tabulate import tabulate

from isogym.configs import apply_overrides
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, unknown_name
from isogym.isaaclab import versions
from isogym.tasks.registry import make_env

LIBRARIES = ("rsl_rl", "skrl", "sb3")


def add_package_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--package", action="append", default=[], help="A module whose import registers tasks.")
    parser.add_argument("--external_callback", help="The dotted name of a function that registers tasks.")


def _isaaclab_tasks() -> Any:
    """The user's own copy, if there is one."""
    try:
        return importlib.import_module("isaaclab_tasks")
    except ModuleNotFoundError as error:
        if error.name != "isaaclab_tasks":
            raise
        return None


def register_tasks(packages: Iterable[str] = (), callback: str | None = None) -> dict[str, Any]:
    """Import all that registers tasks. Returns the Gymnasium specs of those written for Isaac Lab, by id."""
    _isaaclab_tasks()
    for entry_point in importlib.metadata.entry_points(group="isaaclab.tasks"):
        entry_point.load()
    for package in packages:
        try:
            importlib.import_module(package)
        except ModuleNotFoundError as error:
            raise ConfigError(f"Cannot import {package!r}: {error}. Install it, or put it on PYTHONPATH.") from error
    if callback:
        pkgutil.resolve_name(callback)()
    own = f"{make_env.__module__}:{make_env.__name__}"
    specs = gym.registry.items()
    return {task: spec for task, spec in specs if "env_cfg_entry_point" in spec.kwargs and spec.entry_point != own}


def find_task(flags: argparse.Namespace) -> Any:
    """The spec of `--task`, which may be `package:id`."""
    package, _, task = flags.task.rpartition(":")
    specs = register_tasks([*flags.package, *filter(None, [package])], flags.external_callback)
    if task not in specs:
        error = str(unknown_name("task", task, specs)).partition(" Valid choices")[0]
        raise ConfigError(f"{error} `isogym isaaclab list_envs` lists them. Name a project's module in --package.")
    return specs[task]


def load_cfgs(spec: Any, agent: str | None, overrides: list[str], play: bool = False) -> tuple[Any, Any]:
    """The env's and the agent's cfg, after presets and overrides. `agent` is the latter's key in the registry."""
    if agent is not None and spec.kwargs.get(agent) is None:
        keys = [key for key in spec.kwargs if key.endswith("_cfg_entry_point") and key != "env_cfg_entry_point"]
        raise unknown_name(f"agent of {spec.id}", agent, keys)
    if not versions.is_2x() and _isaaclab_tasks():
        return _with_presets(spec.id, agent, overrides, play)
    cfgs = {"env": _load(spec.kwargs["env_cfg_entry_point"]), "agent": agent and _load(spec.kwargs[agent])}
    if play and hasattr(cfgs["env"], "play_mode"):
        cfgs["env"].play_mode()
    for override in overrides:
        part, _, rest = override.partition(".")
        if cfgs.get(part) is not None:
            apply_overrides(cfgs[part], [rest])
        elif not override.startswith("physics="):  # which has chosen the backend already
            raise ConfigError(f"Unknown argument {override!r}. Give a flag, env.PATH=VALUE or agent.PATH=VALUE.")
    return cfgs["env"], cfgs["agent"]


def _with_presets(task: str, agent: str | None, overrides: list[str], play: bool) -> tuple[Any, Any]:
    """3.0's presets are classes of `isaaclab_tasks`, so that package resolves them."""
    if any(each.startswith("physics=") for each in overrides):
        declared = _presets(task).get("physics", [])
        overrides = [each for each in overrides if not each.startswith("physics=") or each[8:] in declared]
    resolve = pkgutil.resolve_name("isaaclab_tasks.utils:resolve_task_config")
    try:
        return resolve(task, agent, play_mode=play, overrides=overrides)
    except (AttributeError, KeyError, ValueError) as error:
        if not overrides:
            raise
        raise ConfigError(f"With {' '.join(overrides)}: {error}") from error


def _presets(task: str) -> dict[str, list[str]]:
    found = pkgutil.resolve_name("isaaclab_tasks.utils.preset_cli:enumerate_task_presets")(task) or {}
    return {target.value: names for target, names in found.items()}


def _load(entry_point: Any) -> Any:
    if isinstance(entry_point, str) and entry_point.endswith(".yaml"):
        package, _, name = entry_point.rpartition(":")
        path = Path(importlib.import_module(package).__path__[0], name) if package else Path(name)
        return yaml.full_load(path.read_text(encoding="utf-8"))
    source = resolve_type(entry_point)
    return source() if callable(source) else source


def list_envs(argv: list[str]) -> None:
    """List the tasks, and the trainers for which each has settings."""
    parser = argparse.ArgumentParser("isogym isaaclab list_envs", description=list_envs.__doc__)
    parser.add_argument("--keyword", default="", help="Only ids that hold this.")
    parser.add_argument("--all", action="store_true", help="Also ids that are deprecated.")
    parser.add_argument("--show_presets", action="store_true")
    add_package_flags(parser)
    flags, rows = parser.parse_args(argv), []
    for task, spec in sorted(register_tasks(flags.package, flags.external_callback).items()):
        if flags.keyword in task and (flags.all or not spec.kwargs.get("deprecated")):
            trainers = [name for name in LIBRARIES if any(key.startswith(name) for key in spec.kwargs)]
            rows.append({"task": task, "trainers": " ".join(trainers)})
            if flags.show_presets and not versions.is_2x() and _isaaclab_tasks():
                rows[-1] |= {kind: " ".join(names) for kind, names in _presets(task).items()}
    print(tabulate(rows, "keys") if rows else "No task is registered. Name a project's module in --package.")
