"""The functions that draw a camera's images, one for the plain setting and one for all the rest."""

# mypy does not know that a Warp struct takes its fields as arguments.
# mypy: disable-error-code="call-arg"

import functools

import warp as wp

from isogym.math.device import xyz
from isogym.rendering.renderer import View, pack_color, store_hit
from isogym.rendering.tracer.culling import Candidates, trace_pixel
from isogym.rendering.tracer.layers import blend_layers
from isogym.rendering.tracer.scenery import Hit, Scenery
from isogym.rendering.tracer.shading import Lamps, Sun, shade_by_lamps, shade_by_sun
from isogym.rendering.tracer.surfaces import (
    Surfaces,
    footprint,
    own_footprint,
    plain_color,
    shading_normal,
    surface_color,
)

_TILE_THREADS = 32


@wp.struct
class Tiling:
    """How lanes share an image. 32 take a tile, and go down the image together, a tile at a time."""

    width_bits: int
    """A tile is `2 ** width_bits` pixels wide."""
    across: int
    """Tiles in a row of them."""
    band: int
    """The rows that one group of lanes covers."""


def make_tiling(view: View, tile_width: int, pixels_a_lane: int) -> tuple[Tiling, int]:
    """With the number of lanes."""
    tiling = Tiling()
    tiling.width_bits, tiling.across = tile_width.bit_length() - 1, -(-view.width // tile_width)
    tiling.band = pixels_a_lane * _TILE_THREADS // tile_width
    return tiling, _TILE_THREADS * tiling.across * -(-view.height // tiling.band)


@wp.struct
class _Strip:
    """A lane's pixels, which lie in one column. Rays are in the env's frame, to a depth of 1."""

    column: int
    first_row: int
    end_row: int
    row_step: int
    eye: wp.vec3
    top: wp.vec3
    """The ray of row 0."""
    across: wp.vec3
    """What a ray gains from one column to the next."""
    down: wp.vec3


@wp.func(inline=True)
def _strip_of(env: int, lane: int, tiling: Tiling, view: View) -> _Strip:
    tile, within = lane >> 5, lane & (_TILE_THREADS - 1)
    band = tile // tiling.across
    column = ((tile - band * tiling.across) << tiling.width_bits) + (within & ((1 << tiling.width_bits) - 1))
    first_row = band * tiling.band + (within >> tiling.width_bits)
    end_row = wp.where(column < view.width, wp.min((band + 1) * tiling.band, view.height), 0)
    pose, lens = view.pose[env], view.intrinsics[env]
    axes = wp.transpose(wp.quat_to_matrix(pose.q))
    across, down = axes[0] * (1.0 / lens[0, 0]), axes[1] * (-1.0 / lens[1, 1])
    top = across * (float(column) + 0.5 - lens[0, 2]) + down * (0.5 - lens[1, 2]) - axes[2]
    return _Strip(column, first_row, end_row, _TILE_THREADS >> tiling.width_bits, pose.p, top, across, down)


@wp.struct
class _Sight:
    ray: wp.vec3
    direction: wp.vec3
    depth: float
    hit: Hit


@wp.func(inline=True)
def _look(env: int, row: int, strip: _Strip, scenery: Scenery, candidates: Candidates, view: View) -> _Sight:
    """Cast a pixel's ray, and store its depths and segmentation."""
    ray, near = strip.top + strip.down * float(row), view.clipping_range[0]
    stretch = wp.length(ray)
    shrink, lines = 1.0 / stretch, wp.vec2i(strip.column, view.width + row)
    direction, reach = ray * shrink, (view.clipping_range[1] - near) * stretch
    hit = trace_pixel(env, scenery, candidates, lines, strip.eye + ray * near, direction, reach)
    depth = wp.where(hit.visual < 0, wp.inf, near + hit.distance * shrink)
    store_hit(env, row, strip.column, view, depth, stretch, hit.visual)
    return _Sight(ray, direction, depth, hit)


@wp.func(inline=True)
def draw_plain(
    env: int,
    lane: int,
    tiling: Tiling,
    scenery: Scenery,
    candidates: Candidates,
    view: View,
    surfaces: Surfaces,
    sun: Sun,
) -> None:
    """Plain colours and flat faces, under one sun."""
    strip, sky = _strip_of(env, lane, tiling, view), pack_color(sun.sky_color)
    for row in range(strip.first_row, strip.end_row, strip.row_step):
        seen = _look(env, row, strip, scenery, candidates, view)
        if view.normals.shape[0] > 0:
            view.normals[env, row, strip.column] = seen.hit.normal
        if view.rgba.shape[0] > 0:
            pixel = sky + wp.uint32(0)
            if seen.hit.visual >= 0:
                point = strip.eye + seen.ray * seen.depth
                color = plain_color(env, scenery, surfaces, seen.hit, point)
                is_matt = seen.hit.visual == scenery.ground_visual
                pixel = pack_color(shade_by_sun(sun, color, seen.hit.normal, seen.direction, is_matt))
            view.rgba[env, row, strip.column] = pixel


@functools.cache
def drawing_in_full(blends: bool) -> wp.Function:
    """With `blends`, what lies behind a translucent surface shows in the colours. Without, it holds no such code."""

    @wp.func(inline=True)
    def draw_in_full(
        env: int,
        lane: int,
        tiling: Tiling,
        scenery: Scenery,
        candidates: Candidates,
        view: View,
        surfaces: Surfaces,
        lamps: Lamps,
    ) -> None:
        """With textures, smooth normals, each env's lights and their shadows, as far as the arguments hold them."""
        strip = _strip_of(env, lane, tiling, view)
        for row in range(strip.first_row, strip.end_row, strip.row_step):
            seen = _look(env, row, strip, scenery, candidates, view)
            normal, color = wp.vec3(), lamps.sky_color[env] * 1.0
            if seen.hit.visual >= 0:
                spot = footprint(seen.ray, strip.across, strip.down, strip.eye, seen.depth, seen.hit)
                own = own_footprint(env, scenery, seen.hit, spot)
                normal = shading_normal(env, scenery, surfaces, seen.hit, own)
                is_solid = bool(True)
                if wp.static(blends):
                    is_solid = surfaces.opacities[seen.hit.visual] >= 1.0
                    if not is_solid:
                        rays = wp.matrix_from_rows(seen.ray, strip.across, strip.down)
                        span = view.clipping_range * wp.length(seen.ray)
                        color = xyz(blend_layers(env, scenery, surfaces, lamps, strip.eye, rays, span, False))
                if is_solid and view.rgba.shape[0] > 0:
                    color = surface_color(env, scenery, surfaces, seen.hit, own)
                    color = shade_by_lamps(env, scenery, lamps, color, normal, seen.direction, seen.hit, spot[0])
            if view.normals.shape[0] > 0:
                view.normals[env, row, strip.column] = normal
            if view.rgba.shape[0] > 0:
                view.rgba[env, row, strip.column] = pack_color(color)

    return draw_in_full
