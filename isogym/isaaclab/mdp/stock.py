"""Isaac Lab's stock terms, made from the core's: compiled into the step in a cfg, and callable on tensors."""

import copy
import functools
import inspect
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
import warp as wp

from isogym.envs import managers
from isogym.envs.mdp.forms import Form, LiveParams, checked_defaults
from isogym.isaaclab import notices, versions
from isogym.isaaclab.managers import ManagerTermBase, SceneEntityCfg
from isogym.isaaclab.managers.host import host_of
from isogym.sim.capture.constants import constant_behind

NEEDED: Any = inspect.Parameter.empty
"""In place of a default: the parameter has none."""
ROBOT = SceneEntityCfg("robot")

Chooser = Callable[[Any, Mapping[str, Any]], Any]
"""From the env and a term's params, to a core term, or one with values for some of its params, or None for torch."""

_WHOLE = managers.SceneEntityCfg("robot")
_AXES = ("x", "y", "z", "roll", "pitch", "yaw")
_constant_on_host = functools.cache(torch.Tensor.tolist)


def core_of(env: Any) -> Any:
    """The core's env behind one of the layer's, or behind a Gymnasium wrapper of it."""
    return host_of(env)


def _listed(ids: Any) -> Any:
    """The ids that a manager has made are constants, which are read from the device only once."""
    if not isinstance(ids, torch.Tensor):
        return None if ids == slice(None) else [ids] if isinstance(ids, int) else ids
    return _constant_on_host(ids) if constant_behind(ids) is ids else ids.tolist()


def chosen_ids(ids: Any, count: int) -> list[int]:
    """Any form of an entity's ids, as a list of those among `count`."""
    listed = _listed(ids)
    return list(range(count)[listed or slice(None)]) if listed is None or isinstance(listed, slice) else list(listed)


def selection(name: str, joint_ids: Any = None, body_ids: Any = None) -> managers.SceneEntityCfg:
    """The core's cfg of an entity. Captured code may call this, but not the class, which consults a registry."""
    cfg = copy.copy(_WHOLE)
    vars(cfg).update(name=name, joint_ids=joint_ids, body_ids=body_ids)
    return cfg


def core_entity(entity: SceneEntityCfg) -> managers.SceneEntityCfg:
    """The same selection as the core's cfg. As in Isaac Lab, only ids count: names must have been resolved."""
    return selection(entity.name, _listed(entity.joint_ids), _listed(entity.body_ids))


class _KnownAxes(Mapping[str, Any]):
    """Some dicts of ranges among `params`, without the keys that Isaac Lab would not read."""

    def __init__(self, params: Mapping[str, Any], names: list[str]) -> None:
        self._params, self._names = params, names

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return {axis: bounds for axis, bounds in self._params[name].items() if axis in _AXES}

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _without_stray_axes(term: str, function: wp.Function, params: Mapping[str, Any]) -> Mapping[str, Any]:
    names = []
    for name, kind in function.input_types.items():
        if (
            kind is managers.AxisRanges
            and isinstance(params.get(name), Mapping)
            and (stray := params[name].keys() - {*_AXES})
        ):
            notices.accept(f"{term}'s {name}{sorted(stray)}", "not an axis: Isaac Lab ignores it too")
            names.append(name)
    return _KnownAxes(params, names)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those that a cfg's `params` give."""
    return [each for name, each in inspect.signature(function).parameters.items() if name not in ("env", "env_ids")]


def maps_to(choose: Chooser) -> Callable[[Any], Any]:
    """In a cfg, the decorated function runs as the core's Warp term that `choose` gives, if it gives one."""

    def decorate(term: Any) -> Any:
        parameters = _parameters(term)

        def as_warp(env: Any, params: Mapping[str, Any]) -> Form | None:
            defaults = checked_defaults(term.__name__, parameters, params)
            if (chosen := choose(env, {**defaults, **params})) is None:
                return None
            function, fixed = chosen if isinstance(chosen, tuple) else (chosen, {})
            if not isinstance(function, wp.Function):
                function, made = function.prepare(core_of(env), **{**defaults, **params, **fixed})
                fixed = {**fixed, **made}
            ranges = _without_stray_axes(term.__name__, function, params)
            return function, LiveParams(function, fixed, ranges, params, defaults)

        term.as_warp = as_warp
        return term

    return decorate


class StockTable:
    """Makes the stock terms of one module. `finish` shapes what a call returns; events have none, and take ids."""

    def __init__(self, module: str, finish: Callable[[torch.Tensor], torch.Tensor] | None = None) -> None:
        self._module, self._finish = module, finish

    def __call__(self, source: Any, name: str = "", /, **defaults: Any) -> Any:
        """A function with these parameters, in this order. `source` is a core term, or with a `name`, a `Chooser`."""
        is_core = isinstance(source, wp.Function) or hasattr(source, "prepare")
        python = getattr(source, "func", source)
        leading = dict.fromkeys(("env",) if self._finish else ("env", "env_ids"), NEEDED)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature(
            [inspect.Parameter(key, kind, default=value) for key, value in (leading | defaults).items()]
        )

        def term(*args: Any, **kwargs: Any) -> torch.Tensor | None:
            params = signature.bind(*args, **kwargs).arguments
            env, env_ids = params.pop("env"), params.pop("env_ids", None)
            function, arguments = vars(term)["as_warp"](env, params)
            entities = {key: core_entity(each) for key, each in arguments.items() if isinstance(each, SceneEntityCfg)}
            result = core_of(env).call_term(function, env_ids, **{**arguments, **entities})
            return self._finish(result) if self._finish else None

        term.__name__ = term.__qualname__ = name or python.__name__
        term.__module__, term.__doc__, vars(term)["__signature__"] = self._module, python.__doc__, signature
        return maps_to((lambda env, params: source) if is_core else source)(term)


class StockClass(ManagerTermBase):
    """A term that some versions have as a class and others as a function. It may be used as either."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        is_call = hasattr(args[0], "scene") if args else "env" in kwargs and "cfg" not in kwargs
        if not is_call:
            return super().__new__(cls)
        params = inspect.signature(cls.__call__).bind(None, *args, **kwargs).arguments
        env, *_ = (params.pop(name, None) for name in ("env", "self", "env_ids"))
        return cls(types.SimpleNamespace(func=cls, params=params), env)(*args, **kwargs)

    def setting(self, name: str) -> Any:
        """A value of the cfg's `params`, or else its default."""
        parameter = inspect.signature(type(self).__call__).parameters.get(name)
        default = None if parameter is None or parameter.default is NEEDED else parameter.default
        return self.cfg.params.get(name, default)


def as_class(function: Any, since: str = "2.0") -> Any:
    """A stock function as the class that it is from that release on. A subclass runs in torch."""
    if not versions.at_least(since):
        return function

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    def as_warp(cls: type, env: Any, params: Mapping[str, Any]) -> Form | None:
        return function.as_warp(env, params) if cls is made and hasattr(function, "as_warp") else None

    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(call)["__signature__"] = inspect.Signature([own, *inspect.signature(function).parameters.values()])
    members = {"__call__": call, "as_warp": classmethod(as_warp), "__module__": function.__module__}
    made: type = type(function.__name__, (StockClass,), {**members, "__doc__": function.__doc__})
    return made


def class_since(release: str) -> Callable[[Any], Any]:
    """Before that release, the decorated `StockClass` is a plain function."""

    def decorate(cls: Any) -> Any:
        if versions.at_least(release):
            return cls

        @functools.wraps(cls, updated=())
        def function(*args: Any, **kwargs: Any) -> Any:
            return cls(*args, **kwargs)

        parameters = list(inspect.signature(cls.__call__).parameters.values())[1:]
        vars(function).update(__signature__=inspect.Signature(parameters), is_schedule=hasattr(cls, "is_schedule"))
        return function

    return decorate
