"""Projected Gauss-Seidel on whitened velocities, warm-started with the last step's impulses."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from isogym.backends.fused.engine.dynamics import MassFactor
from isogym.backends.fused.engine.kinematics import Dof
from isogym.backends.fused.engine.tracer import Buffers, Cell, Cells, Code, vector


class Constraint(Protocol):
    def sweep(self, change: Cell) -> None:
        """Improve the impulses, and add the square of the velocity change that this made to `change`."""


class Solver:
    """What the constraints share. A constraint's rows have entries only for the chain that moves it."""

    def __init__(self, code: Code, robot: Buffers, factor: MassFactor, unconstrained: np.ndarray) -> None:
        self.code, self.robot, self.factor = code, robot, factor
        self.state = Buffers(code, "solver")
        self.dt = self.state.setting("dt")
        self.warm_start_size = 0
        self._unconstrained = unconstrained
        self._velocity = code.variables(unconstrained)

    def velocity(self, chain: Sequence[Dof]) -> Cells:
        return Cells(self._velocity[dof.index] for dof in chain)

    def row_coefficients(self, field: str) -> np.ndarray:
        return vector(self.state.setting(f"{field}[{index}]") for index in range(3))

    def reserve_warm_start(self, count: int) -> int:
        """The first of `count` new places in `warm_start`."""
        self.warm_start_size += count
        return self.warm_start_size - count

    def solve(self, constraints: Sequence[Constraint]) -> np.ndarray:
        """The change in each degree of freedom's rate."""
        tolerance = self.state.setting("tolerance")
        enough = tolerance * tolerance * (self._unconstrained @ self._unconstrained) + 1e-20
        with self.code.repeat(self.state.setting("iterations", "int")):
            change = self.code.variable()
            for constraint in constraints:
                constraint.sweep(change)
            self.code.stop_when(change.get() < enough)
        return self.factor.velocity_change(self._velocity.get())
