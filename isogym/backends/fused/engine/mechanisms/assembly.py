"""Joins the lines, their forces and their rows into the one object that the step calls."""

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.mechanisms.forces import Forces
from isogym.backends.fused.engine.mechanisms.layout import Layout
from isogym.backends.fused.engine.mechanisms.lines import Lines
from isogym.backends.fused.engine.mechanisms.rows import BoundedRows, TwoWayRows
from isogym.backends.fused.engine.solver import Rows, solve_once
from isogym.backends.fused.engine.stages import Stages
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Records


class Mechanisms:
    """Measures the lines and finds their `forces`. `kinds` are their blocks of rows, for the solver."""

    def __init__(
        self, trace: Trace, layout: Layout, kinematics: Kinematics, joints: Records, carried: Carried, stages: Stages
    ) -> None:
        self._trace, self._layout, self._lines = trace, layout, Lines(trace, layout, kinematics, joints)
        self.forces = Forces(trace, layout, self._lines, stages)
        self.kinds: list[TwoWayRows | BoundedRows] = []
        dampers = 0 if trace.island.damps_afterwards else len(layout.dampers)
        if layout.bounds:
            self.kinds.append(BoundedRows(trace, layout, self._lines, carried))
        if count := len(layout.couplings) + len(layout.inertias) + dampers:
            self.kinds.append(two_way := TwoWayRows(trace, self._lines, count))
            if layout.couplings:
                two_way.add_equalities(layout)
            if layout.inertias:
                two_way.add_inertias(layout, drifts=True)
            if dampers:
                two_way.add_dampers(layout, self.forces)

    def damp(self, factor: Factor, changes: Records) -> None:
        """Add the damping and the armature of lines to a factor whose velocity is to correct these changes."""
        trace, layout = self._trace, self._layout
        if count := len(layout.dampers) + len(layout.inertias):
            dampers = TwoWayRows(trace, self._lines, count)
            if layout.inertias:
                dampers.add_inertias(layout, drifts=False)
            if layout.dampers:
                dampers.add_dampers(
                    layout, self.forces, lambda line: self._lines.rate(line, changes, lambda each: changes[each].twist)
                )
            dampers.take_rows(rows := Rows(trace, factor, dampers.capacity, dampers.usual, 0))
            solve_once(trace, rows, dampers)
