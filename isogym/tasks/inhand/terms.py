"""What the hand observes, earns and draws. Vectors are in the world's axes. The cube's default place is its home."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, pose_in_root
from isogym.envs.layout import nominal_values
from isogym.envs.managers import SceneEntityCfg
from isogym.envs.managers.observations import measured_in
from isogym.envs.mdp.forms import Form, prepared
from isogym.math.device import RandomStream, normal, quat_from_rotation_vector, rotation_vector_from_quat, uniform
from isogym.sim.capture import constant
from isogym.tasks.inhand.goals import ANGLE, GAIN, GOALS, REACHED, goal_of

__all__ = [
    "angle_gained",
    "cube_sighting",
    "distance_from_home_l2",
    "goal_reached",
    "has_met_goals",
    "is_dropped",
    "link_from_cube",
    "nearness_gained",
    "randomize_joint_zeros",
    "target_error",
]

_ROBOT = SceneEntityCfg("robot")
_Sighting = wp.types.vector(27, float)
_NEAR = 0.3
"""The angle, rad, below which a sighting magnifies the turn that is left."""


@wp.func(inline=True)
def _from_home(env: int, cube: ArticulationState) -> wp.vec3:
    return cube.root_pose[env].p - cube.default_root_pose[env].p - cube.spawn_origin[env]


@wp.func(inline=True)
def _noise(env: int, rng: RandomStream, std: float) -> wp.vec3:
    noise = wp.vec3()
    if std > 0.0:
        for axis in range(3):
            noise[axis] = normal(env, rng, 0.0, std)
    return noise


@measured_in("world")
@wp.func(inline=True)
def cube_sighting(
    env: int,
    cube: ArticulationState,
    command: wp.array2d[float],
    rng: RandomStream,
    position_std: float = 0.0,
    rotation_std: float = 0.0,
) -> _Sighting:  # type: ignore[valid-type]
    """From one measurement of the cube's pose, with this noise on each axis, in m and rad.

    With the cube's rotation R and the goal's G: its place from home; the rotation vector v of G Rᵀ; v / (|v| + 0.3);
    the rows of G Rᵀ; and the rows of R³ Rᵀ, with R cubed entry by entry. The last is the same for all 24 ways in which
    a cube fills one space, so what is learnt for one holds for the others.
    """
    place = _from_home(env, cube) + _noise(env, rng, position_std)
    orientation = quat_from_rotation_vector(_noise(env, rng, rotation_std)) * cube.root_pose[env].q
    left = goal_of(env, command) * wp.quat_inverse(orientation)
    turn, turn_matrix, axes = rotation_vector_from_quat(left), wp.quat_to_matrix(left), wp.quat_to_matrix(orientation)
    lie, sighting = wp.cw_mul(axes, wp.cw_mul(axes, axes)) * wp.transpose(axes), _Sighting()
    for row in range(3):
        sighting[row] = place[row]
        sighting[3 + row] = turn[row]
        sighting[6 + row] = turn[row] / (wp.length(turn) + _NEAR)
        for column in range(3):
            sighting[9 + 3 * row + column] = turn_matrix[row, column]
            sighting[18 + 3 * row + column] = lie[row, column]
    return sighting


@measured_in("joint")
@wp.func(inline=True)
def target_error(env: int, joint: int, robot: ArticulationState) -> float:
    """The joint's target less its position, which tells how hard it presses."""
    return robot.joint_pos_target[env, joint] - robot.joint_pos[env, joint]


@measured_in("world")
@wp.func(inline=True)
def link_from_cube(env: int, body: int, robot: ArticulationState, tree: Tree, cube: ArticulationState) -> wp.vec3:
    """Of its centre of mass."""
    centre = wp.transform(robot.body_com_pos_b[env, body], wp.quat_identity())
    return (robot.root_pose[env] * pose_in_root(env, robot, tree, body, centre)).p - cube.root_pose[env].p


@wp.func(inline=True)
def angle_gained(env: int, command_errors: wp.array2d[float], step_dt: float) -> float:
    """The weight is the reward for each radian toward the goal."""
    return command_errors[env, GAIN] / step_dt


@wp.func(inline=True)
def nearness_gained(env: int, command_errors: wp.array2d[float], step_dt: float, std: float) -> float:
    """The rise of exp(-angle / `std`). As only a change pays, nothing is earned by waiting beside a goal."""
    angle = command_errors[env, ANGLE]
    return (wp.exp(-angle / std) - wp.exp(-(angle + command_errors[env, GAIN]) / std)) / step_dt


@wp.func(inline=True)
def goal_reached(env: int, command_errors: wp.array2d[float], step_dt: float) -> float:
    """The weight is the reward for each goal."""
    return command_errors[env, REACHED] / step_dt


@wp.func(inline=True)
def distance_from_home_l2(env: int, cube: ArticulationState) -> float:
    """Its square, m²."""
    return wp.length_sq(_from_home(env, cube))


@wp.func(inline=True)
def is_dropped(env: int, cube: ArticulationState, distance: float) -> bool:
    """The cube is more than `distance` from its home, m."""
    return wp.length(_from_home(env, cube)) > distance


@wp.func(inline=True)
def has_met_goals(env: int, command_errors: wp.array2d[float], count: float) -> bool:
    """At least `count` of them, in this episode."""
    return command_errors[env, GOALS] >= count


@wp.func(inline=True)
def _shift_zero(
    env: int,
    joint: int,
    robot: ArticulationState,
    rng: RandomStream,
    nominal_places: wp.array[wp.vec3],
    offset_range: wp.vec2,
) -> None:
    places = nominal_places[joint] + wp.vec3(uniform(env, rng, offset_range))
    robot.joint_pos_limits[env, joint] = wp.vec2(places[0], places[1])
    robot.default_joint_pos[env, joint] = places[2]


@prepared
def randomize_joint_zeros(env: Any, offset_range: Sequence[float], asset_cfg: SceneEntityCfg = _ROBOT) -> Form:
    """A badly calibrated encoder, rad: a joint's default and limits move, and with them its readings and targets."""
    robot = env.scene[asset_cfg.name]
    places = np.column_stack([nominal_values(robot, field) for field in ("joint_pos_limits", "default_joint_pos")])
    return _shift_zero, {"nominal_places": constant(places, robot.device)}
