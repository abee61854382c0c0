"""Markers from inside a Warp function."""

from collections.abc import Callable, Iterator

import numpy as np
import warp as wp

from isogym.errors import ConfigError
from isogym.rendering.markers.marks import Marks
from isogym.sim import SimulationContext
from isogym.sim.arrays import struct_fields

SLOTS = 32
_EMPTY, _ARROW, _FRAME, _POINT, _NO_SUCH_SLOT = range(5)


@wp.struct
class MarkerPen:
    """What a Warp term's parameter `markers` is. Each env has 32 slots, which all its terms share.

    A slot shows what was last drawn in it, in the env's frame. Its arrays are empty while nobody watches.
    """

    kinds: wp.array2d[int]
    """`[env, slot]`: the kind of marker that it holds."""
    poses: wp.array2d[wp.transform]
    """`[env, slot]`: the marker's pose in the env's frame."""
    vectors: wp.array2d[wp.vec3]
    """An arrow's own, or else the size in its first number."""
    colors: wp.array2d[wp.vec3]
    """`[env, slot]`: its RGB, from 0 to 1."""


@wp.func(inline=True)
def _draw(env: int, pen: MarkerPen, slot: int, kind: int, pose: wp.transform, vector: wp.vec3, color: wp.vec3) -> None:
    if pen.kinds.shape[0] > 0:
        place = wp.clamp(slot, 0, SLOTS - 1)
        pen.kinds[env, place] = wp.where(place == slot, kind, _NO_SUCH_SLOT)
        pen.poses[env, place] = pose
        pen.vectors[env, place] = vector
        pen.colors[env, place] = color


@wp.func(inline=True)
def draw_arrow(env: int, markers: MarkerPen, slot: int, start: wp.vec3, vector: wp.vec3, color: wp.vec3) -> None:
    """Show an arrow from `start` to `start + vector`, in metres. `color` is RGB from 0 to 1."""
    _draw(env, markers, slot, _ARROW, wp.transform(start, wp.quat_identity()), vector, color)


@wp.func(inline=True)
def draw_frame(env: int, markers: MarkerPen, slot: int, pose: wp.transform, length: float) -> None:
    """Show a pose's three axes, each `length` metres long."""
    _draw(env, markers, slot, _FRAME, pose, wp.vec3(length), wp.vec3())


@wp.func(inline=True)
def draw_point(env: int, markers: MarkerPen, slot: int, position: wp.vec3, radius: float, color: wp.vec3) -> None:
    """Show a ball, in metres. `color` is RGB from 0 to 1."""
    _draw(env, markers, slot, _POINT, wp.transform(position, wp.quat_identity()), wp.vec3(radius), color)


@wp.func(inline=True)
def erase_marker(env: int, markers: MarkerPen, slot: int) -> None:
    """Show nothing in this slot."""
    _draw(env, markers, slot, _EMPTY, wp.transform_identity(), wp.vec3(), wp.vec3())


def new_pen(sim: SimulationContext, has_slots: bool) -> MarkerPen:
    pen = MarkerPen()
    for name, kind in struct_fields(MarkerPen).items() if has_slots else ():
        setattr(pen, name, sim.zeros(SLOTS, dtype=kind.dtype).warp)
    return pen


def pen_marks(pen: MarkerPen, row: Callable[[wp.array], np.ndarray], origin: np.ndarray) -> Iterator[Marks]:
    """One env's, in the world. `row` reads that env's part of an array."""
    kinds, poses, vectors, colors = map(row, (pen.kinds, pen.poses, pen.vectors, pen.colors))
    if _NO_SUCH_SLOT in kinds:
        raise ConfigError(f"A marker's slot must be from 0 to {SLOTS - 1}.")
    poses[:, :3] += origin
    arrows, frames, points = (kinds == each for each in (_ARROW, _FRAME, _POINT))
    yield Marks.arrows(poses[arrows, :3], vectors[arrows], colors[arrows])
    yield Marks.frames((0, 0, 0, 0, 0, 0, 1), 1.0).placed(poses[frames], vectors[frames])
    yield Marks.shapes("sphere", poses[points], vectors[points], colors[points])
