"""Lengths that depend on several joints, with MuJoCo's meaning."""

import math
from dataclasses import dataclass, field
from typing import Literal

from isogym.model.sites import Site
from isogym.model.surfaces import MUJOCO_COMPLIANCE, Compliance


@dataclass
class Wrap:
    """A sphere or an endless cylinder, by its `kind`, that a tendon goes round between two sites."""

    kind: Literal["sphere", "cylinder"]
    frame: Site
    """The shape's centre. A cylinder lies along this frame's Z."""
    radius: float
    """m."""
    side: Site | None = None
    """The tendon passes on this site's side. If that lies inside the shape, the tendon stays inside."""


@dataclass
class Pulley:
    """Starts a new branch of a tendon's route, whose length counts divided by `divisor`."""

    divisor: float


@dataclass
class Tendon:
    """A length that depends on several joints, called `name`, whose prim is at `path`.

    A fixed tendon has `joints`, and a spatial one a `route`. The units given are those of a length in metres.
    """

    name: str
    path: str
    joints: list[tuple[str, float]] = field(default_factory=list)
    """Paths of hinges or sliders, each with the factor on its position."""
    route: list[Site | Wrap | Pulley] = field(default_factory=list)
    """The sites that it passes through, with what it wraps round and where it branches."""
    reference_length: float = 0.0
    """Its length with every joint at its reference."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """Its least and greatest length."""
    limit_margin: float = 0.0
    """A limit acts from this far inside it."""
    limit_compliance: Compliance = field(default_factory=lambda: MUJOCO_COMPLIANCE)
    """How those limits yield."""
    stiffness: float = 0.0
    """Its spring's stiffness, N/m."""
    spring_range: tuple[float, float] = (0.0, 0.0)
    """The spring is slack between these lengths, and pulls toward the nearer."""
    damping: float = 0.0
    """N s/m."""
    armature: float = 0.0
    """Inertia along its length, kg."""
    friction: float = 0.0
    """Dry friction, N."""
    friction_compliance: Compliance = field(default_factory=lambda: MUJOCO_COMPLIANCE)
    """How that friction yields."""
    actuator_force_range: tuple[float, float] = (-math.inf, math.inf)
    """Bounds the sum of the forces of the actuators on it."""

    @property
    def is_limited(self) -> bool:
        """Whether either of its limits is finite."""
        return any(map(math.isfinite, self.limits))

    @property
    def is_passive(self) -> bool:
        """Whether it exerts a force of its own. Otherwise it only measures, or serves an actuator or an equality."""
        return bool(self.is_limited or self.stiffness or self.damping or self.armature or self.friction)

    def sites(self) -> list[Site]:
        """Every frame that its route depends on."""
        wraps = [each for each in self.route if isinstance(each, Wrap)]
        around = [site for wrap in wraps for site in (wrap.frame, wrap.side) if site]
        return [each for each in self.route if isinstance(each, Site)] + around
