"""One MJCF file in isogym and in C MuJoCo, with states copied between them."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.scene import InteractiveScene


def converged_model(path: str | Path) -> Any:
    """MuJoCo's model of a file, whose solver runs to the end and adds no pass against slip."""
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.solver, model.opt.iterations, model.opt.ls_iterations = mujoco.mjtSolver.mjSOL_NEWTON, 200, 100
    model.opt.tolerance, model.opt.noslip_iterations = 1e-14, 0
    return model


def draw_states(model: Any, count: int, seed: int, steps: int = 40, speed: float = 0.3) -> list[Any]:
    """Where random controls and a random push take MuJoCo in up to so many steps. Each holds new controls."""
    rng, states = np.random.default_rng(seed), []
    bounds = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, [-1.0, 1.0]).T
    for _ in range(count):
        data = mujoco.MjData(model)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        data.qvel, data.ctrl = rng.normal(0, speed, model.nv), rng.uniform(*bounds)
        mujoco.mj_step(model, data, rng.integers(steps // 2, steps + 1))
        data.ctrl = rng.uniform(*bounds)
        states.append(data)
    return states


def _each(states: Sequence[Any], field: str) -> np.ndarray:
    return np.array([getattr(data, field) for data in states], float)


class Twin:
    """A scene that was loaded from the file of a MuJoCo model. Each env stands for one `MjData`."""

    def __init__(self, scene: InteractiveScene, model: Any) -> None:
        self.scene, self.model = scene, model
        joints = {model.joint(each).name or f"joint_{each}": each for each in range(model.njnt)}
        bodies = {model.body(each).name or f"body_{each}": each for each in range(model.nbody)}
        self._joints: list[tuple[Any, int, int]] = []
        """Each with its asset, its first column there, and MuJoCo's id."""
        self._roots: list[tuple[Any, int]] = []
        for asset in scene.sim.articulations:
            for column, joint in enumerate(asset.model.joints):
                if joint.kind != "ball" or joint.axis == 0:
                    name = joint.name.removesuffix(":0") if joint.kind == "ball" else joint.name
                    self._joints.append((asset, column, joints[name]))
            if not asset.is_fixed_base or asset.model.is_mocap:
                self._roots.append((asset, bodies[asset.body_names[0]]))

    def _spans(self, joint: int) -> tuple[slice, slice]:
        """In `qpos` and `qvel`."""
        model = self.model
        positions, rates = {0: (7, 6), 1: (4, 3)}.get(model.jnt_type[joint], (1, 1))
        position, rate = model.jnt_qposadr[joint], model.jnt_dofadr[joint]
        return slice(position, position + positions), slice(rate, rate + rates)

    def _floating(self) -> Iterator[tuple[Any, slice, slice]]:
        for asset, body in self._roots:
            if not asset.is_fixed_base:
                yield asset, *self._spans(self.model.body_jntadr[body])

    def write(self, states: Sequence[Any]) -> None:
        """Positions, velocities, activations and commands. The solver keeps its warm start."""
        qpos, qvel = _each(states, "qpos"), _each(states, "qvel")
        for asset, column, joint in self._joints:
            positions, rates = self._spans(joint)
            position, velocity = qpos[:, positions], qvel[:, rates]
            if position.shape[1] == 4:
                position = Rotation.from_quat(position, scalar_first=True).as_rotvec()
            columns = range(column, column + velocity.shape[1])
            asset.write_joint_state_to_sim_index(position=position, velocity=velocity, joint_ids=columns)
        for asset, positions, rates in self._floating():
            pose, twist = qpos[:, positions][:, [0, 1, 2, 4, 5, 6, 3]], qvel[:, rates]
            turn, centre = Rotation.from_quat(pose[:, 3:]), asset.data.body_com_pos_b.numpy()[:, 0]
            linear = twist[:, :3] + turn.apply(np.cross(twist[:, 3:], centre))
            asset.data.root_pose.torch.copy_(asset.data.root_pose.torch.new_tensor(pose))
            asset.write_root_velocity_to_sim_index(root_velocity=np.hstack([linear, turn.apply(twist[:, 3:].copy())]))
        self.scene.mechanisms.write_activation_to_sim_index(activation=_each(states, "act"))
        self.write_commands(states)

    def write_commands(self, states: Sequence[Any]) -> None:
        """Controls, mocap poses, and which equalities hold."""
        for asset, body in self._roots:
            if (mocap := self.model.body_mocapid[body]) >= 0:
                position = _each(states, "mocap_pos")[:, mocap] + self.scene.env_origins.cpu().numpy()
                pose = np.hstack([position, np.roll(_each(states, "mocap_quat")[:, mocap], -1, 1)])
                asset.write_root_pose_to_sim_index(root_pose=pose)
        self.scene.mechanisms.set_ctrl_index(ctrl=_each(states, "ctrl"))
        self.scene.mechanisms.set_equality_active_index(active=_each(states, "eq_active"))

    def state(self) -> tuple[np.ndarray, np.ndarray]:
        """`qpos` and `qvel`, a row for each env."""
        qpos, qvel = (np.zeros((self.scene.num_envs, size)) for size in (self.model.nq, self.model.nv))
        for asset, column, joint in self._joints:
            positions, rates = self._spans(joint)
            columns = slice(column, column + rates.stop - rates.start)
            position, qvel[:, rates] = (
                asset.data.joint_pos.numpy()[:, columns],
                asset.data.joint_vel.numpy()[:, columns],
            )
            is_ball = position.shape[1] == 3
            qpos[:, positions] = Rotation.from_rotvec(position).as_quat(scalar_first=True) if is_ball else position
        for asset, positions, rates in self._floating():
            pose, twist = (getattr(asset.data, name).numpy().astype(float) for name in ("root_pose", "root_velocity"))
            turn = Rotation.from_quat(np.nan_to_num(pose[:, 3:], nan=1.0))
            spin = turn.apply(twist[:, 3:], inverse=True)
            linear = twist[:, :3] - turn.apply(np.cross(spin, asset.data.body_com_pos_b.numpy()[:, 0]))
            qpos[:, positions], qvel[:, rates] = pose[:, [0, 1, 2, 6, 3, 4, 5]], np.hstack([linear, spin])
        return qpos, qvel

    def step_both(self, states: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
        """One step from these states, as float32 rounds them. Returns MuJoCo's ends, and each one's error.

        That is the largest difference in Δv, over the largest entry of MuJoCo's.
        """
        self.write(states)
        ends, (qpos, qvel) = [copy.copy(data) for data in states], self.state()
        for data, *state in zip(ends, qpos, qvel, strict=True):
            data.qpos, data.qvel = state
            mujoco.mj_step(self.model, data)
        self.scene.sim.step()
        theirs = np.array([data.qvel for data in ends])
        return ends, np.abs(self.state()[1] - theirs).max(1) / (np.abs(theirs - qvel).max(1) + 1e-12)
