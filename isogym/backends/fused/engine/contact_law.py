"""One contact: compliant, with friction in a round cone. Its vectors are (tangent, tangent, normal)."""

from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.algebra import TINY
from isogym.backends.fused.engine.contact_spaces import ChainSpace
from isogym.backends.fused.engine.friction import SlidingLaw
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import Cell, Cells, Value, maximum, minimum, reciprocal, rsqrt, select, vector

_REGULARIZATION = 1e-4
"""Keeps a contact's 3x3 matrix invertible where the link cannot move in some direction."""
_UPPER = np.triu_indices(3)


@dataclass(frozen=True)
class Touch:
    where: np.ndarray
    """As its space takes it."""
    gap: Value
    friction: Value
    restitution: Value
    weight: Value
    """The inverse mass that scales its softness."""
    gravity: Value
    """Against the normal."""
    last_impulse: np.ndarray


class ContactLaw:
    """For the contacts in one space. Each pass over them runs within `space.engaged()`."""

    def __init__(self, solver: Solver, space: ChainSpace, slide: SlidingLaw) -> None:
        self._solver, self.space, self._slide = solver, space, slide
        self.fields = space.fields | {"impulse": 3, "bias": 3, "factor": 6, "response": 6, "law": 3}
        """What a sweep reads of each contact."""

    def prepare(self, item: dict[str, Cells], touch: Touch) -> None:
        """Build the contact's rows, and apply its last impulse."""
        solver, state, last = self._solver, self._solver.state, touch.last_impulse
        rows, velocity, response = self.space.place(item, touch.where)
        damping, stiffness, softness = solver.row_coefficients("contact_row")
        floor = _REGULARIZATION * np.trace(response) + 1e-9
        normal = solver.code.variables(
            [damping * velocity[2] + stiffness * touch.gap, maximum(softness * touch.weight, floor)]
        )
        with solver.code.when((touch.restitution > 0.0) & (velocity[2] < -state.setting("bounce_threshold"))):
            normal.set([velocity[2] - self._rebound_speed(-velocity[2], touch), floor])
        bias, give = normal.get()
        creep = maximum(give * state.setting("inverse_impratio"), floor)
        response = response + np.diag([creep, creep, give])
        impulse = vector([*_within_disc(last[:2], touch.friction * last[2]), last[2]])
        item["bias"].set([*(velocity[:2] * damping), bias])
        item["factor"].set(_factor(response))
        item["response"].set(response[_UPPER])
        item["law"].set([touch.friction, creep, give])
        item["impulse"].set(impulse)
        self.space.push(rows, impulse)

    def _rebound_speed(self, speed: Value, touch: Touch) -> Value:
        """The speed from which the point rises as if it had bounced at the surface, not below it."""
        half_step = 0.5 * touch.gravity * self._solver.dt  # velocities lag positions by half a step
        impact, kept = speed + half_step, touch.restitution * touch.restitution
        square = maximum(kept * impact * impact - (1.0 - kept) * 2.0 * touch.gravity * touch.gap, TINY)
        return square * rsqrt(square) - half_step

    def sweep(self, item: dict[str, Cells], change: Cell) -> None:
        rows, old = self.space.rows(item), item["impulse"].get()
        friction, creep, give = item["law"].get()
        response = np.empty((3, 3), dtype=object)
        response[_UPPER] = response.T[_UPPER] = item["response"].get()
        residual = item["bias"].get() + old * [creep, creep, give] + self.space.gained(rows)

        stuck = old - _solve(item["factor"].get(), residual)
        grip = friction * stuck[2]
        sticks = (stuck[2] > 0.0) & (stuck[:2] @ stuck[:2] < grip * grip)
        sliding = self._slide(old, residual, response, friction)
        new = vector(select(sticks, *pair) for pair in zip(stuck, sliding, strict=True))
        added = new - old
        item["impulse"].set(new)
        self.space.push(rows, added)
        change.add(response.diagonal() @ (added * added))


def _within_disc(point: np.ndarray, radius: Value) -> np.ndarray:
    return point * minimum(radius * rsqrt(point @ point + TINY), 1.0)


def _factor(matrix: np.ndarray) -> list[Value]:
    """LDLᵀ of a symmetric 3x3: the three entries below the diagonal, then the inverse pivots."""
    first = reciprocal(matrix[0, 0])
    l10, l20 = matrix[1, 0] * first, matrix[2, 0] * first
    second, rest = reciprocal(matrix[1, 1] - l10 * matrix[1, 0]), matrix[2, 1] - l20 * matrix[1, 0]
    l21 = rest * second
    return [l10, l20, l21, first, second, reciprocal(matrix[2, 2] - l20 * matrix[2, 0] - l21 * rest)]


def _solve(factor: np.ndarray, b: np.ndarray) -> np.ndarray:
    l10, l20, l21, first, second, third = factor
    forward = b[1] - l10 * b[0]
    z = (b[2] - l20 * b[0] - l21 * forward) * third
    y = forward * second - l21 * z
    return vector([b[0] * first - l10 * y - l20 * z, y, z])
