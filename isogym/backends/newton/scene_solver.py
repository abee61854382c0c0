"""Newton's `SolverMuJoCo`, with the parts of a scene that its builder does not carry."""

from typing import Any

import mujoco
import numpy as np
import warp as wp
from newton.solvers import SolverMuJoCo

from isogym.backends.newton.contact_rules import ContactRules
from isogym.backends.newton.mechanisms import SpecWriter
from isogym.errors import UnsupportedError
from isogym.model import RIGID, SceneModel, pose_vector

_BALL = int(mujoco.mjtJoint.mjJNT_BALL)


@wp.kernel(enable_backward=False)
def _restore_ranges(
    kinds: wp.array[int],
    given_ranges: wp.array[wp.vec2],
    given_forces: wp.array[wp.vec2],
    ranges: wp.array2d[wp.vec2],
    forces: wp.array2d[wp.vec2],
) -> None:
    world, joint = wp.tid()
    forces[world, joint] = given_forces[joint]
    if kinds[joint] == _BALL:
        ranges[world, joint] = given_ranges[joint]


@wp.kernel(enable_backward=False)
def _keep_axes(
    bodies: wp.array[int],
    turns: wp.array[wp.quat],
    newton_body: wp.array2d[int],
    inertias: wp.array[wp.mat33],
    moments: wp.array2d[wp.vec3],
    orientations: wp.array2d[wp.quat],
) -> None:
    """Unless the inertia has been written since, and has other principal axes."""
    world, index = wp.tid()
    body, turn, axes = bodies[index], turns[index], wp.quat_to_matrix(turns[index])
    own = wp.transpose(axes) * inertias[newton_body[world, body]] * axes
    if wp.abs(own[0, 1]) + wp.abs(own[0, 2]) + wp.abs(own[1, 2]) < 1e-5 * wp.trace(own):
        moments[world, body] = wp.get_diag(own)
        orientations[world, body] = wp.quat(turn[3], turn[0], turn[1], turn[2])


def _fluid_options(scene: SceneModel) -> dict[str, Any]:
    fluids = {model.fluid: model.path for model in scene.articulations.values() if model.fluid}
    if len(fluids) > 1:
        raise UnsupportedError(f"Newton has one fluid for a scene, and those of {', '.join(fluids.values())} differ.")
    return dict(vars(next(iter(fluids)))) if fluids else {}


class SceneSolver(SolverMuJoCo):
    """MuJoCo's actuators and tendons are the scene's, in its order."""

    def __init__(self, scene: SceneModel, model: Any, disabled: Any = (), **options: Any) -> None:
        """`disabled` names MuJoCo's flags to turn off."""
        self._scene, self._disabled, self._fluid = scene, disabled, _fluid_options(scene)
        self._given_ranges: list[wp.array] = []
        self._given_axes: list[wp.array] = []
        super().__init__(model, **self._fluid, **options)
        self.equalities = [each.id for each in self._spec_equalities]
        """MuJoCo's index for each of the scene's."""
        if mimics := sorted(set(range(self.mj_model.neq)) - set(self.equalities)):  # Newton takes no compliance
            wp.to_torch(self.mjw_model.eq_solref)[:, mimics, 0] = RIGID.time_constant
            wp.to_torch(self.mjw_model.eq_solimp)[:, mimics, :2] = RIGID.impedance
        paths = [model.shape_label[shape] if shape >= 0 else "" for shape in self.mjc_geom_to_newton_shape.numpy()[0]]
        self._rules = ContactRules(scene, paths, self.mj_model, not self._use_mujoco_contacts)
        self.mjw_model.callback.contactfilter = self._rules
        self._place_by_asset()

    def _place_by_asset(self) -> None:
        """Newton gives each world its own joints, but knows nothing of these."""
        for kind, part, poses in self._writer.placed_by_asset():
            vectors = np.resize([pose_vector(each) for each in poses], (self.mjw_data.nworld, 7))
            for field, values in (("pos", vectors[:, :3]), ("quat", np.roll(vectors[:, 3:], 1, axis=1))):
                target = wp.to_torch(getattr(self.mjw_model, f"{kind}_{field}"))
                target[:, part.id] = target.new_tensor(values)

    def _mujoco_warp_step(self) -> None:
        if not self.mjw_model.opt.run_collision_detection:  # Newton's own contacts pass no filter
            self._rules(self.mjw_model, self.mjw_data)
        super()._mujoco_warp_step()

    def _init_pairs(self, model: Any, spec: Any, shape_mapping: dict[int, str], *others: Any) -> Any:
        self._geoms = {model.shape_label[shape]: name for shape, name in shape_mapping.items()}
        return super()._init_pairs(model, spec, shape_mapping, *others)

    def _init_actuators(self, model: Any, spec: Any, *others: Any) -> int:
        """The last that Newton does to the spec with the names of its bodies at hand."""
        scene, names = self._scene, others[-2]
        self._writer = writer = SpecWriter(scene, spec, [names[body] for body in sorted(names) if body >= 0])
        spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE  # muscles come with their ranges
        for flag in self._disabled:
            spec.option.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}"))
        writer.limit_joints()
        for tendon in scene.tendons:
            writer.add_tendon(tendon)
        self._spec_equalities = [writer.add_equality(each) for each in scene.equalities]
        for actuator in scene.actuators:
            writer.add_actuator(actuator)
        if self._use_mujoco_contacts:
            writer.shape_scenery(self._geoms)
        if scene.contact_pairs:
            writer.add_contact_pairs(self._geoms)
        if self._fluid:
            writer.add_fluid_shapes()
        self._with_axes = [
            (writer.body(articulation, index), body.inertia_axes)
            for articulation, robot in enumerate(scene.articulations.values())
            for index, body in enumerate(robot.bodies)
            if robot.fluid and body.inertia_axes is not None
        ]
        return super()._init_actuators(model, spec, *others)

    def _update_tendon_limit_gains(self) -> None:
        """Newton knows nothing of the tendons, whose limits need no conversion."""

    def _update_joint_dof_force_properties(self) -> None:
        """Newton would give each joint a symmetric range of force, and a ball the range of its first axis."""
        super()._update_joint_dof_force_properties()
        given, live = self.mj_model, self.mjw_model
        if given.nu or given.jnt_actgravcomp.any() or given.jnt_limited[given.jnt_type == _BALL].any():
            self._given_ranges = self._given_ranges or [
                wp.array(each, wp.vec2, device=self.device) for each in (given.jnt_range, given.jnt_actfrcrange)
            ]
            arrays = [live.jnt_type, *self._given_ranges, live.jnt_range, live.jnt_actfrcrange]
            wp.launch(_restore_ranges, live.jnt_range.shape, arrays, device=self.device)

    def _update_model_inertial_properties(self) -> None:
        """Newton would choose principal axes of its own, and a fluid's drag depends on them."""
        super()._update_model_inertial_properties()
        if not self._with_axes:
            return
        if not self._given_axes:
            turns = [pose_vector(np.pad(axes, (0, 1)))[3:] for _, axes in self._with_axes]
            self._given_axes = [
                wp.array([body.id for body, _ in self._with_axes], int, device=self.device),
                wp.array(turns, wp.quat, device=self.device),
            ]
        live, known = self.mjw_model, [*self._given_axes, self.mjc_body_to_newton, self.model.body_inertia]
        threads = self.mjw_data.nworld, len(self._with_axes)
        wp.launch(_keep_axes, threads, [*known, live.body_inertia, live.body_iquat], device=self.device)
