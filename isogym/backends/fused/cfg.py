"""Settings of the `fused` backend."""

import warnings
from typing import Literal, get_args

from isogym.configs import configclass, replace
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.errors import ConfigError
from isogym.model import Options
from isogym.sim import PhysicsCfg
from isogym.usd import Feature

_CONVERGED = {"iterations": 1000, "tolerance": 1e-6}


@configclass
class FusedCfg(PhysicsCfg):
    """The settings of isogym's own engine. Its name, for `physics=`, is "fused"."""

    name = "fused"
    features = frozenset(get_args(Feature)) - {"deformable objects"}
    class_type = "isogym.backends.fused.manager:FusedManager"

    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    iterations: int = 10
    """The most Gauss-Seidel sweeps over contacts, limits and dry friction, for each free body that touches others,
    up to eight."""
    tolerance: float = 3e-3
    """An env stops sweeping once a sweep changes its velocity by less than this share of the unconstrained change."""
    friction_model: Literal["convex", "coulomb", "pyramidal"] = "convex"
    """The "convex" one is MuJoCo's elliptic cone, in which slip also pushes a contact apart: policies then hold on
    `newton_mjwarp`. Under "coulomb", a sliding body stays on the ground. "pyramidal" is MuJoCo's default cone."""
    impratio: float = 10.0
    """How much stiffer friction is than the normal force. At 1, a body that should stick creeps."""
    bounce_threshold_velocity: float = 0.5
    """Slower impacts do not bounce, m/s."""

    max_contacts: int | None = None
    """Of one robot with a terrain or hulls, and of all bodies with each other. None takes 4 or more a collider."""

    continuous_collision: bool = False
    """Look a step ahead for contacts, so that a fast object cannot pass through a thin one."""
    integrator: Literal["implicitfast", "midpoint", "euler", "explicit", "rk4"] = "implicitfast"
    """The first is MuJoCo's, under which a robot that tumbles freely gains energy. "midpoint" prevents that, for
    up to twice the work. A single rigid body keeps its energy under both. "euler" and "rk4" are MuJoCo's,
    and "explicit" is its Euler with `eulerdamp` off. These three are always `as_mujoco`."""
    lanes: int | None = None
    """GPU threads that step one env together: 1, 4, 8, 16 or 32. None chooses by the scene's size."""
    as_mujoco: bool = False
    """Take C MuJoCo's step where ours differs by design, for a model that was tuned there. It is slower."""
    multiccd: bool = True
    """MuJoCo's flag, under `as_mujoco`. Without it, a hull or a cylinder touches a solid at one point."""
    conjugate_sweeps: bool = False
    """Follow each sweep by a step of conjugate gradients, as is always done for several free bodies in the convex cone.
    A light object that is held against a stiff one, or lies on many points, then needs far fewer sweeps."""

    @property
    def follows_mujoco(self) -> bool:
        """Whether `as_mujoco` holds, as set or through the integrator."""
        return self.as_mujoco or self.integrator not in ("implicitfast", "midpoint")

    def with_options(self, options: Options) -> "FusedCfg":
        """The step is then `as_mujoco`. Sweeps that are left at their defaults go on until they agree with its."""
        integrator: str = options.integrator
        if integrator in ("implicit", "discrete"):
            warnings.warn(f"'fused' lacks MuJoCo's {integrator!r} integrator, and takes 'implicitfast'.", stacklevel=2)
            integrator = "implicitfast"
        if "refsafe" in options.disabled:
            warnings.warn("'fused' keeps time constants at two steps or more, though refsafe is off.", stacklevel=2)
        return replace(
            self,
            integrator="explicit" if integrator == "euler" and "eulerdamp" in options.disabled else integrator,
            friction_model="convex" if options.cone == "elliptic" else "pyramidal",
            impratio=options.impratio,
            as_mujoco=True,
            multiccd="multiccd" not in options.disabled,
            conjugate_sweeps=self.conjugate_sweeps or self.iterations == FusedCfg().iterations,
            **{name: value for name, value in _CONVERGED.items() if getattr(self, name) == getattr(FusedCfg(), name)},
        )

    def check(self) -> None:
        require_count(num_substeps=self.num_substeps, iterations=self.iterations)
        require_count(max_contacts=1 if self.max_contacts is None else self.max_contacts)
        if self.lanes not in (None, 1, 4, 8, 16, 32):
            raise ConfigError(f"lanes must be 1, 4, 8, 16, 32 or None, got {self.lanes!r}.")
        if self.as_mujoco and self.integrator == "midpoint":
            raise ConfigError("MuJoCo has no 'midpoint' integrator. Leave as_mujoco off, or take 'rk4'.")
        if not (self.multiccd or self.follows_mujoco):
            raise ConfigError("multiccd is a flag of MuJoCo's contact points. Leave it on, or set as_mujoco.")
        require_positive(impratio=self.impratio)
        require_non_negative(tolerance=self.tolerance, bounce_threshold_velocity=self.bounce_threshold_velocity)
