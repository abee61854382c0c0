"""Joint efforts that make each joint a spring and damper about its target."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError, unknown_name
from isogym.isaaclab.controllers.linear import times
from isogym.isaaclab.utils.configclass import MISSING, configclass

IMPEDANCE_MODES = ["fixed", "variable_kp", "variable"]
"""A mode's index is the number of sets of gains in its commands: stiffnesses, then damping ratios."""


class JointImpedanceController:
    """`dof_pos_limits` is `[num_robots, joints, 2]`, and targets are clamped to it."""

    def __init__(
        self, cfg: "JointImpedanceControllerCfg", num_robots: int, dof_pos_limits: Tensor, device: str
    ) -> None:
        if cfg.impedance_mode not in IMPEDANCE_MODES:
            raise unknown_name("impedance_mode", cfg.impedance_mode, IMPEDANCE_MODES)
        if cfg.command_type not in ("p_abs", "p_rel"):
            raise unknown_name("command_type", cfg.command_type, ["p_abs", "p_rel"])
        self.cfg, self.num_robots, self.num_dof = cfg, num_robots, dof_pos_limits.shape[1]
        self.num_actions = self.num_dof * (1 + IMPEDANCE_MODES.index(cfg.impedance_mode))
        self._limits = dof_pos_limits
        self._target = torch.zeros(num_robots, self.num_dof, device=device)
        ratio = 1.0 if cfg.impedance_mode == "variable_kp" else cfg.damping_ratio
        self._offset, self._stiffness, self._ratio = (
            self._target + torch.as_tensor(0.0 if each is None else each, device=device)
            for each in (cfg.dof_pos_offset, cfg.stiffness, ratio)
        )

    def initialize(self) -> None:
        """There is nothing to prepare."""

    def reset_idx(self, robot_ids: Any = None) -> None:
        """Nothing outlives a command."""

    def set_command(self, command: Tensor) -> None:
        """`[num_robots, num_actions]`: positions, then the gains that the mode leaves open."""
        if command.shape != (self.num_robots, self.num_actions):
            raise ConfigError(f"A command is {(self.num_robots, self.num_actions)}, got {tuple(command.shape)}.")
        target, *gains = command.split(self.num_dof, dim=1)
        self._target.copy_(target)
        stores = ((self._stiffness, self.cfg.stiffness_limits), (self._ratio, self.cfg.damping_ratio_limits))
        for values, (store, limits) in zip(gains, stores, strict=False):
            store.copy_(values.clamp(*limits))

    def compute(
        self, dof_pos: Tensor, dof_vel: Tensor, mass_matrix: Tensor | None = None, gravity: Tensor | None = None
    ) -> Tensor:
        """Efforts, `[num_robots, joints]`. `gravity` is the efforts that hold the robot still."""
        target = self._target + (dof_pos if self.cfg.command_type == "p_rel" else self._offset)
        error = target.clamp(self._limits[..., 0], self._limits[..., 1]) - dof_pos
        effort = self._stiffness * error - 2 * self._stiffness.sqrt() * self._ratio * dof_vel
        if self.cfg.inertial_compensation:
            effort = times(required(mass_matrix, "mass_matrix"), effort)
        return effort + required(gravity, "gravity") if self.cfg.gravity_compensation else effort


def required(value: Tensor | None, name: str) -> Tensor:
    """An argument that is optional for other cfgs."""
    if value is None:
        raise ConfigError(f"With this cfg, the controller needs `{name}`.")
    return value


@configclass
class JointImpedanceControllerCfg:
    """`command_type` is "p_abs", from `dof_pos_offset`, or "p_rel", from the present position."""

    class_type: type = JointImpedanceController
    command_type: str = "p_abs"
    dof_pos_offset: Sequence[float] | None = None
    impedance_mode: str = MISSING
    """ "fixed"; "variable_kp", which is critically damped; or "variable"."""
    inertial_compensation: bool = False
    gravity_compensation: bool = False
    stiffness: float | Sequence[float] = MISSING
    damping_ratio: float | Sequence[float] = 1.0
    stiffness_limits: tuple[float, float] = (0, 300)
    damping_ratio_limits: tuple[float, float] = (0, 100)
