"""Contacts of primitives with a ground plane, found inside the step. Their axes are the world's."""

from collections.abc import Callable, Collection, Mapping, Sequence

from isogym.backends.fused.collision.groups import POINTS_IN_SHAPE, is_crowded
from isogym.backends.fused.engine.algebra import AXES, Wrench, cross
from isogym.backends.fused.engine.contact_law import ContactLaw, Touch
from isogym.backends.fused.engine.contact_spaces import ChainSpace, LinkSpace
from isogym.backends.fused.engine.friction import SlidingLaw
from isogym.backends.fused.engine.kinematics import Tree
from isogym.backends.fused.engine.plane_points import candidates
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import (
    Cell,
    Cells,
    Records,
    Scalar,
    Value,
    maximum,
    minimum,
    reciprocal,
    select,
)
from isogym.usd.model import CombineMode

Modes = Sequence[tuple[CombineMode, ...]]

_COMBINE: dict[CombineMode, Callable[[Value, Value], Value]] = {
    "average": lambda first, second: (first + second) * 0.5,
    "min": minimum,
    "multiply": lambda first, second: first * second,
    "max": maximum,
}


class PlaneContacts:
    """There is room for every candidate point, so nothing can overflow."""

    scratch_width = 0

    def __init__(self, solver: Solver, tree: Tree, slide: SlidingLaw, modes: Modes) -> None:
        """`modes` has each shape's against the ground, and is empty without one."""
        bodies = sorted({each.body for each in tree.model.shapes if modes and tree.links[each.body].frame.chain})
        self._solver, self._links = solver, {body: _LinkContacts(solver, tree, body, slide, modes) for body in bodies}
        inverse_total_mass = reciprocal(sum(link.inertia.mass for link in tree.links))
        for link in self._links.values():
            link.prepare(inverse_total_mass)

    def sweep(self, change: Cell) -> None:
        for link in self._links.values():
            link.sweep(change)

    def finish(self, reported: Collection[int], with_wrenches: bool) -> dict[int, Wrench]:
        """Report the force on some bodies. Returns each body's wrench, about the point of its frame."""
        robot, per_dt = self._solver.robot, reciprocal(self._solver.dt)
        wrenches = {body: link.finish(per_dt) for body, link in self._links.items()}
        for body in sorted(wrenches.keys() & set(reported)):
            robot.vector_at("contact_force", 3, body).set(wrenches[body].force)
            robot.vector_at("contact_normal_force", 3, body).set([0.0, 0.0, wrenches[body].force[2]])
        return wrenches if with_wrenches else {}


class _LinkContacts:
    def __init__(self, solver: Solver, tree: Tree, body: int, slide: SlidingLaw, modes: Modes) -> None:
        self._solver, self._body, self._link = solver, body, tree.links[body]
        frame, self._is_crowded = self._link.frame, is_crowded(tree.model, body)
        space = LinkSpace(solver, frame, has_own_axes=False) if self._is_crowded else ChainSpace(solver, frame.chain)
        self._law = ContactLaw(solver, space, slide)
        shapes = {index: shape for index, shape in enumerate(tree.model.shapes) if shape.body == body}
        self._modes = {index: modes[index] for index in shapes}
        capacity = sum(POINTS_IN_SHAPE[shape.kind] for shape in shapes.values())
        first = solver.reserve_warm_start(3 * capacity)
        self._slots = range(first, first + 3 * capacity, 3)
        self._contacts = Records(solver.code, capacity, **self._law.fields | {"arm": 3}, gap=1, slot=1, shape=1)
        height = tree.root_pose[2] - solver.state.setting("ground_height") + self._link.frame.position[2]
        scale = solver.robot.value("scale") if tree.model.scales else 1.0
        points = ((index, point) for index, shape in shapes.items() for point in candidates(self._link, shape, scale))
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

    def _combined(self, name: str, shape: Scalar, modes: Mapping[int, CombineMode]) -> Value:
        """A contact's friction or restitution. `modes` is by the index of each of the link's shapes."""
        solver, usual = self._solver, next(iter(modes.values()))
        both = solver.robot.value(f"shape_{name}", shape), solver.state.setting(f"ground_{name}")
        value = _COMBINE[usual](*both)
        for index, mode in modes.items():
            if mode != usual:
                value = select(solver.code.let("{} == {}", shape, index, ctype="bool"), _COMBINE[mode](*both), value)
        return value

    def prepare(self, inverse_total_mass: Value) -> None:
        code, robot, state = self._solver.code, self._solver.robot, self._solver.state
        self._law.space.prepare(self._contacts.count.get())
        with self._law.space.engaged(), self._contacts.each() as item:
            arm = item["arm"].get()
            shape = code.let("(int){}", item["shape"].get()[0], ctype="int")
            touch = Touch(
                where=arm[None] if self._is_crowded else self._link.frame.jacobian(arm),
                gap=item["gap"].get()[0],
                friction=self._combined("friction", shape, {key: each[0] for key, each in self._modes.items()}),
                restitution=self._combined("restitution", shape, {key: each[1] for key, each in self._modes.items()}),
                weight=code.let(f"wp::index({state.struct}.contact_weights, {self._body})") * inverse_total_mass,
                gravity=-robot.vector("gravity", 3)[2],
                last_impulse=self._warm_start(item).get(),
            )
            self._law.prepare(item, touch)

    def sweep(self, change: Cell) -> None:
        with self._law.space.engaged(), self._contacts.each() as item:
            self._law.sweep(item, change)

    def finish(self, per_dt: Value) -> Wrench:
        """Keep the impulses for the next step."""
        for slot in self._slots:
            self._solver.state.at("warm_start", slot + 2).set(0.0)  # which empties the friction disc too
        total = self._solver.code.variables([0.0] * 6)
        with self._contacts.each() as item:
            impulse = item["impulse"].get()
            self._warm_start(item).set(impulse)
            total.add([*impulse, *cross(item["arm"].get(), impulse)])
        return Wrench(*(total.get() * per_dt).reshape(2, 3))
