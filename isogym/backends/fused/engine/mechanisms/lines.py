"""Each line's length and velocity, and the wrenches that a unit force along it makes."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isogym.backends.fused.engine.algebra import (
    AXES,
    TINY,
    ZERO,
    cross,
    length,
    quat_from_rotation,
    quat_from_vector,
    rotation_from_quat,
    skew,
    sqrt,
    twist_at,
    unit,
    vector_from_quat,
    wrench_from,
)
from isogym.backends.fused.engine.factor import Push
from isogym.backends.fused.engine.kinematics import Kinematics, velocity_at
from isogym.backends.fused.engine.mechanisms.layout import Layout, Pair, Stretch
from isogym.backends.fused.engine.mechanisms.wrapping import wrapped
from isogym.backends.fused.engine.tables import Columns, Lists
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Records, Value, Variable, maximum, reciprocal, select, vector

_NO_WRENCH = vector([0.0] * 6)


@dataclass(frozen=True)
class _Placed:
    """An anchor in world axes. Its `point` is from the lead robot's origin, and so is its own robot's `origin`."""

    frame: Value
    rotation: np.ndarray
    point: np.ndarray
    origin: np.ndarray

    def wrench(self, force: np.ndarray, torque: np.ndarray = ZERO, point: np.ndarray | None = None) -> np.ndarray:
        """About its robot's origin, of a force at its own point or at another."""
        return wrench_from((self.point if point is None else point) - self.origin, vector([*force, *torque]))


class _Carrier(NamedTuple):
    frame: int
    robot: int


class _Numbered(NamedTuple):
    line: int


class Lines:
    """`items` has each line's `length` and `velocity`, and `slots` each term's `wrench`, about its robot's origin.

    A join's lines also have the `error` of the whole join, and the `drift`: the acceleration that velocities give them.
    A tendon with armature has a drift too.
    """

    def __init__(self, trace: Trace, layout: Layout, kinematics: Kinematics, joints: Records) -> None:
        code, lines = trace.code, layout.lines
        self._trace, self._layout, self._kinematics = trace, layout, kinematics
        self.items = Records(code, len(lines), 16, length=float, velocity=float, error=float, drift=float)
        self.slots = Records(code, layout.slots, 16, wrench=6)
        self._anchors = Columns(trace, [_Carrier(each.frame, each.robot) for each in layout.anchors])
        self._poses = trace.tables([[each.pose[:3] for each in own.anchors] for own in layout.by_env])
        self._gears = Lists(trace, (line.gears for line in lines))
        self._slots = Lists(trace, (line.terms for line in lines))
        self._terms = Lists(trace, ([each for each in line.terms if each.frame >= 0] for line in lines))
        self._follow_routes()
        geometries: dict[str, Callable[[Pair], None]] = {
            "site": self._site,
            "root": self._root,
            "offset": self._offset,
            "crank": self._crank,
            "turn in parent": self._turn_in_parent,
            "swing": self._swing,
            "lift": self._lift,
            "connect": functools.partial(self._join, is_weld=False),
            "weld": functools.partial(self._join, is_weld=True),
        }
        for kind, pairs in layout.pairs.items():
            for _, pair in Columns(trace, pairs).spread(folds=False):
                geometries[kind](pair)
        self._measure(joints)
        self._find_drifts()

    def _measure(self, joints: Records) -> None:
        trace, frames = self._trace, self._kinematics.frames
        is_placed = trace.table(bool(line.terms) for line in self._layout.lines)

        def twist(frame: Value) -> np.ndarray:
            return twist_at(-frames[frame].position, vector([*frames[frame].velocity, *frames[frame].spin]))

        for line, _ in self.each().spread():
            self.items[line].velocity = self.rate(line, joints, twist)
            with trace.code.when(select(is_placed[line], False, True)):
                total = Variable(trace.code)
                for gear in self._gears.of(line):
                    robot, index = trace.robot_and_index(gear.joint)
                    total.add(trace.state("joint_pos", robot).value(index) * gear.ratio)
                self.items[line].length = total.get()

    def each(self) -> Columns[_Numbered]:
        return Columns(self._trace, map(_Numbered, range(len(self._layout.lines))))

    def rate(self, line: Value, joints: Records, twist: Callable[[Value], np.ndarray]) -> Value:
        """Its velocity, from each joint's `rate` and each frame's twist at its robot's origin."""
        total = Variable(self._trace.code)
        for gear in self._gears.of(line):
            total.add(joints[gear.joint].rate * gear.ratio)
        for term in self._terms.of(line):
            total.add(self.slots[term.slot].wrench @ twist(term.frame))
        return total.get()

    def pushes(self, line: Value, force: Value) -> Iterator[Push]:
        """What a force along a line does to each joint and frame, for `Factor.whiten_sum`."""
        for gear in self._gears.of(line, folds=False):
            yield Push(gear.joint, _NO_WRENCH[None], force * gear.ratio)
        for term in self._terms.of(line, folds=False):
            yield Push(term.frame, (self.slots[term.slot].wrench * force)[None])

    def _place(self, index: Value) -> _Placed:
        anchor, roots = self._anchors[index], self._kinematics.roots
        frame, base = self._kinematics.frames[maximum(anchor.frame, 0)], roots[self._trace.island.lead].origin
        origin = roots[anchor.robot].origin - base if self._trace.num_robots > 1 else ZERO
        is_world = anchor.frame < 0 if any(each.frame < 0 for each in self._layout.anchors) else False
        placed = select(is_world, AXES, frame.rotation.reshape(3, 3)) @ self._poses[index]
        point = select(is_world, -base, frame.position + origin) + placed[:, 3]
        return _Placed(anchor.frame, placed[:, :3], point, origin)

    def _follow_routes(self) -> None:
        trace, routes = self._trace, self._layout.routes
        stretches = Lists(trace, routes.values())
        for index, (line,) in Columns(trace, map(_Numbered, routes)).spread(folds=False):
            for term in self._slots.of(line, folds=False):
                self.slots[term.slot].wrench = _NO_WRENCH
            total = Variable(trace.code)
            for stretch in stretches.of(index, folds=False):
                self._stretch(stretch, total)
            self.items[line].length = total.get()

    def _stretch(self, stretch: Stretch, total: Variable) -> None:
        code, start, end = self._trace.code, self._place(stretch.start), self._place(stretch.end)
        every = [each for route in self._layout.routes.values() for each in route]

        def span(*ends: tuple[_Placed, Value, np.ndarray]) -> None:
            """Each end is an anchor, its slot, and the point on its frame."""
            between = ends[1][2] - ends[0][2]
            pull = unit(between) * stretch.share
            total.add(pull @ between)
            for (anchor, slot, point), force in zip(ends, (-pull, pull), strict=True):
                self.slots[slot].wrench = self.slots[slot].wrench + anchor.wrench(force, point=point)

        with code.when(stretch.shape < 0):
            span((start, stretch.start_slot, start.point), (end, stretch.end_slot, end.point))
        if all(each.shape < 0 for each in every):
            return
        with code.when(stretch.shape >= 0):
            shape, side = self._place(stretch.shape), self._place(maximum(stretch.side, 0))
            first, second, toward = ((each.point - shape.point) @ shape.rotation for each in (start, end, side))
            may_be_inside = any(layout.may_hold_side(each) for layout in self._layout.by_env for each in every)
            path = wrapped((first, second), stretch.radius, stretch.is_sphere, toward, stretch.side >= 0, may_be_inside)
            meets, leaves = (shape.point + shape.rotation @ each for each in path[:2])
            span((start, stretch.start_slot, start.point), (shape, stretch.shape_slot, meets))
            span((shape, stretch.shape_slot, leaves), (end, stretch.end_slot, end.point))
            total.add(path.arc * stretch.share)

    def _find_drifts(self) -> None:
        """The acceleration that velocities alone give each tendon with armature.

        For a span of the length l and the direction n, whose ends differ by the velocity v and the acceleration a, that
        is `n·a + |v across n|² / l`.
        """
        trace, lines = self._trace, sorted(set(self._layout.inertias.values()))
        stretches = Lists(trace, (self._layout.routes.get(line, []) for line in lines))
        for index, (line,) in Columns(trace, map(_Numbered, lines)).spread(folds=False):
            total = Variable(trace.code)
            for stretch in stretches.of(index, folds=False):
                start, end = self._place(stretch.start), self._place(stretch.end)
                between, across = end.point - start.point, self._velocity(end) - self._velocity(start)
                along = unit(between)
                across = across - along * (along @ across)
                gained = along @ (self._motion(end)[1] - self._motion(start)[1])
                total.add((gained + across @ across * reciprocal(along @ between + TINY)) * stretch.share)
            self.items[line].drift = total.get()

    def _velocity(self, anchor: _Placed) -> np.ndarray:
        frame = self._kinematics.frames[maximum(anchor.frame, 0)]
        return select(anchor.frame >= 0, velocity_at(frame, anchor.point - anchor.origin), ZERO)

    def _set(self, line: Value, slot: Value, extent: Value, *wrenches: np.ndarray) -> None:
        self.items[line].length = extent
        for each, wrench in enumerate(wrenches):
            self.slots[slot + each].wrench = wrench

    def _site(self, pair: Pair) -> None:
        site = self._place(pair.first)
        self._set(pair.line, pair.slot, 0.0, site.wrench(*(pair.gear.reshape(2, 3) @ site.rotation.T)))

    def _root(self, pair: Pair) -> None:
        """A force in world axes, and a torque in the root's own."""
        root = self._place(pair.first)
        self._set(pair.line, pair.slot, 0.0, root.wrench(pair.gear[:3], root.rotation @ pair.gear[3:]))

    def _offset(self, pair: Pair) -> None:
        """A site's offset from a reference.

        The couple that its two forces leave is taken off the frame that carries both.
        """
        site, reference = self._place(pair.first), self._place(pair.second)
        force, torque = pair.gear.reshape(2, 3) @ reference.rotation.T
        turn = vector_from_quat(quat_from_rotation(reference.rotation.T @ site.rotation))
        ours, theirs = site.wrench(force, torque), reference.wrench(-force, -torque)
        extent = force @ (site.point - reference.point) + pair.gear[3:] @ turn
        self._set(pair.line, pair.slot, extent, ours, theirs, -(ours + theirs))

    def _crank(self, pair: Pair) -> None:
        """The piston lies at `along - √(rod² - |across|²)` on the slider's axis.

        The force is that length's gradient.
        """
        crank, slider, rod = self._place(pair.first), self._place(pair.second), pair.gear[0]
        axis, between = slider.rotation[:, 2], crank.point - slider.point
        along = between @ axis
        across = between - axis * along
        square = rod * rod - across @ across
        rest = select(square > 0.0, sqrt(square), 0.0)
        force = axis + across * select(square > 0.0, reciprocal(rest), 0.0)
        self._set(pair.line, pair.slot, along - rest, crank.wrench(force), slider.wrench(-force, point=crank.point))

    def _ball_angles(self, pair: Pair) -> np.ndarray:
        robot, index = self._trace.robot_and_index(pair.second)
        return vector(self._trace.state("joint_pos", robot).value(index + axis) for axis in range(3))

    def _turn_ball(self, pair: Pair, extent: Value, axis: np.ndarray) -> None:
        """About an axis of the ball's own frame."""
        torque = vector([*ZERO, *(self._place(pair.first).rotation @ axis)])
        self._set(pair.line, pair.slot, extent, torque, -torque)

    def _turn_in_parent(self, pair: Pair) -> None:
        angles, gear = self._ball_angles(pair), pair.gear[:3]
        self._turn_ball(pair, angles @ gear, gear @ rotation_from_quat(quat_from_vector(angles)))

    def _swing(self, pair: Pair) -> None:
        angles = self._ball_angles(pair)
        self._turn_ball(pair, length(angles), unit(angles))

    def _lift(self, pair: Pair) -> None:
        """The pair's `second` is the body's index in its robot."""
        trace, body, robot = self._trace, self._place(pair.first), self._anchors[pair.first].robot
        centre = body.point + body.rotation @ trace.state("body_com_pos_b", robot).vector(3, pair.second)
        force = trace.gravity() * -(trace.state("body_mass", robot).value(pair.second) * pair.gear[0])
        self._set(pair.line, pair.slot, 0.0, body.wrench(force, point=centre))

    def _motion(self, anchor: _Placed) -> np.ndarray:
        """Its spin, and the acceleration and the spin's rate that velocities give it."""
        number = maximum(anchor.frame, 0)
        frame, drift = self._kinematics.frames[number], self._kinematics.drifts[number]
        arm, spin = anchor.point - anchor.origin - frame.position, frame.spin
        acceleration = drift.acceleration + cross(drift.spin_rate, arm) + cross(spin, cross(spin, arm))
        return select(anchor.frame >= 0, np.array([spin, acceleration, drift.spin_rate]), AXES * 0.0)

    def _join(self, pair: Pair, is_weld: bool) -> None:
        """A connect's three lines, for the offset between its anchors, and a weld's three more for the rotation."""
        first, second = self._place(pair.first), self._place(pair.second)
        carrying = self._motion(second)
        spin, acceleration, spin_rate = self._motion(first) - carrying
        errors, drifts = [*(first.point - second.point)], [*acceleration]
        wrenches = [(axis, ZERO) for axis in AXES]
        if is_weld:
            # The vector part v of their relative quaternion changes by ½ (w ω - v x ω), with ω in the second's axes.
            quat = quat_from_rotation(second.rotation.T @ first.rotation) * pair.gear[0]
            torques = (AXES * quat[3] - skew(quat[:3])) @ second.rotation.T * 0.5
            errors += [*quat[:3]]
            drifts += [*(torques @ (spin_rate - cross(carrying[0], spin)) - quat[:3] * (0.25 * (spin @ spin)))]
            wrenches += [(ZERO, torque) for torque in torques]
        whole = length(vector(errors))
        for row, (error, drift, wrench) in enumerate(zip(errors, drifts, wrenches, strict=True)):
            self._set(pair.line + row, pair.slot + 2 * row, error, first.wrench(*wrench), -second.wrench(*wrench))
            self.items[pair.line + row].error, self.items[pair.line + row].drift = whole, drift
