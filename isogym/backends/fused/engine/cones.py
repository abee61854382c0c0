"""One contact's impulse within its cone of friction.

A contact's vectors have its frictions first and its normal last. With the other constraints held still, its impulse λ
minimises `½ λᵀH λ + λᵀ free` over the cone `|frictions| ≤ friction · normal`. H is the contact's response plus its
gives, and `free` its velocity, bias included, without λ. The gradient `H λ + free` is called the residual.
"""

import abc
from collections.abc import Callable, Sequence

import numpy as np

from isogym.backends.fused.engine.algebra import TINY, cholesky, packed, solved, triangle, unpacked
from isogym.backends.fused.ir import Item, Value, maximum, minimum, reciprocal, rsqrt, select, vector

_REGULARIZATION = 1e-6
"""Keeps a contact's response invertible where the link cannot move in some direction. MuJoCo has none."""


class Cone(abc.ABC):
    """A rule that improves one contact's impulse.

    It reads the contact's `friction`, `bias`, `give` and last `impulse`, and keeps its own `fields` beside them.
    """

    unknowns: tuple[tuple[str, str, str], ...] = ()
    """See `Blocks`."""

    def __init__(self, size: int, inverse_impratio: Value) -> None:
        self._size, self._inverse_impratio = size, inverse_impratio

    @abc.abstractmethod
    def fields(self) -> dict[str, type | int]: ...

    @abc.abstractmethod
    def prepare(self, contact: Item, response: np.ndarray) -> None:
        """Computes what all the sweeps share, and brings the last step's impulse into this step's cone."""

    @abc.abstractmethod
    def improve(self, contact: Item, gained: Callable[[], np.ndarray]) -> tuple[np.ndarray, Value]:
        """Returns what it added to the impulse, and the square of the velocity change that this makes.

        `gained` gives the contact's change of velocity so far. All lanes meet in it, so all read before any writes.
        """

    def _floor(self, response: np.ndarray) -> Value:
        """The least give: a share of the response's trace, over the three directions of force."""
        return _REGULARIZATION * response.diagonal()[[0, 1, -1]].sum() + 1e-9


class EllipticCone(Cone):
    """MuJoCo's, in which slip also pushes the bodies apart."""

    def fields(self) -> dict[str, type | int]:
        return {"creep": 1 + (self._size > 3), "response": triangle(self._size), "factor": triangle(self._size)}

    def _gives(self, creep: Sequence[Value], give: Value) -> np.ndarray:
        """The give of each direction. `creep` has that of sliding, and then that of torsion and rolling."""
        return vector([creep[0]] * 2 + [creep[-1]] * (self._size - 3) + [give])

    def prepare(self, contact: Item, response: np.ndarray) -> None:
        give, last = maximum(contact.give, self._floor(response)), contact.impulse
        creep = [maximum(give * self._inverse_impratio, self._floor(response))]
        if self._size > 3:
            creep.append(maximum(creep[0], _REGULARIZATION * response.diagonal()[2:5].sum()))
        response = response + np.diag(self._gives(creep, give))
        within = minimum(contact.friction * last[-1] * rsqrt(last[:-1] @ last[:-1] + TINY), 1.0)
        contact.give, contact.creep, contact.impulse = give, creep, [*(last[:-1] * within), last[-1]]
        contact.response, contact.factor = packed(response), cholesky(response)

    def improve(self, contact: Item, gained: Callable[[], np.ndarray]) -> tuple[np.ndarray, Value]:
        old, friction, response, factor = contact.impulse, contact.friction, unpacked(contact.response), contact.factor
        residual = contact.bias + old * self._gives(contact.creep, contact.give) + gained()
        # One Newton step reaches the unconstrained minimum. If that lies in the cone, it is the answer.
        stuck = old - solved(factor, residual)
        grip = friction * stuck[-1]
        sticks = (stuck[-1] > 0.0) & (stuck[:-1] @ stuck[:-1] < grip * grip)
        # Otherwise the contact slides, and a gradient step gives the direction of its friction. One step length for all
        # the frictions makes them settle exactly opposite to the slip.
        drag = old[:-1] - residual[:-1] * reciprocal(np.trace(response[:-1, :-1]))
        contact.impulse = new = select(sticks, stuck, self._slide(old, residual, response, friction, drag, stuck))
        contact.added = added = new - old
        return added, response.diagonal() @ (added * added)

    @staticmethod
    def _slide(
        old: np.ndarray,
        residual: np.ndarray,
        response: np.ndarray,
        friction: Value,
        drag: np.ndarray,
        stuck: np.ndarray,
    ) -> np.ndarray:
        """The impulse with the least energy along one ray of the cone, whose friction points along `drag`.

        For `λ = t ray`, the minimum is at `t = ray·(H old - residual) / (ray·H ray)`. A negative t means that it lifts
        off.
        """
        # Friction that points along the slip may be too large for that step to turn round.
        drag = select(old[:-1] @ residual[:-1] > 0.0, stuck[:-1], drag)
        ray = vector([*(drag * (friction * rsqrt(drag @ drag + TINY))), 1.0])
        along = response @ ray
        return ray * maximum((along @ old - ray @ residual) * reciprocal(along @ ray), 0.0)


class CoulombCone(EllipticCone):
    """The normal impulse of a sliding contact answers only to the normal velocity."""

    @staticmethod
    def _slide(
        old: np.ndarray,
        residual: np.ndarray,
        response: np.ndarray,
        friction: Value,
        drag: np.ndarray,
        stuck: np.ndarray,
    ) -> np.ndarray:
        per_length = rsqrt(drag @ drag + TINY)
        # Where friction lifts the point too, a full normal step would overshoot and never settle.
        lift = maximum(friction * per_length * (drag @ response[-1, :-1]), 0.0)
        pressing = maximum(old[-1] - residual[-1] * reciprocal(response[-1, -1] + lift), 0.0)
        return vector([*(drag * minimum(friction * pressing * per_length, 1.0)), pressing])


class PyramidalCone(Cone):
    """MuJoCo's default: two edges for each friction, each a soft row that only pushes.

    An edge is `normal ± friction · axis`, and the impulse is a sum of edges with weights of zero or more, kept in
    `edges`. A sweep improves each weight in turn.
    """

    unknowns = (("edges", "edges_added", "edges_heading"),)

    def fields(self) -> dict[str, type | int]:
        return {"response": triangle(self._size), **dict.fromkeys(self.unknowns[0], 2 * (self._size - 1))}

    def _edges(self, contact: Item) -> list[tuple[np.ndarray, Value]]:
        """Each one's direction, and whether this contact has it."""
        axes, twisting = np.eye(self._size).astype(object), contact.twisting
        has = [True, True, twisting[0] > 0.0, twisting[1] > 0.0, twisting[1] > 0.0]
        return [
            (axes[-1] + axis * (contact.friction * side), has[index])
            for index, axis in enumerate(axes[:-1])
            for side in (1.0, -1.0)
        ]

    def prepare(self, contact: Item, response: np.ndarray) -> None:
        friction, last, edges = contact.friction, contact.impulse, self._edges(contact)
        square = friction * friction
        # MuJoCo scales an edge's give by 2 μ² (1 + μ²) / impratio, for the friction μ. Without friction, the four edges
        # are one row, which is as soft as the elliptic cone's normal.
        share = select(friction > 0.0, 2.0 * square * (1.0 + square) * self._inverse_impratio, 4.0)
        contact.give, contact.response = maximum(contact.give * share, self._floor(response)), packed(response)
        # The warm start needs weights. The last friction goes to the edges on its side, and the rest of the normal
        # impulse is shared out evenly.
        leaning = vector(select(has, maximum(edge[:-1] @ last[:-1], 0.0), 0.0) for edge, has in edges)
        leaning = leaning * reciprocal(maximum(square, 1e-12))
        leaning = leaning * minimum(last[-1] * reciprocal(leaning.sum() + TINY), 1.0)
        rest = (last[-1] - leaning.sum()) * reciprocal(sum(select(has, 1.0, 0.0) for _, has in edges))
        contact.edges = weights = leaning + vector(select(has, rest, 0.0) for _, has in edges)
        contact.impulse = weights @ np.array([edge for edge, _ in edges])

    def improve(self, contact: Item, gained: Callable[[], np.ndarray]) -> tuple[np.ndarray, Value]:
        response, weights, give, edges = unpacked(contact.response), contact.edges, contact.give, self._edges(contact)
        old, added, change = contact.impulse, vector([0.0] * self._size), 0.0
        residual, steps = contact.bias + gained(), []
        for index, (edge, has) in enumerate(edges):
            along = response @ edge
            inverse_mass = along @ edge + give
            step = maximum(-(edge @ residual + give * weights[index]) * reciprocal(inverse_mass), -weights[index])
            step = select(has, step, 0.0)
            weights[index] += step
            steps.append(step)
            residual, added, change = residual + along * step, added + edge * step, change + inverse_mass * step * step
        contact.edges, contact.impulse = weights, old + added
        contact.edges_added, contact.added = steps, added
        return added, change


CONES: dict[str, type[Cone]] = {"convex": EllipticCone, "coulomb": CoulombCone, "pyramidal": PyramidalCone}
