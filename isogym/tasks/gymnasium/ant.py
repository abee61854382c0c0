"""Ant: run along X on four legs, without jumping or falling."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState, MechanismState
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import configclass
from isogym.envs import WarpTask
from isogym.errors import unknown_name
from isogym.model import Options
from isogym.tasks.gymnasium.cfg import GymnasiumEnvCfg, simulation
from isogym.tasks.gymnasium.env import set_controls, squared_action
from isogym.tasks.gymnasium.floating import FloatingEnv, Links, reset, squared_contacts


@configclass
class AntEnvCfg(GymnasiumEnvCfg):
    xml_file = "ant.xml"
    sim = simulation(Options(timestep=0.01, integrator="rk4"))
    decimation = 5
    episode_length_s = 50.0

    forward_reward_weight: float = 1.0
    ctrl_cost_weight: float = 0.5
    contact_cost_weight: float = 5e-4
    healthy_reward: float = 1.0
    main_body: int | str = 1
    """The one whose speed is rewarded: its name, or its place in the file from 1. Read when the env is made."""
    terminate_when_unhealthy: bool = True
    healthy_z_range: tuple[float, float] = (0.2, 1.0)
    contact_force_range: tuple[float, float] = (-1.0, 1.0)
    """Read when the env is made."""
    reset_noise_scale: float = 0.1
    exclude_current_positions_from_observation: bool = True
    include_cfrc_ext_in_observation: bool = True


@wp.func
def main_x(env: int, robot: ArticulationState, tree: Tree, main_body: int) -> float:
    return frame_motion(env, robot, tree, main_body, wp.transform_identity()).pose.p[0]


@wp.func
def act(
    env: int,
    robot: ArticulationState,
    tree: Tree,
    main_body: int,
    actions: wp.array2d[float],
    mechanisms: MechanismState,
    last_x: wp.array[float],
) -> None:
    last_x[env] = main_x(env, robot, tree, main_body)
    set_controls(env, actions, mechanisms)


@wp.func
def is_healthy(env: int, cfg: Any, robot: ArticulationState) -> bool:
    height = robot.root_pose[env].p[2]
    return cfg.healthy_z_range[0] <= height and height <= cfg.healthy_z_range[1]


@wp.func
def has_fallen(env: int, cfg: Any, robot: ArticulationState) -> bool:
    return cfg.terminate_when_unhealthy and not is_healthy(env, cfg, robot)


@wp.struct
class Rewards:
    forward: float
    survive: float
    ctrl: float
    contact: float


@wp.func
def rewards(
    env: int,
    cfg: Any,
    robot: ArticulationState,
    tree: Tree,
    main_body: int,
    links: Links,
    contact_bounds: wp.vec2,
    actions: wp.array2d[float],
    last_x: wp.array[float],
    step_dt: float,
) -> Rewards:
    terms = Rewards()
    terms.forward = cfg.forward_reward_weight * (main_x(env, robot, tree, main_body) - last_x[env]) / step_dt
    terms.survive = wp.where(is_healthy(env, cfg, robot), cfg.healthy_reward, 0.0)
    terms.ctrl = -cfg.ctrl_cost_weight * squared_action(env, actions)
    terms.contact = -cfg.contact_cost_weight * squared_contacts(env, robot, links, contact_bounds)
    return terms


class AntEnv(FloatingEnv):
    cfg: AntEnvCfg
    has_normal_speeds = True

    def _task(self) -> WarpTask:
        bodies = {key: index for index, name in enumerate(self.robot.body_names) for key in (name, index + 1)}
        if self.cfg.main_body not in bodies:
            raise unknown_name("main_body", self.cfg.main_body, list(map(str, bodies)))
        self.main_body, self.tree, self.last_x = bodies[self.cfg.main_body], self.robot.data.tree, self.sim.zeros()
        self.contact_bounds = wp.vec2(*self.cfg.contact_force_range)
        return WarpTask(act, terminated=has_fallen, rewards=rewards, reset=reset, observations=self._observer())
