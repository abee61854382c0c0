"""An articulation that owns its generated step and its solver's memory."""

from typing import Any, Literal

import warp as wp

from isogym import assets
from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.collision import contact_list
from isogym.backends.fused.collision.colliders import collide, make_colliders
from isogym.backends.fused.collision.groups import contact_groups
from isogym.backends.fused.engine.solver_state import SolverState, clear_warm_start, row_coefficients
from isogym.backends.fused.engine.step import GeneratedStep, StepOptions, generate_step
from isogym.backends.fused.engine.weights import contact_weights
from isogym.sim import ProxyArray
from isogym.sim.arrays import table
from isogym.usd.model import RIGID


class Articulation(assets.Articulation):
    max_contacts = 0
    """Zero where the step finds its own, and has room for all."""
    _step: GeneratedStep
    _solver: SolverState
    _contacts: Any
    _colliders: Any

    def _source_of_contacts(self) -> Literal["none", "plane", "listed"]:
        ground, model = self.sim.model.ground, self.model
        if model.collision_pairs():
            return "listed"
        if ground is None or not contact_groups(model)[0]:
            return "none"
        has_hulls = any(shape.kind == "hull" for shape in model.shapes)
        return "listed" if ground.terrain or has_hulls or self.contact_partners else "plane"

    def build_engine(self, cfg: FusedCfg, overflows: wp.array) -> None:
        scene, solver, source = self.sim.model, SolverState(), self._source_of_contacts()
        weights = contact_weights(self.model, self.data.joint_armature.torch[0].tolist())
        is_implicit = all(isinstance(each, assets.ImplicitActuatorCfg) for each in self.cfg.actuators.values())
        options = StepOptions(source, cfg.friction_model, self.contact_bodies, self.wrench_bodies, is_implicit)
        self._step = generate_step(self.model, options)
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
        solver.contact_weights = table([*weights, 0.0], float, self.device)  # the ground comes last
        solver.warm_start = self.sim.zeros(self._step.warm_start_size).warp
        self._solver, self._contacts = solver, contact_list.ContactList()
        if source == "listed":
            self.max_contacts = cfg.max_contacts or 16 + 4 * self.num_shapes
            sizes = self.max_contacts, self._step.scratch_width
            self._contacts = contact_list.new_contact_list(self.sim, self.model, *sizes, overflows)
            self._colliders = make_colliders(self.sim, self.model)
            columns = {path: index for index, path in enumerate(self.contact_partners)}
            paths = [*(body.path for body in self.model.bodies), scene.ground.path if scene.ground else ""]
            self._partner_of = table([columns.get(path, -1) for path in paths], int, self.device)

    def release_engine(self) -> None:
        self._solver, self._contacts, self._colliders, self.max_contacts = SolverState(), None, None, 0

    def issue_step(self) -> None:
        run, contacts, dt = self.sim.dispatcher.run, self._contacts, self._solver.dt
        if self.max_contacts:
            run(collide, self.state, self.data.tree, self._colliders, self.sim.ground, contacts, standalone=True)
        run(self._step.function, self.state, self.data.motors, self._solver, contacts, standalone=self._step.is_large)
        if self.max_contacts and self.contact_bodies:
            run(contact_list.report_forces, self.state, contacts, dt)
        if self.max_contacts and self.contact_partners:
            run(contact_list.report_pairs, contacts, self._partner_of, self.pair_forces, dt)

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        self.sim.dispatcher.run(clear_warm_start, self._solver, where=envs)
        if self.max_contacts:
            self.sim.dispatcher.run(contact_list.forget_contacts, self._contacts, where=envs)
