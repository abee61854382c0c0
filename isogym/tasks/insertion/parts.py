"""The peg and its socket. Each one's origin is where the peg's lower end lies once it is home, with Z up."""

import math
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics
from scipy.spatial.transform import RigidTransform, Rotation

from isogym.configs import configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.errors import ConfigError
from isogym.usd.authoring import define_shape
from isogym.usd.spawners import BodySpawnerCfg

__all__ = ["PegCfg", "SocketCfg"]

_STEEL, _BRASS = (0.6, 0.63, 0.68), (0.85, 0.65, 0.2)
_WALL, _POST = 0.008, 0.1
"""The socket's thickness, and the length of what it is drawn standing on, m."""


def _at(height: float, yaw: float = 0.0) -> np.ndarray:
    return RigidTransform.from_components((0, 0, height), Rotation.from_euler("z", yaw)).as_matrix()


def _new_body(stage: Usd.Stage, path: Sdf.Path, color: tuple[float, ...]) -> Usd.Prim:
    body = UsdGeom.Xform.Define(stage, path).GetPrim()
    UsdPhysics.RigidBodyAPI.Apply(body)
    UsdGeom.Gprim(body).CreateDisplayColorAttr([color])
    return body


def _add(body: Usd.Prim, name: str, kind: str, size: Any, pose: np.ndarray, points: Any = None) -> Usd.Prim:
    prim = body.GetStage().DefinePrim(body.GetPath().AppendChild(name))
    define_shape(prim, kind, size, pose, points, None)
    return prim


@configclass
class PegCfg(BodySpawnerCfg):
    """A round peg with flat ends. Its collider `shaft` is for the socket, and `grip` for the fingers.

    That is a capsule within it, which every engine holds at two points of each pad, so the peg cannot swivel.
    """

    diameter: float = 0.007986
    length: float = 0.05
    inertia: float | None = None
    """About every axis through its middle, kg m². None takes that of its shape and mass."""

    def check(self) -> None:
        require_positive(
            diameter=self.diameter, length=self.length, inertia=1 if self.inertia is None else self.inertia
        )
        if self.length <= self.diameter:
            raise ConfigError(f"A peg must be longer than it is wide, got {self.length} by {self.diameter} m.")

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        body, radius, half = _new_body(stage, path, _BRASS), self.diameter / 2, self.length / 2
        UsdPhysics.CollisionAPI.Apply(_add(body, "shaft", "cylinder", (radius, half), _at(half)))
        UsdPhysics.CollisionAPI.Apply(_add(body, "grip", "capsule", (radius, half - radius), _at(half)))
        if self.inertia is not None:
            UsdPhysics.MassAPI.Apply(body).CreateDiagonalInertiaAttr((self.inertia,) * 3)
        return self.apply_properties(body)


@configclass
class SocketCfg(BodySpawnerCfg):
    """A blind hole within a ring of convex walls, which overlap so that no seam is exposed. Lengths are in metres."""

    diameter: float = 0.0081
    """Between opposite walls."""
    depth: float = 0.025
    chamfer: float = 0.0015
    """The width and the depth of the bevel round its mouth."""
    walls: int = 12
    """A round peg has 1 / cos(π / walls) times the play toward a corner that it has toward a wall."""

    def check(self) -> None:
        require_positive(diameter=self.diameter, depth=self.depth)
        require_non_negative(chamfer=self.chamfer)
        require_count(walls=self.walls)
        if not 4 <= self.walls <= 64:
            raise ConfigError(f"A socket has 4 to 64 walls, got {self.walls}.")
        if self.chamfer >= min(self.depth, _WALL):
            raise ConfigError(f"chamfer must be less than the depth and than {_WALL} m, got {self.chamfer}.")

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        body, inner, top = _new_body(stage, path, _STEEL), self.diameter / 2, self.depth
        outer, bottom = inner + _WALL, -_WALL
        profile = {(inner, bottom), (inner, top - self.chamfer), (inner + self.chamfer, top), (outer, top)}
        half_width = outer * math.tan(math.pi / self.walls)
        corners = np.array(
            [(x, y, z) for x, z in sorted({*profile, (outer, bottom)}) for y in (-half_width, half_width)]
        )
        for index in range(self.walls):
            pose = _at(0.0, math.tau * index / self.walls)
            UsdPhysics.CollisionAPI.Apply(wall := _add(body, f"wall_{index}", "mesh", None, pose, corners))
            UsdPhysics.MeshCollisionAPI.Apply(wall).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
        UsdPhysics.CollisionAPI.Apply(_add(body, "floor", "box", (inner, inner, _WALL / 2), _at(bottom / 2)))
        _add(body, "post", "box", (1.5 * outer, 1.5 * outer, _POST / 2), _at(bottom - _POST / 2))
        return self.apply_properties(body)
