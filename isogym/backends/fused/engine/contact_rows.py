"""The contacts' rows. A lone contact has three. Several between the same two frames form a patch, and share six.

A contact's velocity is `C t`, where t is the twist between its two frames and C follows from its point and axes. So a
patch whitens only the six rows of t, which gives their 6x6 response R, and each contact's own is `C R Cᵀ`. A sweep then
solves the patch's contacts against t and R alone, and touches u once for them all.
"""

import functools
from collections.abc import Iterator

import numpy as np

from isogym.backends.fused.engine.algebra import ZERO, congruent, packed, twist_at, unpacked, wrench_from
from isogym.backends.fused.engine.contacts import Contacts
from isogym.backends.fused.engine.factor import Push
from isogym.backends.fused.engine.solver import IMPULSES, Rows
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Cell, Item, Records, Value, Variable, equal, maximum, minimum, negation, variables

_UNIT_WRENCHES = np.eye(6).astype(object)


class ContactRows:
    """Sorts contacts into lone ones and patches, and solves both.

    A patch's twist is taken at its first contact's point.
    """

    def __init__(self, trace: Trace, contacts: Contacts) -> None:
        code, island = trace.code, trace.island
        self._trace, self._code, self._contacts, self.items = trace, code, contacts, contacts.items
        self.unknowns = IMPULSES + contacts.cone.unknowns
        self._has_lone = contacts.size == 3
        self.capacity, self.usual = contacts.size * contacts.capacity, 12 + 0.5 * contacts.usual
        self._lone = Records(code, contacts.capacity + 1, contacts.usual, contact=int, row=int)
        most_patches = contacts.capacity // 2 + 1 if self._has_lone else contacts.capacity
        self._patches = Records(code, most_patches, 2, response=21, first=int, end=int, row=int)
        self._lone_count, self._patch_count = Variable(code, 0), Variable(code, 0)
        self._has_joints, self._on_jointed = trace.table(bool(each.joints) for each in island.models), Variable(code, 0)
        self._may_meet = any(island.shapes[a].robot == island.shapes[b].robot for a, b in island.pairs)

    def count(self) -> Value:
        return self._contacts.count()

    def spare_the_joints(self) -> Value:
        """Whether only lone bodies have contacts, as when an arm is clear of what lies on its table."""
        island = self._trace.island
        return bool(island.joints) and any(map(island.is_lone_body, island.floating)) and self._on_jointed.get() < 1

    def _frames(self, index: Value) -> Value:
        """One number for a contact's two frames."""
        first, second = self._contacts.sides(self.items[index])
        return first.frame + (second.frame + 1) * self._trace.island.num_frames

    def group(self, rows: Rows) -> None:
        """Describe each contact, and give it or its patch some rows."""
        code, count = self._code, self.count()
        for index, is_real in code.spread_evenly(count):
            first, second = self._contacts.sides(self.items[index])
            self._on_jointed.reserve(
                self._has_joints[first.robot] | (self._has_joints[second.robot] & (second.frame >= 0))
            )
            frames = self._frames(index)
            follows = (index > 0) & equal(frames, self._frames(maximum(index - 1, 0)))
            is_followed = (index + 1 < count) & equal(frames, self._frames(minimum(index + 1, count - 1)))
            is_first = is_real & negation(follows)
            is_lone = is_first & negation(is_followed) & self._has_lone
            starts_patch = is_first & negation(is_lone)
            lone, patch = self._lone_count.reserve(is_lone), self._patch_count.reserve(starts_patch)
            row = rows.count.reserve(is_lone, 3)
            with code.when(is_lone):
                self._lone[lone].contact, self._lone[lone].row, self.items[index].patch = index, row, -1
            row = rows.count.reserve(starts_patch, 6)
            with code.when(starts_patch):
                end = Variable(code, index)
                for member in code.loop(index, count):
                    code.stop_when(negation(equal(frames, self._frames(member))))
                    self.items[member].patch = patch
                    end.set(member + 1)
                self._patches[patch].first, self._patches[patch].end, self._patches[patch].row = index, end.get(), row
            with code.when(is_real):
                self._contacts.describe(index, rows.factor)

    def _whiten(self, rows: Rows, first_row: Value, contact: Item, wrenches: np.ndarray) -> np.ndarray:
        """Fills the rows of some wrenches about a contact's point, with their reactions, and returns their response."""
        (first, second), point = self._contacts.sides(contact), contact.point
        action, reaction = Push(first.frame, np.array([wrench_from(point, each) for each in wrenches])), None
        if self._trace.island.pairs:
            theirs = point + self._contacts.between_origins(first, second)
            reaction = Push(second.frame, np.array([-wrench_from(theirs, each) for each in wrenches]))
        return rows.factor.whiten(rows.block(first_row, len(wrenches)), action, reaction, may_meet=self._may_meet)

    def build(self, rows: Rows) -> None:
        code, contacts = self._code, self._contacts
        for index in code.spread(0, self._lone_count.get() if self._has_lone else 0):
            own = self.items[self._lone[index].contact]
            wrenches = np.array([[*axis, *ZERO] for axis in contacts.axes(own)], dtype=object)
            contacts.prepare(own, self._whiten(rows, self._lone[index].row, own, wrenches))
        with code.unless_idle(self._patch_count.get() > 0):
            for index in code.spread(0, self._patch_count.get()):
                patch = self._patches[index]
                patch.response = packed(self._whiten(rows, patch.row, self.items[patch.first], _UNIT_WRENCHES))
            for index in code.spread(0, self.count()):
                own = self.items[index]
                with code.when(own.patch >= 0):
                    patch = self._patches[own.patch]
                    arm, units = own.point - self.items[patch.first].point, np.eye(contacts.size).astype(object)
                    jacobian = np.array([wrench_from(arm, contacts.wrench(own, unit)) for unit in units])
                    contacts.prepare(own, congruent(jacobian, unpacked(patch.response)))

    def _each_lone(self) -> Iterator[tuple[Item, Value]]:
        """Each lone contact, with its first row.

        Both are fetched a round early, so that no round waits for memory twice.
        """
        upcoming = variables(self._code, [self._lone[0].contact, self._lone[0].row], "int")
        for index in self._code.loop(0, self._lone_count.get() if self._has_lone else 0):
            contact, row = upcoming.get()
            upcoming.set([self._lone[index + 1].contact, self._lone[index + 1].row])
            yield self.items[contact], row

    def start(self, rows: Rows) -> None:
        code = self._code
        for own, row in self._each_lone():
            rows.push(rows.load(row, 3), own.impulse)
        for index in code.loop(0, self._patch_count.get()):
            patch, total = self._patches[index], variables(code, [0.0] * 6)
            centre = self.items[patch.first].point
            for member in code.loop(patch.first, patch.end):
                own = self.items[member]
                total.add(wrench_from(own.point - centre, self._contacts.wrench(own, own.impulse)))
            rows.push(rows.load(patch.row, 6), total.get())

    def _seen(self, contact: Item, twist: np.ndarray) -> np.ndarray:
        self._code.keep_step()
        return self._contacts.seen(contact, twist)

    def sweep(self, rows: Rows, change: Cell) -> None:
        code, contacts = self._code, self._contacts
        for own, row in self._each_lone():
            block = rows.load(row, 3)
            added, square = contacts.cone.improve(own, functools.partial(rows.gained, block))
            rows.push(block, added)
            change.add(square)
        for index in code.loop(0, self._patch_count.get()):
            patch = self._patches[index]
            row, response, centre = patch.row, unpacked(patch.response), self.items[patch.first].point
            twist, total = variables(code, rows.gained(rows.load(row, 6))), variables(code, [0.0] * 6)
            for member in code.loop(patch.first, patch.end):
                own = self.items[member]
                arm = own.point - centre
                gained = functools.partial(self._seen, own, twist_at(arm, twist.get()))
                added, square = contacts.cone.improve(own, gained)
                wrench = wrench_from(arm, contacts.wrench(own, added))
                twist.add(response @ wrench)
                total.add(wrench)
                change.add(square)
            rows.push(rows.load(row, 6), total.get())
