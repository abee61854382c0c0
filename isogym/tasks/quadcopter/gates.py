"""From just past one gate, fly a lap through all the others and then through that one."""

import math
from typing import Any

import warp as wp

from isogym.assets import ArticulationCfg, ArticulationState, RotorsCfg
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import AxisRanges, EventTermCfg, RewardTermCfg, TermCfg, TerminationTermCfg
from isogym.envs.mdp.forms import Form, prepared
from isogym.math.device import RandomStream, uniform_index
from isogym.tasks.quadcopter.cfg import chasing_view, commanded_vector, flight_env_cfg
from isogym.tasks.quadcopter.course import Course, CourseCfg, course_of
from isogym.tasks.quadcopter.laps import HAS_HIT, HAS_MISSED, SHARE_FLOWN, LapCommandCfg
from isogym.tasks.robots import CRAZYFLIE_CFG, CRAZYFLIE_ROTORS_CFG


@wp.func(inline=True)
def _start_at_gate(
    env: int,
    robot: ArticulationState,
    rng: RandomStream,
    course: Course,
    pose_range: AxisRanges,
    velocity_range: AxisRanges,
) -> None:
    mdp.reset_root_state_uniform(env, robot, rng, pose_range, velocity_range)
    count, pose = course.gates.shape[0], robot.root_pose[env]
    gate = course.gates[uniform_index(env, rng, count)]
    offset = pose.p - robot.default_root_pose[env].p - robot.spawn_origin[env]
    robot.root_pose[env] = gate * wp.transform(offset, pose.q)


@prepared
def start_at_gate(env: Any, pose_range: Any, velocity_range: Any, course_name: str = "course") -> Form:
    """As `reset_root_state_uniform`, with the pose in the frame of a gate that it draws."""
    return _start_at_gate, {"course": course_of(env, course_name)}


@wp.func(inline=True)
def off_axis(env: int, command: wp.array2d[float], reach: float) -> float:
    """The distance from the next gate's axis, m. It fades with the distance from its plane, over `reach`."""
    way, axis = commanded_vector(env, command, 3), commanded_vector(env, command, 6)
    return wp.length(wp.cross(way, axis)) * wp.exp(-wp.abs(wp.dot(way, axis)) / reach)


@wp.func(inline=True)
def has_missed(env: int, command_errors: wp.array2d[float]) -> bool:
    """Whether it has just crossed the next gate's plane outside its opening."""
    return command_errors[env, HAS_MISSED] > 0.0


@wp.func(inline=True)
def has_hit(env: int, command_errors: wp.array2d[float]) -> bool:
    """Whether it has just touched any gate."""
    return command_errors[env, HAS_HIT] > 0.0


@wp.func(inline=True)
def has_lapped(env: int, command_errors: wp.array2d[float], terminated: wp.array[wp.bool]) -> bool:
    """Whether it has passed every gate, and is still flying."""
    return command_errors[env, SHARE_FLOWN] >= 1.0 and not terminated[env]


def env_cfg(robot: ArticulationCfg = CRAZYFLIE_CFG, rotors: RotorsCfg = CRAZYFLIE_ROTORS_CFG) -> ManagerBasedRLEnvCfg:
    """The root's Z must be the robot's up."""
    cfg = flight_env_cfg(robot, rotors, seconds=10.0, gain=2.8)
    cfg.scene.entities["course"] = CourseCfg()
    cfg.commands, cfg.viewer = {"lap": LapCommandCfg()}, chasing_view((-0.6, -1.0, 0.45))
    place = dict.fromkeys(("y", "z", "roll", "pitch"), (-0.2, 0.2)) | {"x": (0.5, 0.8), "yaw": (-math.pi, math.pi)}
    start = {"pose_range": place, "velocity_range": dict.fromkeys("xyz", (-0.5, 0.5))}
    cfg.events = {"start": EventTermCfg(start_at_gate, "reset", params=start)}
    cfg.rewards["off_axis"] = RewardTermCfg(off_axis, -4.0, params={"reach": 0.5})
    cfg.terminations |= {
        "miss": TerminationTermCfg(has_missed),
        "hit": TerminationTermCfg(has_hit),
        "lap": TerminationTermCfg(has_lapped, time_out=True),  # so that finishing costs none of the rewards to come
    }
    cfg.success = TermCfg(has_lapped)
    return cfg
