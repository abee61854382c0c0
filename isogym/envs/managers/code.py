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
    """Lines may use `env`, `live` (the terms' numbers), `wp`, and `device` (the module of helpers)."""

    def __init__(self, sim: SimulationContext, live: wp.array) -> None:
        self._sim = sim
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
            function = _define(tuple(self._lines), tuple(self._functions), tuple(map(type_of, self._arguments)))
            self._sim.dispatcher.run(
                function, *self._arguments, where=where, standalone=len(self._functions) > _MOST_FUSED
            )


@functools.cache
def _define(lines: tuple[str, ...], functions: tuple[wp.Function, ...], types: tuple[Any, ...]) -> wp.Function:
    body = ("live = argument_0", *lines)
    return wp.func(compile_source("terms", "env", body, functions, types, device=device), inline=True)
