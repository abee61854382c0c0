"""Combine modes on the device, where each is its place in `COMBINE_MODES`."""

from collections.abc import Iterable

import warp as wp

from isogym.model import COMBINE_MODES, LARGER, Ground, Shape, contact_modes

_AVERAGE, _MIN, _MULTIPLY = map(COMBINE_MODES.index, ("average", "min", "multiply"))


@wp.func(inline=True)
def combine(mode: int, first: float, second: float) -> float:
    """Any other number, as for a mode that neither surface names, takes the larger."""
    if mode == _AVERAGE:
        return 0.5 * (first + second)
    if mode == _MIN:
        return wp.min(first, second)
    if mode == _MULTIPLY:
        return first * second
    return wp.max(first, second)


@wp.func(inline=True)
def combine_materials(modes: wp.vec2i, first: wp.vec2, second: wp.vec2) -> wp.vec2:
    """Each holds friction, then restitution."""
    return wp.vec2(combine(modes[0], first[0], second[0]), combine(modes[1], first[1], second[1]))


def mode_table(pairs: Iterable[tuple[Shape, Shape | Ground]], device: str) -> wp.array | None:
    """A `vec2i` for each pair of surfaces, or None where they all take the larger values."""
    modes = [contact_modes(*both) for both in pairs]
    if all(each == LARGER for each in modes):
        return None
    return wp.array([[COMBINE_MODES.index(mode) for mode in each] for each in modes], wp.vec2i, device=device)
