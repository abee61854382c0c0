"""A clip: a robot's pose at each of some times."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp


@dataclass(frozen=True)
class Clip:
    """A motion called `name`: two or more frames, in SI units, over a floor at z = 0."""

    name: str
    times: np.ndarray
    """`[T]`, rising."""
    root_pos: np.ndarray
    """`[T, 3]`, of the root link's origin."""
    root_quat: np.ndarray
    """`[T, 4]`, xyzw."""
    joint_pos: np.ndarray
    """`[T, J]`, in the order of the skeleton's `joint_names`."""

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return float(self.times[-1] - self.times[0])

    def resampled(self, period: float) -> Self:
        """With a frame every `period` seconds, by linear and spherical interpolation."""
        times, own = period * np.arange(int(self.duration / period + 1e-3) + 1), self.times - self.times[0]
        within = times.clip(max=own[-1])
        root_pos, joint_pos = (make_interp_spline(own, each, k=1)(within) for each in (self.root_pos, self.joint_pos))
        root_quat = Slerp(own, Rotation.from_quat(self.root_quat))(within).as_quat()
        return type(self)(self.name, times, root_pos, root_quat, joint_pos)

    def joint_vel(self) -> np.ndarray:
        """`[T, J]`, by central differences."""
        return np.gradient(self.joint_pos, self.times, axis=0)

    def root_velocity(self) -> np.ndarray:
        """`[T, 6]`, by central differences: the origin's velocity and then the spin, in the world's axes."""
        frames, turns = np.arange(len(self.times)), Rotation.from_quat(self.root_quat)
        before, after = (frames - 1).clip(min=0), (frames + 1).clip(max=frames[-1])
        changes = [self.root_pos[after] - self.root_pos[before], (turns[after] * turns[before].inv()).as_rotvec()]
        return np.hstack(changes) / (self.times[after] - self.times[before])[:, None]
