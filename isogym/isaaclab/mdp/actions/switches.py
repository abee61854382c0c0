"""Actions in which one number opens or closes a gripper."""

from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab.managers.cfg import ActionTermCfg
from isogym.isaaclab.mdp.actions.base import BufferedAction, holds_for_the_step
from isogym.isaaclab.utils.configclass import MISSING, configclass


class _Switch(BufferedAction):
    _open_command: Tensor
    _close_command: Tensor

    @property
    def action_dim(self) -> int:
        return 1

    def _closes(self, actions: Tensor) -> Tensor:
        return ~actions if actions.dtype == torch.bool else actions < 0

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        chosen = torch.where(self._closes(actions), self._close_command, self._open_command)
        self._processed_actions.copy_(self._clipped(chosen))


class BinaryJointAction(_Switch):
    """A negative action closes, and any other opens."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._choose_joints(cfg.joint_names, all_as_slice=False)
        self._allocate(1, self._num_joints)
        self._open_command, self._close_command = map(self._targets, ("open_command_expr", "close_command_expr"))
        self._make_clip()

    def _targets(self, field: str) -> Tensor:
        targets = self._per_joint(field, torch.nan)[0].clone()
        if unset := [name for name, value in zip(self._joint_names, targets, strict=True) if value.isnan()]:
            raise ConfigError(f"{field} gives no value for {', '.join(unset)}.")
        return targets


class BinaryJointPositionAction(BinaryJointAction):
    @holds_for_the_step
    def apply_actions(self) -> None:
        self._asset.set_joint_position_target(self._processed_actions, joint_ids=self._joint_ids)


class BinaryJointVelocityAction(BinaryJointAction):
    @holds_for_the_step
    def apply_actions(self) -> None:
        self._asset.set_joint_velocity_target(self._processed_actions, joint_ids=self._joint_ids)


class AbsBinaryJointPositionAction(BinaryJointPositionAction):
    """An action above the threshold opens; or, without `positive_threshold`, one below it."""

    def _closes(self, actions: Tensor) -> Tensor:
        return actions <= self.cfg.threshold if self.cfg.positive_threshold else actions >= self.cfg.threshold


class SurfaceGripperBinaryAction(_Switch):
    """A negative action grips, and any other lets go."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._allocate(1, 1)
        self._open_command = torch.tensor(cfg.open_command, device=self.device)
        self._close_command = torch.tensor(cfg.close_command, device=self.device)

    def _clipped(self, values: Tensor) -> Tensor:
        return values

    def apply_actions(self) -> None:
        self._asset.set_grippers_command(self._processed_actions[:, 0])


@configclass
class BinaryJointActionCfg(ActionTermCfg):
    joint_names: list[str] = MISSING
    open_command_expr: dict[str, float] = MISSING
    """A target for every chosen joint, by regex."""
    close_command_expr: dict[str, float] = MISSING


@configclass
class BinaryJointPositionActionCfg(BinaryJointActionCfg):
    class_type: Any = BinaryJointPositionAction


@configclass
class BinaryJointVelocityActionCfg(BinaryJointActionCfg):
    class_type: Any = BinaryJointVelocityAction


@configclass
class AbsBinaryJointPositionActionCfg(BinaryJointActionCfg):
    class_type: Any = AbsBinaryJointPositionAction
    threshold: float = 0.5
    positive_threshold: bool = True


@configclass
class SurfaceGripperBinaryActionCfg(ActionTermCfg):
    class_type: Any = SurfaceGripperBinaryAction
    open_command: float = -1.0
    close_command: float = 1.0
