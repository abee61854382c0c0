"""A layout in isogym, read and written in MuJoCo's coordinates, through the public API alone."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import ContactSensorCfg
from isogym.sim import PhysicsCfg, SimulationCfg, SimulationContext
from isogym.testing.oracle.layout import Layout, Part

_PATH = "{ENV_REGEX_NS}/"


@dataclass(frozen=True)
class Contacts:
    """Those of one step, by MuJoCo's ids of the bodies. The ground is body 0."""

    forces: np.ndarray
    """`[bodies, 3]`: the net force on each body that can move, N."""
    normal_forces: np.ndarray
    """`[bodies, bodies, 3]`: on the first from the second, N. It is NaN where no sensor tells."""
    points: np.ndarray
    """`[bodies, bodies, 3]`: the mean of the points that press, m. It is NaN where none does."""


@dataclass(frozen=True)
class _Place:
    """Where a part lies in MuJoCo's arrays, in the order of its asset's."""

    part: Part
    bodies: np.ndarray
    geoms: np.ndarray
    joints: np.ndarray
    """Without its free joint."""
    root_qpos: int
    root_dof: int


class World:
    """One env for each of MuJoCo's models of a layout. States are MuJoCo's `qpos` and `qvel`, a row for each env."""

    def __init__(self, layout: Layout, scene: InteractiveScene) -> None:
        self.layout, self.scene, self._model = layout, scene, layout.mujoco_model()
        self._places = [self._place(part) for part in layout.parts]

    def _place(self, part: Part) -> _Place:
        model, root = self._model, self._model.body(part.name)
        bodies = np.array([model.body(name).id for name in self.scene[part.name].body_names])
        geoms = np.concatenate([np.flatnonzero(model.geom_bodyid == body) for body in bodies])
        joints = np.array([model.joint(name).id for name in self.scene[part.name].joint_names], int)
        return _Place(part, bodies, geoms, joints, model.jnt_qposadr[root.jntadr[0]], root.dofadr[0])

    def _read(self, place: _Place, field: str) -> np.ndarray:
        return getattr(self.scene[place.part.name].data, field).numpy().astype(float)

    def load(self, models: Sequence[Any]) -> None:
        """Give each env its model's gravity, masses, frictions, limits and drives, and forget the last step."""

        def each(field: str) -> np.ndarray:
            return np.array([getattr(model, field) for model in models])

        self.scene.sim.set_gravity(np.array([model.opt.gravity for model in models]))
        for place in self._places:
            asset, bodies, joints = self.scene[place.part.name], place.bodies, place.joints
            axes = Rotation.from_quat(each("body_iquat")[:, bodies], scalar_first=True).as_matrix()
            inertias = (axes * each("body_inertia")[:, bodies, None]) @ axes.swapaxes(-1, -2)
            asset.set_masses_index(masses=each("body_mass")[:, bodies])
            asset.set_coms_index(coms=each("body_ipos")[:, bodies])
            asset.set_inertias_index(inertias=inertias.reshape(len(models), -1, 9))
            if len(place.geoms):
                asset.set_frictions_index(frictions=each("geom_friction")[:, place.geoms, 0])
            if not len(joints):
                continue
            dofs, drives = self._model.jnt_dofadr[joints], np.searchsorted(self._model.actuator_trnid[:, 0], joints)
            pull, stiffness, damping = np.moveaxis(each("actuator_biasprm")[:, drives, :3] * [1, -1, -1], -1, 0)
            limits = np.where(each("jnt_limited")[:, joints, None], each("jnt_range")[:, joints], [-np.inf, np.inf])
            asset.write_joint_position_limit_to_sim_index(limits=limits)
            asset.write_joint_armature_to_sim_index(armature=each("dof_armature")[:, dofs])
            asset.write_joint_friction_to_sim_index(friction=each("dof_frictionloss")[:, dofs])
            asset.write_joint_stiffness_to_sim_index(stiffness=stiffness)
            asset.write_joint_damping_to_sim_index(damping=damping)
            asset.write_joint_effort_limit_to_sim_index(limits=each("actuator_forcerange")[:, drives, 1])
            asset.set_joint_position_target_index(target=pull / np.where(stiffness > 0, stiffness, np.inf))
        self.scene.reset()

    def write(self, qpos: Any, qvel: Any) -> None:
        """Set the state. A single row serves every env. The solver keeps its warm start."""
        qpos = np.broadcast_to(qpos, (self.scene.num_envs, self._model.nq))
        qvel = np.broadcast_to(qvel, (self.scene.num_envs, self._model.nv))
        for place in self._places:
            asset = self.scene[place.part.name]
            if place.part.is_free:
                pose, velocity = qpos[:, place.root_qpos :][:, :7], qvel[:, place.root_dof :][:, :6]
                pose = pose[:, [0, 1, 2, 4, 5, 6, 3]]
                turn, com = Rotation.from_quat(pose[:, 3:]), self._read(place, "body_com_pos_b")[:, 0]
                linear = velocity[:, :3] + turn.apply(np.cross(velocity[:, 3:], com))
                asset.write_root_pose_to_sim_index(root_pose=pose)
                spin = turn.apply(velocity[:, 3:].copy())
                asset.write_root_velocity_to_sim_index(root_velocity=np.hstack([linear, spin]))
            if len(place.joints):
                asset.write_joint_state_to_sim_index(
                    position=qpos[:, self._model.jnt_qposadr[place.joints]],
                    velocity=qvel[:, self._model.jnt_dofadr[place.joints]],
                )

    def state(self) -> tuple[np.ndarray, np.ndarray]:
        """`qpos` and `qvel`. Those of an env that has diverged hold NaN."""
        qpos, qvel = np.zeros((self.scene.num_envs, self._model.nq)), np.zeros((self.scene.num_envs, self._model.nv))
        for place in self._places:
            if place.part.is_free:
                pose, velocity = self._read(place, "root_pose"), self._read(place, "root_velocity")
                is_sound = np.linalg.norm(pose[:, 3:], axis=1, keepdims=True) > 0.5
                turn = Rotation.from_quat(np.where(is_sound, pose[:, 3:], 1.0))
                spin = turn.apply(velocity[:, 3:], inverse=True)
                linear = velocity[:, :3] - turn.apply(np.cross(spin, self._read(place, "body_com_pos_b")[:, 0]))
                qpos[:, place.root_qpos :][:, :7] = np.where(is_sound, pose[:, [0, 1, 2, 6, 3, 4, 5]], np.nan)
                qvel[:, place.root_dof :][:, :6] = np.hstack([linear, spin])
            if len(place.joints):
                qpos[:, self._model.jnt_qposadr[place.joints]] = self._read(place, "joint_pos")
                qvel[:, self._model.jnt_dofadr[place.joints]] = self._read(place, "joint_vel")
        return qpos, qvel

    def step(self, count: int = 1) -> None:
        """Take physics steps."""
        for _ in range(count):
            self.scene.write_data_to_sim()
            self.scene.sim.step()
            self.scene.update(self.layout.dt)

    def run(self, seconds: float) -> None:
        """Take the steps nearest to this time."""
        self.step(round(seconds / self.layout.dt))

    def record(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """`qpos` and `qvel` now and after each step, `[steps + 1, envs, ...]`."""
        states = [self.state()]
        for _ in range(round(seconds / self.layout.dt)):
            self.step()
            states.append(self.state())
        qpos, qvel = zip(*states, strict=True)
        return np.array(qpos), np.array(qvel)

    def contacts(self) -> list[Contacts]:
        """Each env's, over the last step. It needs `open_world`'s sensors."""
        shape = (self.scene.num_envs, self._model.nbody)
        forces, (normal_forces, points) = np.zeros((*shape, 3)), np.full((2, *shape, shape[1], 3), np.nan)
        for place in self._places:
            if _has_sensor(place.part):
                data = self.scene[f"{place.part.name}_contacts"].data
                forces[:, place.bodies] = data.net_forces_w.numpy()
                if partners := list(_partners(self.layout, place.part, self._model)):
                    cells = (slice(None), place.bodies[:, None], partners)
                    normal_forces[cells], points[cells] = data.normal_force_matrix_w.numpy(), data.contact_pos_w.numpy()
        forces[:, self._model.body_weldid == 0] = 0
        return [Contacts(*each) for each in zip(forces, normal_forces, points, strict=True)]


def _has_sensor(part: Part) -> bool:
    return "<geom" in part.body and (part.is_free or bool(part.joints))


def _partners(layout: Layout, part: Part, model: Any) -> dict[int, str]:
    """The paths of the bodies that a part can touch, by their ids.

    The ground is among them only where the contact points with it are a matter of choice: to tell it apart, an engine
    may leave the fast path that the tasks take.
    """
    paths = {0: "/World/ground"} if layout.has_ground and ("mesh" in part.body or "cylinder" in part.body) else {}
    for body in range(1, model.nbody):
        root = model.body(model.body_rootid[body]).name
        if model.body_geomnum[body] and (root != part.name or part.self_collision):
            paths[body] = f"{_PATH}{root}/{model.body(body).name}"
    return paths


@contextlib.contextmanager
def open_world(
    layout: Layout, physics: PhysicsCfg, num_envs: int, sensors: bool = True, device: str = "cpu"
) -> Iterator[World]:
    """Build a layout, with every env at the origin and in the file's state."""
    cfg = SimulationCfg(layout.dt, device, physics=physics, num_threads=1)
    with tempfile.TemporaryDirectory() as folder, SimulationContext(cfg) as sim:
        entities, model = layout.entities(Path(folder)), layout.mujoco_model()
        for part in filter(_has_sensor, layout.parts if sensors else ()):
            entities[f"{part.name}_contacts"] = ContactSensorCfg(
                prim_path=_PATH + part.name,
                filter_prim_paths_expr=list(_partners(layout, part, model).values()),
                track_contact_points=True,
            )
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=num_envs, env_spacing=0.0, entities=entities))
        sim.reset()
        yield World(layout, scene)
