"""From joint targets to efforts, before each of an engine's steps."""

import numpy as np
import warp as wp

from isogym.assets.actuators import (
    ActuatorBaseCfg,
    DelayedPDActuatorCfg,
    IdealPDActuatorCfg,
    actuator_groups,
    configure_joints,
    saturation_efforts,
)
from isogym.assets.state import ArticulationState
from isogym.math.device import RandomStream, uniform
from isogym.sim import SimulationContext
from isogym.sim.arrays import table
from isogym.usd import Joint

FADE = 0.1
"""The share of the velocity limit over which a drive's effort fades to zero."""
LIGHT = 8.0
"""A saturated drive chatters where its damping times the step is this many times the inertia."""


@wp.struct
class Motors:
    """What the joints have besides implicit drives."""

    is_implicit: wp.array[wp.bool]
    stall_effort: wp.array[float]
    """Of a DC motor, and zero for the rest."""
    spring: wp.array[wp.vec2]
    """Stiffness and rest position."""
    delay_group: wp.array[int]
    delay_range: wp.array[wp.vec2]
    delay: wp.array2d[int]
    """`[env, group]`."""
    past_targets: wp.array3d[wp.vec3]
    """A ring, `[env, step, joint]`. It is empty without delays."""
    steps: wp.array[int]
    """Since the reset."""


def make_motors(sim: SimulationContext, joints: list[Joint], actuators: dict[str, ActuatorBaseCfg]) -> Motors:
    joints, motors = configure_joints(joints, actuators, as_motors=True), Motors()
    is_implicit, groups = np.ones(len(joints), bool), np.zeros(len(joints), int)
    stall = [effort or 0.0 for effort in saturation_efforts(joints, actuators)]
    delays = [(0, 0)]
    for _, cfg, ids in actuator_groups(joints, actuators):
        is_implicit[ids] = not isinstance(cfg, IdealPDActuatorCfg)
        if isinstance(cfg, DelayedPDActuatorCfg) and cfg.class_type is None:
            groups[ids] = len(delays)
            delays.append((cfg.min_delay, cfg.max_delay))
    motors.is_implicit, motors.stall_effort = table(is_implicit, bool, sim.device), table(stall, float, sim.device)
    motors.spring = table([(joint.spring_stiffness, joint.spring_rest) for joint in joints], wp.vec2, sim.device)
    if longest := max(most for _, most in delays):
        motors.delay_group, motors.delay_range = table(groups, int, sim.device), table(delays, wp.vec2, sim.device)
        motors.delay, motors.steps = sim.zeros(len(delays), dtype=wp.int32).warp, sim.zeros(dtype=wp.int32).warp
        motors.past_targets = sim.zeros(longest + 1, len(joints), dtype=wp.vec3).warp
    return motors


@wp.func(inline=True)
def _targets(env: int, robot: ArticulationState, joint: int) -> wp.vec3:
    return wp.vec3(
        robot.joint_pos_target[env, joint], robot.joint_vel_target[env, joint], robot.joint_effort_target[env, joint]
    )


@wp.func(inline=True)
def _drive_toward(env: int, robot: ArticulationState, joint: int, targets: wp.vec3) -> wp.vec3:
    """The PD law's effort, the effort within the limits, and the damping that the engine may take implicitly."""
    speed = robot.joint_vel[env, joint]
    damping = robot.joint_damping[env, joint]
    limit = robot.joint_effort_limits[env, joint]
    top_speed = robot.joint_vel_limits[env, joint]
    computed = (
        robot.joint_stiffness[env, joint] * (targets[0] - robot.joint_pos[env, joint])
        + damping * (targets[1] - speed)
        + targets[2]
    )
    applied = wp.clamp(computed, -limit, limit)
    share_of_top = wp.div_approx(speed * wp.sign(applied), wp.max(top_speed, 1e-9))
    applied *= wp.clamp((1.0 - share_of_top) * (1.0 / FADE), -1.0, 1.0)
    return wp.vec3(computed, applied, wp.where(wp.abs(computed) < limit, damping, 0.0))


@wp.func(inline=True)
def implicit_drive(env: int, robot: ArticulationState, motors: Motors, joint: int) -> wp.vec3:
    """A drive's computed effort, applied effort and implicit damping."""
    return _drive_toward(env, robot, joint, _targets(env, robot, joint))


@wp.func(inline=True)
def any_drive(env: int, robot: ArticulationState, motors: Motors, joint: int) -> wp.vec3:
    """As `implicit_drive`, but also for delayed targets, DC motors and explicit PDs."""
    targets = _targets(env, robot, joint)
    if motors.steps.shape[0] > 0:
        # Until an episode's first targets are old enough, they serve.
        step = wp.max(motors.steps[env] - 1 - motors.delay[env, motors.delay_group[joint]], 0)
        targets = motors.past_targets[env, step % motors.past_targets.shape[1], joint]
    drive = _drive_toward(env, robot, joint, targets)
    stall = motors.stall_effort[joint]
    if stall > 0.0:
        limit = robot.joint_effort_limits[env, joint]
        lost = stall * wp.div_approx(robot.joint_vel[env, joint], wp.max(robot.joint_vel_limits[env, joint], 1e-9))
        drive[1] = wp.clamp(wp.clamp(drive[0], -stall - lost, stall - lost), -limit, limit)
    return wp.vec3(drive[0], drive[1], wp.where(motors.is_implicit[joint], drive[2], 0.0))


@wp.func(inline=True)
def store_drive(env: int, robot: ArticulationState, joint: int, drive: wp.vec3) -> None:
    robot.computed_effort[env, joint] = drive[0]
    robot.applied_effort[env, joint] = drive[1]
    robot.implicit_damping[env, joint] = drive[2]


@wp.func(inline=True)
def update_drives(env: int, robot: ArticulationState, motors: Motors) -> None:
    for joint in range(robot.joint_pos.shape[1]):
        store_drive(env, robot, joint, any_drive(env, robot, motors, joint))


@wp.func(inline=True)
def joint_effort(env: int, robot: ArticulationState, motors: Motors, joint: int) -> float:
    """The effort of a joint's drive and its passive spring together."""
    spring = motors.spring[joint]
    return robot.applied_effort[env, joint] + spring[0] * (spring[1] - robot.joint_pos[env, joint])


@wp.func(inline=True)
def record_targets(env: int, robot: ArticulationState, motors: Motors) -> None:
    step = motors.steps[env]
    for joint in range(robot.joint_pos.shape[1]):
        motors.past_targets[env, step % motors.past_targets.shape[1], joint] = _targets(env, robot, joint)
    motors.steps[env] = step + 1


@wp.func(inline=True)
def draw_delays(env: int, motors: Motors, rng: RandomStream) -> None:
    motors.steps[env] = 0
    for group in range(1, motors.delay_range.shape[0]):
        bounds = motors.delay_range[group]
        motors.delay[env, group] = int(wp.min(uniform(env, rng, bounds + wp.vec2(0.0, 1.0)), bounds[1]))
