"""A robot's left-right symmetry, found from its geometry and checked against its dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogym.assets.actuators import configure_joints
from isogym.assets.articulation import BaseArticulation
from isogym.errors import ConfigError
from isogym.model import ArticulationModel, joint_motion

_REFLECTION = np.array([1.0, -1.0, 1.0])
"""In the root's XZ plane."""
_TOLERANCE = 0.05
"""Makers' files are not quite symmetric."""


@dataclass(frozen=True)
class Mirror:
    """The mirror image of `values` is `signs * values[..., order]`."""

    order: Sequence[int]
    signs: Sequence[float]

    @classmethod
    def of_signs(cls, *signs: float) -> "Mirror":
        """For values that keep their places, as a vector's components do."""
        return cls(range(len(signs)), signs)

    @classmethod
    def joined(cls, parts: Sequence["Mirror"]) -> "Mirror":
        """For values side by side."""
        order: list[int] = []
        for part in parts:
            order += [len(order) + index for index in part.order]
        return cls(order, [sign for part in parts for sign in part.signs])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values[..., list(self.order)] * self.signs


def joint_mirror(robot: BaseArticulation) -> Mirror:
    """The mirror of a robot's joint positions, velocities and efforts. Raises `ConfigError` if it is not symmetric."""
    model = robot.model
    mirror = _match_joints(model)
    joints = configure_joints(model.joints, robot.cfg.actuators)
    for joint, other, sign in zip(joints, [joints[index] for index in mirror.order], mirror.signs, strict=True):
        fields = ("stiffness", "damping", "armature", "friction", "viscous_friction", "effort_limit", "velocity_limit")
        unlike = [name for name in fields if not np.isclose(getattr(joint, name), getattr(other, name), _TOLERANCE)]
        unlike += ["limits"] * (not np.allclose(joint.limits, np.sort(sign * np.array(other.limits)), atol=_TOLERANCE))
        if unlike:
            raise ConfigError(f"{joint.name} and {other.name} mirror each other, but differ in {', '.join(unlike)}.")
    for pose in np.random.default_rng(0).uniform(-1, 1, (4, len(joints))):
        own, mirrored = _mass_matrix(model, pose), _mass_matrix(model, mirror(pose))
        errors = np.abs(own - mirror(mirror(mirrored).T)) / np.sqrt(np.outer(np.diag(own), np.diag(own)) + 1e-12)
        if errors.max() > _TOLERANCE:
            worst = joints[errors.max(1).argmax()].name
            raise ConfigError(
                f"The inertia at {worst} differs by {errors.max():.0%} between a pose and its mirror image."
            )
    return mirror


def _match_joints(model: ArticulationModel) -> Mirror:
    """Each joint's partner lies at its reflection, with a parallel axis, and as deep in the tree."""
    _, anchors, axes = _frames(model, np.zeros(len(model.joints)))
    size = max(np.abs(anchors).max(initial=0), 1e-3)
    depths, order, signs = _carried(model).sum(0)[[joint.body for joint in model.joints]], [], []
    for index, joint in enumerate(model.joints):
        if joint.kind == "ball":
            raise ConfigError(f"No mirror is derived for a ball joint, such as {joint.name}.")
        # A reflection reverses the sense of a turn.
        alignments = axes @ (axes[index] * _REFLECTION) * (1 if joint.kind == "prismatic" else -1)
        misfits = np.linalg.norm(anchors - anchors[index] * _REFLECTION, axis=1) / size + 1 - np.abs(alignments)
        misfits += (depths != depths[index]) | np.array([each.kind != joint.kind for each in model.joints])
        if misfits.min() > _TOLERANCE:
            raise ConfigError(f"No joint mirrors {joint.name} in the root's XZ plane.")
        order.append(int(misfits.argmin()))
        signs.append(float(np.sign(alignments[order[-1]])))
    if sorted(order) != list(range(len(order))):
        raise ConfigError("Several joints lie at one place with one axis, so their mirror images are ambiguous.")
    return Mirror(order, signs)


def _frames(model: ArticulationModel, positions: np.ndarray) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each body's pose, and each joint's place and axis, in the root's frame."""
    poses: list[np.ndarray] = []
    anchors, axes = np.zeros((2, len(model.joints), 3))
    for number, body in enumerate(model.bodies):
        pose = poses[body.parent] @ body.pose if body.parent >= 0 else np.eye(4)
        for index, joint in enumerate(model.joints):
            if joint.body == number:
                frame = pose @ joint.frame
                anchors[index], axes[index] = frame[:3, 3], frame[:3, joint.axis]
                pose = pose @ joint_motion(joint, positions[index])
        poses.append(pose)
    return poses, anchors, axes


def _carried(model: ArticulationModel) -> np.ndarray:
    """`[joint, body]`: whether the joint moves the body."""
    carried = np.zeros((len(model.joints), len(model.bodies)), bool)
    for number, body in enumerate(model.bodies):
        carried[:, number] = [joint.body == number for joint in model.joints]
        carried[:, number] |= carried[:, body.parent] if body.parent >= 0 else False
    return carried


def _mass_matrix(model: ArticulationModel, positions: np.ndarray) -> np.ndarray:
    """The joints' mass matrix: the sum over the bodies of m Jv' Jv + Jw' I Jw."""
    poses, anchors, axes = _frames(model, positions)
    slides = np.array([joint.kind == "prismatic" for joint in model.joints])[:, None]
    matrix = np.zeros((len(axes), len(axes)))
    for body, pose, moves in zip(model.bodies, poses, _carried(model).T, strict=True):
        centre = pose[:3, :3] @ body.com + pose[:3, 3]
        linear = np.where(slides, axes, np.cross(axes, centre - anchors)) * moves[:, None]
        angular = np.where(slides, 0, axes) @ pose[:3, :3] * moves[:, None]
        matrix += body.mass * linear @ linear.T + angular @ body.inertia @ angular.T
    return matrix
