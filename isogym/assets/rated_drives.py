"""Drives with more than `drives` has: a motor's own limits, other velocity rules, and what torch classes command.

They are apart so that a robot without them keeps its smaller kernel.
"""

import logging

import numpy as np
import warp as wp

from isogym.assets.actuators import ActuatorBaseCfg, DCMotorCfg, actuator_groups
from isogym.assets.drives import FADE, Motors, store_drive
from isogym.assets.state import ArticulationState
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import table
from isogym.usd import Joint

_FADE_ENDS = {"fade": 1.0, "cutoff": 1.0 + FADE, "ignore": 0.0}


@wp.struct
class RatedMotors:
    plain: Motors
    has_own_limits: wp.array[wp.bool]
    brakes: wp.array[wp.bool]
    """Whether a DC motor's line goes on past its velocity limit."""
    is_commanded: wp.array[wp.bool]
    """Whether a torch class drives the joint."""
    is_stabilized: wp.array[wp.bool]
    dt: float
    fade_end: wp.array[float]
    """The share of the joint's velocity limit at which its effort has faded out, or zero for never."""
    effort_limit: wp.array2d[float]
    velocity_limit: wp.array2d[float]
    commands: wp.array2d[wp.vec3]
    """An implicit class's three targets. An explicit one has its computed effort first, and its effort last."""


def make_rated_motors(
    sim: SimulationContext,
    joints: list[Joint],
    actuators: dict[str, ActuatorBaseCfg],
    plain: Motors,
    limits: tuple[ProxyArray, ProxyArray],
) -> RatedMotors:
    """`limits` are the motors' own, of effort and of velocity."""
    motors, fade_end = RatedMotors(), np.ones(len(joints))
    has_own_limits, brakes, is_commanded, is_stabilized = np.zeros((4, len(joints)), bool)
    for _, cfg, ids in actuator_groups(joints, actuators):
        has_own_limits[ids], is_commanded[ids] = cfg.separate_limits, cfg.class_type is not None
        brakes[ids] = getattr(cfg, "brakes_above_limit", False)
        is_stabilized[ids] = getattr(cfg, "stabilize", False)
        keeps_limit_itself = isinstance(cfg, DCMotorCfg) and not cfg.separate_limits
        fade_end[ids] = 0.0 if keeps_limit_itself else _FADE_ENDS[cfg.velocity_limit_mode]
    if is_stabilized.any() and (engine := sim.physics_manager).has_fixed_damping:
        logging.getLogger("isogym").warning(
            "%r cannot stabilize a drive. Give light links an armature.", engine.cfg.name
        )
        is_stabilized[:] = False
    flags = (table(each, bool, sim.device) for each in (has_own_limits, brakes, is_commanded, is_stabilized))
    motors.has_own_limits, motors.brakes, motors.is_commanded, motors.is_stabilized = flags
    motors.dt = sim.cfg.dt / getattr(sim.physics_manager.cfg, "num_substeps", 1)
    motors.plain, motors.fade_end = plain, table(fade_end, float, sim.device)
    motors.effort_limit, motors.velocity_limit = (each.warp for each in limits)
    if is_commanded.any():
        motors.commands = sim.zeros(len(joints), dtype=wp.vec3).warp
    return motors


@wp.func(inline=True)
def _targets(env: int, robot: ArticulationState, motors: RatedMotors, joint: int) -> wp.vec3:
    if motors.is_commanded[joint]:
        return motors.commands[env, joint]
    if motors.plain.steps.shape[0] > 0:
        step = wp.max(motors.plain.steps[env] - 1 - motors.plain.delay[env, motors.plain.delay_group[joint]], 0)
        return motors.plain.past_targets[env, step % motors.plain.past_targets.shape[1], joint]
    return wp.vec3(
        robot.joint_pos_target[env, joint], robot.joint_vel_target[env, joint], robot.joint_effort_target[env, joint]
    )


@wp.func(inline=True)
def _within_motor(env: int, robot: ArticulationState, motors: RatedMotors, joint: int, effort: float) -> float:
    is_own = motors.has_own_limits[joint]
    limit = wp.where(is_own, motors.effort_limit[env, joint], robot.joint_effort_limits[env, joint])
    top_speed = wp.where(is_own, motors.velocity_limit[env, joint], robot.joint_vel_limits[env, joint])
    stall, given = motors.plain.stall_effort[joint], float(effort)
    if stall > 0.0:
        lost = stall * wp.div_approx(robot.joint_vel[env, joint], wp.max(top_speed, 1e-9))
        least, most = -stall - lost, stall - lost
        if not motors.brakes[joint]:
            least, most = wp.min(least, 0.0), wp.max(most, 0.0)
        given = wp.clamp(effort, least, most)
    return wp.clamp(given, -limit, limit)


@wp.func(inline=True)
def _stabilized(env: int, robot: ArticulationState, motors: RatedMotors, joint: int, computed: float) -> wp.vec2:
    """An implicit drive's effort, and a damping with which no step passes the speed where that is zero."""
    speed, limit = robot.joint_vel[env, joint], robot.joint_effort_limits[env, joint]
    damping, of_armature = robot.joint_damping[env, joint], robot.joint_armature[env, joint] / motors.dt
    added = wp.max(robot.joint_stiffness[env, joint] * motors.dt - damping - of_armature, 0.0)
    wanted, slope = computed - added * speed, damping + added
    if wp.abs(wanted) >= limit:
        slope = wp.max(slope * limit / wp.max(wp.abs(wanted), 1e-9) - of_armature, 0.0)
    if motors.fade_end[joint] > 0.0:
        top_speed = wp.max(robot.joint_vel_limits[env, joint], 1e-6)
        room = wp.max(motors.fade_end[joint] * top_speed - speed * wp.sign(wanted), FADE * top_speed)
        slope = wp.max(slope, wp.min(wp.abs(wanted), limit) / room - of_armature)
    return wp.vec2(wanted, slope)


@wp.func(inline=True)
def rated_drive(env: int, robot: ArticulationState, motors: RatedMotors, joint: int) -> wp.vec3:
    """A drive's computed effort, applied effort and implicit damping."""
    targets, speed = _targets(env, robot, motors, joint), robot.joint_vel[env, joint]
    damping, limit = robot.joint_damping[env, joint], robot.joint_effort_limits[env, joint]
    spring = robot.joint_stiffness[env, joint] * (targets[0] - robot.joint_pos[env, joint])
    computed = spring + damping * (targets[1] - speed) + targets[2]
    applied, implicit_damping = float(computed), float(0.0)
    if motors.plain.is_implicit[joint]:
        implicit_damping = wp.where(wp.abs(computed) < limit, damping, 0.0)
        if motors.is_stabilized[joint]:
            stable = _stabilized(env, robot, motors, joint, computed)
            applied, implicit_damping = stable[0], stable[1]
    elif motors.is_commanded[joint]:
        computed, applied = targets[0], targets[2]
    else:
        applied = _within_motor(env, robot, motors, joint, computed)
    applied = wp.clamp(applied, -limit, limit)
    if motors.fade_end[joint] > 0.0:
        share_of_top = wp.div_approx(speed * wp.sign(applied), wp.max(robot.joint_vel_limits[env, joint], 1e-9))
        applied *= wp.clamp((motors.fade_end[joint] - share_of_top) * (1.0 / FADE), -1.0, 1.0)
    return wp.vec3(computed, applied, implicit_damping)


@wp.func(inline=True)
def update_rated_drives(env: int, robot: ArticulationState, motors: RatedMotors) -> None:
    for joint in range(robot.joint_pos.shape[1]):
        store_drive(env, robot, joint, rated_drive(env, robot, motors, joint))
