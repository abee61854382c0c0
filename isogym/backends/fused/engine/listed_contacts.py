"""Contacts that `collide` listed before the step: any point, any normal, on any body or pair of bodies."""

import contextlib
from collections.abc import Collection, Iterator

import numpy as np

from isogym.backends.fused.collision.groups import contact_groups
from isogym.backends.fused.engine.algebra import Wrench, cross
from isogym.backends.fused.engine.contact_law import ContactLaw, Touch, swept_fields
from isogym.backends.fused.engine.friction import SlidingLaw
from isogym.backends.fused.engine.kinematics import Dof, Tree, point_jacobian
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import Buffers, Cell, Cells, Scalar, Value, maximum, reciprocal, select, vector


class ListedContacts:
    """The list is in groups, and each has its own code, whose rows span only that group's degrees of freedom."""

    def __init__(self, solver: Solver, tree: Tree, slide: SlidingLaw) -> None:
        self._solver, self._tree, self._list = solver, tree, Buffers(solver.code, "contacts")
        root = tree.dofs[: len(tree.dofs) - len(tree.joint_dofs)]
        self._groups = [root + [tree.joint_dofs[joint] for joint in group] for group in contact_groups(tree.model)[0]]
        self._laws = [ContactLaw(solver, dofs, slide) for dofs in self._groups]
        self._ends = [0, *(self._integer("group_end", group) for group in range(len(self._groups)))]
        self.scratch_width = max(sum(swept_fields(dofs).values()) for dofs in self._groups)
        inverse_total_mass = reciprocal(sum(link.inertia.mass for link in tree.links))
        for group, dofs in enumerate(self._groups):
            with self._each(group) as (index, item):
                self._laws[group].prepare(item, self._touch(index, dofs, inverse_total_mass))

    def _integer(self, field: str, *indices: int | Scalar) -> Scalar:
        return self._solver.code.let(self._list.at(field, *indices).place, ctype="int")

    @contextlib.contextmanager
    def _each(self, group: int) -> Iterator[tuple[Scalar, dict[str, Cells]]]:
        with self._solver.code.repeat(self._ends[group + 1], start=self._ends[group]) as index:  # type: ignore[arg-type]
            yield index, self._list.record("scratch", index, **swept_fields(self._groups[group]))

    def _bodies(self, index: Scalar) -> list[Scalar]:
        """The one that the normal points into, then the other. The ground counts as one past the last body."""
        return [self._integer(field, index) for field in ("body", "other_body")]

    def _touch(self, index: Scalar, dofs: list[Dof], inverse_total_mass: Value) -> Touch:
        let, (body, other) = self._solver.code.let, self._bodies(index)
        moves = "wp::index(contacts.moves, {0}, {2}) - wp::index(contacts.moves, {1}, {2})"
        signs = vector(let(moves, body, other, dof.index) for dof in dofs)
        axes = _axes(self._list.vector("normal", 3, index))
        weight = let("wp::index(solver.contact_weights, {}) + wp::index(solver.contact_weights, {})", body, other)
        last = axes @ self._list.vector("impulse", 3, index)
        friction, restitution = self._list.vector("material", 2, index)
        return Touch(
            jacobian=axes @ (point_jacobian(dofs, self._list.vector("point", 3, index)) * signs),
            gap=self._list.value("gap", index),
            friction=friction,
            restitution=restitution,
            weight=weight * inverse_total_mass,
            gravity=select(other < len(self._tree.links), 0.0, -axes[2] @ self._solver.robot.vector("gravity", 3)),
            last_impulse=vector([*last[:2], maximum(last[2], 0.0)]),
        )

    def sweep(self, change: Cell) -> None:
        for group, law in enumerate(self._laws):
            with self._each(group) as (_, item):
                law.sweep(item, change)

    def finish(self, reported: Collection[int], with_wrenches: bool) -> dict[int, Wrench]:
        """Write the impulses to the list, from which forces are reported. Returns each body's wrench."""
        for group in range(len(self._groups)):
            with self._each(group) as (index, item):
                axes = _axes(self._list.vector("normal", 3, index))
                self._list.vector_at("impulse", 3, index).set(item["impulse"].get() @ axes)
        return {shape.body: self._wrench(shape.body) for shape in self._tree.model.shapes} if with_wrenches else {}

    def _wrench(self, body: int) -> Wrench:
        """About the point of the body's frame."""
        code, total = self._solver.code, self._solver.code.variables([0.0] * 6)
        with code.repeat(self._ends[-1]) as index:  # type: ignore[arg-type]
            sign = code.let("({0} == {2}) - ({1} == {2})", *self._bodies(index), body) * reciprocal(self._solver.dt)
            force = self._list.vector("impulse", 3, index) * sign
            total.add(
                [*force, *cross(self._list.vector("point", 3, index) - self._tree.links[body].frame.position, force)]
            )
        return Wrench(*total.get().reshape(2, 3))


def _axes(normal: np.ndarray) -> np.ndarray:
    """Two tangents, then the normal, as rows (Duff and others, Building an Orthonormal Basis, Revisited, 2017)."""
    x, y, z = normal
    side = select(z < 0.0, -1.0, 1.0)
    scale = -reciprocal(side + z)
    tangent = vector([1.0 + side * x * x * scale, side * x * y * scale, -side * x])
    return np.array([tangent, cross(normal, tangent), normal])
