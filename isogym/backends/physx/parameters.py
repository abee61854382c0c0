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
    from isogym.backends.physx.view import ArticulationView, View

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
    def __init__(self, view: "ArticulationView", data: ArticulationData, lines_dt: float = 0.0) -> None:
        """`lines_dt` is the engine's step, s, for a robot that lines act on."""
        self._view, self._data, self._lines_dt = view, data, lines_dt
        self._is_implicit = torch.from_numpy(data.motors.is_implicit.numpy())
        self._is_unbounded = torch.from_numpy(data.motors.spring.numpy()[:, 0] != 0) | bool(lines_dt)
        self._fade_ends = torch.from_numpy(fade_ends(data)).float()
        self._host: dict[tuple[View, str], Any] = {}

    def send(self, group: str, changed: Tensor) -> None:
        """`changed` is a mask of envs."""
        views = [self._view, *(self._view.scenery if group == "shapes" else ())]
        for view in (each for each in views if getattr(each, group)):
            self._send(view, group, changed.nonzero()[:, 0])

    def _send(self, view: "View", group: str, envs: Tensor) -> None:
        (fields, convert), columns, rows = GROUPS[group], getattr(view, group), torch.tensor(view.rows)[envs.cpu()]
        given = {field: getattr(self._data, field).torch[envs].cpu() for field in fields}
        if group == "dofs" and self._lines_dt:
            # PhysX's few sweeps miss a strong damper on a light link, and lines would then feed on the error. As an
            # effort with this much armature, it takes the implicit step exactly.
            given["joint_armature"] += self._lines_dt * given["joint_viscous_friction"]
            given["joint_viscous_friction"].zero_()
        for tensor, values in convert(*given.values()).items():
            if tensor == "DOF_DAMPING":  # the core applies an explicit actuator's
                values = values * self._is_implicit
            if tensor == "DOF_MAX_FORCE":  # it bounds the whole effort, which includes a spring's and the lines'
                values = values.masked_fill(self._is_unbounded, _NO_EFFORT_LIMIT)
            if tensor == "DOF_MAX_VELOCITY":  # else one step of a strong drive would leap over its fade
                values = (values * self._fade_ends).masked_fill(self._fade_ends == 0, NO_LIMIT)
            if (view, tensor) not in self._host:  # it also holds the links that are no body
                with torch.inference_mode(False):
                    self._host[view, tensor] = view.read_host(tensor)
            self._host[view, tensor][rows[:, None], columns] = (
                values[:, view.own_shapes] if group == "shapes" else values
            )
            view.binding(tensor).write(self._host[view, tensor], indices=rows.int())
