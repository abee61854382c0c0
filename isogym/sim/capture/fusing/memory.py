"""What each cell of memory holds for one env, as a trace goes on.

A tensor's envs lie along one axis, at a fixed stride. So env 0's cells stand for every env's, and a view needs no
rule of its own: its offset and strides say which cells it has.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from isogym.sim.capture.fusing.code import C_TYPES, INDEX, Code, NeedsAllEnvs, NeedsTotals, NotFusable, Store, Value
from isogym.sim.capture.trace import Trace, View

_MOST_CELLS = 1024
_TOO_LARGE = f"a tensor has more than {_MOST_CELLS:,} values for each env"
ACROSS_ENVS = "it moves values between envs"


@dataclass(frozen=True)
class Rows:
    """One env's part of a tensor. `cells` has the tensor's shape, with `axis` divided by `count`."""

    cells: np.ndarray
    axis: int | None = None
    """None, if all envs share the tensor."""
    count: int = 1
    """The envs along that axis: all of them, or those of `env_ids`."""


@dataclass
class _Made:
    stride: int | None
    count: int
    dtype: torch.dtype
    cells: dict[int, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class _Columns:
    """`table[:, columns]` of a long table. It is never made: a look-up of its rows goes to the table."""

    table: View
    result: View
    piece: int
    offsets: dict[int, Value]
    """In the table, for those of the result's first row."""


@dataclass
class _Cell:
    """Of outer memory."""

    spelling: str
    loaded: Value
    value: Value


def ctype_of(dtype: torch.dtype) -> str:
    if dtype not in C_TYPES:
        raise NotFusable(f"it computes in {dtype}")
    return C_TYPES[dtype]


def each_of(function: Any, *arrays: Any) -> np.ndarray:
    """`function` of each set of cells, with NumPy's broadcasting."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


class Memories:
    def __init__(self, trace: Trace, code: Code, num_envs: int, num_ids: int | None, is_wide: bool) -> None:
        """`num_ids` is the length that `env_ids` had in the trace: a prime that divides no other length.

        `is_wide` is for code that takes them, and whose kernels must still run for all envs.
        """
        self.is_wide = is_wide
        self._memories, self._code, self.num_envs, self.num_ids = trace.memories, code, num_envs, num_ids
        self._made = {
            index: _Made(1, num_ids or num_envs, torch.int64, {0: code.env})
            for index, memory in enumerate(trace.memories)
            if memory.kind == "ids"
        }
        self._outer: dict[tuple[int, int], _Cell] = {}
        """By env 0's address and the bytes from env to env, which are 0 in what all envs share."""
        self._spans: set[tuple[int, int, int, torch.dtype, bool]] = set()
        self._touched: dict[tuple[int, int], bool] = {}
        self._columns: dict[int, _Columns] = {}
        self.pointers: list[int] = []
        """The outer memories that the kernels take."""

    def env_axis(self, shape: tuple[int, ...]) -> tuple[int | None, int]:
        """The axis of a new or an outer tensor that holds the envs, if one does, and their count.

        A wrong guess costs only the fusion: the rules refuse any operation that mixes the rows along it.
        """
        for count in filter(None, (self.num_ids, self.num_envs)):
            axes = [
                axis for axis, size in enumerate(shape) if size == count or (size and not axis and not size % count)
            ]
            if axes:
                return axes[0], count
        return None, 1

    def read(self, view: View) -> Rows:
        axis, count, offsets, stride = self._locate(view)
        memory = self._memories[view.memory]
        if memory.kind == "outer":
            return Rows(each_of(lambda cell: cell.value, self._outer_cells(view, offsets, stride, False)), axis, count)
        if memory.kind == "constant" and view.memory not in self._made:
            self._made[view.memory] = self._constant(view)
            return self.read(view)
        made = self._made[view.memory]
        if made.dtype != view.dtype or not made.cells.keys() >= set(offsets.flat):
            raise NotFusable(ACROSS_ENVS if made.dtype == view.dtype else "it views a tensor as another type")
        return Rows(each_of(made.cells.__getitem__, offsets), axis, count)

    def write(self, view: View, rows: Rows, is_by_ids: bool = False) -> None:
        """`rows` broadcast to the view. `is_by_ids` says that the code wrote only the rows of its `env_ids`."""
        if self._memories[view.memory].kind == "made" and view.memory not in self._made:
            stride = None if rows.axis is None else view.shape[rows.axis] // rows.count * view.strides[rows.axis]
            self._made[view.memory] = _Made(stride, rows.count, view.dtype)
        axis, count, offsets, stride = self._locate(view)
        if rows.axis is not None and (axis is None or (view_rank(view, axis), count) != (rank(rows), rows.count)):
            raise NotFusable(ACROSS_ENVS)
        ctype = ctype_of(view.dtype)
        try:
            values = np.broadcast_to(each_of(lambda each: self._code.cast(each, ctype), rows.cells), offsets.shape)
        except ValueError:
            raise NotFusable(ACROSS_ENVS) from None
        if view.memory in self._made:
            self._made[view.memory].cells.update(zip(offsets.flat, values.flat, strict=True))
            return
        if stride and not is_by_ids:
            self.require_all_envs()
        if stride and any(map(self._code.is_pending, values.flat)):
            raise NeedsTotals("it sums over the envs twice in one operation")
        for cell, value in zip(self._outer_cells(view, offsets, stride, True).flat, values.flat, strict=True):
            cell.value = value

    def require_all_envs(self) -> None:
        if self.num_ids and not self.is_wide:
            raise NeedsAllEnvs

    def is_partial(self, count: int) -> bool:
        """Whether rows of this count mean nothing in some of the envs that a kernel runs for."""
        return self.is_wide and count == self.num_ids

    def _locate(self, view: View) -> tuple[int | None, int, np.ndarray, int]:
        """The axis and count of its envs, the offsets of env 0's cells, and the elements from env to env."""
        if view.memory in self._columns:
            raise NotFusable(_TOO_LARGE)
        made = self._made.get(view.memory)
        if made is not None and made.stride is not None:
            count, fitting = made.count, [made.stride * made.count == size * stride for size, stride in _dims(view)]
            axis = next((axis for axis, fits in enumerate(fitting) if fits and not view.shape[axis] % count), None)
            if axis is None:
                raise NotFusable(ACROSS_ENVS)
        elif self._memories[view.memory].kind == "outer":
            axis, count = self.env_axis(view.shape)
            if count == self.num_ids and axis is not None and view.strides[axis]:
                raise NotFusable("it slices by the number of its env_ids")
        else:  # shared values, perhaps expanded to each env
            axis, count = self.env_axis(tuple(0 if stride else size for size, stride in _dims(view)))
        shape = [size // count if dim == axis else size for dim, size in enumerate(view.shape)]
        if math.prod(shape) > _MOST_CELLS:
            raise NotFusable(_TOO_LARGE)
        steps = np.ix_(*(np.arange(size) * stride for size, stride in zip(shape, view.strides, strict=True)))
        offsets = np.asarray(view.offset + sum(steps)).astype(object)
        return axis, count, offsets, 0 if axis is None else shape[axis] * view.strides[axis]

    def _constant(self, view: View) -> _Made:
        contents = bytearray(self._memories[view.memory].contents)
        numbers = torch.frombuffer(contents, dtype=view.dtype).tolist() if contents else []
        if view.dtype == torch.int64 and numbers == list(range(self.num_envs)) and self.num_envs in view.shape:
            return _Made(1, self.num_envs, view.dtype, {0: self._code.env})
        ctype = "float" if view.dtype.is_floating_point else ctype_of(view.dtype)
        return _Made(None, 1, view.dtype, {index: self._code.number(ctype, each) for index, each in enumerate(numbers)})

    def _outer_cells(self, view: View, offsets: np.ndarray, stride: int, is_write: bool) -> np.ndarray:
        base, size = self._memories[view.memory].address, view.dtype.itemsize
        self._note_span(view, stride, is_write)

        def cell(offset: int) -> _Cell:
            key = (base + offset * size, stride * size)
            self._touched[key] = is_write or self._touched.get(key, False)
            if key not in self._outer:
                spelling = f"{self._pointer(view)}[{self._in_envs(offset)} + env * {self._in_envs(stride)}]"
                spelling = spelling if stride else f"{self._pointer(view)}[{offset}]"
                loaded = self._code.let(ctype_of(view.dtype), spelling, varies=bool(stride))
                self._outer[key] = _Cell(spelling, loaded, loaded)
            return self._outer[key]

        return each_of(cell, offsets)

    def is_table(self, view: View) -> bool:
        return self._memories[view.memory].kind == "outer" or view.memory in self._columns

    def is_long_table(self, view: View) -> bool:
        """Too large for each env to hold, as a motion clip is."""
        is_shared = self._memories[view.memory].kind == "outer" and self.env_axis(view.shape)[0] is None
        return is_shared and math.prod(view.shape) > _MOST_CELLS

    def select_columns(self, result: View, table: View, dim: int, columns: np.ndarray) -> None:
        offsets = {}
        for at in np.ndindex(1, *result.shape[1:]):
            fixed = table.offset + int(np.dot(at, table.strides)) - at[dim] * table.strides[dim]
            offset = self._code.let(INDEX, f"{fixed} + {{}} * {table.strides[dim]}", columns[at[dim]])
            offsets[result.offset + int(np.dot(at, result.strides))] = offset
        self._columns[result.memory] = _Columns(table, result, self._code.piece, offsets)

    def look_up(self, view: View, dims: list[int], indices: list[Value]) -> np.ndarray:
        """The cells of a table at computed indices along some of its dims, which are left out."""
        rest = [np.arange(size) * stride for dim, (size, stride) in enumerate(_dims(view)) if dim not in dims]
        if math.prod(map(len, rest)) > _MOST_CELLS:
            raise NotFusable(_TOO_LARGE)
        offsets, columns = np.asarray(view.offset + sum(np.ix_(*rest))), self._columns.get(view.memory)
        if columns is None:
            offsets = each_of(lambda at: self._code.number(INDEX, at), offsets)
        else:
            takes_rows = (
                dims == [0] and _dims(view)[0] == _dims(columns.result)[0] and view.dtype == columns.table.dtype
            )
            if not takes_rows or columns.piece != self._code.piece or not columns.offsets.keys() >= set(offsets.flat):
                raise NotFusable(_TOO_LARGE)
            view, offsets = columns.table, each_of(columns.offsets.__getitem__, offsets)
        self._note_span(view, -1, False)
        start = self._code.let(INDEX, " + ".join(f"{{}} * {view.strides[dim]}" for dim in dims), *indices)
        pointer, ctype = self._pointer(view), ctype_of(view.dtype)
        return each_of(lambda at: self._code.let(ctype, f"{pointer}[{{}} + {{}}]", start, at), offsets)

    def _pointer(self, view: View) -> str:
        if view.memory not in self.pointers:
            self.pointers.append(view.memory)
        return f"(({ctype_of(view.dtype)}*)argument_{self.pointers.index(view.memory)}.data)"

    def _in_envs(self, elements: int) -> str:
        """So that the text is the same for any number of envs, on CUDA too, where the env is the last dimension."""
        return "({} * N + {})".format(*divmod(elements, self.num_envs))

    def _note_span(self, view: View, stride: int, is_write: bool) -> None:
        size = view.dtype.itemsize
        first = self._memories[view.memory].address + view.offset * size
        extent = sum((length - 1) * step for length, step in _dims(view)) + 1
        if math.prod(view.shape):
            self._spans.add((first, first + extent * size, stride * size, view.dtype, is_write))

    def take_stores(self) -> tuple[list[Store], list[Store]]:
        """Of each env's own cells, and of shared ones. What is read after this is loaded anew."""
        changed = {key: cell for key, cell in self._outer.items() if cell.value is not cell.loaded}
        self._outer = {}
        own, shared = (
            [Store(cell.spelling, cell.value) for key, cell in changed.items() if bool(key[1]) == is_own]
            for is_own in (True, False)
        )
        return own, shared

    def written_spans(self) -> list[tuple[int, int]]:
        """Each one's first address, and the one past its last."""
        return [(first, last) for first, last, *_, is_write in self._spans if is_write]

    def require_envs_apart(self) -> None:
        """No thread may read or write what another writes."""
        for first, last, stride, dtype, is_write in self._spans:
            others = (each for each in self._spans if is_write and each[0] < last and first < each[1])
            if any(each[2:4] != (stride, dtype) for each in others):
                raise NotFusable(ACROSS_ENVS)
        cells = sorted((stride, address % stride, address) for address, stride in self._touched if stride)
        for (stride, lane, first), (*other, second) in itertools.pairwise(cells):
            is_shifted = other == [stride, lane] and second - first < stride * self.num_envs
            if is_shifted and (self._touched[first, stride] or self._touched[second, stride]):
                raise NotFusable(ACROSS_ENVS)


def rank(rows: Rows) -> int | None:
    """Its env axis, counted from the end, as broadcasting does."""
    return None if rows.axis is None else rows.cells.ndim - rows.axis


def view_rank(view: View, axis: int) -> int:
    return len(view.shape) - axis


def _dims(view: View) -> list[tuple[int, int]]:
    return list(zip(view.shape, view.strides, strict=True))
