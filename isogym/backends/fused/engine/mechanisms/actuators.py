"""An actuator's force, from its control, its activation, and the length and velocity of its line."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from isogym.backends.fused.engine.mechanisms import muscles
from isogym.backends.fused.engine.mechanisms.layout import Layout
from isogym.backends.fused.engine.stages import Stages
from isogym.backends.fused.engine.tables import Lists
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import (
    Records,
    Value,
    Variable,
    clamp,
    nearest_integer,
    negation,
    reciprocal,
    select,
    variables,
)
from isogym.model import Actuator, JointTransmission, SiteTransmission, SliderCrank, TendonTransmission


class _Row(NamedTuple):
    """One actuator's constants. `column` is its place in the scene's arrays."""

    column: int
    gear: float
    """Its length over its line's."""
    gain: np.ndarray
    bias: np.ndarray
    """Both are affine in the length and the velocity."""
    control_range: np.ndarray
    force_range: np.ndarray
    period: float
    """The length of a whole turn, for a servo whose length is the angle of a rotation. Otherwise zero."""
    active_muscle: np.ndarray
    passive_muscle: np.ndarray
    has_active_muscle: bool
    has_passive_muscle: bool
    activation: int
    """Its column, or -1."""
    activation_range: np.ndarray
    leak: float
    per_time: float
    """The activation's rate is `(control - leak * activation) * per_time`."""
    step_share: float
    """The share of an Euler step that an exact filter takes: (1 - exp(-h / τ)) / (h / τ). Otherwise 1."""
    has_muscle_dynamics: bool
    muscle_times: np.ndarray
    acts_early: bool
    is_enabled: bool


def _row(layout: Layout, column: int, activation: int) -> _Row:
    own = layout.actuators[column]
    gain, bias, times = own.gain_parameters, own.bias_parameters, own.dynamics_parameters
    is_filter, time = own.dynamics in ("filter", "filterexact"), max(times[0], 1e-15)
    steps, turning = layout.island.dt / time, _turning_gear(layout, own)
    is_geared = isinstance(own.transmission, JointTransmission | TendonTransmission | SliderCrank) and turning is None
    is_servo = (own.gain, own.bias, gain[0]) == ("fixed", "affine", -bias[1]) and own.dynamics in ("none", "integrator")
    return _Row(
        column,
        float(own.gear[0]) if is_geared else 1.0,
        np.array({"fixed": (gain[0], 0, 0), "affine": gain[:3]}.get(own.gain, (0, 0, 0)), float),
        np.array(bias[:3] if own.bias == "affine" else (0, 0, 0), float),
        np.array(own.control_range, float),
        np.array(own.force_range, float),
        math.tau * math.hypot(*turning) if turning and is_servo else 0.0,
        muscles.muscle_constants(own, gain) if own.gain == "muscle" else np.ones(8),
        muscles.muscle_constants(own, bias) if own.bias == "muscle" else np.ones(8),
        own.gain == "muscle",
        own.bias == "muscle",
        -1 if own.dynamics == "none" else activation,
        np.array(own.activation_range, float),
        float(is_filter),
        1 / time if is_filter else 1.0,
        -math.expm1(-steps) / steps if own.dynamics == "filterexact" else 1.0,
        own.dynamics == "muscle",
        np.array(times[:3], float),
        own.acts_early,
        own.enabled,
    )


def _turning_gear(layout: Layout, actuator: Actuator) -> tuple[float, ...] | None:
    """The part of its gear that multiplies a rotation vector, if that is all of its gear."""
    match actuator.transmission:
        case JointTransmission(path) if layout.island.joints[layout.joint(path)].part.kind == "ball":
            return tuple(actuator.gear[:3])
        case SiteTransmission(_, reference) if reference and not any(actuator.gear[:3]):
            return tuple(actuator.gear[3:])
    return None


class Actuators:
    def __init__(self, trace: Trace, layout: Layout, stages: Stages) -> None:
        self._trace, self._stages, every = trace, stages, layout.island.scene.actuators
        activations = [0, *itertools.accumulate(each.dynamics != "none" for each in every)]
        rows = [[_row(layout, each, activations[each]) for each in line.actuators] for line in layout.lines]
        self._rows, self._has_activations = Lists(trace, rows), any(row.activation >= 0 for own in rows for row in own)
        self._wanted = Records(trace.code, len(every), 16, force=float, slope=float)
        self._stage_column = stages.take(activations[-1])

    def along(self, line: Value, length: Value, velocity: Value, bounds: np.ndarray) -> tuple[Value, Value]:
        """The force of a line's actuators, and how it falls with the line's velocity. `bounds` are on their sum."""
        code, wanted = self._trace.code, Variable(self._trace.code)
        for row in self._rows.of(line):
            own = self._wanted[row.column]
            own.force, own.slope = self._force(row, length * row.gear, velocity * row.gear)
            wanted.add(own.force)
        total, sums = wanted.get(), variables(code, [0.0, 0.0])
        is_bounded = select(bounds[0] > -math.inf, total < bounds[0], False)
        is_bounded = is_bounded | select(bounds[1] < math.inf, total > bounds[1], False)
        share = select(is_bounded & (abs(total) > 0.0), clamp(total, *bounds) * reciprocal(total), 1.0)
        for row in self._rows.of(line):
            own, (least, most) = self._wanted[row.column], row.force_range
            force = select(row.is_enabled, clamp(own.force * share, least, most), 0.0)
            slope = select(row.is_enabled & (force > least) & (force < most) & negation(is_bounded), own.slope, 0.0)
            self._trace.mechanisms("actuator_force").at(row.column).set(force)
            sums.add([force * row.gear, -slope * (row.gear * row.gear)])
        force, damping = sums.get()
        return force, damping

    def _force(self, row: _Row, length: Value, velocity: Value) -> tuple[Value, Value]:
        """`gain * (activation or control) + bias` before the force range, and its slope with the velocity."""
        code = self._trace.code
        given = Variable(code, clamp(self._trace.mechanisms("ctrl").value(row.column), *row.control_range), "float")
        if self._has_activations:
            with code.when(row.activation >= 0):
                given.set(self._activate(row, given.get()))
        drive = given.get()
        # A servo on a rotation takes the shorter way round to its target.
        turns = nearest_integer((drive - length) * reciprocal(select(row.period > 0.0, row.period, 1.0)))
        drive = drive - turns * row.period
        gain = variables(code, [row.gain @ [1.0, length, velocity], row.gain[2]])
        bias = Variable(code, row.bias @ [1.0, length, velocity], "float")
        with code.when(row.has_active_muscle):
            gain.set(muscles.active_force(row.active_muscle, length, velocity))
        with code.when(row.has_passive_muscle):
            bias.set(muscles.passive_force(row.passive_muscle, length))
        force, slope = gain.get() * drive
        return force + bias.get(), slope + row.bias[2]

    def _activate(self, row: _Row, control: Value) -> Value:
        """Advance its activation. Returns the one that makes this step's force."""
        trace, stages, activations = self._trace, self._stages, self._trace.mechanisms("activation")
        now, column = activations.value(row.activation), self._stage_column(row.activation)
        rate = Variable(trace.code, (control - now * row.leak) * row.per_time)
        with trace.code.when(row.has_muscle_dynamics):
            rate.set(muscles.activation_rate(row.muscle_times, control, now))
        change = select(row.is_enabled, rate.get() * trace.dt, 0.0)
        start, step = stages.advance(column, now, change)
        end = clamp(start + step * row.step_share, *row.activation_range)
        activations.at(row.activation).set(select(stages.is_last, end, start + step))
        return select(row.acts_early, clamp(now + change * row.step_share, *row.activation_range), now)
