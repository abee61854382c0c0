"""An action that solves for several frames at once, with Newton's inverse kinematics."""

import importlib.util
from typing import Any

import torch
from torch import Tensor

from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, UnavailableError, UnsupportedError, unknown_name
from isogym.isaaclab.controllers.newton_ik import (
    NewtonIKJointLimitObjectiveCfg,
    NewtonIKPoseObjectiveCfg,
    NewtonIKSolverCfg,
)
from isogym.isaaclab.managers.cfg import ActionTermCfg
from isogym.isaaclab.mdp.actions.base import BufferedAction, only_body
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.string import resolve_matching_names_values
from isogym.math import apply_delta_pose, combine_frame_transforms, subtract_frame_transforms

_ENGINE = "isogym.backends.newton.ik"


def _coordinates(cfg: Any) -> list[str]:
    if cfg.command_type not in ("pose", "position"):
        raise unknown_name("command_type", cfg.command_type, ["pose", "position"])
    turn = ["roll", "pitch", "yaw"] if cfg.use_relative_mode else ["qx", "qy", "qz", "qw"]
    return [f"{cfg.name or cfg.body_name}/{each}" for each in ["x", "y", "z", *turn * (cfg.command_type == "pose")]]


class NewtonInverseKinematicsAction(BufferedAction):
    """Sets joint position targets before each physics step, from the present joint positions. It runs in Python."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        if importlib.util.find_spec("newton") is None:
            raise UnavailableError('Newton\'s inverse kinematics needs Newton: pip install "isogym[newton]".')
        self._poses = [each for each in cfg.objectives if type(each) is NewtonIKPoseObjectiveCfg]
        limits = [each.weight for each in cfg.objectives if type(each) is NewtonIKJointLimitObjectiveCfg]
        if not self._poses or len(self._poses) + len(limits) < len(cfg.objectives):
            raise UnsupportedError(
                "The objectives must be one or more stock pose objectives, and any joint limit ones."
            )
        self._choose_joints(cfg.joint_names)
        self._names = [_coordinates(each) for each in self._poses]
        self._allocate(self.action_dim, self.action_dim)
        self._scales = [self._scale_of(*each) for each in zip(self._poses, self._names, strict=True)]
        self._bounds = torch.tensor([[-torch.inf, torch.inf]] * self.action_dim, device=self.device)
        indices, _, bounds = resolve_matching_names_values(cfg.clip or {}, [n for each in self._names for n in each])
        self._bounds[indices] = self._bounds.new_tensor(bounds).view(-1, 2)
        self._goals = [self._goal_of(each) for each in self._poses]
        options = {
            name: value for name, value in vars(cfg.controller).items() if name not in ("iterations", "step_size")
        }
        self._solver = resolve_type(f"{_ENGINE}:InverseKinematics")(self._asset.core, self._goals, limits, **options)

    @property
    def action_dim(self) -> int:
        return sum(map(len, self._names))

    def _scale_of(self, cfg: Any, names: list[str]) -> Tensor:
        scale = torch.tensor(cfg.scale, dtype=torch.float32, device=self.device)
        if scale.shape not in ((), (len(names),)):
            raise ConfigError(f"The scale of {cfg.body_name} must be one number or {len(names)}, got {cfg.scale}.")
        return scale

    def _goal_of(self, cfg: Any) -> Any:
        offsets = (cfg.body_offset_pos, cfg.body_offset_rot)
        targets = (
            torch.tensor(each, dtype=torch.float32, device=self.device).repeat(self.num_envs, 1) for each in offsets
        )
        body, weights = only_body(self._asset, cfg.body_name)[0], (cfg.position_weight, cfg.rotation_weight)
        return resolve_type(f"{_ENGINE}:FrameGoal")(body, *offsets, weights, *targets)

    def process_actions(self, actions: Tensor) -> None:
        self._raw_actions.copy_(actions)
        self._processed_actions.copy_(self._raw_actions.clamp(*self._bounds.unbind(1)))
        parts = self._processed_actions.split([len(each) for each in self._names], dim=1)
        for cfg, goal, part, scale in zip(self._poses, self._goals, parts, self._scales, strict=True):
            (pos, quat), command = self._frame_pose(goal), part * scale
            if cfg.use_relative_mode:
                pos, quat = apply_delta_pose(pos, quat, torch.nn.functional.pad(command, (0, 6 - command.shape[1])))
            else:
                pos, quat = command[:, :3], command[:, 3:] if cfg.command_type == "pose" else quat
            goal.pos.copy_(pos)
            goal.quat.copy_(quat)

    def _frame_pose(self, goal: Any) -> tuple[Tensor, Tensor]:
        data = self._asset.core.data
        root, body = data.root_pose_w.torch, data.body_pose_w.torch[:, goal.body]
        offsets = (root.new_tensor(each).expand(self.num_envs, -1) for each in (goal.offset_pos, goal.offset_rot))
        return combine_frame_transforms(
            *subtract_frame_transforms(*root.split([3, 4], 1), *body.split([3, 4], 1)), *offsets
        )

    def apply_actions(self) -> None:
        solver = self.cfg.controller
        solved = self._solver.solve(self._asset.core.data.joint_pos.torch, solver.iterations, solver.step_size)
        self._asset.set_joint_position_target(solved[:, self._joint_ids], joint_ids=self._joint_ids)


@configclass
class NewtonInverseKinematicsActionCfg(ActionTermCfg):
    """The solver moves every joint, and `joint_names` take its result."""

    class_type: Any = NewtonInverseKinematicsAction
    joint_names: list[str] = MISSING
    objectives: list[Any] = MISSING
    controller: NewtonIKSolverCfg = NewtonIKSolverCfg()
