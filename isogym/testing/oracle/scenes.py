"""Random values and states for a structure. Only MuJoCo has a part in them, so every engine meets the same scenes."""

import copy
import zlib
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.testing.oracle.layout import set_drives
from isogym.testing.oracle.structures import Structure

LEAD_IN = 5
"""Steps before the measured one, over which an engine builds up its warm start."""
_SECONDS = 0.6
_DEEPEST = 0.01
"""No scene is measured with a deeper contact, m."""


@dataclass(frozen=True)
class Scene:
    """A model, and some states in a row of its motion in MuJoCo. The step from the last one is measured."""

    model: Any
    qpos: np.ndarray
    """`[LEAD_IN + 1, nq]`."""
    qvel: np.ndarray
    """`[LEAD_IN + 1, nv]`."""


def draw_scenes(structure: Structure, count: int, seed: int = 0, cone: str = "elliptic") -> list[Scene]:
    """A scene depends on the structure, the seed and its index, and not on `count`."""
    nominal, key = structure.layout.mujoco_model(cone), zlib.crc32(structure.name.encode())
    return [_draw(structure, nominal, np.random.default_rng([seed, key, index])) for index in range(count)]


def _draw(structure: Structure, nominal: Any, rng: np.random.Generator) -> Scene:
    for _ in range(500):
        model = copy.copy(nominal)
        _vary(model, rng)
        data = mujoco.MjData(model)
        if not _place(structure, model, data, rng):
            continue
        states, fitting = [], []
        for step in range(round(_SECONDS / model.opt.timestep)):
            states.append((data.qpos.copy(), data.qvel.copy()))
            mujoco.mj_step(model, data)
            if step >= LEAD_IN and _fits(structure, model, data):
                fitting.append(step)
        if fitting:
            last = rng.choice(fitting)
            qpos, qvel = zip(*states[last - LEAD_IN : last + 1], strict=True)
            return Scene(model, np.array(qpos), np.array(qvel))
    raise RuntimeError(f"No scene of this structure has a {structure.must_have}.")


def _vary(model: Any, rng: np.random.Generator) -> None:
    """All of an entity's masses change by one factor, so that a contact's softness has one meaning on both sides."""
    weight = np.exp(rng.uniform(-1.2, 1.2, model.nbody))[model.body_rootid]
    model.body_mass *= weight
    model.body_inertia *= weight[:, None]
    model.dof_armature *= weight[model.dof_bodyid]
    is_alone = np.bincount(model.body_rootid, minlength=model.nbody) == 1
    model.body_inertia[is_alone] *= rng.uniform(0.7, 1.5, (is_alone.sum(), 1))
    has_body = model.geom_bodyid > 0
    model.geom_friction[has_body, 0] = rng.uniform(0.2, 1.2, has_body.sum())

    joints, count = model.actuator_trnid[:, 0], model.nu
    is_hinge = model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_HINGE
    effort = weight[model.jnt_bodyid[joints]] * np.where(is_hinge, 1.0, 8.0)
    travel = np.where(is_hinge, 1.0, 0.05)
    model.jnt_range[joints] *= rng.uniform(0.1, 1.0, (count, 2))
    model.dof_frictionloss[model.jnt_dofadr[joints]] = effort * rng.uniform(-0.2, 0.3, count).clip(0)
    stiffness = effort / travel * rng.uniform(-2.0, 10.0, count).clip(0)
    damping = effort / travel * rng.uniform(0.02, 0.3, count)
    target = 1.3 * rng.uniform(*model.jnt_range[joints].T)
    set_drives(model, stiffness, damping, target, effort * rng.uniform(0.5, 5.0, count))
    mujoco.mj_setConst(model, mujoco.MjData(model))


def _place(structure: Structure, model: Any, data: Any, rng: np.random.Generator) -> bool:
    """Lower each free entity in turn until it touches. False if the joints' positions leave links in each other."""
    joints, is_moving = model.actuator_trnid[:, 0], not structure.is_stacked
    roots = model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
    data.qpos[model.jnt_qposadr[joints]] = rng.uniform(*model.jnt_range[joints].T)
    data.qpos[roots + 2] = 10.0 + 2.0 * np.arange(len(roots))

    def count_contacts() -> int:
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return data.ncon

    if count_contacts():
        return False
    for root in roots:
        turn = Rotation.random(rng=rng) if is_moving else Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
        data.qpos[root : root + 7] = [*rng.uniform(-1, 1, 2) * structure.spread, 1.2, *turn.as_quat(scalar_first=True)]
        for stride in (0.02, 2e-3, 2e-4):
            while not count_contacts():
                data.qpos[root + 2] -= stride
            data.qpos[root + 2] += stride
    is_turn = np.ones(model.nv, bool)
    is_turn[model.jnt_dofadr[model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE]] = False
    is_turn[model.jnt_dofadr[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE, None] + np.arange(3)] = False
    data.qvel = is_moving * rng.normal(size=model.nv) * np.where(is_turn, 1.5, 0.2)
    return True


def _fits(structure: Structure, model: Any, data: Any) -> bool:
    """Whether the step just taken had what the structure is there to test."""
    if data.ncon and data.contact.dist.min() < -_DEEPEST:
        return False
    if structure.must_have == "limit":
        return bool(data.efc_force[data.efc_type == mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT].any())
    pressing = data.efc_force[data.contact.efc_address] > 0
    first, second = model.body_rootid[model.geom_bodyid[data.contact.geom[pressing]]].T
    kinds = {"contact": first >= 0, "pair": (first != second) & (first > 0), "self-contact": first == second}
    return bool(kinds[structure.must_have].any())
