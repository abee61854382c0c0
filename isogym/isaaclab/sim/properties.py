"""From a spawner's fragments and materials to the core's schemas."""

import math
import re
from collections.abc import Iterator
from typing import Any

from pxr import Usd, UsdPhysics

from isogym import usd
from isogym.errors import UnsupportedError
from isogym.isaaclab import notices
from isogym.isaaclab.pending import known
from isogym.usd.schemas import prims_under


def merged(fragments: Any) -> dict[str, Any]:
    """The fields that one cfg, or a list of them, sets."""
    listed = fragments if isinstance(fragments, list | tuple) else [fragments]
    return {name: value for each in listed if each for name, value in vars(each).items() if value is not None}


def first_of(values: dict[str, Any], *names: str) -> Any:
    return next((values[name] for name in names if name in values), None)


def core_material(material: Any) -> usd.RigidBodyMaterialCfg:
    """A mode that is not named is "average", as in PhysX."""
    values = merged(material)
    static = values.get("static_friction", values.get("dynamic_friction", 0.5))
    if (dynamic := values.get("dynamic_friction", static)) != static:
        notices.accept("RigidBodyMaterialCfg.static_friction", "a shape has one coefficient, its dynamic_friction")
    return known(
        usd.RigidBodyMaterialCfg,
        static_friction=static,
        dynamic_friction=dynamic,
        restitution=values.get("restitution", 0.0),
        friction_combine_mode=values.get("friction_combine_mode", "average"),
        restitution_combine_mode=values.get("restitution_combine_mode", "average"),
    )


def bodies_under(root: Usd.Prim) -> list[Usd.Prim]:
    return [prim for prim in prims_under(root) if prim.HasAPI(UsdPhysics.RigidBodyAPI)]


def targets(root: Usd.Prim, props: Any, schema: Any) -> Iterator[tuple[Usd.Prim, dict[str, Any]]]:
    """Each prim whose subtree takes some values. In a dict, a key is a regex for what follows the root's path."""
    if not isinstance(props, dict):
        if props is not None:
            yield root, merged(props)
        return
    prefix = str(root.GetPath())
    for pattern, fragments in props.items():
        matched = [each for each in prims_under(root) if re.fullmatch(pattern, str(each.GetPath())[len(prefix) :])]
        for prim in matched:
            others = [each for each in prims_under(prim) if each.HasAPI(schema) and each not in matched]
            if others and prim.HasAPI(schema):
                raise UnsupportedError(
                    f"{pattern!r} selects {prim.GetPath()} without {others[0].GetName()}, which lies under it. "
                    "Set that property in the robot's file."
                )
            if prim.HasAPI(schema) or prim == root:
                yield prim, merged(fragments)


def apply_properties(root: Usd.Prim, cfg: Any) -> None:
    """Write a spawner's `*_props` and materials over what it has just spawned."""
    has_joints = any(prim.IsA(UsdPhysics.Joint) for prim in prims_under(root))
    if (material := getattr(cfg, "physics_material", None)) is not None:
        core_material(material).apply(root)
        usd.MassPropertiesCfg(density=merged(material).get("density") or None).apply(root)
    for prim, values in targets(root, cfg.mass_props, UsdPhysics.RigidBodyAPI):
        usd.MassPropertiesCfg(values.get("mass"), values.get("density")).apply(prim)
    for prim, values in targets(root, cfg.rigid_props, UsdPhysics.RigidBodyAPI):
        _body_properties(values, has_joints).apply(prim)
    for prim, values in targets(root, cfg.collision_props, UsdPhysics.CollisionAPI):
        usd.CollisionPropertiesCfg(values.get("collision_enabled")).apply(prim)
    if color := getattr(getattr(cfg, "visual_material", None), "diffuse_color", None):
        usd.PreviewSurfaceCfg(tuple(color)).apply(root)


def _body_properties(values: dict[str, Any], has_joints: bool) -> usd.RigidBodyPropertiesCfg:
    if (share := values.get("gravcomp", 0.0)) not in (0.0, 1.0):
        raise UnsupportedError(f"gravcomp is {share}, and a body has all of gravity or none. Use 0 or 1.")
    caps = {name: values[name] for name in ("max_linear_velocity", "max_angular_velocity") if name in values}
    if has_joints:
        for name in caps:
            notices.accept(f"RigidBodyPropertiesCfg.{name}", "a robot's speed is bounded by its joints' limits")
        caps = {}
    elif "max_angular_velocity" in caps:
        caps["max_angular_velocity"] = math.radians(caps["max_angular_velocity"])
    return known(
        usd.RigidBodyPropertiesCfg,
        disable_gravity=True if share else values.get("disable_gravity"),
        kinematic_enabled=True if values.get("rigid_body_enabled") is False else values.get("kinematic_enabled"),
        linear_damping=values.get("linear_damping"),
        angular_damping=values.get("angular_damping"),
        **caps,
    )


def of_whole_robot(props: Any) -> dict[str, Any]:
    """The values of a family that a robot has only once, whichever prims its keys select."""
    return {k: v for each in (props.values() if isinstance(props, dict) else [props]) for k, v in merged(each).items()}
