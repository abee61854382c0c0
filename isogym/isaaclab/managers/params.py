"""Readying a term's `func` and `params` for its calls."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

from isogym.configs.base import children, resolve_type
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers.cfg import ManagerTermBaseCfg
from isogym.isaaclab.managers.entities import SceneEntityCfg
from isogym.isaaclab.utils.string import string_to_callable


def _parameters(function: Any) -> list[inspect.Parameter]:
    """Without a class's `self`. A compiled function shows none."""
    is_class = isinstance(function, type)
    try:
        return list(inspect.signature(function.__call__ if is_class else function).parameters.values())[is_class:]
    except (TypeError, ValueError):
        return []


def fill_defaults(cfg: Any, function: Any) -> None:
    """In 3.0, `params` gain a copy of each default, so that a default entity is resolved too."""
    if not versions.is_2x():
        for each in _parameters(function):
            if each.default is not each.empty and each.name not in cfg.params and each.name not in ("env_ids", "out"):
                cfg.params[each.name] = copy.deepcopy(each.default)


def check_call(cfg: Any, given: int) -> None:
    """Make `func` the callable itself. The manager supplies its first `given` arguments, and `params` the others."""
    if isinstance(cfg.func, str):
        cfg.func = string_to_callable(str(cfg.func))
    if not callable(cfg.func):
        raise ConfigError(f"func must be a function or a ManagerTermBase subclass, got {cfg.func!r}.")
    parameters = _parameters(cfg.func)
    supplied = {each.name for each in parameters[:given]} - cfg.params.keys()
    named = [each for each in parameters[given:] if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    if lacking := [each.name for each in named if each.default is each.empty and each.name not in cfg.params]:
        raise ConfigError(f"params needs {', '.join(map(repr, lacking))}.")
    fill_defaults(cfg, cfg.func)
    for name in supplied:
        cfg.params.pop(name, None)


def _nested(value: Any) -> Iterator[Any]:
    """The entities and the terms among some params, the innermost first."""
    if isinstance(value, dict | list | tuple) or hasattr(value, "params"):
        for each in children(value).values():
            yield from _nested(each)
    if isinstance(value, SceneEntityCfg | ManagerTermBaseCfg):
        yield value


def resolve_params(cfg: Any, env: Any) -> None:
    """Give each entity its ids. In 3.0 a term among the params is built, as if it were a manager's own."""
    inner = [] if versions.is_2x() else [each for each in [*_nested(cfg)][:-1] if isinstance(each, ManagerTermBaseCfg)]
    for term in inner:
        term.func = resolve_type(term.func)
        fill_defaults(term, term.func)
    for entity in entities_of(cfg):
        entity.resolve(env.scene)
    for term in inner:
        if isinstance(term.func, type):
            term.func = term.func(term, env)


def entities_of(cfg: Any) -> list[SceneEntityCfg]:
    return [each for each in _nested(cfg) if isinstance(each, SceneEntityCfg)]
