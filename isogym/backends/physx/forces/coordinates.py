"""The robots that lines act on, side by side as one system."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.joint_space import JointSpace


@wp.struct
class Coordinates:
    """Each robot has the columns of its mass matrix: `root_velocity`, unless it is fixed, and then `joint_vel`."""

    position: wp.array2d[float]
    velocity: wp.array2d[float]
    driven: wp.array2d[float]
    """The force of the actuators."""
    force: wp.array2d[float]
    """All that the engine is given."""
    bounds: wp.array[wp.vec2]
    """On `driven`."""
    lifts: wp.array[float]
    """1 where gravity compensation counts toward `driven`."""

    # These stay empty where the lines need no geometry.
    poses: wp.array2d[wp.transform]
    """Each body's, in the env's frame."""
    axes: wp.array2d[wp.spatial_vector]
    """How a column moves the origin of its `owner`."""
    owner: wp.array[int]
    moves: wp.array2d[wp.bool]
    """`[body, column]`."""

    # And these where nothing is implicit.
    inertia: wp.array3d[float]
    of_joints: wp.array2d[float]
    """The force of the joints' own drives and viscous friction. It changes too fast to be taken from the last step."""
    outside: wp.array2d[float]
    """All other forces of the last step: of gravity, springs, contacts and the engine's constraints."""


@wp.func(inline=True)
def _velocity(env: int, robot: ArticulationState, roots: int, column: int) -> float:
    if column < roots:
        return robot.root_velocity[env][column]
    return robot.joint_vel[env, column - roots]


@wp.func(inline=True)
def _damping(env: int, robot: ArticulationState, roots: int, column: int) -> float:
    """What the engine makes implicit by itself."""
    if column < roots:
        return 0.0
    return robot.joint_viscous_friction[env, column - roots] + robot.implicit_damping[env, column - roots]


@wp.func(inline=True)
def gather_state(env: int, robot: ArticulationState, system: Coordinates, first: int, roots: int) -> None:
    for column in range(roots + robot.joint_pos.shape[1]):
        system.velocity[env, first + column] = _velocity(env, robot, roots, column)
        system.driven[env, first + column] = 0.0
        system.force[env, first + column] = 0.0
    for joint in range(robot.joint_pos.shape[1]):
        system.position[env, first + roots + joint] = robot.joint_pos[env, joint]


@wp.func(inline=True)
def gather_geometry(
    env: int, robot: ArticulationState, space: JointSpace, system: Coordinates, first: int, first_body: int
) -> None:
    """`space` weighs each body by its gravity compensation."""
    for body in range(space.poses.shape[1]):
        pose = space.poses[env, body]
        system.poses[env, first_body + body] = wp.transform(pose.p + robot.root_pose[env].p, pose.q)
    for column in range(space.axes.shape[1]):
        system.axes[env, first + column] = space.axes[env, column]
        # The links' wrenches hold the lift already. It is taken back, to be given within the actuators' bounds.
        lift = space.gravity_compensation_forces[env, column] * system.lifts[first + column]
        system.driven[env, first + column] = lift
        system.force[env, first + column] = -lift


@wp.func(inline=True)
def gather_inertia(
    env: int, robot: ArticulationState, space: JointSpace, system: Coordinates, first: int, roots: int, dt: float
) -> None:
    """Its lower triangle."""
    for joint in range(robot.joint_pos.shape[1]):
        drag = robot.joint_viscous_friction[env, joint] * robot.joint_vel[env, joint]
        system.of_joints[env, first + roots + joint] = robot.applied_effort[env, joint] - drag
    for row in range(space.axes.shape[1]):
        for column in range(first):
            system.inertia[env, first + row, column] = 0.0
        for column in range(row + 1):
            damping = wp.where(row == column, _damping(env, robot, roots, row), 0.0)
            system.inertia[env, first + row, first + column] = space.mass_matrix[env, row, column] + dt * damping


@wp.func(inline=True)
def measure_outside(
    env: int, robot: ArticulationState, space: JointSpace, system: Coordinates, first: int, roots: int, dt: float
) -> None:
    """After the step, from the change in momentum that `force` does not explain."""
    for row in range(space.axes.shape[1]):
        impulse = float(0.0)
        for column in range(space.axes.shape[1]):
            damping = wp.where(row == column, _damping(env, robot, roots, row), 0.0)
            change = _velocity(env, robot, roots, column) - system.velocity[env, first + column]
            impulse += (space.mass_matrix[env, row, column] + dt * damping) * change
        outside = impulse / dt - system.force[env, first + row] - system.of_joints[env, first + row]
        system.outside[env, first + row] = wp.where(wp.isfinite(outside), outside, 0.0)


@wp.func(inline=True)
def forget_outside(env: int, system: Coordinates, first: int, end: int) -> None:
    for column in range(first, end):
        system.outside[env, column] = 0.0


@wp.func(inline=True)
def report_efforts(env: int, robot: ArticulationState, system: Coordinates, first_joint: int) -> None:
    for joint in range(robot.joint_pos.shape[1]):
        robot.applied_effort[env, joint] = robot.applied_effort[env, joint] + system.driven[env, first_joint + joint]
