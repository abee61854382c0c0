"""How easily each link and joint moves. It scales softness, and damps stiff drives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogym.errors import ConfigError
from isogym.model.articulation import ArticulationModel
from isogym.model.reshaping import joint_motion


@dataclass(frozen=True)
class Weights:
    """With every joint at zero."""

    links: np.ndarray
    """Each link's mean inverse mass at its centre (MuJoCo's `body_invweight0`), times the robot's mass.

    The step divides by each env's own total mass, so that a heavier robot sinks no deeper.
    """
    joints: np.ndarray
    """The inertia that each joint feels while all the others are free, less its armature."""


@dataclass(frozen=True)
class AtRest:
    """A robot as its file shows it, with every joint at its reference. A floating root has the first six columns."""

    poses: list[np.ndarray]
    """Each body's, in the env's frame."""
    twists: list[np.ndarray]
    """`[6, dofs]` for each body: its twist at the env's origin, for a unit rate of each degree of freedom."""
    inverse_mass: np.ndarray
    bodies: np.ndarray
    """`[bodies, 2]`: the mean inverse mass at its centre, and inverse inertia. MuJoCo's `body_invweight0`."""
    dofs: np.ndarray
    """Each one's inverse inertia, averaged over the axes of a ball or a root. MuJoCo's `dof_invweight0`."""


def weigh_at_rest(model: ArticulationModel, armature: Sequence[float], added: np.ndarray | float = 0.0) -> AtRest:
    """What is `added` to the mass matrix is its tendons' armature."""
    roots, root_pose = 0 if model.fixed_base else 6, model.bodies[0].pose
    poses, twists = _twists(model, roots, [joint.reference for joint in model.joints])
    jacobians = _at_centres(model, poses, twists)
    inverse = np.linalg.inv(_mass_matrix(model, [*[model.root_armature] * roots, *armature], poses, jacobians) + added)
    bodies = np.array([[np.trace(part @ inverse @ part.T) / 3 for part in both] for both in jacobians])
    dofs = inverse.diagonal().copy()
    balls = (roots + number for number, joint in enumerate(model.joints) if joint.kind == "ball" and not joint.axis)
    for first in (*range(0, roots, 3), *balls):
        dofs[first : first + 3] = dofs[first : first + 3].mean()
    for number, joint in enumerate(model.joints):
        if _only_slides(model, joint.body):
            bodies[joint.body, 0] = dofs[number] = 1 / model.bodies[joint.body].mass
    turn, shift = root_pose[:3, :3], np.cross(np.eye(3), root_pose[:3, 3])
    to_env = np.block([[turn, shift @ turn], [np.zeros((3, 3)), turn]])
    return AtRest([root_pose @ pose for pose in poses], [to_env @ each for each in twists], inverse, bodies, dofs)


def _only_slides(model: ArticulationModel, index: int) -> bool:
    """MuJoCo gives such a body, on the world and with nothing on it, its plain inverse mass."""
    body, joints = model.bodies[index], [joint for joint in model.joints if joint.body == index]
    is_plain = body.mass > 0 and not body.com.any() and not np.triu(body.inertia, 1).any()
    is_leaf = all(each.parent != index for each in model.bodies)
    is_on_world = body.parent in model.still_bodies() and model.bodies[body.parent].parent <= 0
    slides = all(joint.kind == "prismatic" and np.allclose(joint.frame, joint.frame.round()) for joint in joints)
    return is_plain and is_leaf and is_on_world and slides


def weigh(model: ArticulationModel, armature: Sequence[float]) -> Weights:
    roots = 0 if model.fixed_base else 6
    poses, twists = _twists(model, roots, [0.0] * len(model.joints))
    jacobians = _at_centres(model, poses, twists)
    mass_matrix = _mass_matrix(model, [*[model.root_armature] * roots, *armature], poses, jacobians)
    inverse, mass = np.linalg.inv(mass_matrix), sum(body.mass for body in model.bodies)
    links = np.array([np.trace(linear @ inverse @ linear.T) / 3 * mass for linear, _ in jacobians])
    return Weights(links, np.maximum(1 / inverse.diagonal()[roots:] - armature, 0.0))


def _mass_matrix(
    model: ArticulationModel, armature: Sequence[float], poses: list[np.ndarray], jacobians: list[np.ndarray]
) -> np.ndarray:
    mass_matrix = np.diag(np.array(armature, float))
    for body, pose, (linear, angular) in zip(model.bodies, poses, jacobians, strict=True):
        rotation = pose[:3, :3]
        mass_matrix += body.mass * linear.T @ linear + angular.T @ rotation @ body.inertia @ rotation.T @ angular
    _refuse_massless(model, mass_matrix, len(armature) - len(model.joints))
    return mass_matrix


def _twists(
    model: ArticulationModel, roots: int, positions: Sequence[float]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """In the root's frame: each body's pose, and its twist for a unit rate of each degree of freedom."""
    poses, twists = [np.eye(4)], [np.eye(6, roots + len(model.joints)) * (roots > 0)]
    for index, body in enumerate(model.bodies[1:], start=1):
        poses.append(poses[body.parent] @ body.pose)
        twists.append(twists[body.parent].copy())
        for number, joint in enumerate(model.joints):
            if joint.body == index:
                axis, point = (poses[index] @ joint.frame)[:3, [joint.axis, 3]].T
                slides = joint.kind == "prismatic"
                twists[index][:, roots + number] = [*axis, 0, 0, 0] if slides else [*np.cross(point, axis), *axis]
                if positions[number]:
                    poses[index] = poses[index] @ joint_motion(joint, positions[number])
    return poses, twists


def _at_centres(model: ArticulationModel, poses: list[np.ndarray], twists: list[np.ndarray]) -> list[np.ndarray]:
    """The linear and the angular part of each twist, at its body's centre of mass."""
    jacobians = []
    for body, pose, twist in zip(model.bodies, poses, twists, strict=True):
        centre = pose[:3, :3] @ body.com + pose[:3, 3]
        jacobians.append(np.array([twist[:3] + np.cross(twist[3:], centre, axisa=0, axisc=0), twist[3:]]))
    return jacobians


def _refuse_massless(model: ArticulationModel, mass_matrix: np.ndarray, roots: int) -> None:
    """Eliminating from the tips inward finds the outermost joint that is at fault."""
    rest = mass_matrix.copy()
    for dof in reversed([*range(roots), *(roots + joint for joint in model.depth_first_joints())]):
        if rest[dof, dof] < 1e-14:
            moved = model.joints[dof - roots].name if dof >= roots else "the floating base"
            raise ConfigError(f"{model.path}: {moved} moves no mass or inertia. Give its link some, or it an armature.")
        rest -= np.outer(rest[dof], rest[dof]) / rest[dof, dof]
