"""What the sensors share, and how their prim paths find bodies."""

import contextlib
from typing import Any

import numpy as np

from isogym import sensors as core_sensors
from isogym.assets.articulation import match_bodies
from isogym.assets.frames import match_frames
from isogym.errors import ConfigError
from isogym.isaaclab.assets.base import Entity
from isogym.isaaclab.settings import review
from isogym.isaaclab.sim.stage import in_first_env, split_path_expr
from isogym.isaaclab.utils.quaternions import to_core
from isogym.model import pose_matrix, pose_vector
from isogym.sensors.base import SENSOR_ORDER
from isogym.sim import PhysicsEvent, SimulationContext


class Sensor(Entity):
    """A view over the core's sensor. Its cfg's paths are looked up once the whole scene is on the stage."""

    def __init__(self, cfg: Any) -> None:
        cfg.validate()
        review(cfg)
        self._attach(cfg.copy())
        self.core = self._make_core()
        manager = self._sim.core.physics_manager
        manager.register_callback(lambda _: self._locate(self.core.cfg), PhysicsEvent.MODEL_INIT, SENSOR_ORDER - 1)
        self.set_debug_vis(cfg.debug_vis)

    @property
    def has_debug_vis_implementation(self) -> bool:  # type: ignore[override]
        return hasattr(self.core.cfg, "debug_vis")

    def set_debug_vis(self, debug_vis: bool) -> bool:
        """Returns whether this kind of sensor has markers."""
        if not self.has_debug_vis_implementation:
            return super().set_debug_vis(debug_vis)
        self.core.cfg.debug_vis = debug_vis
        return True

    def _make_core(self) -> Any:
        raise NotImplementedError

    def _locate(self, core_cfg: Any) -> None:
        core_cfg.prim_path = bodies_at(self._sim.core, self.cfg.prim_path)

    def _period(self, least: float) -> float:
        """A sensor that is read no more often than it updates is always up to date."""
        return self.cfg.update_period if self.cfg.update_period > least * (1 + 1e-6) else 0.0

    def reset(self, env_ids: Any = None, env_mask: Any = None) -> None:
        self.core.reset(env_ids, env_mask)

    def update(self, dt: float, force_recompute: bool = False) -> None:
        """Read the physics step that just ran."""
        self.core.update(dt)


def _matches(sim: SimulationContext, pattern: str) -> bool:
    with contextlib.suppress(ConfigError):
        return bool(match_bodies(sim, pattern))
    return False


def bodies_at(sim: SimulationContext, prim_path: str) -> str:
    """The pattern for the core. A stand-in may nest its links otherwise, so failing that, its last name counts."""
    pattern = in_first_env(prim_path)
    if not _matches(sim, pattern):
        for asset in sim.articulations:
            by_name = f"{asset.prim_path}/{split_path_expr(pattern)[-1]}"
            if pattern.startswith(f"{asset.prim_path}/") and _matches(sim, by_name):
                return by_name
    return pattern


def mount_at(sim: SimulationContext, prim_path: str, may_be_new: bool = False) -> tuple[str, np.ndarray]:
    """The same for a frame, with its pose in the body: it may be a merged link, or any prim under a link.

    With `may_be_new`, it may also be a name under one of those, at which the sensor is to be made.
    """
    pattern = in_first_env(prim_path)
    name = split_path_expr(pattern)[-1]
    by_name = [f"{each.prim_path}/{name}" for each in sim.articulations if pattern.startswith(f"{each.prim_path}/")]
    if _matches(sim, bodies := bodies_at(sim, prim_path)):
        return bodies, np.eye(4)
    for candidate in (pattern, *by_name):
        with contextlib.suppress(ConfigError):
            frame = match_frames(sim, candidate)[0]
            return frame.model.bodies[frame.body].path, frame.pose
    if may_be_new and by_name:
        return mount_at(sim, pattern.removesuffix(f"/{name}"))
    return pattern, np.eye(4)


def core_offset(offset: Any, within: np.ndarray | None = None) -> dict[str, Any]:
    """The fields of the core's `OffsetCfg`, for an offset from a frame that has the pose `within` in its body."""
    pose = pose_matrix(offset.pos, to_core(offset.rot))
    vector = pose_vector(pose if within is None else within @ pose).tolist()
    return {"pos": tuple(vector[:3]), "rot": tuple(vector[3:])}


class MountedSensor(Sensor):
    """At `cfg.offset` from one frame."""

    _may_be_new = False

    def _locate(self, core_cfg: Any) -> None:
        core_cfg.prim_path, within = mount_at(self._sim.core, self.cfg.prim_path, self._may_be_new)
        offset: core_sensors.OffsetCfg = core_cfg.offset
        offset.pos, offset.rot = core_offset(self.cfg.offset, within).values()
