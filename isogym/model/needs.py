"""The features that a scene's mechanisms need of a backend."""

import math
from collections.abc import Iterator
from typing import Literal, Protocol, get_args

from isogym.errors import UnsupportedError
from isogym.model.actuators import Actuator, Adhesion, SiteTransmission, SliderCrank
from isogym.model.alternatives import has_own_links
from isogym.model.articulation import ArticulationModel
from isogym.model.equalities import Connect, Equality, Weld
from isogym.model.filters import CollisionFilters
from isogym.model.shapes import Ground, Shape
from isogym.model.sites import Site
from isogym.model.surfaces import ContactPair
from isogym.model.tendons import Tendon, Wrap

MechanismFeature = Literal[
    "contact pairs",
    "ground filters",
    "compliance by joint",
    "ball limits",
    "closed loops",
    "joint couplings",
    "fixed tendons",
    "spatial tendons",
    "tendon wrapping",
    "actuators",
    "site actuators",
    "muscles",
    "adhesion",
    "fluid drag",
    "ellipsoid fluid drag",
    "gravity compensation",
    "damped floating bases",
    "sprung floating bases",
    "load friction",
    "planes",
    "height fields",
    "concave scenery",
    "assets by env",
    "link lengths by env",
]
MECHANISM_FEATURES: frozenset[MechanismFeature] = frozenset(get_args(MechanismFeature))
"""The features that whole files bring beyond plain robots, such as tendons, closed loops and fluids."""


class _Scene(Protocol):
    """What is read here of a `SceneModel`, whose own module imports this one."""

    articulations: dict[str, ArticulationModel]
    ground: Ground | None
    collision_filters: CollisionFilters
    contact_pairs: dict[frozenset[str], ContactPair]
    actuators: list[Actuator]
    tendons: list[Tendon]
    equalities: list[Equality]

    def touches_ground(self, shape: Shape) -> bool: ...

    def anchors_of(self, part: Actuator | Tendon | Equality) -> list[Site]: ...

    def acting_tendons(self) -> list[Tendon]: ...


def _without(path: str, word: str) -> str:
    return f"{path} asks for it. To do without, add {word!r} to FileCfg(ignore=[...])."


def mechanism_features(scene: _Scene) -> Iterator[tuple[MechanismFeature, str]]:
    """Those of `MECHANISM_FEATURES` that a scene needs, each with advice on how to do without it."""
    yield from _of_bodies_and_joints(scene)
    yield from _of_scenery(scene)
    for pair in scene.contact_pairs.values():
        yield "contact pairs", _without(f"The pair of {pair.first} and {pair.second}", "contact_properties")
    for model in scene.articulations.values() if scene.ground and scene.collision_filters else ():
        for shape in model.shapes:
            if not scene.touches_ground(shape):
                yield "ground filters", f"{shape.path} is to pass through the ground."
    for part in (*scene.actuators, *scene.tendons, *scene.equalities):
        if any(site.alternatives for site in scene.anchors_of(part)):
            yield "link lengths by env", f"Or anchor {part.path} at the same places in all of its entity's assets."
    for equality in scene.equalities:
        if equality.active and isinstance(equality, Connect | Weld):
            yield "closed loops", _without(equality.path, "closed_loops")
        elif equality.active:
            yield "joint couplings", _without(equality.path, "couplings")
    for tendon in scene.acting_tendons():
        yield "spatial tendons" if tendon.route else "fixed tendons", _without(tendon.path, "tendons")
        if any(isinstance(each, Wrap) for each in tendon.route):
            yield "tendon wrapping", _without(tendon.path, "tendons")
    for actuator in scene.actuators:
        advice = _without(actuator.path, "actuators")
        yield "actuators", advice
        if isinstance(actuator.transmission, SiteTransmission | SliderCrank):
            yield "site actuators", advice
        if isinstance(actuator.transmission, Adhesion):
            yield "adhesion", advice
        if "muscle" in (actuator.gain, actuator.bias, actuator.dynamics):
            yield "muscles", advice


def _of_bodies_and_joints(scene: _Scene) -> Iterator[tuple[MechanismFeature, str]]:
    for model in scene.articulations.values():
        if model.alternatives:
            yield "assets by env", f"Or give {model.path} one spawner in place of its MultiAssetCfg."
        if model.alternatives and has_own_links(model):
            yield "link lengths by env", f"Or give the assets of {model.path} their joints at the same places."
        if model.fluid:
            yield "fluid drag", _without(model.path, "passive_forces")
        if not model.fixed_base and (model.root_damping or model.root_armature or model.root_friction):
            yield "damped floating bases", _without(model.path, "passive_forces")
        if not model.fixed_base and model.root_stiffness:
            yield "sprung floating bases", _without(model.path, "passive_forces")
        for body in model.bodies:
            if model.fluid and body.fluid_shapes:
                yield "ellipsoid fluid drag", _without(body.path, "passive_forces")
            if body.gravity_compensation:
                yield "gravity compensation", _without(body.path, "passive_forces")
        for joint in model.joints:
            if joint.limit_compliance or joint.limit_margin or joint.friction_compliance:
                yield "compliance by joint", _without(joint.path, "joint_compliance")
            if joint.load_friction:
                yield "load friction", _without(joint.path, "load_friction")
            if math.isfinite(joint.max_angle):
                yield "ball limits", _without(joint.path, "ball_limits")


def _of_scenery(scene: _Scene) -> Iterator[tuple[MechanismFeature, str]]:
    features: dict[str, MechanismFeature] = {
        "plane": "planes",
        "heightfield": "height fields",
        "mesh": "concave scenery",
    }
    for model in scene.articulations.values():
        for shape in (each for each in model.shapes if each.kind in features):
            advice = " Or spawn it with CollisionPropertiesCfg(approximation='convexDecomposition')."
            advice *= shape.kind == "mesh"
            if shape.body not in model.still_bodies():
                raise UnsupportedError(f"{shape.path}: no backend has a {shape.kind} on a body that moves.{advice}")
            yield features[shape.kind], f"{shape.path} is one.{advice}"
