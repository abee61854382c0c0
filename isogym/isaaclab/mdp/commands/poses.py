"""Commands of where to be: a body's pose, or a place on the ground with a heading."""

import math
from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers.cfg import CommandTermCfg
from isogym.isaaclab.markers import config as markers
from isogym.isaaclab.mdp.commands.base import Range, StockCommand, marker
from isogym.isaaclab.utils import math as poses
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.sim.arrays import as_tensor


class _GoalCommand(StockCommand):
    """With a threshold in its cfg, it logs the share of episodes that came within it at any step."""

    def _keep_score(self, *thresholds: str) -> None:
        self._track_success = any(getattr(self.cfg, name, None) is not None for name in thresholds)
        if self._track_success:
            self.metrics["success_rate"] = self._zeros()

    def _score(self, succeeds: Tensor) -> None:
        if self._track_success:
            self.metrics["success_rate"].masked_fill_(succeeds, 1.0)


class UniformPoseCommand(_GoalCommand):
    """`[N, 7]`: a position and a quaternion for `body_name`, in the root's frame."""

    _visualizers = ("goal_pose_visualizer", "current_pose_visualizer")
    goal_pose_visualizer: Any
    current_pose_visualizer: Any

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.body_idx = self.robot.find_bodies(cfg.body_name)[0][0]
        self.pose_command_b, self.pose_command_w = self._zeros(7), self._zeros(7)
        self.pose_command_b[:, 3:] = poses.default_orientation(self.num_envs, self.device)
        self.metrics.update(position_error=self._zeros(), orientation_error=self._zeros())
        self._keep_score("position_success_threshold", "orientation_success_threshold")

    @property
    def command(self) -> Tensor:
        return self.pose_command_b

    def compute_success(self) -> Tensor:
        """Which envs are within the cfg's thresholds now."""
        succeeds = self._compute_success(*self._compute_error())
        self._score(succeeds)
        return succeeds

    def _compute_error(self) -> tuple[Tensor, Tensor]:
        root = self._data("root_pos_w"), self._data("root_quat_w")
        goal = poses.combine_frame_transforms(*root, self.pose_command_b[:, :3], self.pose_command_b[:, 3:])
        self.pose_command_w.copy_(torch.cat(goal, dim=1))
        offset = self._data("body_pos_w")[:, self.body_idx] - goal[0]
        angle = poses.quat_error_magnitude(self._data("body_quat_w")[:, self.body_idx], goal[1])
        return torch.linalg.vector_norm(offset, dim=1), angle

    def _compute_success(self, position_error: Tensor, orientation_error: Tensor) -> Tensor:
        succeeds = torch.full_like(position_error, self._track_success, dtype=torch.bool)
        for error, name in ((position_error, "position"), (orientation_error, "orientation")):
            if (threshold := getattr(self.cfg, f"{name}_success_threshold", None)) is not None:
                succeeds = succeeds & (error < threshold)
        return succeeds

    def _update_metrics(self) -> None:
        distance, angle = self._compute_error()
        self.metrics["position_error"].copy_(distance)
        self.metrics["orientation_error"].copy_(angle)
        self._score(self._compute_success(distance, angle))

    def _resample_command(self, env_ids: Any) -> None:
        ranges = self.cfg.ranges
        position = self._draw(env_ids, ranges.pos_x, ranges.pos_y, ranges.pos_z)
        quat = poses.quat_from_euler_xyz(*self._draw(env_ids, ranges.roll, ranges.pitch, ranges.yaw).unbind(1))
        quat = poses.quat_unique(quat) if self.cfg.make_quat_unique else quat
        self.pose_command_b[env_ids] = torch.cat([position, quat], dim=1)

    def _update_command(self) -> None:
        pass

    def _debug_vis_callback(self, event: Any) -> None:
        root = self._data("root_pos_w"), self._data("root_quat_w")
        goal = poses.combine_frame_transforms(*root, self.pose_command_b[:, :3], self.pose_command_b[:, 3:])
        self.goal_pose_visualizer.visualize(*goal)
        body = (self._data(field)[:, self.body_idx] for field in ("body_pos_w", "body_quat_w"))
        self.current_pose_visualizer.visualize(*body)


class UniformPose2dCommand(_GoalCommand):
    """`[N, 4]`: the way to a point near the env's origin, in the base's yaw frame, and the turn to a heading."""

    _visualizers = ("goal_pose_visualizer",)
    goal_pose_visualizer: Any

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.pos_command_w, self.heading_command_w = self._zeros(3), self._zeros()
        self.pos_command_b, self.heading_command_b = self._zeros(3), self._zeros()
        self._distance_key = "error_pos_2d" if versions.is_2x() else "error_pos"
        self.metrics.update({self._distance_key: self._zeros(), "error_heading": self._zeros()})
        self._keep_score("position_success_threshold")

    @property
    def command(self) -> Tensor:
        return torch.cat([self.pos_command_b, self.heading_command_b[:, None]], dim=1)

    def _update_metrics(self) -> None:
        distance = torch.linalg.vector_norm((self.pos_command_w - self._data("root_pos_w"))[:, :2], dim=1)
        self.metrics[self._distance_key].copy_(distance)
        self.metrics["error_heading"].copy_(poses.wrap_to_pi(self.heading_command_w - self._data("heading_w")).abs())
        if self._track_success:
            self._score(distance < self.cfg.position_success_threshold)

    def _draw_place(self, env_ids: Any) -> Tensor:
        offset = self._draw(env_ids, self.cfg.ranges.pos_x, self.cfg.ranges.pos_y, (0.0, 0.0))
        return as_tensor(self._env.scene.env_origins)[env_ids] + offset

    def _resample_command(self, env_ids: Any) -> None:
        place = self._draw_place(env_ids)
        height = place[:, 2:] + self._data("default_root_state")[env_ids, 2:3]
        self.pos_command_w[env_ids] = torch.cat([place[:, :2], height], dim=1)
        if not self.cfg.simple_heading:
            self.heading_command_w[env_ids] = self._draw(env_ids, self.cfg.ranges.heading)[:, 0]
            return
        x, y, _ = (place - self._data("root_pos_w")[env_ids]).unbind(1)
        bearing = torch.atan2(y, x)
        is_ahead = torch.cos(bearing - self._data("heading_w")[env_ids]) > 0
        self.heading_command_w[env_ids] = torch.where(is_ahead, bearing, poses.wrap_to_pi(bearing + math.pi))

    def _update_command(self) -> None:
        way = self.pos_command_w - self._data("root_pos_w")
        self.pos_command_b.copy_(poses.quat_apply_inverse(poses.yaw_quat(self._data("root_quat_w")), way))
        self.heading_command_b.copy_(poses.wrap_to_pi(self.heading_command_w - self._data("heading_w")))

    def _debug_vis_callback(self, event: Any) -> None:
        turn = poses.quat_from_euler_xyz(self._zeros(), self._zeros(), self.heading_command_w)
        self.goal_pose_visualizer.visualize(self.pos_command_w, turn)


class TerrainBasedPose2dCommand(UniformPose2dCommand):
    """Its point is one of the flat patches called "target" on the env's tile."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.terrain = env.scene["terrain"]
        if "target" not in self.terrain.flat_patches:
            raise ConfigError('This command needs flat_patch_sampling={"target": ...} on every sub-terrain.')
        self.valid_targets = as_tensor(self.terrain.flat_patches["target"])

    def _draw_place(self, env_ids: Any) -> Tensor:
        count = self.valid_targets.shape[2]
        patch = self._draw(env_ids, (0, count))[:, 0].long().clamp(max=count - 1)
        return self.valid_targets[self.terrain.terrain_levels[env_ids], self.terrain.terrain_types[env_ids], patch]


@configclass
class UniformPoseCommandCfg(CommandTermCfg):
    @configclass
    class Ranges:
        pos_x: Range = MISSING
        pos_y: Range = MISSING
        pos_z: Range = MISSING
        roll: Range = MISSING
        pitch: Range = MISSING
        yaw: Range = MISSING

    class_type: Any = UniformPoseCommand
    asset_name: str = MISSING
    body_name: str = MISSING
    make_quat_unique: bool = False
    """Whether the quaternion's real part is made positive."""
    ranges: Any = MISSING
    if not versions.is_2x():
        position_success_threshold: float | None = None
        orientation_success_threshold: float | None = None
    goal_pose_visualizer_cfg: Any = marker(markers.FRAME_MARKER_CFG, "goal_pose", (0.1, 0.1, 0.1))
    current_pose_visualizer_cfg: Any = marker(markers.FRAME_MARKER_CFG, "body_pose", (0.1, 0.1, 0.1))


@configclass
class UniformPose2dCommandCfg(CommandTermCfg):
    @configclass
    class Ranges:
        pos_x: Range = MISSING
        pos_y: Range = MISSING
        heading: Range = MISSING

    class_type: Any = UniformPose2dCommand
    asset_name: str = MISSING
    simple_heading: bool = MISSING
    """Whether the heading is along the way to the point: forward or backward, whichever is the smaller turn."""
    ranges: Any = MISSING
    if not versions.is_2x():
        position_success_threshold: float | None = None
    goal_pose_visualizer_cfg: Any = marker(markers.GREEN_ARROW_X_MARKER_CFG, "pose_goal", (0.5, 0.5, 0.5))


@configclass
class TerrainBasedPose2dCommandCfg(UniformPose2dCommandCfg):
    @configclass
    class Ranges:
        heading: Range = MISSING

    class_type: Any = TerrainBasedPose2dCommand
