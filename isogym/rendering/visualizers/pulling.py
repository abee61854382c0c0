"""Dragging a body with the pointer."""

from dataclasses import dataclass

import numpy as np
import torch

from isogym.rendering.markers import ShownEnv
from isogym.rendering.markers.marks import rotated
from isogym.sim import SimulationContext

STIFFNESS, DAMPING, LONGEST = 30.0, 8.0, 1.0
"""N/m for each kg of the whole robot, N s/m for each kg of the body, and the stretch past which it pulls no harder."""


@dataclass(frozen=True)
class Grab:
    """What the pointer holds."""

    body: int
    """A row of the env's poses."""
    point: np.ndarray
    """In the body's frame."""
    target: np.ndarray
    """Where the pointer is, in the env's frame."""


def movable_bodies(sim: SimulationContext) -> list[bool]:
    """For each row of an env's poses, whether a force can move it."""
    models = sim.model.articulations.values()
    return [bool(index or not each.fixed_base) for each in models for index in range(len(each.bodies))]


class Spring:
    """From a grabbed point to the pointer. It acts at the body's centre of mass, on top of the task's own forces."""

    def __init__(self, sim: SimulationContext) -> None:
        self._bodies = [(asset, body) for asset in sim.articulations for body in range(asset.num_bodies)]
        self._written: tuple[torch.Tensor, torch.Tensor, torch.Tensor] | None = None
        """The wrench's place, what was there before, and what it wrote."""
        self._last: tuple[int, np.ndarray] | None = None

    def pull(self, shown: ShownEnv, grab: Grab, dt: float) -> float:
        """Set the force for the next step, and return its size in newtons. `dt` has passed since the last call."""
        (asset, body), pose, last = self._bodies[grab.body], shown.poses[grab.body], self._last
        self.release()
        point, masses = pose[:3] + rotated(pose[3:], grab.point), shown.row(asset.data.body_mass)
        velocity = (point - last[1]) / dt if dt and last and last[0] == grab.body else 0.0
        stiffness = STIFFNESS * masses[int(asset.is_fixed_base) :].sum()
        force = np.nan_to_num(stiffness * (grab.target - point) - DAMPING * masses[body] * velocity)
        force *= min(1.0, stiffness * LONGEST / max(float(np.linalg.norm(force)), 1e-9))
        place = asset.data.allocate_external_wrenches()[1].torch[shown.index, body, :3]
        before = place.clone()
        self._written, self._last = (place, before, place.add_(place.new_tensor(force)).clone()), (grab.body, point)
        return float(np.linalg.norm(force))

    def release(self) -> None:
        """Take the force back, unless a reset or the task has already replaced it."""
        if self._written:
            place, before, written = self._written
            place.copy_(torch.where((place == written).all(), before, place))
        self._written = self._last = None
