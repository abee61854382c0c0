"""Actuators in MuJoCo's general form: a control, optional dynamics, a force law and a transmission."""

import math
from dataclasses import dataclass
from typing import Literal

from isogym.model.sites import Site

UNBOUNDED = (-math.inf, math.inf)


@dataclass
class JointTransmission:
    """An actuator on a joint. Its length is `gear[0]` times the position or, for a ball, `gear[:3]` dotted with it."""

    joint: str
    """A joint's path."""
    in_parent: bool = False
    """Whether a ball's gear is in the parent's axes, and not the child's."""


@dataclass
class TendonTransmission:
    """An actuator on a tendon. Its length is `gear[0]` times the tendon's."""

    tendon: str
    """A tendon's path."""


@dataclass
class SiteTransmission:
    """An actuator at a `site`, such as a thruster. `gear` is a force and a torque in the site's axes.

    Its length is zero, or else the site's offset from `reference`.
    """

    site: Site
    reference: Site | None = None


@dataclass
class SliderCrank:
    """A rod from `crank` to a piston on the Z axis of `slider`. The length is `gear[0]` times the piston's place."""

    crank: Site
    slider: Site
    rod_length: float
    """The distance from the crank to the piston, m."""


@dataclass
class Adhesion:
    """An actuator that pulls along the normals of a body's contacts, shared equally among them."""

    body: str
    """A rigid-body prim's path."""
    gaps: tuple[tuple[str, float], ...] = ()
    """Paths of shapes, its own and others, each with how far beyond its margin a contact still counts, m."""


Transmission = JointTransmission | TendonTransmission | SiteTransmission | SliderCrank | Adhesion
"""Any of the ways in which an actuator's force reaches the joints."""


@dataclass
class Actuator:
    """One of a file's own actuators: `force = gain * (activation, or else control) + bias`.

    `name` is the file's, and `path` its prim's. All parameters are MuJoCo's, ten of each.
    """

    name: str
    path: str
    transmission: Transmission
    """What it acts on, which also defines its length and velocity."""
    gear: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    """Six factors on the transmission, of which most kinds use the first alone."""
    gain: Literal["fixed", "affine", "muscle"] = "fixed"
    """With `p` for `gain_parameters`, "fixed" is `p[0]`, and "affine" is `p[0] + p[1] * length + p[2] * velocity`."""
    gain_parameters: tuple[float, ...] = (1.0, *[0.0] * 9)
    """MuJoCo's `gainprm`."""
    bias: Literal["none", "affine", "muscle"] = "none"
    """The force at a zero input. "affine" has the gain's form, with `bias_parameters`."""
    bias_parameters: tuple[float, ...] = (0.0,) * 10
    """MuJoCo's `biasprm`."""
    dynamics: Literal["none", "integrator", "filter", "filterexact", "muscle"] = "none"
    """How its activation follows its control. With "none" it has no activation."""
    dynamics_parameters: tuple[float, ...] = (1.0, *[0.0] * 9)
    """MuJoCo's `dynprm`. For a filter, the first is its time constant, s."""
    control_range: tuple[float, float] = UNBOUNDED
    """The bounds to which its control is clamped."""
    force_range: tuple[float, float] = UNBOUNDED
    """The bounds to which its force is clamped, before the gear."""
    activation_range: tuple[float, float] = UNBOUNDED
    """The bounds to which its activation is clamped."""
    acts_early: bool = False
    """Whether the force takes the activation at the end of the step."""
    length_range: tuple[float, float] = (0.0, 0.0)
    """For a muscle: the shortest and the longest that its transmission gets."""
    unit_acceleration: float = 0.0
    """For a muscle: the norm of the joints' accelerations under a unit force, MuJoCo's `acc0`."""
    enabled: bool = True
    """A disabled one keeps its place among the controls, and exerts nothing."""
