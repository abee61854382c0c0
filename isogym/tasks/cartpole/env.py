"""Push a cart along a rail to keep its pole upright."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import ActionLayout, DirectRLEnv, ObservationLayout, WarpTask
from isogym.math.device import RandomStream, uniform, wrap_to_pi
from isogym.tasks.cartpole.cfg import CartpoleEnvCfg

CART, POLE = 0, 1


@wp.func
def push_cart(env: int, cfg: Any, robot: ArticulationState, actions: wp.array2d[float]) -> None:
    robot.joint_effort_target[env, CART] = cfg.action_scale * actions[env, 0]


@wp.func
def out_of_bounds(env: int, cfg: Any, robot: ArticulationState) -> bool:
    return wp.abs(robot.joint_pos[env, CART]) > cfg.max_cart_pos


@wp.struct
class Rewards:
    alive: float
    terminated: float
    pole_pos: float
    cart_vel: float
    pole_vel: float


@wp.func
def rewards(env: int, cfg: Any, robot: ArticulationState, terminated: wp.array[wp.bool], step_dt: float) -> Rewards:
    angle = wrap_to_pi(robot.joint_pos[env, POLE])
    terms = Rewards()
    terms.alive = step_dt * wp.where(terminated[env], 0.0, cfg.rew_scale_alive)
    terms.terminated = step_dt * wp.where(terminated[env], cfg.rew_scale_terminated, 0.0)
    terms.pole_pos = step_dt * cfg.rew_scale_pole_pos * angle * angle
    terms.cart_vel = step_dt * cfg.rew_scale_cart_vel * wp.abs(robot.joint_vel[env, CART])
    terms.pole_vel = step_dt * cfg.rew_scale_pole_vel * wp.abs(robot.joint_vel[env, POLE])
    return terms


@wp.func
def reset(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream) -> None:
    robot.joint_pos[env, CART] = uniform(env, rng, cfg.initial_cart_position_range)
    robot.joint_vel[env, CART] = uniform(env, rng, cfg.initial_cart_velocity_range)
    robot.joint_pos[env, POLE] = uniform(env, rng, cfg.initial_pole_angle_range)
    robot.joint_vel[env, POLE] = uniform(env, rng, cfg.initial_pole_velocity_range)


@wp.func
def observe(env: int, robot: ArticulationState) -> wp.vec4:
    position, velocity = robot.joint_pos[env], robot.joint_vel[env]
    return wp.vec4(position[CART], position[POLE], velocity[CART], velocity[POLE])


class CartpoleEnv(DirectRLEnv):
    cfg: CartpoleEnvCfg
    warp_task = WarpTask(
        pre_physics_step=push_cart, terminated=out_of_bounds, rewards=rewards, reset=reset, observations=observe
    )

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        joints = self.scene["robot"].joint_names
        return [ObservationLayout(name, 2, "joint", names=joints) for name in ("joint_pos", "joint_vel")]

    def action_layout(self) -> list[ActionLayout]:
        return [ActionLayout("cart", 1, "effort", self.cfg.action_scale, names=["slider_to_cart"])]
