"""What C MuJoCo makes of a state: as it ships, or amended where an engine may differ from it by design."""

import copy
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.testing.oracle.world import Contacts

Amendment = Literal["damping in the solve", "softness of limits", "implicit stiffness", "implicit effort limit"]
"""
- `implicitfast` finds the constraints' forces with the mass matrix M, and then applies them to M + h D, where h is the
  step and D the damping. Amended, both use M + h D. It also steps a lone body's centre of mass, not its origin.
- MuJoCo scales a limit's softness by the joint's inverse mass in the file's pose. Amended, by that in the present pose.
- Amended, a drive's spring acts from the position at the step's end, which adds h² K to the matrix.
- Amended, a drive saturates if its effort at the step's end, not at its start, is past the limit.
"""
AMENDMENTS: tuple[Amendment, ...] = get_args(Amendment)


@dataclass(frozen=True)
class Outcome:
    """Of one step."""

    qpos: np.ndarray
    qvel: np.ndarray
    contacts: Contacts


def at_state(model: Any, qpos: np.ndarray, qvel: np.ndarray) -> Any:
    """A new `MjData`, of which nothing is computed yet."""
    data = mujoco.MjData(model)
    data.qpos, data.qvel = qpos, qvel
    return data


def velocities(model: Any, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
    """`qvel`, but with each free root's linear velocity at its centre of mass, and its spin in the world's axes."""
    result = qvel.copy()
    for joint in np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE):
        quat, own = qpos[model.jnt_qposadr[joint] + 3 :][:4], result[model.jnt_dofadr[joint] :][:6]
        turn = Rotation.from_quat(quat, scalar_first=True).as_matrix()
        own[:3] += turn @ np.cross(own[3:], model.body_ipos[model.jnt_bodyid[joint]])
        own[3:] = turn @ own[3:]
    return result


def centres(model: Any, qpos: np.ndarray) -> np.ndarray:
    """`[bodies, 3]`: each body's centre of mass, m."""
    data = at_state(model, qpos, np.zeros(model.nv))
    mujoco.mj_kinematics(model, data)
    return data.xipos.copy()


def energy(model: Any, qpos: np.ndarray, qvel: np.ndarray) -> float:
    """Kinetic, plus that of height above z = 0, J."""
    data = _with_velocities(model, qpos, qvel)
    mujoco.mj_energyPos(model, data)
    mujoco.mj_energyVel(model, data)
    return float(data.energy.sum())


def momentum(model: Any, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
    """`[3, 3]`: the centre of mass of all bodies, their linear momentum, and their angular momentum about it."""
    data = _with_velocities(model, qpos, qvel)
    mujoco.mj_subtreeVel(model, data)
    return np.array([data.subtree_com[0], data.subtree_linvel[0] * model.body_mass.sum(), data.subtree_angmom[0]])


def _with_velocities(model: Any, qpos: np.ndarray, qvel: np.ndarray) -> Any:
    data = at_state(model, qpos, qvel)
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_comVel):
        stage(model, data)
    return data


def run(model: Any, qpos: np.ndarray, qvel: np.ndarray, seconds: float) -> Any:
    """The `MjData` after this time."""
    data = at_state(model, qpos, qvel)
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    return data


def step(model: Any, qpos: np.ndarray, qvel: np.ndarray, amendments: Collection[Amendment] = ()) -> Outcome:
    """One step. With no amendments it is `implicitfast`'s, and any amendment includes the first."""
    data = at_state(model, qpos, qvel)
    if amendments:
        model = _amend(model, data, amendments)
    mujoco.mj_step(model, data)
    if amendments:
        _keep_momentum(model, data, qpos, qvel)
    return Outcome(data.qpos.copy(), data.qvel.copy(), _contacts(model, data))


def _keep_momentum(model: Any, data: Any, qpos: np.ndarray, qvel: np.ndarray) -> None:
    """Give each lone body's centre of mass the acceleration that it had at the step's start."""
    at_start = velocities(model, qpos, data.qvel)
    for joint in np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE):
        body, linear = model.jnt_bodyid[joint], slice(model.jnt_dofadr[joint], model.jnt_dofadr[joint] + 3)
        if np.count_nonzero(model.body_rootid == body) == 1:
            spin = qvel[linear.stop :][:3]
            inward = data.xmat[body].reshape(3, 3) @ np.cross(spin, np.cross(spin, model.body_ipos[body]))
            wanted = at_start[linear] + model.opt.timestep * inward
            data.qvel[linear] += wanted - velocities(model, data.qpos, data.qvel)[linear]


def _amend(original: Any, data: Any, amendments: Collection[Amendment]) -> Any:
    """An explicit model, with the implicit terms as armature: (M + h D + h² K) a = f - h K v."""
    model, h, joints = copy.copy(original), original.opt.timestep, original.actuator_trnid[:, 0]
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP | mujoco.mjtDisableBit.mjDSBL_ACTUATION
    dofs, limit = model.jnt_dofadr[joints], model.actuator_forcerange[:, 1]
    pull, stiffness, damping = (model.actuator_biasprm[:, :3] * [1, -1, -1]).T
    slope = damping + h * stiffness * ("implicit stiffness" in amendments)
    free_effort = pull - stiffness * data.qpos[model.jnt_qposadr[joints]] - slope * data.qvel[dofs]
    side = np.sign(free_effort) * (np.abs(free_effort) >= limit)
    for _ in range(20):
        model.dof_armature = original.dof_armature + h * original.dof_damping
        model.dof_armature[dofs] += h * slope * (side == 0)
        data.qfrc_applied[dofs] = np.where(side == 0, free_effort, side * limit)
        mujoco.mj_forward(model, data)
        if "softness of limits" in amendments:
            inverse = np.zeros((model.nv, model.nv))
            mujoco.mj_solveM(model, data, inverse, np.eye(model.nv))
            model.dof_invweight0 = inverse.diagonal()
            mujoco.mj_forward(model, data)
        effort = free_effort - h * slope * data.qacc[dofs]
        at_end = np.sign(effort) * (np.abs(effort) >= limit)
        if "implicit effort limit" not in amendments or np.array_equal(at_end, side):
            break
        side = np.where(at_end == -side, 0.0, at_end)  # from one bound to the other, it would swing for ever
    return model


def _contacts(model: Any, data: Any) -> Contacts:
    forces, wrench = np.zeros((model.nbody, 3)), np.zeros(6)
    (normal_forces, points), counts = np.zeros((2, model.nbody, model.nbody, 3)), np.zeros((model.nbody,) * 2)
    for index, contact in enumerate(data.contact):
        mujoco.mj_contactForce(model, data, index, wrench)
        axes, (first, second) = contact.frame.reshape(3, 3), model.geom_bodyid[contact.geom]
        for pair, sign in (((second, first), 1), ((first, second), -1)) if wrench[0] > 0 else ():
            forces[pair[0]] += sign * wrench[:3] @ axes
            normal_forces[pair] += sign * wrench[0] * axes[0]
            points[pair] += contact.pos
            counts[pair] += 1
    forces[model.body_weldid == 0] = 0
    return Contacts(forces, normal_forces, points / np.where(counts > 0, counts, np.nan)[..., None])


def truncation(model: Any, qpos: np.ndarray, qvel: np.ndarray) -> float:
    """The largest error in `velocities` that an explicit step makes of the centrifugal and gyroscopic forces alone.

    Two sound integrators of the first order may differ by a small multiple of it.
    """
    model, bits = copy.copy(model), mujoco.mjtDisableBit
    model.opt.disableflags |= bits.mjDSBL_CONSTRAINT | bits.mjDSBL_ACTUATION | bits.mjDSBL_DAMPER | bits.mjDSBL_GRAVITY
    results = []
    for model.opt.integrator in (mujoco.mjtIntegrator.mjINT_EULER, mujoco.mjtIntegrator.mjINT_RK4):
        data = run(model, qpos, qvel, model.opt.timestep)
        results.append(velocities(model, data.qpos, data.qvel))
    return float(np.abs(results[0] - results[1]).max())
