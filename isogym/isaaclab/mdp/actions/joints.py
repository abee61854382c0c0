"""Actions with one number for each joint."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from isogym.envs.layout import ActionLayout, ActionTarget
from isogym.errors import ConfigError
from isogym.isaaclab.managers.cfg import ActionTermCfg
from isogym.isaaclab.mdp.actions.base import BufferedAction, holds_for_the_step
from isogym.isaaclab.utils.configclass import MISSING, configclass

PerJoint = float | dict[str, float]


def _first_row(value: Tensor | float) -> Any:
    return value[0].tolist() if isinstance(value, Tensor) else value


class JointAction(BufferedAction):
    """The processed action is `clip(offset + scale * action)`. Tensors `_offset` and `_scale` are `[N, joints]`."""

    _target: ClassVar[ActionTarget | None] = None

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._choose_joints(cfg.joint_names, cfg.preserve_order)
        self._allocate(self.action_dim, self.action_dim)
        self._scale, self._offset = self._per_joint("scale", 1.0), self._first_offset()
        self._make_clip()
        self._nominal = _first_row(self._scale), _first_row(self._offset)  # before events change them

    def _first_offset(self) -> Any:
        return self._per_joint("offset", 0.0)

    @property
    def action_dim(self) -> int:
        return self._num_joints

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        self._processed_actions.copy_(self._clipped(self._raw_actions * self._scale + self._offset))

    def layout(self, name: str) -> ActionLayout:
        if self._target is None or type(self).__module__ != __name__:
            return super().layout(name)
        parameters = {} if self.cfg.clip is None else {"target_clip": self._clip[0].tolist()}
        return ActionLayout(name, self.action_dim, self._target, *self._nominal, None, self._joint_names, parameters)


class JointPositionAction(JointAction):
    _target = "position"

    def _first_offset(self) -> Any:
        return self._of_joints("default_joint_pos").clone() if self.cfg.use_default_offset else super()._first_offset()

    @holds_for_the_step
    def apply_actions(self) -> None:
        self._asset.set_joint_position_target(self.processed_actions, joint_ids=self._joint_ids)


class RelativeJointPositionAction(JointAction):
    """The target is the action added to where the joint is, at each physics step."""

    _target = "relative_position"

    def _first_offset(self) -> Any:
        return 0.0 if self.cfg.use_zero_offset else super()._first_offset()

    def apply_actions(self) -> None:
        target = self._of_joints("joint_pos") + self.processed_actions
        self._asset.set_joint_position_target(target, joint_ids=self._joint_ids)


class JointVelocityAction(JointAction):
    _target = "velocity"

    def _first_offset(self) -> Any:
        return self._of_joints("default_joint_vel").clone() if self.cfg.use_default_offset else super()._first_offset()

    @holds_for_the_step
    def apply_actions(self) -> None:
        self._asset.set_joint_velocity_target(self.processed_actions, joint_ids=self._joint_ids)


class JointEffortAction(JointAction):
    _target = "effort"

    @holds_for_the_step
    def apply_actions(self) -> None:
        self._asset.set_joint_effort_target(self.processed_actions, joint_ids=self._joint_ids)


class JointPositionToLimitsAction(BufferedAction):
    """After its scale and clip, an action from -1 to 1 spans the joint's soft limits."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._choose_joints(cfg.joint_names, cfg.preserve_order)
        self._allocate(self.action_dim, self.action_dim)
        self._scale = self._per_joint("scale", 1.0)
        self._make_clip()

    @property
    def action_dim(self) -> int:
        return self._num_joints

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        target = self._clipped(self._raw_actions * self._scale)
        if self.cfg.rescale_to_limits:
            lower, upper = self._of_joints("soft_joint_pos_limits").unbind(-1)
            target = 0.5 * (lower + upper) + 0.5 * (upper - lower) * target.clamp(-1.0, 1.0)
        self._processed_actions.copy_(target)

    @holds_for_the_step
    def apply_actions(self) -> None:
        self._asset.set_joint_position_target(self.processed_actions, joint_ids=self._joint_ids)


class EMAJointPositionToLimitsAction(JointPositionToLimitsAction):
    """Each step moves the target `alpha` of the way to the action's. It starts from the joint's position."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._alpha = self._per_joint("alpha", 1.0)
        if not ((alpha := torch.as_tensor(self._alpha)).ge(0) & alpha.le(1)).all():
            raise ConfigError(f"alpha must be from 0 to 1, got {cfg.alpha!r}.")
        self._prev_applied_actions = torch.zeros_like(self._processed_actions)

    def reset(self, env_ids: Any = None) -> None:
        super().reset(env_ids)
        rows = slice(None) if env_ids is None else env_ids
        self._prev_applied_actions[rows] = self._of_joints("joint_pos")[rows]

    def process_actions(self, actions: Tensor) -> None:
        super().process_actions(actions)
        eased = self._alpha * self._processed_actions + (1.0 - self._alpha) * self._prev_applied_actions
        self._processed_actions.copy_(eased.clamp(*self._of_joints("soft_joint_pos_limits").unbind(-1)))
        self._prev_applied_actions.copy_(self._processed_actions)


@configclass
class JointActionCfg(ActionTermCfg):
    joint_names: list[str] = MISSING
    scale: PerJoint = 1.0
    offset: PerJoint = 0.0
    preserve_order: bool = False
    """Whether the columns follow the patterns, and not the robot's joints."""


@configclass
class JointPositionActionCfg(JointActionCfg):
    class_type: Any = JointPositionAction
    use_default_offset: bool = True
    """Whether the default positions, as they are before any event, replace `offset`."""


@configclass
class RelativeJointPositionActionCfg(JointActionCfg):
    class_type: Any = RelativeJointPositionAction
    use_zero_offset: bool = True


@configclass
class JointVelocityActionCfg(JointActionCfg):
    class_type: Any = JointVelocityAction
    use_default_offset: bool = True


@configclass
class JointEffortActionCfg(JointActionCfg):
    class_type: Any = JointEffortAction


@configclass
class JointPositionToLimitsActionCfg(ActionTermCfg):
    class_type: Any = JointPositionToLimitsAction
    joint_names: list[str] = MISSING
    scale: PerJoint = 1.0
    rescale_to_limits: bool = True
    preserve_order: bool = False


@configclass
class EMAJointPositionToLimitsActionCfg(JointPositionToLimitsActionCfg):
    class_type: Any = EMAJointPositionToLimitsAction
    alpha: PerJoint = 1.0
