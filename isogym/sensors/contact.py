"""Contact forces on bodies, with their history and the time in the air."""

from dataclasses import dataclass
from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.articulation import match_bodies
from isogym.configs import configclass
from isogym.configs.checks import require_non_negative
from isogym.errors import ConfigError
from isogym.sensors.base import SensorBase, SensorBaseCfg
from isogym.sim import FactoryBase, ProxyArray
from isogym.sim.arrays import struct_fields, table


@configclass
class ContactSensorCfg(SensorBaseCfg):
    class_type = "isogym.sensors:ContactSensor"
    history_length: int = 0
    """Physics steps of normal force to keep; at least the last one is."""
    track_air_time: bool = False
    force_threshold: float = 1.0
    """The normal force above which a body counts as touching, N."""
    filter_prim_paths_expr: list[str] = []
    """The bodies, or the ground, whose forces `normal_force_matrix_w` tells apart. A regex gives a column for each."""

    def check(self) -> None:
        require_non_negative(history_length=self.history_length, force_threshold=self.force_threshold)


@wp.struct
class ContactSensorState:
    """The arrays of `ContactSensorData`. The times and the matrix are empty unless asked for."""

    body_ids: wp.array[int]
    force_threshold: float
    net_forces_w: wp.array2d[wp.vec3]
    net_normal_forces_w_history: wp.array3d[wp.vec3]
    current_air_time: wp.array2d[float]
    last_air_time: wp.array2d[float]
    current_contact_time: wp.array2d[float]
    last_contact_time: wp.array2d[float]
    partners: wp.array[int]
    normal_force_matrix_w: wp.array3d[wp.vec3]


@dataclass(frozen=True)
class ContactSensorData:
    """`[N, B]`, in newtons and seconds."""

    net_forces_w: ProxyArray
    """Friction included."""
    net_normal_forces_w: ProxyArray
    net_normal_forces_w_history: ProxyArray
    """`[N, T, B]`, newest first."""
    current_air_time: ProxyArray | None = None
    last_air_time: ProxyArray | None = None
    """The length of the last flight that has ended."""
    current_contact_time: ProxyArray | None = None
    last_contact_time: ProxyArray | None = None
    normal_force_matrix_w: ProxyArray | None = None
    """`[N, B, F]`, from each of the sensor's `filter_paths`."""


@wp.func(inline=True)
def _advance_phase(
    env: int, index: int, dt: float, active: bool, current: wp.array2d[float], last: wp.array2d[float]
) -> None:
    elapsed = current[env, index]
    if not active and elapsed > 0.0:
        last[env, index] = elapsed
    current[env, index] = wp.where(active, elapsed + dt, 0.0)


@wp.func(inline=True)
def _read(env: int, robot: ArticulationState, sensor: ContactSensorState, dt: float) -> None:
    history = sensor.net_normal_forces_w_history
    for index in range(sensor.body_ids.shape[0]):
        normal = robot.contact_normal_force[env, sensor.body_ids[index]]
        sensor.net_forces_w[env, index] = robot.contact_force[env, sensor.body_ids[index]]
        for age in range(history.shape[1] - 1, 0, -1):
            history[env, age, index] = history[env, age - 1, index]
        history[env, 0, index] = normal
        if sensor.current_air_time.shape[0] > 0:
            touching = wp.length(normal) > sensor.force_threshold
            _advance_phase(env, index, dt, touching, sensor.current_contact_time, sensor.last_contact_time)
            _advance_phase(env, index, dt, not touching, sensor.current_air_time, sensor.last_air_time)


@wp.func(inline=True)
def _read_pairs(env: int, forces: wp.array3d[wp.vec3], sensor: ContactSensorState) -> None:
    for index in range(sensor.body_ids.shape[0]):
        for column in range(sensor.partners.shape[0]):
            sensor.normal_force_matrix_w[env, index, column] = forces[
                env, sensor.body_ids[index], sensor.partners[column]
            ]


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


class ContactSensor(FactoryBase, SensorBase):
    saved_fields = tuple(name for name in ContactSensorData.__dataclass_fields__ if name != "net_normal_forces_w")

    def _allocate(self, body_ids: wp.array) -> ContactSensorData:
        self.asset.contact_bodies.update(self.body_ids)
        self.asset.data.allocate("contact_force")
        self.asset.data.allocate("contact_normal_force")
        self.state, bodies = ContactSensorState(), self.num_bodies
        self.state.body_ids, self.state.force_threshold = body_ids, self.cfg.force_threshold
        arrays = self._zeros(
            net_forces_w=(bodies,), net_normal_forces_w_history=(max(self.cfg.history_length, 1), bodies)
        )
        if self.cfg.track_air_time:
            arrays |= self._zeros(**{name: (bodies,) for name in struct_fields(ContactSensorState) if "_time" in name})
        self.filter_paths = [path for each in self.cfg.filter_prim_paths_expr for path in self._partners(each)]
        if self.filter_paths:
            partners = self.asset.contact_partners
            partners += [path for path in dict.fromkeys(self.filter_paths) if path not in partners]
            self.state.partners = table(list(map(partners.index, self.filter_paths)), int, self.sim.device)
            arrays |= self._zeros(normal_force_matrix_w=(bodies, len(self.filter_paths)))
        newest = ProxyArray.from_torch(arrays["net_normal_forces_w_history"].torch[:, 0], wp.vec3)
        return ContactSensorData(net_normal_forces_w=newest, **arrays)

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
        self.sim.dispatcher.run(_read, self.asset.state, self.state, dt)
        if self.filter_paths:
            self.sim.dispatcher.run(_read_pairs, self.asset.pair_forces, self.state)

    def issue_reset(self, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(_clear, self.state, where=envs)

    def compute_first_contact(self, dt: float) -> ProxyArray:
        """`[N, B]` bool: the bodies that touched down within the last `dt` seconds."""
        if self.data.current_contact_time is None:
            raise ConfigError("compute_first_contact needs ContactSensorCfg(track_air_time=True).")
        touching: torch.Tensor = self.data.current_contact_time.torch
        # Half a physics step absorbs the rounding in a sum of steps.
        return ProxyArray.from_torch((touching > 0) & (touching < dt + self.sim.cfg.dt / 2))
