"""Propellers on a body. They act through its external wrench, so they are the same on every backend."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import warp as wp

from isogym.assets.articulation import ASSET_ORDER, BaseArticulation, match_bodies
from isogym.assets.kinematics import Tree, frame_motion
from isogym.assets.state import ArticulationState
from isogym.configs import MISSING, configclass, validate
from isogym.configs.checks import require_count, require_non_negative, require_positive, require_vector
from isogym.errors import ConfigError
from isogym.model import ArticulationModel
from isogym.model.mass import Solid, combined, moved
from isogym.model.reshaping import rest_poses
from isogym.sim import PhysicsEvent, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, saved_fields, table
from isogym.sim.cloner import prototype_path
from isogym.sim.selection import ByIndex, Ids

Vec3 = tuple[float, float, float]
_BY_ENV = ("target_speed", "speed", "thrust_coefficient", "time_constant")


@configclass
class RotorsCfg:
    """Rotors of one kind. Their own inertia, and the ground's effect on their thrust, are left out."""

    prim_path: str = MISSING
    """The body that carries them. A robot's own path stands for its root."""
    positions: list[Vec3] = MISSING
    """The position of each hub in that body's frame, m."""
    directions: list[int] = MISSING
    """1 for a rotor that turns anticlockwise, seen from where its axis points, and -1 for one that turns clockwise."""
    thrust_coefficient: float = MISSING
    """The thrust is this times the square of the speed, N / (rad/s)²."""
    max_speed: float = MISSING
    """A rotor's top speed, rad/s."""
    torque_ratio: float = 0.0
    """The torque on the body, against the rotor's turning, over the thrust, m."""
    time_constant: float = 0.0
    """The time constant of the first-order lag by which a speed follows its target, s."""
    drag_coefficients: tuple[float, float] = (0.0, 0.0)
    """The force against a hub's velocity, across its axis and along it, per m/s and per rad/s of the rotor, N."""
    axes: list[Vec3] | None = None
    """The direction in which each pushes, in the body's frame. None is its Z for all."""

    def check(self) -> None:
        for name in ("positions", "directions", "axes"):
            values = getattr(self, name)
            if values is not None and not (hasattr(values, "__len__") and len(values) == len(self.positions)):
                raise ConfigError(f"{name} must have one entry for each rotor, got {values!r}.")
        require_count(rotors=len(self.positions))
        for position in self.positions:
            require_vector(3, **{"each of positions": () if position is None else position})
        for axis in () if self.axes is None else self.axes:
            require_vector(3, **{"each of axes": () if axis is None else axis})
            require_positive(**{"the length of an axis": max(map(abs, axis))})
        if any(each not in (1, -1) for each in self.directions):
            raise ConfigError(f"directions must each be 1 or -1, got {self.directions!r}.")
        require_positive(thrust_coefficient=self.thrust_coefficient, max_speed=self.max_speed)
        require_vector(2, drag_coefficients=self.drag_coefficients)
        require_non_negative(
            torque_ratio=self.torque_ratio,
            time_constant=self.time_constant,
            drag_coefficients=min(self.drag_coefficients),
        )


@wp.struct
class RotorsState:
    """The arrays of `Rotors`, as Warp functions take them. Index with `[env, rotor]`, unless a field says otherwise."""

    target_speed: wp.array2d[float]
    """The speed that a rotor tends to, rad/s. It is clamped between 0 and `max_speed` when it is used."""
    speed: wp.array2d[float]
    """The present speed, rad/s. It is positive for either direction."""
    thrust_coefficient: wp.array2d[float]
    """The thrust over the squared speed, N / (rad/s)². It starts as the cfg's."""
    time_constant: wp.array2d[float]
    """The lag of the speed, s. It starts as the cfg's."""
    effects: wp.array[wp.vec4]
    """`[rotor]`: the rows of `Rotors.effects`."""
    max_speed: float
    """The cfg's top speed, rad/s."""


@wp.struct
class Mounts:
    body: int
    positions: wp.array[wp.vec3]
    axes: wp.array[wp.vec3]
    reactions: wp.array[float]
    """The torque about the axis, over the thrust."""
    drag_coefficients: wp.vec2
    dt: float
    others: wp.array[wp.spatial_vector]
    """By env, the external wrench that they added to."""


@wp.func(inline=True)
def _spin(env: int, rotor: int, own: RotorsState, dt: float) -> float:
    """Advances the lag by its exact solution, and gives the speed in the middle of the step."""
    target = wp.clamp(own.target_speed[env, rotor], 0.0, own.max_speed)
    left = wp.exp(-0.5 * dt / wp.max(own.time_constant[env, rotor], 1e-12))
    middle = wp.lerp(target, own.speed[env, rotor], left)
    own.speed[env, rotor] = wp.lerp(target, middle, left)
    return middle


@wp.func(inline=True)
def _push(env: int, own: RotorsState, mounts: Mounts, robot: ArticulationState, tree: Tree) -> None:
    com = robot.body_com_pos_b[env, mounts.body]
    motion = frame_motion(env, robot, tree, mounts.body, wp.transform(com, wp.quat_identity()))
    velocity, spin = wp.quat_rotate_inv(motion.pose.q, motion.velocity), wp.quat_rotate_inv(motion.pose.q, motion.spin)
    total = robot.external_wrench_b[env, mounts.body]
    mounts.others[env] = total
    for rotor in range(mounts.axes.shape[0]):
        speed, axis, arm = _spin(env, rotor, own, mounts.dt), mounts.axes[rotor], mounts.positions[rotor] - com
        thrust = axis * (own.thrust_coefficient[env, rotor] * speed * speed)
        hub_velocity = velocity + wp.cross(spin, arm)
        along = axis * wp.dot(hub_velocity, axis)
        drag = (hub_velocity - along) * mounts.drag_coefficients[0] + along * mounts.drag_coefficients[1]
        force = thrust - drag * speed
        total += wp.spatial_vector(force, wp.cross(arm, force) + thrust * mounts.reactions[rotor])
    robot.external_wrench_b[env, mounts.body] = total


@wp.func(inline=True)
def _withdraw(env: int, mounts: Mounts, robot: ArticulationState) -> None:
    robot.external_wrench_b[env, mounts.body] = mounts.others[env]


@wp.func(inline=True)
def _stop(env: int, own: RotorsState) -> None:
    for rotor in range(own.speed.shape[1]):
        own.target_speed[env, rotor] = 0.0
        own.speed[env, rotor] = 0.0


def _as_one_body(model: ArticulationModel, frame: int) -> Solid:
    poses = rest_poses(model)
    parts = [moved((body.mass, body.com, body.inertia), pose) for body, pose in zip(model.bodies, poses, strict=True)]
    return moved(combined(parts), np.linalg.inv(poses[frame]))


class Rotors:
    """`R` propellers on one body, which push it through its external wrench."""

    data: Any
    """The `[N, R]` fields of `RotorsState`, as `ProxyArray`s."""
    effects: np.ndarray
    """`[R, 4]`: how a squared speed of 1 (rad/s)² accelerates the whole robot, with its nominal masses and its joints
    at zero. The columns are along the body's Z, m/s², and about its X, Y and Z, rad/s²."""

    def __init__(self, cfg: RotorsCfg) -> None:
        validate(cfg)
        self.cfg, self.sim, self.state = cfg, SimulationContext.current(), RotorsState()
        self.num_rotors = len(cfg.positions)
        self.sim.require_editable()
        self.sim.physics_manager.register_callback(self._allocate, PhysicsEvent.MODEL_INIT, ASSET_ORDER + 1)
        self.sim.physics_manager.register_callback(lambda _: self.reset(), PhysicsEvent.PHYSICS_READY, ASSET_ORDER + 1)

    def _allocate(self, _: object) -> None:
        sim, cfg, state, mounts = self.sim, self.cfg, self.state, Mounts()
        robot, body = self._carrier()
        robot.data.allocate_external_wrenches()
        axes = np.array([(0, 0, 1)] * self.num_rotors if cfg.axes is None else cfg.axes, float)
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        reactions = -cfg.torque_ratio * np.array(cfg.directions)
        mass, centre, inertia = _as_one_body(robot.model, body)
        torques = np.cross(np.subtract(cfg.positions, centre), axes) + reactions[:, None] * axes
        self.effects = cfg.thrust_coefficient * np.c_[axes[:, 2] / mass, torques @ np.linalg.pinv(inertia)]

        mounts.body, mounts.dt, mounts.drag_coefficients = body, sim.cfg.dt, wp.vec2(*cfg.drag_coefficients)
        mounts.positions, mounts.axes = (table(each, wp.vec3, sim.device) for each in (cfg.positions, axes))
        mounts.reactions, mounts.others = table(reactions, float, sim.device), sim.zeros(dtype=wp.spatial_vector).warp
        state.effects, state.max_speed = table(self.effects, wp.vec4, sim.device), float(cfg.max_speed)
        self.data = SimpleNamespace(**{name: sim.zeros(self.num_rotors) for name in _BY_ENV})
        for name, array in vars(self.data).items():
            setattr(state, name, array.warp)
        self.data.thrust_coefficient.torch.fill_(cfg.thrust_coefficient)
        self.data.time_constant.torch.fill_(cfg.time_constant)
        sim.before_step.append(lambda: sim.dispatcher.run(_push, state, mounts, robot.state, robot.data.tree))
        sim.after_step.append(lambda: sim.dispatcher.run(_withdraw, mounts, robot.state))

    def _carrier(self) -> tuple[BaseArticulation, int]:
        path, found = self.cfg.prim_path, match_bodies(self.sim, self.cfg.prim_path)
        robot, body = found[0]
        if len(found) > 1 and prototype_path(path) != robot.prim_path:
            names = ", ".join(asset.body_names[each] for asset, each in found)
            raise ConfigError(f"The rotors' prim_path must name one body, and {path!r} matches {names}.")
        if robot.model.is_kinematic:
            raise ConfigError(f"Rotors cannot move {robot.prim_path}, which is fixed. Spawn it with fix_base=False.")
        return robot, body

    def set_speed_target_index(self, target: ArrayLike, env_ids: Ids = None) -> None:
        """Sets the speeds that these envs' rotors tend to, `[envs, R]`, rad/s."""
        self.sim.require_built()
        ByIndex(env_ids).assign(target=(self.data.target_speed.torch, target))

    def write_speed_to_sim_index(self, speed: ArrayLike, env_ids: Ids = None) -> None:
        """Sets these envs' present speeds, `[envs, R]`, rad/s. The targets stay as they are."""
        self.sim.require_built()
        ByIndex(env_ids).assign(speed=(self.data.speed.torch, speed))

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Stops the rotors of these envs, or of all."""
        self.sim.dispatcher.replay(self.issue_reset, self.sim.select_envs(env_ids, env_mask))

    def issue_reset(self, envs: ProxyArray) -> None:
        """Sends the work of `reset` to the dispatcher, for an `[N]` mask."""
        self.sim.dispatcher.run(_stop, self.state, where=envs)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name."""
        return saved_fields(self.state, *_BY_ENV)
