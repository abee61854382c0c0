"""Task ids in Gymnasium's registry."""

import pkgutil
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from isogym.configs import clone
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, unknown_name

EntryPoint = str | Callable[..., Any]
"""An object, or its `"module:name"`, which is imported when it is needed."""


def register_task(task: str, *, env: EntryPoint, cfg: EntryPoint, rsl_rl_cfg: EntryPoint | None = None) -> None:
    """Make `task` known to `gym.make`, `gym.make_vec` and the command line."""
    factory = f"{__name__}:make_env"
    kwargs = {"env_entry_point": env, "env_cfg_entry_point": cfg, "rsl_rl_cfg_entry_point": rsl_rl_cfg}
    # Gymnasium's default wrappers are for single envs.
    gym.register(
        task, factory, vector_entry_point=factory, disable_env_checker=True, order_enforce=False, kwargs=kwargs
    )


def list_tasks() -> list[str]:
    """The ids of every registered task, in order."""
    return sorted(task for task, spec in gym.registry.items() if "env_cfg_entry_point" in spec.kwargs)


def load_task_cfg(task: str) -> Any:
    """A fresh env cfg, with its presets still open. Edit it, then `gym.make(task, cfg=cfg)`."""
    return _fresh(_registration(task)["env_cfg_entry_point"])


def load_agent_cfg(task: str, rl_library: str = "rsl_rl") -> Any:
    """A fresh copy of a task's trainer settings."""
    entry_point = _registration(task).get(f"{rl_library}_cfg_entry_point")
    if entry_point is None:
        raise ConfigError(f"{task} has no settings for {rl_library}. Register it with {rl_library}_cfg=...")
    return _fresh(entry_point)


def make_env(env_entry_point: EntryPoint, env_cfg_entry_point: EntryPoint, cfg: Any = None, **options: Any) -> Any:
    return resolve_type(env_entry_point)(_fresh(env_cfg_entry_point) if cfg is None else cfg, **options)


def _registration(task: str) -> dict[str, Any]:
    module, _, name = task.rpartition(":")
    if module:  # as in gym.make, "package:Task-v0" imports the package that registers the task
        try:
            pkgutil.resolve_name(f"{module}:")
        except (ImportError, ValueError) as error:
            raise ConfigError(f"Task {task!r}: cannot import {module!r}: {error}") from error
    if name not in list_tasks():
        raise unknown_name("task", name, list_tasks())
    return gym.registry[name].kwargs


def _fresh(entry_point: EntryPoint) -> Any:
    source = resolve_type(entry_point)
    return source() if callable(source) else clone(source)


for _name, _family in (("Cartpole", "cartpole"), ("Ant", "locomotion"), ("Humanoid", "locomotion")):
    register_task(
        f"{_name}-Direct-v0",
        env=f"isogym.tasks.{_family}.env:{_family.title()}Env",
        cfg=f"isogym.tasks.{_family}.cfg:{_name}EnvCfg",
        rsl_rl_cfg=f"isogym.tasks.{_family}.agents:{_name.lower()}_ppo",
    )
