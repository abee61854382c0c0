"""Humanoid runs along X without falling, and HumanoidStandup rises from the floor."""

import math
from typing import Any

import warp as wp

from isogym.assets import ArticulationState, MechanismState
from isogym.configs import configclass
from isogym.envs import WarpTask
from isogym.model import Options
from isogym.tasks.gymnasium.cfg import GymnasiumEnvCfg, simulation
from isogym.tasks.gymnasium.env import is_between, set_controls, squared_action
from isogym.tasks.gymnasium.floating import FloatingEnv, Links, centre_of_mass, reset, squared_contacts


@configclass
class _HumanoidCfg(GymnasiumEnvCfg):
    sim = simulation(Options(timestep=0.003, integrator="rk4"))
    decimation = 5
    episode_length_s = 15.0

    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 0.01
    exclude_current_positions_from_observation: bool = True
    include_cinert_in_observation: bool = True
    include_cvel_in_observation: bool = True
    include_qfrc_actuator_in_observation: bool = True
    include_cfrc_ext_in_observation: bool = True


@configclass
class HumanoidEnvCfg(_HumanoidCfg):
    xml_file = "humanoid.xml"

    forward_reward_weight: float = 1.25
    contact_cost_weight: float = 5e-7
    contact_cost_range: tuple[float, float] = (-math.inf, 10.0)
    healthy_reward: float = 5.0
    terminate_when_unhealthy: bool = True
    healthy_z_range: tuple[float, float] = (1.0, 2.0)


@configclass
class HumanoidStandupEnvCfg(_HumanoidCfg):
    xml_file = "humanoidstandup.xml"
    # Lying down, it has many more contacts.
    sim = simulation(Options(timestep=0.003, integrator="rk4"), iterations=200, tolerance=1e-5)

    uph_cost_weight: float = 1.0
    """Gymnasium takes it and leaves it unused, so it has no effect here either."""
    impact_cost_weight: float = 5e-7
    impact_cost_range: tuple[float, float] = (-math.inf, 10.0)


@wp.func
def centre_x(env: int, robot: ArticulationState, links: Links) -> float:
    return robot.root_pose[env].p[0] + centre_of_mass(env, robot, links)[0]


@wp.func
def act(
    env: int,
    robot: ArticulationState,
    links: Links,
    actions: wp.array2d[float],
    mechanisms: MechanismState,
    last_x: wp.array[float],
) -> None:
    last_x[env] = centre_x(env, robot, links)
    set_controls(env, actions, mechanisms)


@wp.func
def has_fallen(env: int, cfg: Any, robot: ArticulationState) -> bool:
    return cfg.terminate_when_unhealthy and not is_between(robot.root_pose[env].p[2], cfg.healthy_z_range)


@wp.func
def contact_cost(env: int, robot: ArticulationState, links: Links, weight: float, bounds: wp.vec2) -> float:
    return wp.clamp(weight * squared_contacts(env, robot, links, wp.vec2(-wp.inf, wp.inf)), bounds[0], bounds[1])


@wp.struct
class RunningRewards:
    forward: float
    survive: float
    ctrl: float
    contact: float


@wp.func
def running_rewards(
    env: int,
    cfg: Any,
    robot: ArticulationState,
    links: Links,
    actions: wp.array2d[float],
    last_x: wp.array[float],
    step_dt: float,
) -> RunningRewards:
    terms = RunningRewards()
    terms.forward = cfg.forward_reward_weight * (centre_x(env, robot, links) - last_x[env]) / step_dt
    terms.survive = wp.where(is_between(robot.root_pose[env].p[2], cfg.healthy_z_range), cfg.healthy_reward, 0.0)
    terms.ctrl = -cfg.ctrl_cost_weight * squared_action(env, actions)
    terms.contact = -contact_cost(env, robot, links, cfg.contact_cost_weight, cfg.contact_cost_range)
    return terms


@wp.struct
class StandupRewards:
    linup: float
    survive: float
    quadctrl: float
    impact: float


@wp.func
def standup_rewards(
    env: int, cfg: Any, robot: ArticulationState, links: Links, actions: wp.array2d[float], physics_dt: float
) -> StandupRewards:
    terms = StandupRewards()
    terms.linup = robot.root_pose[env].p[2] / physics_dt
    terms.survive = 1.0
    terms.quadctrl = -cfg.ctrl_cost_weight * squared_action(env, actions)
    terms.impact = -contact_cost(env, robot, links, cfg.impact_cost_weight, cfg.impact_cost_range)
    return terms


class HumanoidEnv(FloatingEnv):
    def _task(self) -> WarpTask:
        self.last_x = self.sim.zeros()
        return WarpTask(act, terminated=has_fallen, rewards=running_rewards, reset=reset, observations=self._observer())


class HumanoidStandupEnv(FloatingEnv):
    def _task(self) -> WarpTask:
        return WarpTask(set_controls, rewards=standup_rewards, reset=reset, observations=self._observer())
