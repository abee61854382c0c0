"""Joints' accelerations over a whole env step."""

import warp as wp

from isogym.assets import ArticulationState
from isogym.sim import SimulationContext


@wp.func(inline=True)
def _keep(env: int, robot: ArticulationState, before: wp.array2d[float]) -> None:
    for joint in range(before.shape[1]):
        before[env, joint] = robot.joint_vel[env, joint]


@wp.func(inline=True)
def _differ(env: int, robot: ArticulationState, before: wp.array2d[float], dt: float) -> None:
    for joint in range(before.shape[1]):
        robot.joint_acc[env, joint] = (robot.joint_vel[env, joint] - before[env, joint]) / dt


class StepAccelerations:
    """Replaces `joint_acc`, which a backend takes over its last physics step."""

    def __init__(self, sim: SimulationContext, step_dt: float) -> None:
        self._run, self._dt = sim.dispatcher.run, step_dt
        sizes = [(robot.state, robot.state.joint_vel.shape[1]) for robot in sim.articulations]
        self._robots = [(state, sim.zeros(joints)) for state, joints in sizes if joints]

    def issue_begin(self) -> None:
        for state, before in self._robots:
            self._run(_keep, state, before)

    def issue_end(self) -> None:
        for state, before in self._robots:
            self._run(_differ, state, before, self._dt)
