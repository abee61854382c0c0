"""The light that a surface sends to the eye. Colours are as displayed, with a gamma of 2; light is linear."""

import math

import warp as wp

from isogym.rendering.lights import Lights
from isogym.rendering.tracer.scenery import Hit, Scenery, body_pose, is_blocked
from isogym.sim import SimulationContext
from isogym.sim.arrays import records
from isogym.usd.looks.lights import Lighting

_SHADOW_REACH, _SHADOW_GAP = 20.0, 1e-3
_GLOSS = 0.25
_SOFT_EDGE = 0.1
"""The share of a spot light's cone over which it fades out."""


@wp.struct
class Sun:
    """One directional light that all envs share, and that casts no shadow."""

    toward: wp.vec3
    strength: wp.vec3
    ambient: wp.vec3
    sky_color: wp.vec3


def make_sun(lighting: Lighting) -> Sun:
    """From its first light."""
    sun, light = Sun(), lighting.lights[0]
    sun.toward, sun.strength = wp.vec3(*-light.direction), wp.vec3(*light.strength)
    sun.ambient, sun.sky_color = wp.vec3(lighting.ambient), wp.vec3(lighting.sky_color)
    return sun


@wp.struct
class Lamp:
    """What all envs share of one light."""

    is_point: int
    body: int
    attenuation: wp.vec3
    cone: wp.vec2
    """The cosines at which it starts and ends fading in."""
    focus: float
    casts_shadows: int


@wp.struct
class Lamps:
    """Any number of lights, `[env, light]`. `Lights` describes the arrays."""

    shared: wp.array[Lamp]
    own_position: wp.array2d[wp.vec3]
    own_direction: wp.array2d[wp.vec3]
    position: wp.array2d[wp.vec3]
    """In the env's frame."""
    direction: wp.array2d[wp.vec3]
    strength: wp.array2d[wp.vec3]
    ambient: wp.array[wp.vec3]
    sky_color: wp.array[wp.vec3]
    adds_as_displayed: bool
    """Whether the lighting has a `headlight`."""
    headlight: float


def make_lamps(sim: SimulationContext, lights: Lights, shadows: bool) -> Lamps:
    """They follow what is written to `lights`."""
    lamps, rows = Lamps(), []
    for each in lights.nominal.lights:
        cone = (math.cos(each.cone), math.cos((1 - _SOFT_EDGE) * each.cone)) if each.cone < math.pi else (-3.0, -2.0)
        rows.append(
            (each.kind == "point", each.body, each.attenuation, cone, each.focus, shadows and each.casts_shadows)
        )
    lamps.shared = records(Lamp, rows, sim.device)
    lamps.own_position, lamps.own_direction = lights.position.warp, lights.direction.warp
    lamps.position, lamps.direction = (sim.zeros(len(rows), dtype=wp.vec3, contiguous=True).warp for _ in range(2))
    lamps.strength, lamps.ambient, lamps.sky_color = lights.strength.warp, lights.ambient.warp, lights.sky_color.warp
    lamps.adds_as_displayed, lamps.headlight = lights.nominal.headlight is not None, lights.nominal.headlight or 0.0
    return lamps


@wp.func(inline=True)
def place_lamps(env: int, scenery: Scenery, lamps: Lamps, bodies: wp.array2d[wp.transform]) -> None:
    """Move each to where the scene data has its body."""
    for index in range(lamps.shared.shape[0]):
        pose = body_pose(env, scenery, bodies, lamps.shared[index].body)
        lamps.position[env, index] = wp.transform_point(pose, lamps.own_position[env, index])
        lamps.direction[env, index] = wp.normalize(wp.quat_rotate(pose.q, lamps.own_direction[env, index]))


@wp.func(inline=True)
def _from_all_around(ambient: wp.vec3, albedo: wp.vec3, normal: wp.vec3) -> wp.vec3:
    return wp.cw_mul(albedo, ambient) * (0.7 + 0.3 * normal[2])


@wp.func(inline=True)
def _reflected(albedo: wp.vec3, normal: wp.vec3, toward_light: wp.vec3, direction: wp.vec3, is_matt: bool) -> wp.vec3:
    """The share of a light that goes back along a ray: Lambert's, and Blinn's highlight."""
    gloss = float(0.0)
    if not is_matt:
        gloss = wp.max(wp.dot(normal, wp.normalize(toward_light - direction)), 0.0)
        for _ in range(5):
            gloss *= gloss
    return (albedo + wp.vec3(_GLOSS * gloss)) * wp.max(wp.dot(normal, toward_light), 0.0)


@wp.func(inline=True)
def _displayed(linear: wp.vec3) -> wp.vec3:
    return wp.vec3(wp.sqrt(linear[0]), wp.sqrt(linear[1]), wp.sqrt(linear[2]))


@wp.func(inline=True)
def shade_by_sun(sun: Sun, color: wp.vec3, normal: wp.vec3, direction: wp.vec3, is_matt: bool) -> wp.vec3:
    """What a ray in this direction sees of a surface."""
    albedo = wp.cw_mul(color, color)
    direct = wp.cw_mul(sun.strength, _reflected(albedo, normal, sun.toward, direction, is_matt))
    return _displayed(_from_all_around(sun.ambient, albedo, normal) + direct)


@wp.func(inline=True)
def shade_by_lamps(
    env: int,
    scenery: Scenery,
    lamps: Lamps,
    color: wp.vec3,
    normal: wp.vec3,
    direction: wp.vec3,
    hit: Hit,
    point: wp.vec3,
) -> wp.vec3:
    """The same under an env's own lights. `normal` may be smoother than the hit's."""
    albedo, is_matt = wp.cw_mul(color, color), hit.visual == scenery.ground_visual
    total = _from_all_around(lamps.ambient[env], albedo, normal)
    if lamps.adds_as_displayed:
        albedo, facing = color * 1.0, wp.abs(wp.dot(normal, direction))
        total = wp.cw_mul(albedo, _displayed(lamps.ambient[env])) * wp.lerp(1.0, facing, lamps.headlight)
    for index in range(lamps.shared.shape[0]):
        lamp, toward = lamps.shared[index], -lamps.direction[env, index]
        strength, reach = lamps.strength[env, index] * 1.0, float(_SHADOW_REACH)
        if lamps.adds_as_displayed:
            strength = _displayed(strength)
        if lamp.is_point != 0:
            offset = lamps.position[env, index] - point
            reach = wp.max(wp.length(offset), _SHADOW_GAP)
            along = wp.dot(offset, toward) / reach
            in_cone = wp.smoothstep(lamp.cone[0], lamp.cone[1], along)
            if lamp.focus > 0.0:
                in_cone *= wp.pow(wp.max(along, 0.0), lamp.focus)
            strength *= in_cone / wp.max(wp.dot(lamp.attenuation, wp.vec3(1.0, reach, reach * reach)), 1e-6)
            toward = offset / reach
        direct = wp.cw_mul(strength, _reflected(albedo, normal, toward, direction, is_matt))
        if lamp.casts_shadows != 0 and wp.max(direct) > 0.0:  # noqa: SIM102  (Warp evaluates both sides of an `and`)
            if is_blocked(env, scenery, point + hit.normal * _SHADOW_GAP, toward, reach):
                direct = wp.vec3()
        total += direct
    return wp.where(lamps.adds_as_displayed, total, _displayed(total))
