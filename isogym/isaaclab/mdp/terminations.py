"""Isaac Lab's termination terms. Each gives `[N]` bools."""

from typing import Any

import torch

from isogym.envs import mdp as core
from isogym.isaaclab import versions
from isogym.isaaclab.mdp.stock import NEEDED, ROBOT, StockTable, as_class

_term = StockTable(__name__, lambda values: values if values.ndim == 1 else values.any(dim=1))

time_out = _term(core.time_out)
bad_orientation = _term(core.bad_orientation, limit_angle=NEEDED, asset_cfg=ROBOT)
root_height_below_minimum = _term(
    core.root_height_w_below_minimum, "root_height_below_minimum", minimum_height=NEEDED, asset_cfg=ROBOT
)
joint_pos_out_of_limit = _term(core.joint_pos_out_of_limit, asset_cfg=ROBOT)
joint_pos_out_of_manual_limit = _term(core.joint_pos_out_of_manual_limit, bounds=NEEDED, asset_cfg=ROBOT)
joint_vel_out_of_limit = as_class(_term(core.joint_vel_out_of_limit, asset_cfg=ROBOT), since="3.0")
joint_vel_out_of_manual_limit = _term(core.joint_vel_out_of_manual_limit, max_velocity=NEEDED, asset_cfg=ROBOT)
joint_effort_out_of_limit = _term(core.joint_effort_out_of_limit, asset_cfg=ROBOT)
illegal_contact = _term(core.illegal_contact, threshold=NEEDED, sensor_cfg=NEEDED)


def command_resample(env: Any, command_name: str, num_resamples: int = 1) -> torch.Tensor:
    """Whether the episode's `num_resamples`-th command is in its last step."""
    term = env.command_manager.get_term(command_name)
    return (term.command_counter == num_resamples) & (term.time_left <= env.step_dt)


if not versions.is_2x():

    def pose_command_success(env: Any, command_name: str) -> torch.Tensor:
        """Whether the body is within a pose command's own thresholds."""
        return env.command_manager.get_term(command_name).compute_success()
