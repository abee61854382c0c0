"""Physics properties that a spawner writes over its prims. A field left at None keeps the file's value."""

import dataclasses
import logging
import math
import numbers
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pxr import Sdf, Usd, UsdPhysics, UsdShade

from isogym.configs.base import configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive, require_vector
from isogym.configs.names import resolve_matching_names_values
from isogym.errors import ConfigError, unknown_name
from isogym.model import COMBINE_MODES, CombineMode, CombineModes, Compliance, Drag
from isogym.usd.attributes import LENGTH_UNIT, MASS_UNIT, RADIANS, Y_UP, authored, inherited, prims_under, unit_of  # noqa: F401  (released here)
from isogym.usd.authoring import define_material
from isogym.usd.contacts import FRICTIONLESS, HULL_TOLERANCE, write_compliance, write_contact
from isogym.usd.looks.authoring import paint_over
from isogym.usd.looks.images import ImageSource

logger = logging.getLogger("isogym")

DISABLE_GRAVITY = "physxRigidBody:disableGravity"
SELF_COLLISION = "physxArticulation:enabledSelfCollisions"
COMBINE_MODE_NAMES = ("physxMaterial:frictionCombineMode", "physxMaterial:restitutionCombineMode")
DRAG_NAMES = {
    "linear_damping": "physxRigidBody:linearDamping",
    "angular_damping": "physxRigidBody:angularDamping",
    "max_linear_velocity": "physxRigidBody:maxLinearVelocity",
    "max_angular_velocity": "physxRigidBody:maxAngularVelocity",
}
_NO_CAP = 1e15
"""Files write a huge number, or inf, for no cap."""
FIX_BASE = "isogym:fixBase"
MERGE_FIXED = "isogym:mergeFixedJoints"
KEPT = "isogym:keepLink"
"""On a link that merging leaves alone."""
DONT_COLLAPSE = "isogym:dontCollapse"
"""On a link whose joint in a URDF says so."""
IGNORED = "isogym:ignore"
NAME = "isogym:name"
"""A link's or joint's own, where a prim cannot have it."""
STATED_MASS = "isogym:statedMass"
"""A zero mass or inertia means zero, and not "from the colliders"."""
DRIVE_NAMES = {field: f"isogym:drive:{field}" for field in ("stiffness", "damping", "max_effort", "max_velocity")}
"""A `JointDriveCfg`'s values, in its own units, on each joint."""
APPROXIMATION, MAX_PARTS = "isogym:approximation", "isogym:maxConvexParts"
"""A cfg's words on a mesh collider, which overrule the file's."""
Approximation = Literal["convexHull", "convexDecomposition", "boundingCube", "boundingSphere", "none"]
_AXES = ("X", "Y", "Z")


def _drag_unit(prim: Usd.Prim, field: str) -> float:
    return {"max_linear_velocity": unit_of(prim, length=1), "max_angular_velocity": math.radians(1)}.get(field, 1.0)


def parse_drag(body: Usd.Prim) -> Drag:
    stated = {field: value for field, name in DRAG_NAMES.items() if (value := authored(body, name)) is not None}
    for field, value in stated.items():
        if not value >= 0:
            raise ConfigError(f"{body.GetPath()}: {DRAG_NAMES[field]} must be zero or more, got {value}.")
    values = {field: value * _drag_unit(body, field) for field, value in stated.items()}
    return Drag(
        **{field: min(value, _NO_CAP) for field, value in values.items() if "damping" in field or value < _NO_CAP}
    )


def name_of(prim: Usd.Prim) -> str:
    return authored(prim, NAME, default=prim.GetName())


def colliders_under(root: Usd.Prim) -> list[Usd.Prim]:
    return [prim for prim in prims_under(root) if prim.HasAPI(UsdPhysics.CollisionAPI)]


def _require_lengths(**values: float | None) -> None:
    require_non_negative(**values)
    require_positive(**{name: value for name, value in values.items() if value})


def set_attribute(prim: Usd.Prim, name: str, value: bool | float | str | list[str] | None) -> None:
    kinds = Sdf.ValueTypeNames
    kind = {bool: kinds.Bool, str: kinds.String, list: kinds.StringArray}.get(type(value), kinds.Float)
    if value is not None:
        prim.CreateAttribute(name, kind).Set(value)


def axis_index(prim: Usd.Prim, name: str) -> int:
    axis = prim.GetAttribute(name).Get()
    if axis not in _AXES:
        raise unknown_name(f"{name} of {prim.GetPath()},", axis, _AXES)
    return _AXES.index(axis)


def axes_ending_along(prim: Usd.Prim) -> np.ndarray:
    """The turn of a capsule's, cylinder's or cone's three axes that puts its own last."""
    return np.roll(np.arange(3), 2 - axis_index(prim, "axis"))


@configclass
class RigidBodyMaterialCfg:
    """A shape has one friction coefficient: `dynamic_friction`, or `static_friction` where that is None.

    A contact takes the larger friction, and the larger restitution, of its two shapes, unless one of them names a
    combine mode. Where they name different ones, the later of "average", "min", "multiply" and "max" wins. A mode of
    None takes that of `SimulationCfg.physics_material`. A material replaces every friction that a file gave.
    """

    static_friction: float = 0.5
    """The coefficient of sliding friction, unless `dynamic_friction` is given."""
    dynamic_friction: float | None = None
    """The coefficient of sliding friction."""
    restitution: float = 0.0
    """The share of its speed with which it bounces back, from 0 to 1."""
    friction_combine_mode: CombineMode | None = dataclasses.field(default=None, kw_only=True)
    """How a contact's friction follows from its two shapes'."""
    restitution_combine_mode: CombineMode | None = dataclasses.field(default=None, kw_only=True)
    """The same for its restitution."""
    torsional_friction: float = dataclasses.field(default=0.0, kw_only=True)
    """The most torque about a contact's normal, over its normal force, m."""
    rolling_friction: float = dataclasses.field(default=0.0, kw_only=True)
    """The same about its tangents, m."""
    compliance: Compliance | None = dataclasses.field(default=None, kw_only=True)
    """None keeps the file's, or else takes `SimulationCfg.contact_compliance`."""

    @property
    def combine_modes(self) -> CombineModes:
        """The modes of friction and of restitution."""
        return self.friction_combine_mode, self.restitution_combine_mode

    @property
    def friction(self) -> float:
        """The one coefficient that is simulated."""
        return self.static_friction if self.dynamic_friction is None else self.dynamic_friction

    def check(self) -> None:
        require_non_negative(static_friction=self.static_friction, dynamic_friction=self.dynamic_friction)
        _require_lengths(torsional_friction=self.torsional_friction, rolling_friction=self.rolling_friction)
        if not 0 <= self.restitution <= 1:
            raise ConfigError(f"restitution must lie between 0 and 1, got {self.restitution!r}.")
        for mode in self.combine_modes:
            if mode is not None and mode not in COMBINE_MODES:
                raise unknown_name("combine mode", mode, COMBINE_MODES)

    def apply(self, root: Usd.Prim) -> None:
        """Write these properties on the prims at or under `root`."""
        prim = root.GetStage().DefinePrim(root.GetPath().AppendChild("isogym_material"))
        material = define_material(prim, self.friction, self.restitution)
        for name, mode in zip(COMBINE_MODE_NAMES, self.combine_modes, strict=True):
            if mode is not None:
                prim.CreateAttribute(name, Sdf.ValueTypeNames.Token, custom=False).Set(mode)
        UsdShade.MaterialBindingAPI.Apply(root).Bind(material, UsdShade.Tokens.strongerThanDescendants, "physics")
        dimension = 6 if self.rolling_friction else 4 if self.torsional_friction else 3
        if dimension > 3:
            write_contact(prim, torsionalfriction=self.torsional_friction, rollingfriction=self.rolling_friction)
        for collider in colliders_under(root):
            if dimension != authored(collider, "mjc:condim", default=3):
                write_contact(collider, condim=dimension)
            if self.compliance is not None:
                write_compliance(collider, self.compliance)


@configclass
class MassPropertiesCfg:
    """Applies to every body. A mass wins over a density."""

    mass: float | None = None
    """Of each body, kg."""
    density: float | None = None
    """Of each body's colliders, kg/m³."""

    def check(self) -> None:
        require_non_negative(mass=self.mass, density=self.density)

    def apply(self, root: Usd.Prim) -> None:
        """Write these properties on the prims at or under `root`."""
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI):
                if self.mass is not None:
                    UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(self.mass / unit_of(prim, mass=1))
                if self.density is not None:
                    UsdPhysics.MassAPI.Apply(prim).CreateDensityAttr(self.density / unit_of(prim, mass=1, length=-3))


@configclass
class RigidBodyPropertiesCfg:
    """Applies to every body."""

    disable_gravity: bool | None = None
    """Whether gravity leaves it alone."""
    kinematic_enabled: bool | None = None
    """For an object: it stays where it is put, and nothing pushes it."""
    linear_damping: float | None = dataclasses.field(default=None, kw_only=True)
    """The rate at which a body loses its own momentum, 1/s."""
    angular_damping: float | None = dataclasses.field(default=None, kw_only=True)
    """The rate at which it loses its own angular momentum, 1/s."""
    max_linear_velocity: float | None = dataclasses.field(default=None, kw_only=True)
    """m/s. Above it, a drag takes off the excess at each step. A link that others drive can stay above it."""
    max_angular_velocity: float | None = dataclasses.field(default=None, kw_only=True)
    """rad/s."""

    def check(self) -> None:
        require_non_negative(**{field: getattr(self, field) for field in DRAG_NAMES})

    def apply(self, root: Usd.Prim) -> None:
        """Write these properties on the prims at or under `root`."""
        for prim in prims_under(root):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI):
                set_attribute(prim, DISABLE_GRAVITY, self.disable_gravity)
                set_attribute(prim, "physics:kinematicEnabled", self.kinematic_enabled)
                for field, name in DRAG_NAMES.items():
                    if (value := getattr(self, field)) is not None:
                        set_attribute(prim, name, value / _drag_unit(prim, field))


@configclass
class CollisionPropertiesCfg:
    """Applies to every collider."""

    collision_enabled: bool | None = None
    """Whether it touches anything."""
    frictionless: bool | None = dataclasses.field(default=None, kw_only=True)
    """A contact has no friction if both its surfaces say so, or the one with the higher priority does."""
    priority: int | None = dataclasses.field(default=None, kw_only=True)
    """The surface with the higher one decides a contact's friction, restitution and compliance. The default is 0."""
    contact_margin: float | None = dataclasses.field(default=None, kw_only=True)
    """Metres. Two surfaces push each other once they are nearer than the sum of their margins."""
    hull_tolerance: float | None = dataclasses.field(default=None, kw_only=True)
    """How far a mesh may stick out of the hull that stands for it, m. By default 1 mm, or 0.5% of a smaller size."""
    approximation: Approximation | None = dataclasses.field(default=None, kw_only=True)
    """What stands for a mesh, by UsdPhysics' names. "none" keeps its triangles, and needs a body that is held still."""
    max_convex_parts: int | None = dataclasses.field(default=None, kw_only=True)
    """The most hulls into which "convexDecomposition" cuts a mesh. By default 32."""

    def check(self) -> None:
        if self.approximation not in (None, *get_args(Approximation)):
            raise unknown_name("approximation", self.approximation, get_args(Approximation))
        require_count(max_convex_parts=1 if self.max_convex_parts is None else self.max_convex_parts)
        _require_lengths(contact_margin=self.contact_margin, hull_tolerance=self.hull_tolerance)
        if self.priority is not None and not (
            isinstance(self.priority, numbers.Integral) and abs(self.priority) < 2**31
        ):
            raise ConfigError(f"priority must be a 32-bit integer, got {self.priority!r}.")

    def apply(self, root: Usd.Prim) -> None:
        """Write these properties on the prims at or under `root`."""
        for prim in colliders_under(root):
            set_attribute(prim, "physics:collisionEnabled", self.collision_enabled)
            set_attribute(prim, FRICTIONLESS, None if self.frictionless is None else bool(self.frictionless))
            set_attribute(prim, HULL_TOLERANCE, self.hull_tolerance)
            set_attribute(prim, APPROXIMATION, self.approximation)
            set_attribute(prim, MAX_PARTS, self.max_convex_parts)
            write_contact(prim, priority=self.priority, margin=self.contact_margin)


@configclass
class JointDriveCfg:
    """What a file's joints are taken to have, in SI units and radians. An actuator's own values come on top.

    Each is a number, or a dict by a regex of joint names.
    """

    stiffness: float | dict[str, float] | None = None
    """N m/rad for a hinge, and N/m for a slider."""
    damping: float | dict[str, float] | None = None
    """N m s/rad, or N s/m."""
    max_effort: float | dict[str, float] | None = None
    """The most that the drive applies, N m or N."""
    max_velocity: float | dict[str, float] | None = None
    """The joint's top speed, rad/s or m/s."""

    def check(self) -> None:
        require_non_negative(**{field: getattr(self, field) for field in DRIVE_NAMES})

    def apply(self, root: Usd.Prim) -> None:
        """Write these properties on the prims at or under `root`."""
        joints = [
            each for each in prims_under(root) if each.IsA(UsdPhysics.Joint) and not each.IsA(UsdPhysics.FixedJoint)
        ]
        for field, name in DRIVE_NAMES.items():
            if (stated := getattr(self, field)) is not None and joints:
                by_name = stated if isinstance(stated, dict) else {"(?s).*": stated}
                ids, _, values = resolve_matching_names_values(by_name, list(map(name_of, joints)), kind="joint")
                for index, value in zip(ids, values, strict=True):
                    set_attribute(joints[index], name, float(value))


@configclass
class ArticulationRootPropertiesCfg:
    """Settings of a whole robot."""

    enabled_self_collisions: bool | None = None
    """Whether its links touch each other."""
    fix_root_link: bool | None = None
    """Whether its base is fixed to the world."""

    def apply(self, root: Usd.Prim) -> None:
        """Write these properties on the prims at or under `root`."""
        set_attribute(root, SELF_COLLISION, self.enabled_self_collisions)
        set_attribute(root, FIX_BASE, self.fix_root_link)


@configclass
class PreviewSurfaceCfg:
    """One colour or one texture for all that a spawner shows. It takes the place of a file's own materials."""

    diffuse_color: tuple[float, float, float] = (0.18, 0.18, 0.18)
    """Red, green and blue as displayed, from 0 to 1."""
    texture: str | Path | None = dataclasses.field(default=None, kw_only=True)
    """An image file, which is shown in place of the colour. A missing file warns, and leaves the colour."""
    texture_repeat: tuple[float, float] = dataclasses.field(default=(1.0, 1.0), kw_only=True)
    """How many times the image fits across and up each side of a shape, or into a metre of the ground."""
    opacity: float = dataclasses.field(default=1.0, kw_only=True)
    """From 0, which is not drawn, to 1."""

    def check(self) -> None:
        require_vector(3, diffuse_color=self.diffuse_color)
        require_vector(2, texture_repeat=self.texture_repeat)
        require_positive(texture_repeat=min(self.texture_repeat))
        if not 0 <= self.opacity <= 1:
            raise ConfigError(f"opacity must lie between 0 and 1, got {self.opacity!r}.")

    def apply(self, root: Usd.Prim) -> None:
        """Write it on every shape at or under a prim."""
        image = ImageSource(str(Path(self.texture).expanduser().absolute())) if self.texture else None
        if image and not Path(image.name).is_file():
            logger.warning("The texture %s is drawn plain: there is no such file.", image.name)
            image = None
        paint_over(root, self.diffuse_color, self.opacity, image, self.texture_repeat)
