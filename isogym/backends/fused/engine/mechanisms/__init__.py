"""Tendons, actuators and equalities. Each acts along lines: lengths that depend on the island's pose.

A line with the length l has the velocity `j·v`, where j is its gradient. By virtual work, a force F along it gives the
joints `j F`. j is never formed. It is held as an effort on each of some joints and a wrench on each of some frames,
from which `Lines` finds the velocity, `Forces` the joints' forces, and `Factor` the whitened row.
"""

from isogym.backends.fused.engine.mechanisms.assembly import Mechanisms
from isogym.backends.fused.engine.mechanisms.layout import Layout

__all__ = ["Layout", "Mechanisms"]
