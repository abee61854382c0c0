"""Spawns a cfg's entities once, and steps them together."""

import dataclasses
import warnings
from typing import Any

import torch
from pxr import Sdf, Tf, Usd, UsdGeom, UsdPhysics

from isogym.assets import (
    Articulation,
    ArticulationCfg,
    AssetBaseCfg,
    BaseArticulation,
    DeformableObject,
    DeformableObjectCfg,
    Mechanisms,
    RigidObject,
    RigidObjectCfg,
    RigidObjectCollection,
    RigidObjectCollectionCfg,
    Rotors,
    RotorsCfg,
    SurfaceGripper,
    SurfaceGripperCfg,
)
from isogym.configs import configclass, replace, resolve_presets, validate
from isogym.configs.base import is_cfg, resolve_type
from isogym.configs.checks import require_count, require_non_negative
from isogym.errors import ConfigError, unknown_name
from isogym.scene.terrain import TerrainImporter, TerrainImporterCfg
from isogym.sensors import SensorBase, SensorBaseCfg
from isogym.sim import ClonePlan, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, under
from isogym.sim.cloner import prototype_path
from isogym.sim.selection import Ids
from isogym.usd import SpawnerCfg
from isogym.usd.scenery import make_scenery

MAX_ENVS = 2**24


def default_num_envs(device: str) -> int:
    return 1024 if device == "cpu" else 4096


@configclass
class InteractiveSceneCfg:
    """What each env holds, and how many envs there are.

    Declare entities as attributes of a subclass, or in `entities`. One that is None is left out.
    """

    __takes_members__ = True
    num_envs: int | None = None
    """The number of envs. None suits the device: 4,096 on CUDA and 1,024 on the CPU."""
    env_spacing: float = 4.0
    """The distance between env origins, m. Envs never touch each other, whatever it is."""
    replicate_physics: bool = True
    """Accepted for ported tasks. Envs are always replicated in the engine."""
    entities: dict[str, Any] = {}
    """The cfgs of assets, sensors and terrains, or spawners, by name."""
    collision_filters: list[tuple[str, str]] = []
    """Pairs of prim paths, in two entities, that pass through each other with all that lies under them."""

    def check(self) -> None:
        if self.num_envs is not None:
            require_count(num_envs=self.num_envs)
            if self.num_envs > MAX_ENVS:
                raise ConfigError(f"num_envs is {self.num_envs:,}; the limit is {MAX_ENVS:,}.")
        require_non_negative(env_spacing=self.env_spacing)
        if any(isinstance(both, str) or len(both) != 2 for both in self.collision_filters):
            raise ConfigError(f"collision_filters must be a list of pairs of paths, got {self.collision_filters!r}.")

    def all_entities(self) -> dict[str, Any]:
        """The cfg of each entity by name, whether it is an attribute or in `entities`."""
        settings = {field.name for field in dataclasses.fields(InteractiveSceneCfg)}
        attributes = {name: value for name, value in vars(self).items() if name not in settings and is_cfg(value)}
        if twice := attributes.keys() & self.entities.keys():
            raise ConfigError(f"{', '.join(sorted(twice))}: declared both as an attribute and in `entities`.")
        return {name: value for name, value in (attributes | self.entities).items() if value is not None}


class InteractiveScene:
    """The entities of a simulation, spawned from a cfg. `scene["robot"]` and `scene.robot` give one."""

    def __init__(self, cfg: InteractiveSceneCfg) -> None:
        self.articulations: dict[str, BaseArticulation] = {}
        self.rigid_objects: dict[str, Any] = {}
        self.rigid_object_collections: dict[str, RigidObjectCollection] = {}
        self.surface_grippers: dict[str, SurfaceGripper] = {}
        self.rotor_sets: dict[str, Rotors] = {}
        self.deformable_objects: dict[str, DeformableObject] = {}
        self.sensors: dict[str, SensorBase] = {}
        self.terrains: dict[str, TerrainImporter] = {}
        self.extras: dict[str, Usd.Prim] = {}
        """The prims of entities that have no state."""
        self.cfg: InteractiveSceneCfg = resolve_presets(cfg)
        validate(self.cfg)
        self.sim = SimulationContext.current()
        self.device = self.sim.device
        self.num_envs = int(self.cfg.num_envs or default_num_envs(self.device))
        self.cfg.num_envs = self.num_envs
        entities = self.cfg.all_entities()
        self.sim.set_clone_plan(ClonePlan.grid(self.num_envs, self.cfg.env_spacing))
        for name, entity in entities.items():
            self.add(name, entity)
        for both in self.cfg.collision_filters:
            self._filter(*both)

    def _filter(self, *paths: str) -> None:
        known = {str(prim.GetPath()): prim for prim in self.sim.stage.Traverse()}
        for path in map(prototype_path, paths):
            if path not in known:
                raise unknown_name(
                    "prim in collision_filters,", path, [each.prim_path for each in self.sim.articulations]
                )
            if any(Sdf.Path(each.prim_path).HasPrefix(path) for each in self.sim.deformables):
                warnings.warn(f"collision_filters do not act on cloth or soft bodies, such as {path}.", stacklevel=2)
        first, second = (known[prototype_path(path)] for path in paths)
        UsdPhysics.FilteredPairsAPI.Apply(first).CreateFilteredPairsRel().AddTarget(second.GetPath())

    def add(self, name: str, cfg: Any) -> Any:
        """Spawn one more entity, before the first `sim.reset()`, and return it."""
        self.sim.require_editable()
        if name in self:
            raise ConfigError(f"The scene already has an entity called {name!r}.")
        prim_name = Tf.MakeValidIdentifier(name)
        if isinstance(cfg, SpawnerCfg):
            cfg = AssetBaseCfg(spawn=cfg)
        in_env = f"{{ENV_REGEX_NS}}/{prim_name}"
        if isinstance(cfg, RigidObjectCfg):
            self.rigid_objects[name] = RigidObject(replace(cfg, prim_path=cfg.prim_path or in_env))
        elif isinstance(cfg, ArticulationCfg):
            self.articulations[name] = Articulation(replace(cfg, prim_path=cfg.prim_path or in_env))
        elif isinstance(cfg, RigidObjectCollectionCfg):
            self.rigid_object_collections[name] = RigidObjectCollection(cfg, in_env)
        elif isinstance(cfg, DeformableObjectCfg):
            self.deformable_objects[name] = DeformableObject(replace(cfg, prim_path=cfg.prim_path or in_env))
        elif isinstance(cfg, SurfaceGripperCfg):
            self.surface_grippers[name] = SurfaceGripper(cfg)
        elif isinstance(cfg, RotorsCfg):
            self.rotor_sets[name] = Rotors(cfg)
        elif isinstance(cfg, TerrainImporterCfg):
            self.terrains[name] = TerrainImporter(cfg)
        elif isinstance(cfg, SensorBaseCfg):
            self.sensors[name] = resolve_type(cfg.class_type)(cfg)
        elif isinstance(cfg, AssetBaseCfg) and cfg.spawn is not None:
            path = prototype_path(cfg.prim_path or f"/World/{prim_name}")
            prim = cfg.spawn.spawn(self.sim.stage, path, cfg.init_state.pos, cfg.init_state.rot)
            if make_scenery(prim):
                self.rigid_objects[name] = RigidObject(RigidObjectCfg(_moved_into_env(prim, in_env)))
            else:
                self.extras[name] = prim
        else:
            raise ConfigError(
                f"Entity {name!r} must be the cfg of an asset, a sensor or a terrain, a spawner, "
                f"or an AssetBaseCfg with one; got {type(cfg).__name__}."
            )
        return self[name]

    @property
    def env_origins(self) -> torch.Tensor:
        """`[N, 3]`: each env's origin in the world, m. On a generated terrain, they move with each env's level."""
        return next((each.env_origins for each in self.terrains.values()), self.sim.env_origins)

    @property
    def mechanisms(self) -> Mechanisms:
        """The controls of the files' actuators, their tendons and their equalities, after the first `sim.reset()`."""
        return next((group["mechanisms"] for group in self._groups() if "mechanisms" in group), self.sim.mechanisms)

    def _groups(self) -> tuple[dict[str, Any], ...]:
        assets = self.articulations, self.rigid_objects, self.rigid_object_collections, self.surface_grippers
        return *assets, self.rotor_sets, self.deformable_objects, self.sensors, self.terrains, self.extras

    def attachments(self) -> dict[str, Any]:
        """The grippers, rotors and sensors: what rides on a body, and has a state of its own."""
        return {**self.surface_grippers, **self.rotor_sets, **self.sensors}

    def keys(self) -> list[str]:
        """The names of all its entities."""
        return [name for group in self._groups() for name in group]

    def __contains__(self, name: str) -> bool:
        return name in self.keys()

    def __getitem__(self, name: str) -> Any:
        for group in self._groups():
            if name in group:
                return group[name]
        raise KeyError(str(unknown_name("entity", name, self.keys())))

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def clone_environments(self, copy_from_source: bool = False) -> None:
        """Accepted for ported tasks. The engine clones the envs at the first reset."""

    def filter_collisions(self, global_prim_paths: list[str] | None = None) -> None:
        """Accepted for ported tasks. Envs never touch each other."""

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Clear these envs' sensors, external wrenches, controls, activations and solver memory."""
        self.sim.dispatcher.replay(self._issue_reset, self.sim.select_envs(env_ids, env_mask))

    def _issue_reset(self, envs: ProxyArray) -> None:
        for articulation in self.sim.articulations:
            articulation.issue_reset(envs)
        self.sim.mechanisms.issue_reset(envs)
        for attachment in self.attachments().values():
            attachment.issue_reset(envs)

    def write_data_to_sim(self) -> None:
        """Accepted for ported tasks. Writers take effect at once, so the shipped backends have nothing to send."""
        for articulation in self.sim.articulations:
            articulation.write_data_to_sim()

    def update(self, dt: float, refresh: bool = True, render: bool = True) -> None:
        """Updates the assets' data and the sensors after a physics step of `dt` seconds.

        `refresh=False` skips what follows from poses, and `render=False` the cameras' images.
        """
        self.sim.require_built()
        self.sim.dispatcher.replay(self._issue_update, dt, refresh, render)

    def _issue_update(self, dt: float, refresh: bool, render: bool) -> None:
        if refresh:
            self.sim.forward()
        for sensor in self.sensors.values():
            sensor.update(dt)
        if render:
            self._issue_render()

    def render(self) -> None:
        """Draw the cameras' images that are due, as they are after a reset."""
        self.sim.require_built()
        self.sim.dispatcher.replay(self._issue_render)

    def _issue_render(self) -> None:
        for sensor in self.sensors.values():
            sensor.issue_render()

    def refresh(self, envs: ProxyArray) -> None:
        """Recompute what follows from poses, for the envs in an `[N]` mask."""
        for articulation in self.sim.articulations:
            articulation.data.refresh(envs)
        for soft in self.sim.deformables:
            soft.issue_refresh(envs)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name: the simulation's, the attachments' and the terrains'."""
        arrays = self.sim.saved_arrays()
        for name, entity in (self.attachments() | self.terrains).items():
            arrays |= under(f"scene/{name}", entity.saved_arrays())
        return arrays

    def restored(self, envs: ProxyArray) -> None:
        """Recompute all that follows from `saved_arrays`."""
        for articulation in self.sim.articulations:
            articulation.data.refresh_soft_limits()
        self.sim.dispatcher.replay(self.refresh, envs)
        for sensor in self.sensors.values():
            sensor.restored()


def _moved_into_env(prim: Usd.Prim, spare: str) -> str:
    """Scenery stands at the same place in every env. Gives its path, which becomes `spare` if it was outside them."""
    stage, path = prim.GetStage(), Sdf.Path(prototype_path(spare))
    if prim.GetPath().HasPrefix(path.GetParentPath()):
        return str(prim.GetPath())
    if stage.GetPrimAtPath(path):
        raise ConfigError(f"Two entities have the prim path {str(path)!r}.")
    for ancestor in path.GetParentPath().GetPrefixes():
        UsdGeom.Xform.Define(stage, ancestor)
    editor = Usd.NamespaceEditor(stage)
    editor.MovePrimAtPath(prim.GetPath(), path)
    editor.ApplyEdits()
    return spare
