"""Lines: the lengths that tendons, actuators and couplings act along, with their velocities and Jacobians."""

import warp as wp

from isogym.backends.physx.forces.coordinates import Coordinates
from isogym.math.device import quat_from_rotation_vector, rotation_vector_from_quat

STRETCH, SITE, OFFSET, CRANK, TURN_IN_PARENT, SWING = range(6)


@wp.struct
class Piece:
    """A part of a line that changes with the pose. It lies between two frames, each on a body, or on -1, the world."""

    kind: int
    line: int
    first_body: int
    first: wp.transform
    second_body: int
    second: wp.transform
    gear: wp.spatial_vector
    """A stretch's share of its length, a crank's rod, or an actuator's gear."""


@wp.struct
class Lines:
    """A line's Jacobian is sparse: its entries run from `start[line]` to the next line's."""

    start: wp.array[int]
    column: wp.array[int]
    ratio: wp.array[float]
    """The constant part of each entry."""
    pieces: wp.array[Piece]
    jacobian: wp.array2d[float]
    length: wp.array2d[float]
    velocity: wp.array2d[float]
    damping: wp.array2d[float]
    """How the force along it falls with its velocity."""


@wp.func(inline=True)
def along(env: int, lines: Lines, line: int, rates: wp.array2d[float]) -> float:
    """The line's rate, at these of the coordinates."""
    total = float(0.0)
    for entry in range(lines.start[line], lines.start[line + 1]):
        total += lines.jacobian[env, entry] * rates[env, lines.column[entry]]
    return total


@wp.func(inline=True)
def exert(env: int, lines: Lines, line: int, force: float, forces: wp.array2d[float]) -> None:
    """Add a force along the line to these of the coordinates."""
    for entry in range(lines.start[line], lines.start[line + 1]):
        forces[env, lines.column[entry]] = forces[env, lines.column[entry]] + lines.jacobian[env, entry] * force


@wp.func(inline=True)
def _placed(env: int, system: Coordinates, body: int, pose: wp.transform) -> wp.transform:
    if body < 0:
        return pose
    return system.poses[env, body] * pose


@wp.func
def _add_wrench(
    env: int, system: Coordinates, lines: Lines, line: int, body: int, point: wp.vec3, force: wp.vec3, torque: wp.vec3
) -> None:
    for entry in range(lines.start[line], wp.where(body < 0, 0, lines.start[line + 1])):
        column = lines.column[entry]
        if system.moves[body, column]:
            arm = point - system.poses[env, system.owner[column]].p
            work = wp.dot(system.axes[env, column], wp.spatial_vector(force, torque + wp.cross(arm, force)))
            lines.jacobian[env, entry] = lines.jacobian[env, entry] + work


@wp.func(inline=True)
def _between_frames(env: int, system: Coordinates, lines: Lines, piece: Piece) -> float:
    """Adds to its line's Jacobian, and returns its length."""
    first = _placed(env, system, piece.first_body, piece.first)
    second = _placed(env, system, piece.second_body, piece.second)
    between, reaction = first.p - second.p, wp.transform_get_translation(second)
    force, torque, length = wp.vec3(), wp.vec3(), float(0.0)
    if piece.kind == STRETCH:
        force = wp.normalize(between) * piece.gear[0]
        length = wp.dot(force, between)
    elif piece.kind == CRANK:
        force = wp.quat_rotate(second.q, wp.vec3(0.0, 0.0, 1.0))
        length = wp.dot(between, force)
        across = between - force * length
        rest = wp.sqrt(wp.max(piece.gear[0] * piece.gear[0] - wp.length_sq(across), 0.0))
        length -= rest
        reaction = first.p
        if rest > 0.0:
            force += across / rest
    else:
        axes = wp.where(piece.kind == SITE, first.q, second.q)
        force = wp.quat_rotate(axes, wp.spatial_top(piece.gear))
        torque = wp.quat_rotate(axes, wp.spatial_bottom(piece.gear))
        if piece.kind == OFFSET:
            turn = rotation_vector_from_quat(wp.quat_inverse(second.q) * first.q)
            length = wp.dot(force, between) + wp.dot(wp.spatial_bottom(piece.gear), turn)
    _add_wrench(env, system, lines, piece.line, piece.first_body, first.p, force, torque)
    _add_wrench(env, system, lines, piece.line, piece.second_body, reaction, -force, -torque)
    return length


@wp.func(inline=True)
def _on_ball(env: int, system: Coordinates, lines: Lines, piece: Piece) -> float:
    """The same for a line whose entries are a ball's three."""
    entry, angles = lines.start[piece.line], wp.vec3()
    for axis in range(3):
        angles[axis] = system.position[env, lines.column[entry + axis]]
    gear = wp.where(piece.kind == SWING, wp.normalize(angles), wp.spatial_top(piece.gear))
    in_child = wp.quat_rotate_inv(quat_from_rotation_vector(angles), gear)
    for axis in range(3):
        lines.jacobian[env, entry + axis] = in_child[axis]
    return wp.dot(angles, gear)


@wp.func(inline=True)
def measure_lines(env: int, system: Coordinates, lines: Lines) -> None:
    for entry in range(lines.column.shape[0]):
        lines.jacobian[env, entry] = lines.ratio[entry]
    for line in range(lines.length.shape[1]):
        lines.length[env, line] = along(env, lines, line, system.position)
    for index in range(lines.pieces.shape[0]):
        piece, length = lines.pieces[index], float(0.0)
        if piece.kind >= TURN_IN_PARENT:
            length = _on_ball(env, system, lines, piece)
        else:
            length = _between_frames(env, system, lines, piece)
        lines.length[env, piece.line] = lines.length[env, piece.line] + length
    for line in range(lines.length.shape[1]):
        lines.velocity[env, line] = along(env, lines, line, system.velocity)
