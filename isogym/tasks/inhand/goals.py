"""Orientations for an object to reach, each drawn as soon as the last is met."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.configs import configclass
from isogym.configs.checks import require_positive
from isogym.envs.managers import SceneEntityCfg
from isogym.envs.managers.commands import NEVER, CommandTerm, CommandTermCfg
from isogym.envs.managers.context import TermContext
from isogym.math.device import RandomStream, normal, rotation_vector_from_quat
from isogym.sim import ProxyArray

__all__ = ["ReorientationCommandCfg"]

ANGLE, GAIN, REACHED, GOALS = range(4)
"""The columns of `command_errors`."""


@configclass
class ReorientationCommandCfg(CommandTermCfg):
    """An xyzw quaternion for the object `asset_name`, in the world's axes. Every orientation is as likely.

    Its errors are the angle to the goal, by how much this step has lessened that, whether the goal is now met, and how
    many have been in this episode.
    """

    class_type = f"{__name__}:ReorientationCommand"
    resampling_time_range: tuple[float, float] = NEVER
    """By default, a goal stays until it is met."""
    tolerance: float = 0.1
    """The angle within which a goal is met, rad."""
    marker_name: str | None = None
    """A kinematic object that is turned to show the goal."""

    def check(self) -> None:
        super().check()
        require_positive(tolerance=self.tolerance)


@wp.func(inline=True)
def goal_of(env: int, command: wp.array2d[float]) -> wp.quat:
    return wp.quat(command[env, 0], command[env, 1], command[env, 2], command[env, 3])


@wp.func(inline=True)
def _angle(env: int, held: ArticulationState, command: wp.array2d[float]) -> float:
    return wp.length(rotation_vector_from_quat(goal_of(env, command) * wp.quat_inverse(held.root_pose[env].q)))


@wp.func(inline=True)
def _draw(
    env: int, held: ArticulationState, rng: RandomStream, command: wp.array2d[float], errors: wp.array2d[float]
) -> None:
    goal = wp.quat()
    for index in range(4):
        goal[index] = normal(env, rng, 0.0, 1.0)
    goal = wp.normalize(goal)
    for index in range(4):
        command[env, index] = goal[index]
    errors[env, ANGLE] = _angle(env, held, command)
    errors[env, REACHED] = 0.0


@wp.func(inline=True)
def _draw_if_reached(
    env: int, held: ArticulationState, rng: RandomStream, command: wp.array2d[float], errors: wp.array2d[float]
) -> None:
    if errors[env, REACHED] > 0.0:
        _draw(env, held, rng, command, errors)


@wp.func(inline=True)
def _show(env: int, marker: ArticulationState, command: wp.array2d[float]) -> None:
    marker.root_pose[env] = wp.transform(marker.root_pose[env].p, goal_of(env, command))


@wp.func(inline=True)
def _measure(
    env: int,
    held: ArticulationState,
    command: wp.array2d[float],
    tolerance: wp.array[float],
    steps: wp.array[int],
    errors: wp.array2d[float],
) -> None:
    angle = _angle(env, held, command)
    reached = wp.where(angle < tolerance[0], 1.0, 0.0)
    errors[env, GAIN] = errors[env, ANGLE] - angle
    errors[env, ANGLE] = angle
    errors[env, REACHED] = reached
    errors[env, GOALS] = wp.where(steps[env] == 1, 0.0, errors[env, GOALS]) + reached


class ReorientationCommand(CommandTerm):
    size, error_names = 4, ("orientation_error", "angle_gained", "is_reached", "goals")

    def __init__(self, cfg: Any, hooks: TermContext, path: str) -> None:
        super().__init__(cfg, hooks, path)
        self._tolerance, scene = self.live.view(f"{path}.tolerance", 1, lambda: cfg.tolerance), hooks.env.scene
        self._marker = scene[SceneEntityCfg(cfg.marker_name).resolved(scene).name] if cfg.marker_name else None

    def issue_resample(self, envs: ProxyArray) -> None:
        self.run(_draw, self.asset.state, self.sim.rng, self.command, self.errors, where=envs)

    def issue_update(self, envs: ProxyArray | None) -> None:
        self.run(_draw_if_reached, self.asset.state, self.sim.rng, self.command, self.errors, where=envs)
        if self._marker is not None:
            self.run(_show, self._marker.state, self.command, where=envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self.run(_measure, self.asset.state, self.command, self._tolerance, steps, self.errors)
