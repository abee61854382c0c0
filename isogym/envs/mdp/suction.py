"""The terms of a surface gripper."""

from typing import Any

import warp as wp

from isogym.assets import SurfaceGripper, SurfaceGripperState
from isogym.configs import configclass
from isogym.envs.managers.actions import ActionTerm, ActionTermCfg
from isogym.errors import ConfigError
from isogym.sim import ProxyArray

__all__ = ["SurfaceGripperBinaryActionCfg", "gripper_state"]


@wp.func(inline=True)
def gripper_state(env: int, gripper: SurfaceGripperState) -> float:
    """The state of the entity "gripper": -1 when it is open, 0 when it is on but empty, and 1 when it holds."""
    return gripper.state[env]


@wp.func(inline=True)
def _switch(env: int, actions: wp.array2d[float], action: int, gripper: SurfaceGripperState) -> None:
    gripper.command[env] = wp.where(actions[env, action] < 0.0, 1.0, -1.0)


class SurfaceGripperBinaryAction(ActionTerm):
    size, needs_joints = 1, False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if not isinstance(self.asset, SurfaceGripper):
            raise ConfigError(f"asset_name must name a SurfaceGripper, and {self.cfg.asset_name!r} is none.")

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_switch, actions, self.first, self.asset.state)


@configclass
class SurfaceGripperBinaryActionCfg(ActionTermCfg):
    """One action, which turns the suction of the `SurfaceGripper` called `asset_name` on when it is negative."""

    class_type = f"{__name__}:SurfaceGripperBinaryAction"
    asset_name = "gripper"
