"""Small vector algebra on traced values."""

import math
from collections.abc import Callable

import numpy as np

from isogym.backends.fused.ir import Value, arctan2, maximum, nearest_integer, rsqrt, select, vector

ZERO = vector([0.0] * 3)
AXES = np.eye(3).astype(object)
TINY = 1e-30
"""Keeps a length that may be zero out of `rsqrt`."""


def constant(array: np.ndarray) -> np.ndarray:
    """The file's numbers, with float32 noise about 0 and ±1 removed so that they fold."""
    return np.where(np.abs(array - np.round(array)) < 2e-7, np.round(array) + 0.0, array)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return vector([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def sqrt(square: Value) -> Value:
    return square * rsqrt(maximum(square, TINY))


def length(a: np.ndarray) -> Value:
    return sqrt(a @ a)


def unit(a: np.ndarray) -> np.ndarray:
    """The direction of a vector. Zero stays zero."""
    return a * rsqrt(a @ a + TINY)


def symmetric(size: int, entry: Callable[[int, int], Value]) -> np.ndarray:
    """A matrix from its distinct entries."""
    return unpacked(vector(entry(row, column) for row, column in np.transpose(np.triu_indices(size))))


def packed(matrix: np.ndarray) -> np.ndarray:
    """The upper triangle of a symmetric matrix, row by row."""
    return matrix[np.triu_indices(len(matrix))]


def unpacked(entries: np.ndarray) -> np.ndarray:
    """The symmetric matrix whose upper triangle is `entries`."""
    size = math.isqrt(2 * len(entries))
    matrix, upper = np.empty((size, size), dtype=object), np.triu_indices(size)
    matrix[upper] = matrix.T[upper] = entries
    return matrix


def triangle(size: int) -> int:
    """The length of a packed matrix."""
    return size * (size + 1) // 2


def congruent(axes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`axes @ matrix @ axes.T` for a symmetric matrix. Only the distinct entries are computed."""
    half = axes @ matrix
    return symmetric(len(axes), lambda row, column: half[row] @ axes[column])


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The upper triangular U of `matrix = UᵀU`, packed. Its diagonal holds reciprocals, so that no solve divides."""
    upper = matrix.copy()
    for row in range(len(matrix)):
        rest = matrix[row, row:] - upper[:row, row] @ upper[:row, row:] if row else matrix[0]
        scale = rsqrt(rest[0])
        upper[row, row:] = [scale, *(rest[1:] * scale)]
    return packed(upper)


def whitened(factor: np.ndarray, force: np.ndarray) -> np.ndarray:
    """`U⁻ᵀ force`, for `cholesky`'s U, by forward substitution."""
    upper, result = unpacked(factor), force.copy()
    for row in range(len(force)):
        result[row] *= upper[row, row]
        result[row + 1 :] -= upper[row, row + 1 :] * result[row]
    return result


def unwhitened(factor: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """`U⁻¹ velocity`, for `cholesky`'s U, by back substitution."""
    upper, result = unpacked(factor), velocity.copy()
    for row in reversed(range(len(velocity))):
        result[row] *= upper[row, row]
        result[:row] -= upper[:row, row] * result[row]
    return result


def solved(factor: np.ndarray, force: np.ndarray) -> np.ndarray:
    """`matrix⁻¹ force`, from the matrix's `cholesky` factor."""
    return unwhitened(factor, whitened(factor, force))


def sin_cos(angle: Value) -> tuple[Value, Value]:
    """Accurate to 3e-7, and free of the branches and tables that the C library's versions bring into a kernel.

    The angle is reduced to ±π and halved. Seven terms of Taylor's series suffice there, and it is then doubled again.
    """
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


def quat_from_rotation(rotation: np.ndarray) -> np.ndarray:
    """A rotation matrix's quaternion, of either sign.

    Each row of `4 q qᵀ` is a multiple of q, and the one with the largest diagonal entry is the most precise.
    """
    trace, turning = np.trace(rotation), (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    rows = np.block(
        [[rotation + rotation.T + AXES * (1.0 - trace), turning[:, None]], [turning, vector([1.0 + trace])]]
    )
    best, size = rows[3], rows[3, 3]
    for index, row in enumerate(rows[:3]):
        best, size = select(row[index] > size, row, best), maximum(row[index], size)
    return unit(best)


def turn_quat(quat: np.ndarray, rotation_vector: np.ndarray) -> np.ndarray:
    """`quat`, rotated by a vector in world axes, and normalised so that rounding cannot build up."""
    square = rotation_vector @ rotation_vector + TINY
    per_angle = rsqrt(square)
    sine, cosine = sin_cos(0.5 * square * per_angle)
    axis = rotation_vector * (sine * per_angle)
    turned = vector([*(quat[:3] * cosine + axis * quat[3] + cross(axis, quat[:3])), quat[3] * cosine - axis @ quat[:3]])
    return turned * rsqrt(turned @ turned)


def quat_from_vector(rotation_vector: np.ndarray) -> np.ndarray:
    return turn_quat(vector([0.0, 0.0, 0.0, 1.0]), rotation_vector)


def vector_from_quat(quat: np.ndarray) -> np.ndarray:
    """A quaternion's rotation vector, the shorter way round."""
    side, square = select(quat[3] < 0.0, -1.0, 1.0), quat[:3] @ quat[:3] + TINY
    return quat[:3] * (2.0 * side * rsqrt(square) * arctan2(square * rsqrt(square), side * quat[3]))


def skew(arm: np.ndarray) -> np.ndarray:
    """The matrix of `cross(arm, ·)`."""
    return np.array([cross(unit, arm) for unit in AXES])


def wrench_from(arm: np.ndarray, wrench: np.ndarray) -> np.ndarray:
    """The same wrench about another point, from which `arm` leads to the present one."""
    return vector([*wrench[:3], *(wrench[3:] + cross(arm, wrench[:3]))])


def twist_at(arm: np.ndarray, twist: np.ndarray) -> np.ndarray:
    """The same twist at the point to which `arm` leads."""
    return vector([*(twist[:3] + cross(twist[3:], arm)), *twist[3:]])


def inertia_from(arm: np.ndarray, inertia: np.ndarray) -> np.ndarray:
    """The same 6x6 inertia about another point: `X I Xᵀ`, where X is the matrix of `wrench_from`."""
    return congruent(np.block([[AXES, AXES * 0.0], [skew(arm), AXES]]), inertia)


def rigid_inertia(mass: Value, moment: np.ndarray, tensor: np.ndarray) -> np.ndarray:
    """The 6x6 inertia about a point, which maps a twist (v, ω) there to the momentum.

    With m the mass, c the first moment (m times the arm to the centre of mass) and T the tensor about the point, that
    is (m v + ω x c, T ω + c x v).
    """
    return np.block([[AXES * mass, skew(moment).T], [skew(moment), tensor]])
