"""MuJoCo's drag on a body in a fluid: that of the box with the same mass and inertia."""

import math

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, TINY, congruent, sqrt
from isogym.backends.fused.ir import Value, maximum, reciprocal, vector
from isogym.model import Body


def principal_axes(body: Body) -> np.ndarray:
    """As columns, in the body's frame."""
    if body.inertia_axes is not None:
        return body.inertia_axes
    is_diagonal = np.abs(np.triu(body.inertia, 1)).max() <= 1e-6 * np.trace(body.inertia)
    return np.eye(3) if is_diagonal else np.linalg.eigh(body.inertia)[1]


def box_drag(
    density: Value, viscosity: Value, mass: Value, tensor: np.ndarray, axes: np.ndarray, twist: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The wrench at the centre of mass, and the 6x6 by which it falls with the twist there, relative to the fluid."""
    moments = vector(axis @ tensor @ axis for axis in axes.T)
    squares = vector(maximum(moments.sum() - 2.0 * each, 1e-15) * (6.0 * reciprocal(mass + TINY)) for each in moments)
    sides, (ahead, behind) = vector(map(sqrt, squares)), ([1, 2, 0], [2, 0, 1])
    diameter, fourths = sides.sum() * (1 / 3), squares * squares
    viscous = vector([*[3.0] * 3, *[diameter * diameter] * 3]) * (math.pi * diameter * viscosity)
    blunt = vector([*(sides[ahead] * sides[behind] * 0.5), *(sides * (fourths[ahead] + fourths[behind]) * (1 / 64))])
    both = np.block([[axes, AXES * 0.0], [AXES * 0.0, axes]])
    local = twist @ both
    inertial = blunt * abs(local) * density
    return both @ (-(viscous + inertial) * local), congruent(both, np.diag(viscous + inertial * 2.0))
