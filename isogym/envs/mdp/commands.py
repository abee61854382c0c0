"""Commands that are drawn uniformly."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.articulation import one_body
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_range
from isogym.envs.managers.commands import CommandTerm, CommandTermCfg
from isogym.envs.mdp.observations import base_ang_vel, base_lin_vel
from isogym.math.device import RandomStream, pose_from_xyz_rpy, rotation_vector_from_quat, uniform, wrap_to_pi, yaw_of
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved

__all__ = ["UniformPoseCommandCfg", "UniformVelocityCommandCfg"]

Range = tuple[float, float]


@configclass
class UniformVelocityCommandCfg(CommandTermCfg):
    """Forward and leftward speed, and yaw rate, in the root's frame. Its errors are means over the episode."""

    @configclass
    class Ranges:
        lin_vel_x: Range = MISSING
        lin_vel_y: Range = MISSING
        ang_vel_z: Range = MISSING
        heading: Range = (-math.pi, math.pi)

        def check(self) -> None:
            require_range(**vars(self))

    class_type = f"{__name__}:UniformVelocityCommand"
    ranges: Ranges = MISSING
    heading_command: bool = False
    """Draw a heading, and steer toward it with a yaw rate within `ang_vel_z`."""
    heading_control_stiffness: float = 1.0
    rel_standing_envs: float = 0.0
    """The share of commands that are zero."""
    rel_heading_envs: float = 1.0


@configclass
class UniformPoseCommandCfg(CommandTermCfg):
    """A position and an xyzw quaternion for a body, in the root's frame. Its errors are the present ones."""

    @configclass
    class Ranges:
        pos_x: Range = MISSING
        pos_y: Range = MISSING
        pos_z: Range = MISSING
        roll: Range = (0.0, 0.0)
        pitch: Range = (0.0, 0.0)
        yaw: Range = (0.0, 0.0)

        def check(self) -> None:
            require_range(**vars(self))

    class_type = f"{__name__}:UniformPoseCommand"
    body_name: str = MISSING
    ranges: Ranges = MISSING


@wp.func(inline=True)
def _draw(env: int, rng: RandomStream, ranges: wp.array[float], index: int) -> float:
    return uniform(env, rng, wp.vec2(ranges[2 * index], ranges[2 * index + 1]))


@wp.func(inline=True)
def _draw_velocity(
    env: int,
    rng: RandomStream,
    ranges: wp.array[float],
    shares: wp.array[float],
    command: wp.array2d[float],
    heading: wp.array[float],
) -> None:
    """`shares` are those of standing and of steering commands."""
    moves = uniform(env, rng, wp.vec2(0.0, 1.0)) >= shares[0]
    steers = uniform(env, rng, wp.vec2(0.0, 1.0)) < shares[1]
    for index in range(3):
        command[env, index] = wp.where(moves, _draw(env, rng, ranges, index), 0.0)
    heading[env] = wp.where(moves and steers, _draw(env, rng, ranges, 3), wp.inf)


@wp.func(inline=True)
def _steer(
    env: int,
    robot: ArticulationState,
    ranges: wp.array[float],
    stiffness: wp.array[float],
    command: wp.array2d[float],
    heading: wp.array[float],
) -> None:
    if heading[env] < wp.inf:
        error = wrap_to_pi(heading[env] - yaw_of(robot.root_pose[env].q))
        command[env, 2] = wp.clamp(stiffness[0] * error, ranges[4], ranges[5])


@wp.func(inline=True)
def _measure_velocity(
    env: int, robot: ArticulationState, command: wp.array2d[float], steps: wp.array[int], errors: wp.array2d[float]
) -> None:
    velocity, share = base_lin_vel(env, robot), 1.0 / float(steps[env])
    planar = wp.length(wp.vec2(command[env, 0] - velocity[0], command[env, 1] - velocity[1]))
    present = wp.vec2(planar, wp.abs(command[env, 2] - base_ang_vel(env, robot)[2]))
    for index in range(2):
        errors[env, index] = wp.where(share == 1.0, present[index], wp.lerp(errors[env, index], present[index], share))


class UniformVelocityCommand(CommandTerm):
    size, error_names = 3, ("error_vel_xy", "error_vel_yaw")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        cfg, view = self.cfg, self.live.view
        self._ranges = view(f"{self.path}.ranges", 8, lambda: tuple(vars(cfg.ranges).values()))
        self._shares = view(self.path, 2, lambda: (cfg.rel_standing_envs, cfg.rel_heading_envs * cfg.heading_command))
        self._stiffness = view(f"{self.path}.heading_control_stiffness", 1, lambda: cfg.heading_control_stiffness)
        self.heading = self.sim.zeros()
        """It is inf in the envs that do not steer."""

    def saved_arrays(self) -> Saved:
        return super().saved_arrays() | {"heading": self.heading}

    def hold_velocity(self, env: int, command: Sequence[float] | None) -> None:
        """Until that env's reset. None has it draw a new one."""
        self.timer.time_left.torch[env] = 0.0 if command is None else math.inf
        if command is not None:
            self.command.torch[env], self.heading.torch[env] = torch.tensor(command), math.inf

    def issue_resample(self, envs: ProxyArray) -> None:
        self.run(_draw_velocity, self.sim.rng, self._ranges, self._shares, self.command, self.heading, where=envs)

    def issue_update(self, envs: ProxyArray | None) -> None:
        self.run(_steer, self.asset.state, self._ranges, self._stiffness, self.command, self.heading, where=envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self.run(_measure_velocity, self.asset.state, self.command, steps, self.errors)


@wp.func(inline=True)
def _draw_pose(env: int, rng: RandomStream, ranges: wp.array[float], command: wp.array2d[float]) -> None:
    draws = wp.spatial_vector()
    for index in range(6):
        draws[index] = _draw(env, rng, ranges, index)
    pose = pose_from_xyz_rpy(draws)
    for index in range(7):
        command[env, index] = pose[index]


@wp.func(inline=True)
def _measure_pose(
    env: int, robot: ArticulationState, tree: Tree, body: int, command: wp.array2d[float], errors: wp.array2d[float]
) -> None:
    goal = wp.transform()
    for index in range(7):
        goal[index] = command[env, index]
    pose = frame_motion(env, robot, tree, body, wp.transform_identity()).pose
    error = wp.transform_inverse(robot.root_pose[env] * goal) * pose
    errors[env, 0] = wp.length(error.p)
    errors[env, 1] = wp.length(rotation_vector_from_quat(error.q))


class UniformPoseCommand(CommandTerm):
    size, error_names = 7, ("position_error", "orientation_error")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._body = one_body(self.asset, self.cfg.body_name)
        self._ranges = self.live.view(f"{self.path}.ranges", 12, lambda: tuple(vars(self.cfg.ranges).values()))

    def issue_resample(self, envs: ProxyArray) -> None:
        self.run(_draw_pose, self.sim.rng, self._ranges, self.command, where=envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self.run(_measure_pose, self.asset.state, self.asset.data.tree, self._body, self.command, self.errors)
