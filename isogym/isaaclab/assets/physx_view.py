"""`asset.root_physx_view`: the getters and setters of PhysX's tensor API that projects use, on any backend."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
import warp as wp

from isogym.assets import BaseArticulation
from isogym.errors import UnsupportedError
from isogym.isaaclab import notices, versions
from isogym.isaaclab.assets import dynamics
from isogym.isaaclab.assets.fields import tensor
from isogym.isaaclab.settings import NO_GAP, SOLVER
from isogym.sim.selection import ByIndex

_PARAMETERS = {
    "masses": "body_mass",
    "dof_limits": "joint_pos_limits",
    "dof_stiffnesses": "joint_stiffness",
    "dof_dampings": "joint_damping",
    "dof_armatures": "joint_armature",
    "dof_friction_coefficients": "joint_friction",
    "dof_max_forces": "joint_effort_limits",
    "dof_max_velocities": "joint_vel_limits",
}
_STATE = {
    "dof_positions": "joint_pos",
    "dof_velocities": "joint_vel",
    "dof_position_targets": "joint_pos_target",
    "dof_velocity_targets": "joint_vel_target",
    "root_velocities": "root_velocity",
    "velocities": "root_velocity",
}
_ONLY_READ = {
    "root_transforms": "root_pose_w",
    "transforms": "root_pose_w",
    "link_transforms": "body_pose_w",
    "link_velocities": "body_vel_w",
    "link_accelerations": "body_acc_w",
    "dof_actuation_forces": "applied_effort",
}


def _given(values: torch.Tensor) -> Any:
    return values if versions.is_2x() else wp.from_torch(values.contiguous())


def _on_host(values: torch.Tensor) -> Any:
    return _given(values.to("cpu", copy=True))


class PhysxView:
    """Parameters come as copies on the host, and quaternions as xyzw. A setter takes all rows, and those to write."""

    def __init__(self, core: BaseArticulation, is_single_body: bool, expect_friction: Callable[[], None]) -> None:
        self._expect_friction = expect_friction
        self._core, self._data, self._is_single_body = core, core.data, is_single_body
        self.count, self.max_shapes = core.num_instances, core.num_shapes
        self.max_links, self.max_dofs = core.num_bodies, core.num_joints
        self.link_paths = [[body.path for body in core.model.bodies]]
        self.prim_paths = [core.prim_path]
        self.shared_metatype = SimpleNamespace(
            fixed_base=core.is_fixed_base,
            link_names=core.body_names,
            dof_names=core.joint_names,
            link_count=core.num_bodies,
            dof_count=core.num_joints,
        )
        self._shapes = sorted(range(core.num_shapes), key=lambda shape: core.model.shapes[shape].body)

    def _write(self, field: str, values: torch.Tensor, indices: Any, columns: Any = None) -> None:
        if field == "joint_friction":
            self._expect_friction()
        envs = None if indices is None else tensor(indices).long().to(values.device)
        self._core.write_fields(ByIndex(envs, columns), {field: values if envs is None else values[envs]})

    def _of_bodies(self, values: torch.Tensor) -> Any:
        return _on_host(values[:, 0] if self._is_single_body else values)

    def __getattr__(self, name: str) -> Any:
        verb, _, what = name.partition("_")
        if verb == "get" and what in _PARAMETERS:
            return lambda: _on_host(getattr(self._data, _PARAMETERS[what]).torch)
        if verb == "get" and (field := (_STATE | _ONLY_READ).get(what)):
            return lambda: _given(getattr(self._data, field).torch.clone())
        if verb == "set" and (field := (_PARAMETERS | _STATE).get(what)):
            return lambda data, indices=None: self._write(field, tensor(data), indices)
        if verb == "get" and what in ("contact_offsets", "rest_offsets"):
            return lambda: _given(torch.zeros(self.count, self.max_shapes))
        raise AttributeError(f"isogym's stand-in for PhysX's view has no {name!r}. Use the asset's data and writers.")

    def set_contact_offsets(self, data: Any, indices: Any = None) -> None:
        notices.accept("root_physx_view.set_contact_offsets", SOLVER)

    def set_rest_offsets(self, data: Any, indices: Any = None) -> None:
        if tensor(data).any():
            raise UnsupportedError(f"isogym does not support rest offsets. {NO_GAP}")

    def get_inertias(self) -> Any:
        """`[N, B, 9]`, about the centres of mass, in the links' axes."""
        return self._of_bodies(self._data.body_inertia.torch)

    def set_inertias(self, data: Any, indices: Any = None) -> None:
        self._write("body_inertia", tensor(data).reshape(self.count, -1, 9), indices)

    def get_coms(self) -> Any:
        """`[N, B, 7]`, in the links' frames."""
        poses = torch.nn.functional.pad(self._data.body_com_pos_b.torch, (0, 4))
        poses[..., 6] = 1.0
        return self._of_bodies(poses)

    def set_coms(self, data: Any, indices: Any = None) -> None:
        self._write("body_com_pos_b", tensor(data).reshape(self.count, -1, 7)[..., :3], indices)

    def get_material_properties(self) -> Any:
        """`[N, S, 3]`: static friction, dynamic friction and restitution, with the shapes in their bodies' order."""
        friction, restitution = self._data.shape_friction.torch, self._data.shape_restitution.torch
        return _on_host(torch.stack([friction, friction, restitution], -1)[:, self._shapes])

    def set_material_properties(self, data: Any, indices: Any = None) -> None:
        """A shape has one friction: the dynamic one."""
        self._write("shape_friction", tensor(data)[..., 1], indices, self._shapes)
        self._write("shape_restitution", tensor(data)[..., 2], indices, self._shapes)

    def create_rigid_body_view(self, link_path: str) -> SimpleNamespace:
        """Only for counting a link's shapes."""
        body = self.link_paths[0].index(link_path)
        return SimpleNamespace(max_shapes=sum(shape.body == body for shape in self._core.model.shapes))

    def get_jacobians(self) -> Any:
        """`[N, B, 6, D]`, of the centres of mass. A fixed base has no row, and a floating one six columns."""
        return _given(self._data.body_com_jacobian_w.torch[:, int(self._core.is_fixed_base) :].clone())

    def get_generalized_mass_matrices(self) -> Any:
        return _given(self._data.mass_matrix.torch.clone())

    def get_mass_matrices(self) -> Any:
        """Of the joints alone."""
        return _given(self._data.mass_matrix.torch.clone()[:, -self.max_dofs :, -self.max_dofs :])

    def get_gravity_compensation_forces(self) -> Any:
        return _given(self._data.gravity_compensation_forces.torch.clone())

    def get_generalized_gravity_forces(self) -> Any:
        """Of the joints alone."""
        return _given(self._data.gravity_compensation_forces.torch.clone()[:, -self.max_dofs :])

    def get_link_incoming_joint_force(self) -> Any:
        return _given(dynamics.joint_wrenches(self._core).torch)
