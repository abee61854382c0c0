"""Actuators in MuJoCo's general form: a control, optional dynamics, a force law and a transmission."""

import math
from dataclasses import dataclass
from typing import Literal

from isogym.model.sites import Site

UNBOUNDED = (-math.inf, math.inf)


@dataclass
class JointTransmission:
    """The length is `gear[0]` times the position. For a ball it is `gear[:3]` dotted with the rotation vector."""

    joint: str
    """A joint's path."""
    in_parent: bool = False
    """Whether a ball's gear is in the parent's axes, and not the child's."""


@dataclass
class TendonTransmission:
    """The length is `gear[0]` times the tendon's."""

    tendon: str
    """A tendon's path."""


@dataclass
class SiteTransmission:
    """`gear` is a force and a torque in the site's axes. The length is zero, or the offset from `reference`."""

    site: Site
    reference: Site | None = None


@dataclass
class SliderCrank:
    """A rod from `crank` to a piston on the Z axis of `slider`. The length is `gear[0]` times the piston's place."""

    crank: Site
    slider: Site
    rod_length: float


@dataclass
class Adhesion:
    """It pulls along the normals of a body's contacts, shared equally among them."""

    body: str
    """A rigid-body prim's path."""
    gaps: tuple[tuple[str, float], ...] = ()
    """Paths of shapes, its own and others, each with how far beyond its margin a contact still counts, m."""


Transmission = JointTransmission | TendonTransmission | SiteTransmission | SliderCrank | Adhesion


@dataclass
class Actuator:
    """`force = gain * (activation, or else control) + bias`, along its transmission.

    An affine gain or bias is `p[0] + p[1] * length + p[2] * velocity`, and a fixed gain `p[0]`. All parameters are
    MuJoCo's, ten of each.
    """

    name: str
    path: str
    transmission: Transmission
    gear: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    gain: Literal["fixed", "affine", "muscle"] = "fixed"
    gain_parameters: tuple[float, ...] = (1.0, *[0.0] * 9)
    bias: Literal["none", "affine", "muscle"] = "none"
    bias_parameters: tuple[float, ...] = (0.0,) * 10
    dynamics: Literal["none", "integrator", "filter", "filterexact", "muscle"] = "none"
    """All but "none" have one activation."""
    dynamics_parameters: tuple[float, ...] = (1.0, *[0.0] * 9)
    control_range: tuple[float, float] = UNBOUNDED
    force_range: tuple[float, float] = UNBOUNDED
    activation_range: tuple[float, float] = UNBOUNDED
    acts_early: bool = False
    """Whether the force takes the activation at the end of the step."""
    length_range: tuple[float, float] = (0.0, 0.0)
    """For a muscle."""
    unit_acceleration: float = 0.0
    """For a muscle: the norm of the joints' accelerations under a unit force, MuJoCo's `acc0`."""
    enabled: bool = True
    """A disabled one keeps its place among the controls, and exerts nothing."""
