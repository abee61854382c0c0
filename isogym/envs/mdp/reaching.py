"""Rewards for bringing a body to a commanded pose: a position and an xyzw quaternion in the root's frame."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, pose_in_root
from isogym.math.device import rotation_vector_from_quat

__all__ = ["orientation_command_error", "position_command_error", "position_command_error_tanh"]


@wp.func(inline=True)
def position_command_error(
    env: int, robot: ArticulationState, tree: Tree, body_ids: wp.array[int], command: wp.array2d[float]
) -> float:
    """The distance of the first selected body from the commanded position, m."""
    pose = pose_in_root(env, robot, tree, body_ids[0], wp.transform_identity())
    return wp.length(pose.p - wp.vec3(command[env, 0], command[env, 1], command[env, 2]))


@wp.func(inline=True)
def position_command_error_tanh(
    env: int, robot: ArticulationState, tree: Tree, body_ids: wp.array[int], command: wp.array2d[float], std: float
) -> float:
    """1 - tanh(distance / `std`): 1 at the commanded position, and 0 far from it."""
    return 1.0 - wp.tanh(position_command_error(env, robot, tree, body_ids, command) / std)


@wp.func(inline=True)
def orientation_command_error(
    env: int, robot: ArticulationState, tree: Tree, body_ids: wp.array[int], command: wp.array2d[float]
) -> float:
    """The angle between the first selected body and the commanded orientation, rad."""
    pose = pose_in_root(env, robot, tree, body_ids[0], wp.transform_identity())
    goal = wp.quat(command[env, 3], command[env, 4], command[env, 5], command[env, 6])
    return wp.length(rotation_vector_from_quat(pose.q * wp.quat_inverse(goal)))
