"""Users' torch code at the speed of a graph: traced, checked against its eager run, and guarded."""

from isogym.sim.capture.block import TorchBlock
from isogym.sim.capture.constants import constant
from isogym.sim.capture.observing import Trial
from isogym.sim.capture.recording import Recorder

__all__ = ["Recorder", "TorchBlock", "Trial", "constant"]
