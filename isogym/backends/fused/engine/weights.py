"""How easily each link moves, which scales the softness of its contacts."""

from collections.abc import Sequence

import numpy as np

from isogym.backends.fused.engine.dynamics import MassFactor
from isogym.backends.fused.engine.kinematics import Dof, Tree
from isogym.errors import ConfigError
from isogym.usd import ArticulationModel


class _AtRest:
    """The file's values with every joint at zero, as plain numbers."""

    def __init__(self, model: ArticulationModel) -> None:
        self._fields = {
            "root_pose": np.array([0.0, 0, 0, 0, 0, 0, 1]),
            "root_velocity": np.zeros(6),
            "joint_pos": np.zeros(len(model.joints)),
            "joint_vel": np.zeros(len(model.joints)),
            "body_mass": np.array([body.mass for body in model.bodies]),
            "body_com_pos_b": np.array([body.com for body in model.bodies]),
            "body_inertia": np.array([body.inertia.ravel() for body in model.bodies]),
        }

    def value(self, field: str, *indices: int) -> float:
        return float(self._fields[field][indices])

    def vector(self, field: str, length: int, *indices: int) -> np.ndarray:
        return self._fields[field][indices].astype(object)


def contact_weights(model: ArticulationModel, armature: Sequence[float]) -> list[float]:
    """Each link's mean inverse mass at its centre (MuJoCo's `body_invweight0`), times the robot's mass.

    The step divides by each env's own total mass, so that a heavier robot sinks no deeper.
    """
    tree = Tree(model, _AtRest(model))

    def refuse_massless(dof: Dof, pivot: float) -> float:
        if pivot < 1e-14:
            moved = model.joints[tree.joint_dofs.index(dof)].name if dof in tree.joint_dofs else "the floating base"
            raise ConfigError(f"{model.path}: {moved} moves no mass or inertia. Give its link some, or it an armature.")
        return pivot

    factor = MassFactor(tree, armature, refuse_massless)
    weights = []
    for link in tree.links:
        rows = [factor.whiten(row, link.frame.chain) for row in link.frame.jacobian(link.com)]
        weights.append(float(np.square(rows).sum()) / 3 * sum(body.mass for body in model.bodies))
    return weights
