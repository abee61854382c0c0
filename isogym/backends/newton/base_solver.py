"""What a robot needs of any of Newton's rigid solvers, and the sums of contacts that sensors read."""

import abc
from typing import TYPE_CHECKING

import newton
import numpy as np
import torch
import warp as wp
from newton.solvers import SolverBase

from isogym.backends.newton.backend import NewtonBackend

if TYPE_CHECKING:
    from isogym.backends.newton.torques import ContactTorques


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


class BaseSolver(abc.ABC):
    """One of Newton's solvers, `native`, with the arrays that robots bind to. A subclass sets those declared here."""

    native: SolverBase
    observables: SolverBase.Observables
    contacts: newton.Contacts
    bodies: np.ndarray
    """The solver's own index for each of a world's bodies."""
    start_wxyz: wp.array
    """`[world, solver's body]`: orientations at the start of the last step, which is when its forces were computed."""

    # These stay None where the solver lacks them, or nothing needs them.
    shape_restitution: wp.array | None = None
    pair_frictions: wp.array | None = None
    pair_points: wp.array | None = None
    kinematic_velocities: wp.array | None = None
    torques: "ContactTorques | None" = None

    def __init__(self, backend: NewtonBackend, sums_contacts: bool, partners: list[str]) -> None:
        """`partners` are the paths of the bodies, or the ground, whose contacts are summed apart."""
        self.model, self.state, self.control = backend.model, backend.state, backend.control
        self.partners = partners
        self.pair_forces = wp.zeros((self.model.body_count, len(partners)), wp.vec3) if partners else None
        self.contact_forces = wp.zeros(self.model.body_count, wp.spatial_vector) if sums_contacts else None
        bodies, numbers = self.model.shape_body.numpy(), {path: index for index, path in enumerate(partners)}
        of_bodies = np.array([numbers.get(label, -1) for label in self.model.body_label])
        ground = numbers.get(self.model.shape_label[int(bodies.argmin())], -1) if partners else -1
        self._shape_partner = wp.array(np.where(bodies < 0, ground, of_bodies[bodies]), int)
        self.reset_mask = wp.zeros(self.model.world_count + 1, wp.bool)
        self.own_armature = self.model.joint_armature
        self.added_armature, self.inverse_inertia = (wp.zeros_like(self.own_armature) for _ in range(2))
        """For `SteadyDrives`, by Newton's degrees of freedom."""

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

    def warm_up(self, dt: float) -> None:
        """Compile all that a step can launch, before any of it is captured."""
        self.step(dt, with_reports=True)
        self.reset()

    @abc.abstractmethod
    def step(self, dt: float, with_reports: bool) -> None:
        """Advance `state` in place. `with_reports` also fills the contact sums and the joints' wrenches."""

    def sum_contacts(self) -> None:
        """Add up the last step's contacts for each body, and for each of its partners."""
        if self.contact_forces is None:
            return
        contacts, sums = self.contacts, [self.contact_forces, self.pair_forces, self.pair_frictions, self.pair_points]
        for each in sums:
            if each is not None:
                each.zero_()
        shapes = [contacts.rigid_contact_count, contacts.rigid_contact_shape0, contacts.rigid_contact_shape1]
        forces = [contacts.rigid_contact_normal, self.observables.contact_f, self.model.shape_body, self._shape_partner]
        wp.launch(_sum_contact_forces, contacts.rigid_contact_max, [*shapes, *forces, *sums[:2]])
        if self.pair_points is not None:
            places = [getattr(contacts, f"rigid_contact_{part}{side}") for side in "01" for part in ("point", "offset")]
            details = [*places, self.state.body_q, *sums[2:]]
            wp.launch(_sum_contact_details, contacts.rigid_contact_max, [*shapes, *forces, *details])

    def reset(self) -> None:
        """Clear what the solver remembers of the worlds in `reset_mask`, such as a warm start."""
        self.native.reset(self.state, self.reset_mask, flags=0)
