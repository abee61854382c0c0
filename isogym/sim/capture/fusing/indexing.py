"""Reading and writing by tensors of indices."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from isogym.sim.capture.fusing.code import BOOL, INDEX, Code, NotFusable, Value
from isogym.sim.capture.fusing.elementwise import shared_axis
from isogym.sim.capture.fusing.memory import ACROSS_ENVS, Memories, Rows, each_of
from isogym.sim.capture.trace import View

POSITION = "position_among_env_ids"
"""What `arange(len(env_ids))` holds. No kernel knows it, so it serves only to index a tensor of as many rows."""


def checked(code: Code, index: Value, size: int) -> Value:
    """From 0 to `size - 1`. One that is out of range raises the block's fault flag."""
    if index.known is not None:
        return code.number(INDEX, index.known % size)
    wrapped = code.let(INDEX, f"{{0}} < 0 ? {{0}} + {size} : {{0}}", code.cast(index, INDEX))
    return code.let(INDEX, f"{{0}} >= 0 && {{0}} < {size} ? {{0}} : (*fault += 1, 0)", wrapped)


def harmless(code: Code, memories: Memories, indices: Rows) -> Rows:
    """With 0 in the envs that the code did not index for, whose own might be out of range."""

    def or_zero(index: Value) -> Value:
        is_computed = index.varies and index is not code.env and index.template != POSITION
        return _select(code, code.chosen, index, code.number(index.ctype, 0)) if is_computed else index

    return (
        Rows(each_of(or_zero, indices.cells), indices.axis, indices.count)
        if memories.is_partial(indices.count)
        else indices
    )


def pick(code: Code, candidates: np.ndarray, index: Value) -> np.ndarray:
    """`candidates[index]`."""
    index = checked(code, index, len(candidates))
    if index.known is not None:
        return candidates[index.known, ...]
    picked = candidates[0, ...]
    for number in range(1, len(candidates)):
        chosen = code.let(BOOL, f"{{}} == {number}", index)
        picked = each_of(
            lambda new, old, chosen=chosen: _select(code, chosen, new, old), candidates[number, ...], picked
        )
    return picked


def _select(code: Code, condition: Value, new: Value, old: Value) -> Value:
    return old if new is old else code.let(old.ctype, "{} ? {} : {}", condition, code.cast(new, old.ctype), old)


class Indices:
    """Those of `x[...]`: `Rows` for each dim that is indexed, and None for each that is taken whole."""

    def __init__(self, code: Code, memories: Memories, indices: Sequence[Rows | None]) -> None:
        self._code, self._memories = code, memories
        self._dims = [dim for dim, each in enumerate(indices) if each is not None]
        self._given = [harmless(code, memories, each) for each in indices if each is not None]
        self._rank, self.count = shared_axis(self._given)
        self._cells: Any = np.broadcast_arrays(*(each.cells for each in self._given))
        self._shape = self._cells[0].shape
        is_adjacent = self._dims[-1] - self._dims[0] == len(self._dims) - 1
        self._place = self._dims[0] if is_adjacent else 0
        """Where the indices' own dims go in the result."""

    def read_into(self, result: View, view: View) -> None:
        takes_columns = self._rank is None and len(self._dims) == len(self._shape) == 1 and self._dims != [0]
        if takes_columns and self._memories.is_long_table(view):
            columns = each_of(lambda each: checked(self._code, each, view.shape[self._dims[0]]), self._cells[0])
            self._memories.select_columns(result, view, self._dims[0], columns)
        else:
            self._memories.write(result, self._read(view))

    def _read(self, view: View) -> Rows:
        is_computed = [any(each.known is None for each in cells.flat) for cells in self._cells]
        takes_own_row = any(each is self._code.env for cells in self._cells for each in cells.flat)
        if self._memories.is_table(view) and self._rank is not None and all(is_computed) and not takes_own_row:
            return self._result(lambda at: self._look_up(view, at), self._result_axis(Rows(np.empty(()))))
        source = self._memories.read(view)
        axis, front = self._result_axis(source), np.moveaxis(source.cells, self._dims, range(len(self._dims)))

        def part(at: tuple[int, ...]) -> np.ndarray:
            cells = front
            for dim, indices in zip(self._dims, self._cells, strict=True):
                cells = cells[0, ...] if dim == source.axis else pick(self._code, cells, indices[at])
            return cells

        return self._result(part, axis, source.count)

    def _look_up(self, view: View, at: tuple[int, ...]) -> np.ndarray:
        pairs = zip(self._dims, self._cells, strict=True)
        indices = [checked(self._code, cells[at], view.shape[dim]) for dim, cells in pairs]
        return self._memories.look_up(view, self._dims, indices)

    def _result(self, part: Callable[[tuple[int, ...]], np.ndarray], axis: int | None, count: int = 1) -> Rows:
        parts = [part(at) for at in np.ndindex(self._shape)]
        if not parts:
            raise NotFusable("it indexes by an empty tensor")
        cells = np.stack(parts).reshape(self._shape + parts[0].shape)
        own = range(len(self._shape))
        cells = np.moveaxis(cells, own, [self._place + dim for dim in own])
        return Rows(cells, axis, count if self._rank is None else self.count)

    def _result_axis(self, source: Rows) -> int | None:
        """Each env may use only its own row of a tensor that has one for each."""
        if source.axis in self._dims:
            indices = self._given[self._dims.index(source.axis)]
            is_all = source.count == self._memories.num_envs
            is_own = all(each is self._code.env if is_all else each.template == POSITION for each in indices.cells.flat)
            if not is_own or source.cells.shape[source.axis] != 1:
                raise NotFusable(ACROSS_ENVS)
        elif source.axis is not None:
            if self._rank is not None:
                raise NotFusable(ACROSS_ENVS)
            kept = source.axis - sum(dim < source.axis for dim in self._dims)
            return kept + len(self._shape) * (kept >= self._place)
        return None if self._rank is None else self._place + len(self._shape) - self._rank

    def write(self, target: Rows, values: Rows, accumulate: bool) -> Rows:
        """`target` after `target[...] = values`, or `+=`."""
        code, axis = self._code, self._result_axis(target)
        if target.axis is None and (axis is not None or values.axis is not None):
            raise NotFusable(ACROSS_ENVS)
        cells = target.cells.copy()
        front = np.moveaxis(cells, self._dims, range(len(self._dims)))
        rest = front.shape[len(self._dims) :]
        shape = rest[: self._place] + self._shape + rest[self._place :]
        shared_axis([values, Rows(np.empty(shape), axis, target.count if self._rank is None else self.count)])
        own = range(len(self._shape))
        given = np.broadcast_to(values.cells.reshape(values.cells.shape[-len(shape) :] if shape else ()), shape)
        given = np.moveaxis(given, [self._place + dim for dim in own], own)
        for at in np.ndindex(self._shape):
            pairs = zip(self._dims, self._cells, front.shape, strict=False)
            choices = [self._choices(0 if dim == target.axis else indices[at], size) for dim, indices, size in pairs]
            for choice in itertools.product(*choices):
                place: Any = (*(number for number, _ in choice), ...)
                new = given[(*at, ...)]
                if accumulate:
                    new = each_of(lambda old, more: code.let(old.ctype, "{} + {}", old, more), front[place], new)
                for condition in (each for _, each in choice if each is not None):
                    new = each_of(lambda new, old, test=condition: _select(code, test, new, old), new, front[place])
                front[place] = new
        if self._memories.is_partial(self.count) and target.count != self.count:
            cells = each_of(lambda new, old: _select(code, code.chosen, new, old), cells, target.cells)
        return Rows(cells, target.axis, target.count)

    def _choices(self, index: Value | int, size: int) -> list[tuple[int, Value | None]]:
        """Each entry that an index may name, with the test for that."""
        if isinstance(index, int):
            return [(index, None)]
        if (index := checked(self._code, index, size)).known is not None:
            return [(index.known, None)]
        return [(number, self._code.let(BOOL, f"{{}} == {number}", index)) for number in range(size)]
