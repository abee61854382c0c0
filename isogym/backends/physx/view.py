"""One robot's tensor bindings, in every env."""

from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.assets import BaseArticulation
from isogym.backends.physx import authoring
from isogym.backends.physx.exchange import PhysxArrays
from isogym.backends.physx.links import (
    EVERY_ENV,
    link_path,
    partner_pattern,
    physx_frame,
    physx_links,
    robot_path,
    scenery_bodies,
)
from isogym.backends.physx.ordering import number_in, places
from isogym.backends.physx.runtime import OvPhysxBackend, is_on_gpu
from isogym.errors import UnavailableError
from isogym.model import body_links, pose_vector
from isogym.sim.arrays import struct_fields, table


class View:
    """`binding(...)` is ovphysx's own, in its order. `rows` and `shapes` index into it, by env and by `own_shapes`."""

    def __init__(self, backend: OvPhysxBackend, pattern: str, kind: str, pose: str, own_shapes: list[int]) -> None:
        self._backend, self._pattern, self._kind, self._bindings = backend, pattern, kind, dict[str, Any]()
        self.rows, self.own_shapes = places(self.binding(pose).prim_paths, "env"), own_shapes
        self.shapes: list[int] = []
        if own_shapes:
            marks = authoring.shape_of_friction(self.read_host("SHAPE_FRICTION_AND_RESTITUTION")[0, :, 0].numpy())
            if sorted(marks) != own_shapes:
                raise RuntimeError(f"PhysX did not build every shape of {pattern}: it has {sorted(marks.tolist())}.")
            self.shapes = np.argsort(marks).tolist()

    def binding(self, tensor: str) -> Any:
        if tensor not in self._bindings:
            self._bindings[tensor] = self._backend.bind(self._pattern, tensor, self._kind)
        return self._bindings[tensor]

    def read_host(self, tensor: str) -> torch.Tensor:
        values = torch.zeros(self.binding(tensor).shape)
        self.binding(tensor).read(values)
        return values


class SceneryView(View):
    """The kinematic body that holds the shapes of one of a robot's `scenery_bodies`."""

    def __init__(self, backend: OvPhysxBackend, robot: BaseArticulation, index: int, body: int) -> None:
        shapes = [number for number, shape in enumerate(robot.model.shapes) if shape.body == body]
        path = link_path(EVERY_ENV, index, robot.model, body, of_shapes=True)
        super().__init__(backend, path, "RIGID_BODY", "POSE", shapes)
        self._envs, self._robot = torch.tensor(self.rows, device=robot.device).argsort(), robot

    def follow_root(self) -> None:
        poses = self._robot.data.root_pose.torch[self._envs].contiguous()
        poses[:, :3] += self._robot.sim.origins.torch[self._envs]
        self.binding("POSE").write(poses)


class ArticulationView(View):
    """`binding("DOF_POSITION")` is ovphysx's own, in its order: `rows`, `dofs`, `links` and `shapes` index into it."""

    def __init__(self, backend: OvPhysxBackend, robot: BaseArticulation, index: int) -> None:
        path, scenery, self._index = robot_path(EVERY_ENV, index), scenery_bodies(robot.model), index
        shapes = [number for number, shape in enumerate(robot.model.shapes) if shape.body not in scenery]
        super().__init__(
            backend, path if robot.is_fixed_base else f"{path}/link_0", "ARTICULATION", "ROOT_POSE", shapes
        )
        root, links = self.binding("ROOT_POSE"), physx_links(robot.model)
        if robot.device != "cpu" and not is_on_gpu(root):
            raise UnavailableError(f"ovphysx could not start on {robot.device}. It needs a driver for CUDA 12.8.")
        self._own_links = body_links(links)
        self.dofs = places(root.dof_names if robot.num_joints else [], "joint")
        self.links = np.take(places(root.body_names, "link"), self._own_links).tolist()
        self.scenery = [SceneryView(backend, robot, index, body) for body in scenery]
        self.contacts: Any = None
        self._buffers: dict[str, torch.Tensor] = {}
        self.arrays = self._describe(robot, links)

    def _describe(self, robot: BaseArticulation, links: list[Any]) -> Any:
        arrays, device, bodies = PhysxArrays(), robot.device, robot.model.bodies
        arrays.row, arrays.dof, arrays.link = (table(each, int, device) for each in (self.rows, self.dofs, self.links))
        arrays.origin, arrays.is_floating = robot.sim.origins.warp, not robot.is_fixed_base
        arrays.has_gravity = table([body.has_gravity for body in bodies], bool, device)
        arrays.lift = table([body.gravity_compensation for body in bodies], float, device)
        frames = [physx_frame(links[index]) for index in self._own_links]
        turns = [
            pose_vector(np.linalg.inv(body.joint_frame) @ frame)[3:] for body, frame in zip(bodies, frames, strict=True)
        ]
        arrays.to_joint_frame = table(turns, wp.quat, device)

        of_dofs = ("position", "velocity", "actuation_force", "velocity_target")
        names = ["root_pose", "root_velocity", "link_wrench", *(f"dof_{each}" for each in of_dofs if self.dofs)]
        shapes = {
            name: self.binding(name.upper()).shape
            for name in names + ["link_incoming_joint_force"] * bool(robot.wrench_bodies)
        }
        if sensed := sorted(robot.contact_bodies):
            partners = [partner_pattern(robot.sim.model, EVERY_ENV, path) for path in robot.contact_partners]
            self.contacts = self._backend.bind_contacts(
                [link_path(EVERY_ENV, self._index, robot.model, body, of_shapes=True) for body in sensed], partners
            )
            rows = {
                (number_in(path, "env"), number_in(path, "link")): row
                for row, path in enumerate(self.contacts.sensor_paths)
            }
            order = [[rows[env, self._own_links[body]] for body in sensed] for env in range(len(self.rows))]
            arrays.contact_bodies = table(sensed, int, device)
            arrays.contact_row = table(order, int, device).reshape((len(self.rows), len(sensed)))
            shapes |= dict.fromkeys(("normal_forces", "friction_forces"), (len(rows), 3))
            shapes |= {"pair_forces": (len(rows), len(partners), 3)} if partners else {}
        for name, shape in shapes.items():
            self._buffers[name] = buffer = torch.zeros(shape, device=device)
            values = buffer.unflatten(-1, (3, 3)) if name == "link_wrench" else buffer
            setattr(arrays, name, wp.from_torch(values, struct_fields(PhysxArrays)[name].dtype))
        return arrays

    def write(self, *names: str, mask: torch.Tensor | None = None) -> None:
        """Send these of `arrays` to the engine, where the robot has them."""
        for name in names:
            if name in self._buffers:
                self._bindings[name.upper()].write(self._buffers[name], mask=mask)

    def read(self, *names: str) -> None:
        for name in names:
            if name in self._buffers:
                self._bindings[name.upper()].read(self._buffers[name])

    def read_contacts(self) -> None:
        if self.contacts is not None:
            self.contacts.read_net_normal_forces(self._buffers["normal_forces"])
            self.contacts.read_net_friction_forces(self._buffers["friction_forces"])
        if "pair_forces" in self._buffers:
            self.contacts.read_normal_force_matrix(self._buffers["pair_forces"])
