"""What the generated step is given when it runs, besides the lead robot's state and drives."""

import warp as wp

from isogym.assets import ArticulationState, MechanismState
from isogym.backends.fused.detection import Meetings


@wp.struct
class PartnerSums:
    """A robot's `pair_forces`, `pair_frictions` and `pair_points`."""

    forces: wp.array3d[wp.vec3]
    frictions: wp.array3d[wp.vec3]
    points: wp.array3d[wp.vec4]


@wp.struct
class StepArguments:
    dt: float
    iterations: int
    tolerance: float
    bounce_threshold: float
    inverse_impratio: float
    ground_height: float
    ground_friction: float
    ground_restitution: float
    int_constants: wp.array[int]
    float_constants: wp.array[float]
    far_memory: wp.array2d[float]
    overflows: wp.array[int]
    robots: wp.array[ArticulationState]
    partners: wp.array[PartnerSums]
    mechanisms: wp.array[MechanismState]
    """One, or none. So a scene without any passes few bytes for them."""
    ground: Meetings
    pairs: Meetings

    carried: wp.array2d[float]
    """What a step takes from the last one, as `Carried` lays it out."""
    last_count: wp.array[int]
    """Of the listed contacts."""
    last_keys: wp.array2d[int]
    last_impulses: wp.array3d[float]


@wp.func(inline=True)
def forget_last_step(env: int, step: StepArguments, first: int, end: int) -> None:
    """For the robot with these columns of `carried`."""
    for column in range(first, end):
        step.carried[env, column] = 0.0
    if step.last_count.shape[0] > 0:
        step.last_count[env] = 0
