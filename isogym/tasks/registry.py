"""Task ids in Gymnasium's registry."""

import importlib.metadata
import pkgutil
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from isogym.configs import clone, resolve_presets
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, unknown_name
from isogym.tasks.rsl_rl_cfg import RslRlDistillationCfg, RslRlSacCfg
from isogym.tasks.rsl_rl_runner_cfg import RslRlOnPolicyRunnerCfg
from isogym.tasks.skrl_cfg import SkrlPpoCfg

EntryPoint = str | Callable[..., Any]
"""An object, or its `"module:name"`, which is imported when it is needed."""

_AGENT_KEY = re.compile(r"(rsl_rl|skrl)(?:_(\w+))?_cfg(?:_entry_point)?")
_RECIPE_KEY = re.compile(r"recipe_(.+)_entry_point")
_OUTDONE_KEY = "outdone_entry_point"
"""The settings that came with the recipes. A registration that has since been given others trains with those."""
_CHOOSER_KEY = "choose_recipe_entry_point"
_MANAGER_BASED = "isogym.envs:ManagerBasedRLEnv"
_LIKE_RSL_RL_PPO = {
    ("rsl_rl", "distillation"): RslRlDistillationCfg.like,
    ("skrl", "ppo"): SkrlPpoCfg.like,
    ("rsl_rl", "sac"): RslRlSacCfg.like,
}
CLASSIC = "classic"


def register_task(
    task: str,
    *,
    env: EntryPoint = _MANAGER_BASED,
    cfg: EntryPoint,
    recipes: Mapping[str, EntryPoint] | None = None,
    choose_recipe: EntryPoint | None = None,
    **agent_cfgs: EntryPoint,
) -> None:
    """Make `task` known to `gym.make`, `gym.make_vec` and the command line.

    Trainer settings go in `rsl_rl_cfg` and `skrl_cfg` for PPO, and `<library>_<algorithm>_cfg` for the rest. The first
    is the default. Those of skrl's PPO, of distillation and of rsl_rl's SAC, where missing, follow `rsl_rl_cfg`.

    `recipes` names other settings for rsl_rl's PPO, or for the default trainer of a task that has none for it.
    `isogym train` prefers one called "gpu" or "cpu" on that device to that trainer's own, which go by "classic".
    `choose_recipe(env_cfg, name)` may give another name in place of that one, for a task whose best settings depend on
    its data.
    """
    for name in agent_cfgs:
        if not _AGENT_KEY.fullmatch(name):
            raise unknown_name("argument", name, ["rsl_rl_cfg", "skrl_cfg", "<library>_<algorithm>_cfg"])
    factory = f"{__name__}:make_env"
    kwargs = {f"{name}_entry_point": each for name, each in {"env": env, "env_cfg": cfg, **agent_cfgs}.items()}
    kwargs |= {f"recipe_{name}_entry_point": each for name, each in (recipes or {}).items()}
    kwargs |= {_CHOOSER_KEY: choose_recipe} if choose_recipe else {}
    outdone = {_OUTDONE_KEY: tuple(agent_cfgs.values())} if recipes else {}
    # Gymnasium's default wrappers are for single envs.
    gym.register(
        task,
        factory,
        vector_entry_point=factory,
        disable_env_checker=True,
        order_enforce=False,
        kwargs=kwargs | outdone,
    )


def register_installed_tasks() -> None:
    """Import each module in the entry-point group `isogym.tasks`. A broken one costs only its own tasks."""
    for entry_point in importlib.metadata.entry_points(group="isogym.tasks"):
        try:
            entry_point.load()
        except Exception as error:
            warnings.warn(f"The tasks of {entry_point.value!r} could not be loaded: {error!r}", stacklevel=2)


def list_tasks() -> list[str]:
    """The ids of every registered task, in order."""
    return sorted(task for task, spec in gym.registry.items() if "env_cfg_entry_point" in spec.kwargs)


def load_task_cfg(task: str) -> Any:
    """A fresh env cfg, with its presets still open. Edit it, then `gym.make(task, cfg=cfg)`."""
    return _fresh(_registration(task)["env_cfg_entry_point"])


def load_agent_cfg(
    task: str, rl_library: str | None = None, algorithm: str | None = None, recipe: str | None = None
) -> Any:
    """A fresh copy of a task's trainer settings. By default, its first, in the classic recipe."""
    recipes = recipes_of(task, rl_library, algorithm)
    if (recipe or CLASSIC) not in recipes:
        raise unknown_name("recipe", recipe, recipes)
    return _fresh_agent(recipes[recipe or CLASSIC])


def recipes_of(task: str, rl_library: str | None = None, algorithm: str | None = None) -> dict[str, EntryPoint]:
    """One trainer's settings for a task, by name."""
    agent = choose_agent(task, rl_library, algorithm)
    matches = [(_RECIPE_KEY.fullmatch(name), each) for name, each in _registration(task).items()]
    agents = agents_of(task)
    tuned = ("rsl_rl", "ppo") if ("rsl_rl", "ppo") in agents else choose_agent(task, None, None)
    has_recipes = agent == tuned and agents[agent] in _registration(task).get(_OUTDONE_KEY, agents.values())
    return {CLASSIC: agents[agent]} | {match[1]: each for match, each in matches if match and has_recipes}


def recipe_chooser(task: str) -> Callable[[Any, str], str] | None:
    """The task's `choose_recipe`, if it was registered with one."""
    return resolve_type(_registration(task).get(_CHOOSER_KEY))


def agents_of(task: str) -> dict[tuple[str, str], EntryPoint]:
    """The trainer settings that a task has, by library and algorithm."""
    matches = [(_AGENT_KEY.fullmatch(name), each) for name, each in _registration(task).items()]
    agents = {(match[1], match[2] or "ppo"): each for match, each in matches if match and each}
    if ppo := agents.get(("rsl_rl", "ppo")):
        for key, like in _LIKE_RSL_RL_PPO.items():
            agents.setdefault(key, lambda like=like: like(resolve_presets(_fresh_agent(ppo))))
    return agents


def choose_agent(task: str, rl_library: str | None, algorithm: str | None) -> tuple[str, str]:
    agents = agents_of(task)
    for library, name in sorted(agents, key=lambda key: key[1] != "ppo"):
        if rl_library in (None, library) and (algorithm or name).lower() == name:
            return library, name
    asked = " ".join(filter(None, (rl_library, algorithm))) or "any trainer"
    have = ", ".join(map(" ".join, agents)) or "none; register it with rsl_rl_cfg=..."
    raise ConfigError(f"{task} has no settings for {asked}. Valid choices: {have}.")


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


def _fresh_agent(entry_point: EntryPoint) -> Any:
    cfg = _fresh(entry_point)
    return cfg.as_ppo_cfg() if isinstance(cfg, RslRlOnPolicyRunnerCfg) else cfg
