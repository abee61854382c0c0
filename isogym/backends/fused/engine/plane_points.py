"""The points at which a link's shapes may touch a ground plane."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, constant
from isogym.backends.fused.engine.kinematics import Link
from isogym.backends.fused.engine.tracer import Scalar, Value, maximum, rsqrt, select
from isogym.usd import Shape


@dataclass(frozen=True)
class Candidate:
    arm: np.ndarray
    """From the point of the link's frame to the centre of a sphere."""
    radius: Value = 0.0
    applies: Scalar | None = None


def candidates(link: Link, shape: Shape, scale: Value) -> Iterator[Candidate]:
    """Only a root link has a `scale` other than 1."""

    def arm(*point: float) -> np.ndarray:
        return link.arm((shape.pose @ [*point, 1])[:3]) * scale

    size = [scale * float(each) for each in shape.size]
    match shape.kind:
        case "sphere" | "capsule":
            yield from (Candidate(arm(*centre), size[0]) for centre in shape.corners())
        case "box":
            yield from (Candidate(arm(*corner)) for corner in shape.corners())
        case "cylinder":
            yield from _cylinder(arm(0, 0, 0), link.rotation @ constant(shape.pose[:3, :3]), *size)


def _cylinder(centre: np.ndarray, rotation: np.ndarray, radius: Value, half_length: Value) -> Iterator[Candidate]:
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
