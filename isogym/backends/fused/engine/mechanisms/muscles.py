"""MuJoCo's muscle: a force that depends on length and velocity, and an activation that rises faster than it falls.

    force = -peak (activation · FL(length) · FV(velocity) + FP(length))

Lengths are in units of the muscle's best length, and velocities of its top speed. FL is a bell about 1. FV is 0 when it
shortens at top speed, 1 at rest, and levels off above that. FP is the passive force of a stretched muscle.
"""

import numpy as np

from isogym.backends.fused.ir import Value, clamp, maximum, minimum, reciprocal, select
from isogym.model import Actuator

_LEAST = 1e-15


def muscle_constants(actuator: Actuator, parameters: tuple[float, ...]) -> np.ndarray:
    """From the parameters of its gain or its bias, what `active_force` and `passive_force` take."""
    low, high, force, scale, shortest, longest, top_speed, passive_share, lengthening_share = parameters[:9]
    (least, most), peak = (
        actuator.length_range,
        force if force >= 0 else scale / max(actuator.unit_acceleration, _LEAST),
    )
    per_length = 1 / max((most - least) / max(high - low, _LEAST), _LEAST)
    rising, falling = (2 / max(each, _LEAST) for each in (1 - shortest, longest - 1))
    per_speed, spare = per_length / max(top_speed, _LEAST), max(lengthening_share - 1, _LEAST)
    return np.array([low - least * per_length, per_length, rising, falling, per_speed, spare, peak, passive_share])


def active_force(constants: np.ndarray, length: Value, velocity: Value) -> tuple[Value, Value]:
    """`-peak FL FV`, the force at full activation, and its slope with the velocity."""
    offset, per_length, rising, falling, per_speed, spare, peak, _ = constants
    stretch, speed = offset + length * per_length - 1.0, velocity * per_speed
    # A bell of four parabolas, whose argument is 1 at half its height and 2 at its feet.
    away = minimum(select(stretch < 0.0, -stretch * rising, stretch * falling), 2.0)
    force = -peak * select(away < 1.0, 1.0 - 0.5 * away * away, 0.5 * (2.0 - away) * (2.0 - away))
    shortening, lengthening = maximum(speed + 1.0, 0.0), maximum(1.0 - speed * reciprocal(spare), 0.0)
    share = select(speed <= 0.0, shortening * shortening, 1.0 + spare * (1.0 - lengthening * lengthening))
    return force * share, force * select(speed <= 0.0, shortening, lengthening) * (2.0 * per_speed)


def passive_force(constants: np.ndarray, length: Value) -> Value:
    """`-peak FP`. It is zero up to the best length, then a parabola, and then a straight line."""
    offset, per_length, _, falling, _, _, peak, share = constants
    away = maximum((offset + length * per_length - 1.0) * falling, 0.0)
    return -peak * share * select(away < 1.0, 0.5 * away * away, away - 0.5)


def activation_rate(parameters: np.ndarray, control: Value, activation: Value) -> Value:
    """`(control - activation) / τ`. τ blends from the falling time to the rising one by a quintic step."""
    rise, fall, smoothing = parameters
    excess, slowness = clamp(control, 0.0, 1.0) - activation, 0.5 + 1.5 * clamp(activation, 0.0, 1.0)
    along = clamp(excess * reciprocal(maximum(smoothing, _LEAST)) + 0.5, 0.0, 1.0)
    rising = along * along * along * (10.0 + along * (6.0 * along - 15.0))
    time_constant = rising * rise * slowness + (1.0 - rising) * fall * reciprocal(slowness)
    return excess * reciprocal(maximum(time_constant, _LEAST))
