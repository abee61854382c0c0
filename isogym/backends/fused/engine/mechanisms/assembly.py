"""What the step calls of all this."""

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.mechanisms.forces import Forces
from isogym.backends.fused.engine.mechanisms.layout import Layout
from isogym.backends.fused.engine.mechanisms.lines import Lines
from isogym.backends.fused.engine.mechanisms.rows import BoundedRows, TwoWayRows
from isogym.backends.fused.engine.mechanisms.weights import line_weights
from isogym.backends.fused.engine.solver import Rows, solve_once
from isogym.backends.fused.engine.stages import Stages
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Records


class Mechanisms:
    """`kinds` are its rows for the solver."""

    def __init__(
        self, trace: Trace, layout: Layout, kinematics: Kinematics, joints: Records, carried: Carried, stages: Stages
    ) -> None:
        self._trace, self._layout, self._lines = trace, layout, Lines(trace, layout, kinematics, joints)
        self.forces = Forces(trace, layout, self._lines, stages)
        self.kinds: list[TwoWayRows | BoundedRows] = []
        weights = [*map(line_weights, layout.by_env)]
        dampers = 0 if trace.island.damps_afterwards else len(layout.dampers)
        if layout.bounds:
            self.kinds.append(BoundedRows(trace, layout, self._lines, weights, carried))
        if layout.couplings or dampers:
            self.kinds.append(two_way := TwoWayRows(trace, self._lines, len(layout.couplings) + dampers))
            if layout.couplings:
                two_way.add_equalities(layout, weights)
            if dampers:
                two_way.add_dampers(layout, self.forces)

    def damp(self, factor: Factor, changes: Records) -> None:
        """Add the damping that spans several joints to a factor whose velocity is to correct these changes."""
        trace, layout = self._trace, self._layout
        if layout.dampers:
            dampers = TwoWayRows(trace, self._lines, len(layout.dampers))
            dampers.add_dampers(
                layout, self.forces, lambda line: self._lines.rate(line, changes, lambda frame: changes[frame].twist)
            )
            dampers.take_rows(rows := Rows(trace, factor, dampers.capacity, dampers.usual, 0))
            solve_once(trace, rows, dampers)
