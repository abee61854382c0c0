"""The names of `isaaclab.envs` that are only types, that have no meaning here, or that are refused."""

import enum
from collections.abc import Callable
from typing import Any

from isogym.isaaclab.unsupported import inert_cfg, open_cfg, refused

VecEnvObs = dict[str, Any]
VecEnvStepReturn = EnvStepReturn = tuple[Any, Any, Any, Any, dict[str, Any]]
AgentID = str
ActionType = ObsType = SpaceType = StateType = Any

VideoRecorderCfg = inert_cfg("VideoRecorderCfg", "use --video, or render() with render_mode='rgb_array'")

_NO_MIMIC = "Isaac Lab Mimic needs recorders and teleoperation. Train on the task's ManagerBasedRLEnv."
ManagerBasedRLMimicEnv = refused("ManagerBasedRLMimicEnv", _NO_MIMIC)
LeappDeploymentEnv = refused("LeappDeploymentEnv", "Export the policy to ONNX, and step the task's own env.")
DataGenConfig = open_cfg("DataGenConfig")
SubTaskConfig = open_cfg("SubTaskConfig")
SubTaskConstraintConfig = open_cfg("SubTaskConstraintConfig")
MimicEnvCfg = open_cfg("MimicEnvCfg", datagen_config=DataGenConfig(), subtask_configs={}, task_constraint_configs=[])
SubTaskConstraintType = enum.IntEnum("SubTaskConstraintType", "SEQUENTIAL COORDINATION", start=0)
SubTaskConstraintCoordinationScheme = enum.IntEnum(
    "SubTaskConstraintCoordinationScheme", "REPLAY TRANSFORM TRANSLATE", start=0
)

GenericActionIODescriptor = open_cfg("GenericActionIODescriptor")
GenericObservationIODescriptor = open_cfg("GenericObservationIODescriptor")


def generic_io_descriptor(function: Any = None, **description: Any) -> Callable[..., Any]:
    """A decorator that leaves its term as it is, since no descriptors are exported."""
    return function if callable(function) else lambda decorated: decorated


def _record_nothing(*arguments: Any, **params: Any) -> None:
    """An `on_inspect` hook, which nothing calls."""


record_body_names = record_dtype = record_joint_names = record_shape = _record_nothing
record_joint_pos_offsets = record_joint_vel_offsets = _record_nothing
