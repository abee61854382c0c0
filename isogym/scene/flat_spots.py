"""Level places on a patch of terrain, as for goals or starts."""

import numpy as np

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_non_negative, require_range
from isogym.errors import ConfigError

_EVERYWHERE = (-1e6, 1e6)
_POINTS_A_RING, _TRIES_A_ROUND, _ROUNDS = 9, 1024, 200


@configclass
class FlatPatchSamplingCfg:
    """Level spots to find on each patch, as for starts or goals. A spot counts if rings around it are level enough."""

    num_patches: int = MISSING
    """How many spots to find."""
    patch_radius: float | list[float] = MISSING
    """The radius of the ring, or of each of several, m."""
    x_range: tuple[float, float] = _EVERYWHERE
    """Where a spot may lie along X, from the patch's origin, m."""
    y_range: tuple[float, float] = _EVERYWHERE
    """Where a spot may lie along Y, from the patch's origin, m."""
    z_range: tuple[float, float] = _EVERYWHERE
    """The heights that its rings may have, from the patch's origin, m."""
    max_height_diff: float = MISSING
    """The most that the ground's height may vary on its rings, m."""

    def check(self) -> None:
        require_count(num_patches=self.num_patches)
        require_non_negative(patch_radius=float(np.min(self.patch_radius)), max_height_diff=self.max_height_diff)
        require_range(x_range=self.x_range, y_range=self.y_range, z_range=self.z_range)

    def sample(self, corners: np.ndarray, cell_size: float, origin: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """`[num_patches, 3]` spots on a patch with these `corners`.

        Like `origin`, they are measured from its middle.
        """
        half = np.multiply(corners.shape[:2], cell_size / 2)
        low, high = (np.transpose([self.x_range, self.y_range]) + origin[:2]).clip(-half, half)
        angles = np.linspace(0, 2 * np.pi, _POINTS_A_RING, endpoint=False)
        rings = np.multiply.outer(np.ravel(self.patch_radius), np.stack([np.cos(angles), np.sin(angles)], axis=1))
        found = np.zeros((0, 3))
        for _ in range(_ROUNDS):
            places = rng.uniform(low, high, (max(_TRIES_A_ROUND, self.num_patches), 2))
            around = places[:, None] + rings.reshape(-1, 2)
            rise = heights_at(corners, (around + half) / cell_size) - origin[2]
            fits = (np.abs(around) <= half).all((1, 2)) & (np.ptp(rise, axis=1) <= self.max_height_diff)
            fits &= (self.z_range[0] <= rise.min(1)) & (rise.max(1) <= self.z_range[1])
            found = np.vstack(
                [found, np.column_stack([places, heights_at(corners, (places + half) / cell_size)])[fits]]
            )
            if len(found) >= self.num_patches:
                return found[: self.num_patches]
        raise ConfigError(
            f"Only {len(found)} of {self.num_patches} flat patches were found. "
            "Raise max_height_diff, or lower patch_radius."
        )


def heights_at(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The heights of a `HeightField`'s cells at `[..., 2]` points, which are counted in cells from its first corner."""
    cells = np.floor(points).astype(int).clip(0, np.subtract(corners.shape[:2], 1))
    first, along, across, last = np.moveaxis(corners[cells[..., 0], cells[..., 1]], -1, 0)
    x, y = np.moveaxis(points - cells, -1, 0)
    return first + np.where(
        x >= y, x * (along - first) + y * (last - along), x * (last - across) + y * (across - first)
    )
