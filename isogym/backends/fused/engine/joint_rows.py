"""Constraints of one row: position limits, dry friction, effort and velocity limits, and mimicking.

Each takes the impulse λ within its bounds that brings `bias + Δv + give λ` nearest to zero. A velocity limit then
overrules that, and takes whatever keeps Δv within its range.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.drives import Drives, Effort
from isogym.backends.fused.engine.factor import Push
from isogym.backends.fused.engine.softness import Softnesses
from isogym.backends.fused.engine.solver import IMPULSES, Rows
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Cell, Records, Value, Variable, clamp, reciprocal, select, vector
from isogym.model import RIGID

_NO_WRENCH = vector([0.0] * 6)[None]
_LAWS_A_JOINT = 3
_MOST_UNROLLED = 12
_NO_LIMIT = 1e15


@dataclass(frozen=True)
class _Law:
    """The parameters of one row. `lower` and `upper` bound its impulse."""

    column: Value
    """The column of `carried` that keeps its impulse for the next step."""
    bias: Value
    lower: Value = -math.inf
    upper: Value = math.inf
    slowest: Value = -_NO_LIMIT
    fastest: Value = _NO_LIMIT
    """With `slowest`, the range of Δv that a velocity limit leaves."""
    give: Value = 0.0
    softness: Value = 0.0
    """More give, as a share of the row's inverse mass."""
    leader: Value = -1
    ratio: Value = 0.0
    """The row's velocity is the joint's, less this much of the leader's."""


class JointRows:
    """Lists and solves the joints' rows, which are the first of the solver's."""

    unknowns = IMPULSES

    def __init__(self, trace: Trace, carried: Carried) -> None:
        island, joints = trace.island, range(trace.num_joints)
        self._trace, self._mimics = trace, carried.mimics
        self._columns = trace.table([carried.joints[joint], carried.drives[joint]] for joint in joints)
        parts, compliances = [joint.part for joint in island.joints], [island.scene.limit_compliance, RIGID]
        stated = [(part.limit_compliance or compliances[0], part.friction_compliance or RIGID) for part in parts]
        for each in itertools.chain(*stated):
            compliances += [each] * (each not in compliances)
        self._softnesses = Softnesses(trace, compliances)
        self._compliances = trace.table([*map(compliances.index, both)] for both in stated)
        self._creeps = trace.table(part.friction_compliance is not None for part in parts)
        self._margin = trace.table(float(part.limit_margin) for part in parts)
        self._weight = trace.table_by_env(lambda own: map(own.joint_weight, joints), folds=False)
        self.capacity = _LAWS_A_JOINT * trace.num_joints + len(self._mimics)
        self.usual = 2 + len(self._mimics) + sum(0.1 + bool(joint.part.friction) for joint in island.joints)
        fields: dict[str, type | int] = dict.fromkeys(("joint", "column", "leader"), int)
        fields |= dict.fromkeys(("bias", "lower", "upper", "slowest", "fastest", "give", "softness", "ratio"), float)
        fields |= {"inverse_mass": float, "mass": float, "step": float, "impulse": 1, "added": 1, "heading": 1}
        self.items = Records(trace.code, self.capacity, self.usual, **fields)
        self._count, self._ends = Variable(trace.code, 0), Records(trace.code, trace.num_joints, end=int)

    def count(self) -> Value:
        return self._count.get()

    def add_joint(self, joint: Value, is_real: Value, effort: Effort) -> None:
        """Lists the rows that one joint needs in this step. Call it within `Code.spread_evenly`."""
        trace, code, dt = self._trace, self._trace.code, self._trace.dt
        robot, index = trace.robot_and_index(joint)
        position, rate, friction = (
            trace.state(f"joint_{each}", robot).value(index) for each in ("pos", "vel", "friction")
        )
        lower, upper = trace.state("joint_pos_limits", robot).vector(2, index) + vector([1, -1]) * self._margin[joint]
        violation, (own, driven) = position - clamp(position, lower, upper), self._columns[joint]

        def yielding(softness: Value) -> dict[str, Value]:
            """MuJoCo takes the joint's inverse inertia at rest, and we the present one."""
            return (
                {"give": softness * self._weight[joint]} if trace.island.cfg.follows_mujoco else {"softness": softness}
            )

        def limit() -> _Law:
            damping, stiffness, softness = self._softnesses.coefficients(self._compliances[joint][0], violation)
            least, most = select(violation < 0.0, vector([0.0, math.inf]), vector([-math.inf, 0.0]))
            return _Law(own, damping * rate + stiffness * violation, least, most, **yielding(softness))

        def rub() -> _Law:
            if (creeps := self._creeps[joint]) is False:
                return _Law(own + 1, rate, -friction * dt, friction * dt)
            damping, _, softness = self._softnesses.coefficients(self._compliances[joint][1], 0.0)
            damping, softness = select(creeps, damping, 1.0), select(creeps, softness, 0.0)
            return _Law(own + 1, damping * rate, -friction * dt, friction * dt, **yielding(softness))

        def drive() -> _Law:
            """What it takes for `applied + λ / dt = wanted - slope Δv`, down to the opposite limit."""
            # Divided by the slope, that reads (applied - wanted) / slope + Δv + λ / (h slope) = 0.
            span = select(effort.may_overshoot, 2.0 * effort.limit * dt, 0.0)
            per_slope = select(effort.may_overshoot, reciprocal(effort.slope), 0.0)
            least, most = select(effort.wanted < 0.0, vector([0.0, span]), vector([-span, 0.0]))
            top = select(effort.may_reach_top_speed, effort.top_speed, _NO_LIMIT)
            bias, give = (effort.applied - effort.wanted) * per_slope, per_slope * reciprocal(dt)
            return _Law(driven, bias, least, most, -top - rate, top - rate, give)

        laws = [
            ((position < lower) | (position > upper), limit),
            (friction > 0.0, rub),
            (effort.may_overshoot | effort.may_reach_top_speed, drive),
        ]
        needed = select(is_real, sum(applies for applies, _ in laws), 0)
        place = self._count.reserve(needed)
        with code.when(needed > 0):
            for applies, law in laws:
                with code.when(applies):
                    self._add(place, joint, law())
                place = place + applies
        with code.when(is_real):
            self._ends[joint].end = self.count()
            for column in (own, own + 1, driven):
                trace.carried.at(column).set(0.0)

    def add_mimics(self) -> None:
        """Lists a row for each mimic joint. It pushes on the follower and the leader alike, as a gear would."""
        trace, joints, first = self._trace, self._trace.island.joints, self._count.get()
        mimics = [(joint, mimic) for joint in self._mimics if (mimic := joints[joint].part.mimic)]
        numbers = trace.table(
            [each, each - joints[each].index + own.leader, self._mimics[each]] for each, own in mimics
        )
        gears = trace.table([float(mimic.multiplier), mimic.offset] for _, mimic in mimics)
        for each in trace.code.spread(0, len(mimics)):
            (follower, leader, column), (ratio, offset) = numbers[each], gears[each]
            robot, ours = trace.robot_and_index(follower)
            position, rate = (
                trace.state(field, robot).value(ours)
                - ratio * trace.state(field, robot).value(ours + leader - follower)
                for field in ("joint_pos", "joint_vel")
            )
            damping, stiffness, _ = self._softnesses.coefficients(1, 0.0)
            bias = damping * rate + stiffness * (position - offset)
            self._add(first + each, follower, _Law(column, bias, leader=leader, ratio=ratio))
        self._count.add(len(mimics))

    def _add(self, place: Value, joint: Value, law: _Law) -> None:
        item, last = self.items[place], self._trace.carried.at(law.column).get()
        for field, value in vars(law).items():
            setattr(item, field, value)
        item.joint, item.impulse = (
            joint,
            [select(law.fastest < 0.5 * _NO_LIMIT, last, clamp(last, law.lower, law.upper))],
        )

    def build(self, rows: Rows) -> None:
        code, done = self._trace.code, 0
        if code.target.unrolls and self._trace.num_joints <= _MOST_UNROLLED:
            for joint in range(self._trace.num_joints):  # a known joint's way to the root stays in registers
                first, done = done, self._ends[joint].end
                for index in code.loop(first, done):
                    self._build_row(rows, index, joint, None)
            if not self._mimics:
                return
        for index in code.spread(done, self.count()):
            own = self.items[index]
            self._build_row(rows, index, own.joint, Push(own.leader, _NO_WRENCH, -own.ratio) if self._mimics else None)

    def _build_row(self, rows: Rows, index: Value, joint: Value, leader: Push | None) -> None:
        own, follower = self.items[index], Push(joint, _NO_WRENCH, 1.0)
        inverse_mass = rows.factor.whiten(rows.block(index, 1), follower, leader, may_meet=bool(leader)).item()
        own.inverse_mass, own.step = inverse_mass, reciprocal(inverse_mass * (1.0 + own.softness) + own.give)
        own.mass = reciprocal(inverse_mass)

    def start(self, rows: Rows) -> None:
        for index in self._trace.code.loop(0, self.count()):
            rows.push(rows.load(index, 1), self.items[index].impulse)

    def sweep(self, rows: Rows, change: Cell) -> None:
        for index in self._trace.code.loop(0, self.count()):
            own, row = self.items[index], rows.load(index, 1)
            # All lanes meet in `gained`, so all must have read before it.
            (old,), inverse_mass, mass, step, bias = own.impulse, own.inverse_mass, own.mass, own.step, own.bias
            bounds, slowest, fastest = (own.lower, own.upper), own.slowest, own.fastest
            # With its own impulse taken out, the row's Δv is `unaided`. So it needs
            # bias + unaided + (inverse mass + give) λ = 0, and `step` is one over that bracket.
            unaided = rows.gained(row)[0] - inverse_mass * old
            new = clamp(-(bias + unaided) * step, *bounds)
            new = clamp(new, (slowest - unaided) * mass, (fastest - unaided) * mass)
            own.impulse, own.added = [new], [new - old]
            rows.push(row, np.array([new - old]))
            change.add(inverse_mass * (new - old) * (new - old))

    def finish(self, joints: Records, drives: Drives) -> None:
        """Keeps the impulses for the next step, and corrects an implicit drive's `effort` by what its row took back."""
        trace = self._trace
        for index in trace.code.spread(0, self.count()):
            own = self.items[index]
            joint, column, (impulse,) = own.joint, own.column, own.impulse
            trace.carried.at(column).set(impulse)
            with trace.code.when(drives.is_implicit[joint] & (column >= self._columns[joint][1])):
                joints[joint].effort = joints[joint].effort + impulse * reciprocal(trace.dt)
