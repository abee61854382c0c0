"""What the quadcopter's tasks share."""

import math

import warp as wp

from isogym.assets import ArticulationCfg, ArticulationState, RotorsCfg
from isogym.configs import clone
from isogym.envs import ManagerBasedRLEnvCfg, ViewerCfg, mdp
from isogym.envs.managers import ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, TerminationTermCfg
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.usd import GroundPlaneCfg


@wp.func(inline=True)
def commanded_vector(env: int, command: wp.array2d[float], first: int) -> wp.vec3:
    return wp.vec3(command[env, first], command[env, first + 1], command[env, first + 2])


@wp.func(inline=True)
def set_commanded_vector(env: int, command: wp.array2d[float], first: int, value: wp.vec3) -> None:
    for axis in range(3):
        command[env, first + axis] = value[axis]


@wp.func(inline=True)
def spin(env: int, robot: ArticulationState) -> float:
    """The length of the angular velocity, rad/s."""
    return wp.length(wp.spatial_bottom(robot.root_velocity[env]))


@wp.func(inline=True)
def _missing_velocity(env: int, robot: ArticulationState, command: wp.array2d[float], gain: float) -> wp.vec3:
    return commanded_vector(env, command, 0) * gain - mdp.base_lin_vel(env, robot)


@wp.func(inline=True)
def approach_error(env: int, robot: ArticulationState, command: wp.array2d[float], gain: float) -> float:
    """From the velocity that is `gain` times the command's first vector, m/s."""
    return wp.length(_missing_velocity(env, robot, command, gain))


@wp.func(inline=True)
def lean_error(env: int, robot: ArticulationState, command: wp.array2d[float], gain: float, rate: float) -> float:
    """About the angle from the lean at which the level part of `approach_error` would decay at `rate`, 1/s.

    A torque moves the robot only through the rotors' lag and four integrals. This shows its worth after two.
    """
    up = -wp.quat_rotate_inv(robot.root_pose[env].q, robot.gravity[env])
    wanted = _missing_velocity(env, robot, command, gain) * rate
    level = wanted - wp.normalize(up) * wp.dot(wanted, wp.normalize(up))
    return wp.length(wp.normalize(up + level) - wp.vec3(0.0, 0.0, 1.0))


def chasing_view(eye: tuple[float, float, float]) -> ViewerCfg:
    """It aims past the robot, as the camera would otherwise take so small a robot's flight for a series of resets."""
    x, y, z = eye
    return ViewerCfg(eye=eye, lookat=(-x, -y, -z), field_of_view=45.0)


def flight_env_cfg(robot: ArticulationCfg, rotors: RotorsCfg, seconds: float, gain: float) -> ManagerBasedRLEnvCfg:
    """All but the command and the start. `gain` is that of `approach_error`."""
    observed = {
        "goal": mdp.generated_commands,
        "base_lin_vel": mdp.base_lin_vel,
        "base_ang_vel": mdp.base_ang_vel,
        "projected_gravity": mdp.projected_gravity,
        "rotors": mdp.rotor_accelerations,
    }
    entities = {"robot": clone(robot), "rotors": clone(rotors), "ground": GroundPlaneCfg()}
    return ManagerBasedRLEnvCfg(
        sim=SimulationCfg(0.01),
        scene=InteractiveSceneCfg(env_spacing=10.0, entities=entities),
        decimation=2,
        episode_length_s=seconds,
        actions={"thrust": mdp.ThrustTorqueActionCfg()},
        observations={
            "policy": ObservationGroupCfg(terms={name: ObservationTermCfg(each) for name, each in observed.items()})
        },
        rewards={
            "alive": RewardTermCfg(mdp.is_alive, 5.0),
            "approach": RewardTermCfg(approach_error, -1.0, params={"gain": gain}),
            "lean": RewardTermCfg(lean_error, -3.0, params={"gain": gain, "rate": 3.0}),
            "spin": RewardTermCfg(spin, -0.1),
            "action": RewardTermCfg(mdp.action_l2, -0.02),
        },
        terminations={
            "too_low": TerminationTermCfg(mdp.root_height_below_minimum, params={"minimum_height": 0.1}),
            "upside_down": TerminationTermCfg(mdp.bad_orientation, params={"limit_angle": math.pi / 2}),
        },
    )
