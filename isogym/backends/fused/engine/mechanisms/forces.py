"""The forces along the lines, and what they do to the joints, the floating roots and the bodies that stick."""

from typing import NamedTuple

import numpy as np

from isogym.backends.fused.engine.algebra import TINY, ZERO, cross, wrench_from
from isogym.backends.fused.engine.contacts import Contacts
from isogym.backends.fused.engine.joints import add_damping
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.mechanisms.actuators import Actuators
from isogym.backends.fused.engine.mechanisms.layout import Layout, Line
from isogym.backends.fused.engine.mechanisms.lines import Lines
from isogym.backends.fused.engine.stages import Stages
from isogym.backends.fused.engine.tables import Columns, Lists
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Records,
    Value,
    Variable,
    clamp,
    equal,
    maximum,
    reciprocal,
    rsqrt,
    select,
    variables,
    vector,
)
from isogym.model import Tendon


class _Law(NamedTuple):
    tendon: int
    stiffness: float
    slack: np.ndarray
    damping: float
    bounds: np.ndarray
    lift: float
    is_cable: bool
    """Whether its spring and damper only pull."""


class _Geared(NamedTuple):
    line: int
    ratio: float
    damped: float
    """What of the line's damping goes to this joint's diagonal."""
    is_direct: bool
    """Whether that is the damping of the joint's own actuators, which ends when they reach its bounds."""


class _Levered(NamedTuple):
    line: int
    slot: int


class _Carrier(NamedTuple):
    frame: int
    slides: bool = False
    bounds: np.ndarray = np.zeros(2)


class _Sticky(NamedTuple):
    line: int
    body: int


def _damper_share(spring: Value, drag: Value) -> Value:
    """The share of a cable's damping force that acts, so that its tension stays within 0 and 3 times the spring's.

    With the drag x, `x R / √(R² + x²)` saturates at ±R. Its slope with x is the cube of this share.
    """
    reach = spring * select(drag > 0.0, 2.0, 1.0)
    return reach * rsqrt(reach * reach + drag * drag + TINY)


class Forces:
    """`items` has each line's `passive` and `driven` force, and the `damping` by which they fall with its velocity."""

    def __init__(self, trace: Trace, layout: Layout, lines: Lines, stages: Stages) -> None:
        self._trace, self._layout, self._lines = trace, layout, lines
        self.items = Records(trace.code, len(layout.lines), 16, passive=float, driven=float, damping=float)
        actuators, laws = Actuators(trace, layout, stages), Columns(trace, map(self._law, layout.lines))
        for line, law in laws.spread():
            length, velocity, own = lines.items[line].length, lines.items[line].velocity, self.items[line]
            driven, damping = actuators.along(line, length, velocity, law.bounds)
            spring, drag = (length - clamp(length, *law.slack)) * law.stiffness, velocity * law.damping
            share = select(law.is_cable, _damper_share(spring, drag), 1.0)
            # A lift is among the loads already. It is taken back here, to be given within the actuators' bounds.
            own.passive = -(spring + drag * share) - law.lift
            own.driven, own.damping = driven + law.lift, damping + law.damping * (share * share * share)
            with trace.code.when(law.tendon >= 0):
                trace.mechanisms("tendon_length").at(law.tendon).set(length)
                trace.mechanisms("tendon_velocity").at(law.tendon).set(velocity)

    def _law(self, line: Line) -> _Law:
        own = self._layout.island.scene.tendons[line.tendon] if line.tendon >= 0 else Tendon("", "")
        slack, bounds = (np.array(each, float) for each in (own.spring_range, own.actuator_force_range))
        lift, is_cable = float(line.number in self._layout.lifts), bool(own.route and slack[0] == 0 < slack[1])
        return _Law(line.tendon, float(own.stiffness), slack, float(own.damping), bounds, lift, is_cable)

    def _gears(self) -> list[list[_Geared]]:
        """For each joint, the lines that are geared to it."""
        layout = self._layout
        gears: list[list[_Geared]] = [[] for _ in layout.island.joints]
        for line in filter(layout.exerts_force, layout.lines):
            for joint, ratio in line.gears:
                is_alone = joint in layout.damped_alone.get(line.number, ())
                gears[joint].append(_Geared(line.number, ratio, ratio * ratio * is_alone, line.tendon < 0))
        return gears

    def _levers(self) -> list[list[_Levered]]:
        """For each frame, the terms that it carries, unless it carries all of a line and they cancel."""
        layout = self._layout
        levers: list[list[_Levered]] = [[] for _ in range(layout.island.num_frames)]
        for line in filter(layout.exerts_force, layout.lines):
            chains = [layout.chain(term.frame) for term in line.terms]
            for term, chain in zip(line.terms, chains, strict=True):
                for frame in layout.lifts.get(line.number, chain):
                    if not (line.is_internal and all(frame in each for each in chains)):
                        levers[frame].append(_Levered(line.number, term.slot))
        return levers

    def apply(self, joints: Records, kinematics: Kinematics, loads: Loads) -> None:
        """Adds the lines' forces to the joints' and the roots'.

        They go joint by joint, and not as wrenches on frames, since a joint may bound the sum of what actuators give
        it.
        """
        trace, layout, island, levers = self._trace, self._layout, self._trace.island, self._levers()
        geared, levered = Lists(trace, self._gears()), Lists(trace, levers)
        carriers = (
            _Carrier(number, joint.part.kind == "prismatic", np.array(joint.part.actuator_force_range, float))
            for number, joint in enumerate(island.joints)
        )
        for joint, carrier in Columns(trace, carriers).spread():
            sums, frame, own = variables(trace.code, [0.0] * 4), kinematics.frames[joint], joints[joint]
            for line, ratio, damped, is_direct in geared.of(joint):
                force, dampings = self.items[line], select(is_direct, vector([0.0, damped]), vector([damped, 0.0]))
                sums.add([force.passive * ratio, force.driven * ratio, *(dampings * force.damping)])
            axis = frame.rotation[2::3]
            motion = select(carrier.slides, vector([*axis, *ZERO]), vector([*cross(frame.position, axis), *axis]))
            for line, slot in levered.of(joint, folds=False):
                arm = motion @ self._lines.slots[slot].wrench
                sums.add([self.items[line].passive * arm, self.items[line].driven * arm, 0.0, 0.0])
            passive, wanted, damping, direct = sums.get()
            own.actuated = driven = clamp(wanted, *carrier.bounds) if layout.actuators else 0.0
            own.force = own.force + passive + driven
            add_damping(trace, own, damping + select(equal(driven, wanted), direct, 0.0))
        roots = [trace.num_joints + robot for robot in island.floating]
        for _, (root, *_) in Columns(trace, (_Carrier(each) for each in roots if levers[each])).spread():
            total = variables(trace.code, loads.frames[root].wrench)
            for line, slot in levered.of(root, folds=False):
                total.add(self._lines.slots[slot].wrench * (self.items[line].passive + self.items[line].driven))
            loads.frames[root].wrench = total.get()

    def adhere(self, contacts: Contacts, kinematics: Kinematics, loads: Loads) -> None:
        """A body's pull is shared equally among its contacts, along their normals."""
        code, sticky = (
            self._trace.code,
            Columns(self._trace, (_Sticky(*each) for each in self._layout.adhesions.items())),
        )

        def is_on(body: Value, contact: Value) -> Value:
            first, second = contacts.sides(contacts.items[contact])
            return equal(first.body, body) | equal(second.body, body)

        with code.alone():
            for each in code.loop(0, len(sticky.rows), unroll=False):
                (line, body), count = sticky[each], Variable(code)
                for index in code.loop(0, contacts.count()):
                    count.add(select(is_on(body, index), 1.0, 0.0))
                pull = self.items[line].driven * reciprocal(maximum(count.get(), 1.0))
                for index in code.loop(0, contacts.count()):
                    own = contacts.items[index]
                    first, second = contacts.sides(own)
                    theirs = own.point + contacts.between_origins(first, second)
                    for side, point, force in ((first, own.point, -pull), (second, theirs, pull)):
                        with code.when(is_on(body, index) & (side.frame >= 0)):
                            arm, frame = point - kinematics.frames[side.frame].position, loads.frames[side.frame]
                            frame.wrench = frame.wrench + wrench_from(arm, vector([*(own.normal * force), *ZERO]))
