"""What a surface is like, and what two of them make where they touch. The rules are MuJoCo's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from isogym.configs.base import configclass, replace
from isogym.configs.checks import require_positive
from isogym.errors import ConfigError

CombineMode = Literal["average", "min", "multiply", "max"]
"""How a contact joins its two surfaces' values. Where they name different modes, the later one here wins."""
COMBINE_MODES: tuple[CombineMode, ...] = get_args(CombineMode)
"""The combine modes, in rising order of precedence."""
CombineModes = tuple[CombineMode | None, CombineMode | None]
"""A surface's, for friction and for restitution. None leaves the choice to the other surface."""
LARGER = ("max", "max")
"""The modes by which a contact takes the larger friction and the larger restitution. It is the default."""
_LEAST_DAMPING = 1e-3
"""Of a spring, 1/s, so that its time constant is finite."""

ContactRule = CombineMode | Literal["first", "second"]
"""A combine mode, or the surface whose value holds because its priority is higher."""


@configclass
class Compliance:
    """How a contact or a joint limit yields, with the meaning of MuJoCo's `solref` and `solimp`."""

    time_constant: float = 0.02
    """Seconds in which a violation decays. An engine raises it to twice its step, where that is longer."""
    damping_ratio: float = 1.0
    """At 1, a violation decays without overshoot. A smaller one makes the constraint stiffer, and lets it bounce."""
    impedance: float = 0.95
    """The share of an acceleration into the constraint that it resists at once, where it is first touched."""
    deep_impedance: float | None = None
    """The same share at a depth of `width` and beyond. None keeps `impedance` at every depth."""
    width: float = 0.001
    """The depth over which the impedance changes, m, or rad for a hinge's limit."""
    midpoint: float = 0.5
    """Where the two halves of the curve between the impedances meet, as a share of `width`."""
    power: float = 2.0
    """The exponent of each half of the curve. 1 makes it a straight line."""

    @property
    def solref(self) -> tuple[float, float]:
        """MuJoCo's `solref`: the time constant and the damping ratio."""
        return self.time_constant, self.damping_ratio

    @property
    def solimp(self) -> tuple[float, float, float, float, float]:
        """MuJoCo's `solimp`: the two impedances, the width, the midpoint and the power."""
        deep = self.impedance if self.deep_impedance is None else self.deep_impedance
        return self.impedance, deep, self.width, self.midpoint, self.power

    def with_spring(self, stiffness: float, damping: float) -> "Compliance":
        """The same, but with the time constant and ratio of MuJoCo's negative `solref`, in 1/s² and 1/s."""
        # damping = 2 / time_constant, and stiffness = 1 / (time_constant * damping_ratio)²
        damping = max(damping, _LEAST_DAMPING)
        return replace(self, time_constant=2 / damping, damping_ratio=damping / (2 * math.sqrt(stiffness)))

    def check(self) -> None:
        require_positive(time_constant=self.time_constant, damping_ratio=self.damping_ratio, width=self.width)
        for name in ("impedance", "deep_impedance", "midpoint"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1:
                raise ConfigError(f"{name} must lie between 0 and 1, got {value!r}.")
        if not self.power >= 1:
            raise ConfigError(f"power must be 1 or more, got {self.power!r}.")


RIGID = Compliance(time_constant=1e-4, impedance=0.9999)
"""The all but rigid compliance of mimic joints and dry friction."""
MUJOCO_COMPLIANCE = Compliance(impedance=0.9, deep_impedance=0.95)
"""MuJoCo's default `solref` and `solimp`."""


@dataclass(kw_only=True)
class Surface:
    """What a `Shape` and the `Ground` bring to a contact, besides their sliding friction and restitution."""

    combine_modes: CombineModes = (None, None)
    """How a contact joins its friction, and its restitution, with the other surface's."""
    torsional_friction: float = 0.0
    """The most torque about the normal, over the normal force, m. Zero is none."""
    rolling_friction: float = 0.0
    """The same about the two tangents, m."""
    frictionless: bool = False
    """No friction of any kind, as MuJoCo's `condim` of 1. A rough surface of equal priority overrules it."""
    compliance: Compliance | None = None
    """How its contacts yield. None takes the scene's."""
    margin: float = 0.0
    """Metres. Two surfaces push each other once they are nearer than the sum of their margins."""
    priority: int = 0
    """The surface with the higher one decides all of a contact but its margin."""
    unused_friction: tuple[float, float] = (0.0, 0.0)
    """Torsional and rolling friction that count only where the other surface asks for that kind, as in MuJoCo, m."""
    spring: tuple[float, float] | None = None
    """Stiffness, 1/s², and damping, 1/s, in place of a time constant and ratio: MuJoCo's negative `solref`."""

    @property
    def dimension(self) -> int:
        """MuJoCo's `condim`: 1 for the normal alone, 3 with sliding, 4 with torsion and 6 with rolling."""
        return _dimension(self)

    @property
    def other_frictions(self) -> tuple[float, float]:
        """The second and third numbers of MuJoCo's `friction`."""
        return self.torsional_friction or self.unused_friction[0], self.rolling_friction or self.unused_friction[1]

    def solref(self, default: Compliance) -> tuple[float, float]:
        """Its `solref` for MuJoCo, in a scene whose compliance is `default`."""
        return (-self.spring[0], -self.spring[1]) if self.spring else (self.compliance or default).solref

    def solimp(self, default: Compliance) -> tuple[float, float, float, float, float]:
        """Its `solimp` for MuJoCo, in a scene whose compliance is `default`."""
        return (self.compliance or default).solimp


@dataclass(frozen=True)
class ContactSurface:
    """What two surfaces make together.

    Sliding friction and restitution vary by env, so it holds only their `friction_rule` and `restitution_rule`.
    `torsional_friction`, `rolling_friction` and `margin` are as on a `Surface`. `time_constant`, `damping_ratio`,
    `impedance`, `width`, `midpoint` and `power` are as on a `Compliance`.
    """

    friction_rule: ContactRule
    restitution_rule: ContactRule
    frictionless: bool
    """The contact has its normal row alone."""
    torsional_friction: float
    rolling_friction: float
    margin: float
    time_constant: float
    damping_ratio: float
    impedance: float
    deep_impedance: float
    """Equal to `impedance` where that does not vary with depth."""
    width: float
    midpoint: float
    power: float

    @property
    def dimension(self) -> int:
        """MuJoCo's `condim`: 1 for the normal alone, 3 with sliding, 4 with torsion and 6 with rolling."""
        return _dimension(self)


@dataclass
class ContactPair:
    """Two surfaces that touch by these values, whatever their own, and whatever filters there are.

    `torsional_friction`, `rolling_friction`, `margin` and `compliance` are as on a `Surface`.
    """

    first: str
    """The path of a shape, or of the ground."""
    second: str
    """The other surface's path."""
    friction: float
    """The coefficient of sliding friction, in every env."""
    dimension: int = 3
    """MuJoCo's `condim`."""
    torsional_friction: float = 0.0
    rolling_friction: float = 0.0
    margin: float = 0.0
    compliance: Compliance = field(default_factory=lambda: MUJOCO_COMPLIANCE)

    @property
    def surface(self) -> ContactSurface:
        """The pair as a `ContactSurface`. Its rule for friction has no meaning, as `friction` holds in every env."""
        return ContactSurface(
            "max",
            "max",
            self.dimension == 1,
            self.torsional_friction if self.dimension >= 4 else 0.0,
            self.rolling_friction if self.dimension == 6 else 0.0,
            self.margin,
            *self.compliance.solref,
            *self.compliance.solimp,
        )


def _dimension(surface: Surface | ContactSurface) -> int:
    return 1 if surface.frictionless else 6 if surface.rolling_friction else 4 if surface.torsional_friction else 3


def contact_modes(first: Surface, second: Surface) -> tuple[CombineMode, ...]:
    """The combine modes of two surfaces of equal priority, for friction and for restitution. The default is "max"."""
    both = zip(first.combine_modes, second.combine_modes, strict=True)
    return tuple(max(filter(None, modes), key=COMBINE_MODES.index, default="max") for modes in both)


def contact_rules(first: Surface, second: Surface) -> tuple[ContactRule, ...]:
    """The rules that join two surfaces' frictions, and their restitutions. A higher priority wins over any mode."""
    if first.priority == second.priority:
        return contact_modes(first, second)
    return ("first", "first") if first.priority > second.priority else ("second", "second")


def contact_surface(first: Surface, second: Surface, default: Compliance) -> ContactSurface:
    """The contact of two surfaces, of which one without a compliance of its own has `default`.

    The margins add. The higher priority decides the rest. At equal priority the compliances are averaged, the larger
    torsional and rolling frictions hold, and the contact is frictionless only if both surfaces are. A `spring` wins
    over a time constant, and of two springs the larger stiffness and the larger damping hold.
    """
    deciding = [each for each in (first, second) if each.priority == max(first.priority, second.priority)]
    dimension = max(each.dimension for each in deciding)
    torsional, rolling = map(max, zip(*(each.other_frictions for each in deciding), strict=True))
    friction_rule, restitution_rule = contact_rules(first, second)
    return ContactSurface(
        friction_rule,
        restitution_rule,
        dimension == 1,
        torsional if dimension >= 4 else 0.0,
        rolling if dimension == 6 else 0.0,
        first.margin + second.margin,
        *_time_constant_and_ratio(deciding, default),
        *_means([each.solimp(default) for each in deciding]),
    )


def _means(rows: Sequence[tuple[float, ...]]) -> list[float]:
    return [sum(values) / len(values) for values in zip(*rows, strict=True)]


def _time_constant_and_ratio(surfaces: list[Surface], default: Compliance) -> list[float]:
    if not (springs := [each.spring for each in surfaces if each.spring]):
        return _means([each.solref(default) for each in surfaces])
    return list(default.with_spring(*map(max, zip(*springs, strict=True))).solref)
