"""Isaac Lab's reward terms. Each gives `[N]`."""

from collections.abc import Mapping
from typing import Any

import torch

from isogym.envs import mdp as core
from isogym.isaaclab import versions
from isogym.isaaclab.managers import ManagerTermBase
from isogym.isaaclab.mdp.stock import NEEDED, ROBOT, StockTable, as_class, core_of

_term = StockTable(__name__, lambda values: values if values.ndim == 1 else values.sum(dim=1))


def _height_term(env: Any, params: Mapping[str, Any]) -> Any:
    """The squared error of the root's height: in the world, or above the mean of a ray caster's hits."""
    return core.root_height_w_l2 if params["sensor_cfg"] is None else core.base_height_above_scan_l2


is_alive = _term(core.is_alive)
is_terminated = _term(core.is_terminated)
lin_vel_z_l2 = _term(core.lin_vel_z_l2, asset_cfg=ROBOT)
ang_vel_xy_l2 = _term(core.ang_vel_xy_l2, asset_cfg=ROBOT)
flat_orientation_l2 = _term(core.flat_orientation_l2, asset_cfg=ROBOT)
base_height_l2 = _term(_height_term, "base_height_l2", target_height=NEEDED, asset_cfg=ROBOT, sensor_cfg=None)
body_lin_acc_l2 = _term(core.body_lin_acc_l2, asset_cfg=ROBOT)
joint_torques_l2 = _term(core.joint_torques_l2, asset_cfg=ROBOT)
joint_vel_l1 = _term(core.joint_vel_l1, asset_cfg=NEEDED)
joint_vel_l2 = _term(core.joint_vel_l2, asset_cfg=ROBOT)
joint_acc_l2 = _term(core.joint_acc_l2, asset_cfg=ROBOT)
joint_deviation_l1 = _term(core.joint_deviation_l1, asset_cfg=ROBOT)
joint_pos_limits = _term(core.joint_pos_limits, asset_cfg=ROBOT)
joint_vel_limits = _term(core.joint_vel_limits, soft_ratio=NEEDED, asset_cfg=ROBOT)
applied_torque_limits = _term(core.applied_torque_limits, asset_cfg=ROBOT)
action_rate_l2 = _term(core.action_rate_l2)
action_l2 = _term(core.action_l2)
undesired_contacts = _term(core.undesired_contacts, threshold=NEEDED, sensor_cfg=NEEDED)
desired_contacts = _term(core.desired_contacts, sensor_cfg=NEEDED, threshold=1.0)
contact_forces = _term(core.contact_forces, threshold=NEEDED, sensor_cfg=NEEDED)
track_lin_vel_xy_exp = _term(core.track_lin_vel_xy_exp, std=NEEDED, command_name=NEEDED, asset_cfg=ROBOT)
track_ang_vel_z_exp = _term(core.track_ang_vel_z_exp, std=NEEDED, command_name=NEEDED, asset_cfg=ROBOT)
is_terminated_term = as_class(core.is_terminated_term)
is_terminated_term.__module__ = __name__

if not versions.is_2x():
    terminated_penalty = _term(core.terminated_penalty)
    joint_pos_target_l2 = _term(core.joint_pos_target_l2, target=NEEDED, asset_cfg=NEEDED)
    position_command_error = _term(core.position_command_error, command_name=NEEDED, asset_cfg=NEEDED)
    position_command_error_tanh = _term(
        core.position_command_error_tanh, std=NEEDED, command_name=NEEDED, asset_cfg=NEEDED
    )
    orientation_command_error = _term(core.orientation_command_error, command_name=NEEDED, asset_cfg=NEEDED)

    class survival_success_rate(ManagerTermBase):
        """No reward. It logs the share of episodes that reach their time limit, as `Metrics/success_rate`."""

        def reset(self, env_ids: Any = None) -> None:
            env_ids = slice(None) if env_ids is None else env_ids
            survived = self._env.termination_manager.time_outs[env_ids].float()
            core_of(self._env).episodes.tallies.add("Metrics/success_rate", env_ids, survived)

        def __call__(self, env: Any) -> torch.Tensor:
            return torch.zeros(env.num_envs, device=env.device)
