"""A robot: a tree of links and joints, in every env."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
import warp as wp

from isogym.assets.actuators import actuator_groups, configure_joints
from isogym.assets.articulation_data import ArticulationData
from isogym.assets.body_dynamics import clear_root_acceleration
from isogym.assets.cfg import ArticulationCfg
from isogym.assets.drag import drag_by_wrenches
from isogym.assets.drives import draw_delays, record_targets, update_drives
from isogym.assets.kinematic_motion import KinematicMotion
from isogym.assets.load_friction import LoadFriction
from isogym.assets.rated_drives import update_rated_drives
from isogym.assets.state import ArticulationState, clear_last_step, restore_default_state
from isogym.assets.torch_drives import TorchDrive
from isogym.assets.wrenches import BodyWrenches, WrenchComposer
from isogym.assets.writers import ArticulationWriters, TargetCommand
from isogym.configs import resolve_matching_names, resolve_presets, validate
from isogym.errors import ConfigError, LifecycleError
from isogym.model import NO_DRAG, ArticulationModel, SceneModel, reorder
from isogym.sim import FactoryBase, PhysicsEvent, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, saved_fields, struct_fields, under
from isogym.sim.cloner import prototype_path, require_in_each_env
from isogym.sim.selection import Ids, Selection

ASSET_ORDER = -20
"""Assets take each event before sensors do, and both before users' callbacks."""


@dataclass(frozen=True)
class Actuators:
    """`robot.actuators`: the drives' targets and efforts, under Isaac Lab's newer names."""

    target_command: TargetCommand
    computed_effort: ProxyArray
    applied_effort: ProxyArray


class BaseArticulation(ArticulationWriters):
    """A robot in every env, with all that is alike on every backend. Read it through `data`.

    Joints and bodies are in the cfg's order, which by default is the file's, depth first.

    Each writer below has two forms, which take keywords only, and whose values broadcast. `<writer>_index` takes values
    for the chosen `env_ids` and `joint_ids`, `body_ids` or `shape_ids`. `<writer>_mask` takes full-size values with
    `env_mask` and `joint_mask`, `body_mask` or `shape_mask`. No selector means all.

    | Writer | Keywords | Values |
    |---|---|---|
    | `write_root_pose_to_sim` | `root_pose` | `[N, 7]`: the root link's position in the world, then xyzw |
    | `write_root_velocity_to_sim` | `root_velocity` | `[N, 6]`: of its centre of mass, then angular; world axes |
    | `write_joint_state_to_sim` | `position`, `velocity` | `[N, J]` each |
    | `write_joint_position_to_sim` | `position` | `[N, J]`, m or rad |
    | `write_joint_velocity_to_sim` | `velocity` | `[N, J]`, m/s or rad/s |
    | `set_joint_position_target` | `target` | `[N, J]`, m or rad. A target holds until it is set again |
    | `set_joint_velocity_target` | `target` | `[N, J]`, m/s or rad/s |
    | `set_joint_effort_target` | `target` | `[N, J]`, N or N m, added to the drive's effort |
    | `write_joint_stiffness_to_sim` | `stiffness` | `[N, J]`, N/m or N m/rad |
    | `write_joint_damping_to_sim` | `damping` | `[N, J]`, N s/m or N m s/rad |
    | `write_joint_armature_to_sim` | `armature` | `[N, J]`, kg or kg m² |
    | `write_joint_friction_to_sim` | `friction` | `[N, J]`: dry friction, N or N m |
    | `write_joint_position_limit_to_sim` | `limits` | `[N, J, 2]`: lower and upper |
    | `write_joint_velocity_limit_to_sim` | `limits` | `[N, J]`, m/s or rad/s |
    | `write_joint_effort_limit_to_sim` | `limits` | `[N, J]`, N or N m |
    | `set_masses` | `masses` | `[N, B]`, kg. The inertias stay as they are |
    | `set_coms` | `coms` | `[N, B, 3]`, in each link's frame, m |
    | `set_inertias` | `inertias` | `[N, B, 9]`, about the centre of mass, in the link's axes, kg m² |
    | `set_frictions` | `frictions` | `[N, shapes]`: Coulomb coefficients |
    | `set_restitutions` | `restitutions` | `[N, shapes]`, from 0 to 1 |
    """

    saved_since: ClassVar[dict[str, int]] = {"contact_torque": 1, "kinematic_moves/*": 1}
    """The revision of the state format that added each of these `saved_arrays()`. An older state may lack them."""

    def __init__(self, cfg: ArticulationCfg) -> None:
        self.cfg: ArticulationCfg = resolve_presets(cfg)
        validate(self.cfg)
        self.sim = sim = SimulationContext.current()
        sim.require_editable()
        self.prim_path = prototype_path(self.cfg.prim_path or "{ENV_REGEX_NS}/Robot")
        if sim.num_envs > 1:
            require_in_each_env(self.prim_path)
        if self.cfg.spawn is not None:
            self.cfg.spawn.spawn(sim.stage, self.prim_path)
        self.contact_bodies: set[int] = set()
        """The bodies whose contact force a sensor needs."""
        self.contact_partners: list[str] = []
        """The paths of the bodies, or the ground, whose contacts with this robot a sensor tells apart."""
        self.needs_pair_details = False
        """Whether a sensor needs `pair_frictions` or `pair_points`."""
        self.wrench_bodies: set[int] = set()
        """The bodies whose joint wrench a sensor needs."""
        self.load_friction: LoadFriction | None = None
        self._data: ArticulationData | None = None
        self._torch_drives: dict[str, TorchDrive] = {}
        self._motion: KinematicMotion | None = None
        sim.articulations.append(self)
        sim.physics_manager.register_callback(self._on_model_init, PhysicsEvent.MODEL_INIT, ASSET_ORDER)
        sim.physics_manager.register_callback(self._on_physics_ready, PhysicsEvent.PHYSICS_READY, ASSET_ORDER)

    def _on_model_init(self, scene: SceneModel) -> None:
        reorder(scene.articulations[self.prim_path], self.cfg.joint_order, self.cfg.body_order)
        self._data = ArticulationData(self.sim, scene.articulations[self.prim_path], self.cfg)
        if (motors := self._data.motors).steps is not None:
            self.sim.before_step.append(lambda: self.sim.dispatcher.run(record_targets, self.state, motors))
        for name, cfg, ids in actuator_groups(self.model.joints, self.cfg.actuators):
            if cfg.class_type is not None:
                joints = {index: self.model.joints[index].name for index in ids}
                self._torch_drives[name] = TorchDrive(self.sim, self.data, name, cfg, joints)
                self.sim.before_step.append(self._torch_drives[name].issue_compute)
        self._wrenches = BodyWrenches(self.sim, self.data)
        if not self.sim.physics_manager.applies_drag and any(body.drag != NO_DRAG for body in self.model.bodies):
            drag_by_wrenches(self.sim, self.model, self.data)
        if any(joint.load_friction for joint in self.model.joints):
            self._add_load_friction()
        if self.model.is_kinematic and self.model.shapes and len(scene.articulations) > 1:
            self._motion = KinematicMotion(self.sim, self.state)

    def _add_load_friction(self) -> None:
        joints = configure_joints(self.model.joints, self.cfg.actuators)
        if loaded := {joint.body for joint in joints if joint.load_friction}:
            self.wrench_bodies |= loaded
            self.data.allocate("joint_wrench")
            self.load_friction = LoadFriction(self.sim, self.state, joints)

    def _on_physics_ready(self, _: None) -> None:
        with self.sim.dispatcher.torch_eagerly():
            self.sim.dispatcher.replay(self._restart, self.sim.select_envs())

    def _restart(self, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(restore_default_state, self.state)
        self.issue_reset(envs)

    @property
    def data(self) -> ArticulationData:
        """Its state, parameters and derived quantities. They exist from the first `sim.reset()` on."""
        if self._data is None:
            raise LifecycleError(f"{self.prim_path} has no data before the first sim.reset().")
        return self._data

    @property
    def state(self) -> ArticulationState:
        """The canonical buffers, as Warp functions take them."""
        return self.data.state

    @property
    def model(self) -> ArticulationModel:
        """Its bodies, joints and shapes as the file describes them, without the cfg's actuators."""
        return self.sim.model.articulations[self.prim_path]

    @cached_property
    def pair_forces(self) -> ProxyArray:
        """`[N, B, P]` vec3: the normal force on each body from each of `contact_partners`. The backend fills it."""
        return self.sim.zeros(self.num_bodies, len(self.contact_partners), dtype=wp.vec3)

    @cached_property
    def pair_frictions(self) -> ProxyArray:
        """`[N, B, P]` vec3: the force of friction on each body from each of `contact_partners`."""
        return self.sim.zeros(self.num_bodies, len(self.contact_partners), dtype=wp.vec3)

    @cached_property
    def pair_points(self) -> ProxyArray:
        """`[N, B, P]` vec4: the sum of the points that press, in the env's frame, and then their number."""
        return self.sim.zeros(self.num_bodies, len(self.contact_partners), dtype=wp.vec4)

    @property
    def actuators(self) -> Actuators:
        """The drives under Isaac Lab's newer names: `target_command`, `computed_effort` and `applied_effort`."""
        return Actuators(TargetCommand(self), self.data.computed_effort, self.data.applied_effort)

    @property
    def permanent_wrench_composer(self) -> WrenchComposer:
        """Sets external forces and torques on links, which act until they are set again or their env resets."""
        return WrenchComposer(self.data, self._wrenches, is_permanent=True)

    @property
    def instantaneous_wrench_composer(self) -> WrenchComposer:
        """Sets external forces and torques that act for the next physics step only, beside the permanent ones."""
        return WrenchComposer(self.data, self._wrenches, is_permanent=False)

    @property
    def actuator_models(self) -> dict[str, Any]:
        """What each actuator's `class_type` built, by the actuator's name."""
        return {name: each.model for name, each in self._torch_drives.items()}

    @property
    def root_view(self) -> Any:
        """The engine's own view of this robot.

        What you write there is overwritten at a step, if `data` holds it too.
        """
        self.sim.require_built()
        return self._native_view()

    def _native_view(self) -> Any:
        return self.state

    @property
    def device(self) -> str:
        """The device that its arrays are on, such as "cuda:0" or "cpu"."""
        return self.sim.device

    @property
    def num_instances(self) -> int:
        """The number of envs, `N`."""
        return self.sim.num_envs

    @property
    def is_fixed_base(self) -> bool:
        """Whether its root is fixed to the world."""
        return self.model.fixed_base

    @property
    def joint_names(self) -> list[str]:
        """The joints' names, in the order of the columns of `data`."""
        return [joint.name for joint in self.model.joints]

    @property
    def body_names(self) -> list[str]:
        """The bodies' names, in the order of the columns of `data`. The root is first."""
        return [body.name for body in self.model.bodies]

    @property
    def num_joints(self) -> int:
        """The number of joints, `J`. A ball counts as three, and a floating base as none."""
        return len(self.model.joints)

    @property
    def num_bodies(self) -> int:
        """The number of bodies, `B`."""
        return len(self.model.bodies)

    @property
    def num_shapes(self) -> int:
        """The number of collision shapes, each with a friction and a restitution of its own."""
        return len(self.model.shapes)

    def find_joints(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices and names of the joints that match any regex."""
        return resolve_matching_names(name_keys, self.joint_names, preserve_order, "joint")

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices and names of the bodies that match any regex."""
        return resolve_matching_names(name_keys, self.body_names, preserve_order, "body")

    def write_fields(self, selection: Selection, values: dict[str, Any]) -> None:
        data = self.data
        if "root_velocity" in values and self.is_fixed_base and not self.model.is_kinematic:
            return  # reset code writes the default velocity whatever the base
        if "root_pose" in values:
            pose = selection.values(data.root_pose.torch, values["root_pose"], "root_pose")
            position = pose[:, :3] - selection.rows(self.sim.env_origins)
            values = {"root_pose": torch.cat([position, torch.nn.functional.normalize(pose[:, 3:])], dim=1)}
        selection.assign(**{name: (getattr(data, name).torch, value) for name, value in values.items()})
        if "joint_pos_limits" in values:
            data.refresh_soft_limits()
        if data.derives_from(values):
            # A torch block's own envs already have a mask. For others, making one costs as much as it saves.
            running = self.sim.dispatcher.selection
            data.refresh(running[1] if running and selection.envs is running[0] else None)

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Clear these envs' external wrenches and what the last step left. The state is the caller's to write."""
        self.sim.dispatcher.replay(self.issue_reset, self.sim.select_envs(env_ids, env_mask))

    def issue_reset(self, envs: ProxyArray) -> None:
        """Sends the work of `reset` to the dispatcher, for an `[N]` mask. A backend also clears its solver's memory."""
        self.sim.dispatcher.run(clear_last_step, self.state, where=envs)
        if self.data.root_acc is not None:
            self.sim.dispatcher.run(clear_root_acceleration, self.data.root_acc, where=envs)
        if self.data.motors.steps is not None:
            self.sim.dispatcher.run(draw_delays, self.data.motors, self.sim.rng, where=envs)
        self._wrenches.issue_reset(envs)
        if self._motion is not None:
            self._motion.issue_reset(envs)
        for drive in self._torch_drives.values():
            drive.issue_reset(envs)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name."""
        left_out = ["gravity", "spawn_origin"] + ["scale"] * (not self.model.scales)
        own = [name for name in struct_fields(ArticulationState) if name not in left_out]
        arrays = saved_fields(self.state, *own) | saved_fields(self.data.motors, "delay", "past_targets", "steps")
        if self.model.alternatives:
            arrays["alternative"] = self.data.alternative
        if any(each.separate_limits for each in self.cfg.actuators.values()):
            arrays |= {name: getattr(self.data, name) for name in ("actuator_effort_limits", "actuator_vel_limits")}
        for name, drive in self._torch_drives.items():
            arrays |= under(f"actuators/{name}", drive.saved_arrays())
        if self._motion is not None:
            arrays |= under("kinematic_moves", self._motion.saved_arrays())
        return arrays | saved_fields(self.data, "root_acc") | self._wrenches.saved_arrays()

    def allocate_saved(self, names: Collection[str]) -> None:
        """Make the arrays that exist only once they are used, if they are among these names of `saved_arrays`."""
        self._wrenches.allocate_saved(names)
        if "root_acc" in names:
            self.data.track_root_acc()

    def issue_drives(self) -> None:
        """Turn targets into `applied_effort` and `implicit_damping`. A backend calls this before each of its steps."""
        if self.data.rated_motors is None:
            self.sim.dispatcher.run(update_drives, self.state, self.data.motors)
        else:
            self.sim.dispatcher.run(update_rated_drives, self.state, self.data.rated_motors)

    def write_data_to_sim(self) -> None:
        """Does nothing, as nothing is buffered: every step reads the targets where the writers put them."""

    def update(self, dt: float) -> None:
        """Recomputes the derived fields of `data` after a step. `dt` is not needed, and is there for ported code."""
        self.data.refresh()


class Articulation(FactoryBase, BaseArticulation):
    """`Articulation(cfg)` spawns the robot and returns the active backend's `BaseArticulation`."""


def one_body(asset: BaseArticulation, body_name: str) -> int:
    """The index of the only body that matches a regex."""
    ids, names = asset.find_bodies(body_name)
    if len(ids) != 1:
        raise ConfigError(f"body_name must name one body, and matches {', '.join(names)}.")
    return ids[0]


def match_bodies(sim: SimulationContext, prim_path: str) -> list[tuple[BaseArticulation, int]]:
    """The articulation and the index of each body whose path matches a regex.

    A body answers to its prim's path, to its name directly under the robot's path, and to the robot's path itself.
    """
    paths = [
        (asset, index, (f"{asset.prim_path}/{body.name}", body.path, asset.prim_path))
        for asset in sim.articulations
        for index, body in enumerate(asset.model.bodies)
    ]
    known = list(dict.fromkeys(path for _, _, names in paths for path in names))
    matched = set(resolve_matching_names(prototype_path(prim_path), known, kind="body")[1])
    return [(asset, index) for asset, index, names in paths if matched.intersection(names)]
