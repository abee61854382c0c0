"""How easily each link and joint moves, with every joint at zero. It scales softness, and damps stiff drives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogym.errors import ConfigError
from isogym.model.articulation import ArticulationModel


@dataclass(frozen=True)
class Weights:
    links: np.ndarray
    """Each link's mean inverse mass at its centre (MuJoCo's `body_invweight0`), times the robot's mass.

    The step divides by each env's own total mass, so that a heavier robot sinks no deeper.
    """
    joints: np.ndarray
    """The inertia that each joint feels while all the others are free, less its armature."""


def weigh(model: ArticulationModel, armature: Sequence[float]) -> Weights:
    roots = 0 if model.fixed_base else 6
    rotations, jacobians = _jacobians(model, roots)
    mass_matrix = np.diag([*[0.0] * roots, *armature])
    for body, rotation, (linear, angular) in zip(model.bodies, rotations, jacobians, strict=True):
        mass_matrix += body.mass * linear.T @ linear + angular.T @ rotation @ body.inertia @ rotation.T @ angular
    _refuse_massless(model, mass_matrix, roots)
    inverse, mass = np.linalg.inv(mass_matrix), sum(body.mass for body in model.bodies)
    links = np.array([np.trace(linear @ inverse @ linear.T) / 3 * mass for linear, _ in jacobians])
    return Weights(links, np.maximum(1 / inverse.diagonal()[roots:] - armature, 0.0))


def _jacobians(model: ArticulationModel, roots: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each body's rotation, and its twist at its centre of mass for a unit rate of each degree of freedom."""
    poses, twists = [np.eye(4)], [np.eye(6, roots + len(model.joints)) * (roots > 0)]
    for index, body in enumerate(model.bodies[1:], start=1):
        poses.append(poses[body.parent] @ body.pose)
        twists.append(twists[body.parent].copy())
        for number, joint in enumerate(model.joints):
            if joint.body == index:
                axis, point = (poses[index] @ joint.frame)[:3, [joint.axis, 3]].T
                slides = joint.kind == "prismatic"
                twists[index][:, roots + number] = [*axis, 0, 0, 0] if slides else [*np.cross(point, axis), *axis]
    jacobians = []
    for body, pose, twist in zip(model.bodies, poses, twists, strict=True):
        centre = pose[:3, :3] @ body.com + pose[:3, 3]
        jacobians.append(np.array([twist[:3] + np.cross(twist[3:], centre, axisa=0, axisc=0), twist[3:]]))
    return [pose[:3, :3] for pose in poses], jacobians


def _refuse_massless(model: ArticulationModel, mass_matrix: np.ndarray, roots: int) -> None:
    """Eliminating from the tips inward finds the outermost joint that is at fault."""
    rest = mass_matrix.copy()
    for dof in reversed([*range(roots), *(roots + joint for joint in model.depth_first_joints())]):
        if rest[dof, dof] < 1e-14:
            moved = model.joints[dof - roots].name if dof >= roots else "the floating base"
            raise ConfigError(f"{model.path}: {moved} moves no mass or inertia. Give its link some, or it an armature.")
        rest -= np.outer(rest[dof], rest[dof]) / rest[dof, dof]
