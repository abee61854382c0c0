"""The cfgs from which a `ManagerBasedRLEnv` is composed, and the managers that turn them into kernels."""

from isogym.envs.managers.actions import ActionTerm, ActionTermCfg
from isogym.envs.managers.cfg import (
    CurriculumTermCfg,
    EventTermCfg,
    GaussianNoiseCfg,
    ManagerTermBase,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from isogym.envs.managers.commands import CommandTerm, CommandTermCfg
from isogym.envs.managers.parameters import AxisRanges

__all__ = [
    "ActionTerm",
    "ActionTermCfg",
    "AxisRanges",
    "CommandTerm",
    "CommandTermCfg",
    "CurriculumTermCfg",
    "EventTermCfg",
    "GaussianNoiseCfg",
    "ManagerTermBase",
    "ObservationGroupCfg",
    "ObservationTermCfg",
    "RewardTermCfg",
    "SceneEntityCfg",
    "TermCfg",
    "TerminationTermCfg",
    "UniformNoiseCfg",
]
