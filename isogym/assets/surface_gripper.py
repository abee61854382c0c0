"""A suction cup. It acts through external wrenches, so it is the same on every backend."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import warp as wp

from isogym.assets.articulation import ASSET_ORDER, BaseArticulation, match_bodies
from isogym.assets.kinematics import Tree, frame_motion
from isogym.assets.rigid_object import RigidObjectCfg
from isogym.assets.state import ArticulationState
from isogym.configs import MISSING, configclass, validate
from isogym.configs.checks import require_non_negative, require_positive, require_vector
from isogym.errors import ConfigError
from isogym.math.device import rotation_vector_from_quat, scaled
from isogym.model import hull_faces, pose_vector
from isogym.sim import PhysicsEvent, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, saved_fields, struct_fields, table
from isogym.sim.rays import RayShapes, hit_shape, ray_shapes
from isogym.sim.selection import ByIndex, Ids
from isogym.usd.visuals import Visual

OPEN, CLOSING, CLOSED = -1.0, 0.0, 1.0
_DEAD_BAND = 0.3
_SET_BACK = 0.01
"""The ray starts this far behind the cup, which may already press into an object, m."""
# The shares of the velocity error and of the position error that one step takes out, and of the latter that it keeps.
_DAMPING, _STIFFNESS, _INTEGRAL = 0.6, 0.15, 0.01


@configclass
class SurfaceGripperCfg:
    """A suction cup on one body. It takes the nearest dynamic rigid object in front of it, and holds it as it lies."""

    prim_path: str = MISSING
    """The body that carries the cup."""
    position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The centre of the cup's face, in that body's frame, m."""
    direction: tuple[float, float, float] = (0.0, 0.0, 1.0)
    """The way that the cup faces, in that body's frame."""
    max_grip_distance: float = 0.02
    """How far along `direction` it reaches, m."""
    coaxial_force_limit: float = 50.0
    """It lets go when holding takes a stronger pull along `direction` than this, N."""
    shear_force_limit: float = 50.0
    """It lets go when holding takes a stronger force across `direction` than this, N."""
    retry_interval: float = 0.2
    """How long it takes nothing after it has lost an object, s."""

    def check(self) -> None:
        require_vector(3, position=self.position, direction=self.direction)
        require_positive(direction=max(map(abs, self.direction)), max_grip_distance=self.max_grip_distance)
        limits = ("coaxial_force_limit", "shear_force_limit", "retry_interval")
        require_non_negative(**{name: getattr(self, name) for name in limits})


@wp.struct
class SurfaceGripperState:
    """The arrays of a `SurfaceGripper`, as Warp functions take them. Index with `[env]`."""

    command: wp.array[float]
    """Above 0.3 turns the suction on, and below -0.3 turns it off. Between them it stays as it is."""
    state: wp.array[float]
    """-1 when it is open, 0 when it is on but empty, and 1 when it holds."""
    held: wp.array[int]
    """The held object's index in the gripper's `objects`. It has a meaning only while `state` is 1."""
    force: wp.array[wp.vec3]
    """The force on the held object, in world axes, N."""
    grasp: wp.array[wp.transform]
    """The held object's pose in the carrying body's frame."""
    integral: wp.array[wp.spatial_vector]
    """The integral term of the servo that holds the object, m and rad."""
    wait: wp.array[float]
    """The time left of `retry_interval`, s."""
    nearest: wp.array[float]
    """Within a step, the length of the ray that looks for an object, m."""
    others: wp.array2d[wp.spatial_vector]
    """The external wrenches that it added to: on the carrier, then on the object."""


@wp.struct
class Cup:
    body: int
    position: wp.vec3
    direction: wp.vec3
    reach: float
    limits: wp.vec2
    retry_interval: float
    dt: float


@wp.func(inline=True)
def _obey(env: int, own: SurfaceGripperState, cup: Cup, robot: ArticulationState) -> None:
    if own.command[env] < -_DEAD_BAND:
        own.state[env] = OPEN
    elif own.command[env] > _DEAD_BAND:
        own.state[env] = wp.max(own.state[env], CLOSING)
    own.wait[env] = wp.max(own.wait[env] - cup.dt, 0.0)
    own.nearest[env] = wp.where(own.state[env] == CLOSING and own.wait[env] == 0.0, cup.reach + _SET_BACK, 0.0)
    own.force[env] = wp.vec3()
    own.others[env, 0] = robot.external_wrench_w[env, cup.body]


@wp.func(inline=True)
def _seek(
    env: int,
    own: SurfaceGripperState,
    cup: Cup,
    robot: ArticulationState,
    tree: Tree,
    index: int,
    item: ArticulationState,
    shapes: RayShapes,
    poses: wp.array[wp.transform],
) -> None:
    if own.nearest[env] > 0.0:
        carrier = frame_motion(env, robot, tree, cup.body, wp.transform_identity()).pose
        grasp = wp.transform_inverse(carrier) * item.root_pose[env]
        for shape in range(poses.shape[0]):
            into = wp.transform_inverse(grasp * scaled(poses[shape], item.scale[env]))
            start = wp.transform_point(into, cup.position - cup.direction * _SET_BACK)
            direction = wp.transform_vector(into, cup.direction)
            distance = hit_shape(shapes, shape, item.scale[env], start, direction, own.nearest[env])[3]
            if distance < own.nearest[env]:
                own.nearest[env] = distance
                own.state[env] = CLOSED
                own.held[env] = index
                own.grasp[env] = grasp
                own.integral[env] = wp.spatial_vector()


@wp.func(inline=True)
def _least_inertia(env: int, robot: ArticulationState, body: int) -> wp.vec2:
    """The mass, and the least moment."""
    moments = wp.vec3(
        robot.body_inertia[env, body, 0], robot.body_inertia[env, body, 4], robot.body_inertia[env, body, 8]
    )
    return wp.vec2(robot.body_mass[env, body], wp.min(moments))


@wp.func(inline=True)
def _hold(
    env: int,
    own: SurfaceGripperState,
    cup: Cup,
    robot: ArticulationState,
    tree: Tree,
    index: int,
    item: ArticulationState,
    falls: bool,
) -> None:
    """A servo on the object's centre of mass and orientation, as stiff as the step and the two bodies allow."""
    if own.state[env] != CLOSED or own.held[env] != index:
        return
    centre = wp.transform(item.body_com_pos_b[env, 0], wp.quat_identity())
    goal, pose = frame_motion(env, robot, tree, cup.body, own.grasp[env] * centre), item.root_pose[env] * centre
    error = wp.spatial_vector(goal.pose.p - pose.p, rotation_vector_from_quat(goal.pose.q * wp.quat_inverse(pose.q)))
    slip = wp.spatial_vector(goal.velocity, goal.spin) - item.root_velocity[env]
    own.integral[env] = own.integral[env] + error * _INTEGRAL
    wanted = (slip * _DAMPING + (error * _STIFFNESS + own.integral[env]) / cup.dt) / cup.dt
    ours, theirs = _least_inertia(env, robot, cup.body), _least_inertia(env, item, 0)
    reduced = wp.cw_div(wp.cw_mul(ours, theirs), ours + theirs)
    force = wp.spatial_top(wanted) * reduced[0] - item.gravity[env] * wp.where(falls, theirs[0], 0.0)
    torque, carrier = wp.spatial_bottom(wanted) * reduced[1], goal.pose * wp.transform_inverse(own.grasp[env] * centre)
    direction = wp.transform_vector(carrier, cup.direction)
    pull = -wp.dot(force, direction)
    if not (pull <= cup.limits[0] and wp.length(force + direction * pull) <= cup.limits[1]):
        own.state[env] = CLOSING
        own.wait[env] = cup.retry_interval
        return
    arm = pose.p - wp.transform_point(carrier, robot.body_com_pos_b[env, cup.body])
    own.force[env] = force
    own.others[env, 1] = item.external_wrench_w[env, 0]
    item.external_wrench_w[env, 0] = own.others[env, 1] + wp.spatial_vector(force, torque)
    robot.external_wrench_w[env, cup.body] = own.others[env, 0] - wp.spatial_vector(
        force, torque + wp.cross(arm, force)
    )


@wp.func(inline=True)
def _withdraw(
    env: int, own: SurfaceGripperState, cup: Cup, robot: ArticulationState, index: int, item: ArticulationState
) -> None:
    if own.state[env] == CLOSED and own.held[env] == index:
        robot.external_wrench_w[env, cup.body] = own.others[env, 0]
        item.external_wrench_w[env, 0] = own.others[env, 1]


@wp.func(inline=True)
def _open(env: int, own: SurfaceGripperState) -> None:
    own.command[env] = 0.0
    own.state[env] = OPEN
    own.wait[env] = 0.0
    own.force[env] = wp.vec3()


class SurfaceGripper:
    """A suction cup, which holds a rigid object through external wrenches."""

    data: Any
    """Each field of `SurfaceGripperState`, as a `ProxyArray`."""

    def __init__(self, cfg: SurfaceGripperCfg) -> None:
        validate(cfg)
        self.cfg, self.sim, self.state = cfg, SimulationContext.current(), SurfaceGripperState()
        self.sim.require_editable()
        self.sim.physics_manager.register_callback(self._allocate, PhysicsEvent.MODEL_INIT, ASSET_ORDER + 1)
        self.sim.physics_manager.register_callback(lambda _: self.reset(), PhysicsEvent.PHYSICS_READY, ASSET_ORDER + 1)

    def _allocate(self, _: object) -> None:
        sim, cfg, (self._cup, found) = self.sim, self.cfg, (Cup(), match_bodies(self.sim, self.cfg.prim_path))
        (self._robot, body), *others = found
        if others or not self._robot.model.bodies[body].mass:
            raise ConfigError(f"A gripper's prim_path must name one body that has a mass, got {cfg.prim_path!r}.")
        dynamic = [
            each for each in sim.articulations if isinstance(each.cfg, RigidObjectCfg) and not each.is_fixed_base
        ]
        self.objects = [each for each in dynamic if each is not self._robot and each.num_shapes]
        if welded := [each.prim_path for each in self.objects if each.num_bodies > 1]:
            raise ConfigError(f"A gripper holds single bodies. Spawn {welded[0]} with merge_fixed_joints=True.")
        if varied := [each.prim_path for each in self.objects if each.model.alternatives]:
            raise ConfigError(f"A gripper cannot hold {varied[0]}, which is another asset in each env.")
        self._shapes = [_surfaces(each) for each in self.objects]
        for asset in (self._robot, *self.objects):
            asset.data.allocate_external_wrenches()
        cup = self._cup
        cup.body, cup.position, cup.direction = body, wp.vec3(*cfg.position), wp.normalize(wp.vec3(*cfg.direction))
        cup.reach, cup.limits = cfg.max_grip_distance, wp.vec2(cfg.coaxial_force_limit, cfg.shear_force_limit)
        cup.retry_interval, cup.dt = cfg.retry_interval, sim.cfg.dt
        kinds = struct_fields(SurfaceGripperState)
        self.data = SimpleNamespace(
            **{name: sim.zeros(*[2] * (kind.ndim - 1), dtype=kind.dtype) for name, kind in kinds.items()}
        )
        for name, array in vars(self.data).items():
            setattr(self.state, name, array.warp)
        sim.before_step.append(self._issue_grip)
        sim.after_step.append(self._issue_withdraw)

    def _issue_grip(self) -> None:
        run, mine = self.sim.dispatcher.run, (self.state, self._cup, self._robot.state)
        run(_obey, *mine)
        for index, (item, (shapes, poses, _)) in enumerate(zip(self.objects, self._shapes, strict=True)):
            run(_seek, *mine, self._robot.data.tree, index, item.state, shapes, poses)
        for index, item in enumerate(self.objects):
            run(_hold, *mine, self._robot.data.tree, index, item.state, item.model.bodies[0].has_gravity)

    def _issue_withdraw(self) -> None:
        for index, item in enumerate(self.objects):
            self.sim.dispatcher.run(_withdraw, self.state, self._cup, self._robot.state, index, item.state)

    def set_grippers_command_index(self, states: ArrayLike, env_ids: Ids = None) -> None:
        """Sets these envs' commands, `[envs]`. Above 0.3 turns the suction on, and below -0.3 turns it off."""
        self.sim.require_built()
        ByIndex(env_ids).assign(states=(self.data.command.torch, states))

    set_grippers_command = set_grippers_command_index
    """Another name for `set_grippers_command_index`."""

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Opens the gripper in these envs, or in all."""
        self.sim.dispatcher.replay(self.issue_reset, self.sim.select_envs(env_ids, env_mask))

    def issue_reset(self, envs: ProxyArray) -> None:
        """Sends the work of `reset` to the dispatcher, for an `[N]` mask."""
        self.sim.dispatcher.run(_open, self.state, where=envs)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name."""
        return saved_fields(self.state, "command", "state", "held", "force", "grasp", "integral", "wait")


def _surfaces(item: BaseArticulation) -> tuple[Any, wp.array, list[Any]]:
    """Its colliders for rays, their poses, and the meshes that those need."""
    visuals = [
        Visual(
            each.path,
            "mesh",
            0,
            each.pose,
            (),
            (),
            each.vertices,
            hull_faces(each.vertices) if each.triangles is None else each.triangles,
        )
        if each.vertices is not None
        else Visual(each.path, each.kind, 0, each.pose, each.size, ())  # type: ignore[arg-type]
        for each in item.model.shapes
    ]
    shapes, meshes = ray_shapes(visuals, item.device)
    return shapes, table(np.array([pose_vector(each.pose) for each in visuals]), wp.transform, item.device), meshes
