"""Each body's `Drag` as an external wrench, for the engines that have none of their own."""

from dataclasses import astuple

import warp as wp

from isogym.assets.articulation_data import ArticulationData
from isogym.assets.state import ArticulationState
from isogym.model import ArticulationModel
from isogym.sim import SimulationContext
from isogym.sim.arrays import table


@wp.func(inline=True)
def _lost_share(damping: float, cap: float, speed: float, dt: float) -> float:
    return wp.min(damping * dt + wp.where(speed > cap, 1.0 - cap / wp.max(speed, 1e-15), 0.0), 1.0)


@wp.func(inline=True)
def _add_drag(
    env: int,
    robot: ArticulationState,
    poses: wp.array2d[wp.transform],
    velocities: wp.array2d[wp.spatial_vector],
    drags: wp.array[wp.vec4],
    kept: wp.array2d[wp.spatial_vector],
    dt: float,
) -> None:
    for body in range(drags.shape[0]):
        drag, turn = drags[body], poses[env, body].q
        velocity, spin = wp.spatial_top(velocities[env, body]), wp.spatial_bottom(velocities[env, body])
        own_spin, momentum = wp.quat_rotate_inv(turn, spin), wp.vec3()
        for entry in range(9):
            momentum[entry // 3] += robot.body_inertia[env, body, entry] * own_spin[entry % 3]
        lost = wp.spatial_vector(
            velocity * (robot.body_mass[env, body] * _lost_share(drag[0], drag[2], wp.length(velocity), dt)),
            wp.quat_rotate(turn, momentum) * _lost_share(drag[1], drag[3], wp.length(spin), dt),
        )
        kept[env, body] = robot.external_wrench_w[env, body]
        robot.external_wrench_w[env, body] = kept[env, body] - lost / dt


@wp.func(inline=True)
def _take_back(env: int, robot: ArticulationState, kept: wp.array2d[wp.spatial_vector]) -> None:
    for body in range(kept.shape[1]):
        robot.external_wrench_w[env, body] = kept[env, body]


def drag_by_wrenches(sim: SimulationContext, model: ArticulationModel, data: ArticulationData) -> None:
    """Add it to the external wrenches for the length of each physics step."""
    data.allocate_external_wrenches()
    drags = table([astuple(body.drag) for body in model.bodies], wp.vec4, sim.device)
    kept, motion = sim.zeros(len(model.bodies), dtype=wp.spatial_vector), (data.body_link_pose_w, data.body_vel_w)

    def issue_add() -> None:
        data.issue_body_motion()
        sim.dispatcher.run(_add_drag, data.state, *motion, drags, kept, float(sim.cfg.dt))

    sim.before_step.append(issue_add)
    sim.after_step.append(lambda: sim.dispatcher.run(_take_back, data.state, kept))
