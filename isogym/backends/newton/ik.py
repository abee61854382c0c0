"""Newton's inverse kinematics, for a robot with a fixed base that any backend steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
import torch
import warp as wp
from newton import ik

from isogym.backends.newton.builder import NO_LIMIT, as_transform
from isogym.errors import UnsupportedError
from isogym.model import body_links, single_joint_links
from isogym.model.alternatives import has_own_links
from isogym.sim.dispatch.programs import on_torch_stream


@dataclass
class FrameGoal:
    """Where a frame on a body should be, in the root's frame. The solver reads the two tensors at each solve."""

    body: int
    offset_pos: Sequence[float]
    offset_rot: Sequence[float]
    """xyzw."""
    weights: tuple[float, float]
    """Of the position's error and the rotation's."""
    pos: torch.Tensor
    """`[N, 3]`, m."""
    quat: torch.Tensor
    """`[N, 4]`, xyzw."""


class InverseKinematics:
    """`limit_weights` has an entry for each penalty on passing the limits. `options` go to `newton.ik.IKSolver`."""

    def __init__(self, robot: Any, goals: Sequence[FrameGoal], limit_weights: Sequence[float], **options: Any) -> None:
        if not robot.is_fixed_base or any(joint.kind == "ball" for joint in robot.model.joints):
            raise UnsupportedError("Newton's inverse kinematics takes a fixed base, and no ball joints.")
        if has_own_links(robot.model):
            raise UnsupportedError("Newton's inverse kinematics takes the same link lengths in every env.")
        self._device, links = robot.device, single_joint_links(robot.model)
        moved = [id(link.joint) for link in links if link.joint is not None]
        self._coordinates = torch.tensor([moved.index(id(each)) for each in robot.model.joints], device=self._device)
        self._seed, self._solved = torch.zeros(2, robot.num_instances, len(moved), device=self._device)
        with on_torch_stream(self._device):
            model, objectives = _kinematic_model(links, self._device), list[Any]()
            for goal in goals:
                link, pos, quat = body_links(links)[goal.body], goal.offset_pos, goal.offset_rot
                objectives += [
                    ik.IKObjectivePosition(link, wp.vec3(*pos), wp.from_torch(goal.pos, wp.vec3), goal.weights[0]),
                    ik.IKObjectiveRotation(
                        link, wp.quat(*quat), wp.from_torch(goal.quat, wp.vec4), weight=goal.weights[1]
                    ),
                ]
            limits = model.joint_limit_lower, model.joint_limit_upper
            objectives += [ik.IKObjectiveJointLimit(*limits, weight) for weight in limit_weights]
            self._solver = ik.IKSolver(model, robot.num_instances, objectives, **options)

    def solve(self, joint_pos: torch.Tensor, iterations: int, step_size: float) -> torch.Tensor:
        """`[N, joints]`, from a first guess of that shape."""
        self._seed[:, self._coordinates] = joint_pos
        with on_torch_stream(self._device):
            self._solver.step(wp.from_torch(self._seed), wp.from_torch(self._solved), iterations, step_size)
        return self._solved[:, self._coordinates]


def _kinematic_model(links: Sequence[Any], device: str) -> newton.Model:
    """With its root at the origin."""
    builder, joints = newton.ModelBuilder(), []
    for index, link in enumerate(links):
        builder.add_link(mass=1.0, inertia=wp.mat33(*np.eye(3).ravel()))
        frames = {"parent_xform": as_transform(link.pose @ link.frame), "child_xform": as_transform(link.frame)}
        if link.joint is None:
            joints.append(builder.add_joint_fixed(link.parent, index, **frames if index else {}))
        else:
            low, high = np.clip(link.joint.limits, -NO_LIMIT, NO_LIMIT)
            add, axis = getattr(builder, f"add_joint_{link.joint.kind}"), wp.vec3(*np.eye(3)[link.joint.axis])
            joints.append(add(link.parent, index, axis=axis, limit_lower=low, limit_upper=high, **frames))
    builder.add_articulation(joints)
    return builder.finalize(device)
