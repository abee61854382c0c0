"""Joint targets about the clip's own pose."""

import dataclasses
from typing import Any

import warp as wp

from isogym.configs import configclass
from isogym.configs.checks import require_non_negative
from isogym.envs import ActionLayout, mdp
from isogym.envs.mdp.joint_actions import JointMap, JointPositionAction, mapped_action
from isogym.sim import ProxyArray
from isogym.tasks.tracking.command import MotionState, frame_after

__all__ = ["ReferenceJointPositionActionCfg"]


@configclass
class ReferenceJointPositionActionCfg(mdp.JointEffortActionCfg):
    """Adds the joint's angle in the clip of the command "motion", so that an action of zero already follows it."""

    class_type = f"{__name__}:ReferenceJointPositionAction"
    ahead: float = 0.0
    """The angle is that of so many seconds later. A PD drive lags by its damping over its stiffness."""

    def check(self) -> None:
        super().check()
        require_non_negative(ahead=self.ahead)


@wp.func(inline=True)
def _set_about_reference(
    env: int,
    actions: wp.array2d[float],
    own: JointMap,
    motion: MotionState,
    ahead: wp.array[float],
    targets: wp.array2d[float],
) -> None:
    frame = frame_after(env, motion, ahead[0])
    for index in range(own.joints.shape[0]):
        joint = own.joints[index]
        wanted = motion.joint_pos[frame, joint] + mapped_action(env, actions, own, index)
        targets[env, joint] = wanted - motion.encoder_bias[env, joint]


class ReferenceJointPositionAction(JointPositionAction):
    target = "reference_position"

    def __init__(self, cfg: Any, hooks: Any, path: str, first: int) -> None:
        super().__init__(cfg, hooks, path, first)
        self._hooks, self._ahead = hooks, self.live.view(f"{path}.ahead", 1, lambda: cfg.ahead)

    def issue_process(self, actions: ProxyArray) -> None:
        motion = self._hooks.commands.get_term("motion").state
        self.run(_set_about_reference, actions, self.map, motion, self._ahead, self.targets)

    def layout(self, name: str) -> ActionLayout:
        return dataclasses.replace(super().layout(name), parameters={"command": "motion", "ahead": self.cfg.ahead})
