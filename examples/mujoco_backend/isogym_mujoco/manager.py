"""A step copies one env from the canonical buffers into MuJoCo, steps it, and copies it back."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.assets import BaseArticulation
from isogym.assets.steady_drives import SteadyDrives
from isogym.errors import UnavailableError
from isogym.sim import ChangeWatch, PhysicsManager, ProxyArray
from isogym_mujoco.model import compile_robot, wxyz


class MujocoManager(PhysicsManager):
    package = "isogym_mujoco"

    def build(self) -> None:
        if self.sim.device != "cpu":
            raise UnavailableError("physics=mujoco_c runs only on the CPU. Pass device='cpu'.")
        self._engines = [Engine(robot, self.cfg.impratio) for robot in self.sim.articulations]

    def step(self) -> None:
        for engine in self._engines:
            engine.watch.issue_check("inertias")
            self.sim.dispatcher.run_engine(engine.weigh, capturable=False)
            engine.drives.issue()
            self.sim.dispatcher.run_engine(engine.step, capturable=False)


class Engine:
    def __init__(self, robot: BaseArticulation, impratio: float) -> None:
        self.robot, self.model = robot, compile_robot(robot.model, robot.sim.model)
        self.model.opt.timestep, self.model.opt.impratio = robot.sim.cfg.dt, impratio
        self.data = mujoco.MjData(self.model)
        self.joints = slice(self.model.nv - robot.num_joints, None)
        self.drives = SteadyDrives(robot, robot.sim.cfg.dt)
        inertias = ("body_mass", "body_com_pos_b", "body_inertia", "joint_armature")
        self.watch = ChangeWatch(robot.sim, {"inertias": [getattr(robot.data, name) for name in inertias]})

    def _envs(self, indices: Iterable[int]) -> Iterator[tuple[int, SimpleNamespace]]:
        fields = {name: each.numpy() for name, each in vars(self.robot.data).items() if isinstance(each, ProxyArray)}
        for index in indices:  # views, so writes land
            yield index, SimpleNamespace(**{name: array[index] for name, array in fields.items()})

    def weigh(self) -> None:
        """Tell the drives what they move, in the envs where that has changed."""
        for index, env in self._envs(np.flatnonzero(self.watch.envs["inertias"].numpy())):
            self._set_parameters(env)
            self.drives.inverse_inertia.numpy()[index] = self.model.dof_invweight0[self.joints]

    def step(self) -> None:
        if self.robot.data.shape_restitution.numpy().any():
            raise self.robot.sim.physics_manager.unsupported("restitution", "Or leave it at 0.")
        for index, env in self._envs(range(self.robot.num_instances)):
            if np.isfinite([*env.root_velocity, *env.joint_vel]).all():
                self._set_parameters(env)
                self.model.dof_armature[self.joints] += self.drives.armature.numpy()[index]
                self._set_state(env)
                mujoco.mj_forward(self.model, self.data)
                self._get_reports(env)
                mujoco.mj_implicit(self.model, self.data)
                self._get_state(env)

    def _set_parameters(self, env: SimpleNamespace) -> None:
        model, joints = self.model, self.joints
        moments, axes = np.linalg.eigh(env.body_inertia.reshape(-1, 3, 3).astype(float))
        model.body_mass[1:], model.body_ipos[1:], model.opt.gravity = env.body_mass, env.body_com_pos_b, env.gravity
        model.body_inertia[1:], model.body_iquat[1:] = moments, [wxyz(each) for each in axes]
        model.dof_armature[joints], model.dof_frictionloss[joints] = env.joint_armature, env.joint_friction
        model.dof_damping[joints] = env.implicit_damping + env.joint_viscous_friction
        model.jnt_range[model.njnt - self.robot.num_joints :] = env.joint_pos_limits
        model.geom_friction[model.ngeom - self.robot.num_shapes :, 0] = env.shape_friction
        mujoco.mj_setConst(model, self.data)

    def _set_state(self, env: SimpleNamespace) -> None:
        data, position, orientation = self.data, env.root_pose[:3], np.roll(env.root_pose[3:], 1)
        if self.robot.is_fixed_base:
            data.mocap_pos, data.mocap_quat, data.qpos, data.qvel = position, orientation, env.joint_pos, env.joint_vel
        else:
            rotation, (linear, spin) = Rotation.from_quat(env.root_pose[3:]), env.root_velocity.reshape(2, 3)
            at_origin = linear - np.cross(spin, rotation.apply(env.body_com_pos_b[0]))
            data.qpos = [*position, *orientation, *env.joint_pos]
            data.qvel = [*at_origin, *rotation.inv().apply(spin), *env.joint_vel]
        # MuJoCo applies the drives' damping itself, implicitly, so it is taken back out of the effort.
        data.qfrc_applied[self.joints] = env.applied_effort + env.implicit_damping * env.joint_vel
        if self.robot.data.has_external_wrenches:
            mujoco.mj_kinematics(self.model, data)
            turned = env.external_wrench_b.reshape(-1, 2, 3) @ data.xmat[1:].reshape(-1, 3, 3).transpose(0, 2, 1)
            data.xfrc_applied[1:] = env.external_wrench_w + turned.reshape(-1, 6)

    def _get_state(self, env: SimpleNamespace) -> None:
        qpos, qvel = self.data.qpos, self.data.qvel
        env.joint_acc[:] = (qvel[self.joints] - env.joint_vel) / self.model.opt.timestep
        env.joint_pos[:], env.joint_vel[:] = qpos[len(qpos) - self.robot.num_joints :], qvel[self.joints]
        if not self.robot.is_fixed_base:
            env.root_pose[:] = [*qpos[:3], *np.roll(qpos[3:7], -1)]
            spin, com = Rotation.from_quat(env.root_pose[3:]).apply([qvel[3:6], env.body_com_pos_b[0]])
            env.root_velocity[:] = [*(qvel[:3] + np.cross(spin, com)), *spin]

    def _get_reports(self, env: SimpleNamespace) -> None:
        data = self.data
        mujoco.mj_rnePostConstraint(self.model, data)
        if self.robot.contact_bodies:
            env.contact_force[:] = data.cfrc_ext[1:, 3:] - data.xfrc_applied[1:, :3]
            env.contact_normal_force[:, 2] = env.contact_force[:, 2]
        for body in self.robot.wrench_bodies - (set() if self.robot.is_fixed_base else {0}):
            frame, rotation = self.robot.model.bodies[body].joint_frame, data.xmat[body + 1].reshape(3, 3)
            torque, force = data.cfrc_int[body + 1].reshape(2, 3)
            torque = torque + np.cross(data.subtree_com[1] - data.xpos[body + 1] - rotation @ frame[:3, 3], force)
            env.joint_wrench[body] = ([force, torque] @ rotation @ frame[:3, :3]).ravel()
