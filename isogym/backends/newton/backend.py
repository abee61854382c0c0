"""The finalized Newton model, with its state and control."""

from isogym.backends.newton.cfg import NewtonBackendCfg
from isogym.sim import SimulationContext


class NewtonBackend:
    """Newton's `model`, with its `state` and `control`. It is `sim.physics_manager.backend`."""

    def __init__(self, cfg: NewtonBackendCfg) -> None:
        sim = SimulationContext.current()
        # Validation would silently change inertias that the other backends take as they are.
        self.model = sim.get_or_create_backend(cfg.builder).finalize(sim.device, skip_validation_inertia=True)
        self.state, self.control = self.model.state(), self.model.control()

    def close(self) -> None:
        self.model = self.state = self.control = None
