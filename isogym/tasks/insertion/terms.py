"""What the arm observes and earns, and how its episodes start. Vectors are in the world's axes."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, frame_motion, frame_motion_by
from isogym.envs.managers import AxisRanges
from isogym.envs.mdp.events import draw_axes
from isogym.envs.mdp.forms import Form, prepared
from isogym.envs.mdp.inverse_kinematics import solve_positive
from isogym.envs.mdp.operational_space import Controller
from isogym.math.device import RandomStream, pose_from_xyz_rpy, rotation_vector_from_quat, yaw_of
from isogym.tasks.insertion.control import DOWN, estimate_of

__all__ = [
    "is_inserted",
    "keypoint_nearness",
    "peg_state",
    "reset_peg_in_tool",
    "reset_tool_over_socket",
    "set_joint_target",
    "tool_state",
]

_ToolState, _PegState = wp.types.vector(19, float), wp.types.vector(12, float)
_NEAR = 0.004
"""The distance, m, below which observations magnify an offset."""
_KEYPOINTS, _KEYPOINT_SPAN = 4, 0.15
_MOST_ROUNDS, _LONGEST_STEP, _CLOSE_ENOUGH = 50, 0.5, 1e-4
"""Of the inverse kinematics at a reset. A step and the error are in metres and radians."""


def _of_arm(env: Any, action_name: str) -> dict[str, Any]:
    action = env.action_manager.get_term(action_name)
    return {"arm": action.controller, "smoothed": action.smoothed}


@wp.func(inline=True)
def _tool_state(
    env: int,
    robot: ArticulationState,
    tree: Tree,
    command: wp.array2d[float],
    arm: Controller,
    smoothed: wp.array[wp.vec4],
) -> _ToolState:  # type: ignore[valid-type]
    tool, state = frame_motion(env, robot, tree, arm.body, arm.offset), _ToolState()
    offset, yaw = tool.pose.p - estimate_of(env, command), yaw_of(tool.pose.q)
    for axis in range(3):
        state[axis] = offset[axis]
        state[3 + axis] = tool.velocity[axis]
        state[6 + axis] = tool.spin[axis]
    for axis in range(2):
        state[9 + axis] = wp.tanh(offset[axis] / _NEAR)
        state[11 + axis] = wp.transform_vector(tool.pose, wp.vec3(0.0, 0.0, 1.0))[axis]
    state[13] = wp.cos(yaw)
    state[14] = wp.sin(yaw)
    for index in range(4):
        state[15 + index] = smoothed[env][index]
    return state


@prepared
def tool_state(env: Any, action_name: str = "arm") -> Form:
    """What the arm itself can know, in 19 numbers.

    The tool's offset from the hole's estimate, its velocity and its spin; tanh(offset / 4 mm) along X and Y; the X and
    Y of its own Z axis; the cosine and sine of its yaw; and the smoothed action.
    """
    return _tool_state, _of_arm(env, action_name)


@wp.func(inline=True)
def peg_state(env: int, peg: ArticulationState, socket: ArticulationState, command: wp.array2d[float]) -> _PegState:  # type: ignore[valid-type]
    """What only a simulator knows: the peg's offset from home, also magnified, its axis, and the estimate's offset."""
    home, state = socket.root_pose[env].p, _PegState()
    offset = peg.root_pose[env].p - home
    for axis in range(3):
        state[axis] = offset[axis]
        state[3 + axis] = wp.tanh(offset[axis] / _NEAR)
        state[6 + axis] = wp.transform_vector(peg.root_pose[env], wp.vec3(0.0, 0.0, 1.0))[axis]
        state[9 + axis] = command[env, axis] - home[axis]
    return state


@wp.func(inline=True)
def keypoint_nearness(env: int, peg: ArticulationState, socket: ArticulationState, a: float, b: float) -> float:
    """1 / (exp(a d) + b + exp(-a d)), for the mean distance d of four points on the peg's axis from their places."""
    distance = float(0.0)
    for index in range(_KEYPOINTS):
        point = wp.vec3(0.0, 0.0, _KEYPOINT_SPAN * (float(index) / float(_KEYPOINTS - 1) - 0.5))
        apart = wp.transform_point(peg.root_pose[env], point) - wp.transform_point(socket.root_pose[env], point)
        distance += wp.length(apart) / float(_KEYPOINTS)
    return 1.0 / (2.0 * wp.cosh(wp.min(a * distance, 50.0)) + b)


@wp.func(inline=True)
def is_inserted(env: int, peg: ArticulationState, socket: ArticulationState, height: float) -> bool:
    """The peg's end is within 2.5 mm of the hole's axis, less than `height` above its floor, and not 1 mm below."""
    end = wp.transform_point(wp.transform_inverse(socket.root_pose[env]), peg.root_pose[env].p)
    return wp.length(wp.vec2(end[0], end[1])) < 0.0025 and end[2] < height and end[2] > -0.001


@wp.func(inline=True)
def _column(env: int, robot: ArticulationState, tree: Tree, arm: Controller, index: int) -> wp.spatial_vector:
    motion = frame_motion_by(env, robot, tree, arm.body, arm.offset, arm.joints[index])
    return wp.spatial_vector(motion.velocity, motion.spin)


@wp.func(inline=True)
def _place_tool(
    env: int,
    robot: ArticulationState,
    tree: Tree,
    socket: ArticulationState,
    rng: RandomStream,
    arm: Controller,
    pose_range: AxisRanges,
) -> None:
    drawn = pose_from_xyz_rpy(draw_axes(env, rng, pose_range))
    goal = wp.transform(socket.root_pose[env].p + drawn.p, drawn.q * DOWN)
    for _ in range(_MOST_ROUNDS):
        pose = frame_motion(env, robot, tree, arm.body, arm.offset).pose
        error = wp.spatial_vector(goal.p - pose.p, rotation_vector_from_quat(goal.q * wp.quat_inverse(pose.q)))
        if wp.length(error) < _CLOSE_ENOUGH:
            break
        normal = wp.identity(6, float) * 1e-4
        for index in range(arm.joints.shape[0]):
            arm.jacobian[env, index] = _column(env, robot, tree, arm, index)
            normal += wp.outer(arm.jacobian[env, index], arm.jacobian[env, index])
        weights = solve_positive(normal, error * wp.min(_LONGEST_STEP / wp.length(error), 1.0))
        for index in range(arm.joints.shape[0]):
            joint = arm.joints[index]
            moved = robot.joint_pos[env, joint] + wp.dot(arm.jacobian[env, index], weights)
            limits = robot.joint_pos_limits[env, joint]
            robot.joint_pos[env, joint] = wp.clamp(moved, limits[0], limits[1])


@prepared
def reset_tool_over_socket(env: Any, pose_range: Mapping[str, Any], action_name: str = "arm") -> Form:
    """Sets the arm's joints so that the tool points down, within `pose_range` of the socket's origin."""
    return _place_tool, _of_arm(env, action_name)


@wp.func(inline=True)
def _place_peg(
    env: int,
    robot: ArticulationState,
    tree: Tree,
    peg: ArticulationState,
    rng: RandomStream,
    arm: Controller,
    pose_range: AxisRanges,
) -> None:
    tool, drawn = frame_motion(env, robot, tree, arm.body, arm.offset).pose, draw_axes(env, rng, pose_range)
    peg.root_pose[env] = tool * pose_from_xyz_rpy(drawn) * wp.transform(wp.vec3(), DOWN)


@prepared
def reset_peg_in_tool(env: Any, pose_range: Mapping[str, Any], action_name: str = "arm") -> Form:
    """Puts the peg's free end within `pose_range` in the tool's frame, pointing as the tool does."""
    return _place_peg, _of_arm(env, action_name)


@wp.func(inline=True)
def set_joint_target(env: int, joint: int, robot: ArticulationState, position: float) -> None:
    """For a joint that no action drives."""
    robot.joint_pos_target[env, joint] = position
