"""A robot as its file states it, between a reader and the writer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isogym.model import Body, Joint
from isogym.usd.account import Account


@dataclass
class Geometry:
    name: str
    body: int
    pose: np.ndarray
    kind: str
    """A `Shape`'s primitives, "mesh", or "heightfield", whose `points` are its heights."""
    size: Any = ()
    points: Any = None
    triangles: Any = None
    collides: bool = False
    friction: float | None = None
    color: Any = None
    contact: dict[str, Any] = field(default_factory=dict)
    """What the file states of its contacts, by MuJoCo's names."""
    other_frictions: tuple[float, ...] = ()
    """Torsional and rolling, if the file has them."""
    max_hull_vertices: int | None = None
    approximation: str = "convexHull"
    """Of a mesh that collides, by UsdPhysics' name."""


@dataclass
class Description:
    """Bodies are in depth-first order, and posed with each joint at its reference."""

    fixed_base: bool
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    geometries: list[Geometry] = field(default_factory=list)
    excluded_pairs: list[tuple[int, int]] = field(default_factory=list)
    """Geometries that never touch."""
    uncollapsed: set[str] = field(default_factory=set)
    """The links that the file asks to have kept when welded ones are merged."""
    account: Account = field(default_factory=Account)
