"""One env's robots, objects and ground, and the features that they need of a backend."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isogym.model.articulation import ArticulationModel
from isogym.model.shapes import Ground, Shape
from isogym.model.surfaces import LARGER, Compliance, Surface, contact_modes, contact_rules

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
]
"""What only some backends simulate."""

SURFACE_FEATURES: dict[Feature, Callable[[Surface], object]] = {
    "torsional friction": lambda surface: surface.torsional_friction and not surface.frictionless,
    "rolling friction": lambda surface: surface.rolling_friction and not surface.frictionless,
    "frictionless contacts": lambda surface: surface.frictionless,
    "contact priorities": lambda surface: surface.priority,
    "contact margins": lambda surface: surface.margin,
    "compliance by shape": lambda surface: surface.compliance or surface.spring,
}
"""Each with whether a surface needs it. Many files state these, so a backend that lacks one warns, and goes on."""

ShapePairs = dict[tuple[int, int], list[tuple[int, int]]]
"""For two articulations, or one twice, the pairs of their shapes. Each is given by its index."""


@dataclass
class Deformable:
    """At rest, in the env's frame. Cloth has no tetrahedra. The other fields are `DeformableBodyMaterialCfg`'s."""

    path: str
    points: np.ndarray
    triangles: np.ndarray
    tetrahedra: np.ndarray
    youngs_modulus: float
    poissons_ratio: float
    density: float
    damping: float
    friction: float
    thickness: float


@dataclass
class SceneModel:
    """One env."""

    articulations: dict[str, ArticulationModel]
    """By prim path."""
    ground: Ground | None
    contact_compliance: Compliance
    limit_compliance: Compliance

    collision_filters: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of prim paths in two articulations. What lies under the one never touches what lies under the other."""
    deformables: dict[str, Deformable] = field(default_factory=dict)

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

    def is_filtered(self, first: Shape, second: Shape) -> bool:
        return any(
            f"{first.path}/".startswith(f"{ours}/") and f"{second.path}/".startswith(f"{theirs}/")
            for both in self.collision_filters
            for ours, theirs in (both, both[::-1])
        )

    def touching_surfaces(self) -> list[tuple[Shape, Shape | Ground]]:
        """The same pairs, and each shape with the ground."""
        models = list(self.articulations.values())
        pairs: list[tuple[Shape, Shape | Ground]] = [
            (models[a].shapes[i], models[b].shapes[j]) for (a, b), own in self.touching_pairs().items() for i, j in own
        ]
        return pairs + [(shape, self.ground) for model in models for shape in model.shapes if self.ground]

    def can_bounce(self, model: ArticulationModel) -> bool:
        """False where all that its shapes can touch is a ground whose mode cancels their restitution."""
        index = [each.path for each in self.articulations.values()].index(model.path)
        if not (ground := self.ground) or ground.restitution or any(index in both for both in self.touching_pairs()):
            return True
        return any(contact_rules(shape, ground)[1] in ("average", "max", "first") for shape in model.shapes)

    def body_paths(self) -> list[str]:
        """In the order of one env's scene data."""
        return [body.path for robot in self.articulations.values() for body in robot.bodies]

    def body_scales(self, env: int) -> list[float]:
        """In the same order."""
        return [robot.scale_in(env) for robot in self.articulations.values() for _ in robot.bodies]

    def surfaces(self) -> list[Shape | Ground]:
        """Every shape in order, then the ground."""
        shapes = [shape for model in self.articulations.values() for shape in model.shapes]
        return [*shapes, *filter(None, [self.ground])]

    def names_combine_modes(self) -> bool:
        """Whether any surface asks for something other than the larger value."""
        return any(set(each.combine_modes) - {None, "max"} for each in self.surfaces())

    def features(self) -> dict[Feature, str]:
        """Those that this scene needs, each with how to do without it."""
        needed: dict[Feature, str] = {}
        colliding = [model for model in self.articulations.values() if model.shapes]
        for model in colliding:
            if model.collision_pairs():
                needed["self-collision"] = f"Or spawn {model.path} with self_collision=False."
            if any(shape.kind == "hull" for shape in model.shapes):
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
        return needed
