"""Where the arm believes the hole to be, and the action that moves its hand around there."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, pose_in_root
from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_non_negative, require_positive
from isogym.envs.managers.commands import NEVER, CommandTerm, CommandTermCfg
from isogym.envs.managers.context import TermContext
from isogym.envs.mdp.operational_space import (
    Controller,
    OperationalSpaceControllerAction,
    OperationalSpaceControllerActionCfg,
)
from isogym.errors import ConfigError
from isogym.math.device import RandomStream, normal, yaw_quat
from isogym.sim import ProxyArray

__all__ = ["HoleEstimateCommandCfg", "UprightToolActionCfg"]

DOWN = wp.quat(1.0, 0.0, 0.0, 0.0)
"""A tool's orientation with its Z axis down, and no yaw."""


@configclass
class HoleEstimateCommandCfg(CommandTermCfg):
    """The middle of the mouth of the socket `asset_name`, in the env's frame, with an error that lasts the episode."""

    class_type = f"{__name__}:HoleEstimateCommand"
    resampling_time_range: tuple[float, float] = NEVER
    height: float = MISSING
    """Of the mouth above the socket's origin, m."""
    std: float = 0.001
    """Of the error along each axis, m."""

    def check(self) -> None:
        super().check()
        require_non_negative(std=self.std)


@wp.func(inline=True)
def estimate_of(env: int, command: wp.array2d[float]) -> wp.vec3:
    return wp.vec3(command[env, 0], command[env, 1], command[env, 2])


@wp.func(inline=True)
def _estimate(
    env: int, socket: ArticulationState, rng: RandomStream, height_and_std: wp.array[float], command: wp.array2d[float]
) -> None:
    mouth = wp.transform_point(socket.root_pose[env], wp.vec3(0.0, 0.0, height_and_std[0]))
    for axis in range(3):
        command[env, axis] = normal(env, rng, mouth[axis], height_and_std[1])


class HoleEstimateCommand(CommandTerm):
    size = 3

    def __init__(self, cfg: Any, hooks: TermContext, path: str) -> None:
        super().__init__(cfg, hooks, path)
        self._numbers = self.live.view(f"{path}.height and std", 2, lambda: (cfg.height, cfg.std))

    def issue_resample(self, envs: ProxyArray) -> None:
        self.run(_estimate, self.asset.state, self.sim.rng, self._numbers, self.command, where=envs)


@configclass
class UprightToolActionCfg(OperationalSpaceControllerActionCfg):
    """Four actions within ±1: a move along the world's axes, and a turn about the vertical.

    They are smoothed, and at each physics step give a goal that far from where the tool then is, with the tool pointing
    down. So an action is a force where the tool is held up, and a velocity where it is free.
    """

    class_type = f"{__name__}:UprightToolAction"
    alpha: float = 0.2
    """The share of the way to a new action that the smoothed one goes in a step."""
    reach: float = 0.05
    """How far the goal may lie from the hole's estimate along each axis, m."""
    command_name: str = "hole"

    def check(self) -> None:
        super().check()
        require_positive(alpha=self.alpha, reach=self.reach)
        if self.alpha > 1:
            raise ConfigError(f"alpha must be at most 1, got {self.alpha}.")
        if self.controller_cfg.target_types != ["pose_rel"] or self.controller_cfg.impedance_mode != "fixed":
            raise ConfigError('An upright tool takes target_types=["pose_rel"] and impedance_mode="fixed".')


@wp.func(inline=True)
def _smooth(
    env: int, actions: wp.array2d[float], own: Controller, numbers: wp.array[float], smoothed: wp.array[wp.vec4]
) -> None:
    action = wp.vec4()
    for index in range(4):
        action[index] = wp.clamp(wp.clamp(actions[env, own.first + index], own.clip[0], own.clip[1]), -1.0, 1.0)
    smoothed[env] = wp.lerp(smoothed[env], action, numbers[0])
    spring, damper = wp.spatial_vector(), wp.spatial_vector()
    for axis in range(6):
        spring[axis] = own.fixed_stiffness[axis]
        damper[axis] = 2.0 * wp.sqrt(spring[axis]) * own.fixed_ratio[axis]
    own.spring[env] = spring
    own.damper[env] = damper


@wp.func(inline=True)
def _lead(
    env: int,
    robot: ArticulationState,
    tree: Tree,
    own: Controller,
    numbers: wp.array[float],
    smoothed: wp.array[wp.vec4],
    command: wp.array2d[float],
) -> None:
    tool, action = robot.root_pose[env] * pose_in_root(env, robot, tree, own.body, own.offset), smoothed[env]
    place, hole = wp.vec3(), estimate_of(env, command)
    for axis in range(3):
        wanted = tool.p[axis] + own.scale[axis] * action[axis]
        place[axis] = wp.clamp(wanted, hole[axis] - numbers[1], hole[axis] + numbers[1])
    turn = wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), own.scale[5] * action[3])
    own.goal[env] = wp.transform_inverse(robot.root_pose[env]) * wp.transform(place, turn * yaw_quat(tool.q) * DOWN)


@wp.func(inline=True)
def _rest(env: int, smoothed: wp.array[wp.vec4]) -> None:
    smoothed[env] = wp.vec4()


class UprightToolAction(OperationalSpaceControllerAction):
    holds_task_state = True

    def __init__(self, cfg: Any, hooks: TermContext, path: str, first: int) -> None:
        super().__init__(cfg, hooks, path, first)
        self.size, self.controller, self.smoothed = 4, self._own, self.sim.zeros(dtype=wp.vec4)
        self._numbers = self.live.view(f"{path}.alpha and reach", 2, lambda: (cfg.alpha, cfg.reach))
        self._hole = hooks.commands.array(cfg.command_name, "command")

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_smooth, actions, self._own, self._numbers, self.smoothed)

    def issue_apply(self, actions: ProxyArray) -> None:
        self.run(_lead, self.asset.state, self.asset.data.tree, self._own, self._numbers, self.smoothed, self._hole)
        super().issue_apply(actions)

    def issue_reset(self, envs: ProxyArray) -> None:
        self.run(_rest, self.smoothed, where=envs)
