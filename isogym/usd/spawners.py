"""Spawners: cfgs that write a prim to the stage."""

import dataclasses
from typing import Any, Literal

from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux, UsdPhysics

from isogym.configs.base import MISSING, configclass
from isogym.configs.checks import require_positive, require_vector
from isogym.configs.names import resolve_matching_names
from isogym.errors import ConfigError
from isogym.usd.joints import owning_body
from isogym.usd.schemas import (
    ArticulationRootPropertiesCfg,
    CollisionPropertiesCfg,
    MassPropertiesCfg,
    PreviewSurfaceCfg,
    RigidBodyMaterialCfg,
    RigidBodyPropertiesCfg,
    colliders_under,
    name_of,
)

Vec3 = tuple[float, float, float]


def new_stage() -> Usd.Stage:
    """An empty stage in metres, Z up."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/World").GetPrim())
    return stage


@configclass
class SpawnerCfg:
    """A cfg that writes one entity's prims to the stage. A subclass implements `define`."""

    def spawn(
        self, stage: Usd.Stage, path: str, position: Vec3 | None = None, xyzw: tuple[float, ...] | None = None
    ) -> Usd.Prim:
        """Write its prim at `path`, with a position in m and a quaternion that are relative to the parent prim."""
        if not path.startswith("/") or not Sdf.Path.IsValidPathString(path) or not Sdf.Path(path).IsPrimPath():
            raise ConfigError(f"{path!r} is not a prim path. Use letters, digits and _, as in '/World/ground'.")
        if stage.GetPrimAtPath(path):
            raise ConfigError(f"Two entities have the prim path {path!r}.")
        for ancestor in Sdf.Path(path).GetParentPath().GetPrefixes():
            if not stage.GetPrimAtPath(ancestor):
                UsdGeom.Xform.Define(stage, ancestor)
        prim = self.define(stage, Sdf.Path(path))
        if position is not None or xyzw is not None:
            self._place(prim, position or (0, 0, 0), xyzw or (0, 0, 0, 1))
        return prim

    def _place(self, prim: Usd.Prim, position: Vec3, xyzw: tuple[float, ...]) -> None:
        x, y, z, w = xyzw
        transform = Gf.Transform(UsdGeom.Xformable(prim).GetLocalTransformation())
        transform.SetTranslation(Gf.Vec3d(*position))
        transform.SetRotation(Gf.Rotation(Gf.Quatd(w, x, y, z).GetNormalized()))
        UsdGeom.Xformable(prim).MakeMatrixXform().Set(transform.GetMatrix())

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        """Write its prim at `path`, whose parent exists, and return it."""
        raise NotImplementedError


@configclass
class BodySpawnerCfg(SpawnerCfg):
    """The properties that every spawner of rigid bodies can override."""

    fix_base: bool | None = dataclasses.field(default=None, kw_only=True)
    """Whether the base is fixed to the world. None keeps the file's choice."""
    self_collision: bool | None = dataclasses.field(default=None, kw_only=True)
    """None keeps a USD file's own setting, and is off for the other formats."""
    mass_props: MassPropertiesCfg | None = dataclasses.field(default=None, kw_only=True)
    """A mass or a density for every body."""
    rigid_props: RigidBodyPropertiesCfg | None = dataclasses.field(default=None, kw_only=True)
    """Gravity, damping and caps on speed for every body."""
    collision_props: CollisionPropertiesCfg | dict[str, CollisionPropertiesCfg] | None = dataclasses.field(
        default=None, kw_only=True
    )
    """For every collider, or by a regex of colliders' names or their links'. Later entries write over earlier ones."""
    articulation_props: ArticulationRootPropertiesCfg | None = dataclasses.field(default=None, kw_only=True)
    """`self_collision` and `fix_base` under Isaac Lab's names."""
    physics_material: RigidBodyMaterialCfg | dict[str, RigidBodyMaterialCfg] | None = dataclasses.field(
        default=None, kw_only=True
    )
    """Friction and restitution for every collider, or by a regex as for `collision_props`."""
    visual_material: PreviewSurfaceCfg | None = dataclasses.field(default=None, kw_only=True)
    """One colour or texture for all of it. None keeps the file's."""

    def apply_properties(self, prim: Usd.Prim) -> Usd.Prim:
        """Write the properties that are set on the prims under `prim`, and return it."""
        flags = ArticulationRootPropertiesCfg(self.self_collision, self.fix_base)
        schemas = (self.mass_props, self.rigid_props, self.collision_props, self.articulation_props)
        for schema in (*schemas, self.physics_material, self.visual_material, flags):
            if isinstance(schema, dict):
                for pattern, each in schema.items():
                    for collider in _colliders_named(prim, pattern):
                        each.apply(collider)
            elif schema is not None:
                schema.apply(prim)
        return prim


def _colliders_named(root: Usd.Prim, pattern: str) -> list[Usd.Prim]:
    """Those whose own name matches, or whose link's does."""
    names = {each: [name_of(part) for part in (each, owning_body(each)) if part] for each in colliders_under(root)}
    choices = list(dict.fromkeys(name for both in names.values() for name in both))
    matched = set(resolve_matching_names(pattern, choices, kind="collider or link")[1])
    return [collider for collider, both in names.items() if matched.intersection(both)]


@configclass
class ShapeCfg(BodySpawnerCfg):
    """One free rigid body with one collider."""

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        body = UsdGeom.Xform.Define(stage, path).GetPrim()
        UsdPhysics.RigidBodyAPI.Apply(body)
        UsdPhysics.CollisionAPI.Apply(self.geometry(stage, path.AppendChild("geometry")).GetPrim())
        return self.apply_properties(body)

    def geometry(self, stage: Usd.Stage, path: Sdf.Path) -> Any:
        """Write the collider's prim at `path`, and return it as a UsdGeom schema."""
        raise NotImplementedError


@configclass
class SphereCfg(ShapeCfg):
    """A ball."""

    radius: float = MISSING
    """In metres."""

    def check(self) -> None:
        require_positive(radius=self.radius)

    def geometry(self, stage: Usd.Stage, path: Sdf.Path) -> Any:
        sphere = UsdGeom.Sphere.Define(stage, path)
        sphere.CreateRadiusAttr(self.radius)
        return sphere


@configclass
class CuboidCfg(ShapeCfg):
    """A box about its centre."""

    size: Vec3 = MISSING
    """Its whole length along X, Y and Z, m."""

    def check(self) -> None:
        require_vector(3, size=self.size)
        require_positive(size=min(self.size))

    def geometry(self, stage: Usd.Stage, path: Sdf.Path) -> Any:
        cube = UsdGeom.Cube.Define(stage, path)
        cube.CreateSizeAttr(1.0)
        cube.AddScaleOp(UsdGeom.XformOp.PrecisionDouble).Set(Gf.Vec3d(*self.size))
        return cube


@configclass
class CylinderCfg(ShapeCfg):
    """A cylinder about its centre."""

    radius: float = MISSING
    """In metres."""
    height: float = MISSING
    """Its whole length along its axis, m."""
    axis: Literal["X", "Y", "Z"] = "Z"
    """The axis of its own frame along which it lies."""
    _schema = UsdGeom.Cylinder

    def check(self) -> None:
        require_positive(radius=self.radius, height=self.height)

    def geometry(self, stage: Usd.Stage, path: Sdf.Path) -> Any:
        shape = self._schema.Define(stage, path)
        shape.CreateRadiusAttr(self.radius)
        shape.CreateHeightAttr(self.height)
        shape.CreateAxisAttr(self.axis)
        return shape


@configclass
class CapsuleCfg(CylinderCfg):
    """A cylinder with a round cap on each end. `height` is that of the straight part."""

    _schema = UsdGeom.Capsule


@configclass
class GroundPlaneCfg(SpawnerCfg):
    """An endless floor. By default its friction is zero and a contact takes the larger, so the robot's value rules."""

    physics_material: RigidBodyMaterialCfg = RigidBodyMaterialCfg(
        static_friction=0.0, friction_combine_mode="max", restitution_combine_mode="max"
    )
    """Its friction and restitution."""
    collision_props: CollisionPropertiesCfg | None = dataclasses.field(default=None, kw_only=True)
    """Its margin and priority in contacts."""
    visual_material: PreviewSurfaceCfg | None = dataclasses.field(default=None, kw_only=True)
    """Its colour or texture. None leaves a grey chequer."""

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        prim = UsdGeom.Plane.Define(stage, path).GetPrim()
        UsdPhysics.CollisionAPI.Apply(prim)
        self.physics_material.apply(prim)
        for properties in (self.collision_props, self.visual_material):
            if properties is not None:
                properties.apply(prim)
        return prim


@configclass
class DomeLightCfg(SpawnerCfg):
    """An even light from all around. A renderer takes it with `LightingCfg(from_stage=True)`."""

    intensity: float = 1000.0
    """At 3000, a white surface shows white."""
    color: Vec3 = (1.0, 1.0, 1.0)
    """Linear RGB, which multiplies `intensity`."""

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        light = UsdLux.DomeLight.Define(stage, path)
        light.CreateIntensityAttr(self.intensity)
        light.CreateColorAttr(Gf.Vec3f(*self.color))
        return light.GetPrim()
