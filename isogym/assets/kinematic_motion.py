"""The velocity of a kinematic body that is given only poses, so that it carries what rests on it.

A pose may also be written to put the body elsewhere, which must throw nothing off it. So a move counts as motion only
if it continues the one before: it follows soon, with no reset between, and at an acceleration that a machine can have.
"""

import warp as wp

from isogym.assets.state import ArticulationState
from isogym.math.device import rotation_vector_from_quat
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import Saved, saved_fields

_LONGEST_PAUSE = 0.11
"""Between two moves of one motion, s. A policy at 10 Hz is within it."""
_MOST_ACCELERATION, _MOST_ANGULAR_ACCELERATION = 100.0, 1000.0
"""m/s² and rad/s²."""


@wp.struct
class _Moves:
    pose: wp.array[wp.transform]
    last: wp.array[wp.spatial_vector]
    """The shift of the centre of mass, then the turn as a rotation vector."""
    velocity: wp.array[wp.spatial_vector]
    steps: wp.array[wp.vec2i]
    """Since the last move, or zero after a reset. Then those for which `velocity` still holds."""
    is_lent: wp.array[wp.bool]


@wp.func(inline=True)
def _lend_velocity(env: int, robot: ArticulationState, moves: _Moves, dt: float) -> None:
    pose, before, centre = robot.root_pose[env], moves.pose[env], robot.body_com_pos_b[env, 0]
    since, left = moves.steps[env][0], wp.max(moves.steps[env][1] - 1, 0)
    never = int(_LONGEST_PAUSE / dt) + 2
    if since == 0:
        since = never
    elif not (pose == before):  # noqa: SIM201  (Warp has no != for poses)
        shift = wp.transform_point(pose, centre) - wp.transform_point(before, centre)
        move = wp.spatial_vector(shift, rotation_vector_from_quat(pose.q * wp.quat_inverse(before.q)))
        seconds = float(since) * dt
        change = (move - moves.last[env]) / (seconds * seconds)
        is_smooth = wp.length(wp.spatial_top(change)) < _MOST_ACCELERATION
        is_smooth = is_smooth and wp.length(wp.spatial_bottom(change)) < _MOST_ANGULAR_ACCELERATION
        left = wp.where(since < never and is_smooth, since, 0)  # the next pose is expected after as many steps
        moves.last[env] = move
        moves.velocity[env] = move / seconds
        since = 0
    moves.pose[env] = pose
    moves.steps[env] = wp.vec2i(wp.min(since + 1, never), left)
    moves.is_lent[env] = left > 0 and wp.length_sq(robot.root_velocity[env]) == 0.0
    if moves.is_lent[env]:
        robot.root_velocity[env] = moves.velocity[env]


@wp.func(inline=True)
def _take_back(env: int, robot: ArticulationState, moves: _Moves) -> None:
    if moves.is_lent[env]:
        robot.root_velocity[env] = wp.spatial_vector()


@wp.func(inline=True)
def _forget(env: int, moves: _Moves) -> None:
    moves.steps[env] = wp.vec2i()


class KinematicMotion:
    """For the length of each physics step, a body whose `root_velocity` is zero has that of its poses."""

    def __init__(self, sim: SimulationContext, state: ArticulationState) -> None:
        self._run, self._moves = sim.dispatcher.run, _Moves()
        moves = self._moves
        moves.last, moves.velocity = (sim.zeros(dtype=wp.spatial_vector).warp for _ in range(2))
        moves.pose, moves.steps, moves.is_lent = (
            sim.zeros(dtype=each).warp for each in (wp.transform, wp.vec2i, wp.bool)
        )
        sim.before_step.append(lambda: self._run(_lend_velocity, state, moves, float(sim.cfg.dt)))
        sim.after_step.append(lambda: self._run(_take_back, state, moves))

    def issue_reset(self, envs: ProxyArray) -> None:
        self._run(_forget, self._moves, where=envs)

    def saved_arrays(self) -> Saved:
        return saved_fields(self._moves, "pose", "last", "velocity", "steps")
