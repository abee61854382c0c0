"""What sensors read of a step: the contact forces on bodies, and the wrenches that joints carry."""

import numpy as np

from isogym.backends.fused.engine.algebra import ZERO, constant, cross, twist_at, unpacked, wrench_from
from isogym.backends.fused.engine.contacts import Contacts, Side
from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Array, Records, Value, reciprocal, variables, vector


def _subtree(island: Island, number: int) -> list[int]:
    """A body and all that it carries."""
    found, first = [number], island.first_body[island.bodies[number].robot]
    for other in range(number + 1, first + len(island.models[island.bodies[number].robot].bodies)):
        found += [other] * (first + island.bodies[other].part.parent in found)
    return found


class Reports:
    """Writes the contact forces and joint wrenches that sensors have asked for, and no others."""

    def __init__(self, trace: Trace) -> None:
        self._trace, island = trace, trace.island
        shaped = {island.body_of(shape) for shape in island.shapes}
        numbered = [(number, body, island.robots[body.robot]) for number, body in enumerate(island.bodies)]
        self._felt = [number for number, body, own in numbered if body.index in own.contact_bodies and number in shaped]
        self._joined = [
            number
            for number, body, own in numbered
            if body.index in own.wrench_bodies and (body.index or own.model.fixed_base)
        ]
        self.carried = sorted({each for number in self._joined for each in _subtree(island, number)})
        """The bodies whose loads a joint wrench needs."""
        self._summed = sorted({*self._felt, *self.carried})
        self._sums = Records(trace.code, len(self._summed), force=3, torque=3, pressing=3)
        self._owner = trace.table([body.robot, body.index] for body in [*island.bodies, island.bodies[0]])

    def sum_contacts(self, contacts: Contacts | None, kinematics: Kinematics) -> None:
        """Adds up the impulses on each sensed body, over the step's length, and writes its contact force."""
        trace, code = self._trace, self._trace.code
        for place in code.spread(0, len(self._summed), unroll=False):
            own = self._sums[place]
            own.force, own.torque, own.pressing = ZERO, ZERO, ZERO
        if contacts is None or not self._summed:
            return
        places = trace.table(_places(self._summed, len(trace.island.bodies)))
        partners = _Partners(trace, self._felt)
        with code.alone():
            for index in code.loop(0, contacts.count()):
                contact = contacts.items[index]
                impulse, (first, second) = contact.impulse * reciprocal(trace.dt), contacts.sides(contact)
                wrench, pressing = contacts.wrench(contact, impulse), contacts.axes(contact)[2] * impulse[-1]
                point, theirs = contact.point, contact.point + contacts.between_origins(first, second)
                for side, partner, sign, arm in ((first, second, 1.0, point), (second, first, -1.0, theirs)):
                    with code.when(places[side.body] >= 0):
                        own, total = self._sums[places[side.body]], wrench_from(arm, wrench) * sign
                        own.force, own.torque = own.force + total[:3], own.torque + total[3:]
                        own.pressing = own.pressing + pressing * sign
                        place = kinematics.roots[first.robot].origin + point
                        partners.add(side, partner, total[:3], pressing * sign, place, impulse[-1] > 0.0)
        felt = trace.table([number, self._summed.index(number)] for number in self._felt)
        for each in code.spread(0, len(self._felt), unroll=False):
            (robot, index), own = self._owner[felt[each][0]], self._sums[felt[each][1]]
            trace.state("contact_force", robot).vector_at(3, index).set(own.force)
            trace.state("contact_normal_force", robot).vector_at(3, index).set(own.pressing)
        self._write_contact_torques(kinematics)

    def _write_contact_torques(self, kinematics: Kinematics) -> None:
        trace, island = self._trace, self._trace.island
        numbers = [each for each in self._felt if island.robots[island.bodies[each].robot].needs_contact_torques]
        rows = trace.table([each, self._summed.index(each), island.bodies[each].frame] for each in numbers)
        poses = trace.table_by_env(lambda own: (own.bodies[each].pose[:3] for each in numbers))
        for each in trace.code.spread(0, len(numbers), unroll=False):
            number, summed, moving = rows[each]
            (robot, index), own, frame = self._owner[number], self._sums[summed], kinematics.frames[moving]
            centre = poses[each] @ vector([*trace.state("body_com_pos_b", robot).vector(3, index), 1.0])
            centre = frame.position + frame.rotation.reshape(3, 3) @ centre
            trace.state("contact_torque", robot).vector_at(3, index).set(own.torque - cross(centre, own.force))

    def write_joint_wrenches(self, loads: Loads, changes: Records) -> None:
        """Writes the wrench that each sensed body takes from its parent, in its child-side joint frame.

        By Newton and Euler, it is what the body's subtree needs for its accelerations, less the loads and the contacts
        on that subtree.
        """
        trace, code, island = self._trace, self._trace.code, self._trace.island
        subtrees = [_subtree(island, number) for number in self._joined]
        members = trace.table(
            [self.carried.index(each), self._summed.index(each), island.bodies[each].frame]
            for subtree in subtrees
            for each in subtree
        )
        firsts, sizes = trace.table(np.cumsum([0, *map(len, subtrees)])), trace.table(map(len, subtrees))
        joint_frames = trace.table_by_env(
            lambda own: (constant(own.bodies[number].part.joint_frame[:3]) for number in self._joined)
        )
        numbers = trace.table(self._joined)
        for sensor in code.spread(0, len(self._joined)):
            joined, total = loads.bodies[members[firsts[sensor]][0]], variables(code, [0.0] * 6)
            placed = joined.rotation.reshape(3, 3) @ joint_frames[sensor]
            anchor = joined.origin + placed[:, 3]
            for member in code.loop(0, sizes[sensor]):
                kept, summed, frame = members[firsts[sensor] + member]
                body, touched = loads.bodies[kept], self._sums[summed]
                gained = twist_at(body.centre, changes[frame].twist) * reciprocal(trace.dt)
                needed = vector([*(gained[:3] * body.mass), *(unpacked(body.tensor) @ gained[3:])]) - body.wrench
                contact = wrench_from(-anchor, vector([*touched.force, *touched.torque]))
                total.add(wrench_from(body.centre - anchor, needed) - contact)
            robot, index = self._owner[numbers[sensor]]
            trace.state("joint_wrench", robot).vector_at(6, index).set(
                (total.get().reshape(2, 3) @ placed[:, :3]).ravel()
            )


def _places(chosen: list[int], bodies: int) -> list[int]:
    """Of each body among the chosen, or -1. The ground is the last body."""
    return [chosen.index(number) if number in chosen else -1 for number in range(bodies + 1)]


class _Partners:
    """The sums for each body and each partner that its sensors tell apart. It clears them."""

    def __init__(self, trace: Trace, felt: list[int]) -> None:
        self._trace, island, ground = trace, trace.island, trace.island.scene.ground
        paths = [*(body.part.path for body in island.bodies), ground.path if ground else None]
        partners = [list(robot.partners) for robot in island.robots]
        self._count, self._index = len(paths), trace.table(body.index for body in [*island.bodies, island.bodies[0]])
        self._columns = trace.table(own.index(path) if path in own else -1 for own in partners for path in paths)
        self._is_felt = trace.table(number in felt for number in range(len(paths)))
        self._has_details = trace.table(robot.needs_pair_details for robot in island.robots)
        bodies = [island.bodies[number] for number in felt]
        cells = [[body.robot, body.index, column] for body in bodies for column in range(len(partners[body.robot]))]
        table = trace.table(cells)
        for each in trace.code.spread(0, len(cells), unroll=False):
            robot, *cell = table[each]
            self._sums("forces", robot).vector_at(3, *cell).set(ZERO)
            with trace.code.when(self._has_details[robot]):
                self._sums("frictions", robot).vector_at(3, *cell).set(ZERO)
                self._sums("points", robot).vector_at(4, *cell).set([0.0] * 4)

    def _sums(self, name: str, robot: Value) -> Array:
        return Array(self._trace.code, "step.partners", member=name, which=robot)

    def add(
        self, side: Side, partner: Side, force: np.ndarray, pressing: np.ndarray, point: np.ndarray, presses: Value
    ) -> None:
        code, robot = self._trace.code, side.robot
        cell = self._index[side.body], self._columns[robot * self._count + partner.body]
        with code.when(self._is_felt[side.body] & (cell[1] >= 0)):
            self._sums("forces", robot).vector_at(3, *cell).add(pressing)
            with code.when(self._has_details[robot] & presses):
                self._sums("frictions", robot).vector_at(3, *cell).add(force - pressing)
                self._sums("points", robot).vector_at(4, *cell).add([*point, 1.0])
