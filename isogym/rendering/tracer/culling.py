"""Which solids a pixel's ray can meet.

Each solid's box is projected to a rectangle of the image. Each row and each column then gets one bit for each solid
whose rectangle it crosses, so that the AND of two words lists a pixel's candidates, 32 solids at a time.
"""

import warp as wp

from isogym.rendering.renderer import View
from isogym.rendering.tracer.scenery import LEAST_RADIUS, Hit, Scenery, hit_solid, hit_the_rest, nothing_within
from isogym.sim import ProxyArray, SimulationContext

_MARGIN = 0.05
"""Pixels, against rounding."""
_LEAST_DEPTH = 1e-5


@wp.struct
class Candidates:
    """Of one view."""

    rectangle: wp.array2d[wp.vec4]
    """`[env, solid]`: its least column and row, and then its greatest."""
    bits: wp.array3d[wp.uint32]
    """`[env, word, line]`. The lines are the columns, and then the rows."""


def make_candidates(sim: SimulationContext, scenery: Scenery, view: View) -> Candidates:
    """Room for them, which `issue_culling` fills."""
    candidates = Candidates()
    if scenery.solids is not None:
        words, lines = -(-len(scenery.solids) // 32), view.width + view.height
        candidates.rectangle = sim.zeros(len(scenery.solids), dtype=wp.vec4, contiguous=True).warp
        candidates.bits = sim.zeros(words, lines, dtype=wp.uint32, contiguous=True).warp
    return candidates


def issue_culling(sim: SimulationContext, scenery: Scenery, view: View, own: Candidates, envs: ProxyArray) -> None:
    """After the solids and the camera are in place."""
    if scenery.solids is not None:
        sim.dispatcher.run(_project, scenery, view, own, where=envs, lanes=len(scenery.solids))
        sim.dispatcher.run(_mark_line, view.width, own, where=envs, lanes=view.width + view.height)


@wp.func(inline=True)
def _grown(bounds: wp.vec4, point: wp.vec3, depth: float) -> wp.vec4:
    right, down = point[0] / depth, -point[1] / depth
    return wp.vec4(wp.min(bounds[0], right), wp.min(bounds[1], down), wp.max(bounds[2], right), wp.max(bounds[3], down))


@wp.func(inline=True)
def _project(env: int, index: int, scenery: Scenery, view: View, own: Candidates) -> None:
    """The part of a box beyond the near plane is the hull of its corners there, and of where its edges cross it."""
    solid, scale = scenery.solids[index], scenery.scale[env, index]
    seen = wp.transform_inverse(view.pose[env]) * scenery.pose[env, index]
    first, size = wp.transform_point(seen, solid.lower * scale), (solid.upper - solid.lower) * scale
    edges = wp.transpose(wp.quat_to_matrix(seen.q) * wp.diag(size))
    near, bounds = wp.max(view.clipping_range[0], _LEAST_DEPTH), wp.vec4(wp.inf, wp.inf, -wp.inf, -wp.inf)
    for corner in range(wp.where(solid.radius * scale > LEAST_RADIUS, 8, 0)):
        point = first + wp.vec3(float(corner & 1), float((corner >> 1) & 1), float(corner >> 2)) * edges
        is_seen = -point[2] >= near
        if is_seen:
            bounds = _grown(bounds, point, -point[2])
        for axis in range(3):
            edge = edges[axis] * wp.where((corner >> axis) & 1 == 0, 1.0, -1.0)
            if is_seen and -point[2] - edge[2] < near:
                bounds = _grown(bounds, point - edge * ((near + point[2]) / edge[2]), near)
    lens = view.intrinsics[env]
    focal = wp.vec4(lens[0, 0], lens[1, 1], lens[0, 0], lens[1, 1])
    centre = wp.vec4(lens[0, 2] - _MARGIN, lens[1, 2] - _MARGIN, lens[0, 2] + _MARGIN, lens[1, 2] + _MARGIN)
    own.rectangle[env, index] = wp.cw_mul(bounds, focal) + centre


@wp.func(inline=True)
def _mark_line(env: int, line: int, width: int, own: Candidates) -> None:
    is_column = line < width
    place = float(wp.where(is_column, line, line - width)) + 0.5
    for word in range(own.bits.shape[1]):
        bits = wp.uint32(0)
        for bit in range(wp.min(own.rectangle.shape[1] - 32 * word, 32)):
            box = own.rectangle[env, 32 * word + bit]
            if wp.where(is_column, box[0], box[1]) <= place and place <= wp.where(is_column, box[2], box[3]):
                bits = bits | (wp.uint32(1) << wp.uint32(bit))
        own.bits[env, word, line] = bits


@wp.func_native(
    """
#if defined(__CUDA_ARCH__)
return __ffs(bits) - 1;
#else
return __builtin_ctz(bits);
#endif
"""
)
def lowest_bit(bits: wp.uint32) -> int:  # type: ignore[empty-body]
    """The index of the lowest bit that is set. One must be."""


@wp.func(inline=True)
def trace_pixel(
    env: int, scenery: Scenery, own: Candidates, lines: wp.vec2i, start: wp.vec3, direction: wp.vec3, reach: float
) -> Hit:
    """As `trace`, for the ray of the pixel at which these two lines cross."""
    nearest = nothing_within(reach)
    for word in range(own.bits.shape[1]):
        bits = own.bits[env, word, lines[0]] & own.bits[env, word, lines[1]]
        while bits != wp.uint32(0):
            nearest = hit_solid(env, scenery, 32 * word + lowest_bit(bits), start, direction, nearest, False)
            bits = bits & (bits - wp.uint32(1))
    return hit_the_rest(env, scenery, start, direction, nearest)
