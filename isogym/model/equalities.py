"""Constraints that close loops and couple joints, within an articulation, between two, or with the world."""

from dataclasses import dataclass, field

from isogym.model.sites import Site
from isogym.model.surfaces import MUJOCO_COMPLIANCE, Compliance


@dataclass(kw_only=True)
class _Equality:
    """A constraint called `name`, whose prim is at `path`."""

    name: str
    path: str
    compliance: Compliance = field(default_factory=lambda: MUJOCO_COMPLIANCE)
    """How it yields."""
    active: bool = True
    """Whether it is switched on after a reset."""


@dataclass(kw_only=True)
class Connect(_Equality):
    """A ball joint that closes a loop: the origins of the frames `first` and `second` coincide."""

    first: Site
    second: Site


@dataclass(kw_only=True)
class Weld(_Equality):
    """The frames `first` and `second` coincide."""

    first: Site
    second: Site
    torque_scale: float = 1.0
    """The error in rotation is this length, m, times the vector part of the quaternion `second⁻¹ first`."""


@dataclass(kw_only=True)
class JointCoupling(_Equality):
    """Ties one hinge or slider to another by a polynomial.

    With x and y the leader's and the follower's positions, less their references, `y = Σ coefficients[i] xⁱ`.
    """

    follower: str
    """A joint's path."""
    leader: str | None
    """Another joint's path. None makes x zero."""
    coefficients: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0)
    """The polynomial's five coefficients, the constant first."""


@dataclass(kw_only=True)
class TendonCoupling(_Equality):
    """As `JointCoupling`, with the same `coefficients`, for two tendons' lengths less their reference lengths."""

    follower: str
    """A tendon's path."""
    leader: str | None
    """Another tendon's path. None holds the follower at a constant length."""
    coefficients: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0)


Equality = Connect | Weld | JointCoupling | TendonCoupling
"""Any of the constraints that close loops or couple joints."""
