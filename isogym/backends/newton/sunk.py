"""Contacts for colliders that have sunk into a terrain.

Newton ignores a triangle once a collider's centre is behind it. Contacts are compliant, so a thin sole that lands hard
gets that far, and would then fall through.
"""

import itertools

import newton
import numpy as np
import warp as wp

from isogym.sim import SimulationContext
from isogym.sim.arrays import table
from isogym.sim.ground import GroundField, ground_height
from isogym.usd import Shape
from isogym.usd.model import ROUND

_DIAGONALS = np.array(list(itertools.product((-1, 1), repeat=3)))
_CYLINDER_SIDES = 8
_DEEPEST = 1.0
_SHALLOW = 1e-3
"""Nearer to the surface, rounding hides the way out, and the triangle's normal serves."""


@wp.struct
class _Probes:
    """Balls that stand for the colliders, over all worlds."""

    shape: wp.array[int]
    centre: wp.array[wp.vec3]
    """In the shape's frame."""
    radius: wp.array[float]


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


@wp.func(inline=True)
def _is_under(ground: GroundField, point: wp.vec3) -> bool:
    return point[2] < ground_height(ground, point[0], point[1])


@wp.kernel(enable_backward=False)
def _add_contacts(
    probes: _Probes,
    ground: GroundField,
    terrain: int,
    meshes: wp.array[wp.uint64],
    shape_body: wp.array[int],
    shape_pose: wp.array[wp.transform],
    body_pose: wp.array[wp.transform],
    out: _Contacts,
) -> None:
    probe = wp.tid()
    shape, radius = probes.shape[probe], probes.radius[probe]
    body, in_body = body_pose[shape_body[shape]], wp.transform_point(shape_pose[shape], probes.centre[probe])
    point = wp.transform_point(body, in_body)
    if not (_is_under(ground, wp.transform_point(body, shape_pose[shape].p)) and _is_under(ground, point)):
        return
    nearest = wp.mesh_query_point_no_sign(meshes[terrain], point, _DEEPEST)
    if not nearest.result:
        return
    way_out = wp.mesh_eval_position(meshes[terrain], nearest.face, nearest.u, nearest.v) - point
    normal = wp.mesh_eval_face_normal(meshes[terrain], nearest.face)
    if wp.length(way_out) > _SHALLOW:
        normal = wp.normalize(way_out)
    index = wp.atomic_add(out.count, 0, 1)
    if index < out.shape0.shape[0]:  # past it, the count reports an overflow
        out.shape0[index] = terrain
        out.shape1[index] = shape
        out.point0[index] = point + way_out
        out.point1[index] = in_body
        out.offset0[index] = wp.vec3()
        out.offset1[index] = wp.quat_rotate_inv(body.q, -normal * radius)
        out.normal[index] = normal
        out.margin0[index] = 0.0
        out.margin1[index] = radius


def _balls(shape: Shape) -> np.ndarray:
    """Rows of a centre and a radius: a round shape's core, or up to eight far corners."""
    corners = shape.corners(_CYLINDER_SIDES)
    if shape.kind in ROUND:
        return np.insert(corners, 3, shape.size[0], axis=1)
    farthest = np.unique((corners / np.ptp(corners, axis=0) @ _DIAGONALS.T).argmax(0))
    return np.insert(corners[farthest], 3, 0.0, axis=1)


class SunkColliders:
    def __init__(self, sim: SimulationContext, model: newton.Model) -> None:
        self._model, self._ground = model, sim.ground
        worlds = model.shape_world.numpy()
        self._terrain = int(worlds.argmin())
        firsts = np.flatnonzero(worlds >= 0).reshape(sim.num_envs, -1)[:, 0]  # a world's colliders precede its visuals
        colliders = [(robot, shape) for robot in sim.model.articulations.values() for shape in robot.shapes]
        shapes, balls = [], []
        for index, (robot, shape) in enumerate(colliders):
            for ball in _balls(shape):
                shapes.append(firsts + index)
                balls.append(np.outer(robot.scales_in(sim.num_envs), ball))
        self._probes, rows = _Probes(), np.reshape(balls, (-1, 4))
        self._probes.shape = table(shapes, int, sim.device)
        self._probes.centre = table(rows[:, :3], wp.vec3, sim.device)
        self._probes.radius = table(rows[:, 3], float, sim.device)

    def add_contacts(self, state: newton.State, contacts: newton.Contacts) -> None:
        """After Newton's own."""
        model, out = self._model, _Contacts()
        for name in _Contacts.vars:  # type: ignore[attr-defined]
            setattr(out, name, getattr(contacts, f"rigid_contact_{name}"))
        shapes = [model.shape_source_ptr, model.shape_body, model.shape_transform]
        arguments = [self._probes, self._ground, self._terrain, *shapes, state.body_q, out]
        wp.launch(_add_contacts, len(self._probes.radius), arguments)
