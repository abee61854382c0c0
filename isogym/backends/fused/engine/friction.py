"""What one contact's impulse becomes in a sweep, if it cannot stick. Vectors are (x, y, normal).

Each law takes the old impulse, the residual velocity under it, the contact's 3x3 response and its friction.
"""

from collections.abc import Callable

import numpy as np

from isogym.backends.fused.engine.algebra import TINY
from isogym.backends.fused.engine.tracer import Value, maximum, minimum, reciprocal, rsqrt, vector

SlidingLaw = Callable[[np.ndarray, np.ndarray, np.ndarray, Value], np.ndarray]


def _drag(old: np.ndarray, residual: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, Value]:
    """With its inverse length. One step length for both tangents makes it settle exactly opposite to the slip."""
    drag = old[:2] - residual[:2] * reciprocal(response[0, 0] + response[1, 1])
    return drag, rsqrt(drag @ drag + TINY)


def convex(old: np.ndarray, residual: np.ndarray, response: np.ndarray, friction: Value) -> np.ndarray:
    """The least energy along one ray of the cone. As in MuJoCo, slip then also pushes the bodies apart."""
    drag, per_length = _drag(old, residual, response)
    ray = vector([*(drag * (friction * per_length)), 1.0])
    along = response @ ray
    return ray * maximum((along @ old - ray @ residual) * reciprocal(along @ ray), 0.0)


def coulomb(old: np.ndarray, residual: np.ndarray, response: np.ndarray, friction: Value) -> np.ndarray:
    """The normal impulse answers only to the normal velocity."""
    drag, per_length = _drag(old, residual, response)
    # Where friction lifts the point too, a full normal step would overshoot and never settle.
    lift = maximum(friction * per_length * (drag @ response[2, :2]), 0.0)
    pressing = maximum(old[2] - residual[2] * reciprocal(response[2, 2] + lift), 0.0)
    return vector([*(drag * minimum(friction * pressing * per_length, 1.0)), pressing])


LAWS: dict[str, SlidingLaw] = {"convex": convex, "coulomb": coulomb}
