"""Runs per-env Warp functions: fused into few kernels, replayed as graphs, and split over the CPU's cores."""

from isogym.sim.dispatch.dispatcher import Dispatcher
from isogym.sim.dispatch.fusion import Shared

__all__ = ["Dispatcher", "Shared"]
