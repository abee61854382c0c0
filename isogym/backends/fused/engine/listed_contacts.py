"""Contacts that were listed before the step, with any point and any normal."""

import abc
import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from isogym.backends.fused.collision.groups import contact_groups
from isogym.backends.fused.engine.algebra import TINY, Wrench, cross
from isogym.backends.fused.engine.contact_law import ContactLaw, Touch
from isogym.backends.fused.engine.contact_spaces import ChainSpace, LinkSpace
from isogym.backends.fused.engine.friction import SlidingLaw
from isogym.backends.fused.engine.kinematics import Tree, point_jacobian
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import Buffers, Cell, Cells, Scalar, Value, maximum, reciprocal, select, vector

Response = tuple[np.ndarray, Value, np.ndarray]


class ContactGroups(abc.ABC):
    """The list is in groups, and each has its own code, whose rows span only that group's degrees of freedom."""

    def __init__(self, listed: Buffers, laws: Sequence[ContactLaw], dt: Value) -> None:
        self._list, self._code, self._dt, self._laws = listed, listed.code, dt, laws
        self._ends: list[Value] = [0, *(self._integer("group_end", group) for group in range(len(laws)))]
        self.scratch_width = max(sum(law.fields.values()) for law in laws)
        for group, law in enumerate(laws):
            law.space.prepare(self._ends[group + 1] > self._ends[group])
            with law.space.engaged(), self._each(group) as (index, item):
                law.prepare(item, self._touch(group, index))

    @abc.abstractmethod
    def _respond(self, group: int, point: np.ndarray, axes: np.ndarray, bodies: list[Scalar]) -> Response:
        """Where a contact is, as its space takes that; the weight of its two bodies; and their gravity."""

    def _integer(self, field: str, *indices: int | Scalar) -> Scalar:
        return self._code.let(self._list.at(field, *indices).place, ctype="int")

    @contextlib.contextmanager
    def _each(self, group: int) -> Iterator[tuple[Scalar, dict[str, Cells]]]:
        with self._code.repeat(self._ends[group + 1], start=self._ends[group]) as index:
            yield index, self._list.record("scratch", index, **self._laws[group].fields)

    def _bodies(self, index: Scalar) -> list[Scalar]:
        """The one that the normal points into, then the other."""
        return [self._integer(field, index) for field in ("body", "other_body")]

    def _signs(self, bodies: list[Scalar], columns: Iterable[int]) -> np.ndarray:
        moves = (
            f"wp::index({self._list.struct}.moves, {{0}}, {{2}}) - wp::index({self._list.struct}.moves, {{1}}, {{2}})"
        )
        return vector(self._code.let(moves, *bodies, column) for column in columns)

    def _touch(self, group: int, index: Scalar) -> Touch:
        axes = _axes(self._list.vector("normal", 3, index))
        where, weight, gravity = self._respond(group, self._list.vector("point", 3, index), axes, self._bodies(index))
        last = axes @ self._list.vector("impulse", 3, index)
        friction, restitution = self._list.vector("material", 2, index)
        return Touch(
            where=where,
            gap=self._list.value("gap", index),
            friction=friction,
            restitution=restitution,
            weight=weight,
            gravity=-axes[2] @ gravity,
            last_impulse=vector([*last[:2], maximum(last[2], 0.0)]),
        )

    def sweep(self, change: Cell) -> None:
        for group, law in enumerate(self._laws):
            with law.space.engaged(), self._each(group) as (_, item):
                law.sweep(item, change)

    def store_impulses(self) -> None:
        """In the list, from which forces are reported."""
        for group in range(len(self._laws)):
            with self._each(group) as (index, item):
                axes = _axes(self._list.vector("normal", 3, index))
                self._list.vector_at("impulse", 3, index).set(item["impulse"].get() @ axes)

    def wrench(self, body: int, about: np.ndarray) -> Wrench:
        total = self._code.variables([0.0] * 6)
        with self._code.repeat(self._ends[-1]) as index:
            sign = self._code.let("({0} == {2}) - ({1} == {2})", *self._bodies(index), body) * reciprocal(self._dt)
            force = self._list.vector("impulse", 3, index) * sign
            total.add([*force, *cross(self._list.vector("point", 3, index) - about, force)])
        return Wrench(*total.get().reshape(2, 3))


def body_weight(solver: Solver, tree: Tree, body: Value) -> Value:
    """The inverse mass that scales the softness of a body's contacts."""
    weight = solver.code.let(f"wp::index({solver.state.struct}.contact_weights, {{}})", body)
    return weight * reciprocal(maximum(sum(link.inertia.mass for link in tree.links), TINY))


class ListedContacts(ContactGroups):
    """One robot's, against a terrain or with hulls."""

    def __init__(self, solver: Solver, tree: Tree, listed: Buffers, slide: SlidingLaw) -> None:
        self._solver, self._tree = solver, tree
        root = tree.dofs[: len(tree.dofs) - len(tree.joint_dofs)]
        self._groups = contact_groups(tree.model)
        self._dofs = [root + [tree.joint_dofs[joint] for joint in group.joints] for group in self._groups]
        spaces = [
            ChainSpace(solver, dofs)
            if group.crowded_body is None
            else LinkSpace(solver, tree.links[group.crowded_body].frame, has_own_axes=True)
            for group, dofs in zip(self._groups, self._dofs, strict=True)
        ]
        super().__init__(listed, [ContactLaw(solver, space, slide) for space in spaces], solver.dt)

    def _respond(self, group: int, point: np.ndarray, axes: np.ndarray, bodies: list[Scalar]) -> Response:
        dofs, crowded = self._dofs[group], self._groups[group].crowded_body
        if crowded is None:
            where = axes @ (point_jacobian(dofs, point) * self._signs(bodies, (dof.index for dof in dofs)))
        else:
            where = np.vstack([point - self._tree.links[crowded].frame.position, axes])
        return where, body_weight(self._solver, self._tree, bodies[0]), self._solver.robot.vector("gravity", 3)

    def finish(self, reported: Collection[int], with_wrenches: bool) -> dict[int, Wrench]:
        """Returns each body's wrench, about the point of its frame."""
        self.store_impulses()
        bodies = {shape.body for shape in self._tree.model.shapes if with_wrenches}
        return {body: self.wrench(body, self._tree.links[body].frame.position) for body in sorted(bodies)}


def _axes(normal: np.ndarray) -> np.ndarray:
    """Two tangents, then the normal, as rows (Duff and others, Building an Orthonormal Basis, Revisited, 2017)."""
    x, y, z = normal
    side = select(z < 0.0, -1.0, 1.0)
    scale = -reciprocal(side + z)
    tangent = vector([1.0 + side * x * x * scale, side * x * y * scale, -side * x])
    return np.array([tangent, cross(normal, tangent), normal])
