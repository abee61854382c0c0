"""Helpers for per-env Warp functions."""

import warp as wp

__all__ = [
    "RandomStream",
    "normal",
    "quat_from_rotation_vector",
    "rotation_vector_from_quat",
    "scale_transform",
    "uniform",
    "uniform_index",
    "wrap_to_pi",
    "yaw_of",
    "yaw_quat",
]


@wp.struct
class RandomStream:
    """Each env's random numbers, for `uniform` and `normal`. A Warp term gets it as `rng`.

    It is counter-based: a number depends on the seed, the env and how many that env has drawn, and on nothing else.
    """

    key: wp.array[wp.int64]
    """`[env]`: made from the seed and the env's index. It moves with a snapshot."""
    draws: wp.array[wp.int64]
    """`[env]`: how many numbers it has drawn."""


@wp.func
def _scramble(x: wp.uint64) -> wp.uint64:
    # The output function of SplitMix64 (Steele, Lea and Flood, 2014).
    x = (x ^ (x >> wp.uint64(30))) * wp.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> wp.uint64(27))) * wp.uint64(0x94D049BB133111EB)
    return x ^ (x >> wp.uint64(31))


@wp.func(inline=True)
def reserve_draws(env: int, rng: RandomStream, count: int) -> wp.uint64:
    """Sets aside the env's next `count` numbers, for `reserved_uniform`. This is quicker than drawing each."""
    drawn = rng.draws[env]
    rng.draws[env] = drawn + wp.int64(count)
    return _scramble(wp.uint64(rng.key[env])) + wp.uint64(drawn) * wp.uint64(0x9E3779B97F4A7C15)


@wp.func(inline=True)
def reserved_uniform(reserved: wp.uint64, index: int, bounds: wp.vec2) -> float:
    """Number `index` of those that `reserve_draws` set aside, between two bounds."""
    bits = _scramble(reserved + wp.uint64(index + 1) * wp.uint64(0x9E3779B97F4A7C15))
    return wp.lerp(bounds[0], bounds[1], float(wp.int32(bits >> wp.uint64(40))) / 16777216.0)


@wp.func(inline=True)
def reserved_normal(reserved: wp.uint64, index: int, mean_and_std: wp.vec2) -> float:
    """Normal number `index`, by Box and Muller. Each takes two of the reserved draws."""
    radius = wp.sqrt(-2.0 * wp.log(reserved_uniform(reserved, 2 * index, wp.vec2(1.0, 0.0))))
    angle = reserved_uniform(reserved, 2 * index + 1, wp.vec2(0.0, wp.tau))
    return mean_and_std[0] + mean_and_std[1] * radius * wp.cos(angle)


@wp.func(inline=True)
def uniform(env: int, rng: RandomStream, bounds: wp.vec2) -> float:
    """The env's next random number, uniform between two bounds."""
    return reserved_uniform(reserve_draws(env, rng, 1), 0, bounds)


@wp.func(inline=True)
def uniform_index(env: int, rng: RandomStream, count: int) -> int:
    """The env's next random whole number, from 0 to `count - 1`."""
    return wp.min(int(uniform(env, rng, wp.vec2(0.0, float(count)))), count - 1)  # rounding can reach the bound


@wp.func(inline=True)
def normal(env: int, rng: RandomStream, mean: float, std: float) -> float:
    """The env's next random number from a normal distribution."""
    return reserved_normal(reserve_draws(env, rng, 2), 0, wp.vec2(mean, std))


@wp.func(inline=True)
def xyz(vector: wp.vec4) -> wp.vec3:
    return wp.vec3(vector[0], vector[1], vector[2])


@wp.func
def yaw_of(orientation: wp.quat) -> float:
    """The angle about Z from the parent's X axis to this orientation's, within ±π, rad."""
    forward = wp.quat_rotate(orientation, wp.vec3(1.0, 0.0, 0.0))
    return wp.atan2(forward[1], forward[0])


@wp.func
def yaw_quat(orientation: wp.quat) -> wp.quat:
    """The rotation about Z that has the same yaw, with no roll or pitch."""
    return wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), yaw_of(orientation))


@wp.func
def quat_from_rotation_vector(rotation: wp.vec3) -> wp.quat:
    """The rotation about a vector, by its length in radians."""
    return wp.quat_from_axis_angle(wp.normalize(rotation), wp.length(rotation))


@wp.func
def rotation_vector_from_quat(quat: wp.quat) -> wp.vec3:
    """A rotation's axis times its angle in radians, the shorter way round."""
    axis = wp.vec3(quat[0], quat[1], quat[2]) * wp.sign(quat[3])
    return wp.normalize(axis) * 2.0 * wp.atan2(wp.length(axis), wp.abs(quat[3]))


@wp.func(inline=True)
def pose_from_xyz_rpy(values: wp.spatial_vector) -> wp.transform:
    return wp.transform(wp.spatial_top(values), wp.quat_rpy(values[3], values[4], values[5]))


@wp.func
def wrap_to_pi(angle: float) -> float:
    """The same angle within ±π, rad."""
    return angle - wp.tau * wp.rint(angle / wp.tau)


@wp.func
def scale_transform(x: float, bounds: wp.vec2) -> float:
    """Maps `x` linearly from between two bounds onto [-1, 1]."""
    return wp.div_approx(2.0 * x - bounds[0] - bounds[1], bounds[1] - bounds[0])  # an exact one branches on a GPU


@wp.func(inline=True)
def scaled(pose: wp.transform, scale: float) -> wp.transform:
    """Where a frame lies once its parent is scaled."""
    return wp.transform(pose.p * scale, pose.q)
