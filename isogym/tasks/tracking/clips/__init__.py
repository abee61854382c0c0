"""Clips of motion, and the readers of their files. docs/tracking.md describes the formats."""

from isogym.tasks.tracking.clips.clip import Clip
from isogym.tasks.tracking.clips.reading import SHIPPED_CLIPS, ClipsCfg, read_clips
from isogym.tasks.tracking.clips.skeleton import Skeleton

__all__ = ["SHIPPED_CLIPS", "Clip", "ClipsCfg", "Skeleton", "read_clips"]
