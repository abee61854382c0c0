"""What each part of an observation or an action means, for the code that runs a policy on a robot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

PerElement = float | Sequence[float]


@dataclass(frozen=True)
class ObservationLayout:
    """The policy reads `scale * clip(value - offset)`, for `history` steps, oldest first."""

    name: str
    size: int
    """Of one step."""
    frame: Literal["world", "base", "yaw", "joint", "sensor"] | None = None
    """"yaw" is the base's frame without its roll and pitch, and "joint" means joint coordinates."""
    scale: PerElement = 1.0
    offset: PerElement = 0.0
    clip: tuple[float, float] | None = None
    history: int = 1
    names: Sequence[str] = ()
    """The joints or bodies, in order."""
    function: str | None = None
    """Of the term that gives the value."""


@dataclass(frozen=True)
class ActionLayout:
    """The joints' targets are `offset + scale * clip(action)`."""

    name: str
    size: int
    target: Literal["position", "relative_position", "velocity", "effort"] | None = None
    scale: PerElement = 1.0
    offset: PerElement = 0.0
    clip: tuple[float, float] | None = None
    names: Sequence[str] = ()
    """The joints, in order."""
