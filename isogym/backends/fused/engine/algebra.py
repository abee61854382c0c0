"""Small vector algebra on traced values."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.tracer import Value, arctan2, nearest_integer, rsqrt, select, vector

ZERO = vector([0.0] * 3)
AXES = np.eye(3).astype(object)
TINY = 1e-30
"""Keeps a length that may be zero out of `rsqrt`."""


def constant(array: np.ndarray) -> np.ndarray:
    """The file's numbers, with float32 noise about 0 and ±1 removed so that they fold."""
    return np.where(np.abs(array - np.round(array)) < 2e-7, np.round(array) + 0.0, array).astype(object)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return vector([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def symmetric(entry: Callable[[int, int], Value]) -> np.ndarray:
    """A 3x3 matrix from its six distinct entries."""
    matrix = np.empty((3, 3), dtype=object)
    for row in range(3):
        for column in range(row, 3):
            matrix[row, column] = matrix[column, row] = entry(row, column)
    return matrix


def sin_cos(angle: Value) -> tuple[Value, Value]:
    """Accurate to 3e-7, and free of the branches and tables that the C library's versions bring into a kernel."""
    turns = nearest_integer(angle * (1 / math.tau))
    exact_part = 6.28125  # of 2π, so that its multiples are exact in float32
    half = (angle - turns * exact_part - turns * (math.tau - exact_part)) * 0.5
    square, series = half * half, []
    for first_power in (1, 0):
        total: Value = 0.0
        for term in reversed(range(7)):
            total = total * square + (-1) ** term / math.factorial(2 * term + first_power)
        series.append(total)
    sine, cosine = series[0] * half, series[1]
    return 2.0 * sine * cosine, 1.0 - 2.0 * sine * sine


def rotation_about(axis: np.ndarray, angle: Value) -> np.ndarray:
    sine, cosine = sin_cos(angle)
    along, skew = np.outer(axis, axis), np.array([cross(unit, axis) for unit in AXES])
    return along + (AXES - along) * cosine + skew * sine


def rotation_from_quat(quat: np.ndarray) -> np.ndarray:
    x, y, z, w = quat
    x2, y2, z2 = x + x, y + y, z + z
    return np.array(
        [
            [1.0 - y * y2 - z * z2, x * y2 - w * z2, x * z2 + w * y2],
            [x * y2 + w * z2, 1.0 - x * x2 - z * z2, y * z2 - w * x2],
            [x * z2 - w * y2, y * z2 + w * x2, 1.0 - x * x2 - y * y2],
        ],
        dtype=object,
    )


def turn_quat(quat: np.ndarray, rotation_vector: np.ndarray) -> np.ndarray:
    """`quat`, turned about a world axis."""
    square = rotation_vector @ rotation_vector + TINY
    per_angle = rsqrt(square)
    sine, cosine = sin_cos(0.5 * square * per_angle)
    axis = rotation_vector * (sine * per_angle)
    turned = vector([*(quat[:3] * cosine + axis * quat[3] + cross(axis, quat[:3])), quat[3] * cosine - axis @ quat[:3]])
    return turned * rsqrt(turned @ turned)


def quat_from_vector(rotation_vector: np.ndarray) -> np.ndarray:
    return turn_quat(vector([0.0, 0.0, 0.0, 1.0]), rotation_vector)


def vector_from_quat(quat: np.ndarray) -> np.ndarray:
    """The shorter way round."""
    side, square = select(quat[3] < 0.0, -1.0, 1.0), quat[:3] @ quat[:3] + TINY
    return quat[:3] * (2.0 * side * rsqrt(square) * arctan2(square * rsqrt(square), side * quat[3]))


@dataclass(frozen=True)
class Wrench:
    """A force, and a torque about some point."""

    force: np.ndarray
    torque: np.ndarray

    def __add__(self, other: "Wrench") -> "Wrench":
        return Wrench(self.force + other.force, self.torque + other.torque)

    def __sub__(self, other: "Wrench") -> "Wrench":
        return Wrench(self.force - other.force, self.torque - other.torque)

    def seen_from(self, arm: np.ndarray) -> "Wrench":
        """About another point, from which `arm` leads to the present one."""
        return Wrench(self.force, self.torque + cross(arm, self.force))


NO_WRENCH = Wrench(ZERO, ZERO)


@dataclass(frozen=True)
class Inertia:
    """Mass, and its first and second moments about some point."""

    mass: Value
    moment: np.ndarray
    tensor: np.ndarray

    def __add__(self, other: "Inertia") -> "Inertia":
        tensor = symmetric(lambda i, j: self.tensor[i, j] + other.tensor[i, j])
        return Inertia(self.mass + other.mass, self.moment + other.moment, tensor)

    def seen_from(self, arm: np.ndarray) -> "Inertia":
        """About another point, from which `arm` leads to the present one."""
        moment = self.moment + arm * self.mass
        diagonal = (self.moment + moment) * arm

        def entry(i: int, j: int) -> Value:
            if i == j:
                return self.tensor[i, i] + diagonal[i - 1] + diagonal[i - 2]
            return self.tensor[i, j] - moment[i] * arm[j] - arm[i] * self.moment[j]

        return Inertia(self.mass, moment, symmetric(entry))

    def wrench(self, linear: np.ndarray, angular: np.ndarray) -> Wrench:
        """What it takes to give the point these accelerations, from rest."""
        return Wrench(
            linear * self.mass + cross(angular, self.moment), self.tensor @ angular + cross(self.moment, linear)
        )


NO_INERTIA = Inertia(0.0, ZERO, AXES * 0.0)
