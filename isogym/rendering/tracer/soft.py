"""Deformables for the ray caster. Their triangles move, so a few at a time get a new bounding ball in each frame."""

import numpy as np
import warp as wp

from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import table
from isogym.usd.visuals import Visual

PATCH = 16
"""Triangles under one ball."""


@wp.struct
class Patches:
    visual: wp.array[int]
    nodes: wp.array2d[int]
    """`[patch, corner]`: three for each triangle."""
    points: wp.array2d[wp.vec3]
    ball: wp.array2d[wp.vec4]


def patch_triangles(visual: Visual) -> np.ndarray:
    """`[patches, PATCH]`: the indices of a deformable's triangles. The last fills what is left over."""
    count = len(visual.triangles)
    return np.arange(count + -count % PATCH).clip(max=count - 1).reshape(-1, PATCH)


def make_patches(sim: SimulationContext, seen: list[Visual], points: ProxyArray) -> Patches:
    """Of the deformables among these visuals, whose nodes lie in `points`."""
    patches, visuals, rows = Patches(), [], []
    for index, visual in enumerate(seen):
        for triangles in patch_triangles(visual) if visual.nodes else ():
            visuals.append(index)
            rows.append(visual.triangles[triangles].ravel() + visual.nodes.start)
    if rows:
        patches.visual, patches.nodes = (
            table(visuals, int, sim.device),
            table(rows, int, sim.device).reshape((len(rows), -1)),
        )
        patches.points = points.warp
        patches.ball = sim.zeros(len(rows), dtype=wp.vec4, contiguous=True).warp
    return patches


@wp.func(inline=True)
def bound_patches(env: int, patches: Patches) -> None:
    for patch in range(patches.nodes.shape[0]):
        lowest, highest = wp.vec3(wp.inf), wp.vec3(-wp.inf)
        for corner in range(patches.nodes.shape[1]):
            lowest = wp.min(lowest, patches.points[env, patches.nodes[patch, corner]])
            highest = wp.max(highest, patches.points[env, patches.nodes[patch, corner]])
        centre = 0.5 * (lowest + highest)
        patches.ball[env, patch] = wp.vec4(centre[0], centre[1], centre[2], wp.length(highest - centre))


@wp.func(inline=True)
def patch_triangle(env: int, patches: Patches, triangle: int) -> wp.mat33:
    """A corner and the two edges from it, as rows. Triangles are counted through all the patches."""
    patch, corner = triangle // PATCH, 3 * (triangle % PATCH)
    a = patches.points[env, patches.nodes[patch, corner]]
    ab = patches.points[env, patches.nodes[patch, corner + 1]] - a
    return wp.matrix_from_rows(a, ab, patches.points[env, patches.nodes[patch, corner + 2]] - a)


@wp.func(inline=True)
def patch_normal(env: int, patches: Patches, triangle: int, direction: wp.vec3) -> wp.vec3:
    """The one that faces a ray."""
    rows = patch_triangle(env, patches, triangle)
    normal = wp.cross(rows[1], rows[2])
    return wp.normalize(normal) * -wp.sign(wp.dot(normal, direction))


@wp.func(inline=True)
def hit_patch(env: int, patches: Patches, patch: int, start: wp.vec3, direction: wp.vec3) -> wp.vec2:
    """The distance to its nearest triangle from either side, or inf, and which that is (Möller and Trumbore, 1997)."""
    nearest = wp.vec2(wp.inf, 0.0)
    for triangle in range(patches.nodes.shape[1] // 3):
        rows = patch_triangle(env, patches, PATCH * patch + triangle)
        normal, swept = wp.cross(rows[1], rows[2]), wp.cross(start - rows[0], direction)
        rate = -wp.dot(direction, normal)
        u, v = wp.dot(rows[2], swept) / rate, -wp.dot(rows[1], swept) / rate
        distance = wp.dot(start - rows[0], normal) / rate
        if wp.min(u, v) >= -1e-5 and u + v <= 1.00001 and 0.0 <= distance < nearest[0]:
            nearest = wp.vec2(distance, float(triangle))
    return nearest
