"""The forces that depend on how the step ends: implicit damping, limits, couplings and dry friction.

The engine holds a force through its step, and takes no constraint of ours. So the step is solved here first, with the
last step's `outside` force in place of all that the engine will add, and the engine is given the lines' part of the
result. That is exact while the outside force holds, and so at rest. A change in it is met one step late.
"""

import warp as wp

from isogym.assets import MechanismState
from isogym.backends.physx.forces.coordinates import Coordinates
from isogym.backends.physx.forces.lines import Lines, along, exert

_SWEEPS = 8
Polynomial = wp.types.vector(5, float)


@wp.struct
class Row:
    """It keeps a line's length, less a polynomial of a leader's, within `span`, by MuJoCo's soft constraint."""

    line: int
    span: wp.vec2
    """Both ends are alike for a coupling, and for friction."""
    most_force: float
    stiffness: float
    damping: float
    """Of the acceleration that it asks for, 1/s² and 1/s."""
    softness: float
    """How much it yields, as a share of the line's inverse inertia."""
    equality: int
    leader: int
    """Each is -1 for none."""
    leader_origin: float
    coefficients: Polynomial  # type: ignore[valid-type]


@wp.struct
class RowState:
    row: int
    slope: float
    """Of its polynomial."""
    target: float
    response: float
    bounds: wp.vec2
    force: float


@wp.struct
class Solver:
    rows: wp.array[Row]
    acting: wp.array2d[RowState]
    responses: wp.array3d[float]
    """The accelerations under a unit force of each acting row."""
    acceleration: wp.array2d[float]
    scratch: wp.array2d[float]
    dt: float


@wp.func(inline=True)
def _factor(env: int, matrix: wp.array3d[float]) -> None:
    """Cholesky's, in its lower triangle."""
    for row in range(matrix.shape[1]):
        for column in range(row + 1):
            rest = float(matrix[env, row, column])
            for inner in range(column):
                rest -= matrix[env, row, inner] * matrix[env, column, inner]
            if column < row:
                matrix[env, row, column] = rest / matrix[env, column, column]
            else:
                matrix[env, row, row] = wp.sqrt(wp.max(rest, 1e-7 * matrix[env, row, row] + 1e-20))


@wp.func
def _substitute(env: int, factor: wp.array3d[float], values: wp.array2d[float]) -> None:
    """From forces to accelerations, in place."""
    size = factor.shape[1]
    for row in range(size):
        rest = float(values[env, row])
        for inner in range(row):
            rest -= factor[env, row, inner] * values[env, inner]
        values[env, row] = rest / factor[env, row, row]
    for row in range(size - 1, -1, -1):
        rest = float(values[env, row])
        for inner in range(row + 1, size):
            rest -= factor[env, inner, row] * values[env, inner]
        values[env, row] = rest / factor[env, row, row]


@wp.func(inline=True)
def _add_damping(env: int, system: Coordinates, lines: Lines, dt: float) -> None:
    for line in range(lines.length.shape[1]):
        inertia = lines.damping[env, line] * dt
        for entry in range(lines.start[line], wp.where(inertia > 0.0, lines.start[line + 1], 0)):
            for other in range(lines.start[line], entry + 1):
                row, column = lines.column[entry], lines.column[other]
                added = inertia * lines.jacobian[env, entry] * lines.jacobian[env, other]
                system.inertia[env, row, column] = system.inertia[env, row, column] + added


@wp.func
def _rate(env: int, lines: Lines, row: Row, slope: float, rates: wp.array2d[float]) -> float:
    rate = along(env, lines, row.line, rates)
    if row.leader >= 0:
        rate -= slope * along(env, lines, row.leader, rates)
    return rate


@wp.func
def _exert(env: int, lines: Lines, row: Row, slope: float, force: float, forces: wp.array2d[float]) -> None:
    exert(env, lines, row.line, force, forces)
    if row.leader >= 0:
        exert(env, lines, row.leader, -slope * force, forces)


@wp.func(inline=True)
def _list_rows(env: int, system: Coordinates, lines: Lines, solver: Solver, state: MechanismState) -> int:
    """Returns how many act."""
    count = int(0)
    for index in range(solver.rows.shape[0]):
        row, own = solver.rows[index], RowState()
        polynomial, slope, argument = float(0.0), float(0.0), float(0.0)
        if row.leader >= 0:
            argument = lines.length[env, row.leader] - row.leader_origin
        for power in range(4, -1, -1):
            slope = slope * argument + polynomial
            polynomial = polynomial * argument + row.coefficients[power]
        value = lines.length[env, row.line] - polynomial
        error, is_limit = value - wp.clamp(value, row.span[0], row.span[1]), row.span[0] < row.span[1]
        acts = error != 0.0 or not is_limit
        if row.equality >= 0:
            acts = state.equality_active[env, row.equality] != 0.0
        if acts:
            for column in range(solver.scratch.shape[1]):
                solver.scratch[env, column] = 0.0
            _exert(env, lines, row, slope, 1.0, solver.scratch)
            _substitute(env, system.inertia, solver.scratch)
            for column in range(solver.scratch.shape[1]):
                solver.responses[env, count, column] = solver.scratch[env, column]
            own.row = index
            own.slope = slope
            own.target = -row.stiffness * error - row.damping * _rate(env, lines, row, slope, system.velocity)
            own.response = _rate(env, lines, row, slope, solver.scratch)
            own.bounds = wp.vec2(
                wp.where(is_limit and error < 0.0, 0.0, -row.most_force),
                wp.where(is_limit and error > 0.0, 0.0, row.most_force),
            )
            solver.acting[env, count] = own
            count += wp.where(own.response > 1e-12, 1, 0)
    return count


@wp.func(inline=True)
def solve_step(env: int, system: Coordinates, lines: Lines, solver: Solver, state: MechanismState) -> None:
    _add_damping(env, system, lines, solver.dt)
    _factor(env, system.inertia)
    acceleration = solver.acceleration
    for column in range(acceleration.shape[1]):
        acceleration[env, column] = (
            system.force[env, column] + system.of_joints[env, column] + system.outside[env, column]
        )
    _substitute(env, system.inertia, acceleration)
    count = _list_rows(env, system, lines, solver, state)
    for turn in range(count * _SWEEPS):
        own = solver.acting[env, turn % count]
        row = solver.rows[own.row]
        lack = (own.target - _rate(env, lines, row, own.slope, acceleration)) / own.response
        force = wp.clamp((own.force + lack) / (1.0 + row.softness), own.bounds[0], own.bounds[1])
        for column in range(acceleration.shape[1]):
            change = solver.responses[env, turn % count, column] * (force - own.force)
            acceleration[env, column] = acceleration[env, column] + change
        own.force = force
        solver.acting[env, turn % count] = own
    for index in range(count):
        own = solver.acting[env, index]
        _exert(env, lines, solver.rows[own.row], own.slope, own.force, system.force)
    for line in range(lines.length.shape[1]):
        speedup = along(env, lines, line, acceleration) * solver.dt
        exert(env, lines, line, -lines.damping[env, line] * speedup, system.force)
