"""The parsed scene, free of USD and of any engine. SI units and radians; a pose is a 4x4 matrix."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isogym.configs.base import configclass, require_positive
from isogym.errors import ConfigError

Feature = Literal["restitution", "self-collision", "contact between articulations"]
"""What only some backends simulate."""


@configclass
class Compliance:
    """How a contact or a joint limit yields, with the meaning of MuJoCo's `solref` and `solimp`."""

    time_constant: float = 0.02
    """Seconds in which a violation decays. An engine raises it to twice its step, where that is longer."""
    damping_ratio: float = 1.0
    impedance: float = 0.95
    """The share of an acceleration into the constraint that it resists at once."""

    def check(self) -> None:
        require_positive(time_constant=self.time_constant, damping_ratio=self.damping_ratio)
        if not 0 < self.impedance < 1:
            raise ConfigError(f"impedance must lie between 0 and 1, got {self.impedance!r}.")


@dataclass
class Shape:
    """A collider. Capsules and cylinders lie along their own Z axis."""

    path: str
    kind: Literal["sphere", "capsule", "cylinder", "box"]
    body: int
    pose: np.ndarray
    """In the body's frame."""
    size: tuple[float, ...]
    """(radius,) for a sphere, (radius, half length) for a capsule or cylinder, half extents for a box."""
    friction: float
    restitution: float


@dataclass
class Joint:
    """One degree of freedom. It moves its body along or about `axis` of `frame`."""

    name: str
    kind: Literal["revolute", "prismatic"]
    body: int
    frame: np.ndarray
    """In the body's frame. Several joints of one body apply in order, each carried by those before it."""
    axis: int
    limits: tuple[float, float] = (-math.inf, math.inf)
    armature: float = 0.0
    viscous_friction: float = 0.0
    friction: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    position_target: float = 0.0
    velocity_target: float = 0.0
    effort_limit: float = math.inf
    velocity_limit: float = math.inf


@dataclass
class Body:
    name: str
    path: str
    parent: int
    """-1 for the root."""
    pose: np.ndarray
    """In the parent's frame with all joints at zero; the root's is in the env's frame."""
    joint_frame: np.ndarray
    """The child-side frame of the joint that carries this body, in the body's frame."""
    mass: float
    com: np.ndarray
    inertia: np.ndarray
    """3x3, about the centre of mass, in the body's axes."""
    has_gravity: bool = True


@dataclass
class ArticulationModel:
    """A tree of bodies, in depth-first order of the file."""

    path: str
    fixed_base: bool
    self_collision: bool
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)


@dataclass
class Ground:
    """The horizontal plane that all envs share."""

    height: float
    friction: float
    restitution: float


@dataclass
class SceneModel:
    """One env."""

    articulations: dict[str, ArticulationModel]
    """By prim path."""
    ground: Ground | None
    contact_compliance: Compliance
    limit_compliance: Compliance

    def features(self) -> dict[Feature, str]:
        """Those that this scene needs, each with how to do without it."""
        needed: dict[Feature, str] = {}
        colliding = [model for model in self.articulations.values() if model.shapes]
        for model in colliding:
            if model.self_collision and len({shape.body for shape in model.shapes}) > 1:
                needed["self-collision"] = (
                    f"Or spawn {model.path} with "
                    "articulation_props=ArticulationRootPropertiesCfg(enabled_self_collisions=False)."
                )
            if any(shape.restitution for shape in model.shapes) or (self.ground and self.ground.restitution):
                needed["restitution"] = f"Or give {model.path} and the ground materials with restitution=0."
        if len(colliding) > 1:
            needed["contact between articulations"] = (
                f"Or spawn all but one of {', '.join(model.path for model in colliding)} with "
                "collision_props=CollisionPropertiesCfg(collision_enabled=False)."
            )
        return needed
