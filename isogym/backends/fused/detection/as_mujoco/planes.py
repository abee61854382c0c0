"""The points, up to four, at which a solid may touch a plane."""

import warp as wp

from isogym.backends.fused.detection.as_mujoco.features import corner_of, nearest_face, place_in
from isogym.backends.fused.detection.as_mujoco.polygons import ROOM, spaced, wide_quadrilateral
from isogym.backends.fused.detection.hulls import Hulls, farthest_vertex
from isogym.backends.fused.detection.solids import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    HULL,
    Solid,
    on_ellipsoid,
    rim_point,
    third_of_a_turn,
)

_Four = wp.types.matrix((4, 3), float)


@wp.struct
class Feet:
    """Points of a solid's core, in its own frame."""

    count: int
    points: _Four  # type: ignore[valid-type]
    names: wp.vec4i


@wp.func(inline=True)
def feet_toward(hulls: Hulls, solid: Solid, down: wp.vec3) -> Feet:
    """The points at which a solid may touch a plane that lies in the direction `down`.

    A hull has its lowest vertex, and three more of the face there that looks most nearly down.
    """
    count, points, names = int(1), _Four(), wp.vec4i(0, 1, 2, 3)
    if solid.kind == HULL:
        vertex = farthest_vertex(hulls, solid.hull, down)
        points[0] = vertex.point * solid.scale
        if vertex.end_face > vertex.first_face:
            face = hulls.faces[nearest_face(hulls, vertex.first_face, vertex.end_face, down)]
            first, total = place_in(hulls, solid, face, points[0]) + face.corner_count, wp.min(face.corner_count, ROOM)
            outline = wp.zeros(shape=ROOM, dtype=wp.vec3)
            for index in range(total):
                outline[index] = corner_of(hulls, solid, face, (first - spaced(face, index)) % face.corner_count)
            chosen, count = wide_quadrilateral(outline, total), wp.min(total, 4)
            for index in range(count):
                points[index] = outline[chosen[index]]
                names[index] = face.first_corner + (first - spaced(face, chosen[index])) % face.corner_count
    elif solid.kind == BOX:  # of two opposite corners, the lower
        count = 4
        for index in range(count):
            corner = wp.cw_mul(wp.vec3(1.0, float(index & 2) - 1.0, 2.0 * float(index & 1) - 1.0), solid.extent)
            points[index] = corner * wp.sign(wp.dot(corner, down))
    elif solid.kind == CYLINDER:  # three on the lower rim, and the lowest of the other
        spoke, end, count = wp.vec2(down[0], down[1]), wp.sign(down[2]), 4
        spoke = wp.where(wp.length_sq(spoke) > 1e-14, wp.normalize(spoke), wp.vec2(1.0, 0.0))
        for index in range(count):
            points[index] = rim_point(solid, third_of_a_turn(spoke, index % 3), wp.where(index < 3, end, -end))
    elif solid.kind == ELLIPSOID:
        points[0] = on_ellipsoid(solid.extent, down)
    elif solid.extent[2] > 0.0:
        points[0] = -solid.extent
        points[1] = solid.extent
        count = 2
    return Feet(count, points, names)  # type: ignore[call-arg]
