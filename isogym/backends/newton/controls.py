"""Moving controls, activations and what tendons and actuators report between the core's buffers and MuJoCo's."""

from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState, MechanismState
from isogym.backends.newton.scene_solver import SceneSolver
from isogym.sim import Simulation
from isogym.sim.arrays import table


@wp.struct
class _Native:
    ctrl: wp.array2d[float]
    act: wp.array2d[float]
    actuator_force: wp.array2d[float]
    qfrc_actuator: wp.array2d[float]
    ten_length: wp.array2d[float]
    ten_velocity: wp.array2d[float]
    eq_active: wp.array2d[wp.bool]
    equalities: wp.array[int]


@wp.func(inline=True)
def _copy_row(env: int, source: wp.array2d[float], target: wp.array2d[float]) -> None:
    for column in range(source.shape[1]):
        target[env, column] = source[env, column]


@wp.func(inline=True)
def _push(env: int, state: MechanismState, native: _Native) -> None:
    _copy_row(env, state.ctrl, native.ctrl)
    _copy_row(env, state.activation, native.act)
    for equality in range(state.equality_active.shape[1]):
        native.eq_active[env, native.equalities[equality]] = state.equality_active[env, equality] != 0.0


@wp.func(inline=True)
def _pull(env: int, state: MechanismState, native: _Native) -> None:
    _copy_row(env, native.act, state.activation)
    _copy_row(env, native.actuator_force, state.actuator_force)
    _copy_row(env, native.ten_length, state.tendon_length)
    _copy_row(env, native.ten_velocity, state.tendon_velocity)


@wp.func(inline=True)
def _add_efforts(
    env: int, robot: ArticulationState, native: _Native, dofs: wp.array[wp.vec3i], shares: wp.array[wp.vec3]
) -> None:
    for joint in range(dofs.shape[0]):
        efforts = wp.vec3()
        for axis in range(3):
            efforts[axis] = native.qfrc_actuator[env, dofs[joint][axis]]
        robot.applied_effort[env, joint] = robot.applied_effort[env, joint] + wp.dot(efforts, shares[joint])


class Controls:
    """For a scene that has actuators, tendons or equalities."""

    def __init__(self, sim: Simulation, solver: SceneSolver) -> None:
        self._sim, self._native = sim, _Native()
        for name in ("ctrl", "act", "actuator_force", "qfrc_actuator", "ten_length", "ten_velocity", "eq_active"):
            setattr(self._native, name, getattr(solver.mjw_data, name))
        self._native.equalities = table(solver.equalities or [0], int, sim.device)
        self._driven: list[tuple[Any, wp.array, wp.array]] = []
        by_newton_dof, first = np.argsort(solver.mjc_dof_to_newton_dof.numpy()[0]), 0
        for robot in sim.articulations if sim.model.actuators else ():
            first += 0 if robot.is_fixed_base else 6
            own = by_newton_dof[first + np.argsort(robot.model.depth_first_joints()).astype(int)]
            first += robot.num_joints
            dofs, shares = np.repeat(own[:, None], 3, 1), np.tile([1.0, 0.0, 0.0], (len(own), 1))
            for index, joint in enumerate(robot.model.joints):
                if joint.kind == "ball":  # MuJoCo has its torque in the body's axes
                    dofs[index], shares[index] = own[index] - joint.axis + np.arange(3), joint.frame[:3, joint.axis]
            if robot.num_joints:
                self._driven.append(
                    (robot, wp.array(dofs, wp.vec3i, device=sim.device), table(shares, wp.vec3, sim.device))
                )

    def issue_push(self) -> None:
        self._sim.dispatcher.run(_push, self._sim.mechanisms.state, self._native)

    def issue_pull(self) -> None:
        self._sim.dispatcher.run(_pull, self._sim.mechanisms.state, self._native)
        for robot, dofs, shares in self._driven:
            self._sim.dispatcher.run(_add_efforts, robot.state, self._native, dofs, shares)
