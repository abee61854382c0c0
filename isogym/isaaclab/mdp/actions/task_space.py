"""Actions that command an end effector, in the frame of the robot's root."""

from typing import Any

import torch
from torch import Tensor

from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.controllers import DifferentialIKController, OperationalSpaceController
from isogym.isaaclab.managers.cfg import ActionTermCfg
from isogym.isaaclab.mdp.actions.base import BufferedAction, only_body
from isogym.isaaclab.utils import math as poses
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.quaternions import IDENTITY
from isogym.sim.arrays import as_tensor
from isogym.sim.capture import constant


def _turned(rotation: Tensor, jacobian: Tensor) -> Tensor:
    return torch.cat([rotation @ jacobian[:, :3], rotation @ jacobian[:, 3:]], dim=1)


class _EndEffectorAction(BufferedAction):
    """The end effector is the body `body_name`, moved by `body_offset`."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._choose_joints(cfg.joint_names)
        self._body_idx, self._body_name = only_body(self._asset, cfg.body_name)
        first = 0 if self._asset.is_fixed_base else 6
        self._jacobi_body_idx = self._body_idx - self._asset.is_fixed_base
        self._jacobi_joint_ids = [first + index for index in self._asset.find_joints(cfg.joint_names)[0]]
        self._offset_pos: Any = None
        self._offset_rot: Any = None
        if cfg.body_offset is not None:
            self._offset_pos, self._offset_rot = self._for_all(cfg.body_offset.pos), self._for_all(cfg.body_offset.rot)
        self._compute_frame_jacobian()  # the first read allocates

    def _for_all(self, row: Any) -> Tensor:
        return torch.tensor(row, dtype=torch.float32, device=self.device).repeat(self.num_envs, 1)

    def _data(self, field: str) -> Tensor:
        return as_tensor(getattr(self._asset.data, field))

    @property
    def jacobian_w(self) -> Tensor:
        """`[N, 6, joints]`, of the link's origin in 3.0 and of its centre of mass in 2.x."""
        data = self._asset.core.data
        of_all = data.body_com_jacobian_w if versions.is_2x() else data.body_link_jacobian_w
        return of_all.torch[:, self._body_idx][:, :, constant(self._jacobi_joint_ids, self.device)]

    @property
    def jacobian_b(self) -> Tensor:
        return _turned(poses.matrix_from_quat(self._data("root_quat_w")).mT, self.jacobian_w)

    def _body_pose(self) -> tuple[Tensor, Tensor]:
        body = (self._data(field)[:, self._body_idx] for field in ("body_pos_w", "body_quat_w"))
        return poses.subtract_frame_transforms(self._data("root_pos_w"), self._data("root_quat_w"), *body)

    def _compute_frame_pose(self) -> tuple[Tensor, Tensor]:
        pose = self._body_pose()
        return pose if self._offset_pos is None else poses.combine_frame_transforms(*pose, *self._offset_pose())

    def _offset_pose(self) -> tuple[Tensor, Tensor]:
        return self._offset_pos, self._offset_rot

    def _compute_frame_jacobian(self) -> Tensor:
        jacobian = self.jacobian_b
        if self._offset_pos is None:
            return jacobian
        linear, angular = jacobian[:, :3], jacobian[:, 3:]
        # 2.x leaves the offset in the body's axes and turns the angular rows. Its policies are trained on that.
        arm = self._offset_pos if versions.is_2x() else poses.quat_apply(self._body_pose()[1], self._offset_pos)
        linear = linear - poses.skew_symmetric_matrix(arm) @ angular
        return torch.cat(
            [linear, poses.matrix_from_quat(self._offset_rot) @ angular if versions.is_2x() else angular], 1
        )


class DifferentialInverseKinematicsAction(_EndEffectorAction):
    """Sets joint position targets by one step of inverse kinematics before each physics step."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._ik_controller = DifferentialIKController(cfg.controller, self.num_envs, self.device)
        self._ik_controller.set_joint_pos_limits(*self._of_joints("soft_joint_pos_limits")[0].clone().unbind(-1))
        self._allocate(self.action_dim, self.action_dim)
        self._scale = torch.zeros_like(self._raw_actions) + self._for_all(cfg.scale)
        self._offset = torch.zeros_like(self._raw_actions) + self._for_all(getattr(cfg, "offset", 0.0))
        self._make_clip(self.action_dim)

    @property
    def action_dim(self) -> int:
        return self._ik_controller.action_dim

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        self._processed_actions.copy_(self._clipped(self._raw_actions * self._scale + self._offset))
        self._ik_controller.set_command(self._processed_actions, *self._compute_frame_pose())

    def apply_actions(self) -> None:
        pos, quat = self._compute_frame_pose()
        target = self._ik_controller.compute(pos, quat, self._compute_frame_jacobian(), self._of_joints("joint_pos"))
        self._asset.set_joint_position_target(target, joint_ids=self._joint_ids)


class OperationalSpaceControllerAction(_EndEffectorAction):
    """Sets joint efforts. The action holds the controller's targets, then any stiffnesses and damping ratios."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        control = cfg.controller_cfg
        if cfg.task_frame_rel_path is not None:
            raise UnsupportedError("task_frame_rel_path is not supported. Give the targets in the root's frame.")
        if "wrench_abs" in control.target_types and control.contact_wrench_stiffness_task is not None:
            raise UnsupportedError(
                "This action cannot close a loop on the contact force. Leave contact_wrench_stiffness_task None, "
                "or drive an OperationalSpaceController from an ActionTerm that reads a ContactSensor."
            )
        self._osc = OperationalSpaceController(control, self.num_envs, self.device)
        self._allocate(self.action_dim, self.action_dim)
        self._joint_efforts = torch.zeros(self.num_envs, self._num_joints, device=self.device)
        self._scale = self._for_all(self._scales())
        self._nullspace_joint_pos_target = self._rest_pose()
        self._dynamics()  # the first read allocates

    def _scales(self) -> list[float]:
        cfg = self.cfg
        by_target = {
            "pose_abs": [cfg.position_scale] * 3 + [cfg.orientation_scale] * 4,
            "pose_rel": [cfg.position_scale] * 3 + [cfg.orientation_scale] * 3,
            "wrench_abs": [cfg.wrench_scale] * 6,
        }
        targets = [scale for kind in cfg.controller_cfg.target_types for scale in by_target[kind]]
        return (targets + [cfg.stiffness_scale] * 6 + [cfg.damping_ratio_scale] * 6)[: self.action_dim]

    def _rest_pose(self) -> Tensor | None:
        rest, choices = self.cfg.nullspace_joint_pos_target, ["none", "zero", "center", "default"]
        if rest not in choices:
            raise unknown_name("nullspace_joint_pos_target", rest, choices)
        if (rest == "none") == (self.cfg.controller_cfg.nullspace_control == "position"):
            raise ConfigError('nullspace_joint_pos_target is "none" unless nullspace_control is "position".')
        if rest == "center":
            return self._of_joints("soft_joint_pos_limits").mean(dim=-1)
        return self._of_joints("default_joint_pos").clone() if rest == "default" else None

    @property
    def action_dim(self) -> int:
        return self._osc.action_dim

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        self._processed_actions.copy_(self._raw_actions * self._scale)
        self._osc.set_command(self._processed_actions, torch.cat(self._compute_frame_pose(), dim=1))

    def _dynamics(self) -> dict[str, Tensor]:
        control, ids, terms = self.cfg.controller_cfg, constant(self._jacobi_joint_ids, self.device), {}
        if control.inertial_dynamics_decoupling or control.nullspace_control != "none":
            terms["mass_matrix"] = self._data("mass_matrix")[:, ids][:, :, ids]
        if control.gravity_compensation:
            terms["gravity"] = self._data("gravity_compensation_forces")[:, ids]
        return terms

    def _frame_velocity(self) -> Tensor:
        body, root = ("body_vel_w", "root_vel_w") if versions.is_2x() else ("body_link_vel_w", "root_link_vel_w")
        relative = self._data(body)[:, self._body_idx] - self._data(root)
        linear, angular = (poses.quat_apply_inverse(self._data("root_quat_w"), each) for each in relative.split(3, 1))
        if self._offset_pos is not None:
            linear = linear + torch.linalg.cross(angular, poses.quat_apply(self._body_pose()[1], self._offset_pos))
        return torch.cat([linear, angular], dim=1)

    def apply_actions(self) -> None:
        efforts = self._osc.compute(
            self._compute_frame_jacobian(),
            torch.cat(self._compute_frame_pose(), dim=1),
            self._frame_velocity(),
            current_joint_pos=self._of_joints("joint_pos"),
            current_joint_vel=self._of_joints("joint_vel"),
            nullspace_joint_pos_target=self._nullspace_joint_pos_target,
            **self._dynamics(),
        )
        self._asset.set_joint_effort_target(self._joint_efforts.copy_(efforts), joint_ids=self._joint_ids)


@configclass
class _EndEffectorActionCfg(ActionTermCfg):
    @configclass
    class OffsetCfg:
        """A pose in the body's frame."""

        pos: tuple[float, float, float] = (0.0, 0.0, 0.0)
        rot: tuple[float, float, float, float] = IDENTITY

    joint_names: list[str] = MISSING
    body_name: str = MISSING
    body_offset: OffsetCfg | None = None


@configclass
class DifferentialInverseKinematicsActionCfg(_EndEffectorActionCfg):
    class_type: Any = DifferentialInverseKinematicsAction
    scale: float | tuple[float, ...] = 1.0
    if not versions.is_2x():
        offset: float | tuple[float, ...] = 0.0
    controller: Any = MISSING


@configclass
class OperationalSpaceControllerActionCfg(_EndEffectorActionCfg):
    class_type: Any = OperationalSpaceControllerAction
    task_frame_rel_path: str | None = None
    controller_cfg: Any = MISSING
    position_scale: float = 1.0
    orientation_scale: float = 1.0
    wrench_scale: float = 1.0
    stiffness_scale: float = 1.0
    damping_ratio_scale: float = 1.0
    nullspace_joint_pos_target: str = "none"
    """"zero", "center" (of the soft limits) or "default", if the controller has `nullspace_control`."""
