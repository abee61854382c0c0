"""What each ATen operation does to one env's cells."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isogym.sim.capture.fusing import elementwise
from isogym.sim.capture.fusing.code import BOOL, FLOAT, INDEX, Code, NeedsTotals, NotFusable, Store, Value
from isogym.sim.capture.fusing.elementwise import MAXIMUM, MINIMUM, apply, as_rows, broadcast, np_scalar
from isogym.sim.capture.fusing.indexing import POSITION, Indices, harmless, pick
from isogym.sim.capture.fusing.memory import ACROSS_ENVS, Memories, Rows, ctype_of, each_of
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
_FOLDS = {
    "sum": "{self} + {other}",
    "prod": "{self} * {other}",
    "amax": MAXIMUM,
    "amin": MINIMUM,
    "any": "{self} || {other}",
    "all": "{self} && {other}",
}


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
    return name in {*_FILLS, *_DRAWS, *_INDEXING, *_FOLDS, *elementwise.NAMES} or hasattr(Lowering, f"_lower_{name}")


class Lowering:
    """Each `_lower_<name>` takes the operation's arguments under its schema's names, and `out`, the result's view."""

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
        elif name in _FOLDS:
            results = self._fold(self._read(given["self"]), given, _FOLDS[name], ctype_of(targets[0].dtype))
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
            self.memories.write(out, indices.read(source))
            return
        if given.get("alpha", 1) != 1:
            raise NotFusable(f"it calls {name}")
        values = self._read(given.get("values", given.get("value", given.get("source"))))
        values, adds = as_rows(self.code, values, ctype_of(out.dtype)), given.get("accumulate", name == "index_add")
        rows = indices.write(self._read(source), values, adds)
        self.memories.write(out, rows, is_by_ids=indices.count == self.memories.num_ids)

    def _lower_clone(self, out: View, given: dict[str, Any]) -> Rows:
        return given["self"]

    _lower_to_copy = _lower_clone

    def _lower_copy(self, out: View, given: dict[str, Any]) -> Rows:
        return given["src"]

    def _lower_arange(self, out: View, given: dict[str, Any]) -> Rows:
        start, step, (length,) = given.get("start", 0), given.get("step", 1), out.shape
        if (start, step, length) == (0, 1, self.memories.num_envs):
            return Rows(np_scalar(self.code.env)[None], 0, length)
        if (start, step, length) == (0, 1, self.memories.num_ids):
            return Rows(np_scalar(self.code.let(INDEX, POSITION, varies=True))[None], 0, length)
        ctype = ctype_of(out.dtype)
        return Rows(
            each_of(lambda index: self.code.number(ctype, start + step * index), np.arange(length).astype(object))
        )

    def _lower_eye(self, out: View, given: dict[str, Any]) -> Rows:
        return Rows(each_of(functools.partial(self.code.number, ctype_of(out.dtype)), np.eye(*out.shape, dtype=int)))

    def _lower_cat(self, out: View, given: dict[str, Any]) -> Rows:
        parts, dim = [each for each in given["tensors"] if each.cells.size], given["dim"] % len(out.shape)
        if len({(each.axis, each.count) for each in parts}) > 1 or parts[0].axis == dim:
            raise NotFusable(ACROSS_ENVS)
        return Rows(np.concatenate([each.cells for each in parts], dim), parts[0].axis, parts[0].count)

    def _lower_stack(self, out: View, given: dict[str, Any]) -> Rows:
        dim = given["dim"] % len(out.shape)
        parts = [
            Rows(
                np.expand_dims(each.cells, dim),
                each.axis if each.axis is None else each.axis + (each.axis >= dim),
                each.count,
            )
            for each in given["tensors"]
        ]
        return self._lower_cat(out, {"tensors": parts, "dim": dim})

    def _lower_repeat(self, out: View, given: dict[str, Any]) -> Rows:
        rows, repeats = given["self"], list(given["repeats"])
        if rows.axis is not None:
            axis, count = rows.axis + len(repeats) - rows.cells.ndim, rows.count
            if repeats[axis] != 1:
                raise NotFusable(ACROSS_ENVS)
        else:
            axis, count = self.memories.env_axis(tuple(repeats))
            repeats = [times // count if dim == axis else times for dim, times in enumerate(repeats)]
        return Rows(np.tile(rows.cells, repeats), axis, count)

    def _along(self, rows: Rows, dims: Any) -> list[int]:
        """Dims that an operation works along, which must not be the envs'."""
        dims = [dim % max(rows.cells.ndim, 1) for dim in np.ravel(dims).tolist()]
        if rows.axis in dims or not dims:
            raise NotFusable(ACROSS_ENVS)
        return dims

    def _lower_flip(self, out: View, given: dict[str, Any]) -> Rows:
        rows = given["self"]
        return Rows(np.flip(rows.cells, tuple(self._along(rows, given["dims"]))), rows.axis, rows.count)

    def _lower_roll(self, out: View, given: dict[str, Any]) -> Rows:
        rows = given["self"]
        return Rows(np.roll(rows.cells, given["shifts"], self._along(rows, given["dims"])), rows.axis, rows.count)

    def _lower_constant_pad_nd(self, out: View, given: dict[str, Any]) -> Rows:
        rows, pairs = given["self"], np.reshape(given["pad"], (-1, 2))[::-1].tolist()
        widths = [[0, 0]] * (rows.cells.ndim - len(pairs)) + pairs
        if np.min(widths) < 0 or (rows.axis is not None and any(widths[rows.axis])):
            raise NotFusable(ACROSS_ENVS)
        cells = np.full(
            np.add(rows.cells.shape, np.sum(widths, 1)), self.code.number(ctype_of(out.dtype), given["value"])
        )
        cells[
            tuple(slice(before, before + size) for (before, _), size in zip(widths, rows.cells.shape, strict=True))
        ] = rows.cells
        return Rows(cells, rows.axis, rows.count)

    def _lower_gather(self, out: View, given: dict[str, Any]) -> Rows:
        source, index = given["self"], harmless(self.code, self.memories, given["index"])
        (dim,) = self._along(source, given["dim"])
        if (source.axis, source.count) != (index.axis, index.count):
            raise NotFusable(ACROSS_ENVS)
        cells: Any = index.cells.copy()
        for at in np.ndindex(cells.shape):
            cells[at] = pick(self.code, source.cells[(*at[:dim], slice(None), *at[dim + 1 :])], cells[at]).item()
        return Rows(cells, index.axis, index.count)

    def _reduce(self, rows: Rows, given: dict[str, Any], function: Callable[..., Value], adds: bool = False) -> Rows:
        """`function(*cells)` along the dims that `given` names. Only if it `adds` may they include the envs'."""
        dims, ndim = given.get("dim"), rows.cells.ndim
        dims = (
            list(range(ndim)) if dims is None or not np.size(dims) else [each % ndim for each in np.ravel(dims) if ndim]
        )
        kept = [dim for dim in range(ndim) if dim not in dims]
        lines = rows.cells.transpose(kept + dims).reshape([rows.cells.shape[dim] for dim in kept] + [-1])
        if not lines.shape[-1]:
            raise NotFusable("it reduces an empty tensor")
        cells, axis = np.empty(lines.shape[:-1], object), rows.axis
        for at in np.ndindex(cells.shape):
            cells[at] = function(*lines[at])
        if axis in dims:
            if not adds:
                raise NotFusable(ACROSS_ENVS)
            if not (is_of_chosen := rows.count == self.memories.num_ids):
                self.memories.require_all_envs()
            cells, axis = each_of(lambda each: self.code.total(each, is_of_chosen), cells), None
        if given.get("keepdim"):
            return Rows(np.expand_dims(cells, dims), axis, 1 if axis is None else rows.count)
        return Rows(cells) if axis is None else Rows(cells, kept.index(axis), rows.count)

    def _fold(self, rows: Rows, given: dict[str, Any], template: str, ctype: str) -> Rows:
        code, step = self.code, template.format(self="{0}", other="{1}")

        def fold(*values: Value) -> Value:
            return functools.reduce(
                functools.partial(code.let, ctype, step), (code.cast(each, ctype) for each in values)
            )

        return self._reduce(rows, given, fold, adds=template == _FOLDS["sum"] and ctype != BOOL)

    def _sum(self, rows: Rows, given: dict[str, Any]) -> Rows:
        return self._fold(rows, given, _FOLDS["sum"], FLOAT)

    def _lower_mean(self, out: View, given: dict[str, Any], less: float = 0) -> Rows:
        rows = given["self"]
        total = self._sum(rows, given)
        envs: Any = 1
        if total.axis is None and rows.axis is not None:
            is_of_chosen = rows.count == self.memories.num_ids
            envs = Rows(np_scalar(self.code.chosen_count() if is_of_chosen else self.code.let(INDEX, "N")))
        size = rows.cells.size // total.cells.size
        return apply(
            self.code, FLOAT, "{total} / ({size} * {envs} - {less})", total=total, size=size, envs=envs, less=less
        )

    def _lower_var(self, out: View, given: dict[str, Any]) -> Rows:
        mean = self._lower_mean(out, given | {"keepdim": True})
        squares = apply(self.code, FLOAT, "({x} - {mean}) * ({x} - {mean})", x=given["self"], mean=mean)
        return self._lower_mean(
            out, given | {"self": squares}, 1 if given["correction"] is None else given["correction"]
        )

    def _lower_std(self, out: View, given: dict[str, Any]) -> Rows:
        return apply(self.code, FLOAT, "sqrtf({x})", x=self._lower_var(out, given))

    def _lower_linalg_vector_norm(self, out: View, given: dict[str, Any]) -> Rows:
        order = given.get("ord", given.get("p")) or (0 if "ord" in given else 2)
        if order not in (1, 2, math.inf):
            raise NotFusable(f"it takes a norm of order {order}")
        sizes = apply(self.code, FLOAT, "{x} * {x}" if order == 2 else "fabsf({x})", x=given["self"])
        total = self._fold(sizes, given, _FOLDS["amax" if order == math.inf else "sum"], FLOAT)
        return apply(self.code, FLOAT, "sqrtf({x})", x=total) if order == 2 else total

    _lower_norm = _lower_linalg_vector_norm

    def _extreme(self, out: View, given: dict[str, Any], is_max: bool) -> Rows | tuple[Rows, Rows]:
        values = self._fold(given["self"], given, MAXIMUM if is_max else MINIMUM, ctype_of(out.dtype))
        return (values, self._extreme_index(out, given, is_max)) if "dim" in given else values

    def _extreme_index(self, out: View, given: dict[str, Any], is_max: bool) -> Rows:
        code, beats = self.code, f"{{1}} == {{1}} && !({{0}} {'<=' if is_max else '>='} {{1}})"

        def first_extreme(best: Value, *others: Value) -> Value:
            index = code.number(INDEX, 0)
            for number, value in enumerate(others, 1):
                is_better = code.let(BOOL, beats, value, best)
                best = code.let(best.ctype, "{} ? {} : {}", is_better, value, best)
                index = code.let(INDEX, f"{{}} ? {number} : {{}}", is_better, index)
            return index

        return self._reduce(given["self"], given, first_extreme)

    _lower_max, _lower_min = (
        functools.partialmethod(_extreme, is_max=True),
        functools.partialmethod(_extreme, is_max=False),
    )
    _lower_argmax = functools.partialmethod(_extreme_index, is_max=True)
    _lower_argmin = functools.partialmethod(_extreme_index, is_max=False)

    def _lower_cumsum(self, out: View, given: dict[str, Any]) -> Rows:
        rows, ctype = given["self"], ctype_of(out.dtype)
        add = np.frompyfunc(lambda total, more: self.code.let(ctype, "{} + {}", total, more), 2, 1)
        cells = each_of(lambda each: self.code.cast(each, ctype), rows.cells)
        return Rows(add.accumulate(cells, *self._along(rows, given["dim"])), rows.axis, rows.count)

    def _lower_linalg_cross(self, out: View, given: dict[str, Any]) -> Rows:
        def turned(name: str, by: int) -> Rows:
            return self._lower_roll(out, {"self": given[name], "shifts": -by, "dims": given["dim"]})

        parts: dict[str, Any] = {
            "a": turned("self", 1),
            "b": turned("other", 2),
            "c": turned("self", 2),
            "d": turned("other", 1),
        }
        return apply(self.code, ctype_of(out.dtype), "{a} * {b} - {c} * {d}", **parts)

    def _product(self, out: View, left: Rows, right: Rows) -> Rows:
        """Of matrices, or batches of them."""
        ctype, last = ctype_of(out.dtype), left.cells.ndim - 1
        if left.axis == last or right.axis == last - 1:
            raise NotFusable(ACROSS_ENVS)
        left = Rows(left.cells[..., None], left.axis, left.count)
        right = Rows(right.cells[..., None, :, :], last + 1 if right.axis == last else right.axis, right.count)
        products = broadcast(lambda a, b: self.code.let(ctype, "{} * {}", a, b), [left, right])
        return self._fold(products, {"dim": -2}, _FOLDS["sum"], ctype)

    def _lower_mm(self, out: View, given: dict[str, Any]) -> Rows:
        return self._product(out, given["self"], given["mat2"])

    _lower_bmm = _lower_mm

    def _lower_addmm(self, out: View, given: dict[str, Any]) -> Rows:
        product = self._product(out, given["mat1"], given["mat2"])
        return apply(self.code, FLOAT, "{beta} * {self} + {alpha} * {product}", **given, product=product)

    def _lower_mv(self, out: View, given: dict[str, Any]) -> Rows:
        return self._sum(apply(self.code, FLOAT, "{self} * {vec}", **given), {"dim": -1})


def _is_divisor(operand: Any) -> bool:
    return isinstance(operand, int | float) and operand != 0
