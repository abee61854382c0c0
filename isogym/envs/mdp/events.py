"""Event terms. Parameters are drawn around the robot's nominal values, so that nothing accumulates.

`operation` is "add", "scale" or "abs": the draw is added to the nominal value, multiplies it, or replaces it.
`distribution` is "uniform" or "log_uniform", between two bounds, or "gaussian", with a mean and a deviation.
"""

import warp as wp

from isogym.assets import ArticulationState, DeformableState, restore_default_state
from isogym.assets.deformable_object import restore_default_nodes
from isogym.assets.state import NominalValues, nominal_body, nominal_joint
from isogym.envs.managers.parameters import CHOICES, AxisRanges
from isogym.math.device import RandomStream, normal, pose_from_xyz_rpy, uniform

__all__ = [
    "push_by_setting_velocity",
    "randomize_actuator_gains",
    "randomize_joint_parameters",
    "randomize_rigid_body_com",
    "randomize_rigid_body_mass",
    "randomize_rigid_body_material",
    "reset_joints_by_offset",
    "reset_joints_by_scale",
    "reset_nodal_state_uniform",
    "reset_root_state_uniform",
    "reset_scene_to_default",
]

ADD, SCALE, ABS = range(len(CHOICES["operation"]))
UNIFORM, LOG_UNIFORM, GAUSSIAN = range(len(CHOICES["distribution"]))
UNSET = wp.vec2(wp.inf, -wp.inf)
"""What a Warp term receives for a range that is None."""
_LEAST_MASS_SHARE = 1e-3


@wp.func(inline=True)
def draw_axes(env: int, rng: RandomStream, ranges: AxisRanges) -> wp.spatial_vector:
    """A uniform draw for each of x, y, z, roll, pitch and yaw."""
    draws = wp.spatial_vector()
    for axis in range(6):
        draws[axis] = uniform(env, rng, ranges[axis])
    return draws


@wp.func(inline=True)
def draw_from(env: int, rng: RandomStream, bounds: wp.vec2, distribution: int) -> float:
    """One number from a `distribution`. For a Gaussian, `bounds` is (mean, deviation)."""
    if distribution == LOG_UNIFORM:
        return wp.exp(uniform(env, rng, wp.vec2(wp.log(bounds[0]), wp.log(bounds[1]))))
    if distribution == GAUSSIAN:
        return normal(env, rng, bounds[0], bounds[1])
    return uniform(env, rng, bounds)


@wp.func(inline=True)
def apply_draw(nominal: float, draw: float, operation: int) -> float:
    """A nominal value, changed by a draw as `operation` says."""
    return wp.where(operation == ADD, nominal + draw, wp.where(operation == SCALE, nominal * draw, draw))


@wp.func
def _around(env: int, rng: RandomStream, nominal: float, bounds: wp.vec2, operation: int, distribution: int) -> float:
    """A nominal value, changed by one draw. As a mass or a gain, it is never negative."""
    return wp.max(apply_draw(nominal, draw_from(env, rng, bounds, distribution), operation), 0.0)


@wp.func(inline=True)
def reset_scene_to_default(env: int, robot: ArticulationState) -> None:
    """Puts a robot's root and joints into their default state.

    By default every reset begins with this, so it matters only at an interval, or after another event.
    """
    restore_default_state(env, robot)


@wp.func(inline=True)
def reset_root_state_uniform(
    env: int,
    robot: ArticulationState,
    rng: RandomStream,
    pose_range: AxisRanges,
    velocity_range: AxisRanges,
) -> None:
    """Puts the root at its default state on the env's origin, plus uniform draws.

    Each range is a dict of (lower, upper) by "x", "y", "z", "roll", "pitch" and "yaw", and a missing key is zero. The
    position, m, and the velocities, m/s and rad/s, are in world axes. The rotation, rad, is in the default pose's axes.
    """
    pose = robot.default_root_pose[env]
    offset = pose_from_xyz_rpy(draw_axes(env, rng, pose_range))
    robot.root_pose[env] = wp.transform(pose.p + robot.spawn_origin[env] + offset.p, pose.q * offset.q)
    robot.root_velocity[env] = robot.default_root_vel[env] + draw_axes(env, rng, velocity_range)


@wp.func(inline=True)
def reset_nodal_state_uniform(env: int, asset: DeformableState, rng: RandomStream, position_range: AxisRanges) -> None:
    """Puts a deformable at its default place, shifted by a draw from `position_range`: m, by "x", "y" and "z"."""
    restore_default_nodes(env, asset, wp.spatial_top(draw_axes(env, rng, position_range)))


@wp.func(inline=True)
def _set_joint(env: int, joint: int, robot: ArticulationState, state: wp.vec2, limits: wp.vec2) -> None:
    robot.joint_pos[env, joint] = wp.clamp(state[0], limits[0], limits[1])
    robot.joint_vel[env, joint] = wp.clamp(
        state[1], -robot.joint_vel_limits[env, joint], robot.joint_vel_limits[env, joint]
    )


@wp.func(inline=True)
def reset_joints_by_offset(
    env: int,
    joint: int,
    robot: ArticulationState,
    soft_joint_pos_limits: wp.array2d[wp.vec2],
    rng: RandomStream,
    position_range: wp.vec2,
    velocity_range: wp.vec2,
) -> None:
    """Sets a joint's position and velocity to their defaults plus uniform draws.

    The position is then clamped to the soft limits, and the velocity to its limit.
    """
    position = robot.default_joint_pos[env, joint] + uniform(env, rng, position_range)
    velocity = robot.default_joint_vel[env, joint] + uniform(env, rng, velocity_range)
    _set_joint(env, joint, robot, wp.vec2(position, velocity), soft_joint_pos_limits[env, joint])


@wp.func(inline=True)
def reset_joints_by_scale(
    env: int,
    joint: int,
    robot: ArticulationState,
    soft_joint_pos_limits: wp.array2d[wp.vec2],
    rng: RandomStream,
    position_range: wp.vec2,
    velocity_range: wp.vec2,
) -> None:
    """Sets a joint's position and velocity to their defaults times uniform draws.

    The position is then clamped to the soft limits, and the velocity to its limit.
    """
    position = robot.default_joint_pos[env, joint] * uniform(env, rng, position_range)
    velocity = robot.default_joint_vel[env, joint] * uniform(env, rng, velocity_range)
    _set_joint(env, joint, robot, wp.vec2(position, velocity), soft_joint_pos_limits[env, joint])


@wp.func(inline=True)
def push_by_setting_velocity(
    env: int,
    robot: ArticulationState,
    rng: RandomStream,
    velocity_range: AxisRanges,
) -> None:
    """Adds a uniform draw to the root's velocity, in world axes.

    `velocity_range` is a dict of (lower, upper) by "x", "y" and "z", m/s, and "roll", "pitch" and "yaw", rad/s.
    """
    robot.root_velocity[env] = robot.root_velocity[env] + draw_axes(env, rng, velocity_range)


@wp.func(inline=True)
def randomize_rigid_body_material(
    env: int,
    robot: ArticulationState,
    shape_ids: wp.array[int],
    rng: RandomStream,
    static_friction_range: wp.vec2 = UNSET,
    dynamic_friction_range: wp.vec2 = UNSET,
    restitution_range: wp.vec2 = UNSET,
    num_buckets: int = 0,
) -> None:
    """Draws one friction and one restitution for all the shapes of an env's selected bodies.

    A shape has a single friction, which comes from the dynamic range, or else from the static one. Without a range, a
    value stays as it is. `num_buckets` is accepted for ported tasks: every env has its own value.
    """
    bounds = wp.where(dynamic_friction_range[0] < wp.inf, dynamic_friction_range, static_friction_range)
    friction, restitution = uniform(env, rng, bounds), uniform(env, rng, restitution_range)
    for index in range(shape_ids.shape[0]):
        if bounds[0] < wp.inf:
            robot.shape_friction[env, shape_ids[index]] = wp.max(friction, 0.0)
        if restitution_range[0] < wp.inf:
            robot.shape_restitution[env, shape_ids[index]] = wp.clamp(restitution, 0.0, 1.0)


@wp.func(inline=True)
def randomize_rigid_body_mass(
    env: int,
    body: int,
    robot: ArticulationState,
    nominal: NominalValues,
    rng: RandomStream,
    mass_distribution_params: wp.vec2,
    operation: int = SCALE,
    distribution: int = UNIFORM,
    recompute_inertia: bool = True,
) -> None:
    """Draws a body's mass, kg, around its nominal one, of which it keeps at least a thousandth.

    With `recompute_inertia`, its inertia scales with its mass.
    """
    own = nominal.body_mass[nominal_body(env, body, robot, nominal)]
    mass = wp.max(_around(env, rng, own, mass_distribution_params, operation, distribution), _LEAST_MASS_SHARE * own)
    robot.body_mass[env, body] = mass
    if recompute_inertia and own > 0.0:
        square = robot.scale[env] * robot.scale[env]
        for entry in range(9):
            robot.body_inertia[env, body, entry] = (
                nominal.body_inertia[nominal_body(env, body, robot, nominal), entry] * square * mass / own
            )


@wp.func(inline=True)
def randomize_rigid_body_com(
    env: int,
    body: int,
    robot: ArticulationState,
    nominal: NominalValues,
    rng: RandomStream,
    com_range: AxisRanges,
) -> None:
    """Shifts a body's centre of mass from its nominal place.

    `com_range` is a dict of (lower, upper) by "x", "y" and "z", in the link's frame, m.
    """
    own = nominal.body_com_pos_b[nominal_body(env, body, robot, nominal)] * robot.scale[env]
    robot.body_com_pos_b[env, body] = own + wp.spatial_top(draw_axes(env, rng, com_range))


@wp.func(inline=True)
def randomize_actuator_gains(
    env: int,
    joint: int,
    robot: ArticulationState,
    nominal: NominalValues,
    rng: RandomStream,
    stiffness_distribution_params: wp.vec2 = UNSET,
    damping_distribution_params: wp.vec2 = UNSET,
    operation: int = SCALE,
    distribution: int = UNIFORM,
) -> None:
    """Draws a drive's stiffness and damping around their nominal values. One without parameters stays as it is."""
    if stiffness_distribution_params[0] < wp.inf:
        own = nominal.joint_stiffness[nominal_joint(env, joint, robot, nominal)]
        robot.joint_stiffness[env, joint] = _around(
            env, rng, own, stiffness_distribution_params, operation, distribution
        )
    if damping_distribution_params[0] < wp.inf:
        own = nominal.joint_damping[nominal_joint(env, joint, robot, nominal)]
        robot.joint_damping[env, joint] = _around(env, rng, own, damping_distribution_params, operation, distribution)


@wp.func(inline=True)
def randomize_joint_parameters(
    env: int,
    joint: int,
    robot: ArticulationState,
    nominal: NominalValues,
    rng: RandomStream,
    friction_distribution_params: wp.vec2 = UNSET,
    armature_distribution_params: wp.vec2 = UNSET,
    operation: int = SCALE,
    distribution: int = UNIFORM,
) -> None:
    """Draws a joint's dry friction and armature around their nominal values. One without parameters stays as it is."""
    if friction_distribution_params[0] < wp.inf:
        own = nominal.joint_friction[nominal_joint(env, joint, robot, nominal)]
        robot.joint_friction[env, joint] = _around(env, rng, own, friction_distribution_params, operation, distribution)
    if armature_distribution_params[0] < wp.inf:
        own = nominal.joint_armature[nominal_joint(env, joint, robot, nominal)]
        robot.joint_armature[env, joint] = _around(env, rng, own, armature_distribution_params, operation, distribution)
