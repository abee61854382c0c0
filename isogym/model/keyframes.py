"""States that a file has saved under a name."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Keyframe:
    """A state that a file has saved as `name`. What it leaves out is as in the default state."""

    name: str
    time: float = 0.0
    """The simulation time that the file gives it, s."""
    joint_pos: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Positions by a joint's path: one number, or a ball's three."""
    joint_vel: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Velocities, in the same form."""
    root_poses: dict[str, np.ndarray] = field(default_factory=dict)
    """4x4 poses in the env's frame, by the path of a floating or mocap body."""
    root_velocities: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """By the same paths: the velocity of the body's origin, then its angular velocity, both in the env's axes."""
    controls: dict[str, float] = field(default_factory=dict)
    """Controls by an actuator's path."""
    activations: dict[str, float] = field(default_factory=dict)
    """Activations by an actuator's path."""
