"""`asset.data`. Each field is made when it is first read, and is from then on kept live."""

import difflib
import re
from functools import cached_property
from typing import Any

import torch

from isogym.assets import BaseArticulation
from isogym.isaaclab import versions
from isogym.isaaclab.assets import dynamics
from isogym.isaaclab.assets.fields import (
    POSE,
    TWIST,
    linked_copy,
    live_copy,
    public,
    rotations,
    scalars,
    tensor,
    vectors,
)
from isogym.isaaclab.utils.quaternions import IDENTITY

_SAME = """joint_pos joint_vel joint_acc joint_pos_target joint_vel_target joint_effort_target default_joint_pos
default_joint_vel joint_stiffness joint_damping joint_armature joint_friction joint_pos_limits joint_limits
joint_vel_limits joint_effort_limits soft_joint_pos_limits soft_joint_vel_limits applied_torque applied_effort
computed_effort default_root_vel root_pos_w root_vel_w root_lin_vel_w root_ang_vel_w root_lin_vel_b root_ang_vel_b
root_link_vel_w root_link_lin_vel_w root_link_lin_vel_b root_com_pos_w projected_gravity_b heading_w body_mass
body_inertia body_com_pos_b body_pos_w body_vel_w body_lin_vel_w body_ang_vel_w body_link_vel_w body_link_lin_vel_w
body_com_pos_w body_acc_w body_lin_acc_w body_ang_acc_w""".split()
_WITH_ROTATIONS = "root_pose_w root_quat_w root_com_pose_w body_pose_w body_quat_w body_com_pose_w".split()

_SYNONYMS = {
    "computed_torque": "computed_effort",
    "joint_friction_coeff": "joint_friction",
    "joint_dynamic_friction_coeff": "joint_friction",
    "joint_velocity_limits": "joint_vel_limits",
    "default_joint_limits": "default_joint_pos_limits",
    "default_joint_friction": "default_joint_friction_coeff",
    "default_joint_dynamic_friction_coeff": "default_joint_friction_coeff",
    "com_pos_b": "body_com_pos_b",
    "com_quat_b": "body_com_quat_b",
}
for _part in ("root", "body"):
    for _frame, _names in {
        "link": "pose_w pos_w quat_w ang_vel_w ang_vel_b",
        "com": "quat_w vel_w lin_vel_w ang_vel_w lin_vel_b ang_vel_b acc_w lin_acc_w ang_acc_w",
    }.items():
        _SYNONYMS |= {f"{_part}_{_frame}_{name}": f"{_part}_{name}" for name in _names.split()}

_STATES = {
    f"{part}{frame}_state_w": (f"{part}{frame}_pose_w".replace("_link", ""), f"{part}{frame}_vel_w".replace("_com", ""))
    for part in ("root", "body")
    for frame in ("", "_link", "_com")
}
_MADE_ANEW = {*_STATES, *_WITH_ROTATIONS, "joint_acc", "projected_gravity_b", "heading_w"}
_MADE_ANEW |= {name for name in _SAME if re.fullmatch(r"root_.*_b|(root|body)_(link_.*|(com_)?pos_w)", name)}
"""2.x computes these into new tensors, so its projects may keep one as it is, or write into it."""
_DEFAULTS = {
    "default_mass": "body_mass",
    "default_inertia": "body_inertia",
    "default_joint_stiffness": "joint_stiffness",
    "default_joint_damping": "joint_damping",
    "default_joint_armature": "joint_armature",
    "default_joint_friction_coeff": "joint_friction",
    "default_joint_viscous_friction_coeff": "joint_viscous_friction",
    "default_joint_pos_limits": "joint_pos_limits",
}


class ArticulationData:
    """Tensors with wxyz quaternions in 2.x, and `ProxyArray`s with xyzw in 3.0.

    A pose is the link's and a linear velocity the centre of mass's, unless the name says `link` or `com`. A centre of
    mass has its link's axes. Assigning to a field copies into it.
    """

    def __init__(self, asset: BaseArticulation, names_newton: bool) -> None:
        own = vars(self)
        own.update(_live={}, _asset=asset, _core=asset.data, _names_newton=names_newton, device=asset.device)
        own.update(joint_names=asset.joint_names, body_names=asset.body_names)
        own.update(fixed_tendon_names=[], spatial_tendon_names=[], has_joint_ordering=False, has_body_ordering=False)
        for name, source in _DEFAULTS.items():
            own[name] = scalars(getattr(asset.data, source).torch.clone())
        if versions.is_2x():  # they came from PhysX's view, which has them on the host
            own.update(default_mass=own["default_mass"].cpu(), default_inertia=own["default_inertia"].cpu())

    def __getattr__(self, name: str) -> Any:
        if versions.is_2x() and (own := _SYNONYMS.get(name, name)) in _MADE_ANEW:
            if own not in self._live:
                self._live[own] = self._make(own)
            return self._live[own].clone()
        vars(self)[name] = value = self._make(name)
        return value

    def _make(self, name: str) -> Any:
        if name in _SYNONYMS:
            value = getattr(self, _SYNONYMS[name])
        elif name in _SAME:
            value = public(getattr(self._core, name))
        elif name in _WITH_ROTATIONS:
            value = rotations([self._asset], getattr(self._core, name))
        elif name in _STATES:
            pose, velocity = (getattr(self._core, each).torch for each in _STATES[name])
            value = vectors(live_copy([self._asset], (pose, POSE), (velocity, TWIST)))
        else:
            nearest = difflib.get_close_matches(name, dir(self), n=1)
            hint = (
                " The layer has no data of tendons."
                if "tendon" in name
                else "".join(f" Did you mean {n!r}?" for n in nearest)
            )
            raise AttributeError(f"An asset's data has no field {name!r}.{hint}")
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if name in dir(self) and not name.startswith("_") and hasattr(field := getattr(self, name), "shape"):
            if value is not field:
                tensor(self._live.get(_SYNONYMS.get(name, name), field)).copy_(tensor(value))
        else:
            vars(self)[name] = value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_SAME, *_WITH_ROTATIONS, *_SYNONYMS, *_STATES]

    def update(self, dt: float) -> None:
        self._core.refresh()

    def _for_each_env(self, values: tuple[float, ...], *columns: int) -> torch.Tensor:
        with torch.inference_mode(False):
            return torch.tensor(values, device=self.device).repeat(self._asset.num_instances, *columns, 1)

    @cached_property
    def GRAVITY_VEC_W(self) -> Any:
        """`[N, 3]`: the direction of the cfg's gravity. Where the cfg names Newton, each env's own, m/s²."""
        if self._names_newton:
            return self._core.gravity
        gravity = self._for_each_env(self._asset.sim.cfg.gravity).float()
        return vectors(torch.nn.functional.normalize(gravity))

    @cached_property
    def FORWARD_VEC_B(self) -> Any:
        return vectors(self._for_each_env((1.0, 0.0, 0.0)))

    @cached_property
    def default_root_state(self) -> Any:
        """`[N, 13]`, in the env's frame."""
        pose, velocity = self._core.default_root_pose.torch, self._core.default_root_vel.torch
        return vectors(linked_copy(self._asset, (pose, POSE), (velocity, TWIST)))

    @cached_property
    def default_root_pose(self) -> Any:
        return self.default_root_state[:, :7] if versions.is_2x() else self._core.default_root_pose

    @cached_property
    def joint_viscous_friction_coeff(self) -> Any:
        return public(self._core.joint_viscous_friction)

    @cached_property
    def gear_ratio(self) -> Any:
        return scalars(torch.ones_like(self._core.joint_pos.torch))

    @cached_property
    def body_com_quat_b(self) -> Any:
        return vectors(self._for_each_env(IDENTITY, self._asset.num_bodies))

    @cached_property
    def body_com_pose_b(self) -> Any:
        parts = (self._core.body_com_pos_b.torch, range(3)), (tensor(self.body_com_quat_b), range(4))
        return vectors(live_copy([self._asset], *parts))

    @cached_property
    def body_incoming_joint_wrench_b(self) -> Any:
        """`[N, B, 6]`: from each body's parent, in the child-side joint frame."""
        return public(dynamics.joint_wrenches(self._asset))

    @cached_property
    def body_link_jacobian_w(self) -> Any:
        """`[N, B, 6, D]`. A fixed base has no row, and a floating one has the first six columns."""
        return scalars(self._core.body_link_jacobian_w.torch[:, int(self._asset.is_fixed_base) :])

    @cached_property
    def body_com_jacobian_w(self) -> Any:
        return scalars(self._core.body_com_jacobian_w.torch[:, int(self._asset.is_fixed_base) :])

    @property
    def mass_matrix(self) -> Any:
        """`[N, D, D]`, a copy."""
        return scalars(self._core.mass_matrix.torch.clone())

    @property
    def gravity_compensation_forces(self) -> Any:
        """`[N, D]`, a copy."""
        return scalars(self._core.gravity_compensation_forces.torch.clone())


class RigidObjectData(ArticulationData):
    """Of a single body."""

    def __init__(self, asset: BaseArticulation, names_newton: bool) -> None:
        super().__init__(asset, names_newton)
        if versions.is_2x():
            vars(self)["default_inertia"] = self.default_inertia[:, 0]
