"""A step copies each env from the canonical buffers into MuJoCo, steps it, and copies it back."""

import copy
import warnings

import mujoco
import numpy as np

from isogym.errors import UnavailableError
from isogym.sim import ChangeWatch, PhysicsManager
from isogym_mujoco import MujocoCfg
from isogym_mujoco.contacts import combine_frictions, copy_contacts, join_contacts, report_contacts
from isogym_mujoco.exchange import Exchange
from isogym_mujoco.model import write_spec

_OF_DATA = ("qpos", "qvel", "qfrc_applied", "mocap_pos", "mocap_quat")
_OF_MODEL = ("dof_damping", "dof_armature")


class MujocoManager(PhysicsManager):
    """Each env has an `MjModel` of its own, for its parameters. They take turns in one `MjData`."""

    package = "isogym_mujoco"
    cfg: MujocoCfg

    def build(self) -> None:
        sim, scene = self.sim, self.sim.model
        if sim.device != "cpu":
            raise UnavailableError("physics=mujoco_c runs only on the CPU. Pass device='cpu'.")
        spec, parts = write_spec(scene)
        model = spec.compile()
        model.opt.timestep, model.opt.impratio = sim.cfg.dt, self.cfg.impratio
        if scene.ground:
            model.geom(scene.ground.path).friction[0] = scene.ground.friction
        self._models, self._data = [copy.copy(model) for _ in range(sim.num_envs)], mujoco.MjData(model)
        self._robots = [Exchange(robot, own, model) for robot, own in zip(sim.articulations, parts, strict=True)]
        self._bouncing = [robot for robot in sim.articulations if scene.can_bounce(robot.model)]
        self._body_ids = {path: model.body(path).id for path in scene.body_paths()}
        self._watch = ChangeWatch(sim, *({"parameters": each.parameters()} for each in self._robots))
        fields = {name: getattr(self._data if name in _OF_DATA else model, name) for name in _OF_DATA + _OF_MODEL}
        self._batch = {name: np.zeros((sim.num_envs, *each.shape)) for name, each in fields.items()}

    def step(self) -> None:
        """This runs once, to record the step. The two engine calls are what each replay runs in Python."""
        self._watch.issue_check("parameters")
        self.sim.dispatcher.run_engine(self._update_models, capturable=False)
        for each in self._robots:
            each.drives.issue()
        self.sim.dispatcher.run_engine(self._step_envs, capturable=False)

    def _update_models(self) -> None:
        for env in np.flatnonzero(self._watch.envs["parameters"].numpy()):
            model = self._models[env]
            for each in self._robots:
                each.push_parameters(env, model)
            combine_frictions(model, self.sim.model)
            mujoco.mj_setConst(model, self._data)
            for each in self._robots:
                each.pull_inertias(env, model)

    def _step_envs(self) -> None:
        self._check_writes()
        for each in self._robots:
            each.push_state(self._batch)
        is_finite = np.isfinite(np.hstack([self._batch[name] for name in ("qpos", "qvel", "qfrc_applied")])).all(1)
        found = [self._step_env(env) for env in np.flatnonzero(is_finite)]
        for each in self._robots:
            each.pull_state(self._batch)
            if each.robot.contact_bodies and found:
                partners = [self._body_ids.get(path, 0) for path in each.robot.contact_partners]  # 0 has the ground
                report_contacts(each.robot, each.bodies, partners, join_contacts(self._models[0], found))

    def _step_env(self, env: int) -> tuple[np.ndarray, ...]:
        model, data = self._models[env], self._data
        for name, values in self._batch.items():
            setattr(data if name in _OF_DATA else model, name, values[env])
        for each in self._robots:
            if each.robot.data.has_external_wrenches:
                mujoco.mj_kinematics(model, data)
                each.push_wrenches(env, data)
        mujoco.mj_forward(model, data)
        mujoco.mj_rnePostConstraint(model, data)
        contacts = copy_contacts(env, data)
        for each in self._robots:
            each.pull_wrenches(env, data)
        mujoco.mj_implicit(model, data)
        self._batch["qpos"][env], self._batch["qvel"][env] = data.qpos, data.qvel
        return contacts

    def _check_writes(self) -> None:
        """isogym checks a scene's features when it is built. What a task writes later is the backend's to refuse."""
        if any(robot.data.shape_restitution.numpy().any() for robot in self._bouncing):
            raise self.unsupported("restitution", "Or leave it at 0.")
        for robot in self.sim.articulations:
            if robot.model.is_kinematic and robot.data.root_velocity.numpy().any():
                warnings.warn(f"'mujoco_c' leaves out the velocity of the kinematic {robot.prim_path}.", stacklevel=2)
