"""The simulation: its context, the contract that backends fill, and the arrays that they share."""

from isogym.sim.arrays import ProxyArray
from isogym.sim.cfg import PhysicsCfg, SimulationCfg, physics_cfg, physics_names
from isogym.sim.changes import ChangeWatch
from isogym.sim.cloner import CloneContext, ClonePlan, usd_replicate
from isogym.sim.context import SimulationContext
from isogym.sim.events import CallbackHandle, PhysicsEvent
from isogym.sim.factory import FactoryBase
from isogym.sim.launchers import Launcher, launch_simulation
from isogym.sim.manager import PhysicsManager
from isogym.sim.resources import BackendCfg
from isogym.sim.scene_data import SceneDataBackend, SceneDataFormat, SceneDataProvider
from isogym.sim.simulation import Simulation

__all__ = [
    "BackendCfg",
    "CallbackHandle",
    "ChangeWatch",
    "CloneContext",
    "ClonePlan",
    "FactoryBase",
    "Launcher",
    "PhysicsCfg",
    "PhysicsEvent",
    "PhysicsManager",
    "ProxyArray",
    "SceneDataBackend",
    "SceneDataFormat",
    "SceneDataProvider",
    "Simulation",
    "SimulationCfg",
    "SimulationContext",
    "launch_simulation",
    "physics_cfg",
    "physics_names",
    "usd_replicate",
]
