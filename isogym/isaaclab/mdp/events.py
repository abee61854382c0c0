"""Isaac Lab's events that write a state: resets, pushes and external wrenches."""

from collections.abc import Mapping, Sequence
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import mdp as core
from isogym.isaaclab import versions
from isogym.isaaclab.managers import SceneEntityCfg
from isogym.isaaclab.mdp.stock import NEEDED, ROBOT, StockTable, as_class, chosen_ids, core_of, maps_to, selection
from isogym.math import sample_uniform, sample_uniform_from_ranges
from isogym.math.device import RandomStream, uniform

_term = StockTable(__name__)
_POSE = {"pose_range": NEEDED, "velocity_range": NEEDED, "asset_cfg": ROBOT}
_JOINTS = {"position_range": NEEDED, "velocity_range": NEEDED, "asset_cfg": ROBOT}


@wp.func(inline=True)
def _reset_joint(
    env: int,
    joint: int,
    robot: ArticulationState,
    soft_joint_pos_limits: wp.array2d[wp.vec2],
    soft_joint_vel_limits: wp.array2d[float],
    rng: RandomStream,
    position_range: wp.vec2,
    velocity_range: wp.vec2,
    scales: bool,
) -> None:
    """Unlike the core's joint resets, it keeps the speed within the actuator's limit, and not the joint's."""
    default = wp.vec2(robot.default_joint_pos[env, joint], robot.default_joint_vel[env, joint])
    draw = wp.vec2(uniform(env, rng, position_range), uniform(env, rng, velocity_range))
    state = wp.where(scales, wp.cw_mul(default, draw), default + draw)
    limits, top_speed = soft_joint_pos_limits[env, joint], soft_joint_vel_limits[env, joint]
    robot.joint_pos[env, joint] = wp.clamp(state[0], limits[0], limits[1])
    robot.joint_vel[env, joint] = wp.clamp(state[1], -top_speed, top_speed)


def _joint_reset(name: str, scales: bool) -> Any:
    def choose(env: Any, params: Mapping[str, Any]) -> Any:
        """Draws each selected joint's position and speed around its default, within its soft limits."""
        if versions.at_least("2.2"):
            return _reset_joint, {"scales": scales}
        # Those releases reset every joint, whichever are selected.
        return _reset_joint, {"scales": scales, "asset_cfg": selection(params["asset_cfg"].name)}

    return _term(choose, name, **_JOINTS)


push_by_setting_velocity = _term(core.push_by_setting_velocity, velocity_range=NEEDED, asset_cfg=ROBOT)
reset_root_state_uniform = as_class(_term(core.reset_root_state_uniform, **_POSE), since="3.0")
reset_root_state_with_random_orientation = _term(core.reset_root_state_with_random_orientation, **_POSE)
reset_root_state_from_terrain = _term(core.reset_root_state_from_terrain, **_POSE)
reset_joints_by_scale = _joint_reset("reset_joints_by_scale", scales=True)
reset_joints_by_offset = _joint_reset("reset_joints_by_offset", scales=False)

if not versions.is_2x():
    reset_joints_within_limits_range = as_class(
        _term(
            core.reset_joints_within_limits_range,
            position_range=NEEDED,
            velocity_range=NEEDED,
            use_default_offset=False,
            asset_cfg=ROBOT,
            operation="abs",
        )
    )


def _count(env: Any, env_ids: Any) -> int:
    if env_ids is None or isinstance(env_ids, slice):
        return len(range(env.num_envs)[env_ids or slice(None)])
    return len(env_ids)


def apply_external_force_torque(
    env: Any,
    env_ids: Any,
    force_range: Sequence[float],
    torque_range: Sequence[float],
    asset_cfg: SceneEntityCfg = ROBOT,
) -> None:
    """Draws a force, N, and a torque, N m, in each selected body's axes. They act until the next draw or reset."""
    asset = env.scene[asset_cfg.name]
    is_zero = not any(force_range) and not any(torque_range)
    # Most tasks list this term with zero ranges, and must not pay for external wrenches in every physics step.
    if is_zero and not (versions.is_2x() and asset.core.data.has_external_wrenches):
        return
    ids = asset_cfg.body_ids
    size = (_count(env, env_ids), len(chosen_ids(ids, asset.num_bodies)), 3)
    forces, torques = (sample_uniform(lower, upper, size, env.device) for lower, upper in (force_range, torque_range))
    asset.permanent_wrench_composer.set_forces_and_torques_index(
        forces=forces, torques=torques, body_ids=ids, env_ids=env_ids
    )


def reset_nodal_state_uniform(
    env: Any,
    env_ids: Any,
    position_range: dict[str, tuple[float, float]],
    velocity_range: dict[str, tuple[float, float]],
    asset_cfg: SceneEntityCfg = ROBOT,
) -> None:
    """Moves a whole deformable from its default place, m, and gives all its nodes one velocity, m/s."""
    moved = selection(asset_cfg.name)
    core_of(env).call_term(core.reset_nodal_state_uniform, env_ids, position_range=position_range, asset_cfg=moved)
    velocity = sample_uniform_from_ranges(velocity_range, ("x", "y", "z"), (_count(env, env_ids), 1), env.device)
    core_of(env).scene[asset_cfg.name].write_nodal_velocity_to_sim_index(nodal_vel=velocity, env_ids=env_ids)


def _lone_robot(env: Any, params: Mapping[str, Any]) -> Any:
    scene = env.scene
    names = [*scene.articulations, *scene.rigid_objects]
    if len(names) != 1 or params["reset_joint_targets"] or core_of(env).sim.deformables:
        return None
    return core.reset_scene_to_default, {"asset_cfg": selection(names[0])}


@maps_to(_lone_robot)
def reset_scene_to_default(env: Any, env_ids: Any, reset_joint_targets: bool = False) -> None:
    """Gives every robot, rigid object and deformable its default state, and if asked, its drives those targets."""
    core_env, rows = core_of(env), slice(None) if env_ids is None else env_ids
    for name in [*env.scene.articulations, *env.scene.rigid_objects]:
        core_env.call_term(core.reset_scene_to_default, env_ids, asset_cfg=selection(name))
    for soft in core_env.sim.deformables:
        soft.reset(env_ids)
    for view in env.scene.articulations.values() if reset_joint_targets else ():
        robot = view.core
        robot.set_joint_position_target_index(target=robot.data.default_joint_pos.torch[rows], env_ids=env_ids)
        robot.set_joint_velocity_target_index(target=robot.data.default_joint_vel.torch[rows], env_ids=env_ids)
