"""PhysX's solver settings for single prims. Other backends have no use for them. None keeps the file's value."""

import dataclasses
from typing import Any

from pxr import Sdf, Usd, UsdPhysics

from isogym.configs import configclass
from isogym.configs.checks import require_non_negative
from isogym.usd import ArticulationRootPropertiesCfg, CollisionPropertiesCfg, RigidBodyPropertiesCfg
from isogym.usd.attributes import prims_under


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.upper() if word in ("ccd", "gpu") else word.title() for word in rest)


def set_attributes(prim: Usd.Prim, values: dict[str, Any], integer: Any = Sdf.ValueTypeNames.Int) -> None:
    """By name, as usd-core does not know PhysX's schemas."""
    types = {
        bool: Sdf.ValueTypeNames.Bool,
        int: integer,
        float: Sdf.ValueTypeNames.Float,
        str: Sdf.ValueTypeNames.Token,
    }
    for name, value in values.items():
        if value is not None:
            prim.CreateAttribute(name, types[type(value)], custom=False).Set(value)


def apply_schema(prim: Usd.Prim, schema: str, namespace: str, **values: Any) -> None:
    """With these of its attributes."""
    prim.AddAppliedSchema(schema)
    set_attributes(prim, {f"{namespace}:{name}": value for name, value in values.items()})


class _Tuning:
    """The fields that a subclass adds to its core cfg, as attributes in one namespace."""

    _namespace: str

    @classmethod
    def attribute_names(cls) -> dict[str, str]:
        """The USD attribute of each of those fields."""
        return {name: f"{cls._namespace}:{camel_case(name)}" for name in cls._fields()}

    @classmethod
    def _fields(cls) -> dict[str, Any]:
        own: Any = cls
        core = {field.name for field in dataclasses.fields(own.__bases__[-1])}
        return {field.name: field.type for field in dataclasses.fields(own) if field.name not in core}

    def check(self) -> None:
        getattr(super(), "check", lambda: None)()
        require_non_negative(**{name: getattr(self, name) for name in self._fields() if name != "rest_offset"})

    def _write(self, prim: Usd.Prim) -> None:
        for name, attribute in self.attribute_names().items():
            if (value := getattr(self, name)) is not None:
                set_attributes(prim, {attribute: self._fields()[name].__args__[0](value)})


@configclass
class PhysxArticulationRootPropertiesCfg(_Tuning, ArticulationRootPropertiesCfg):
    """The core's cfg, with PhysX's own settings for each articulation."""

    _namespace = "physxArticulation"
    solver_position_iteration_count: int | None = None
    """Position iterations in each step."""
    solver_velocity_iteration_count: int | None = None
    """Velocity iterations in each step."""
    stabilization_threshold: float | None = None
    """The kinetic energy for each kilogram below which `enable_stabilization` acts, m²/s²."""

    def apply(self, root: Usd.Prim) -> None:
        super().apply(root)
        self._write(root)


@configclass
class PhysxRigidBodyPropertiesCfg(_Tuning, RigidBodyPropertiesCfg):
    """The core's cfg, with PhysX's own settings for each rigid body."""

    _namespace = "physxRigidBody"
    max_depenetration_velocity: float | None = None
    """The fastest that a contact pushes a body out of an overlap, m/s."""
    max_contact_impulse: float | None = None
    """The most that one contact may give a body in a step, N s."""
    cfm_scale: float | None = None
    """How much PhysX softens a link's constraints to keep them stable, from 0 to 1."""
    enable_ccd: bool | None = None
    """Ask for swept collision detection, which the scene's `enable_ccd` must allow."""

    def apply(self, root: Usd.Prim) -> None:
        super().apply(root)
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI):
                self._write(prim)


@configclass
class PhysxCollisionPropertiesCfg(_Tuning, CollisionPropertiesCfg):
    """The core's cfg, with PhysX's own settings for each collider."""

    _namespace = "physxCollision"
    contact_offset: float | None = None
    """PhysX makes contacts between shapes that are nearer than the sum of their offsets, m."""
    rest_offset: float | None = None
    """Above zero, it is the `contact_margin` on every backend, unless one is given."""

    def apply(self, root: Usd.Prim) -> None:
        super().apply(root)
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.CollisionAPI):
                self._write(prim)
