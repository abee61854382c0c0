"""The equations of motion: the mass matrix, its factor, and the forces that need no acceleration.

The algorithms are Featherstone's (Rigid Body Dynamics Algorithms, 2008): composite rigid bodies, recursive
Newton-Euler, and a factorisation that follows the tree.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from isogym.backends.fused.engine.algebra import NO_INERTIA, NO_WRENCH, ZERO, Wrench, cross
from isogym.backends.fused.engine.kinematics import Dof, Frame, Tree
from isogym.backends.fused.engine.tracer import Value, rsqrt, vector


def bias_wrenches(tree: Tree, gravity: np.ndarray) -> list[Wrench]:
    """What each link needs, about its centre of mass, to move as it does with no joint accelerating."""
    wrenches = []
    for link, body in zip(tree.links, tree.model.bodies, strict=True):
        frame, tensor = link.frame, link.inertia.tensor
        acceleration = frame.acceleration_at(link.com) - (gravity if body.has_gravity else ZERO)
        torque = tensor @ frame.spin_rate + cross(frame.spin, tensor @ frame.spin)
        wrenches.append(Wrench(acceleration * link.inertia.mass, torque))
    return wrenches


def _subtree_sums(tree: Tree, of_links: Sequence[Any], zero: Any) -> dict[Frame, Any]:
    """Wrenches or inertias about the links' centres of mass, summed over all that each frame carries."""
    sums = dict.fromkeys(tree.frames, zero)
    for link, own in zip(tree.links, of_links, strict=True):
        sums[link.frame] += own.seen_from(link.com)
    for frame in reversed(tree.frames):
        if frame.parent is not None:
            sums[frame.parent] += sums[frame].seen_from(frame.offset)
    return sums


def generalized_forces(tree: Tree, wrenches: Sequence[Wrench]) -> np.ndarray:
    sums = _subtree_sums(tree, wrenches, NO_WRENCH)
    return vector(dof.project(sums[dof.frame]) for dof in tree.dofs)


def chain_to(dof: Dof) -> list[Dof]:
    """A degree of freedom's ancestors, root first, then itself."""
    return dof.frame.chain[: dof.frame.chain.index(dof) + 1]


class MassFactor:
    """`M = UᵀU`, where row i of U has entries only for i and its ancestors.

    The solver works on whitened velocity changes, `u = U Δv`, in which the mass matrix is the identity.
    """

    def __init__(
        self, tree: Tree, added_diagonal: Sequence[Value], pivot: Callable[[Dof, Value], Value] | None = None
    ) -> None:
        """`added_diagonal` has one entry a joint. `pivot` may inspect each pivot before its root is taken."""
        composite = _subtree_sums(tree, [link.inertia for link in tree.links], NO_INERTIA)
        added = dict(zip(tree.joint_dofs, added_diagonal, strict=True))
        eliminated: dict[tuple[Dof, Dof], Value] = {}
        self._dofs = tree.dofs
        self._rows: dict[Dof, np.ndarray] = {}
        self._inverse_diagonal: dict[Dof, Value] = {}
        # Each row is eliminated as soon as it is formed, which keeps few values alive at once.
        for dof in reversed(tree.dofs):
            *ancestors, _ = chain = chain_to(dof)
            motion = (ZERO, dof.axis) if dof.turns else (dof.axis, ZERO)
            entries = _project_upward(dof.frame, composite[dof.frame].wrench(*motion))
            row = vector(entries[each] + eliminated.pop((dof, each), 0.0) for each in chain)
            diagonal = row[-1] + added.get(dof, 0.0)
            self._inverse_diagonal[dof] = rsqrt(pivot(dof, diagonal) if pivot else diagonal)
            self._rows[dof] = row = row[:-1] * self._inverse_diagonal[dof]
            for i, upper in enumerate(ancestors):
                for j, lower in enumerate(ancestors[: i + 1]):
                    eliminated[upper, lower] = eliminated.get((upper, lower), 0.0) - row[i] * row[j]

    def whiten(self, forces: Sequence[Value] | np.ndarray, dofs: Sequence[Dof]) -> np.ndarray:
        """`U⁻ᵀ f`, for forces on a chain or on all the degrees of freedom."""
        result = dict(zip(dofs, forces, strict=True))
        for dof in reversed(dofs):
            result[dof] = result[dof] * self._inverse_diagonal[dof]
            for ancestor, entry in zip(chain_to(dof), self._rows[dof], strict=False):
                result[ancestor] = result[ancestor] - entry * result[dof]
        return vector(result.values())

    def velocity_change(self, whitened: np.ndarray) -> np.ndarray:
        """`U⁻¹ u`."""
        result = vector(whitened)
        for dof in self._dofs:
            for ancestor, entry in zip(chain_to(dof), self._rows[dof], strict=False):
                result[dof.index] = result[dof.index] - entry * result[ancestor.index]
            result[dof.index] = result[dof.index] * self._inverse_diagonal[dof]
        return result


def _project_upward(frame: Frame | None, wrench: Wrench) -> dict[Dof, Value]:
    """A wrench about a frame's point, as a force on each degree of freedom that moves the frame."""
    forces: dict[Dof, Value] = {}
    while frame is not None:
        forces |= {dof: dof.project(wrench) for dof in frame.dofs}
        wrench, frame = wrench.seen_from(frame.offset), frame.parent
    return forces
