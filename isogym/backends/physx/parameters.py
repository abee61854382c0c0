"""Sending changed parameters to PhysX, which takes them from the host even when it runs on the GPU."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from isogym.assets import ArticulationData
from isogym.assets.steady_drives import fade_ends
from isogym.backends.physx.authoring import NO_LIMIT
from isogym.math import quat_from_matrix
from isogym.model import LEAST_INERTIA, LEAST_MASS

if TYPE_CHECKING:
    from isogym.backends.physx.view import ArticulationView

_NO_EFFORT_LIMIT = 1e30


def _inertias(mass: Tensor, com: Tensor, inertia: Tensor) -> dict[str, Tensor]:
    moments, axes = torch.linalg.eigh(inertia.unflatten(-1, (3, 3)).double())
    principal = quat_from_matrix(axes * torch.linalg.det(axes)[..., None, None]).float()
    return {
        "BODY_MASS": mass.clamp(min=LEAST_MASS),
        # Before the pose, because writing an inertia may reset the principal axes.
        "BODY_INERTIA": torch.diag_embed(moments.float() + LEAST_INERTIA).flatten(-2),
        "BODY_COM_POSE": torch.cat([com, principal], dim=-1),
    }


def _joints(
    armature: Tensor, damping: Tensor, effort: Tensor, speed: Tensor, limits: Tensor, dry: Tensor, viscous: Tensor
) -> dict[str, Tensor]:
    return {
        "DOF_ARMATURE": armature,
        "DOF_DAMPING": damping,
        "DOF_MAX_FORCE": effort.clamp(max=_NO_EFFORT_LIMIT),
        "DOF_MAX_VELOCITY": speed.clamp(max=NO_LIMIT),
        "DOF_LIMIT": limits.clamp(-NO_LIMIT, NO_LIMIT),
        "DOF_FRICTION_PROPERTIES": torch.stack([dry, dry, viscous], dim=-1),
    }


def _materials(friction: Tensor, restitution: Tensor) -> dict[str, Tensor]:
    return {"SHAPE_FRICTION_AND_RESTITUTION": torch.stack([friction, friction, restitution], dim=-1)}


_JOINT_FIELDS = ("armature", "damping", "effort_limits", "vel_limits", "pos_limits", "friction", "viscous_friction")
GROUPS: dict[str, tuple[list[str], Callable[..., dict[str, Tensor]]]] = {
    "links": (["body_mass", "body_com_pos_b", "body_inertia"], _inertias),
    "dofs": ([f"joint_{field}" for field in _JOINT_FIELDS], _joints),
    "shapes": (["shape_friction", "shape_restitution"], _materials),
}
"""By the view's order that they follow: the canonical fields, and how they become PhysX's tensors."""


class ParameterWriter:
    def __init__(self, view: "ArticulationView", data: ArticulationData) -> None:
        self._view, self._data = view, data
        self._is_implicit = torch.from_numpy(data.motors.is_implicit.numpy())
        self._has_spring = torch.from_numpy(data.motors.spring.numpy()[:, 0] != 0)
        self._fade_ends = torch.from_numpy(fade_ends(data)).float()
        self._host: dict[str, Any] = {}

    def send(self, group: str, changed: Tensor) -> None:
        """`changed` is a mask of envs."""
        (fields, convert), columns = GROUPS[group], getattr(self._view, group)
        if not columns:
            return
        envs = changed.nonzero()[:, 0]
        rows = torch.tensor(self._view.rows)[envs.cpu()]
        for tensor, values in convert(*(getattr(self._data, field).torch[envs].cpu() for field in fields)).items():
            if tensor == "DOF_DAMPING":  # the core applies an explicit actuator's
                values = values * self._is_implicit
            if tensor == "DOF_MAX_FORCE":  # it bounds the whole effort, in which the core includes the spring
                values = values.masked_fill(self._has_spring, _NO_EFFORT_LIMIT)
            if tensor == "DOF_MAX_VELOCITY":  # else one step of a strong drive would leap over its fade
                values = (values * self._fade_ends).masked_fill(self._fade_ends == 0, NO_LIMIT)
            if tensor not in self._host:  # it also holds the links that are no body
                with torch.inference_mode(False):
                    self._host[tensor] = self._view.read_host(tensor)
            self._host[tensor][rows[:, None], columns] = values
            self._view.binding(tensor).write(self._host[tensor], indices=rows.int())
