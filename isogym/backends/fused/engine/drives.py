"""What each joint's drive, spring and damping do over a step, and the bounds that the solver must keep.

An implicit drive's effort is `clamp(wanted - slope Δv)`. Within its limit, the slope joins the mass matrix, as in
MuJoCo's `implicitfast`. Saturated, it gives its limit, and a row takes back what would overshoot within the step.
"""

from dataclasses import dataclass

from isogym.assets.drives import LIGHT
from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Cell, Value, clamp, maximum, minimum, reciprocal, select

_NEARLY = 0.7
"""The share of its velocity limit past which a joint gets a row for it."""


@dataclass(frozen=True)
class Effort:
    """Of one joint, for one step."""

    computed: Value
    """What the actuator asks for."""
    wanted: Value
    applied: Value
    limit: Value
    slope: Value
    implicit_damping: Value
    may_overshoot: Value
    top_speed: Value
    may_reach_top_speed: Value


def _inertias(island: Island) -> list[list[float]]:
    masses = (island.models[joint.robot].bodies[joint.part.body].mass for joint in island.joints)
    felt = (inertia for robot in island.robots for inertia in robot.weights.joints)
    return [[0.5 * inertia, 1 / max(mass, 1e-30), float(mass == 0)] for inertia, mass in zip(felt, masses, strict=True)]


class Drives:
    def __init__(self, trace: Trace, carried: Carried) -> None:
        island, table = trace.island, trace.table
        drives = [drive for robot in island.robots for drive in robot.drives]
        self._trace, self.is_implicit = trace, table(drive.is_implicit for drive in drives)
        self._light = table(1.0 if drive.is_stabilized else LIGHT for drive in drives)
        self._column = table(column + 1 for column in carried.drives.values())
        self._top_speed = table(drive.top_speed for drive in drives)
        self._body = table(joint.part.body for joint in island.joints)
        self._inertia = trace.table_by_env(_inertias, folds=False)

    def last_inertia(self, joint: Value) -> Cell:
        """What the joint moved in the last step, with those beyond it giving way. It is zero after a reset."""
        return self._trace.carried.at(self._column[joint])

    def _from_actuator(self, joint: Value) -> list[Value]:
        """Its computed and applied efforts. The lead robot's are an argument, with a row for each lane's joint."""
        trace, code = self._trace, self._trace.code
        robot, index = trace.robot_and_index(joint)
        is_lead = trace.is_lead(robot)
        row = select(is_lead, joint // code.target.threads, 0)
        return [
            select(is_lead, code.entry("drives", row, part), trace.state(field, robot).value(index))
            for part, field in enumerate(("computed_effort", "applied_effort"))
        ]

    def effort(self, joint: Value) -> Effort:
        trace, dt, is_implicit = self._trace, self._trace.dt, self.is_implicit[joint]
        robot, index = trace.robot_and_index(joint)
        rate, stiffness, damping, armature, limit, speed_limit = (
            trace.state(f"joint_{field}", robot).value(index)
            for field in ("vel", "stiffness", "damping", "armature", "effort_limits", "vel_limits")
        )
        computed, explicit = self._from_actuator(joint)
        # Half of what it feels at rest shrinks with its link's mass. An arm that points up may feel far less.
        half, per_mass, is_massless = self._inertia[joint]
        lightness = minimum(trace.state("body_mass", robot).value(self._body[joint]) * per_mass + is_massless, 1.0)
        last = self.last_inertia(joint).get()
        least = armature + minimum(half * lightness, 0.5 * last)
        inertia = select(last > 0.0, least, armature + half * lightness)
        # An explicit spring needs dt² k < dt d + m. Past that, its excess acts at the step's end, as a damping.
        excess = maximum(dt * stiffness - damping - inertia * reciprocal(dt), 0.0)
        wanted, slope = computed - excess * rate, damping + excess
        applied = select(is_implicit, clamp(wanted, -limit, limit), explicit)
        implicit_damping = select(is_implicit & (abs(wanted) < limit), slope, 0.0)
        is_light = (slope * dt > inertia * self._light[joint]) | ((slope * dt > inertia) & (slope * abs(rate) > limit))
        may_overshoot = is_implicit & (abs(wanted) >= limit) & is_light & (limit > 0.0)

        top_speed = speed_limit * self._top_speed[joint]
        foreseen = rate + dt * applied * reciprocal(least + dt * implicit_damping + 1e-20)
        may_reach = (self._top_speed[joint] > 0.0) & (maximum(abs(rate), abs(foreseen)) > _NEARLY * top_speed)
        return Effort(computed, wanted, applied, limit, slope, implicit_damping, may_overshoot, top_speed, may_reach)
