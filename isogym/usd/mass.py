"""A body's mass properties: what the file states, and the rest from its colliders, by UsdPhysics' rules."""

import math

import numpy as np
from pxr import Usd

from isogym.errors import ConfigError
from isogym.usd.colliders import bound_material
from isogym.usd.frames import pose_matrix, quat_xyzw, world_pose
from isogym.usd.hulls import hull_solid
from isogym.usd.model import Shape
from isogym.usd.schemas import STATED_MASS, authored, unit_of

DEFAULT_DENSITY = 1000.0

Solid = tuple[float, np.ndarray, np.ndarray]
"""Mass, centre of mass, and inertia about it."""


def _solid(shape: Shape) -> Solid:
    """Volume, centre, and inertia at unit density, in the shape's frame."""
    if shape.vertices is not None:
        return hull_solid(shape.vertices)
    volume, moments = _primitive(shape)
    return volume, np.zeros(3), np.diag(moments)


def _primitive(shape: Shape) -> tuple[float, np.ndarray]:
    if shape.kind == "box":
        squares = np.square(shape.size)
        volume = 8 * math.prod(shape.size)
        return volume, volume * (squares.sum() - squares) / 3
    radius, half = (*shape.size, 0.0)[:2]
    tube = 2 * math.pi * radius**2 * half
    caps = 0.0 if shape.kind == "cylinder" else 4 / 3 * math.pi * radius**3
    across = tube * (radius**2 / 4 + half**2 / 3) + caps * (0.4 * radius**2 + half**2 + 0.75 * radius * half)
    return tube + caps, np.array([across, across, (tube / 2 + 0.4 * caps) * radius**2])


def _from_colliders(body: Usd.Prim, colliders: list[tuple[Usd.Prim, Shape]]) -> Solid:
    parts = []
    for prim, shape in colliders:
        volume, centre, inertia = _solid(shape)
        sources = [source for source in (prim, body, bound_material(prim)) if source]
        stated = next(filter(None, (authored(source, "physics:density") for source in sources)), 0.0)
        density = stated * unit_of(prim, mass=1, length=-3) or DEFAULT_DENSITY
        if volume and (mass := authored(prim, "physics:mass")):
            density = mass * unit_of(prim, mass=1) / volume
        parts.append(moved((density * volume, centre, density * inertia), shape.pose))
    return combined(parts)


def moved(part: Solid, pose: np.ndarray) -> Solid:
    mass, centre, inertia = part
    return mass, pose[:3, :3] @ centre + pose[:3, 3], pose[:3, :3] @ inertia @ pose[:3, :3].T


def combined(parts: list[Solid]) -> Solid:
    total = sum(mass for mass, _, _ in parts)
    com, inertia = np.zeros(3), np.zeros((3, 3))
    if total:
        com += sum(mass * centre for mass, centre, _ in parts) / total
    for mass, centre, own in parts:
        arm = centre - com
        inertia += own + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return total, com, inertia


def mass_properties(body: Usd.Prim, colliders: list[tuple[Usd.Prim, Shape]]) -> Solid:
    """UsdPhysics writes "not set" as zero, or -inf for the centre."""
    mass, com, inertia = _from_colliders(body, [] if authored(body, STATED_MASS) else colliders)
    if stated := authored(body, "physics:mass", default=0.0) * unit_of(body, mass=1):
        inertia *= stated / mass if mass else 0.0
        mass = stated
    centre = np.array(authored(body, "physics:centerOfMass", default=[-math.inf] * 3))
    if not np.isneginf(centre).any():
        com = centre * world_pose(body)[1]
    moments = np.array(authored(body, "physics:diagonalInertia", default=[0.0] * 3)) * unit_of(body, mass=1, length=2)
    if moments.any():
        axes = authored(body, "physics:principalAxes")
        rotation = pose_matrix(xyzw=quat_xyzw(axes))[:3, :3] if axes is not None else np.eye(3)
        inertia = rotation @ np.diag(moments) @ rotation.T
    if not np.isfinite([mass, *com, *moments]).all() or min(mass, *moments) < 0:
        raise ConfigError(f"{body.GetPath()}: mass and inertia must be finite and not negative.")
    return float(mass), com, inertia
