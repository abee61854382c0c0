"""Rays against the ground and other things: a height scan, or a lidar."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_positive, require_range
from isogym.errors import ConfigError, unknown_name
from isogym.math.device import RandomStream, uniform, xyz, yaw_quat
from isogym.rendering.markers import Marks, ShownEnv
from isogym.rendering.tracer.scenery import Scenery, trace
from isogym.sensors.mounted import MountedSensor, MountedSensorCfg
from isogym.sensors.ray_patterns import PatternBaseCfg
from isogym.sensors.ray_targets import RayTargets, find_targets
from isogym.sim import FactoryBase, ProxyArray
from isogym.sim.arrays import Saved, saved_fields, table
from isogym.sim.ground import GroundField, cast_ray, ground_height

_ALIGNMENTS = ("base", "yaw", "world")


@configclass
class RayCasterCfg(MountedSensorCfg):
    """A pattern of rays from one body: a height scan, or a lidar.

    `offset` moves the rays, and not `pos_w`. So a height scan can start far above its body, and measure from the body.
    """

    class_type = "isogym.sensors:RayCaster"
    pattern_cfg: PatternBaseCfg = MISSING
    """Where the rays start and point."""
    ray_alignment: Literal["base", "yaw", "world"] = "base"
    """How the rays turn with the body: fully ("base"), by its yaw alone, or not at all ("world")."""
    max_distance: float = 1e6
    """The rays' reach, m. Anything further is a miss."""
    mesh_prim_paths: list[str] = []
    """Regexes for what rays hit, each with all that is drawn under it. By default, the ground. "/World" is all but
    the sensor's own robot: name that, or its links, to hit them too. The sensor's own body is never hit."""
    drift_range: tuple[float, float] = field(default=(0.0, 0.0), kw_only=True)
    """The bounds of an error in the body's position along each world axis, m. Each env draws it at each reset."""
    ray_cast_drift_range: dict[str, tuple[float, float]] = field(default_factory=dict, kw_only=True)
    """The bounds of another such error, m, by "x", "y" and "z". The first two shift the rays horizontally, along the
    axes that they follow, and the last raises each hit.
    """
    debug_vis: bool = field(default=False, kw_only=True)
    """Whether videos and recordings show a point where each ray hits."""

    def check(self) -> None:
        super().check()
        require_positive(max_distance=self.max_distance)
        require_range(drift_range=self.drift_range)
        for axis, bounds in self.ray_cast_drift_range.items():
            if axis not in tuple("xyz"):
                raise unknown_name("axis of ray_cast_drift_range,", axis, "xyz")
            require_range(ray_cast_drift_range=bounds)


@wp.struct
class RayCasterState:
    """A ray caster's arrays, as Warp functions take them.

    `RayCasterData` describes `pos_w`, `quat_w`, `ray_hits_w` and `ray_distances`, and `RayCaster` describes `drift` and
    `ray_cast_drift`.
    """

    body: int
    """The body that carries it."""
    mount: wp.transform
    """The pose of its frame on that body."""
    alignment: int
    """0 for "base", 1 for "yaw" and 2 for "world"."""
    max_distance: float
    """The rays' reach, m."""
    has_drift: bool
    """Whether the cfg asks for any drift."""
    drift: wp.array[wp.vec3]
    ray_cast_drift: wp.array[wp.vec3]
    starts: wp.array[wp.vec3]
    """`[ray]`: where it starts in `frame`, m."""
    directions: wp.array[wp.vec3]
    """`[ray]`: its unit direction in `frame`."""
    frame: wp.array[wp.transform]
    """`[env]`: the frame that the rays follow, in the env's."""
    pos_w: wp.array[wp.vec3]
    quat_w: wp.array[wp.quat]
    ray_hits_w: wp.array2d[wp.vec3]
    ray_distances: wp.array2d[float]


@dataclass(frozen=True)
class RayCasterData:
    """What a ray caster's `R` rays hit."""

    pos_w: ProxyArray
    """`[N, 3]`: the position of the frame that `prim_path` names, with its drift but without the cfg's offset, m."""
    quat_w: ProxyArray
    """`[N, 4]`: that frame's orientation, xyzw."""
    ray_hits_w: ProxyArray
    """`[N, R, 3]`: the point that each ray hits, m. It is inf for a miss."""
    ray_distances: ProxyArray
    """`[N, R]`: the distance from each ray's start to its hit, m. It is inf for a miss."""


@wp.func(inline=True)
def _place(env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, sensor: RayCasterState) -> None:
    pose = frame_motion(env, robot, tree, sensor.body, sensor.mount).pose
    turn = wp.where(
        sensor.alignment == 0, pose.q, wp.where(sensor.alignment == 1, yaw_quat(pose.q), wp.quat_identity())
    )
    position, shift = pose.p, wp.vec3()
    if sensor.has_drift:
        position += sensor.drift[env]
        shift = wp.quat_rotate(turn, sensor.ray_cast_drift[env])
    sensor.pos_w[env] = position + origins[env]
    sensor.quat_w[env] = pose.q
    sensor.frame[env] = wp.transform(position + wp.vec3(shift[0], shift[1], 0.0), turn)


@wp.func(inline=True)
def _draw_drifts(env: int, sensor: RayCasterState, rng: RandomStream, ranges: wp.array[wp.vec2]) -> None:
    """`ranges` has the body's, then the rays' along each axis."""
    of_body, of_rays = wp.vec3(), wp.vec3()
    for axis in range(3):
        of_body[axis] = uniform(env, rng, ranges[0])
        of_rays[axis] = uniform(env, rng, ranges[1 + axis])
    sensor.drift[env] = of_body
    sensor.ray_cast_drift[env] = of_rays


@wp.func(inline=True)
def _to_ground(ground: GroundField, start: wp.vec3, direction: wp.vec3, reach: float) -> wp.vec4:
    """The ray's direction, then its distance."""
    if direction[2] < 0.0 and wp.abs(direction[0]) + wp.abs(direction[1]) < 1e-7:
        # A rotation's rounding would show over a long ray.
        return wp.vec4(0.0, 0.0, -1.0, wp.max(start[2] - ground_height(ground, start[0], start[1]), 0.0))
    return wp.vec4(direction[0], direction[1], direction[2], cast_ray(ground, start, direction, reach))


@wp.func(inline=True)
def _record(env: int, ray: int, origin: wp.vec3, start: wp.vec3, way: wp.vec4, sensor: RayCasterState) -> None:
    is_hit = way[3] <= sensor.max_distance
    sensor.ray_distances[env, ray] = wp.where(is_hit, way[3], wp.inf)
    hit = start + xyz(way) * way[3] + origin
    if sensor.has_drift:
        hit[2] += sensor.ray_cast_drift[env][2]
    sensor.ray_hits_w[env, ray] = wp.where(is_hit, hit, wp.vec3(wp.inf))


@wp.func(inline=True)
def _cast(
    env: int,
    ray: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    ground: GroundField,
    sensor: RayCasterState,
) -> None:
    frame = sensor.frame[env]
    start, direction = wp.transform_point(frame, sensor.starts[ray]), wp.quat_rotate(frame.q, sensor.directions[ray])
    _record(env, ray, origins[env], start, _to_ground(ground, start, direction, sensor.max_distance), sensor)


@wp.func(inline=True)
def _cast_at_things(
    env: int,
    ray: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    things: Scenery,
    hits_ground: bool,
    sensor: RayCasterState,
) -> None:
    frame = sensor.frame[env]
    start, direction = wp.transform_point(frame, sensor.starts[ray]), wp.quat_rotate(frame.q, sensor.directions[ray])
    way = wp.vec4(direction[0], direction[1], direction[2], wp.inf)
    if hits_ground:
        way = _to_ground(things.ground, start, direction, sensor.max_distance)
    nearest = trace(env, things, start, xyz(way), wp.min(way[3], sensor.max_distance))
    if nearest.visual >= 0:
        way[3] = nearest.distance
    _record(env, ray, origins[env], start, way, sensor)


class RayCaster(FactoryBase, MountedSensor):
    """Casts rays against the ground and other things. Its `data` is a `RayCasterData`."""

    held_fields = ("pos_w", "quat_w", "ray_hits_w", "ray_distances")
    drift: ProxyArray
    """`[N, 3]`: what each env drew from `drift_range`, m."""
    ray_cast_drift: ProxyArray
    """`[N, 3]`: what each env drew from `ray_cast_drift_range`, m."""

    def _allocate(self, body_ids: wp.array) -> RayCasterData:
        cfg, self.state, device = self.cfg, RayCasterState(), self.sim.device
        if self.sim.model.ground is None and not cfg.mesh_prim_paths:
            raise ConfigError(f"The ray caster on {cfg.prim_path} needs a ground to hit, or mesh_prim_paths.")
        hits_ground, visuals = find_targets(self.asset, self.body, cfg.mesh_prim_paths)
        starts, directions = cfg.pattern_cfg.rays()
        rotation = np.reshape(wp.quat_to_matrix(cfg.offset.transform().q), (3, 3))
        self.state.starts = table(starts @ rotation.T + cfg.offset.pos, wp.vec3, device)
        self.state.directions = table(
            directions / np.linalg.norm(directions, axis=1)[:, None] @ rotation.T, wp.vec3, device
        )
        self.state.body, self.state.alignment = self.row, _ALIGNMENTS.index(cfg.ray_alignment)
        self.state.mount, self.state.max_distance, self.num_rays = self.mount, cfg.max_distance, len(starts)
        _, self.drift, self.ray_cast_drift = self._zeros(frame=(), drift=(), ray_cast_drift=()).values()
        ranges = [cfg.drift_range, *(cfg.ray_cast_drift_range.get(axis, (0.0, 0.0)) for axis in "xyz")]
        self.state.has_drift, self._drift_ranges = bool(np.any(ranges)), table(ranges, wp.vec2, device)
        rays = (self.num_rays,)
        arrays = self._zeros(pos_w=(), quat_w=()) | self._zeros(True, ray_hits_w=rays, ray_distances=rays)
        self._keep_fresh(self.asset, _place, self.asset.data.tree, self.state)
        cast: tuple[Any, ...] = _cast, self.sim.ground
        if visuals:
            self._targets = RayTargets(self.asset, visuals, self._due)
            cast = _cast_at_things, self._targets.scenery, hits_ground
        self.asset.data.keep_fresh(*cast, self.state, lanes=self.num_rays, when=self._due)
        self.sim.render_context.markers.add("Ray hits", self._draw, lambda: self.cfg.debug_vis)
        return RayCasterData(**arrays)

    def _draw(self, shown: ShownEnv) -> Iterator[Marks]:
        yield Marks.points(shown.row(self.state.ray_hits_w), radius=0.012)

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        if self.state.has_drift:
            self.sim.dispatcher.run(_draw_drifts, self.state, self.sim.rng, self._drift_ranges, where=envs)

    def saved_arrays(self) -> Saved:
        return super().saved_arrays() | saved_fields(self.state, *("drift", "ray_cast_drift") * self.state.has_drift)
