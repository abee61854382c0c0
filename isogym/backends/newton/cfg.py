"""Settings of the Newton backend, and the cfgs of its resources."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Literal, get_args

from isogym.configs import clone, configclass, replace
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.errors import ConfigError, unknown_name
from isogym.model import Feature, Options
from isogym.sim import BackendCfg, PhysicsCfg

_FLAGS = ("eulerdamp", "refsafe", "multiccd")


@configclass
class MJWarpSolverCfg:
    """The arguments of Newton's `SolverMuJoCo`."""

    njmax: int | None = None
    """Constraint rows in one env. None takes what `nconmax` contacts and all the joints can need."""
    nconmax: int | None = None
    """Contacts in one env. None takes all that the ground can make, and more where bodies can touch each other."""
    cone: Literal["elliptic", "pyramidal"] = "elliptic"
    """The pyramidal cone is faster, and lets a body slide up to 41% too far along a diagonal."""
    impratio: float = 10.0
    """How much stiffer friction is than the normal force. At 1, a body that should stick creeps."""
    integrator: Literal["implicitfast", "implicit", "euler", "rk4"] = "implicitfast"
    """MuJoCo's integrator."""
    solver: Literal["newton", "cg"] = "newton"
    """The method for the constraints: Newton's method, or conjugate gradients."""
    iterations: int = 100
    """The most iterations of that method in one step."""
    ls_iterations: int = 50
    """The most steps of each iteration's line search."""
    tolerance: float = 1e-6
    """An env stops iterating once its scaled cost improves by less than this."""
    disabled: tuple[str, ...] = ()
    """MuJoCo's flags to turn off: "eulerdamp", "refsafe" or "multiccd"."""

    def check(self) -> None:
        capacities = {name: value for name in ("njmax", "nconmax") if (value := getattr(self, name)) is not None}
        require_count(iterations=self.iterations, ls_iterations=self.ls_iterations, **capacities)
        require_positive(impratio=self.impratio, tolerance=self.tolerance)
        for flag in self.disabled:
            if flag not in _FLAGS:
                raise unknown_name("flag to disable,", flag, _FLAGS)


class NewtonBaseCfg(PhysicsCfg):
    """What the cfg of each of Newton's solvers has. A subclass gives `num_substeps` and `use_cuda_graph`."""

    requirements = dict.fromkeys(("newton", "mujoco_warp", "mujoco"), "newton[sim]==1.9.0")
    num_substeps: int
    use_cuda_graph: bool


@configclass
class NewtonCfg(NewtonBaseCfg):
    """`physics=newton_mjwarp`: Newton with its MuJoCo-Warp solver."""

    name = "newton_mjwarp"
    features = frozenset(get_args(Feature)) - {"restitution", "deformable objects"}
    class_type = "isogym.backends.newton.manager:NewtonManager"

    solver_cfg: MJWarpSolverCfg = MJWarpSolverCfg()
    """MuJoCo-Warp's own settings."""
    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    use_cuda_graph: bool = True
    """False runs the solver from Python, between the graphs."""
    max_triangle_pairs: int | None = None
    """A terrain's triangles that lie near a collider, over all envs. None takes 128 a collider, or a million."""
    ignore_restitution: bool = dataclasses.field(default=False, kw_only=True)
    """Run a scene that has restitution, which MuJoCo lacks, with no bounce. Otherwise it is refused."""
    continuous_collision: bool = dataclasses.field(default=False, kw_only=True)
    """Stop a fast body at a thin one that a step would carry it through, with Newton's speculative contacts."""
    whole_hulls: bool = dataclasses.field(default=False, kw_only=True)
    """Give an MJCF file's hulls every vertex that MuJoCo does. `with_options` sets it. Fitted hulls step faster."""

    def with_options(self, options: Options) -> "NewtonCfg":
        if options.integrator == "discrete":
            warnings.warn(
                f"{self.name!r} lacks MuJoCo's 'discrete' integrator, and takes 'implicitfast'.", stacklevel=2
            )
        integrator = "implicitfast" if options.integrator == "discrete" else options.integrator
        given = {"integrator": integrator, "cone": options.cone, "impratio": options.impratio}
        disabled = tuple(flag for flag in _FLAGS if flag in options.disabled)
        return replace(self, whole_hulls=True, solver_cfg=replace(self.solver_cfg, disabled=disabled, **given))

    def check(self) -> None:
        require_count(num_substeps=self.num_substeps)
        require_count(max_triangle_pairs=1 if self.max_triangle_pairs is None else self.max_triangle_pairs)
        if self.continuous_collision and self.solver_cfg.integrator in ("implicit", "rk4"):
            raise ConfigError("Newton's continuous_collision needs the integrator 'implicitfast' or 'euler'.")


@configclass
class NewtonVbdCfg(NewtonCfg):
    """`newton_mjwarp` for the rigid bodies, coupled to VBD for cloth and soft bodies."""

    name = "newton_vbd"
    features = NewtonCfg.features | {"deformable objects"}
    class_type = "isogym.backends.newton.soft_manager:NewtonVbdManager"

    soft_substeps: int = 20
    """VBD's steps in one `SimulationCfg.dt`. A stiff, finely meshed or much damped body sags too far with too few."""
    soft_iterations: int = 5
    """VBD's iterations in each of those steps."""
    contact_stiffness: float = 1e4
    """Of each node against a rigid shape, N/m."""

    def check(self) -> None:
        super().check()
        require_count(soft_substeps=self.soft_substeps, soft_iterations=self.soft_iterations)
        require_positive(contact_stiffness=self.contact_stiffness)


@configclass
class NewtonSteelCfg(NewtonBaseCfg):
    """`physics=newton_steel`: Newton's Steel solver, whose contacts and limits are hard, and solved by Gauss-Seidel."""

    name = "newton_steel"
    features = frozenset(
        {
            "restitution",
            "self-collision",
            "contact between articulations",
            "collision filters",
            "ground filters",
            "convex hulls",
            "mimic joints",
            "filtered contacts",
            "filtered friction and points",
            "sizes by env",
            "combine modes",
        }
    )
    class_type = "isogym.backends.newton.steel_manager:NewtonSteelManager"

    iterations: int = 64
    """Sweeps over the constraints in each engine step. With too few, a stack trembles and a grip creeps."""
    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    use_cuda_graph: bool = True
    """False runs the solver from Python, between the graphs."""
    max_contacts: int | None = None
    """Room for the contacts of one env. None sizes it from the scene."""
    contact_offset: float = 0.02
    """Colliders that are this near get a contact, which stops them as they meet, m."""
    bounce_threshold_velocity: float = 0.5
    """Slower impacts do not bounce, m/s."""

    def check(self) -> None:
        require_count(iterations=self.iterations, num_substeps=self.num_substeps)
        require_count(max_contacts=1 if self.max_contacts is None else self.max_contacts)
        require_positive(contact_offset=self.contact_offset)
        require_non_negative(bounce_threshold_velocity=self.bounce_threshold_velocity)


@configclass
class NewtonBuilderCfg:
    """Names a `newton.ModelBuilder` for `sim.get_or_create_backend`: construction data, which a hard reset keeps."""

    class_type: str | Callable[..., object] = "isogym.backends.newton.builder:new_builder"
    physics_cfg: PhysicsCfg | None = dataclasses.field(default=None, kw_only=True)
    """The physics that the builder is for. None, or the simulation's own, names the one that its engine is made from.

    Any other names a separate, empty builder, which no engine reads: with the solver's custom attributes for one of
    Newton's cfgs, and plain for another engine's.
    """

    def __post_init__(self) -> None:
        self.physics_cfg = clone(self.physics_cfg)  # a resource's cfg is frozen, and the caller's must not be

    def check(self) -> None:
        if not isinstance(self.physics_cfg, PhysicsCfg | None):
            raise ConfigError(f"physics_cfg must be a PhysicsCfg, such as sim.cfg.physics; got {self.physics_cfg!r}.")


@configclass
class NewtonBackendCfg(BackendCfg):
    """Names the `NewtonBackend`, which owns the model that it finalizes from the builder."""

    class_type = "isogym.backends.newton.backend:NewtonBackend"
    builder: NewtonBuilderCfg = NewtonBuilderCfg()
    """Names the builder to finalize."""
