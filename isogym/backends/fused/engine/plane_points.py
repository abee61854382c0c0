"""The points at which a link's shapes may touch a ground plane."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, constant
from isogym.backends.fused.engine.kinematics import Link
from isogym.backends.fused.engine.tracer import Scalar, maximum, rsqrt, select
from isogym.usd import Shape


@dataclass(frozen=True)
class Candidate:
    arm: np.ndarray
    """From the point of the link's frame to the centre of a sphere."""
    radius: float = 0.0
    applies: Scalar | None = None


def candidates(link: Link, shape: Shape) -> Iterator[Candidate]:
    def arm(*point: float) -> np.ndarray:
        return link.arm((shape.pose @ [*point, 1])[:3])

    match shape.kind:
        case "sphere":
            yield Candidate(arm(0, 0, 0), shape.size[0])
        case "capsule":
            yield from (Candidate(arm(0, 0, end * shape.size[1]), shape.size[0]) for end in (-1, 1))
        case "box":
            yield from (Candidate(arm(*corner)) for corner in itertools.product(*[(-h, h) for h in shape.size]))
        case "cylinder":
            yield from _cylinder(arm(0, 0, 0), link.rotation @ constant(shape.pose[:3, :3]), *shape.size)


def _cylinder(centre: np.ndarray, rotation: np.ndarray, radius: float, half_length: float) -> Iterator[Candidate]:
    """The lowest point of each rim, on which it rolls; and four points of the lower rim, on which it stands."""
    axis = rotation[:, 2]
    downhill = axis * axis[2] - AXES[2]
    # On a level cap no point is lowest, and this one glides to the cap's centre.
    lowest = downhill * (radius * rsqrt(maximum(downhill @ downhill, 1e-6)))
    yield from (Candidate(centre + axis * (end * half_length) + lowest) for end in (-1, 1))
    lower_cap = centre + axis * select(axis[2] > 0.0, -half_length, half_length)
    stands = axis[2] * axis[2] > 0.5  # rolling over these points would be bumpy
    for spoke, side in itertools.product(rotation.T[:2], (-radius, radius)):
        yield Candidate(lower_cap + spoke * side, applies=stands)
