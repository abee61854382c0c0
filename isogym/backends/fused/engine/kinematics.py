"""Where each joint and link is, and how it would accelerate if no joint did.

Vectors are in world axes. Each quantity is taken about the nearest joint, not about one common point, so that a small
link far from the root keeps its precision in float32.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from isogym.backends.fused.engine.algebra import (
    AXES,
    ZERO,
    Inertia,
    Wrench,
    constant,
    cross,
    quat_from_vector,
    rotation_about,
    rotation_from_quat,
    symmetric,
)
from isogym.backends.fused.engine.tracer import Value, vector
from isogym.usd import ArticulationModel, Joint


class Source(Protocol):
    """One env's fields of `ArticulationState`."""

    def value(self, field: str, *indices: int) -> Value: ...

    def vector(self, field: str, length: int, *indices: int) -> np.ndarray: ...


@dataclass(eq=False)
class Frame:
    """What the root or one joint moves: a point on the joint's axis, with the axes of the link that it carries."""

    parent: "Frame | None"
    rotation: np.ndarray
    offset: np.ndarray
    """From the parent's point."""
    position: np.ndarray
    """From the root link's origin."""
    spin: np.ndarray
    spin_rate: np.ndarray
    acceleration: np.ndarray
    chain: list["Dof"] = field(default_factory=list)
    """Every degree of freedom that moves this frame, the root's first."""

    @property
    def dofs(self) -> list["Dof"]:
        return [dof for dof in self.chain if dof.frame is self]

    def acceleration_at(self, arm: np.ndarray) -> np.ndarray:
        return self.acceleration + cross(self.spin_rate, arm) + cross(self.spin, cross(self.spin, arm))

    def jacobian(self, arm: np.ndarray) -> np.ndarray:
        """`[3, len(chain)]`: the velocity of the point at `arm`, for a unit rate of each degree of freedom."""
        return point_jacobian(self.chain, self.position + arm)


def point_jacobian(dofs: list["Dof"], from_root: np.ndarray) -> np.ndarray:
    columns = [cross(dof.axis, from_root - dof.frame.position) if dof.turns else dof.axis for dof in dofs]
    return np.array(columns, dtype=object).reshape(-1, 3).T


@dataclass(eq=False)
class Dof:
    index: int
    frame: Frame
    axis: np.ndarray
    turns: bool
    rate: Value

    def project(self, wrench: Wrench) -> Value:
        """The part of a wrench about the frame's point that does work on this degree of freedom."""
        return self.axis @ (wrench.torque if self.turns else wrench.force)


@dataclass(eq=False)
class Link:
    frame: Frame
    placement: np.ndarray
    """The link's constant pose in `frame`."""
    rotation: np.ndarray
    com: np.ndarray
    """From the frame's point."""
    inertia: Inertia
    """About the centre of mass."""

    def arm(self, point: np.ndarray) -> np.ndarray:
        """From the frame's point to a constant point of the link."""
        return self.frame.rotation @ constant(self.placement[:3, :3] @ point + self.placement[:3, 3])


class Tree:
    """A floating root's six degrees of freedom come first: its origin's velocity, then its spin, in world axes."""

    def __init__(self, model: ArticulationModel, source: Source) -> None:
        self.model, self._source = model, source
        self.frames: list[Frame] = []
        self.dofs: list[Dof] = []
        self._links: dict[int, Link] = {}
        self.root_pose = source.vector("root_pose", 7)
        self.joint_pos = [source.value("joint_pos", index) for index in range(len(model.joints))]
        self._add_root()
        for index in model.depth_first_bodies()[1:]:  # which keeps the fewest values alive at once
            body = model.bodies[index]
            parent = self._links[body.parent]
            frame, placement = parent.frame, parent.placement @ body.pose
            for joint_index, joint in enumerate(model.joints):
                if joint.body == index and (joint.kind != "ball" or joint.axis == 0):
                    frame = self._add_joint(joint, joint_index, frame, placement)
                    placement = np.eye(4)
                    placement[:3, 3] = -joint.frame[:3, 3]
            self._add_link(index, frame, placement)
        self.links = [self._links[index] for index in range(len(model.bodies))]
        of_joints = dict(zip(model.depth_first_joints(), self.dofs[0 if model.fixed_base else 6 :], strict=True))
        self.joint_dofs = [of_joints[index] for index in range(len(model.joints))]

    def _add_root(self) -> None:
        velocity = vector([0.0] * 6) if self.model.fixed_base else self._source.vector("root_velocity", 6)
        frame = Frame(None, rotation_from_quat(self.root_pose[3:]), ZERO, ZERO, velocity[3:], ZERO, ZERO)
        self.frames.append(frame)
        self._add_link(0, frame, np.eye(4))
        if not self.model.fixed_base:
            for index, rate in enumerate([*(velocity[:3] - cross(frame.spin, self._links[0].com)), *frame.spin]):
                self._add_dof(frame, AXES[index % 3], index >= 3, rate)

    def _add_dof(self, frame: Frame, axis: np.ndarray, turns: bool, rate: Value) -> None:
        self.dofs.append(Dof(len(self.dofs), frame, axis, turns, rate))
        frame.chain.append(self.dofs[-1])

    def _add_joint(self, joint: Joint, index: int, parent: Frame, placement: np.ndarray) -> Frame:
        own = range(index, index + (3 if joint.kind == "ball" else 1))
        rates = vector(self._source.value("joint_vel", each) for each in own)
        local_axes = constant(joint.frame[:3, joint.axis : joint.axis + len(own)])
        rotation = parent.rotation @ constant(placement[:3, :3])
        offset = parent.rotation @ constant((placement @ joint.frame)[:3, 3])
        if joint.kind == "ball":  # its axes turn with the link
            rotation = rotation @ rotation_from_quat(
                quat_from_vector(local_axes @ vector(self.joint_pos[i] for i in own))
            )
        axes = (rotation @ local_axes).T
        motion = rates @ axes
        spin, spin_rate, coriolis = parent.spin, parent.spin_rate, ZERO
        if joint.kind == "prismatic":
            offset, coriolis = offset + axes[0] * self.joint_pos[index], cross(spin, motion) * 2.0
        else:
            spin, spin_rate = spin + motion, spin_rate + cross(spin, motion)
        if joint.kind == "revolute":
            rotation = rotation @ rotation_about(local_axes[:, 0], self.joint_pos[index])
        acceleration = parent.acceleration_at(offset) + coriolis
        frame = Frame(
            parent, rotation, offset, parent.position + offset, spin, spin_rate, acceleration, [*parent.chain]
        )
        self.frames.append(frame)
        for axis, rate in zip(axes, rates, strict=True):
            self._add_dof(frame, axis, joint.kind != "prismatic", rate)
        return frame

    def _add_link(self, index: int, frame: Frame, placement: np.ndarray) -> None:
        source, fixed = self._source, constant(placement)
        rotation = frame.rotation @ fixed[:3, :3]
        com = frame.rotation @ (fixed[:3, :3] @ source.vector("body_com_pos_b", 3, index) + fixed[:3, 3])
        half_turned = rotation @ symmetric(lambda i, j: source.value("body_inertia", index, 3 * i + j))
        tensor = symmetric(lambda i, j: half_turned[i] @ rotation[j])
        inertia = Inertia(source.value("body_mass", index), ZERO, tensor)
        self._links[index] = Link(frame, placement, rotation, com, inertia)
