"""The canonical buffers of an articulation: what every backend advances, and what Warp tasks read and write."""

import warp as wp


@wp.struct
class ArticulationState:
    """Index with `[env]`, `[env, joint]`, `[env, body]` or `[env, shape]`. SI units, in the env's frame."""

    root_pose: wp.array[wp.transform]
    """Of the root link's frame."""
    root_velocity: wp.array[wp.spatial_vector]
    """Linear, at the root's centre of mass, then angular."""
    joint_pos: wp.array2d[float]
    joint_vel: wp.array2d[float]
    joint_acc: wp.array2d[float]

    joint_pos_target: wp.array2d[float]
    joint_vel_target: wp.array2d[float]
    joint_effort_target: wp.array2d[float]
    computed_effort: wp.array2d[float]
    """What the drive asks for, before its limits."""
    applied_effort: wp.array2d[float]
    implicit_damping: wp.array2d[float]
    """How `applied_effort` falls with speed, for the engine's implicit step: the drive's damping unless saturated."""

    spawn_origin: wp.array[wp.vec3]
    default_root_pose: wp.array[wp.transform]
    """From `spawn_origin`."""
    default_root_vel: wp.array[wp.spatial_vector]
    default_joint_pos: wp.array2d[float]
    default_joint_vel: wp.array2d[float]

    scale: wp.array[float]
    """Of a rigid object, from its cfg's `scales`. It is fixed: only read it."""
    gravity: wp.array[wp.vec3]
    joint_stiffness: wp.array2d[float]
    joint_damping: wp.array2d[float]
    joint_armature: wp.array2d[float]
    joint_friction: wp.array2d[float]
    joint_viscous_friction: wp.array2d[float]
    joint_effort_limits: wp.array2d[float]
    joint_vel_limits: wp.array2d[float]
    joint_pos_limits: wp.array2d[wp.vec2]
    body_mass: wp.array2d[float]
    body_com_pos_b: wp.array2d[wp.vec3]
    body_inertia: wp.array3d[float]
    """`[env, body, 9]`, about the centre of mass, in the link's axes."""
    shape_friction: wp.array2d[float]
    shape_restitution: wp.array2d[float]

    # These stay empty until something asks for them. Wrenches are force, then torque.
    external_wrench_b: wp.array2d[wp.spatial_vector]
    """At each body's centre of mass, in the link's axes."""
    external_wrench_w: wp.array2d[wp.spatial_vector]
    contact_force: wp.array2d[wp.vec3]
    contact_normal_force: wp.array2d[wp.vec3]
    contact_torque: wp.array2d[wp.vec3]
    """About each body's centre of mass, in world axes. Ask for it before the engine is built."""
    joint_wrench: wp.array2d[wp.spatial_vector]
    """From each body's parent, in the child-side joint frame."""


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
    """Its row for this env."""
    return (env * robot.body_mass.shape[1] + body) % nominal.body_mass.shape[0]


@wp.func(inline=True)
def nominal_joint(env: int, joint: int, robot: ArticulationState, nominal: NominalValues) -> int:
    return (env * robot.joint_pos.shape[1] + joint) % nominal.joint_damping.shape[0]


@wp.func(inline=True)
def restore_default_state(env: int, robot: ArticulationState) -> None:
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
