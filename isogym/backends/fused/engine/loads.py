"""Each frame's inertia, and the wrench on it from all but joints and contacts."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from isogym.backends.fused.engine.algebra import (
    TINY,
    ZERO,
    cholesky,
    congruent,
    cross,
    packed,
    quat_from_rotation,
    solved,
    symmetric,
    unpacked,
    vector_from_quat,
    wrench_from,
)
from isogym.backends.fused.engine.fluid import Fluids
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Cells,
    Code,
    Records,
    Value,
    maximum,
    minimum,
    reciprocal,
    rsqrt,
    select,
    variables,
    vector,
)
from isogym.model import NO_DRAG

_MOST_MIDPOINT_ROUNDS = 12


class Loads:
    """Sums the bodies of each frame. It fills three sets of records.

    - `frames`: the `mass`, first `moment` and inertia `tensor`, and the `wrench`, all about the frame's point. If it
      `has_damping`, the 6x6 slopes by which that wrench falls with the twist are there too, to be made implicit:
      `damping` is their symmetric part, and `lift` the upper triangle of the rest.
    - `bodies`: the same for each body that is `kept` for a joint wrench, about its `centre`, with its `rotation`.
    - `lone`: the `centre` of mass of each robot that is a lone body.
    """

    def __init__(
        self, trace: Trace, kinematics: Kinematics, kept: Sequence[int] = (), *, is_unforced: bool = False
    ) -> None:
        """If it `is_unforced`, the wrenches are those of the velocities alone."""
        code, island, table = trace.code, trace.island, trace.table
        self._trace, self._kinematics, self._is_unforced = trace, kinematics, is_unforced
        usual = 8 * island.num_frames  # so they leave fast memory only in the largest scenes
        self.frames = Records(
            code, island.num_frames, usual, mass=float, moment=3, tensor=6, wrench=6, damping=21, lift=15
        )
        self.bodies = Records(code, len(kept), mass=float, centre=3, tensor=6, wrench=6, rotation=9, origin=3)
        numbers = sorted(range(len(island.bodies)), key=lambda number: island.bodies[number].frame)
        bodies = [island.bodies[number] for number in numbers]
        self._robot, self._index = table(body.robot for body in bodies), table(body.index for body in bodies)
        self._pose = trace.table_by_env(lambda own: (own.bodies[number].pose[:3] for number in numbers))
        self._falls = table(body.part.has_gravity for body in bodies)
        self._weighs = table(1.0 - body.part.gravity_compensation for body in bodies)
        self._fluids = Fluids(trace, bodies)
        root_dampings = [float(model.root_damping * (not model.fixed_base)) for model in island.models]
        self._root_damping = table([0.0] * trace.num_joints + root_dampings)
        root_springs = [float(model.root_stiffness * (not model.fixed_base)) for model in island.models]
        stiffness = table([0.0] * trace.num_joints + root_springs)
        self.has_damping = not is_unforced and (
            (island.damps_joints and any(root_dampings)) or (island.damps_everything and self._fluids.are_any)
        )
        self.lone = Records(code, trace.num_robots, centre=3)
        is_lone = table([False] * trace.num_joints + [*map(island.is_lone_body, range(trace.num_robots))])
        self._place = table(kept.index(number) if number in kept else -1 for number in numbers)
        self._drags = table([*map(float, astuple(body.part.drag))] for body in bodies)
        self._has_drag = table(body.part.drag != NO_DRAG for body in bodies)
        counts = np.bincount([body.frame for body in bodies], minlength=island.num_frames)
        firsts, sizes = table(counts.cumsum() - counts), table(counts)
        for frame in code.spread(0, island.num_frames):
            # The sums are the mass, the moment (3), the packed tensor (6), the force (3) and the torque (3).
            sums, own = variables(code, [0.0] * 16), self.frames[frame]
            damping = variables(code, [*(packed(np.eye(6)).astype(object) * self._root_damping[frame]), *[0.0] * 15])
            for each in code.loop(0, sizes[frame]):
                sums.add(self._of_body(frame, firsts[frame] + each, damping))
            if any(root_dampings) and not is_unforced:
                twist = vector([*kinematics.frames[frame].velocity, *kinematics.frames[frame].spin])
                Cells(sums[10:]).add(twist * -self._root_damping[frame])
            if any(root_springs) and not is_unforced:
                with code.when(stiffness[frame] > 0.0):
                    Cells(sums[10:]).add(self._from_rest(frame) * -stiffness[frame])
            with code.when(is_lone[frame] & (not is_unforced)):
                Cells(sums[13:]).add(self._to_midpoint_rule(frame, sums.get()))
            (own.mass,), own.moment, own.tensor, own.wrench = np.split(sums.get(), [1, 4, 10])
            own.damping, own.lift = np.split(damping.get(), [21])

    def _from_rest(self, frame: Value) -> np.ndarray:
        """How far a root has moved and turned from its place in the file, in the env's axes."""
        trace, robot = self._trace, maximum(frame - self._trace.num_joints, 0)
        rest = trace.table_by_env(lambda own: (model.bodies[0].pose[:3] for model in own.models))[robot]
        turn = self._kinematics.frames[frame].rotation.reshape(3, 3) @ rest[:, :3].T
        return vector(
            [*(self._kinematics.roots[robot].origin - rest[:, 3]), *vector_from_quat(quat_from_rotation(turn))]
        )

    def _to_midpoint_rule(self, frame: Value, sums: np.ndarray) -> np.ndarray:
        """The torque to add to a lone body's explicit gyroscopic torque, so that the sum is the midpoint rule's."""
        trace, spin, moment = self._trace, self._kinematics.frames[frame].spin, sums[1:4]
        self.lone[frame - trace.num_joints].centre = centre = moment * reciprocal(maximum(sums[0], TINY))
        tensor = unpacked(sums[4:10] - packed(_of_point(moment, centre)))
        return _gyroscopic_torque(trace.code, tensor, spin, trace.dt) - cross(tensor @ spin, spin)

    def _of_body(self, number: Value, body: Value, damping: Cells) -> np.ndarray:
        """What a body adds to its frame's 16 sums. It adds to the frame's `damping` itself."""
        trace, frame, robot, index = self._trace, self._kinematics.frames[number], self._robot[body], self._index[body]
        placed, mass = frame.rotation.reshape(3, 3) @ self._pose[body], trace.state("body_mass", robot).value(index)
        rotation, own = placed[:, :3], trace.state("body_inertia", robot)
        arm = rotation @ trace.state("body_com_pos_b", robot).vector(3, index) + placed[:, 3]
        tensor = congruent(rotation, symmetric(3, lambda row, column: own.value(index, 3 * row + column)))
        wrench = self._inertial_wrench(number, arm, mass, tensor)
        if not self._is_unforced:
            weight = trace.gravity() * select(self._falls[body], mass * self._weighs[body], 0.0)
            applied = variables(trace.code, wrench + vector([*weight, *ZERO]))
            with trace.code.when(self._has_drag[body]):
                applied.add(self._drag(body, frame.velocity + cross(frame.spin, arm), frame.spin, mass, tensor))
            if self._fluids.are_any:
                twist = vector([*frame.velocity, *frame.spin])
                self._fluids.add(body, placed, arm, mass, tensor, twist, applied, damping)
            with trace.code.when(trace.state("external_wrench_b", robot).is_allocated()):
                in_link, in_world = (trace.state(f"external_wrench_{axes}", robot).vector(6, index) for axes in "bw")
                applied.add((in_link.reshape(2, 3) @ rotation.T).ravel() + in_world)
            wrench = applied.get()
        with trace.code.when(self._place[body] >= 0):
            kept = self.bodies[self._place[body]]
            kept.mass, kept.centre, kept.tensor, kept.wrench = mass, frame.position + arm, packed(tensor), wrench
            kept.rotation, kept.origin = rotation.ravel(), frame.position + placed[:, 3]
        # The parallel axis theorem moves the tensor from the centre of mass to the frame's point.
        moment = arm * mass
        return vector([mass, *moment, *(packed(tensor) + packed(_of_point(moment, arm))), *wrench_from(arm, wrench)])

    def _inertial_wrench(self, frame: Value, arm: np.ndarray, mass: Value, tensor: np.ndarray) -> np.ndarray:
        """d'Alembert's wrench on a body, about its centre of mass, were no joint to accelerate.

        By Newton and Euler, that is the force -m a and the torque -(I ω' + ω x I ω), for the frame's drifts a and ω'.
        """
        drift, spin = self._kinematics.drifts[frame], self._kinematics.frames[frame].spin
        acceleration = drift.acceleration + cross(drift.spin_rate, arm) + cross(spin, cross(spin, arm))
        return vector([*(acceleration * -mass), *(cross(tensor @ spin, spin) - tensor @ drift.spin_rate)])

    def _drag(self, body: Value, velocity: np.ndarray, spin: np.ndarray, mass: Value, tensor: np.ndarray) -> np.ndarray:
        """The wrench that takes a share of the body's momentum in one step, as `Drag` defines it.

        It is explicit, and still cannot overshoot, since a link has at least its own inertia.
        """
        dt, (dampings, caps) = self._trace.dt, self._drags[body].reshape(2, 2)
        shares = [
            minimum(dt * damping + maximum(1.0 - rsqrt(motion @ motion + TINY) * cap, 0.0), 1.0) * -reciprocal(dt)
            for motion, damping, cap in zip((velocity, spin), dampings, caps, strict=True)
        ]
        return vector([*(velocity * (mass * shares[0])), *(tensor @ spin * shares[1])])


def _of_point(moment: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """The inertia tensor of a point mass at `arm`."""
    squares = moment * arm
    return symmetric(3, lambda i, j: squares[i - 1] + squares[i - 2] if i == j else -(moment[i] * arm[j]))


def _gyroscopic_torque(code: Code, tensor: np.ndarray, spin: np.ndarray, dt: Value) -> np.ndarray:
    """A free body's gyroscopic torque by the implicit midpoint rule, which keeps its energy.

    Taken explicitly, the energy would grow without end. The angular momentum L in the middle of the step solves `L + a
    x L = L₀`, where a is half the step's rotation at the spin of L. Each round takes a from the last one, and solves
    for L exactly. That keeps the length of the final momentum `2 L - L₀`, so even a spin that is too fast for the
    rounds to converge stays bounded.
    """
    factor, start = cholesky(tensor), tensor @ spin
    middle, change = variables(code, spin), variables(code, ZERO)
    for _ in code.loop(0, _MOST_MIDPOINT_ROUNDS, unroll=False):
        last = middle.get()
        half = last * (0.5 * dt)
        swept = cross(start, half)
        change.set((swept + cross(swept, half)) * reciprocal(1.0 + half @ half))
        middle.set(better := solved(factor, start + change.get()))
        code.stop_when((better - last) @ (better - last) <= 1e-12 * (last @ last))
    return change.get() * (2.0 * reciprocal(dt))
