"""A body's mass properties: what the file states, and the rest from its colliders, by UsdPhysics' rules."""

import math
from collections import defaultdict

import numpy as np
from pxr import Usd

from isogym.errors import ConfigError
from isogym.model import Shape, Solid, combined, moved, pose_matrix, shape_solid
from isogym.usd.attributes import authored, unit_of
from isogym.usd.colliders import bound_material
from isogym.usd.frames import quat_xyzw, world_pose
from isogym.usd.schemas import STATED_MASS

DEFAULT_DENSITY = 1000.0


def _from_colliders(body: Usd.Prim, colliders: list[tuple[Usd.Prim, Shape]]) -> Solid:
    parts, solids, volumes = [], [shape_solid(shape) for _, shape in colliders], defaultdict[Usd.Prim, float](float)
    for (prim, _), solid in zip(colliders, solids, strict=True):
        volumes[prim] += solid[0]
    for (prim, shape), (volume, centre, inertia) in zip(colliders, solids, strict=True):
        sources = [source for source in (prim, body, bound_material(prim)) if source]
        stated = next(filter(None, (authored(source, "physics:density") for source in sources)), 0.0)
        density = stated * unit_of(prim, mass=1, length=-3) or DEFAULT_DENSITY
        if volume and (mass := authored(prim, "physics:mass")):
            density = mass * unit_of(prim, mass=1) / volumes[prim]
        parts.append(moved((density * volume, centre, density * inertia), shape.pose))
    return combined(parts)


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
    if len(full := authored(body, "newton:inertia", default=())) == 6:
        inertia = np.take(full, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]) * unit_of(body, mass=1, length=2)
        moments = inertia.diagonal()
    if not np.isfinite([mass, *com, *moments]).all() or min(mass, *moments) < 0:
        raise ConfigError(f"{body.GetPath()}: mass and inertia must be finite and not negative.")
    return float(mass), com, inertia
