"""The mass matrix M, factored by Featherstone's articulated bodies (Rigid Body Dynamics Algorithms, 2008, chapter 7).

Take a joint with the motion S, the impulse τ, and the term d on M's diagonal. All that it carries has the articulated
inertia I and the impulse p. If its parent's twist changes by a, its own rate changes by x, where

    (SᵀIS + d) x = τ + Sᵀ(p - I a).

With `r = 1 / √(SᵀIS + d)`, `s = r S` and `w = I s`, that splits into two passes:

    inward:   u = r τ + s·p.    The parent gains the inertia I - w wᵀ, and the impulse p - w u.
    outward:  x = r (u - w·a).  The joint's frame changes its twist by a + S x.

Both are linear, and each is the other's transpose. So `M⁻¹ = LᵀL`, where the inward pass is L and the outward one Lᵀ.
To whiten a force is to apply L to it. The solver works on the entries u, with `Δv = Lᵀu`, for which the mass matrix is
the identity.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.algebra import (
    TINY,
    ZERO,
    cholesky,
    inertia_from,
    packed,
    rigid_inertia,
    triangle,
    twist_at,
    unpacked,
    unwhitened,
    whitened,
    wrench_from,
)
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Cells,
    Item,
    Node,
    Records,
    Value,
    Variable,
    maximum,
    reciprocal,
    rsqrt,
    select,
    variables,
    vector,
)

_CLEARED_AT_ONCE = 48


@dataclass(frozen=True)
class Push:
    """What a unit impulse on each of a block's rows does to one frame."""

    frame: Value
    wrenches: np.ndarray
    """`[rows, 6]`, about its robot's origin."""
    effort: Value = 0.0
    """An effort on the frame's own joint."""


class Factor:
    """The inward pass, with the means to whiten rows and to run the outward pass.

    `velocity` is one item, whose `entries` are u: six for each floating root, and then one for each joint. It starts as
    the change without any constraint. `roots` has each robot's `energy`, which is its part of u·u, and the inverse of
    its total mass.
    """

    def __init__(
        self,
        trace: Trace,
        joints: Records,
        kinematics: Kinematics,
        loads: Loads,
        drives: Drives | None = None,
        *,
        is_damped: bool = False,
    ) -> None:
        """Without `drives`, the joints have no force. If it `is_damped`, the frames' `damping` is implicit."""
        code, island = trace.code, trace.island
        self._is_damped = is_damped and loads.has_damping
        self._armature = trace.table([0.0] * trace.num_joints + [float(each.root_armature) for each in island.models])
        self._trace, self._loads, self._first_joint = trace, loads, 6 * len(island.floating)
        self.width = code.target.padded(island.num_dofs)
        self.width += -self.width % (_CLEARED_AT_ONCE if self.width > _CLEARED_AT_ONCE else 4)
        self.velocity = Records(code, 1, entries=self.width)[0]
        self.roots = Records(code, trace.num_robots, factor=21, inverse_mass=float, energy=float)
        self._joints = Records(code, trace.num_joints, motion=6, load=6)
        """s and w, about the robot's origin. The recursion itself stays at each joint, for a small link's precision."""
        self._scales = Records(code, trace.num_joints, scale=float)
        self._first_column = trace.table(
            6 * sum(each < robot for each in island.floating) for robot in range(trace.num_robots)
        )
        self._plan_handing()
        for column in range(island.num_dofs, code.target.padded(island.num_dofs)):
            self.velocity.at("entries", column).set(0.0)
        self._factor_joints(joints, kinematics, drives)
        self._factor_roots()

    def _plan_handing(self) -> None:
        """Lays out the room in which a joint hands its sums to its parent.

        They are needed only until the next level is done, so the odd and the even levels take turns in two levels'
        room.
        """
        trace, island, levels = self._trace, self._trace.island, self._trace.island.levels()
        odd = max(map(len, levels[::2]), default=0)
        places = {
            joint: depth % 2 * odd + each for depth, level in enumerate(levels) for each, joint in enumerate(level)
        }
        self._handed = Records(trace.code, max(places.values(), default=0) + 1, sums=29)
        self._place = trace.table(places[joint] for joint in range(trace.num_joints))
        children = [island.children[frame] for frame in range(island.num_frames)]
        self._first_child = trace.table(places[each[0]] if each else 0 for each in children)
        self._child_count = trace.table(map(len, children))

    def _articulated(self, frame: Value) -> tuple[np.ndarray, np.ndarray, Value, Value]:
        """I and p of a frame with all that it carries, about its point.

        Then the mass of all that, and its part of u·u.
        """
        code, own = self._trace.code, self._loads.frames[frame]
        inertia = rigid_inertia(own.mass, own.moment, unpacked(own.tensor))
        inertia = inertia + np.eye(6).astype(object) * self._armature[frame]
        if self._is_damped:
            inertia = inertia + unpacked(own.damping * self._trace.dt)
        sums = variables(code, [*packed(inertia), *(own.wrench * self._trace.dt), own.mass, 0.0])
        for child in code.loop(0, self._child_count[frame]):
            sums.add(self._handed[self._first_child[frame] + child].sums)
        total = sums.get()
        return unpacked(total[:21]), total[21:27], total[27], total[28]

    def _factor_joints(self, joints: Records, kinematics: Kinematics, drives: Drives | None) -> None:
        trace = self._trace
        slides = trace.table(joint.part.kind == "prismatic" for joint in trace.island.joints)
        for joint in trace.inward():
            inertia, impulse, mass, energy = self._articulated(joint)
            position, axis = kinematics.frames[joint].position, kinematics.frames[joint].rotation[2::3]
            motion = select(slides[joint], vector([*axis, *ZERO]), vector([*ZERO, *axis]))
            # `scale` is r and `entry` is u. `motion` and `load` are S and I S, and become s and w once they are scaled.
            load = inertia @ motion
            scale = rsqrt(motion @ load + joints[joint].diagonal)
            entry = (motion @ impulse + (joints[joint].force * trace.dt if drives else 0.0)) * scale
            if drives:
                drives.last_inertia(joint).set(maximum(motion @ load, TINY))
            load, offset = load * scale, position - kinematics.frames[trace.parent[joint]].position
            inertia = inertia_from(offset, unpacked(packed(inertia) - packed(np.outer(load, load))))
            impulse = wrench_from(offset, impulse - load * entry)
            self._handed[self._place[joint]].sums = [*packed(inertia), *impulse, mass, energy + entry * entry]
            own, self._scales[joint].scale = self._joints[joint], scale
            own.motion, own.load = twist_at(-position, motion * scale), wrench_from(position, load)
            self.velocity.at("entries", self._first_joint + joint).set(entry)

    def _factor_roots(self) -> None:
        """A floating root is a joint with six motions.

        So Cholesky's U of its inertia stands in for 1 / r: u = U⁻ᵀ p.
        """
        trace = self._trace
        for robot in trace.code.spread(0, trace.num_robots):
            inertia, impulse, mass, energy = self._articulated(trace.num_joints + robot)
            root, total = self.roots[robot], Variable(trace.code, energy, "float")
            with trace.code.when(trace.is_floating[robot]):
                root.factor = factor = cholesky(inertia)
                self._root_entries(self.velocity, robot).set(entries := whitened(factor, impulse))
                total.add(entries @ entries)
            root.inverse_mass, root.energy = reciprocal(maximum(mass, TINY)), total.get()

    def _root_entries(self, row: Item, robot: Value) -> Cells:
        return Cells(row.at("entries", self._first_column[robot] + axis) for axis in range(6))

    def whiten(self, rows: Sequence[Item], first: Push, second: Push | None, *, may_meet: bool) -> np.ndarray:
        """Fills a block's rows with `Z = L Jᵀ`, and returns its response `ZᵀZ = J M⁻¹ Jᵀ`.

        The response is the change in each row's velocity for a unit impulse on each. `second` is the reaction, and is
        skipped if its frame is below zero, as the ground's is. `may_meet` says that the two may pass the same joints.
        """
        code, response = self._trace.code, self._clear(rows)
        for side in code.loop(0, 1 if second is None else 1 + (second.frame >= 0)):
            parts = zip(vars(first).values(), vars(second or first).values(), strict=True)
            self._climb(rows, Push(*(select(side < 1, *both) for both in parts)), response, may_meet)
        return unpacked(response.get())

    def whiten_sum(self, rows: Sequence[Item], pushes: Iterator[Push]) -> Value:
        """Fill one row, which is the sum of these pushes. Returns its inverse mass."""
        response = self._clear(rows)
        for push in pushes:
            self._climb(rows, push, response, may_meet=True)
        return maximum(response.get()[0], 0.0)

    def _clear(self, rows: Sequence[Item]) -> Cells:
        """Zeroes these rows, and returns cells for their response, which start at zero too."""
        code = self._trace.code
        for first_column in code.loop(0, self.width, _CLEARED_AT_ONCE, unroll=False):
            for row, column in itertools.product(rows, range(min(self.width, _CLEARED_AT_ONCE))):
                row.at("entries", first_column + column).set(0.0)
        return variables(code, [0.0] * triangle(len(rows)))

    def _climb(self, rows: Sequence[Item], push: Push, response: Cells, may_meet: bool) -> None:
        """The inward pass for one push. It visits only the joints from its frame to the root, as the rest get zeros."""
        trace, code = self._trace, self._trace.code

        def enter(cells: Cells, entries: np.ndarray) -> None:
            # A column that held b now holds b + e, so the response gains (b + e)(b + e)ᵀ - b bᵀ.
            before = cells.get() if may_meet else entries * 0.0
            cells.set(before + entries)
            response.add(packed(np.outer(entries, before + entries) + np.outer(before, entries)))

        frame, wrenches = Variable(code, push.frame), variables(code, push.wrenches.ravel())
        effort = Variable(code, push.effort, "float") if push.effort != 0.0 else None

        def pass_joint(joint: Value) -> None:
            own, beyond = self._joints[joint], wrenches.get().reshape(-1, 6)
            entries = beyond @ own.motion
            if effort is not None:
                entries = entries + effort.get() * self._scales[joint].scale
                effort.set(0.0)
            wrenches.set((beyond - np.outer(entries, own.load)).ravel())
            frame.set(trace.parent[joint])
            enter(Cells(row.at("entries", self._first_joint + joint) for row in rows), entries)

        if not isinstance(push.frame, Node):
            while frame.get() < trace.num_joints:
                pass_joint(frame.get())
        elif trace.num_joints:
            with code.forever():
                code.stop_when((joint := frame.get()) >= trace.num_joints)
                pass_joint(joint)
        robot = frame.get() - trace.num_joints if trace.num_robots > 1 else 0
        with code.when(trace.is_floating[robot]):
            factor = self.roots[robot].factor
            columns = np.array([whitened(factor, wrench) for wrench in wrenches.get().reshape(-1, 6)]).T
            for *cells, entries in zip(*(self._root_entries(row, robot) for row in rows), columns, strict=True):
                enter(Cells(cells), entries)

    def changes(self) -> Records:
        """The outward pass, `Δv = Lᵀu`: the change in each frame's `twist` at its robot's origin, and `rate`."""
        trace = self._trace
        changes = Records(trace.code, trace.island.num_frames, twist=6, rate=float)
        for robot in trace.code.spread(0, trace.num_robots):
            twist = variables(trace.code, [0.0] * 6)
            with trace.code.when(trace.is_floating[robot]):
                twist.set(unwhitened(self.roots[robot].factor, self._root_entries(self.velocity, robot).get()))
            changes[trace.num_joints + robot].twist = twist.get()
        for joint in trace.outward():
            own, carrying = self._joints[joint], changes[trace.parent[joint]].twist
            entry = self.velocity.at("entries", self._first_joint + joint).get() - own.load @ carrying
            changes[joint].twist, changes[joint].rate = carrying + own.motion * entry, entry * self._scales[joint].scale
        return changes
