"""Projected Gauss-Seidel on whitened velocities, warm-started with the last step's impulses."""

import functools
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from isogym.backends.fused.engine.dynamics import MassFactor
from isogym.backends.fused.engine.kinematics import Dof
from isogym.backends.fused.engine.tracer import Buffers, Cell, Cells, minimum, vector


class Constraint(Protocol):
    def sweep(self, change: Cell) -> None:
        """Improve the impulses, and add the square of the velocity change that this made to `change`."""


class Solver:
    """What the constraints share. A constraint's rows have entries only for the chain that moves it."""

    def __init__(self, robot: Buffers, state: Buffers, factor: MassFactor, unconstrained: np.ndarray) -> None:
        self.code, self.robot, self.state, self.factor = robot.code, robot, state, factor
        self.dt = state.setting("dt")
        self.warm_start_size = 0
        self.unconstrained = unconstrained
        self._velocity = self.code.variables(unconstrained)

    def velocity(self, chain: Sequence[Dof]) -> Cells:
        return Cells(self._velocity[dof.index] for dof in chain)

    def whiten(self, forces: np.ndarray, chain: Sequence[Dof]) -> np.ndarray:
        return self.factor.whiten(forces, chain)

    def row_coefficients(self, field: str) -> np.ndarray:
        return vector(self.state.setting(f"{field}[{index}]") for index in range(3))

    def reserve_warm_start(self, count: int) -> int:
        """The first of `count` new places in `warm_start`."""
        self.warm_start_size += count
        return self.warm_start_size - count

    def velocity_change(self) -> np.ndarray:
        """Of each degree of freedom's rate, once `solve` has run."""
        return self.factor.velocity_change(self._velocity.get())


def solve(solvers: Sequence[Solver], constraints: Sequence[Constraint]) -> None:
    """Robots that touch are solved together, to the tolerance of the one that moves the least."""
    code, state = solvers[0].code, solvers[0].state
    tolerance = state.setting("tolerance") * (1.0 / len(solvers))  # a stack converges more slowly than a sweep shows
    energies = [each.unconstrained @ each.unconstrained for each in solvers if len(each.unconstrained)]
    enough = tolerance * tolerance * functools.reduce(minimum, energies or [0.0]) + 1e-20
    with code.repeat(state.setting("iterations", "int")):
        change = code.variable()
        for constraint in constraints:
            constraint.sweep(change)
        code.stop_when(change.get() < enough)
