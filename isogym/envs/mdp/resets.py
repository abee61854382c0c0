"""Reset events that draw a whole orientation, a place on the terrain, or each joint within its own range."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.envs.managers import AxisRanges, SceneEntityCfg
from isogym.envs.mdp.events import draw_axes, reset_root_state_uniform
from isogym.envs.mdp.forms import Form, prepared
from isogym.errors import ConfigError, unknown_name
from isogym.math.device import RandomStream, normal, pose_from_xyz_rpy, uniform, uniform_index
from isogym.scene import TerrainState
from isogym.sim.capture import constant

__all__ = [
    "reset_joints_within_limits_range",
    "reset_root_state_from_terrain",
    "reset_root_state_with_random_orientation",
]

JointRanges = Mapping[str, tuple[float | None, float | None]]
_ROBOT = SceneEntityCfg("robot")


@wp.func(inline=True)
def reset_root_state_with_random_orientation(
    env: int, robot: ArticulationState, rng: RandomStream, pose_range: AxisRanges, velocity_range: AxisRanges
) -> None:
    """As `reset_root_state_uniform`, but the orientation is uniform over all rotations.

    `pose_range` gives only the position.
    """
    reset_root_state_uniform(env, robot, rng, pose_range, velocity_range)
    turn = wp.quat()
    for index in range(4):
        turn[index] = normal(env, rng, 0.0, 1.0)
    robot.root_pose[env] = wp.transform(robot.root_pose[env].p, wp.normalize(turn))


@wp.func(inline=True)
def _reset_onto_patch(
    env: int,
    robot: ArticulationState,
    terrain: TerrainState,
    rng: RandomStream,
    patches: wp.array3d[wp.vec3],
    pose_range: AxisRanges,
    velocity_range: AxisRanges,
) -> None:
    chosen = uniform_index(env, rng, patches.shape[2])
    position = patches[terrain.level[env], terrain.column[env], chosen] + robot.default_root_pose[env].p
    robot.root_pose[env] = wp.transform(position, pose_from_xyz_rpy(draw_axes(env, rng, pose_range)).q)
    robot.root_velocity[env] = robot.default_root_vel[env] + draw_axes(env, rng, velocity_range)


@prepared
def reset_root_state_from_terrain(
    env: Any, pose_range: Mapping[str, Any], velocity_range: Mapping[str, Any], asset_cfg: SceneEntityCfg = _ROBOT
) -> Form:
    """Puts the root at its default offset from a random flat spot of the env's patch of terrain.

    The spots are those called "init_pos" in the sub-terrains' `flat_patch_sampling`. `pose_range` gives only roll,
    pitch and yaw, which replace the default orientation.
    """
    for terrain in env.scene.terrains.values():
        if "init_pos" in terrain.flat_patches:
            return _reset_onto_patch, {"patches": terrain.flat_patches["init_pos"]}
    raise ConfigError('reset_root_state_from_terrain needs a terrain whose flat_patch_sampling has "init_pos".')


@wp.func(inline=True)
def _draw_within(
    env: int, rng: RandomStream, given: wp.vec2, limits: wp.vec2, default: float, scales: bool, adds_default: bool
) -> float:
    """An infinite bound in `given` stands for the limit, and a range that is back to front for the default."""
    if given[0] == wp.inf:
        return default
    bounds = wp.vec2()
    for end in range(2):
        bound = wp.where(scales, given[end] * limits[end], given[end])
        bounds[end] = wp.where(wp.isfinite(given[end]), bound, limits[end])
    return wp.clamp(uniform(env, rng, bounds) + wp.where(adds_default, default, 0.0), limits[0], limits[1])


@wp.func(inline=True)
def _reset_within_ranges(
    env: int,
    robot: ArticulationState,
    soft_joint_pos_limits: wp.array2d[wp.vec2],
    soft_joint_vel_limits: wp.array2d[float],
    rng: RandomStream,
    positions: wp.array[wp.vec2],
    velocities: wp.array[wp.vec2],
    scales: bool,
    use_default_offset: bool,
) -> None:
    for joint in range(positions.shape[0]):
        limits, default = soft_joint_pos_limits[env, joint], robot.default_joint_pos[env, joint]
        robot.joint_pos[env, joint] = _draw_within(
            env, rng, positions[joint], limits, default, scales, use_default_offset
        )
        speeds, speed = wp.vec2(-1.0, 1.0) * soft_joint_vel_limits[env, joint], robot.default_joint_vel[env, joint]
        robot.joint_vel[env, joint] = _draw_within(
            env, rng, velocities[joint], speeds, speed, scales, use_default_offset
        )


def _range_table(asset: Any, ranges: JointRanges, limits: np.ndarray, scales: bool) -> Any:
    rows = np.tile([np.inf, -np.inf], (asset.num_joints, 1))
    for pattern, (lower, upper) in ranges.items():
        ids, names = asset.find_joints(pattern)
        if (scales or None in (lower, upper)) and not np.isfinite(limits[ids]).all():
            raise ConfigError(f"Not all of {', '.join(names)} have limits, so give their range as two numbers.")
        rows[ids] = (-np.inf if lower is None else lower, np.inf if upper is None else upper)
    return constant(rows, asset.device)


@prepared
def reset_joints_within_limits_range(
    env: Any,
    position_range: JointRanges,
    velocity_range: JointRanges,
    use_default_offset: bool = False,
    asset_cfg: SceneEntityCfg = _ROBOT,
    operation: str = "abs",
) -> Form:
    """Draws the joints that match each regex within its (lower, upper), and gives the others their defaults.

    None stands for the joint's soft limit. With `operation="scale"`, the numbers are factors of those limits.
    `use_default_offset` adds the default to a draw. The ranges are read once, when the env is made.
    """
    if operation not in ("abs", "scale"):
        raise unknown_name("operation", operation, ("abs", "scale"))
    asset, scales = env.scene[asset_cfg.name], operation == "scale"
    limits = np.array([joint.limits for joint in asset.model.joints])
    positions = _range_table(asset, position_range, limits, scales)
    velocities = _range_table(asset, velocity_range, np.zeros(asset.num_joints), scales)
    return _reset_within_ranges, {"positions": positions, "velocities": velocities, "scales": scales}
