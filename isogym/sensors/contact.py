"""Contact forces on bodies, with their history and the time in the air."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.articulation import match_bodies
from isogym.assets.kinematics import Tree, pose_in_root
from isogym.configs import configclass
from isogym.configs.checks import require_non_negative
from isogym.errors import ConfigError
from isogym.rendering.markers import Marks, ShownEnv
from isogym.rendering.markers.marks import RED
from isogym.rendering.visualizers.base import METRES_A_NEWTON
from isogym.sensors.base import SampledSensorCfg, SensorBase
from isogym.sim import FactoryBase, ProxyArray
from isogym.sim.arrays import struct_fields, table


@configclass
class ContactSensorCfg(SampledSensorCfg):
    """A sensor of the contact forces on the bodies that `prim_path` matches. See `ContactSensorData`."""

    class_type = "isogym.sensors:ContactSensor"
    history_length: int = 0
    """How many physics steps of normal force to keep. At least the last one is kept."""
    track_air_time: bool = False
    """Keep how long each body has been in the air, and in contact."""
    force_threshold: float = 1.0
    """The normal force above which a body counts as touching, N."""
    filter_prim_paths_expr: list[str] = []
    """The bodies, or the ground, whose forces `normal_force_matrix_w` tells apart. A regex gives a column for each."""
    track_pose: bool = field(default=False, kw_only=True)
    """Keep the bodies' `pos_w` and `quat_w`."""
    track_friction_history: bool = field(default=False, kw_only=True)
    """Keep `net_forces_w_history`, which includes friction."""
    track_friction_forces: bool = field(default=False, kw_only=True)
    """Keep `friction_force_matrix_w`. It needs `filter_prim_paths_expr`."""
    track_contact_points: bool = field(default=False, kw_only=True)
    """Keep `contact_pos_w`. It needs `filter_prim_paths_expr`."""
    track_matrix_history: bool = field(default=False, kw_only=True)
    """Keep a history of the matrices of forces too. It needs `filter_prim_paths_expr`."""
    debug_vis: bool = field(default=False, kw_only=True)
    """Whether videos and recordings show each body's net force, as an arrow of 4 mm for each newton."""

    def check(self) -> None:
        super().check()
        require_non_negative(history_length=self.history_length, force_threshold=self.force_threshold)


@wp.struct
class ContactSensorState:
    """A contact sensor's arrays, as Warp functions take them. `ContactSensorData` describes them.

    `net_forces_w` and `net_normal_forces_w_history` are always there. These are empty unless the cfg asks for them:

    - `current_air_time`, `last_air_time`, `current_contact_time` and `last_contact_time`;
    - `normal_force_matrix_w`, `friction_force_matrix_w` and `contact_pos_w`;
    - `net_forces_w_history`, `normal_force_matrix_w_history` and `friction_force_matrix_w_history`;
    - `pos_w` and `quat_w`.
    """

    body_ids: wp.array[int]
    """For each of the sensor's bodies, its index in the robot."""
    force_threshold: float
    """The normal force above which a body counts as touching, N."""
    net_forces_w: wp.array2d[wp.vec3]
    net_normal_forces_w_history: wp.array3d[wp.vec3]
    current_air_time: wp.array2d[float]
    last_air_time: wp.array2d[float]
    current_contact_time: wp.array2d[float]
    last_contact_time: wp.array2d[float]
    partners: wp.array[int]
    """For each filter, its column in the robot's `pair_forces`."""
    normal_force_matrix_w: wp.array3d[wp.vec3]
    net_forces_w_history: wp.array3d[wp.vec3]
    normal_force_matrix_w_history: wp.array4d[wp.vec3]
    friction_force_matrix_w: wp.array3d[wp.vec3]
    friction_force_matrix_w_history: wp.array4d[wp.vec3]
    contact_pos_w: wp.array3d[wp.vec3]
    pos_w: wp.array2d[wp.vec3]
    quat_w: wp.array2d[wp.quat]


@dataclass(frozen=True)
class ContactSensorData:
    """The readings for `B` bodies, `T` steps of history and `F` filters. What the cfg does not ask for is None.

    Forces are those on the sensor's bodies, in world axes and in newtons. A history has its newest step first.
    """

    net_forces_w: ProxyArray
    """`[N, B, 3]`: the sum of the contact forces on each body, friction included."""
    net_normal_forces_w: ProxyArray
    """`[N, B, 3]`: the same sum without friction."""
    net_normal_forces_w_history: ProxyArray
    """`[N, T, B, 3]`: the history of `net_normal_forces_w`."""
    current_air_time: ProxyArray | None = None
    """`[N, B]`: the time since the body lifted off, s. It is 0 in contact."""
    last_air_time: ProxyArray | None = None
    """`[N, B]`: the length of the last flight that has ended, s."""
    current_contact_time: ProxyArray | None = None
    """`[N, B]`: the time since the body touched down, s. It is 0 in the air."""
    last_contact_time: ProxyArray | None = None
    """`[N, B]`: the length of the last contact that has ended, s."""
    normal_force_matrix_w: ProxyArray | None = None
    """`[N, B, F, 3]`: the normal force from each of the sensor's `filter_paths`."""
    net_forces_w_history: ProxyArray | None = None
    """`[N, T, B, 3]`: the history of `net_forces_w`."""
    normal_force_matrix_w_history: ProxyArray | None = None
    """`[N, T, B, F, 3]`: the history of `normal_force_matrix_w`."""
    friction_force_matrix_w: ProxyArray | None = None
    """`[N, B, F, 3]`: the force of friction from each filter."""
    friction_force_matrix_w_history: ProxyArray | None = None
    """`[N, T, B, F, 3]`: the history of `friction_force_matrix_w`."""
    contact_pos_w: ProxyArray | None = None
    """`[N, B, F, 3]`: the mean of the points at which a filter presses on a body, m. It is NaN where none does."""
    pos_w: ProxyArray | None = None
    """`[N, B, 3]`: each link's position, m."""
    quat_w: ProxyArray | None = None
    """`[N, B, 4]`: each link's orientation, xyzw."""


@wp.func(inline=True)
def _advance_phase(
    env: int, index: int, elapsed: float, dt: float, active: bool, current: wp.array2d[float], last: wp.array2d[float]
) -> None:
    if not active and elapsed > 0.0:
        last[env, index] = elapsed
    current[env, index] = wp.where(active, elapsed + dt, 0.0)


@wp.func(inline=True)
def _read_body(env: int, index: int, robot: ArticulationState, sensor: ContactSensorState, dt: float) -> None:
    body, history = sensor.body_ids[index], sensor.net_normal_forces_w_history
    normal, force = robot.contact_normal_force[env, body], robot.contact_force[env, body]
    if sensor.current_air_time.shape[0] > 0:
        down, up = sensor.current_contact_time[env, index], sensor.current_air_time[env, index]
        touching = wp.length(normal) > sensor.force_threshold
        _advance_phase(env, index, down, dt, touching, sensor.current_contact_time, sensor.last_contact_time)
        _advance_phase(env, index, up, dt, not touching, sensor.current_air_time, sensor.last_air_time)
    sensor.net_forces_w[env, index] = force
    for age in range(history.shape[1] - 1, 0, -1):
        history[env, age, index] = history[env, age - 1, index]
    history[env, 0, index] = normal


@wp.func(inline=True)
def _read(env: int, robot: ArticulationState, sensor: ContactSensorState, dt: float) -> None:
    for index in range(sensor.body_ids.shape[0]):
        _read_body(env, index, robot, sensor, dt)


@wp.func(inline=True)
def _read_after(env: int, robot: ArticulationState, sensor: ContactSensorState, elapsed: wp.array[float]) -> None:
    _read(env, robot, sensor, elapsed[env])


@wp.func(inline=True)
def _record_net_forces(env: int, sensor: ContactSensorState) -> None:
    history = sensor.net_forces_w_history
    for index in range(sensor.body_ids.shape[0]):
        for age in range(history.shape[1] - 1, 0, -1):
            history[env, age, index] = history[env, age - 1, index]
        history[env, 0, index] = sensor.net_forces_w[env, index]


@wp.func(inline=True)
def _read_pairs(
    env: int,
    forces: wp.array3d[wp.vec3],
    sensor: ContactSensorState,
    matrix: wp.array3d[wp.vec3],
    history: wp.array4d[wp.vec3],
) -> None:
    for index in range(sensor.body_ids.shape[0]):
        for column in range(sensor.partners.shape[0]):
            force = forces[env, sensor.body_ids[index], sensor.partners[column]]
            matrix[env, index, column] = force
            for age in range(history.shape[1] - 1, 0, -1):
                history[env, age, index, column] = history[env, age - 1, index, column]
            if history.shape[1] > 0:
                history[env, 0, index, column] = force


@wp.func(inline=True)
def _read_normals(env: int, forces: wp.array3d[wp.vec3], sensor: ContactSensorState) -> None:
    _read_pairs(env, forces, sensor, sensor.normal_force_matrix_w, sensor.normal_force_matrix_w_history)


@wp.func(inline=True)
def _read_frictions(env: int, forces: wp.array3d[wp.vec3], sensor: ContactSensorState) -> None:
    _read_pairs(env, forces, sensor, sensor.friction_force_matrix_w, sensor.friction_force_matrix_w_history)


@wp.func(inline=True)
def _read_points(env: int, sums: wp.array3d[wp.vec4], origins: wp.array[wp.vec3], sensor: ContactSensorState) -> None:
    for index in range(sensor.body_ids.shape[0]):
        for column in range(sensor.partners.shape[0]):
            total = sums[env, sensor.body_ids[index], sensor.partners[column]]
            mean = wp.vec3(total[0], total[1], total[2]) / wp.max(total[3], 1.0) + origins[env]
            sensor.contact_pos_w[env, index, column] = wp.where(total[3] > 0.0, mean, wp.vec3(wp.nan))


@wp.func(inline=True)
def _place(
    env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, sensor: ContactSensorState
) -> None:
    for index in range(sensor.body_ids.shape[0]):
        pose = robot.root_pose[env] * pose_in_root(env, robot, tree, sensor.body_ids[index], wp.transform_identity())
        sensor.pos_w[env, index] = pose.p + origins[env]
        sensor.quat_w[env, index] = pose.q


@wp.func(inline=True)
def _clear_options(env: int, sensor: ContactSensorState) -> None:
    for index in range(sensor.body_ids.shape[0]):
        for age in range(sensor.net_forces_w_history.shape[1]):
            sensor.net_forces_w_history[env, age, index] = wp.vec3()
        for column in range(sensor.partners.shape[0]):
            if sensor.friction_force_matrix_w.shape[0] > 0:
                sensor.friction_force_matrix_w[env, index, column] = wp.vec3()
            if sensor.contact_pos_w.shape[0] > 0:
                sensor.contact_pos_w[env, index, column] = wp.vec3(wp.nan)
            for age in range(sensor.normal_force_matrix_w_history.shape[1]):
                sensor.normal_force_matrix_w_history[env, age, index, column] = wp.vec3()
            for age in range(sensor.friction_force_matrix_w_history.shape[1]):
                sensor.friction_force_matrix_w_history[env, age, index, column] = wp.vec3()


@wp.func(inline=True)
def _clear(env: int, sensor: ContactSensorState) -> None:
    for index in range(sensor.body_ids.shape[0]):
        for column in range(sensor.partners.shape[0]):
            sensor.normal_force_matrix_w[env, index, column] = wp.vec3()
        sensor.net_forces_w[env, index] = wp.vec3()
        for age in range(sensor.net_normal_forces_w_history.shape[1]):
            sensor.net_normal_forces_w_history[env, age, index] = wp.vec3()
    for index in range(sensor.current_air_time.shape[1]):
        sensor.current_air_time[env, index] = 0.0
        sensor.last_air_time[env, index] = 0.0
        sensor.current_contact_time[env, index] = 0.0
        sensor.last_contact_time[env, index] = 0.0


_NOT_SAVED = ("net_normal_forces_w", "pos_w", "quat_w")


class ContactSensor(FactoryBase, SensorBase):
    """Reads the contact forces on some bodies after each physics step. Its `data` is a `ContactSensorData`."""

    saved_fields = tuple(name for name in ContactSensorData.__dataclass_fields__ if name not in _NOT_SAVED)

    def _allocate(self, body_ids: wp.array) -> ContactSensorData:
        self.sim.render_context.markers.add(
            "Contact forces", self._draw, lambda: self.cfg.debug_vis, starts_ticked=True
        )
        self.asset.contact_bodies.update(self.body_ids)
        self.asset.data.allocate("contact_force")
        self.asset.data.allocate("contact_normal_force")
        self.state, bodies = ContactSensorState(), self.num_bodies
        self.state.body_ids, self.state.force_threshold = body_ids, self.cfg.force_threshold
        steps = max(self.cfg.history_length, 1)
        arrays = self._zeros(net_forces_w=(bodies,), net_normal_forces_w_history=(steps, bodies))
        if self.cfg.track_air_time:
            arrays |= self._zeros(**{name: (bodies,) for name in struct_fields(ContactSensorState) if "_time" in name})
        self.filter_paths = [path for each in self.cfg.filter_prim_paths_expr for path in self._partners(each)]
        if self.filter_paths:
            partners = self.asset.contact_partners
            partners += [path for path in dict.fromkeys(self.filter_paths) if path not in partners]
            self.state.partners = table(list(map(partners.index, self.filter_paths)), int, self.sim.device)
            arrays |= self._zeros(normal_force_matrix_w=(bodies, len(self.filter_paths)))
        options = self._zeros(**self._optional_shapes(steps))
        self._has_options = bool(options)
        self.asset.needs_pair_details |= not options.keys().isdisjoint(("friction_force_matrix_w", "contact_pos_w"))
        if self.cfg.track_pose:
            arrays |= self._zeros(pos_w=(bodies,), quat_w=(bodies,))
            self.asset.data.keep_fresh(_place, self.asset.data.tree, self.state)
        newest = ProxyArray.from_torch(arrays["net_normal_forces_w_history"].torch[:, 0], wp.vec3)
        return ContactSensorData(net_normal_forces_w=newest, **arrays, **options)

    def _draw(self, shown: ShownEnv) -> Iterator[Marks]:
        places = shown.body_poses(self.asset)[self.body_ids, :3]
        yield Marks.arrows(places, METRES_A_NEWTON * shown.row(self.state.net_forces_w), RED, radius=0.006)

    def _optional_shapes(self, steps: int) -> dict[str, tuple[int, ...]]:
        cfg, matrix = self.cfg, (self.num_bodies, len(self.filter_paths))
        fields = {
            "net_forces_w_history": (cfg.track_friction_history, (steps, self.num_bodies)),
            "normal_force_matrix_w_history": (cfg.track_matrix_history, (steps, *matrix)),
            "friction_force_matrix_w": (cfg.track_friction_forces, matrix),
            "friction_force_matrix_w_history": (
                cfg.track_friction_forces and cfg.track_matrix_history,
                (steps, *matrix),
            ),
            "contact_pos_w": (cfg.track_contact_points, matrix),
        }
        return {name: shape for name, (is_wanted, shape) in fields.items() if is_wanted and all(shape)}

    def _partners(self, pattern: str) -> list[str]:
        if (ground := self.sim.model.ground) and ground.is_within(pattern):
            return [ground.path]
        return [asset.model.bodies[body].path for asset, body in match_bodies(self.sim, pattern)]

    @property
    def contact_view(self) -> Any:
        """The engine's own contact data. A backend that has none gives the sensor's arrays."""
        self.sim.require_built()
        return self._native_view()

    def _native_view(self) -> Any:
        return self.state

    def issue_update(self, dt: float) -> None:
        run, data = functools.partial(self.sim.dispatcher.run, where=self._due), self.data
        if self.clock is not None:
            run(_read_after, self.asset.state, self.state, self.clock.state.age)
            self.clock.issue_mark_read()
        elif self.sim.device == "cpu" or self.num_bodies == 1:
            run(_read, self.asset.state, self.state, dt)
        else:  # a GPU thread would wait for memory at each body in turn
            run(_read_body, self.asset.state, self.state, dt, lanes=self.num_bodies, across_envs=True)
        if data.net_forces_w_history is not None:
            run(_record_net_forces, self.state)
        if self.filter_paths:
            run(_read_normals, self.asset.pair_forces, self.state)
        if data.friction_force_matrix_w is not None:
            run(_read_frictions, self.asset.pair_frictions, self.state)
        if data.contact_pos_w is not None:
            run(_read_points, self.asset.pair_points, self.sim.origins, self.state)

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        self.sim.dispatcher.run(_clear, self.state, where=envs)
        if self._has_options:
            self.sim.dispatcher.run(_clear_options, self.state, where=envs)

    def compute_first_contact(self, dt: float) -> ProxyArray:
        """`[N, B]` bool: the bodies that touched down within the last `dt` seconds."""
        return self._began_within(self.data.current_contact_time, dt, "compute_first_contact")

    def compute_first_air(self, dt: float) -> ProxyArray:
        """`[N, B]` bool: the bodies that lifted off within the last `dt` seconds."""
        return self._began_within(self.data.current_air_time, dt, "compute_first_air")

    def _began_within(self, times: ProxyArray | None, dt: float, caller: str) -> ProxyArray:
        if times is None:
            raise ConfigError(f"{caller} needs ContactSensorCfg(track_air_time=True).")
        # Half a physics step absorbs the rounding in a sum of steps.
        return ProxyArray.from_torch((times.torch > 0) & (times.torch < dt + self.sim.cfg.dt / 2))
