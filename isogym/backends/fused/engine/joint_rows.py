"""Constraints on joints: limits, dry friction and mimicking."""

from isogym.backends.fused.engine.dynamics import chain_to
from isogym.backends.fused.engine.kinematics import Dof, Tree
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import (
    Cell,
    Cells,
    Records,
    Value,
    maximum,
    minimum,
    reciprocal,
    select,
    vector,
)
from isogym.usd import Mimic


def _clamp(value: Value, bound: Value) -> Value:
    return maximum(minimum(value, bound), -bound)


class JointRow:
    """A compliant limit and rigid friction share one row, which points away from the nearer limit."""

    def __init__(self, solver: Solver, joint: int, dof: Dof, position: Value) -> None:
        chain = chain_to(dof)
        self._velocity = solver.velocity(chain)
        first = solver.reserve_warm_start(2)
        self._warm_start = Cells(solver.state.at("warm_start", first + index) for index in range(2))
        self._rows = Records(solver.code, 1, row=len(chain), impulses=2, side=1, limit=3, friction=3, inverse_mass=1)

        lower, upper = solver.robot.vector("joint_pos_limits", 2, joint)
        gap = minimum(position - lower, upper - position)
        most_friction = solver.robot.value("joint_friction", joint) * solver.dt
        with solver.code.when((gap < 0.0) | (most_friction > 0.0)):
            side = select(position - lower < upper - position, 1.0, -1.0)
            row = solver.factor.whiten([0.0] * (len(chain) - 1) + [side], chain)
            inverse_mass, speed = row @ row, side * dof.rate
            mass = reciprocal(inverse_mass)
            damping, stiffness, softness = solver.row_coefficients("limit_row")
            # Within the limits, a step length of zero keeps the limit's impulse at zero.
            step = select(gap < 0.0, mass * reciprocal(1.0 + softness), 0.0)
            last = self._warm_start.get() * side
            impulses = vector([select(gap < 0.0, maximum(last[0], 0.0), 0.0), _clamp(last[1], most_friction)])
            item = self._rows.append()
            item["row"].set(row)
            item["impulses"].set(impulses)
            item["side"].set([side])
            item["inverse_mass"].set([inverse_mass])
            item["limit"].set([damping * speed + stiffness * minimum(gap, 0.0), softness * inverse_mass, step])
            item["friction"].set([speed, most_friction, mass])
            self._velocity.add(row * impulses.sum())

    def sweep(self, change: Cell) -> None:
        with self._rows.each() as item:
            row, (inverse_mass,) = item["row"].get(), item["inverse_mass"].get()
            limit, friction = item["impulses"].get()
            gained = row @ self._velocity.get()
            bias, softness, step = item["limit"].get()
            new_limit = maximum(limit - (gained + bias + softness * limit) * step, 0.0)
            pushed = new_limit - limit
            speed, most_friction, mass = item["friction"].get()
            new_friction = _clamp(friction - (speed + gained + inverse_mass * pushed) * mass, most_friction)
            rubbed = new_friction - friction
            item["impulses"].set([new_limit, new_friction])
            self._velocity.add(row * (pushed + rubbed))
            change.add(inverse_mass * (pushed * pushed + rubbed * rubbed))

    def finish(self) -> None:
        """Keep the impulses for the next step."""
        self._warm_start.set([0.0, 0.0])
        with self._rows.each() as item:
            self._warm_start.set(item["impulses"].get() * item["side"].get()[0])


class MimicRow:
    """It pushes on the follower and the leader alike, as a gear would."""

    def __init__(self, solver: Solver, tree: Tree, joint: int, mimic: Mimic) -> None:
        follower, leader, ratio = tree.joint_dofs[joint], tree.joint_dofs[mimic.leader], float(mimic.multiplier)
        dofs = sorted({*chain_to(follower), *chain_to(leader)}, key=lambda dof: dof.index)
        self._velocity = solver.velocity(dofs)
        self._row = solver.factor.whiten([{follower: 1.0, leader: -ratio}.get(dof, 0.0) for dof in dofs], dofs)
        error = tree.joint_pos[joint] - ratio * tree.joint_pos[mimic.leader] - float(mimic.offset)
        damping, stiffness, _ = solver.row_coefficients("rigid_row")
        self._bias = damping * (follower.rate - ratio * leader.rate) + stiffness * error
        self._mass = reciprocal(self._row @ self._row)
        self._warm_start = solver.state.at("warm_start", solver.reserve_warm_start(1))
        self._impulse = solver.code.variable(self._warm_start.get())
        self._velocity.add(self._row * self._impulse.get())

    def sweep(self, change: Cell) -> None:
        residual = self._row @ self._velocity.get() + self._bias
        added = -residual * self._mass
        self._impulse.add(added)
        self._velocity.add(self._row * added)
        change.add(-residual * added)

    def finish(self) -> None:
        self._warm_start.set(self._impulse.get())
