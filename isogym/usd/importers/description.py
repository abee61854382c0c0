"""A robot as its file states it, between a reader and the writer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Usd

from isogym.model import Body, Joint
from isogym.usd.account import Account
from isogym.usd.looks.authoring import Appearance


@dataclass
class Geometry:
    name: str
    body: int
    """-1 for the world."""
    pose: np.ndarray
    kind: str
    """A `Shape`'s primitives, "mesh", or "heightfield", whose `points` are its heights."""
    size: Any = ()
    points: Any = None
    triangles: Any = None
    collides: bool = False
    friction: float | None = None
    appearance: Appearance = field(default_factory=Appearance)
    is_shown: bool | None = None
    """None shows a collider only on a link that has no visual."""
    contact: dict[str, Any] = field(default_factory=dict)
    """What the file states of its contacts, by MuJoCo's names."""
    other_frictions: tuple[float, ...] = ()
    """Torsional and rolling, if the file has them."""
    max_hull_vertices: int | None = None
    polytope: tuple[Any, ...] = ()
    """The values of `POLYTOPE`."""
    approximation: str = "convexHull"
    """Of a mesh that collides, by UsdPhysics' name."""


@dataclass
class Written:
    """The prims of a description's parts, in its order. A ball's three joints share one."""

    root: Usd.Prim
    links: list[Usd.Prim]
    joints: list[Usd.Prim]
    geometries: list[Usd.Prim]


@dataclass
class Description:
    """Bodies are in depth-first order, and posed with each joint at its reference."""

    fixed_base: bool
    """Whether the first body is welded to the world. Any other without a parent or a joint floats."""
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    geometries: list[Geometry] = field(default_factory=list)
    uncollapsed: set[str] = field(default_factory=set)
    """The links that the file asks to have kept when welded ones are merged."""
    account: Account = field(default_factory=Account)
    welded: set[int] = field(default_factory=set)
    """Further bodies that are welded to the world."""
    finish: Callable[[Written], None] | None = None
    """Adds to the prims what only this format has."""
