"""Settings of the Newton backend, and the cfgs of its resources."""

import dataclasses
import warnings
from typing import Any, Literal, get_args

from isogym.configs import configclass, replace
from isogym.configs.checks import require_count, require_positive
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
    solver: Literal["newton", "cg"] = "newton"
    iterations: int = 100
    ls_iterations: int = 50
    tolerance: float = 1e-6
    disabled: tuple[str, ...] = ()
    """MuJoCo's flags to turn off: "eulerdamp", "refsafe" or "multiccd"."""

    def check(self) -> None:
        capacities = {name: value for name in ("njmax", "nconmax") if (value := getattr(self, name)) is not None}
        require_count(iterations=self.iterations, ls_iterations=self.ls_iterations, **capacities)
        require_positive(impratio=self.impratio, tolerance=self.tolerance)
        for flag in self.disabled:
            if flag not in _FLAGS:
                raise unknown_name("flag to disable,", flag, _FLAGS)


@configclass
class NewtonCfg(PhysicsCfg):
    name = "newton_mjwarp"
    features = frozenset(get_args(Feature)) - {"restitution", "deformable objects"}
    requirements = dict.fromkeys(("newton", "mujoco_warp", "mujoco"), "newton[sim]==1.9.0")
    class_type = "isogym.backends.newton.manager:NewtonManager"

    solver_cfg: MJWarpSolverCfg = MJWarpSolverCfg()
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
    """A stiff, finely meshed or much damped body needs more, or it sags too far."""
    soft_iterations: int = 5
    contact_stiffness: float = 1e4
    """Of each node against a rigid shape, N/m."""

    def check(self) -> None:
        super().check()
        require_count(soft_substeps=self.soft_substeps, soft_iterations=self.soft_iterations)
        require_positive(contact_stiffness=self.contact_stiffness)


@configclass
class NewtonBuilderCfg:
    """Names the simulation's `newton.ModelBuilder`: plain construction data, which a hard reset keeps."""

    class_type: Any = "isogym.backends.newton.builder:new_builder"


@configclass
class NewtonBackendCfg(BackendCfg):
    """Names the `NewtonBackend`, which owns the model that it finalizes from the builder."""

    class_type = "isogym.backends.newton.backend:NewtonBackend"
    builder: NewtonBuilderCfg = NewtonBuilderCfg()
