"""Dry friction that grows with the load that a joint carries, as PhysX has it."""

from collections.abc import Sequence

import torch
import warp as wp

from isogym.assets.state import ArticulationState
from isogym.model import Joint
from isogym.sim import SimulationContext
from isogym.sim.arrays import table


@wp.struct
class _Shares:
    bodies: wp.array[int]
    shares: wp.array[float]
    stated: wp.array2d[float]
    """`joint_friction` as it is between steps."""


@wp.func(inline=True)
def _add_loads(env: int, robot: ArticulationState, own: _Shares, stated_is_share: bool) -> None:
    for joint in range(own.bodies.shape[0]):
        wrench, stated = robot.joint_wrench[env, own.bodies[joint]], robot.joint_friction[env, joint] + 0.0
        load = wp.length(wp.spatial_top(wrench)) + wp.length(wp.spatial_bottom(wrench))
        own.stated[env, joint] = stated
        robot.joint_friction[env, joint] = stated * wp.where(stated_is_share, load, 1.0) + own.shares[joint] * load


@wp.func(inline=True)
def _restore(env: int, robot: ArticulationState, own: _Shares) -> None:
    for joint in range(own.bodies.shape[0]):
        robot.joint_friction[env, joint] = own.stated[env, joint]


class LoadFriction:
    """During a step, `joint_friction` gains each joint's `load_friction` times its load in the last step.

    That is the length of its force plus the length of its torque, so the engine must report `joint_wrench`.
    """

    def __init__(self, sim: SimulationContext, state: ArticulationState, joints: Sequence[Joint]) -> None:
        self._sim, self._stated_is_share, own = sim, False, _Shares()
        with torch.inference_mode(False):
            own.bodies = table([joint.body for joint in joints], int, sim.device)
            own.shares = table([joint.load_friction for joint in joints], float, sim.device)
            own.stated = sim.zeros(len(joints)).warp
        sim.before_step.append(lambda: sim.dispatcher.run(_add_loads, state, own, self._stated_is_share))
        sim.after_step.append(lambda: sim.dispatcher.run(_restore, state, own))
        sim.dispatcher.invalidate()

    def take_joint_friction_as_share(self) -> None:
        """From now on, `joint_friction` is a share of the load too, and no effort."""
        self._stated_is_share = True
        self._sim.dispatcher.invalidate()
