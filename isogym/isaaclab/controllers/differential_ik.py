"""Joint positions that move an end effector toward a target, by one step along its Jacobian."""

from typing import Any

import torch
from torch import Tensor

from isogym.configs.checks import require_non_negative, require_positive
from isogym.errors import ConfigError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.controllers.linear import solve_positive, times, unit_or
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.math import apply_delta_pose, compute_pose_error, default_orientation

_METHODS = {
    "pinv": {"k_val": 1.0},
    "svd": {"k_val": 1.0, "min_singular_value": 1e-5},
    "trans": {"k_val": 1.0},
    "dls": {"lambda_val": 0.01},
    "adaptive_dls": {"lambda_min": 0.05, "lambda_max": 0.2, "sigma_thresh": 0.02},
}


class DifferentialIKController:
    """Poses and Jacobians are in one frame, usually the base's. "dls" and "trans" never wait for the host."""

    def __init__(self, cfg: "DifferentialIKControllerCfg", num_envs: int, device: str) -> None:
        self.cfg, self.num_envs, self._device = cfg, num_envs, device
        self.action_dim = 3 if cfg.command_type == "position" else 6 if cfg.use_relative_mode else 7
        self.ee_pos_des = torch.zeros(num_envs, 3, device=device)
        self.ee_quat_des = torch.zeros(num_envs, 4, device=device)
        self._upright = default_orientation(num_envs, device)
        self._eye = torch.eye(3 if cfg.command_type == "position" else 6, device=device)
        self._weights = torch.ones(6, device=device)
        self._weights[3:] = torch.as_tensor(1.0 if cfg.orientation_weight is None else cfg.orientation_weight)
        self._limits: tuple[Tensor, Tensor] | None = None

    def reset(self, env_ids: Any = None) -> None:
        """Nothing outlives a command."""

    def set_joint_pos_limits(self, lower: Tensor, upper: Tensor) -> None:
        """The limits that `joint_limit_avoidance_gain` steers away from."""
        self._limits = lower.to(self._device, torch.float32), upper.to(self._device, torch.float32)

    def set_command(self, command: Tensor, ee_pos: Tensor | None = None, ee_quat: Tensor | None = None) -> None:
        """`[num_envs, action_dim]`: a position, a move and a rotation vector, or a position and a quaternion."""
        command = command.expand(self.num_envs, self.action_dim)
        if self.action_dim == 7:
            pos, quat = command[:, :3], command[:, 3:]
            if not versions.is_2x():
                quat = unit_or(quat, self._upright if ee_quat is None else ee_quat)
        elif ee_quat is not None and not self.cfg.use_relative_mode:
            pos, quat = command, ee_quat
        elif ee_quat is not None and ee_pos is not None:
            pos, quat = (
                apply_delta_pose(ee_pos, ee_quat, command) if self.action_dim == 6 else (ee_pos + command, ee_quat)
            )
        else:
            raise ConfigError("A relative or position command needs the end effector's ee_pos and ee_quat.")
        self.ee_pos_des.copy_(pos)
        self.ee_quat_des.copy_(quat)

    def compute(self, ee_pos: Tensor, ee_quat: Tensor, jacobian: Tensor, joint_pos: Tensor) -> Tensor:
        """Target joint positions. `jacobian` is `[num_envs, 6, joints]`, with its linear rows first."""
        if self.cfg.command_type == "position":
            step = self._step(jacobian[:, :3], self.ee_pos_des - ee_pos)
        else:
            error = torch.cat(compute_pose_error(ee_pos, ee_quat, self.ee_pos_des, self.ee_quat_des), dim=1)
            step = self._step(jacobian * self._weights[:, None], error * self._weights)
        if self._limits is not None and self.cfg.joint_limit_avoidance_gain > 0:
            step = step + self._away_from_limits(jacobian[:, :3], joint_pos, *self._limits)
        return joint_pos + step

    def _step(self, jacobian: Tensor, error: Tensor) -> Tensor:
        method, params = self.cfg.ik_method, self.cfg.ik_params or {}
        if method == "trans":
            return params["k_val"] * times(jacobian.mT, error)
        if method in ("pinv", "svd"):
            return params["k_val"] * times(torch.linalg.pinv(jacobian, atol=params.get("min_singular_value")), error)
        if method == "dls":
            damping = params["lambda_val"] ** 2 * self._eye
        else:
            health = (torch.linalg.svdvals(jacobian)[:, -1:, None] / params["sigma_thresh"]).clamp(max=1) ** 2
            damping = (health * params["lambda_min"] ** 2 + (1 - health) * params["lambda_max"] ** 2) * self._eye
        return times(jacobian.mT, solve_positive(jacobian @ jacobian.mT + damping, error[..., None])[..., 0])

    def _away_from_limits(self, linear: Tensor, joint_pos: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
        """A step toward the middle for the joints near a limit, less whatever of it would move the end effector."""
        room = torch.minimum(joint_pos - lower, upper - joint_pos) / self.cfg.joint_limit_avoidance_margin
        step = self.cfg.joint_limit_avoidance_gain * (1 - room.clamp(0, 1)) * ((lower + upper) / 2 - joint_pos)
        return step - times(torch.linalg.pinv(linear), times(linear, step))


@configclass
class DifferentialIKControllerCfg:
    """`command_type` is "position" or "pose". `ik_params` changes the defaults of `ik_method`."""

    class_type: type = DifferentialIKController
    command_type: str = MISSING
    use_relative_mode: bool = False
    ik_method: str = MISSING
    """ "pinv", "svd", "trans", "dls" (damped least squares) or "adaptive_dls"."""
    ik_params: dict[str, float] | None = None
    orientation_weight: float | tuple[float, float, float] | None = None
    """Of the orientation's error against the position's, for all axes or for each."""
    joint_limit_avoidance_gain: float = 0.0
    joint_limit_avoidance_margin: float = 0.3
    """The distance from a limit, in radians or metres, within which a joint is steered away."""

    def __post_init__(self) -> None:
        if self.command_type not in ("position", "pose"):
            raise unknown_name("command_type", self.command_type, ["position", "pose"])
        if self.ik_method not in _METHODS:
            raise unknown_name("ik_method", self.ik_method, _METHODS)
        require_non_negative(joint_limit_avoidance_gain=self.joint_limit_avoidance_gain)
        require_positive(joint_limit_avoidance_margin=self.joint_limit_avoidance_margin)
        self.ik_params = _METHODS[self.ik_method] | (self.ik_params or {})
