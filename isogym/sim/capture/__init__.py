"""Users' torch code at the speed of a graph: traced, checked against its eager run, and guarded."""

from isogym.sim.capture.block import TorchBlock, Trial
from isogym.sim.capture.constants import constant

__all__ = ["TorchBlock", "Trial", "constant"]
