"""An articulation that knows its place in Newton's arrays."""

from collections import Counter
from typing import Any, Protocol, cast

import numpy as np
import warp as wp
from newton import JointType
from newton.selection import ArticulationView

from isogym import assets
from isogym.assets.steady_drives import SteadyDrives
from isogym.backends.newton import exchange
from isogym.backends.newton.base_solver import BaseSolver
from isogym.model import body_links, pose_vector, single_joint_links
from isogym.model.alternatives import each_alternative
from isogym.sim import ProxyArray
from isogym.sim.arrays import struct_fields, table

_JOINT_PARAMETERS = ("joint_damping", "joint_friction", "joint_limit_lower", "joint_limit_upper")


class _Resettable(Protocol):
    def issue_reset(self, envs: ProxyArray) -> None: ...


class Articulation(assets.Articulation):
    """Its `root_view` is Newton's `ArticulationView`."""

    arrays: Any = None
    _view: ArticulationView | None = None

    def bind(self, solver: BaseSolver, starts: Counter[str], dt: float) -> None:
        """`starts` says where this robot begins within a world, and is moved on to the next. `dt` is Newton's."""
        self._drives = SteadyDrives(self, dt)
        model, state, links = solver.model, solver.state, single_joint_links(self.model)
        arrays, kinds = exchange.NewtonArrays(), struct_fields(exchange.NewtonArrays)

        def take(axis: str, count: int, **sources: Any) -> None:
            for name, source in sources.items():
                if source is not None and count:
                    rows = solver.by_world(source, axis)[:, starts[axis] : starts[axis] + count]
                    setattr(arrays, name, wp.from_torch(rows[:, 0] if axis == "joint" else rows, kinds[name].dtype))
            starts[axis] += count

        take("joint", len(links), root_q=model.joint_X_p if self.is_fixed_base else None)
        if not self.is_fixed_base:
            take("coord", 7, root_q=state.joint_q)
            take("dof", 6, root_qd=state.joint_qd)
        balls = [index for index, joint in enumerate(self.model.joints) if joint.kind == "ball"][::3]
        dofs = np.argsort(self.model.depth_first_joints()).tolist()
        places = [dof + sum(dofs[first] + 2 < dof for first in balls) for dof in dofs]
        references = [joint.reference * (joint.kind != "ball") for joint in self.model.joints]
        arrays.reference = table(references, float, self.device)
        arrays.dof = table(dofs, int, self.device)
        arrays.balls, arrays.coordinate = table(balls, int, self.device), table(places, int, self.device)
        take("coord", self.num_joints + len(balls), joint_q=state.joint_q)
        parameters = {name: getattr(model, name) for name in _JOINT_PARAMETERS}
        parameters |= {"added_armature": solver.added_armature, "inverse_inertia": solver.inverse_inertia}
        parameters["joint_armature"] = solver.own_armature
        take("dof", self.num_joints, joint_qd=state.joint_qd, joint_f=solver.control.joint_f, **parameters)
        take(
            "shape",
            self.num_shapes,
            shape_material_mu=model.shape_material_mu,
            shape_restitution=solver.shape_restitution,
        )
        arrays.solver_body = table(solver.bodies[starts["body"] :][: len(links)], int, self.device)
        bodies = {name: getattr(model, name) for name in ("body_mass", "body_com", "body_inertia")}
        reports = {"body_parent_f": solver.observables.body_parent_f, "contact_force": solver.contact_forces}
        reports |= {"pair_friction": solver.pair_frictions, "pair_point": solver.pair_points}
        take("body", len(links), body_f=state.body_f, pair_force=solver.pair_forces, **bodies, **reports)
        self._partners = table([solver.partners.index(path) for path in self.contact_partners], int, self.device)

        arrays.gravity, arrays.start_wxyz = model.gravity, solver.start_wxyz
        if self.model.is_kinematic and solver.kinematic_velocities is not None:
            arrays.kinematic_velocity = solver.kinematic_velocities
        if solver.torques is not None:
            arrays.contact_torque = solver.torques.sums
        arrays.link = table(body_links(links), int, self.device)
        frames = np.array(
            [pose_vector(body.joint_frame) for each in each_alternative(self.model) for body in each.bodies]
        )
        arrays.joint_frame = table(frames, wp.transform, self.device)
        self._wrench_bodies = table(
            sorted(self.wrench_bodies - (set() if self.is_fixed_base else {0})), int, self.device
        )
        self.arrays = arrays

    def unbind(self) -> None:
        self.arrays = self._view = None

    def _native_view(self) -> ArticulationView:
        model = self.sim.physics_manager.backend.model
        self._view = self._view or ArticulationView(model, self.prim_path, exclude_joint_types=[JointType.FREE])
        return self._view

    def watched(self) -> dict[str, list[ProxyArray]]:
        data = self.data
        joints = [data.implicit_damping, data.joint_viscous_friction, data.joint_friction, data.joint_pos_limits]
        mount = [data.root_pose] if self.is_fixed_base else []
        return {
            "inertias": [data.body_mass, data.body_com_pos_b, data.body_inertia, data.joint_armature],
            "forces": [*joints, *mount, data.gravity, data.shape_friction, data.shape_restitution],
        }

    def issue_inertias(self, changed: ProxyArray) -> None:
        self.sim.dispatcher.run(exchange.push_inertias, self.state, self.arrays, where=changed)

    def issue_steady_drives(self) -> None:
        run, drives = self.sim.dispatcher.run, self._drives
        if self.num_joints:
            run(exchange.pull_inertias, self.arrays, drives.inverse_inertia)
            drives.issue()
            run(exchange.push_added_armatures, self.arrays, drives.armature)

    def issue_push(self, forces_changed: ProxyArray) -> None:
        run, both = self.sim.dispatcher.run, (self.state, self.arrays)
        run(exchange.push_forces, *both, where=forces_changed)
        run(exchange.push_state, *both, self.data.motors)
        if self.data.has_external_wrenches:
            poses = self.data.body_link_pose_w
            self.data.issue_body_motion()
            run(exchange.push_wrenches, *both, poses)

    def issue_pull(self, dt: float, with_reports: bool) -> None:
        run, both = self.sim.dispatcher.run, (self.state, self.arrays)
        run(exchange.pull_state, *both, dt)
        if with_reports and self.contact_bodies:
            run(exchange.pull_contacts, *both)
        if with_reports and self.contact_partners:
            run(exchange.pull_pairs, self.arrays, self._partners, self.pair_forces)
        if with_reports and self.needs_pair_details:
            run(exchange.pull_pair_details, self.arrays, self._partners, self.pair_frictions, self.pair_points)
        if with_reports and self.wrench_bodies:
            run(exchange.pull_wrenches, *both, self._wrench_bodies)

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        cast(_Resettable, self.sim.physics_manager).issue_reset(envs)
