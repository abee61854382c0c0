"""An entity that is another file or shape in each env. Its model has the shapes of all, and each env uses its own."""

import dataclasses

import numpy as np

from isogym.model.articulation import ArticulationModel

OWN_OF_JOINT = (
    *("limits", "armature", "viscous_friction", "friction", "stiffness", "damping"),
    *("position_target", "velocity_target", "effort_limit", "velocity_limit", "frame"),
)
"""The fields that each env has for itself."""
OWN_OF_BODY = ("mass", "com", "inertia", "inertia_axes", "pose", "joint_frame")
SAME_PLACE = 1e-6
"""Poses whose entries differ by less are taken as one."""


def each_alternative(model: ArticulationModel) -> list[ArticulationModel]:
    """The model as env 0, 1 and so on have it, in its present order of links and joints."""
    models = [model]
    for other in model.alternatives:
        its_bodies = {(each.path, each.name): each for each in other.bodies}
        its_joints = {(each.path, each.name): each for each in other.joints}
        bodies, joints = [], []
        for body in model.bodies:
            its = its_bodies[body.path, body.name]
            by_name = {_last_name(path): pose for path, pose in its.prim_poses.items()}
            poses = {path: by_name.get(_last_name(path), pose) for path, pose in body.prim_poses.items()}
            stated = {field: getattr(its, field) for field in OWN_OF_BODY}
            bodies.append(dataclasses.replace(body, prim_poses=poses, **stated))
        for joint in model.joints:
            stated = {field: getattr(its_joints[joint.path, joint.name], field) for field in OWN_OF_JOINT}
            joints.append(dataclasses.replace(joint, **stated))
        models.append(dataclasses.replace(model, bodies=bodies, joints=joints))
    return models


def _last_name(path: str) -> str:
    return path.rpartition("/")[2]


def are_apart(poses: list[np.ndarray]) -> bool:
    """Whether they are not all the same."""
    return bool(np.ptp(poses, axis=0).max(initial=0.0) > SAME_PLACE)


def has_own_links(model: ArticulationModel) -> bool:
    """Whether its links or its joints lie elsewhere in some envs."""
    rows = [
        np.array([*(body.pose for body in each.bodies[1:]), *(joint.frame for joint in each.joints)])
        for each in each_alternative(model)
    ]
    return are_apart(rows)
