"""The Warp function that calls a manager's terms. Its text holds only indices, never a name or a value from a cfg."""

import functools
from typing import Any

import warp as wp

from isogym.math import device
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.dispatch.fusion import compile_source, type_of

_MOST_FUSED = 5
"""A manager with more functions gets a kernel of its own, so that an edit of one compiles little else."""


class TermCode:
    """Lines may use `env`, `live` (the terms' numbers), `wp`, and `device` (the module of helpers).

    With `lanes`, that many threads run them for each env, and they may use `lane`.
    """

    def __init__(self, sim: SimulationContext, live: wp.array, lanes: int = 0) -> None:
        self._sim, self.lanes = sim, lanes
        self._lines: list[str] = []
        self._arguments: list[Any] = [live]
        self._functions: list[wp.Function] = []

    def name(self, value: Any) -> str:
        """What the lines call an array, a struct or a Warp function."""
        value = value.warp if isinstance(value, ProxyArray) else value
        prefix, known = (
            ("function", self._functions) if isinstance(value, wp.Function) else ("argument", self._arguments)
        )
        if not any(each is value for each in known):
            known.append(value)
        return f"{prefix}_{next(index for index, each in enumerate(known) if each is value)}"

    def add(self, *lines: str, indent: int = 0) -> None:
        self._lines += ["    " * indent + line for line in lines]

    def issue(self, where: ProxyArray | None = None) -> None:
        if self._lines:
            types, is_large = tuple(map(type_of, self._arguments)), len(self._functions) > _MOST_FUSED
            function = _define(tuple(self._lines), tuple(self._functions), types, bool(self.lanes))
            self._sim.dispatcher.run(function, *self._arguments, where=where, standalone=is_large, lanes=self.lanes)


@functools.cache
def _define(
    lines: tuple[str, ...], functions: tuple[wp.Function, ...], types: tuple[Any, ...], has_lanes: bool
) -> wp.Function:
    body, first = ("live = argument_0", *lines), "env: int, lane" if has_lanes else "env"
    return wp.func(compile_source("terms", first, body, functions, types, device=device), inline=True)
