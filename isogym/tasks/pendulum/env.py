"""One agent pushes the cart, and the other turns the hinge between the two poles."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState, restore_default_state
from isogym.envs import ActionLayout, DirectMARLEnv, ObservationLayout, WarpTask
from isogym.math.device import RandomStream, uniform, wrap_to_pi
from isogym.tasks.pendulum.cfg import PendulumEnvCfg

CART, POLE, PENDULUM = 0, 1, 2


@wp.func
def act(env: int, cfg: Any, robot: ArticulationState, actions: wp.array2d[float]) -> None:
    robot.joint_effort_target[env, CART] = cfg.cart_action_scale * actions[env, 0]
    robot.joint_effort_target[env, PENDULUM] = cfg.pendulum_action_scale * actions[env, 1]


@wp.func
def has_fallen(env: int, cfg: Any, robot: ArticulationState) -> bool:
    position = robot.joint_pos[env]
    return wp.abs(position[CART]) > cfg.max_cart_pos or wp.abs(position[POLE]) > cfg.max_pole_angle


@wp.struct
class Rewards:
    alive: float
    terminated: float
    pole_pos: float
    pendulum_pos: float
    upright: float
    velocity: float
    action: float


@wp.func
def rewards(
    env: int,
    cfg: Any,
    robot: ArticulationState,
    actions: wp.array2d[float],
    upright_steps: wp.array[int],
    terminated: wp.array[wp.bool],
    step_dt: float,
) -> Rewards:
    position, velocity = robot.joint_pos[env], robot.joint_vel[env]
    pole, pendulum = wrap_to_pi(position[POLE]), wrap_to_pi(position[POLE] + position[PENDULUM])
    upright = wp.max(wp.abs(pole), wp.abs(pendulum)) <= cfg.upright_angle
    upright_steps[env] = wp.where(upright, upright_steps[env] + 1, 0)
    speeds = wp.abs(velocity[CART]) + wp.abs(velocity[POLE]) + wp.abs(velocity[POLE] + velocity[PENDULUM])

    terms = Rewards()
    terms.alive = step_dt * wp.where(terminated[env], 0.0, cfg.rew_scale_alive)
    terms.terminated = step_dt * wp.where(terminated[env], cfg.rew_scale_terminated, 0.0)
    terms.pole_pos = step_dt * cfg.rew_scale_pole_pos * wp.cos(pole)
    terms.pendulum_pos = step_dt * cfg.rew_scale_pendulum_pos * wp.cos(pendulum)
    terms.upright = step_dt * wp.where(upright, cfg.rew_scale_upright, 0.0)
    terms.velocity = step_dt * cfg.rew_scale_velocity * speeds
    terms.action = step_dt * cfg.rew_scale_action * wp.length_sq(wp.vec2(actions[env, 0], actions[env, 1]))
    return terms


@wp.func
def held_upright(
    env: int, cfg: Any, upright_steps: wp.array[int], terminated: wp.array[wp.bool], step_dt: float
) -> bool:
    return not terminated[env] and float(upright_steps[env]) >= wp.round(cfg.success_duration_s / step_dt)


@wp.func
def reset(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream, upright_steps: wp.array[int]) -> None:
    restore_default_state(env, robot)
    robot.joint_pos[env, POLE] = uniform(env, rng, cfg.initial_pole_angle_range)
    robot.joint_pos[env, PENDULUM] = uniform(env, rng, cfg.initial_pendulum_angle_range)
    upright_steps[env] = 0


@wp.func
def observe_cart(env: int, robot: ArticulationState) -> wp.vec4:
    position, velocity = robot.joint_pos[env], robot.joint_vel[env]
    return wp.vec4(position[CART], velocity[CART], wrap_to_pi(position[POLE]), velocity[POLE])


@wp.func
def observe_pendulum(env: int, robot: ArticulationState) -> wp.vec3:
    position, velocity = robot.joint_pos[env], robot.joint_vel[env]
    return wp.vec3(wrap_to_pi(position[POLE] + position[PENDULUM]), wrap_to_pi(position[PENDULUM]), velocity[PENDULUM])


class PendulumEnv(DirectMARLEnv):
    cfg: PendulumEnvCfg

    def _make_warp_task(self) -> WarpTask:
        self.upright_steps = self.sim.zeros(dtype=wp.int32)
        observations = {"cart": observe_cart, "pendulum": observe_pendulum}
        return WarpTask(
            act, terminated=has_fallen, rewards=rewards, success=held_upright, reset=reset, observations=observations
        )

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        if group == "cart":
            return [ObservationLayout(name, 1, "joint") for name in ("cart_pos", "cart_vel", "pole_pos", "pole_vel")]
        own = [ObservationLayout(name, 1, "joint") for name in ("pendulum_pos", "pendulum_vel")]
        return [ObservationLayout("pendulum_tilt", 1, "world"), *own]

    def action_layout(self) -> list[ActionLayout]:
        return [
            ActionLayout("cart", 1, "effort", self.cfg.cart_action_scale, names=["slider_to_cart"]),
            ActionLayout("pendulum", 1, "effort", self.cfg.pendulum_action_scale, names=["pole_to_pendulum"]),
        ]
