"""Reacher brings its fingertip to a target, and Pusher pushes a cylinder to a goal."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState, restore_default_state
from isogym.assets.frames import one_frame
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import configclass
from isogym.envs import WarpTask
from isogym.math.device import RandomStream, uniform
from isogym.model import Options
from isogym.tasks.gymnasium.cfg import GymnasiumEnvCfg, simulation
from isogym.tasks.gymnasium.env import GymnasiumEnv, reset_joints, set_controls, squared_action

SPEED_NOISE = 0.005
vec10, vec23 = wp.types.vector(10, float), wp.types.vector(23, float)


@wp.struct
class Point:
    """The origin of a link."""

    tree: Tree
    body: int


@wp.func
def place_of(env: int, asset: ArticulationState, point: Point) -> wp.vec3:
    return frame_motion(env, asset, point.tree, point.body, wp.transform_identity()).pose.p


@wp.func
def slide_to(env: int, asset: ArticulationState, place: wp.vec2) -> None:
    restore_default_state(env, asset)
    asset.joint_pos[env, 0] = place[0]
    asset.joint_pos[env, 1] = place[1]


def _point(env: GymnasiumEnv, asset: Any, link: str) -> Any:
    point = Point()
    point.tree, point.body = asset.data.tree, one_frame(env.sim, asset.model, link).body
    return point


@configclass
class ReacherEnvCfg(GymnasiumEnvCfg):
    xml_file = "reacher.xml"
    sim = simulation(Options(timestep=0.01, integrator="rk4"))
    decimation = 2
    episode_length_s = 1.0

    reward_dist_weight: float = 1.0
    reward_control_weight: float = 1.0


@wp.struct
class ReacherRewards:
    dist: float
    ctrl: float


@wp.func
def reacher_rewards(
    env: int,
    cfg: Any,
    robot: ArticulationState,
    target: ArticulationState,
    fingertip: Point,
    mark: Point,
    actions: wp.array2d[float],
) -> ReacherRewards:
    terms = ReacherRewards()
    terms.dist = -cfg.reward_dist_weight * wp.length(place_of(env, robot, fingertip) - place_of(env, target, mark))
    terms.ctrl = -cfg.reward_control_weight * squared_action(env, actions)
    return terms


@wp.func
def reset_reacher(env: int, robot: ArticulationState, target: ArticulationState, rng: RandomStream) -> None:
    reset_joints(env, robot, rng, 0.1, SPEED_NOISE, False)
    radius, angle = 0.2 * wp.sqrt(uniform(env, rng, wp.vec2(0.0, 1.0))), uniform(env, rng, wp.vec2(0.0, wp.tau))
    slide_to(env, target, wp.vec2(wp.cos(angle), wp.sin(angle)) * radius)


@wp.func
def observe_reacher(
    env: int, robot: ArticulationState, target: ArticulationState, fingertip: Point, mark: Point
) -> vec10:  # type: ignore[valid-type]
    obs, miss = vec10(), place_of(env, robot, fingertip) - place_of(env, target, mark)
    for index in range(2):
        obs[index] = wp.cos(robot.joint_pos[env, index])
        obs[2 + index] = wp.sin(robot.joint_pos[env, index])
        obs[4 + index] = target.joint_pos[env, index]
        obs[6 + index] = robot.joint_vel[env, index]
        obs[8 + index] = miss[index]
    return obs


class ReacherEnv(GymnasiumEnv):
    def _task(self) -> WarpTask:
        self._require_robot(least_joints=2)
        self.fingertip, self.mark = (
            _point(self, self.robot, "fingertip"),
            _point(self, self._sliding("target"), "target"),
        )
        return WarpTask(set_controls, rewards=reacher_rewards, reset=reset_reacher, observations=observe_reacher)


@configclass
class PusherEnvCfg(GymnasiumEnvCfg):
    xml_file = "pusher_v5.xml"
    sim = simulation(Options(timestep=0.01, gravity=(0.0, 0.0, 0.0), integrator="euler"))
    decimation = 5
    episode_length_s = 5.0

    reward_near_weight: float = 0.5
    reward_dist_weight: float = 1.0
    reward_control_weight: float = 0.1


@wp.struct
class Points:
    tips: Point
    cylinder: Point
    goal: Point


@wp.func
def locate(
    env: int,
    robot: ArticulationState,
    cylinder: ArticulationState,
    goal: ArticulationState,
    points: Points,
    places: wp.array2d[wp.vec3],
) -> None:
    """Before each physics step, as MuJoCo does. Gymnasium observes and rewards these, and so lags by one."""
    places[env, 0] = place_of(env, robot, points.tips)
    places[env, 1] = place_of(env, cylinder, points.cylinder)
    places[env, 2] = place_of(env, goal, points.goal)


@wp.struct
class PusherRewards:
    near: float
    dist: float
    ctrl: float


@wp.func
def pusher_rewards(env: int, cfg: Any, places: wp.array2d[wp.vec3], actions: wp.array2d[float]) -> PusherRewards:
    tips, cylinder, goal = places[env, 0], places[env, 1], places[env, 2]
    terms = PusherRewards()
    terms.near = -cfg.reward_near_weight * wp.length(cylinder - tips)
    terms.dist = -cfg.reward_dist_weight * wp.length(cylinder - goal)
    terms.ctrl = -cfg.reward_control_weight * squared_action(env, actions)
    return terms


@wp.func
def reset_pusher(
    env: int,
    robot: ArticulationState,
    cylinder: ArticulationState,
    goal: ArticulationState,
    points: Points,
    places: wp.array2d[wp.vec3],
    rng: RandomStream,
) -> None:
    reset_joints(env, robot, rng, 0.0, SPEED_NOISE, False)
    place = wp.vec2()
    while wp.length(place) <= 0.17:
        place = wp.vec2(uniform(env, rng, wp.vec2(-0.3, 0.0)), uniform(env, rng, wp.vec2(-0.2, 0.2)))
    slide_to(env, cylinder, place)
    slide_to(env, goal, wp.vec2())
    locate(env, robot, cylinder, goal, points, places)


@wp.func
def observe_pusher(env: int, robot: ArticulationState, places: wp.array2d[wp.vec3]) -> vec23:  # type: ignore[valid-type]
    obs = vec23()
    for joint in range(7):
        obs[joint] = robot.joint_pos[env, joint]
        obs[7 + joint] = robot.joint_vel[env, joint]
    for coordinate in range(9):
        obs[14 + coordinate] = places[env, coordinate // 3][coordinate % 3]
    return obs


class PusherEnv(GymnasiumEnv):
    def _task(self) -> WarpTask:
        self._require_robot(least_joints=7)
        self.cylinder, self.points, self.places = self._sliding("object"), Points(), self.sim.zeros(3, dtype=wp.vec3)
        self.points.tips, self.points.cylinder = (
            _point(self, self.robot, "tips_arm"),
            _point(self, self.cylinder, "object"),
        )
        self.points.goal = _point(self, self._sliding("goal"), "goal")
        return WarpTask(set_controls, locate, rewards=pusher_rewards, reset=reset_pusher, observations=observe_pusher)
