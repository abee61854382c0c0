"""One link's contacts with the ground: compliant, with friction in a round cone.

Impulses are (x, y, z) in world axes, so z is the normal.
"""

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, TINY, Wrench, cross, symmetric
from isogym.backends.fused.engine.collision import POINTS_IN_SHAPE, candidates
from isogym.backends.fused.engine.friction import SlidingLaw
from isogym.backends.fused.engine.kinematics import Tree
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import (
    Cell,
    Cells,
    Records,
    Value,
    maximum,
    minimum,
    reciprocal,
    rsqrt,
    select,
    vector,
)

_REGULARIZATION = 1e-4
"""Keeps a contact's 3x3 matrix invertible where the link cannot move in some direction."""
_UPPER = np.triu_indices(3)


class LinkContacts:
    """There is room for every candidate point, so nothing can overflow."""

    def __init__(self, solver: Solver, tree: Tree, body: int, slide: SlidingLaw) -> None:
        self._slide = slide
        self._solver, self._body, self._link = solver, body, tree.links[body]
        self._chain = self._link.frame.chain
        self._velocity = solver.velocity(self._chain)
        shapes = {index: shape for index, shape in enumerate(tree.model.shapes) if shape.body == body}
        capacity = sum(POINTS_IN_SHAPE[shape.kind] for shape in shapes.values())
        first = solver.reserve_warm_start(3 * capacity)
        self._slots = range(first, first + 3 * capacity, 3)
        # A sweep reads the fields up to "law", which therefore lie together.
        swept = {"rows": 3 * len(self._chain), "impulse": 3, "bias": 3, "factor": 6, "response": 6, "law": 3}
        self._contacts = Records(solver.code, capacity, **swept, arm=3, gap=1, slot=1, shape=1)

        height = tree.root_pose[2] - solver.state.setting("ground_height") + self._link.frame.position[2]
        points = ((index, point) for index, shape in shapes.items() for point in candidates(self._link, shape))
        for slot, (shape_index, point) in zip(self._slots, points, strict=True):
            gap = height + point.arm[2] - point.radius
            with solver.code.when(gap < 0.0 if point.applies is None else (gap < 0.0) & point.applies):
                item = self._contacts.append()
                item["arm"].set(point.arm - AXES[2] * (point.radius + 0.5 * gap))
                for name, value in (("gap", gap), ("slot", slot), ("shape", shape_index)):
                    item[name].set([value])

    def _warm_start(self, item: dict[str, Cells]) -> Cells:
        let, slot = self._solver.code.let, item["slot"].get()[0]
        return Cells(self._solver.state.at("warm_start", let("(int){} + {}", slot, k, ctype="int")) for k in range(3))

    def prepare(self, inverse_total_mass: Value) -> None:
        """Build each contact's rows, and apply its last impulse."""
        solver, state = self._solver, self._solver.state
        with self._contacts.each() as item:
            jacobian = self._link.frame.jacobian(item["arm"].get())
            velocity = jacobian @ vector(dof.rate for dof in self._chain)
            rows = np.array([solver.factor.whiten(row, self._chain) for row in jacobian])
            response = symmetric(lambda i, j: rows[i] @ rows[j])

            shape, (gap,) = solver.code.let("(int){}", item["shape"].get()[0], ctype="int"), item["gap"].get()
            friction = maximum(solver.robot.value("shape_friction", shape), state.setting("ground_friction"))
            restitution = maximum(solver.robot.value("shape_restitution", shape), state.setting("ground_restitution"))
            damping, stiffness, softness = solver.row_coefficients("contact_row")
            weight = solver.code.let(f"wp::index(solver.contact_weights, {self._body})") * inverse_total_mass
            floor = _REGULARIZATION * np.trace(response) + 1e-9
            normal = solver.code.variables([damping * velocity[2] + stiffness * gap, maximum(softness * weight, floor)])
            with solver.code.when((restitution > 0.0) & (velocity[2] < -state.setting("bounce_threshold"))):
                normal.set([velocity[2] - self._rebound_speed(-velocity[2], -gap, restitution), floor])
            bias, give = normal.get()
            creep = maximum(give * state.setting("inverse_impratio"), floor)
            response = response + np.diag([creep, creep, give])

            last = self._warm_start(item).get()
            impulse = vector([*_within_disc(last[:2], friction * last[2]), last[2]])
            item["rows"].set(rows.ravel())
            item["bias"].set([*(velocity[:2] * damping), bias])
            item["factor"].set(_factor(response))
            item["response"].set(response[_UPPER])
            item["law"].set([friction, creep, give])
            item["impulse"].set(impulse)
            self._velocity.add(impulse @ rows)

    def _rebound_speed(self, speed: Value, depth: Value, restitution: Value) -> Value:
        """The speed from which the point rises as if it had bounced at the surface, not `depth` below it."""
        gravity = -self._solver.robot.vector("gravity", 3)[2]
        half_step = 0.5 * gravity * self._solver.dt  # velocities lag positions by half a step
        impact, kept = speed + half_step, restitution * restitution
        square = maximum(kept * impact * impact + (1.0 - kept) * 2.0 * gravity * depth, TINY)
        return square * rsqrt(square) - half_step

    def sweep(self, change: Cell) -> None:
        with self._contacts.each() as item:
            rows, old = item["rows"].get().reshape(3, -1), item["impulse"].get()
            friction, creep, give = item["law"].get()
            response = np.empty((3, 3), dtype=object)
            response[_UPPER] = response.T[_UPPER] = item["response"].get()
            residual = item["bias"].get() + old * [creep, creep, give] + rows @ self._velocity.get()

            stuck = old - _solve(item["factor"].get(), residual)
            grip = friction * stuck[2]
            sticks = (stuck[2] > 0.0) & (stuck[:2] @ stuck[:2] < grip * grip)
            sliding = self._slide(old, residual, response, friction)
            new = vector(select(sticks, *pair) for pair in zip(stuck, sliding, strict=True))
            added = new - old
            item["impulse"].set(new)
            self._velocity.add(added @ rows)
            change.add(response.diagonal() @ (added * added))

    def finish(self) -> Wrench:
        """Keep the impulses for the next step, and return their sum about the point of the link's frame."""
        for slot in self._slots:
            self._solver.state.at("warm_start", slot + 2).set(0.0)  # which empties the friction disc too
        total = self._solver.code.variables([0.0] * 6)
        with self._contacts.each() as item:
            impulse = item["impulse"].get()
            self._warm_start(item).set(impulse)
            total.add([*impulse, *cross(item["arm"].get(), impulse)])
        return Wrench(*total.get().reshape(2, 3))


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
