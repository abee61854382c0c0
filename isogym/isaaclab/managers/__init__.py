"""`isaaclab.managers`: Isaac Lab's terms and managers, over the core's."""

from isogym.isaaclab.managers.base import ManagerBase
from isogym.isaaclab.managers.cfg import (
    ActionTermCfg,
    CommandTermCfg,
    CurriculumTermCfg,
    EventTermCfg,
    ManagerTermBaseCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RecorderTermCfg,
    RewardTermCfg,
    TerminationTermCfg,
)
from isogym.isaaclab.managers.controls import ActionManager, CommandManager
from isogym.isaaclab.managers.entities import SceneEntityCfg
from isogym.isaaclab.managers.events import CurriculumManager, EventManager
from isogym.isaaclab.managers.observations import ObservationManager
from isogym.isaaclab.managers.outcomes import RewardManager, TerminationManager
from isogym.isaaclab.managers.recorders import DatasetExportMode, RecorderManager, RecorderManagerBaseCfg, RecorderTerm
from isogym.isaaclab.managers.terms import ActionTerm, CommandTerm, ManagerTermBase

__all__ = [
    "ActionManager",
    "ActionTerm",
    "ActionTermCfg",
    "CommandManager",
    "CommandTerm",
    "CommandTermCfg",
    "CurriculumManager",
    "CurriculumTermCfg",
    "DatasetExportMode",
    "EventManager",
    "EventTermCfg",
    "ManagerBase",
    "ManagerTermBase",
    "ManagerTermBaseCfg",
    "ObservationGroupCfg",
    "ObservationManager",
    "ObservationTermCfg",
    "RecorderManager",
    "RecorderManagerBaseCfg",
    "RecorderTerm",
    "RecorderTermCfg",
    "RewardManager",
    "RewardTermCfg",
    "SceneEntityCfg",
    "TerminationManager",
    "TerminationTermCfg",
]
