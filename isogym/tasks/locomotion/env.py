"""Run toward a distant target on joint torques, without falling."""

import functools
from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState, restore_default_state
from isogym.configs import resolve_matching_names_values
from isogym.envs import ActionLayout, DirectRLEnv, ObservationLayout, WarpTask
from isogym.envs.layout import nominal_values
from isogym.errors import ConfigError
from isogym.math.device import RandomStream, reserve_draws, reserved_uniform, scale_transform, wrap_to_pi
from isogym.sensors import JointWrenchSensorState
from isogym.tasks.locomotion.cfg import LocomotionEnvCfg

UPRIGHT = 0.93
"""The cosine of the largest tilt that counts as upright."""
ON_COURSE = 0.8
"""The cosine of the bearing within which the heading reward is full."""


@wp.func
def set_torques(
    env: int,
    cfg: Any,
    robot: ArticulationState,
    actions: wp.array2d[float],
    gears: wp.array[float],
    last_position: wp.array[wp.vec3],
) -> None:
    last_position[env] = wp.transform_get_translation(robot.root_pose[env])
    for joint in range(gears.shape[0]):
        robot.joint_effort_target[env, joint] = (
            cfg.action_scale * gears[joint] * wp.clamp(actions[env, joint], -1.0, 1.0)
        )


@wp.func
def has_fallen(env: int, cfg: Any, robot: ArticulationState) -> bool:
    return robot.root_pose[env][2] < cfg.termination_height


@wp.func
def direction_to(target: wp.vec3, position: wp.vec3) -> wp.vec3:
    return wp.normalize(wp.vec3(target[0] - position[0], target[1] - position[1], 0.0))


@wp.struct
class Rewards:
    progress: float
    alive: float
    upright: float
    heading: float
    action: float
    energy: float
    joint_limits: float
    death: float


@wp.func
def rewards(
    env: int,
    cfg: Any,
    robot: ArticulationState,
    actions: wp.array2d[float],
    gear_shares: wp.array[float],
    last_position: wp.array[wp.vec3],
    terminated: wp.array[wp.bool],
    step_dt: float,
) -> Rewards:
    pose = robot.root_pose[env]
    axes, course = wp.quat_to_matrix(pose.q), direction_to(cfg.target_pos, pose.p)
    effort, energy, strain, threshold = float(0.0), float(0.0), float(0.0), cfg.joint_pos_limits_threshold
    for joint in range(gear_shares.shape[0]):
        action = actions[env, joint]
        reach = wp.abs(scale_transform(robot.joint_pos[env, joint], robot.joint_pos_limits[env, joint]))
        effort += action * action
        energy += gear_shares[joint] * wp.abs(action * robot.joint_vel[env, joint])
        strain += gear_shares[joint] * wp.max(reach - threshold, 0.0)

    terms = Rewards()
    terms.progress = wp.dot(pose.p - last_position[env], course)
    terms.alive = step_dt * wp.where(terminated[env], 0.0, cfg.alive_reward_scale)
    terms.upright = step_dt * wp.where(axes[2, 2] > UPRIGHT, cfg.up_weight, 0.0)
    terms.heading = step_dt * cfg.heading_weight * wp.min(wp.dot(axes[:, 0], course) / ON_COURSE, 1.0)
    terms.action = -step_dt * cfg.actions_cost_scale * effort
    terms.energy = -step_dt * cfg.energy_cost_scale * energy
    terms.joint_limits = -step_dt * cfg.joint_pos_limits_cost_scale * strain / (1.0 - threshold)
    terms.death = wp.where(terminated[env], cfg.death_cost, 0.0)
    return terms


@wp.func
def reset(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream) -> None:
    restore_default_state(env, robot)
    draws = reserve_draws(env, rng, 2 * robot.joint_pos.shape[1])
    for joint in range(robot.joint_pos.shape[1]):
        limits = robot.joint_pos_limits[env, joint]
        position = robot.default_joint_pos[env, joint] + reserved_uniform(draws, 2 * joint, cfg.initial_joint_pos_range)
        speed = robot.default_joint_vel[env, joint] + reserved_uniform(
            draws, 2 * joint + 1, cfg.initial_joint_vel_range
        )
        robot.joint_pos[env, joint] = wp.clamp(position, limits[0], limits[1])
        robot.joint_vel[env, joint] = speed


@functools.cache
def observer(num_joints: int, num_feet: int) -> Any:
    """Observes the torso (12), joint positions, joint velocities, each foot's wrench (6) and the last action."""
    velocities, wrenches = 12 + num_joints, 12 + 2 * num_joints
    last_actions = wrenches + 6 * num_feet
    observation = wp.types.vector(last_actions + num_joints, float)

    @wp.func
    def observe(
        env: int, cfg: Any, robot: ArticulationState, feet: JointWrenchSensorState, actions: wp.array2d[float]
    ) -> observation:  # type: ignore[valid-type]
        pose, velocity = robot.root_pose[env], robot.root_velocity[env]
        axes, course = wp.quat_to_matrix(pose.q), direction_to(cfg.target_pos, pose.p)
        yaw = wp.atan2(axes[1, 0], axes[0, 0])
        obs = observation()
        obs[0] = pose.p[2]
        obs[1:4] = wp.spatial_top(velocity) * axes
        obs[4:7] = wp.spatial_bottom(velocity) * axes * cfg.angular_velocity_scale
        obs[7] = yaw
        obs[8] = wp.atan2(axes[2, 1], axes[2, 2])
        obs[9] = wrap_to_pi(wp.atan2(course[1], course[0]) - yaw)
        obs[10] = axes[2, 2]
        obs[11] = wp.dot(axes[:, 0], course)
        for joint in range(wp.static(num_joints)):
            obs[12 + joint] = scale_transform(robot.joint_pos[env, joint], robot.joint_pos_limits[env, joint])
            obs[velocities + joint] = robot.joint_vel[env, joint] * cfg.dof_vel_scale
            obs[last_actions + joint] = actions[env, joint]
        for foot in range(num_feet):
            wrench = feet.wrench[env, foot] * cfg.contact_force_scale
            for component in range(6):
                obs[wrenches + 6 * foot + component] = wrench[component]
        return obs

    return observe


class LocomotionEnv(DirectRLEnv):
    cfg: LocomotionEnvCfg

    def _make_warp_task(self) -> WarpTask:
        robot = self.scene["robot"]
        if self.single_action_space.shape != (robot.num_joints,):
            raise ConfigError(f"action_space must be {robot.num_joints}, one action for each joint.")
        ids, _, gears = resolve_matching_names_values(self.cfg.joint_gears, robot.joint_names, kind="joint")
        self.gears = torch.ones(robot.num_joints, device=self.device)
        self.gears[ids] = torch.tensor(gears, dtype=torch.float32, device=self.device)
        self.gear_shares = torch.nn.functional.normalize(self.gears, p=torch.inf, dim=0)
        self.last_position = self.sim.zeros(dtype=wp.vec3)
        observe = observer(robot.num_joints, self.scene["feet"].num_bodies)
        return WarpTask(set_torques, terminated=has_fallen, rewards=rewards, reset=reset, observations=observe)

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        cfg, robot, feet = self.cfg, self.scene["robot"], self.scene["feet"].body_names
        joints, (lower, upper) = robot.joint_names, nominal_values(robot, "joint_pos_limits").T
        to_unit = {"scale": (2 / (upper - lower)).tolist(), "offset": ((lower + upper) / 2).tolist()}
        angles = ("yaw", "roll", "bearing_to_target", "up_projection", "heading_projection")
        return [
            ObservationLayout("base_height", 1, "world"),
            ObservationLayout("base_lin_vel", 3, "base"),
            ObservationLayout("base_ang_vel", 3, "base", cfg.angular_velocity_scale),
            *(ObservationLayout(name, 1, "world") for name in angles),
            ObservationLayout("joint_pos", len(joints), "joint", names=joints, **to_unit),
            ObservationLayout("joint_vel", len(joints), "joint", cfg.dof_vel_scale, names=joints),
            ObservationLayout("joint_wrench", 6 * len(feet), "sensor", cfg.contact_force_scale, names=feet),
            ObservationLayout("last_action", len(joints), names=joints),
        ]

    def action_layout(self) -> list[ActionLayout]:
        joints, scale = self.scene["robot"].joint_names, (self.cfg.action_scale * self.gears).tolist()
        return [ActionLayout("joint_effort", len(joints), "effort", scale, clip=(-1.0, 1.0), names=joints)]
