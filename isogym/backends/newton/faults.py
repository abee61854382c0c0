"""What went wrong on the device, brought to Python without waiting for it."""

import torch
import warp as wp
from mujoco_warp import OverflowType

from isogym.assets import ArticulationState

_ROWS = int(OverflowType.NEFC | OverflowType.NJMAX_NNZ)
_CONTACTS = int(OverflowType.BROADPHASE | OverflowType.NARROWPHASE | OverflowType.CCD)
NAMES = ("njmax", "nconmax", "restitution")


@wp.func(inline=True)
def count_overflows(env: int, overflow: wp.array[int], counts: wp.array[int]) -> None:
    if (overflow[env] & _ROWS) != 0:
        wp.atomic_add(counts, 0, 1)
    if (overflow[env] & _CONTACTS) != 0:
        wp.atomic_add(counts, 1, 1)


@wp.func(inline=True)
def count_restitution(env: int, robot: ArticulationState, counts: wp.array[int]) -> None:
    for shape in range(robot.shape_restitution.shape[1]):
        if robot.shape_restitution[env, shape] != 0.0:
            wp.atomic_add(counts, 2, 1)


class Faults:
    """On CUDA, the counts reach the host behind the step that made them, so a later step raises."""

    def __init__(self, device: str) -> None:
        self.counts = wp.from_torch(torch.zeros(len(NAMES), dtype=torch.int32, device=device))
        self._host = self.counts if device == "cpu" else wp.zeros(len(NAMES), int, "cpu", pinned=True)
        self._arrived, self._taken = self._host.numpy(), [0] * len(NAMES)

    def send(self) -> None:
        if self._host is not self.counts:
            wp.copy(self._host, self.counts)

    def take(self) -> dict[str, int]:
        """Those that have arrived since the last call."""
        before, self._taken = self._taken, self._arrived.tolist()
        return {name: new - old for name, old, new in zip(NAMES, before, self._taken, strict=True) if new != old}
