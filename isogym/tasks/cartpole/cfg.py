"""Cartpole's numbers, which are those of Isaac Lab 3.0."""

import math

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import MJWarpSolverCfg, NewtonCfg
from isogym.backends.physx import OvPhysxCfg
from isogym.configs import PresetCfg, configclass
from isogym.envs import DirectRLEnvCfg, ViewerCfg
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG


class CartpolePhysicsCfg(PresetCfg):
    default = FusedCfg()
    newton_mjwarp = NewtonCfg(MJWarpSolverCfg(njmax=5, nconmax=3))
    ovphysx = OvPhysxCfg()


@configclass
class CartpoleSceneCfg(InteractiveSceneCfg):
    robot: ArticulationCfg = CARTPOLE_CFG


@configclass
class CartpoleEnvCfg(DirectRLEnvCfg):
    """Keep a pole upright by pushing its cart along a rail. Each `rew_scale_` is a reward for a second."""

    sim: SimulationCfg = SimulationCfg(dt=1 / 120, physics=CartpolePhysicsCfg())
    scene: CartpoleSceneCfg = CartpoleSceneCfg()
    viewer: ViewerCfg = ViewerCfg(eye=(-5.0, -2.0, 1.5), lookat=(0.0, 0.0, 0.4))
    decimation = 2
    episode_length_s = 5.0
    action_space = 1
    observation_space = 4

    action_scale: float = 100.0
    """Newtons for a unit action."""
    max_cart_pos: float = 3.0
    """The episode ends when the cart is this far from the rail's middle, m."""

    initial_cart_position_range: tuple[float, float] = (-1.0, 1.0)
    """A reset draws from this and the next three, in m, m/s, rad and rad/s."""
    initial_cart_velocity_range: tuple[float, float] = (-0.5, 0.5)
    initial_pole_angle_range: tuple[float, float] = (-math.pi / 4, math.pi / 4)
    initial_pole_velocity_range: tuple[float, float] = (-math.pi / 4, math.pi / 4)

    # Rewards a second.
    rew_scale_alive: float = 1.0
    rew_scale_terminated: float = -2.0
    rew_scale_pole_pos: float = -1.0
    rew_scale_cart_vel: float = -0.01
    rew_scale_pole_vel: float = -0.005
