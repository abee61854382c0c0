"""An action that moves one body of an arm, by damped least squares."""

from typing import Any, Literal

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.frames import one_frame
from isogym.assets.kinematics import Tree, frame_motion, frame_motion_by
from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_positive
from isogym.envs.mdp.joint_actions import OnJoints, OnJointsCfg
from isogym.math.device import quat_from_rotation_vector, rotation_vector_from_quat
from isogym.sensors import OffsetCfg
from isogym.sim import ProxyArray

__all__ = ["DifferentialIKControllerCfg", "DifferentialInverseKinematicsActionCfg"]


@configclass
class DifferentialIKControllerCfg:
    """What an inverse kinematics action commands, and how it is solved."""

    command_type: Literal["position", "pose"] = "pose"
    """"position" takes 3 actions and leaves the orientation free. "pose" takes 7, or 6 in relative mode."""
    use_relative_mode: bool = False
    """Whether the action is a move, m, and a rotation vector, rad, from the present pose. Otherwise it is a position
    and an xyzw quaternion.
    """
    ik_method: Literal["dls"] = "dls"
    """Damped least squares: the joints move by `Jᵀ (J Jᵀ + damping² I)⁻¹ error`."""
    damping: float = 0.01
    """A larger one keeps the steps small near a singularity, and converges more slowly."""

    def check(self) -> None:
        require_positive(damping=self.damping)


@configclass
class DifferentialInverseKinematicsActionCfg(OnJointsCfg):
    """An action that sets a goal for one frame of an arm, in the root's frame.

    At each physics step, the joints' position targets are set one step of inverse kinematics from their positions.
    """

    class_type = f"{__name__}:DifferentialInverseKinematicsAction"
    body_name: str = MISSING
    """The body, site or merged link to move."""
    body_offset: OffsetCfg = OffsetCfg()
    """The controlled frame within that one, such as a tool's tip."""
    scale: float | tuple[float, ...] = 1.0
    """A factor on the actions: one for all, or one for each."""
    controller: DifferentialIKControllerCfg = DifferentialIKControllerCfg()
    """The form of the action, and the solver's damping."""


@wp.struct
class Reach:
    first: int
    body: int
    offset: wp.transform
    is_relative: bool
    joints: wp.array[int]
    clip: wp.array[float]
    scale: wp.array[float]
    damping: wp.array[float]
    goal: wp.array[wp.transform]


@wp.func(inline=True)
def _set_goal(env: int, actions: wp.array2d[float], robot: ArticulationState, tree: Tree, own: Reach) -> None:
    values = wp.vector(length=7, dtype=float)
    for index in range(own.scale.shape[0]):
        values[index] = own.scale[index] * wp.clamp(actions[env, own.first + index], own.clip[0], own.clip[1])
    position, turn = wp.vec3(values[0], values[1], values[2]), wp.vec3(values[3], values[4], values[5])
    if own.is_relative:
        pose = wp.transform_inverse(robot.root_pose[env]) * frame_motion(env, robot, tree, own.body, own.offset).pose
        own.goal[env] = wp.transform(pose.p + position, quat_from_rotation_vector(turn) * pose.q)
    else:
        own.goal[env] = wp.transform(position, wp.normalize(wp.quat(turn, values[6])))


@wp.func(inline=True)
def _column(env: int, robot: ArticulationState, tree: Tree, own: Reach, index: int) -> wp.spatial_vector:
    motion = frame_motion_by(env, robot, tree, own.body, own.offset, own.joints[index])
    return wp.spatial_vector(motion.velocity, motion.spin * wp.where(own.scale.shape[0] > 3, 1.0, 0.0))


@wp.func(inline=True)
def solve_positive(matrix: wp.spatial_matrix, vector: wp.spatial_vector) -> wp.spatial_vector:
    """Solves `matrix x = vector` by Gauss-Jordan, which needs no row exchanges on a positive definite matrix."""
    left, right = matrix * 1.0, vector * 1.0
    for pivot in range(6):
        for row in range(6):
            factor = wp.where(row == pivot, 0.0, left[row, pivot] / left[pivot, pivot])
            right[row] = right[row] - factor * right[pivot]
            left[row] = left[row] - left[pivot] * factor
    return wp.cw_div(right, wp.get_diag(left))


@wp.func(inline=True)
def _step_toward_goal(env: int, robot: ArticulationState, tree: Tree, own: Reach) -> None:
    pose = frame_motion(env, robot, tree, own.body, own.offset).pose
    goal = robot.root_pose[env] * own.goal[env]
    error = wp.spatial_vector(goal.p - pose.p, rotation_vector_from_quat(goal.q * wp.quat_inverse(pose.q)))
    # Δq = Jᵀ (J Jᵀ + λ² I)⁻¹ error. J's columns are computed twice, as a thread has no room to keep them.
    normal = wp.identity(6, float) * (own.damping[0] * own.damping[0])
    for index in range(own.joints.shape[0]):
        column = _column(env, robot, tree, own, index)
        normal += wp.outer(column, column)
    weights = solve_positive(normal, error)
    for index in range(own.joints.shape[0]):
        joint = own.joints[index]
        robot.joint_pos_target[env, joint] = robot.joint_pos[env, joint] + wp.dot(
            _column(env, robot, tree, own, index), weights
        )


class DifferentialInverseKinematicsAction(OnJoints):
    applies_at_each_physics_step = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        cfg = self.cfg
        self.size = 3 if cfg.controller.command_type == "position" else 7 - cfg.controller.use_relative_mode
        self._own = own = Reach()
        own.first, own.joints, own.clip = self.first, self.joints, self.clip
        own.body, mount = one_frame(self.sim, self.asset.model, cfg.body_name).on_tree(self.sim)
        own.offset = mount * cfg.body_offset.transform()
        own.is_relative, own.goal = cfg.controller.use_relative_mode, self.sim.zeros(dtype=wp.transform).warp
        own.scale = self.live.view(f"{self.path}.scale", self.size, lambda: cfg.scale)
        own.damping = self.live.view(f"{self.path}.controller.damping", 1, lambda: cfg.controller.damping)

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_set_goal, actions, self.asset.state, self.asset.data.tree, self._own)

    def issue_apply(self, actions: ProxyArray) -> None:
        self.run(_step_toward_goal, self.asset.state, self.asset.data.tree, self._own)
