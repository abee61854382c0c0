"""The operations that move one env's cells about."""

import functools
from typing import Any

import numpy as np

from isogym.sim.capture.fusing.code import INDEX, Code, NotFusable
from isogym.sim.capture.fusing.elementwise import np_scalar
from isogym.sim.capture.fusing.indexing import POSITION, harmless, pick
from isogym.sim.capture.fusing.memory import ACROSS_ENVS, Memories, Rows, ctype_of, each_of
from isogym.sim.capture.trace import View


class ShapeRules:
    """Each `_lower_<name>` takes `out`, the result's view, and the operation's arguments under its schema's names."""

    code: Code
    memories: Memories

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
