"""Newton's MuJoCo-Warp solver, with what it reports."""

from collections.abc import Callable
from typing import Any

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverMuJoCo

from isogym.backends.newton.backend import NewtonBackend
from isogym.backends.newton.base_solver import BaseSolver
from isogym.backends.newton.kinematic import carry_contacts
from isogym.backends.newton.scene_solver import SceneSolver
from isogym.backends.newton.scratch import KeptScratch
from isogym.backends.newton.terrain_contacts import TerrainContacts
from isogym.backends.newton.torques import ContactTorques

NOTIFY = {
    "inertias": newton.ModelFlags.BODY_INERTIAL_PROPERTIES | newton.ModelFlags.JOINT_DOF_INERTIAL_PROPERTIES,
    "forces": newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES
    | newton.ModelFlags.JOINT_PROPERTIES
    | newton.ModelFlags.SHAPE_PROPERTIES
    | newton.ModelFlags.MODEL_PROPERTIES,
}
"""What to tell the solver when a group of parameters changes."""
_LONGEST_STEP = 10.0
"""How far a body may move in a step, m, for continuous collision to stop it."""


@wp.kernel(enable_backward=False)
def _set_armatures(
    newton_dof: wp.array2d[int], own: wp.array[float], added: wp.array[float], armatures: wp.array2d[float]
) -> None:
    world, dof = wp.tid()
    armatures[world, dof] = own[newton_dof[world, dof]] + added[newton_dof[world, dof]]


@wp.kernel(enable_backward=False)
def _get_inverse_inertias(newton_dof: wp.array2d[int], weights: wp.array2d[float], inverses: wp.array[float]) -> None:
    world, dof = wp.tid()
    inverses[newton_dof[world, dof]] = weights[world, dof]


class Solver(BaseSolver):
    """MuJoCo-Warp finds its own contacts, unless `newton_collides`."""

    native: SceneSolver

    def __init__(
        self,
        backend: NewtonBackend,
        options: dict[str, Any],
        contacts: bool,
        wrenches: bool,
        partners: list[str],
        triangle_pairs: int,
        terrain: TerrainContacts | None,
        new_native: Callable[..., SceneSolver],
        newton_collides: bool,
    ) -> None:
        super().__init__(backend, contacts, partners)
        self.native = new_native(
            self.model,
            disable_sensors=True,
            strict_capacity=True,
            use_mujoco_contacts=not newton_collides,  # MuJoCo's own would take a terrain for its convex hull
            enable_multiccd=True,  # else a hull or a cylinder touches at one point, and rocks on it
            **options,
        )
        self.native.mjw_model.opt.warn_overflow = False  # it would print at every step
        kinds = SolverMuJoCo.ObservableKind
        wanted = {kinds.OVERFLOW: True, kinds.CONTACT_F: contacts, kinds.BODY_PARENT_F: wrenches}
        self.contacts = newton.Contacts(self.native.get_max_contact_count(), 0) if contacts else None
        self._terrain, self.triangle_pairs, self._pipeline = terrain, None, None
        if newton_collides:
            room = {"rigid_contact_max": self.native.get_max_contact_count(), "max_triangle_pairs": triangle_pairs}
            room["speculative_contact_gap_max"] = _LONGEST_STEP if options["use_speculative_contacts"] else None
            self._pipeline = newton.CollisionPipeline(self.model, verify_buffers=False, **room)  # it would only print
            self.triangle_pairs = self._pipeline.narrow_phase.triangle_pairs_count
            self.contacts = self._pipeline.contacts()
        self.observables = self.native.observables({kind for kind in wanted if wanted[kind]}, contacts=self.contacts)
        self._overflow_only = self.observables.select({kinds.OVERFLOW})
        self._scratch = KeptScratch(self.model.device)
        newton_bodies = self.native.mjc_body_to_newton.numpy()[0]
        self.bodies = np.argsort(newton_bodies)[np.count_nonzero(newton_bodies < 0) :]
        self.start_wxyz = self.native.mjw_data.xquat

    def carry_contacts(self) -> None:
        """Let contacts see `kinematic_velocities`, `[world, MuJoCo's body]`."""
        self.kinematic_velocities = carry_contacts(self.native.mjw_model, self.native.mjw_data)

    def report_torques(self) -> None:
        """Also sum the torques of each body's contacts."""
        self.torques = ContactTorques(self.native.mjw_model, self.native.mjw_data)

    def warm_up(self, dt: float) -> None:
        for group in NOTIFY:
            self.notify(group)
        super().warm_up(dt)

    def notify(self, group: str) -> None:
        """Tell MuJoCo that one of `NOTIFY`'s groups has changed."""
        with self._scratch.scope():
            self.native.notify_model_changed(NOTIFY[group])
        if group == "inertias":
            dofs, weights = self.native.mjc_dof_to_newton_dof, self.native.mjw_model.dof_invweight0
            wp.launch(_get_inverse_inertias, dofs.shape, [dofs, weights, self.inverse_inertia])

    def step(self, dt: float, with_reports: bool) -> None:
        observables = self.observables if with_reports else self._overflow_only
        dofs, armatures = self.native.mjc_dof_to_newton_dof, self.native.mjw_model.dof_armature
        wp.launch(_set_armatures, dofs.shape, [dofs, self.model.joint_armature, self.added_armature, armatures])
        if self._pipeline is not None:
            newton.eval_fk(self.model, self.state.joint_q, self.state.joint_qd, self.state)
            self._pipeline.collide(self.state, self.contacts, dt=dt)
        if self._terrain is not None:
            self._terrain.mend(self.state, self.contacts)
        self.native.step(self.state, self.state, self.control, self.contacts, dt, observables=observables)
        if with_reports and self.torques is not None:
            self.torques.update()
        if with_reports:
            self.sum_contacts()
