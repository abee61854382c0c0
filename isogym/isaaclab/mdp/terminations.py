"""Isaac Lab's termination terms. Each gives `[N]` bools."""

from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import mdp as core
from isogym.isaaclab import versions
from isogym.isaaclab.mdp.stock import NEEDED, ROBOT, StockTable, as_class
from isogym.sensors import ContactSensorState

_term = StockTable(__name__, lambda values: values)

# The core's terms answer for one joint or body, and a reward would count them. These answer once for all.


@wp.func(inline=True)
def _any_past_soft_limits(
    env: int, robot: ArticulationState, joint_ids: wp.array[int], soft_joint_pos_limits: wp.array2d[wp.vec2]
) -> bool:
    """Whether any selected joint is past its soft limits."""
    found = bool(False)
    for index in range(joint_ids.shape[0]):
        found = found or core.joint_pos_out_of_limit(env, joint_ids[index], robot, soft_joint_pos_limits)
    return found


@wp.func(inline=True)
def _any_past_bounds(env: int, robot: ArticulationState, joint_ids: wp.array[int], bounds: wp.vec2) -> bool:
    """Whether any selected joint is outside `bounds`, m or rad."""
    found = bool(False)
    for index in range(joint_ids.shape[0]):
        found = found or core.joint_pos_out_of_manual_limit(env, joint_ids[index], robot, bounds)
    return found


@wp.func(inline=True)
def _any_faster_than_limit(
    env: int, robot: ArticulationState, joint_ids: wp.array[int], soft_joint_vel_limits: wp.array2d[float]
) -> bool:
    """Whether any selected joint is faster than its actuator's limit."""
    found = bool(False)
    for index in range(joint_ids.shape[0]):
        found = found or core.joint_vel_out_of_limit(env, joint_ids[index], robot, soft_joint_vel_limits)
    return found


@wp.func(inline=True)
def _any_faster(env: int, robot: ArticulationState, joint_ids: wp.array[int], max_velocity: float) -> bool:
    """Whether any selected joint is faster than `max_velocity`, m/s or rad/s."""
    found = bool(False)
    for index in range(joint_ids.shape[0]):
        found = found or core.joint_vel_out_of_manual_limit(env, joint_ids[index], robot, max_velocity)
    return found


@wp.func(inline=True)
def _any_saturated(env: int, robot: ArticulationState, joint_ids: wp.array[int]) -> bool:
    """Whether any selected joint's drive gives less than it was asked for."""
    found = bool(False)
    for index in range(joint_ids.shape[0]):
        found = found or core.joint_effort_out_of_limit(env, joint_ids[index], robot)
    return found


@wp.func(inline=True)
def _any_touching(env: int, sensor: ContactSensorState, body_ids: wp.array[int], threshold: float) -> bool:
    """Whether any selected body has felt more than `threshold` N in the sensor's history."""
    return core.desired_contacts(env, sensor, body_ids, threshold) == 0.0


time_out = _term(core.time_out)
bad_orientation = _term(core.bad_orientation, limit_angle=NEEDED, asset_cfg=ROBOT)
root_height_below_minimum = _term(
    core.root_height_w_below_minimum, "root_height_below_minimum", minimum_height=NEEDED, asset_cfg=ROBOT
)
joint_pos_out_of_limit = _term(_any_past_soft_limits, "joint_pos_out_of_limit", asset_cfg=ROBOT)
joint_pos_out_of_manual_limit = _term(_any_past_bounds, "joint_pos_out_of_manual_limit", bounds=NEEDED, asset_cfg=ROBOT)
joint_vel_out_of_limit = as_class(_term(_any_faster_than_limit, "joint_vel_out_of_limit", asset_cfg=ROBOT), since="3.0")
joint_vel_out_of_manual_limit = _term(
    _any_faster, "joint_vel_out_of_manual_limit", max_velocity=NEEDED, asset_cfg=ROBOT
)
joint_effort_out_of_limit = _term(_any_saturated, "joint_effort_out_of_limit", asset_cfg=ROBOT)
illegal_contact = _term(_any_touching, "illegal_contact", threshold=NEEDED, sensor_cfg=NEEDED)


def command_resample(env: Any, command_name: str, num_resamples: int = 1) -> torch.Tensor:
    """Whether the episode's `num_resamples`-th command is in its last step."""
    term = env.command_manager.get_term(command_name)
    return (term.command_counter == num_resamples) & (term.time_left <= env.step_dt)


if not versions.is_2x():

    def pose_command_success(env: Any, command_name: str) -> torch.Tensor:
        """Whether the body is within a pose command's own thresholds."""
        return env.command_manager.get_term(command_name).compute_success()
