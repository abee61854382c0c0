"""The classical Runge-Kutta method. The step runs four times, each from the state that the last one proposed.

With x₀ the state at the start, and kᵢ the rate that stage i finds times the step, the stages run at x₀, x₀ + k₁/2, x₀ +
k₂/2 and x₀ + k₃. The last one leaves `x₀ + (k₁ + 2 k₂ + 2 k₃ + k₄) / 6`. So each number needs two columns of `carried`:
its x₀, and that sum so far.
"""

from collections.abc import Callable

import numpy as np

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Value, select, vector


class Stages:
    """Advances numbers by Runge-Kutta's stages. Any other integrator has one stage, and keeps nothing."""

    def __init__(self, trace: Trace, carried: Carried) -> None:
        self._trace, self._carried, self.are_several = trace, carried, trace.island.cfg.integrator == "rk4"
        self.is_last: Value = True
        if self.are_several:
            self._column = carried.take(1)
            self._stage = stage = trace.carried.value(self._column)
            self._is_first, self.is_last = stage < 0.5, stage > 2.5
            self._weight = select(self._is_first | self.is_last, 1 / 6, 1 / 3)
            self._reach = select(stage < 1.5, 0.5, 1.0)

    def take(self, count: int) -> Callable[[Value], Value]:
        """Room for so many numbers. Returns the place of each, by its index."""
        first = self._carried.take(count * self.are_several * 2)
        return lambda index: first + 2 * index

    def start(self, place: Value, value: Value) -> Value:
        """What the number was in the first stage."""
        if not self.are_several:
            return value
        kept = self._trace.carried.at(place)
        kept.set(start := select(self._is_first, value, kept.get()))
        return start

    def step(self, place: Value, change: Value) -> Value:
        """How far from its start the next stage has it. `change` is this stage's rate, times the whole step."""
        if not self.are_several:
            return change
        kept = self._trace.carried.at(place + 1)
        kept.set(total := select(self._is_first, 0.0, kept.get()) + change * self._weight)
        return select(self.is_last, total, change * self._reach)

    def advance(self, place: Value, value: Value, change: Value) -> tuple[Value, Value]:
        return self.start(place, value), self.step(place, change)

    def advance_all(self, place: Value, values: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`advance` for several neighbouring numbers.

        A quaternion has four values, and its rotation only three changes.
        """
        starts = vector(self.start(place + 2 * index, each) for index, each in enumerate(values))
        return starts, vector(self.step(place + 2 * index, each) for index, each in enumerate(changes))

    def finish(self) -> None:
        if self.are_several:
            with self._trace.code.alone():
                self._trace.carried.at(self._column).set(select(self.is_last, 0.0, self._stage + 1.0))
