"""The lines' constraints: equalities, armature and dampers pull both ways, and limits and frictions are bounded."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.factor import Push
from isogym.backends.fused.engine.mechanisms.forces import Forces
from isogym.backends.fused.engine.mechanisms.layout import Layout
from isogym.backends.fused.engine.mechanisms.lines import Lines
from isogym.backends.fused.engine.mechanisms.weights import RowWeights
from isogym.backends.fused.engine.softness import Softnesses
from isogym.backends.fused.engine.solver import IMPULSES, Rows
from isogym.backends.fused.engine.tables import Columns
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Cell,
    Item,
    Records,
    Value,
    Variable,
    clamp,
    maximum,
    reciprocal,
    select,
    variables,
    vector,
)

_LEAST_GIVE = 1e-15
_LEAST_DAMPING = 1e-20


class _LineRows:
    """Each takes the impulse λ that brings `bias + Δv + give λ` nearest to zero."""

    unknowns = IMPULSES

    def __init__(self, trace: Trace, lines: Lines, capacity: int, usual: float, **fields: type | int) -> None:
        self._trace, self._code, self._lines = trace, trace.code, lines
        self.capacity, self.usual = capacity, usual
        fields |= {"line": int, "bias": float, "give": float, "mass": float, "impulse": 1, "added": 1, "heading": 1}
        fields |= {"weight": int}
        self._weights: RowWeights | None = None
        self.items, self._count = Records(trace.code, capacity, usual, **fields), Variable(trace.code, 0)

    def count(self) -> Value:
        return self._count.get()

    def _list(self, applies: Value, **fields: Any) -> None:
        """Within `Code.spread_evenly`."""
        place = self._count.reserve(applies)
        with self._code.when(applies):
            for name, value in fields.items():
                setattr(self.items[place], name, value)

    def take_rows(self, rows: Rows) -> None:
        self._first = rows.count.get()
        rows.count.add(self.count())

    def finish(self) -> None:
        """Keep what the next step starts from."""

    def _weigh(self, own: Item, rows: Rows) -> None:
        """Until here, the `give` of one that has a `weight` is only its softness."""
        if self._weights:
            own.give = own.give * select(own.weight < 0, 1.0, self._weights.of(maximum(own.weight, 0), rows.factor))

    def _row(self, rows: Rows, index: Value) -> np.ndarray:
        return rows.load(self._first + index, 1)


class _Coupled(NamedTuple):
    equality: int
    line: int
    origin: float
    leader: int
    leader_origin: float
    coefficients: np.ndarray
    is_join: bool


class _Damper(NamedTuple):
    line: int
    owner: int


class _Inertia(NamedTuple):
    line: int
    owner: int
    give: float


class TwoWayRows(_LineRows):
    """Rows with no bounds. Each sweep solves them all exactly, however they depend on each other.

    Their equations are `(ZᵀZ + G) λ = -(bias + Zᵀu)`, with the gives on G's diagonal. Give each row z one more entry,
    √give, in a column of its own, and that matrix is the rows' Gram matrix. Gram and Schmidt's process then makes them
    orthogonal, with the biases combined in the same way, and each new row can be solved by itself. The extra entries
    need no storage, since a later row is zero in the earlier rows' columns.
    """

    def __init__(self, trace: Trace, lines: Lines, capacity: int) -> None:
        super().__init__(trace, lines, capacity, capacity, leader=int, slope=float)
        self._has_leaders = False

    def add_equalities(self, layout: Layout) -> None:
        trace, every, lines = self._trace, layout.couplings, self._lines.items
        softnesses = Softnesses(trace, [each.compliance for each in every])
        self._weights = RowWeights(trace, layout, [(each.line, each.leader) for each in every])
        table = Columns(trace, (_Coupled(each.equality, *each[2:6], np.array(each[6]), each.is_join) for each in every))
        self._has_leaders = any(each.leader >= 0 for each in every)
        for index, is_real in trace.code.spread_evenly(len(every), unroll=False):
            row = table[index]
            own, leader = lines[row.line], lines[maximum(row.leader, 0)]
            along, wanted, slope = select(row.leader >= 0, leader.length - row.leader_origin, 0.0), 0.0, 0.0
            # Horner's rule gives the polynomial and its slope together.
            for coefficient in row.coefficients[::-1]:
                wanted, slope = wanted * along + coefficient, slope * along + wanted
            error, slope = own.length - row.origin - wanted, select(row.leader >= 0, slope, 0.0)
            damping, stiffness, softness = softnesses.coefficients(index, select(row.is_join, own.error, error))
            bias = damping * (own.velocity - slope * leader.velocity) + stiffness * error
            self._list(
                is_real & (trace.mechanisms("equality_active").value(row.equality) > 0.0),
                line=row.line,
                leader=row.leader,
                slope=slope,
                bias=bias + select(row.is_join, own.drift, 0.0) * trace.dt,
                give=softness,
                weight=index,
            )

    def add_inertias(self, layout: Layout, *, drifts: bool) -> None:
        """Lists a row for each tendon's armature m. Its impulse is `-m (Δv + h drift)`, so its give is 1 / m.

        Without `drifts`, the acceleration that velocities give the tendon is left out.
        """
        tendons, lines = layout.island.scene.tendons, layout.lines
        rows = (_Inertia(*each, 1 / tendons[lines[each[1]].tendon].armature) for each in layout.inertias.items())
        for index, is_real in self._code.spread_evenly(len((table := Columns(self._trace, rows)).rows), unroll=False):
            line, owner, give = table[index]
            bias = self._lines.items[owner].drift * self._trace.dt if drifts else 0.0
            self._list(is_real, line=line, leader=-1, slope=0.0, bias=bias, give=give, weight=-1)

    def add_dampers(self, layout: Layout, forces: Forces, gained: Callable[[Value], Value] = lambda _: 0.0) -> None:
        """Lists a row for each line's implicit damping B. Its impulse is `-h B Δv`, so its give is 1 / (h B).

        The force `-B v` is among the explicit ones already. `gained` is a part of Δv that an earlier solve found.
        """
        table = Columns(self._trace, (_Damper(*each) for each in layout.dampers.items()))
        for index, is_real in self._code.spread_evenly(len(table.rows), unroll=False):
            line, owner = table[index]
            inertia = forces.items[owner].damping * self._trace.dt
            applies = is_real & (inertia > _LEAST_DAMPING)
            self._list(applies, line=line, leader=-1, slope=0.0, bias=gained(line), give=reciprocal(inertia), weight=-1)

    def _pushes(self, index: Value) -> Iterator[Push]:
        own = self.items[index]
        for side in self._code.loop(0, 1 + (own.leader >= 0) if self._has_leaders else 1):
            yield from self._lines.pushes(select(side < 1, own.line, own.leader), select(side < 1, 1.0, -own.slope))

    def build(self, rows: Rows) -> None:
        code = self._code
        for index in code.spread(0, self.count()):
            self._weigh(self.items[index], rows)
            rows.factor.whiten_sum(rows.block(self._first + index, 1), self._pushes(index))
        for index in code.loop(0, self.count()):
            own, row = self.items[index], self._row(rows, index)
            give, bias, freed = own.give, Variable(code, own.bias), variables(code, row[0], "pack")
            (square,) = code.totals(row @ row[0])  # all lanes meet here, so all have read the bias
            left = Variable(code, square)
            for earlier in code.loop(0, index):
                other, (theirs,) = self.items[earlier], self._row(rows, earlier)
                (shared,) = code.totals(row @ theirs)
                share = shared * other.mass
                freed.add(theirs * -share)
                bias.add(-share * other.bias)
                left.add(-share * shared)
            rows.packs(rows.block(self._first + index, 1)[0]).set(freed.get())
            # Rounding must not leave a row that repeats the others without any inverse mass.
            own.mass = reciprocal(maximum(left.get(), 1e-6 * square) + give + _LEAST_GIVE)
            own.bias, own.impulse = bias.get(), [0.0]
        code.sync()

    def start(self, rows: Rows) -> None:
        """They need no warm start."""

    def sweep(self, rows: Rows, change: Cell) -> None:
        code = self._code
        unaided, moved = (
            variables(code, rows.velocity.get(), "pack"),
            variables(code, [0.0] * len(rows.velocity), "pack"),
        )
        for index in code.loop(0, self.count()):
            unaided.add(self._row(rows, index)[0] * -self.items[index].impulse[0])
        for index in code.loop(0, self.count()):
            own, row = self.items[index], self._row(rows, index)
            (old,), bias, mass = own.impulse, own.bias, own.mass
            new = -(bias + code.totals(row @ unaided.get())[0]) * mass
            own.impulse, own.added = [new], [new - old]
            moved.add(row[0] * (new - old))
        rows.velocity.add(moved.get())
        change.add(code.totals(vector([moved.get() @ moved.get()]))[0])


class _Bounded(NamedTuple):
    line: int
    lower: float
    upper: float
    friction: float


class BoundedRows(_LineRows):
    """The limits and the dry friction of lines. They are solved one at a time, as a joint's are."""

    def __init__(self, trace: Trace, layout: Layout, lines: Lines, carried: Carried) -> None:
        every = layout.bounds
        usual = 1 + sum(1.0 if each.friction else 0.2 for each in every)
        fields = dict.fromkeys(("lower", "upper", "inverse_mass"), float)
        super().__init__(trace, lines, len(every), usual, column=int, **fields)
        softnesses = Softnesses(trace, [each.compliance for each in every])
        self._weights = RowWeights(trace, layout, [(each.line,) for each in every])
        table = Columns(trace, (_Bounded(each.line, *map(float, each[2:])) for each in every))
        for index, is_real in trace.code.spread_evenly(len(every), unroll=False):
            row, kept = table[index], trace.carried.at(carried.bounds + index)
            line, rubs = lines.items[row.line], row.friction > 0.0
            violation = line.length - clamp(line.length, row.lower, row.upper)
            damping, stiffness, softness = softnesses.coefficients(index, violation)
            one_way = select(violation < 0.0, vector([0.0, math.inf]), vector([-math.inf, 0.0]))
            lower, upper = select(rubs, vector([-row.friction, row.friction]) * trace.dt, one_way)
            self._list(
                is_real & (rubs | (abs(violation) > 0.0)),
                line=row.line,
                column=carried.bounds + index,
                bias=damping * line.velocity + stiffness * violation,
                give=softness,
                weight=index,
                lower=lower,
                upper=upper,
                impulse=[clamp(kept.get(), lower, upper)],
            )
            with trace.code.when(is_real):
                kept.set(0.0)

    def build(self, rows: Rows) -> None:
        for index in self._code.spread(0, self.count()):
            self._weigh(own := self.items[index], rows)
            own.inverse_mass = rows.factor.whiten_sum(
                rows.block(self._first + index, 1), self._lines.pushes(own.line, 1.0)
            )
            own.mass = reciprocal(own.inverse_mass + own.give + _LEAST_GIVE)

    def start(self, rows: Rows) -> None:
        for index in self._code.loop(0, self.count()):
            rows.push(self._row(rows, index), self.items[index].impulse)

    def sweep(self, rows: Rows, change: Cell) -> None:
        for index in self._code.loop(0, self.count()):
            own, row = self.items[index], self._row(rows, index)
            # All lanes meet in `gained`, so all must have read before it.
            (old,), inverse_mass, mass, bias, bounds = (
                own.impulse,
                own.inverse_mass,
                own.mass,
                own.bias,
                (own.lower, own.upper),
            )
            new = clamp(-(bias + rows.gained(row)[0] - inverse_mass * old) * mass, *bounds)
            own.impulse, own.added = [new], [new - old]
            rows.push(row, np.array([new - old]))
            change.add(inverse_mass * (new - old) * (new - old))

    def finish(self) -> None:
        for index in self._code.spread(0, self.count()):
            self._trace.carried.at(self.items[index].column).set(self.items[index].impulse[0])
