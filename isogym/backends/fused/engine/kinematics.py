"""Where each frame is, how it moves, and how it would accelerate if no joint did."""

import numpy as np

from isogym.backends.fused.engine.algebra import ZERO, cross, quat_from_vector, rotation_from_quat
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Item, Records, Value, select, variables, vector


class Kinematics:
    """The outward pass. It fills three sets of records.

    - `frames`: each one's `rotation` (by rows), its `position`, the `velocity` of that point, and its `spin`.
    - `drifts`: the `acceleration` and `spin_rate` that velocities alone give a frame, with no joint accelerating. The
      Coriolis and centrifugal forces follow from these.
    - `roots`: the `origin` of each robot in the env.
    """

    def __init__(self, trace: Trace, joints: Records, ahead: Records | None = None) -> None:
        """With `ahead`, as `Factor.changes` returns them, the velocities are those halfway through these changes."""
        code, count = trace.code, trace.island.num_frames
        self._trace, self._ahead = trace, ahead
        self.frames = Records(code, count, rotation=9, position=3, spin=3, velocity=3)
        self.drifts = Records(code, count, spin_rate=3, acceleration=3)
        self.roots = Records(code, trace.num_robots, origin=3)
        self._place_roots()
        self._place_joints(joints)

    def _place_roots(self) -> None:
        trace, models = self._trace, self._trace.island.models
        # A kinematic body's velocity matters only to what touches it.
        may_move = trace.table(not model.fixed_base or not (model.joints or model.is_mocap) for model in models)
        is_lone = trace.table(map(trace.island.is_lone_body, range(trace.num_robots)))
        for robot in trace.code.spread(0, trace.num_robots):
            pose, number = trace.state("root_pose", robot).vector(7), trace.num_joints + robot
            twist = select(may_move[robot], trace.state("root_velocity", robot).vector(6), vector([0.0] * 6))
            frame, drift, rotation = self.frames[number], self.drifts[number], rotation_from_quat(pose[3:])
            centre = rotation @ trace.state("body_com_pos_b", robot).vector(3, 0)
            frame.rotation, frame.position = rotation.ravel(), ZERO
            # The state has the velocity of the centre of mass, and a frame needs that of its origin.
            frame.velocity = twist[:3] - cross(twist[3:], centre)
            ahead = select(is_lone[robot], ZERO, self._ahead[number].twist[3:] * 0.5) if self._ahead else ZERO
            frame.spin = twist[3:] + ahead
            drift.spin_rate, drift.acceleration, self.roots[robot].origin = ZERO, ZERO, pose[:3]

    def _place_joints(self, joints: Records) -> None:
        """With r the offset from the parent's point, ω and ω' the parent's spin and its rate, and the joint's own
        `slide` and `turn`:

            velocity     = parent's + ω x r + slide
            acceleration = parent's + ω' x r + ω x (ω x r + 2 slide)
            spin_rate    = ω' + ω x turn
        """
        trace, island = self._trace, self._trace.island
        poses = trace.table_by_env(lambda own: (joint.pose[:3] for joint in own.joints))
        kinds = [each.part for each in island.joints]
        is_hinge, slides = (trace.table(each.kind == kind for each in kinds) for kind in ("revolute", "prismatic"))
        starts_ball = trace.table(each.kind == "ball" and each.axis == 0 for each in kinds)
        # A ball's three axes turn together, so only the spin from before its first one carries them round.
        carrier = trace.table(island.parents[i - each.axis * (each.kind == "ball")] for i, each in enumerate(kinds))
        has_balls = any(each.kind == "ball" for each in kinds)
        for joint in trace.outward():
            own, parent, drift = joints[joint], self.frames[trace.parent[joint]], self.drifts[trace.parent[joint]]
            placed, spin, spin_rate = parent.rotation.reshape(3, 3) @ poses[joint], parent.spin, drift.spin_rate
            x, y, axis = self._turned_by_ball(joint, starts_ball[joint], placed[:, :3]).T
            sine, cosine = select(is_hinge[joint], own.sine, 0.0), select(is_hinge[joint], own.cosine, 1.0)
            offset = placed[:, 3] + axis * select(slides[joint], own.sine, 0.0)
            rate = own.rate + (self._ahead[joint].rate * 0.5 if self._ahead else 0.0)
            slide, turn = axis * select(slides[joint], rate, 0.0), axis * select(slides[joint], 0.0, rate)

            frame, swept = self.frames[joint], cross(spin, offset)
            acceleration = drift.acceleration + cross(spin_rate, offset) + cross(spin, swept + slide * 2.0)
            carrying = self.frames[carrier[joint]].spin if has_balls else spin
            position, velocity = parent.position + offset, parent.velocity + swept + slide
            frame.rotation = np.array([x * cosine + y * sine, y * cosine - x * sine, axis]).T.ravel()
            frame.position, frame.spin, frame.velocity = position, spin + turn, velocity
            self.drifts[joint].spin_rate = spin_rate + cross(carrying, turn)
            self.drifts[joint].acceleration = acceleration

    def _turned_by_ball(self, joint: Value, starts_ball: Value, rotation: np.ndarray) -> np.ndarray:
        """A ball's whole rotation is applied at the first of its three joints. Any other joint leaves this as it is."""
        trace, turned = self._trace, variables(self._trace.code, rotation.ravel())
        with trace.code.when(starts_ball):
            robot, index = trace.robot_and_index(joint)
            angles = vector(trace.state("joint_pos", robot).value(index + axis) for axis in (1, 2, 0))
            turned.set((rotation @ rotation_from_quat(quat_from_vector(angles))).ravel())
        return turned.get().reshape(3, 3)


def velocity_at(frame: Item, point: np.ndarray) -> np.ndarray:
    """The velocity of a point that moves with a frame."""
    return frame.velocity + cross(frame.spin, point - frame.position)
