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
    """What one joint's drive does over one step. Efforts are in N or N m."""

    computed: Value
    """What the actuator asks for."""
    wanted: Value
    """That, with the part of a stiff spring that is taken implicitly."""
    applied: Value
    """What the joint is given before the solver: `wanted`, within `limit`."""
    limit: Value
    slope: Value
    """How much the wanted effort falls for each unit of Δv."""
    implicit_damping: Value
    """The slope that joins the mass matrix. It is zero for a saturated or an explicit drive."""
    may_overshoot: Value
    """Whether it is saturated on a link so light that a row must take back the excess."""
    top_speed: Value
    may_reach_top_speed: Value
    """Whether it needs a row for its velocity limit."""


def _inertias(island: Island) -> list[list[float]]:
    """For each joint: half the inertia that it feels at rest, its link's inverse mass, and whether that has none."""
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
        """The inertia SᵀIS that the joint felt in the last step, with those beyond it free.

        It is zero after a reset.
        """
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
        # The joint's true inertia is known only after the factor, so a low estimate m serves. It is half of what the
        # joint feels at rest, less if this env's link is lighter than the file's, or half of the last step's if that is
        # less. An arm that points up feels far less than at rest.
        half, per_mass, is_massless = self._inertia[joint]
        lightness = minimum(trace.state("body_mass", robot).value(self._body[joint]) * per_mass + is_massless, 1.0)
        last = self.last_inertia(joint).get()
        least = armature + minimum(half * lightness, 0.5 * last)
        inertia = select(last > 0.0, least, armature + half * lightness)
        # With the stiffness k and the damping c, an explicit spring is stable while h² k < h c + m. Any excess of h k
        # acts on the velocity at the step's end, as a damping does. Ordinary gains have none, and match MuJoCo.
        excess = maximum(dt * stiffness - damping - inertia * reciprocal(dt), 0.0)
        wanted, slope = computed - excess * rate, damping + excess
        applied = select(is_implicit, clamp(wanted, -limit, limit), explicit)
        implicit_damping = select(is_implicit & (abs(wanted) < limit), slope, 0.0)
        # A saturated effort is constant over the step. Where h slope exceeds the inertia, it can carry the joint past
        # the speed at which the drive would stop pushing, and the joint then chatters between the two limits.
        is_light = (slope * dt > inertia * self._light[joint]) | ((slope * dt > inertia) & (slope * abs(rate) > limit))
        may_overshoot = is_implicit & (abs(wanted) >= limit) & is_light & (limit > 0.0)

        top_speed = speed_limit * self._top_speed[joint]
        foreseen = rate + dt * applied * reciprocal(least + dt * implicit_damping + 1e-20)
        may_reach = (self._top_speed[joint] > 0.0) & (maximum(abs(rate), abs(foreseen)) > _NEARLY * top_speed)
        return Effort(computed, wanted, applied, limit, slope, implicit_damping, may_overshoot, top_speed, may_reach)
