"""Joint friction as Isaac Sim 4.5 has it: a share of the load that the joint carries."""

import torch
import warp as wp

from isogym.assets import ArticulationState, BaseArticulation
from isogym.sim.arrays import table


@wp.func(inline=True)
def _to_efforts(env: int, robot: ArticulationState, bodies: wp.array[int], shares: wp.array2d[float]) -> None:
    for joint in range(bodies.shape[0]):
        wrench = robot.joint_wrench[env, bodies[joint]]
        shares[env, joint] = robot.joint_friction[env, joint]
        load = wp.length(wp.spatial_top(wrench)) + wp.length(wp.spatial_bottom(wrench))
        robot.joint_friction[env, joint] = shares[env, joint] * load


@wp.func(inline=True)
def _to_shares(env: int, robot: ArticulationState, shares: wp.array2d[float]) -> None:
    for joint in range(shares.shape[1]):
        robot.joint_friction[env, joint] = shares[env, joint]


def scale_friction_by_load(asset: BaseArticulation) -> None:
    """`joint_friction` holds shares between steps. During one, it holds those shares of the last step's load."""
    sim = asset.sim
    with torch.inference_mode(False):
        bodies = table([joint.body for joint in asset.model.joints], int, sim.device)
        shares = sim.zeros(asset.num_joints).warp
    sim.before_step.append(lambda: sim.dispatcher.run(_to_efforts, asset.state, bodies, shares))
    sim.after_step.append(lambda: sim.dispatcher.run(_to_shares, asset.state, shares))
    sim.dispatcher.invalidate()
