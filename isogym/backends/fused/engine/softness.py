"""MuJoCo's soft constraint, written for velocities.

MuJoCo asks a row with the velocity v and the violation x for the acceleration `-b v - k d x`, and lets it fall short by
`(1 - d) / d · W` for each unit of force. Here d is the impedance at this depth and W an inverse mass. With the deep
impedance D, the time constant T and the damping ratio ζ, `b = 2 / (D T)` and `k = 1 / (D T ζ)²`. Times the step h, that
is an equation for the impulse λ:

    Δv + damping v + stiffness x + softness W λ = 0,    damping = h b,  stiffness = h k d,  softness = (1 - d) / d.

The two terms in v and x are the row's bias, and `softness W` is its give. T is at least 2 h, or the step would be
unstable.
"""

from collections.abc import Sequence

from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Value, minimum, power, reciprocal, select
from isogym.model import Compliance, ContactSurface


class Softnesses:
    """A table of compliances. Their numbers are not compiled in."""

    def __init__(self, trace: Trace, compliances: Sequence[Compliance | ContactSurface]) -> None:
        rows, dt = [], trace.island.dt
        for each in compliances:
            deep, time_constant = each.deep_impedance or each.impedance, max(each.time_constant, 2 * dt)
            spring = 2 * dt / (deep * time_constant), dt / (deep * time_constant * each.damping_ratio) ** 2
            rows.append([*spring, each.impedance, deep - each.impedance, 1 / each.width, each.midpoint, each.power])
        self._rows, self._deepens = trace.table(rows, folds=False), any(row[3] for row in rows)

    def coefficients(self, index: Value, violation: Value) -> tuple[Value, Value, Value]:
        """The damping, stiffness and softness of one of the compliances, at this violation."""
        damping, stiffness, impedance, rise, per_width, midpoint, exponent = self._rows[index]
        if self._deepens:
            # Two powers that meet at the midpoint make an S from the first impedance to the deep one.
            depth = minimum(abs(violation) * per_width, 1.0)
            is_shallow = depth <= midpoint
            along, length = select(is_shallow, depth, 1.0 - depth), select(is_shallow, midpoint, 1.0 - midpoint)
            curve = length * power(along * reciprocal(length), exponent)
            impedance = impedance + rise * select(is_shallow, curve, 1.0 - curve)
        return damping, stiffness * impedance, (1.0 - impedance) * reciprocal(impedance)
