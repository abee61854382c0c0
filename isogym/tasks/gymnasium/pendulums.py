"""InvertedPendulum and InvertedDoublePendulum: push a cart so that its poles stay up."""

import math
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.frames import one_frame
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import configclass
from isogym.envs import WarpTask
from isogym.math.device import RandomStream
from isogym.model import Options
from isogym.sim import PhysicsEvent
from isogym.tasks.gymnasium.cfg import GymnasiumEnvCfg, simulation
from isogym.tasks.gymnasium.env import GymnasiumEnv, reset_joints, set_controls
from isogym.tasks.gymnasium.planar import observer

SLIDER, LOWER, UPPER = range(3)
CART = 1
vec9 = wp.types.vector(9, float)


@configclass
class InvertedPendulumEnvCfg(GymnasiumEnvCfg):
    xml_file = "inverted_pendulum.xml"
    sim = simulation(Options(timestep=0.02, integrator="rk4"))
    decimation = 2
    episode_length_s = 40.0

    reset_noise_scale: float = 0.01


@wp.func
def has_tipped(env: int, robot: ArticulationState) -> bool:
    return wp.abs(robot.joint_pos[env, LOWER]) > 0.2


@wp.func
def is_up(env: int, robot: ArticulationState) -> float:
    return wp.where(has_tipped(env, robot), 0.0, 1.0)


@wp.func
def reset_single(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream) -> None:
    reset_joints(env, robot, rng, cfg.reset_noise_scale, cfg.reset_noise_scale, False)


class InvertedPendulumEnv(GymnasiumEnv):
    def _task(self) -> WarpTask:
        self._require_robot(least_joints=2)
        observe = observer(self.robot.num_joints, 0, math.inf)
        return WarpTask(set_controls, terminated=has_tipped, rewards=is_up, reset=reset_single, observations=observe)


@configclass
class InvertedDoublePendulumEnvCfg(GymnasiumEnvCfg):
    xml_file = "inverted_double_pendulum.xml"
    sim = simulation(Options(timestep=0.01, gravity=(1e-5, 0.0, -9.81), integrator="rk4"))
    decimation = 5
    episode_length_s = 50.0

    healthy_reward: float = 10.0
    reset_noise_scale: float = 0.1


@wp.struct
class Rig:
    tree: Tree
    tip_body: int
    tip: wp.transform
    rail: wp.vec3
    """The slider's axis, in its joint's frame."""
    free_range: wp.vec2
    """Of the slider, within which its limits exert nothing."""


@wp.func
def tip_of(env: int, robot: ArticulationState, rig: Rig) -> wp.vec3:
    return frame_motion(env, robot, rig.tree, rig.tip_body, rig.tip).pose.p


@wp.func
def has_dropped(env: int, robot: ArticulationState, rig: Rig) -> bool:
    return tip_of(env, robot, rig)[2] <= 1.0


@wp.struct
class Rewards:
    survive: float
    distance: float
    velocity: float


@wp.func
def rewards(env: int, cfg: Any, robot: ArticulationState, rig: Rig) -> Rewards:
    tip, lower, upper = tip_of(env, robot, rig), robot.joint_vel[env, LOWER], robot.joint_vel[env, UPPER]
    terms = Rewards()
    terms.survive = wp.where(has_dropped(env, robot, rig), 0.0, cfg.healthy_reward)
    terms.distance = -0.01 * tip[0] * tip[0] - (tip[2] - 2.0) * (tip[2] - 2.0)
    terms.velocity = -1e-3 * lower * lower - 5e-3 * upper * upper
    return terms


@wp.func
def reset_double(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream) -> None:
    reset_joints(env, robot, rng, cfg.reset_noise_scale, cfg.reset_noise_scale, True)


@wp.func
def limit_force(env: int, robot: ArticulationState, rig: Rig) -> float:
    """What the slider passes on along its rail, but for its motor and its damping."""
    if rig.free_range[0] < robot.joint_pos[env, SLIDER] and robot.joint_pos[env, SLIDER] < rig.free_range[1]:
        return 0.0
    damping = robot.joint_viscous_friction[env, SLIDER] * robot.joint_vel[env, SLIDER]
    return wp.dot(wp.spatial_top(robot.joint_wrench[env, CART]), rig.rail) - robot.applied_effort[env, SLIDER] + damping


@wp.func
def observe_double(env: int, robot: ArticulationState, rig: Rig) -> vec9:  # type: ignore[valid-type]
    obs = vec9()
    obs[0] = robot.joint_pos[env, SLIDER]
    for pole in range(2):
        obs[1 + pole] = wp.sin(robot.joint_pos[env, LOWER + pole])
        obs[3 + pole] = wp.cos(robot.joint_pos[env, LOWER + pole])
    for joint in range(3):
        obs[5 + joint] = wp.clamp(robot.joint_vel[env, joint], -10.0, 10.0)
    obs[8] = wp.clamp(limit_force(env, robot, rig), -10.0, 10.0)
    return obs


class InvertedDoublePendulumEnv(GymnasiumEnv):
    def _setup_scene(self) -> None:
        super()._setup_scene()
        self.sim.physics_manager.register_callback(self._ask_for_the_wrench, PhysicsEvent.MODEL_INIT)

    def _ask_for_the_wrench(self, _: object) -> None:
        self._require_robot(least_joints=3)
        self.robot.wrench_bodies.add(CART)
        self.robot.data.allocate("joint_wrench")

    def _task(self) -> WarpTask:
        model, self.rig = self.robot.model, Rig()
        tip, slider = one_frame(self.sim, model, "tip"), model.joints[SLIDER]
        self.rig.tree, self.rig.tip_body, self.rig.tip = self.robot.data.tree, tip.body, tip.transform()
        self.rig.rail = wp.vec3(*slider.frame[:3, slider.axis] @ model.bodies[CART].joint_frame[:3, :3])
        self.rig.free_range = wp.vec2(slider.limits[0] + slider.limit_margin, slider.limits[1] - slider.limit_margin)
        return WarpTask(
            set_controls, terminated=has_dropped, rewards=rewards, reset=reset_double, observations=observe_double
        )
