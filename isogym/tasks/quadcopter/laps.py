"""The command that leads a robot round a course, and referees its lap."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.configs import configclass
from isogym.configs.checks import require_non_negative
from isogym.envs.managers.commands import NEVER, CommandTerm, CommandTermCfg
from isogym.errors import ConfigError
from isogym.model import ArticulationModel
from isogym.model.reshaping import rest_poses
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved
from isogym.tasks.quadcopter.cfg import set_commanded_vector
from isogym.tasks.quadcopter.course import Course, course_of, distance_to_frame, off_centre

SHARE_FLOWN, HAS_MISSED, HAS_HIT = range(3)
_LEAST_STRIDE, _MOST_STRIDES = 0.002, 256


@configclass
class LapCommandCfg(CommandTermCfg):
    """In the root's frame: a direction to fly in, then the centre and the axis of each of the next two gates.

    The direction is toward the point of the next gate's axis that is about half as far from that gate as the robot is.
    A lap begins with the gate after the nearest. Its errors are the share of the gates passed, and two flags.
    """

    class_type = f"{__name__}:LapCommand"
    resampling_time_range = NEVER
    course_name: str = "course"
    radius: float | None = None
    """The robot hits a gate when a ball of this size about its root does, m. None holds all its colliders."""

    def check(self) -> None:
        super().check()
        require_non_negative(radius=self.radius)


@wp.struct
class Laps:
    first_gate: wp.array[int]
    gates_passed: wp.array[int]
    last_position: wp.array[wp.vec3]
    radius: float


@wp.func(inline=True)
def _gate_ahead(env: int, laps: Laps, course: Course, ahead: int) -> wp.transform:
    return course.gates[(laps.first_gate[env] + laps.gates_passed[env] + ahead) % course.gates.shape[0]]


@wp.func(inline=True)
def _begin(env: int, robot: ArticulationState, course: Course, laps: Laps) -> None:
    position, nearest = robot.root_pose[env].p, int(0)
    for gate in range(1, course.gates.shape[0]):
        if wp.length_sq(course.gates[gate].p - position) < wp.length_sq(course.gates[nearest].p - position):
            nearest = gate
    laps.first_gate[env] = nearest + 1
    laps.gates_passed[env] = 0
    laps.last_position[env] = position


@wp.func(inline=True)
def _look(env: int, robot: ArticulationState, course: Course, laps: Laps, command: wp.array2d[float]) -> None:
    from_env = wp.transform_inverse(robot.root_pose[env])
    for ahead in range(2):
        gate = from_env * _gate_ahead(env, laps, course, ahead)
        axis = wp.quat_rotate(gate.q, wp.vec3(1.0, 0.0, 0.0))
        set_commanded_vector(env, command, 3 + 6 * ahead, gate.p)
        set_commanded_vector(env, command, 6 + 6 * ahead, axis)
        if ahead == 0:
            aim = gate.p + axis * (course.half_opening - 0.5 * wp.dot(gate.p, axis))
            set_commanded_vector(env, command, 0, wp.normalize(aim))


@wp.func(inline=True)
def _hits(gate: wp.transform, course: Course, start: wp.vec3, end: wp.vec3, radius: float) -> bool:
    """Whether the ball touches the frame on its way. Each stride is as long as the room that it has."""
    into, length, gone = wp.transform_inverse(gate), wp.length(end - start), float(0.0)
    origin, direction = wp.transform_point(into, start), wp.transform_vector(into, wp.normalize(end - start))
    for _ in range(_MOST_STRIDES):
        room = distance_to_frame(origin + direction * wp.min(gone, length), course) - radius
        if room <= 0.0 or gone + room >= length:
            return room <= 0.0
        gone += wp.max(room, _LEAST_STRIDE)
    return True


@wp.func(inline=True)
def _referee(env: int, robot: ArticulationState, course: Course, laps: Laps, errors: wp.array2d[float]) -> None:
    start, end, has_hit = laps.last_position[env], robot.root_pose[env].p, bool(False)
    for gate in range(course.gates.shape[0]):
        if _hits(course.gates[gate], course, start, end, laps.radius):
            has_hit = True
    into = wp.transform_inverse(_gate_ahead(env, laps, course, 0))
    before, after = wp.transform_point(into, start), wp.transform_point(into, end)
    has_missed = bool(False)
    if after[0] >= 0.0 and not has_hit:
        crossing = wp.lerp(before, after, before[0] / (before[0] - after[0]))
        has_missed = not (before[0] < 0.0 and off_centre(crossing) < course.half_opening)
        laps.gates_passed[env] = laps.gates_passed[env] + wp.where(has_missed, 0, 1)
    laps.last_position[env] = end
    errors[env, SHARE_FLOWN] = float(laps.gates_passed[env]) / float(course.gates.shape[0])
    errors[env, HAS_MISSED] = float(has_missed)
    errors[env, HAS_HIT] = float(has_hit)


def _reach(model: ArticulationModel) -> float:
    """Of the colliders from the root's origin, with the joints at zero, or a little more."""
    if not model.shapes:
        raise ConfigError("The robot has no colliders to tell its size. Give the command a radius.")
    poses = rest_poses(model)
    return max(float(np.linalg.norm((poses[each.body] @ each.pose)[:3, 3])) + each.reach for each in model.shapes)


class LapCommand(CommandTerm):
    size, error_names = 15, ("share_flown", "has_missed", "has_hit")

    def __init__(self, cfg: LapCommandCfg, hooks: Any, path: str) -> None:
        super().__init__(cfg, hooks, path)
        self._course, self._laps = course_of(hooks.env, cfg.course_name), Laps()
        self.radius = self._laps.radius = _reach(self.asset.model) if cfg.radius is None else float(cfg.radius)
        if self.radius >= self._course.half_opening:
            raise ConfigError(
                f"A robot of radius {self.radius:.3g} m does not fit through gates with an opening of "
                f"{2 * self._course.half_opening:.3g} m. Widen the course's opening, or give the command a radius."
            )
        kinds = {"first_gate": wp.int32, "gates_passed": wp.int32, "last_position": wp.vec3}
        self.data = SimpleNamespace(**{name: self.sim.zeros(dtype=kind) for name, kind in kinds.items()})
        for name, array in vars(self.data).items():
            setattr(self._laps, name, array.warp)

    def saved_arrays(self) -> Saved:
        return super().saved_arrays() | vars(self.data)

    def issue_resample(self, envs: ProxyArray) -> None:
        self.run(_begin, self.asset.state, self._course, self._laps, where=envs)

    def issue_update(self, envs: ProxyArray | None) -> None:
        self.run(_look, self.asset.state, self._course, self._laps, self.command, where=envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self.run(_referee, self.asset.state, self._course, self._laps, self.errors)
        self.issue_update(None)
