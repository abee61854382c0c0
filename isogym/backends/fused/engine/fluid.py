"""MuJoCo's forces on a body in a fluid: on the box with the same mass and inertia, or on a file's ellipsoids."""

import functools
import math
from collections.abc import Callable
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from isogym.backends.fused.engine.algebra import (
    AXES,
    TINY,
    congruent,
    constant,
    cross,
    length,
    packed,
    sqrt,
    twist_at,
    unit,
    wrench_from,
)
from isogym.backends.fused.engine.island import Member
from isogym.backends.fused.engine.tables import Lists
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Cells, Value, maximum, reciprocal, vector
from isogym.model import Body, FluidShape

_NUDGE = 0.005
"""The share of a speed by which a difference changes it: about the cube root of float32's rounding."""
_Law = Callable[[np.ndarray], np.ndarray]
"""Of the twist through the fluid, in a shape's own axes: a wrench, or the 6x6 slopes at which that falls."""


class Ellipsoid(NamedTuple):
    pose: np.ndarray
    """3x4, in its body's frame."""
    flatness: np.ndarray
    """The square of the area across each axis, over the largest. So float32 holds even an insect's wing."""
    area: float
    """That largest."""
    diameter: float
    swept: np.ndarray
    """For each axis, the moment that resists a spin about it."""
    virtual: np.ndarray
    """Mass along each axis and inertia about it, for a unit density."""
    blunt: float
    slender: float
    kutta: float
    magnus: float
    """The coefficient, times the volume."""

    @classmethod
    def of(cls, shape: FluidShape) -> "Ellipsoid":
        radii, (blunt, slender, angular, kutta, magnus) = np.array(shape.radii), map(float, shape.coefficients)
        others, (_, middle, longest) = np.array([np.roll(radii, 1), np.roll(radii, -1)]), sorted(radii)
        areas, moments = math.pi * others.prod(0), 8 / 15 * math.pi * radii * others.max(0) ** 4
        swept = angular * moments + slender * (8 / 15 * math.pi * middle * longest**4 - moments)
        sizes = (areas / areas.max()) ** 2, float(areas.max()), float(2 * radii.mean()), swept
        virtual, volume = np.array([*shape.virtual_mass, *shape.virtual_inertia]), 4 / 3 * math.pi * float(radii.prod())
        return cls(constant(shape.pose[:3]), *sizes, virtual, blunt, slender, kutta, magnus * volume)


class Fluids:
    """Adds the fluid's wrench to each of these bodies, which it numbers by their places in the list."""

    def __init__(self, trace: Trace, bodies: list[Member[Body]]) -> None:
        island, self._trace = trace.island, trace
        fluids = [
            island.models[each.robot].fluid if each.part.mass and island.moves(each.frame) else None for each in bodies
        ]
        self.are_any, immersed = any(fluids), list(zip(fluids, (each.part for each in bodies), strict=True))
        # A body that is in none repeats another's numbers, so that they fold.
        stated = next(filter(None, fluids), None)
        self._fluids = trace.table(np.hstack(astuple(each or stated)) * 1.0 for each in fluids if stated)
        self._is_box = trace.table(bool(fluid) and not body.fluid_shapes for fluid, body in immersed)
        numbers = [island.first_body[each.robot] + each.index for each in bodies]
        self._axes = trace.table_by_env(lambda own: (constant(own.bodies[n].part.principal_axes()) for n in numbers))
        self._ellipsoids = Lists(
            trace, ([*map(Ellipsoid.of, body.fluid_shapes)] * bool(fluid) for fluid, body in immersed)
        )

    def add(
        self,
        body: Value,
        placed: np.ndarray,
        arm: np.ndarray,
        mass: Value,
        tensor: np.ndarray,
        twist: np.ndarray,
        wrench: Cells,
        damping: Cells,
    ) -> None:
        """To a body's `wrench`, about its centre of mass, and to its frame's `damping`, which is `split_slopes`.

        `placed` is its 3x4 pose, `arm` leads to that centre, and `twist` is its frame's, all at the frame's point.
        """
        density, viscosity, *wind = self._fluids[body]
        twist = twist - vector([*wind, 0.0, 0.0, 0.0])

        def add_at(point: np.ndarray, axes: np.ndarray, law: _Law, slopes: _Law) -> None:
            both = np.block([[axes, AXES * 0.0], [AXES * 0.0, axes]])
            own = twist_at(point, twist) @ both
            wrench.add(wrench_from(point - arm, both @ law(own)))
            if self._trace.island.damps_everything:
                to_frame = np.array([wrench_from(point, column) for column in both.T]).T
                damping.add(split_slopes(to_frame, slopes(own)))

        with self._trace.code.when(self._is_box[body]):
            axes = placed[:, :3] @ self._axes[body]
            moments = vector(axis @ tensor @ axis for axis in axes.T)
            viscous, blunt = _box_drags(density, viscosity, mass, moments)
            add_at(
                arm,
                axes,
                lambda own: -(viscous + blunt * abs(own)) * own,
                lambda own: np.diag(viscous + blunt * abs(own) * 2.0),
            )
        for shape in self._ellipsoids.of(body):
            pose = placed[:, :3] @ shape.pose
            law = functools.partial(on_ellipsoid, density, viscosity, shape)
            add_at(pose[:, 3] + placed[:, 3], pose[:, :3], law, functools.partial(_slopes_of, law))


def split_slopes(to_frame: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """`to_frame @ slopes @ to_frame.T` as its symmetric part, packed, and then the rest above the diagonal."""
    even, odd = (slopes + slopes.T) * 0.5, np.triu(slopes - slopes.T, 1) * 0.5
    odd = to_frame @ odd @ to_frame.T
    return vector([*packed(congruent(to_frame, even)), *(odd - odd.T)[np.triu_indices(6, 1)]])


def _viscous(diameter: Value, viscosity: Value) -> np.ndarray:
    """Stokes's drag on a sphere, for a unit of each part of its twist."""
    return vector([*[3.0] * 3, *[diameter * diameter] * 3]) * (math.pi * diameter * viscosity)


def _box_drags(density: Value, viscosity: Value, mass: Value, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The viscous and the quadratic drag coefficients of the box with this mass and these principal moments.

    Its side along X is `a = √(6 (Iy + Iz - Ix) / m)`, and likewise b and c. The quadratic coefficient is `density b c /
    2` for a velocity along X, and `density a (b⁴ + c⁴) / 64` for a spin about X. The viscous ones are those of a sphere
    whose diameter is the mean side.
    """
    squares = vector(maximum(moments.sum() - 2.0 * each, 1e-15) * (6.0 * reciprocal(mass + TINY)) for each in moments)
    sides, (ahead, behind), fourths = vector(map(sqrt, squares)), ([1, 2, 0], [2, 0, 1]), squares * squares
    blunt = vector([*(sides[ahead] * sides[behind] * 0.5), *(sides * (fourths[ahead] + fourths[behind]) * (1 / 64))])
    return _viscous(sides.sum() * (1 / 3), viscosity), blunt * density


def _slopes_of(law: _Law, twist: np.ndarray) -> np.ndarray:
    """The 6x6 slopes by which a law's wrench falls with the twist, by central differences."""
    steps = [_NUDGE * (length(part) + _NUDGE) for part in twist.reshape(2, 3) for _ in range(3)]
    columns = [
        (law(twist - axis * step) - law(twist + axis * step)) * (0.5 * reciprocal(step))
        for axis, step in zip(constant(np.eye(6)), steps, strict=True)
    ]
    return np.array(columns).T


def on_ellipsoid(density: Value, viscosity: Value, shape: Ellipsoid, twist: np.ndarray) -> np.ndarray:
    """The fluid's wrench on an ellipsoid with this twist, both in its own axes.

    It sums the added mass's Coriolis terms, Magnus's and Kutta's lift, and the viscous and quadratic drags. `shown` is
    the area that the ellipsoid turns toward the flow.
    """
    (velocity, spin), (momentum, whirl) = twist.reshape(2, 3), (shape.virtual * twist).reshape(2, 3)
    heading = unit(velocity)
    normal = shape.flatness * heading
    facing, square = normal @ heading, normal @ normal + TINY
    shown = shape.area * sqrt(square * reciprocal(facing + TINY))
    lift = cross(cross(normal, velocity), velocity) * (shape.kutta * shown * facing * reciprocal(square))
    force = cross(momentum, spin) + cross(spin, velocity) * shape.magnus + lift
    torque = cross(momentum, velocity) + cross(whirl, spin)
    linear = length(velocity) * (shape.blunt * shown + shape.slender * (shape.area - shown))
    drags = _viscous(shape.diameter, viscosity) + vector([linear] * 3 + [length(spin * shape.swept)] * 3) * density
    return vector([*force, *torque]) * density - drags * twist
