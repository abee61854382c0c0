"""Recorders of demonstrations, which isogym lacks. An env takes only a cfg that has none."""

import enum
from typing import Any

from isogym.errors import UnsupportedError
from isogym.isaaclab.managers.base import ManagerBase
from isogym.isaaclab.managers.cfg import RecorderTermCfg
from isogym.isaaclab.managers.terms import ManagerTermBase
from isogym.isaaclab.utils.configclass import configclass


class DatasetExportMode(enum.IntEnum):
    EXPORT_NONE = 0
    EXPORT_ALL = 1
    EXPORT_SUCCEEDED_FAILED_IN_SEPARATE_FILES = 2
    EXPORT_SUCCEEDED_ONLY = 3


@configclass
class RecorderManagerBaseCfg:
    __takes_members__ = True

    dataset_file_handler_class_type: Any = None
    dataset_export_dir_path: str = "logs"
    dataset_filename: str = "dataset"
    dataset_export_mode: DatasetExportMode = DatasetExportMode.EXPORT_ALL
    export_in_record_pre_reset: bool = True
    export_in_close: bool = False
    dataset_compression: bool = True


class RecorderTerm(ManagerTermBase):
    """May be subclassed, but no env takes one."""


class RecorderManager(ManagerBase):
    """Has no terms, so that a `step` written for Isaac Lab may call it."""

    def _prepare_terms(self) -> None:
        fields = self.cfg if isinstance(self.cfg, dict) else vars(self.cfg)
        if names := [name for name, each in fields.items() if isinstance(each, RecorderTermCfg)]:
            raise UnsupportedError(
                f"isogym has no recorders, and cfg.recorders holds {', '.join(names)}. "
                "Set it to None, and save what step() returns, or scene.get_state()."
            )

    def __str__(self) -> str:
        return "<RecorderManager> has 0 terms.\n"

    @property
    def active_terms(self) -> list[str]:
        return []

    def _record_nothing(self, *arguments: Any, **options: Any) -> None:
        pass

    record_pre_step = record_post_step = record_post_physics_decimation_step = _record_nothing
    record_pre_reset = record_post_reset = _record_nothing
