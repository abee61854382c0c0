"""Mending Newton's contacts with a terrain, which it takes for separate triangles.

It ignores a triangle once a collider's centre is behind it. Contacts are compliant, so a thin sole that lands hard gets
that far, and would fall through. And it meets the seam between two triangles as an edge, on which a sole would trip.
"""

import itertools

import newton
import numpy as np
import warp as wp

from isogym.model import ROUND, SCENERY, Shape
from isogym.sim import Simulation
from isogym.sim.arrays import struct_fields, table
from isogym.sim.ground import GroundField, cell_at, ground_height, surface_in, surface_normal

_DIAGONALS = np.array(list(itertools.product((-1, 1), repeat=3)))
_CYLINDER_SIDES = 8
_SHALLOW = 1e-3
"""Nearer to the surface, rounding hides the way out, and the triangle's normal serves."""
_PARALLEL = 0.9999
"""A cosine. Above it, only rounding parts the way out from the triangle's normal."""
_LIFT = 4e-3
"""How far a contact's normal is followed, to see whether it leads straight off the surface."""
_SAME_FACE = 0.995
"""A cosine. A normal that is further from the surface's says nothing of which face the collider touches."""


@wp.struct
class _Probes:
    """Balls that stand for the colliders, over all worlds."""

    shape: wp.array[int]
    centre: wp.array[wp.vec3]
    """In the shape's frame."""
    radius: wp.array[float]
    """With the shape's margin, as Newton counts it."""


@wp.struct
class _Contacts:
    """Newton's `rigid_contact_*`."""

    count: wp.array[int]
    shape0: wp.array[int]
    shape1: wp.array[int]
    point0: wp.array[wp.vec3]
    point1: wp.array[wp.vec3]
    offset0: wp.array[wp.vec3]
    offset1: wp.array[wp.vec3]
    normal: wp.array[wp.vec3]
    margin0: wp.array[float]
    margin1: wp.array[float]


@wp.struct
class _Terrain:
    field: GroundField
    shape: int
    mesh: wp.uint64
    margin: float


@wp.func(inline=True)
def _is_under(terrain: _Terrain, point: wp.vec3) -> bool:
    return point[2] < ground_height(terrain.field, point[0], point[1])


@wp.func
def _nearest_surface(terrain: _Terrain, point: wp.vec3) -> wp.spatial_vector:
    """Its point, then its outward normal.

    Warp's query misses by decimetres on the long triangles around a terrain, so it only looks for a nearer step.
    """
    facet = surface_in(terrain.field, cell_at(terrain.field, point[0], point[1]), point[0], point[1])
    normal = surface_normal(facet)
    height = (point[2] - facet[2]) * normal[2]
    surface = point - normal * height
    nearer = wp.mesh_query_point_no_sign(terrain.mesh, point, wp.max(wp.abs(height) - _SHALLOW, 0.0))
    if nearer.result:
        surface = wp.mesh_eval_position(terrain.mesh, nearer.face, nearer.u, nearer.v)
        normal = wp.normalize(point - surface) * wp.sign(height)
        face_normal = wp.mesh_eval_face_normal(terrain.mesh, nearer.face)
        if wp.length(point - surface) < _SHALLOW or wp.dot(normal, face_normal) > _PARALLEL:
            normal = face_normal
    return wp.spatial_vector(surface, normal)


@wp.func(inline=True)
def _seat(terrain: _Terrain, contacts: _Contacts, index: int, surface: wp.spatial_vector, body: wp.transform) -> None:
    """Makes it a contact between its point on the collider and the plane of `surface`."""
    point, normal = wp.transform_point(body, contacts.point1[index]), wp.spatial_bottom(surface)
    contacts.point0[index] = point - normal * wp.dot(point - wp.spatial_top(surface), normal)
    contacts.normal[index] = normal
    contacts.offset0[index] = normal * terrain.margin
    contacts.margin0[index] = terrain.margin
    contacts.offset1[index] = wp.quat_rotate_inv(body.q, -normal * contacts.margin1[index])


@wp.kernel(enable_backward=False)
def _smooth_seams(
    terrain: _Terrain, shape_body: wp.array[int], body_pose: wp.array[wp.transform], contacts: _Contacts
) -> None:
    index = wp.tid()
    if index < contacts.count[0] and contacts.shape0[index] == terrain.shape:
        normal, body = contacts.normal[index], body_pose[shape_body[contacts.shape1[index]]]
        surface = _nearest_surface(terrain, contacts.point0[index] + normal * _LIFT)
        if wp.dot(wp.spatial_bottom(surface), normal) < _SAME_FACE:
            surface = _nearest_surface(terrain, wp.transform_point(body, contacts.point1[index]))
        _seat(terrain, contacts, index, surface, body)  # even a slight tilt kicks a fast collider


@wp.kernel(enable_backward=False)
def _catch_sunk(
    probes: _Probes,
    shape_pose: wp.array[wp.transform],
    terrain: _Terrain,
    shape_body: wp.array[int],
    body_pose: wp.array[wp.transform],
    contacts: _Contacts,
) -> None:
    probe = wp.tid()
    shape = probes.shape[probe]
    body, in_body = body_pose[shape_body[shape]], wp.transform_point(shape_pose[shape], probes.centre[probe])
    point = wp.transform_point(body, in_body)
    if _is_under(terrain, wp.transform_point(body, shape_pose[shape].p)) and _is_under(terrain, point):
        index = wp.atomic_add(contacts.count, 0, 1)
        if index < contacts.shape0.shape[0]:  # past it, the count reports an overflow
            contacts.shape0[index] = terrain.shape
            contacts.shape1[index] = shape
            contacts.point1[index] = in_body
            contacts.margin1[index] = probes.radius[probe]
            _seat(terrain, contacts, index, _nearest_surface(terrain, point), body)


def _balls(shape: Shape) -> np.ndarray:
    """Rows of a centre and a radius: a round shape's core, or up to eight far corners."""
    corners = shape.corners(_CYLINDER_SIDES)
    if shape.kind in ROUND:
        return np.insert(corners, 3, shape.size[0], axis=1)
    farthest = np.unique((corners / np.ptp(corners, axis=0) @ _DIAGONALS.T).argmax(0))
    return np.insert(corners[farthest], 3, 0.0, axis=1)


class TerrainContacts:
    def __init__(self, sim: Simulation, model: newton.Model) -> None:
        self._model, self._terrain, worlds = model, _Terrain(), model.shape_world.numpy()
        self._terrain.field, self._terrain.shape = sim.ground, int(worlds.argmin())
        self._terrain.mesh = int(model.shape_source_ptr.numpy()[self._terrain.shape])
        self._terrain.margin = float(model.shape_margin.numpy()[self._terrain.shape])
        firsts = np.flatnonzero(worlds >= 0).reshape(sim.num_envs, -1)[:, 0]  # a world's colliders precede its visuals
        colliders = [(robot, shape) for robot in sim.model.articulations.values() for shape in robot.shapes]
        shapes, balls = [], []
        for index, (robot, shape) in enumerate(colliders):
            for ball in () if shape.kind in SCENERY else _balls(shape):
                shapes.append(firsts + index)
                balls.append(np.outer(robot.scales_in(sim.num_envs), ball) + np.array([0, 0, 0, shape.margin]))
        self._probes, rows = _Probes(), np.reshape(balls, (-1, 4))
        self._probes.shape = table(shapes, int, sim.device)
        self._probes.centre = table(rows[:, :3], wp.vec3, sim.device)
        self._probes.radius = table(rows[:, 3], float, sim.device)

    def mend(self, state: newton.State, contacts: newton.Contacts) -> None:
        own = _Contacts()
        for name in struct_fields(_Contacts):
            setattr(own, name, getattr(contacts, f"rigid_contact_{name}"))
        shared = [self._terrain, self._model.shape_body, state.body_q, own]
        wp.launch(_smooth_seams, contacts.rigid_contact_max, shared)
        wp.launch(_catch_sunk, len(self._probes.radius), [self._probes, self._model.shape_transform, *shared])
