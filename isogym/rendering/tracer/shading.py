"""The colour of a hit."""

from typing import Any

import warp as wp

from isogym.rendering.cfg import LightingCfg
from isogym.rendering.tracer.scenery import Hit, Scenery, trace

_SHADOW_REACH, _SHADOW_GAP = 20.0, 1e-3
_TILE, _TILE_CONTRAST = 0.5, 0.07


@wp.struct
class Light:
    toward_sun: wp.vec3
    intensity: float
    ambient: float
    sky_color: wp.vec3
    casts_shadows: bool


def make_light(cfg: LightingCfg, shadows: bool) -> Any:
    light = Light()
    light.toward_sun, light.sky_color = -wp.normalize(wp.vec3(*cfg.direction)), wp.vec3(*cfg.sky_color)
    light.intensity, light.ambient, light.casts_shadows = cfg.intensity, cfg.ambient, shadows
    return light


@wp.func(inline=True)
def shade(env: int, scenery: Scenery, light: Light, start: wp.vec3, direction: wp.vec3, hit: Hit) -> wp.vec3:
    """As displayed, with a gamma of 2. The ground is chequered, so that motion shows."""
    if hit.visual < 0:
        return light.sky_color
    point, color = start + direction * hit.distance + hit.normal * _SHADOW_GAP, scenery.color[env, hit.visual] * 1.0
    sun, gloss = wp.max(wp.dot(hit.normal, light.toward_sun), 0.0), float(0.0)
    if light.casts_shadows and sun > 0.0:  # noqa: SIM102  (Warp evaluates both sides of an `and`)
        if trace(env, scenery, point, light.toward_sun, _SHADOW_REACH).visual >= 0:
            sun = 0.0
    if hit.visual == scenery.body.shape[0]:
        is_dark = (int(wp.floor(point[0] / _TILE + 0.01)) + int(wp.floor(point[1] / _TILE + 0.01))) & 1
        color *= 1.0 - _TILE_CONTRAST * float(is_dark)
    else:
        gloss = wp.max(wp.dot(hit.normal, wp.normalize(light.toward_sun - direction)), 0.0)
        for _ in range(5):
            gloss *= gloss
    lit = light.ambient * (0.7 + 0.3 * hit.normal[2]) + light.intensity * sun
    linear = wp.cw_mul(color, color) * lit + wp.vec3(0.25 * light.intensity * sun * gloss)
    return wp.vec3(wp.sqrt(linear[0]), wp.sqrt(linear[1]), wp.sqrt(linear[2]))
