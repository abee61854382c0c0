"""The net torque of each body's contacts, about its centre of mass."""

from typing import Any

import mujoco_warp
import numpy as np
import warp as wp


@wp.kernel(enable_backward=False)
def _sum_torques(
    count: wp.array[int],
    worlds: wp.array[int],
    geoms: wp.array[wp.vec2i],
    points: wp.array[wp.vec3],
    wrenches: wp.array[wp.spatial_vector],
    geom_body: wp.array[int],
    centres: wp.array2d[wp.vec3],
    sums: wp.array2d[wp.vec3],
) -> None:
    contact = wp.tid()
    if contact < count[0]:
        world, force, torque = worlds[contact], wp.spatial_top(wrenches[contact]), wp.spatial_bottom(wrenches[contact])
        for side in range(2):
            body = geom_body[geoms[contact][side]]
            on_second = torque + wp.cross(points[contact] - centres[world, body], force)
            wp.atomic_add(sums, world, body, wp.where(side == 1, on_second, -on_second))


class ContactTorques:
    def __init__(self, model: Any, data: Any) -> None:
        """`model` and `data` are MuJoCo-Warp's."""
        self._model, self._data = model, data
        self.sums = wp.zeros_like(data.xipos)
        """`[world, MuJoCo's body]`, in world axes, as of the last `update`."""
        self._contacts = wp.array(np.arange(data.naconmax), int)
        self._wrenches = wp.zeros(data.naconmax, wp.spatial_vector)

    def update(self) -> None:
        model, data, found = self._model, self._data, self._data.contact
        mujoco_warp.contact_force(model, data, self._contacts, True, self._wrenches)
        self.sums.zero_()
        contacts = [data.nacon, found.worldid, found.geom, found.pos, self._wrenches]
        wp.launch(_sum_torques, data.naconmax, [*contacts, model.geom_bodyid, data.xipos, self.sums])
