"""Deformables for the ray caster. Their triangles move, so a few at a time get a new bounding ball in each frame."""

from typing import Any

import numpy as np
import warp as wp

from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import table
from isogym.usd.visuals import Visual

_PATCH = 16


@wp.struct
class Patches:
    visual: wp.array[int]
    nodes: wp.array2d[int]
    """`[patch, corner]`: three for each triangle."""
    points: wp.array2d[wp.vec3]
    ball: wp.array2d[wp.vec4]


def make_patches(sim: SimulationContext, seen: list[Visual], points: ProxyArray) -> Any:
    patches, visuals, rows = Patches(), [], []
    for index, visual in enumerate(seen):
        for first in range(0, len(visual.triangles) if visual.nodes else 0, _PATCH):
            visuals.append(index)
            rows.append(np.resize(visual.triangles[first : first + _PATCH], 3 * _PATCH) + visual.nodes.start)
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
def hit_patch(env: int, patches: Patches, patch: int, start: wp.vec3, direction: wp.vec3) -> wp.vec4:
    """From either side (Möller and Trumbore, 1997)."""
    nearest = wp.vec4(wp.inf)
    for corner in range(0, patches.nodes.shape[1], 3):
        a = patches.points[env, patches.nodes[patch, corner]]
        ab = patches.points[env, patches.nodes[patch, corner + 1]] - a
        ac = patches.points[env, patches.nodes[patch, corner + 2]] - a
        normal, swept = wp.cross(ab, ac), wp.cross(start - a, direction)
        rate = -wp.dot(direction, normal)
        u, v, distance = wp.dot(ac, swept) / rate, -wp.dot(ab, swept) / rate, wp.dot(start - a, normal) / rate
        if wp.min(u, v) >= -1e-5 and u + v <= 1.00001 and 0.0 <= distance < nearest[3]:
            facing = wp.normalize(normal) * wp.sign(rate)
            nearest = wp.vec4(facing[0], facing[1], facing[2], distance)
    return nearest
