"""An action that sets the joint efforts which give one frame of an arm a wanted motion and wrench (Khatib, 1987)."""

from typing import Any, Literal

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.frames import one_frame
from isogym.assets.joint_space import JointSpace, make_joint_space, update_joint_space
from isogym.assets.kinematics import Tree, motion_in_root
from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_non_negative, require_positive, require_range, require_vector
from isogym.envs.mdp.inverse_kinematics import solve_positive
from isogym.envs.mdp.joint_actions import OnJoints, OnJointsCfg
from isogym.errors import ConfigError, unknown_name
from isogym.math.device import quat_from_rotation_vector, rotation_vector_from_quat
from isogym.sensors import OffsetCfg
from isogym.sim import ProxyArray
from isogym.sim.arrays import struct_fields

__all__ = ["OperationalSpaceControllerActionCfg", "OperationalSpaceControllerCfg"]

_SIZES = {"pose_abs": 7, "pose_rel": 6, "wrench_abs": 6, "stiffness": 6, "damping_ratio": 6}
_GAINS = {"fixed": [], "variable_kp": ["stiffness"], "variable": ["stiffness", "damping_ratio"]}


@configclass
class OperationalSpaceControllerCfg:
    """The targets and gains of an operational-space controller.

    A field with six values has them for the root's X, Y and Z axes, and then for rotations about those.
    """

    target_types: list[str] = ["pose_rel"]
    """The parts of the action, in order: at most one pose, and one wrench.

    "pose_abs" is a position and an xyzw quaternion, "pose_rel" a move and a rotation vector from the present pose, and
    "wrench_abs" a force and a torque.
    """
    motion_control_axes_task: tuple[int, ...] = (1, 1, 1, 1, 1, 1)
    """1 for each axis on which the pose is controlled, and 0 for the rest."""
    contact_wrench_control_axes_task: tuple[int, ...] = (0, 0, 0, 0, 0, 0)
    """1 for each axis on which the frame exerts the target wrench, and 0 for the rest."""
    inertial_dynamics_decoupling: bool = True
    """Whether the gains give accelerations, whatever the arm's inertia. Otherwise they give forces and torques."""
    gravity_compensation: bool = True
    """Add the efforts that hold the arm against gravity."""
    impedance_mode: Literal["fixed", "variable_kp", "variable"] = "fixed"
    """With "variable_kp" the action ends with six stiffnesses, and with "variable" six damping ratios follow."""
    motion_stiffness_task: float | tuple[float, ...] = 100.0
    """The stiffness in "fixed" mode: 1/s² with decoupling, and otherwise N/m and N m/rad."""
    motion_damping_ratio_task: float | tuple[float, ...] = 1.0
    """The damping is `2 * ratio * sqrt(stiffness)`. With decoupling, 1 is critical damping."""
    motion_stiffness_limits_task: tuple[float, float] = (0.0, 1000.0)
    """The bounds on a stiffness that the action gives."""
    motion_damping_ratio_limits_task: tuple[float, float] = (0.0, 100.0)
    """The bounds on a damping ratio that the action gives."""
    nullspace_control: Literal["none", "position"] = "none"
    """With "position", the joints are drawn to their defaults by motions that leave the controlled axes still."""
    nullspace_stiffness: float = 10.0
    """The stiffness of that pull, 1/s²."""
    nullspace_damping_ratio: float = 1.0
    """The damping ratio of that pull. 1 is critical damping."""
    singularity_damping: float = 1e-4
    """The share by which each axis's inverse inertia is raised, which bounds the efforts of a stretched arm."""

    def check(self) -> None:
        for kind in self.target_types:
            if kind not in (kinds := ("pose_abs", "pose_rel", "wrench_abs")):
                raise unknown_name("target type", kind, kinds)
        if not 0 < len(self.target_types) == len({kind.partition("_")[0] for kind in self.target_types}):
            raise ConfigError(f"target_types takes a pose, a wrench, or one of each; got {self.target_types}.")
        for name in ("motion_control_axes_task", "contact_wrench_control_axes_task"):
            require_vector(6, **{name: getattr(self, name)})
            if set(getattr(self, name)) - {0, 1}:
                raise ConfigError(f"{name} takes only 0 and 1; got {getattr(self, name)}.")
        if ("wrench_abs" in self.target_types) != any(self.contact_wrench_control_axes_task):
            raise ConfigError('contact_wrench_control_axes_task names axes exactly if "wrench_abs" is a target type.')
        for name in ("motion_stiffness_task", "motion_damping_ratio_task"):
            values = getattr(self, name)
            require_vector(6, **{name: (values,) * 6 if isinstance(values, int | float) else values})
            require_non_negative(**{name: values if isinstance(values, int | float) else min(values)})
        for name in ("motion_stiffness_limits_task", "motion_damping_ratio_limits_task"):
            require_range(**{name: getattr(self, name)})
            require_non_negative(**{name: getattr(self, name)[0]})
        require_non_negative(
            nullspace_stiffness=self.nullspace_stiffness, nullspace_damping_ratio=self.nullspace_damping_ratio
        )
        require_positive(singularity_damping=self.singularity_damping)


@configclass
class OperationalSpaceControllerActionCfg(OnJointsCfg):
    """An action that sets a pose, a wrench or both for one frame of an arm, in the root's frame.

    The controller sets the joints' effort targets at each physics step, so give their drives no gains.
    """

    class_type = f"{__name__}:OperationalSpaceControllerAction"
    body_name: str = MISSING
    """The body, site or merged link to control."""
    body_offset: OffsetCfg = OffsetCfg()
    """The controlled frame within that one, such as a tool's tip."""
    controller_cfg: OperationalSpaceControllerCfg = OperationalSpaceControllerCfg()
    """The parts of the action, and the gains."""
    position_scale: float = 1.0
    """The metres for an action of 1."""
    orientation_scale: float = 1.0
    """The radians of a rotation vector for an action of 1. A quaternion is normalised after it."""
    wrench_scale: float = 1.0
    """The N or N m for an action of 1."""
    stiffness_scale: float = 1.0
    """The stiffness for an action of 1."""
    damping_ratio_scale: float = 1.0
    """The damping ratio for an action of 1."""


@wp.struct
class Controller:
    first: int
    pose_abs: int
    """This and the next four say where that part of the action starts, or are -1."""
    pose_rel: int
    wrench_abs: int
    stiffness: int
    damping_ratio: int
    body: int
    offset: wp.transform
    joints: wp.array[int]
    motion_axes: wp.spatial_vector
    wrench_axes: wp.spatial_vector
    decouples: bool
    lifts: bool
    has_posture: bool

    clip: wp.array[float]
    scale: wp.array[float]
    fixed_stiffness: wp.array[float]
    fixed_ratio: wp.array[float]
    limits: wp.array[float]
    """Of the stiffness, then of the damping ratio."""
    posture_gains: wp.array[float]
    singularity_damping: wp.array[float]

    goal: wp.array[wp.transform]
    push: wp.array[wp.spatial_vector]
    spring: wp.array[wp.spatial_vector]
    damper: wp.array[wp.spatial_vector]
    jacobian: wp.array2d[wp.spatial_vector]
    """A column for each of `joints`."""
    factor: wp.array3d[float]
    """L, where L Lᵀ is those joints' mass matrix."""
    whitened: wp.array2d[wp.spatial_vector]
    """L⁻¹ Jᵀ, on the controlled axes."""
    posture: wp.array2d[float]
    """The joints' wanted accelerations."""


@wp.func(inline=True)
def _value(env: int, actions: wp.array2d[float], own: Controller, column: int) -> float:
    return own.scale[column] * wp.clamp(actions[env, own.first + column], own.clip[0], own.clip[1])


@wp.func(inline=True)
def _six_values(env: int, actions: wp.array2d[float], own: Controller, first: int) -> wp.spatial_vector:
    values = wp.spatial_vector()
    if first >= 0:
        for axis in range(6):
            values[axis] = _value(env, actions, own, first + axis)
    return values


@wp.func(inline=True)
def _set_goal(env: int, actions: wp.array2d[float], robot: ArticulationState, tree: Tree, own: Controller) -> None:
    values = _six_values(env, actions, own, wp.max(own.pose_abs, own.pose_rel))
    move, turn = wp.spatial_top(values), wp.spatial_bottom(values)
    if own.pose_abs >= 0:
        own.goal[env] = wp.transform(move, wp.normalize(wp.quat(turn, _value(env, actions, own, own.pose_abs + 6))))
    else:
        pose = motion_in_root(env, robot, tree, own.body, own.offset, -1).pose
        own.goal[env] = wp.transform(pose.p + move, quat_from_rotation_vector(turn) * pose.q)
    own.push[env] = wp.cw_mul(own.wrench_axes, _six_values(env, actions, own, own.wrench_abs))
    spring, damper = _six_values(env, actions, own, own.stiffness), _six_values(env, actions, own, own.damping_ratio)
    for axis in range(6):
        given = wp.clamp(spring[axis], own.limits[0], own.limits[1])
        spring[axis] = wp.where(own.stiffness < 0, own.fixed_stiffness[axis], given)
        given = wp.clamp(damper[axis], own.limits[2], own.limits[3])
        damper[axis] = 2.0 * wp.sqrt(spring[axis]) * wp.where(own.damping_ratio < 0, own.fixed_ratio[axis], given)
    own.spring[env] = spring
    own.damper[env] = damper


@wp.func(inline=True)
def _mobility(env: int, space: JointSpace, own: Controller, roots: int) -> wp.spatial_matrix:
    """J M⁻¹ Jᵀ, by Cholesky. An axis that is not controlled gets a row of the identity."""
    mobility = wp.spatial_matrix()
    for row in range(own.joints.shape[0]):
        rest = wp.cw_mul(own.motion_axes, own.jacobian[env, row])
        for column in range(row + 1):
            entry = space.mass_matrix[env, roots + own.joints[row], roots + own.joints[column]]
            for each in range(column):
                entry -= own.factor[env, row, each] * own.factor[env, column, each]
            if column < row:
                own.factor[env, row, column] = entry / own.factor[env, column, column]
                rest -= own.whitened[env, column] * own.factor[env, row, column]
            else:
                own.factor[env, row, row] = wp.sqrt(wp.max(entry, 1e-12))
        own.whitened[env, row] = rest / own.factor[env, row, row]
        mobility += wp.outer(own.whitened[env, row], own.whitened[env, row])
    # The least mobility is for an axis along which the joints cannot move the frame at all.
    least = own.singularity_damping[0] * 1e-5 * wp.trace(mobility) + 1e-12
    for axis in range(6):
        raised = mobility[axis, axis] * (1.0 + own.singularity_damping[0]) + least
        mobility[axis, axis] = raised + 1.0 - own.motion_axes[axis]
    return mobility


@wp.func(inline=True)
def _set_efforts(env: int, robot: ArticulationState, tree: Tree, space: JointSpace, own: Controller) -> None:
    """With J the frame's Jacobian, M the mass matrix and Λ = (J M⁻¹ Jᵀ)⁻¹ the inertia that the frame feels,

        effort = Jᵀ (push + Λ (pull - J posture)) + M posture + gravity.

    `pull` is the spring and damper's acceleration, and `posture` the joints'. Taking J posture off the pull keeps the
    posture in the null space. Without decoupling, `pull` is a wrench and joins `push`.
    """
    roots, count = space.axes.shape[1] - robot.joint_pos.shape[1], own.joints.shape[0]
    frame, goal = motion_in_root(env, robot, tree, own.body, own.offset, -1), own.goal[env]
    turn = rotation_vector_from_quat(goal.q * wp.quat_inverse(frame.pose.q))
    pull = wp.cw_mul(own.spring[env], wp.spatial_vector(goal.p - frame.pose.p, turn))
    pull = wp.cw_mul(own.motion_axes, pull - wp.cw_mul(own.damper[env], wp.spatial_vector(frame.velocity, frame.spin)))
    lacking = wp.where(own.decouples, pull, wp.spatial_vector())
    for index in range(count):
        joint = own.joints[index]
        motion = motion_in_root(env, robot, tree, own.body, own.offset, joint)
        own.jacobian[env, index] = wp.spatial_vector(motion.velocity, motion.spin)
        if own.has_posture:
            rate = wp.sqrt(own.posture_gains[0])
            spring = rate * (robot.default_joint_pos[env, joint] - robot.joint_pos[env, joint])
            own.posture[env, index] = rate * (spring - 2.0 * own.posture_gains[1] * robot.joint_vel[env, joint])
            lacking -= wp.cw_mul(own.motion_axes, own.jacobian[env, index]) * own.posture[env, index]
    wrench = own.push[env] + wp.where(own.decouples, wp.spatial_vector(), pull)
    if own.decouples or own.has_posture:
        wrench += solve_positive(_mobility(env, space, own, roots), lacking)
    for index in range(count):
        row = roots + own.joints[index]
        effort = wp.dot(own.jacobian[env, index], wrench)
        if own.has_posture:
            for other in range(count):
                effort += space.mass_matrix[env, row, roots + own.joints[other]] * own.posture[env, other]
        if own.lifts:
            effort += space.gravity_compensation_forces[env, row]
        robot.joint_effort_target[env, own.joints[index]] = effort


class OperationalSpaceControllerAction(OnJoints):
    applies_at_each_physics_step = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        cfg, control, count = self.cfg, self.cfg.controller_cfg, len(self.ids)
        self._own = own = Controller()
        self._parts, self.size = [*control.target_types, *_GAINS[control.impedance_mode]], 0
        for part in _SIZES:
            setattr(own, part, -1)
        for part in self._parts:
            setattr(own, part, self.size)
            self.size += _SIZES[part]
        own.body, mount = one_frame(self.sim, self.asset.model, cfg.body_name).on_tree(self.sim)
        own.first, own.joints, own.clip = self.first, self.joints, self.clip
        own.offset = mount * cfg.body_offset.transform()
        has_pose = max(own.pose_abs, own.pose_rel) >= 0
        own.motion_axes = wp.spatial_vector(*(float(has_pose and each) for each in control.motion_control_axes_task))
        own.wrench_axes = wp.spatial_vector(*map(float, control.contact_wrench_control_axes_task))
        own.decouples, own.lifts = control.inertial_dynamics_decoupling, control.gravity_compensation
        own.has_posture = control.nullspace_control == "position"
        own.scale = self.live.view(f"{self.path}'s scales", self.size, self._scales)
        for name, size, fields in (
            ("fixed_stiffness", 6, ["motion_stiffness_task"]),
            ("fixed_ratio", 6, ["motion_damping_ratio_task"]),
            ("limits", 4, ["motion_stiffness_limits_task", "motion_damping_ratio_limits_task"]),
            ("posture_gains", 2, ["nullspace_stiffness", "nullspace_damping_ratio"]),
            ("singularity_damping", 1, ["singularity_damping"]),
        ):
            setattr(own, name, self._live_setting(size, fields))
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("goal", "push", "spring", "damper"), ())
        shapes |= {"jacobian": (count,), "whitened": (count,), "posture": (count,), "factor": (count, count)}
        for name, shape in shapes.items():
            setattr(own, name, self.sim.zeros(*shape, dtype=struct_fields(Controller)[name].dtype).warp)
        self._space, _ = make_joint_space(self.sim, self.asset.model)

    def _live_setting(self, size: int, fields: list[str]) -> wp.array:
        def read() -> Any:
            values = tuple(getattr(self.cfg.controller_cfg, field) for field in fields)
            return values if len(values) > 1 else values[0]

        return self.live.view(f"{self.path}.controller_cfg.{' and '.join(fields)}", size, read)

    def _scales(self) -> tuple[float, ...]:
        cfg = self.cfg
        pose = [cfg.position_scale] * 3 + [cfg.orientation_scale] * 4
        gains = {"wrench_abs": cfg.wrench_scale, "stiffness": cfg.stiffness_scale}
        rows = {part: [scale] * 6 for part, scale in (gains | {"damping_ratio": cfg.damping_ratio_scale}).items()}
        return tuple(scale for part in self._parts for scale in rows.get(part, pose)[: _SIZES[part]])

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_set_goal, actions, self.asset.state, self.asset.data.tree, self._own)

    def issue_apply(self, actions: ProxyArray) -> None:
        state, tree, own = self.asset.state, self.asset.data.tree, self._own
        if own.decouples or own.lifts or own.has_posture:
            self.run(update_joint_space, state, self.sim.origins, tree, self._space)
        self.run(_set_efforts, state, tree, self._space, own)
