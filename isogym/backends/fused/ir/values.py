"""Values and their arithmetic. Products with 0 and ±1 vanish as they are traced, which a C compiler may not do."""

import math
import operator
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

Type = Literal["bool", "int", "float", "pack", "pointer", "void"]
"""A pack is as many floats as the target works on at once: one in each lane on a GPU, a SIMD register on a CPU."""

_WIDENING: tuple[Type, ...] = ("bool", "int", "float", "pack")

Value: TypeAlias = Any
"""A Python number or a `Node`. NumPy's arrays of objects hide which."""


class Builder(Protocol):
    def pure(self, op: str, kind: Type, *args: Value, detail: Hashable = None) -> "Node": ...


class Node:
    """One operation of the generated function, and its result."""

    __slots__ = ("args", "body", "code", "detail", "op", "type")

    def __init__(self, code: Builder, op: str, kind: Type, args: tuple[Value, ...], detail: Any = None) -> None:
        self.code, self.op, self.type, self.args, self.detail = code, op, kind, args, detail
        self.body: list[Node] | None = None
        """The statements of a branch or a loop."""

    def __add__(self, other: Value) -> Value:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return (
            self
            if _is(other, 0) and self.type != "bool"
            else self.code.pure("add", _wider(self, other, 0), self, other)
        )

    def __sub__(self, other: Value) -> Value:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if other is self:
            return 0 if self.type == "int" else 0.0
        return self if _is(other, 0) else self.code.pure("subtract", _wider(self, other, 0), self, other)

    def __rsub__(self, other: Value) -> Value:
        return -self if _is(other, 0) else self.code.pure("subtract", _wider(self, other, 0), other, self)

    def __mul__(self, other: Value) -> Value:
        if isinstance(other, np.ndarray):
            return NotImplemented
        kind = _wider(self, other, 0)
        if _is(other, 0):
            return 0 if kind == "int" else 0.0
        if kind == self.type and (_is(other, 1) or _is(other, -1)):
            return self if _is(other, 1) else -self
        return self.code.pure("multiply", kind, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __floordiv__(self, other: int) -> Value:
        """Of an int that is not negative."""
        return self if other == 1 else self.code.pure("quotient", "int", self, other)

    def __neg__(self) -> Value:
        return self.args[0] if self.op == "negate" else self.code.pure("negate", _wider(self, 0), self)

    def __abs__(self) -> "Node":
        return self.code.pure("absolute", "float", self)

    def __lt__(self, other: Value) -> "Node":
        return self.code.pure("less", "bool", self, other)

    def __gt__(self, other: Value) -> "Node":
        return self.code.pure("less", "bool", other, self)

    def __le__(self, other: Value) -> "Node":
        return self.code.pure("at_most", "bool", self, other)

    def __ge__(self, other: Value) -> "Node":
        return self.code.pure("at_most", "bool", other, self)

    def __and__(self, other: Value) -> Value:
        return self.code.pure("and", "bool", self, other) if isinstance(other, Node) else self if other else False

    def __or__(self, other: Value) -> Value:
        return self.code.pure("or", "bool", self, other) if isinstance(other, Node) else True if other else self

    __rand__, __ror__ = __and__, __or__

    def __bool__(self) -> bool:
        raise TypeError("This value is known only when the kernel runs: use `select` or `Code.when`.")


def type_of(value: Value) -> Type:
    if isinstance(value, Node):
        return value.type
    return "bool" if isinstance(value, bool | np.bool_) else "int" if isinstance(value, int | np.integer) else "float"


def _wider(*values: Value) -> Type:
    return max(map(type_of, values), key=_WIDENING.index)


def _is(value: Value, number: int) -> bool:
    return not isinstance(value, Node) and value == number


def vector(values: Iterable[Value]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def _apply(op: str, kind: Type, known: Callable[..., Value], *values: Value) -> Value:
    traced = next((value for value in values if isinstance(value, Node)), None)
    return known(*values) if traced is None else traced.code.pure(op, kind, *values)


def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Of two values, or of two arrays of one shape."""
    if not isinstance(condition, Node):
        return if_true if condition else if_false
    if isinstance(if_true, np.ndarray):
        pairs = zip(if_true.ravel(), if_false.ravel(), strict=True)
        return vector(select(condition, *pair) for pair in pairs).reshape(if_true.shape)
    if if_true is if_false or (not isinstance(if_false, Node) and _is(if_true, if_false)):
        return if_true
    return condition.code.pure("select", _wider(if_true, if_false), condition, if_true, if_false)


def equal(a: Value, b: Value) -> Value:
    return _apply("equal", "bool", operator.eq, a, b)


def negation(condition: Value) -> Value:
    return _apply("not", "bool", operator.not_, condition)


def maximum(a: Value, b: Value) -> Value:
    return _apply("maximum", _wider(a, b), max, a, b)


def minimum(a: Value, b: Value) -> Value:
    return _apply("minimum", _wider(a, b), min, a, b)


def clamp(value: Value, least: Value, most: Value) -> Value:
    return maximum(minimum(value, most), least)


def rsqrt(x: Value) -> Value:
    return _apply("rsqrt", "float", lambda known: 1 / math.sqrt(known) if known > 0 else math.inf, x)


def reciprocal(x: Value) -> Value:
    return _apply("reciprocal", "float", lambda known: 1 / known if known else math.inf, x)


def power(base: Value, exponent: Value) -> Value:
    return _apply("power", "float", math.pow, base, exponent)


def nearest_integer(x: Value) -> Value:
    return _apply("round", "float", round, x)


def arctan2(y: Value, x: Value) -> Value:
    return _apply("arctan2", "float", math.atan2, y, x)
