"""Commands that are drawn uniformly."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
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
from isogym.rendering.markers.layers import ShownEnv
from isogym.rendering.markers.marks import BLUE, GREEN, Marks, rotated
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved

__all__ = ["UniformPoseCommandCfg", "UniformVelocityCommandCfg"]

Range = tuple[float, float]
_ARROW_SECONDS = 0.5
"""A velocity's arrow is as long as the way that it covers in this time."""


@configclass
class UniformVelocityCommandCfg(CommandTermCfg):
    """Forward and leftward speed, and yaw rate, in the root's frame. Its errors are means over the episode.

    With `debug_vis`, green arrows show the command and blue ones the robot's motion. Upright ones are rates of turn.
    """

    @configclass
    class Ranges:
        """The (lower, upper) bounds of each draw."""

        lin_vel_x: Range = MISSING
        """The forward speed, m/s."""
        lin_vel_y: Range = MISSING
        """The leftward speed, m/s."""
        ang_vel_z: Range = MISSING
        """The yaw rate, rad/s."""
        heading: Range = (-math.pi, math.pi)
        """With `heading_command`, the yaw in the world to steer toward, rad."""

        def check(self) -> None:
            require_range(**vars(self))

    class_type = f"{__name__}:UniformVelocityCommand"
    ranges: Ranges = MISSING
    """What the commands are drawn from."""
    heading_command: bool = False
    """Draw a heading, and steer toward it with a yaw rate within `ang_vel_z`."""
    heading_control_stiffness: float = 1.0
    """The yaw rate for each radian of error in the heading, 1/s."""
    rel_standing_envs: float = 0.0
    """The share of commands that are zero."""
    rel_heading_envs: float = 1.0
    """With `heading_command`, the share of commands that steer toward a heading."""


@configclass
class UniformPoseCommandCfg(CommandTermCfg):
    """A position and an xyzw quaternion for a body, in the root's frame. Its errors are the present ones.

    With `debug_vis`, a large frame shows the goal and a small one the body.
    """

    @configclass
    class Ranges:
        """The (lower, upper) bounds of each draw, in the root's frame.

        `pos_x`, `pos_y` and `pos_z` are in metres. `roll`, `pitch` and `yaw` are about the fixed X, Y and Z, in
        radians.
        """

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
    """The link that should reach the pose."""
    ranges: Ranges = MISSING
    """What the poses are drawn from."""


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
        """Fix one env's command until that env's reset. None has it draw a new one."""
        self.timer.time_left.torch[env] = 0.0 if command is None else math.inf
        if command is not None:
            self.command.torch[env], self.heading.torch[env] = torch.tensor(command), math.inf

    def issue_resample(self, envs: ProxyArray) -> None:
        self.run(_draw_velocity, self.sim.rng, self._ranges, self._shares, self.command, self.heading, where=envs)

    def issue_update(self, envs: ProxyArray | None) -> None:
        self.run(_steer, self.asset.state, self._ranges, self._stiffness, self.command, self.heading, where=envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self.run(_measure_velocity, self.asset.state, self.command, steps, self.errors)

    def draw_markers(self, shown: ShownEnv) -> Iterator[Marks]:
        state, (forward, left, turn) = self.asset.state, shown.row(self.command)
        root, velocity = shown.body_poses(self.asset)[0], shown.row(state.root_velocity)
        height = max(0.9 * shown.row(state.default_root_pose)[2], 0.2)  # clears a head, or a quadruped's back
        wanted = rotated(root[3:], (forward, left, 0))
        vectors = [(*wanted[:2], 0), (*velocity[:2], 0), (0, 0, turn / 2), (0, 0, velocity[5] / 2)]
        starts = root[:3] + np.array([(0, 0, height), (0, 0, height + 0.03), (0, 0, height), (0.03, 0.03, height)])
        yield Marks.arrows(starts, _ARROW_SECONDS * np.array(vectors), [GREEN, BLUE] * 2, radius=0.012)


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

    def draw_markers(self, shown: ShownEnv) -> Iterator[Marks]:
        poses = shown.body_poses(self.asset)
        yield Marks.frames(shown.row(self.command), 0.15).carried(poses[0])
        yield Marks.frames(poses[self._body], 0.08)
