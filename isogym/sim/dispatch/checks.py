"""A user's Warp function is named, not crashed on: for a wrong argument as it is issued, for a bad index as it runs."""

import dataclasses
import functools
import inspect
import zlib
from collections import defaultdict
from typing import Any

import warp as wp
from warp._src.types import type_is_generic

from isogym.errors import ConfigError
from isogym.sim.dispatch import bounds
from isogym.sim.dispatch.fusion import Call, Shared, compile_source, type_of
from isogym.sim.faults import Faults


def require_argument(function: wp.Function, name: str, value: Any) -> None:
    """Refuse what is not the array that `function` declares. Warp itself would take one of any rank."""
    overloads = (function.user_overloads | function.user_templates).values()
    declared = function.input_types[name]
    if not wp.types.is_array(declared) or any(_fits(value, each.input_types.get(name)) for each in overloads):
        return
    actual = _spelled(value) if isinstance(value, wp.array) else f"of type {type(value).__name__}"
    raise ConfigError(f"{function.key} declares {name} as {_spelled(declared)}, but it is {actual}.")


def _fits(value: Any, declared: Any) -> bool:
    if not (isinstance(value, wp.array) and wp.types.is_array(declared)):
        return False
    any_dtype = type_is_generic(declared.dtype)
    return declared.ndim in (Any, value.ndim) and (any_dtype or wp.types.types_equal(value.dtype, declared.dtype))


def _spelled(array: Any) -> str:
    return f"wp.array{f'{array.ndim}d' if array.ndim in (2, 3, 4) else ''}[{wp.types.type_repr(array.dtype)}]"


class WarpChecks:
    """Of one dispatcher. Calls that reach no function of a user's are left as they are, and cost nothing."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._functions: set[wp.Function] = set()
        self._paths = defaultdict[wp.Function, list[str]](list)
        self._record: Faults | None = None

    @property
    def is_in_use(self) -> bool:
        return self._record is not None

    def name(self, function: wp.Function, path: str) -> None:
        """Errors in `function` then begin with `path`, such as "rewards.energy"."""
        self._paths[function].append(path)

    def guarded(self, call: Call) -> Call:
        """The call, with checked indexing in what a user wrote and in all that this calls."""
        if not (functions := bounds.users_functions(call.function)):
            return call
        names = list(call.function.input_types)[2 if call.lanes else 1 :]
        for name, value in zip(names, call.arguments, strict=False):
            require_argument(call.function, name, value)
            if isinstance(value, wp.array) and value.device != self._device and not value.pinned:
                keys = ", ".join(each.key for each in functions)
                raise ConfigError(f"An array for {keys} is on {value.device}, but the env is on {self._device}.")
        self._functions.update(functions)
        self._record = self._record or Faults(bounds.Fault._fields, self._device)
        arguments = (*call.arguments, self._record.counts)
        types = [each.array.dtype if isinstance(each, Shared) else type_of(each) for each in arguments]
        entry = _entry(call.function, (*[int] * bool(call.lanes), *types), bool(call.outputs))
        return dataclasses.replace(call, function=entry, arguments=arguments)

    def raise_faults(self) -> None:
        """Without waiting for the device, so on a GPU it may be a later step that raises."""
        if self._record is not None and self._record.host[0]:
            if self._device != "cpu":
                wp.synchronize_device(self._device)
            fault = bounds.Fault(*self._record.host.tolist())
            self._record.host[:] = 0
            raise ConfigError(self._describe(fault))

    def _describe(self, fault: bounds.Fault) -> str:
        owners = [each for each in self._functions if fault.owner in map(bounds.tag, bounds.reached_from(each))]
        owners = [each for each in owners if bounds.tag(each) == fault.owner] or owners
        paths = " or ".join(path for each in owners for path in self._paths[each])
        if fault.axis == bounds.DIVISION:
            cause = "divided an integer by zero, or drew one from an empty range"
        else:
            cause = f"used the index {fault.value} on axis {fault.axis}, whose size is {fault.size}"
        places = [
            f"\n  {each.adj.filename}:{each.adj.fun_lineno + fault.line}: {each.adj.source_lines[fault.line].strip()}"
            for each in bounds.reached_from(owners[0])
            if bounds.tag(each) == fault.function
        ]
        return f"{paths}{': ' * bool(paths)}The Warp function {owners[0].key} {cause}.{''.join(places[:1])}"


@functools.cache
def _entry(function: wp.Function, types: tuple[Any, ...], has_result: bool) -> wp.Function:
    """It takes the arguments of `function`, and then the record."""
    given = "".join(f", argument_{index}" for index in range(len(types) - 1))
    # Warp's cache knows a kernel by its Python source, in which the checks do not show.
    lines = [f"version = {_checks_version()}", f"{'return ' * has_result}function_0(env{given})"]
    entry = wp.func(compile_source("checked", "env", lines, [function], types), inline=True)
    bounds.check_calls_of(entry)
    return entry


@functools.cache
def _checks_version() -> int:
    return zlib.crc32(inspect.getsource(bounds).encode()) >> 1
