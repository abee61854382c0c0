"""What each part of an observation or an action means, for the code that runs a policy on a robot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

PerElement = float | Sequence[float]
ActionTarget = Literal[
    "position", "relative_position", "velocity", "effort", "smoothed_position", "binary_position", "body_pose", "custom"
]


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
    """The joints' targets are `offset + scale * clip(action)`, with nominal values for what an env may draw.

    The last four kinds of `target` do more with that value, as their `parameters` say. docs/formats.md has each rule.
    """

    name: str
    size: int
    target: ActionTarget | None = None
    scale: PerElement = 1.0
    offset: PerElement = 0.0
    clip: tuple[float, float] | None = None
    names: Sequence[str] = ()
    """The joints, in order."""
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Plain data. With `target_clip`, a pair of bounds for each joint, the formula's result is clipped too."""


def custom_action(name: str, size: int, term: object, **parameters: Any) -> ActionLayout:
    """The layout of an action whose effect only the code of `term` tells."""
    path = f"{type(term).__module__}:{type(term).__qualname__}"
    return ActionLayout(name, size, "custom", parameters={"class": path, **parameters})
