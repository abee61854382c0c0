"""Where the generated function keeps things: variables, scratch records, constant tables and the caller's arrays."""

import abc
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isogym.backends.fused.ir.code import Code
from isogym.backends.fused.ir.values import Node, Type, Value, type_of, vector


class Cell(abc.ABC):
    """A place that the generated code reads and writes."""

    @abc.abstractmethod
    def get(self) -> Value: ...

    @abc.abstractmethod
    def set(self, value: Value) -> None: ...

    def add(self, value: Value) -> None:
        if isinstance(value, Node) or value != 0:
            self.set(self.get() + value)


class Cells(list[Cell]):
    """A vector of cells."""

    def get(self) -> np.ndarray:
        return vector(cell.get() for cell in self)

    def set(self, values: Iterable[Value]) -> None:
        for cell, value in zip(self, list(values), strict=True):
            cell.set(value)

    def add(self, values: Iterable[Value]) -> None:
        self.set(self.get() + vector(values))


class Variable(Cell):
    """A local variable of the kernel. Each lane has its own."""

    def __init__(self, code: Code, initial: Value = 0.0, kind: Type | None = None) -> None:
        self._code, self._kind = code, kind or type_of(initial)
        self._node = code.emit("variable", self._kind, initial)
        code.note_store(self._node, 0, initial)

    def get(self) -> Value:
        known = self._code.stored(self._node, 0)
        return self._code.emit("get", self._kind, self._node) if known is None else known

    def set(self, value: Value) -> None:
        self._code.emit("set", "void", self._node, value)
        self._code.note_store(self._node, 0, value)

    def reserve(self, amount: Value, size: int = 1) -> Value:
        """Uses it as a counter within `Code.spread_evenly`, and returns the first of this lane's `amount * size`
        places.

        Places are given out in the lanes' order, so a list is the same whatever the number of lanes.
        """
        earlier, every = self._code.tally(amount)
        first = self.get()
        self.set(first + every * size)
        return first + earlier * size


def variables(code: Code, initial: Iterable[Value], kind: Type = "float") -> Cells:
    return Cells(Variable(code, value, kind) for value in initial)


@dataclass(frozen=True)
class Slot:
    """One number in each item of some records. A `column` of None is a whole field, indexed when the kernel runs."""

    records: "Records"
    field: str
    column: int | None


class Records:
    """Scratch items that an env's lanes share. A field is `int`, `float`, or a length of floats.

    Numbers that nothing reads take no room, and records that are never in use together share theirs. If they have a
    `usual` count, and fast memory is short, it holds only their first items, in proportion to that count.
    """

    def __init__(self, code: Code, capacity: int, usual: float | None = None, **fields: type | int) -> None:
        self.code, self.capacity, self.usual, self.fields = code, capacity, usual, fields

    def __getitem__(self, index: Value) -> "Item":
        return Item(self, index)

    def run(self, first: Value, size: int) -> list["Item"]:
        """`size` neighbouring items that are all near or all far. Reach them only so, and through `at` and `packs`."""
        start = self.code.pure("item", "pointer", first, size, detail=self)
        return [Item(self, first, self.code.pure("later_item", "pointer", start, k, detail=self)) for k in range(size)]


class _Stored(Cell):
    def __init__(self, slot: Slot, index: Value, kind: Type) -> None:
        self._slot, self._index, self._kind, self._code = slot, index, kind, slot.records.code

    def get(self) -> Value:
        known = self._code.stored(self._slot, self._index)
        return self._code.emit("load", self._kind, self._item(), 0, detail=self._slot) if known is None else known

    def set(self, value: Value) -> None:
        self._code.emit("store", self._kind, self._item(), 0, value, detail=self._slot)
        self._code.note_store(self._slot, self._index, value)

    def _item(self) -> Node:
        return self._code.pure("item", "pointer", self._index, 1, detail=self._slot.records)


class _Indexed(Cell):
    def __init__(self, slot: Slot, item: Node, column: Value, kind: Type, width: int = 1) -> None:
        self._slot, self._args, self._kind, self._code = slot, (item, column), kind, slot.records.code
        self._width = (width,) * (kind == "pack")

    def get(self) -> Value:
        return self._code.emit("load", self._kind, *self._args, *self._width, detail=self._slot)

    def set(self, value: Value) -> None:
        self._code.emit("store", self._kind, *self._args, value, *self._width, detail=self._slot)


class Item:
    """One of some records. `item.field` loads a value or a vector, and assigning to it stores."""

    _records: Records
    _index: Value
    _address: Node | None

    def __init__(self, records: Records, index: Value, address: Node | None = None) -> None:
        vars(self).update(_records=records, _index=index, _address=address)

    def _cells(self, field: str) -> Any:
        kind = self._records.fields[field]
        if isinstance(kind, int):
            return Cells(_Stored(Slot(self._records, field, column), self._index, "float") for column in range(kind))
        return _Stored(Slot(self._records, field, 0), self._index, "int" if kind is int else "float")

    def __getattr__(self, field: str) -> Any:
        return self._cells(field).get()

    def __setattr__(self, field: str, value: Any) -> None:
        self._cells(field).set(value)

    def _pointer(self) -> Node:
        if self._address is not None:
            return self._address
        return self._records.code.pure("item", "pointer", self._index, 1, detail=self._records)

    def at(self, field: str, column: Value) -> Cell:
        """One float of a field that is only ever reached through `at` and `packs`."""
        return _Indexed(Slot(self._records, field, None), self._pointer(), column, "float")

    def packs(self, field: str, length: int) -> Cells:
        """The first `length` floats of such a field, as packs. The field needs `Target.padded` room."""
        slot, width = Slot(self._records, field, None), self._records.code.target.pack_width
        return Cells(
            _Indexed(slot, self._pointer(), done, "pack", min(length - done, width)) for done in range(0, length, width)
        )


class Table:
    """Constants by index: numbers, or arrays of one shape. A column that is the same for all indices folds."""

    def __init__(self, code: Code, values: Sequence[Any] | np.ndarray, *, folds: bool = True) -> None:
        """Without `folds`, the numbers never reach the code's text, so other numbers need no new kernel."""
        self._code, self._values, self._folds = code, np.array(values), folds
        self._columns = self._values.reshape(len(self._values), math.prod(self._values.shape[1:])).T
        self._starts: dict[int, int] = {}

    def __getitem__(self, index: Value) -> Any:
        entries = [self._entry(column, index) for column in range(len(self._columns))]
        return vector(entries).reshape(self._values.shape[1:]) if self._values.ndim > 1 else entries[0]

    def _entry(self, column: int, index: Value) -> Value:
        values = self._columns[column]
        if self._folds and not isinstance(index, Node):
            return values[index].item()
        if self._folds and (values == values[0]).all():
            return values[0].item()
        kind: Type = "float" if values.dtype.kind == "f" else "int"
        if column not in self._starts:
            self._starts[column] = len(self._code.constants[kind])
            self._code.constants[kind] += values.tolist()
        entry = self._code.pure("constant", kind, index, self._starts[column])
        return entry > 0 if values.dtype.kind == "b" else entry


class _Element(Cell):
    def __init__(self, code: Code, address: Node, component: int, kind: Type) -> None:
        self._code, self._address, self._component, self._kind = code, address, component, kind

    def get(self) -> Value:
        return self._code.emit("read", self._kind, self._address, self._component)

    def set(self, value: Value) -> None:
        self._code.emit("write", self._kind, self._address, self._component, value)

    def input(self) -> Value:
        return self._code.pure("read", self._kind, self._address, self._component, detail="input")


class Array:
    """This env's part of one of the caller's arrays: `name`, or the `member` of `name[which]`."""

    def __init__(self, code: Code, name: str, kind: Type = "float", member: str = "", which: Value = 0) -> None:
        self._code, self._name, self._kind, self._which = code, (name, member), kind, which

    def _elements(self, length: int, indices: tuple[Value, ...]) -> list[_Element]:
        address = self._code.pure("element", "pointer", self._which, *indices, detail=self._name)
        return [_Element(self._code, address, component, self._kind) for component in range(length)]

    def value(self, *indices: Value) -> Value:
        """An element as the step found it. A repeated load is shared, whatever was written meanwhile."""
        return self.vector(1, *indices)[0]

    def vector(self, length: int, *indices: Value) -> np.ndarray:
        return vector(each.input() for each in self._elements(length, indices))

    def at(self, *indices: Value) -> Cell:
        """An element as a cell, whose loads and stores keep their order."""
        return self._elements(1, indices)[0]

    def vector_at(self, length: int, *indices: Value) -> Cells:
        return Cells(self._elements(length, indices))

    def is_allocated(self) -> Value:
        return self._code.pure("length", "int", self._which, detail=self._name) > 0
