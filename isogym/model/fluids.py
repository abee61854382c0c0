"""The medium that bodies move through, by MuJoCo's two models."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fluid:
    """Air or water. It drags each body as the box of equal inertia, unless the body has `fluid_shapes`."""

    density: float = 0.0
    """kg/m³."""
    viscosity: float = 0.0
    """Pa s."""
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The fluid's velocity in the env's frame, m/s."""


@dataclass
class FluidShape:
    """An ellipsoid that feels drag, lift and added mass."""

    pose: np.ndarray
    """4x4, in the body's frame."""
    radii: tuple[float, ...]
    """Its three semi-axes, m."""
    coefficients: tuple[float, ...]
    """The coefficients of blunt drag, slender drag, angular drag, Kutta lift and Magnus lift."""
    virtual_mass: tuple[float, ...]
    """Along each axis, for a unit density, m³."""
    virtual_inertia: tuple[float, ...]
    """About each axis, for a unit density, m⁵."""
