"""One term, bound to an env: a Warp function with its arguments, or Python with a buffer for its result."""

import contextlib
import functools
import inspect
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import warp as wp

from isogym.assets import BaseArticulation, DeformableObject
from isogym.configs.base import resolve_type
from isogym.envs.managers.cfg import ManagerTermBase, SceneEntityCfg, TermCfg
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.parameters import live_expression
from isogym.envs.warp_task import convert_argument, result_type
from isogym.errors import ConfigError, IsogymError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor, table

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks

ELEMENTS = ("joint", "body", "ray", "action", "component")
"""A function whose second parameter has one of these names is called for each one that is selected."""
_ROLES = ("asset_cfg", "sensor_cfg", "command_name")


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except IsogymError as error:
        raise type(error)(str(error) if str(error).startswith(path) else f"{path}: {error}") from None


def bind_term(hooks: "TermHooks", path: str, cfg: TermCfg) -> "WarpTerm | TorchTerm":
    with naming(path):
        try:
            function = resolve_type(cfg.func)
        except (ImportError, AttributeError, ValueError) as error:
            raise ConfigError(f"cannot import {cfg.func!r}: {error}") from None
        if not callable(function):
            raise ConfigError(f"func must be a function, got {function!r}.")
        return (WarpTerm if isinstance(function, wp.Function) else TorchTerm)(hooks, path, cfg, function)


class WarpTerm:
    def __init__(self, hooks: "TermHooks", path: str, cfg: TermCfg, function: wp.Function) -> None:
        self.path, self.cfg, self.function, self._hooks = path, cfg, function, hooks
        declared = dict(list(function.input_types.items())[1:])
        self._element = next((name for name in list(declared)[:1] if name in ELEMENTS), None)
        declared.pop(self._element, None)
        for name in cfg.params.keys() - {*declared, *_ROLES}:
            raise unknown_name(f"parameter of {function.key}", name, [*declared, *_ROLES])
        self.ids, self.names = self._select() if self._element else ([], [])
        self._table = table(self.ids, int, hooks.env.device)
        self._arguments = [self._argument(name, kind) for name, kind in declared.items()]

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
        cfg = self.cfg.params.get(role)
        if cfg is None and role == "asset_cfg":  # the sensor's robot, the only one, or else "robot"
            sensed = self._entity("sensor_cfg")[0].asset if "sensor_cfg" in self.cfg.params else None
            names = [name for name, each in scene.articulations.items() if sensed in (None, each)]
            cfg = SceneEntityCfg(names[0] if len(names) == 1 else "robot")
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
            return list(range(self._command().command.shape[1])), []
        of_sensor = self._element == "ray" or (self._element == "body" and "sensor_cfg" in self.cfg.params)
        entity, cfg = self._entity("sensor_cfg" if of_sensor else "asset_cfg")
        if self._element == "ray":
            return list(range(getattr(entity, "num_rays", 0))), []
        ids = getattr(cfg, f"{self._element}_ids")
        return ids, [getattr(entity, f"{self._element}_names")[index] for index in ids]

    def _command(self) -> Any:
        return self._hooks.commands.get_term(self.cfg.params.get("command_name"))

    def _argument(self, name: str, declared: Any) -> Any:
        """An array or a struct, or else the code that reads a live value."""
        hooks, params = self._hooks, self.cfg.params
        default = inspect.signature(self.function.func).parameters[name].default
        if name in params or default is not inspect.Parameter.empty:
            value = params.get(name)
        else:
            value = default = self._provided(name)
        if wp.types.is_array(declared) or wp.types.type_is_struct(declared):
            return self._checked(name, convert_argument(value, declared), declared)
        default = list(default) if hasattr(default, "_length_") else default
        what = f"{self.path}.params.{name}"
        return live_expression(hooks.live, what, name, declared, lambda: self.cfg.params.get(name, default))

    def _checked(self, name: str, value: Any, declared: Any) -> Any:
        value = value.warp if isinstance(value, ProxyArray) else value
        if wp.types.type_is_struct(declared) and getattr(value, "_cls", None) is not declared:
            raise ConfigError(f"{self.function.key} takes {name} as a {declared.key}, which the cfg does not name.")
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
            return getattr(self._command(), name.removeprefix("command_"))
        if name in ("joint_ids", "body_ids"):
            role = "sensor_cfg" if name == "body_ids" and "sensor_cfg" in self.cfg.params else "asset_cfg"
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

    def issue_python(self, envs: ProxyArray | None = None) -> None:
        """It has none."""


class TorchTerm:
    """No graph can hold it, so the graphs go around it."""

    width, has_result = 1, True
    names: list[str] = []

    def __init__(self, hooks: "TermHooks", path: str, cfg: TermCfg, function: Any) -> None:
        self.path, self.cfg, self._env = path, cfg, hooks.env
        self.function = function(cfg, hooks.env) if isinstance(function, type) else function
        parameters = inspect.signature(self.function).parameters
        given = {name: each.default for name, each in parameters.items()} | cfg.params
        self._entities = {
            name: each.resolved(hooks.env.scene) for name, each in given.items() if isinstance(each, SceneEntityCfg)
        }
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for name in cfg.params.keys() - parameters.keys():
                raise unknown_name("parameter", name, list(parameters)[1:])
        self.is_schedule = getattr(function, "is_schedule", False)
        self.size, self._result = 1, hooks.env.sim.zeros(1)
        if not self.is_schedule:
            hooks.python_terms.append(self)

    def __call__(self, *env_ids: Any) -> Any:
        return self.function(self._env, *env_ids, **self.cfg.params | self._entities)

    def measure(self) -> None:
        """Call it once, to learn its size."""
        self.size = as_tensor(self()).numel() // self._env.num_envs
        self._result = self._env.sim.zeros(self.size)

    def _compute(self, envs: ProxyArray | None) -> None:
        if envs is None or envs.torch.any():
            result, target = as_tensor(self()), self._result.torch
            if result.shape[:1] != target.shape[:1] or result.numel() != target.numel():
                raise ConfigError(
                    f"{self.path} must return {self.size} value(s) for each env, got {tuple(result.shape)}."
                )
            target.copy_(result.reshape(target.shape))

    def issue_python(self, envs: ProxyArray | None = None) -> None:
        self._env.sim.dispatcher.run_engine(functools.partial(self._compute, envs), capturable=False)

    def issue_for_ids(self, envs: ProxyArray, function: Any = None) -> None:
        """Call it, or `function`, with the ids of these envs, if there are any."""

        def call() -> None:
            if len(ids := envs.torch.nonzero()[:, 0]) and (result := (function or self)(ids)) is not None:
                self._result.torch.fill_(torch.as_tensor(result).float().mean())

        self._env.sim.dispatcher.run_engine(call, capturable=False)

    def issue_reset(self, envs: ProxyArray) -> None:
        if isinstance(self.function, ManagerTermBase):
            self.issue_for_ids(envs, self.function.reset)

    def evaluate(self, code: TermCode, indent: int = 0) -> tuple[str, int]:
        code.add(f"for k in range({self.size}):", indent=indent)
        return f"{code.name(self._result)}[env, k]", indent + 1

    index = "k"
