"""What a robot must know to run a policy. docs/formats.md describes it."""

import dataclasses
import itertools
import logging
import math
import re
from collections.abc import Sequence
from typing import Any

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.assets import BaseArticulation
from isogym.assets.actuators import configure_joints, saturation_efforts
from isogym.configs import to_dict
from isogym.configs.base import strict_json
from isogym.envs import ActionLayout, DirectMARLEnv, DirectRLEnv, ManagerBasedRLEnv
from isogym.envs.layout import nominal_values
from isogym.errors import ConfigError
from isogym.sensors import CameraCfg

FORMAT_VERSION = 1
_GAINS = ("stiffness", "damping", "armature", "friction", "viscous_friction")
_ROBOT_FIELDS = {
    **{name: name for name in ("default_joint_pos", "default_joint_vel", "default_root_pose", "joint_pos_limits")},
    **{f"joint_{gain}": f"joint_{gain}" for gain in _GAINS},
    "joint_effort_limit": "joint_effort_limits",
    "joint_velocity_limit": "joint_vel_limits",
}
"""The field of `robot.data` behind each key."""

logger = logging.getLogger("isogym")


def policy_metadata(checkpoint: Checkpoint, env: DirectRLEnv, group: str, actor: Actor) -> dict[str, Any]:
    """What an export holds beside the `actor` that reads `group`, as plain JSON values."""
    observations = _placed(env.observation_layout(group), env.single_observation_space[group].shape, "observation")  # type: ignore[index]
    actions = _placed(env.action_layout(), env.action_shape[1:], "action")
    for part in observations:
        part["parameters"] = _numbers_of_term(env, group, part["name"])
    if isinstance(env, DirectMARLEnv):
        actions = _own_actions(env, group, actions)
    if custom := [part["name"] for part in actions if part["target"] == "custom"]:
        logger.warning(
            "No formula gives the action(s) %s: the robot's code must do what their classes do.", ", ".join(custom)
        )
    metadata = {
        "format_version": FORMAT_VERSION,
        "task": checkpoint.launch.task,
        "control_period": env.step_dt,
        "physics_dt": env.physics_dt,
        "observations": observations,
        "actions": actions,
        "memory": dict(zip(actor.memory_names, (list(each.shape) for each in actor.new_memory(1)), strict=True)),
        "commands": {name: {"file": command_file(name)} for name in commands_with_tables(env)},
        "robots": {name: _robot(robot) for name, robot in env.scene.articulations.items()},
    }
    if actor.image_groups:
        metadata["images"] = {name: _image(env, name) for name in actor.image_groups}
    return strict_json(metadata)


def _image(env: DirectRLEnv, group: str) -> dict[str, Any]:
    """Its shape, and the nominal settings of each camera that a term of the group names."""
    cameras = []
    for term in env.observation_manager.active_terms[group] if isinstance(env, ManagerBasedRLEnv) else ():
        params = env.observation_manager.get_term_cfg(group, term).params  # type: ignore[attr-defined]
        sensor = env.scene.sensors.get(params["sensor_cfg"].name if "sensor_cfg" in params else "camera")
        if isinstance(cfg := getattr(sensor, "cfg", None), CameraCfg):
            matrix = cfg.spawn.intrinsic_matrix(cfg.width, cfg.height).tolist()
            own = {"prim_path": cfg.prim_path, "offset": to_dict(cfg.offset), "intrinsic_matrix": matrix}
            cameras.append(own | {"frames": params.get("frame_stack", 1)})
    return {"shape": list(env.single_observation_space[group].shape), "cameras": cameras}  # type: ignore[index]


def commands_with_tables(env: DirectRLEnv) -> dict[str, Any]:
    """By name, those whose `exported_arrays()` a controller needs, as it does a clip's frames."""
    terms = env.command_manager.terms if isinstance(env, ManagerBasedRLEnv) else {}
    return {name: term for name, term in terms.items() if hasattr(term, "exported_arrays")}


def command_file(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name) + ".npz"


def _numbers_of_term(env: DirectRLEnv, group: str, name: str) -> dict[str, Any]:
    """Those among its `params`."""
    if not (isinstance(env, ManagerBasedRLEnv) and name in env.observation_manager.active_terms.get(group, ())):
        return {}
    params = env.observation_manager.get_term_cfg(group, name).params
    return {key: value for key, value in params.items() if isinstance(value, int | float)}


def _placed(layout: Sequence[Any], shape: Sequence[int], what: str) -> list[dict[str, Any]]:
    starts = [0, *itertools.accumulate(part.size * getattr(part, "history", 1) for part in layout)]
    if starts[-1] != math.prod(shape):
        raise ConfigError(f"The task's {what}_layout describes {starts[-1]} numbers, but it has {math.prod(shape)}.")
    return [dataclasses.asdict(part) | {"start": start} for part, start in zip(layout, starts, strict=False)]


def _own_actions(env: DirectMARLEnv, agent: str, parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sizes = [math.prod(space.shape) for space in env.action_spaces.values()]
    first, size = sum(sizes[: (index := env.agents.index(agent))]), sizes[index]
    own = [part | {"start": part["start"] - first} for part in parts if first <= part["start"] < first + size]
    return own if sum(part["size"] for part in own) == size else _placed([ActionLayout(agent, size)], [size], "action")


def _robot(robot: BaseArticulation) -> dict[str, Any]:
    """The nominal values, whatever was drawn for any env."""
    joints = configure_joints(robot.model.joints, robot.cfg.actuators)
    return {
        "joint_names": robot.joint_names,
        "joint_saturation_effort": saturation_efforts(joints, robot.cfg.actuators),
        **{key: nominal_values(robot, field).tolist() for key, field in _ROBOT_FIELDS.items()},
    }
