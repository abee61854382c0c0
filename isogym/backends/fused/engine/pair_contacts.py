"""Contacts between bodies, of one robot or of two."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from isogym.backends.fused.engine.algebra import ZERO, Wrench
from isogym.backends.fused.engine.contact_law import ContactLaw
from isogym.backends.fused.engine.contact_spaces import ChainSpace
from isogym.backends.fused.engine.friction import SlidingLaw
from isogym.backends.fused.engine.kinematics import Dof, Tree, point_jacobian
from isogym.backends.fused.engine.listed_contacts import ContactGroups, Response, body_weight
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import Buffers, Cells, Scalar
from isogym.usd.model import ShapePairs


class _Couple:
    """The solvers of a group's robots, as one. Their mass matrices are apart, so each whitens its own columns."""

    def __init__(self, parts: Sequence[tuple[Solver, list[Dof]]]) -> None:
        self._parts, first = parts, parts[0][0]
        self.code, self.state, self.dt, self.row_coefficients = (
            first.code,
            first.state,
            first.dt,
            first.row_coefficients,
        )

    def velocity(self, _: Sequence[Dof]) -> Cells:
        return Cells(cell for solver, dofs in self._parts for cell in solver.velocity(dofs))

    def whiten(self, forces: np.ndarray, _: Sequence[Dof]) -> np.ndarray:
        rest = iter(forces)
        return np.concatenate([solver.whiten([next(rest) for _ in dofs], dofs) for solver, dofs in self._parts])  # type: ignore[arg-type]


class PairContacts(ContactGroups):
    def __init__(
        self, solvers: Sequence[Solver], trees: Sequence[Tree], pairs: ShapePairs, listed: Buffers, slide: SlidingLaw
    ) -> None:
        self._solvers, self._trees, self._robots = solvers, trees, list(pairs)
        self._first_body = [0, *itertools.accumulate(len(tree.links) for tree in trees)]
        self._first_dof = [0, *itertools.accumulate(len(tree.dofs) for tree in trees)]
        self._moving = [self._moving_dofs(robots, shapes) for robots, shapes in pairs.items()]
        couples: Any = [_Couple([(solvers[robot], dofs) for robot, dofs in each.items()]) for each in self._moving]
        laws = [
            ContactLaw(couple, ChainSpace(couple, [*itertools.chain(*each.values())]), slide)
            for couple, each in zip(couples, self._moving, strict=True)
        ]
        super().__init__(listed, laws, solvers[0].dt)

    def _moving_dofs(self, robots: tuple[int, int], pairs: list[tuple[int, int]]) -> dict[int, list[Dof]]:
        """By robot, all that move a shape of these pairs."""
        found: dict[int, set[Dof]] = {robot: set() for robot in robots}
        for side, robot in enumerate(robots):
            tree = self._trees[robot]
            found[robot].update(*(tree.links[tree.model.shapes[pair[side]].body].frame.chain for pair in pairs))
        return {robot: sorted(dofs, key=lambda dof: dof.index) for robot, dofs in found.items()}

    def _respond(self, group: int, point: np.ndarray, axes: np.ndarray, bodies: list[Scalar]) -> Response:
        columns, weight, gravity = [], 0.0, ZERO
        for robot, dofs in self._moving[group].items():
            signs = self._signs(bodies, (self._first_dof[robot] + dof.index for dof in dofs))
            columns.append(point_jacobian(dofs, point - self._trees[robot].root_pose[:3]) * signs)
        for robot, body, sign in zip(self._robots[group], bodies, (1.0, -1.0), strict=True):
            solver, tree = self._solvers[robot], self._trees[robot]
            weight += body_weight(solver, tree, self._code.let("{} - {}", body, self._first_body[robot], ctype="int"))
            gravity = gravity + solver.robot.vector("gravity", 3) * (0.0 if tree.model.fixed_base else sign)
        return axes @ np.hstack(columns), weight, gravity

    def wrenches(self, robot: int) -> dict[int, Wrench]:
        """On each of a robot's bodies, about the point of its frame."""
        tree = self._trees[robot]
        return {
            body: self.wrench(self._first_body[robot] + body, tree.root_pose[:3] + tree.links[body].frame.position)
            for body in sorted({shape.body for shape in tree.model.shapes})
        }
