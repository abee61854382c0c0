"""An articulation that sends PhysX what changed, and reads its state back."""

import warnings
from collections.abc import Collection
from typing import Any

import torch
import warp as wp

from isogym import assets
from isogym.backends.physx import exchange
from isogym.backends.physx.forces import LineForces
from isogym.backends.physx.forces.fluid import make_medium
from isogym.backends.physx.parameters import GROUPS, ParameterWriter
from isogym.backends.physx.runtime import OvPhysxBackend
from isogym.backends.physx.view import ArticulationView
from isogym.sim import ChangeWatch, ProxyArray


class Articulation(assets.Articulation):
    view: Any = None

    def bind(self, backend: OvPhysxBackend, index: int, lines: LineForces) -> None:
        with torch.inference_mode(False):
            self.view = ArticulationView(backend, self, index)
            if (forces := lines.on(self)) is not None:
                self.view.arrays.line_forces = forces.warp
        self._lines, self._medium = lines, make_medium(self.model, self.device)
        self._parameters = ParameterWriter(self.view, self.data, 0.0 if forces is None else lines.dt)
        is_lifted = any(body.gravity_compensation for body in self.model.bodies)
        is_pushed = self.model.fluid or is_lifted or (forces is not None and not self.is_fixed_base)
        self._has_own_wrenches = bool(is_pushed) and not self.model.is_kinematic
        self._written_rows = self.sim.zeros(dtype=wp.bool)
        self._has_own_gravity, self._warns_of_velocity = False, self.model.is_kinematic
        self._moving = ("root_pose", "root_velocity") * (not self.is_fixed_base) + ("dof_position", "dof_velocity")

    def unbind(self) -> None:
        self.view = None

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        if self.view is not None:
            self._lines.issue_reset(self, envs)

    def _native_view(self) -> ArticulationView:
        return self.view

    def watched(self) -> dict[str, list[ProxyArray]]:
        state = ["root_pose", "root_velocity", "joint_pos", "joint_vel"]
        groups = {"state": state, "gravity": ["gravity"]} | {group: fields for group, (fields, _) in GROUPS.items()}
        return {group: [getattr(self.data, field) for field in fields] for group, fields in groups.items()}

    def issue_push(self, watch: ChangeWatch) -> None:
        run, arrays = self.sim.dispatcher.run, self.view.arrays
        run(exchange.push_mask, arrays, watch.envs["state"], self._written_rows)
        run(exchange.push_state, self.state, arrays, where=watch.envs["state"])
        run(exchange.push_efforts, self.state, arrays, self.data.motors)

    def send_parameters(self, changed: Collection[str], watch: ChangeWatch) -> None:
        for group in GROUPS:
            if group in changed:
                self._parameters.send(group, watch.envs[group].torch)

    def send_state_and_forces(self, changed: Collection[str], of_every_env: bool) -> None:
        if moved := of_every_env or "state" in changed:
            rows = None if of_every_env else self._written_rows.torch
            self.view.write(*dict.fromkeys(("root_pose", *self._moving)), mask=rows)
            for each in self.view.scenery:
                each.follow_root()
        if moved and self._warns_of_velocity and self.data.root_velocity.torch.any():
            self._warns_of_velocity = False
            warnings.warn(
                f"'ovphysx' leaves out the velocity of the kinematic {self.prim_path}, which so carries nothing along. "
                "'fused' and 'newton_mjwarp' take it.",
                stacklevel=2,
            )
        if "gravity" in changed:
            gravity = self.data.gravity.torch
            self._has_own_gravity = bool((gravity != gravity.new_tensor(self.sim.cfg.gravity)).any())
        if self._has_own_gravity or self._has_own_wrenches or self.data.has_external_wrenches:
            if moved:  # on the GPU, PhysX would take the forces' arms from the old poses
                self.sim.physics_manager.backend.physx.update_articulations_kinematic()
            self.sim.dispatcher.replay(self._issue_wrenches)
            self.view.write("link_wrench")
        self.view.write("dof_actuation_force", "dof_velocity_target")

    def _issue_wrenches(self) -> None:
        motion, gravity = (self.data.body_link_pose_w, self.data.body_vel_w), wp.vec3(*self.sim.cfg.gravity)
        self.data.issue_body_motion()
        self.sim.dispatcher.run(exchange.push_wrenches, self.state, self.view.arrays, *motion, self._medium, gravity)

    def receive(self, with_reports: bool) -> None:
        self.view.read(*self._moving)
        if with_reports:
            self.view.read("link_incoming_joint_force")
            self.view.read_contacts()

    def issue_pull(self, dt: float, with_reports: bool) -> None:
        self.sim.dispatcher.run(exchange.pull_state, self.state, self.view.arrays, dt)
        if with_reports:
            self.sim.dispatcher.run(exchange.pull_reports, self.state, self.view.arrays)
        if with_reports and self.contact_partners:
            self.sim.dispatcher.run(exchange.pull_pairs, self.view.arrays, self.pair_forces)
