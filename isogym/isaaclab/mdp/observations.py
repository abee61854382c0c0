"""Isaac Lab's observation terms. Each gives `[N, size]`."""

from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree
from isogym.envs import mdp as core
from isogym.envs.managers.observations import measured_in
from isogym.isaaclab import versions
from isogym.isaaclab.managers import SceneEntityCfg
from isogym.isaaclab.mdp.stock import NEEDED, ROBOT, StockTable, maps_to
from isogym.sim.arrays import as_tensor

_IMU, _PVA = SceneEntityCfg("imu"), SceneEntityCfg("pva")
_PoseWxyz = wp.types.vector(7, float)
_term = StockTable(__name__, lambda values: values.reshape(len(values), -1))


@measured_in("world")
@wp.func(inline=True)
def _root_quat_wxyz(env: int, robot: ArticulationState, make_quat_unique: bool) -> wp.vec4:
    """The root link's orientation, wxyz."""
    turn = core.root_quat_w(env, robot, make_quat_unique)
    return wp.vec4(turn[3], turn[0], turn[1], turn[2])


@measured_in("world")
@wp.func(inline=True)
def _body_pose_wxyz(env: int, body: int, robot: ArticulationState, tree: Tree) -> _PoseWxyz:  # type: ignore[valid-type]
    """A link's position from the env's origin, m, then its wxyz orientation."""
    pose = core.body_pose_w(env, body, robot, tree)
    return _PoseWxyz(pose[0], pose[1], pose[2], pose[6], pose[3], pose[4], pose[5])


base_pos_z = _term(core.root_height_w, "base_pos_z", asset_cfg=ROBOT)
base_lin_vel = _term(core.base_lin_vel, asset_cfg=ROBOT)
base_ang_vel = _term(core.base_ang_vel, asset_cfg=ROBOT)
projected_gravity = _term(core.projected_gravity, asset_cfg=ROBOT)
root_pos_w = _term(core.root_pos_w, asset_cfg=ROBOT)
root_quat_w = _term(
    _root_quat_wxyz if versions.is_2x() else core.root_quat_w, "root_quat_w", make_quat_unique=False, asset_cfg=ROBOT
)
root_lin_vel_w = _term(core.root_lin_vel_w, asset_cfg=ROBOT)
root_ang_vel_w = _term(core.root_ang_vel_w, asset_cfg=ROBOT)
body_pose_w = _term(_body_pose_wxyz if versions.is_2x() else core.body_pose_w, "body_pose_w", asset_cfg=ROBOT)
body_projected_gravity_b = _term(core.body_projected_gravity_b, asset_cfg=ROBOT)
joint_pos = _term(core.joint_pos, asset_cfg=ROBOT)
joint_pos_rel = _term(core.joint_pos_rel, asset_cfg=ROBOT)
joint_pos_limit_normalized = _term(core.joint_pos_limit_normalized, asset_cfg=ROBOT)
joint_vel = _term(core.joint_vel, asset_cfg=ROBOT)
joint_vel_rel = _term(core.joint_vel_rel, asset_cfg=ROBOT)
joint_effort = _term(core.joint_effort, asset_cfg=ROBOT)
height_scan = _term(core.height_scan, sensor_cfg=NEEDED, offset=0.5)
current_time_s = _term(core.current_time_s)
remaining_time_s = _term(core.remaining_time_s)


@maps_to(lambda env, params: core.last_action if params["action_name"] is None else None)
def last_action(env: Any, action_name: str | None = None) -> torch.Tensor:
    """The whole of the last action, or what one action term took of it."""
    return env.action_manager.action if action_name is None else env.action_manager.get_term(action_name).raw_actions


@maps_to(lambda env, params: core.generated_commands)
def generated_commands(env: Any, command_name: str | None = None) -> torch.Tensor:
    """The present command of one command term."""
    return env.command_manager.get_command(command_name)


def _sensor_field(name: str, field: str, default: SceneEntityCfg) -> Any:
    """A sensor's view already has the version's conventions, such as 2.x's gravity bias."""

    def term(env: Any, asset_cfg: SceneEntityCfg = default) -> torch.Tensor:
        return as_tensor(getattr(env.scene[asset_cfg.name].data, field))

    term.__name__ = term.__qualname__ = name
    term.__doc__ = f"The sensor's `{field}`."
    return term


imu_ang_vel = _sensor_field("imu_ang_vel", "ang_vel_b", _IMU)
imu_lin_acc = _sensor_field("imu_lin_acc", "lin_acc_b", _IMU)

if versions.is_2x():
    imu_orientation = _sensor_field("imu_orientation", "quat_w", _IMU)
    imu_projected_gravity = _sensor_field("imu_projected_gravity", "projected_gravity_b", _IMU)

    def body_incoming_wrench(env: Any, asset_cfg: SceneEntityCfg) -> torch.Tensor:
        """The force, N, then the torque, N m, on each selected body from its parent."""
        return env.scene[asset_cfg.name].data.body_incoming_joint_wrench_b[:, asset_cfg.body_ids].flatten(1)

else:
    pva_orientation = _sensor_field("pva_orientation", "quat_w", _PVA)
    pva_projected_gravity = _sensor_field("pva_projected_gravity", "projected_gravity_b", _PVA)
    body_incoming_wrench = _term(core.body_incoming_wrench, sensor_cfg=NEEDED)
