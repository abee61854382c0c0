"""Changes to a parsed robot that leave its motion as it is."""

from collections.abc import Collection

import numpy as np

from isogym.model.articulation import ArticulationModel, Body, Joint
from isogym.model.frames import pose_matrix
from isogym.model.mass import combined, moved

Y_TO_Z = pose_matrix(xyzw=(1, 0, 0, 1))


def joint_motion(joint: Joint, position: float) -> np.ndarray:
    """The 4x4 transform by which a joint at `position` moves its body, in the body's frame."""
    axis = np.eye(3)[joint.axis]
    turn = (*axis * np.sin(position / 2), np.cos(position / 2))
    local = pose_matrix(axis * position) if joint.kind == "prismatic" else pose_matrix(xyzw=turn)
    return joint.frame @ local @ np.linalg.inv(joint.frame)


def rest_poses(model: ArticulationModel) -> list[np.ndarray]:
    """Each body's 4x4 pose in the root's frame, with the joints at zero."""
    poses = [np.eye(4)]
    for body in model.bodies[1:]:
        poses.append(poses[body.parent] @ body.pose)
    return poses


def bake_references(model: ArticulationModel) -> None:
    """Changes, in place, poses that are given at each joint's reference position into poses at zero."""
    for index, joint in enumerate(model.joints):
        if joint.reference:
            motion = joint_motion(joint, joint.reference)
            model.bodies[joint.body].pose = model.bodies[joint.body].pose @ np.linalg.inv(motion)
            for earlier in model.joints[:index]:
                if earlier.body == joint.body:
                    earlier.frame = motion @ earlier.frame


def turn_y_up_to_z_up(model: ArticulationModel) -> None:
    """Gives each link of an upright robot from a Y-up file, in place, the axes that it would have in a Z-up file."""
    for body in model.bodies:
        body.pose = (Y_TO_Z if body.parent >= 0 else np.eye(4)) @ body.pose @ Y_TO_Z.T
        body.joint_frame = Y_TO_Z @ body.joint_frame
        body.prim_poses = {path: Y_TO_Z @ pose for path, pose in body.prim_poses.items()}
        _, body.com, body.inertia = moved((body.mass, body.com, body.inertia), Y_TO_Z)
        if body.inertia_axes is not None:
            body.inertia_axes = Y_TO_Z[:3, :3] @ body.inertia_axes
        for fluid_shape in body.fluid_shapes:
            fluid_shape.pose = Y_TO_Z @ fluid_shape.pose
    for joint in model.joints:
        joint.frame = Y_TO_Z @ joint.frame
    for shape in model.shapes:
        shape.pose = Y_TO_Z @ shape.pose


def merge_fixed_joints(model: ArticulationModel, but: Collection[str] = ()) -> None:
    """Makes each welded link part of its parent, in place, except those whose paths are in `but`."""
    moving, kept = {0, *(joint.body for joint in model.joints)}, list[Body]()
    places = {-1: (-1, np.eye(4))}
    for index, body in enumerate(model.bodies):
        parent, parent_pose = places[body.parent]
        body.parent, body.pose = parent, parent_pose @ body.pose
        if index in moving or body.path in but or not _can_merge(model, body, kept[parent]):
            places[index] = len(kept), np.eye(4)
            kept.append(body)
        else:
            places[index], host = (parent, body.pose), kept[parent]
            parts = [(host.mass, host.com, host.inertia), moved((body.mass, body.com, body.inertia), body.pose)]
            host.mass, host.com, host.inertia = combined(parts)
            host.prim_poses |= {path: body.pose @ pose for path, pose in body.prim_poses.items()}
    for joint in model.joints:
        joint.body = places[joint.body][0]
    for shape in model.shapes:
        shape.body, pose = places[shape.body]
        shape.pose = pose @ shape.pose
    model.bodies = kept


def _can_merge(model: ArticulationModel, body: Body, host: Body) -> bool:
    """Both must fall alike. A fluid drags each link that has a mass by its own shape."""
    falls_alike = (body.has_gravity, body.gravity_compensation) == (host.has_gravity, host.gravity_compensation)
    return falls_alike and not (model.fluid and body.mass)
