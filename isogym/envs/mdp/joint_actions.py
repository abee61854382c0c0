"""Actions that set joint targets."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.configs import MISSING, configclass, resolve_matching_names_values
from isogym.envs.layout import ActionLayout, nominal_values
from isogym.envs.managers.actions import ActionTerm, ActionTermCfg
from isogym.errors import ConfigError
from isogym.sim import ProxyArray
from isogym.sim.arrays import table

__all__ = [
    "BinaryJointPositionActionCfg",
    "EMAJointPositionToLimitsActionCfg",
    "JointEffortActionCfg",
    "JointPositionActionCfg",
    "JointVelocityActionCfg",
    "RelativeJointPositionActionCfg",
]

PerJoint = float | dict[str, float]


def per_name(value: PerJoint, names: list[str], default: float, noun: str) -> np.ndarray:
    """A number for each name, from one for all or some by pattern. Errors call a name's owner `noun`."""
    by_pattern = value if isinstance(value, dict) else {".*": value}
    members, _, numbers = resolve_matching_names_values(by_pattern, names, kind=f"{noun} of this action")
    row = np.full(len(names), default)
    row[members] = numbers
    return row


@wp.struct
class JointMap:
    """Maps the action's columns from `first` on to `joints`, as `offset + scale * clamp(action, clip)`."""

    first: int
    joints: wp.array[int]
    clip: wp.array[float]
    scale: wp.array[float]
    offset: wp.array[float]


@wp.func(inline=True)
def mapped_action(env: int, actions: wp.array2d[float], own: JointMap, index: int) -> float:
    return own.offset[index] + own.scale[index] * wp.clamp(actions[env, own.first + index], own.clip[0], own.clip[1])


@wp.func(inline=True)
def set_mapped(env: int, actions: wp.array2d[float], own: JointMap, targets: wp.array2d[float]) -> None:
    for index in range(own.joints.shape[0]):
        targets[env, own.joints[index]] = mapped_action(env, actions, own, index)


@wp.func(inline=True)
def _set_from(
    env: int, actions: wp.array2d[float], own: JointMap, targets: wp.array2d[float], base: wp.array2d[float]
) -> None:
    for index in range(own.joints.shape[0]):
        targets[env, own.joints[index]] = base[env, own.joints[index]] + mapped_action(env, actions, own, index)


@wp.func(inline=True)
def _ease_toward(
    env: int,
    actions: wp.array2d[float],
    own: JointMap,
    targets: wp.array2d[float],
    limits: wp.array2d[wp.vec2],
    alpha: wp.array[float],
) -> None:
    for index in range(own.joints.shape[0]):
        joint, share = own.joints[index], 0.5 + 0.5 * wp.clamp(mapped_action(env, actions, own, index), -1.0, 1.0)
        goal = wp.lerp(limits[env, joint][0], limits[env, joint][1], share)
        targets[env, joint] = wp.lerp(targets[env, joint], goal, alpha[index])


@wp.func(inline=True)
def _hold(env: int, robot: ArticulationState, own: JointMap) -> None:
    for index in range(own.joints.shape[0]):
        robot.joint_pos_target[env, own.joints[index]] = robot.joint_pos[env, own.joints[index]]


@wp.func(inline=True)
def _switch(
    env: int,
    action: int,
    actions: wp.array2d[float],
    joints: wp.array[int],
    opened: wp.array[float],
    closed: wp.array[float],
    targets: wp.array2d[float],
) -> None:
    for index in range(joints.shape[0]):
        targets[env, joints[index]] = wp.where(actions[env, action] < 0.0, closed[index], opened[index])


class OnJoints(ActionTerm):
    """An action term that drives the joints which its cfg selects."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ids, self.names = self.asset.find_joints(self.cfg.joint_names, self.cfg.preserve_order)
        self.joints, self.size = table(self.ids, int, self.sim.device), len(self.ids)

    def per_joint(self, value: PerJoint, default: float) -> np.ndarray:
        return per_name(value, self.names, default, "joint")

    def live_per_joint(self, field: str, default: float) -> wp.array:
        what, size = f"{self.path}.{field}", len(self.ids)
        return self.live.view(
            what, size, lambda: getattr(self.cfg, field), lambda value: self.per_joint(value, default)
        )


class JointAction(OnJoints):
    target: ClassVar[Any] = "effort"
    field: ClassVar[str] = "effort"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.map, self.targets = JointMap(), getattr(self.asset.data, f"joint_{self.field}_target")
        self.map.first, self.map.joints, self.map.clip = self.first, self.joints, self.clip
        self.map.scale, self.map.offset = self.live_per_joint("scale", 1.0), self.live_per_joint("offset", 0.0)
        uses_default = getattr(self.cfg, "use_default_offset", False)
        self.defaults = getattr(self.asset.data, f"default_joint_{self.field}") if uses_default else None

    def issue_process(self, actions: ProxyArray) -> None:
        if self.defaults is None:
            self.run(set_mapped, actions, self.map, self.targets)
        else:
            self.run(_set_from, actions, self.map, self.targets, self.defaults)

    def layout(self, name: str) -> ActionLayout:
        scale, offset = self.per_joint(self.cfg.scale, 1.0), self.per_joint(self.cfg.offset, 0.0)
        if self.defaults is not None:
            offset += nominal_values(self.asset, f"default_joint_{self.field}")[self.ids]
        return ActionLayout(name, self.size, self.target, scale.tolist(), offset.tolist(), self.cfg.clip, self.names)


class JointPositionAction(JointAction):
    target, field = "position", "pos"


class JointVelocityAction(JointAction):
    target, field = "velocity", "vel"


class RelativeJointPositionAction(JointAction):
    target, field, applies_at_each_physics_step = "relative_position", "pos", True

    def issue_process(self, actions: ProxyArray) -> None:
        """It follows the joints, so it waits for each physics step."""

    def issue_apply(self, actions: ProxyArray) -> None:
        self.run(_set_from, actions, self.map, self.targets, self.asset.data.joint_pos)


class EMAJointPositionToLimitsAction(JointAction):
    target, field = "smoothed_position", "pos"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._alpha, self._limits = self.live_per_joint("alpha", 1.0), self.asset.data.soft_joint_pos_limits
        if not np.isfinite(self._limits.numpy()[:, self.ids]).all():
            raise ConfigError("Each of its joints needs limits.")

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_ease_toward, actions, self.map, self.targets, self._limits, self._alpha)

    def issue_reset(self, envs: ProxyArray) -> None:
        self.run(_hold, self.asset.state, self.map, where=envs)

    def layout(self, name: str) -> ActionLayout:
        unit, limits = super().layout(name), nominal_values(self.asset, "soft_joint_pos_limits")[self.ids]
        middle, half = limits.mean(axis=1), np.diff(limits)[:, 0] / 2
        return dataclasses.replace(
            unit,
            scale=(half * unit.scale).tolist(),
            offset=(middle + half * unit.offset).tolist(),
            parameters={"target_clip": limits.tolist(), "alpha": self.per_joint(self.cfg.alpha, 1.0).tolist()},
        )


class BinaryJointPositionAction(OnJoints):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.size, self._poses = 1, [self.live_per_joint(f"{each}_command_expr", 0.0) for each in ("open", "close")]

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_switch, self.first, actions, self.joints, *self._poses, self.asset.data.joint_pos_target)

    def layout(self, name: str) -> ActionLayout:
        poses = {each: getattr(self.cfg, f"{each}_command_expr") for each in ("open", "close")}
        parameters = {each: self.per_joint(pose, 0.0).tolist() for each, pose in poses.items()}
        return ActionLayout(name, self.size, "binary_position", names=self.names, parameters=parameters)


@configclass
class OnJointsCfg(ActionTermCfg):
    """An action on some joints of the asset."""

    joint_names: str | list[str] = ".*"
    """Regexes for the joints to drive."""
    preserve_order: bool = False
    """Order the joints as those regexes are listed, and not as the robot numbers them."""


@configclass
class JointEffortActionCfg(OnJointsCfg):
    """One action for each joint, whose effort target becomes `offset + scale * action`, N or N m."""

    class_type = f"{__name__}:JointAction"
    scale: PerJoint = 1.0
    """One number, or a dict by joint regex, in which a missing joint has 1."""
    offset: PerJoint = 0.0
    """One number, or a dict by joint regex, in which a missing joint has 0."""


@configclass
class JointPositionActionCfg(JointEffortActionCfg):
    """One action for each joint, whose position target becomes `offset + scale * action`, m or rad."""

    class_type = f"{__name__}:JointPositionAction"
    use_default_offset: bool = True
    """Add the joint's default as well as `offset`, so that a zero action asks for the default state."""


@configclass
class JointVelocityActionCfg(JointPositionActionCfg):
    """One action for each joint, whose velocity target becomes `offset + scale * action`, m/s or rad/s."""

    class_type = f"{__name__}:JointVelocityAction"


@configclass
class RelativeJointPositionActionCfg(JointEffortActionCfg):
    """One action for each joint, whose position target is its present position plus `offset + scale * action`.

    The target follows the joint at each physics step.
    """

    class_type = f"{__name__}:RelativeJointPositionAction"


@configclass
class EMAJointPositionToLimitsActionCfg(JointEffortActionCfg):
    """One action for each joint, which sets a smoothed position target within its soft limits.

    `offset + scale * action` is clamped to [-1, 1], whose ends stand for the limits. A reset sets the target to the
    joint's position.
    """

    class_type = f"{__name__}:EMAJointPositionToLimitsAction"
    alpha: PerJoint = 1.0
    """The share of the way to the new goal that the target moves at each env step. 1 is no smoothing."""


@configclass
class BinaryJointPositionActionCfg(OnJointsCfg):
    """One action for all the joints of a gripper, which closes it when negative and otherwise opens it."""

    class_type = f"{__name__}:BinaryJointPositionAction"
    open_command_expr: PerJoint = MISSING
    """The position targets when open, m or rad: one number, or a dict by joint regex."""
    close_command_expr: PerJoint = MISSING
    """The position targets when closed, in the same form."""
