"""`isaaclab.utils.types`."""

import dataclasses
from collections.abc import Sequence

from torch import Tensor

__all__ = ["ArticulationActions"]


@dataclasses.dataclass
class ArticulationActions:
    """What an actuator is asked for, or gives: each `[num_envs, joints]`, for the joints at `joint_indices`."""

    joint_positions: Tensor | None = None
    joint_velocities: Tensor | None = None
    joint_efforts: Tensor | None = None
    joint_indices: Tensor | Sequence[int] | slice | None = None
