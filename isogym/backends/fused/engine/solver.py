"""Projected Gauss-Seidel over blocks of whitened rows, warm-started with the last step's impulses.

With the whitened rows as the columns of Z, the free change u₀, and the gives on the diagonal of G, it finds

    the least of  ½ λᵀ(ZᵀZ + G) λ + λᵀ(bias + Zᵀu₀),  over the impulses λ within their bounds and cones.

ZᵀZ is never formed. The solver keeps `u = u₀ + Z λ`, from which a row z reads its change of velocity as z·u. A sweep
visits each block in turn, improves its impulses with the others' held still, and adds the difference to u.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Cell,
    Cells,
    Item,
    Records,
    Value,
    Variable,
    minimum,
    negation,
    reciprocal,
    select,
    variables,
    vector,
)

_HIGHEST_PILE = 8
"""A sweep passes a load on by one body, so each floating one, up to this many, brings its own share of sweeps."""
IMPULSES: tuple[tuple[str, str, str], ...] = (("impulse", "added", "heading"),)
"""The fields that `_Momentum` works on: an unknown, what the last sweep added to it, and its search direction."""


class Rows:
    """The rows of every constraint. Each is dense, so a dot product takes a few packs, and u stays in registers."""

    velocity: Cells
    """u, in packs, while `solve` runs."""

    def __init__(self, trace: Trace, factor: Factor, capacity: int, usual: float, used: Value) -> None:
        """The first rows are `used` already."""
        self._code, self.factor = trace.code, factor
        self._items = Records(trace.code, capacity, usual, entries=factor.width)
        self._length = trace.island.num_dofs
        self.count = Variable(trace.code, used, "int")

    def block(self, first: Value, size: int) -> list[Item]:
        return self._items.run(first, size)

    def packs(self, row: Item) -> Cells:
        return row.packs("entries", self._length)

    def load(self, first: Value, size: int) -> np.ndarray:
        return np.array([self.packs(row).get() for row in self.block(first, size)])

    def gained(self, rows: np.ndarray) -> np.ndarray:
        """z·u: the velocity that each of these rows has gained in this step so far."""
        return self._code.totals(rows @ self.velocity.get())

    def push(self, rows: np.ndarray, impulses: np.ndarray) -> None:
        """u += z λ, for each of these rows and its impulse."""
        velocity = self.velocity.get()
        for row, impulse in zip(rows, impulses, strict=True):
            velocity = velocity + row * impulse
        self.velocity.set(velocity)


class Blocks(Protocol):
    """Constraints of one kind. Their records have an `impulse`, what the last sweep `added` to it, and a `heading`."""

    items: Records
    unknowns: tuple[tuple[str, str, str], ...]
    """The names of those three fields, and of any others that go together in the same way."""
    capacity: int
    usual: float
    """The most rows that they can need, and their usual count."""

    def count(self) -> Value: ...

    def build(self, rows: Rows) -> None:
        """Fill their rows."""

    def start(self, rows: Rows) -> None:
        """Apply the last step's impulses."""

    def sweep(self, rows: Rows, change: Cell) -> None:
        """Improve the impulses, and add the square of the velocity change that this made to `change`."""


def solve(trace: Trace, rows: Rows, kinds: Sequence[Blocks], are_apart: Value = False) -> None:
    """Sweeps until the impulses settle, and leaves the final u in the factor's `velocity`.

    The first and the last kind `are_apart` if one moves only robots with joints, and the other only those without. Each
    then stops by itself.
    """
    code, island = trace.code, trace.island
    for blocks in kinds:
        blocks.build(rows)
    stored = rows.packs(rows.factor.velocity)
    rows.velocity = variables(code, stored.get(), "pack")
    for blocks in kinds:
        blocks.start(rows)
    is_pile = len(island.floating) > 1 and island.cfg.friction_model == "convex"
    momentum = _Momentum(trace, rows, kinds) if is_pile or island.cfg.conjugate_sweeps else None
    are_apart = are_apart & (momentum is None)
    of_jointed, of_all = _small_change(trace, rows.factor, True), _small_change(trace, rows.factor, False)
    sweeps = code.setting("step.iterations", "int") * min(max(len(island.floating), 1), _HIGHEST_PILE)
    unsettled = [Variable(code, True) for _ in kinds]
    for sweep in code.loop(0, sweeps):
        before, changes = rows.velocity.get(), [Variable(code) for _ in kinds]
        for blocks, change, goes_on, enough in zip(
            kinds, changes, unsettled, [of_jointed, of_all, *[of_all] * len(kinds)], strict=False
        ):
            with code.when(negation(are_apart) | goes_on.get()):
                blocks.sweep(rows, change)
            goes_on.set(change.get() >= enough)
        total: Value = sum(each.get() for each in changes)
        is_settled = select(are_apart, negation(unsettled[0].get() | unsettled[-1].get()), total < of_all)
        code.stop_when(is_settled | (sweep + 1 >= sweeps))
        if momentum:
            momentum.carry_on(total, rows.velocity.get() - before)
    stored.set(rows.velocity.get())
    code.sync()


def solve_once(trace: Trace, rows: Rows, blocks: Blocks) -> None:
    """As `solve`, for constraints that one sweep solves exactly."""
    blocks.build(rows)
    stored = rows.packs(rows.factor.velocity)
    rows.velocity = variables(trace.code, stored.get(), "pack")
    blocks.sweep(rows, Variable(trace.code))
    stored.set(rows.velocity.get())
    trace.code.sync()


def _small_change(trace: Trace, factor: Factor, only_jointed: bool) -> Value:
    """The squared change of u below which a sweep counts as settled: `(tolerance |u₀| / robots)²`.

    u₀ is that of the robot that moves least, so that a light object is solved as well as the heavy arm that holds it.
    """
    code, models = trace.code, trace.island.models
    moving = [robot for robot, model in enumerate(models) if model.joints or not (model.fixed_base or only_jointed)]
    least, robots = Variable(code, np.inf), trace.table(moving)
    for index in code.loop(0, len(moving)):
        least.set(minimum(least.get(), factor.roots[robots[index]].energy))
    # A stack converges more slowly than a sweep shows.
    tolerance = code.setting("step.tolerance") * (1.0 / max(len(moving) if only_jointed else len(models), 1))
    return tolerance * tolerance * least.get() + 1e-20


class _Momentum:
    """Conjugate gradients over the sweeps, which pass a load down a stack in far fewer of them.

    From Silcowitz-Hansen, Niebe and Erleben, A nonsmooth nonlinear conjugate gradient method for interactive contact
    force problems, 2010.
    """

    def __init__(self, trace: Trace, rows: Rows, kinds: Sequence[Blocks]) -> None:
        self._code, self._rows, self._kinds = trace.code, rows, kinds
        self._last_change = Variable(trace.code)
        self._heading = variables(trace.code, [0.0] * len(rows.velocity), "pack")

    def carry_on(self, change: Value, added: np.ndarray) -> None:
        """Go on the way that the sweeps have been going, unless this one changed more than the last."""
        # A sweep's change g stands in for the negative gradient. By Fletcher and Reeves, with the heading p,
        # β = |g|² / |last g|², then λ += β p and p = β p + g. u is linear in λ, so it moves in the same way.
        last = self._last_change.get()
        share = select(change < last, change * reciprocal(last), 0.0)
        self._last_change.set(change)
        self._rows.velocity.add(further := self._heading.get() * share)
        self._heading.set(further + added)
        for blocks in self._kinds:
            for index in self._code.spread(0, blocks.count()):
                own = blocks.items[index]
                for value, last_added, heading in blocks.unknowns:
                    further = vector(select(share > 0.0, each * share, 0.0) for each in getattr(own, heading))
                    moved, onward = getattr(own, value) + further, further + getattr(own, last_added)
                    setattr(own, value, moved)
                    setattr(own, heading, onward)
