"""Finds where shapes touch each other and the ground. The step decides what follows from it."""

from isogym.backends.fused.detection.ground import GroundDetection
from isogym.backends.fused.detection.meetings import Meetings
from isogym.backends.fused.detection.pairs import PairDetection

__all__ = ["GroundDetection", "Meetings", "PairDetection"]
