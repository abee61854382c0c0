"""The memory of a scene's lines, and the calls that go around an engine's step."""

import itertools
from typing import Any, NamedTuple

import warp as wp

from isogym.assets import BaseArticulation
from isogym.assets.joint_space import make_joint_space, update_joint_space
from isogym.backends.physx.forces import coordinates
from isogym.backends.physx.forces.implicit import Row, RowState, Solver, solve_step
from isogym.backends.physx.forces.laws import Law, Motor, apply_laws
from isogym.backends.physx.forces.layout import Layout
from isogym.backends.physx.forces.lines import Lines, Piece, measure_lines
from isogym.sim import ProxyArray, Simulation
from isogym.sim.arrays import Saved, records, saved_fields, table


class _Member(NamedTuple):
    first: int
    roots: int
    first_body: int
    space: Any
    """A `JointSpace`, where the lines need one."""


class LineForces:
    """Call `issue_forces` after the robots' drives, add `on(robot)` to the step, and then call `issue_reports`."""

    def __init__(self, sim: Simulation, dt: float) -> None:
        """`dt` is the engine's step, s."""
        self._sim, self.dt, layout = sim, dt, Layout(sim.model, dt)
        self._members: dict[BaseArticulation, _Member] = {}
        self._system = system = coordinates.Coordinates()
        self._lines: Any = None
        self._solver: Any = None
        if not layout.lines:
            return
        size, device = len(layout.joints), sim.device
        self._force = self._allocate(system, size, "position", "velocity", "driven", "force")
        system.bounds, system.lifts = table(layout.bounds(), wp.vec2, device), table(layout.lifts(), float, device)
        has_geometry = layout.is_implicit or layout.pieces or any(layout.lifts())
        for index in layout.robots:
            robot = sim.articulations[index]
            space = _joint_space(robot) if has_geometry else None
            roots = 0 if robot.is_fixed_base else 6
            self._members[robot] = _Member(layout.first_column[index], roots, layout.first_body[index], space)
        if has_geometry:
            self._allocate(system, len(layout.chains), "poses", dtype=wp.transform)
            self._allocate(system, size, "axes", dtype=wp.spatial_vector)
            moves = [[column in chain for column in range(size)] for chain in layout.chains]
            system.owner = table(layout.owners, int, device)
            system.moves = table(moves or [[]], bool, device).reshape((len(moves), size)) if size else None
        self._lines = self._make_lines(layout)
        self._laws = records(Law, layout.laws(), device)
        self._motors = records(Motor, [motor for line in layout.lines for motor in line.motors], device)
        if layout.is_implicit and size:
            self._solver = self._make_solver(layout)

    def _allocate(self, struct: Any, width: int, *names: str, dtype: Any = wp.float32) -> ProxyArray:
        """Returns the last."""
        for name in names:
            array = self._sim.zeros(width, dtype=dtype)
            setattr(struct, name, array.warp)
        return array

    def _make_lines(self, layout: Layout) -> Any:
        lines, device = Lines(), self._sim.device
        entries = [entry for line in layout.lines for entry in sorted(line.ratios.items())]
        lines.start = table([0, *itertools.accumulate(len(line.ratios) for line in layout.lines)], int, device)
        lines.column = table([column for column, _ in entries], int, device)
        lines.ratio = table([ratio for _, ratio in entries], float, device)
        lines.pieces = records(Piece, layout.pieces, device)
        self._allocate(lines, len(entries), "jacobian")
        self._allocate(lines, len(layout.lines), "length", "velocity", "damping")
        return lines

    def _make_solver(self, layout: Layout) -> Any:
        sim, solver, size, count = self._sim, Solver(), len(layout.joints), len(layout.rows)
        self._system.inertia, solver.responses = sim.zeros(size, size).warp, sim.zeros(count, size).warp
        self._allocate(self._system, size, "of_joints", "outside")
        self._allocate(solver, size, "acceleration", "scratch")
        solver.acting = wp.empty((sim.num_envs, count), RowState, device=sim.device)
        solver.rows, solver.dt = records(Row, layout.rows, sim.device), self.dt
        return solver

    def on(self, robot: BaseArticulation) -> ProxyArray | None:
        """`[N, D]`: the force on each coordinate of its mass matrix, if any line acts on it."""
        if (member := self._members.get(robot)) is None or not (size := member.roots + robot.num_joints):
            return None
        return ProxyArray.from_torch(self._force.torch[:, member.first : member.first + size])

    def issue_forces(self) -> None:
        """It also advances the activations, and fills in the rest of `sim.mechanisms`."""
        if self._lines is None:
            return
        run, system, state = self._sim.dispatcher.run, self._system, self._sim.mechanisms.state
        for robot, (first, roots, first_body, space) in self._members.items():
            run(coordinates.gather_state, robot.state, system, first, roots)
            if space is not None:
                run(update_joint_space, robot.state, self._sim.origins, robot.data.tree, space, standalone=True)
                run(coordinates.gather_geometry, robot.state, space, system, first, first_body)
            if self._solver is not None:
                run(coordinates.gather_inertia, robot.state, space, system, first, roots, self.dt)
        run(measure_lines, system, self._lines, standalone=True)
        run(apply_laws, system, self._lines, self._laws, self._motors, state, standalone=True)
        if self._solver is not None:
            run(solve_step, system, self._lines, self._solver, state, standalone=True)

    def issue_reports(self) -> None:
        """Once the robots have their new state. It adds the actuators' part to each `applied_effort`."""
        run, system = self._sim.dispatcher.run, self._system
        for robot, (first, roots, _, space) in self._members.items():
            run(coordinates.report_efforts, robot.state, system, first + roots)
            if self._solver is not None:
                run(coordinates.measure_outside, robot.state, space, system, first, roots, self.dt)

    def issue_reset(self, robot: BaseArticulation, envs: ProxyArray) -> None:
        if self._solver is not None and (member := self._members.get(robot)):
            end = member.first + member.roots + robot.num_joints
            self._sim.dispatcher.run(coordinates.forget_outside, self._system, member.first, end, where=envs)

    def saved_arrays(self) -> Saved:
        return saved_fields(self._system, "outside")


def _joint_space(robot: BaseArticulation) -> Any:
    """Its `gravity_compensation_forces` are those of the bodies' own compensation."""
    space, _ = make_joint_space(robot.sim, robot.model)
    shares = [body.has_gravity * body.gravity_compensation for body in robot.model.bodies]
    space.weight_share = table(shares, float, robot.device)
    return space
