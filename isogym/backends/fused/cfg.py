"""Settings of the `fused` backend."""

from typing import Literal, get_args

from isogym.configs import configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.sim import PhysicsCfg
from isogym.usd import Feature


@configclass
class FusedCfg(PhysicsCfg):
    name = "fused"
    features = frozenset(get_args(Feature)) - {"deformable objects"}
    class_type = "isogym.backends.fused.manager:FusedManager"

    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    iterations: int = 10
    """The most Gauss-Seidel sweeps over contacts, limits and dry friction."""
    tolerance: float = 3e-3
    """An env stops sweeping once a sweep changes its velocity by less than this share of the unconstrained change."""
    friction_model: Literal["convex", "coulomb"] = "convex"
    """The "convex" one is MuJoCo's elliptic cone, in which slip also pushes a contact apart: policies then hold on
    `newton_mjwarp`. Under "coulomb", a sliding body stays on the ground."""
    impratio: float = 10.0
    """How much stiffer friction is than the normal force. At 1, a body that should stick creeps."""
    bounce_threshold_velocity: float = 0.5
    """Slower impacts do not bounce, m/s."""

    max_contacts: int | None = None
    """Of one robot with a terrain or hulls, and of all bodies with each other. None takes 4 or more a collider."""

    def check(self) -> None:
        require_count(num_substeps=self.num_substeps, iterations=self.iterations)
        require_count(max_contacts=1 if self.max_contacts is None else self.max_contacts)
        require_positive(impratio=self.impratio)
        require_non_negative(tolerance=self.tolerance, bounce_threshold_velocity=self.bounce_threshold_velocity)
