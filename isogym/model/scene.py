"""One env's robots, objects and ground, and the features that they need of a backend."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from isogym.errors import ConfigError
from isogym.model.actuators import (
    Actuator,
    Adhesion,
    JointTransmission,
    SiteTransmission,
    SliderCrank,
    TendonTransmission,
)
from isogym.model.articulation import ArticulationModel
from isogym.model.equalities import Connect, Equality, JointCoupling, TendonCoupling, Weld
from isogym.model.filters import CollisionFilters
from isogym.model.keyframes import Keyframe
from isogym.model.needs import MechanismFeature, mechanism_features
from isogym.model.options import Options
from isogym.model.shapes import Ground, Shape
from isogym.model.sites import WORLD, Camera, Place, Site
from isogym.model.surfaces import LARGER, Compliance, ContactPair, Surface, contact_modes, contact_rules
from isogym.model.tendons import Tendon

Feature = Literal[
    "restitution",
    "self-collision",
    "contact between articulations",
    "collision filters",
    "convex hulls",
    "terrain",
    "ball joints",
    "mimic joints",
    "joint springs",
    "filtered contacts",
    "sizes by env",
    "deformable objects",
    "combine modes",
    "filtered friction and points",
    "torsional friction",
    "rolling friction",
    "frictionless contacts",
    "contact priorities",
    "contact margins",
    "compliance by shape",
    MechanismFeature,
]
"""Something that only some backends simulate."""

SURFACE_FEATURES: dict[Feature, Callable[[Surface], object]] = {
    "torsional friction": lambda surface: surface.torsional_friction and not surface.frictionless,
    "rolling friction": lambda surface: surface.rolling_friction and not surface.frictionless,
    "frictionless contacts": lambda surface: surface.frictionless,
    "contact priorities": lambda surface: surface.priority,
    "contact margins": lambda surface: surface.margin,
    "compliance by shape": lambda surface: surface.compliance or surface.spring,
}
"""The features of surfaces, each with a test of whether one needs it.

Many files state these, so a backend that lacks one warns, and goes on.
"""

OPTIONAL_FEATURES: frozenset[Feature] = frozenset(
    [*SURFACE_FEATURES, "contact pairs", "ground filters", "compliance by joint", "load friction"]
)
"""The features that a backend may always go on without, after a warning."""

ShapePairs = dict[tuple[int, int], list[tuple[int, int]]]
"""For two articulations, or one twice, the pairs of their shapes. Each is given by its index."""


@dataclass
class Deformable:
    """A cloth or a soft body at rest, whose prim is at `path`.

    `youngs_modulus`, `poissons_ratio`, `density`, `damping`, `friction` and `thickness` are those of its
    `DeformableBodyMaterialCfg`.
    """

    path: str
    points: np.ndarray
    """`[P, 3]`: its nodes in the env's frame, m."""
    triangles: np.ndarray
    """`[T, 3]`: its surface, as indices into `points`."""
    tetrahedra: np.ndarray
    """`[V, 4]`: its volume, as indices into `points`. Cloth has none."""
    youngs_modulus: float
    poissons_ratio: float
    density: float
    damping: float
    friction: float
    thickness: float


@dataclass
class SceneModel:
    """All that one env holds, as read from the stage. A backend builds its engine from this.

    `tendons`, `equalities`, `sites`, `cameras` and `keyframes` list those of all its files.
    """

    articulations: dict[str, ArticulationModel]
    """The robots and rigid objects, by prim path."""
    ground: Ground | None
    """The plane or terrain that all envs share, if any."""
    contact_compliance: Compliance
    """How a contact yields, where its surfaces state nothing."""
    limit_compliance: Compliance
    """How a joint limit yields, where its joint states nothing."""

    collision_filters: CollisionFilters = field(default_factory=list)  # type: ignore[assignment]
    """Pairs of prim paths in two articulations, or in one and the ground. What lies under them never touches."""
    deformables: dict[str, Deformable] = field(default_factory=dict)
    """The cloths and soft bodies, by prim path."""

    actuators: list[Actuator] = field(default_factory=list)
    """The files' own actuators, in the order of their controls: file by file, and in each as it lists them."""
    tendons: list[Tendon] = field(default_factory=list)
    equalities: list[Equality] = field(default_factory=list)
    contact_pairs: dict[frozenset[str], ContactPair] = field(default_factory=dict)
    """The contacts that a file states outright, by the paths of their two surfaces."""
    sites: list[Site] = field(default_factory=list)
    cameras: list[Camera] = field(default_factory=list)
    keyframes: list[Keyframe] = field(default_factory=list)
    options: Options | None = None
    """The options of the first file that states any."""
    optional_features: frozenset[Feature] = OPTIONAL_FEATURES
    """The features that a backend may go on without in this scene, after a warning."""

    def __setattr__(self, name: str, value: Any) -> None:
        is_list = name == "collision_filters" and not isinstance(value, CollisionFilters)
        super().__setattr__(name, CollisionFilters(value) if is_list else value)

    def locate(self, site: Site | str, alternative: int = 0) -> Place:
        """Where a site, or the rigid-body prim at a path, lies as the bodies are now merged and numbered.

        `alternative` is the number of one of a `MultiAssetCfg`'s assets.
        """
        site = Site(site, np.eye(4)) if isinstance(site, str) else site
        path, pose = site.body, site.alternatives.get(alternative, site.pose)
        if path == WORLD:
            return Place(-1, -1, pose)
        for articulation, model in enumerate(self.articulations.values()):
            for index, body in enumerate(model.bodies):
                if path in body.prim_poses:
                    return Place(articulation, index, body.prim_poses[path] @ pose)
        raise ConfigError(f"{path} is no body of the scene.")

    def joint_at(self, path: str) -> tuple[int, int]:
        """The indices of the articulation and of the joint with this path. For a ball, the first of the three."""
        for articulation, model in enumerate(self.articulations.values()):
            for index, joint in enumerate(model.joints):
                if joint.path == path:
                    return articulation, index
        raise ConfigError(f"{path} is no joint of the scene that moves.")

    def tendon_at(self, path: str) -> int:
        """The index in `tendons` of the one with this path."""
        for index, tendon in enumerate(self.tendons):
            if tendon.path == path:
                return index
        raise ConfigError(f"{path} is no tendon of the scene.")

    def articulations_of(self, part: Actuator | Tendon | Equality) -> list[int]:
        """The indices of the articulations that a part acts on, each once, in the order in which it names them."""
        found: list[int] = []
        for each in _references(part):
            if isinstance(each, Site):
                found.append(self.locate(each).articulation)
            elif each[0] == "joint":
                found.append(self.joint_at(each[1])[0])
            else:
                found += self.articulations_of(self.tendons[self.tendon_at(each[1])])
        return [each for each in dict.fromkeys(found) if each >= 0]

    def anchors_of(self, part: Actuator | Tendon | Equality) -> list[Site]:
        """The sites that a part names itself, and not through a tendon."""
        return [each for each in _references(part) if isinstance(each, Site)]

    def acting_tendons(self) -> list[Tendon]:
        """The tendons that exert a force: their own, an actuator's or an active equality's."""
        users = [*self.actuators, *(each for each in self.equalities if each.active)]
        used = {each[1] for user in users for each in _references(user) if not isinstance(each, Site)}
        return [tendon for tendon in self.tendons if tendon.is_passive or tendon.path in used]

    def contact_pair(self, first: Shape | Ground, second: Shape | Ground) -> ContactPair | None:
        """What a file states for these two together. It replaces `contact_surface`, and their frictions."""
        return self.contact_pairs.get(frozenset((first.path, second.path)))

    def touches_ground(self, shape: Shape) -> bool:
        """Whether there is a ground, and no filter keeps this shape from it."""
        return self.ground is not None and not self.is_filtered(shape, self.ground)

    def touching_pairs(self) -> ShapePairs:
        """The shapes that can touch each other, of which one at least can move."""
        models = list(self.articulations.values())
        pairs = {(index, index): model.collision_pairs() for index, model in enumerate(models)}
        for (a, first), (b, second) in itertools.combinations(enumerate(models), 2):
            still = first.still_bodies(), second.still_bodies()
            pairs[a, b] = [
                (i, j)
                for (i, ours), (j, theirs) in itertools.product(enumerate(first.shapes), enumerate(second.shapes))
                if not (ours.body in still[0] and theirs.body in still[1]) and not self.is_filtered(ours, theirs)
            ]
        return {robots: shapes for robots, shapes in sorted(pairs.items()) if shapes}

    def is_filtered(self, first: Shape | Ground, second: Shape | Ground) -> bool:
        """Whether a collision filter keeps two surfaces apart. A contact pair overrules the filters."""
        if not self.collision_filters or self.contact_pair(first, second):
            return False
        return self.collision_filters.keep_apart(first.path, second.path)

    def touching_surfaces(self) -> list[tuple[Shape, Shape | Ground]]:
        """The shapes of `touching_pairs`, and then each shape that can touch the ground, paired with it."""
        models = list(self.articulations.values())
        pairs: list[tuple[Shape, Shape | Ground]] = [
            (models[a].shapes[i], models[b].shapes[j]) for (a, b), own in self.touching_pairs().items() for i, j in own
        ]
        shapes = [shape for model in models for shape in model.shapes if self.touches_ground(shape)]
        return pairs + [(shape, self.ground) for shape in shapes if self.ground]

    def can_bounce(self, model: ArticulationModel) -> bool:
        """Whether restitution can act on a robot. It cannot if it touches only a ground whose mode cancels it."""
        index = [each.path for each in self.articulations.values()].index(model.path)
        if not (ground := self.ground) or ground.restitution or any(index in both for both in self.touching_pairs()):
            return True
        return any(contact_rules(shape, ground)[1] in ("average", "max", "first") for shape in model.shapes)

    def body_paths(self) -> list[str]:
        """Every body's prim path, in the order of one env's scene data."""
        return [body.path for robot in self.articulations.values() for body in robot.bodies]

    def body_scales(self, env: int) -> list[float]:
        """The factor on each body's size in one env, in the order of `body_paths`."""
        return [robot.scale_in(env) for robot in self.articulations.values() for _ in robot.bodies]

    def surfaces(self) -> list[Shape | Ground]:
        """Every shape in order, then the ground."""
        shapes = [shape for model in self.articulations.values() for shape in model.shapes]
        return [*shapes, *filter(None, [self.ground])]

    def names_combine_modes(self) -> bool:
        """Whether any surface asks for something other than the larger value."""
        return any(set(each.combine_modes) - {None, "max"} for each in self.surfaces())

    def features(self) -> dict[Feature, str]:
        """The features that this scene needs, each with advice on how to do without it."""
        needed: dict[Feature, str] = {}
        colliding = [model for model in self.articulations.values() if model.shapes]
        for model in colliding:
            if model.collision_pairs():
                needed["self-collision"] = f"Or spawn {model.path} with self_collision=False."
            if any(shape.kind in ("hull", "ellipsoid") for shape in model.shapes):
                needed["convex hulls"] = f"Or give {model.path} primitive colliders."
            surfaces: list[Shape | Ground | None] = [*model.shapes, self.ground]
            if any(each and each.restitution for each in surfaces) and self.can_bounce(model):
                needed["restitution"] = f"Or give {model.path} and the ground materials with restitution=0."
        for model in self.articulations.values():
            if any(joint.kind == "ball" for joint in model.joints):
                needed["ball joints"] = f"Or give {model.path} three hinges in place of each."
            if any(joint.spring_stiffness for joint in model.joints):
                needed["joint springs"] = f"Or give {model.path} drives in their place."
            if any(joint.mimic for joint in model.joints):
                needed["mimic joints"] = f"Or spawn {model.path} with ignore=['mimic_joints']."
            if model.scales:
                needed["sizes by env"] = f"Or leave out the scales of {model.path}."
        for feature, needs in SURFACE_FEATURES.items():
            if asking := next(filter(needs, self.surfaces()), None):
                needed[feature] = (
                    f"{asking.path} asks for it. Leave it out of the cfg, or spawn a file that states it with "
                    "ignore=['contact_properties']."
                )
        if self.deformables:
            needed["deformable objects"] = f"Or leave out {', '.join(self.deformables)}."
        if self.names_combine_modes() and any(contact_modes(*both) != LARGER for both in self.touching_surfaces()):
            needed["combine modes"] = "Or leave the materials' combine modes at None."
        if self.collision_filters:
            needed["collision filters"] = "Or leave out the scene's collision_filters."
        if self.ground and self.ground.terrain:
            needed["terrain"] = "Or use a ground plane."
        if len(colliding) > 1:
            needed["contact between articulations"] = (
                f"Or spawn all but one of {', '.join(model.path for model in colliding)} with "
                "collision_props=CollisionPropertiesCfg(collision_enabled=False)."
            )
        return needed | dict(mechanism_features(self))


def _references(part: Actuator | Tendon | Equality) -> list[Site | tuple[str, str]]:
    """Its sites, and the kind and path of each joint and tendon that it names."""
    match part.transmission if isinstance(part, Actuator) else part:
        case Tendon() as tendon:
            return [*(("joint", path) for path, _ in tendon.joints), *tendon.sites()]
        case Connect(first=first, second=second) | Weld(first=first, second=second) | SliderCrank(first, second):
            return [first, second]
        case JointCoupling(follower=follower, leader=leader):
            return [("joint", each) for each in (follower, leader) if each]
        case TendonCoupling(follower=follower, leader=leader):
            return [("tendon", each) for each in (follower, leader) if each]
        case JointTransmission(joint):
            return [("joint", joint)]
        case TendonTransmission(path):
            return [("tendon", path)]
        case SiteTransmission(site, reference):
            return [each for each in (site, reference) if each]
        case Adhesion(body):
            return [Site(body, np.eye(4))]
    raise TypeError(part)
