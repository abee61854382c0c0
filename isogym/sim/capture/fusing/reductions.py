"""The operations that combine cells: sums, extremes and products of matrices."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from isogym.sim.capture.fusing.code import BOOL, FLOAT, INDEX, NotFusable, Value
from isogym.sim.capture.fusing.elementwise import MAXIMUM, MINIMUM, apply, broadcast, np_scalar
from isogym.sim.capture.fusing.memory import ACROSS_ENVS, Rows, ctype_of, each_of
from isogym.sim.capture.fusing.shapes import ShapeRules
from isogym.sim.capture.trace import View

FOLDS = {
    "sum": "{self} + {other}",
    "prod": "{self} * {other}",
    "amax": MAXIMUM,
    "amin": MINIMUM,
    "any": "{self} || {other}",
    "all": "{self} && {other}",
}


class ReductionRules(ShapeRules):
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

        return self._reduce(rows, given, fold, adds=template == FOLDS["sum"] and ctype != BOOL)

    def _sum(self, rows: Rows, given: dict[str, Any]) -> Rows:
        return self._fold(rows, given, FOLDS["sum"], FLOAT)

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

    def _lower_count_nonzero(self, out: View, given: dict[str, Any]) -> Rows:
        return self._fold(apply(self.code, BOOL, "{self}", self=given["self"]), given, FOLDS["sum"], INDEX)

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
        total = self._fold(sizes, given, FOLDS["amax" if order == math.inf else "sum"], FLOAT)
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
        return self._fold(products, {"dim": -2}, FOLDS["sum"], ctype)

    def _lower_mm(self, out: View, given: dict[str, Any]) -> Rows:
        return self._product(out, given["self"], given["mat2"])

    _lower_bmm = _lower_mm

    def _lower_addmm(self, out: View, given: dict[str, Any]) -> Rows:
        product = self._product(out, given["mat1"], given["mat2"])
        return apply(self.code, FLOAT, "{beta} * {self} + {alpha} * {product}", **given, product=product)

    def _lower_mv(self, out: View, given: dict[str, Any]) -> Rows:
        return self._sum(apply(self.code, FLOAT, "{self} * {vec}", **given), {"dim": -1})
