"""The canonical buffers of an articulation: what every backend advances, and what Warp tasks read and write."""

import warp as wp


@wp.struct
class ArticulationState:
    """A robot's state, targets and parameters, as Warp functions take them. `robot.data` has the same arrays.

    Index with `[env]`, `[env, joint]`, `[env, body]` or `[env, shape]`. Positions are in the env's frame, which has the
    world's axes. Of two units, the first is a slider's and the second a hinge's.
    """

    root_pose: wp.array[wp.transform]
    """The root link's position, m, and orientation."""
    root_velocity: wp.array[wp.spatial_vector]
    """The velocity of the root's centre of mass, m/s, then its angular velocity, rad/s, in world axes."""
    joint_pos: wp.array2d[float]
    """m or rad. A hinge's angle never wraps."""
    joint_vel: wp.array2d[float]
    """m/s or rad/s."""
    joint_acc: wp.array2d[float]
    """The rate of `joint_vel` over the last physics step, m/s² or rad/s²."""

    joint_pos_target: wp.array2d[float]
    """The position that the drive's stiffness pulls toward, m or rad."""
    joint_vel_target: wp.array2d[float]
    """The velocity that the drive's damping pulls toward, m/s or rad/s."""
    joint_effort_target: wp.array2d[float]
    """An effort that is added to the drive's, N or N m."""
    computed_effort: wp.array2d[float]
    """The effort that the drive asked for in the last physics step, before its limits, N or N m."""
    applied_effort: wp.array2d[float]
    """The effort that it applied, within its limits, N or N m."""
    implicit_damping: wp.array2d[float]
    """How `applied_effort` falls with speed, for the engine's implicit step: the drive's damping unless saturated."""

    spawn_origin: wp.array[wp.vec3]
    """Where the env's episodes start, m: zero, or its place on a terrain."""
    default_root_pose: wp.array[wp.transform]
    """The root's pose after a reset, measured from `spawn_origin`."""
    default_root_vel: wp.array[wp.spatial_vector]
    """`root_velocity` after a reset."""
    default_joint_pos: wp.array2d[float]
    """`joint_pos` after a reset."""
    default_joint_vel: wp.array2d[float]
    """`joint_vel` after a reset."""

    scale: wp.array[float]
    """The factor on a rigid object's size, from its cfg's `scales`. It is fixed: only read it."""
    gravity: wp.array[wp.vec3]
    """The env's gravity, m/s². All its assets share this array."""
    joint_stiffness: wp.array2d[float]
    """The drive's position gain, N/m or N m/rad."""
    joint_damping: wp.array2d[float]
    """The drive's velocity gain, N s/m or N m s/rad."""
    joint_armature: wp.array2d[float]
    """Inertia added to the joint, kg or kg m²."""
    joint_friction: wp.array2d[float]
    """Dry friction, N or N m."""
    joint_viscous_friction: wp.array2d[float]
    """The joint's own damping, N s/m or N m s/rad."""
    joint_effort_limits: wp.array2d[float]
    """The most that the drive applies, N or N m."""
    joint_vel_limits: wp.array2d[float]
    """The joint's top speed, m/s or rad/s."""
    joint_pos_limits: wp.array2d[wp.vec2]
    """Lower and upper, m or rad. An infinite one is no limit."""
    body_mass: wp.array2d[float]
    """kg."""
    body_com_pos_b: wp.array2d[wp.vec3]
    """The centre of mass, in the link's frame, m."""
    body_inertia: wp.array3d[float]
    """`[env, body, 9]`: the inertia matrix about the centre of mass, in the link's axes, kg m²."""
    shape_friction: wp.array2d[float]
    """The coefficient of sliding friction."""
    shape_restitution: wp.array2d[float]
    """From 0, for no bounce, to 1."""

    # These stay empty until something asks for them. Wrenches are force, then torque.
    external_wrench_b: wp.array2d[wp.spatial_vector]
    """A force, N, and a torque, N m, at the body's centre of mass, in the link's axes. Empty until one is set."""
    external_wrench_w: wp.array2d[wp.spatial_vector]
    """Another that adds to it, in world axes."""
    contact_force: wp.array2d[wp.vec3]
    """The net contact force on a body in the last physics step, in world axes, N. Empty without a contact sensor."""
    contact_normal_force: wp.array2d[wp.vec3]
    """The same force without friction."""
    contact_torque: wp.array2d[wp.vec3]
    """The contacts' torque about the centre of mass, in world axes, N m. Ask for it before the engine is built."""
    joint_wrench: wp.array2d[wp.spatial_vector]
    """The force and torque from the body's parent, in the child-side joint frame. Empty until something needs it."""


@wp.struct
class NominalValues:
    """The parameters that the file and the cfg give, by `[joint]` or `[body]`, at a scale of 1.

    Those of each of a `MultiAssetCfg`'s assets follow each other.
    """

    joint_stiffness: wp.array[float]
    joint_damping: wp.array[float]
    joint_armature: wp.array[float]
    joint_friction: wp.array[float]
    body_mass: wp.array[float]
    body_com_pos_b: wp.array[wp.vec3]
    body_inertia: wp.array2d[float]


@wp.func(inline=True)
def nominal_body(env: int, body: int, robot: ArticulationState, nominal: NominalValues) -> int:
    """A body's row in `nominal`, for the asset that this env has."""
    return (env * robot.body_mass.shape[1] + body) % nominal.body_mass.shape[0]


@wp.func(inline=True)
def nominal_joint(env: int, joint: int, robot: ArticulationState, nominal: NominalValues) -> int:
    """A joint's row in `nominal`, for the asset that this env has."""
    return (env * robot.joint_pos.shape[1] + joint) % nominal.joint_damping.shape[0]


@wp.func(inline=True)
def restore_default_state(env: int, robot: ArticulationState) -> None:
    """For Warp functions: puts one env's root and joints into their default state, at its `spawn_origin`."""
    # Reading several values before writing any lets a GPU fetch them together.
    pose = robot.default_root_pose[env]
    velocity = robot.default_root_vel[env]
    robot.root_pose[env] = wp.transform(pose.p + robot.spawn_origin[env], pose.q)
    robot.root_velocity[env] = velocity
    last = robot.joint_pos.shape[1] - 1
    for first in range(0, last + 1, 4):
        positions, speeds = wp.vec4(), wp.vec4()
        for each in range(4):
            positions[each] = robot.default_joint_pos[env, wp.min(first + each, last)]
            speeds[each] = robot.default_joint_vel[env, wp.min(first + each, last)]
        for each in range(4):
            robot.joint_pos[env, wp.min(first + each, last)] = positions[each]
            robot.joint_vel[env, wp.min(first + each, last)] = speeds[each]


@wp.func(inline=True)
def clear_last_step(env: int, robot: ArticulationState) -> None:
    """Forget what the last physics step left behind, and the external wrenches."""
    for joint in range(robot.joint_pos.shape[1]):
        robot.joint_acc[env, joint] = 0.0
        robot.computed_effort[env, joint] = 0.0
        robot.applied_effort[env, joint] = 0.0
    for body in range(robot.external_wrench_b.shape[1]):
        robot.external_wrench_b[env, body] = wp.spatial_vector()
        robot.external_wrench_w[env, body] = wp.spatial_vector()
    for body in range(robot.contact_force.shape[1]):
        robot.contact_force[env, body] = wp.vec3()
        robot.contact_normal_force[env, body] = wp.vec3()
    for body in range(robot.contact_torque.shape[1]):
        robot.contact_torque[env, body] = wp.vec3()
    for body in range(robot.joint_wrench.shape[1]):
        robot.joint_wrench[env, body] = wp.spatial_vector()
