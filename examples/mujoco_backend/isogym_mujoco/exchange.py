"""Moving one robot between its canonical buffers and MuJoCo. On the CPU, `.numpy()` is a view, so writes land."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.assets import BaseArticulation
from isogym.assets.steady_drives import SteadyDrives
from isogym.sim import ProxyArray
from isogym_mujoco.model import Parts, wxyz

Batch = dict[str, np.ndarray]
"""Fields of `MjData` or `MjModel` by name, with the env as their first axis."""


class Exchange:
    """Knows where one robot lies in MuJoCo's arrays."""

    def __init__(self, robot: BaseArticulation, parts: Parts, model: mujoco.MjModel) -> None:
        self.robot, self.drives = robot, SteadyDrives(robot, robot.sim.cfg.dt)
        self.bodies, self._joints, self._geoms = (np.array([each.id for each in kind], int) for kind in parts)
        self._dofs, self._coordinates = model.jnt_dofadr[self._joints], model.jnt_qposadr[self._joints]
        self._joint_frames = np.array([body.joint_frame for body in robot.model.bodies])
        root = model.body(self.bodies[0])
        if robot.is_fixed_base:
            self._mount = root.mocapid[0]
        else:
            self._root_pose = model.jnt_qposadr[root.jntadr[0]] + np.arange(7)
            self._root_velocity = root.dofadr[0] + np.arange(6)

    def parameters(self) -> list[ProxyArray]:
        """The buffers that `push_parameters` reads."""
        data = self.robot.data
        joints = [data.joint_armature, data.joint_friction, data.joint_pos_limits]
        return [data.body_mass, data.body_com_pos_b, data.body_inertia, data.gravity, data.shape_friction, *joints]

    def push_parameters(self, env: int, model: mujoco.MjModel) -> None:
        mass, com, inertia, gravity, friction, *of_joints = (each.numpy()[env] for each in self.parameters())
        moments, axes = np.linalg.eigh(inertia.reshape(-1, 3, 3).astype(float))
        model.body_mass[self.bodies], model.body_ipos[self.bodies], model.opt.gravity = mass, com, gravity
        model.body_inertia[self.bodies], model.body_iquat[self.bodies] = moments, [wxyz(each) for each in axes]
        model.dof_armature[self._dofs], model.dof_frictionloss[self._dofs], model.jnt_range[self._joints] = of_joints
        model.geom_friction[self._geoms, 0] = friction

    def pull_inertias(self, env: int, model: mujoco.MjModel) -> None:
        """Tell the drives what they move."""
        self.drives.inverse_inertia.numpy()[env] = model.dof_invweight0[self._dofs]

    def push_state(self, batch: Batch) -> None:
        data, dofs = self.robot.data, self._dofs
        position, xyzw = np.split(data.root_pose.numpy(), [3], axis=1)
        if self.robot.is_fixed_base:
            batch["mocap_pos"][:, self._mount], batch["mocap_quat"][:, self._mount] = position, np.roll(xyzw, 1, 1)
        else:  # MuJoCo has the velocity of the root's origin, and the spin in the root's axes
            turn, (linear, spin) = _rotations(xyzw), np.split(data.root_velocity.numpy(), 2, axis=1)
            at_origin = linear - np.cross(spin, turn.apply(data.body_com_pos_b.numpy()[:, 0]))
            batch["qpos"][:, self._root_pose] = np.hstack([position, np.roll(xyzw, 1, 1)])
            batch["qvel"][:, self._root_velocity] = np.hstack([at_origin, turn.apply(spin, inverse=True)])
        speeds, damping = data.joint_vel.numpy(), data.implicit_damping.numpy()
        batch["qpos"][:, self._coordinates], batch["qvel"][:, dofs] = data.joint_pos.numpy(), speeds
        # MuJoCo applies the drives' damping itself, implicitly, so it is taken back out of the effort.
        batch["qfrc_applied"][:, dofs] = data.applied_effort.numpy() + damping * speeds
        batch["dof_damping"][:, dofs] = damping + data.joint_viscous_friction.numpy()
        batch["dof_armature"][:, dofs] = data.joint_armature.numpy() + self.drives.armature.numpy()

    def push_wrenches(self, env: int, data: mujoco.MjData) -> None:
        """After `mj_kinematics`."""
        own, axes = self.robot.data, data.xmat[self.bodies].reshape(-1, 3, 3)
        turned = own.external_wrench_b.numpy()[env].reshape(-1, 2, 3) @ axes.transpose(0, 2, 1)
        data.xfrc_applied[self.bodies] = own.external_wrench_w.numpy()[env] + turned.reshape(-1, 6)

    def pull_wrenches(self, env: int, data: mujoco.MjData) -> None:
        """After `mj_rnePostConstraint`, which gives each wrench about the whole robot's centre of mass."""
        robot, centre = self.robot, data.subtree_com[self.bodies[0]]
        if robot.wrench_bodies:
            axes, wrenches = data.xmat[self.bodies].reshape(-1, 3, 3), data.cfrc_int[self.bodies]
            arms = centre - data.xpos[self.bodies] - (axes @ self._joint_frames[:, :3, 3:])[..., 0]
            in_world = np.stack([wrenches[:, 3:], wrenches[:, :3] + np.cross(arms, wrenches[:, 3:])], axis=1)
            in_joint = (in_world @ axes @ self._joint_frames[:, :3, :3]).reshape(-1, 6)
            first = 0 if robot.is_fixed_base else 1  # a floating root has no joint
            robot.data.joint_wrench.numpy()[env, first:] = in_joint[first:]
        if robot.state.contact_torque is not None:
            torque, force = np.split(data.cfrc_ext[self.bodies], 2, axis=1)
            torque = torque + np.cross(centre - data.xipos[self.bodies], force)
            robot.data.contact_torque.numpy()[env] = torque - data.xfrc_applied[self.bodies, 3:]

    def pull_state(self, batch: Batch) -> None:
        data, speeds = self.robot.data, batch["qvel"][:, self._dofs]
        data.joint_acc.numpy()[:] = (speeds - data.joint_vel.numpy()) / self.robot.sim.cfg.dt
        data.joint_pos.numpy()[:], data.joint_vel.numpy()[:] = batch["qpos"][:, self._coordinates], speeds
        if not self.robot.is_fixed_base:
            position, quat = np.split(batch["qpos"][:, self._root_pose], [3], axis=1)
            at_origin, own_spin = np.split(batch["qvel"][:, self._root_velocity], 2, axis=1)
            turn = _rotations(xyzw := np.roll(quat, -1, 1))
            spin, com = turn.apply(own_spin), turn.apply(data.body_com_pos_b.numpy()[:, 0])
            data.root_pose.numpy()[:] = np.hstack([position, xyzw])
            data.root_velocity.numpy()[:] = np.hstack([at_origin + np.cross(spin, com), spin])


def _rotations(xyzw: np.ndarray) -> Rotation:
    """SciPy would refuse the NaN of an env that has diverged."""
    return Rotation.from_quat(np.nan_to_num(xyzw, nan=1.0))
