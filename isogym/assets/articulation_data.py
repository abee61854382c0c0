"""An articulation's arrays, under the names that tasks read."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.assets import body_dynamics
from isogym.assets.actuators import configure_joints
from isogym.assets.cfg import ArticulationCfg
from isogym.assets.drives import make_motors
from isogym.assets.frames import one_frame, shifting_frames
from isogym.assets.joint_space import make_joint_space, update_joint_space
from isogym.assets.kinematics import (
    BodyMotion,
    RootMotion,
    tree_tables,
    update_body_motion,
    update_root_motion,
    write_link_poses,
)
from isogym.assets.rated_drives import make_rated_motors
from isogym.assets.state import ArticulationState, NominalValues
from isogym.configs import resolve_matching_names_values
from isogym.errors import ConfigError
from isogym.model import ArticulationModel, pose_vector
from isogym.model.alternatives import each_alternative
from isogym.sim import FactoryBase, ProxyArray, SimulationContext
from isogym.sim.arrays import struct_fields

_MOTION = {"root_pose", "root_velocity", "joint_pos", "joint_vel", "body_com_pos_b"}
_INERTIA = {"body_mass", "body_inertia", "joint_armature"}


def _part(source: str, first: int, dtype: Any) -> Any:
    """A field that views some components of another."""
    return cached_property(lambda data: getattr(data, source).components(first, dtype))


def _same_as(source: str) -> Any:
    return cached_property(lambda data: getattr(data, source))


def _member(group: str, name: str) -> Any:
    return cached_property(lambda data: getattr(data, group)[name])


class ArticulationData(FactoryBase):
    """A robot's state, parameters and derived quantities, as `robot.data`.

    Each field is a `ProxyArray`, whose `.torch` and `.warp` views stay live. The shapes given are those of `.torch`.
    Every field of `ArticulationState` is here under its own name, as in `data.joint_pos`. Those below are derived, and
    cost nothing until they are first read.

    `_w` means the world's frame, env origins included, and `_b` the root link's. A linear velocity or acceleration is
    that of the centre of mass, unless its name has `link`. `D` counts the coordinates: `root_velocity`, unless the base
    is fixed, and then `joint_vel`.
    """

    root_link_pose_w = _member("_root_motion", "root_link_pose_w")
    """`[N, 7]`: the root link's position, m, then its xyzw orientation."""
    root_pose_w = _same_as("root_link_pose_w")
    """Another name for `root_link_pose_w`."""
    root_pos_w = _part("root_link_pose_w", 0, wp.vec3)
    """`[N, 3]`: the root link's position, m."""
    root_quat_w = _part("root_pose", 3, wp.quat)
    """`[N, 4]`: the root link's orientation, xyzw."""
    root_vel_w = _same_as("root_velocity")
    """`[N, 6]`: the root's linear velocity, m/s, then its angular velocity, rad/s."""
    root_lin_vel_w = _part("root_velocity", 0, wp.vec3)
    """`[N, 3]`: the velocity of the root's centre of mass, m/s."""
    root_ang_vel_w = _part("root_velocity", 3, wp.vec3)
    """`[N, 3]`: the root's angular velocity, rad/s."""
    root_lin_vel_b = _member("_root_motion", "root_lin_vel_b")
    """`[N, 3]`: the velocity of the root's centre of mass, in the root's axes, m/s."""
    root_ang_vel_b = _member("_root_motion", "root_ang_vel_b")
    """`[N, 3]`: the root's angular velocity, in its own axes, rad/s."""
    projected_gravity_b = _member("_root_motion", "projected_gravity_b")
    """`[N, 3]`: the unit vector along gravity. Without gravity, the world's -Z stands in."""
    heading_w = _member("_root_motion", "heading_w")
    """`[N]`: the angle about the world's Z from the world's X axis to the root's, within ±π, rad."""
    body_link_pose_w = _member("_body_motion", "body_link_pose_w")
    """`[N, B, 7]`: each link's position, m, then its xyzw orientation."""
    body_pose_w = _same_as("body_link_pose_w")
    """Another name for `body_link_pose_w`."""
    body_pos_w = _part("body_link_pose_w", 0, wp.vec3)
    """`[N, B, 3]`: each link's position, m."""
    body_quat_w = _part("body_link_pose_w", 3, wp.quat)
    """`[N, B, 4]`: each link's orientation, xyzw."""
    body_vel_w = _member("_body_motion", "body_vel_w")
    """`[N, B, 6]`: each body's linear velocity, m/s, then its angular velocity, rad/s."""
    body_lin_vel_w = _part("body_vel_w", 0, wp.vec3)
    """`[N, B, 3]`: the velocity of each centre of mass, m/s."""
    body_ang_vel_w = _part("body_vel_w", 3, wp.vec3)
    """`[N, B, 3]`: each body's angular velocity, rad/s."""
    root_link_vel_w = _member("_root_frames", "root_link_vel_w")
    """`[N, 6]`: the velocity of the root link's origin, m/s, then its angular velocity, rad/s."""
    root_link_lin_vel_w = _part("root_link_vel_w", 0, wp.vec3)
    """`[N, 3]`: the velocity of the root link's origin, m/s."""
    root_link_lin_vel_b = _member("_root_frames", "root_link_lin_vel_b")
    """`[N, 3]`: the velocity of the root link's origin, in its own axes, m/s."""
    root_com_pose_w = _member("_root_frames", "root_com_pose_w")
    """`[N, 7]`: the position of the root's centre of mass, m, then the link's orientation."""
    root_com_pos_w = _part("root_com_pose_w", 0, wp.vec3)
    """`[N, 3]`: the position of the root's centre of mass, m."""
    body_link_vel_w = _member("_body_frames", "body_link_vel_w")
    """`[N, B, 6]`: the velocity of each link's origin, m/s, then its angular velocity, rad/s."""
    body_link_lin_vel_w = _part("body_link_vel_w", 0, wp.vec3)
    """`[N, B, 3]`: the velocity of each link's origin, m/s."""
    body_com_pose_w = _member("_body_frames", "body_com_pose_w")
    """`[N, B, 7]`: the position of each centre of mass, m, then its link's orientation."""
    body_com_pos_w = _part("body_com_pose_w", 0, wp.vec3)
    """`[N, B, 3]`: the position of each centre of mass, m."""
    body_acc_w = _member("_body_accelerations", "body_acc_w")
    """`[N, B, 6]`: each body's linear acceleration over the last physics step, m/s², then angular, rad/s².

    The root's acceleration is tracked only from the first read on, so that read takes it as zero.
    """
    body_lin_acc_w = _part("body_acc_w", 0, wp.vec3)
    """`[N, B, 3]`: the acceleration of each centre of mass, m/s²."""
    body_ang_acc_w = _part("body_acc_w", 3, wp.vec3)
    """`[N, B, 3]`: each body's angular acceleration, rad/s²."""
    mass_matrix = _member("_joint_space", "mass_matrix")
    """`[N, D, D]`: the mass matrix, with the joints' armature."""
    gravity_compensation_forces = _member("_joint_space", "gravity_compensation_forces")
    """`[N, D]`: the efforts that hold the robot still against gravity."""
    joint_limits = _same_as("joint_pos_limits")
    """Another name for `joint_pos_limits`."""
    actuator_effort_limits = _same_as("joint_effort_limits")
    """`[N, J]`: the motors' own effort limits where an actuator has `separate_limits`, and else the joints'.

    They can be written.
    """
    actuator_vel_limits = _same_as("joint_vel_limits")
    """`[N, J]`: the motors' own velocity limits, by the same rule."""
    soft_joint_vel_limits = _same_as("actuator_vel_limits")
    """Another name for `actuator_vel_limits`."""
    applied_torque = _same_as("applied_effort")
    """Another name for `applied_effort`."""

    def __init__(self, sim: SimulationContext, model: ArticulationModel, cfg: ArticulationCfg) -> None:
        self._sim, self._model, self._cfg = sim, model, cfg
        self._updates: list[tuple[Any, ...]] = []
        self._frame_jacobians: dict[str, ProxyArray] = {}
        self.state = ArticulationState()
        self.root_acc: ProxyArray | None = None
        """`[N, 6]`: the rate of `root_velocity` over the last physics step. It is None until `track_root_acc`."""
        self.gravity, self.state.gravity = sim.gravity, sim.gravity.warp
        self.state.spawn_origin, self._origins = sim.spawn_origins.warp, sim.origins.warp
        self.tree = tree_tables(model, sim.device, shifting_frames(sim, model))
        self.motors = make_motors(sim, model.joints, cfg.actuators)
        first, *others = stated = [_initial_values(each, cfg) for each in each_alternative(model)]
        for name, values in first.items():
            array = self.allocate(name, values).torch
            for number, other in enumerate(others if np.size(values) else (), start=1):
                array[number :: len(stated)] = torch.tensor(np.array(other[name])).to(array)
        if others:
            self.alternative = self._zeros(dtype=wp.int32)
            self.alternative.torch.copy_(torch.arange(sim.num_envs) % len(stated))
        self.rated_motors: Any = None
        """`RatedMotors`, where an actuator needs more than `motors`."""
        if not all(each.is_plain() for each in cfg.actuators.values()):
            self._rate_motors()
        self.nominal = NominalValues()
        for name, kind in struct_fields(NominalValues).items():
            setattr(
                self.nominal,
                name,
                wp.from_torch(getattr(self, name).torch[: len(stated)].flatten(0, 1).clone(), kind.dtype),
            )
        if model.scales:
            scale = self.scale.torch.copy_(torch.from_numpy(model.scales_in(sim.num_envs)))[:, None, None]
            self.body_com_pos_b.torch.mul_(scale)
            self.body_inertia.torch.mul_(scale * scale)

    def _rate_motors(self) -> None:
        joints, actuators = self._model.joints, self._cfg.actuators
        if any(each.separate_limits for each in actuators.values()):
            motors = configure_joints(joints, actuators, as_motors=True)
            for name, field in (("actuator_effort_limits", "effort_limit"), ("actuator_vel_limits", "velocity_limit")):
                limits = vars(self)[name] = self._zeros(len(joints), dtype=wp.float32)
                limits.torch.copy_(torch.tensor([getattr(each, field) for each in motors]))
        both = self.actuator_effort_limits, self.actuator_vel_limits
        self.rated_motors = make_rated_motors(self._sim, joints, actuators, self.motors, both)

    def __getattr__(self, name: str) -> ProxyArray:
        raise AttributeError(f"ArticulationData has no field {name!r}.")

    def _zeros(self, *shape: int, dtype: Any) -> ProxyArray:
        return self._sim.zeros(*shape, dtype=dtype, contiguous=self._sim.cfg.contiguous_data)

    def allocate(self, name: str, values: Any = None) -> ProxyArray:
        """Give a field of `state` its memory, once, filled with one env's `values` or else a zero for each body."""
        if name not in vars(self):
            kind = struct_fields(ArticulationState)[name]
            columns = (len(self._model.bodies),) if values is None else np.shape(values)[: kind.ndim - 1]
            array = vars(self)[name] = self._zeros(*columns, dtype=kind.dtype)
            if np.size(values) and values is not None:
                array.torch.copy_(torch.tensor(np.array(values)))
            setattr(self.state, name, array.warp)
            self._sim.dispatcher.invalidate()
        return vars(self)[name]

    def allocate_external_wrenches(self) -> list[ProxyArray]:
        """Gives `external_wrench_b` and `external_wrench_w` their memory. Kernels expect both or neither."""
        return [self.allocate(f"external_wrench_{axes}") for axes in "bw"]

    @property
    def has_external_wrenches(self) -> bool:
        """Whether anything has asked for the external wrenches, so that a step must apply them."""
        return "external_wrench_b" in vars(self)

    def refresh(self, envs: ProxyArray | None = None) -> None:
        """Recompute the derived fields that have been read, and the sensors that follow from poses."""
        self._sim.dispatcher.replay(self._issue_updates, envs)

    def _issue_updates(self, envs: ProxyArray | None) -> None:
        for lanes, when, *update in self._updates:
            self._sim.dispatcher.run(*update, where=envs if when is None else when, lanes=lanes)

    def issue_link_poses(self, poses: wp.array, envs: ProxyArray | None) -> None:
        """Writes `body_link_pose_w` into another array, this once, so that later steps do not pay for it."""
        self._sim.dispatcher.run(write_link_poses, self.state, self._origins, self.tree, poses, where=envs)

    def issue_body_motion(self) -> None:
        """Bring only `body_link_pose_w` and `body_vel_w` up to date, as an engine needs within a step."""
        motion = BodyMotion()
        motion.body_link_pose_w, motion.body_vel_w = self.body_link_pose_w.warp, self.body_vel_w.warp
        self._sim.dispatcher.run(update_body_motion, self.state, self._origins, self.tree, motion)

    def keep_fresh(self, function: Callable, *arguments: Any, lanes: int = 0, when: ProxyArray | None = None) -> None:
        """Call `function(env, state, env_origins, *arguments)` at every refresh, or only for the envs in `when`.

        With `lanes`, the lane is the second argument.
        """
        self._updates.append((lanes, when, function, self.state, self._origins, *arguments))
        self._sim.dispatcher.invalidate()

    def _derive(self, function: Callable, struct: Any, columns: tuple[int, ...], *tables: Any) -> dict[str, ProxyArray]:
        out = struct()
        arrays = {name: self._zeros(*columns, dtype=kind.dtype) for name, kind in struct_fields(struct).items()}
        for name, array in arrays.items():
            setattr(out, name, array.warp)
        self.keep_fresh(function, *tables, out)
        self.refresh()
        return arrays

    @cached_property
    def _root_motion(self) -> dict[str, ProxyArray]:
        return self._derive(update_root_motion, RootMotion, ())

    @cached_property
    def _body_motion(self) -> dict[str, ProxyArray]:
        return self._derive(update_body_motion, BodyMotion, (len(self._model.bodies),), self.tree)

    @cached_property
    def _root_frames(self) -> dict[str, ProxyArray]:
        return self._derive(body_dynamics.update_root_frames, body_dynamics.RootFrames, ())

    @cached_property
    def _body_frames(self) -> dict[str, ProxyArray]:
        bodies, motion = (len(self._model.bodies),), (self.body_link_pose_w, self.body_vel_w)
        return self._derive(body_dynamics.update_body_frames, body_dynamics.BodyFrames, bodies, *motion)

    @cached_property
    def _body_accelerations(self) -> dict[str, ProxyArray]:
        bodies, known = (len(self._model.bodies),), (self.body_link_pose_w, self.body_vel_w, self.track_root_acc())
        function, struct = body_dynamics.update_body_accelerations, body_dynamics.BodyAccelerations
        return self._derive(function, struct, bodies, self.tree, *known)

    def track_root_acc(self) -> ProxyArray:
        """Have each physics step from now on fill in `root_acc`."""
        if self.root_acc is None:
            sim, run = self._sim, self._sim.dispatcher.run
            self.root_acc = self._zeros(dtype=wp.spatial_vector)
            both = self.state, self.root_acc
            sim.before_step.append(lambda: run(body_dynamics.keep_root_velocity, *both))
            sim.after_step.append(lambda: run(body_dynamics.difference_root_velocity, *both, float(sim.cfg.dt)))
            sim.dispatcher.invalidate()
        return self.root_acc

    @cached_property
    def body_com_jacobian_w(self) -> ProxyArray:
        """`[N, B, 6, D]`: the Jacobians that map the `D` coordinates' velocities to `body_vel_w`."""
        return self._jacobian(at_com=True)

    @cached_property
    def body_link_jacobian_w(self) -> ProxyArray:
        """`[N, B, 6, D]`: the Jacobians that map the `D` coordinates' velocities to `body_link_vel_w`."""
        return self._jacobian(at_com=False)

    def frame_jacobian_w(self, name: str) -> ProxyArray:
        """`[N, 6, D]`: the Jacobian of the origin of one body, site or merged link. It stays live, as a field does."""
        if name not in self._frame_jacobians:
            row, offset = one_frame(self._sim, self._model, name).on_tree(self._sim)
            jacobian = self._zeros(6, self._num_coordinates, dtype=wp.float32)
            self.keep_fresh(body_dynamics.update_frame_jacobian, self.tree, row, offset.p, jacobian)
            self.refresh()
            self._frame_jacobians[name] = jacobian
        return self._frame_jacobians[name]

    @property
    def _num_coordinates(self) -> int:
        return len(self._model.joints) + (0 if self._model.fixed_base else 6)

    @cached_property
    def _joint_space(self) -> dict[str, ProxyArray]:
        space, arrays = make_joint_space(self._sim, self._model)
        self.keep_fresh(update_joint_space, self.tree, space)
        self.refresh()
        return arrays

    def derives_from(self, fields: Collection[str]) -> bool:
        """Whether a write to these fields of `state` calls for a refresh."""
        sources = _MOTION | _INERTIA if "_joint_space" in vars(self) else _MOTION
        return not sources.isdisjoint(fields)

    def _jacobian(self, at_com: bool) -> ProxyArray:
        bodies = len(self._model.bodies)
        jacobian = self._zeros(bodies, 6, self._num_coordinates, dtype=wp.float32)
        self.keep_fresh(body_dynamics.update_jacobian, self.tree, at_com, jacobian, lanes=bodies)
        self.refresh()
        return jacobian

    @cached_property
    def soft_joint_pos_limits(self) -> ProxyArray:
        """`[N, J, 2]`: the position limits, narrowed about their middle by the cfg's `soft_joint_pos_limit_factor`."""
        if self._cfg.soft_joint_pos_limit_factor == 1:
            return self.joint_pos_limits
        limits = self._zeros(len(self._model.joints), dtype=wp.vec2)
        limits.torch.copy_(self._soft_limits())
        return limits

    def refresh_soft_limits(self) -> None:
        """Recomputes `soft_joint_pos_limits` after `joint_pos_limits` has changed."""
        if vars(self).get("soft_joint_pos_limits", self.joint_pos_limits) is not self.joint_pos_limits:
            self.soft_joint_pos_limits.torch.copy_(self._soft_limits())

    def _soft_limits(self) -> torch.Tensor:
        limits = self.joint_pos_limits.torch
        middle = limits.mean(-1, keepdim=True)
        return torch.where(
            middle.isfinite(), middle + self._cfg.soft_joint_pos_limit_factor * (limits - middle), limits
        )


def _initial_values(model: ArticulationModel, cfg: ArticulationCfg) -> dict[str, Any]:
    """One env's value of each field that always exists."""
    joints, start = configure_joints(model.joints, cfg.actuators), cfg.init_state
    pose, velocity = pose_vector(model.bodies[0].pose), np.array([*start.lin_vel, *start.ang_vel], dtype=float)
    if start.pos is not None:
        pose[:3] = start.pos
    if start.rot is not None:
        pose[3:] = np.divide(start.rot, np.linalg.norm(start.rot))
    if model.fixed_base and not model.is_kinematic and velocity.any():
        raise ConfigError(f"{model.path} has a fixed base, so its init_state can have no velocity.")

    def by_name(values: dict[str, float], defaults: Any) -> np.ndarray:
        ids, _, numbers = resolve_matching_names_values(values, [joint.name for joint in joints], kind="joint")
        row = np.zeros(len(joints)) + defaults
        row[ids] = numbers
        return row

    def of_joints(field: str) -> list[Any]:
        return [getattr(joint, field) for joint in joints]

    positions = by_name(start.joint_pos, of_joints("reference"))
    for index, joint in enumerate(joints):
        if mimic := joint.mimic:
            positions[index] = mimic.offset + mimic.multiplier * positions[mimic.leader]
    outputs = ("joint_acc", "joint_effort_target", "computed_effort", "applied_effort", "implicit_damping")
    gains = ("stiffness", "damping", "armature", "friction", "viscous_friction")
    return {
        **dict.fromkeys(("root_pose", "default_root_pose"), pose),
        **dict.fromkeys(("root_velocity", "default_root_vel"), velocity),
        **dict.fromkeys(("joint_pos", "default_joint_pos"), positions),
        **dict.fromkeys(("joint_vel", "default_joint_vel"), by_name(start.joint_vel, 0.0)),
        **dict.fromkeys(outputs, np.zeros(len(joints))),
        **{f"joint_{gain}": of_joints(gain) for gain in gains},
        "joint_pos_target": of_joints("position_target"),
        "joint_vel_target": of_joints("velocity_target"),
        "joint_effort_limits": of_joints("effort_limit"),
        "joint_vel_limits": of_joints("velocity_limit"),
        "joint_pos_limits": of_joints("limits"),
        "scale": 1.0,
        "body_mass": [body.mass for body in model.bodies],
        "body_com_pos_b": [body.com for body in model.bodies],
        "body_inertia": [body.inertia.ravel() for body in model.bodies],
        "shape_friction": [shape.friction for shape in model.shapes],
        "shape_restitution": [shape.restitution for shape in model.shapes],
    }
