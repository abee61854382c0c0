"""The last stage: velocities take their changes, and positions then move with the new velocities."""

from isogym.backends.fused.engine.algebra import (
    ZERO,
    cross,
    quat_from_vector,
    rotation_from_quat,
    turn_quat,
    vector_from_quat,
)
from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.stages import Stages
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Cells, Records, clamp, reciprocal, select, vector


def advance_joints(
    trace: Trace, joints: Records, changes: Records, drives: Drives, stages: Stages, is_actuated: bool
) -> None:
    """Writes the joints' new state and efforts. If the island `is_actuated`, those include the scene's actuators'."""
    code, dt, parts = trace.code, trace.dt, [joint.part for joint in trace.island.joints]
    is_plain = trace.table(joint.kind != "ball" for joint in parts)
    starts_ball = trace.table(joint.kind == "ball" and joint.axis == 0 for joint in parts)
    of_position, of_rate = stages.take(trace.num_joints), stages.take(trace.num_joints)
    for joint in code.spread(0, trace.num_joints):
        robot, index = trace.robot_and_index(joint)
        positions, limit = trace.state("joint_pos", robot), trace.state("joint_effort_limits", robot).value(index)
        position, change, effort = positions.value(index), changes[joint].rate, joints[joint].effort
        moving = joints[joint].rate
        first_rate, change = stages.advance(of_rate(joint), moving, change)
        rate = first_rate + change
        with code.when(is_plain[joint]):
            start, move = stages.advance(of_position(joint), position, (moving if stages.are_several else rate) * dt)
            positions.at(index).set(start + move)
        # A ball's position is a rotation vector, and its spin is not that vector's rate. So the two are composed.
        with code.when(starts_ball[joint]):
            angles = Cells(positions.at(index + axis) for axis in range(3))
            spin = vector(
                joints[joint + axis].rate + (0.0 if stages.are_several else changes[joint + axis].rate)
                for axis in range(3)
            )
            start, spin = stages.advance_all(of_position(joint), angles.get(), spin)
            turn = quat_from_vector(start)
            angles.set(vector_from_quat(turn_quat(turn, rotation_from_quat(turn) @ spin * dt)))
        trace.state("joint_vel", robot).at(index).set(rate)
        trace.state("joint_acc", robot).at(index).set(change * reciprocal(dt))
        applied = select(drives.is_implicit[joint], clamp(effort, -limit, limit), effort)
        trace.state("applied_effort", robot).at(index).set(applied + (joints[joint].actuated if is_actuated else 0.0))


def advance_roots(trace: Trace, changes: Records, loads: Loads, carried: Carried) -> None:
    """Writes the floating roots' new poses and velocities.

    The point that moves in a straight line over the step is `centre`. For a tree it is the root's origin, as in MuJoCo.
    For a lone body it is the centre of mass, so that its spin cannot disturb its momentum.
    """
    code, island, dt = trace.code, trace.island, trace.dt
    rows = trace.table([robot, carried.roots[robot]] for robot in island.floating)
    is_lone = trace.table(map(island.is_lone_body, island.floating))
    for each in code.spread(0, len(island.floating)):
        robot, column = rows[each]
        pose, twist = trace.state("root_pose", robot).vector(7), trace.state("root_velocity", robot).vector(6)
        own_centre = trace.state("body_com_pos_b", robot).vector(3, 0)
        remainders = Cells(trace.carried.at(column + axis) for axis in range(3))
        change, left_over = changes[trace.num_joints + robot].twist, remainders.get()
        spin = twist[3:] + change[3:]
        orientation = turn_quat(pose[3:], spin * dt)
        before, after = rotation_from_quat(pose[3:]), rotation_from_quat(orientation)
        of_origin = twist[:3] - cross(twist[3:], before @ own_centre) + change[:3]
        centre = select(is_lone[each], loads.lone[robot].centre, ZERO)
        turned = after @ (centre @ before)
        # The centre's new velocity. Its centripetal term undoes the one that the loads gave the origin.
        of_centre = of_origin + cross(spin, centre) + cross(twist[3:], cross(twist[3:], centre)) * dt
        # Far from the env's origin, a slow body's move is below float32's resolution. What rounding drops is kept, and
        # added to the next move, as in Kahan's summation.
        move = of_centre * dt + (centre - turned) + left_over
        position = pose[:3] + move
        remainders.set(move - (position - pose[:3]))
        trace.state("root_pose", robot).vector_at(7).set([*position, *orientation])
        velocity = of_centre + cross(spin, after @ own_centre - turned)
        trace.state("root_velocity", robot).vector_at(6).set([*velocity, *spin])


def stage_roots(trace: Trace, changes: Records, carried: Carried, stages: Stages) -> None:
    """`advance_roots` for Runge-Kutta. As in MuJoCo, stages mix the origin's velocity, and the spin in its own axes."""
    code, island, dt = trace.code, trace.island, trace.dt
    rows, places = (
        trace.table([robot, carried.roots[robot]] for robot in island.floating),
        stages.take(13 * len(island.floating)),
    )
    for each in code.spread(0, len(island.floating)):
        robot, column = rows[each]
        pose, twist = trace.state("root_pose", robot).vector(7), trace.state("root_velocity", robot).vector(6)
        centre, change = trace.state("body_com_pos_b", robot).vector(3, 0), changes[trace.num_joints + robot].twist
        before, remainders = rotation_from_quat(pose[3:]), Cells(trace.carried.at(column + axis) for axis in range(3))
        motion = vector([*(twist[:3] - cross(twist[3:], before @ centre)), *(twist[3:] @ before)])
        start, move = stages.advance_all(places(13 * each), pose, motion * dt)
        first, gained = stages.advance_all(places(13 * each + 7), motion, vector([*change[:3], *(change[3:] @ before)]))
        left_over, orientation = remainders.get(), turn_quat(start[3:], rotation_from_quat(start[3:]) @ move[3:])
        position, after = start[:3] + (move[:3] + left_over), rotation_from_quat(orientation)
        remainders.set(select(stages.is_last, move[:3] + left_over - (position - start[:3]), left_over))
        velocity, spin = (first + gained)[:3], after @ (first + gained)[3:]
        trace.state("root_pose", robot).vector_at(7).set([*position, *orientation])
        trace.state("root_velocity", robot).vector_at(6).set([*(velocity + cross(spin, after @ centre)), *spin])
