"""What the tasks' envs share: the file's scene, actions that are its controls, and MuJoCo's coordinates."""

import difflib
import warnings
from typing import Any

import gymnasium as gym
import numpy as np
import warp as wp

from isogym.assets import ArticulationState, BaseArticulation, MechanismState, restore_default_state
from isogym.envs import ActionLayout, DirectRLEnv, WarpTask
from isogym.envs.buffers import unbounded
from isogym.envs.warp_task import result_type
from isogym.errors import ConfigError, unknown_name
from isogym.math.device import RandomStream, normal, uniform
from isogym.scene import file_cfgs
from isogym.tasks.gymnasium.cfg import GymnasiumEnvCfg


@wp.func
def set_controls(env: int, actions: wp.array2d[float], mechanisms: MechanismState) -> None:
    for actuator in range(actions.shape[1]):
        mechanisms.ctrl[env, actuator] = actions[env, actuator]


@wp.func
def squared_action(env: int, actions: wp.array2d[float]) -> float:
    """Of the action as it was given, also outside the control range."""
    total = float(0.0)
    for actuator in range(actions.shape[1]):
        total += actions[env, actuator] * actions[env, actuator]
    return total


@wp.func
def is_between(value: float, bounds: wp.vec2) -> bool:
    return bounds[0] < value and value < bounds[1]


@wp.func
def noise(env: int, rng: RandomStream, scale: float, is_normal: bool) -> float:
    if is_normal:
        return normal(env, rng, 0.0, scale)
    return uniform(env, rng, wp.vec2(-scale, scale))


@wp.func
def reset_joints(
    env: int, robot: ArticulationState, rng: RandomStream, of_positions: float, of_speeds: float, is_normal: bool
) -> None:
    """To the default state, with uniform noise on the positions, and on the speeds too unless it `is_normal`."""
    restore_default_state(env, robot)
    for joint in range(robot.joint_pos.shape[1]):
        robot.joint_pos[env, joint] = robot.joint_pos[env, joint] + noise(env, rng, of_positions, False)
        robot.joint_vel[env, joint] = robot.joint_vel[env, joint] + noise(env, rng, of_speeds, is_normal)


class GymnasiumEnv(DirectRLEnv):
    """It also takes the arguments of Gymnasium's own env, such as `ctrl_cost_weight`. A subclass gives `_task`."""

    cfg: GymnasiumEnvCfg
    robot: BaseArticulation
    """The first tree in the file that can move."""

    def __init__(self, cfg: GymnasiumEnvCfg, render_mode: str | None = None, **options: Any) -> None:
        names = cfg.argument_names() if isinstance(cfg, GymnasiumEnvCfg) else []
        arguments = {name: options.pop(name) for name in names if name in options}
        for name in options:
            if difflib.get_close_matches(name, names, cutoff=0.8):
                raise unknown_name("argument", name, names)
        super().__init__(cfg.with_arguments(arguments) if arguments else cfg, render_mode, **options)

    def _setup_scene(self) -> None:
        cfg = self.cfg
        stated, scene = file_cfgs(cfg.model_path(), merge_fixed_joints=False)
        if not cfg.is_gymnasiums_file() and not np.allclose(
            [stated.dt, *stated.gravity], [cfg.sim.dt, *cfg.sim.gravity]
        ):
            warnings.warn(
                f"{cfg.xml_file} states a step of {stated.dt} s and gravity {stated.gravity}, but the cfg's sim holds. "
                "To take the file's, give xml_file to gym.make.",
                stacklevel=2,
            )
        for name, entity in scene.all_entities().items():
            self.scene.add(name, entity)
        if not self.scene.articulations:
            raise ConfigError(f"{cfg.xml_file} has no body with joints.")
        self.robot = next(iter(self.scene.articulations.values()))

    def _require_robot(self, least_joints: int, floats: bool = False) -> None:
        joints = self.robot.model.joints
        if self.robot.is_fixed_base == floats or len(joints) < least_joints or any(j.kind == "ball" for j in joints):
            raise ConfigError(
                f"{type(self).__name__} needs a robot {'with' if floats else 'without'} a free joint, with at least "
                f"{least_joints} hinges or sliders and no ball joint. That of {self.cfg.xml_file} is not one."
            )

    def _sliding(self, name: str) -> BaseArticulation:
        """Another tree of the file, which moves in a plane."""
        asset = self.scene.articulations.get(name)
        if asset is None or asset.num_joints != 2:
            raise ConfigError(f"{type(self).__name__} needs a body {name!r} on two sliders, which its file lacks.")
        return asset

    def _task(self) -> WarpTask:
        raise NotImplementedError

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, Any]]:
        if not self.sim.model.actuators:
            raise ConfigError(f"{self.cfg.xml_file} has no actuators.")
        self.warp_task = self._task()
        low, high = np.array([each.control_range for each in self.sim.model.actuators], np.float32).T
        return gym.spaces.Box(low, high), {"policy": unbounded((result_type(self.warp_task.observations)._length_,))}

    def action_layout(self) -> list[ActionLayout]:
        names = self.sim.mechanisms.actuator_names
        return [ActionLayout("ctrl", len(names), "control", names=names)]
