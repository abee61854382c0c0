"""The stage's UsdLux lights, as the few kinds that a renderer draws."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pxr import Usd, UsdLux

from isogym.usd.attributes import authored
from isogym.usd.frames import world_pose
from isogym.usd.looks.images import read_image
from isogym.usd.looks.textures import Color

FULL_INTENSITY = 3000.0
"""The intensity of a distant or dome light under which a white surface shows white."""
ATTENUATION = "isogym:attenuation"
"""On a sphere light that does not fade by the square of the distance, as MJCF's do not."""
SKY_ONLY = "isogym:skyOnly"
"""On a dome light whose image is seen, but does not tint its light."""
HEADLIGHT = "isogym:headlight"
"""On the dome light of an MJCF file: `Lighting.headlight`."""
_USUAL = 0.02, 3.0
"""The range of a stage's total light that is taken as it is. Other programs' units can be a thousand times off."""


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
    focus: float = 0.0
    """A point's strength is also multiplied by the cosine of the angle from its direction, to this power."""


@dataclass
class Lighting:
    """All the light that a stage states."""

    lights: list[Light] = field(default_factory=list)
    """The strongest first."""
    ambient: np.ndarray | None = None
    """`[3]` in linear RGB: what falls on every surface from all around, from the dome lights."""
    sky_color: Color | None = None
    """What a ray that hits nothing shows."""
    headlight: float | None = None
    """For MJCF's lights: the share of the ambient light, as displayed, that shines from the camera.

    With one, the lights add up as they are displayed, which is how MuJoCo adds them, and not in linear RGB.
    """


def _input(prim: Usd.Prim, name: str, default: Any = None) -> Any:
    """Files from before USD 21.02 have no "inputs:" before a light's attributes."""
    fallback = prim.GetAttribute(f"inputs:{name}").Get()
    return authored(prim, f"inputs:{name}", name, default=default if fallback is None else fallback)


def add_light(lighting: Lighting, prim: Usd.Prim, body: int, from_world: np.ndarray) -> None:
    """Add a UsdLux light that rides on `body`, into whose frame the pose `from_world` leads.

    A light with an area becomes a point at its centre.
    """
    strength = np.array(_input(prim, "color"), float) * _input(prim, "intensity") * 2 ** _input(prim, "exposure")
    strength *= _input(prim, "diffuse") / FULL_INTENSITY
    if _input(prim, "enableColorTemperature"):
        strength *= np.array(UsdLux.BlackbodyTemperatureAsRgb(_input(prim, "colorTemperature")))
    if not (np.isfinite(strength).all() and strength.min() >= 0):
        return
    if prim.GetTypeName().startswith("DomeLight"):
        image = read_image(prim.GetAttribute("inputs:texture:file"))
        if image and (pixels := image.try_decode()) is not None:
            lighting.sky_color = tuple((pixels.mean((0, 1)) / 255).tolist())
            strength *= 1.0 if authored(prim, SKY_ONLY) else np.square(lighting.sky_color)
        lighting.headlight = authored(prim, HEADLIGHT, default=lighting.headlight)
        lighting.ambient = strength + (0 if lighting.ambient is None else lighting.ambient)
        return
    pose, scale = world_pose(prim)
    pose = from_world @ pose
    light = Light(str(prim.GetPath()), "distant", body, pose[:3, 3], -pose[:3, 2], strength)
    light.casts_shadows = _input(prim, "shadow:enable", True)
    if not prim.IsA(UsdLux.DistantLight):
        is_flat = prim.IsA(UsdLux.DiskLight) or prim.IsA(UsdLux.RectLight)
        light.kind, light.strength = "point", strength * _area_seen(prim, is_flat, float(np.abs(scale).mean()))
        light.attenuation = tuple(authored(prim, ATTENUATION, default=(0.0, 0.0, 1.0)))
        light.cone = min(math.radians(_input(prim, "shaping:cone:angle", 180.0)), math.pi / (1 + is_flat))
        light.focus = _input(prim, "shaping:focus", 0.0) + is_flat
    if light.strength.any():
        lighting.lights.append(light)


def _area_seen(prim: Usd.Prim, is_flat: bool, scale: float) -> float:
    """In m², from in front. A normalized light's intensity is spread over its whole surface."""
    if _input(prim, "normalize"):
        return 1.0 if is_flat else 0.25
    radius = _input(prim, "radius", 0.5)
    if prim.IsA(UsdLux.RectLight):
        return _input(prim, "width") * _input(prim, "height") * scale**2
    return (2 * _input(prim, "length") if prim.IsA(UsdLux.CylinderLight) else math.pi * radius) * radius * scale**2


def _at_origin(light: Light) -> float:
    """Its strength at the origin of its frame, from no nearer than a metre."""
    distance = max(float(np.linalg.norm(light.position)), 1.0)
    fading = np.dot(light.attenuation, distance ** np.arange(3)) if light.kind == "point" else 1.0
    return float(light.strength.max() / max(fading, 1e-6))


def expose(lighting: Lighting) -> None:
    """Put the strongest light first. As a camera would, scale light that is far too dim or bright to a total of 1."""
    lighting.lights.sort(key=_at_origin, reverse=True)
    total = sum(map(_at_origin, lighting.lights)) + (0.0 if lighting.ambient is None else lighting.ambient.max())
    if total and lighting.headlight is None and not _USUAL[0] <= total <= _USUAL[1]:
        for light in lighting.lights:
            light.strength = light.strength / total
        lighting.ambient = None if lighting.ambient is None else lighting.ambient / total
