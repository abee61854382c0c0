"""An articulation that owns its solver's memory, and its contacts with the ground."""

import functools
from typing import Any

import warp as wp

from isogym import assets
from isogym.assets.materials import mode_table
from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.collision import contact_list
from isogym.backends.fused.collision.colliders import collide, gather, gather_combining, make_colliders
from isogym.backends.fused.collision.groups import contact_groups
from isogym.backends.fused.engine.solver_state import SolverState, clear_warm_start, row_coefficients
from isogym.backends.fused.engine.step import Memory, StepOptions
from isogym.backends.fused.engine.weights import contact_weights
from isogym.sim import ProxyArray
from isogym.sim.arrays import table
from isogym.usd.model import RIGID, contact_modes


class Articulation(assets.Articulation):
    max_contacts = 0
    """Zero where the step finds its own, and has room for all."""
    solver: Any = None
    contacts: Any = None
    _colliders: Any = None
    _found: Any = None

    def step_options(self, cfg: FusedCfg) -> StepOptions:
        ground, model = self.sim.model.ground, self.model
        source: Any = "none"
        if ground is not None and contact_groups(model):
            has_hulls = any(shape.kind == "hull" for shape in model.shapes)
            source = "listed" if ground.terrain or has_hulls or ground.path in self.contact_partners else "plane"
        is_implicit = all(isinstance(each, assets.ImplicitActuatorCfg) for each in self.cfg.actuators.values())
        drives: Any = "rated" if self.data.rated_motors else "implicit" if is_implicit else "plain"
        modes = [contact_modes(shape, ground) for shape in model.shapes if ground]
        return StepOptions(source, cfg.friction_model, self.contact_bodies, self.wrench_bodies, drives, modes)

    def contact_weights(self) -> list[float]:
        return contact_weights(self.model, self.data.joint_armature.torch[0].tolist())

    def allocate(self, cfg: FusedCfg, weights: list[float], memory: Memory, overflows: wp.array) -> None:
        scene, solver = self.sim.model, SolverState()
        solver.dt = self.sim.cfg.dt / cfg.num_substeps
        solver.iterations, solver.tolerance = cfg.iterations, cfg.tolerance
        solver.inverse_impratio = 1 / cfg.impratio
        solver.bounce_threshold = cfg.bounce_threshold_velocity
        solver.contact_row = row_coefficients(scene.contact_compliance, solver.dt)
        solver.limit_row = row_coefficients(scene.limit_compliance, solver.dt)
        solver.rigid_row = row_coefficients(RIGID, solver.dt)
        if scene.ground is not None:
            solver.ground_height = scene.ground.height
            solver.ground_friction, solver.ground_restitution = scene.ground.friction, scene.ground.restitution
        solver.contact_weights = table(weights, float, self.device)
        solver.warm_start = self.sim.zeros(memory.warm_start_size).warp
        self.solver, self.contacts = solver, contact_list.ContactList()
        if scene.ground and self.step_options(cfg).contacts == "listed":
            self.max_contacts = cfg.max_contacts or 16 + 4 * self.num_shapes
            sizes = len(contact_groups(self.model)), self.max_contacts, memory.scratch_width
            self.contacts = contact_list.new_contact_list(self.sim, [self.model], *sizes, overflows)
            self._colliders = make_colliders(self.sim, self.model)
            self._modes = mode_table(((shape, scene.ground) for shape in self.model.shapes), self.device)
            self._found = contact_list.new_shape_lists(self.sim, self.num_shapes, overflows)
            self._partner_of = self.partner_columns([*(body.path for body in self.model.bodies), scene.ground.path])

    def partner_columns(self, paths: list[str]) -> wp.array:
        columns = {path: index for index, path in enumerate(self.contact_partners)}
        return table([columns.get(path, -1) for path in paths], int, self.device)

    def release_engine(self) -> None:
        self.solver = self.contacts = self._colliders = self._found = None
        self.max_contacts = 0

    def issue_collide(self, touches_bodies: bool) -> None:
        run = self.sim.dispatcher.run
        if self.contact_bodies and (self.max_contacts or touches_bodies):
            run(contact_list.clear_forces, self.state, self.pair_forces)
            if self.needs_pair_details:
                run(contact_list.clear_details, self.pair_frictions, self.pair_points)
        if self.max_contacts:
            for_each_shape = functools.partial(run, lanes=self.num_shapes, across_envs=True)
            run(contact_list.restart, self.contacts)
            for_each_shape(collide, self.state, self.data.tree, self._colliders, self.sim.ground, self._found)
            lists = (self.state, self._colliders, self._found, self.contacts)
            if self._modes is None:
                for_each_shape(gather, *lists)
            else:
                for_each_shape(gather_combining, *lists, self._modes)

    def issue_report(self) -> None:
        """Of the contacts with the ground."""
        if self.max_contacts:
            self.issue_add_forces(self.contacts, 0, self._partner_of)

    def issue_add_forces(self, contacts: Any, first_body: int, partner_of: wp.array) -> None:
        if self.contact_bodies:
            arguments = (contacts, first_body, partner_of, self.pair_forces, self.solver.dt)
            self.sim.dispatcher.run(contact_list.add_forces, self.state, *arguments)
        if self.needs_pair_details:
            sums = (self.pair_frictions, self.pair_points, self.solver.dt, contacts is self.contacts)
            self.sim.dispatcher.run(contact_list.add_details, self.state, contacts, first_body, partner_of, *sums)

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        if self.solver is not None:
            self.sim.dispatcher.run(clear_warm_start, self.solver, where=envs)
            manager: Any = self.sim.physics_manager
            for contacts in [self.contacts] * bool(self.max_contacts) + manager.shared_contacts(self):
                self.sim.dispatcher.run(contact_list.forget_contacts, contacts, where=envs)
