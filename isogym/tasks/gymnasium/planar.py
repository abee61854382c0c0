"""Hopper, Walker2d, HalfCheetah and Swimmer: move along X, on a base of two sliders and a hinge."""

import functools
import math
from typing import Any, ClassVar

import warp as wp

from isogym.assets import ArticulationState, MechanismState
from isogym.configs import configclass
from isogym.envs import ObservationLayout, WarpTask
from isogym.math.device import RandomStream
from isogym.model import Options
from isogym.tasks.gymnasium.cfg import GymnasiumEnvCfg, simulation
from isogym.tasks.gymnasium.env import GymnasiumEnv, is_between, reset_joints, set_controls, squared_action

X, Z, PITCH = range(3)


@configclass
class HalfCheetahEnvCfg(GymnasiumEnvCfg):
    xml_file = "half_cheetah.xml"
    sim = simulation(Options(timestep=0.01, integrator="euler"))
    decimation = 5
    episode_length_s = 50.0

    forward_reward_weight: float = 1.0
    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 0.1
    exclude_current_positions_from_observation: bool = True


@configclass
class SwimmerEnvCfg(HalfCheetahEnvCfg):
    xml_file = "swimmer.xml"
    sim = simulation(Options(timestep=0.01, integrator="rk4"))
    decimation = 4
    episode_length_s = 40.0

    ctrl_cost_weight = 1e-4


@configclass
class Walker2dEnvCfg(HalfCheetahEnvCfg):
    xml_file = "walker2d_v5.xml"
    sim = simulation(Options(timestep=0.002, integrator="rk4"))
    decimation = 4
    episode_length_s = 8.0

    ctrl_cost_weight = 1e-3
    reset_noise_scale = 5e-3
    healthy_reward: float = 1.0
    terminate_when_unhealthy: bool = True
    healthy_z_range: tuple[float, float] = (0.8, 2.0)
    healthy_angle_range: tuple[float, float] = (-1.0, 1.0)


@configclass
class HopperEnvCfg(Walker2dEnvCfg):
    xml_file = "hopper.xml"

    healthy_z_range = (0.7, math.inf)
    healthy_angle_range = (-0.2, 0.2)
    healthy_state_range: tuple[float, float] = (-100.0, 100.0)
    """Of every angle and speed."""


@wp.func
def act(
    env: int, robot: ArticulationState, actions: wp.array2d[float], mechanisms: MechanismState, last_x: wp.array[float]
) -> None:
    last_x[env] = robot.joint_pos[env, X]
    set_controls(env, actions, mechanisms)


@wp.func
def is_upright(env: int, cfg: Any, robot: ArticulationState) -> bool:
    height, pitch = robot.joint_pos[env, Z], robot.joint_pos[env, PITCH]
    return is_between(height, cfg.healthy_z_range) and is_between(pitch, cfg.healthy_angle_range)


@wp.func
def is_upright_and_in_range(env: int, cfg: Any, robot: ArticulationState) -> bool:
    is_healthy = bool(is_upright(env, cfg, robot))
    for joint in range(robot.joint_pos.shape[1]):
        is_healthy = is_healthy and is_between(robot.joint_vel[env, joint], cfg.healthy_state_range)
        is_healthy = is_healthy and (joint < PITCH or is_between(robot.joint_pos[env, joint], cfg.healthy_state_range))
    return is_healthy


@wp.struct
class Rewards:
    forward: float
    ctrl: float
    survive: float


@wp.func
def running_rewards(
    env: int, cfg: Any, robot: ArticulationState, actions: wp.array2d[float], last_x: wp.array[float], step_dt: float
) -> Rewards:
    terms = Rewards()
    terms.forward = cfg.forward_reward_weight * (robot.joint_pos[env, X] - last_x[env]) / step_dt
    terms.ctrl = -cfg.ctrl_cost_weight * squared_action(env, actions)
    return terms


@functools.cache
def while_healthy(is_healthy: Any) -> dict[str, Any]:
    """The end and the rewards of a robot that can fall."""

    @wp.func
    def has_fallen(env: int, cfg: Any, robot: ArticulationState) -> bool:
        return cfg.terminate_when_unhealthy and not is_healthy(env, cfg, robot)

    @wp.func
    def rewards(
        env: int,
        cfg: Any,
        robot: ArticulationState,
        actions: wp.array2d[float],
        last_x: wp.array[float],
        step_dt: float,
    ) -> Rewards:
        terms = running_rewards(env, cfg, robot, actions, last_x, step_dt)
        terms.survive = wp.where(is_healthy(env, cfg, robot), cfg.healthy_reward, 0.0)
        return terms

    return {"terminated": has_fallen, "rewards": rewards}


@wp.func
def reset(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream, has_normal_speeds: bool) -> None:
    reset_joints(env, robot, rng, cfg.reset_noise_scale, cfg.reset_noise_scale, has_normal_speeds)


@functools.cache
def observer(num_joints: int, hidden: int, top_speed: float) -> Any:
    """Observes the joints' positions but for the first `hidden`, and their speeds up to `top_speed`."""
    speeds, largest = num_joints - hidden, min(top_speed, 1e30)
    observation = wp.types.vector(speeds + num_joints, float)

    @wp.func
    def observe(env: int, robot: ArticulationState) -> observation:  # type: ignore[valid-type]
        obs = observation()
        for joint in range(wp.static(hidden), wp.static(num_joints)):
            obs[joint - hidden] = robot.joint_pos[env, joint]
        for joint in range(wp.static(num_joints)):
            obs[speeds + joint] = wp.clamp(robot.joint_vel[env, joint], -largest, largest)
        return obs

    return observe


class PlanarEnv(GymnasiumEnv):
    cfg: HalfCheetahEnvCfg
    is_healthy: ClassVar[Any] = None
    """A Warp function, for a robot that can fall."""
    has_normal_speeds = False
    """Whether a reset draws them from a normal distribution, and not a uniform one."""
    top_speed = math.inf
    """Of those that are observed."""
    placing_joints = 1
    """How many say where on the floor the robot is."""

    def _task(self) -> WarpTask:
        self._require_robot(least_joints=3)
        self.last_x = self.sim.zeros()
        self._hidden = self.placing_joints * self.cfg.exclude_current_positions_from_observation
        outcomes = while_healthy(type(self).is_healthy) if type(self).is_healthy else {"rewards": running_rewards}
        observe = observer(self.robot.num_joints, self._hidden, self.top_speed)
        return WarpTask(act, reset=reset, observations=observe, **outcomes)

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        joints, shown = self.robot.joint_names, self.robot.joint_names[self._hidden :]
        clip = (-self.top_speed, self.top_speed) if math.isfinite(self.top_speed) else None
        return [
            ObservationLayout("qpos", len(shown), "joint", names=shown),
            ObservationLayout("qvel", len(joints), "joint", clip=clip, names=joints),
        ]


class HopperEnv(PlanarEnv):
    is_healthy, top_speed = is_upright_and_in_range, 10.0


class Walker2dEnv(PlanarEnv):
    is_healthy, top_speed = is_upright, 10.0


class HalfCheetahEnv(PlanarEnv):
    has_normal_speeds = True


class SwimmerEnv(PlanarEnv):
    placing_joints = 2
