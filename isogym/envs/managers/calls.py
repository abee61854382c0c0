"""Warp terms, called from torch code."""

import copy
import inspect
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.envs.managers.cfg import TermCfg
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.live import LiveValues
from isogym.envs.managers.terms import WarpTerm, naming
from isogym.errors import ConfigError
from isogym.sim import ProxyArray
from isogym.sim.selection import Ids

_MOST_FIXED = 3
"""So many sets of numbers for one function are kept on the device. Later ones are sent with each call."""
_CAPACITY = 256


def _frozen(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return tuple((key, _frozen(each)) for key, each in value.items())
    if isinstance(value, torch.Tensor | np.ndarray):
        return _frozen(value.tolist())
    if isinstance(value, slice):
        return "slice", value.start, value.stop, value.step
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) or hasattr(value, "_length_") else value


class _BoundCall:
    """It binds its term when it is first recorded, which the tracing of torch code passes over."""

    def __init__(self, context: TermContext, function: wp.Function, params: dict[str, Any]) -> None:
        self._context, self._function, self._given = context, function, params
        self._returns = inspect.get_annotations(function.func, eval_str=True).get("return")
        self._dtype = {bool: torch.bool, wp.bool: torch.bool, int: torch.int32}.get(self._returns, torch.float32)
        self._term: WarpTerm | None = None

    def _bind(self) -> WarpTerm:
        context, function = self._context, self._function
        self._live = LiveValues(context.env.device, _CAPACITY)
        with naming(function.key):
            term = WarpTerm(context, function.key, TermCfg(function), function, self._given, self._live)
        self._live.sync()
        if self._returns is not None:
            self._array = context.sim.zeros(term.size)
            self._result = self._array.torch[:, 0] if term.is_scalar else self._array.torch
        return term

    def renumber(self, numbers: Mapping[str, Any]) -> None:
        before = dict(self._given)
        self._given.update(numbers)
        if self._term is not None:
            self._live.send()
            self._given.update(before)  # so that a call changes nothing in Python, and can be captured

    def _issue(self, envs: ProxyArray | None) -> None:
        self._term = term = self._term or self._bind()
        code = TermCode(self._context.sim, self._live.array)
        if self._returns is None:
            call, indent = term.evaluate(code)
            code.add(call, indent=indent)
        else:
            term.write_to(code, self._array)
        code.issue(envs)
        if self._returns is None and envs is not None:
            self._context.env.scene.refresh(envs)

    def __call__(self, env_ids: Any) -> torch.Tensor | None:
        sim, is_event = self._context.sim, self._returns is None
        if self._term is not None and self._term.takes_command:
            self._context.commands.share(self._given.get("command_name"))
        sim.dispatcher.replay(self._issue, sim.select_envs(env_ids) if is_event or env_ids is not None else None)
        if is_event:
            return None
        rows = self._result if env_ids is None else self._result[env_ids]
        return rows.to(self._dtype, copy=True, memory_format=torch.contiguous_format)


class TermCalls:
    """Binds a function once for each selection and each set of arrays, which must therefore last."""

    def __init__(self, context: TermContext) -> None:
        self._context, self._bound = context, dict[Hashable, dict[Hashable, _BoundCall]]()

    def __call__(self, function: wp.Function, env_ids: Ids, params: dict[str, Any]) -> torch.Tensor | None:
        if not isinstance(function, wp.Function):
            raise ConfigError(f"call_term takes a Warp function, got {function!r}. Call a torch term yourself.")
        fixed, numbers = self._split(function, params)
        variants, key = self._bound.setdefault((function, fixed), {}), _frozen(numbers)
        if key in variants:
            return variants[key](env_ids)
        key = key if len(variants) < _MOST_FIXED else None
        if key not in variants:
            variants[key] = _BoundCall(self._context, function, params | copy.deepcopy(numbers))
        if key is None:
            variants[key].renumber(numbers)
        return variants[key](env_ids)

    def _split(self, function: wp.Function, params: dict[str, Any]) -> tuple[Hashable, dict[str, Any]]:
        """What a binding is made for, and the numbers that it reads."""
        fixed, numbers = list[Hashable](), {}
        for name, value in params.items():
            declared = function.input_types.get(name)
            if declared is None:  # an entity, or the name of a command
                fixed.append((name, _frozen(getattr(value, "__dict__", value))))
            elif wp.types.is_array(declared) or wp.types.type_is_struct(declared):
                fixed.append((name, id(value)))
            else:
                fixed.append(name)
                numbers[name] = value
        return tuple(fixed), numbers
