"""The contacts of a step: one record each, whether it was found on a plane or listed before the step."""

from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.detection.meetings import FEATURES
from isogym.backends.fused.engine.algebra import AXES, TINY, ZERO, cross
from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.cones import CONES
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.kinematics import Kinematics, velocity_at
from isogym.backends.fused.engine.materials import LEAST_FRICTION, Material, Materials
from isogym.backends.fused.engine.plane import PlanePoints
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Array,
    Cells,
    Item,
    Records,
    Value,
    Variable,
    clamp,
    equal,
    maximum,
    minimum,
    reciprocal,
    rsqrt,
    select,
    variables,
    vector,
)
from isogym.backends.fused.margins import Margins

_OUT_OF_REACH = 1e6
"""A bias so large that the contact takes no impulse, m/s."""
_LANDING_DEPTH = 1e-3
"""With continuous collision, a contact closes by at most its gap and this much in a step, m."""


@dataclass(frozen=True)
class Side:
    """One of a contact's two shapes. The ground has the frame -1."""

    frame: Value
    robot: Value
    body: Value


class Contacts:
    """A record has its two shapes, `shape` and `other`, a `normal` into the first, and a `point` from its origin.

    A contact's impulse and velocity are in its own coordinates: along its two tangents, then about its normal and its
    tangents if the island has torsional or rolling friction, and last along its normal. Those about an axis are scaled
    by `twisting`, their coefficient over the sliding one. The cone is then round: |frictions| ≤ friction · normal.
    """

    def __init__(self, trace: Trace, materials: Materials, carried: Carried, most_listed: int) -> None:
        code, island, shapes = trace.code, trace.island, trace.island.shapes
        self._trace, self._materials, self.size = trace, materials, materials.contact_size
        self._plane = PlanePoints(trace, carried, self.size)
        self.capacity, self.usual = self._plane.count + most_listed, 4 + len(shapes) / 3
        cfg, inverse_impratio = island.cfg, code.setting("step.inverse_impratio")
        self.cone = CONES[cfg.friction_model](self.size, inverse_impratio)
        fields: dict[str, type | int] = {"impulse": self.size, "friction": float, "bias": self.size, "give": float}
        fields |= {"point": 3, **self.cone.fields(), "normal": 3, "tangent": 3, "twisting": 2}
        fields |= {"added": self.size, "heading": self.size, "gap": float, "bounce": float}
        self.items = Records(code, self.capacity, self.usual, **fields, shape=int, other=int, key=int, patch=int)
        self.ground, self._has_lists = len(shapes), most_listed > 0
        frames, robots = [shape.frame for shape in shapes], [shape.robot for shape in shapes]
        bodies = [island.body_of(shape) for shape in shapes]
        self._sides = [
            trace.table(each) for each in ([*frames, -1], [*robots, robots[0]], [*bodies, len(island.bodies)])
        ]
        self._weight = trace.table([*map(island.contact_weight, shapes), 0.0], folds=False)
        self._has_gaps = bool(Margins(island.scene).gaps)
        are_planes = [shape.part.kind == "plane" for shape in shapes]
        are_planes.append(island.ground != "none" and not (island.scene.ground and island.scene.ground.terrain))
        lying = [shape.pose[:3, 2] * (shape.part.kind == "capsule") for shape in shapes]
        self._is_plane, self._capsule_axis = trace.table(are_planes), trace.table([*lying, np.zeros(3)])
        self._turns_pyramids = cfg.follows_mujoco and cfg.friction_model == "pyramidal"
        self._turns_pyramids &= any(are_planes) and any(map(np.any, lying))
        self._falls = trace.table(float(body.part.has_gravity) for body in [*island.bodies, island.bodies[0]])
        self._last_keys = Array(code, "step.last_keys", "int")
        self._count, self._on_plane = Variable(code, 0), 0

    def count(self) -> Value:
        return self._count.get()

    def find(self, kinematics: Kinematics) -> None:
        """Lists this step's contacts: those on the plane, then detection's.

        Those of one pair of frames are adjacent.
        """
        trace, code = self._trace, self._trace.code
        self._kinematics = kinematics
        for index, is_real in code.spread_evenly(self._plane.count):
            touches, gap, point = self._plane.touch(index, kinematics)
            place, column = self._count.reserve(touches & is_real), self._plane.column[index]
            with code.when(touches & is_real):
                self._add(place, self._plane.shape[index], self.ground, column, point, AXES[2], gap)
            with code.when(select(touches, False, is_real)):
                trace.carried.at(column + 2).set(0.0)  # which empties the cone
        self._on_plane = self.count()
        if trace.island.ground == "listed":
            self._take_meetings("step.ground")
        if trace.island.pairs:
            self._take_meetings("step.pairs")

    def _add(
        self, place: Value, shape: Value, other: Value, key: Value, point: np.ndarray, normal: np.ndarray, gap: Value
    ) -> None:
        own = self.items[place]
        own.shape, own.other, own.key, own.point, own.normal, own.gap = shape, other, key, point, normal, gap

    def _take_meetings(self, name: str) -> None:
        """Appends the hits that detection listed, and counts those for which there is no room."""
        code, shapes = self._trace.code, self.ground + 1
        end = self._on_plane + (self.capacity - self._plane.count)
        features = min(FEATURES, 2**31 // shapes**2 - 1)  # keys that clash only spoil a warm start
        for slot, is_real in code.spread_evenly(Array(code, f"{name}.count", "int").value()):
            count = select(is_real, Array(code, f"{name}.hit_count", "int").value(slot), 0)
            first = self._count.reserve(count)
            for index in code.loop(0, minimum(count, end - first)):
                shape, other = Array(code, f"{name}.shapes", "int").vector(2, slot)
                hit, other = Array(code, f"{name}.hits").vector(8, slot, index), select(other < 0, self.ground, other)
                key = (shape * shapes + other) * features + code.pure("truncate", "int", hit[7])
                self._add(first + index, shape, other, key, hit[:3], hit[3:6], hit[6])
        found = self.count()
        with code.when(found > end), code.alone():
            code.emit("count", "void", found - end)
        self._count.set(minimum(found, end))

    def other(self, contact: Item) -> Value:
        return contact.other if self._trace.island.pairs else self.ground

    def sides(self, contact: Item) -> tuple[Side, Side]:
        first, second = (Side(*(each[shape] for each in self._sides)) for shape in (contact.shape, self.other(contact)))
        return first, second

    def between_origins(self, first: Side, second: Side) -> np.ndarray:
        """From the second robot's origin to the first's."""
        roots = self._kinematics.roots
        return roots[first.robot].origin - roots[second.robot].origin if self._trace.num_robots > 1 else ZERO

    def axes(self, contact: Item) -> np.ndarray:
        """The two tangents and the normal, as rows."""
        if not (self._has_lists or self._turns_pyramids):
            return AXES
        normal, tangent = contact.normal if self._has_lists else AXES[2], contact.tangent
        return np.array([tangent, cross(normal, tangent), normal])

    def seen(self, contact: Item, twist: np.ndarray) -> np.ndarray:
        """A twist at the contact's point, in the contact's own coordinates."""
        axes = self.axes(contact)
        linear, angular = axes @ twist[:3], (axes @ twist[3:])[[2, 0, 1]] * contact.twisting[[0, 1, 1]]
        return vector([*linear[:2], *angular[: self.size - 3], linear[2]])

    def wrench(self, contact: Item, impulse: np.ndarray) -> np.ndarray:
        """An impulse in the contact's own coordinates, as a wrench about its point. It is the transpose of `seen`."""
        axes = self.axes(contact)
        torque = (impulse[2:5] * contact.twisting[[0, 1, 1]]) @ axes[[2, 0, 1]] if self.size > 3 else ZERO
        return vector([*(impulse[[0, 1, -1]] @ axes), *torque])

    def describe(self, index: Value, factor: Factor) -> None:
        """Give a contact its axes, its law and its last impulse."""
        trace, own = self._trace, self.items[index]
        (first, second), shape, other = self.sides(own), own.shape, self.other(own)
        material = self._materials.between(shape, other, own.gap)
        own.tangent = self._tangent(own, first, second)
        own.twisting = material.twisting * reciprocal(maximum(material.friction, LEAST_FRICTION))
        frames, point = self._kinematics.frames, own.point
        twist = variables(trace.code, [*velocity_at(frames[first.frame], point), *frames[first.frame].spin])
        with trace.code.when(second.frame >= 0):
            theirs = frames[second.frame]
            twist.add(-vector([*velocity_at(theirs, point + self.between_origins(first, second)), *theirs.spin]))
        velocity, roots = self.seen(own, twist.get()), factor.roots
        # W is the sum of the two links' inverse masses at rest. It follows each env's total mass, so that a heavier
        # robot sinks no deeper.
        weight = self._weight[shape] * roots[first.robot].inverse_mass
        if trace.island.pairs:
            weight = weight + self._weight[other] * roots[second.robot].inverse_mass
        # A bounce needs the part of gravity that closes the gap, which is none between two bodies that both fall.
        falling = [select(trace.is_floating[side.robot], self._falls[side.body], 0.0) for side in (first, second)]
        grounded = self._falls[first.body]
        gravity = -(self.axes(own)[2] @ trace.gravity()) * select(second.frame < 0, grounded, falling[0] - falling[1])
        bias, softness, own.friction, own.bounce = self._normal_law(material, velocity[-1], gravity)
        # Friction has a damping but no stiffness, as there is no position for it to restore.
        slip = velocity[:-1] * select(own.bounce > 0.0, 1.0, material.damping)
        own.bias, own.give, own.impulse = [*slip, bias], softness * weight, self._last_impulse(index)

    def _tangent(self, contact: Item, first: Side, second: Side) -> np.ndarray:
        """MuJoCo's choice, which matters to a pyramid: from Y, or from Z near Y, or along a capsule on a plane."""
        normal = contact.normal
        toward = select(abs(normal[1]) < 0.5, AXES[1], AXES[2])
        if self._turns_pyramids:
            shape, other = contact.shape, self.other(contact)
            is_first = self._is_plane[other]
            frame, capsule = select(is_first, first.frame, second.frame), select(is_first, shape, other)
            axis = self._kinematics.frames[maximum(frame, 0)].rotation.reshape(3, 3) @ self._capsule_axis[capsule]
            lies = cross(axis, normal) @ cross(axis, normal) > 1e-12
            toward = select((is_first | self._is_plane[shape]) & lies, axis, toward)
        across = cross(toward, normal)
        return across * rsqrt(across @ across)

    def prepare(self, contact: Item, response: np.ndarray) -> None:
        """Readies a contact for the sweeps, once its response is known."""
        # The normal impulse of a bounce may itself turn the slip round. Friction that then aimed at no slip would add
        # energy, so it aims at that reversed slip, up to the restitution's share of the old one.
        with self._trace.code.when(contact.bounce > 0.0):
            slip, pressing = contact.bias[:-1], -contact.bias[-1] * reciprocal(response[-1, -1] + TINY)
            turned = -(slip @ (slip + response[-1, :-1] * pressing)) * reciprocal(slip @ slip + TINY)
            contact.bias = [*(slip * (1.0 + clamp(turned, 0.0, contact.bounce))), contact.bias[-1]]
        self.cone.prepare(contact, response)

    def _normal_law(self, material: Material, speed: Value, gravity: Value) -> np.ndarray:
        """The normal's bias and softness, the friction, and the restitution if it bounces.

        `speed` is along the normal, and negative when closing. `gravity` is the acceleration that closes the gap.
        """
        code, dt, gap = self._trace.code, self._trace.dt, material.violation
        bias, softness, friction = (
            material.damping * speed + material.stiffness * gap,
            material.softness,
            material.friction,
        )
        if self._has_gaps:  # a contact that is listed only for adhesion must not push
            bias = select(gap > 0.0, _OUT_OF_REACH, bias)
        bounces = (material.restitution > 0.0) & (speed < -code.setting("step.bounce_threshold"))
        if self._trace.island.cfg.continuous_collision:
            # With this bias and no give, the new speed is at least -(gap + landing depth) / h: it just arrives.
            landing = speed + (maximum(gap, 0.0) + _LANDING_DEPTH) * reciprocal(dt)
            is_rigid = (gap > 0.0) | (landing < minimum(bias, 0.0))
            bias, softness = select(is_rigid, landing, bias), select(is_rigid, 0.0, softness)
            friction, bounces = select(gap > 0.0, 0.0, friction), bounces & (speed * dt + gap < 0.0)
        law = variables(code, [bias, softness, friction, 0.0])
        with code.when(bounces):
            # It must rise as if it had bounced at the surface, and not at the depth -gap below. By energy, it met the
            # surface at impact² + 2 g gap, keeps e² of that, and needs -2 g gap more to climb back. Velocities lag
            # positions by half a step, so half a step of gravity is added before and taken off after.
            half_step, kept = 0.5 * gravity * dt, material.restitution * material.restitution
            impact = half_step - speed
            square = maximum(kept * impact * impact - (1.0 - kept) * 2.0 * gravity * gap, TINY)
            law.set([speed - (square * rsqrt(square) - half_step), 0.0, material.friction, material.restitution])
        return law.get()

    def _kept(self, on_plane: bool, place: Value) -> Cells:
        """Where an impulse is kept between steps. Its force is in world axes, so it outlasts a change of tangents."""
        if on_plane:
            return Cells(self._trace.carried.at(place + axis) for axis in range(self.size))
        return Cells(Array(self._trace.code, "step.last_impulses").at(place, axis) for axis in range(self.size))

    def _is_on_plane(self, index: Value) -> Value:
        return index < self._on_plane if self._has_lists and self._plane.count else not self._has_lists

    def _last_impulse(self, index: Value) -> np.ndarray:
        """The warm start. A point on the plane has a column of its own, and a listed contact is found by its key."""
        code, own, is_on_plane = self._trace.code, self.items[index], self._is_on_plane(index)
        last, key = variables(code, [0.0] * self.size), own.key
        with code.when(is_on_plane):
            last.set(self._kept(True, key).get())
        with code.when(select(is_on_plane, False, True)):
            count = Array(code, "step.last_count", "int").value()
            for tried in code.loop(0, count):  # from where it would be if nothing had changed
                place = minimum(index - self._on_plane, count) + tried
                place = select(place < count, place, place - count)
                is_same = equal(self._last_keys.value(place), key)
                with code.when(is_same):
                    last.set(self._kept(False, place).get())
                code.stop_when(is_same)
        kept = last.get()
        along = self.axes(own) @ kept[:3]
        return vector([*along[:2], *kept[3:], maximum(along[2], 0.0)])

    def finish(self) -> None:
        """Keep the impulses for the next step."""
        code = self._trace.code
        for index in code.spread(0, self.count()):
            own, is_on_plane = self.items[index], self._is_on_plane(index)
            kept = [*self.wrench(own, own.impulse)[:3], *own.impulse[2:-1]]
            with code.when(is_on_plane):
                self._kept(True, own.key).set(kept)
            with code.when(select(is_on_plane, False, True)):
                self._kept(False, index - self._on_plane).set(kept)
                self._last_keys.at(index - self._on_plane).set(own.key)
        if self._has_lists:
            with code.alone():
                Array(code, "step.last_count", "int").at().set(self.count() - self._on_plane)
