"""A wheeled base that is modelled as two slides and a hinge."""

from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab.managers.cfg import ActionTermCfg
from isogym.isaaclab.mdp.actions.base import BufferedAction, only_body
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.math import euler_xyz_from_quat
from isogym.sim.arrays import as_tensor


class NonHolonomicAction(BufferedAction):
    """The action is a forward speed and a rate of turn, of the body `body_name`."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._choose_joints([cfg.x_joint_name, cfg.y_joint_name, cfg.yaw_joint_name], preserve_order=True)
        if self._num_joints != 3:
            raise ConfigError(f"The x, y and yaw joint names must each match one joint, and match {self._joint_names}.")
        self._body_idx, self._body_name = only_body(self._asset, cfg.body_name)
        self._allocate(2, 2)
        self._joint_vel_command = torch.zeros(self.num_envs, 3, device=self.device)
        self._scale, self._offset = (torch.tensor([each], device=self.device) for each in (cfg.scale, cfg.offset))
        self._make_clip(2)

    @property
    def action_dim(self) -> int:
        return 2

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        self._processed_actions.copy_(self._clipped(self._raw_actions * self._scale + self._offset))

    def apply_actions(self) -> None:
        yaw = euler_xyz_from_quat(as_tensor(self._asset.data.body_quat_w)[:, self._body_idx])[2]
        speed, turn = self.processed_actions.unbind(1)
        self._joint_vel_command.copy_(torch.stack([speed * yaw.cos(), speed * yaw.sin(), turn], dim=1))
        self._asset.set_joint_velocity_target(self._joint_vel_command, joint_ids=self._joint_ids)


@configclass
class NonHolonomicActionCfg(ActionTermCfg):
    class_type: Any = NonHolonomicAction
    body_name: str = MISSING
    x_joint_name: str = MISSING
    y_joint_name: str = MISSING
    yaw_joint_name: str = MISSING
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
