"""Tables of rows with named fields, and of lists."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Value

Row = TypeVar("Row", bound=tuple[Any, ...])
_MOST_UNROLLED = 24


class Columns(Generic[Row]):
    """A constant table of named tuples. Indexing gives a tuple whose fields are traced values."""

    def __init__(self, trace: Trace, rows: Iterable[Row]) -> None:
        self._code, self.rows = trace.code, list(rows)
        self._columns = [trace.table(column) for column in zip(*self.rows, strict=True)]

    def __getitem__(self, index: Value) -> Row:
        return type(self.rows[0])(*(column[index] for column in self._columns))

    def spread(self, *, folds: bool = True) -> Iterator[tuple[Value, Row]]:
        """Each row with its index, dealt to the lanes.

        A short table is unrolled, unless `folds` says that gains nothing.
        """
        for index in self._code.spread(0, len(self.rows), unroll=folds and len(self.rows) <= _MOST_UNROLLED):
            yield index, self[index]


class Lists(Generic[Row]):
    """A list of named tuples for each owner."""

    def __init__(self, trace: Trace, lists: Iterable[Sequence[Row]]) -> None:
        lists = list(lists)
        sizes = [len(each) for each in lists]
        self._code, self._items = trace.code, Columns(trace, itertools.chain(*lists))
        self._first, self._size = trace.table([0, *itertools.accumulate(sizes)]), trace.table(sizes)

    def of(self, owner: Value, *, folds: bool = True) -> Iterator[Row]:
        for index in self._code.loop(0, self._size[owner], unroll=folds) if self._items.rows else ():
            yield self._items[self._first[owner] + index]
