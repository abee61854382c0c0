"""The force along each line at the start of a step: of its actuators, and of a tendon's spring and damper."""

import warp as wp

from isogym.assets import MechanismState
from isogym.backends.physx.forces.coordinates import Coordinates
from isogym.backends.physx.forces.lines import Lines, exert


@wp.struct
class Motor:
    column: int
    gear: float
    """Its length over its line's."""
    gain: wp.vec3
    bias: wp.vec3
    """Both are affine in its length and its velocity."""
    control_range: wp.vec2
    force_range: wp.vec2
    period: float
    """Of a servo's length, where that is the angle of a rotation. Else zero."""
    activation: int
    """Its column, or -1."""
    activation_range: wp.vec2
    leak: float
    uptake: float
    """A step adds `(control - leak * activation) * uptake`."""
    acts_early: int


@wp.struct
class Law:
    first_motor: int
    end_motor: int
    bounds: wp.vec2
    """On the sum of their forces."""
    is_direct: int
    """Whether the line is one joint, whose own bounds then end its damping."""
    tendon: int
    """Its column, or -1."""
    stiffness: float
    slack: wp.vec2
    damping: float
    is_cable: int
    """Whether its spring and damper only pull."""


@wp.func(inline=True)
def _within(value: float, bounds: wp.vec2) -> float:
    return wp.clamp(value, bounds[0], bounds[1])


@wp.func(inline=True)
def _wanted(env: int, state: MechanismState, motor: Motor, length: float, velocity: float) -> wp.vec2:
    """Advances its activation. Returns its force before any bound, and that force's slope with the velocity."""
    drive = _within(state.ctrl[env, motor.column], motor.control_range)
    if motor.activation >= 0:
        now = state.activation[env, motor.activation]
        end = _within(now + (drive - motor.leak * now) * motor.uptake, motor.activation_range)
        drive = wp.where(motor.acts_early != 0, end, now)
        state.activation[env, motor.activation] = end
    if motor.period > 0.0:
        drive -= motor.period * wp.round((drive - length) / motor.period)
    law = motor.gain * drive + motor.bias
    return wp.vec2(wp.dot(law, wp.vec3(1.0, length, velocity)), law[2])


@wp.func(inline=True)
def _actuate(
    env: int, state: MechanismState, motors: wp.array[Motor], law: Law, length: float, velocity: float
) -> wp.vec2:
    """The force of a line's actuators, and its damping."""
    total, force, damping = float(0.0), float(0.0), float(0.0)
    for index in range(law.first_motor, law.end_motor):
        motor = motors[index]
        wanted = _wanted(env, state, motor, length * motor.gear, velocity * motor.gear)
        state.actuator_force[env, motor.column] = wanted[0]
        total += wanted[0]
        if wanted[0] > motor.force_range[0] and wanted[0] < motor.force_range[1]:
            damping -= wanted[1] * motor.gear * motor.gear
    share = float(1.0)
    if total != 0.0 and _within(total, law.bounds) != total:
        share = _within(total, law.bounds) / total
        damping = 0.0
    for index in range(law.first_motor, law.end_motor):
        motor = motors[index]
        own = _within(state.actuator_force[env, motor.column] * share, motor.force_range)
        state.actuator_force[env, motor.column] = own
        force += own * motor.gear
    return wp.vec2(force, damping)


@wp.func(inline=True)
def apply_laws(
    env: int, system: Coordinates, lines: Lines, laws: wp.array[Law], motors: wp.array[Motor], state: MechanismState
) -> None:
    for line in range(laws.shape[0]):
        law, length, velocity = laws[line], lines.length[env, line], lines.velocity[env, line]
        driven = _actuate(env, state, motors, law, length, velocity)
        spring, drag = (length - _within(length, law.slack)) * law.stiffness, velocity * law.damping
        share = float(1.0)
        if law.is_cable != 0:  # its tension stays between zero and three times the spring's
            reach = spring * wp.where(drag > 0.0, 2.0, 1.0)
            share = reach / wp.sqrt(reach * reach + drag * drag + 1e-30)
        exert(env, lines, line, driven[0], system.driven)
        exert(env, lines, line, -spring - drag * share, system.force)
        lines.damping[env, line] = wp.max(driven[1] + law.damping * share * share * share, 0.0)
        if law.tendon >= 0:
            state.tendon_length[env, law.tendon] = length
            state.tendon_velocity[env, law.tendon] = velocity
    for line in range(laws.shape[0]):
        if laws[line].is_direct != 0:
            joint = lines.column[lines.start[line]]
            if _within(system.driven[env, joint], system.bounds[joint]) != system.driven[env, joint]:
                lines.damping[env, line] = 0.0
    for column in range(system.driven.shape[1]):
        system.driven[env, column] = _within(system.driven[env, column], system.bounds[column])
        system.force[env, column] = system.force[env, column] + system.driven[env, column]
