"""Hides the shapes that an env does not have, where an entity is another file or shape in each."""

from collections.abc import Sequence

import warp as wp

from isogym.model import Shape
from isogym.sim.arrays import uploaded


def turn_table(shapes: Sequence[Shape], device: str) -> wp.array | None:
    """Each shape's `turn`, or None if all envs have them all."""
    return (
        uploaded([each.turn for each in shapes], wp.vec2i, device) if any(each.turn[1] > 1 for each in shapes) else None
    )


@wp.func(inline=True)
def hide_from_pairs(env: int, turns: wp.array[wp.vec2i], balls: wp.array2d[wp.vec4]) -> None:
    """A ball at no place meets no other."""
    for shape in range(turns.shape[0]):
        if env % turns[shape][1] != turns[shape][0]:
            balls[env, shape] = wp.vec4(wp.nan)


@wp.func(inline=True)
def hide_from_ground(env: int, turns: wp.array[wp.vec2i], hit_count: wp.array2d[int]) -> None:
    for shape in range(turns.shape[0]):
        if env % turns[shape][1] != turns[shape][0]:
            hit_count[env, shape] = 0
