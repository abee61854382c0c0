"""A scene's entities by name, each a view over the core scene's entity of that name."""

from typing import Any

import torch

from isogym import scene as core_scene
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.isaaclab import assets, markers, terrains
from isogym.isaaclab.assets import cfg as asset_cfgs
from isogym.isaaclab.assets.fields import tensor
from isogym.isaaclab.scene.cloner import CloneCfg
from isogym.isaaclab.sensors.cfg import SensorBaseCfg
from isogym.isaaclab.settings import CLONING, inert, review
from isogym.isaaclab.sim.context import current
from isogym.isaaclab.sim.stage import ENV_REGEX, split_path_expr
from isogym.isaaclab.terrains.grid import lay_out
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.sim.capture import constant
from isogym.sim.cloner import ENVS_PATH


class _Group(dict[str, Any]):
    """What is put in it also joins the core scene's group, which steps and resets it."""

    def __init__(self, core: dict[str, Any]) -> None:
        super().__init__()
        self._core = core

    def __setitem__(self, name: str, view: Any) -> None:
        if not hasattr(view, "core"):
            raise UnsupportedError(f"{name!r} is a {type(view).__name__}, and no asset or sensor that isogym knows.")
        super().__setitem__(name, view)
        self._core[name] = view.core


class InteractiveScene:
    """`scene["robot"]` gives an entity, and `scene.core["robot"]` the core's."""

    env_ns, env_regex_ns = ENVS_PATH, ENV_REGEX

    def __init__(self, cfg: Any, core: core_scene.InteractiveScene | None = None) -> None:
        cfg.validate()
        review(cfg)
        self.cfg, self.sim = cfg, current()
        self.core = core or core_scene.InteractiveScene(core_scene_cfg(cfg))
        self.sim.scene, self.stage, self.device, self.num_envs = (
            self,
            self.sim.stage,
            self.sim.device,
            self.core.num_envs,
        )
        self.physics_dt, self.physics_scene_path = self.sim.cfg.dt, self.sim.cfg.physics_prim_path
        lay_out(self.sim.core, self.num_envs, cfg.env_spacing)
        self._ALL_INDICES = constant(range(self.num_envs), self.device)
        self.articulations = self._articulations = _Group(self.core.articulations)
        self.rigid_objects = self._rigid_objects = _Group(self.core.rigid_objects)
        self.sensors = self._sensors = _Group(self.core.sensors)
        self.rigid_object_collections: dict[str, Any] = {}
        self.extras: dict[str, Any] = {}
        self.deformable_objects: dict[str, Any] = {}
        self.surface_grippers: dict[str, Any] = {}
        self.cable_objects: dict[str, Any] = {}
        self.visual_materials: dict[str, Any] = {}
        self._terrain: Any = None
        entities = entities_of(cfg)
        for name in sorted(entities, key=lambda name: _spawn_order(entities[name])):
            self._add(name, entities[name])

    def _add(self, name: str, cfg: Any) -> None:
        for each in getattr(cfg, "rigid_objects", {"": cfg}).values():
            if isinstance(getattr(each, "prim_path", None), str):
                each.prim_path = each.prim_path.replace("{ENV_REGEX_NS}", ENV_REGEX)
        groups = {
            asset_cfgs.ArticulationCfg: self.articulations,
            asset_cfgs.RigidObjectCfg: self.rigid_objects,
            asset_cfgs.RigidObjectCollectionCfg: self.rigid_object_collections,
            SensorBaseCfg: self.sensors,
            asset_cfgs.AssetBaseCfg: self.extras,
        }
        if isinstance(cfg, terrains.TerrainImporterCfg):
            cfg.num_envs, cfg.env_spacing = self.num_envs, self.cfg.env_spacing
            self._terrain = resolve_type(cfg.class_type)(cfg)
        elif isinstance(cfg, markers.VisualizationMarkersCfg):
            self.extras[name] = markers.VisualizationMarkers(cfg)
        elif kinds := [kind for kind in groups if isinstance(cfg, kind)]:
            groups[kinds[0]][name] = resolve_type(cfg.class_type or assets.Asset)(cfg)
        elif not isinstance(cfg, asset_cfgs.VisualMaterialCfg):
            raise ConfigError(f"{name!r} must be the cfg of an asset, a sensor or a terrain; got {type(cfg).__name__}.")

    @property
    def terrain(self) -> Any:
        """The `TerrainImporter`, or None."""
        return self._terrain

    @property
    def env_origins(self) -> torch.Tensor:
        """`[N, 3]`, m. On a generated terrain, they move with each env's level."""
        return self.core.env_origins

    @property
    def env_prim_paths(self) -> list[str]:
        """Only the first is on the stage."""
        return [f"{ENVS_PATH}/env_{env}" for env in range(self.num_envs)]

    @property
    def clone_plan(self) -> Any:
        """Raises an `UnsupportedError`, as the simulation's `get_clone_plan` does."""
        return self.sim.get_clone_plan()

    def _entities(self) -> dict[str, Any]:
        groups = self.articulations, self.rigid_objects, self.rigid_object_collections, self.sensors, self.extras
        return {"terrain": self._terrain} | {name: each for group in groups for name, each in group.items()}

    def keys(self) -> list[str]:
        return list(self._entities())

    def __contains__(self, name: str) -> bool:
        return name in self._entities()

    def __getitem__(self, name: str) -> Any:
        for group in (self.articulations, self.sensors, self.rigid_objects, self.rigid_object_collections, self.extras):
            if name in group:
                return group[name]
        if name == "terrain":
            return self._terrain
        raise KeyError(str(unknown_name("entity", name, self.keys())))

    def __str__(self) -> str:
        return f"InteractiveScene of {self.num_envs} envs, {self.cfg.env_spacing} m apart: {', '.join(self.keys())}"

    def clone_environments(self, copy_from_source: bool = False) -> None:
        """The engine clones the envs at the first reset."""

    def filter_collisions(self, global_prim_paths: list[str] | None = None) -> None:
        """Envs never touch each other."""

    def reset(self, env_ids: Any = None, env_mask: Any = None) -> None:
        """Clear these envs' sensors, actuators and external wrenches."""
        self.core.reset(env_ids, env_mask)

    def write_data_to_sim(self) -> None:
        """Nothing is buffered: each step reads the targets where the writers put them."""

    def update(self, dt: float) -> None:
        """Read the physics step that just ran."""
        self.core.update(dt)

    @property
    def state(self) -> dict[str, Any]:
        return self.get_state()

    def get_state(self, is_relative: bool = False) -> dict[str, dict[str, dict[str, torch.Tensor]]]:
        """Copies, by kind of asset and then name. With `is_relative`, positions are from each env's origin."""

        def of(asset: Any, **fields: str) -> dict[str, torch.Tensor]:
            fields = {"root_pose": "root_pose_w", "root_velocity": "root_vel_w"} | fields
            state = {key: tensor(getattr(asset.data, field)).clone() for key, field in fields.items()}
            if is_relative:
                state["root_pose"][:, :3] -= self.env_origins
            return state

        joints = {"joint_position": "joint_pos", "joint_velocity": "joint_vel"}
        return {
            "articulation": {name: of(each, **joints) for name, each in self.articulations.items()},
            "deformable_object": {},
            "rigid_object": {name: of(each) for name, each in self.rigid_objects.items()},
            "gripper": {},
        }

    def reset_to(self, state: dict[str, Any], env_ids: Any = None, is_relative: bool = False) -> None:
        """Write a state in `get_state`'s form, with a row for each of these envs. The joints' targets follow it."""
        envs = slice(None) if env_ids is None else env_ids
        for kind, group in {"articulation": self.articulations, "rigid_object": self.rigid_objects}.items():
            for name, asset in group.items():
                own = {key: values.to(self.device, copy=True) for key, values in state[kind][name].items()}
                if is_relative:
                    own["root_pose"][:, :3] += self.env_origins[envs]
                asset.write_root_pose_to_sim(own["root_pose"], env_ids)
                asset.write_root_velocity_to_sim(own["root_velocity"], env_ids)
                if kind == "articulation":
                    asset.write_joint_state_to_sim(own["joint_position"], own["joint_velocity"], env_ids=env_ids)
                    asset.set_joint_position_target(own["joint_position"], env_ids=env_ids)
                    asset.set_joint_velocity_target(own["joint_velocity"], env_ids=env_ids)


def _spawn_order(cfg: Any) -> tuple[bool, int]:
    """A prim is spawned before those under it, and sensors come last."""
    return isinstance(cfg, SensorBaseCfg), len(split_path_expr(getattr(cfg, "prim_path", "")))


@configclass
class InteractiveSceneCfg:
    """Declare entities as fields of a subclass. One that is None is left out."""

    __takes_members__ = True

    num_envs: int = MISSING
    env_spacing: float = MISSING
    class_type: Any = InteractiveScene
    lazy_sensor_update: bool = inert(True, "sensors update at every step")
    replicate_physics: bool = inert(True, CLONING)
    filter_collisions: bool = inert(True, CLONING)
    clone_in_fabric: bool = inert(False, CLONING)
    clone_cfg: Any = CloneCfg()


def entities_of(cfg: Any) -> dict[str, Any]:
    settings = InteractiveSceneCfg.__dataclass_fields__
    return {name: each for name, each in vars(cfg).items() if name not in settings and each is not None}


def core_scene_cfg(cfg: Any) -> core_scene.InteractiveSceneCfg:
    """With no entities: `InteractiveScene` adds them."""
    return core_scene.InteractiveSceneCfg(num_envs=cfg.num_envs, env_spacing=cfg.env_spacing)
