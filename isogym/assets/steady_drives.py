"""Drives of any gain, on an engine that holds each effort through its step.

Such a step fails where an effort falls so steeply with speed that the joint passes the speed at which it is zero: a
stiff spring, a saturated servo on a light link, or the fade at a velocity limit. For an effort that falls by `s` for
each unit of speed, the implicit step is

    (inertia + s dt) Δv = effort dt,

which is the explicit step of a joint with `s dt` more armature. So the engine is given that armature, for one step. Its
contacts and limits then meet the joint as the drive holds it, and no state of rest or steady motion changes. A joint
with inertia enough gets none.
"""

import numpy as np
import warp as wp

from isogym.assets.articulation import BaseArticulation
from isogym.assets.articulation_data import ArticulationData
from isogym.assets.drives import FADE, LIGHT
from isogym.assets.state import ArticulationState
from isogym.sim.arrays import table


@wp.struct
class _Joints:
    has_spring: wp.array[wp.bool]
    """Whether the drive is implicit, and does not `stabilize` itself."""
    fade_end: wp.array[float]
    """The share of the velocity limit at which the effort has faded out, or zero for never."""
    inverse_inertia: wp.array2d[float]
    armature: wp.array2d[float]
    dt: float


@wp.func(inline=True)
def _lacking(needed: float, inertia: float) -> float:
    """None of it where the joint has that inertia, and all from twice as much, as `inertia` is only an estimate."""
    return wp.clamp(2.0 * (needed - inertia), 0.0, wp.max(needed, 0.0))


@wp.func(inline=True)
def _steady(env: int, robot: ArticulationState, joints: _Joints) -> None:
    dt = joints.dt
    for joint in range(robot.joint_pos.shape[1]):
        inertia, armature = 1.0 / wp.max(joints.inverse_inertia[env, joint], 1e-12), float(0.0)
        speed, limit = robot.joint_vel[env, joint], robot.joint_effort_limits[env, joint]
        wanted, stiffening = float(robot.computed_effort[env, joint]), float(0.0)
        if joints.has_spring[joint]:
            damping, of_spring = robot.joint_damping[env, joint], robot.joint_stiffness[env, joint] * dt * dt
            stiffening = _lacking(of_spring, inertia + damping * dt)
            wanted -= stiffening / dt * speed  # the spring's effort at the step's end, were the speed to hold
            armature = stiffening
            if wp.abs(wanted) >= limit:  # the line from the limit, now, to zero at the speed that the drive asks for
                held = damping * dt + stiffening
                is_chattering = held > LIGHT * inertia or held * wp.abs(speed) > limit * dt
                armature = wp.where(is_chattering, _lacking(held * limit / wp.max(wp.abs(wanted), 1e-9), inertia), 0.0)
            if stiffening > 0.0:
                robot.implicit_damping[env, joint] = wp.where(wp.abs(wanted) < limit, damping, 0.0)
        effort = wp.clamp(wanted, -limit, limit)
        if joints.fade_end[joint] > 0.0:
            top_speed = wp.clamp(robot.joint_vel_limits[env, joint], 1e-6, 1e30)
            room = joints.fade_end[joint] * top_speed - speed * wp.sign(effort)
            fade = wp.clamp(room / (FADE * top_speed), -1.0, 1.0)
            if not joints.has_spring[joint] and wp.abs(fade) > 1e-3:  # a motor's own limits may have given less
                effort = robot.applied_effort[env, joint] / fade
            slope = wp.abs(effort) / wp.max(wp.abs(room), FADE * top_speed)
            armature = wp.max(armature, _lacking((slope - robot.implicit_damping[env, joint]) * dt, inertia))
            effort *= fade
        if stiffening > 0.0:
            robot.applied_effort[env, joint] = effort
        joints.armature[env, joint] = armature


def fade_ends(data: ArticulationData) -> np.ndarray:
    """`[J]`: the share of each velocity limit at which a drive's effort has faded out, or zero for never."""
    if data.rated_motors is not None:
        return data.rated_motors.fade_end.numpy()
    return np.where(data.motors.stall_effort.numpy() > 0, 0.0, 1.0)  # a DC motor keeps its own limit


class SteadyDrives:
    """Call `issue` in place of the robot's `issue_drives`, and add `armature` to the joints' own for that step."""

    def __init__(self, robot: BaseArticulation, dt: float) -> None:
        """`dt` is the engine's step, s."""
        self._robot, self._joints, rated = robot, _Joints(), robot.data.rated_motors
        self.inverse_inertia = robot.sim.zeros(robot.num_joints, dtype=wp.float32)
        """`[N, J]`, for the engine to fill: each joint's acceleration under a unit of its effort, in some pose."""
        self.armature = robot.sim.zeros(robot.num_joints, dtype=wp.float32)
        """`[N, J]`, kg or kg m²."""
        joints, plain = self._joints, True if rated is None else ~rated.is_stabilized.numpy()
        has_spring, fade_end = robot.data.motors.is_implicit.numpy() & plain, fade_ends(robot.data) * plain
        joints.has_spring, joints.fade_end = table(has_spring, bool, robot.device), table(fade_end, float, robot.device)
        joints.inverse_inertia, joints.armature, joints.dt = self.inverse_inertia.warp, self.armature.warp, dt

    def issue(self) -> None:
        """Turn targets into `applied_effort`, `implicit_damping` and `armature`."""
        self._robot.issue_drives()
        self._robot.sim.dispatcher.run(_steady, self._robot.state, self._joints)
