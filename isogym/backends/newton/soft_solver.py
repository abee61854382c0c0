"""Newton's VBD, on a model of its own in which the rigid bodies only follow the poses that they are given."""

from typing import Any

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverVBD

from isogym.backends.newton.builder import add_collider
from isogym.backends.newton.cfg import NewtonVbdCfg
from isogym.backends.newton.visuals import add_ground
from isogym.backends.newton.worlds import add_worlds
from isogym.errors import UnsupportedError
from isogym.model import Deformable, SceneModel

FREE = int(newton.ParticleFlags.ACTIVE)
PINNED = FREE | int(newton.ParticleFlags.KINEMATIC)
_CONTACT_GAP = 0.005
_CONTACTS_A_NODE = 8


def _add_deformable(builder: newton.ModelBuilder, soft: Deformable) -> None:
    modulus, ratio = soft.youngs_modulus, soft.poissons_ratio
    shear = modulus / (2 * (1 + ratio))
    placed = {"pos": wp.vec3(), "rot": wp.quat_identity(), "scale": 1.0, "vel": wp.vec3()}
    common = placed | {"vertices": [wp.vec3(*each) for each in soft.points], "particle_radius": soft.thickness / 2}
    if len(soft.tetrahedra):
        lame = {"k_mu": shear, "k_lambda": 2 * shear * ratio / (1 - 2 * ratio), "k_damp": soft.damping * shear}
        indices = soft.tetrahedra.ravel().tolist()
        builder.add_soft_mesh(indices=indices, density=soft.density, add_surface_mesh_edges=False, **lame, **common)
    else:  # plane stress, and a thin plate's bending
        sheet, bending = shear * soft.thickness, modulus * soft.thickness**3 / (12 * (1 - ratio**2))
        edge = np.linalg.norm(np.subtract(*soft.points[soft.triangles[:, :2].T]), axis=1).mean()
        stretch = {"tri_ke": sheet, "tri_ka": 2 * sheet * ratio / (1 - ratio), "tri_kd": soft.damping * sheet}
        bend = {"edge_ke": bending / edge, "edge_kd": soft.damping * bending / edge}
        indices = soft.triangles.ravel().tolist()
        builder.add_cloth_mesh(indices=indices, density=soft.density * soft.thickness, **stretch, **bend, **common)


def _build(scene: SceneModel, worlds: int, cfg: NewtonVbdCfg) -> Any:
    if varied := [robot.path for robot in scene.articulations.values() if robot.alternatives]:
        raise UnsupportedError(f"A scene with deformable objects takes no MultiAssetCfg, and {varied[0]} has one.")
    one, every = newton.ModelBuilder(), newton.ModelBuilder()
    # VBD takes the geometric mean of two frictions. With the nodes' at 1, a shape's is the square of the contact's.
    friction = max(each.friction for each in scene.deformables.values())
    shape = newton.ModelBuilder.ShapeConfig(density=0.0, ke=cfg.contact_stiffness, kd=0.0, has_shape_collision=False)
    for robot in scene.articulations.values():
        bodies = [one.add_body(label=body.path, mass=1.0, inertia=wp.diag(wp.vec3(1.0))) for body in robot.bodies]
        for each in robot.shapes:
            add_collider(one, each, bodies[each.body], cfg=shape)
    for soft in scene.deformables.values():
        _add_deformable(one, soft)
    one.color(include_bending=True)
    add_worlds(every, one, scene, worlds)
    if scene.ground:
        shape.mu = max(friction, scene.ground.friction) ** 2
        add_ground(every, scene.ground, cfg=shape)
    model = every.finalize()
    model.soft_contact_ke, model.soft_contact_kd, model.soft_contact_mu = cfg.contact_stiffness, 0.0, 1.0
    return model


@wp.kernel(enable_backward=False)
def _between(
    start: wp.array[wp.transform], end: wp.array[wp.transform], share: float, out: wp.array[wp.transform]
) -> None:
    body = wp.tid()
    turn = wp.normalize(
        start[body].q * (1.0 - share) + end[body].q * (share * wp.sign(wp.dot(start[body].q, end[body].q)))
    )
    out[body] = wp.transform(wp.lerp(start[body].p, end[body].p, share), turn)


@wp.kernel(enable_backward=False)
def _sum_reactions(
    count: wp.array[int],
    shapes: wp.array[int],
    first: int,
    wrenches: wp.array[wp.spatial_vector],
    shape_body: wp.array[int],
    share: float,
    sums: wp.array[wp.spatial_vector],
    overflows: wp.array[int],
) -> None:
    contact = wp.tid()
    if contact == 0 and count[0] > shapes.shape[0]:
        overflows[0] = 1
    if contact < count[0] and shape_body[shapes[contact]] >= 0:
        wp.atomic_add(sums, shape_body[shapes[contact]], wrenches[first + contact] * share)


class SoftSolver:
    def __init__(self, scene: SceneModel, worlds: int, cfg: NewtonVbdCfg, overflows: wp.array) -> None:
        self.model = model = _build(scene, worlds, cfg)
        self._substeps, self._overflows = cfg.soft_substeps, overflows
        capacity = {"rigid_contact_max": 0, "soft_contact_max": _CONTACTS_A_NODE * model.particle_count}
        self._pipeline = newton.CollisionPipeline(model, soft_contact_gap=_CONTACT_GAP, **capacity)
        self._contacts = self._pipeline.contacts()
        self.native = SolverVBD(model, iterations=cfg.soft_iterations, integrate_with_external_rigid_solver=True)
        self._observables = self.native.observables({SolverVBD.ObservableKind.CONTACT_F}, contacts=self._contacts)
        self.state, self._next, self.control = model.state(), model.state(), model.control()
        self.start, self.end = (wp.zeros(model.body_count, wp.transform) for _ in range(2))
        """The rigid bodies' poses, before and after their step."""
        self.reactions = wp.zeros(model.body_count, wp.spatial_vector)
        """On each, about its origin: the mean over the last step."""

    def step(self, dt: float) -> None:
        contacts, count, bodies = self._contacts, self._substeps, self.model.body_count
        self.reactions.zero_()
        for substep in range(count):
            for state, share in ((self.state, substep / count), (self._next, (substep + 1) / count)) if bodies else ():
                wp.launch(_between, bodies, [self.start, self.end, share, state.body_q])
            self._pipeline.collide(self.state, contacts)
            self.native.step(self.state, self._next, self.control, contacts, dt / count, observables=self._observables)
            wp.copy(self.state.particle_q, self._next.particle_q)
            wp.copy(self.state.particle_qd, self._next.particle_qd)
            listed = [contacts.soft_contact_count, contacts.soft_contact_shape, contacts.rigid_contact_max]
            sums = [self._observables.contact_f, self.model.shape_body, 1 / count, self.reactions, self._overflows]
            wp.launch(_sum_reactions, contacts.soft_contact_max, [*listed, *sums])
