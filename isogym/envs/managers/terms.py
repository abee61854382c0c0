"""One term, bound to an env: a Warp function with its arguments, or Python with a buffer for its result."""

import contextlib
import copy
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import BaseArticulation, DeformableObject
from isogym.configs.base import resolve_type
from isogym.envs.buffers import WIDE
from isogym.envs.managers.cfg import SceneEntityCfg
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.live import LiveValues
from isogym.envs.managers.parameters import live_expression
from isogym.envs.stages import Stage
from isogym.envs.warp_task import convert_argument, result_type
from isogym.errors import ConfigError, IsogymError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor, table
from isogym.sim.dispatch.checks import require_argument

ELEMENTS = ("joint", "body", "ray", "action", "component")
"""A function whose second parameter has one of these names is called for each one that is selected."""
_ROLES = ("asset_cfg", "sensor_cfg", "command_name")


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except IsogymError as error:
        raise type(error)(str(error) if str(error).startswith(path) else f"{path}: {error}") from None
    except Exception as error:
        if not any(path in note for note in getattr(error, "__notes__", ())):
            error.add_note(f"This was raised in {path}.")
        raise


def function_of(cfg: Any) -> Any:
    try:
        function = resolve_type(cfg.func)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"cannot import {cfg.func!r}: {error}") from None
    if not callable(function):
        raise ConfigError(f"func must be a function, got {function!r}.")
    return function


def bind_term(hooks: TermContext, path: str, cfg: Any) -> "WarpTerm | TorchTerm":
    """A callable may offer a Warp form: `as_warp(env, params)` gives that function and its params, or None."""
    with naming(path):
        function = function_of(cfg)
        if isinstance(function, wp.Function):
            return WarpTerm(hooks, path, cfg, function)
        if hasattr(function, "as_warp") and (form := function.as_warp(hooks.binder.env, cfg.params)):
            return WarpTerm(hooks, path, cfg, form[0], form[1], offered_by=function)
        return TorchTerm(hooks, path, cfg, function)


def keep_as_bound(hooks: TermContext, term: "WarpTerm | TorchTerm") -> None:
    """Refuse later edits of the term's cfg that its code would not follow."""
    cfg, binder = term.cfg, hooks.binder
    hooks.keep_fixed(f"{term.path}: its func and time_out", lambda: (cfg.func, getattr(cfg, "time_out", None)))
    if isinstance(term, WarpTerm):
        hooks.keep_fixed(
            f"{term.path}: the entities, joints and bodies that a stock term selects",
            lambda: [
                part
                for each in filter(binder.is_entity, cfg.params.values())
                for part in (each.name, each.joint_ids, each.body_ids)
            ],
            lambda: [binder.select_entity(each) for each in filter(binder.is_entity, term.params.values())],
        )


class WarpTerm:
    """`params` stand in for the cfg's, and `live` for the env's. `offered_by` has the `as_warp` that gave them."""

    def __init__(
        self,
        hooks: TermContext,
        path: str,
        cfg: Any,
        function: wp.Function,
        params: Mapping[str, Any] | None = None,
        live: LiveValues | None = None,
        offered_by: Any = None,
    ) -> None:
        self.path, self.cfg, self.function, self._hooks = path, cfg, function, hooks
        self._params, self._live = params, live or hooks.live
        self._offered_by, self._offered_for = offered_by, cfg.params
        self.takes_command = False
        hooks.sim.dispatcher.checks.name(function, path)
        hooks.warp_functions.append(function)
        declared = dict(list(function.input_types.items())[1:])
        self._element = next((name for name in list(declared)[:1] if name in ELEMENTS), None)
        declared.pop(self._element, None)
        for name in self.params.keys() - {*declared, *_ROLES}:
            raise unknown_name(f"parameter of {function.key}", name, [*declared, *_ROLES])
        self.ids, self.names = self._select() if self._element else ([], [])
        self._table = table(self.ids, int, hooks.env.device)
        self._arguments = [self._argument(name, kind) for name, kind in declared.items()]

    @property
    def params(self) -> Mapping[str, Any]:
        if self._params is None:
            return self.cfg.params
        if self._offered_by is not None and self.cfg.params is not self._offered_for:
            form = self._offered_by.as_warp(self._hooks.binder.env, self.cfg.params)
            if not form or form[0] is not self.function:
                raise ConfigError(f"{self.path}: its new params need other code, which is fixed once the env is made.")
            self._params, self._offered_for = form[1], self.cfg.params
        return self._params

    @property
    def is_scalar(self) -> bool:
        return not self._element and self.width == 1

    def measure(self) -> tuple[int, ...]:
        """The shape of one env's result."""
        return (self.size,)

    @property
    def width(self) -> int:
        """Of one call's result."""
        return getattr(result_type(self.function), "_length_", 1)

    @property
    def size(self) -> int:
        return self.width * (len(self.ids) if self._element else 1)

    @property
    def has_result(self) -> bool:
        return inspect.get_annotations(self.function.func, eval_str=True).get("return") is not None

    def _entity(self, role: str) -> tuple[Any, Any]:
        scene = self._hooks.env.scene
        cfg = self.params.get(role)
        if cfg is None and role == "asset_cfg":  # the sensor's robot, the only one, or else "robot"
            sensed = self._entity("sensor_cfg")[0].asset if "sensor_cfg" in self.params else None
            names = [name for name, each in scene.articulations.items() if sensed in (None, each)]
            cfg = SceneEntityCfg(names[0] if len(names) == 1 else "robot")
        elif not isinstance(cfg, SceneEntityCfg) and self._hooks.binder.is_entity(cfg):
            cfg = self._hooks.binder.select_entity(cfg)
        if not isinstance(cfg, SceneEntityCfg):
            raise ConfigError(f"{self.function.key} needs params[{role!r}], a SceneEntityCfg.")
        cfg = cfg.resolved(scene)
        if role == "asset_cfg" and not isinstance(scene[cfg.name], BaseArticulation | DeformableObject):
            raise ConfigError(f"asset_cfg must name an articulation or an object, and {cfg.name!r} is none.")
        return scene[cfg.name], cfg

    def _select(self) -> tuple[list[int], list[str]]:
        if self._element == "action":
            return list(range(self._hooks.actions.shape[1])), []
        if self._element == "component":
            return list(range(self._command_array("command").shape[1])), []
        of_sensor = self._element == "ray" or (self._element == "body" and "sensor_cfg" in self.params)
        entity, cfg = self._entity("sensor_cfg" if of_sensor else "asset_cfg")
        if self._element == "ray":
            return list(range(getattr(entity, "num_rays", 0))), []
        ids = getattr(cfg, f"{self._element}_ids")
        return ids, [getattr(entity, f"{self._element}_names")[index] for index in ids]

    def _command_array(self, name: str) -> ProxyArray:
        self.takes_command = True
        return self._hooks.commands.array(self.params.get("command_name"), name)

    def _argument(self, name: str, declared: Any) -> Any:
        """An array or a struct, or else the code that reads a live value."""
        params = self.params
        default = inspect.signature(self.function.func).parameters[name].default
        if name in params or default is not inspect.Parameter.empty:
            value = params.get(name)
        else:
            value = default = self._provided(name)
        if wp.types.is_array(declared) or wp.types.type_is_struct(declared):
            return self._checked(name, convert_argument(value, declared), declared)
        default = list(default) if hasattr(default, "_length_") else default
        what = f"{self.path}.params.{name}"
        if name == "max_episode_length" and name not in params:
            return live_expression(self._live, what, name, declared, lambda: self._hooks.binder.env.max_episode_length)
        if self._params is None:
            return live_expression(self._live, what, name, declared, lambda: self.cfg.params.get(name, default))
        return live_expression(self._live, what, name, declared, lambda: self.params.get(name, default))

    def _checked(self, name: str, value: Any, declared: Any) -> Any:
        value = value.warp if isinstance(value, ProxyArray) else value
        if wp.types.type_is_struct(declared) and getattr(value, "_cls", None) is not declared:
            raise ConfigError(f"{self.function.key} takes {name} as a {declared.key}, which the cfg does not name.")
        if isinstance(value, wp.array):
            require_argument(self.function, name, value)
        return value

    def _provided(self, name: str) -> Any:
        if name in ("robot", "asset"):
            return self._entity("asset_cfg")[0]
        if name == "sensor":
            sensor, needed = self._entity("sensor_cfg")[0], getattr(self.function, "sensor_needs", None)
            if needed and not getattr(sensor.cfg, needed, False):
                raise ConfigError(f"{self.function.key} needs a sensor with {needed}=True.")
            return sensor
        if name == "shape_ids":
            asset, cfg = self._entity("asset_cfg")
            ids = [index for index, shape in enumerate(asset.model.shapes) if shape.body in cfg.body_ids]
            return table(ids, int, self._hooks.env.device)
        if name in ("command", "command_errors"):
            return self._command_array(name.removeprefix("command_"))
        if name in ("joint_ids", "body_ids"):
            role = "sensor_cfg" if name == "body_ids" and "sensor_cfg" in self.params else "asset_cfg"
            return table(getattr(self._entity(role)[1], name), int, self._hooks.env.device)
        with contextlib.suppress(ConfigError):
            return self._hooks.lookup(name)
        if (value := getattr(self._entity("asset_cfg")[0].data, name, None)) is None:
            raise ConfigError(f"{self.function.key} needs params[{name!r}].")
        return value

    def evaluate(self, code: TermCode, indent: int = 0) -> tuple[str, int]:
        """Open the loop over its elements, `k`, if it has any. Returns the call, and the indent of what uses it."""
        arguments = [each if isinstance(each, str) else code.name(each) for each in self._arguments]
        if self._element:
            code.add(f"for k in range({len(self.ids)}):", indent=indent)
            steps = set(np.diff(self.ids).tolist()) or {1}
            is_regular = len(steps) == 1 and self.ids
            arguments.insert(0, f"{self.ids[0]} + {steps.pop()} * k" if is_regular else f"{code.name(self._table)}[k]")
        return f"{code.name(self.function)}({', '.join(['env', *arguments])})", indent + bool(self._element)

    @property
    def index(self) -> str:
        """Of the present call, in the code that `evaluate` opens."""
        return "k" if self._element else "0"

    def write_to(self, code: TermCode, target: ProxyArray) -> None:
        """Lines that store its results side by side, in `[N, size]`."""
        call, indent = self.evaluate(code)
        code.add(f"result = {call}", f"for j in range({self.width}):", indent=indent)
        value = "result[j]" if self.width > 1 else "result"
        code.add(f"{code.name(target)}[env, {self.index} * {self.width} + j] = float({value})", indent=indent + 1)

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        return []


class TorchResult:
    """Where torch code leaves `size` numbers for each env, for a manager's Warp code to read."""

    width, index = 1, "k"

    def __init__(self, hooks: TermContext, path: str, size: int) -> None:
        self.path, self.size, self.array = path, size, hooks.sim.zeros(size, contiguous=size > WIDE)

    def store(self, value: Any) -> None:
        """One number stands for all envs."""
        target = self.array.torch
        if isinstance(value, int | float):
            target.fill_(value)
            return
        if value is None:
            raise ConfigError(f"{self.path} must return {self.size} value(s) for each env, got None.")
        result = as_tensor(value)
        if result.ndim and (result.shape[0] != target.shape[0] or result.numel() != target.numel()):
            raise ConfigError(f"{self.path} must return {self.size} value(s) for each env, got {tuple(result.shape)}.")
        target.copy_(result.reshape(target.shape) if result.ndim else result)

    def evaluate(self, code: TermCode, indent: int = 0) -> tuple[str, int]:
        code.add(f"for k in range({f'lane, {self.size}, {code.lanes}' if code.lanes else self.size}):", indent=indent)
        return f"{code.name(self.array)}[env, k]", indent + 1


class TorchTerm(TorchResult):
    """A function or an object that is called with `env` and the cfg's `params`."""

    has_result = True
    names: list[str] = []

    def __init__(self, hooks: TermContext, path: str, cfg: Any, function: Any) -> None:
        super().__init__(hooks, path, 1)
        self.cfg, self._binder, self._env, self._num_envs = cfg, hooks.binder, hooks.binder.env, hooks.env.num_envs
        self._defaults: dict[str, Any] = {}
        self.resolve_entities()
        self.function = self._binder.instantiate(function, cfg) if isinstance(function, type) else function
        self._read_signature()
        hooks.python_readers.append(lambda: cfg.params)
        if self._selections():
            hooks.before_step.append(self._follow_selections)
        self.is_schedule, self.is_called = getattr(self.function, "is_schedule", False), True
        if not self.is_schedule:
            hooks.torch_parts[path] = self.function
        reset = self._binder.reset_of(self.function)
        self._reset = hooks.block(f"{path}.reset", reset) if reset else None

    def _read_signature(self) -> None:
        try:
            parameters = inspect.signature(self.function).parameters
        except ValueError:  # compiled functions have none
            return
        for name, each in parameters.items():
            if name not in self.cfg.params and self._binder.is_entity(each.default):
                self._defaults[name] = self._binder.resolve_entity(each.default)
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for name in self.cfg.params.keys() - parameters.keys():
                raise unknown_name("parameter", name, list(parameters)[1:])

    def resolve_entities(self) -> None:
        """Give every entity in the cfg's `params` its ids."""
        self._params = self._resolved(self.cfg.params)
        self._selected = copy.deepcopy(self._selections())

    def _selections(self) -> list[dict[str, Any]]:
        return [vars(each) for each in self.cfg.params.values() if isinstance(each, SceneEntityCfg)]

    def _follow_selections(self) -> None:
        """An entity in `params` may have been replaced, or given other names."""
        with contextlib.suppress(ValueError, RuntimeError):  # ids that were given as an array
            if self._selections() == self._selected:
                return
        with naming(self.path):
            self.resolve_entities()

    def _resolved(self, value: Any) -> Any:
        if self._binder.is_entity(value):
            return self._binder.resolve_entity(value)
        if isinstance(value, dict | list):
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = self._resolved(value[key])
        elif type(value) is tuple and any(map(self._binder.is_entity, value)):
            return tuple(map(self._resolved, value))
        return value

    def __call__(self, *env_ids: Any) -> Any:
        if self.cfg.params is not self._params:
            self.resolve_entities()
        return self.function(self._env, *env_ids, **self._defaults | self._params)

    def measure(self) -> tuple[int, ...]:
        """Call it once, to learn the shape of one env's result."""
        with naming(self.path):
            shape = tuple(as_tensor(self()).shape)
        if shape[:1] != (self._num_envs,):
            raise ConfigError(f"{self.path} must return a row for each of the {self._num_envs} envs, got {shape}.")
        return shape[1:] or (1,)

    def compute(self) -> None:
        """Store its one number for each env."""
        self.store(self() if self.is_called else 0.0)

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        return [Stage.of(self._reset, ("done",), ("history",), where=envs)] if self._reset else []
