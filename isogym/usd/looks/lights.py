"""The stage's UsdLux lights, as the few kinds that a renderer draws."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pxr import Usd, UsdLux

from isogym.usd.attributes import authored
from isogym.usd.frames import world_pose
from isogym.usd.looks.textures import Color

FULL_INTENSITY = 3000.0
"""The intensity of a distant or dome light under which a white surface shows white."""


@dataclass
class Light:
    """A source that shines from one direction or from one point."""

    path: str
    kind: Literal["distant", "point"]
    body: int
    """What it rides on, as for a `Visual`."""
    position: np.ndarray
    """`[3]`, m, in the body's frame, or else the env's."""
    direction: np.ndarray
    """`[3]`, the unit vector along which it shines, in the same frame."""
    strength: np.ndarray
    """`[3]` in linear RGB. At 1, a white surface that faces it shows white."""
    attenuation: tuple[float, ...] = (1.0, 0.0, 0.0)
    """`(a, b, c)`: a point's strength at `d` metres is divided by `a + b d + c d²`."""
    cone: float = math.pi
    """A point lights what lies within this angle of its direction, rad."""
    casts_shadows: bool = True


@dataclass
class Lighting:
    """All the light that a stage states."""

    lights: list[Light] = field(default_factory=list)
    """The strongest first."""
    ambient: np.ndarray | None = None
    """`[3]` in linear RGB: what falls on every surface from all around, from the dome lights."""
    sky_color: Color | None = None
    """What a ray that hits nothing shows."""


def _input(prim: Usd.Prim, name: str) -> float:
    """Files from before USD 21.02 have no "inputs:" before a light's attributes."""
    return authored(prim, f"inputs:{name}", name, default=prim.GetAttribute(f"inputs:{name}").Get())


def add_light(lighting: Lighting, prim: Usd.Prim, body: int, from_world: np.ndarray) -> None:
    """Add a UsdLux light that rides on `body`, into whose frame the pose `from_world` leads."""
    strength = np.array(_input(prim, "color")) * _input(prim, "intensity") * 2 ** _input(prim, "exposure")
    strength /= FULL_INTENSITY
    if prim.IsA(UsdLux.DomeLight):
        lighting.ambient = strength + (0 if lighting.ambient is None else lighting.ambient)
        return
    pose = from_world @ world_pose(prim)[0]
    kind: Literal["distant", "point"] = "distant" if prim.IsA(UsdLux.DistantLight) else "point"
    lighting.lights.append(Light(str(prim.GetPath()), kind, body, pose[:3, 3], -pose[:3, 2], strength))
