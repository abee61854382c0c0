"""Constraints that close loops and couple joints, within an articulation, between two, or with the world."""

from dataclasses import dataclass, field

from isogym.model.sites import Site
from isogym.model.surfaces import MUJOCO_COMPLIANCE, Compliance


@dataclass(kw_only=True)
class _Equality:
    name: str
    path: str
    compliance: Compliance = field(default_factory=lambda: MUJOCO_COMPLIANCE)
    active: bool = True


@dataclass(kw_only=True)
class Connect(_Equality):
    """Two frames' origins coincide."""

    first: Site
    second: Site


@dataclass(kw_only=True)
class Weld(_Equality):
    """Two frames coincide. The error in rotation is `torque_scale` times the vector part of `second⁻¹ first`."""

    first: Site
    second: Site
    torque_scale: float = 1.0
    """Metres."""


@dataclass(kw_only=True)
class JointCoupling(_Equality):
    """`y = Σ coefficients[i] xⁱ`, where y and x are two hinges' or sliders' positions, less their references."""

    follower: str
    """A joint's path."""
    leader: str | None
    """None makes x zero."""
    coefficients: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0)


@dataclass(kw_only=True)
class TendonCoupling(_Equality):
    """The same for two tendons' lengths, less their reference lengths."""

    follower: str
    """A tendon's path."""
    leader: str | None
    coefficients: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0)


Equality = Connect | Weld | JointCoupling | TendonCoupling
