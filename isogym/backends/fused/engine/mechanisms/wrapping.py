"""A taut string between two points, round a sphere or a cylinder. Nothing here branches, so it also takes numbers."""

import math
from typing import NamedTuple

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, TINY, cross, length, sqrt, unit
from isogym.backends.fused.ir import Value, arctan2, clamp, maximum, minimum, negation, reciprocal, select, vector

_HALVINGS = 16


class Path(NamedTuple):
    """The string meets the shape, follows it for `arc`, and leaves it. One that passes by has both at its middle."""

    meets: np.ndarray
    leaves: np.ndarray
    arc: Value


def wrapped(
    ends: tuple[np.ndarray, np.ndarray],
    radius: Value,
    is_sphere: Value,
    side: np.ndarray,
    has_side: Value,
    may_be_inside: bool,
) -> Path:
    """All points are in the shape's frame. The string passes on the `side`'s side, or through a shape that holds it."""
    start, end = ends
    outward = unit(start)
    normal = cross(outward, unit(end))
    # In line with a sphere's centre, any plane will do.
    normal = select(normal @ normal > 1e-14, normal, cross(outward, select(abs(outward[2]) < 0.5, AXES[2], AXES[0])))
    plane = select(is_sphere, np.array([outward, unit(cross(normal, outward))]), AXES[:2])
    first, second = plane @ start, plane @ end
    wraps, meets, leaves, arc = _round_outside(first, second, radius, plane @ side, has_side)
    if may_be_inside:
        is_inside = has_side & (side @ side < radius * radius)
        is_caught, point = _held_inside(first, second, radius)
        wraps, arc = select(is_inside, is_caught, wraps), select(is_inside, 0.0, arc)
        meets, leaves = select(is_inside, point, meets), select(is_inside, point, leaves)
    # Along a cylinder it climbs evenly.
    before, after = length(first - meets), length(second - leaves)
    base = select(is_sphere, 0.0, start[2])
    slope = select(is_sphere, 0.0, (end[2] - start[2]) * reciprocal(before + arc + after))
    meets = meets @ plane + AXES[2] * (base + slope * before)
    leaves = leaves @ plane + AXES[2] * (base + slope * (before + arc))
    middle, arc = (start + end) * 0.5, arc * sqrt(1.0 + slope * slope)
    return Path(select(wraps, meets, middle), select(wraps, leaves, middle), select(wraps, arc, 0.0))


def _across(a: np.ndarray, b: np.ndarray) -> Value:
    return a[0] * b[1] - a[1] * b[0]


def _nearest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The point between them that is nearest to the centre."""
    span = second - first
    return first + span * clamp(-(span @ first) * reciprocal(span @ span + TINY), 0.0, 1.0)


def _angle(a: np.ndarray, b: np.ndarray) -> Value:
    """From the one to the other, anticlockwise, the shorter way."""
    return arctan2(_across(a, b), a @ b)


def _tangent_point(point: np.ndarray, radius: Value, sense: Value) -> tuple[np.ndarray, Value]:
    """Where a line from it touches the circle, anticlockwise of it for a positive `sense`, and by what angle."""
    square = point @ point + TINY
    reach = sqrt(maximum(square - radius * radius, 0.0))
    touch = (point * radius + vector([-point[1], point[0]]) * (reach * sense)) * (radius * reciprocal(square))
    return touch, arctan2(reach, radius)


def _segments_cross(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Value:
    return (_across(b - a, c - a) * _across(b - a, d - a) < 0.0) & (_across(d - c, a - c) * _across(d - c, b - c) < 0.0)


def _round_outside(
    first: np.ndarray, second: np.ndarray, radius: Value, side: np.ndarray, has_side: Value
) -> tuple[Value, np.ndarray, np.ndarray, Value]:
    """Whether it touches the circle, where it meets and leaves it, and the arc.

    It winds about the centre as far as the way through the side does. What its straight parts leave of that is the arc.
    """
    winding = select(has_side, _angle(first, side) + _angle(side, second), _angle(first, second))
    sense = select(winding > 0.0, 1.0, -1.0)
    (meets, before), (leaves, after) = _tangent_point(first, radius, sense), _tangent_point(second, radius, -sense)
    turn, are_outside = abs(winding) - before - after, minimum(first @ first, second @ second) > radius * radius
    is_looped = (turn > math.pi) & _segments_cross(first, meets, second, leaves)
    return are_outside & (turn > 0.0) & negation(is_looped), meets, leaves, turn * radius


def _held_inside(first: np.ndarray, second: np.ndarray, radius: Value) -> tuple[Value, np.ndarray]:
    """Whether a ring catches it, and the point of the ring through which it is shortest, found by halving the arc."""
    low, high = unit(first), unit(second)
    for _ in range(_HALVINGS):
        middle = unit(low + high)
        pull = unit(first - middle * radius) + unit(second - middle * radius)
        goes_on = _across(middle, pull) * _across(first, second) > 0.0
        low, high = select(goes_on, middle, low), select(goes_on, high, middle)
    nearest = _nearest(first, second)
    return nearest @ nearest > radius * radius, unit(low + high) * radius
