"""The contact sensor."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from isogym import sensors as core_sensors
from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab import versions
from isogym.isaaclab.assets.fields import POSE, live_copy, public, rotations, scalars, vectors
from isogym.isaaclab.sensors.base import Sensor, bodies_at
from isogym.isaaclab.sim.stage import in_first_env
from isogym.sim import ProxyArray

_AS_IN_THE_CORE = """current_air_time last_air_time current_contact_time last_contact_time contact_pos_w
net_normal_forces_w net_normal_forces_w_history normal_force_matrix_w normal_force_matrix_w_history
friction_force_matrix_w friction_force_matrix_w_history""".split()


class ContactSensorData:
    """`[N, B]`, a matrix `[N, B, F]`, and a history `[N, T, ...]`, newest first. What the cfg does not track is None.

    `net_forces_w` and `force_matrix_w` have friction in 3.0, and none in 2.x.
    """

    def __init__(self, sensor: core_sensors.ContactSensor) -> None:
        self._sensor, core = sensor, sensor.data
        for name in _AS_IN_THE_CORE:
            setattr(self, name, public(getattr(core, name)))
        self.pos_w = public(core.pos_w)
        self.net_forces_w = public(core.net_normal_forces_w if versions.is_2x() else core.net_forces_w)
        history = core.net_normal_forces_w_history if versions.is_2x() else core.net_forces_w_history
        self.net_forces_w_history = public(history)

    @cached_property
    def quat_w(self) -> Any:
        """With `track_pose`."""
        return None if self.pos_w is None else rotations([self._sensor.asset], self._sensor.data.quat_w)

    @cached_property
    def pose_w(self) -> Any:
        if self.pos_w is None:
            return None
        core = self._sensor.data
        turn = [each - 3 for each in POSE[3:]]
        return vectors(live_copy([self._sensor.asset], (core.pos_w.torch, POSE[:3]), (core.quat_w.torch, turn)))

    @property
    def net_friction_forces_w(self) -> Any:
        core = self._sensor.data
        return vectors(core.net_forces_w.torch - core.net_normal_forces_w.torch)

    @property
    def net_friction_forces_w_history(self) -> Any:
        core = self._sensor.data
        return vectors(core.net_forces_w_history.torch - core.net_normal_forces_w_history.torch)

    @property
    def friction_forces_w(self) -> Any:
        """In 2.x it is by partner."""
        return public(self._sensor.data.friction_force_matrix_w) if versions.is_2x() else self.net_friction_forces_w

    @property
    def force_matrix_w(self) -> Any:
        core = self._sensor.data
        return _total(core.normal_force_matrix_w, core.friction_force_matrix_w)

    @property
    def force_matrix_w_history(self) -> Any:
        core = self._sensor.data
        return _total(core.normal_force_matrix_w_history, core.friction_force_matrix_w_history)


def _total(normal: ProxyArray | None, friction: ProxyArray | None) -> Any:
    if normal is None or versions.is_2x():
        return public(normal)
    if friction is None:
        raise UnsupportedError("This backend does not report friction by partner. Read `normal_force_matrix_w`.")
    return vectors(normal.torch + friction.torch)


class ContactSensor(Sensor):
    """Its bodies are in their asset's order."""

    def _make_core(self) -> Any:
        cfg, sim = self.cfg, self._sim
        threshold = float(sim.names_physx) if cfg.force_threshold is None else cfg.force_threshold
        has_totals = "filtered friction and points" in sim.core.physics_manager.cfg.features
        core_cfg = core_sensors.ContactSensorCfg(
            prim_path=cfg.prim_path,
            history_length=cfg.history_length,
            track_air_time=cfg.track_air_time,
            force_threshold=threshold,
            track_pose=cfg.track_pose,
            track_contact_points=cfg.track_contact_points,
            track_friction_forces=cfg.track_friction_forces or (has_totals and not versions.is_2x()),
            track_matrix_history=cfg.history_length > 0 or versions.is_2x(),
            track_friction_history=not versions.is_2x(),
        )
        return core_sensors.ContactSensor(core_cfg)

    def _locate(self, core_cfg: Any) -> None:
        super()._locate(core_cfg)
        sim = self._sim
        is_per_step = sim.updates_once_a_step and sim.step_dt > sim.cfg.dt
        core_cfg.update_period = max(self._period(sim.cfg.dt), sim.step_dt * is_per_step)
        core_cfg.filter_prim_paths_expr = list(map(self._partner, self.cfg.filter_prim_paths_expr))

    def _partner(self, prim_path: str) -> str:
        """Isaac Lab's ground has prims of its own under its path."""
        ground = self._sim.core.model.ground
        if ground and f"{in_first_env(prim_path)}/".startswith(f"{ground.path}/"):
            return ground.path
        return bodies_at(self._sim.core, prim_path)

    def _make_data(self) -> ContactSensorData:
        self.body_names: list[str] = self.core.body_names
        self.num_bodies = self.num_sensors = len(self.body_names)
        return ContactSensorData(self.core)

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices in this sensor's data, and the names, of the bodies that match any regex."""
        return self._find(name_keys, self.body_names, preserve_order)

    find_sensors = find_bodies

    def compute_first_contact(self, dt: float, abs_tol: float | None = None) -> Any:
        """`[N, B]`: the bodies that touched down within the last `dt` seconds. Bools in 2.x, and 1 or 0 in 3.0."""
        return self._began_within(self.core.data.current_contact_time, dt, abs_tol)

    def compute_first_air(self, dt: float, abs_tol: float | None = None) -> Any:
        """The same, for those that lifted off."""
        return self._began_within(self.core.data.current_air_time, dt, abs_tol)

    def _began_within(self, lasted: ProxyArray | None, dt: float, abs_tol: float | None) -> Any:
        """By default, half a physics step absorbs the rounding in a sum of steps."""
        if lasted is None:
            raise ConfigError("The first contact and the first air need ContactSensorCfg(track_air_time=True).")
        began = (lasted.torch > 0) & (lasted.torch < dt + (self._sim.cfg.dt / 2 if abs_tol is None else abs_tol))
        return scalars(began if versions.is_2x() else began.float())
