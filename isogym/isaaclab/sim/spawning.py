"""The functions behind spawners' cfgs: `cfg.func(prim_path, cfg, translation, orientation)`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from isogym import assets, usd
from isogym.configs import configclass, validate
from isogym.configs.base import resolve_type, to_dict
from isogym.errors import ConfigError
from isogym.isaaclab import notices
from isogym.isaaclab.settings import review
from isogym.isaaclab.sim.context import current
from isogym.isaaclab.sim.files import file_spawner
from isogym.isaaclab.sim.properties import apply_properties, bodies_under, core_material
from isogym.isaaclab.sim.simulation_cfg import default_material
from isogym.isaaclab.sim.stage import in_first_env
from isogym.isaaclab.utils.quaternions import to_core
from isogym.isaaclab.utils.string import to_camel_case
from isogym.usd.alternatives import alternative_path, is_alternative, set_alternatives
from isogym.usd.attributes import prims_under
from isogym.usd.colliders import is_enabled

Spawn = Callable[..., Usd.Prim]


@configclass
class _EmptyCfg(usd.SpawnerCfg):
    prim_type: str = "Xform"

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        return stage.DefinePrim(path, self.prim_type)


def _spawner(write: Callable[[Any, Callable[[usd.SpawnerCfg], Usd.Prim]], Usd.Prim]) -> Spawn:
    """`write(cfg, spawn)` hands `spawn` a spawner of the core's, and finishes the prim that it gets back."""

    def func(prim_path: str, cfg: Any, translation: Any = None, orientation: Any = None, **cloning: Any) -> Usd.Prim:
        cfg.validate()
        review(cfg)
        position = None if translation is None else tuple(map(float, translation))
        xyzw = None if orientation is None else tuple(map(float, to_core(orientation)))

        def spawn(core: usd.SpawnerCfg) -> Usd.Prim:
            validate(core)
            return core.spawn(current().stage, in_first_env(str(prim_path)), position, xyzw)  # type: ignore[arg-type]

        prim = write(cfg, spawn)
        if not cfg.visible:
            UsdGeom.Imageable(prim).MakeInvisible()
        return prim

    return functools.update_wrapper(func, write, ("__name__", "__qualname__", "__doc__"), ())


def _finish(prim: Usd.Prim, cfg: Any) -> Usd.Prim:
    """Colliders that belong to no body are static: they become one kinematic object."""
    apply_properties(prim, cfg, current().names_physx, current().names_newton)
    colliders = [each for each in prims_under(prim) if each.HasAPI(UsdPhysics.CollisionAPI) and is_enabled(each)]
    is_floor = all(each.IsA(UsdGeom.Plane) for each in colliders)
    if not is_floor and not bodies_under(prim):
        UsdPhysics.RigidBodyAPI.Apply(prim).CreateKinematicEnabledAttr(True)
        if not is_alternative(prim):
            assets.RigidObject(assets.RigidObjectCfg(prim_path=str(prim.GetPath())))
    return prim


def _shape(name: str, kind: str, *sizes: str) -> Spawn:
    def write(cfg: Any, spawn: Any) -> Usd.Prim:
        prim = spawn(getattr(usd, kind)(**{size: getattr(cfg, size) for size in sizes}))
        if cfg.rigid_props is None:
            prim.RemoveAPI(UsdPhysics.RigidBodyAPI)
        if cfg.collision_props is None:
            usd.CollisionPropertiesCfg(collision_enabled=False).apply(prim)
        return _finish(prim, cfg)

    write.__name__ = write.__qualname__ = name
    write.__doc__ = "It is a body if the cfg has `rigid_props`, and collides if it has `collision_props`."
    return _spawner(write)


spawn_sphere = _shape("spawn_sphere", "SphereCfg", "radius")
spawn_cuboid = _shape("spawn_cuboid", "CuboidCfg", "size")
spawn_cylinder = _shape("spawn_cylinder", "CylinderCfg", "radius", "height", "axis")
spawn_capsule = _shape("spawn_capsule", "CapsuleCfg", "radius", "height", "axis")
spawn_cone = _shape("spawn_cone", "ConeCfg", "radius", "height", "axis")
spawn_mesh_sphere, spawn_mesh_cuboid, spawn_mesh_cone = spawn_sphere, spawn_cuboid, spawn_cone
spawn_mesh_cylinder, spawn_mesh_capsule = spawn_cylinder, spawn_capsule


@_spawner
def spawn_from_file(cfg: Any, spawn: Any) -> Usd.Prim:
    """A USD, URDF or MJCF file, through the asset map."""
    spawner = file_spawner(cfg)
    if spawner is None:
        return spawn(_EmptyCfg())
    prim = spawn(spawner)
    if cfg.rigid_props is not None and not bodies_under(prim):
        UsdPhysics.RigidBodyAPI.Apply(prim)
    current().asset_options[str(prim.GetPath())] = spawner.asset_options
    return _finish(prim, cfg)


spawn_from_usd = spawn_from_urdf = spawn_from_mjcf = spawn_from_file


@_spawner
def spawn_ground_plane(cfg: Any, spawn: Any) -> Usd.Prim:
    """An endless floor, which needs no file."""
    material = cfg.physics_material or default_material(current().cfg)
    look = usd.PreviewSurfaceCfg(tuple(cfg.color)) if cfg.color and any(cfg.color) else None
    return spawn(usd.GroundPlaneCfg(core_material(material), visual_material=look))


@_spawner
def spawn_light(cfg: Any, spawn: Any) -> Usd.Prim:
    """A light on the stage, which cameras draw by."""
    prim = spawn(_EmptyCfg(cfg.prim_type))
    for name in ("intensity", "color", "exposure", "normalize", "enable_color_temperature", "color_temperature"):
        value = tuple(cfg.color) if name == "color" else getattr(cfg, name)
        prim.GetAttribute(f"inputs:{to_camel_case(name)}").Set(value)
    for name in (each for each in ("radius", "length") if hasattr(cfg, each)):
        prim.GetAttribute(f"inputs:{name}").Set(getattr(cfg, name))
    return prim


@_spawner
def spawn_frame(cfg: Any, spawn: Any) -> Usd.Prim:
    """A bare frame."""
    return spawn(_EmptyCfg())


spawn_camera = spawn_sensor_frame = spawn_frame


def _size(cfg: Any) -> np.ndarray:
    if hasattr(cfg, "scale"):
        return np.array(cfg.scale or (1.0, 1.0, 1.0), float)
    return np.hstack([getattr(cfg, name, []) for name in ("size", "radius", "height")])


def _scales(choices: list[Any]) -> list[float] | None:
    """If they are one object of one mass, and differ only in colour and by one factor on their size."""
    free = ("size", "radius", "height", "scale", "visual_material")
    fixed = [(type(each), {k: v for k, v in to_dict(each).items() if k not in free}) for each in choices]
    ratios = [_size(each) / _size(choices[0]) for each, own in zip(choices, fixed, strict=True) if own == fixed[0]]
    if len(ratios) < len(choices) or not all(np.allclose(each, each[0]) for each in ratios):
        return None
    return [float(each[0]) for each in ratios] if choices[0].mass_props or np.allclose(ratios, 1.0) else None


def _spawn_in_turn(prim_path: str, choices: list[Any], *placement: Any, **options: Any) -> Usd.Prim:
    """Mere sizes become the object's `scales`, which every backend has. Anything else is as the `MultiAssetCfg`."""
    if not choices:
        raise ConfigError(f"{prim_path}: its spawner lists no assets.")

    def spawn(path: str, cfg: Any) -> Usd.Prim:
        return resolve_type(cfg.func)(path, cfg, *placement, **options)

    prim = spawn(prim_path, choices[0])
    if (scales := _scales(choices)) is None:
        others = enumerate(choices[1:], start=1)
        set_alternatives(prim, [spawn(alternative_path(prim.GetPath(), number), each) for number, each in others])
        return prim
    if len(choices) > 1:
        notices.accept("MultiAssetSpawnerCfg's colours and draws", "the envs take the sizes in turn, in one colour")
    if not np.allclose(scales, 1.0):
        current().asset_options.setdefault(str(prim.GetPath()), {})["scales"] = tuple(scales)
    return prim


def spawn_multi_asset(prim_path: str, cfg: Any, *placement: Any, **options: Any) -> Usd.Prim:
    """The envs take the assets in turn. They share a joint tree."""
    review(cfg)
    shared = {name: getattr(cfg, name) for name in ("mass_props", "rigid_props", "collision_props")}
    choices = [each.replace(**{k: v for k, v in shared.items() if v is not None}) for each in cfg.assets_cfg]
    return _spawn_in_turn(prim_path, choices, *placement, **options)


def spawn_multi_usd_file(prim_path: str, cfg: Any, *placement: Any, **options: Any) -> Usd.Prim:
    """The envs take the files in turn. They share a joint tree."""
    paths = [cfg.usd_path] if isinstance(cfg.usd_path, str) else cfg.usd_path
    choices = [cfg.replace(usd_path=path, func=spawn_from_file) for path in paths]
    return _spawn_in_turn(prim_path, choices, *placement, **options)


__all__ = [name for name in dir() if name.startswith("spawn_")]
