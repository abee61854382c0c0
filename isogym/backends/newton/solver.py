"""Newton's MuJoCo-Warp solver, with what it reports."""

from collections.abc import Callable
from typing import Any

import newton
import numpy as np
import torch
import warp as wp
from newton.solvers import SolverMuJoCo

from isogym.backends.newton.backend import NewtonBackend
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


@wp.kernel(enable_backward=False)
def _sum_contact_forces(
    count: wp.array[int],
    first_shape: wp.array[int],
    second_shape: wp.array[int],
    normals: wp.array[wp.vec3],
    wrenches: wp.array[wp.spatial_vector],
    shape_body: wp.array[int],
    shape_partner: wp.array[int],
    sums: wp.array[wp.spatial_vector],
    pair_sums: wp.array2d[wp.vec3],
) -> None:
    contact = wp.tid()
    if contact < count[0]:
        force, normal = wp.spatial_top(wrenches[contact]), normals[contact]
        on_first = wp.spatial_vector(force, normal * wp.dot(force, normal))
        first, second = shape_body[first_shape[contact]], shape_body[second_shape[contact]]
        if first >= 0:
            wp.atomic_add(sums, first, on_first)
            if shape_partner[second_shape[contact]] >= 0:
                wp.atomic_add(pair_sums, first, shape_partner[second_shape[contact]], wp.spatial_bottom(on_first))
        if second >= 0:
            wp.atomic_sub(sums, second, on_first)
            if shape_partner[first_shape[contact]] >= 0:
                wp.atomic_sub(pair_sums, second, shape_partner[first_shape[contact]], wp.spatial_bottom(on_first))


@wp.kernel(enable_backward=False)
def _sum_contact_details(
    count: wp.array[int],
    first_shape: wp.array[int],
    second_shape: wp.array[int],
    normals: wp.array[wp.vec3],
    wrenches: wp.array[wp.spatial_vector],
    shape_body: wp.array[int],
    shape_partner: wp.array[int],
    first_point: wp.array[wp.vec3],
    first_offset: wp.array[wp.vec3],
    second_point: wp.array[wp.vec3],
    second_offset: wp.array[wp.vec3],
    poses: wp.array[wp.transform],
    frictions: wp.array2d[wp.vec3],
    points: wp.array2d[wp.vec4],
) -> None:
    contact = wp.tid()
    if contact >= count[0] or wp.length_sq(wp.spatial_top(wrenches[contact])) == 0.0:
        return
    shapes = wp.vec2i(first_shape[contact], second_shape[contact])
    first, second = shape_body[shapes[0]], shape_body[shapes[1]]
    # The bodies have moved on since, so the ground's side is the better one.
    point = first_point[contact] + first_offset[contact]
    other = second_point[contact] + second_offset[contact]
    if second < 0:
        point = other
    elif first >= 0:
        point = 0.5 * (wp.transform_point(poses[first], point) + wp.transform_point(poses[second], other))
    force, normal = wp.spatial_top(wrenches[contact]), normals[contact]
    friction = force - normal * wp.dot(force, normal)
    for side in range(2):
        body = shape_body[shapes[side]]
        partner = shape_partner[shapes[1 - side]]
        if body >= 0 and partner >= 0:
            wp.atomic_add(frictions, body, partner, wp.where(side == 0, friction, -friction))
            wp.atomic_add(points, body, partner, wp.vec4(point[0], point[1], point[2], 1.0))


class Solver:
    pair_frictions: Any = None
    pair_points: Any = None
    kinematic_velocities: Any = None
    torques: ContactTorques | None = None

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
        """`partners` are the paths of the bodies, or the ground, whose contacts are summed apart."""
        self.model, self.state, self.control = backend.model, backend.state, backend.control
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
        self.partners = partners
        self.pair_forces = wp.zeros((self.model.body_count, len(partners)), wp.vec3) if partners else None
        bodies, numbers = self.model.shape_body.numpy(), {path: index for index, path in enumerate(partners)}
        of_bodies = np.array([numbers.get(label, -1) for label in self.model.body_label])
        ground = numbers.get(self.model.shape_label[int(bodies.argmin())], -1) if partners else -1
        self._shape_partner = wp.array(np.where(bodies < 0, ground, of_bodies[bodies]), int)
        self.contact_forces = wp.zeros(self.model.body_count, wp.spatial_vector) if contacts else None
        self.observables = self.native.observables({kind for kind in wanted if wanted[kind]}, contacts=self.contacts)
        self._overflow_only = self.observables.select({kinds.OVERFLOW})
        self._scratch = KeptScratch(self.model.device)
        self.reset_mask = wp.zeros(self.model.world_count + 1, wp.bool)
        newton_bodies = self.native.mjc_body_to_newton.numpy()[0]
        self.mujoco_bodies = np.argsort(newton_bodies)[np.count_nonzero(newton_bodies < 0) :]
        """MuJoCo's index for each of a world's bodies."""
        self.added_armature, self.inverse_inertia = (wp.zeros_like(self.model.joint_armature) for _ in range(2))
        """For `SteadyDrives`, by Newton's degrees of freedom. The inertia is that with all joints at zero."""

    def carry_contacts(self) -> None:
        """Let contacts see `kinematic_velocities`, `[world, MuJoCo's body]`."""
        self.kinematic_velocities = carry_contacts(self.native.mjw_model, self.native.mjw_data)

    def report_torques(self) -> None:
        """Also sum the torques of each body's contacts."""
        self.torques = ContactTorques(self.native.mjw_model, self.native.mjw_data)

    def report_pair_details(self) -> None:
        """Also sum the friction and the points of each partner's contacts."""
        shape = (self.model.body_count, len(self.partners))
        self.pair_frictions, self.pair_points = wp.zeros(shape, wp.vec3), wp.zeros(shape, wp.vec4)

    def by_world(self, array: wp.array, axis: str) -> torch.Tensor:
        """A view of one of Newton's flat arrays as `[N, M, ...]`, without what the worlds share."""
        worlds, values = self.model.world_count, wp.to_torch(array)
        count = int((self.model.shape_world.numpy() >= 0).sum()) if axis == "shape" else len(values)
        first = int(np.argmax(self.model.shape_world.numpy() >= 0)) if axis == "shape" else 0
        return values[first : first + count].unflatten(0, (worlds, -1))

    def notify(self, group: str) -> None:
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
        if with_reports and self.contact_forces is not None and (contacts := self.contacts) is not None:
            self.contact_forces.zero_()
            if self.pair_forces is not None:
                self.pair_forces.zero_()
            geometry = [contacts.rigid_contact_shape0, contacts.rigid_contact_shape1, contacts.rigid_contact_normal]
            forces = [self.observables.contact_f, self.model.shape_body, self._shape_partner]
            sums = [self.contact_forces, self.pair_forces]
            wp.launch(
                _sum_contact_forces,
                contacts.rigid_contact_max,
                [contacts.rigid_contact_count, *geometry, *forces, *sums],
            )
            if self.pair_points is not None:
                self._sum_details(contacts, [contacts.rigid_contact_count, *geometry, *forces])

    def _sum_details(self, contacts: newton.Contacts, forces: list[Any]) -> None:
        places = [getattr(contacts, f"rigid_contact_{part}{side}") for side in "01" for part in ("point", "offset")]
        sums = [self.pair_frictions, self.pair_points]
        for each in sums:
            each.zero_()
        wp.launch(_sum_contact_details, contacts.rigid_contact_max, [*forces, *places, self.state.body_q, *sums])

    def reset(self) -> None:
        """Clear the warm start of the worlds in `reset_mask`."""
        self.native.reset(self.state, self.reset_mask, flags=0)
