"""Robots and rigid objects, as views over the core's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from isogym import assets as core_assets
from isogym.assets.actuators import configure_joints
from isogym.assets.articulation import ASSET_ORDER
from isogym.assets.load_friction import LoadFriction
from isogym.configs import resolve_matching_names_values, validate
from isogym.configs.base import resolve_type
from isogym.errors import UnsupportedError
from isogym.isaaclab import versions
from isogym.isaaclab.actuators.translation import core_actuator_cfgs
from isogym.isaaclab.assets.base import Asset, Entity, spawn
from isogym.isaaclab.assets.data import ArticulationData, RigidObjectData
from isogym.isaaclab.assets.dynamics import joint_wrenches
from isogym.isaaclab.assets.fields import tensor
from isogym.isaaclab.assets.groups import ActuatorCollection
from isogym.isaaclab.assets.ordering import names_in_order
from isogym.isaaclab.assets.physx_view import PhysxView
from isogym.isaaclab.assets.wrenches import WrenchComposer
from isogym.isaaclab.assets.writers import BodyWriters, JointWriters
from isogym.isaaclab.utils.quaternions import to_core
from isogym.model import ArticulationModel, SceneModel
from isogym.sim import PhysicsEvent


class AssetBase(Entity, Asset, BodyWriters):
    """An asset with a state. `core` numbers its joints and bodies alike, so an id means the same to both."""

    _is_single_body = False

    def __init__(self, cfg: Any) -> None:
        self.prim = spawn(cfg)
        self._attach(cfg.copy())
        start, path = cfg.init_state, str(self.prim.GetPath())
        state = {name: tuple(map(float, getattr(start, name))) for name in ("pos", "lin_vel", "ang_vel")}
        state["rot"] = tuple(map(float, to_core(start.rot)))
        self.core = self._make_core(path, state, self._sim.asset_options.get(path, {}))

    def _make_core(self, path: str, state: dict[str, Any], options: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _expect_friction(self) -> None:
        """Called before a joint's friction is first set."""

    @property
    def num_bodies(self) -> int:
        return self.core.num_bodies

    @property
    def body_names(self) -> list[str]:
        return self.data.body_names

    def find_bodies(
        self, name_keys: str | Sequence[str], preserve_order: bool = False, *, as_proxy: bool = False
    ) -> tuple[Any, list[str]]:
        """The indices and names of the bodies that match any regex."""
        return self._find(name_keys, self.body_names, preserve_order, as_proxy)

    @cached_property
    def root_physx_view(self) -> PhysxView:
        return PhysxView(self.core, self._is_single_body, self._expect_friction)

    root_view = _physics_sim_view = property(lambda self: self.root_physx_view)

    @cached_property
    def permanent_wrench_composer(self) -> WrenchComposer:
        """Its wrenches act until they are set again, or their env resets."""
        return WrenchComposer(self.core.permanent_wrench_composer)

    @cached_property
    def instantaneous_wrench_composer(self) -> WrenchComposer:
        """Its wrenches act for one physics step."""
        return WrenchComposer(self.core.instantaneous_wrench_composer)

    def set_external_force_and_torque(self, forces: Any, torques: Any, *args: Any, **kwargs: Any) -> None:
        """Then `positions`, `body_ids`, `env_ids` and `is_global`. Before 2.2 there were no `positions`."""
        if args and not versions.at_least("2.2", plain=args[0] is None or getattr(args[0], "ndim", 1) > 1):
            args = (kwargs.pop("positions", None), *args)
        if forces is not None and not tensor(forces).numel():  # empty tensors turn the wrenches off
            self.permanent_wrench_composer.reset()
        else:
            self.permanent_wrench_composer.set_forces_and_torques(forces, torques, *args, **kwargs)

    def reset(self, env_ids: Any = None, env_mask: Any = None) -> None:
        """Clear these envs' external wrenches and actuators. The state is the caller's to write."""
        self.core.reset(env_ids, env_mask)

    def write_data_to_sim(self) -> None:
        """Nothing is buffered: each step reads the targets where the writers put them."""

    def update(self, dt: float) -> None:
        self.core.update(dt)


class RigidObject(AssetBase):
    """One body."""

    _is_single_body = True

    def _make_core(self, path: str, state: dict[str, Any], options: dict[str, Any]) -> Any:
        start = core_assets.RigidObjectCfg.InitialStateCfg(**state)
        sizes = {"scales": options["scales"]} if "scales" in options else {}
        return core_assets.RigidObject(core_assets.RigidObjectCfg(path, init_state=start, **sizes))

    def _make_data(self) -> RigidObjectData:
        return RigidObjectData(self.core, self._sim.names_newton)


class Articulation(AssetBase, JointWriters):
    """A tree of bodies. It is breadth-first where the cfg names PhysX, as all of 2.x does, and else depth-first."""

    num_fixed_tendons = num_spatial_tendons = 0
    fixed_tendon_names: list[str] = []
    spatial_tendon_names: list[str] = []
    joint_ordering = body_ordering = None
    """There is no map between two orders: the core has the cfg's."""
    _has_load_friction = False

    def _make_core(self, path: str, state: dict[str, Any], options: dict[str, Any]) -> Any:
        cfg = self.cfg
        if "scales" in options:
            raise UnsupportedError(f"{cfg.prim_path}: only a rigid object may differ in size between the envs.")
        # The default is no error for a robot without joints.
        joints: dict[str, Any] = {name: dict(getattr(cfg.init_state, name)) for name in ("joint_pos", "joint_vel")}
        joints = {name: {} if values == {".*": 0.0} else values for name, values in joints.items()}
        core_cfg = core_assets.ArticulationCfg(
            prim_path=path,
            init_state=core_assets.ArticulationCfg.InitialStateCfg(**state, **joints),
            soft_joint_pos_limit_factor=cfg.soft_joint_pos_limit_factor,
        )
        if not all(resolve_type(each.class_type).is_implicit_model for each in cfg.actuators.values()):
            self._sim.has_explicit_actuators = True
        manager = self._sim.core.physics_manager
        manager.register_callback(self._complete_core_cfg, PhysicsEvent.MODEL_INIT, ASSET_ORDER - 1)
        return core_assets.Articulation(core_cfg)

    def _complete_core_cfg(self, scene: SceneModel) -> None:
        """With what depends on the file's joints."""
        model, cfg = scene.articulations[self.core.prim_path], self.core.cfg
        armature = self._sim.asset_options.get(model.path, {}).get("armature")
        ids, _, values = resolve_matching_names_values(armature or {}, [joint.name for joint in model.joints])
        for index, value in zip(ids, values, strict=True):
            model.joints[index].armature = value
        for joint in model.joints:  # Isaac Lab writes its own targets, which start at zero, over the file's
            joint.position_target = joint.velocity_target = 0.0
        cfg.joint_order, cfg.body_order = self._order(model, "joint"), self._order(model, "body")
        cfg.actuators = core_actuator_cfgs(self.cfg.actuators, model.joints, self._sim)
        validate(cfg)

    def _order(self, model: ArticulationModel, kind: str) -> list[str]:
        options = self._sim.asset_options.get(model.path, {})
        of_engine = "physx" if self._sim.names_physx else "mjwarp"
        asked = getattr(self.cfg, f"{kind}_ordering") or options.get(f"{kind}_order") or of_engine
        if not isinstance(asked, str):
            return list(asked)
        return names_in_order(model, kind, asked, options.get("sort_siblings", False))

    def _make_data(self) -> ArticulationData:
        if self.core.data.joint_friction.torch.any():
            self._expect_friction()
        return ArticulationData(self.core, self._sim.names_newton)

    def _expect_friction(self) -> None:
        """Before 2.2, a joint's friction is a share of its load, which the engine must then report."""
        if not (versions.at_least("2.2") or self._has_load_friction):
            self._has_load_friction = True
            joint_wrenches(self.core)
            core = self.core
            joints = configure_joints(core.model.joints, core.cfg.actuators)
            (core.load_friction or LoadFriction(core.sim, core.state, joints)).take_joint_friction_as_share()

    @cached_property
    def actuators(self) -> ActuatorCollection:
        return ActuatorCollection(self)

    @property
    def is_fixed_base(self) -> bool:
        return self.core.is_fixed_base

    @property
    def num_base_dofs(self) -> int:
        return 0 if self.is_fixed_base else 6

    @property
    def num_joints(self) -> int:
        return self.core.num_joints

    @property
    def joint_names(self) -> list[str]:
        return self.data.joint_names

    backend_joint_names, backend_body_names = joint_names, AssetBase.body_names

    def map_joint_ids_to_backend(self, joint_ids: Any) -> Any:
        """They are the same."""
        return joint_ids

    def map_body_ids_to_backend(self, body_ids: Any) -> Any:
        """They are the same."""
        return body_ids

    def find_joints(
        self,
        name_keys: str | Sequence[str],
        joint_subset: list[str] | None = None,
        preserve_order: bool = False,
        *,
        as_proxy: bool = False,
    ) -> tuple[Any, list[str]]:
        """The indices and names of the joints that match any regex. With a subset, the indices are into that."""
        return self._find(
            name_keys, self.joint_names if joint_subset is None else joint_subset, preserve_order, as_proxy
        )
