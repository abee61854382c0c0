"""Helpers for per-env Warp functions."""

import warp as wp

__all__ = ["RandomStream", "scale_transform", "uniform", "wrap_to_pi"]


@wp.struct
class RandomStream:
    """Counter-based: a number depends on the seed, the env and how many that env has drawn, and on nothing else."""

    key: wp.array[wp.int64]
    """One element, made from the seed."""
    draws: wp.array[wp.int64]


@wp.func
def _scramble(x: wp.uint64) -> wp.uint64:
    # The output function of SplitMix64 (Steele, Lea and Flood, 2014).
    x = (x ^ (x >> wp.uint64(30))) * wp.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> wp.uint64(27))) * wp.uint64(0x94D049BB133111EB)
    return x ^ (x >> wp.uint64(31))


@wp.func(inline=True)
def uniform(env: int, rng: RandomStream, bounds: wp.vec2) -> float:
    """The env's next number, between two bounds."""
    draw = rng.draws[env] + wp.int64(1)
    rng.draws[env] = draw
    stream = _scramble(wp.uint64(rng.key[0]) + wp.uint64(env))
    bits = _scramble(stream + wp.uint64(draw) * wp.uint64(0x9E3779B97F4A7C15))
    return wp.lerp(bounds[0], bounds[1], float(wp.int32(bits >> wp.uint64(40))) / 16777216.0)


@wp.func
def wrap_to_pi(angle: float) -> float:
    return angle - wp.tau * wp.rint(angle / wp.tau)


@wp.func
def scale_transform(x: float, bounds: wp.vec2) -> float:
    """From between two bounds to [-1, 1]."""
    return (2.0 * x - bounds[0] - bounds[1]) / (bounds[1] - bounds[0])
