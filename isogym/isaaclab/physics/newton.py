"""Newton's settings. Only the substeps and the default friction mean the same to isogym's engines."""

from typing import Any

from isogym.backends.newton import NewtonBuilderCfg  # noqa: F401
from isogym.isaaclab import unsupported
from isogym.isaaclab.physics.base import PhysicsCfg
from isogym.isaaclab.settings import LOOKS, NO_GAP, SOLVER, inert, inert_settings, refused
from isogym.isaaclab.utils.configclass import configclass

NewtonSolverCfg: Any = inert_settings("NewtonSolverCfg", SOLVER, class_type=None, solver_type="None")
_Tuning: Any = inert_settings(
    "MJWarpTuning",
    SOLVER,
    NewtonSolverCfg,
    solver_type="mujoco_warp",
    njmax=300,
    nconmax=None,
    iterations=100,
    ls_iterations=50,
    solver="newton",
    integrator="euler",
    use_mujoco_cpu=False,
    disable_sensors=False,
    update_data_interval=1,
    save_to_mjcf=None,
    impratio=1.0,
    cone="pyramidal",
    ccd_iterations=35,
    enable_multiccd=False,
    ls_parallel=False,
    use_mujoco_contacts=True,
    tolerance=1e-6,
)


@configclass
class MJWarpSolverCfg(_Tuning):
    disable_contacts: bool = refused(False, "Spawn the assets with collision_enabled=False.")
    default_actuator_gear: float | None = refused(None, "Scale the actions.", 1.0)
    actuator_gears: dict[str, float] | None = refused(None, "Scale the actions.", {})


@configclass
class NewtonShapeCfg:
    mu: float = 1.0
    """The friction of colliders that have no material."""
    margin: float = refused(0.0, NO_GAP)
    gap: float = inert(0.01, SOLVER)
    ke: float = inert(2500.0, SOLVER)
    kd: float = inert(100.0, SOLVER)


NewtonSoftContactCfg = inert_settings(
    "NewtonSoftContactCfg", SOLVER, soft_contact_ke=1000.0, soft_contact_kd=10.0, soft_contact_mu=0.5
)
NewtonCollisionPipelineCfg = inert_settings(
    "NewtonCollisionPipelineCfg",
    SOLVER,
    broad_phase="explicit",
    reduce_contacts=True,
    rigid_contact_max=None,
    max_triangle_pairs=1_000_000,
    soft_contact_max=None,
    soft_contact_margin=0.01,
    enable_rigid_soft_full_surface_contact=False,
    requires_grad=None,
    sdf_hydroelastic_config=None,
)


@configclass
class NewtonCfg(PhysicsCfg):
    num_substeps: int = 1
    """Engine steps in one `SimulationCfg.dt`."""
    collision_decimation: int = inert(0, SOLVER)
    debug_mode: bool = inert(False, SOLVER)
    use_cuda_graph: bool = inert(True, SOLVER)
    deterministic_mode: str = inert("not_guaranteed", SOLVER)
    solver_cfg: Any = MJWarpSolverCfg()
    soft_contact_cfg: Any = None
    collision_cfg: Any = None
    default_shape_cfg: Any = NewtonShapeCfg()
    load_visual_shapes: bool | None = inert(None, LOOKS)
    bvh_constructor_geometry: str = inert("cubql", SOLVER)
    bvh_constructor_scene: str = inert("sah", SOLVER)
    bvh_constructor_gaussian: str = inert("cubql", SOLVER)


FeatherstoneSolverCfg = unsupported.inert_cfg("FeatherstoneSolverCfg", SOLVER, NewtonSolverCfg)
XPBDSolverCfg = unsupported.inert_cfg("XPBDSolverCfg", SOLVER, NewtonSolverCfg)
VBDSolverCfg = unsupported.inert_cfg("VBDSolverCfg", SOLVER, NewtonSolverCfg)
KaminoPADMMSolverCfg = unsupported.inert_cfg("KaminoPADMMSolverCfg", SOLVER, NewtonSolverCfg)
KaminoDVISolverCfg = unsupported.inert_cfg("KaminoDVISolverCfg", SOLVER, NewtonSolverCfg)
KaminoPADMMCfg = unsupported.open_cfg("KaminoPADMMCfg")
KaminoDVICfg = unsupported.open_cfg("KaminoDVICfg")
KaminoDynamicsCfg = unsupported.open_cfg("KaminoDynamicsCfg")
KaminoConstraintsCfg = unsupported.open_cfg("KaminoConstraintsCfg")
KaminoFKCfg = unsupported.open_cfg("KaminoFKCfg")
KaminoCollisionDetectorCfg = unsupported.open_cfg("KaminoCollisionDetectorCfg")
KaminoMaterialsCfg = unsupported.open_cfg("KaminoMaterialsCfg")
HydroelasticSDFCfg = unsupported.open_cfg("HydroelasticSDFCfg")
MPMSolverCfg = unsupported.refused_cfg("MPMSolverCfg", "No backend simulates particles.")

__all__ = [name for name in dir() if name.endswith("Cfg")]
