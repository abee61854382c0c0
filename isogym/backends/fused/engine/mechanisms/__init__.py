"""Tendons, actuators and equalities. Each acts along lines: lengths that depend on the island's pose."""

from isogym.backends.fused.engine.mechanisms.assembly import Mechanisms
from isogym.backends.fused.engine.mechanisms.layout import Layout

__all__ = ["Layout", "Mechanisms"]
