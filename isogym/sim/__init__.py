"""The simulation: its context, the contract that backends fill, and the arrays that they share."""

from isogym.sim.arrays import ProxyArray
from isogym.sim.cfg import PhysicsCfg, SimulationCfg, physics_cfg, physics_names
from isogym.sim.cloner import ClonePlan, usd_replicate
from isogym.sim.context import SimulationContext
from isogym.sim.events import CallbackHandle, PhysicsEvent
from isogym.sim.factory import FactoryBase
from isogym.sim.manager import PhysicsManager

__all__ = [
    "CallbackHandle",
    "ClonePlan",
    "FactoryBase",
    "PhysicsCfg",
    "PhysicsEvent",
    "PhysicsManager",
    "ProxyArray",
    "SimulationCfg",
    "SimulationContext",
    "physics_cfg",
    "physics_names",
    "usd_replicate",
]
