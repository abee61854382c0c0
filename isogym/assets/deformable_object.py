"""A soft body or a piece of cloth, in every env."""

from dataclasses import dataclass
from typing import Any

import torch
import warp as wp

from isogym.assets.articulation import ASSET_ORDER
from isogym.assets.cfg import AssetBaseCfg
from isogym.assets.writers import Writable, writers
from isogym.configs import configclass, resolve_presets, validate
from isogym.errors import ConfigError, LifecycleError
from isogym.model import SceneModel
from isogym.sim import FactoryBase, PhysicsEvent, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, saved_fields, struct_fields, table
from isogym.sim.cloner import prototype_path, require_in_each_env
from isogym.sim.selection import Ids, Selection
from isogym.usd.deformables import DeformableSpawnerCfg


@configclass
class DeformableObjectCfg(AssetBaseCfg):
    """A soft block, if `spawn` is a `MeshCuboidCfg`, or a piece of cloth, if it is a `MeshRectangleCfg`."""

    def check(self) -> None:
        if not isinstance(self.spawn, DeformableSpawnerCfg):
            raise ConfigError("spawn must be a MeshCuboidCfg or a MeshRectangleCfg.")


@wp.struct
class DeformableState:
    """A deformable's canonical buffers, for Warp functions. Index with `[env, node]`. SI units, in the env's frame."""

    nodal_pos: wp.array2d[wp.vec3]
    """Each node's position, m."""
    nodal_vel: wp.array2d[wp.vec3]
    """Each node's velocity, m/s."""
    kinematic_target: wp.array2d[wp.vec4]
    """A position, and then 0 for a node that goes there, or 1 for one that is free."""
    youngs_modulus: wp.array[float]
    """`[env]`: its stiffness, Pa."""
    nodal_pos_w: wp.array2d[wp.vec3]
    """Each node's position in the world, m."""
    root_pose: wp.array[wp.transform]
    """The nodes' mean, which never turns."""
    root_pos_w: wp.array[wp.vec3]
    """`[env]`: the nodes' mean position in the world, m."""
    default_nodal_pos: wp.array[wp.vec3]
    """By node, from `spawn_origin`."""
    spawn_origin: wp.array[wp.vec3]
    """`[env]`: where its episodes start, m: zero, or its place on a terrain."""
    env_origin: wp.array[wp.vec3]
    """`[env]`: where its frame lies in the world, m."""


@dataclass(frozen=True)
class DeformableObjectData:
    """A deformable's arrays, for N envs and P nodes. Those without `_w` are in the env's frame."""

    nodal_pos: ProxyArray
    """`[N, P, 3]`, m."""
    nodal_vel: ProxyArray
    """`[N, P, 3]`, m/s."""
    kinematic_target: ProxyArray
    """`[N, P, 4]`: a position, m, and then 0 for a node that is pinned there, or 1 for one that is free."""
    youngs_modulus: ProxyArray
    """`[N]`, Pa."""
    nodal_pos_w: ProxyArray
    """`[N, P, 3]`, m, in the world."""
    root_pose: ProxyArray
    """`[N, 7]`: the mean of the nodes' positions, m, and the identity as an xyzw quaternion."""
    root_pos_w: ProxyArray
    """`[N, 3]`: the mean of the nodes' positions in the world, m."""

    @property
    def nodal_vel_w(self) -> ProxyArray:
        """`[N, P, 3]`, m/s. An env's axes are the world's, so this is `nodal_vel`."""
        return self.nodal_vel


@wp.func(inline=True)
def restore_default_nodes(env: int, soft: DeformableState, offset: wp.vec3) -> None:
    """Put one env's nodes at rest in their starting shape, moved by `offset`, and unpin them."""
    for node in range(soft.nodal_pos.shape[1]):
        soft.nodal_pos[env, node] = soft.default_nodal_pos[node] + soft.spawn_origin[env] + offset
        soft.nodal_vel[env, node] = wp.vec3()
        soft.kinematic_target[env, node] = wp.vec4(0.0, 0.0, 0.0, 1.0)


@wp.func(inline=True)
def _derive(env: int, soft: DeformableState) -> None:
    total = wp.vec3()
    for node in range(soft.nodal_pos.shape[1]):
        soft.nodal_pos_w[env, node] = soft.nodal_pos[env, node] + soft.env_origin[env]
        total += soft.nodal_pos[env, node]
    soft.root_pose[env] = wp.transform(total / float(soft.nodal_pos.shape[1]), wp.quat_identity())
    soft.root_pos_w[env] = soft.root_pose[env].p + soft.env_origin[env]


class BaseDeformableObject(Writable):
    """All of a soft body or a piece of cloth that is alike on every backend. It has `num_nodes` nodes, P."""

    write_nodal_pos_to_sim_index, write_nodal_pos_to_sim_mask = writers(
        None, "`[N, P, 3]`, in the world.", nodal_pos="nodal_pos"
    )
    write_nodal_velocity_to_sim_index, write_nodal_velocity_to_sim_mask = writers(
        None, "`[N, P, 3]`, m/s.", nodal_vel="nodal_vel"
    )
    write_nodal_kinematic_target_to_sim_index, write_nodal_kinematic_target_to_sim_mask = writers(
        None, "`[N, P, 4]`: a place in the world, then 0 to go there or 1 to be free.", targets="kinematic_target"
    )
    set_youngs_modulus_index, set_youngs_modulus_mask = writers(None, "`[N]`, Pa.", modulus="youngs_modulus")

    def __init__(self, cfg: DeformableObjectCfg) -> None:
        self.cfg: Any = resolve_presets(cfg)
        validate(self.cfg)
        self.sim = sim = SimulationContext.current()
        sim.require_editable()
        self.prim_path, self.state = prototype_path(self.cfg.prim_path or "{ENV_REGEX_NS}/Soft"), DeformableState()
        require_in_each_env(self.prim_path)
        self.cfg.spawn.spawn(sim.stage, self.prim_path, self.cfg.init_state.pos, self.cfg.init_state.rot)
        self._data: DeformableObjectData | None = None
        sim.deformables.append(self)
        sim.physics_manager.register_callback(self._allocate, PhysicsEvent.MODEL_INIT, ASSET_ORDER)
        sim.physics_manager.register_callback(lambda _: self.reset(), PhysicsEvent.PHYSICS_READY, ASSET_ORDER)

    def _allocate(self, scene: SceneModel) -> None:
        sim, self.model, kinds = self.sim, scene.deformables[self.prim_path], struct_fields(DeformableState)
        self.num_nodes = len(self.model.points)
        arrays = {
            name: sim.zeros(*[self.num_nodes] * (kinds[name].ndim - 1), dtype=kinds[name].dtype)
            for name in DeformableObjectData.__dataclass_fields__
        }
        for name, array in arrays.items():
            setattr(self.state, name, array.warp)
        self.state.default_nodal_pos = table(self.model.points, wp.vec3, sim.device)
        self.state.spawn_origin, self.state.env_origin = sim.spawn_origins.warp, sim.origins.warp
        arrays["youngs_modulus"].torch.fill_(self.model.youngs_modulus)
        self._data = DeformableObjectData(**arrays)

    @property
    def data(self) -> DeformableObjectData:
        """Its arrays, which exist from the first `sim.reset()`."""
        if self._data is None:
            raise LifecycleError(f"{self.prim_path} has no data before the first sim.reset().")
        return self._data

    @property
    def root_view(self) -> Any:
        """The engine's own view of its nodes. A step overwrites what the canonical buffers also hold."""
        self.sim.require_built()
        return self._native_view()

    def _native_view(self) -> object:
        return self.state

    def write_fields(self, selection: Selection, values: dict[str, Any]) -> None:
        """What every writer calls: assign one field in the selected envs, taking positions from the world's frame."""
        ((field, value),) = values.items()
        target = getattr(self.data, field).torch
        if field in ("nodal_pos", "kinematic_target"):
            origins = torch.nn.functional.pad(selection.rows(self.sim.env_origins), (0, target.shape[2] - 3))
            value = selection.values(target, value, field) - origins[:, None]
        selection.assign(**{field: (target, value)})
        self.sim.dispatcher.replay(self.issue_refresh, None)

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Put these envs' nodes back where they started, at rest and unpinned. The material stays as it is."""
        self.sim.dispatcher.replay(self.issue_reset, self.sim.select_envs(env_ids, env_mask))

    def issue_reset(self, envs: ProxyArray) -> None:
        """`reset`, for a mask inside a recorded step."""
        self.sim.dispatcher.run(restore_default_nodes, self.state, wp.vec3(), where=envs)
        self.issue_refresh(envs)

    def saved_arrays(self) -> Saved:
        """Its part of a snapshot."""
        return saved_fields(self.state, "nodal_pos", "nodal_vel", "kinematic_target", "youngs_modulus")

    def issue_refresh(self, envs: ProxyArray | None) -> None:
        """Update the world positions and the root from `nodal_pos`. A backend calls this after each step."""
        self.sim.dispatcher.run(_derive, self.state, where=envs)


class DeformableObject(FactoryBase, BaseDeformableObject):
    """`DeformableObject(cfg)` spawns a soft body or cloth, and returns the active backend's `BaseDeformableObject`."""
