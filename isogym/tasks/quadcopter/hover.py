"""Thrown into the air near a point, fly to it and stay there."""

import math
from typing import Any

import warp as wp

from isogym.assets import ArticulationCfg, ArticulationState, RotorsCfg
from isogym.configs import configclass
from isogym.configs.checks import require_positive, require_vector
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, RewardTermCfg, TermCfg, TerminationTermCfg
from isogym.envs.managers.commands import NEVER, CommandTerm, CommandTermCfg
from isogym.sim import ProxyArray
from isogym.tasks.quadcopter.cfg import (
    chasing_view,
    commanded_vector,
    flight_env_cfg,
    set_commanded_vector,
)
from isogym.tasks.robots import CRAZYFLIE_CFG, CRAZYFLIE_ROTORS_CFG

_DISTANCE, _TIME_HELD = range(2)


@configclass
class PointCommandCfg(CommandTermCfg):
    """The way to a point, in the root's frame. Its errors are the distance, and for how long that has been small."""

    class_type = f"{__name__}:PointCommand"
    resampling_time_range = NEVER
    position: tuple[float, float, float] = (0.0, 0.0, 1.5)
    """In the env's frame, m."""
    tolerance: float = 0.05

    def check(self) -> None:
        super().check()
        require_vector(3, position=self.position)
        require_positive(tolerance=self.tolerance)


@wp.func(inline=True)
def _look(env: int, robot: ArticulationState, point: wp.array[float], command: wp.array2d[float]) -> None:
    way = wp.vec3(point[0], point[1], point[2]) - robot.root_pose[env].p
    set_commanded_vector(env, command, 0, wp.quat_rotate_inv(robot.root_pose[env].q, way))


@wp.func(inline=True)
def _measure(
    env: int,
    command: wp.array2d[float],
    tolerance: wp.array[float],
    steps: wp.array[int],
    dt: float,
    errors: wp.array2d[float],
) -> None:
    distance, held = wp.length(commanded_vector(env, command, 0)), errors[env, _TIME_HELD]
    errors[env, _DISTANCE] = distance
    errors[env, _TIME_HELD] = wp.where(distance < tolerance[0], wp.where(steps[env] > 1, held, 0.0) + dt, 0.0)


class PointCommand(CommandTerm):
    size, error_names = 3, ("distance", "time_held")

    def __init__(self, cfg: PointCommandCfg, hooks: Any, path: str) -> None:
        super().__init__(cfg, hooks, path)
        self._dt = hooks.env.step_dt
        self._point = self.live.view(f"{path}.position", 3, lambda: cfg.position)
        self._tolerance = self.live.view(f"{path}.tolerance", 1, lambda: cfg.tolerance)

    def issue_resample(self, envs: ProxyArray) -> None:
        """The point stays where it is."""

    def issue_update(self, envs: ProxyArray | None) -> None:
        self.run(_look, self.asset.state, self._point, self.command, where=envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self.issue_update(None)
        self.run(_measure, self.command, self._tolerance, steps, self._dt, self.errors)


@wp.func(inline=True)
def distance(env: int, command_errors: wp.array2d[float]) -> float:
    """From the command's point, m."""
    return command_errors[env, _DISTANCE]


@wp.func(inline=True)
def has_strayed(env: int, command_errors: wp.array2d[float], max_distance: float) -> bool:
    """Whether it is further than `max_distance` from the command's point, m."""
    return command_errors[env, _DISTANCE] > max_distance


@wp.func(inline=True)
def has_held(env: int, command_errors: wp.array2d[float], seconds: float) -> bool:
    """Whether it has been within the command's tolerance throughout the last `seconds`."""
    return command_errors[env, _TIME_HELD] >= seconds


def env_cfg(robot: ArticulationCfg = CRAZYFLIE_CFG, rotors: RotorsCfg = CRAZYFLIE_ROTORS_CFG) -> ManagerBasedRLEnvCfg:
    """The root's Z must be the robot's up."""
    cfg, point = flight_env_cfg(robot, rotors, seconds=5.0, gain=1.8), PointCommandCfg()
    cfg.scene.entities["robot"].init_state.pos = point.position
    cfg.commands, cfg.viewer = {"point": point}, chasing_view((-0.25, -0.55, 0.25))
    throw = {
        "pose_range": dict.fromkeys(("x", "y", "z", "roll", "pitch"), (-0.5, 0.5)) | {"yaw": (-math.pi, math.pi)},
        "velocity_range": dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), (-1.0, 1.0)),
    }
    cfg.events = {"throw": EventTermCfg(mdp.reset_root_state_uniform, "reset", params=throw)}
    cfg.actions["thrust"].scale = (4.0, 40.0, 40.0, 20.0)  # a coarser thrust leaves it centimetres too high or low
    cfg.rewards["lean"].params["rate"] = 3.5
    cfg.rewards["off_point"] = RewardTermCfg(distance, -1.0)
    cfg.terminations["strayed"] = TerminationTermCfg(has_strayed, params={"max_distance": 2.0})
    cfg.success = TermCfg(has_held, params={"seconds": 1.0})
    return cfg
