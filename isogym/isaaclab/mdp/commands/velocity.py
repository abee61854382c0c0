"""Commands of a base's planar velocity and rate of turn, in its own frame."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers.cfg import CommandTermCfg
from isogym.isaaclab.markers import config as markers
from isogym.isaaclab.mdp.commands.base import Range, StockCommand, marker
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.math import quat_from_euler_xyz, quat_mul, wrap_to_pi


class UniformVelocityCommand(StockCommand):
    """`[N, 3]`: x and y in m/s, and yaw in rad/s. A heading env steers toward its `heading_target`.

    In 3.0 the logged errors are means over the episode. In 2.x they are sums, over the longest wait's number of steps.
    """

    _visualizers = ("goal_vel_visualizer", "current_vel_visualizer")
    goal_vel_visualizer: Any
    current_vel_visualizer: Any

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        if cfg.heading_command and getattr(cfg.ranges, "heading", None) is None:
            raise ConfigError("heading_command needs ranges.heading.")
        self.vel_command_b, self.heading_target = self._zeros(3), self._zeros()
        self.is_heading_env, self.is_standing_env = self._zeros().bool(), self._zeros().bool()
        self.metrics.update(error_vel_xy=self._zeros(), error_vel_yaw=self._zeros())
        if not versions.is_2x():
            self.metrics["success_rate"], self._step_count = self._zeros(), self._zeros()

    @property
    def command(self) -> Tensor:
        return self.vel_command_b

    def _update_metrics(self) -> None:
        planar = torch.linalg.vector_norm(self.vel_command_b[:, :2] - self._data("root_lin_vel_b")[:, :2], dim=1)
        turning = (self.vel_command_b[:, 2] - self._data("root_ang_vel_b")[:, 2]).abs()
        xy, yaw = self.metrics["error_vel_xy"], self.metrics["error_vel_yaw"]
        if versions.is_2x():
            share = self._env.step_dt / self.cfg.resampling_time_range[1]
            xy += share * planar
            yaw += share * turning
            return
        self._step_count += 1
        xy += (planar - xy) / self._step_count
        yaw += (turning - yaw) / self._step_count
        succeeds = (xy < self.cfg.vel_xy_success_threshold) & (yaw < self.cfg.vel_yaw_success_threshold)
        self.metrics["success_rate"].copy_(succeeds)

    def _resample(self, env_ids: Any) -> None:
        if not versions.is_2x():  # an episode's first draw starts the means again
            self._step_count[env_ids] *= self.command_counter[env_ids] > 0
        super()._resample(env_ids)

    def _resample_command(self, env_ids: Any) -> None:
        cfg, ranges = self.cfg, self.cfg.ranges
        self.vel_command_b[env_ids] = self._draw(env_ids, ranges.lin_vel_x, ranges.lin_vel_y, ranges.ang_vel_z)
        if cfg.heading_command:
            self.heading_target[env_ids] = self._draw(env_ids, ranges.heading)[:, 0]
            self.is_heading_env[env_ids] = self._with_chance(env_ids, cfg.rel_heading_envs)
        self.is_standing_env[env_ids] = self._with_chance(env_ids, cfg.rel_standing_envs)

    def _update_command(self) -> None:
        if self.cfg.heading_command:
            error = wrap_to_pi(self.heading_target - self._data("heading_w"))
            steering = (self.cfg.heading_control_stiffness * error).clamp(*self.cfg.ranges.ang_vel_z)
            self.vel_command_b[:, 2] = torch.where(self.is_heading_env, steering, self.vel_command_b[:, 2])
        self.vel_command_b.masked_fill_(self.is_standing_env[:, None], 0.0)

    def hold_velocity(self, env: int, command: Sequence[float] | None) -> None:
        """Fix one env's command until that env's reset, as the browser view does. None has it draw a new one."""
        self.time_left[env] = 0.0 if command is None else math.inf
        if command is not None:
            self.vel_command_b[env] = torch.tensor(command)
            self.is_heading_env[env] = self.is_standing_env[env] = False

    def _debug_vis_callback(self, event: Any) -> None:
        place = self._data("root_pos_w")
        place = place + place.new_tensor(getattr(self.cfg, "marker_pos_offset", (0.0, 0.0, 0.5)))
        velocities = self.command, self._data("root_lin_vel_b")
        for arrows, velocity in zip((self.goal_vel_visualizer, self.current_vel_visualizer), velocities, strict=True):
            scale, turn = self._resolve_xy_velocity_to_arrow(velocity[:, :2])
            arrows.visualize(place, turn, scale)

    def _resolve_xy_velocity_to_arrow(self, xy_velocity: Tensor) -> tuple[Tensor, Tensor]:
        """The scale and the orientation of an arrow along X, for a velocity in the base's frame."""
        scale, level = torch.ones(len(xy_velocity), 3, device=self.device), torch.zeros_like(xy_velocity[:, 0])
        scale[:, 0] = torch.linalg.vector_norm(xy_velocity, dim=1)
        turn = quat_from_euler_xyz(level, level, torch.atan2(xy_velocity[:, 1], xy_velocity[:, 0]))
        return scale, quat_mul(self._data("root_quat_w"), turn)


class NormalVelocityCommand(UniformVelocityCommand):
    """Each component is Gaussian, with a random sign, or else zero."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._is_zero = self._zeros(3).bool()
        self.is_zero_vel_x_env, self.is_zero_vel_y_env, self.is_zero_vel_yaw_env = self._is_zero.unbind(1)

    def _resample_command(self, env_ids: Any) -> None:
        ranges = self.cfg.ranges
        for axis in range(3):
            size = ranges.mean_vel[axis] + ranges.std_vel[axis] * torch.randn_like(self.time_left[env_ids])
            self.vel_command_b[env_ids, axis] = torch.where(self._with_chance(env_ids, 0.5), size, -size)
            self._is_zero[env_ids, axis] = self._with_chance(env_ids, ranges.zero_prob[axis])
        self.is_standing_env[env_ids] = self._with_chance(env_ids, self.cfg.rel_standing_envs)

    def hold_velocity(self, env: int, command: Sequence[float] | None) -> None:
        super().hold_velocity(env, command)
        self._is_zero[env] = False

    def _update_command(self) -> None:
        self.vel_command_b.masked_fill_(self._is_zero | self.is_standing_env[:, None], 0.0)


@configclass
class UniformVelocityCommandCfg(CommandTermCfg):
    @configclass
    class Ranges:
        lin_vel_x: Range = MISSING
        lin_vel_y: Range = MISSING
        ang_vel_z: Range = MISSING
        heading: Range | None = None

    class_type: Any = UniformVelocityCommand
    asset_name: str = MISSING
    heading_command: bool = False
    heading_control_stiffness: float = 1.0
    """The rate of turn for each radian of error in the heading."""
    rel_standing_envs: float = 0.0
    """The chance that a draw is to stand still."""
    rel_heading_envs: float = 1.0
    ranges: Any = MISSING
    if not versions.is_2x():
        vel_xy_success_threshold: float = 0.5
        vel_yaw_success_threshold: float = 0.4
        marker_pos_offset: tuple[float, float, float] = (0.0, 0.0, 0.5)
    goal_vel_visualizer_cfg: Any = marker(markers.GREEN_ARROW_X_MARKER_CFG, "velocity_goal", (0.5, 0.5, 0.5))
    current_vel_visualizer_cfg: Any = marker(markers.BLUE_ARROW_X_MARKER_CFG, "velocity_current", (0.5, 0.5, 0.5))


@configclass
class NormalVelocityCommandCfg(UniformVelocityCommandCfg):
    @configclass
    class Ranges:
        """Each holds x, y and yaw."""

        mean_vel: tuple[float, float, float] = MISSING
        std_vel: tuple[float, float, float] = MISSING
        zero_prob: tuple[float, float, float] = MISSING

    class_type: Any = NormalVelocityCommand
