"""Masses and inertias of shapes, and of several parts as one."""

import math

import numpy as np

from isogym.model.hulls import hull_solid
from isogym.model.shapes import SCENERY, Shape

Solid = tuple[float, np.ndarray, np.ndarray]
"""A mass, its centre `[3]`, and its 3x3 inertia about that centre."""


def shape_solid(shape: Shape) -> Solid:
    """Volume, centre, and inertia at unit density, in the shape's frame."""
    if shape.kind in SCENERY:
        return 0.0, np.zeros(3), np.zeros((3, 3))
    if shape.vertices is not None and shape.kind != "ellipsoid":
        return hull_solid(shape.vertices)
    volume, moments = _primitive(shape)
    return volume, np.zeros(3), np.diag(moments)


def _primitive(shape: Shape) -> tuple[float, np.ndarray]:
    if shape.kind in ("box", "ellipsoid"):
        squares, (fullness, share) = np.square(shape.size), (8, 3) if shape.kind == "box" else (4 / 3 * math.pi, 5)
        volume = fullness * math.prod(shape.size)
        return volume, volume * (squares.sum() - squares) / share
    radius, half = (*shape.size, 0.0)[:2]
    tube = 2 * math.pi * radius**2 * half
    caps = 0.0 if shape.kind == "cylinder" else 4 / 3 * math.pi * radius**3
    across = tube * (radius**2 / 4 + half**2 / 3) + caps * (0.4 * radius**2 + half**2 + 0.75 * radius * half)
    return tube + caps, np.array([across, across, (tube / 2 + 0.4 * caps) * radius**2])


def moved(part: Solid, pose: np.ndarray) -> Solid:
    """A solid in its parent's frame, given the 4x4 `pose` of its own frame there."""
    mass, centre, inertia = part
    return mass, pose[:3, :3] @ centre + pose[:3, 3], pose[:3, :3] @ inertia @ pose[:3, :3].T


def combined(parts: list[Solid]) -> Solid:
    """The one solid that several make, which are all given in the same frame."""
    total = sum(mass for mass, _, _ in parts)
    com, inertia = np.zeros(3), np.zeros((3, 3))
    if total:
        com += sum(mass * centre for mass, centre, _ in parts) / total
    for mass, centre, own in parts:
        arm = centre - com
        inertia += own + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return total, com, inertia
