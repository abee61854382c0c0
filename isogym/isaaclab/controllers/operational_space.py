"""Joint efforts that give an end effector a wanted motion and contact wrench (Khatib, 1987)."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.controllers.joint_impedance import IMPEDANCE_MODES, required
from isogym.isaaclab.controllers.linear import solve_positive, times, unit_or
from isogym.isaaclab.utils import math as poses
from isogym.isaaclab.utils.configclass import MISSING, configclass

_TARGET_SIZES = {"pose_abs": 7, "pose_rel": 6, "wrench_abs": 6}


class OperationalSpaceController:
    """Commands, gains and axes are in a task frame. Names that end in `_b` are in the robot's base frame."""

    def __init__(self, cfg: "OperationalSpaceControllerCfg", num_envs: int, device: str) -> None:
        choices = [("target type", each, list(_TARGET_SIZES)) for each in cfg.target_types]
        choices += [("impedance_mode", cfg.impedance_mode, IMPEDANCE_MODES)]
        for kind, value, valid in [*choices, ("nullspace_control", cfg.nullspace_control, ["none", "position"])]:
            if value not in valid:
                raise unknown_name(kind, value, valid)
        self.cfg, self.num_envs = cfg, num_envs
        self.target_list = [_TARGET_SIZES[each] for each in cfg.target_types]
        self.target_dim = sum(self.target_list)
        self.action_dim = self.target_dim + 6 * IMPEDANCE_MODES.index(cfg.impedance_mode)

        def by_axis(values: Any) -> Tensor:
            return torch.zeros(num_envs, 6, device=device) + torch.as_tensor(values, device=device)

        self._motion_axes, self._force_axes = map(
            by_axis, (cfg.motion_control_axes_task, cfg.contact_wrench_control_axes_task)
        )
        self._stiffness, self._ratio = by_axis(cfg.motion_stiffness_task), by_axis(cfg.motion_damping_ratio_task)
        self._force_gain = by_axis(cfg.contact_wrench_stiffness_task or 0.0)
        self._base = torch.cat([by_axis(0.0)[:, :3], poses.default_orientation(num_envs, device)], dim=1)
        self._task_axes = torch.eye(3, device=device).repeat(num_envs, 1, 1)
        has_pose, has_wrench = any("pose" in each for each in cfg.target_types), "wrench_abs" in cfg.target_types
        self.desired_ee_pose_b = self._base.clone() if has_pose else None
        self.desired_ee_wrench_b = by_axis(0.0) if has_wrench else None
        self._is_commanded = torch.zeros(num_envs, 1, device=device)

    def reset(self) -> None:
        """Drop the targets until the next command."""
        self._is_commanded.zero_()

    def set_command(
        self, command: Tensor, current_ee_pose_b: Tensor | None = None, current_task_frame_pose_b: Tensor | None = None
    ) -> None:
        """`[num_envs, action_dim]`: the targets in order, then any stiffnesses and damping ratios."""
        if command.shape != (self.num_envs, self.action_dim):
            raise ConfigError(f"A command is {(self.num_envs, self.action_dim)}, got {tuple(command.shape)}.")
        cfg, frame = self.cfg, self._base if current_task_frame_pose_b is None else current_task_frame_pose_b
        self._task_axes.copy_(poses.matrix_from_quat(frame[:, 3:]))
        self._is_commanded.fill_(1)
        if cfg.impedance_mode != "fixed":
            self._stiffness.copy_(command[:, self.target_dim :][:, :6].clamp(*cfg.motion_stiffness_limits_task))
        if cfg.impedance_mode == "variable":
            self._ratio.copy_(command[:, -6:].clamp(*cfg.motion_damping_ratio_limits_task))
        for kind, target in zip(
            cfg.target_types, command[:, : self.target_dim].split(self.target_list, 1), strict=True
        ):
            if kind == "wrench_abs" and self.desired_ee_wrench_b is not None:
                force, torque = self._turned(self._task_axes, target).split(3, dim=1)
                self.desired_ee_wrench_b.copy_(torch.cat([force, torque + torch.linalg.cross(frame[:, :3], force)], 1))
            elif self.desired_ee_pose_b is not None:
                pose = self._in_task_frame(kind, target, current_ee_pose_b, frame)
                self.desired_ee_pose_b.copy_(torch.cat(poses.combine_frame_transforms(*_parts(frame), *pose), dim=1))

    def _in_task_frame(self, kind: str, target: Tensor, pose_b: Tensor | None, frame: Tensor) -> tuple[Tensor, Tensor]:
        if kind == "pose_rel":
            pose_b = required(pose_b, "current_ee_pose_b")
        pos, quat = poses.subtract_frame_transforms(*_parts(frame), *_parts(frame if pose_b is None else pose_b))
        if kind == "pose_rel":
            return poses.apply_delta_pose(pos, quat, target)
        return target[:, :3], target[:, 3:] if versions.is_2x() else unit_or(target[:, 3:], quat)

    @staticmethod
    def _turned(rotation: Tensor, pair: Tensor) -> Tensor:
        return torch.cat([times(rotation, pair[:, :3]), times(rotation, pair[:, 3:])], dim=1)

    def _scaled(self, gains: Tensor, pair_b: Tensor) -> Tensor:
        """A linear and an angular vector in the base frame, scaled along the task frame's axes."""
        return self._turned(self._task_axes, gains * self._turned(self._task_axes.mT, pair_b))

    def compute(
        self,
        jacobian_b: Tensor,
        current_ee_pose_b: Tensor | None = None,
        current_ee_vel_b: Tensor | None = None,
        current_ee_force_b: Tensor | None = None,
        mass_matrix: Tensor | None = None,
        gravity: Tensor | None = None,
        current_joint_pos: Tensor | None = None,
        current_joint_vel: Tensor | None = None,
        nullspace_joint_pos_target: Tensor | None = None,
    ) -> Tensor:
        """Efforts, `[num_envs, joints]`, from a Jacobian `[num_envs, 6, joints]` with its linear rows first."""
        cfg, wrench = self.cfg, torch.zeros_like(self._stiffness)
        inertia = self._task_inertia(jacobian_b, mass_matrix) if cfg.inertial_dynamics_decoupling else None
        if self.desired_ee_pose_b is not None:
            pose = _parts(required(current_ee_pose_b, "current_ee_pose_b"))
            error = torch.cat(poses.compute_pose_error(*pose, *_parts(self.desired_ee_pose_b)), dim=1)
            stiffness = self._motion_axes * self._stiffness
            braking = self._scaled(2 * stiffness.sqrt() * self._ratio, required(current_ee_vel_b, "current_ee_vel_b"))
            pull = self._scaled(stiffness, error) - braking
            wrench = self._scaled(self._motion_axes, pull if inertia is None else times(inertia, pull))
        if (push := self.desired_ee_wrench_b) is not None:
            if cfg.contact_wrench_stiffness_task is not None:
                lacking = push[:, :3] - required(current_ee_force_b, "current_ee_force_b")
                push = push + self._scaled(self._force_gain, torch.cat([lacking, torch.zeros_like(lacking)], dim=1))
            wrench = wrench + self._scaled(self._force_axes, push)
        efforts = times(jacobian_b.mT, self._is_commanded * wrench)
        if cfg.nullspace_control == "position":
            offset = required(current_joint_pos, "current_joint_pos")
            offset = offset if nullspace_joint_pos_target is None else offset - nullspace_joint_pos_target
            damping = 2 * math.sqrt(cfg.nullspace_stiffness) * cfg.nullspace_damping_ratio
            wanted = -cfg.nullspace_stiffness * offset - damping * required(current_joint_vel, "current_joint_vel")
            efforts = efforts + self._in_nullspace(wanted, jacobian_b, mass_matrix, inertia)
        return efforts + required(gravity, "gravity") if cfg.gravity_compensation else efforts

    def _in_nullspace(
        self, acceleration: Tensor, jacobian: Tensor, mass: Tensor | None, inertia: Tensor | None
    ) -> Tensor:
        """The efforts for a joint acceleration, less those that the end effector would feel."""
        if jacobian.shape[-1] <= 6:
            raise ConfigError("nullspace_control needs an arm with more than six joints.")
        efforts = acceleration if mass is None else times(mass, acceleration)
        if inertia is None or self.cfg.partial_inertial_dynamics_decoupling:
            return efforts - times(jacobian.mT, times(torch.linalg.pinv(jacobian).mT, efforts))
        return efforts - times(jacobian.mT, times(inertia, times(jacobian, acceleration)))

    def _task_inertia(self, jacobian: Tensor, mass_matrix: Tensor | None) -> Tensor:
        rows = jacobian.double()
        mobility = rows @ solve_positive(required(mass_matrix, "mass_matrix").double(), rows.mT)
        if not self.cfg.partial_inertial_dynamics_decoupling:
            return self._inverse(mobility).to(jacobian.dtype)
        inertia = torch.zeros_like(mobility)
        for part in (slice(0, 3), slice(3, 6)):
            inertia[:, part, part] = self._inverse(mobility[:, part, part])
        return inertia.to(jacobian.dtype)

    def _inverse(self, mobility: Tensor) -> Tensor:
        if versions.is_2x():
            return solve_positive(mobility, torch.diag_embed(torch.ones_like(mobility[:, 0])))
        # Directions in which the arm can hardly move are damped, by a smooth step between the two thresholds.
        low, high = self.cfg.inertia_conditioning_thresholds
        values, vectors = torch.linalg.eigh(mobility)
        values, largest = values.clamp(min=0), values[:, -1:]
        ramp = ((values / largest - low) / (high - low)).clamp(0, 1)
        damped = values + low * largest * (1 - ramp**2 * (3 - 2 * ramp))
        return (vectors * torch.where(largest > 0, 1 / damped, 0)[:, None]) @ vectors.mT


def _parts(pose: Tensor) -> tuple[Tensor, Tensor]:
    return pose[:, :3], pose[:, 3:]


@configclass
class OperationalSpaceControllerCfg:
    """`target_types` lists "pose_abs" or "pose_rel", and "wrench_abs". Six values are x, y, z, then the turns."""

    class_type: type = OperationalSpaceController
    target_types: Sequence[str] = MISSING
    motion_control_axes_task: Sequence[int] = (1, 1, 1, 1, 1, 1)
    contact_wrench_control_axes_task: Sequence[int] = (0, 0, 0, 0, 0, 0)
    inertial_dynamics_decoupling: bool = False
    """Whether gains give accelerations, not forces."""
    partial_inertial_dynamics_decoupling: bool = False
    """Whether that leaves out the coupling between moves and turns."""
    inertia_conditioning_thresholds: tuple[float, float] = (1e-5, 1e-4)
    gravity_compensation: bool = False
    impedance_mode: str = "fixed"
    motion_stiffness_task: float | Sequence[float] = (100.0,) * 6
    motion_damping_ratio_task: float | Sequence[float] = (1.0,) * 6
    motion_stiffness_limits_task: tuple[float, float] = (0, 1000)
    motion_damping_ratio_limits_task: tuple[float, float] = (0, 100)
    contact_wrench_stiffness_task: float | Sequence[float] | None = None
    """The gain on the force's error. None pushes without feedback."""
    nullspace_control: str = "none"
    nullspace_stiffness: float = 10.0
    nullspace_damping_ratio: float = 1.0
