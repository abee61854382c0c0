"""The contract of a physics backend."""

import abc
from typing import TYPE_CHECKING, ClassVar

from isogym.sim.cfg import PhysicsCfg
from isogym.sim.events import EventSource, PhysicsEvent

if TYPE_CHECKING:
    from isogym.sim.context import SimulationContext


class PhysicsManager(EventSource, abc.ABC):
    """Advances the canonical buffers of one simulation's assets with one engine."""

    package: ClassVar[str]
    """Where factories look for this backend's own versions of the core's classes."""
    sim: "SimulationContext"

    def __init__(self, cfg: PhysicsCfg) -> None:
        super().__init__()
        self.cfg = cfg
        self.is_built = False

    def initialize(self, sim: "SimulationContext") -> None:
        """Attach to a context, before anything is spawned."""
        self.sim = sim

    def reset(self, soft: bool = False) -> None:
        """Build the engine from `sim.model`. A soft reset keeps an engine that is built, and its views."""
        if not (soft and self.is_built):
            self.stop()
            self.build()
            self.is_built = True
            self.dispatch_event(PhysicsEvent.PHYSICS_READY)
        self.forward()

    def forward(self) -> None:
        """Bring all that derives from the state up to date, without advancing time."""
        for articulation in self.sim.articulations:
            articulation.data.refresh()

    def stop(self) -> None:
        if self.is_built:
            self.is_built = False
            try:
                self.dispatch_event(PhysicsEvent.STOP)
            finally:
                self.release()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self.clear_callbacks()

    @abc.abstractmethod
    def build(self) -> None:
        """Create the native resources. Raise `UnsupportedError` for anything in the model that the engine lacks."""

    @abc.abstractmethod
    def step(self) -> None:
        """Issue one physics step to `sim.dispatcher`. This is recorded once and replayed."""

    @abc.abstractmethod
    def release(self) -> None:
        """Free what `build` created."""
