"""What each part of an observation or an action means, for the code that runs a policy on a robot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from isogym.assets.articulation_data import _initial_values
from isogym.configs import to_dict

PerElement = float | Sequence[float]
ActionTarget = Literal[
    "position",
    "relative_position",
    "velocity",
    "effort",
    "control",
    "reference_position",
    "smoothed_position",
    "binary_position",
    "custom",
]


@dataclass(frozen=True)
class ObservationLayout:
    """What one part of an observation means, under its `name`. An export's metadata lists these.

    The policy reads `scale * clip(value - offset)`, for `history` steps, oldest first.
    """

    name: str
    size: int
    """How many numbers it has for one step."""
    frame: Literal["world", "base", "yaw", "joint", "sensor", "reference"] | None = None
    """The axes that it is measured in. "yaw" is the base's frame without its roll and pitch, "joint" means joint
    coordinates, and "reference" is the heading of a clip's root.
    """
    scale: PerElement = 1.0
    """One factor, or one for each number."""
    offset: PerElement = 0.0
    """One number, or one for each, that is taken off the value first."""
    clip: tuple[float, float] | None = None
    """The bounds on the value less its offset, before the scale."""
    history: int = 1
    names: Sequence[str] = ()
    """The joints or bodies, in order."""
    function: str | None = None
    """The function of the term that gives the value."""


@dataclass(frozen=True)
class ActionLayout:
    """What one part of an action does, under its `name`. An export's metadata lists these.

    The joints' targets are `offset + scale * clip(action)`, with nominal values for what an env may draw. The last four
    kinds of `target` do more with that value, as their `parameters` say. docs/formats.md has each rule.
    """

    name: str
    size: int
    """How many of the action's columns it takes."""
    target: ActionTarget | None = None
    scale: PerElement = 1.0
    """One factor, or one for each column."""
    offset: PerElement = 0.0
    """The targets for a zero action: one number, or one for each column."""
    clip: tuple[float, float] | None = None
    """The bounds on the raw action."""
    names: Sequence[str] = ()
    """The joints, in order."""
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Plain data. With `target_clip`, a pair of bounds for each joint, the formula's result is clipped too."""


def custom_action(name: str, size: int, term: Any, **parameters: Any) -> ActionLayout:
    """The layout of an action whose effect only the code of `term` tells. It gives that class, and the term's cfg."""
    cfg = to_dict(getattr(term, "cfg", None)) or {}
    clip = tuple(cfg["clip"]) if isinstance(cfg.get("clip"), list) else None
    path = f"{type(term).__module__}:{type(term).__qualname__}"
    parameters = {"class": path, "cfg": cfg, **parameters}
    return ActionLayout(name, size, "custom", clip=clip, names=getattr(term, "names", ()), parameters=parameters)


def nominal_values(robot: Any, field: str) -> np.ndarray:
    """One env's row of a field of `robot.data`, such as "default_joint_pos", without what the envs drew for it.

    That is the value from the file and the cfg, unless the task has written one other value to all of several envs.
    """
    if field == "soft_joint_pos_limits":
        configured = nominal_values(robot, "joint_pos_limits")
        bounded = np.isfinite(configured).all(axis=1)
        middle = configured[bounded].mean(axis=1, keepdims=True)
        configured[bounded] = middle + robot.cfg.soft_joint_pos_limit_factor * (configured[bounded] - middle)
    else:
        configured = np.array(_initial_values(robot.model, robot.cfg)[field], dtype=float)
    rows = getattr(robot.data, field).numpy()
    configured = configured.reshape(rows.shape[1:])
    is_rewritten = (rows == rows[0]).all(axis=0) & ~np.isclose(rows[0], configured, rtol=1e-6, atol=1e-7)
    return np.where(is_rewritten & (len(rows) > 1), rows[0], configured)
