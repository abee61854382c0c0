"""External forces and torques on links."""

from collections.abc import Collection

import torch
import warp as wp
from torch import Tensor

from isogym.assets.articulation_data import ArticulationData
from isogym.assets.kinematics import Tree, frame_motion
from isogym.assets.state import ArticulationState
from isogym.assets.writers import none_for_all
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, struct_fields
from isogym.sim.selection import ByIndex, ByMask, Ids, Selection, as_index

_ONCE = ("once_b", "once_w", "once_anchored")
_SAVED = {f"external_wrench_{name}": name for name in ("anchored", *_ONCE)}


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


@wp.struct
class LentWrenches:
    """Those that are added to the state's own for one physics step at a time."""

    anchored: wp.array2d[wp.spatial_vector]
    """Forces at points that are fixed in the world, with their torque about the env's origin."""
    once_b: wp.array2d[wp.spatial_vector]
    once_w: wp.array2d[wp.spatial_vector]
    once_anchored: wp.array2d[wp.spatial_vector]
    kept_b: wp.array2d[wp.spatial_vector]
    """The state's own, meanwhile."""
    kept_w: wp.array2d[wp.spatial_vector]


@wp.func(inline=True)
def _lend(env: int, robot: ArticulationState, tree: Tree, lent: LentWrenches) -> None:
    for body in range(lent.anchored.shape[1]):
        lent.kept_b[env, body] = robot.external_wrench_b[env, body]
        lent.kept_w[env, body] = robot.external_wrench_w[env, body]
        anchored = lent.anchored[env, body] + lent.once_anchored[env, body]
        force, torque = wp.spatial_top(anchored), wp.spatial_bottom(anchored)
        if wp.length_sq(force) > 0.0:
            com = wp.transform(robot.body_com_pos_b[env, body], wp.quat_identity())
            torque -= wp.cross(frame_motion(env, robot, tree, body, com).pose.p, force)
        in_world = lent.once_w[env, body] + wp.spatial_vector(force, torque)
        robot.external_wrench_b[env, body] = lent.kept_b[env, body] + lent.once_b[env, body]
        robot.external_wrench_w[env, body] = lent.kept_w[env, body] + in_world


@wp.func(inline=True)
def _clear(env: int, lent: LentWrenches, with_permanent: bool) -> None:
    for body in range(lent.anchored.shape[1]):
        lent.once_b[env, body] = wp.spatial_vector()
        lent.once_w[env, body] = wp.spatial_vector()
        lent.once_anchored[env, body] = wp.spatial_vector()
        if with_permanent:
            lent.anchored[env, body] = wp.spatial_vector()


@wp.func(inline=True)
def _take_back(env: int, robot: ArticulationState, lent: LentWrenches) -> None:
    for body in range(lent.anchored.shape[1]):
        robot.external_wrench_b[env, body] = lent.kept_b[env, body]
        robot.external_wrench_w[env, body] = lent.kept_w[env, body]
    _clear(env, lent, False)


class BodyWrenches:
    """One robot's wrench buffers. Each is made at its first use, and until then costs a step nothing."""

    def __init__(self, sim: SimulationContext, data: ArticulationData) -> None:
        self.sim, self._data, self._struct, self._lent = sim, data, LentWrenches(), dict[str, Tensor]()

    def buffers(self, is_permanent: bool, with_anchored: bool) -> list[Tensor]:
        """In the links' axes, in the world's and, if it is asked for or there, anchored in the world."""
        own = [each.torch for each in self._data.allocate_external_wrenches()]
        if not self._lent and (with_anchored or not is_permanent):
            self._start_lending()
        if not self._lent:
            return own
        return [*own, self._lent["anchored"]] if is_permanent else [self._lent[name] for name in _ONCE]

    def _start_lending(self) -> None:
        sim, data, struct = self.sim, self._data, self._struct
        for name in struct_fields(LentWrenches):
            array = sim.zeros(data.body_mass.shape[1], dtype=wp.spatial_vector)
            self._lent[name] = array.torch
            setattr(struct, name, array.warp)
        sim.before_step.append(lambda: sim.dispatcher.run(_lend, data.state, data.tree, struct))
        sim.after_step.append(lambda: sim.dispatcher.run(_take_back, data.state, struct))
        sim.dispatcher.invalidate()

    def issue_reset(self, envs: ProxyArray) -> None:
        if self._lent:
            self.sim.dispatcher.run(_clear, self._struct, True, where=envs)

    def saved_arrays(self) -> Saved:
        return {saved: self._lent[name] for saved, name in _SAVED.items() if self._lent}

    def allocate_saved(self, names: Collection[str]) -> None:
        if "external_wrench_b" in names:
            self.buffers(is_permanent=True, with_anchored=any(each in names for each in _SAVED))


class WrenchComposer:
    """Sets external forces and torques on a robot's links. The robot has a permanent and an instantaneous one.

    Values are `[envs, bodies, 3]`, in N, N m and m, in the link's frame or, if `is_global`, the world's. Forces act at
    `positions`, or else at each link's centre of mass. A global position stays where it is as the link moves. The
    `_mask` forms take full-size values.
    """

    def __init__(self, data: ArticulationData, wrenches: BodyWrenches, is_permanent: bool) -> None:
        self._data, self._wrenches, self._is_permanent = data, wrenches, is_permanent

    def set_forces_and_torques_index(
        self,
        *,
        forces: ArrayLike = 0.0,
        torques: ArrayLike = 0.0,
        positions: ArrayLike = None,
        env_ids: Ids = None,
        body_ids: Ids = None,
        is_global: bool = False,
    ) -> None:
        """Replace all that acts on the chosen bodies."""
        self._write(
            ByIndex(none_for_all(env_ids), none_for_all(body_ids)), forces, torques, positions, is_global, adds=False
        )

    def set_forces_and_torques_mask(
        self,
        *,
        forces: ArrayLike = 0.0,
        torques: ArrayLike = 0.0,
        positions: ArrayLike = None,
        env_mask: ArrayLike = None,
        body_mask: ArrayLike = None,
        is_global: bool = False,
    ) -> None:
        """Replace all that acts on the chosen bodies."""
        self._write(ByMask(env_mask, body_mask), forces, torques, positions, is_global, adds=False)

    def add_forces_and_torques_index(
        self,
        *,
        forces: ArrayLike = 0.0,
        torques: ArrayLike = 0.0,
        positions: ArrayLike = None,
        env_ids: Ids = None,
        body_ids: Ids = None,
        is_global: bool = False,
    ) -> None:
        """Add to what acts on the chosen bodies."""
        self._write(
            ByIndex(none_for_all(env_ids), none_for_all(body_ids)), forces, torques, positions, is_global, adds=True
        )

    def add_forces_and_torques_mask(
        self,
        *,
        forces: ArrayLike = 0.0,
        torques: ArrayLike = 0.0,
        positions: ArrayLike = None,
        env_mask: ArrayLike = None,
        body_mask: ArrayLike = None,
        is_global: bool = False,
    ) -> None:
        """Add to what acts on the chosen bodies."""
        self._write(ByMask(env_mask, body_mask), forces, torques, positions, is_global, adds=True)

    set_forces_and_torques, add_forces_and_torques = set_forces_and_torques_index, add_forces_and_torques_index
    """Other names for the two `_index` forms."""

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Clear every body of these envs, or of all."""
        self._write(
            ByIndex(none_for_all(env_ids)) if env_mask is None else ByMask(env_mask), 0.0, 0.0, None, False, False
        )

    def _write(
        self,
        chosen: Selection,
        forces: ArrayLike,
        torques: ArrayLike,
        positions: ArrayLike,
        is_global: bool,
        adds: bool,
    ) -> None:
        is_anchored = is_global and positions is not None
        buffers = self._wrenches.buffers(self._is_permanent, is_anchored)
        target = buffers.pop(is_global + is_anchored)
        force, torque = (
            chosen.values(target[..., :3], 0.0 if value is None else value, what)
            for what, value in (("forces", forces), ("torques", torques))
        )
        if positions is not None:
            origins = self._wrenches.sim.env_origins[:, None].expand_as(target[..., :3])
            pivots = _cells(chosen, origins if is_global else self._data.body_com_pos_b.torch)
            torque = torque + torch.linalg.cross(chosen.values(target[..., :3], positions, "positions") - pivots, force)
        wrench = torch.cat([force, torque], dim=-1)
        chosen.write(target, wrench + _cells(chosen, target) if adds else wrench)
        for other in () if adds else buffers:
            chosen.write(other, torch.zeros_like(wrench))


def _cells(chosen: Selection, source: Tensor) -> Tensor:
    """The part of an `[N, B, ...]` tensor that lines up with the selection's values."""
    rows = source if chosen.envs is None else chosen.rows(source)
    if isinstance(chosen, ByMask) or chosen.columns is None:
        return rows
    return rows[:, as_index(chosen.columns, source.shape[1], source.device)]
