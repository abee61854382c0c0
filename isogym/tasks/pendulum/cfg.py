"""The double pendulum's numbers, which are those of Isaac Lab 3.0."""

import math

from isogym.configs import configclass
from isogym.envs import DirectMARLEnvCfg, ViewerCfg
from isogym.sim import SimulationCfg
from isogym.tasks.cartpole.cfg import CartpolePhysicsCfg, CartpoleSceneCfg
from isogym.tasks.robots import CART_DOUBLE_PENDULUM_CFG


@configclass
class PendulumEnvCfg(DirectMARLEnvCfg):
    """Two agents keep a double pendulum on a cart upright."""

    sim: SimulationCfg = SimulationCfg(dt=1 / 120, physics=CartpolePhysicsCfg())
    scene: CartpoleSceneCfg = CartpoleSceneCfg(robot=CART_DOUBLE_PENDULUM_CFG)
    viewer: ViewerCfg = ViewerCfg(eye=(-7.0, -2.5, 2.0), lookat=(0.0, 0.0, 0.7))
    decimation = 2
    episode_length_s = 5.0
    possible_agents = ["cart", "pendulum"]
    action_spaces = {"cart": 1, "pendulum": 1}
    observation_spaces = {"cart": 4, "pendulum": 3}

    cart_action_scale: float = 100.0
    """Newtons for a unit action."""
    pendulum_action_scale: float = 50.0
    """Newton metres for a unit action."""
    max_cart_pos: float = 3.0
    """The episode ends when the cart is this far from the rail's middle, m."""
    max_pole_angle: float = math.pi / 2
    """It also ends when the lower pole leans this far, rad."""
    upright_angle: float = math.pi / 12
    """The poles count as upright while both are within this of the vertical, rad."""
    success_duration_s: float = 1.0
    """An episode succeeds if both poles are upright for this long before its time limit."""

    initial_pole_angle_range: tuple[float, float] = (-math.pi / 4, math.pi / 4)
    initial_pendulum_angle_range: tuple[float, float] = (-math.pi / 4, math.pi / 4)

    # Rewards a second, which both agents get.
    rew_scale_alive: float = 1.0
    rew_scale_terminated: float = -2.0
    rew_scale_pole_pos: float = 1.0
    rew_scale_pendulum_pos: float = 1.0
    rew_scale_upright: float = 1.0
    rew_scale_velocity: float = -0.01
    rew_scale_action: float = -0.01
