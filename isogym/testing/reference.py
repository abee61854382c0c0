"""C MuJoCo as the reference for one contact-free step."""

from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.testing.rig import Rig
from isogym.usd import ArticulationModel

_JOINT_TYPES = {
    "revolute": mujoco.mjtJoint.mjJNT_HINGE,
    "prismatic": mujoco.mjtJoint.mjJNT_SLIDE,
    "ball": mujoco.mjtJoint.mjJNT_BALL,
}


def mujoco_spec(model: ArticulationModel) -> Any:
    """The robot's bodies and joints, with no limits, drives or colliders."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    bodies: list[Any] = []
    for index, body in enumerate(model.bodies):
        moments, axes = np.linalg.eigh(body.inertia)
        added = (bodies[body.parent] if index else spec.worldbody).add_body(
            name=body.name.replace("world", "mount"),  # MuJoCo keeps that name for itself
            pos=body.pose[:3, 3],
            quat=_wxyz(body.pose[:3, :3]),
            explicitinertial=True,
            mass=body.mass,
            ipos=body.com,
            inertia=moments,
            iquat=_wxyz(axes * np.linalg.det(axes)),
        )
        if not index and not model.fixed_base:
            added.add_freejoint()
        for joint in model.joints:
            if joint.body == index and not (joint.kind == "ball" and joint.axis):
                added.add_joint(
                    name=joint.name,
                    type=_JOINT_TYPES[joint.kind],
                    pos=joint.frame[:3, 3],
                    axis=joint.frame[:3, 2 if joint.kind == "ball" else joint.axis],
                    stiffness=joint.spring_stiffness,
                    springref=joint.spring_rest,
                )
        bodies.append(added)
    return spec


def _wxyz(rotation: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(rotation).as_quat(scalar_first=True)


class Twin:
    """One env of a rig in MuJoCo, with that env's present state, targets and gains. `spec` gives the geometry."""

    def __init__(self, spec: Any, rig: Rig, env: int) -> None:
        self._rig, self._env = rig, env
        spec, read = spec.copy(), self._read
        joints = rig.robot.model.joints
        self._balls = [index for index, joint in enumerate(joints) if joint.kind == "ball"][::3]
        self._to_dofs = np.eye(len(joints))
        """MuJoCo has a ball's motion in its body's axes."""
        for first in self._balls:
            self._to_dofs[first : first + 3, first : first + 3] = joints[first].frame[:3, :3]
        names = [each.name for each in spec.joints if each.type != mujoco.mjtJoint.mjJNT_FREE]
        for index, joint in enumerate(joints):
            limit = min(read("joint_effort_limits")[index], 1e9)
            bias = [0.0, -read("joint_stiffness")[index], -read("joint_damping")[index], *[0.0] * 7]
            spec.add_actuator(
                target=names[index - sum(min(max(index - first, 0), 2) for first in self._balls)],
                gear=[*(joint.frame[:3, joint.axis] if joint.kind == "ball" else (1, 0, 0)), 0, 0, 0],
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                biastype=mujoco.mjtBias.mjBIAS_AFFINE,
                biasprm=bias,
                forcerange=[-limit, limit],
            )
        self.model = model = spec.compile()
        self.data = data = mujoco.MjData(model)
        model.opt.timestep, model.opt.gravity = rig.dt, read("gravity")
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        model.opt.disableflags = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        dofs = slice(model.nv - len(joints), None)
        model.dof_armature[dofs], model.dof_damping[dofs] = read("joint_armature"), read("joint_viscous_friction")
        springs = read("joint_stiffness") * read("joint_pos_target") + read("joint_damping") * read("joint_vel_target")
        data.ctrl = springs + read("joint_effort_target")
        root = [*read("root_pose")[:3], *np.roll(read("root_pose")[3:], 1)]
        if rig.robot.is_fixed_base:
            model.body_pos[1], model.body_quat[1], root = root[:3], root[3:], []
            model.body_sameframe[1] = 0
        positions = list(self._to_dofs @ read("joint_pos"))
        for first in reversed(self._balls):
            positions[first : first + 3] = Rotation.from_rotvec(positions[first : first + 3]).as_quat(scalar_first=True)
        data.qpos, data.qvel = [*root, *positions], self.rig_velocity()
        self._velocity_before = data.qvel.copy()
        mujoco.mj_forward(model, data)

    def _read(self, field: str) -> np.ndarray:
        return getattr(self._rig.data, field).numpy()[self._env].astype(float)

    def rig_velocity(self) -> np.ndarray:
        """The rig's, as MuJoCo's `qvel`: the root origin's velocity, then its spin in its own axes."""
        rates = self._to_dofs @ self._read("joint_vel")
        if self._rig.robot.is_fixed_base:
            return rates
        rotation, velocity = Rotation.from_quat(self._read("root_pose")[3:]), self._read("root_velocity")
        at_origin = velocity[:3] - np.cross(velocity[3:], rotation.apply(self._read("body_com_pos_b")[0]))
        return np.concatenate([at_origin, rotation.inv().apply(velocity[3:]), rates])

    def step_error(self) -> float:
        """Take the step that the rig took. The largest difference in Δv, relative to the largest Δv."""
        mujoco.mj_step(self.model, self.data)
        mujoco.mj_forward(self.model, self.data)
        difference, change = self.rig_velocity() - self.data.qvel, self.data.qvel - self._velocity_before
        return np.abs(difference).max() / np.abs(change).max()

    def link_errors(self) -> tuple[float, float]:
        """The largest difference in a link's pose (m, rad), and in its velocity."""
        poses, origin = self._read("body_link_pose_w"), self._rig.scene.env_origins[self._env].cpu().numpy()
        turn = Rotation.from_quat(poses[:, 3:]).inv() * Rotation.from_quat(self.data.xquat[1:], scalar_first=True)
        velocities = np.zeros((len(poses), 6))
        for body, row in enumerate(velocities, start=1):
            mujoco.mj_objectVelocity(self.model, self.data, mujoco.mjtObj.mjOBJ_BODY, body, row, 0)
        pose_error = max(np.abs(poses[:, :3] - origin - self.data.xpos[1:]).max(), turn.magnitude().max())
        return pose_error, np.abs(np.roll(velocities, 3, axis=1) - self._read("body_vel_w")).max()


def scramble(rig: Rig, seed: int) -> None:
    """A random state within the limits, which are then lifted, and random targets. Every other env saturates."""
    rng, robot, count = np.random.default_rng(seed), rig.robot, rig.scene.num_envs
    limits = np.nan_to_num(rig.data.joint_pos_limits.numpy(), posinf=2.0, neginf=-2.0)
    shape = limits.shape[:2]
    position = limits[..., 0] + rng.uniform(0.25, 0.75, shape) * (limits[..., 1] - limits[..., 0])
    robot.write_joint_position_limit_to_sim_index(limits=[-100.0, 100.0])  # some engines brake ahead of a limit
    robot.write_joint_state_to_sim_index(position=position, velocity=rng.uniform(-2, 2, shape))
    place = rig.scene.env_origins.cpu().numpy() + rng.uniform(-1, 1, (count, 3))
    robot.write_root_pose_to_sim_index(root_pose=np.hstack([place, Rotation.random(count, rng).as_quat()]))
    robot.write_root_velocity_to_sim_index(root_velocity=rng.uniform(-2, 2, (count, 6)))
    robot.set_joint_position_target_index(target=position + rng.uniform(-0.2, 0.2, shape))
    robot.set_joint_velocity_target_index(target=rng.uniform(-1, 1, shape))
    strength = np.minimum(rig.data.joint_effort_limits.numpy(), 1e3) * np.resize([0.1, 3.0], count)[:, None]
    robot.set_joint_effort_target_index(target=rng.uniform(-1, 1, shape) * strength)
