"""What the generated step reads at run time, besides the articulation's own buffers."""

import warp as wp

from isogym.usd import Compliance


@wp.struct
class SolverState:
    dt: float
    iterations: int
    tolerance: float
    bounce_threshold: float
    inverse_impratio: float
    contact_row: wp.vec3
    limit_row: wp.vec3
    rigid_row: wp.vec3
    ground_height: float
    ground_friction: float
    ground_restitution: float
    contact_weights: wp.array[float]
    warm_start: wp.array2d[float]
    """The last step's impulses."""


def row_coefficients(compliance: Compliance, dt: float) -> wp.vec3:
    """Damping, stiffness and softness of a compliant row, for a step of `dt`.

    The row's impulse λ ≥ 0 solves `Δv + damping v + stiffness gap + softness w λ = 0`, where w is the inverse mass
    along it. This is MuJoCo's soft constraint at constant impedance, written for velocities.
    """
    impedance, time_constant = compliance.impedance, max(compliance.time_constant, 2 * dt)
    damping = 2 * dt / (impedance * time_constant)
    stiffness = dt / (impedance * (time_constant * compliance.damping_ratio) ** 2)
    return wp.vec3(damping, stiffness, (1 - impedance) / impedance)


@wp.func(inline=True)
def clear_warm_start(env: int, solver: SolverState) -> None:
    for index in range(solver.warm_start.shape[1]):
        solver.warm_start[env, index] = 0.0
