"""What each ATen operation does to one env's cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from isogym.sim.capture.fusing import elementwise
from isogym.sim.capture.fusing.code import FLOAT, Code, NeedsTotals, NotFusable, Store
from isogym.sim.capture.fusing.elementwise import as_rows
from isogym.sim.capture.fusing.indexing import Indices
from isogym.sim.capture.fusing.memory import Memories, Rows, ctype_of, each_of
from isogym.sim.capture.fusing.reductions import FOLDS, ReductionRules
from isogym.sim.capture.trace import Operation, Trace, View, WarpSequence, mapped

UNIFORM, NORMAL, WHOLE = range(3)
"""The kinds of draw."""

_FILLS = {
    "empty": 0,
    "empty_strided": 0,
    "zeros": 0,
    "zero": 0,
    "ones": 1,
    "full": None,
    "fill": None,
    "scalar_tensor": None,
}
_DRAWS = {"rand": UNIFORM, "uniform": UNIFORM, "randn": NORMAL, "normal": NORMAL, "randint": WHOLE}
_INDEXING = ("index", "index_select", "index_put", "index_put_impl", "index_fill", "index_copy", "index_add")


@dataclass(frozen=True)
class Draw:
    """A random operation, whose numbers for each env take some rows of the draws' array."""

    ordinal: int
    """Among the trace's random operations."""
    axis: int
    count: int
    kinds: list[tuple[int, float, float]]


def name_of(function: Any) -> str:
    """Of an ATen operation, the same for all its forms."""
    return function.overloadpacket.__name__.strip("_").removeprefix("new_").removesuffix("_like")


def has_rule(function: Any) -> bool:
    name = name_of(function)
    return name in {*_FILLS, *_DRAWS, *_INDEXING, *FOLDS, *elementwise.NAMES} or hasattr(Lowering, f"_lower_{name}")


class Lowering(ReductionRules):
    """A whole trace, in pieces. Raises `NotFusable`."""

    def __init__(self, trace: Trace, num_envs: int, num_ids: int | None, is_cuda: bool, is_wide: bool = False) -> None:
        self.code, self._is_cuda = Code(), is_cuda
        self.memories = Memories(trace, self.code, num_envs, num_ids, is_wide)
        self.draws: list[Draw] = []
        self.stores: list[tuple[list[Store], list[Store]]] = []
        """Each piece's: to each env's own cells, and to shared ones."""
        self.sequences: list[WarpSequence | None] = []
        """What follows each piece."""
        self._random_steps = 0
        for step in trace.steps:
            if isinstance(step, WarpSequence):
                self._end_piece(step)
                continue
            try:
                self._lower(step)
            except NeedsTotals:
                self._end_piece(None)
                self._lower(step)
            self._random_steps += step.drawn is not None
        self._end_piece(None)

    def _end_piece(self, sequence: WarpSequence | None) -> None:
        self.stores.append(self.memories.take_stores())
        self.sequences.append(sequence)
        self.code.piece += 1

    def _lower(self, operation: Operation) -> None:
        schema, targets = operation.function._schema, operation.written or operation.results
        name = name_of(operation.function)
        given = {each.name: each.default_value for each in schema.arguments if not each.is_out}
        given |= dict(zip(given, operation.arguments, strict=False)) | operation.options
        given.pop("out", None)
        if not any(math.prod(each.shape) for each in targets):
            return
        if self._is_cuda and name == "div" and not given.get("rounding_mode") and _is_divisor(given["other"]):
            name, given["other"] = "mul", 1 / given["other"]  # as torch does there, which shows in `(t / dt).long()`
        if name in _FILLS:
            results: Any = self._fill(
                targets[0], given.get("fill_value", given.get("value", given.get("s", _FILLS[name])))
            )
        elif name in _DRAWS:
            results = self._draw(targets[0], _DRAWS[name], given)
        elif name in _INDEXING:
            self._index(name, targets[0], given)
            return
        elif name in elementwise.NAMES:
            results = elementwise.lower(self.code, name, self._read(given), targets[0].dtype)
        elif name in FOLDS:
            results = self._fold(self._read(given["self"]), given, FOLDS[name], ctype_of(targets[0].dtype))
        elif rule := getattr(self, f"_lower_{name}", None):
            results = rule(targets[0], self._read(given | {"self": None} if name == "copy" else given))
        else:
            raise NotFusable(f"it calls {name}")
        for view, rows in zip(targets, results if isinstance(results, tuple) else (results,), strict=True):
            self.memories.write(view, rows)

    def _read(self, value: Any) -> Any:
        return mapped(value, View, self.memories.read)

    def _spread(self, out: View, rows: Rows) -> Rows:
        """Shared values over a tensor that may have a row for each env."""
        axis, count = self.memories.env_axis(out.shape)
        if axis is None or rows.axis is not None:
            return rows
        return Rows(rows.cells.reshape((1,) * (len(out.shape) - rows.cells.ndim) + rows.cells.shape), axis, count)

    def _fill(self, out: View, value: Any) -> Rows:
        return self._spread(out, as_rows(self.code, self._read(value), ctype_of(out.dtype)))

    def _draw(self, out: View, kind: int, given: dict[str, Any]) -> Rows:
        first, second = (
            given.get("from", given.get("mean", given.get("low", 0))),
            given.get("to", given.get("std", given.get("high", 1))),
        )
        axis, count = self.memories.env_axis(out.shape)
        if (
            axis is None
            or isinstance(first, View)
            or isinstance(second, View)
            or (self.memories.is_wide and count != self.memories.num_ids)
            or (kind == WHOLE and max(abs(first), second) > 2**24)
        ):
            raise NotFusable("it draws in a way that the envs' own streams cannot")
        shape = [size // count if dim == axis else size for dim, size in enumerate(out.shape)]
        rows = sum(len(each.kinds) for each in self.draws) + np.arange(math.prod(shape))
        self.draws.append(Draw(self._random_steps, axis, count, [(kind, first, second)] * len(rows)))
        cells = each_of(lambda row: self.code.let(FLOAT, f"draws[{row} * N + env]", varies=True), rows)
        return Rows(np.moveaxis(cells.reshape(shape.pop(axis), *shape), 0, axis), axis, count)

    def _index(self, name: str, out: View, given: dict[str, Any]) -> None:
        source = given["self"]
        listed = given.get("indices") or [*[None] * (given["dim"] % max(len(source.shape), 1)), given["index"]]
        indices = Indices(self.code, self.memories, self._read(listed))
        if name in ("index", "index_select"):
            indices.read_into(out, source)
            return
        if given.get("alpha", 1) != 1:
            raise NotFusable(f"it calls {name}")
        values = self._read(given.get("values", given.get("value", given.get("source"))))
        values, adds = as_rows(self.code, values, ctype_of(out.dtype)), given.get("accumulate", name == "index_add")
        rows = indices.write(self._read(source), values, adds)
        self.memories.write(out, rows, is_by_ids=indices.count == self.memories.num_ids)


def _is_divisor(operand: Any) -> bool:
    return isinstance(operand, int | float) and operand != 0
