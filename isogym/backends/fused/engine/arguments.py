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
    """The settings and arrays that are not compiled in. The generated text reads them as `step.<field>`."""

    dt: float
    iterations: int
    tolerance: float
    bounce_threshold: float
    inverse_impratio: float
    ground_height: float
    ground_friction: float
    ground_restitution: float
    int_constants: wp.array[int]
    """With `float_constants`, the tables that were not folded into the code."""
    float_constants: wp.array[float]
    far_memory: wp.array2d[float]
    """`[env, float]`: room for the scratch records that do not fit in near memory."""
    overflows: wp.array[int]
    """Counts the contacts for which there was no room."""
    robots: wp.array[ArticulationState]
    partners: wp.array[PartnerSums]
    mechanisms: wp.array[MechanismState]
    """One item, or none, so that a scene without mechanisms passes few bytes for them."""
    ground: Meetings
    pairs: Meetings

    carried: wp.array2d[float]
    """What a step takes from the last one, as `Carried` lays it out."""
    last_count: wp.array[int]
    """`[env]`: how many listed contacts the last step had. Their keys and impulses follow, for the warm start."""
    last_keys: wp.array2d[int]
    last_impulses: wp.array3d[float]


@wp.func(inline=True)
def forget_last_step(env: int, step: StepArguments, first: int, end: int) -> None:
    """Clears the warm start of the robot with these columns of `carried`, and of the island's listed contacts."""
    for column in range(first, end):
        step.carried[env, column] = 0.0
    if step.last_count.shape[0] > 0:
        step.last_count[env] = 0
