"""The assets' cfgs. Quaternions are in the installed version's order."""

from typing import Any

from isogym.isaaclab import unsupported
from isogym.isaaclab.assets.articulation import Articulation, RigidObject
from isogym.isaaclab.assets.base import Asset
from isogym.isaaclab.assets.collection import RigidObjectCollection
from isogym.isaaclab.settings import CLONING, LOOKS, inert
from isogym.isaaclab.sim.materials import SOFT
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.isaaclab.utils.quaternions import IDENTITY

Vec3 = tuple[float, float, float]


@configclass
class AssetBaseCfg:
    @configclass
    class InitialStateCfg:
        pos: Vec3 = (0.0, 0.0, 0.0)
        rot: tuple[float, float, float, float] = IDENTITY

    class_type: Any = Asset
    prim_path: str = MISSING
    spawn: Any = None
    init_state: InitialStateCfg = InitialStateCfg()
    collision_group: int = inert(0, CLONING)
    cloning_contexts: Any = inert(None, CLONING)
    debug_vis: bool = inert(False, LOOKS)
    disable_shape_checks: bool | None = inert(None, "writers always check shapes")


@configclass
class RigidObjectCfg(AssetBaseCfg):
    @configclass
    class InitialStateCfg(AssetBaseCfg.InitialStateCfg):
        lin_vel: Vec3 = (0.0, 0.0, 0.0)
        ang_vel: Vec3 = (0.0, 0.0, 0.0)

    class_type = RigidObject
    init_state: InitialStateCfg = InitialStateCfg()


@configclass
class ArticulationCfg(AssetBaseCfg):
    @configclass
    class InitialStateCfg(RigidObjectCfg.InitialStateCfg):
        joint_pos: dict[str, float] = {".*": 0.0}
        joint_vel: dict[str, float] = {".*": 0.0}

    class_type = Articulation
    init_state: InitialStateCfg = InitialStateCfg()
    soft_joint_pos_limit_factor: float = 1.0
    actuators: dict[str, Any] = MISSING
    joint_ordering: Any = None
    """ "physx", "mjwarp", or every name. None follows the engine that the cfg names."""
    body_ordering: Any = None
    articulation_root_prim_path: str | None = inert(None, "all the bodies under prim_path form the robot")
    actuator_value_resolution_debug_print: bool = inert(False, "read the actuators' tensors")


@configclass
class RigidObjectCollectionCfg:
    class_type: Any = RigidObjectCollection
    rigid_objects: dict[str, RigidObjectCfg] = MISSING


GRIPPER = "Write the scene with isogym.assets.SurfaceGripperCfg, which says where the cup is."
CABLE = "Model a cable as a chain of capsules."
PARTICLES = "No backend simulates particles."
DeformableObjectCfg = unsupported.refused_cfg("DeformableObjectCfg", SOFT)
CableObjectCfg = unsupported.refused_cfg("CableObjectCfg", CABLE)
MPMObjectCfg = unsupported.refused_cfg("MPMObjectCfg", PARTICLES)
SurfaceGripperCfg = unsupported.refused_cfg("SurfaceGripperCfg", GRIPPER)
VisualMaterialCfg = unsupported.inert_cfg("VisualMaterialCfg", LOOKS)

__all__ = [name for name in dir() if name.endswith("Cfg")]
