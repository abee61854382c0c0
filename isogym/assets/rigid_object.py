"""A single rigid body: an articulation with no joints, so every backend already has it."""

from typing import Any

from isogym.assets.articulation import ASSET_ORDER, Articulation
from isogym.assets.cfg import ArticulationCfg
from isogym.configs import configclass
from isogym.errors import ConfigError
from isogym.sim import PhysicsEvent
from isogym.usd import SceneModel


@configclass
class RigidObjectCfg(ArticulationCfg):
    """Spawn it with `RigidBodyPropertiesCfg(kinematic_enabled=True)`, and it stays wherever it is put."""


class _OfRigidObjects(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(getattr(instance, "cfg", None), RigidObjectCfg)


class RigidObject(metaclass=_OfRigidObjects):
    """`RigidObject(cfg)` returns the active backend's `BaseArticulation`, with its data and its writers."""

    def __new__(cls, cfg: RigidObjectCfg) -> Any:
        if not isinstance(cfg, RigidObjectCfg):
            raise ConfigError(f"A RigidObject needs a RigidObjectCfg, got {type(cfg).__name__}.")
        asset = Articulation(cfg)

        def require_rigid(scene: SceneModel) -> None:
            if joints := [joint.name for joint in scene.articulations[asset.prim_path].joints]:
                raise ConfigError(f"{asset.prim_path} has joints ({', '.join(joints)}). Use an ArticulationCfg.")

        asset.sim.physics_manager.register_callback(require_rigid, PhysicsEvent.MODEL_INIT, ASSET_ORDER - 1)
        return asset
