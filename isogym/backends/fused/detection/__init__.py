"""Finds where shapes touch each other and the ground. The step decides what follows from it.

- A solid is a shape as detection sees it: a convex core, swollen by a radius. A capsule's core is a segment.
- Of a pair, the host is the solid in whose frame the work is done, and the guest is the other.
- A hit is one point of contact, with a normal and a gap. The gap is negative where the solids overlap.
- A hit's feature numbers the parts that touch, so that the next step can find its impulse again.
- A slot holds the hits of one pair, and `Meetings` holds an env's slots.
- A walk is one thread's way from a root along a chain of joints, on which it places the solids.
"""

from isogym.backends.fused.detection.ground import GroundDetection
from isogym.backends.fused.detection.meetings import Meetings
from isogym.backends.fused.detection.pairs import PairDetection

__all__ = ["GroundDetection", "Meetings", "PairDetection"]
