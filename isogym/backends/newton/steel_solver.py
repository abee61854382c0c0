"""Newton's `SolverSteel`, with isogym's rules for friction and restitution."""

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverBase, SolverSteel

from isogym.assets.materials import combine
from isogym.backends.newton.backend import NewtonBackend
from isogym.backends.newton.base_solver import BaseSolver
from isogym.backends.newton.cfg import NewtonSteelCfg
from isogym.math.device import quat_from_rotation_vector
from isogym.model import COMBINE_MODES, SceneModel
from isogym.sim import Simulation

_CHANGES = (
    newton.ModelFlags.BODY_INERTIAL_PROPERTIES
    | newton.ModelFlags.JOINT_DOF_INERTIAL_PROPERTIES
    | newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES
)
"""What Steel keeps copies of. The armature changes at each step, and the rest costs too little to be worth a check."""
_BRAKE = wp.constant(1e9)
"""The damping of the drive that stands for a joint's dry friction."""
_LIMIT_REACH = 1.0
"""How near to its limit a joint gets a row for it, m or rad."""
_ROWS_A_JOINT = 4
"""Two limits, dry friction and a mimic."""


@wp.struct
class _Materials:
    """By shape."""

    friction: wp.array[float]
    restitution: wp.array[float]
    modes: wp.array[wp.vec2i]
    """For friction and for restitution: an index into `COMBINE_MODES`, or -1."""


@wp.kernel(enable_backward=False)
def _apply_materials(
    count: wp.array[int],
    first_shape: wp.array[int],
    second_shape: wp.array[int],
    worlds: wp.array[int],
    slots: wp.array[int],
    sizes: wp.array[int],
    families: wp.array[int],
    materials: _Materials,
    family: int,
    row_friction: wp.array2d[float],
    row_rebound: wp.array2d[float],
) -> None:
    """A contact's normal row comes first, and its rebound is that of a restitution of 1."""
    contact = wp.tid()
    if contact < count[0] and families[contact] == family and slots[contact] >= 0:
        first, second, world, slot = first_shape[contact], second_shape[contact], worlds[contact], slots[contact]
        modes = wp.max(materials.modes[first], materials.modes[second])
        for row in range(slot, slot + sizes[contact]):
            row_friction[world, row] = combine(modes[0], materials.friction[first], materials.friction[second])
        restitution = combine(modes[1], materials.restitution[first], materials.restitution[second])
        row_rebound[world, slot] = row_rebound[world, slot] * restitution


@wp.kernel(enable_backward=False)
def _prepare_joints(
    own: wp.array[float],
    added: wp.array[float],
    friction: wp.array[float],
    armature: wp.array[float],
    drive_damping: wp.array[float],
    drive_limit: wp.array[float],
) -> None:
    """Steel's dry friction runs only on CUDA. A drive toward zero speed, limited to that friction, is the same row."""
    dof = wp.tid()
    armature[dof] = own[dof] + added[dof]
    drive_damping[dof] = wp.where(friction[dof] > 0.0, _BRAKE, 0.0)
    drive_limit[dof] = friction[dof]


@wp.kernel(enable_backward=False)
def _keep_orientations(poses: wp.array[wp.transform], wxyz: wp.array2d[wp.quat]) -> None:
    world, body = wp.tid()
    turn = poses[world * wxyz.shape[1] + body].q
    wxyz[world, body] = wp.quat(turn[3], turn[0], turn[1], turn[2])


@wp.func(inline=True)
def _triple(values: wp.array[float], first: int) -> wp.vec3:
    return wp.vec3(values[first], values[first + 1], values[first + 2])


@wp.kernel(enable_backward=False)
def _advance_roots_at_origins(
    roots: wp.array[wp.vec3i],
    centres: wp.array[wp.vec3],
    start_q: wp.array[float],
    start_qd: wp.array[float],
    dt: float,
    end_q: wp.array[float],
    end_qd: wp.array[float],
) -> None:
    """Steel takes a root's Euler step at its centre of mass. `fused` and MuJoCo take a robot's at its root's origin.

    With r the arm between the two and w the spin, their accelerations differ by w' x r + w x (w x r), so the steps
    differ in the order of dt². They also turn the root by exactly its spin times dt, which Steel does to first order.
    `roots` has each one's body, and where its coordinates and its velocities begin.
    """
    root = roots[wp.tid()]
    centre, q, qd = centres[root[0]], root[1], root[2]
    spin, end_spin = _triple(start_qd, qd + 3), _triple(end_qd, qd + 3)
    turn = wp.quat(_triple(start_q, q + 3), start_q[q + 6])
    end_turn = wp.normalize(quat_from_rotation_vector(end_spin * dt) * turn)
    arm, end_arm = wp.quat_rotate(turn, centre), wp.quat_rotate(end_turn, centre)
    at_origin = _triple(end_qd, qd) - wp.cross(end_spin, arm) - dt * wp.cross(spin, wp.cross(spin, arm))
    at_centre = at_origin + wp.cross(end_spin, end_arm)
    for axis in range(3):
        end_q[q + axis] = start_q[q + axis] + dt * at_origin[axis]
        end_qd[qd + axis] = at_centre[axis]
    for part in range(4):
        end_q[q + 3 + part] = end_turn[part]


def _roots_of_robots(model: newton.Model) -> wp.array:
    """The floating roots that carry other links. A lone body's step is best taken at its centre of mass."""
    starts = model.articulation_start.numpy()
    joints = starts[:-1][(model.joint_type.numpy()[starts[:-1]] == newton.JointType.FREE) & (np.diff(starts) > 1)]
    columns = (model.joint_child, model.joint_q_start, model.joint_qd_start)
    return wp.array(np.stack([each.numpy()[joints] for each in columns], axis=1), wp.vec3i)


class _Steel(SolverSteel):
    """Steel takes the mean of two surfaces' values, so each contact's rows get isogym's before they are solved."""

    materials: _Materials

    def _stage4_build_rows(
        self,
        state_in: newton.State,
        state_aug: SolverSteel,
        control: newton.Control,
        contacts: newton.Contacts,
        dt: float,
    ) -> None:
        super()._stage4_build_rows(state_in, state_aug, control, contacts, dt)
        found = [contacts.rigid_contact_count, contacts.rigid_contact_shape0, contacts.rigid_contact_shape1]
        places = [self._contact_world, self._contact_slot, self._contact_slots_needed, self._contact_path]
        families = [(self._row_mu, self._row_rebound_velocity)]  # Steel keeps the rows of lone bodies apart
        families += [(self._mf_row_mu, self._mf_row_rebound_velocity)] if self._has_free_rigid_bodies else []
        for family, rows in enumerate(families):
            wp.launch(_apply_materials, contacts.rigid_contact_max, [*found, *places, self.materials, family, *rows])


def _materials(model: newton.Model, scene: SceneModel) -> _Materials:
    surfaces, materials = {each.path: each for each in scene.surfaces()}, _Materials()
    of_shapes = [surfaces.get(label) for label in model.shape_label]  # one that is only drawn has none
    modes = [each.combine_modes if each else (None, None) for each in of_shapes]
    materials.modes = wp.array([[COMBINE_MODES.index(mode) if mode else -1 for mode in own] for own in modes], wp.vec2i)
    materials.restitution = wp.array([each.restitution if each else 0.0 for each in of_shapes], float)
    materials.friction = model.shape_material_mu
    return materials


class SteelSolver(BaseSolver):
    """It keeps nothing from one step to the next: friction has no anchors, and the solve no warm start."""

    def __init__(
        self,
        backend: NewtonBackend,
        sim: Simulation,
        cfg: NewtonSteelCfg,
        room: int,
        contacts: bool,
        wrenches: bool,
        partners: list[str],
    ) -> None:
        """`room` is for the contacts of one env."""
        super().__init__(backend, contacts, partners)
        model, worlds = self.model, self.model.world_count
        self._materials = _materials(model, sim.model)
        self.own_armature, self.shape_restitution = wp.clone(model.joint_armature), self._materials.restitution
        self._roots = _roots_of_robots(model)
        self.bodies = np.arange(model.body_count // worlds)
        self.start_wxyz = wp.zeros((worlds, len(self.bodies)), wp.quat)
        model.shape_gap.fill_(cfg.contact_offset / 2)
        model.shape_margin.zero_()
        model.shape_material_friction_mode.fill_(int(newton.ShapeFrictionMode.SLIDING))
        self._pipeline = newton.CollisionPipeline(model, rigid_contact_max=room * worlds, verify_buffers=False)
        self.contacts, self._end = self._pipeline.contacts(), model.state()
        self.native = self._new_native(cfg, room, sim.cfg.deterministic)
        kinds = SolverBase.ObservableKind
        wanted = {kinds.CONTACT_F: contacts, kinds.BODY_PARENT_F: wrenches}
        self.observables = self.native.observables({kind for kind in wanted if wanted[kind]}, contacts=self.contacts)

    def _new_native(self, cfg: NewtonSteelCfg, room: int, deterministic: bool) -> SolverBase:
        model = self.model
        model.shape_material_restitution.fill_(1.0)
        model.joint_target_kd.fill_(1.0)  # Steel makes room for drives' rows only if it starts with some
        model.steel.rigid_body_angular_damping.zero_()
        native = _Steel(
            model,
            iterations=cfg.iterations,
            restitution_velocity_threshold=cfg.bounce_threshold_velocity,
            enable_joint_limits=True,
            joint_limit_activation_gap=_LIMIT_REACH,
            drive_mode="rows",
            friction_anchor_beta=0.0,
            articulation_constraint_max=3 * room + _ROWS_A_JOINT * (model.joint_dof_count // model.world_count),
            free_body_constraint_max=3 * room,
            warn_constraint_overflow=False,  # it would only print
            deterministic=wp.DeterministicMode.RUN_TO_RUN if deterministic else None,
        )
        native.materials = self._materials
        self.overflow = native.constraint_overflow
        """By world, whether it has dropped rows or contacts."""
        return native

    def step(self, dt: float, with_reports: bool) -> None:
        model, state = self.model, self.state
        newton.eval_fk(model, state.joint_q, state.joint_qd, state)
        self._pipeline.collide(state, self.contacts)
        self._advance(dt, self.observables if with_reports else None)
        if with_reports:
            wp.launch(_keep_orientations, self.start_wxyz.shape, [state.body_q, self.start_wxyz])
            self.sum_contacts()
        for name in ("joint_q", "joint_qd", "body_q", "body_qd"):
            wp.copy(getattr(state, name), getattr(self._end, name))

    def _advance(self, dt: float, observables: SolverBase.Observables | None) -> None:
        """From `state` to `_end`."""
        model = self.model
        given = [self.own_armature, self.added_armature, model.joint_friction]
        taken = [model.joint_armature, model.joint_target_kd, model.joint_effort_limit]
        wp.launch(_prepare_joints, model.joint_dof_count, [*given, *taken])
        self.native.notify_model_changed(_CHANGES)
        self.native.step(self.state, self._end, self.control, self.contacts, dt, observables=observables)
        before, after = ([each.joint_q, each.joint_qd] for each in (self.state, self._end))
        wp.launch(_advance_roots_at_origins, len(self._roots), [self._roots, model.body_com, *before, dt, *after])
