"""From a spawner's fragments and materials to the core's schemas."""

import math
import re
from collections.abc import Iterator
from typing import Any

from pxr import Usd, UsdPhysics

from isogym import usd
from isogym.errors import UnsupportedError
from isogym.isaaclab import notices
from isogym.isaaclab.notices import say_once
from isogym.usd.attributes import prims_under
from isogym.usd.contacts import write_contact
from isogym.usd.schemas import colliders_under

_OF_PHYSX = """linear_damping angular_damping max_linear_velocity max_angular_velocity max_contact_impulse
enable_gyroscopic_forces""".split()
_OF_MUJOCO = ("condim", "priority", "solref", "solimp")
_ENDLESS_IMPULSE = 1e6
"""N s. No robot's contact comes near it."""


def listed(one_or_more: Any) -> list[Any]:
    return list(one_or_more) if isinstance(one_or_more, list | tuple) else [one_or_more]


def merged(fragments: Any) -> dict[str, Any]:
    """The fields that one cfg, or a list of them, sets."""
    given = (pair for each in listed(fragments) if each for pair in vars(each).items())
    return {name: value for name, value in given if value is not None}


def first_of(values: dict[str, Any], *names: str) -> Any:
    return next((values[name] for name in names if name in values), None)


def core_material(material: Any) -> usd.RigidBodyMaterialCfg:
    """A mode that is not named is "average", as in PhysX."""
    values = merged(material)
    static = values.get("static_friction", values.get("dynamic_friction", 0.5))
    if (dynamic := values.get("dynamic_friction", static)) != static:
        say_once(f"A shape has one friction: a material's dynamic_friction, {dynamic}, also stands for its {static}.")
    return usd.RigidBodyMaterialCfg(
        static_friction=static,
        dynamic_friction=dynamic,
        restitution=values.get("restitution", 0.0),
        friction_combine_mode=values.get("friction_combine_mode", "average"),
        restitution_combine_mode=values.get("restitution_combine_mode", "average"),
        torsional_friction=values.get("torsional_friction", 0.0),
        rolling_friction=values.get("rolling_friction", 0.0),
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


def apply_properties(root: Usd.Prim, cfg: Any, names_physx: bool, names_newton: bool) -> None:
    """Write a spawner's `*_props` and materials over what it has just spawned."""
    has_joints = any(prim.IsA(UsdPhysics.Joint) for prim in prims_under(root))
    if (material := getattr(cfg, "physics_material", None)) is not None:
        core_material(material).apply(root)
        usd.MassPropertiesCfg(density=merged(material).get("density") or None).apply(root)
    for prim, values in targets(root, cfg.mass_props, UsdPhysics.RigidBodyAPI):
        usd.MassPropertiesCfg(values.get("mass"), values.get("density")).apply(prim)
    for prim, values in targets(root, cfg.rigid_props, UsdPhysics.RigidBodyAPI):
        unread = _OF_PHYSX if names_newton else ["gravcomp"] * names_physx
        for name in values.keys() & unread:
            notices.accept(f"rigid_props.{name}", "the engine that the cfg names does not read it either")
        _body_properties({name: values[name] for name in values.keys() - unread}, has_joints).apply(prim)
    for prim, values in targets(root, cfg.collision_props, UsdPhysics.CollisionAPI):
        _describe_contacts(prim, values, names_physx)
        _approximate(prim, (values | merged(values.get("mesh_collision_property"))).get("mesh_approximation_name"))
    look = getattr(cfg, "visual_material", None)
    if color := getattr(look, "diffuse_color", None) or getattr(look, "diffuse_color_constant", None):
        usd.PreviewSurfaceCfg(tuple(color), opacity=getattr(look, "opacity", 1.0)).apply(root)


def _describe_contacts(root: Usd.Prim, values: dict[str, Any], names_physx: bool) -> None:
    margin = first_of(values, "contact_margin", "rest_offset")
    if margin is not None and margin < 0:
        raise UnsupportedError(f"A rest_offset or contact_margin of {margin} would sink a shape. Shrink the shape.")
    usd.CollisionPropertiesCfg(values.get("collision_enabled"), contact_margin=margin).apply(root)
    for name in values.keys() & _OF_MUJOCO:
        if names_physx:
            notices.accept(f"collision_props.{name}", "the engine that the cfg names does not read it either")
        for collider in () if names_physx else colliders_under(root):
            write_contact(collider, **{name: values[name]})


def _approximate(root: Usd.Prim, approximation: str | None) -> None:
    for prim in prims_under(root):
        if approximation and prim.HasAPI(UsdPhysics.CollisionAPI):
            UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(approximation)


def _body_properties(values: dict[str, Any], has_joints: bool) -> usd.RigidBodyPropertiesCfg:
    if (share := values.get("gravcomp", 0.0)) not in (0.0, 1.0):
        raise UnsupportedError(f"gravcomp is {share}, and a body has all of gravity or none. Use 0 or 1.")
    if values.get("max_contact_impulse", math.inf) < _ENDLESS_IMPULSE:
        raise UnsupportedError("isogym does not bound a contact's impulse. Leave max_contact_impulse at None.")
    if values.get("enable_gyroscopic_forces") is False and not has_joints:  # PhysX's links always have them too
        raise UnsupportedError("Gyroscopic forces always act. Leave enable_gyroscopic_forces at None.")
    degrees = values.get("max_angular_velocity")
    return usd.RigidBodyPropertiesCfg(
        disable_gravity=True if share else values.get("disable_gravity"),
        kinematic_enabled=True if values.get("rigid_body_enabled") is False else values.get("kinematic_enabled"),
        linear_damping=values.get("linear_damping"),
        angular_damping=values.get("angular_damping"),
        max_linear_velocity=values.get("max_linear_velocity"),
        max_angular_velocity=None if degrees is None else math.radians(degrees),
    )


def of_whole_robot(props: Any) -> dict[str, Any]:
    """The values of a family that a robot has only once, whichever prims its keys select."""
    return {k: v for each in (props.values() if isinstance(props, dict) else [props]) for k, v in merged(each).items()}
