"""The friction of each pair of colliders, and the forces that contact sensors read."""

from typing import NamedTuple

import mujoco
import numpy as np

from isogym.assets import BaseArticulation
from isogym.model import SceneModel, contact_rules

_AXES = np.arange(3)
_RULES = {
    "average": lambda first, second: (first + second) / 2,
    "min": min,
    "multiply": lambda first, second: first * second,
    "max": max,
    "first": lambda first, second: first,
    "second": lambda first, second: second,
}


def combine_frictions(model: mujoco.MjModel, scene: SceneModel) -> None:
    """Give each pair the sliding friction that follows from its two geoms'."""
    surfaces = {model.geom(each.path).id: each for each in scene.surfaces()}
    for pair, geoms in enumerate(np.stack([model.pair_geom1, model.pair_geom2], axis=1)):
        both = [surfaces[geom] for geom in geoms]
        stated, own = scene.contact_pair(*both), model.geom_friction[geoms, 0]
        model.pair_friction[pair, :2] = stated.friction if stated else _RULES[contact_rules(*both)[0]](*own)


class Contacts(NamedTuple):
    """One row for each side of each contact that presses. Forces act on `body`, in world axes."""

    env: np.ndarray
    body: np.ndarray
    other_body: np.ndarray
    normal_force: np.ndarray
    friction: np.ndarray
    point: np.ndarray


def copy_contacts(env: int, data: mujoco.MjData) -> tuple[np.ndarray, ...]:
    """What `join_contacts` needs of one env, after `mj_forward`."""
    found = data.contact
    # Under the elliptic cone, a contact's first three rows are its force in its own frame.
    rows = data.efc_force.take(found.efc_address[:, None] + _AXES, mode="clip")
    return np.full(data.ncon, env), found.geom.copy(), found.dim.copy(), found.frame.copy(), found.pos.copy(), rows


def join_contacts(model: mujoco.MjModel, copies: list[tuple[np.ndarray, ...]]) -> Contacts:
    """The contacts of all envs, from each one's `copy_contacts`."""
    fields = [np.concatenate(each) for each in zip(*copies, strict=True)]
    envs, geoms, dimensions, frames, points, rows = (each[fields[-1][:, 0] > 0] for each in fields)
    on_second = (rows * (dimensions[:, None] > _AXES))[..., None] * frames.reshape(-1, 3, 3)
    forces, bodies = np.concatenate([-on_second, on_second]), model.geom_bodyid[geoms.T]
    normal_forces, frictions = forces[:, 0], forces[:, 1:].sum(1)
    return Contacts(
        np.tile(envs, 2), bodies.ravel(), bodies[::-1].ravel(), normal_forces, frictions, np.tile(points, (2, 1))
    )


def report_contacts(robot: BaseArticulation, bodies: np.ndarray, partners: list[int], contacts: Contacts) -> None:
    """Fill the buffers that the robot's sensors asked for. `bodies` and `partners` are MuJoCo's ids."""
    is_own = contacts.body[:, None] == bodies
    with_partner = is_own[..., None] & (contacts.other_body[:, None] == np.array(partners, int))[:, None]

    def total(buffer: np.ndarray, chosen: np.ndarray, values: np.ndarray) -> None:
        rows, *columns = np.nonzero(chosen)
        buffer.fill(0.0)
        np.add.at(buffer, (contacts.env[rows], *columns), values[rows])

    total(robot.data.contact_force.numpy(), is_own, contacts.normal_force + contacts.friction)
    total(robot.data.contact_normal_force.numpy(), is_own, contacts.normal_force)
    if partners:
        total(robot.pair_forces.numpy(), with_partner, contacts.normal_force)
    if robot.needs_pair_details:
        total(robot.pair_frictions.numpy(), with_partner, contacts.friction)
        total(robot.pair_points.numpy(), with_partner, np.c_[contacts.point, np.ones(len(contacts.point))])
