"""Kinematic bodies that carry what touches them.

They are mocap bodies, which cost MuJoCo no degrees of freedom and to which it gives no velocity. So theirs is added to
each contact's rows before they are solved.
"""

from typing import Any

import numpy as np
import warp as wp
from mujoco_warp import ConeType
from mujoco_warp._src.types import vec5


@wp.struct
class _Bodies:
    of_geom: wp.array[int]
    velocity: wp.array2d[wp.spatial_vector]
    centre: wp.array2d[wp.vec3]


@wp.struct
class _Contacts:
    count: wp.array[int]
    world: wp.array[int]
    geoms: wp.array[wp.vec2i]
    point: wp.array[wp.vec3]
    frame: wp.array[wp.mat33]
    dimension: wp.array[int]
    friction: wp.array[vec5]
    solref: wp.array[wp.vec2]
    solimp: wp.array[vec5]
    rows: wp.array2d[int]


@wp.func(inline=True)
def _velocity_at(bodies: _Bodies, world: int, geom: int, point: wp.vec3) -> wp.spatial_vector:
    body = bodies.of_geom[geom]
    linear, spin = wp.spatial_top(bodies.velocity[world, body]), wp.spatial_bottom(bodies.velocity[world, body])
    return wp.spatial_vector(linear + wp.cross(spin, point - bodies.centre[world, body]), spin)


@wp.kernel(enable_backward=False)
def _add_velocities(
    bodies: _Bodies,
    contacts: _Contacts,
    is_pyramidal: bool,
    dt: wp.array[float],
    row_speed: wp.array2d[float],
    row_target: wp.array2d[float],
) -> None:
    """A row's target acceleration is `-damping * speed - stiffness * depth`."""
    index = wp.tid()
    if index >= contacts.count[0]:
        return
    world, geoms, point = contacts.world[index], contacts.geoms[index], contacts.point[index]
    apart = _velocity_at(bodies, world, geoms[1], point) - _velocity_at(bodies, world, geoms[0], point)
    if wp.length_sq(apart) == 0.0:
        return
    frame, dimension, solref = contacts.frame[index], contacts.dimension[index], contacts.solref[index]
    speeds = wp.spatial_vector(frame * wp.spatial_top(apart), frame * wp.spatial_bottom(apart))
    damping = wp.where(solref[1] > 0.0, 2.0 / wp.max(solref[0], 2.0 * dt[world % dt.shape[0]]), -solref[1])
    has_edges = is_pyramidal and dimension > 1
    for part in range(wp.where(has_edges, 2 * (dimension - 1), dimension)):
        row, speed = contacts.rows[index, part], speeds[0]
        if has_edges:
            speed += wp.where(part % 2 == 0, 1.0, -1.0) * contacts.friction[index][part // 2] * speeds[1 + part // 2]
        else:
            speed = speeds[part]
        if row >= 0:
            row_speed[world, row] += speed
            row_target[world, row] -= damping / contacts.solimp[index][1] * speed


def carry_contacts(model: Any, data: Any) -> wp.array:
    """Returns each body's velocity, `[world, MuJoCo's body]`, to be filled for the kinematic ones.

    It is linear at the centre of mass, then angular. `model` and `data` are MuJoCo-Warp's.
    """
    bodies, is_pyramidal = _Bodies(), model.opt.cone == ConeType.PYRAMIDAL
    roots = model.body_rootid.numpy()[model.geom_bodyid.numpy()].astype(np.int32)
    bodies.of_geom, bodies.centre = wp.array(roots, int, device=data.xipos.device), data.xipos
    bodies.velocity = wp.zeros(data.xipos.shape, wp.spatial_vector, device=data.xipos.device)

    def add_velocities(model: Any, data: Any) -> None:
        own, found = _Contacts(), data.contact
        own.count, own.world, own.geoms, own.point = data.nacon, found.worldid, found.geom, found.pos
        own.frame, own.dimension, own.friction, own.rows = found.frame, found.dim, found.friction, found.efc_address
        own.solref, own.solimp = found.solref, found.solimp
        arguments = [bodies, own, is_pyramidal, model.opt.timestep, data.efc.vel, data.efc.aref]
        wp.launch(_add_velocities, data.naconmax, arguments)

    model.callback.control = add_velocities  # MuJoCo calls it between making the rows and solving them
    return bodies.velocity
