"""The colour along a ray that goes on through translucent surfaces."""

import warp as wp

from isogym.rendering.tracer.scenery import Scenery, trace
from isogym.rendering.tracer.shading import Lamps, shade_by_lamps
from isogym.rendering.tracer.surfaces import Surfaces, footprint, own_footprint, shading_normal, surface_color

_MOST_LAYERS = 8
"""The last of them is drawn solid."""
_GAP = 1e-4
"""A ray goes on from this far behind a surface, m. From inside a shape, it no longer hits that."""
_HAZE_STARTS = 0.15


@wp.func(inline=True)
def blend_layers(
    env: int,
    scenery: Scenery,
    surfaces: Surfaces,
    lamps: Lamps,
    eye: wp.vec3,
    rays: wp.mat33,
    span: wp.vec2,
    is_hazy: bool,
) -> wp.vec4:
    """RGB as displayed, and the distance at which the ray stops.

    The rows of `rays` are the ray, and what it gains from one column and from one row of pixels to the next. `span` has
    the least and the greatest distance. With haze, things have faded into the sky at the greatest.
    """
    stretch, sky = wp.length(rays[0]), lamps.sky_color[env] * 1.0
    direction, distance = rays[0] / stretch, span[0] * 1.0
    blend, left, layers = wp.vec3(), float(1.0), int(0)
    while left > 0.0:
        hit = trace(env, scenery, eye + direction * distance, direction, span[1] - distance)
        distance, layers = distance + hit.distance, layers + 1
        color, share = sky * 1.0, left * 1.0
        if hit.visual >= 0:
            spot = footprint(rays[0], rays[1], rays[2], eye, distance / stretch, hit)
            own = own_footprint(env, scenery, hit, spot)
            normal = shading_normal(env, scenery, surfaces, hit, own)
            color = surface_color(env, scenery, surfaces, hit, own)
            color = shade_by_lamps(env, scenery, lamps, color, normal, direction, hit, spot[0])
            if is_hazy:
                color = wp.lerp(color, sky, wp.smoothstep(_HAZE_STARTS, 1.0, distance / span[1]))
            if surfaces.opacities.shape[0] > 0 and layers < _MOST_LAYERS:
                share *= surfaces.opacities[hit.visual]
        blend, left = blend + color * share, left - share
        distance += wp.where(left > 0.0, _GAP, 0.0)
    return wp.vec4(blend[0], blend[1], blend[2], distance)
