"""Frames that ride on bodies. They name a body by its prim's path, so merging and renumbering leave them valid."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

WORLD = ""
"""Stands for the env's own frame, in place of a body's path."""


@dataclass
class Site:
    """A frame that is fixed to a body, and may have a `name`. `SceneModel.locate` gives that body's index."""

    body: str
    """The path of a rigid-body prim, or `WORLD`."""
    pose: np.ndarray
    """4x4, in that prim's frame."""
    name: str = ""
    path: str = ""
    """Its own prim's path. It is empty for an anchor that has no prim."""
    kind: Literal["sphere", "capsule", "ellipsoid", "cylinder", "box"] = "sphere"
    """The shape of the volume that `size` measures."""
    size: tuple[float, ...] = (0.005,)
    """As a `Shape`'s, or an ellipsoid's three radii. It bounds what a sensor there feels, and never collides."""
    alternatives: dict[int, np.ndarray] = field(default_factory=dict)
    """Its `pose` in those of a `MultiAssetCfg`'s assets that have it elsewhere, by their numbers."""


class Place(NamedTuple):
    """Where a site is, as the bodies are now merged and numbered."""

    articulation: int
    """An index into `SceneModel.articulations`, or -1 for the world."""
    body: int
    """The body's index in that articulation, or -1 for the world."""
    pose: np.ndarray
    """4x4, in that body's frame."""


@dataclass
class Camera:
    """A camera that a file states as `name`, at the prim `path`. It looks along -Z of its `frame`, with Y up."""

    name: str
    path: str
    frame: Site
    field_of_view: float
    """From the bottom of the image to its top: radians, or metres if it is orthographic."""
    orthographic: bool = False
    """Whether its rays are parallel."""
    resolution: tuple[int, int] | None = None
    """Width and height, where the file states them."""
    mode: Literal["fixed", "track", "trackcom", "targetbody", "targetbodycom"] = "fixed"
    """MuJoCo's. A "track" one keeps its axes and its offset in the world, and a "target" one turns toward `target`."""
    target: str = WORLD
    """The path of the body that a "target" mode turns toward."""
