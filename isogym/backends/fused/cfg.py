"""Settings of the `fused` backend. Changing one compiles no physics."""

from isogym.configs import configclass
from isogym.configs.base import require_count, require_non_negative
from isogym.sim import PhysicsCfg


@configclass
class FusedCfg(PhysicsCfg):
    name = "fused"
    features = frozenset({"restitution"})
    class_type = "isogym.backends.fused.manager:FusedManager"

    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    iterations: int = 12
    """The most Gauss-Seidel sweeps over contacts, limits and dry friction."""
    tolerance: float = 1e-4
    """An env stops sweeping once a sweep changes its velocity by less than this share of the unconstrained change."""
    bounce_threshold_velocity: float = 0.5
    """Slower impacts do not bounce, m/s."""

    def check(self) -> None:
        require_count(num_substeps=self.num_substeps, iterations=self.iterations)
        require_non_negative(tolerance=self.tolerance, bounce_threshold_velocity=self.bounce_threshold_velocity)
