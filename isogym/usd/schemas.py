"""Physics properties that a spawner writes over its prims. A field left at None keeps the file's value."""

from collections.abc import Iterator
from typing import Any

from pxr import Sdf, Usd, UsdPhysics, UsdShade

from isogym.configs.base import configclass, require_non_negative
from isogym.errors import ConfigError, unknown_name

DISABLE_GRAVITY = "physxRigidBody:disableGravity"
SELF_COLLISION = "physxArticulation:enabledSelfCollisions"
FIX_BASE = "isogym:fixBase"
_AXES = ("X", "Y", "Z")


def prims_under(root: Usd.Prim) -> Iterator[Usd.Prim]:
    """A prim and its descendants in file order, through instances."""
    return iter(Usd.PrimRange(root, Usd.TraverseInstanceProxies()))


def authored(prim: Usd.Prim, *names: str, default: Any = None) -> Any:
    """The value of the first of these attributes that the file sets."""
    attributes = (prim.GetAttribute(name) for name in names)
    return next((each.Get() for each in attributes if each and each.HasAuthoredValue()), default)


def axis_index(prim: Usd.Prim, name: str) -> int:
    axis = prim.GetAttribute(name).Get()
    if axis not in _AXES:
        raise unknown_name(f"{name} of {prim.GetPath()},", axis, _AXES)
    return _AXES.index(axis)


def _set_flag(prim: Usd.Prim, name: str, value: bool | None) -> None:
    if value is not None:
        prim.CreateAttribute(name, Sdf.ValueTypeNames.Bool).Set(value)


@configclass
class RigidBodyMaterialCfg:
    """A shape has one friction coefficient: `dynamic_friction`, or `static_friction` where that is None.

    A contact takes the larger friction, and the larger restitution, of its two shapes.
    """

    static_friction: float = 0.5
    dynamic_friction: float | None = None
    restitution: float = 0.0

    @property
    def friction(self) -> float:
        return self.static_friction if self.dynamic_friction is None else self.dynamic_friction

    def check(self) -> None:
        require_non_negative(static_friction=self.static_friction, dynamic_friction=self.dynamic_friction)
        if not 0 <= self.restitution <= 1:
            raise ConfigError(f"restitution must lie between 0 and 1, got {self.restitution!r}.")

    def apply(self, root: Usd.Prim) -> None:
        material = UsdShade.Material.Define(root.GetStage(), root.GetPath().AppendChild("isogym_material"))
        physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
        physics.CreateStaticFrictionAttr(self.friction)
        physics.CreateDynamicFrictionAttr(self.friction)
        physics.CreateRestitutionAttr(self.restitution)
        UsdShade.MaterialBindingAPI.Apply(root).Bind(material, UsdShade.Tokens.strongerThanDescendants, "physics")


@configclass
class MassPropertiesCfg:
    """Applies to every body. A mass wins over a density."""

    mass: float | None = None
    density: float | None = None

    def check(self) -> None:
        require_non_negative(mass=self.mass, density=self.density)

    def apply(self, root: Usd.Prim) -> None:
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI):
                if self.mass is not None:
                    UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(self.mass)
                if self.density is not None:
                    UsdPhysics.MassAPI.Apply(prim).CreateDensityAttr(self.density)


@configclass
class RigidBodyPropertiesCfg:
    """Applies to every body."""

    disable_gravity: bool | None = None

    def apply(self, root: Usd.Prim) -> None:
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI):
                _set_flag(prim, DISABLE_GRAVITY, self.disable_gravity)


@configclass
class CollisionPropertiesCfg:
    """Applies to every collider."""

    collision_enabled: bool | None = None

    def apply(self, root: Usd.Prim) -> None:
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.CollisionAPI):
                _set_flag(prim, "physics:collisionEnabled", self.collision_enabled)


@configclass
class ArticulationRootPropertiesCfg:
    enabled_self_collisions: bool | None = None
    fix_root_link: bool | None = None

    def apply(self, root: Usd.Prim) -> None:
        _set_flag(root, SELF_COLLISION, self.enabled_self_collisions)
        _set_flag(root, FIX_BASE, self.fix_root_link)
