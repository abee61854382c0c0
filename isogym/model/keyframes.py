"""States that a file has saved under a name."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Keyframe:
    """What it leaves out is as in the default state."""

    name: str
    time: float = 0.0
    joint_pos: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """By a joint's path: one number, or a ball's three."""
    joint_vel: dict[str, tuple[float, ...]] = field(default_factory=dict)
    root_poses: dict[str, np.ndarray] = field(default_factory=dict)
    """By the path of a floating or mocap body, in the env's frame."""
    root_velocities: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Likewise: linear at the body's origin, then angular, both in the env's axes."""
    controls: dict[str, float] = field(default_factory=dict)
    """By an actuator's path."""
    activations: dict[str, float] = field(default_factory=dict)
