"""Frames that ride on bodies. They name a body by its prim's path, so merging and renumbering leave them valid."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

WORLD = ""
"""In place of a body's path: the env's own frame."""


@dataclass
class Site:
    """`SceneModel.locate` gives its body's index."""

    body: str
    """The path of a rigid-body prim, or `WORLD`."""
    pose: np.ndarray
    """In that prim's frame."""
    name: str = ""
    path: str = ""
    """Empty for an anchor that has no prim of its own."""
    kind: Literal["sphere", "capsule", "ellipsoid", "cylinder", "box"] = "sphere"
    size: tuple[float, ...] = (0.005,)
    """As a `Shape`'s, or an ellipsoid's three radii. It bounds what a sensor there feels, and never collides."""
    alternatives: dict[int, np.ndarray] = field(default_factory=dict)
    """Its `pose` in those of a `MultiAssetCfg`'s assets that have it elsewhere, by their numbers."""


class Place(NamedTuple):
    """Where a site is, by indices into `SceneModel.articulations` and that one's bodies. Both are -1 for the world."""

    articulation: int
    body: int
    pose: np.ndarray
    """In that body's frame."""


@dataclass
class Camera:
    """It looks along -Z of its frame, with Y up."""

    name: str
    path: str
    frame: Site
    field_of_view: float
    """From bottom to top: an angle, or metres if it is orthographic."""
    orthographic: bool = False
    resolution: tuple[int, int] | None = None
    """Width and height, where the file states them."""
    mode: Literal["fixed", "track", "trackcom", "targetbody", "targetbodycom"] = "fixed"
    """MuJoCo's. A "track" one keeps its axes and its offset in the world, and a "target" one turns toward `target`."""
    target: str = WORLD
