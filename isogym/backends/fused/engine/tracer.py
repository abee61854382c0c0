"""Python arithmetic that writes C.

A value is a float, known now, or a `Scalar`, known when the kernel runs. Products with 0 and ±1 vanish as they are
traced, which a C compiler may not do, so general code comes out specialised to one robot. Vectors and matrices are
NumPy arrays of such values. Given only floats, the same code simply computes.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

Value = Any
"""A float or a `Scalar`."""

# On a GPU, each of the four operations is one instruction. A lone record gets an index of 0 that the compiler cannot
# foresee, so that it is read 16 bytes at a time, not spilled from the registers float by float.
_PRELUDE = """
#ifdef __CUDA_ARCH__
#define ISOGYM_APPROX(op) [](float a) { float r; asm(op ".approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(a)); return r; }
#define ISOGYM_RSQRT ISOGYM_APPROX("rsqrt")
#define ISOGYM_RECIPROCAL ISOGYM_APPROX("rcp")
#define ISOGYM_MAX fmaxf
#define ISOGYM_MIN fminf
#define ISOGYM_LONE_INDEX (env >> 31)
#define ISOGYM_LAST_STRIDE(array) (array.strides[2] / 4)
#else
#define ISOGYM_RSQRT(x) (1.0f / __builtin_sqrtf(x))
#define ISOGYM_RECIPROCAL(x) (1.0f / (x))
#define ISOGYM_MAX(a, b) (a > b ? a : b)
#define ISOGYM_MIN(a, b) (a < b ? a : b)
#define ISOGYM_LONE_INDEX 0
#define ISOGYM_LAST_STRIDE(array) 1
#endif
"""


def _text(value: Value) -> str:
    if isinstance(value, Scalar):
        return value.name
    return str(value) if isinstance(value, int) else f"({float(value):.9e}f)"


class Code:
    """A function body being written."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def text(self) -> str:
        return _PRELUDE + "\n".join(self.lines) + "\n"

    def name(self) -> str:
        return f"t{next(self._numbers)}"

    def emit(self, template: str, *values: Value) -> None:
        self.lines.append(template.format(*map(_text, values)))

    def let(self, template: str, *values: Value, ctype: str = "float") -> "Scalar":
        result = Scalar(self, self.name())
        self.emit(f"const {ctype} {result.name} = {template};", *values)
        return result

    def variable(self, initial: Value = 0.0, ctype: str = "float") -> "Cell":
        cell = Cell(self, self.name(), ctype)
        self.emit(f"{ctype} {cell.place} = {{}};", initial)
        return cell

    def variables(self, initial: Iterable[Value]) -> "Cells":
        return Cells(self.variable(value) for value in initial)

    @contextlib.contextmanager
    def _block(self, header: str, *values: Value) -> Iterator[None]:
        self.emit(header + " {{", *values)
        yield
        self.emit("}}")

    def when(self, condition: "Scalar") -> contextlib.AbstractContextManager[None]:
        return self._block("if ({})", condition)

    @contextlib.contextmanager
    def repeat(self, count: "Scalar", start: Value = 0) -> Iterator["Scalar"]:
        index = Scalar(self, self.name())
        self.emit("#pragma unroll 1")
        with self._block("for (int {0} = {2}; {0} < {1}; ++{0})", index, count, start):
            yield index

    def stop_when(self, condition: "Scalar") -> None:
        self.emit("if ({}) break;", condition)


class Scalar:
    """A constant of the generated function."""

    def __init__(self, code: Code, name: str) -> None:
        self.code, self.name = code, name

    def __add__(self, other: Value) -> Value:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self if _equals(other, 0) else self.code.let("{} + {}", self, other)

    def __sub__(self, other: Value) -> Value:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self if _equals(other, 0) else 0.0 if other is self else self.code.let("{} - {}", self, other)

    def __rsub__(self, other: Value) -> Value:
        return -self if _equals(other, 0) else self.code.let("{} - {}", other, self)

    def __mul__(self, other: Value) -> Value:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if _equals(other, 0):
            return 0.0
        return self if _equals(other, 1) else -self if _equals(other, -1) else self.code.let("{} * {}", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Scalar":
        return self.code.let("-{}", self)

    def __lt__(self, other: Value) -> "Scalar":
        return self.code.let("{} < {}", self, other, ctype="bool")

    def __gt__(self, other: Value) -> "Scalar":
        return self.code.let("{} > {}", self, other, ctype="bool")

    def __and__(self, other: "Scalar") -> "Scalar":
        return self.code.let("{} & {}", self, other, ctype="bool")

    def __or__(self, other: "Scalar") -> "Scalar":
        return self.code.let("{} | {}", self, other, ctype="bool")

    def __bool__(self) -> bool:
        raise TypeError("This value is known only when the kernel runs: use `select` or `Code.when`.")


def _equals(value: Value, number: int) -> bool:
    return not isinstance(value, Scalar) and value == number


class Cell:
    """A place that the generated code can read and write: a variable, or an element of an array."""

    def __init__(self, code: Code, place: str, ctype: str = "float") -> None:
        self.code, self.place, self.ctype = code, place, ctype

    def get(self) -> Scalar:
        return self.code.let(self.place, ctype=self.ctype)

    def set(self, value: Value) -> None:
        self.code.emit(f"{self.place} = {{}};", value)

    def add(self, value: Value) -> None:
        if not _equals(value, 0):
            self.code.emit(f"{self.place} += {{}};", value)


class Cells(list[Cell]):
    """A vector of cells."""

    def get(self) -> np.ndarray:
        return vector(cell.get() for cell in self)

    def set(self, values: Iterable[Value]) -> None:
        for cell, value in zip(self, values, strict=True):
            cell.set(value)

    def add(self, values: Iterable[Value]) -> None:
        for cell, value in zip(self, values, strict=True):
            cell.add(value)


class Buffers:
    """This env's elements of the arrays in a struct that the generated function takes."""

    def __init__(self, code: Code, struct: str) -> None:
        self.code, self.struct = code, struct

    def at(self, field: str, *indices: int | Scalar) -> Cell:
        return Cell(self.code, f"wp::index({', '.join([f'{self.struct}.{field}', 'env', *map(_text, indices)])})")

    def vector_at(self, field: str, length: int, *indices: int | Scalar) -> Cells:
        place = self.at(field, *indices).place
        return Cells(Cell(self.code, f"((float*)&{place})[{component}]") for component in range(length))

    def value(self, field: str, *indices: int | Scalar) -> Value:
        return self.at(field, *indices).get()

    def vector(self, field: str, length: int, *indices: int | Scalar) -> np.ndarray:
        return self.vector_at(field, length, *indices).get()

    def record(self, field: str, index: Scalar, **lengths: int) -> dict[str, Cells]:
        """Named runs of the floats at `[env, index]` of a 3D array."""
        first = self.code.let(f"&{self.at(field, index, 0).place}", ctype="auto").name
        place = f"{first}[%d * ISOGYM_LAST_STRIDE({self.struct}.{field})]"
        return {name: Cells(Cell(self.code, place % each) for each in run) for name, run in _runs(lengths).items()}

    def setting(self, field: str, ctype: str = "float") -> Scalar:
        """A value that all envs share."""
        return self.code.let(f"{self.struct}.{field}", ctype=ctype)


def _runs(lengths: dict[str, int]) -> dict[str, range]:
    starts = [0, *itertools.accumulate(lengths.values())]
    return {name: range(*ends) for name, ends in zip(lengths, itertools.pairwise(starts), strict=True)}


class Records:
    """A list on the thread's stack whose items have named fields, each a float or a vector of floats."""

    def __init__(self, code: Code, capacity: int, **lengths: int) -> None:
        self.code, self.capacity, self.name = code, capacity, code.name()
        self._fields, width = _runs(lengths), 4 * math.ceil(sum(lengths.values()) / 4)  # for 16-byte loads
        code.emit(f"alignas(16) float {self.name}[{max(capacity, 2)}][{width}];")  # room for one gives away the index
        self.count = code.variable(0, "int")

    def _item(self, index: Value) -> dict[str, Any]:
        def cell(offset: int) -> Cell:
            return Cell(self.code, f"{self.name}[{_text(index)}][{offset}]")

        return {name: Cells(map(cell, offsets)) for name, offsets in self._fields.items()}

    def _lone_item(self) -> dict[str, Cells]:
        return self._item(self.code.let("ISOGYM_LONE_INDEX", ctype="int"))

    def append(self) -> dict[str, Cells]:
        item = self._item(self.count.get()) if self.capacity > 1 else self._lone_item()
        self.count.add(1)
        return item

    @contextlib.contextmanager
    def each(self) -> Iterator[dict[str, Cells]]:
        if self.capacity == 1:
            with self.code.when(self.count.get()):
                yield self._lone_item()
        else:
            with self.code.repeat(self.count.get()) as index:
                yield self._item(index)


def vector(values: Iterable[Value]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def _apply(template: str, known: Any, *values: Value) -> Value:
    traced = next((value for value in values if isinstance(value, Scalar)), None)
    return known(*values) if traced is None else traced.code.let(template, *values)


def select(condition: Scalar, if_true: Value, if_false: Value) -> Value:
    return condition.code.let("{} ? {} : {}", condition, if_true, if_false)


def maximum(a: Value, b: Value) -> Value:
    return _apply("ISOGYM_MAX({}, {})", max, a, b)


def minimum(a: Value, b: Value) -> Value:
    return _apply("ISOGYM_MIN({}, {})", min, a, b)


def rsqrt(x: Value) -> Value:
    return _apply("ISOGYM_RSQRT({})", lambda known: 1 / math.sqrt(known), x)


def reciprocal(x: Value) -> Value:
    return _apply("ISOGYM_RECIPROCAL({})", lambda known: 1 / known, x)


def nearest_integer(x: Value) -> Value:
    return _apply("rintf({})", round, x)


def arctan2(y: Value, x: Value) -> Value:
    return _apply("wp::atan2({}, {})", math.atan2, y, x)
