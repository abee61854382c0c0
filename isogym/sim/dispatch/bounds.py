"""Copies of Warp functions that check each index and integer divisor, and note a bad one in place of crashing.

Warp's own debug mode aborts the process. So this extends its code generator, whose minor version is pinned.
"""

import copy
import functools
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import warp as wp
from warp._src.codegen import Adjoint, Var
from warp._src.types import is_array, is_reference, strip_reference, type_is_composite, type_is_int

from isogym.sim.dispatch import fusion

DIVISION = -1
_RECORD, _OWNER, _LEAVE = "isogym_record", "isogym_owner", "ISOGYM_LEAVE"


class Fault(NamedTuple):
    """The ints of a record. Functions go by `tag`, which holds for a kernel that another process compiled."""

    occurrences: int
    owner: int
    """The outermost of the user's functions."""
    function: int
    line: int
    """Counted from the start of the function's source."""
    axis: int
    """Or `DIVISION`."""
    value: int
    size: int


def is_users(function: wp.Function) -> bool:
    return function.func is not None and function.func.__module__.partition(".")[0] != "isogym"


@functools.cache
def users_functions(function: wp.Function) -> tuple[wp.Function, ...]:
    """Itself if it is a user's, or those that it calls if it is generated."""
    if is_users(function):
        return (function,)
    if function.func is None or function.func.__module__ != fusion.__name__:
        return ()
    called = [each for each in function.func.__globals__.values() if isinstance(each, wp.Function)]
    return tuple(user for each in called for user in users_functions(each))


def tag(function: wp.Function) -> int:
    return zlib.crc32(f"{function.key}{function.adj.source}".encode()) >> 1


def reached_from(function: wp.Function) -> Iterator[wp.Function]:
    """It and what it calls, with their overloads."""
    for overload in (function.user_overloads | function.user_templates).values():
        if overload.generic_parent is not None:
            continue
        yield overload
        for called in overload.adj.get_references()[2]:
            if not called.is_builtin() and called is not function:
                yield from reached_from(called)


def check_calls_of(entry: wp.Function) -> None:
    """Make `entry`, whose last parameter takes the record, call checked copies of the user's functions."""
    entry.adj.__class__ = _CheckedAdjoint
    entry.adj.record, entry.adj.owner = entry.adj.args[-1], None


@functools.cache
def _checked_copy(function: wp.Function, is_checked: bool) -> wp.Function:
    """It takes the record too. One that is not checked only hands that on."""
    added = {_RECORD: wp.array(dtype=wp.int32)} | ({_OWNER: wp.int32} if is_checked else {})
    result, adjoint = copy.copy(function), copy.copy(function.adj)
    result.adj, result.input_types = adjoint, function.input_types | added
    result.native_func = f"{function.native_func}_checked_{is_checked:d}"
    result.value_func = result.custom_grad_func = result.custom_replay_func = None
    variables = [Var(name, kind) for name, kind in added.items()]
    adjoint.__class__, adjoint.deterministic = _CheckedAdjoint, type(adjoint.deterministic)(adjoint)
    adjoint.args, adjoint.tag = [*adjoint.args, *variables], tag(function)
    adjoint.used_by_backward_kernel = adjoint.force_adjoint_codegen = False
    adjoint.record, adjoint.owner = variables[0], variables[1] if is_checked else None
    return result


class _CheckedAdjoint(Adjoint):
    """Before each access it writes a test, which on failure fills the record and returns zeros."""

    record: Var
    owner: Var | None
    """None in isogym's generated code, whose own indices are right."""
    tag: int
    _target: Any = None
    _differentiates = False

    def build(self, *arguments: Any, **options: Any) -> None:
        super().build(*arguments, **options)
        # Warp writes out the functions that use a gradient last, so their callers must join them.
        self.uses_grad_call |= any(each.adj.uses_grad_call for each in self.called_user_functions)
        leave = "return {};" if len(self.return_var or ()) == 1 else "return;"  # known only now
        self.blocks[0].body_forward = [line.replace(_LEAVE, leave) for line in self.blocks[0].body_forward]

    def eval_subscript(self, *arguments: Any, **options: Any) -> Any:
        self._target, indices = super().eval_subscript(*arguments, **options)
        return self._target, indices

    def emit_indexing(self, target: Var, *arguments: Any, **options: Any) -> Any:
        self._target = target
        return super().emit_indexing(target, *arguments, **options)

    def eval_indices(self, target_type: Any, nodes: Any) -> Any:
        """Every subscript, read or written, comes here straight from one of the two methods above."""
        target = self._target
        indices = super().eval_indices(target_type, nodes)
        self._check_indices(target, indices)
        return indices

    def add_grad_call(self, *arguments: Any, **options: Any) -> Any:
        self._differentiates = True  # a copy has no gradient
        try:
            return super().add_grad_call(*arguments, **options)
        finally:
            self._differentiates = False

    def resolve_call(self, *arguments: Any, **options: Any) -> Any:
        function, given, nodes = super().resolve_call(*arguments, **options)
        if function.is_builtin():
            self._check_builtin(function.key, given)
        elif function.native_snippet is None and not self._differentiates:
            if self.owner is not None or is_users(function):
                owner = self.owner or self.add_constant(tag(function))
                return _checked_copy(function, True), {**given, _RECORD: self.record, _OWNER: owner}, nodes
            if users_functions(function):
                return _checked_copy(function, False), {**given, _RECORD: self.record}, nodes
        return function, given, nodes

    def _check_builtin(self, name: str, given: dict[str, Any]) -> None:
        if name.startswith("atomic_") and "arr" in given:
            self._check_indices(given["arr"], [given[axis] for axis in "ijkl" if axis in given])
        elif name in ("div", "floordiv", "mod") and (divisor := self._integer(given.get("b"))):
            self._require(f"{divisor} != 0", DIVISION)
        elif name in ("randi", "randu") and "high" in given:  # they take a remainder by the range's length
            self._require(f"{self._integer(given['high'])} != {self._integer(given['low'])}", DIVISION)

    def _check_indices(self, target: Any, indices: Sequence[Any]) -> None:
        kind = strip_reference(getattr(target, "type", None))
        if is_array(kind):
            array = f"(*{target.emit()})" if is_reference(target.type) else target.emit()
            sizes = [f"{array}.shape[{axis}]" for axis in range(kind.ndim)]
        else:
            sizes = list(map(str, kind._shape_)) if type_is_composite(kind) else []
        for axis, (each, size) in enumerate(zip(indices, sizes, strict=False)):
            if index := self._integer(each):  # Warp clamps a slice
                self._require(f"{index} >= -{size} && {index} < {size}", axis, index, size)

    def _integer(self, value: Any) -> str | None:
        """In C, if it is one."""
        if isinstance(value, int):
            return str(value)
        if isinstance(value, Var) and type_is_int(strip_reference(value.type)):
            return f"(wp::int64)({'*' * is_reference(value.type)}{value.emit()})"
        return None

    def _require(self, condition: str, axis: int, value: str = "0", size: str = "0") -> None:
        if self.owner is not None:
            record, facts = f"{self.record.emit()}.data", (self.owner.emit(), self.tag, self.lineno, axis, value, size)
            notes = " ".join(f"{record}[{slot}] = (int)({fact});" for slot, fact in enumerate(facts, start=1))
            self.add_forward(f"if (!({condition})) {{ if (wp::atomic_add({record}, 1) == 0) {{ {notes} }} {_LEAVE} }}")
