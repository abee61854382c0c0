"""Several rigid objects, read and written as one `[N, M, ...]` asset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp
from pxr import Tf

from isogym.assets.articulation import ASSET_ORDER
from isogym.assets.rigid_object import RigidObject, RigidObjectCfg
from isogym.assets.state import ArticulationState
from isogym.assets.writers import Writable, writers
from isogym.configs import MISSING, configclass, replace, resolve_matching_names, validate
from isogym.errors import ConfigError, LifecycleError
from isogym.sim import PhysicsEvent, ProxyArray, SimulationContext
from isogym.sim.selection import ByMask, Selection


@configclass
class RigidObjectCollectionCfg:
    """Several rigid objects that are read and written together."""

    rigid_objects: dict[str, RigidObjectCfg] = MISSING
    """The objects by name, in the order of the collection's columns."""

    def check(self) -> None:
        if not self.rigid_objects or not all(isinstance(each, RigidObjectCfg) for each in self.rigid_objects.values()):
            raise ConfigError("rigid_objects must be a dict of one or more RigidObjectCfgs.")


@dataclass(frozen=True)
class RigidObjectCollectionData:
    """The state of a collection's `M` objects, in views that stay live. `_w` means the world's frame."""

    body_link_pose_w: ProxyArray
    """`[N, M, 7]`: each object's position, m, then its xyzw orientation."""
    body_pos_w: ProxyArray
    """`[N, M, 3]`: the positions alone."""
    body_quat_w: ProxyArray
    """`[N, M, 4]`: the orientations alone."""
    body_vel_w: ProxyArray
    """`[N, M, 6]`: the velocity of each centre of mass, m/s, then the angular velocity, rad/s."""
    default_body_pose: ProxyArray
    """`[N, M, 7]`: the poses after a reset, measured from the env's origin."""


@wp.func(inline=True)
def _gather(
    env: int,
    one: ArticulationState,
    origins: wp.array[wp.vec3],
    column: int,
    poses: wp.array2d[wp.transform],
    velocities: wp.array2d[wp.spatial_vector],
) -> None:
    poses[env, column] = wp.transform(one.root_pose[env].p + origins[env], one.root_pose[env].q)
    velocities[env, column] = one.root_velocity[env]


class RigidObjectCollection(Writable):
    """`M` rigid objects as one asset. `collection[name]` is one of them, for its mass, its friction and the rest.

    `write_body_pose_to_sim_index(body_poses=...)` takes `[N, M, 7]` poses in the world, and
    `write_body_velocity_to_sim_index(body_velocities=...)` takes `[N, M, 6]`. Both have `_mask` forms, as on
    `BaseArticulation`.
    """

    write_body_pose_to_sim_index, write_body_pose_to_sim_mask = writers(
        "body", "`[N, M, 7]`, in the world.", body_poses="root_pose"
    )
    write_body_velocity_to_sim_index, write_body_velocity_to_sim_mask = writers(
        "body", "`[N, M, 6]`.", body_velocities="root_velocity"
    )

    def __init__(self, cfg: RigidObjectCollectionCfg, prim_path: str = "{ENV_REGEX_NS}/objects") -> None:
        """An object with no `prim_path` of its own goes under this one."""
        validate(cfg)
        self.cfg, self.sim, self.body_names = cfg, SimulationContext.current(), list(cfg.rigid_objects)
        self._objects: dict[str, Any] = {
            name: RigidObject(replace(each, prim_path=each.prim_path or f"{prim_path}/{Tf.MakeValidIdentifier(name)}"))
            for name, each in cfg.rigid_objects.items()
        }
        self.num_bodies = len(self._objects)
        self._data: RigidObjectCollectionData | None = None
        self.sim.physics_manager.register_callback(self._allocate, PhysicsEvent.MODEL_INIT, ASSET_ORDER + 1)

    def _allocate(self, _: object) -> None:
        kinds = (wp.transform, wp.spatial_vector, wp.transform)
        poses, velocities, defaults = (self.sim.zeros(self.num_bodies, dtype=kind) for kind in kinds)
        for column, each in enumerate(self._objects.values()):
            each.data.keep_fresh(_gather, column, poses, velocities)
            defaults.torch[:, column] = each.data.default_root_pose.torch
        parts = poses.components(0, wp.vec3), poses.components(3, wp.quat)
        self._data = RigidObjectCollectionData(poses, *parts, velocities, defaults)

    @property
    def data(self) -> RigidObjectCollectionData:
        """The objects' poses and velocities. They exist from the first `sim.reset()` on."""
        if self._data is None:
            raise LifecycleError("A collection has no data before the first sim.reset().")
        return self._data

    def __getitem__(self, name: str) -> Any:
        return self._objects[name]

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices and names of the objects that match any regex."""
        return resolve_matching_names(name_keys, self.body_names, preserve_order, "object")

    def write_fields(self, selection: Selection, values: dict[str, Any]) -> None:
        ((field, value),) = values.items()
        whole = (self.data.body_link_pose_w if field == "root_pose" else self.data.body_vel_w).torch.clone()
        chosen = torch.zeros_like(whole[..., :1])
        selection.assign(**{field: (whole, value), "chosen": (chosen, 1.0)})
        for column, each in enumerate(self._objects.values()):
            each.write_fields(ByMask(chosen[:, column, 0] > 0), {field: whole[:, column]})
