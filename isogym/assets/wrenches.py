"""External forces and torques on links."""

import torch
import warp as wp

from isogym.assets.articulation_data import ArticulationData
from isogym.assets.state import ArticulationState
from isogym.sim.arrays import ArrayLike
from isogym.sim.selection import ByIndex, ByMask, Ids, Selection


@wp.func(inline=True)
def external_wrench(env: int, robot: ArticulationState, body: int, orientation: wp.quat) -> wp.spatial_vector:
    """All that is set on a body, at its centre of mass, in world axes."""
    if robot.external_wrench_b.shape[0] == 0:
        return wp.spatial_vector()
    own = robot.external_wrench_b[env, body]
    force, torque = (
        wp.quat_rotate(orientation, wp.spatial_top(own)),
        wp.quat_rotate(orientation, wp.spatial_bottom(own)),
    )
    return robot.external_wrench_w[env, body] + wp.spatial_vector(force, torque)


class WrenchComposer:
    """Wrenches at each link's centre of mass. They act until they are set again or their env resets."""

    def __init__(self, data: ArticulationData) -> None:
        self._data = data

    def set_forces_and_torques_index(
        self,
        *,
        forces: ArrayLike = 0.0,
        torques: ArrayLike = 0.0,
        env_ids: Ids = None,
        body_ids: Ids = None,
        is_global: bool = False,
    ) -> None:
        """`[envs, bodies, 3]`, N and N m, in the link's axes or, if `is_global`, the world's."""
        self._set(ByIndex(env_ids, body_ids), forces, torques, is_global)

    def set_forces_and_torques_mask(
        self,
        *,
        forces: ArrayLike = 0.0,
        torques: ArrayLike = 0.0,
        env_mask: ArrayLike = None,
        body_mask: ArrayLike = None,
        is_global: bool = False,
    ) -> None:
        """The same, with full-size values."""
        self._set(ByMask(env_mask, body_mask), forces, torques, is_global)

    set_forces_and_torques = set_forces_and_torques_index

    def _set(self, selection: Selection, forces: ArrayLike, torques: ArrayLike, is_global: bool) -> None:
        frames: list[torch.Tensor] = [each.torch for each in self._data.allocate_external_wrenches()]
        chosen, other = reversed(frames) if is_global else frames
        selection.assign(forces=(chosen[..., :3], forces), torques=(chosen[..., 3:], torques), cleared=(other, 0.0))
