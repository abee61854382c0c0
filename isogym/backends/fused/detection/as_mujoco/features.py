"""The vertex, edge or face that a solid turns toward a direction, and the faces and edges that meet there."""

import warp as wp

from isogym.backends.fused.detection.hulls import Face, Hulls, farthest_vertex
from isogym.backends.fused.detection.solids import BOX, CYLINDER, HULL, ROUND, Solid
from isogym.math.device import xyz

_LEVEL = 2e-4
"""An edge that falls away from a direction by less, in radians, lies across it."""
_SIDE_ON = 1e-3
_CAP_CORNERS = 16
_BOX_FACES = wp.constant(wp.types.vector(6, int)(0o7645, 0o2310, 0o2673, 0o1540, 0o3751, 0o6204))
"""The corners of +X, -X, +Y and so on, in the order of `corner_of`. A digit's bits are the signs of X, Y and Z."""


@wp.struct
class Feature:
    """In its solid's frame."""

    direction: wp.vec3
    dimension: int
    """0 for a vertex, a rim or a capsule, 1 for an edge or a cylinder's side, and 2 for a face."""
    tip: wp.vec3
    """The farthest vertex."""
    partner: wp.vec3
    """The other end of the most level edge from there."""
    first_face: int
    end_face: int
    """`face_at` takes the numbers from the first to here."""


@wp.func(inline=True)
def _signs(vector: wp.vec3) -> wp.vec3:
    return wp.vec3(wp.sign(vector[0]), wp.sign(vector[1]), wp.sign(vector[2]))


@wp.func(inline=True)
def nearest_face(hulls: Hulls, first: int, end: int, direction: wp.vec3) -> int:
    """Of these rows, the one whose normal is nearest to a direction."""
    best, least = int(first), float(wp.inf)
    for row in range(first, end):
        apart = wp.length_sq(hulls.faces[row].normal - direction)
        if apart < least:
            best, least = row, apart
    return best


@wp.func(inline=True)
def feature_toward(hulls: Hulls, solid: Solid, direction: wp.vec3) -> Feature:
    feature, level = Feature(), int(0)
    feature.direction = direction
    if solid.kind == HULL:
        vertex, least = farthest_vertex(hulls, solid.hull, direction), float(wp.inf)
        feature.tip = vertex.point * solid.scale
        for row in range(vertex.first_neighbour, vertex.end_neighbour):
            fall = wp.dot(wp.normalize(vertex.point - xyz(hulls.neighbours[row])), direction)
            level += wp.where(fall < _LEVEL, 1, 0)
            if fall < least:
                least = fall
                feature.partner = xyz(hulls.neighbours[row]) * solid.scale
        feature.first_face = vertex.first_face
        feature.end_face = vertex.end_face
        if level > 1 and vertex.end_face > vertex.first_face:
            feature.first_face = nearest_face(hulls, vertex.first_face, vertex.end_face, direction)
            feature.end_face = feature.first_face + 1
    elif solid.kind == BOX:
        tip = wp.cw_mul(_signs(direction), solid.extent)
        partner, flattest = wp.vec3(tip), int(wp.argmin(wp.abs(direction)))
        partner[flattest] = -tip[flattest]
        for axis in range(3):
            level += wp.where(wp.abs(direction[axis]) < _LEVEL, 1, 0)
        feature.tip = tip
        feature.partner = partner
        feature.end_face = 3
    elif solid.kind == CYLINDER:
        level = wp.where(wp.abs(direction[2]) < _SIDE_ON, 1, 0)
        feature.end_face = 1 - level
    feature.dimension = wp.min(level, 2)
    return feature


@wp.func(inline=True)
def box_face(box: Solid, axis: int, sign: float) -> Face:
    face, normal = Face(), wp.vec3()
    normal[axis] = sign
    face.normal = normal
    face.offset = box.extent[axis]
    face.first_corner = 2 * axis + wp.where(sign > 0.0, 0, 1)
    face.corner_count = 4
    return face


@wp.func(inline=True)
def corner_of(hulls: Hulls, solid: Solid, face: Face, index: int) -> wp.vec3:
    """They go clockwise, seen from outside. A cap is a regular polygon."""
    if solid.kind == HULL:
        return hulls.corners[face.first_corner + face.corner_count - 1 - index] * solid.scale
    if solid.kind == BOX:
        bits = _BOX_FACES[face.first_corner] >> (9 - 3 * index)
        signs = _signs(wp.vec3(float(bits & 4), float(bits & 2), float(bits & 1)) - wp.vec3(0.5))
        return wp.cw_mul(signs, solid.extent)
    angle = -face.normal[2] * float(index) * (2.0 * wp.pi / float(_CAP_CORNERS))
    return wp.cw_mul(wp.vec3(wp.cos(angle), wp.sin(angle), face.normal[2]), solid.extent)


@wp.func(inline=True)
def place_in(hulls: Hulls, solid: Solid, face: Face, vertex: wp.vec3) -> int:
    """Among a hull's face's corners, or -1."""
    place = int(-1)
    for index in range(face.corner_count):
        if wp.length_sq(corner_of(hulls, solid, face, index) - vertex) < 1e-18:
            place = index
    return place


@wp.func(inline=True)
def face_at(hulls: Hulls, solid: Solid, feature: Feature, number: int) -> Face:
    """One that holds the feature, or else one with no normal."""
    face = Face()
    if solid.kind == HULL:
        face = hulls.faces[number]
        face.offset = face.offset * solid.scale
        if feature.dimension == 1:  # noqa: SIM102
            if place_in(hulls, solid, face, feature.partner) < 0:
                return Face()
    elif solid.kind == CYLINDER:
        face = box_face(solid, 2, wp.sign(feature.direction[2]))
        face.corner_count = _CAP_CORNERS
    elif wp.abs(feature.direction[number]) >= _LEVEL:
        face = box_face(solid, number, wp.sign(feature.direction[number]))
    return face


@wp.func(inline=True)
def edge_count(solid: Solid, feature: Feature) -> int:
    if feature.dimension == 2:
        return 0
    is_single = feature.dimension == 1 or solid.kind == ROUND or solid.kind == CYLINDER
    return wp.where(is_single, 1, feature.end_face - feature.first_face)


@wp.func(inline=True)
def edge_at(hulls: Hulls, solid: Solid, feature: Feature, number: int, toward: wp.vec3) -> tuple[wp.vec3, wp.vec3]:
    """The ends of one that holds the feature. A cylinder's is the line of its side that leads `toward` a face."""
    start, end = wp.vec3(feature.tip), wp.vec3(feature.partner)
    if solid.kind == ROUND or solid.kind == CYLINDER:
        spoke = wp.vec3(feature.direction[0], feature.direction[1], 0.0) * solid.radius
        if solid.kind == CYLINDER:
            spoke = wp.normalize(wp.vec3(toward[0], toward[1], 0.0)) * solid.extent[0]
        start, end = spoke + wp.vec3(0.0, 0.0, solid.extent[2]), spoke - wp.vec3(0.0, 0.0, solid.extent[2])
    elif feature.dimension == 0 and solid.kind == BOX:
        end = wp.vec3(start)
        end[number] = -start[number]
    elif feature.dimension == 0:
        face = hulls.faces[feature.first_face + number]
        end = corner_of(hulls, solid, face, (place_in(hulls, solid, face, start) + 1) % face.corner_count)
    return start, end
