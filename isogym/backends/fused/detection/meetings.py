"""What detection hands to the step."""

import warp as wp

from isogym.sim import Simulation

vec8 = wp.types.vector(8, float)

FEATURES = 8192
"""A hit's feature is a whole number below this."""
FARTHEST_AHEAD = 2.0
"""The most that a lookahead adds to a search of a terrain or a mesh, m. An env that diverges would read all of it."""


@wp.struct
class Meetings:
    """Each env's slots, one for two shapes that may touch. Those of one pair of bodies are adjacent."""

    count: wp.array[int]
    """`[env]`: the slots in use."""
    shapes: wp.array2d[wp.vec2i]
    """`[env, slot]`: numbered through the island's robots in turn. The second is -1 for the ground."""
    hit_count: wp.array2d[int]
    """`[env, slot]`: it may be 0."""
    hits: wp.array3d[vec8]
    """`[env, slot, hit]`: a `Hit`'s point, normal and gap, and then its feature.

    They are in world axes. The point is from the root link's origin of the first shape's robot, and the normal points
    into the first shape. The feature is distinct within a slot, and stays while the same parts of the shapes touch.
    """


def new_meetings(sim: Simulation, slots: int, hits: int) -> Meetings:
    """Empty, with room for `hits` in each of an env's `slots`."""
    meetings = Meetings()
    meetings.count = sim.zeros(dtype=wp.int32, contiguous=True).warp
    meetings.shapes = sim.zeros(slots, dtype=wp.vec2i, contiguous=True).warp
    meetings.hit_count = sim.zeros(slots, dtype=wp.int32, contiguous=True).warp
    meetings.hits = sim.zeros(slots, hits, dtype=vec8, contiguous=True).warp
    return meetings


@wp.struct
class Hit:
    """One point of contact."""

    point: wp.vec3
    """Midway between the two surfaces."""
    normal: wp.vec3
    gap: float
    """The signed distance along the normal, m."""


@wp.func(inline=True)
def new_hit(point: wp.vec3, normal: wp.vec3, gap: float) -> Hit:
    return Hit(point, normal, gap)  # type: ignore[call-arg]


@wp.func(inline=True)
def no_hit() -> Hit:
    return new_hit(wp.vec3(), wp.vec3(), wp.inf)


@wp.func(inline=True)
def sphere_hit(centre: wp.vec3, radius: float, normal: wp.vec3, distance: float) -> Hit:
    """The hit of a sphere whose centre lies `distance` above a surface with this normal."""
    return new_hit(centre - normal * (0.5 * (radius + distance)), normal, distance - radius)


@wp.func(inline=True)
def packed(point: wp.vec3, normal: wp.vec3, gap: float, feature: int) -> vec8:  # type: ignore[valid-type]
    return vec8(point[0], point[1], point[2], normal[0], normal[1], normal[2], gap, float(feature))
