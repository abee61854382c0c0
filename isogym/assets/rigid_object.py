"""A single rigid body: an articulation with no joints, so every backend already has it."""

from collections.abc import Collection
from numbers import Real
from typing import Any

from isogym.assets.articulation import ASSET_ORDER, Articulation
from isogym.assets.cfg import ArticulationCfg
from isogym.configs import configclass
from isogym.errors import ConfigError
from isogym.model import SceneModel
from isogym.sim import PhysicsEvent

_LEAST_SCALE, _MOST_SCALE = 0.1, 10.0


@configclass
class RigidObjectCfg(ArticulationCfg):
    """A single rigid body, such as a cube to lift or a table.

    Spawned with `RigidBodyPropertiesCfg(kinematic_enabled=True)`, it stays wherever it is put. It then carries what
    touches it, at the velocity that is written to it, or else at that of a smooth series of poses.
    """

    scales: tuple[float, ...] = ()
    """Factors on its size, which the envs take in turn. Its mass stays, and its centre of mass and inertia follow."""

    def check(self) -> None:
        if not isinstance(self.scales, Collection):
            raise ConfigError(f"scales must be a sequence of numbers, got {self.scales!r}.")
        for each in self.scales:
            if not (isinstance(each, Real) and _LEAST_SCALE <= each <= _MOST_SCALE):
                raise ConfigError(f"scales must be numbers from {_LEAST_SCALE} to {_MOST_SCALE}, got {each!r}.")


class _OfRigidObjects(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(getattr(instance, "cfg", None), RigidObjectCfg)


class RigidObject(metaclass=_OfRigidObjects):
    """`RigidObject(cfg)` returns the active backend's `BaseArticulation`, with its data and its writers."""

    def __new__(cls, cfg: RigidObjectCfg) -> Any:
        if not isinstance(cfg, RigidObjectCfg):
            raise ConfigError(f"A RigidObject needs a RigidObjectCfg, got {type(cfg).__name__}.")
        asset = Articulation(cfg)

        def describe(scene: SceneModel) -> None:
            model = scene.articulations[asset.prim_path]
            if joints := [joint.name for joint in model.joints]:
                raise ConfigError(f"{asset.prim_path} has joints ({', '.join(joints)}). Use an ArticulationCfg.")
            model.scales = tuple(map(float, asset.cfg.scales))  # type: ignore[attr-defined]
            if model.scales and len(model.bodies) > 1:
                raise ConfigError(f"scales size a single body. Spawn {asset.prim_path} with merge_fixed_joints=True.")

        asset.sim.physics_manager.register_callback(describe, PhysicsEvent.MODEL_INIT, ASSET_ORDER - 1)
        return asset
